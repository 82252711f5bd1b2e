//! Lets divisions share their work: a remainder comes from the quotient, and quotients from one reciprocal.
//!
//! This only restates them. Value numbering and hoisting then find what they have in common.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::ir::BinaryOp::{self, FDiv, FMul, Mul, SDiv, SRem, Sub, UDiv, URem};
use warpwave_core::ir::{BlockId, Flags, InstId, Op, Value};

use crate::edit::{Change, Editor, Step};

/// What a division has in common with others of its block: the operation, the divisor and, of integers, the dividend.
type Key = (BlockId, BinaryOp, Value, Option<Value>);

fn key(editor: &Editor, block: BlockId, inst: InstId) -> Option<Key> {
    let (Op::Binary(op), &[dividend, divisor]) = (editor.body[inst].op, editor.body.operands(inst))
    else {
        return None;
    };
    divisor.as_inst()?;
    match op {
        UDiv | URem => Some((block, UDiv, divisor, Some(dividend))),
        SDiv | SRem => Some((block, SDiv, divisor, Some(dividend))),
        FDiv if editor.body[inst].flags.contains(Flags::ALLOW_RECIPROCAL) => {
            Some((block, FDiv, divisor, None))
        }
        _ => None,
    }
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut counts: FxHashMap<Key, u32> = FxHashMap::default();
    for (block, contents) in &editor.body.blocks {
        for key in contents
            .insts
            .iter()
            .filter_map(|&inst| key(editor, block, inst))
        {
            *counts.entry(key).or_default() += 1;
        }
    }
    let mut change = Change::Nothing;
    editor.rewrite(|editor, inst| {
        let Some(key @ (block, division, divisor, _)) = key(editor, editor.block(), inst) else {
            return Step::Keep;
        };
        let (ty, flags, dividend) = (
            editor.body[inst].ty,
            editor.body[inst].flags,
            editor.operand(inst, 0),
        );
        let is_shared = counts.get(&key).is_some_and(|&count| count > 1);
        let is_invariant = |editor: &Editor| {
            flow.loops
                .around(block)
                .is_some_and(|around| editor.is_invariant(divisor, around))
        };
        let value = match editor.body[inst].op {
            // a % b = a - a / b * b
            Op::Binary(URem | SRem) if is_shared => {
                let quotient = editor.binary(division, dividend, divisor);
                let product = editor.binary(Mul, quotient, divisor);
                editor.binary(Sub, dividend, product)
            }
            Op::Binary(FDiv) if is_shared || is_invariant(editor) => {
                let one = editor.float(ty, 1.0);
                if dividend == one {
                    return Step::Keep;
                }
                let reciprocal = editor.emit_flagged(Op::Binary(FDiv), ty, &[one, divisor], flags);
                editor.emit_flagged(
                    Op::Binary(FMul),
                    ty,
                    &[dividend, reciprocal],
                    flags - Flags::LOW_PRECISION,
                )
            }
            _ => return Step::Keep,
        };
        editor.set_home(value.as_inst().expect("an instruction"), block);
        change = Change::Instructions;
        Step::Replace(value)
    });
    Ok(change)
}
