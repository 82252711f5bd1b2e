//! A kernel's `byval` and `byref` parameters lie in the target's read-only parameter space.

use warpwave_core::Result;
use warpwave_core::ir::{
    Align, CastOp, InstId, Intrinsic, Op, ParamFlags, Type, Value, address_space,
};

use crate::edit::InstTable;
use crate::edit::{Change, Editor, Step};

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
    let (roots, only_read) = trace(editor, &parameters);
    let pointer = editor
        .module
        .types
        .pointer(editor.target().ir_rules().param_address_space);
    editor.rewrite(|editor, inst| match editor.body[inst].op {
        _ if !roots[inst].is_some_and(|root| only_read[root]) => Step::Keep,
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
        if !only_read[parameter] {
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

/// The parameter that each pointer is derived from, and whether all that happens to a parameter is that it is read.
fn trace(editor: &Editor, parameters: &[InstId]) -> (InstTable<Option<InstId>>, InstTable<bool>) {
    let (mut roots, mut only_read) = (
        InstTable::new(&editor.body, None),
        InstTable::new(&editor.body, true),
    );
    parameters
        .iter()
        .for_each(|&parameter| roots[parameter] = Some(parameter));
    let derives = |inst| {
        let is_scalar = editor.module.types.scalar(editor.body[inst].ty) == editor.body[inst].ty;
        matches!(
            editor.body[inst].op,
            Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast)
        ) && is_scalar
    };
    for inst in editor.insts().filter(|&inst| derives(inst)) {
        roots[inst] = roots.of(editor.operand(inst, 0)).flatten();
    }
    for inst in editor.insts().filter(|&inst| !derives(inst)) {
        for (index, &operand) in editor.body.operands(inst).iter().enumerate() {
            let Some(root) = roots.of(operand).flatten() else {
                continue;
            };
            only_read[root] &= match editor.body[inst].op {
                Op::Load(access) => access.is_simple(),
                Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove) => index == 1,
                _ => false,
            };
        }
    }
    (roots, only_read)
}

/// A pointer in `space` to the parameter's bytes, that anything may be done with which the source allows.
fn general_address(editor: &mut Editor, parameter: InstId, space: u32) -> Value {
    let attributes = editor
        .function()
        .attributes
        .param(parameter.as_u32() as usize);
    let mut address = parameter.into();
    let is_ordinary_memory = editor.address_space(address) == Some(address_space::CONSTANT);
    let stays = attributes.flags.contains(ParamFlags::GRID_CONSTANT)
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
