use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use warpwave_core::graph::{DepthFirst, Dominators, Predecessors};
use warpwave_core::ir::{BlockId, Body};

use super::*;

/// The blocks that can be reached without passing `avoided`.
fn reached(body: &Body, avoided: Option<BlockId>) -> Vec<BlockId> {
    let (mut reached, mut pending) = (Vec::new(), vec![BlockId::ENTRY]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && !reached.contains(&block) {
            reached.push(block);
            pending.extend(body.successors(block));
        }
    }
    reached
}

#[test]
fn dominators_match_their_definition_on_random_graphs() {
    proptest!(seeded(300), |(edges in vec(any::<[Index; 2]>(), 2..18))| {
        check_dominators(&edges);
    });
}

fn check_dominators(edges: &[[Index; 2]]) {
    let mut search = DepthFirst::default();
    let mut predecessors = Predecessors::default();
    let mut dominators = Dominators::default();
    let blocks = edges.iter().enumerate().map(|(block, targets)| {
        let [first, second] = targets.map(|target| 1 + target.index(edges.len() - 1));
        format!("b{block}: br i1 true, label %b{first}, label %b{second}\n")
    });
    let module = module(format!(
        "define void @f() {{ {} }}",
        blocks.collect::<String>()
    ));
    let body = module
        .functions
        .values()
        .next()
        .and_then(|function| function.body.as_ref())
        .unwrap();
    search.compute(body);
    predecessors.compute(body, |_| true);
    dominators.compute(&search, &predecessors);
    assert_eq!(search.preorder().len(), reached(body, None).len());
    for above in body.blocks.keys() {
        let undominated = reached(body, Some(above));
        for &below in search.preorder() {
            assert_eq!(
                dominators.dominates(above, below),
                !undominated.contains(&below)
            );
        }
    }
}
