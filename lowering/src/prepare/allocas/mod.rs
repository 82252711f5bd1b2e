//! Moves allocas into SSA values.

mod indexed;
mod promote;
mod split;
mod uses;

use self::uses::{Usage, Uses};
use super::editor::Editor;

/// Promotes the allocas that are accessed at constant offsets only. Returns whether there were any.
/// Takes and leaves canonical form.
pub(super) fn promote(editor: &mut Editor, budget: &mut usize) -> bool {
    if *budget == 0 {
        return false;
    }
    let uses = Uses::new(editor);
    let mut variables: Vec<_> = uses
        .slots
        .iter()
        .filter(|slot| slot.usage == Usage::Whole)
        .map(|slot| slot.alloca)
        .collect();
    split::split(editor, &uses, &mut variables);
    if !variables.is_empty() {
        promote::promote(editor, &variables, budget);
    }
    !variables.is_empty()
}

/// Turns the variable accesses of small arrays into vector operations, after which they can be promoted.
/// Returns whether there were any.
pub(super) fn index_as_vectors(editor: &mut Editor) -> bool {
    editor.context.rules.max_alloca_vector_words > 0 && indexed::rewrite(editor, &Uses::new(editor))
}
