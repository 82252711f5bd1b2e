//! The edges into each block.

use cranelift_entity::EntityRef;

use super::FlowGraph;
use crate::ir::BlockId;

#[derive(Clone, Default)]
pub struct Predecessors {
    /// Those of block `b` are `sources[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    sources: Vec<BlockId>,
}

impl Predecessors {
    /// Takes the edges from the blocks that `counts`.
    pub fn compute(&mut self, graph: &impl FlowGraph, counts: impl Fn(BlockId) -> bool) {
        let blocks = (0..graph.block_count()).map(BlockId::new);
        let blocks = blocks.filter(|&block| counts(block));
        self.starts.clear();
        self.starts.resize(graph.block_count() + 1, 0);
        for successor in blocks.clone().flat_map(|block| graph.successors(block)) {
            self.starts[successor.index()] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.sources.resize(total as usize, BlockId::ENTRY);
        for block in blocks.rev() {
            for successor in graph.successors(block) {
                let start = &mut self.starts[successor.index()];
                *start -= 1;
                self.sources[*start as usize] = block;
            }
        }
    }

    /// One entry for each edge, in rising order.
    #[inline]
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.sources[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    pub(super) fn block_count(&self) -> usize {
        self.starts.len() - 1
    }
}
