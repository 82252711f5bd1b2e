//! The control-flow graph of a body in any shape: reachability, predecessors and natural loops.

use warpwave_core::ir::{BlockId, Body};

use crate::prepare::table::{BlockTable, Groups};

const UNREACHED: u32 = u32::MAX;

pub(super) struct Graph {
    /// The reachable blocks, in depth-first preorder.
    pub preorder: Vec<BlockId>,
    /// Each block's place in `preorder`, and the place after its last descendant.
    spans: BlockTable<(u32, u32)>,
    predecessors: Groups<BlockId>,
}

impl Graph {
    pub fn new(body: &Body) -> Graph {
        let mut preorder = Vec::with_capacity(body.blocks.len());
        let mut spans = BlockTable::new(body, (UNREACHED, 0));
        let mut edges = Vec::with_capacity(2 * body.blocks.len());
        let mut path = vec![(BlockId::ENTRY, body.successors(BlockId::ENTRY))];
        preorder.push(BlockId::ENTRY);
        spans[BlockId::ENTRY].0 = 0;
        while let Some((block, rest)) = path.last_mut() {
            let Some(&next) = rest.split_off_first() else {
                spans[*block].1 = preorder.len() as u32;
                path.pop();
                continue;
            };
            edges.push((next.as_u32(), *block));
            if spans[next].0 == UNREACHED {
                spans[next].0 = preorder.len() as u32;
                preorder.push(next);
                path.push((next, body.successors(next)));
            }
        }
        Graph {
            preorder,
            spans,
            predecessors: Groups::new(body.blocks.len(), &edges),
        }
    }

    /// The reachable ones.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block.as_u32())
    }

    /// In the depth-first tree. A block is its own ancestor.
    pub fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        (self.spans[ancestor].0..self.spans[ancestor].1).contains(&self.spans[block].0)
    }

    /// For each block, the header of the innermost loop that contains it and that it does not head itself.
    /// `None` if the graph is irreducible. (Tarjan, "Testing flow graph reducibility", 1974.)
    pub fn enclosing_headers(&self, body: &Body) -> Option<BlockTable<Option<BlockId>>> {
        let mut enclosing = BlockTable::new(body, None);
        let mut collapsed = BlockTable::identity(body);
        let mut pending = Vec::new();
        for &header in self.preorder.iter().rev() {
            pending.extend(
                self.predecessors(header)
                    .iter()
                    .filter(|&&latch| self.is_ancestor(header, latch)),
            );
            while let Some(member) = pending.pop() {
                let member = collapsed.find(member);
                if member == header {
                    continue;
                }
                if !self.is_ancestor(header, member) {
                    return None;
                }
                enclosing[member] = Some(header);
                collapsed[member] = header;
                pending.extend_from_slice(self.predecessors(member));
            }
        }
        Some(enclosing)
    }
}
