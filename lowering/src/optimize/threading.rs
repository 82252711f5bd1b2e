//! Jump threading: an edge that decides the next block's branch gets a copy of that block without the branch.
//!
//! Front ends leave such blocks for `a && b`, for an iterator's `next`, and wherever a status code is returned.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::facts::Facts;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::IntPredicate::{Eq, Ne};
use warpwave_core::ir::{BlockId, InstId, Op, Value};

use crate::edit::{Change, Copier, Editor, Effects};

/// The largest block that is copied: its instructions, their size, and its predecessors.
const MOST_LENGTH: usize = 48;
const MOST_SIZE: u32 = 4;
const MOST_PREDECESSORS: usize = 16;

/// How deep a condition is evaluated.
const MOST_DEPTH: u32 = 4;

/// The edge from `from` to `block` goes on to `to`.
#[derive(Clone, Copy)]
struct Thread {
    from: BlockId,
    block: BlockId,
    to: BlockId,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut threads = Vec::new();
    let mut synchronizes = FxHashMap::default();
    for block in editor
        .body
        .blocks
        .keys()
        .filter(|&block| is_candidate(editor, &flow, block))
        .filter(|&block| !is_meeting_point(editor, &flow, block))
    {
        for &from in flow.predecessors(block) {
            let Some(to) = destination(editor, &flow, from, block).filter(|&to| to > block) else {
                continue;
            };
            // A spin lock sets its flag after it has unlocked. That code must stay in the loop, or the lanes that wait
            // for the lock would keep its owner from running.
            let left = flow
                .loops
                .around(block)
                .filter(|around| !around.contains(to));
            let is_pinned = left.is_some_and(|around| {
                *synchronizes
                    .entry(around.header)
                    .or_insert_with(|| may_synchronize(editor, around))
            });
            if !(is_pinned && editor.body.successors(from).len() == 1)
                && flow.predecessors(to).len() <= 4 * MOST_PREDECESSORS
            {
                threads.push(Thread { from, block, to });
            }
        }
    }
    threads.retain(|thread| editor.may_grow_by(editor.body.blocks[thread.block].insts.len()));
    if threads.is_empty() {
        return Ok(Change::Shortcuts.when(bypass_empty_blocks(editor, &flow)));
    }
    editor.demote(threads.iter().map(|thread| thread.block..=thread.block));
    let mut copier = Copier::default();
    for Thread { from, block, to } in threads {
        let copy = copier.peel(editor, block..=block, from);
        editor.redirect(from, block, copy);
        editor.turn_into_jump(editor.body.terminator(copy), to);
    }
    Ok(Change::Blocks)
}

/// Whether lanes meet here in each iteration before some of them leave the loop. Without this block none would lie on all
/// their paths, and those that stay would run apart until the loop ends.
fn is_meeting_point(editor: &Editor, flow: &Flow, block: BlockId) -> bool {
    flow.loops.around(block).is_some_and(|around| {
        let exits = |&block: &BlockId| {
            editor
                .body
                .successors(block)
                .iter()
                .any(|&to| !around.contains(to))
        };
        let later = editor
            .body
            .successors(block)
            .iter()
            .filter(|&&to| to != around.latch && around.contains(to));
        flow.predecessors(block).len() > 2
            && flow.dominates(block, around.latch)
            && later.chain([&block]).any(exits)
    })
}

fn is_candidate(editor: &Editor, flow: &Flow, block: BlockId) -> bool {
    let insts = &editor.body.blocks[block].insts;
    let is_plain = |&inst: &InstId| {
        editor.body[inst].has_targets() || !editor.effects(inst).intersects(Effects::PINNED)
    };
    (2..=MOST_PREDECESSORS).contains(&flow.predecessors(block).len())
        && editor.body.successors(block).len() == 2
        && flow.loops.headed_by(block).is_none()
        && insts.len() <= MOST_LENGTH
        && insts.iter().all(is_plain)
        && editor.size_of_blocks([block].into_iter()) <= MOST_SIZE
}

/// A loop that is too long to search is taken to.
fn may_synchronize(editor: &Editor, around: &Loop) -> bool {
    const LONGEST_SEARCH: usize = 4096;
    let synchronizes = |inst| {
        editor.is_convergent(inst)
            || editor.body[inst]
                .op
                .access()
                .is_some_and(|access| !access.is_simple())
    };
    editor
        .insts_in(around.blocks())
        .enumerate()
        .any(|(place, inst)| place == LONGEST_SEARCH || synchronizes(inst))
}

/// Where `block` branches to when it is entered from `from`, if that is certain.
fn destination(editor: &Editor, flow: &Flow, from: BlockId, block: BlockId) -> Option<BlockId> {
    let branch = editor.body.terminator(block);
    // The last branch before the edge.
    let (fork, side) = match (editor.body.successors(from), flow.predecessors(from)) {
        ([_], &[before]) => (before, from),
        _ => (from, block),
    };
    let fork = editor.body.terminator(fork);
    let known = editor
        .body
        .operands(fork)
        .first()
        .map(|&condition| (condition, editor.body.targets(fork)[0] == side));
    let bit = Edge {
        editor,
        from,
        block,
        known,
    }
    .facts(editor.operand(branch, 0), MOST_DEPTH)?
    .as_constant()?;
    Some(editor.body.targets(branch)[usize::from(bit == 0)])
}

struct Edge<'a> {
    editor: &'a Editor<'a>,
    from: BlockId,
    block: BlockId,
    /// A condition, and its value on this edge.
    known: Option<(Value, bool)>,
}

impl Edge<'_> {
    fn facts(&self, mut value: Value, depth: u32) -> Option<Facts> {
        let editor = self.editor;
        let width = editor
            .word_width(value)
            .filter(|_| editor.address_space(value).is_none())?;
        if let Some(inst) = value
            .as_inst()
            .filter(|_| editor.home(value) == self.block && depth > 0)
        {
            if let Some(outcome) = self.test_for_null(inst) {
                return Some(Facts::constant(1, outcome.into()));
            } else if !editor.body[inst].op.is_phi() {
                return Some(
                    editor
                        .derive_facts(inst, width, &|operand| self.facts(operand, depth - 1))?
                        .0,
                );
            }
            value = editor.incoming(inst, self.from);
        }
        match self.known {
            Some((condition, outcome)) if condition == value => {
                Some(Facts::constant(1, outcome.into()))
            }
            _ => editor.facts(value),
        }
    }

    /// An iterator over references ends with a null one.
    fn test_for_null(&self, test: InstId) -> Option<bool> {
        let editor = self.editor;
        let (Op::ICmp(predicate @ (Eq | Ne)), &[x, y]) =
            (editor.body[test].op, editor.body.operands(test))
        else {
            return None;
        };
        let phi = x
            .as_inst()
            .filter(|&phi| editor.body[phi].op.is_phi() && editor.home(x) == self.block)?;
        Some(editor.equals_null(editor.incoming(phi, self.from), y)? == (predicate == Eq))
    }
}

/// Sends a branch past an empty block to one with phis. The canonical form does it only where there are none.
fn bypass_empty_blocks(editor: &mut Editor, flow: &Flow) -> bool {
    let mut has_changed = false;
    for block in editor.body.blocks.keys() {
        let (&[from], &[to]) = (flow.predecessors(block), editor.body.successors(block)) else {
            continue;
        };
        // A preheader must stay, and so must a latch that is entered from an inner loop.
        let is_needed = flow
            .loops
            .headed_by(to)
            .is_some_and(|around| flow.loops.around(from) != Some(around));
        let is_simple = flow.predecessors(to).len() <= MOST_PREDECESSORS
            && editor.body.successors(from).len() == 2;
        if editor.body.blocks[block].insts.len() == 1
            && !is_needed
            && is_simple
            && !editor.body.successors(from).contains(&to)
        {
            editor.redirect(from, block, to);
            editor.rename_phi_sources(to, |source| if source == block { from } else { source });
            has_changed = true;
        }
    }
    has_changed
}
