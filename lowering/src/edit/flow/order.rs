//! Gives each loop a preheader and one latch, and numbers the blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use warpwave_core::ir::BlockId;

use super::graph::Graph;
use super::tidy::funnel;
use crate::edit::BlockTable;
use crate::edit::Editor;

/// A block's place in the loop nest.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The loops around it, without the one that it heads.
    depth: u32,
    /// Of a header.
    latch: Option<BlockId>,
    /// Its predecessors that have no number yet, without a latch.
    waits_for: u32,
}

pub(super) fn shape_loops_and_number(
    editor: &mut Editor,
    graph: &Graph,
    enclosing: &BlockTable<Option<BlockId>>,
) {
    let mut places = BlockTable::new(&editor.body, Place::default());
    let is_header = |block| {
        graph
            .predecessors(block)
            .iter()
            .any(|&from| graph.is_ancestor(block, from))
    };
    for &block in graph.preorder() {
        let depth = enclosing[block].map_or(0, |header| places[header].depth + 1);
        places[block] = Place {
            depth,
            latch: None,
            waits_for: graph.predecessors(block).len() as u32,
        };
        if !is_header(block) {
            continue;
        }
        let (mut latches, mut entries): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = graph
            .predecessors(block)
            .iter()
            .copied()
            .partition(|&from| graph.is_ancestor(block, from));
        let mut add_funnel = |editor: &mut Editor, sources: &mut [BlockId], beside, depth| {
            let added = funnel(editor, block, sources, beside);
            places.set_growing(
                added,
                Place {
                    depth,
                    latch: None,
                    waits_for: sources.len() as u32,
                },
                Place::default(),
            );
            added
        };
        if entries.len() > 1 || editor.body.successors(entries[0]).len() > 1 {
            add_funnel(editor, &mut entries, block, depth);
        }
        let latch = match latches[..] {
            [only] if only == block || enclosing[only] == Some(block) && !is_header(only) => only,
            _ => add_funnel(editor, &mut latches, block, depth + 1),
        };
        places[block] = Place {
            depth,
            latch: Some(latch),
            waits_for: 1,
        };
    }
    let order = sort(editor, &mut places);
    editor.renumber_blocks(&order);
}

/// A topological sort that finishes each loop before it goes on, and otherwise follows the source.
fn sort(editor: &Editor, places: &mut BlockTable<Place>) -> Vec<BlockId> {
    let mut order = Vec::with_capacity(editor.body.blocks.len());
    // Deepest first: while a loop is open, only its own blocks are ready at its depth.
    let mut ready = BinaryHeap::from([(0, Reverse((0, BlockId::ENTRY)))]);
    while let Some((_, Reverse((_, block)))) = ready.pop() {
        order.push(block);
        for &next in editor.body.successors(block) {
            let place = &mut places[next];
            if place.latch != Some(block) {
                place.waits_for -= 1;
                if place.waits_for == 0 {
                    ready.push((place.depth, Reverse((editor.source_rank(next), next))));
                }
            }
        }
    }
    order
}
