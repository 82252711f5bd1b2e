//! The loops of an ordered graph, which its block numbers nearly spell out.

use std::ops::Deref;

use cranelift_entity::EntityRef;

use super::Predecessors;
use crate::ir::BlockId;

/// The blocks from `header` to `latch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The header's first predecessor.
    pub preheader: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
}

impl Loop {
    #[inline]
    pub fn contains(&self, block: BlockId) -> bool {
        (self.header..=self.latch).contains(&block)
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (self.header.index()..self.latch.index() + 1).map(BlockId::new)
    }
}

/// As a slice, the loops in the order of their headers: each comes before those inside it.
#[derive(Clone, Default)]
pub struct Loops {
    all: Vec<Loop>,
    /// For each block, the index of the innermost loop that holds it, or one that is out of bounds.
    innermost: Vec<u32>,
    open: Vec<u32>,
}

impl Loops {
    pub fn compute(&mut self, predecessors: &Predecessors) {
        self.all.clear();
        self.innermost.clear();
        self.innermost.reserve(predecessors.block_count());
        self.open.clear();
        for block in (0..predecessors.block_count()).map(BlockId::new) {
            if let &[preheader, .., latch] = predecessors.of(block)
                && latch >= block
            {
                if let Some(&parent) = self.open.last() {
                    self.all[parent as usize].is_innermost = false;
                }
                self.open.push(self.all.len() as u32);
                self.all.push(Loop {
                    preheader,
                    header: block,
                    latch,
                    depth: self.open.len() as u32,
                    is_innermost: true,
                });
            }
            self.innermost
                .push(self.open.last().copied().unwrap_or(u32::MAX));
            self.open
                .pop_if(|index| self.all[*index as usize].latch == block);
        }
    }

    /// The innermost loop that holds a block.
    #[inline]
    pub fn around(&self, block: BlockId) -> Option<&Loop> {
        self.all.get(self.innermost[block.index()] as usize)
    }

    #[inline]
    pub fn headed_by(&self, block: BlockId) -> Option<&Loop> {
        self.around(block).filter(|around| around.header == block)
    }

    pub fn parent(&self, inner: &Loop) -> Option<&Loop> {
        self.around(inner.preheader)
    }

    /// How many loops hold a block.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.around(block).map_or(0, |around| around.depth)
    }
}

impl Deref for Loops {
    type Target = [Loop];

    fn deref(&self) -> &[Loop] {
        &self.all
    }
}
