//! Clusters: their barrier, and the way to another block's shared memory.

use super::mbarrier::{Object, start_transfer};
use super::memory::{Access, ignore_ordering, read_all};
use super::{Decoded, Decoder};
use crate::Fault;
use crate::ptx::context::{Context, SharedAddress};
use crate::ptx::program::Operation;
use crate::ptx::thread::Thread;
use crate::ptx::types::{Space, Type};

/// What the sanitizer knows the barrier by: above the keys of the blocks' barriers, and below every address.
const KEY: u64 = 1 << 32;
const EXITED: u32 = u32::MAX;

pub(crate) struct ClusterBarrier {
    /// How often each thread has arrived.
    arrivals: Vec<u32>,
    completed: u32,
    /// The threads before this one have arrived in the current phase.
    first_absent: usize,
}

impl ClusterBarrier {
    pub(crate) fn new(threads: usize) -> Self {
        Self {
            arrivals: vec![0; threads],
            completed: 0,
            first_absent: 0,
        }
    }

    /// A thread that has exited counts as having arrived.
    pub(crate) fn leave(&mut self, thread: u32) {
        self.arrivals[thread as usize] = EXITED;
    }

    /// Starts the next phase if every thread has arrived.
    fn try_to_complete(&mut self) -> bool {
        let arrived = self.arrivals[self.first_absent..]
            .iter()
            .take_while(|&&count| count > self.completed);
        self.first_absent += arrived.count();
        let is_complete = self.first_absent == self.arrivals.len();
        if is_complete {
            (self.completed, self.first_absent) = (self.completed + 1, 0);
        }
        is_complete
    }
}

pub(super) fn barrier(decoder: &mut Decoder) -> Decoded {
    ignore_ordering(decoder);
    if decoder
        .take_one_of(&["arrive", "wait"])
        .ok_or_else(|| decoder.unsupported())?
        == "arrive"
    {
        return Ok(Operation::effect(|thread, context| {
            let barrier = &mut context.cluster_barrier;
            let arrivals = &mut barrier.arrivals[thread.number as usize];
            if *arrivals > barrier.completed {
                return Err(Fault::undefined(
                    "a second arrival at the cluster's barrier before a wait",
                ));
            }
            *arrivals += 1;
            context
                .monitor
                .sanitize(|sanitizer| sanitizer.arrive(thread.number, KEY));
            Ok(())
        }));
    }
    let attempt = |thread: &mut Thread, context: &mut Context| {
        let barrier = &mut context.cluster_barrier;
        if barrier.arrivals[thread.number as usize] > barrier.completed {
            if !barrier.try_to_complete() {
                return Ok(false);
            }
            context
                .monitor
                .sanitize(|sanitizer| sanitizer.complete_phase(KEY));
        }
        context
            .monitor
            .sanitize(|sanitizer| sanitizer.depart(thread.number, KEY));
        Ok(true)
    };
    Ok(Operation::Wait {
        attempt: Box::new(attempt),
        outcome: None,
    })
}

/// `mapa` and `getctarank`.
pub(super) fn address(decoder: &mut Decoder) -> Decoded {
    let window = Space::Shared.window() - decoder.space().window();
    let (ty, maps) = (decoder.value_type()?, decoder.opcode == "mapa");
    let destination = decoder.destination(if maps { ty } else { Type::B32 })?;
    let (address, rank) = (decoder.source(ty)?, decoder.optional_source(Type::B32)?);
    Ok(Operation::effect(move |thread, context| {
        let given =
            context.shared_address(thread, thread.read(&address, context).wrapping_sub(window));
        let result = match rank.map(|rank| thread.read(&rank, context) as u32) {
            Some(rank) => context
                .address_for(thread, SharedAddress { rank, ..given })?
                .wrapping_add(window),
            None => given.rank.into(),
        };
        thread.write(&destination, result);
        Ok(())
    }))
}

/// `st.async`: a store to a block's shared memory that a barrier there awaits.
pub(super) fn asynchronous_store(decoder: &mut Decoder) -> Decoded {
    if !decoder.flag("mbarrier::complete_tx::bytes") {
        return Err(decoder.unsupported());
    }
    let access = Access::decode(decoder)?;
    let address = decoder.address(access.space, access.size())?;
    let sources = decoder.sources(access.element, access.count)?;
    let barrier = Object::decode(decoder, access.space)?;
    Ok(Operation::effect(move |thread, context| {
        let address = thread.read(&address, context);
        let (Space::Shared, shared) = access.space.resolve(address) else {
            return Err(Fault::undefined(
                "`st.async` needs an address in shared memory",
            ));
        };
        access.store(
            address,
            &read_all(&sources, thread, context),
            thread,
            context,
        )?;
        let (barrier, target) = (
            barrier.locate(thread, context)?,
            context.shared_address(thread, shared),
        );
        start_transfer(barrier, target, access.size() as u64, thread, context)
    }))
}
