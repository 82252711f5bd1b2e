//! Arguments that travel in memory: outside kernels `byval` becomes a value, and extra arguments a buffer.

use warpwave_core::Result;
use warpwave_core::ir::{
    Access, Align, Attributes, BinaryOp, FunctionId, InstId, Intrinsic, Module, Op,
    ParamAttributes, ParamFlags, Type, TypeId, Types, Value, address_space,
};

use crate::edit::Role;
use crate::edit::pieces::{copied_fields, copied_pieces};
use crate::edit::{Change, Editor, Features, Step};

fn by_value(attributes: ParamAttributes) -> Option<ParamAttributes> {
    Some(attributes)
        .filter(|_| attributes.flags.contains(ParamFlags::BY_VAL) && attributes.pointee.is_some())
}

/// The `byval` attributes of a call's argument, which either side may state.
fn argument_by_value(editor: &Editor, call: InstId, index: usize) -> Option<ParamAttributes> {
    let Op::Call { attributes, .. } = editor.body[call].op else {
        return None;
    };
    editor.address_space(editor.operand(call, index))?;
    let of_callee = editor
        .callee(call)
        .and_then(|callee| by_value(editor.module.functions[callee].attributes.param(index)));
    of_callee.or_else(|| by_value(editor.body.call_attributes.get(attributes)?.param(index)))
}

pub(crate) fn passes_memory(editor: &Editor, call: InstId) -> bool {
    let Op::Call {
        signature,
        attributes,
    } = editor.body[call].op
    else {
        return false;
    };
    let of_callee = editor
        .callee(call)
        .map(|callee| &editor.module.functions[callee].attributes);
    let stated = [of_callee, editor.body.call_attributes.get(attributes)];
    let described = stated.iter().flatten().map(|each| each.params.len()).max();
    let mut arguments = (0..editor.body.operands(call).len() - 1).take(described.unwrap_or(0));
    editor.module.signature(signature).variadic
        || arguments.any(|index| argument_by_value(editor, call, index).is_some())
}

pub(crate) fn takes_memory(module: &Module, id: FunctionId) -> bool {
    let function = &module.functions[id];
    let has_by_value = !function.is_kernel()
        && function
            .attributes
            .params
            .iter()
            .any(|&param| by_value(param).is_some());
    !function.symbol.is_reserved()
        && (has_by_value || module.signature(function.signature).variadic)
}

/// The aggregate that carries a `byval` object, and the attributes that go with it.
fn carrier(types: &mut Types, attributes: ParamAttributes) -> (TypeId, ParamAttributes) {
    let pointee = attributes.pointee.unwrap_or(TypeId::I8);
    let stated = attributes
        .stack_align
        .or(attributes.align)
        .unwrap_or(types.align(pointee));
    let align = attributes
        .align
        .unwrap_or(stated)
        .max(stated)
        .max(types.align(pointee));
    let word = align
        .at_offset(types.size(pointee))
        .bytes()
        .min(types.align(pointee).bytes().clamp(4, 8));
    let (size, fields) = (types.size(pointee), copied_fields(types, pointee, align));
    let ty = if fields.is_empty() {
        let (element, length) = (types.int(8 * word as u32), size / word);
        Type::Array { element, length }
    } else {
        let pieces = copied_pieces(&fields, 0..size as u32, word.max(4) as u32);
        let fields = pieces.map(|piece| piece.type_in(types)).collect();
        Type::Struct {
            fields,
            packed: true,
        }
    };
    let (flags, align, stack_align) = (ParamFlags::WAS_BY_VAL, Some(stated), Some(align));
    (
        types.intern(ty),
        ParamAttributes {
            flags,
            align,
            stack_align,
            ..Default::default()
        },
    )
}

fn fixed_signature(module: &mut Module, signature: TypeId, params: Vec<TypeId>) -> TypeId {
    let result = module.signature(signature).result;
    module.types.intern(Type::Function {
        result,
        params: params.into(),
        variadic: false,
    })
}

/// Rewrites the calls and the uses of a `va_list`. Comes before any [`rewrite_declaration`], as it reads the callees.
fn rewrite_uses(editor: &mut Editor) {
    let buffer = editor
        .module
        .signature(editor.function().signature)
        .variadic
        .then(|| add_parameter(editor));
    let list_access = Access::plain(Align::of(4));
    editor.rewrite(
        |editor, inst| match (editor.body[inst].op, editor.body.operands(inst)) {
            (Op::Call { .. }, _) => {
                let is_intrinsic = editor
                    .callee(inst)
                    .is_some_and(|callee| editor.context.role(callee) == Role::Intrinsic);
                if !is_intrinsic && passes_memory(editor, inst) {
                    rewrite_call(editor, inst);
                }
                Step::Keep
            }
            (Op::Intrinsic(Intrinsic::VaStart), &[list]) => {
                buffer.inspect(|&buffer| editor.store(buffer, list, list_access));
                Step::Remove
            }
            (Op::Intrinsic(Intrinsic::VaCopy), &[destination, source]) => {
                let position = editor.load(TypeId::PTR, source, list_access);
                editor.store(position, destination, list_access);
                Step::Remove
            }
            (Op::Intrinsic(Intrinsic::VaEnd), _) => Step::Remove,
            (Op::VaArg, &[list]) => {
                let ty = editor.body[inst].ty;
                let align = extra_align(editor, ty);
                let position = editor.load(TypeId::PTR, list, list_access);
                let index_type = editor.index_type(position);
                let address = editor.reinterpret(position, index_type);
                let padding = editor.subtract_from(0, address);
                let padding = editor.binary_with(BinaryOp::And, padding, align.bytes() as i64 - 1);
                let position = editor.advance(position, padding);
                let next = editor.advance_by(position, editor.module.types.size(ty));
                editor.store(next, list, list_access);
                Step::Replace(editor.load(ty, position, Access::plain(align)))
            }
            _ => Step::Keep,
        },
    );
}

/// Front ends read the buffer with their own arithmetic, so its layout is that of the module's vendor.
fn extra_align(editor: &Editor, ty: TypeId) -> Align {
    editor
        .context
        .dialect
        .variadic_alignment(editor.module.types.align(ty))
}

/// Parameter `i` must be instruction `i`, so the instruction with the next number moves away.
fn add_parameter(editor: &mut Editor) -> Value {
    let taken = InstId::from_u32(editor.parameters().count() as u32);
    let moved = editor
        .body
        .create(Op::Argument, TypeId::PTR, &[], editor.origin);
    (editor.body[taken], editor.body[moved]) = (editor.body[moved], editor.body[taken]);
    let listed = editor
        .body
        .blocks
        .values_mut()
        .flat_map(|block| &mut block.insts);
    listed
        .filter(|inst| **inst == taken)
        .for_each(|inst| *inst = moved);
    editor.replace(taken, moved.into());
    editor.apply_replacements();
    taken.into()
}

fn rewrite_call(editor: &mut Editor, call: InstId) {
    let Op::Call {
        signature,
        attributes,
    } = editor.body[call].op
    else {
        return;
    };
    let mut attributes: Attributes = editor
        .body
        .call_attributes
        .get(attributes)
        .cloned()
        .unwrap_or_default();
    let mut operands = editor.body.operands(call).to_vec();
    let callee = operands.pop();
    attributes
        .params
        .resize(operands.len(), ParamAttributes::default());
    let fixed = editor.module.signature(signature).params.len();
    for (index, operand) in operands.iter_mut().enumerate() {
        if let Some(stated) = argument_by_value(editor, call, index) {
            let (ty, carried) = carrier(&mut editor.module.types, stated);
            let ty = stated.pointee.filter(|_| index >= fixed).unwrap_or(ty);
            *operand = editor.load(
                ty,
                *operand,
                Access::plain(stated.align.unwrap_or(Align::ONE)),
            );
            attributes.params[index] = carried;
        }
    }
    if editor.module.signature(signature).variadic {
        let buffer = pack(editor, &operands.split_off(fixed));
        operands.push(buffer);
        attributes.params.truncate(fixed);
    }
    let params = operands
        .iter()
        .map(|&operand| editor.type_of(operand))
        .collect();
    let signature = fixed_signature(editor.module, signature, params);
    operands.extend(callee);
    editor.body.set_operands(call, &operands);
    editor.body[call].op = Op::Call {
        signature,
        attributes: editor.body.call_attributes.push(attributes),
    };
}

fn pack(editor: &mut Editor, extras: &[Value]) -> Value {
    let (mut size, mut buffer_align, mut offsets) = (0u64, Align::of(8), Vec::new());
    for ty in extras.iter().map(|&extra| editor.type_of(extra)) {
        let align = extra_align(editor, ty);
        offsets.push(align.round_up(size));
        size = align
            .round_up(size)
            .saturating_add(editor.module.types.size(ty));
        buffer_align = buffer_align.max(align);
    }
    let bytes = editor.module.types.intern(Type::Array {
        element: TypeId::I8,
        length: size.max(1),
    });
    let buffer = editor.entry_alloca(bytes, buffer_align);
    for (&extra, offset) in extras.iter().zip(offsets) {
        let pointer = editor.advance_by(buffer, offset);
        editor.store(
            extra,
            pointer,
            Access::plain(buffer_align.at_offset(offset)),
        );
    }
    editor.cast_to_space(buffer, address_space::GENERIC)
}

/// Gives the body a copy of each `byval` parameter to point to. Comes before [`rewrite_declaration`].
fn rewrite_definition(editor: &mut Editor) {
    let mut copies = Vec::new();
    for parameter in editor.parameters() {
        let stated = by_value(
            editor
                .function()
                .attributes
                .param(parameter.as_u32() as usize),
        );
        let (Some(stated), Some(space)) = (stated, editor.address_space(parameter.into())) else {
            continue;
        };
        let (ty, carried) = carrier(&mut editor.module.types, stated);
        let align = carried.stack_align.unwrap_or_default();
        let copy = editor.entry_alloca(ty, align);
        let pointer = editor.at_entry(|editor| editor.cast_to_space(copy, space));
        editor.replace(parameter, pointer);
        editor.body[parameter].ty = ty;
        copies.push((parameter, copy, align));
    }
    editor.apply_replacements();
    editor.at_entry(|editor| {
        copies.into_iter().for_each(|(parameter, copy, align)| {
            editor.store(parameter.into(), copy, Access::plain(align))
        });
    });
    editor.place_new_allocas();
}

pub(crate) fn rewrite_declaration(module: &mut Module, id: FunctionId) {
    let (signature, is_kernel) = (
        module.functions[id].signature,
        module.functions[id].is_kernel(),
    );
    let mut params = module.signature(signature).params.to_vec();
    for (ty, attributes) in params
        .iter_mut()
        .zip(&mut module.functions[id].attributes.params)
    {
        if !is_kernel
            && by_value(*attributes).is_some()
            && module.types.address_space(*ty).is_some()
        {
            (*ty, *attributes) = carrier(&mut module.types, *attributes);
        }
    }
    params.extend(module.signature(signature).variadic.then_some(TypeId::PTR));
    module.functions[id].signature = fixed_signature(module, signature, params);
}

/// Rewrites a function's calls, its uses of a `va_list` and its own parameters.
pub(crate) fn rewrite(editor: &mut Editor) -> Result<Change> {
    let takes_memory = takes_memory(editor.module, editor.id);
    if !takes_memory && !editor.has(Features::ARGUMENTS_IN_MEMORY) {
        return Ok(Change::Nothing);
    }
    rewrite_uses(editor);
    if takes_memory && !editor.function().is_kernel() {
        rewrite_definition(editor);
    }
    Ok(Change::Instructions)
}
