//! Drops the stores of an alloca's address that nothing can read back, as in an object that points into itself.
//!
//! Simplification forwards such an address to its loads, but the store would keep the alloca in memory. An alloca is
//! *exposed* if it may be read in ways that are not followed: it escapes, or its address is in bytes that may be read,
//! as all of an exposed alloca's may. A store into the other bytes is dead.

use warpwave_core::ir::{InstId, Op};

use super::spans::spans;
use super::uses::{Holding, Slot, Usage, Uses};
use crate::edit::{Editor, Groups};
use crate::prepare::expand::Transfer;

/// Returns whether there were any.
pub(super) fn drop_addresses(editor: &mut Editor, uses: &Uses) -> bool {
    // A lesser usage is about to be promoted, which frees the addresses in it.
    let is_followed = |slot: &Slot| matches!(slot.usage, Usage::Indexed | Usage::Held);
    let has_followed_holder = |holding: &Holding| is_followed(&uses.slots[holding.holder as usize]);
    if !uses.holdings.iter().any(has_followed_holder) {
        return false;
    }
    let mut reads: Vec<_> = spans(editor, uses, is_followed)
        .into_iter()
        .filter(|span| may_read(editor, uses, span.access, span.slot))
        .map(|span| (span.slot, span.bytes.start, span.bytes.end))
        .collect();
    reads.sort_unstable();
    // Each end becomes the furthest so far, so that one search answers for all that start before a byte.
    for index in 1..reads.len() {
        if reads[index].0 == reads[index - 1].0 {
            reads[index].2 = reads[index].2.max(reads[index - 1].2);
        }
    }
    let is_read = |holding: &Holding| {
        let before = reads.partition_point(|read| (read.0, read.1) < (holding.holder, holding.end));
        (reads[..before].last())
            .is_some_and(|read| read.0 == holding.holder && read.2 > holding.start)
    };

    let unfollowed = (0..)
        .zip(&uses.slots)
        .filter(|(_, slot)| !is_followed(slot));
    let read_back = uses.holdings.iter().filter(|holding| is_read(holding));
    let mut pending: Vec<u32> = unfollowed
        .map(|(index, _)| index)
        .chain(read_back.map(|holding| holding.held))
        .collect();
    let pairs: Vec<_> = uses
        .holdings
        .iter()
        .map(|holding| (holding.holder, holding.held))
        .collect();
    let held_in = Groups::new(uses.slots.len(), &pairs);
    let mut is_exposed = vec![false; uses.slots.len()];
    while let Some(slot) = pending.pop() {
        if !std::mem::replace(&mut is_exposed[slot as usize], true) {
            pending.extend(held_in.get(slot));
        }
    }

    let is_dead = |holding: &&Holding| !is_exposed[holding.holder as usize] && !is_read(holding);
    let dead = uses.holdings.iter().filter(is_dead);
    dead.map(|holding| editor.discard(holding.store)).count() > 0
}

fn may_read(editor: &Editor, uses: &Uses, access: InstId, slot: u32) -> bool {
    match Transfer::of(editor, access) {
        Some(transfer) => uses
            .place(transfer.source)
            .is_some_and(|source| source.slot == slot),
        None => !matches!(editor.body[access].op, Op::Store(_)),
    }
}
