//! Analyses of a control-flow graph, for the IR, the DAG and machine code alike.
//!
//! Each analysis has a `compute` that reuses the buffers of its last result. Block 0 is the entry.

mod dominators;
mod loops;
mod predecessors;
mod search;

pub use dominators::Dominators;
pub use loops::{Loop, Loops};
pub use predecessors::Predecessors;
pub use search::DepthFirst;

use crate::ir::{BlockId, Body};

pub trait FlowGraph {
    fn block_count(&self) -> usize;

    /// It is only asked about blocks that are reachable, or that the caller named.
    fn successors(&self, block: BlockId) -> &[BlockId];
}

impl FlowGraph for Body {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn successors(&self, block: BlockId) -> &[BlockId] {
        Body::successors(self, block)
    }
}

/// All analyses of an *ordered* graph, in which:
///
/// - every block is reachable, and blocks are numbered in topological order apart from back edges;
/// - a loop's blocks are neighbours, from its header to its one latch, which no inner loop holds.
#[derive(Clone, Default)]
pub struct Flow {
    search: DepthFirst,
    predecessors: Predecessors,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn new(graph: &impl FlowGraph) -> Flow {
        let mut flow = Flow::default();
        flow.compute(graph);
        flow
    }

    pub fn compute(&mut self, graph: &impl FlowGraph) {
        self.search.compute(graph);
        self.predecessors.compute(graph, |_| true);
        self.dominators.compute(&self.search, &self.predecessors);
        self.loops.compute(&self.predecessors);
    }

    /// In rising order, so a header's latch is last.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.dominators.dominates(above, below)
    }
}
