//! Instructions that the threads of a warp execute together.

use smallvec::smallvec;

use super::memory::Update;
use super::{Decoded, Decoder};
use crate::Fault;
use crate::memory::{check_alignment, junk, lanes_in};
use crate::ptx::WARP_SIZE;
use crate::ptx::context::{Context, Manner};
use crate::ptx::matrix::{Mma, ROW_BYTES, tile_position};
use crate::ptx::program::{Collective, Destination, Group, Members, Operation, Source, Values};
use crate::ptx::thread::Thread;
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
    collective(
        members(decoder, decoder.mnemonic())?,
        [],
        [],
        |group, thread, context| {
            if thread.lane() == group.mask.trailing_zeros() as usize {
                let first = thread.number - thread.lane() as u32;
                context.monitor.sanitize(|sanitizer| {
                    sanitizer.meet(lanes_in(group.mask).map(|lane| first + lane as u32))
                });
            }
            Ok(Values::new())
        },
    )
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
    let space = decoder.space();
    // Lane `8 * tile + row` gives the address of each row, and counts as the one that accesses it.
    let row_address = |thread: &Thread, address: &Source, context: &Context| {
        let address = thread.read(address, context);
        check_alignment(address, ROW_BYTES).map(|()| address)
    };
    let offset_of = move |lane, half| {
        let (row, column) = tile_position(lane, half, transposed);
        (row, 2 * column)
    };
    if decoder.opcode == "ldmatrix" {
        let (destinations, address) = (
            decoder.destinations(Type::B32, tiles)?,
            decoder.address(space, 1)?,
        );
        return Ok(Operation::aligned(WARP_SIZE, move |warp, context| {
            let mut rows = [[0; ROW_BYTES as usize]; WARP_SIZE];
            for (thread, row) in warp.iter().zip(&mut rows).take(8 * tiles) {
                let loaded = row_address(thread, &address, context)
                    .and_then(|address| context.load(thread, space, address, row));
                loaded.map_err(|fault| thread.blame(fault))?;
            }
            for (lane, thread) in warp.iter_mut().enumerate() {
                let [(low_row, low), (high_row, high)] = [offset_of(lane, 0), offset_of(lane, 1)];
                for (destination, tile) in destinations.iter().zip(rows.chunks(8)) {
                    let bytes = [
                        tile[low_row][low],
                        tile[low_row][low + 1],
                        tile[high_row][high],
                        tile[high_row][high + 1],
                    ];
                    thread.write(destination, u32::from_le_bytes(bytes).into());
                }
            }
            meet(warp, context);
            Ok(())
        }));
    }
    let (address, sources) = (
        decoder.address(space, 1)?,
        decoder.sources(Type::B32, tiles)?,
    );
    Ok(Operation::aligned(WARP_SIZE, move |warp, context| {
        let mut rows = [[0; ROW_BYTES as usize]; WARP_SIZE];
        for (lane, thread) in warp.iter().enumerate() {
            for (source, tile) in sources.iter().zip(rows.chunks_mut(8)) {
                let bytes = thread.read(source, context).to_le_bytes();
                for half in 0..2 {
                    let (row, offset) = offset_of(lane, half);
                    tile[row][offset..][..2].copy_from_slice(&bytes[2 * half..][..2]);
                }
            }
        }
        meet(warp, context);
        for (thread, row) in warp.iter_mut().zip(&rows).take(8 * tiles) {
            let stored = row_address(thread, &address, context)
                .and_then(|address| context.store_as(Manner::Plain, thread, space, address, row));
            stored.map_err(|fault| thread.blame(fault))?;
        }
        Ok(())
    }))
}

/// A matrix passes through every lane: none goes on before it is loaded, and it is stored after all have come.
fn meet(warp: &[Thread], context: &mut Context) {
    context
        .monitor
        .sanitize(|sanitizer| sanitizer.meet(warp.iter().map(|thread| thread.number)));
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
    let [a, b, c] = [
        decoder.sources(register(a), a_count)?,
        decoder.sources(register(b), b_count)?,
        decoder.sources(register(c), c_count)?,
    ];
    Ok(Operation::aligned(WARP_SIZE, move |warp, context| {
        let left = mma.left(|lane, index| warp[lane].read(&a[index], context));
        let right = mma.right(|lane, index| warp[lane].read(&b[index], context));
        for (lane, thread) in warp.iter_mut().enumerate() {
            let results =
                mma.multiply(&left, &right, lane, |index| thread.read(&c[index], context));
            destinations
                .iter()
                .zip(results)
                .for_each(|(destination, value)| thread.write(destination, value));
        }
        Ok(())
    }))
}
