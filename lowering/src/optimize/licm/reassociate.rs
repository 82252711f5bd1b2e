//! Regroups `(v + a) + b` as `v + (a + b)` where `a` and `b` are invariant, so that their sum can be hoisted.

use warpwave_core::Result;
use warpwave_core::graph::Loop;
use warpwave_core::ir::BinaryOp::{self, Add, And, Mul, Or, Xor};
use warpwave_core::ir::{Flags, Op, Value};

use crate::edit::{Change, Editor};

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut change = Change::Nothing;
    for block in editor.body.blocks.keys() {
        let Some(around) = flow.loops.around(block) else {
            continue;
        };
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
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
            editor
                .body
                .operands_mut(inst)
                .copy_from_slice(&[varying, both]);
            editor.body[inst].op = Op::Binary(op);
            editor.body[inst].flags = Flags::empty();
            change = Change::Placement;
        }
    }
    Ok(change)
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
