//! Finds the same computation on both sides of a branch, where value numbering cannot, as neither dominates the other.

use warpwave_core::ir::{InstId, Op, Value};

use crate::edit::Editor;

pub(super) fn is_arithmetic(editor: &Editor, inst: InstId) -> bool {
    matches!(
        editor.body[inst].op,
        Op::GetElementPtr(_) | Op::Cast(_) | Op::Binary(_)
    )
}

/// Whether two values are one, or the results of instructions that `correspond`.
fn are_same([one, other]: [Value; 2], correspond: impl Fn(InstId, InstId) -> bool) -> bool {
    one == other
        || matches!((one.as_inst(), other.as_inst()), (Some(one), Some(other)) if correspond(one, other))
}

/// Whether two instructions do the same, to operands that are the same or `correspond`.
pub(super) fn are_twins(
    editor: &Editor,
    one: InstId,
    other: InstId,
    correspond: impl Fn(InstId, InstId) -> bool,
) -> bool {
    let kind = |inst: InstId| {
        let data = &editor.body[inst];
        (
            data.op,
            data.ty,
            data.flags,
            data.footprint,
            editor.body.operands(inst).len(),
        )
    };
    let mut operands = std::iter::zip(editor.body.operands(one), editor.body.operands(other));
    kind(one) == kind(other) && operands.all(|(&own, &theirs)| are_same([own, theirs], &correspond))
}

/// Whether two values are the same arithmetic on the same values, at most `depth` levels down.
pub(super) fn are_spelled_alike(editor: &Editor, values: [Value; 2], depth: u32) -> bool {
    are_same(values, |one, other| {
        depth > 0
            && is_arithmetic(editor, one)
            && are_twins(editor, one, other, |own, theirs| {
                are_spelled_alike(editor, [own.into(), theirs.into()], depth - 1)
            })
    })
}
