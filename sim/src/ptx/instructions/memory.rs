//! Loads, stores, atomics and asynchronous copies. One thread runs at a time, so every ordering and scope holds.

use super::float::Finish;
use super::{Decoded, Decoder, Operand};
use crate::Fault;
use crate::float::{Format, Rounding};
use crate::memory::check_alignment;
use crate::ptx::program::{Operation, Source, Values};
use crate::ptx::thread::{Context, PendingCopy, Thread, little_endian};
use crate::ptx::types::{Space, Type};

const WIDEST_ACCESS: usize = 32;

/// Drops the modifiers for ordering, scope and caching.
pub(super) fn ignore_ordering(decoder: &mut Decoder) {
    const IGNORED: [&str; 19] = [
        "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "mmio", "cta", "cluster",
        "gpu", "sys", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt",
    ];
    decoder.ignore(|word| {
        IGNORED.contains(&word) || word.starts_with("L1::") || word.starts_with("L2::")
    });
}

/// A naturally aligned scalar or vector in memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub space: Space,
    pub element: Type,
    pub count: usize,
}

impl Access {
    /// Also drops the cache policy, which is the last operand.
    fn decode(decoder: &mut Decoder) -> Result<Self, Fault> {
        if decoder.flag("L2::cache_hint") {
            decoder.ignore_last_operand();
        }
        ignore_ordering(decoder);
        let (space, (element, count)) = (decoder.space(), decoder.vector_type()?);
        let access = Self {
            space,
            element,
            count,
        };
        if access.size() > WIDEST_ACCESS || decoder.take_one_of(&["async", "bulk"]).is_some() {
            return Err(decoder.unsupported());
        }
        Ok(access)
    }

    fn size(self) -> usize {
        self.element.bytes() * self.count
    }

    pub fn load(
        self,
        address: u64,
        thread: &Thread,
        context: &mut Context,
    ) -> Result<Values, Fault> {
        check_alignment(address, self.size() as u64)?;
        let bytes = &mut [0; WIDEST_ACCESS][..self.size()];
        context.spaces.load(thread, self.space, address, bytes)?;
        Ok(bytes
            .chunks(self.element.bytes())
            .map(little_endian)
            .collect())
    }

    pub fn store(
        self,
        address: u64,
        values: &[u64],
        thread: &mut Thread,
        context: &mut Context,
    ) -> Result<(), Fault> {
        check_alignment(address, self.size() as u64)?;
        let bytes = &mut [0; WIDEST_ACCESS][..self.size()];
        for (chunk, value) in bytes.chunks_mut(self.element.bytes()).zip(values) {
            chunk.copy_from_slice(&value.to_le_bytes()[..chunk.len()]);
        }
        context.spaces.store(thread, self.space, address, bytes)
    }
}

fn read_all(sources: &[Source], thread: &Thread, context: &Context) -> Values {
    sources
        .iter()
        .map(|source| thread.read(source, context))
        .collect()
}

pub(super) fn load(decoder: &mut Decoder) -> Decoded {
    let access = Access::decode(decoder)?;
    let destinations = decoder.destinations(access.element, access.count)?;
    let address = decoder.address(access.space, access.size())?;
    Ok(Operation::effect(move |thread, context| {
        let values = access.load(thread.read(&address, context), thread, context)?;
        destinations
            .iter()
            .zip(&values)
            .for_each(|(destination, &value)| thread.write(destination, value));
        Ok(())
    }))
}

pub(super) fn store(decoder: &mut Decoder) -> Decoded {
    let access = Access::decode(decoder)?;
    let address = decoder.address(access.space, access.size())?;
    let sources = decoder.sources(access.element, access.count)?;
    Ok(Operation::effect(move |thread, context| {
        access.store(
            thread.read(&address, context),
            &read_all(&sources, thread, context),
            thread,
            context,
        )
    }))
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Update {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Inc,
    Dec,
    Exch,
    Cas,
}

impl Update {
    /// The new value of a scalar, given extended operands.
    pub fn apply(self, ty: Type, flush: bool, old: u64, operand: u64) -> u64 {
        if let (Some(format), Self::Add | Self::Min | Self::Max) = (ty.format(), self) {
            let [old, operand] = [old, operand].map(|value| format.flush_if(flush, value));
            return Finish {
                format,
                flush,
                saturate: false,
                relu: false,
            }
            .apply(match self {
                Self::Min => format.min_number(old, operand),
                Self::Max => format.max_number(old, operand),
                _ => format.add(old, operand, Rounding::NearestEven),
            });
        }
        match self {
            Self::Add => old.wrapping_add(operand),
            Self::Min => ty.number(old).min(ty.number(operand)) as u64,
            Self::Max => ty.number(old).max(ty.number(operand)) as u64,
            Self::And => old & operand,
            Self::Or => old | operand,
            Self::Xor => old ^ operand,
            Self::Inc => {
                if old >= operand {
                    0
                } else {
                    old + 1
                }
            }
            Self::Dec => {
                if old == 0 || old > operand {
                    operand
                } else {
                    old - 1
                }
            }
            Self::Exch | Self::Cas => operand,
        }
    }
}

pub(super) fn atomic(decoder: &mut Decoder) -> Decoded {
    let access @ Access { element, count, .. } = Access::decode(decoder)?;
    let update: Update = decoder.required()?;
    let may_flush = !decoder.flag("noftz") && element.format() == Some(Format::F32);
    let destinations = if decoder.opcode == "atom" {
        decoder.destinations(element, count)?
    } else {
        Vec::new()
    };
    let address = decoder.address(access.space, access.size())?;
    let expected = if update == Update::Cas {
        Some(decoder.sources(element, count)?)
    } else {
        None
    };
    let operands = decoder.sources(element, count)?;
    Ok(Operation::effect(move |thread, context| {
        let address = thread.read(&address, context);
        let flush = match access.space.resolve(address).0 {
            Space::Global => may_flush,
            Space::Shared => false,
            space => {
                return Err(Fault::undefined(format!(
                    "an atomic operation in the {space} space"
                )));
            }
        };
        let old: Values = access
            .load(address, thread, context)?
            .iter()
            .map(|&value| element.extend(value))
            .collect();
        let combine = |(&old, operand)| {
            element.map_lanes([old, operand], |[a, b]| {
                update.apply(element.element(), flush, a, b)
            })
        };
        let new = match &expected {
            Some(expected) if read_all(expected, thread, context) != old => old.clone(),
            _ => old
                .iter()
                .zip(read_all(&operands, thread, context))
                .map(combine)
                .collect(),
        };
        access.store(address, &new, thread, context)?;
        destinations
            .iter()
            .zip(old)
            .for_each(|(destination, value)| thread.write(destination, value));
        Ok(())
    }))
}

/// `cp.async` writes as late as it may, so that a missing wait shows.
pub(super) fn asynchronous_copy(decoder: &mut Decoder) -> Decoded {
    if !decoder.flag("async") || decoder.flag("bulk") {
        return Err(decoder.unsupported());
    }
    match decoder.take_one_of(&["commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("commit_group") => Ok(Operation::effect(|thread, _| {
            thread.committed_groups += 1;
            Ok(())
        })),
        Some("wait_group") => {
            let allowed = decoder.source(Type::B32)?.addend;
            Ok(Operation::effect(move |thread, context| {
                complete_copies(
                    thread.committed_groups.saturating_sub(allowed),
                    thread,
                    context,
                )
            }))
        }
        Some("wait_all") => Ok(Operation::effect(|thread, context| {
            complete_copies(u64::MAX, thread, context)
        })),
        Some(_) => super::mbarrier::arrive_after_copies(decoder),
        None => start_copy(decoder),
    }
}

fn start_copy(decoder: &mut Decoder) -> Decoded {
    /// Beyond this many copies in flight, a thread waits for them.
    const MOST_PENDING: usize = 4096;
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
        let mut bytes = vec![0; size as usize];
        check_alignment(address, size)?;
        if read > 0 {
            check_alignment(origin, size)?;
            context
                .spaces
                .load(thread, Space::Global, origin, &mut bytes[..read as usize])?;
        }
        thread.pending_copies.push_back(PendingCopy {
            instruction: thread.position,
            group: thread.committed_groups,
            address,
            bytes,
        });
        if context.spaces.host.is_some() || thread.pending_copies.len() > MOST_PENDING {
            complete_copies(u64::MAX, thread, context)?;
        }
        Ok(())
    }))
}

/// Completes the copies of the first `groups` groups.
pub(super) fn complete_copies(
    groups: u64,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    while let Some(copy) = thread
        .pending_copies
        .pop_front_if(|copy| copy.group < groups)
    {
        let stored = context
            .spaces
            .store(thread, Space::Shared, copy.address, &copy.bytes);
        stored.map_err(|fault| context.program.locate(fault, copy.instruction))?;
    }
    Ok(())
}
