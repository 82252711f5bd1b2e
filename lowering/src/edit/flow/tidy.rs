//! Local clean-up of branches: needless conditions, empty blocks, straight chains, stale phi entries.

use smallvec::SmallVec;
use warpwave_core::ir::{BlockId, Constant, Op, TypeId, Unroll, Value};

use super::graph::Graph;
use crate::edit::BlockTable;
use crate::edit::Editor;

/// Sends edges past empty blocks, then turns every branch with one possible outcome into a jump.
pub(super) fn shorten_branches(editor: &mut Editor) {
    let mut destination = BlockTable::identity(&editor.body);
    for (block, contents) in editor.body.blocks.iter().skip(1) {
        if let [only] = contents.insts[..]
            && editor.body[only].op == Op::Jump
            && let next = editor.body.targets(only)[0]
            && editor.body.phis(next).next().is_none()
            // The last block of an empty cycle stays.
            && destination.find(next) != block
        {
            destination[block] = next;
        }
    }
    for block in editor.body.blocks.keys() {
        // An empty header leaves its hint to the next block.
        let hint = editor.body.blocks[block].unroll;
        if hint != Unroll::Unspecified {
            editor.body.blocks[destination.find(block)].unroll = hint;
        }
        let Some(&terminator) = editor.body.blocks[block].insts.last() else {
            continue;
        };
        for target in editor.body.targets_mut(terminator) {
            *target = destination.find(*target);
        }
        if editor.body[terminator].op == Op::Branch
            && let Some(taken) = only_outcome(
                editor,
                editor.operand(terminator, 0),
                editor.body.targets(terminator),
            )
        {
            editor.turn_into_jump(terminator, taken);
        }
    }
}

fn only_outcome(editor: &Editor, condition: Value, targets: &[BlockId]) -> Option<BlockId> {
    let (if_true, if_false) = (targets[0], targets[1]);
    match editor.constant(condition) {
        Some(Constant::Bits(1)) => Some(if_true),
        Some(_) => Some(if_false),
        None if if_true == if_false || is_dead_end(editor, if_false) => Some(if_true),
        None => is_dead_end(editor, if_true).then_some(if_false),
    }
}

/// Whether reaching the block is undefined behaviour at once.
pub(super) fn is_dead_end(editor: &Editor, block: BlockId) -> bool {
    editor.body.blocks[block]
        .insts
        .first()
        .is_some_and(|&first| editor.body[first].op == Op::Unreachable)
}

/// Leaves each phi exactly one entry for each predecessor.
///
/// A block made from a switch has no entries yet: `stands_for` names the block whose entries it takes.
pub(super) fn repair_phis(
    editor: &mut Editor,
    graph: &Graph,
    stands_for: Option<&BlockTable<BlockId>>,
) {
    let mut incoming = None;
    let mut values = Vec::new();
    for &block in graph.preorder() {
        let predecessors = graph.predecessors(block);
        for index in 0..editor.body.phis(block).count() {
            let phi = editor.body.blocks[block].insts[index];
            if stands_for.is_none() && editor.body.targets(phi).len() == predecessors.len() {
                continue;
            }
            let incoming =
                incoming.get_or_insert_with(|| BlockTable::new(&editor.body, Value::from(phi)));
            for (from, value) in editor.phi_entries(phi) {
                incoming[from] = value;
            }
            values.clear();
            values.extend(
                predecessors
                    .iter()
                    .map(|&from| incoming[stands_for.map_or(from, |table| table[from])]),
            );
            editor.body.set_operands(phi, &values);
            editor.body.set_targets(phi, predecessors);
        }
    }
}

/// Removes the phis of the blocks with one predecessor. Returns whether a branch may have become constant, which
/// cannot happen unless `expose_constants` allows it.
pub(super) fn drop_trivial_phis(
    editor: &mut Editor,
    graph: &Graph,
    expose_constants: bool,
) -> bool {
    let mut exposed = false;
    for &block in graph
        .preorder()
        .iter()
        .filter(|&&block| graph.predecessors(block).len() == 1)
    {
        let phis: SmallVec<[_; 8]> = editor.body.phis(block).collect();
        editor.body.blocks[block].insts.drain(..phis.len());
        for phi in phis {
            let value = editor.resolve(editor.operand(phi, 0));
            let is_condition = value.as_constant().is_some() && editor.body[phi].ty == TypeId::I1;
            if is_condition && !expose_constants {
                editor.body[phi].op = Op::Freeze;
                editor.body.set_targets(phi, &[]);
                editor.body.blocks[block].insts.insert(0, phi);
            } else {
                exposed |= is_condition;
                editor.replace(phi, value);
            }
        }
    }
    editor.apply_replacements();
    exposed
}

/// Appends each block to its only predecessor, if that leads nowhere else. Returns whether the graph changed.
pub(super) fn merge_chains(editor: &mut Editor, graph: &Graph) -> bool {
    let mut merged_into = None;
    for &block in graph.preorder() {
        let &[predecessor] = graph.predecessors(block) else {
            continue;
        };
        let head = merged_into
            .as_ref()
            .map_or(predecessor, |table: &BlockTable<BlockId>| {
                table[predecessor]
            });
        if editor.body.successors(head) == [block] {
            let insts = std::mem::take(&mut editor.body.blocks[block].insts);
            let head_insts = &mut editor.body.blocks[head].insts;
            head_insts.pop();
            head_insts.extend(insts);
            merged_into.get_or_insert_with(|| BlockTable::identity(&editor.body))[block] = head;
        }
    }
    let Some(merged_into) = merged_into else {
        return false;
    };
    for &block in graph.preorder() {
        editor.rename_phi_sources(block, |from| merged_into[from]);
    }
    true
}

/// Routes the edges from `sources` to `block` through a new block, and returns that. It takes `beside`'s place in the
/// source order.
pub(super) fn funnel(
    editor: &mut Editor,
    block: BlockId,
    sources: &mut [BlockId],
    beside: BlockId,
) -> BlockId {
    sources.sort_unstable();
    editor.move_to(beside);
    let funnel = editor.new_block();
    editor.move_to(funnel);
    editor.origin = editor.body[editor.body.terminator(sources[0])].origin;
    for &source in &*sources {
        editor.redirect(source, block, funnel);
    }
    for index in 0..editor.body.phis(block).count() {
        let phi = editor.body.blocks[block].insts[index];
        let (moved, mut kept): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = editor
            .phi_entries(phi)
            .partition(|(from, _)| sources.binary_search(from).is_ok());
        let all_equal = moved.iter().all(|&(_, value)| value == moved[0].1);
        kept.push((
            funnel,
            if all_equal {
                moved[0].1
            } else {
                editor.phi(editor.body[phi].ty, &moved).into()
            },
        ));
        editor.set_phi_entries(phi, &kept);
    }
    editor.jump(block);
    funnel
}
