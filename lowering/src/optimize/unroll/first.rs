//! Peels the first iteration off a loop that treats it apart, as a running mean does with `if i == 0`.

use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::{InstId, IntPredicate, Op, Unroll};

use crate::edit::{Change, Copier, Editor};

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let (flow, mut chosen) = (editor.flow(), Vec::new());
    for around in flow.loops.iter().filter(|around| around.is_innermost) {
        if let Some(choice) = first_iteration_test(editor, &flow, around)
            && editor.body.blocks[around.header].unroll != Unroll::Never
            && editor.size_of_blocks(around.blocks()) <= editor.context.costs.unroll_size
            && editor.may_grow_by(editor.length_of_blocks(around.blocks()))
        {
            chosen.push((around, choice));
        }
    }
    if chosen.is_empty() {
        return Ok(Change::Nothing);
    }
    editor.demote(
        chosen
            .iter()
            .map(|(around, _)| around.header..=around.latch),
    );
    let mut copier = Copier::default();
    for (around, (branch, later_side)) in chosen {
        let entry = copier.peel(editor, around.header..=around.latch, around.preheader);
        editor.redirect(around.preheader, around.header, entry);
        editor.turn_into_jump(branch, editor.body.targets(branch)[later_side]);
    }
    Ok(Change::Blocks)
}

/// A branch within the loop on whether a counter still has its first value, and the side that it takes afterwards.
fn first_iteration_test(editor: &Editor, flow: &Flow, around: &Loop) -> Option<(InstId, usize)> {
    around.blocks().find_map(|block| {
        let branch = Some(editor.body.terminator(block))
            .filter(|&last| editor.body[last].op == Op::Branch)?;
        let condition = editor.operand(branch, 0);
        let (Op::ICmp(predicate), &[value, other]) = editor.definition(condition)? else {
            return None;
        };
        let counter = editor.counter(value, around)?;
        let stays = editor
            .body
            .successors(block)
            .iter()
            .all(|&to| around.contains(to));
        let facts = |word| editor.facts(word).expect("a counter is a word");
        let never_returns = || {
            let tests = editor.tests(flow, around);
            (tests.iter()).any(|test| {
                test.counter.phi == counter.phi && test.progress(editor, facts).is_some()
            })
        };
        (predicate.is_equality() && other == counter.start && stays && never_returns())
            .then_some((branch, usize::from(predicate == IntPredicate::Eq)))
    })
}
