//! Lays out every block directly among those that its dominator dominates.
//!
//! Lanes stay parked from their branch until the wave reaches their block. With a switch's comparisons first and its
//! cases after them, that is a mask for every case; in this order it is one for each level of the comparison tree.

use super::plan::NONE;
use crate::machine::builder::Builder;

/// One block, by its position in the old layout.
#[derive(Clone, Copy)]
struct Place {
    dominator: u32,
    depth: u32,
    /// A farther ancestor, chosen so that any ancestor is a logarithmic number of steps away (Myers's skew-binary jumps).
    jump: u32,
    /// For a loop's header, the last block of the loop.
    loop_end: u32,
    /// The header of the innermost loop around it, not counting the one that it heads.
    outer_header: u32,
    /// Its dominator or, for a block after a loop, the loop's header.
    parent: u32,
    subtree: u32,
    /// The new position of its next child.
    next_position: u32,
}

#[derive(Default)]
pub(in crate::machine) struct BlockOrder {
    places: Vec<Place>,
}

impl BlockOrder {
    pub fn arrange(&mut self, builder: &mut Builder) {
        // The exit block stays last.
        let count = builder.layout.len() - 1;
        if count <= 3 {
            return;
        }
        self.places.clear();
        let unknown = Place {
            dominator: NONE,
            depth: 0,
            jump: 0,
            loop_end: 0,
            outer_header: NONE,
            parent: 0,
            subtree: 1,
            next_position: 1,
        };
        self.places.resize(count + 1, unknown);
        self.find_dominators(builder, count as u32);
        self.find_parents(count);
        for block in (1..count).rev() {
            let Place {
                parent, subtree, ..
            } = self.places[block];
            self.places[parent as usize].subtree += subtree;
        }
        for block in 1..count {
            let Place {
                parent, subtree, ..
            } = self.places[block];
            let next = &mut self.places[parent as usize].next_position;
            let position = std::mem::replace(next, *next + subtree);
            self.places[block].next_position = position + 1;
            builder.blocks[builder.layout[block].0 as usize].position = Some(position);
        }
        builder
            .layout
            .sort_by_key(|block| builder.blocks[block.0 as usize].position);
    }

    fn find_dominators(&mut self, builder: &Builder, count: u32) {
        for block in 0..count {
            if let Some(&dominator) = self
                .places
                .get(self.places[block as usize].dominator as usize)
            {
                let (near, far) = (
                    self.places[dominator.jump as usize],
                    self.places[self.places[dominator.jump as usize].jump as usize],
                );
                let place = &mut self.places[block as usize];
                place.depth = dominator.depth + 1;
                place.jump = if dominator.depth - near.depth == near.depth - far.depth {
                    near.jump
                } else {
                    place.dominator
                };
            }
            let edges = builder.blocks[builder.layout[block as usize].0 as usize]
                .edges
                .iter()
                .flatten();
            for target in edges.filter_map(|edge| builder.blocks[edge.target.0 as usize].position) {
                if target <= block {
                    self.places[target as usize].loop_end = block;
                    continue;
                }
                let known = self.places[target as usize].dominator;
                self.places[target as usize].dominator = if known == NONE {
                    block
                } else {
                    self.common_dominator(known, block)
                };
            }
        }
    }

    fn common_dominator(&self, mut left: u32, mut right: u32) -> u32 {
        let place = |block: u32| &self.places[block as usize];
        while left != right {
            if place(left).depth < place(right).depth {
                std::mem::swap(&mut left, &mut right);
            }
            let (deeper, other) = (place(left), place(right));
            (left, right) = match deeper.depth - other.depth {
                // Only an unreachable block is as shallow as the entry.
                _ if deeper.depth == 0 => (0, 0),
                0 if deeper.jump != other.jump => (deeper.jump, other.jump),
                0 => (deeper.dominator, other.dominator),
                _ if place(deeper.jump).depth >= other.depth => (deeper.jump, right),
                _ => (deeper.dominator, right),
            };
        }
        left
    }

    /// A block after a loop hangs from the loop's header, so that the loop stays in one piece.
    fn find_parents(&mut self, count: usize) {
        let mut open = NONE;
        for block in 1..count as u32 {
            while self
                .places
                .get(open as usize)
                .is_some_and(|header| header.loop_end < block)
            {
                open = self.places[open as usize].outer_header;
            }
            let Place {
                dominator,
                loop_end,
                ..
            } = self.places[block as usize];
            let mut parent = if dominator == NONE { 0 } else { dominator };
            let mut header = if self.places[parent as usize].loop_end > 0 {
                parent
            } else {
                self.places[parent as usize].outer_header
            };
            while header != open && header != NONE {
                (parent, header) = (header, self.places[header as usize].outer_header);
            }
            (
                self.places[block as usize].parent,
                self.places[block as usize].outer_header,
            ) = (parent, open);
            if loop_end > 0 {
                open = block;
            }
        }
    }
}
