//! One forward walk that folds constants, identities and branches, ignoring the paths that it has ruled out.

mod constant;
mod identity;

use warpwave_core::Result;
use warpwave_core::ir::{BlockId, InstId, Op, Value};

pub(super) use self::constant::Integer;
use super::editor::{Editor, Step};
use super::table::BlockTable;
use super::{dead_code, flow};

/// Takes and leaves a body in canonical form, without dead code.
pub(super) fn run(editor: &mut Editor) -> Result<()> {
    let mut reached = BlockTable::new(&editor.body, false);
    reached[BlockId::ENTRY] = true;
    editor.rewrite(|editor, inst| match editor.body[inst].op {
        _ if !reached[editor.block()] => Step::Keep,
        Op::Phi => only_value(editor, inst, &reached).map_or(Step::Keep, Step::Replace),
        Op::Jump | Op::Branch => {
            if let &[condition] = editor.body.operands(inst)
                && condition.as_constant().is_some()
            {
                let taken = usize::from(editor.unsigned(condition) != Some(1));
                editor.turn_into_jump(inst, editor.body.targets(inst)[taken]);
            }
            editor
                .body
                .targets(inst)
                .iter()
                .for_each(|&next| reached[next] = true);
            Step::Keep
        }
        Op::Store(access) if access.is_simple() && editor.is_undefined(editor.operand(inst, 0)) => {
            Step::Remove
        }
        _ => constant::fold(editor, inst)
            .or_else(|| identity::find(editor, inst))
            .map_or(Step::Keep, Step::Replace),
    });
    flow::canonicalize(editor)?;
    dead_code::remove(editor);
    Ok(())
}

/// The value of a phi, if it is the same on every edge that can still be taken.
fn only_value(editor: &Editor, phi: InstId, reached: &BlockTable<bool>) -> Option<Value> {
    let block = editor.block();
    let is_taken =
        |from| from >= block || reached[from] && editor.body.successors(from).contains(&block);
    let (mut defined, mut undefined) = (None, None);
    for (_, value) in editor
        .phi_entries(phi)
        .filter(|&(from, value)| is_taken(from) && value != phi.into())
    {
        if editor.is_undefined(value) {
            undefined = Some(value);
        } else if *defined.get_or_insert(value) != value {
            return None;
        }
    }
    // Only a constant is sure to be available on the edges that brought nothing.
    match (defined, undefined) {
        (Some(value), Some(_)) => value.as_constant().map(Value::from),
        _ => defined.or(undefined),
    }
}
