//! The control-flow graph of a DAG, with its dominators and loops.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Dag, NodeId, Op};
use crate::ir::{BlockId, Body};

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// None, one, or those for true and for false.
    successors: [BlockId; 2],
    successor_count: u8,
    predecessors: Range<u32>,
    nodes: Range<u32>,
    /// The immediate dominator; the entry block's is itself.
    pub dominator: BlockId,
    /// The block's place in a preorder walk of the dominator tree, and those of all that it dominates.
    dominated: Range<u32>,
    /// The header of the innermost loop that holds the block. A header's is itself.
    pub loop_header: Option<BlockId>,
    /// The last block of that loop, or of the function.
    pub loop_end: BlockId,
    pub loop_depth: u32,
}

impl Block {
    pub fn successors(&self) -> &[BlockId] {
        &self.successors[..self.successor_count.into()]
    }
}

impl Dag {
    /// Takes the control-flow graph of a prepared body.
    pub fn set_blocks(&mut self, body: &Body) {
        self.blocks.clear();
        for block in body.blocks.keys() {
            let (mut successors, targets) = ([BlockId::ENTRY; 2], body.successors(block));
            successors[..targets.len()].copy_from_slice(targets);
            self.blocks.push(Block {
                successors,
                successor_count: targets.len() as u8,
                ..Block::default()
            });
        }
        self.find_predecessors();
        self.find_dominators();
        self.find_loops();
    }

    /// Takes everything but the nodes from `other`.
    pub fn copy_shape(&mut self, other: &Dag) {
        self.blocks.clear();
        other
            .blocks
            .values()
            .for_each(|block| _ = self.blocks.push(block.clone()));
        self.predecessors.clone_from(&other.predecessors);
        (self.frame, self.geometry_bounds) = (other.frame, other.geometry_bounds);
    }

    /// Directs new nodes into `block`. Blocks are filled in order.
    pub fn start_block(&mut self, block: BlockId) {
        let next = self.node_count() as u32;
        if block != BlockId::ENTRY && self.predecessors(block) != [self.current_block] {
            (self.chain, self.chain_start) = (Dag::entry(), NodeId::new(next as usize - 1));
        }
        self.current_block = block;
        self.blocks[block].nodes = next..next;
    }

    /// The block that new nodes go into.
    pub fn current_block(&self) -> BlockId {
        self.current_block
    }

    /// Ends the current block, whose terminator was the last node added.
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
        let Range { start, end } = self.blocks[block].predecessors;
        &self.predecessors[start as usize..end as usize]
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

    pub fn params(&self, block: BlockId) -> impl Iterator<Item = NodeId> + '_ {
        self.nodes(block)
            .take_while(|&id| matches!(self[id].op, Op::BlockParam))
    }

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

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.blocks[above]
            .dominated
            .contains(&self.blocks[below].dominated.start)
    }

    /// Whether a node of `block` may stand for one in the current block. Threads leave a loop at different times, so
    /// none inside it stands for one outside.
    #[inline]
    pub(super) fn is_available(&self, block: BlockId) -> bool {
        block == self.current_block
            || self.dominates(block, self.current_block)
                && self.current_block <= self.blocks[block].loop_end
    }

    fn find_predecessors(&mut self) {
        for from in self.blocks.keys() {
            for index in 0..self.blocks[from].successors().len() {
                let to = self.blocks[from].successors[index];
                self.blocks[to].predecessors.end += 1;
            }
        }
        let mut total = 0;
        for block in self.blocks.values_mut() {
            let count = block.predecessors.end;
            block.predecessors = total..total;
            total += count;
        }
        self.predecessors.resize(total as usize, BlockId::ENTRY);
        for from in self.blocks.keys() {
            for index in 0..self.blocks[from].successors().len() {
                let to = self.blocks[from].successors[index];
                self.predecessors[self.blocks[to].predecessors.end as usize] = from;
                self.blocks[to].predecessors.end += 1;
            }
        }
    }

    /// Cooper, Harvey and Kennedy's algorithm, which needs one pass on a reducible graph in topological order.
    fn find_dominators(&mut self) {
        for block in self.blocks.keys().skip(1) {
            // Latest first, so that a ladder of exits is climbed once.
            let forward = self
                .predecessors(block)
                .iter()
                .rev()
                .copied()
                .filter(|&from| from < block);
            let common = forward.reduce(|mut left, mut right| {
                while left != right {
                    let later = if left > right { &mut left } else { &mut right };
                    *later = self.blocks[*later].dominator;
                }
                left
            });
            self.blocks[block].dominator = common.expect("every block is reachable");
        }
        let mut sizes: SmallVec<[u32; 64]> = smallvec::smallvec![1; self.blocks.len()];
        for (block, data) in self.blocks.iter().skip(1).rev() {
            sizes[data.dominator.index()] += sizes[block.index()];
        }
        // Each block takes its range from the end of what its dominator has left.
        self.blocks[BlockId::ENTRY].dominated = 0..sizes[0];
        for block in self.blocks.keys().skip(1) {
            let (dominator, size) = (self.blocks[block].dominator, sizes[block.index()]);
            sizes[dominator.index()] -= size;
            let start = self.blocks[dominator].dominated.start + sizes[dominator.index()];
            self.blocks[block].dominated = start..start + size;
        }
    }

    fn find_loops(&mut self) {
        let last = BlockId::new(self.blocks.len() - 1);
        let mut open: SmallVec<[(BlockId, BlockId); 8]> = SmallVec::new();
        for block in self.blocks.keys() {
            if let Some(&latch) = self
                .predecessors(block)
                .last()
                .filter(|&&from| from >= block)
            {
                // An inner loop that holds the outer one's latch carries both to its own end.
                open.iter_mut()
                    .rev()
                    .take_while(|outer| outer.1 < latch)
                    .for_each(|outer| outer.1 = latch);
                open.push((block, latch));
            }
            let data = &mut self.blocks[block];
            data.loop_header = open.last().map(|&(header, _)| header);
            data.loop_end = open.last().map_or(last, |&(_, end)| end);
            data.loop_depth = open.len() as u32;
            while open.last().is_some_and(|&(_, end)| end == block) {
                open.pop();
            }
        }
    }
}
