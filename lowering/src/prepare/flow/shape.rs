//! Predecessors, loops and dominators of a body in canonical form, where the block numbers nearly spell them out.

use warpwave_core::ir::{BlockId, Body};

use crate::prepare::table::{BlockTable, Groups};

/// The blocks from `header` to `latch`.
#[derive(Clone, Copy)]
pub(in crate::prepare) struct Loop {
    pub preheader: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    pub is_innermost: bool,
}

impl Loop {
    pub fn contains(&self, block: BlockId) -> bool {
        (self.header..=self.latch).contains(&block)
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (self.header.as_u32()..=self.latch.as_u32()).map(BlockId::from_u32)
    }
}

pub(in crate::prepare) struct Shape {
    predecessors: Groups<BlockId>,
    /// In the order of their headers, so each comes before those inside it.
    pub loops: Vec<Loop>,
    innermost: BlockTable<Option<u32>>,
}

impl Shape {
    pub fn new(body: &Body) -> Shape {
        let mut edges = Vec::with_capacity(2 * body.blocks.len());
        for block in body.blocks.keys() {
            edges.extend(
                body.successors(block)
                    .iter()
                    .map(|next| (next.as_u32(), block)),
            );
        }
        let predecessors = Groups::new(body.blocks.len(), &edges);
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost = BlockTable::new(body, None);
        let mut open: Vec<u32> = Vec::new();
        for block in body.blocks.keys() {
            if let &[preheader, latch] = predecessors.get(block.as_u32())
                && latch >= block
            {
                if let Some(&parent) = open.last() {
                    loops[parent as usize].is_innermost = false;
                }
                open.push(loops.len() as u32);
                loops.push(Loop {
                    preheader,
                    header: block,
                    latch,
                    is_innermost: true,
                });
            }
            innermost[block] = open.last().copied();
            open.pop_if(|index| loops[*index as usize].latch == block);
        }
        Shape {
            predecessors,
            loops,
            innermost,
        }
    }

    /// In rising order, so a header's latch is last.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block.as_u32())
    }

    pub fn loop_of(&self, block: BlockId) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.loops[index as usize])
    }
}

#[derive(Clone, Copy)]
struct TreeNode {
    parent: BlockId,
    /// An ancestor, placed so that any other is a logarithmic number of steps away (Myers, "An applicative
    /// random-access stack", 1983).
    shortcut: BlockId,
    depth: u32,
    /// Its place in a preorder of the tree, and the size of its subtree.
    place: u32,
    size: u32,
}

pub(in crate::prepare) struct Dominators(BlockTable<TreeNode>);

impl Dominators {
    pub fn new(body: &Body, shape: &Shape) -> Dominators {
        let root = TreeNode {
            parent: BlockId::ENTRY,
            shortcut: BlockId::ENTRY,
            depth: 0,
            place: 0,
            size: 1,
        };
        let mut tree = Dominators(BlockTable::new(body, root));
        for block in body.blocks.keys().skip(1) {
            let earlier = shape
                .predecessors(block)
                .iter()
                .copied()
                .filter(|&from| from < block);
            let parent = earlier
                .reduce(|first, second| tree.common(first, second))
                .unwrap_or(BlockId::ENTRY);
            let (above, skipped) = (tree.0[parent], tree.0[tree.0[parent].shortcut]);
            let doubles =
                above.depth - skipped.depth == skipped.depth - tree.0[skipped.shortcut].depth;
            let shortcut = if doubles { skipped.shortcut } else { parent };
            tree.0[block] = TreeNode {
                parent,
                shortcut,
                depth: above.depth + 1,
                ..root
            };
        }
        // Each place is first counted back from the end of the parent's subtree.
        for block in body.blocks.keys().skip(1).rev() {
            let TreeNode { parent, size, .. } = tree.0[block];
            tree.0[parent].size += size;
            tree.0[block].place = tree.0[parent].size - 1;
        }
        for block in body.blocks.keys().skip(1) {
            let parent = tree.0[tree.0[block].parent];
            tree.0[block].place = parent.place + parent.size - tree.0[block].place;
        }
        tree
    }

    pub fn parent(&self, block: BlockId) -> BlockId {
        self.0[block].parent
    }

    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.0[block].place.wrapping_sub(self.0[dominator].place) < self.0[dominator].size
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        while first != second {
            if first < second {
                std::mem::swap(&mut first, &mut second);
            }
            // Ancestors have lower numbers, so a shortcut that stays above `second` cannot pass the answer.
            let node = self.0[first];
            first = if node.shortcut >= second {
                node.shortcut
            } else {
                node.parent
            };
        }
        first
    }

    /// Every block, each followed by those that it dominates.
    pub fn preorder(&self, body: &Body) -> Vec<BlockId> {
        let mut order = vec![BlockId::ENTRY; body.blocks.len()];
        for block in body.blocks.keys() {
            order[self.0[block].place as usize] = block;
        }
        order
    }
}
