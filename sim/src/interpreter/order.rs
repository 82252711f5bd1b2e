//! An order of blocks in which each loop is contiguous, so that "furthest behind" means "earliest in the order".
//!
//! This is a weak topological order (Bourdoncle, "Efficient chaotic iteration strategies with widenings", 1993).

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::Dfs;
use rustc_hash::{FxBuildHasher, FxHashMap};

type Graph = DiGraphMap<u32, (), FxBuildHasher>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Visit {
    Block(u32),
    /// Follows the last block of the loop with this header.
    LoopEnd(u32),
}

/// The blocks that block 0 reaches. Each comes after its dominators, and only an edge to a loop's header goes back.
pub(crate) fn visit_order(edges: impl Iterator<Item = (u32, u32)>) -> Vec<Visit> {
    enum Work {
        Component(Vec<u32>),
        Emit(Visit),
    }
    let mut graph: Graph = edges.collect();
    graph.add_node(0);
    let mut search = Dfs::new(&graph, 0);
    let reached: Vec<_> = std::iter::from_fn(|| search.next(&graph)).collect();
    let discovery: FxHashMap<_, _> = reached.iter().copied().zip(0u32..).collect();
    let components = |blocks: &[u32]| {
        let mut inner = Graph::default();
        blocks.iter().for_each(|&block| _ = inner.add_node(block));
        for (from, to, _) in blocks.iter().flat_map(|&block| graph.edges(block)) {
            if inner.contains_node(to) {
                inner.add_edge(from, to, ());
            }
        }
        kosaraju_scc(&inner).into_iter().map(Work::Component)
    };
    let (mut order, mut stack) = (Vec::new(), components(&reached).collect::<Vec<_>>());
    while let Some(work) = stack.pop() {
        match work {
            Work::Emit(visit) => order.push(visit),
            Work::Component(mut blocks) => {
                let first = (0..blocks.len()).min_by_key(|&index| discovery[&blocks[index]]);
                let header = blocks.swap_remove(first.expect("a component is not empty"));
                order.push(Visit::Block(header));
                if !blocks.is_empty() || graph.contains_edge(header, header) {
                    stack.push(Work::Emit(Visit::LoopEnd(header)));
                    stack.extend(components(&blocks));
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::Visit::{Block, LoopEnd};
    use super::*;

    #[test]
    fn an_exit_follows_its_whole_loop() {
        let order = visit_order([(0, 1), (1, 2), (1, 3), (3, 3), (3, 1), (9, 2)].into_iter());
        assert_eq!(
            order,
            [
                Block(0),
                Block(1),
                Block(3),
                LoopEnd(3),
                LoopEnd(1),
                Block(2)
            ]
        );
    }
}
