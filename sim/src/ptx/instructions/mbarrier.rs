//! Barriers that live in shared memory. Their layout is opaque, so the simulator has its own.
//!
//! A phase is complete when its arrivals have all come and the bytes that it expects have all been copied. A copy
//! tells its barrier as late as it can: when a thread waits for the phase.

use super::memory::ignore_ordering;
use super::{Decoded, Decoder};
use crate::Fault;
use crate::memory::check_alignment;
use crate::ptx::context::{Context, Manner, SharedAddress};
use crate::ptx::program::{Destination, Operation, Source};
use crate::ptx::spaces::Use;
use crate::ptx::thread::Thread;
use crate::ptx::types::{Space, Type};
use crate::sanitizer::{Scope, Touch};

const COUNT_BITS: u32 = 20;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;
const BYTES_SHIFT: u32 = 2 * COUNT_BITS + 1;
/// Beyond this many copies that nothing has awaited, a barrier hears of them anyway.
const MOST_TRANSFERS: usize = 4096;

/// Both the object in memory and the token that an arrival returns.
#[derive(Clone, Copy, Default)]
struct State {
    phase: u64,
    expected: u64,
    pending: u64,
    /// Expected and not yet copied. Negative if a copy has come first.
    bytes: i64,
}

impl State {
    fn unpack(bits: u64) -> Self {
        Self {
            bytes: bits as i64 >> BYTES_SHIFT,
            phase: bits >> (2 * COUNT_BITS) & 1,
            expected: bits >> COUNT_BITS & COUNT_MASK,
            pending: bits & COUNT_MASK,
        }
    }

    fn pack(self) -> u64 {
        (self.bytes as u64) << BYTES_SHIFT
            | (self.phase << COUNT_BITS | self.expected) << COUNT_BITS
            | self.pending
    }
}

/// What an instruction does to a barrier.
#[derive(Clone, Copy, Default)]
struct Change {
    arrivals: u64,
    /// Whether later phases await that many fewer.
    drops_out: bool,
    bytes: i64,
}

/// A copy into shared memory that its barrier has not heard of yet.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    barrier: SharedAddress,
    target: SharedAddress,
    size: u64,
}

/// A barrier operand.
#[derive(Clone, Copy)]
pub(super) struct Object {
    space: Space,
    address: Source,
}

impl Object {
    pub(super) fn decode(decoder: &mut Decoder, space: Space) -> Result<Self, Fault> {
        Ok(Self {
            space,
            address: decoder.address(space, Type::B64.bytes())?,
        })
    }

    pub(super) fn locate(self, thread: &Thread, context: &Context) -> Result<SharedAddress, Fault> {
        match self.space.resolve(thread.read(&self.address, context)) {
            (Space::Shared, address) => {
                check_alignment(address, 8).map(|()| context.shared_address(thread, address))
            }
            (space, _) => Err(Fault::undefined(format!(
                "an mbarrier in the {space} space"
            ))),
        }
    }
}

fn load(
    barrier: SharedAddress,
    manner: Manner,
    thread: &Thread,
    context: &mut Context,
) -> Result<State, Fault> {
    let mut bytes = [0; 8];
    context.load_as(
        manner,
        thread,
        Space::Shared,
        context.address_for(thread, barrier)?,
        &mut bytes,
    )?;
    Ok(State::unpack(u64::from_le_bytes(bytes)))
}

fn store(
    barrier: SharedAddress,
    state: State,
    manner: Manner,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    let address = context.address_for(thread, barrier)?;
    context.store_as(
        manner,
        thread,
        Space::Shared,
        address,
        &state.pack().to_le_bytes(),
    )
}

/// Gives the state before the change.
fn apply(
    change: Change,
    barrier: SharedAddress,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<State, Fault> {
    let before = load(barrier, Manner::BeforeUpdate, thread, context)?;
    let Change {
        arrivals,
        drops_out,
        bytes,
    } = change;
    let pending = before.pending.checked_sub(arrivals);
    let pending = pending.ok_or_else(|| {
        Fault::undefined(format!(
            "{arrivals} arrivals at a barrier that awaits {}",
            before.pending
        ))
    })?;
    let expected = before
        .expected
        .saturating_sub(if drops_out { arrivals } else { 0 });
    let mut after = State {
        expected,
        pending,
        bytes: before.bytes + bytes,
        ..before
    };
    if after.bytes.unsigned_abs() > COUNT_MASK {
        return Err(Fault::undefined(format!(
            "a barrier cannot await {} bytes",
            after.bytes
        )));
    }
    let completes = after.pending == 0 && after.bytes == 0;
    if completes {
        (after.phase, after.pending) = (after.phase ^ 1, expected);
    }
    store(
        barrier,
        after,
        Manner::Update(Scope::Group, Touch::Update),
        thread,
        context,
    )?;
    context.monitor.sanitize(|sanitizer| {
        if arrivals > 0 {
            sanitizer.arrive(thread.number, barrier.generic());
        }
        if completes {
            sanitizer.complete_phase(barrier.generic());
        }
    });
    Ok(before)
}

/// `thread` has just copied `size` bytes to `target`, which may be read once `barrier` has heard of them.
pub(super) fn start_transfer(
    barrier: SharedAddress,
    target: SharedAddress,
    size: u64,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    if barrier.rank != target.rank {
        return Err(Fault::undefined(
            "the barrier of a copy is not in the block that it copies to",
        ));
    }
    if context.host.is_some() {
        return apply(
            Change {
                bytes: -(size as i64),
                ..Change::default()
            },
            barrier,
            thread,
            context,
        )
        .map(drop);
    }
    context.shared[target.rank as usize].hold(&(target.offset..target.offset + size), Use::Fills);
    context.transfers.push(Transfer {
        barrier,
        target,
        size,
    });
    context
        .monitor
        .sanitize(|sanitizer| sanitizer.arrive(thread.number, barrier.generic()));
    if context.transfers.len() > MOST_TRANSFERS {
        complete_transfers(context.transfers[0].barrier, thread, context)?;
    }
    Ok(())
}

/// Completes the copies to `barrier`, oldest first, until its phase ends.
fn complete_transfers(
    barrier: SharedAddress,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    while let Some(index) = context
        .transfers
        .iter()
        .position(|transfer| transfer.barrier == barrier)
    {
        let Transfer { target, size, .. } = context.transfers.remove(index);
        context.shared[target.rank as usize]
            .release(&(target.offset..target.offset + size), Use::Fills);
        let before = apply(
            Change {
                bytes: -(size as i64),
                ..Change::default()
            },
            barrier,
            thread,
            context,
        )?;
        if before.pending == 0 && before.bytes == size as i64 {
            break;
        }
    }
    Ok(())
}

pub(super) fn mbarrier(decoder: &mut Decoder) -> Decoded {
    ignore_ordering(decoder);
    decoder.ignore(|word| matches!(word, "b64" | "noComplete"));
    let space = decoder.space();
    let actions = [
        "init",
        "inval",
        "arrive",
        "arrive_drop",
        "expect_tx",
        "complete_tx",
        "test_wait",
        "try_wait",
        "pending_count",
    ];
    match decoder
        .take_one_of(&actions)
        .ok_or_else(|| decoder.unsupported())?
    {
        "init" | "inval" => {
            let (object, count) = (
                Object::decode(decoder, space)?,
                decoder.optional_source(Type::B32)?,
            );
            Ok(Operation::effect(move |thread, context| {
                let count = count.map_or(0, |count| thread.read(&count, context) & COUNT_MASK);
                let state = State {
                    expected: count,
                    pending: count,
                    ..State::default()
                };
                store(
                    object.locate(thread, context)?,
                    state,
                    Manner::Plain,
                    thread,
                    context,
                )
            }))
        }
        action @ ("arrive" | "arrive_drop") => {
            let expects_bytes = decoder.flag("expect_tx");
            let (token, object) = (
                decoder.destination(Type::B64)?,
                Object::decode(decoder, space)?,
            );
            let count = decoder
                .optional_source(Type::B32)?
                .unwrap_or(Source::constant(1));
            let drops_out = action == "arrive_drop";
            Ok(changing(
                object,
                token,
                count,
                move |count| match expects_bytes {
                    true => Change {
                        arrivals: 1,
                        drops_out,
                        bytes: count as i64,
                    },
                    false => Change {
                        arrivals: count,
                        drops_out,
                        bytes: 0,
                    },
                },
            ))
        }
        action @ ("expect_tx" | "complete_tx") => {
            let (object, count) = (Object::decode(decoder, space)?, decoder.source(Type::B32)?);
            let sign = if action == "expect_tx" { 1 } else { -1 };
            Ok(changing(object, Destination::SINK, count, move |count| {
                Change {
                    bytes: sign * count as i64,
                    ..Change::default()
                }
            }))
        }
        "pending_count" => decoder.compute_rarely(Type::B32, [Type::B64], |[token]| {
            State::unpack(token).pending
        }),
        action => wait(decoder, space, action == "try_wait"),
    }
}

fn changing(
    object: Object,
    token: Destination,
    count: Source,
    change: impl Fn(u64) -> Change + Send + Sync + 'static,
) -> Operation {
    Operation::effect(move |thread, context| {
        let barrier = object.locate(thread, context)?;
        // A phase that lacks only its bytes ends before the next one's arrivals count.
        if load(barrier, Manner::BeforeUpdate, thread, context)?.pending == 0 {
            complete_transfers(barrier, thread, context)?;
        }
        let before = apply(
            change(thread.read(&count, context)),
            barrier,
            thread,
            context,
        )?;
        thread.write(&token, before.pack());
        Ok(())
    })
}

fn wait(decoder: &mut Decoder, space: Space, suspends: bool) -> Decoded {
    let by_parity = decoder.flag("parity");
    let (done, object) = (
        decoder.destination(Type::PREDICATE)?,
        Object::decode(decoder, space)?,
    );
    let awaited = decoder.source(if by_parity { Type::B32 } else { Type::B64 })?;
    let _time_limit = decoder.optional_source(Type::B32)?;
    let attempt = move |thread: &mut Thread, context: &mut Context| {
        let (barrier, awaited) = (
            object.locate(thread, context)?,
            thread.read(&awaited, context),
        );
        let phase = if by_parity {
            awaited & 1
        } else {
            State::unpack(awaited).phase
        };
        if load(barrier, Manner::BeforeUpdate, thread, context)?.phase == phase {
            complete_transfers(barrier, thread, context)?;
        }
        let is_complete = load(barrier, Manner::BeforeUpdate, thread, context)?.phase != phase;
        if is_complete {
            // The sanitizer sees this one load, which acquires the phase.
            load(barrier, Manner::Strong(Scope::Group), thread, context)?;
        }
        Ok(is_complete)
    };
    if suspends {
        return Ok(Operation::Wait {
            attempt: Box::new(attempt),
            outcome: Some(done),
        });
    }
    Ok(Operation::effect(move |thread, context| {
        let is_complete = attempt(thread, context)?;
        thread.write(&done, is_complete.into());
        Ok(())
    }))
}

/// `cp.async.mbarrier.arrive`. Without `.noinc` it first raises the count that it lowers.
pub(super) fn arrive_after_copies(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "b64" | "arrive"));
    let (arrivals, space) = (decoder.flag("noinc").into(), decoder.space());
    let object = Object::decode(decoder, space)?;
    Ok(Operation::effect(move |thread, context| {
        thread.copies.complete_all(thread.number, context);
        let barrier = object.locate(thread, context)?;
        context
            .monitor
            .sanitize(|sanitizer| sanitizer.arrive(thread.number, barrier.generic()));
        apply(
            Change {
                arrivals,
                ..Change::default()
            },
            barrier,
            thread,
            context,
        )
        .map(drop)
    }))
}
