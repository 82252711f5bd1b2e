//! A graph over the machine's block numbers, for the analyses of `core`.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use warpwave_core::graph::{DepthFirst, Dominators, FlowGraph, Predecessors};
use warpwave_core::ir::BlockId;

#[derive(Default)]
struct Successors(Vec<SmallVec<[BlockId; 2]>>);

impl FlowGraph for Successors {
    fn block_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.0[block.index()]
    }
}

#[derive(Default)]
pub(super) struct BlockGraph {
    successors: Successors,
    predecessors: Predecessors,
}

impl BlockGraph {
    pub(super) fn rebuild(&mut self, blocks: usize, edges: impl Iterator<Item = (u32, u32)>) {
        let Successors(successors) = &mut self.successors;
        successors.clear();
        successors.resize(blocks, SmallVec::new());
        edges.for_each(|(from, to)| successors[from as usize].push(BlockId::new(to as usize)));
        self.predecessors.compute(&self.successors, |_| true);
    }

    pub(super) fn successors(&self, block: u32) -> impl Iterator<Item = u32> {
        self.successors.0[block as usize]
            .iter()
            .map(|block| block.index() as u32)
    }

    /// In rising order.
    #[inline]
    pub(super) fn predecessors(&self, block: u32) -> impl Iterator<Item = u32> {
        let predecessors = self.predecessors.of(BlockId::new(block as usize));
        predecessors.iter().map(|block| block.index() as u32)
    }

    pub(super) fn dominators(&self) -> Dominators {
        let (mut search, mut dominators) = (DepthFirst::default(), Dominators::default());
        search.compute(&self.successors);
        dominators.compute(&search, &self.predecessors);
        dominators
    }
}
