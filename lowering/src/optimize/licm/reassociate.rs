//! Regroups `(v + a) + b` as `v + (a + b)` where `a` and `b` are invariant, so that their sum can be hoisted.
//!
//! `(v + a) << 3` becomes `(v << 3) + (a << 3)`, which is no more work, and less where several such share `v`.

use warpwave_core::Result;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Loop;
use warpwave_core::ir::BinaryOp::{self, Add, And, Mul, Or, Shl, Xor};
use warpwave_core::ir::{Flags, InstId, Op, Value};

use crate::edit::{Change, Editor};

/// Two sums, and a counter's own step.
const FEWEST_USES_TO_SHARE: u32 = 3;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut change = Change::Nothing;
    for block in editor.body.blocks.keys() {
        let Some(around) = flow.loops.around(block) else {
            continue;
        };
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            if distribute_shift(editor, inst, around) {
                change = Change::Placement;
                continue;
            }
            let Some((op, inner, b)) = split(editor, inst.into(), around) else {
                continue;
            };
            let is_private = editor.use_count(inner) == 1
                && flow.loops.around(editor.home(inner)) == Some(around);
            let Some((_, varying, a)) =
                split(editor, inner, around).filter(|&(inner_op, ..)| inner_op == op && is_private)
            else {
                continue;
            };
            editor.origin = editor.body[inst].origin;
            let both = editor.before_terminator(around.preheader, |editor| editor.binary(op, a, b));
            editor.set_home(both.as_inst().expect("an instruction"), around.preheader);
            change_to(editor, inst, op, [varying, both]);
            change = Change::Placement;
        }
    }
    Ok(change)
}

fn distribute_shift(editor: &mut Editor, inst: InstId, around: &Loop) -> bool {
    let Some((Op::Binary(Shl), &[sum, amount])) = editor.definition(inst.into()) else {
        return false;
    };
    let Some(width) = editor.word_width(sum) else {
        return false;
    };
    let is_private = editor.use_count(sum) == 1 && editor.home(sum) == editor.home(inst.into());
    let (Some((Add, varying, steady)), Some(inner), Some(_), true) = (
        split(editor, sum, around),
        sum.as_inst(),
        editor.unsigned(amount),
        is_private,
    ) else {
        return false;
    };
    if steady.as_inst().is_none() || editor.use_count(varying) < FEWEST_USES_TO_SHARE {
        return false;
    }
    editor.origin = editor.body[inst].origin;
    let shifted = editor.before_terminator(around.preheader, |editor| {
        editor.binary(Shl, steady, amount)
    });
    editor.set_home(shifted.as_inst().expect("an instruction"), around.preheader);
    change_to(editor, inner, Shl, [varying, amount]);
    editor.analyses.facts.set(inner, Facts::unknown(width));
    change_to(editor, inst, Add, [sum, shifted]);
    true
}

fn change_to(editor: &mut Editor, inst: InstId, op: BinaryOp, operands: [Value; 2]) {
    editor.body.operands_mut(inst).copy_from_slice(&operands);
    (editor.body[inst].op, editor.body[inst].flags) = (Op::Binary(op), Flags::empty());
}

/// An associative operation on one varying and one invariant operand, in that order.
fn split(editor: &Editor, value: Value, around: &Loop) -> Option<(BinaryOp, Value, Value)> {
    let (op, x, y) = match (editor.as_sum(value), editor.definition(value)?) {
        (Some((x, y, _)), _) => (Add, x, y),
        (_, (Op::Binary(op @ (Mul | And | Or | Xor)), &[x, y])) => (op, x, y),
        _ => return None,
    };
    match (
        editor.is_invariant(x, around),
        editor.is_invariant(y, around),
    ) {
        (false, true) => Some((op, x, y)),
        (true, false) => Some((op, y, x)),
        _ => None,
    }
}
