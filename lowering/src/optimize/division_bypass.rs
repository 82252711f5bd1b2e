//! Divides 64-bit integers as words where both turn out to be small, as indices nearly always are.

use warpwave_core::Result;
use warpwave_core::ir::BinaryOp::{LShr, Or, SDiv, SRem, UDiv, URem};
use warpwave_core::ir::{CastOp, IntPredicate, Op, TypeId, Value};

use crate::edit::{Change, Editor, Step};

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    if !editor.context.costs.has_slow_wide_division {
        return Ok(Change::Nothing);
    }
    let mut change = Change::Nothing;
    editor.rewrite(|editor, inst| {
        let ty = editor.body[inst].ty;
        let (Op::Binary(op @ (UDiv | URem | SDiv | SRem)), TypeId::I64, &[dividend, divisor]) =
            (editor.body[inst].op, ty, editor.body.operands(inst))
        else {
            return Step::Keep;
        };
        let is_signed = matches!(op, SDiv | SRem);
        let words = if is_signed {
            -i128::from(i32::MAX) / 2..=i128::from(i32::MAX) / 2
        } else {
            0..=u32::MAX.into()
        };
        let is_small = |value: Value| {
            let range = editor.facts(value).map(|facts| facts.range(is_signed));
            range.is_some_and(|(least, most)| words.contains(&least) && words.contains(&most))
        };
        // The legalizer has better ways for these.
        if divisor.as_inst().is_none() || is_small(dividend) && is_small(divisor) {
            return Step::Keep;
        }
        // A branch must not see poison.
        let both = editor.binary(Or, dividend, divisor);
        let both = editor.emit(Op::Freeze, ty, &[both]);
        let high = editor.binary_with(LShr, both, 32);
        let high = editor.cast(CastOp::Trunc, high, TypeId::I32);
        let is_wide = editor.icmp_with(IntPredicate::Ne, high, 0);
        let [result] = editor.choose(is_wide, |editor, is_wide| {
            if is_wide {
                return [editor.binary(op, dividend, divisor)];
            }
            let [x, y] =
                [dividend, divisor].map(|value| editor.cast(CastOp::Trunc, value, TypeId::I32));
            let narrow = editor.binary(
                if matches!(op, UDiv | SDiv) {
                    UDiv
                } else {
                    URem
                },
                x,
                y,
            );
            [editor.cast(CastOp::ZExt, narrow, ty)]
        });
        change = Change::Blocks;
        Step::Replace(result)
    });
    Ok(change)
}
