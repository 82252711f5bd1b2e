//! An indexed alloca that only ever holds a copy of constant memory is not made: its loads read the original.
//!
//! Front ends make such copies of a kernel's struct parameters, and of the initial values of local tables.

use warpwave_core::ir::{
    Align, BlockId, CastOp, Constant, Flags, Intrinsic, Op, Value, address_space,
};

use super::uses::{Usage, Uses};
use crate::edit::{Editor, InstTable, Step};
use crate::prepare::expand::Transfer;

#[derive(Clone, Copy)]
enum Contents {
    Unwritten,
    CopyOf(Value, Align),
    Other,
}

/// Returns whether there was such an alloca.
pub(super) fn read_originals(editor: &mut Editor, uses: &Uses) -> bool {
    let start = |usage| {
        if usage == Usage::Indexed {
            Contents::Unwritten
        } else {
            Contents::Other
        }
    };
    let mut contents: Vec<_> = uses.slots.iter().map(|slot| start(slot.usage)).collect();
    for inst in editor.insts() {
        let mut rule_out = |pointer| {
            if let Some(place) = uses.place(pointer) {
                contents[place.slot as usize] = Contents::Other;
            }
        };
        match editor.body[inst].op {
            Op::Store(_) => rule_out(editor.operand(inst, 1)),
            // The original's addresses may be wider, and would then wrap elsewhere.
            Op::GetElementPtr(_) if !editor.body[inst].flags.contains(Flags::IN_BOUNDS) => {
                rule_out(inst.into())
            }
            _ if let Some(transfer) = Transfer::of(editor, inst) => {
                rule_out(transfer.source);
                let Some(place) = uses.place(transfer.destination) else {
                    continue;
                };
                let slot = place.slot as usize;
                let is_whole = place.offset == 0
                    && editor.unsigned(transfer.length) == Some(uses.slots[slot].size);
                contents[slot] = match (
                    contents[slot],
                    constant_memory(editor, transfer.source, editor.home(inst.into())),
                ) {
                    (Contents::Unwritten, Some(original)) if is_whole => {
                        Contents::CopyOf(original, transfer.read.align)
                    }
                    // Unrolling repeats the copy.
                    (Contents::CopyOf(earlier, align), Some(original))
                        if is_whole && earlier == original =>
                    {
                        Contents::CopyOf(original, align.min(transfer.read.align))
                    }
                    _ => Contents::Other,
                };
            }
            _ => {}
        }
    }
    if !contents
        .iter()
        .any(|each| matches!(each, Contents::CopyOf(..)))
    {
        return false;
    }
    let original_of = |pointer| match contents[uses.place(pointer)?.slot as usize] {
        Contents::CopyOf(original, align) => Some((original, align)),
        _ => None,
    };
    // What each instruction does is decided first, since rewriting replaces its operands.
    let mut originals = InstTable::new(&editor.body, None);
    for inst in editor.insts() {
        let first = editor.body.operands(inst).first().copied();
        originals[inst] = original_of(inst.into()).or_else(|| original_of(first?));
    }
    editor.rewrite(|editor, inst| {
        let Some((original, align)) = originals[inst] else {
            return Step::Keep;
        };
        match &mut editor.body[inst].op {
            Op::Alloca { .. } => return Step::Replace(original),
            Op::Cast(_) => return Step::Replace(editor.operand(inst, 0)),
            Op::Intrinsic(
                Intrinsic::MemCpy
                | Intrinsic::MemMove
                | Intrinsic::LifetimeStart
                | Intrinsic::LifetimeEnd,
            ) => {
                return Step::Remove;
            }
            Op::Load(access) => access.align = access.align.min(align),
            _ => {
                (editor.body[inst].ty, editor.body[inst].flags) =
                    (editor.type_of(original), Flags::empty())
            }
        }
        Step::Keep
    });
    true
}

/// The constant variable or the read-only kernel parameter that a pointer is, but for its address space.
fn constant_memory(editor: &Editor, mut pointer: Value, copied_in: BlockId) -> Option<Value> {
    if let Some((Op::Cast(CastOp::AddrSpaceCast), &[source])) = editor.definition(pointer) {
        pointer = source;
    }
    let is_constant = match editor.constant(pointer) {
        Some(&Constant::Global(global)) => editor.module.globals[global].is_constant,
        Some(_) => false,
        None => {
            let spaces = [
                address_space::CONSTANT,
                editor.target().ir_rules().param_address_space,
            ];
            // A copy that is not always made may be of a pointer that leads nowhere.
            copied_in == BlockId::ENTRY
                && pointer
                    .as_inst()
                    .is_some_and(|inst| editor.parameters().any(|parameter| inst == parameter))
                && editor
                    .address_space(pointer)
                    .is_some_and(|space| space != address_space::GENERIC && spaces.contains(&space))
        }
    };
    is_constant.then_some(pointer)
}
