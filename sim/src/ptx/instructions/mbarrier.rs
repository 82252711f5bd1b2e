//! Barriers that live in shared memory. Their layout is opaque, so the simulator has its own.

use super::memory::{Access, complete_copies, ignore_ordering};
use super::{Decoded, Decoder};
use crate::Fault;
use crate::ptx::program::{Destination, Operation, Source};
use crate::ptx::thread::{Context, Thread};
use crate::ptx::types::Type;

const COUNT_BITS: u32 = 20;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

/// Both the object in memory and the token that an arrival returns.
#[derive(Clone, Copy)]
struct State {
    phase: u64,
    expected: u64,
    pending: u64,
}

impl State {
    fn unpack(bits: u64) -> Self {
        Self {
            phase: bits >> (2 * COUNT_BITS) & 1,
            expected: bits >> COUNT_BITS & COUNT_MASK,
            pending: bits & COUNT_MASK,
        }
    }

    fn pack(self) -> u64 {
        (self.phase << COUNT_BITS | self.expected) << COUNT_BITS | self.pending
    }

    fn arrive(self, count: u64, drops_out: bool) -> Result<Self, Fault> {
        let expected = self
            .expected
            .saturating_sub(if drops_out { count } else { 0 });
        match self.pending.checked_sub(count) {
            Some(0) => Ok(Self {
                phase: self.phase ^ 1,
                expected,
                pending: expected,
            }),
            Some(pending) => Ok(Self {
                expected,
                pending,
                ..self
            }),
            None => Err(Fault::undefined(format!(
                "{count} arrivals at a barrier that awaits {}",
                self.pending
            ))),
        }
    }
}

/// A barrier operand.
#[derive(Clone, Copy)]
struct Object {
    access: Access,
    address: Source,
}

impl Object {
    fn decode(decoder: &mut Decoder) -> Result<Self, Fault> {
        let access = Access {
            space: decoder.space(),
            element: Type::B64,
            count: 1,
        };
        Ok(Self {
            access,
            address: decoder.address(access.space, Type::B64.bytes())?,
        })
    }

    fn load(self, thread: &Thread, context: &mut Context) -> Result<State, Fault> {
        Ok(State::unpack(
            self.access
                .load(thread.read(&self.address, context), thread, context)?[0],
        ))
    }

    fn store(self, state: State, thread: &mut Thread, context: &mut Context) -> Result<(), Fault> {
        self.access.store(
            thread.read(&self.address, context),
            &[state.pack()],
            thread,
            context,
        )
    }
}

pub(super) fn mbarrier(decoder: &mut Decoder) -> Decoded {
    ignore_ordering(decoder);
    decoder.ignore(|word| matches!(word, "b64" | "noComplete"));
    match decoder.take_one_of(&[
        "init",
        "inval",
        "arrive",
        "arrive_drop",
        "test_wait",
        "try_wait",
        "pending_count",
    ]) {
        Some("init" | "inval") => {
            let (object, count) = (
                Object::decode(decoder)?,
                decoder.optional_source(Type::B32)?,
            );
            Ok(Operation::effect(move |thread, context| {
                let count = count.map_or(0, |count| thread.read(&count, context) & COUNT_MASK);
                object.store(
                    State {
                        phase: 0,
                        expected: count,
                        pending: count,
                    },
                    thread,
                    context,
                )
            }))
        }
        Some(name @ ("arrive" | "arrive_drop")) => {
            let (token, object) = (decoder.destination(Type::B64)?, Object::decode(decoder)?);
            let count = decoder
                .optional_source(Type::B32)?
                .unwrap_or(Source::constant(1));
            Ok(arrival(object, token, count, name == "arrive_drop", false))
        }
        Some("test_wait" | "try_wait") => {
            let by_parity = decoder.flag("parity");
            let (done, object) = (
                decoder.destination(Type::PREDICATE)?,
                Object::decode(decoder)?,
            );
            let awaited = decoder.source(if by_parity { Type::B32 } else { Type::B64 })?;
            let _time_limit = decoder.optional_source(Type::B32)?;
            Ok(Operation::effect(move |thread, context| {
                let awaited = thread.read(&awaited, context);
                let phase = if by_parity {
                    awaited & 1
                } else {
                    State::unpack(awaited).phase
                };
                let current = object.load(thread, context)?.phase;
                thread.write(&done, (current != phase).into());
                Ok(())
            }))
        }
        Some(_) => decoder.compute(Type::B32, [Type::B64], |[token]| {
            State::unpack(token).pending
        }),
        None => Err(decoder.unsupported()),
    }
}

/// `cp.async.mbarrier.arrive`. Without `.noinc` it first raises the count that it lowers.
pub(super) fn arrive_after_copies(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "b64" | "arrive"));
    let count = Source::constant(decoder.flag("noinc").into());
    Ok(arrival(
        Object::decode(decoder)?,
        Destination::SINK,
        count,
        false,
        true,
    ))
}

fn arrival(
    object: Object,
    token: Destination,
    count: Source,
    drops_out: bool,
    after_copies: bool,
) -> Operation {
    Operation::effect(move |thread, context| {
        if after_copies {
            complete_copies(u64::MAX, thread, context)?;
        }
        let before = object.load(thread, context)?;
        object.store(
            before.arrive(thread.read(&count, context), drops_out)?,
            thread,
            context,
        )?;
        thread.write(&token, before.pack());
        Ok(())
    })
}
