//! Bulk copies, of plain ranges and of a tensor's boxes, and the instructions that make tensor maps.

use super::mbarrier::{Object, start_transfer};
use super::memory::{Update, ignore_ordering};
use super::{Decoded, Decoder};
use crate::float::Format;
use crate::launch::MAX_SHARED_BYTES;
use crate::memory::{check_alignment, lanes_in, little_endian};
use crate::ptx::context::{Context, Manner, SharedAddress};
use crate::ptx::program::{Operation, Source};
use crate::ptx::spaces::Use;
use crate::ptx::thread::Thread;
use crate::ptx::types::{Kind, Space, Type};
use crate::sanitizer::{Scope, Touch};
use crate::tensor_map::{Field, MAX_RANK, TENSOR_MAP_BYTES};
use crate::{Fault, TensorElement};

/// Bulk copies and swizzles move pieces of this size.
pub(super) const CHUNK_BYTES: u64 = 16;
const BOX_ALIGNMENT: u64 = 128;
const MAP_ALIGNMENT: u64 = 64;
const LONGEST_BOX_EDGE: u64 = 256;

/// Where a chunk of a swizzled tile lies: within each `span` bytes, chunks are exchanged by the number of the 128-byte
/// row, counted from `first_row`. A span of one chunk is no swizzle.
pub(super) fn swizzle(address: u64, span: u64, first_row: u64) -> u64 {
    address ^ ((address / 128).wrapping_sub(first_row) % (span / CHUNK_BYTES) * CHUNK_BYTES)
}

/// The side of a copy that is not this block's shared memory.
enum Far {
    Range {
        space: Space,
        address: Source,
    },
    Box {
        map: Source,
        coordinates: Vec<Source>,
    },
}

/// A copy with its operands read.
struct Plan {
    /// Each run of bytes that is within bounds: its offset in the unswizzled tile, its far address, and its size.
    runs: Vec<(usize, u64, usize)>,
    /// The tile, with what a load gives outside the tensor.
    tile: Vec<u8>,
    swizzle_span: u64,
    alignment: u64,
    /// What a reduction adds up, if a tensor map says.
    element: Option<Type>,
}

impl Far {
    fn decode(decoder: &mut Decoder, space: Space, rank: Option<usize>) -> Result<Self, Fault> {
        Ok(match rank {
            Some(rank) => decoder
                .tensor(rank)
                .map(|(map, coordinates)| Self::Box { map, coordinates })?,
            None => Self::Range {
                space,
                address: decoder.address(space, 1)?,
            },
        })
    }

    fn space(&self) -> Space {
        if let Self::Range { space, .. } = self {
            *space
        } else {
            Space::Global
        }
    }

    fn plan(&self, size: u64, thread: &Thread, context: &mut Context) -> Result<Plan, Fault> {
        match self {
            Self::Range { address, .. } => {
                let address = thread.read(address, context);
                check_alignment(address, CHUNK_BYTES)?;
                if !size.is_multiple_of(CHUNK_BYTES) || size > MAX_SHARED_BYTES.into() {
                    return Err(Fault::undefined(format!(
                        "a bulk copy of {size} bytes, which is no multiple of 16 that fits shared memory"
                    )));
                }
                let runs = (size > 0)
                    .then_some((0, address, size as usize))
                    .into_iter()
                    .collect();
                Ok(Plan {
                    runs,
                    tile: vec![0; size as usize],
                    swizzle_span: CHUNK_BYTES,
                    alignment: CHUNK_BYTES,
                    element: None,
                })
            }
            Self::Box { map, coordinates } => {
                let (address, mut map) = (thread.read(map, context), [0; TENSOR_MAP_BYTES]);
                check_alignment(address, MAP_ALIGNMENT)?;
                context.load(thread, Space::Generic, address, &mut map)?;
                let corner: Vec<_> = coordinates
                    .iter()
                    .map(|it| thread.read(it, context) as i64)
                    .collect();
                plan_box(&map, &corner)
            }
        }
    }
}

fn element_type(element: TensorElement) -> Type {
    use TensorElement::*;
    let kind = match element {
        U8 | U16 | U32 | U64 => Kind::Unsigned,
        S32 | S64 => Kind::Signed,
        F16 => Kind::Float(Format::F16),
        Bf16 => Kind::Float(Format::Bf16),
        F64 => Kind::Float(Format::F64),
        F32 | F32Ftz | Tf32 | Tf32Ftz => Kind::Float(Format::F32),
    };
    Type::new(kind, element.bytes() as u8 * 8)
}

/// The rows of the box whose first element has the coordinates `corner`.
fn plan_box(map: &[u8; TENSOR_MAP_BYTES], corner: &[i64]) -> Result<Plan, Fault> {
    let invalid = |problem: &str| Fault::undefined(format!("the tensor map is invalid: {problem}"));
    let field = |field: Field, index| field.read(map, index);
    let rank = corner.len();
    if field(Field::Rank, 0) + 1 != rank as u64 {
        return Err(invalid("its rank is not the instruction's"));
    }
    let element = TensorElement::from_repr(field(Field::Elemtype, 0) as usize);
    let is_plain = field(Field::InterleaveLayout, 0) == 0
        && field(Field::SwizzleAtomicity, 0) == 0
        && field(Field::SwizzleMode, 0) <= 3;
    let element = element.filter(|_| is_plain).ok_or_else(|| {
        Fault::unsupported("an interleaved tensor, or one of Blackwell's types or swizzles")
    })?;
    let is_valid_edge = |axis| {
        (1..=LONGEST_BOX_EDGE).contains(&field(Field::BoxDim, axis))
            && field(Field::ElementStride, axis) > 0
    };
    if !(0..rank).all(is_valid_edge) {
        return Err(invalid(
            "a box has 1 to 256 elements along each edge, and steps of at least 1",
        ));
    }
    let (base, row_bytes) = (
        field(Field::GlobalAddress, 0),
        field(Field::BoxDim, 0) * element.bytes(),
    );
    let strides = (1..rank).map(|axis| field(Field::GlobalStride, axis - 1));
    if !strides
        .chain([base, row_bytes])
        .all(|bytes| bytes.is_multiple_of(CHUNK_BYTES))
    {
        return Err(invalid(
            "its address, its strides and its box's rows must be multiples of 16 bytes",
        ));
    }
    let swizzle_span = CHUNK_BYTES << field(Field::SwizzleMode, 0);
    if swizzle_span != CHUNK_BYTES && row_bytes > swizzle_span {
        return Err(invalid("its box's rows are longer than its swizzle"));
    }
    if row_bytes < swizzle_span {
        return Err(Fault::unsupported(
            "a box whose rows are shorter than its swizzle",
        ));
    }
    let steps = |axis| field(Field::BoxDim, axis).div_ceil(field(Field::ElementStride, axis));
    let rows: u64 = (1..rank).map(steps).product();
    if rows * row_bytes > MAX_SHARED_BYTES.into() {
        return Err(invalid("its box is larger than shared memory"));
    }
    let columns = corner[0].max(0)
        ..(corner[0] + field(Field::BoxDim, 0) as i64).min(field(Field::GlobalDim, 0) as i64);
    let run = |row: u64| {
        let (mut address, mut rest) = (
            base.wrapping_add(columns.start as u64 * element.bytes()),
            row,
        );
        for (axis, first) in corner.iter().enumerate().skip(1) {
            let index = first + (rest % steps(axis) * field(Field::ElementStride, axis)) as i64;
            let index = u64::try_from(index)
                .ok()
                .filter(|&index| index < field(Field::GlobalDim, axis))?;
            address =
                address.wrapping_add(index.wrapping_mul(field(Field::GlobalStride, axis - 1)));
            rest /= steps(axis);
        }
        let bytes = |elements: i64| elements as usize * element.bytes() as usize;
        Some((
            (row * row_bytes) as usize + bytes(columns.start - corner[0]),
            address,
            bytes(columns.end - columns.start),
        ))
    };
    let ty = element_type(element);
    let fill = ty
        .format()
        .filter(|_| field(Field::FillMode, 0) != 0)
        .map_or(0, Format::nan);
    Ok(Plan {
        runs: (0..rows)
            .filter(|_| !columns.is_empty())
            .filter_map(run)
            .collect(),
        tile: fill.to_le_bytes()[..ty.bytes()]
            .repeat((rows * row_bytes / element.bytes()) as usize),
        swizzle_span,
        alignment: BOX_ALIGNMENT,
        element: Some(ty),
    })
}

/// `cp.async.bulk` and `cp.reduce.async.bulk`.
pub(super) fn copy(decoder: &mut Decoder) -> Decoded {
    if decoder.flag("prefetch") {
        return super::control::hint(decoder);
    }
    if decoder.flag("tile::gather4") || decoder.flag("tile::scatter4") {
        return Err(decoder.unsupported());
    }
    if decoder.flag("L2::cache_hint") {
        decoder.ignore_last_operand();
    }
    decoder.ignore(|word| matches!(word, "tensor" | "tile" | "noftz"));
    let rank = decoder.take_with(|word| {
        word.strip_suffix('d')?
            .parse()
            .ok()
            .filter(|rank| (1..=MAX_RANK).contains(rank))
    });
    let size = |decoder: &mut Decoder| {
        if rank.is_some() {
            Ok(Source::constant(0))
        } else {
            decoder.source(Type::B32)
        }
    };
    match (decoder.space(), decoder.space()) {
        (Space::Shared, from @ (Space::Global | Space::Shared))
            if decoder.flag("mbarrier::complete_tx::bytes") =>
        {
            let (target, origin, size) = (
                decoder.address(Space::Shared, 1)?,
                Far::decode(decoder, from, rank)?,
                size(decoder)?,
            );
            let barrier = Object::decode(decoder, Space::Shared)?;
            let blocks = decoder
                .flag("multicast::cluster")
                .then(|| decoder.source(Type::B32.with_bits(16)))
                .transpose()?;
            Ok(Operation::effect(move |thread, context| {
                let plan = origin.plan(thread.read(&size, context), thread, context)?;
                let (target, barrier) = (
                    context.shared_address(thread, thread.read(&target, context)),
                    barrier.locate(thread, context)?,
                );
                let blocks = blocks.map(|blocks| thread.read(&blocks, context));
                load(
                    plan,
                    origin.space(),
                    [target, barrier],
                    blocks,
                    thread,
                    context,
                )
            }))
        }
        (Space::Global, Space::Shared) if decoder.flag("bulk_group") => {
            let update = decoder
                .flag("reduce")
                .then(|| decoder.required::<Update>())
                .transpose()?;
            let stated = (update.is_some() && rank.is_none())
                .then(|| decoder.value_type())
                .transpose()?;
            let (target, origin, size) = (
                Far::decode(decoder, Space::Global, rank)?,
                decoder.address(Space::Shared, 1)?,
                size(decoder)?,
            );
            Ok(Operation::effect(move |thread, context| {
                let plan = target.plan(thread.read(&size, context), thread, context)?;
                let reduction = update.zip(plan.element.or(stated));
                store(
                    plan,
                    thread.read(&origin, context),
                    reduction,
                    thread,
                    context,
                )
            }))
        }
        _ => Err(decoder.unsupported()),
    }
}

/// `blocks` has a bit for each block that gets the tile, at the same offsets.
fn load(
    mut plan: Plan,
    space: Space,
    [target, barrier]: [SharedAddress; 2],
    blocks: Option<u64>,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    check_alignment(target.offset, plan.alignment)?;
    for &(offset, address, size) in &plan.runs {
        context.load(thread, space, address, &mut plan.tile[offset..][..size])?;
    }
    let in_block = |rank| {
        [target, barrier].map(|at| SharedAddress {
            rank: rank as u32,
            ..at
        })
    };
    let receivers = blocks.map_or(vec![[target, barrier]], |blocks| {
        lanes_in(blocks).map(in_block).collect()
    });
    for [target, barrier] in receivers {
        let start = context.address_for(thread, target)?;
        for (index, chunk) in plan.tile.chunks(CHUNK_BYTES as usize).enumerate() {
            let address = swizzle(
                start.wrapping_add(index as u64 * CHUNK_BYTES),
                plan.swizzle_span,
                0,
            );
            context.store_as(Manner::Plain, thread, Space::Shared, address, chunk)?;
        }
        if !plan.tile.is_empty() {
            start_transfer(barrier, target, plan.tile.len() as u64, thread, context)?;
        }
    }
    Ok(())
}

fn store(
    mut plan: Plan,
    origin: u64,
    reduction: Option<(Update, Type)>,
    thread: &mut Thread,
    context: &mut Context,
) -> Result<(), Fault> {
    check_alignment(origin, plan.alignment)?;
    for (index, chunk) in plan.tile.chunks_mut(CHUNK_BYTES as usize).enumerate() {
        let address = swizzle(
            origin.wrapping_add(index as u64 * CHUNK_BYTES),
            plan.swizzle_span,
            0,
        );
        context.load(thread, Space::Shared, address, chunk)?;
    }
    for &(offset, address, size) in &plan.runs {
        let bytes = &plan.tile[offset..][..size];
        let Some((update, ty)) = reduction else {
            context.store_as(Manner::Plain, thread, Space::Global, address, bytes)?;
            continue;
        };
        for (index, operand) in bytes.chunks(ty.bytes()).enumerate() {
            let (address, old) = (
                address.wrapping_add((index * ty.bytes()) as u64),
                &mut [0; 8][..ty.bytes()],
            );
            context.load_as(Manner::BeforeUpdate, thread, Space::Global, address, old)?;
            let new = update.apply(
                ty,
                false,
                ty.extend(little_endian(old)),
                ty.extend(little_endian(operand)),
            );
            context.store_as(
                Manner::Update(Scope::Device, Touch::Update),
                thread,
                Space::Global,
                address,
                &new.to_le_bytes()[..ty.bytes()],
            )?;
        }
    }
    if !plan.tile.is_empty() {
        let at = context.shared_address(thread, origin);
        thread.bulk_copies.start(
            thread.number,
            at,
            plan.tile.len() as u64,
            Use::Drains,
            context,
        );
    }
    Ok(())
}

pub(super) fn tensor_map(decoder: &mut Decoder) -> Decoded {
    if decoder.flag("cp_fenceproxy") {
        ignore_ordering(decoder);
        decoder.ignore(|word| matches!(word, "tensormap::generic" | "sync" | "aligned"));
        let (to, from) = (decoder.space(), decoder.space());
        let (target, origin, _size) = (
            decoder.address(to, 1)?,
            decoder.address(from, 1)?,
            decoder.immediate()?,
        );
        return Ok(Operation::together(move |active, context| {
            let (thread, mut map) = (active.leader(), [0; TENSOR_MAP_BYTES]);
            context.load(thread, from, thread.read(&origin, context), &mut map)?;
            context.store_as(
                Manner::Plain,
                thread,
                to,
                thread.read(&target, context),
                &map,
            )?;
            // The whole warp makes the copy.
            let lanes = lanes_in(active.mask).map(|lane| active.threads[lane].number);
            context.monitor.sanitize(|sanitizer| sanitizer.meet(lanes));
            Ok(())
        }));
    }
    decoder.ignore(|word| matches!(word, "replace" | "tile" | "b1024"));
    let (field, space, ty): (Field, _, _) =
        (decoder.required()?, decoder.space(), decoder.value_type()?);
    let (map, (start, bytes, count)) = (decoder.address(space, 1)?, field.layout());
    let index = if count > 1 {
        decoder.immediate()? as usize
    } else {
        0
    };
    if index >= count {
        return Err(Fault::bad_input(format!(
            "this field of a tensor map has {count} entries"
        )));
    }
    let value = decoder.source(ty)?;
    Ok(Operation::effect(move |thread, context| {
        let (map, value) = (thread.read(&map, context), thread.read(&value, context));
        check_alignment(map, MAP_ALIGNMENT)?;
        context.store_as(
            Manner::Plain,
            thread,
            space,
            map + (start + index * bytes) as u64,
            &value.to_le_bytes()[..bytes],
        )
    }))
}
