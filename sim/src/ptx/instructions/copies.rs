//! `cp.async`, and the groups in which a thread awaits its copies.

use std::collections::VecDeque;

use super::memory::ignore_ordering;
use super::{Decoded, Decoder, Operand, bulk, mbarrier};
use crate::Fault;
use crate::memory::check_alignment;
use crate::ptx::context::{Context, Manner, SharedAddress};
use crate::ptx::program::Operation;
use crate::ptx::spaces::Use;
use crate::ptx::thread::Thread;
use crate::ptx::types::{Space, Type};

/// Beyond this many copies in flight, a thread waits for them.
const MOST_PENDING: usize = 4096;

struct Pending {
    /// The number of groups committed before it was issued.
    group: u64,
    place: usize,
    at: SharedAddress,
    size: u64,
    purpose: Use,
}

/// One thread's unfinished copies.
#[derive(Default)]
pub(crate) struct Copies {
    pending: VecDeque<Pending>,
    committed: u64,
}

impl Copies {
    /// Holds the shared memory of a copy that `thread` has just made. A snippet's copies are complete at once.
    pub(crate) fn start(
        &mut self,
        thread: u32,
        at: SharedAddress,
        size: u64,
        purpose: Use,
        context: &mut Context,
    ) {
        if context.host.is_some() {
            return;
        }
        if self.pending.len() == MOST_PENDING {
            self.complete_all(thread, context);
        }
        context.shared[at.rank as usize].hold(&(at.offset..at.offset + size), purpose);
        self.pending.push_back(Pending {
            group: self.committed,
            place: context.position,
            at,
            size,
            purpose,
        });
    }

    pub(crate) fn complete_all(&mut self, thread: u32, context: &mut Context) {
        self.complete(u64::MAX, thread, context);
    }

    /// Completes the copies of the first `groups` groups.
    fn complete(&mut self, groups: u64, thread: u32, context: &mut Context) {
        while let Some(Pending {
            place,
            at,
            size,
            purpose,
            ..
        }) = self.pending.pop_front_if(|copy| copy.group < groups)
        {
            context.shared[at.rank as usize].release(&(at.offset..at.offset + size), purpose);
            context.prolong(thread, place, at, size, purpose);
        }
    }
}

pub(super) fn copy(decoder: &mut Decoder) -> Decoded {
    if !decoder.flag("async") {
        return Err(decoder.unsupported());
    }
    let is_bulk = decoder.flag("bulk");
    let copies_of: fn(&mut Thread) -> &mut Copies = if is_bulk {
        |it| &mut it.bulk_copies
    } else {
        |it| &mut it.copies
    };
    match decoder.take_one_of(&["commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("commit_group") => Ok(Operation::effect(move |thread, _| {
            copies_of(thread).committed += 1;
            Ok(())
        })),
        Some("mbarrier") => mbarrier::arrive_after_copies(decoder),
        Some(wait) => {
            decoder.flag("read");
            let allowed = if wait == "wait_all" {
                None
            } else {
                Some(decoder.immediate()? as u64)
            };
            Ok(Operation::effect(move |thread, context| {
                let (number, copies) = (thread.number, copies_of(thread));
                copies.complete(
                    allowed.map_or(u64::MAX, |allowed| copies.committed.saturating_sub(allowed)),
                    number,
                    context,
                );
                Ok(())
            }))
        }
        None if is_bulk => bulk::copy(decoder),
        None => start_copy(decoder),
    }
}

fn start_copy(decoder: &mut Decoder) -> Decoded {
    if decoder.flag("L2::cache_hint") {
        decoder.ignore_last_operand();
    }
    ignore_ordering(decoder);
    if (decoder.space(), decoder.space()) != (Space::Shared, Space::Global) {
        return Err(decoder.unsupported());
    }
    let (target, origin) = (
        decoder.address(Space::Shared, 1)?,
        decoder.address(Space::Global, 1)?,
    );
    let size @ (4 | 8 | 16) = decoder.source(Type::B32)?.addend else {
        return Err(Fault::bad_input("cp.async copies 4, 8 or 16 bytes"));
    };
    // The last operand is either the number of bytes to read, or a predicate that says to read none.
    let is_predicate = matches!(decoder.peek_operand(), Some(Operand::Values(values)) if values.iter().any(|it| it.source.value_type.bits == 1));
    let limit = decoder.optional_source(if is_predicate {
        Type::PREDICATE
    } else {
        Type::B32
    })?;
    Ok(Operation::effect(move |thread, context| {
        let (address, origin) = (thread.read(&target, context), thread.read(&origin, context));
        let read = match limit.map(|limit| thread.read(&limit, context)) {
            None => size,
            Some(ignored) if is_predicate => size * (1 - ignored),
            Some(count) if count <= size => count,
            Some(count) => {
                return Err(Fault::undefined(format!(
                    "a source size of {count} in a copy of {size} bytes"
                )));
            }
        };
        let bytes = &mut [0; 16][..size as usize];
        check_alignment(address, size)?;
        if read > 0 {
            check_alignment(origin, size)?;
            context.load(thread, Space::Global, origin, &mut bytes[..read as usize])?;
        }
        context.store_as(Manner::Asynchronous, thread, Space::Shared, address, bytes)?;
        let at = context.shared_address(thread, address);
        thread
            .copies
            .start(thread.number, at, size, Use::Fills, context);
        Ok(())
    }))
}
