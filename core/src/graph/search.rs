//! The depth-first tree of a graph in any shape.

use cranelift_entity::EntityRef;

use super::FlowGraph;
use crate::ir::BlockId;

#[derive(Clone, Default)]
pub struct DepthFirst {
    preorder: Vec<BlockId>,
    pub(super) nodes: Vec<Node>,
    /// The blocks that are being searched, each with the number of successors that it has taken.
    path: Vec<(BlockId, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Its place in the preorder, and the place after its last descendant.
    pub place: u32,
    end: u32,
    pub parent: BlockId,
}

const UNREACHED: Node = Node {
    place: u32::MAX,
    end: 0,
    parent: BlockId::ENTRY,
};

impl DepthFirst {
    pub fn compute(&mut self, graph: &impl FlowGraph) {
        self.preorder.clear();
        self.preorder.reserve(graph.block_count());
        self.path.reserve(graph.block_count());
        self.nodes.clear();
        self.nodes.resize(graph.block_count(), UNREACHED);
        self.enter(BlockId::ENTRY, BlockId::ENTRY);
        while let Some((block, taken)) = self.path.last_mut() {
            let block = *block;
            let next = graph.successors(block).get(*taken as usize);
            *taken += 1;
            match next {
                Some(&next) if self.is_reachable(next) => {}
                Some(&next) => self.enter(next, block),
                None => {
                    self.nodes[block.index()].end = self.preorder.len() as u32;
                    self.path.pop();
                }
            }
        }
    }

    fn enter(&mut self, block: BlockId, parent: BlockId) {
        let node = &mut self.nodes[block.index()];
        node.place = self.preorder.len() as u32;
        node.parent = parent;
        self.preorder.push(block);
        self.path.push((block, 0));
    }

    /// The reachable blocks.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block.index()].place != UNREACHED.place
    }

    /// A block is its own ancestor. In a reducible graph, an edge to an ancestor is a back edge.
    #[inline]
    pub fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        let Node { place, end, .. } = self.nodes[ancestor.index()];
        (place..end).contains(&self.nodes[block.index()].place)
    }
}
