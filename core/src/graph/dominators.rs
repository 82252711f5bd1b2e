//! The dominator tree of a graph in any shape.
//!
//! This is Lengauer and Tarjan's algorithm with simple linking ("A fast algorithm for finding dominators in a
//! flowgraph", 1979). The tree is then numbered in preorder, so that a subtree is a range of numbers and a query is one
//! comparison.

use cranelift_entity::EntityRef;

use super::{DepthFirst, Predecessors};
use crate::ir::BlockId;

const NONE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
    visits: Vec<Visit>,
    path: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: BlockId,
    /// The subtree is numbered `place..place + size`. An unreachable block's is empty.
    place: u32,
    size: u32,
}

/// The algorithm's state for one reachable block. Each number is a place in the depth-first preorder.
#[derive(Clone, Copy)]
struct Visit {
    dominator: u32,
    ancestor: u32,
    semidominator: u32,
    label: u32,
    bucket: u32,
    next_in_bucket: u32,
}

impl Dominators {
    pub fn compute(&mut self, search: &DepthFirst, predecessors: &Predecessors) {
        let visit = |(block, place): (&BlockId, u32)| Visit {
            dominator: 0,
            ancestor: search.nodes[search.nodes[block.index()].parent.index()].place,
            semidominator: place,
            label: place,
            bucket: NONE,
            next_in_bucket: NONE,
        };
        self.visits.clear();
        self.visits
            .extend(search.preorder().iter().zip(0..).map(visit));
        self.find_dominators(search, predecessors);
        self.number_tree(search);
    }

    /// The immediate dominator of a reachable block. The entry is its own.
    #[inline]
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.nodes[block.index()].parent
    }

    /// A reachable block dominates itself. `below` must be reachable.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let above = self.nodes[above.index()];
        self.nodes[below.index()].place.wrapping_sub(above.place) < above.size
    }

    /// A reachable block's place in a preorder of the tree.
    #[inline]
    pub fn place(&self, block: BlockId) -> u32 {
        self.nodes[block.index()].place
    }

    fn find_dominators(&mut self, search: &DepthFirst, predecessors: &Predecessors) {
        for (place, &block) in search.preorder().iter().enumerate().skip(1).rev() {
            let parent = self.visits[place].ancestor;
            let mut semidominator = parent;
            for &from in predecessors.of(block) {
                if search.is_reachable(from) {
                    let least = self.evaluate(search.nodes[from.index()].place, place as u32 + 1);
                    semidominator = semidominator.min(self.visits[least as usize].semidominator);
                }
            }
            self.visits[place].semidominator = semidominator;
            let bucket = &mut self.visits[semidominator as usize].bucket;
            self.visits[place].next_in_bucket = std::mem::replace(bucket, place as u32);

            let mut waiting = std::mem::replace(&mut self.visits[parent as usize].bucket, NONE);
            while waiting != NONE {
                let least = self.evaluate(waiting, place as u32);
                let is_lower = self.semidominator(least) < self.semidominator(waiting);
                let visit = &mut self.visits[waiting as usize];
                visit.dominator = if is_lower { least } else { parent };
                waiting = visit.next_in_bucket;
            }
        }
        for place in 1..self.visits.len() {
            let visit = self.visits[place];
            if visit.dominator != visit.semidominator {
                self.visits[place].dominator = self.visits[visit.dominator as usize].dominator;
            }
        }
    }

    fn semidominator(&self, place: u32) -> u32 {
        self.visits[place as usize].semidominator
    }

    /// The visit of least semidominator on the path above `start`, through the visits from `first_linked` on.
    fn evaluate(&mut self, start: u32, first_linked: u32) -> u32 {
        let mut top = start;
        while self.visits[top as usize].ancestor >= first_linked {
            self.path.push(top);
            top = self.visits[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let above = self.visits[top as usize];
            let own_label = self.visits[below as usize].label;
            if self.semidominator(above.label) < self.semidominator(own_label) {
                self.visits[below as usize].label = above.label;
            }
            self.visits[below as usize].ancestor = above.ancestor;
            top = below;
        }
        self.visits[start as usize].label
    }

    fn number_tree(&mut self, search: &DepthFirst) {
        let blocks = search.preorder();
        let unreachable = Node {
            parent: BlockId::ENTRY,
            place: 0,
            size: 0,
        };
        self.nodes.clear();
        self.nodes.resize(search.nodes.len(), unreachable);
        for (block, visit) in blocks.iter().zip(&self.visits) {
            let node = &mut self.nodes[block.index()];
            node.parent = blocks[visit.dominator as usize];
            node.size = 1;
        }
        // Each place is first counted from the parent's.
        for block in blocks[1..].iter().rev() {
            let Node { parent, size, .. } = self.nodes[block.index()];
            self.nodes[block.index()].place = self.nodes[parent.index()].size;
            self.nodes[parent.index()].size += size;
        }
        for block in &blocks[1..] {
            self.nodes[block.index()].place += self.place(self.parent(*block));
        }
    }
}
