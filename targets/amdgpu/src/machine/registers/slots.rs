//! Numbers the dwords of a spill bank.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::assign::Problem;
use crate::machine::ir::MAX_TUPLE_DWORDS;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    free_from: u32,
    base: u32,
}

/// A group takes the place of a dead one that was as wide or wider, if there is one. Returns how many dwords there are.
pub(super) fn assign(problem: &Problem<'_>, locations: &mut [u32]) -> u32 {
    let mut groups: Vec<_> = problem.groups().collect();
    groups.sort_by_key(|(_, slots)| slots.start);
    let mut by_width = vec![BinaryHeap::<Reverse<Place>>::new(); MAX_TUPLE_DWORDS as usize + 1];
    let mut total = 0;
    for (first, slots) in groups {
        let dwords = usize::from(problem.program.unit(first).dwords);
        let is_free = |&width: &usize| {
            by_width[width]
                .peek()
                .is_some_and(|Reverse(place)| place.free_from <= slots.start)
        };
        let width = (dwords..by_width.len()).find(is_free);
        let base = match width.and_then(|width| Some((width, by_width[width].pop()?))) {
            Some((width, Reverse(place))) => {
                if width > dwords {
                    by_width[width - dwords].push(Reverse(Place {
                        base: place.base + dwords as u32,
                        ..place
                    }));
                }
                place.base
            }
            None => {
                total += dwords as u32;
                total - dwords as u32
            }
        };
        by_width[dwords].push(Reverse(Place {
            free_from: slots.end,
            base,
        }));
        for (location, slot) in locations[first as usize..][..dwords].iter_mut().zip(base..) {
            *location = slot;
        }
    }
    total
}
