//! A loop that extends its counter for the test, as in `for (int i = 0; i < size; i++)`, narrows the bound instead.
//!
//! The test is then cheaper, and unrolling can count the iterations. It comes late, because the wide test may settle
//! the bounds checks in the loop.

use warpwave_core::Result;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Loop;
use warpwave_core::ir::IntPredicate::{Sge, Slt, Uge, Ult};
use warpwave_core::ir::{CastOp, Flags, Intrinsic, Op};

use crate::edit::{Change, Editor};

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let (flow, mut has_changed) = (editor.flow(), false);
    for around in flow.loops.iter() {
        has_changed |= narrow(editor, around).is_some();
    }
    Ok(Change::Instructions.when(has_changed))
}

fn narrow(editor: &mut Editor, around: &Loop) -> Option<()> {
    let branch = editor.body.terminator(around.latch);
    let condition = *editor.body.operands(branch).first()?;
    let (Op::ICmp(predicate @ (Ult | Slt | Uge | Sge)), &[wide, bound]) =
        editor.definition(condition)?
    else {
        return None;
    };
    let (Op::Cast(CastOp::ZExt), &[next]) = editor.definition(wide)? else {
        return None;
    };
    let (phi, ..) = editor.as_sum(next)?;
    // No target compares bytes.
    if editor.bits(next) < 16
        || editor.counter(phi, around)?.next != next
        || !editor.is_invariant(bound, around)
    {
        return None;
    }
    // A bound beyond every value of the counter is as good as the first one that is.
    let (least, most) = editor.facts(bound)?.range(predicate.is_signed());
    let largest = Facts::unknown(editor.bits(next)).unsigned_range().1;
    let limit = match editor.body[wide.as_inst()?].flags {
        flags if flags.contains(Flags::NON_NEGATIVE) => largest / 2 + 1,
        _ => u64::try_from(most).ok().filter(|&most| most <= largest)?,
    };
    editor.origin = editor.body[branch].origin;
    let bound = editor.before_terminator(around.preheader, |editor| {
        let mut bound = bound;
        if least < 0 {
            bound = editor.intrinsic_with(Intrinsic::SMax, bound, 0);
        }
        let bound = editor.intrinsic_with(Intrinsic::UMin, bound, limit as i64);
        editor.cast(CastOp::Trunc, bound, editor.type_of(next))
    });
    editor.body.operands_mut(branch)[0] = editor.before_terminator(around.latch, |editor| {
        editor.icmp(predicate.unsigned(), next, bound)
    });
    Some(())
}
