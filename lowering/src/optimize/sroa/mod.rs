//! Scalar replacement of aggregates: cuts allocas into cells, and hands those to the SSA updater.

mod copies;
mod fields;
mod indexed;
mod selects;
mod spans;
mod split;
mod unread;
mod uses;

use warpwave_core::Result;
use warpwave_core::ir::{Intrinsic, Op};

use self::uses::{Slot, Usage, Uses};
use crate::edit::{Change, Editor, Step};

/// Promotes the allocas that are accessed at constant offsets only.
pub(crate) fn promote(editor: &mut Editor) -> Result<Change> {
    if editor.analyses.phi_budget == 0 {
        return Ok(Change::Nothing);
    }
    let mut uses = Uses::new(editor);
    let has_dropped = unread::drop_addresses(editor, &uses);
    if has_dropped {
        editor.settle(Change::Instructions)?;
        uses = Uses::new(editor);
    }
    let has_branched = uses.slots.iter().any(|slot| slot.usage == Usage::Selected)
        && selects::branch(editor, &uses);
    if has_branched {
        editor.settle(Change::Blocks)?;
        uses = Uses::new(editor);
    }
    let has_detached = fields::detach(editor, &uses);
    if has_detached {
        editor.settle(Change::Instructions)?;
        uses = Uses::new(editor);
    }
    let has_prepared = has_dropped || has_branched || has_detached;
    let is_promoted = |slot: &&Slot| slot.usage <= Usage::Pieces;
    let mut promoted = uses.slots.iter().filter(is_promoted).peekable();
    if !has_prepared && promoted.peek().is_some() && promoted.all(|slot| !slot.is_read) {
        return Ok(drop_stores(editor, &uses));
    }
    let mut has_changed = split::split(editor, &uses) || has_prepared;
    for slot in uses.slots.iter().filter(|slot| slot.usage == Usage::Whole) {
        editor.add_variable(slot.alloca);
        has_changed = true;
    }
    // A promoted variable may have held the address of another.
    editor.analyses.is_unfinished = has_changed;
    Ok(Change::Instructions.when(has_changed))
}

/// Simplification has forwarded all that was stored, as it mostly has for the arrays of an unrolled loop.
fn drop_stores(editor: &mut Editor, uses: &Uses) -> Change {
    editor.rewrite(|editor, inst| {
        let pointer = match editor.body[inst].op {
            Op::Store(_) => editor.operand(inst, 1),
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                editor.operand(inst, 0)
            }
            _ => return Step::Keep,
        };
        match uses.place(pointer) {
            Some(place) if uses.slots[place.slot as usize].usage <= Usage::Pieces => Step::Remove,
            _ => Step::Keep,
        }
    });
    // A dropped store may have held the address of another.
    editor.analyses.is_unfinished = true;
    Change::Removals
}

/// Reads copies of constant memory in place. Turns the variable accesses of small arrays into vector operations, and
/// promotes those arrays.
pub(crate) fn index_as_vectors(editor: &mut Editor) -> Result<Change> {
    let mut uses = Uses::new(editor);
    if uses.slots.iter().all(|slot| slot.usage != Usage::Indexed) {
        return Ok(Change::Nothing);
    }
    let has_dropped_copies = copies::read_originals(editor, &uses);
    if has_dropped_copies {
        editor.settle(Change::Instructions)?;
        uses = Uses::new(editor);
    }
    if editor.target().ir_rules().max_alloca_vector_words == 0 || !indexed::rewrite(editor, &uses) {
        return Ok(Change::Instructions.when(has_dropped_copies));
    }
    editor.settle(Change::Instructions)?;
    promote(editor)?;
    Ok(Change::Instructions)
}
