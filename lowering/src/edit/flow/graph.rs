//! The control-flow graph of a body in any shape: reachability, predecessors and natural loops.

use warpwave_core::graph::{DepthFirst, Predecessors};
use warpwave_core::ir::{BlockId, Body};

use crate::edit::BlockTable;

#[derive(Default)]
pub(in crate::edit) struct Graph {
    search: DepthFirst,
    predecessors: Predecessors,
}

impl Graph {
    pub(super) fn compute(&mut self, body: &Body) {
        self.search.compute(body);
        self.predecessors
            .compute(body, |block| self.search.is_reachable(block));
    }

    /// The reachable blocks.
    pub(super) fn preorder(&self) -> &[BlockId] {
        self.search.preorder()
    }

    /// The reachable ones.
    pub(super) fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    pub(super) fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        self.search.is_ancestor(ancestor, block)
    }

    /// For each block, the header of the innermost loop that contains it and that it does not head itself.
    /// `None` if the graph is irreducible. (Tarjan, "Testing flow graph reducibility", 1974.)
    pub(super) fn enclosing_headers(&self, body: &Body) -> Option<BlockTable<Option<BlockId>>> {
        let mut enclosing = BlockTable::new(body, None);
        let mut collapsed = BlockTable::identity(body);
        let mut pending = Vec::new();
        for &header in self.preorder().iter().rev() {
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
