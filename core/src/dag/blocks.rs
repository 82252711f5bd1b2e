//! The control-flow graph of a DAG, with its dominators and loops.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::EntityRef;

use super::{Dag, NodeId, Op};
use crate::graph::Flow;
use crate::ir::{BlockId, Body};

/// A run of nodes that ends in a terminator.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// None, one, or those for true and for false.
    successors: [BlockId; 2],
    successor_count: u8,
    nodes: Range<u32>,
    /// The immediate dominator; the entry block's is itself.
    pub dominator: BlockId,
    /// The header of the innermost loop that holds the block. A header's is itself.
    pub loop_header: Option<BlockId>,
    /// The last block of that loop, or of the function.
    pub loop_end: BlockId,
    /// How many loops hold the block.
    pub loop_depth: u32,
}

impl Block {
    /// None, one, or those for true and for false.
    pub fn successors(&self) -> &[BlockId] {
        &self.successors[..self.successor_count.into()]
    }
}

impl Dag {
    /// Takes the control-flow graph of a prepared body.
    #[doc(hidden)]
    pub fn set_blocks(&mut self, body: &Body) {
        self.flow = Arc::new(Flow::new(body));
        self.blocks.clear();
        let last = BlockId::new(body.blocks.len() - 1);
        for block in body.blocks.keys() {
            let targets = body.successors(block);
            let mut successors = [BlockId::ENTRY; 2];
            successors[..targets.len()].copy_from_slice(targets);
            let around = self.flow.loops.around(block);
            self.blocks.push(Block {
                successors,
                successor_count: targets.len() as u8,
                nodes: 0..0,
                dominator: self.flow.dominators.parent(block),
                loop_header: around.map(|around| around.header),
                loop_end: around.map_or(last, |around| around.latch),
                loop_depth: self.flow.loops.depth(block),
            });
        }
    }

    /// Takes everything but the nodes from `other`.
    #[doc(hidden)]
    pub fn copy_shape(&mut self, other: &Dag) {
        self.blocks.clear();
        other
            .blocks
            .values()
            .for_each(|block| _ = self.blocks.push(block.clone()));
        self.flow.clone_from(&other.flow);
        (self.frame, self.geometry_bounds) = (other.frame, other.geometry_bounds);
    }

    /// Directs new nodes into `block`. Blocks are filled in order.
    #[doc(hidden)]
    pub fn start_block(&mut self, block: BlockId) {
        let next = self.node_count() as u32;
        if block != BlockId::ENTRY && self.predecessors(block) != [self.current_block] {
            (self.chain, self.chain_start) = (Dag::entry(), NodeId::new(next as usize - 1));
        }
        self.current_block = block;
        self.blocks[block].nodes = next..next;
    }

    /// The block that new nodes go into.
    #[doc(hidden)]
    pub fn current_block(&self) -> BlockId {
        self.current_block
    }

    /// Ends the current block, whose terminator was the last node added.
    #[doc(hidden)]
    pub fn finish_block(&mut self) {
        let end = self.node_count();
        self.blocks[self.current_block].nodes.end = end as u32;
        // A branch writes no memory.
        self.chain = self
            .chain(NodeId::new(end - 1))
            .expect("a terminator has a chain");
    }

    /// In ascending order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.flow.predecessors(block)
    }

    /// The block's parameters first, its terminator last.
    pub fn nodes(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + Clone + use<> {
        self.blocks[block]
            .nodes
            .clone()
            .map(|index| NodeId::new(index as usize))
    }

    /// The nodes that stand for the block's phis.
    pub fn params(&self, block: BlockId) -> impl Iterator<Item = NodeId> + '_ {
        self.nodes(block)
            .take_while(|&id| matches!(self[id].op, Op::BlockParam))
    }

    /// The block's last node.
    pub fn terminator(&self, block: BlockId) -> NodeId {
        NodeId::new(self.blocks[block].nodes.end as usize - 1)
    }

    /// The value that `from` passes to `param`. It is live only if the parameter is.
    pub fn edge_argument(&self, from: BlockId, param: NodeId) -> NodeId {
        let (to, terminator) = (self[param].block, self.terminator(from));
        let first = match self[terminator].op {
            Op::Branch(_) if self.blocks[from].successors[0] == to => 1,
            Op::Branch(true_arguments) => 1 + true_arguments as usize,
            _ => 0,
        };
        self.operand(
            terminator,
            first + param.index() - self.blocks[to].nodes.start as usize,
        )
    }

    /// Whether every path from the entry to `below` passes `above`.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.flow.dominates(above, below)
    }

    /// Whether a node of `block` may stand for one in the current block. Threads leave a loop at different times, so
    /// none inside it stands for one outside.
    #[inline]
    pub(super) fn is_available(&self, block: BlockId) -> bool {
        block == self.current_block
            || self.dominates(block, self.current_block)
                && self.current_block <= self.blocks[block].loop_end
    }
}
