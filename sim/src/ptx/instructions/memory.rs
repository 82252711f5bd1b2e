//! Loads, stores, atomics and fences. Every access takes effect at once, so orderings matter only to the sanitizer.

use super::float::Finish;
use super::{Decoded, Decoder};
use crate::Fault;
use crate::float::{Format, Rounding};
use crate::memory::{check_alignment, lanes_in, little_endian};
use crate::ptx::context::{Context, Manner};
use crate::ptx::program::{Destination, Operation, Source, Values};
use crate::ptx::spaces::{Use, nearest};
use crate::ptx::thread::Thread;
use crate::ptx::types::{Space, Type};
use crate::ptx::warp::Active;
use crate::sanitizer::{Scope, Touch};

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

fn scope(decoder: &mut Decoder) -> Scope {
    decoder
        .take_one_of(&["cta", "cluster"])
        .map_or(Scope::Device, |_| Scope::Group)
}

pub(super) fn fence(decoder: &mut Decoder) -> Decoded {
    let orders_other_things = decoder
        .take_one_of(&["proxy", "mbarrier_init", "acquire"])
        .is_some();
    if orders_other_things {
        return super::control::hint(decoder);
    }
    let scope = scope(decoder);
    decoder.ignore(|_| true);
    Ok(Operation::effect(move |thread, context| {
        context
            .monitor
            .sanitize(|sanitizer| sanitizer.fence(thread.number, scope));
        Ok(())
    }))
}

/// A naturally aligned scalar or vector in memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub space: Space,
    pub element: Type,
    pub count: usize,
    pub manner: Manner,
    /// Whether a store brings a fence of its scope with it.
    pub releases: bool,
}

impl Access {
    pub(super) fn scalar(space: Space, element: Type) -> Self {
        Self {
            space,
            element,
            count: 1,
            manner: Manner::Plain,
            releases: false,
        }
    }
    /// Also drops the cache policy, which is the last operand.
    pub(super) fn decode(decoder: &mut Decoder) -> Result<Self, Fault> {
        if decoder.flag("L2::cache_hint") {
            decoder.ignore_last_operand();
        }
        let ordering =
            decoder.take_one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel"]);
        let manner = match (decoder.opcode, ordering) {
            ("atom", _) if decoder.mnemonic().contains(".cas") => {
                Manner::Update(scope(decoder), Touch::CompareExchange)
            }
            ("atom" | "red", _) => Manner::Update(scope(decoder), Touch::Update),
            (_, Some(_)) => Manner::Strong(scope(decoder)),
            (_, None) => Manner::Plain,
        };
        let releases = matches!(ordering, Some("release" | "acq_rel"));
        ignore_ordering(decoder);
        let (space, (element, count)) = (decoder.space(), decoder.vector_type()?);
        let access = Self {
            space,
            element,
            count,
            manner,
            releases,
        };
        if access.size() > WIDEST_ACCESS || decoder.take_one_of(&["async", "bulk"]).is_some() {
            return Err(decoder.unsupported());
        }
        Ok(access)
    }

    #[inline]
    pub(super) fn size(self) -> usize {
        self.element.bytes() * self.count
    }

    pub(super) fn load(
        self,
        address: u64,
        thread: &Thread,
        context: &mut Context,
    ) -> Result<Values, Fault> {
        check_alignment(address, self.size() as u64)?;
        let bytes = &mut [0; WIDEST_ACCESS][..self.size()];
        let manner = if let Manner::Update(..) = self.manner {
            Manner::BeforeUpdate
        } else {
            self.manner
        };
        context.load_as(manner, thread, self.space, address, bytes)?;
        Ok(bytes
            .chunks(self.element.bytes())
            .map(little_endian)
            .collect())
    }

    pub(super) fn store(
        self,
        address: u64,
        values: &[u64],
        thread: &mut Thread,
        context: &mut Context,
    ) -> Result<(), Fault> {
        check_alignment(address, self.size() as u64)?;
        // Each element is written as 8 bytes, of which the next one overwrites the excess.
        let (mut bytes, element_bytes) = ([0; WIDEST_ACCESS + 8], self.element.bytes());
        for (index, value) in values.iter().enumerate() {
            bytes[index * element_bytes..][..8].copy_from_slice(&value.to_le_bytes());
        }
        if let (true, Manner::Strong(scope) | Manner::Update(scope, _)) =
            (self.releases, self.manner)
        {
            context
                .monitor
                .sanitize(|sanitizer| sanitizer.fence(thread.number, scope));
        }
        context.store_as(
            self.manner,
            thread,
            self.space,
            address,
            &bytes[..self.size()],
        )
    }

    /// Loads for those lanes whose bytes lie plainly in the region of the first, and gives the other lanes.
    fn load_quickly(
        self,
        address: &Source,
        destinations: &[Destination],
        active: &Active,
        context: &Context,
    ) -> u32 {
        let (size, element_bytes) = (self.size(), self.element.bytes());
        let leader = active.mask.trailing_zeros() as usize;
        let shared = &context.shared[active.threads[leader].rank as usize];
        active.with_registers(|registers| {
            let addresses = active.source(registers, address, 0, context);
            let first = addresses.get(leader);
            let region = match self.space {
                Space::Shared => nearest(&shared.regions, Space::Shared, first)
                    .ok()
                    .map(|index| &shared.regions[index]),
                Space::Param => Some(&context.layout.parameters),
                Space::Global | Space::Generic => context.global.unchanged_region(first),
                _ => None,
            };
            let Some(region) = region else {
                return active.mask;
            };
            let (first_result, is_shared) = (
                registers.destination(&destinations[0]),
                self.space == Space::Shared,
            );
            let mut others = 0;
            for lane in lanes_in(active.mask) {
                let address = addresses.get(lane);
                let is_plain = address & (size as u64 - 1) == 0
                    && !(is_shared && shared.is_held(address, size, Use::Fills));
                match region.get(address, size) {
                    Some(bytes) if is_plain && self.count == 1 => {
                        first_result.set(lane, little_endian(bytes))
                    }
                    Some(bytes) if is_plain => {
                        for (index, destination) in destinations.iter().enumerate() {
                            registers.destination(destination).set(
                                lane,
                                little_endian(&bytes[index * element_bytes..][..element_bytes]),
                            );
                        }
                    }
                    _ => others |= 1 << lane,
                }
            }
            others
        })
    }
}

pub(super) fn read_all(sources: &[Source], thread: &Thread, context: &Context) -> Values {
    sources
        .iter()
        .map(|source| thread.read(source, context))
        .collect()
}

pub(super) fn load(decoder: &mut Decoder) -> Decoded {
    let access = Access::decode(decoder)?;
    let destinations = decoder.destinations(access.element, access.count)?;
    let address = decoder.address(access.space, access.size())?;
    Ok(Operation::together(move |active, context| {
        let is_quick = access.manner == Manner::Plain && context.is_unobserved();
        let others = if is_quick {
            access.load_quickly(&address, &destinations, active, context)
        } else {
            active.mask
        };
        for lane in lanes_in(others) {
            let thread = &mut active.threads[lane];
            let values = access
                .load(thread.read(&address, context), thread, context)
                .map_err(|fault| thread.blame(fault))?;
            destinations
                .iter()
                .zip(&values)
                .for_each(|(destination, &value)| thread.write(destination, value));
        }
        Ok(())
    }))
}

pub(super) fn store(decoder: &mut Decoder) -> Decoded {
    if decoder.flag("async") {
        return super::cluster::asynchronous_store(decoder);
    }
    let access = Access::decode(decoder)?;
    let address = decoder.address(access.space, access.size())?;
    let sources = decoder.sources(access.element, access.count)?;
    Ok(Operation::effect(move |thread, context| {
        let mut values = [0; WIDEST_ACCESS];
        for (index, source) in sources.iter().enumerate() {
            values[index] = thread.read(source, context);
        }
        access.store(
            thread.read(&address, context),
            &values[..sources.len()],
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
    pub(super) fn apply(self, ty: Type, flush: bool, old: u64, operand: u64) -> u64 {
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
