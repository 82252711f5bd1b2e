//! Moves the loads that both sides of a branch begin with before it, with their addresses. A wave that diverges would
//! make each twice, and only after the condition is known.

use smallvec::SmallVec;
use warpwave_core::graph::Flow;
use warpwave_core::ir::{BlockId, InstId, Op};

use super::twins::{are_twins, is_arithmetic};
use crate::edit::{Editor, Effects};

/// How many instructions of each side are searched for a load that both make.
const MOST_COMPARED: usize = 12;

/// Returns whether there were any.
pub(super) fn hoist(editor: &mut Editor, flow: &Flow, head: BlockId) -> bool {
    let &[first, second] = editor.body.successors(head) else {
        return false;
    };
    // What follows a loop runs once for all lanes, and its loads would part the next iteration's.
    let is_arm = |arm: BlockId| {
        flow.predecessors(arm).len() == 1 && flow.loops.around(arm) == flow.loops.around(head)
    };
    if !is_arm(first) || !is_arm(second) {
        return false;
    }
    let is_load = |inst: InstId| matches!(editor.body[inst].op, Op::Load(_));
    let start_of = |arm: BlockId| {
        let insts = editor.body.blocks[arm]
            .insts
            .iter()
            .copied()
            .take(MOST_COMPARED);
        insts.take_while(|&inst| Effects::LOAD.contains(editor.effects(inst)))
    };
    if !start_of(first).any(is_load) || !start_of(second).any(is_load) {
        return false;
    }
    let mut pairs = SmallVec::<[(InstId, InstId); MOST_COMPARED]>::new();
    for own in start_of(first) {
        let are_paired = |own: InstId, theirs: InstId| pairs.contains(&(own, theirs));
        if is_load(own) || is_arithmetic(editor, own) {
            let twin = start_of(second).find(|&other| are_twins(editor, own, other, are_paired));
            pairs.extend(twin.map(|twin| (own, twin)));
        }
    }
    if !pairs.iter().any(|&(own, _)| is_load(own)) {
        return false;
    }
    editor.body.blocks[first]
        .insts
        .retain(|inst| pairs.iter().all(|(own, _)| own != inst));
    editor.before_terminator(head, |editor| {
        for &(own, twin) in &pairs {
            editor.append(own);
            editor.replace(twin, own.into());
        }
    });
    true
}
