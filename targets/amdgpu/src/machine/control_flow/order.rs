//! Lays out every block directly among those that its dominator dominates.
//!
//! Lanes stay parked from their branch until the wave reaches their block. With a switch's comparisons first and its
//! cases after them, that is a mask for every case; in this order it is one for each level of the comparison tree.

use cranelift_entity::EntityRef;
use warpwave_core::ir::BlockId;

use super::plan::NONE;
use crate::machine::builder::Builder;
use crate::machine::graph::BlockGraph;

/// One block, by its position in the old layout.
#[derive(Clone, Copy)]
struct Place {
    dominator: u32,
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
    graph: BlockGraph,
    places: Vec<Place>,
}

impl BlockOrder {
    pub(crate) fn arrange(&mut self, builder: &mut Builder) {
        // The exit block stays last.
        let count = builder.layout.len() - 1;
        if count <= 3 {
            return;
        }
        self.places.clear();
        let unknown = Place {
            dominator: 0,

            loop_end: 0,
            outer_header: NONE,
            parent: 0,
            subtree: 1,
            next_position: 1,
        };
        self.places.resize(count + 1, unknown);
        self.find_dominators_and_loops(builder);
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

    fn find_dominators_and_loops(&mut self, builder: &Builder) {
        let edges = builder.layout.iter().zip(0..).flat_map(|(block, from)| {
            let edges = builder.blocks[block.0 as usize].edges.iter().flatten();
            edges.filter_map(move |edge| {
                Some((from, builder.blocks[edge.target.0 as usize].position?))
            })
        });
        self.graph.rebuild(builder.layout.len(), edges);
        let dominators = self.graph.dominators();
        for (place, block) in self.places.iter_mut().zip(0..) {
            place.dominator = dominators.parent(BlockId::new(block as usize)).index() as u32;
            place.loop_end = self
                .graph
                .predecessors(block)
                .last()
                .filter(|&latch| latch >= block)
                .unwrap_or(0);
        }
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
            let mut parent = dominator;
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
