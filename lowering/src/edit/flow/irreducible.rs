//! Gives each cycle with several entries one header, which dispatches on the entry that was meant.

use rustc_hash::FxHashMap;
use warpwave_core::ir::{BlockId, Body, InstId, Op, TypeId, Value};
use warpwave_core::{Error, Result};

use super::graph::Graph;
use super::tidy::funnel;
use crate::edit::BlockTable;
use crate::edit::Editor;

/// Bounds the blocks visited and phi entries made, which grow with the nesting depth and the number of entries.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, work: usize) -> Result<()> {
        self.0 = self
            .0
            .checked_sub(work)
            .ok_or_else(|| Error::limit("the irreducible control flow is too tangled"))?;
        Ok(())
    }
}

/// Splits the graph into cycles, removes each one's entries and goes on with the rest (Steensgaard, "Sequentializing
/// program dependence graphs for irreducible programs", 1993). The headers end in switches.
pub(super) fn make_reducible(editor: &mut Editor, graph: &Graph) -> Result<()> {
    let mut marks = BlockTable::new(&editor.body, Mark::Outside);
    let mut regions = vec![graph.preorder().to_vec()];
    let mut budget = Budget(2_000_000 + 64 * graph.preorder().len());
    while let Some(region) = regions.pop() {
        budget.spend(region.len())?;
        for mut cycle in cycles(&editor.body, graph, &region, &mut marks) {
            cycle.sort_unstable();
            let is_inside = |block: &BlockId| cycle.binary_search(block).is_ok();
            let (entries, rest): (Vec<_>, Vec<_>) = cycle
                .iter()
                .partition(|&&block| !graph.predecessors(block).iter().all(is_inside));
            if entries.len() > 1 {
                add_dispatch(editor, graph, &entries, is_inside, &mut budget)?;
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
fn cycles(
    body: &Body,
    graph: &Graph,
    region: &[BlockId],
    marks: &mut BlockTable<Mark>,
) -> Vec<Vec<BlockId>> {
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

/// For each block of a cycle, the last of its `entries` that reaches it without passing another.
fn last_entries(
    body: &Body,
    entries: &[BlockId],
    is_inside: impl Fn(&BlockId) -> bool,
) -> FxHashMap<BlockId, BlockId> {
    let mut last: FxHashMap<_, _> = entries.iter().map(|&entry| (entry, entry)).collect();
    for &entry in entries.iter().rev() {
        let mut pending = vec![entry];
        while let Some(block) = pending.pop() {
            for &next in body.successors(block).iter().filter(|next| is_inside(next)) {
                last.entry(next).or_insert_with(|| {
                    pending.push(next);
                    entry
                });
            }
        }
    }
    last
}

/// Routes through the header the edges from outside and those back to an earlier entry; the rest close no cycle.
///
/// No entry dominates another, and what dominates one dominates all, so only the entries' phis need attention.
fn add_dispatch(
    editor: &mut Editor,
    graph: &Graph,
    entries: &[BlockId],
    is_inside: impl Fn(&BlockId) -> bool,
    budget: &mut Budget,
) -> Result<()> {
    let last = last_entries(&editor.body, entries, is_inside);
    // Each funnel with the number of its entry, and where each entry's funnels lie in that list.
    let (mut funnels, mut owners) = (Vec::new(), Vec::new());
    for (number, &entry) in entries.iter().enumerate() {
        let routed = graph
            .predecessors(entry)
            .iter()
            .filter(|from| last.get(from).is_none_or(|&last| last >= entry));
        let (mut inside, mut outside): (Vec<_>, Vec<_>) =
            routed.partition(|from| last.contains_key(from));
        let first = funnels.len();
        for sources in [&mut outside, &mut inside]
            .into_iter()
            .filter(|sources| !sources.is_empty())
        {
            let beside = sources[0];
            funnels.push((
                funnel(editor, entry, sources, beside),
                editor.int(TypeId::I32, number as i64),
            ));
        }
        owners.push(first..funnels.len());
    }
    editor.move_to(entries[0]);
    let header = editor.new_block();
    editor.move_to(header);
    let mut operands: Vec<Value> = vec![editor.phi(TypeId::I32, &funnels).into()];
    // One entry is meant at a time, so all share the header's phis.
    let mut carriers: FxHashMap<TypeId, Vec<InstId>> = FxHashMap::default();
    for (&entry, own) in entries.iter().zip(owners) {
        funnels[own.clone()]
            .iter()
            .for_each(|&(funnel, _)| editor.redirect(funnel, entry, header));
        let mut taken: FxHashMap<TypeId, usize> = FxHashMap::default();
        for phi in editor.body.phis(entry).collect::<Vec<_>>() {
            let ty = editor.body[phi].ty;
            let (of_type, taken) = (
                carriers.entry(ty).or_default(),
                taken.entry(ty).or_default(),
            );
            if *taken == of_type.len() {
                budget.spend(funnels.len())?;
                let unused = editor.undef(ty);
                of_type.push(
                    editor.phi(
                        ty,
                        &funnels
                            .iter()
                            .map(|&(funnel, _)| (funnel, unused))
                            .collect::<Vec<_>>(),
                    ),
                );
            }
            let carrier = of_type[*taken];
            *taken += 1;
            for index in own.clone() {
                editor.body.operands_mut(carrier)[index] = editor.incoming(phi, funnels[index].0);
            }
            let is_direct = |&(from, _): &(BlockId, Value)| {
                funnels[own.clone()]
                    .iter()
                    .all(|&(funnel, _)| funnel != from)
            };
            let incoming: Vec<_> = editor
                .phi_entries(phi)
                .filter(is_direct)
                .chain([(header, carrier.into())])
                .collect();
            editor.set_phi_entries(phi, &incoming);
        }
        operands.extend((entry != entries[0]).then_some(funnels[own.start].1));
    }
    let switch = editor.emit_inst(Op::Switch, TypeId::VOID, &operands);
    editor.body.set_targets(switch, entries);
    Ok(())
}
