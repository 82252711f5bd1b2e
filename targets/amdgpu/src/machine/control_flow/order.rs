//! Lays the blocks out in a preorder of the dominator tree.
//!
//! Lanes stay parked from their branch until the wave reaches their block. With a switch's comparisons first and its
//! cases after them, that is a mask for every case; in this order it is one for each level of the comparison tree.
//!
//! ```text
//!        a
//!      /   \          a b c 1 2 3 4    has lanes parked at 2, 3 and 4 while 1 runs
//!     b     c         a b 1 2 c 3 4    has them at 2 and c
//!    / \   / \
//!   1   2 3   4
//! ```
//!
//! A loop must stay in one piece, so a block after a loop hangs from the loop's header, and not from its dominator
//! inside. Children keep their old order, which keeps the layout topological.

use cranelift_entity::{EntityRef, SecondaryMap};
use warpwave_core::ir::BlockId;

use crate::machine::builder::Builder;
use crate::machine::graph::BlockGraph;

/// With no more blocks than this before the exit, there is only one order.
const FEWEST_BLOCKS: usize = 3;

/// A block in the tree. Blocks are named by their positions in the old layout.
#[derive(Clone, Copy, Default)]
struct Node {
    /// For a loop's header, the last block of the loop.
    latch: Option<BlockId>,
    /// The header of the innermost loop around it, not counting the one that it heads.
    outer_header: Option<BlockId>,
    parent: BlockId,
    descendants: u32,
    /// The latest of the new positions that it and its subtrees have taken so far.
    last_position: u32,
}

#[derive(Default)]
pub(in crate::machine) struct BlockOrder {
    graph: BlockGraph,
    nodes: SecondaryMap<BlockId, Node>,
}

impl BlockOrder {
    pub(crate) fn arrange(&mut self, builder: &mut Builder) {
        // The entry stays first and the exit last.
        let exit = builder.layout.len() - 1;
        if exit <= FEWEST_BLOCKS {
            return;
        }
        let inner_blocks = (1..exit).map(BlockId::new);
        self.build_graph(builder);
        self.find_parents(inner_blocks.clone());
        for block in inner_blocks.clone().rev() {
            let node = self.nodes[block];
            self.nodes[node.parent].descendants += 1 + node.descendants;
        }
        for block in inner_blocks {
            let node = self.nodes[block];
            let position = self.nodes[node.parent].last_position + 1;
            self.nodes[node.parent].last_position = position + node.descendants;
            self.nodes[block].last_position = position;
            builder.blocks[builder.layout[block.index()].0 as usize].position = Some(position);
        }
        builder
            .layout
            .sort_by_key(|block| builder.blocks[block.0 as usize].position);
    }

    fn build_graph(&mut self, builder: &Builder) {
        let edges = builder.layout.iter().zip(0..).flat_map(|(block, from)| {
            let edges = builder.blocks[block.0 as usize].edges.iter().flatten();
            edges.filter_map(move |edge| {
                Some((from, builder.blocks[edge.target.0 as usize].position?))
            })
        });
        self.graph.rebuild(builder.layout.len(), edges);
    }

    fn find_parents(&mut self, blocks: impl Iterator<Item = BlockId>) {
        let dominators = self.graph.dominators();
        self.nodes.clear();
        let mut open_header = None;
        for block in blocks {
            while let Some(header) = open_header
                && self.nodes[header].latch < Some(block)
            {
                open_header = self.nodes[header].outer_header;
            }
            let last_predecessor = self
                .graph
                .predecessors(block.as_u32())
                .last()
                .map(BlockId::from_u32);
            let latch = last_predecessor.filter(|&latch| latch >= block);
            self.nodes[block] = Node {
                latch,
                outer_header: open_header,
                parent: self.outside_closed_loops(dominators.parent(block), open_header),
                ..Node::default()
            };
            if latch.is_some() {
                open_header = Some(block);
            }
        }
    }

    /// The header of the outermost loop that holds `block` and has ended by now, or else the block itself.
    fn outside_closed_loops(&self, block: BlockId, open_header: Option<BlockId>) -> BlockId {
        let node = &self.nodes[block];
        let innermost = if node.latch.is_some() {
            Some(block)
        } else {
            node.outer_header
        };
        let headers = std::iter::successors(innermost, |&header| self.nodes[header].outer_header);
        headers
            .take_while(|&header| Some(header) != open_header)
            .last()
            .unwrap_or(block)
    }
}
