//! Scalar replacement of aggregates: cuts allocas into cells, and hands those to the SSA updater.

mod copies;
mod indexed;
mod split;
mod uses;

use warpwave_core::Result;

use self::uses::{Usage, Uses};
use crate::edit::{Change, Editor};

/// Promotes the allocas that are accessed at constant offsets only.
pub(crate) fn promote(editor: &mut Editor) -> Result<Change> {
    if editor.analyses.phi_budget == 0 {
        return Ok(Change::Nothing);
    }
    let uses = Uses::new(editor);
    let mut has_changed = split::split(editor, &uses);
    for slot in uses.slots.iter().filter(|slot| slot.usage == Usage::Whole) {
        editor.add_variable(slot.alloca);
        has_changed = true;
    }
    // A promoted variable may have held the address of another.
    editor.analyses.is_unfinished = has_changed;
    Ok(Change::Instructions.when(has_changed))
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
