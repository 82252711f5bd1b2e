//! A kernel's `byval` and `byref` parameters lie in the target's read-only parameter space.

use warpwave_core::Result;
use warpwave_core::ir::{
    Align, CastOp, InstId, Intrinsic, Op, ParamFlags, Type, Value, address_space,
};

use crate::edit::InstTable;
use crate::edit::{Change, Editor, Step};

/// What the uses of a pointer ask of the parameter behind it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// They only read.
    Bytes,
    /// They only read, but through a `select` or a phi that may give another pointer.
    Address,
    /// They may write, or tell the threads' addresses apart.
    Copy,
}

/// Reads each such parameter in place if it is only read, and through a copy or a generic address otherwise.
pub(crate) fn place(editor: &mut Editor) -> Result<Change> {
    let in_memory = |parameter: &InstId| {
        let flags = editor
            .function()
            .attributes
            .param(parameter.as_u32() as usize)
            .flags;
        flags.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF)
            && editor.address_space((*parameter).into()).is_some()
    };
    let parameters: Vec<_> = editor.parameters().filter(in_memory).collect();
    if parameters.is_empty() || !editor.function().is_kernel() {
        return Ok(Change::Nothing);
    }
    let roots = roots(editor, &parameters);
    let needs = needs(editor, &roots);
    let pointer = editor
        .module
        .types
        .pointer(editor.target().ir_rules().param_address_space);
    editor.rewrite(|editor, inst| match editor.body[inst].op {
        _ if roots[inst].is_none_or(|root| needs[root] > Need::Bytes) => Step::Keep,
        Op::Cast(_) => Step::Replace(editor.operand(inst, 0)),
        _ => {
            editor.body[inst].ty = pointer;
            Step::Keep
        }
    });
    let signature = editor.module.signature(editor.function().signature);
    let (result, mut params) = (signature.result, Box::<[_]>::from(signature.params));
    let mut stand_ins = Vec::new();
    for &parameter in &parameters {
        params[parameter.as_u32() as usize] = pointer;
        let old_type = std::mem::replace(&mut editor.body[parameter].ty, pointer);
        if needs[parameter] > Need::Bytes {
            if editor.module.types.address_space(old_type) == Some(address_space::GLOBAL) {
                return Err(editor.unsupported(
                    "a global pointer to a kernel's parameter that is more than read through",
                ));
            }
            // Its operand is filled in once the uses of the parameter have moved to it.
            let stand_in = editor.body.create(Op::Freeze, old_type, &[], editor.origin);
            editor.replace(parameter, stand_in.into());
            stand_ins.push((parameter, stand_in));
        }
    }
    editor.apply_replacements();
    editor.at_entry(|editor| {
        for (parameter, stand_in) in stand_ins {
            let address = general_address(
                editor,
                parameter,
                needs[parameter],
                editor.address_space(stand_in.into()).unwrap_or_default(),
            );
            editor.replace(stand_in, address);
        }
    });
    editor.apply_replacements();
    editor.place_new_allocas();
    editor.module.functions[editor.id].signature = editor.module.types.intern(Type::Function {
        result,
        params,
        variadic: false,
    });
    Ok(Change::Instructions)
}

/// The parameter that each pointer is derived from by offsets and casts.
fn roots(editor: &Editor, parameters: &[InstId]) -> InstTable<Option<InstId>> {
    let mut roots = InstTable::new(&editor.body, None);
    for &parameter in parameters {
        roots[parameter] = Some(parameter);
    }
    for inst in editor.insts() {
        if let Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast) = editor.body[inst].op
            && !editor.module.types.is_vector(editor.body[inst].ty)
        {
            roots[inst] = roots.of(editor.operand(inst, 0)).flatten();
        }
    }
    roots
}

/// Each pointer's greatest need. A need starts at a use, and flows back to the pointers that the used one is made of.
fn needs(editor: &Editor, roots: &InstTable<Option<InstId>>) -> InstTable<Need> {
    let mut needs = InstTable::new(&editor.body, Need::Bytes);
    let mut pending: Vec<_> = editor.insts().collect();
    while let Some(inst) = pending.pop() {
        let is_scalar = !editor.module.types.is_vector(editor.body[inst].ty);
        for (index, &operand) in editor.body.operands(inst).iter().enumerate() {
            let need = match editor.body[inst].op {
                Op::Load(access) if access.is_simple() => Need::Bytes,
                Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove) if index == 1 => Need::Bytes,
                Op::GetElementPtr(_) if is_scalar => needs[inst],
                Op::Cast(_) if roots[inst].is_some() && needs[inst] == Need::Bytes => Need::Bytes,
                Op::Select | Op::Phi => needs[inst].max(Need::Address),
                _ => Need::Copy,
            };
            if let Some(pointer) = operand.as_inst()
                && needs[pointer] < need
                && editor.address_space(operand).is_some()
            {
                needs[pointer] = need;
                pending.push(pointer);
            }
        }
    }
    needs
}

/// A pointer in `space` to the parameter's bytes, that anything may be done with which the source allows.
fn general_address(editor: &mut Editor, parameter: InstId, need: Need, space: u32) -> Value {
    let attributes = editor
        .function()
        .attributes
        .param(parameter.as_u32() as usize);
    let mut address = parameter.into();
    let is_ordinary_memory = editor.address_space(address) == Some(address_space::CONSTANT);
    let is_reachable = space == address_space::GENERIC
        && (is_ordinary_memory || editor.target().ir_rules().params_have_generic_addresses);
    let stays = need == Need::Address && is_reachable
        || attributes.flags.contains(ParamFlags::GRID_CONSTANT)
        || attributes.flags.contains(ParamFlags::BY_REF) && is_ordinary_memory;
    if let Some(ty) = attributes.pointee.filter(|_| !stays) {
        let align = attributes
            .align
            .unwrap_or(Align::ONE)
            .max(editor.module.types.align(ty));
        let stated = attributes.align.unwrap_or(editor.module.types.align(ty));
        let copy = editor.entry_alloca(ty, align);
        editor.transfer(
            Intrinsic::MemCpy,
            (copy, align),
            (address, stated),
            editor.module.types.size(ty),
        );
        address = copy;
    }
    if editor.address_space(address) != Some(space) {
        address = editor.cast_to_space(address, address_space::GENERIC);
    }
    editor.cast_to_space(address, space)
}
