//! Gives each cycle with several entries one header, which dispatches on the entry that was meant.

use warpwave_core::ir::{BlockId, Body, Op, TypeId, Value};
use warpwave_core::{Error, Result};

use super::graph::Graph;
use super::tidy::funnel;
use crate::prepare::editor::Editor;
use crate::prepare::table::BlockTable;

/// Bounds the blocks visited and phi entries made, which grow with the nesting depth and the number of entries.
const MOST_WORK: usize = 20_000_000;

/// Splits the graph into cycles, removes each one's entries and goes on with the rest (Steensgaard, "Sequentializing
/// program dependence graphs for irreducible programs", 1993). The headers end in switches.
pub(super) fn make_reducible(editor: &mut Editor, graph: &Graph) -> Result<()> {
    let mut marks = BlockTable::new(&editor.body, Mark::Outside);
    let mut regions = vec![graph.preorder.clone()];
    let mut work = 0;
    while let Some(region) = regions.pop() {
        work += region.len();
        for mut cycle in cycles(&editor.body, graph, &region, &mut marks) {
            cycle.sort_unstable();
            let is_inside = |block: &BlockId| cycle.binary_search(block).is_ok();
            let (entries, rest): (Vec<_>, Vec<_>) =
                cycle.iter().partition(|&&block| !graph.predecessors(block).iter().all(is_inside));
            work += 2 * entries.len() * entries.iter().map(|&entry| editor.body.phis(entry).count()).sum::<usize>();
            if work > MOST_WORK {
                return Err(Error::limit("the irreducible control flow is too tangled"));
            }
            if entries.len() > 1 {
                add_dispatch(editor, graph, &entries, is_inside);
            }
            regions.push(rest);
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Outside,
    Unvisited,
    Visited,
}

/// The strongly connected components of `region` that have two blocks or more, by Kosaraju's algorithm.
fn cycles(body: &Body, graph: &Graph, region: &[BlockId], marks: &mut BlockTable<Mark>) -> Vec<Vec<BlockId>> {
    for &block in region {
        marks[block] = Mark::Unvisited;
    }
    let mut postorder = Vec::with_capacity(region.len());
    let mut path = vec![(None, region)];
    while let Some((block, rest)) = path.last_mut() {
        match rest.split_off_first() {
            Some(&next) if marks.get(next) == Some(Mark::Unvisited) => {
                marks[next] = Mark::Visited;
                path.push((Some(next), body.successors(next)));
            }
            Some(_) => {}
            None => {
                postorder.extend(*block);
                path.pop();
            }
        }
    }
    let mut cycles = Vec::new();
    for &root in postorder.iter().rev() {
        let (mut component, mut pending) = (Vec::new(), vec![root]);
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut marks[block], Mark::Outside) == Mark::Visited {
                component.push(block);
                pending.extend_from_slice(graph.predecessors(block));
            }
        }
        if component.len() > 1 {
            cycles.push(component);
        }
    }
    cycles
}

/// No entry dominates another, and what dominates one dominates all, so only the entries' phis need to move.
fn add_dispatch(editor: &mut Editor, graph: &Graph, entries: &[BlockId], is_inside: impl Fn(&BlockId) -> bool) {
    let mut funnels = Vec::new();
    for (number, &entry) in entries.iter().enumerate() {
        let (mut inside, mut outside): (Vec<_>, Vec<_>) = graph.predecessors(entry).iter().partition(|b| is_inside(b));
        for sources in [&mut outside, &mut inside] {
            let beside = sources[0];
            funnels.push((funnel(editor, entry, sources, beside), editor.int(TypeId::I32, number as i64)));
        }
    }
    editor.move_to(entries[0]);
    let header = editor.new_block();
    editor.move_to(header);
    let mut operands: Vec<Value> = vec![editor.phi(TypeId::I32, &funnels).into()];
    for (number, &entry) in entries.iter().enumerate() {
        let own = 2 * number..2 * number + 2;
        for &(funnel, _) in &funnels[own.clone()] {
            editor.redirect(funnel, entry, header);
        }
        let phi_count = editor.body.phis(entry).count();
        let phis: Vec<_> = editor.body.blocks[entry].insts.drain(..phi_count).collect();
        for phi in phis {
            let unused = editor.undef(editor.body[phi].ty);
            let mut incoming: Vec<_> = funnels.iter().map(|&(funnel, _)| (funnel, unused)).collect();
            for (from, value) in &mut incoming[own.clone()] {
                *value = editor.incoming(phi, *from);
            }
            editor.set_phi_entries(phi, &incoming);
            editor.append(phi);
        }
        if number > 0 {
            operands.push(funnels[own.start].1);
        }
    }
    let switch = editor.emit_inst(Op::Switch, TypeId::VOID, &operands);
    editor.body.set_targets(switch, entries);
}
