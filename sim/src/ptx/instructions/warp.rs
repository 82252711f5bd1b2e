//! Instructions that the threads of a warp execute together.

use smallvec::smallvec;

use super::memory::{Access, Update};
use super::{Decoded, Decoder};
use crate::Fault;
use crate::memory::{check_alignment, junk};
use crate::ptx::matrix::{Mma, ROW_BYTES, tile_position};
use crate::ptx::program::{Collective, Destination, Group, Members, Operation, Source, Values};
use crate::ptx::thread::{Context, Thread};
use crate::ptx::types::Type;

const B16: Type = Type::new(Type::B32.kind, 16);

pub(super) fn collective(
    members: Members,
    destinations: impl Into<Vec<Destination>>,
    sources: impl Into<Vec<Source>>,
    exchange: impl Fn(&Group, &mut Thread, &mut Context) -> Result<Values, Fault>
    + Send
    + Sync
    + 'static,
) -> Decoded {
    let (sources, destinations, exchange) =
        (sources.into(), destinations.into(), Box::new(exchange));
    Ok(Operation::Collective(Box::new(Collective {
        members,
        sources,
        destinations,
        exchange,
    })))
}

/// Reads the member mask, which the forms from before Volta lack.
fn members(decoder: &mut Decoder, mnemonic: String) -> Result<Members, Fault> {
    Ok(if decoder.flag("sync") {
        Members::Mask {
            mask: decoder.source(Type::B32)?,
            mnemonic,
        }
    } else {
        Members::Converged
    })
}

pub(super) fn synchronise(decoder: &mut Decoder) -> Decoded {
    collective(members(decoder, decoder.mnemonic())?, [], [], |_, _, _| {
        Ok(Values::new())
    })
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Shuffle {
    Up,
    Down,
    Bfly,
    Idx,
}

pub(super) fn shuffle(decoder: &mut Decoder) -> Decoded {
    let mnemonic = decoder.mnemonic();
    let (mode, ty) = (decoder.required()?, decoder.value_type()?);
    let destinations = decoder.destination_and_predicate(ty)?;
    let sources = [
        decoder.source(ty)?,
        decoder.source(Type::B32)?,
        decoder.source(Type::B32)?,
    ];
    collective(
        members(decoder, mnemonic)?,
        destinations,
        sources,
        move |group, thread, _| {
            let own = &group.sources[thread.lane()];
            let [lane, operand, clamp, segment] =
                [thread.lane() as u64, own[1], own[2], own[2] >> 8].map(|it| it as i32 & 31);
            let bound = (lane & segment) | (clamp & !segment);
            let wanted = match mode {
                Shuffle::Up => lane - operand,
                Shuffle::Down => lane + operand,
                Shuffle::Bfly => lane ^ operand,
                Shuffle::Idx => (lane & segment) | (operand & !segment),
            };
            let in_range = if matches!(mode, Shuffle::Up) {
                wanted >= bound
            } else {
                wanted <= bound
            };
            let value = group.sources[if in_range { wanted } else { lane } as usize].first();
            Ok(smallvec![
                value.copied().unwrap_or(junk(wanted as u64)),
                in_range.into()
            ])
        },
    )
}

pub(super) fn vote(decoder: &mut Decoder) -> Decoded {
    let mnemonic = decoder.mnemonic();
    if decoder.opcode == "elect" {
        let destinations = decoder.destination_and_predicate(Type::B32)?;
        return collective(
            members(decoder, mnemonic)?,
            destinations,
            [],
            |group, thread, _| {
                let leader = group.mask.trailing_zeros();
                Ok(smallvec![
                    leader.into(),
                    (thread.lane() == leader as usize).into()
                ])
            },
        );
    }
    let ty = decoder.value_type()?;
    let destination = decoder.destination(ty)?;
    let predicate = if decoder.opcode == "vote" {
        decoder.source(Type::PREDICATE)?
    } else {
        Source::constant(1)
    };
    let verdict: fn(u64, u64) -> u64 = match decoder.take_one_of(&["all", "any", "uni", "ballot"]) {
        Some("all") => |ballot, mask| (ballot == mask).into(),
        Some("any") => |ballot, _| (ballot != 0).into(),
        Some("uni") => |ballot, mask| (ballot == 0 || ballot == mask).into(),
        _ => |ballot, _| ballot,
    };
    collective(
        members(decoder, mnemonic)?,
        [destination],
        [predicate],
        move |group, _, _| {
            Ok(smallvec![verdict(
                group.ballot(|vote| vote != 0),
                group.mask.into()
            )])
        },
    )
}

pub(super) fn matching(decoder: &mut Decoder) -> Decoded {
    let mnemonic = decoder.mnemonic();
    let (needs_all, ty) = (
        decoder.take_one_of(&["any", "all"]) == Some("all"),
        decoder.value_type()?,
    );
    let (destinations, source) = (
        decoder.destination_and_predicate(Type::B32)?,
        decoder.source(ty)?,
    );
    collective(
        members(decoder, mnemonic)?,
        destinations,
        [source],
        move |group, thread, _| {
            let same = group.ballot(|value| value == group.sources[thread.lane()][0]);
            let all_same = same == u64::from(group.mask);
            Ok(smallvec![
                if all_same || !needs_all { same } else { 0 },
                all_same.into()
            ])
        },
    )
}

pub(super) fn reduce(decoder: &mut Decoder) -> Decoded {
    let mnemonic = decoder.mnemonic();
    let (update, ty): (Update, _) = (decoder.required()?, decoder.value_type()?);
    let (destination, source) = (decoder.destination(ty)?, decoder.source(ty)?);
    collective(
        members(decoder, mnemonic)?,
        [destination],
        [source],
        move |group, _, _| {
            Ok(group
                .sources
                .iter()
                .flatten()
                .copied()
                .reduce(|a, b| update.apply(ty, false, a, b))
                .into_iter()
                .collect())
        },
    )
}

pub(super) fn move_matrix(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "sync" | "aligned"));
    if !decoder.flag("m8n8") || !decoder.flag("b16") {
        return Err(decoder.unsupported());
    }
    let transposed = decoder.flag("trans");
    if decoder.opcode == "movmatrix" {
        let (destination, source) = (decoder.destination(Type::B32)?, decoder.source(Type::B32)?);
        return collective(
            Members::WholeWarp,
            [destination],
            [source],
            move |group, thread, _| {
                let element = |half| {
                    let (row, column) = tile_position(thread.lane(), half, transposed);
                    B16.lane(group.sources[row * 4 + column / 2][0], column % 2)
                };
                Ok(smallvec![element(1) << 16 | element(0)])
            },
        );
    }
    let tiles = decoder
        .take_with(|word| ["x1", "x2", "x4"].iter().position(|&known| known == word))
        .map_or(1, |log| 1 << log);
    let access = Access {
        space: decoder.space(),
        element: B16,
        count: 1,
    };
    let element_address = move |group: &Group, lane, tile: usize, half| {
        let (row, column) = tile_position(lane, half, transposed);
        let row_address = group.sources[tile * 8 + row][0];
        check_alignment(row_address, ROW_BYTES).map(|()| row_address + 2 * column as u64)
    };
    if decoder.opcode == "ldmatrix" {
        let (destinations, address) = (
            decoder.destinations(Type::B32, tiles)?,
            decoder.address(access.space, 1)?,
        );
        return collective(
            Members::WholeWarp,
            destinations,
            [address],
            move |group, thread, context| {
                let mut element = |tile, half| {
                    access.load(
                        element_address(group, thread.lane(), tile, half)?,
                        thread,
                        context,
                    )
                };
                (0..tiles)
                    .map(|tile| Ok(element(tile, 1)?[0] << 16 | element(tile, 0)?[0]))
                    .collect()
            },
        );
    }
    let sources = [
        vec![decoder.address(access.space, 1)?],
        decoder.sources(Type::B32, tiles)?,
    ]
    .concat();
    collective(
        Members::WholeWarp,
        [],
        sources,
        move |group, thread, context| {
            for (tile, half) in (0..tiles).flat_map(|tile| [(tile, 0), (tile, 1)]) {
                let element = B16.lane(group.sources[thread.lane()][1 + tile], half);
                access.store(
                    element_address(group, thread.lane(), tile, half)?,
                    &[element],
                    thread,
                    context,
                )?;
            }
            Ok(Values::new())
        },
    )
}

/// The type of the registers that hold a fragment's elements.
pub(super) fn register(element: Type) -> Type {
    if element.bits < 32 {
        Type::B32
    } else {
        element
    }
}

pub(super) fn multiply_matrices(decoder: &mut Decoder) -> Decoded {
    decoder.ignore(|word| matches!(word, "sync" | "aligned" | "rn"));
    let is_sparse = decoder
        .take_with(|word| word.starts_with("sp").then_some(()))
        .is_some();
    let layouts = [
        decoder.take_one_of(&["row", "col"]),
        decoder.take_one_of(&["row", "col"]),
    ];
    let shape = decoder
        .take_with(|word| word.starts_with('m').then_some(word))
        .unwrap_or_default();
    let [d, a, b, c] = [
        decoder.value_type()?,
        decoder.value_type()?,
        decoder.value_type()?,
        decoder.value_type()?,
    ];
    let mma = Mma::new(shape, [a, b, c, d], decoder.flag("satfinite"));
    let mma = mma.filter(|_| {
        !is_sparse && layouts == [Some("row"), Some("col")] && decoder.operands_left() == 4
    });
    let mma = mma.ok_or_else(|| decoder.unsupported())?;

    let [a_count, b_count, c_count, d_count] = mma.registers();
    let destinations = decoder.destinations(register(d), d_count)?;
    let sources = [
        decoder.sources(register(a), a_count)?,
        decoder.sources(register(b), b_count)?,
        decoder.sources(register(c), c_count)?,
    ];
    collective(
        Members::WholeWarp,
        destinations,
        sources.concat(),
        move |group, thread, _| {
            Ok(mma
                .result(thread.lane(), |lane, index| group.sources[lane][index])
                .into())
        },
    )
}
