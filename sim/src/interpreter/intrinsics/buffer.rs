//! AMDGPU's raw buffer resources: a base address and a length, outside which loads give zero and stores do nothing.

use warpwave_core::ValueType;
use warpwave_core::ir::{AccessFlags, DenormalMode, RmwOp};

use super::super::cell::Cell;
use super::super::execute::{Cells, Step, reinterpret};
use super::super::{Operation, Update};
use super::{Call, Translated};
use crate::Fault;
use crate::memory::check_alignment;

const BASE_BITS: u32 = 48;
/// In the last word of a resource: the format, without which the buffer is unbound.
const FORMAT_MASK: u64 = 0x7_f000;
/// In the last word of a resource: adding the lane's number to the index.
const ADD_THREAD_ID: u64 = 1 << 23;

/// `[pointer, stride, length, flags]`
pub(super) fn make_resource(call: &mut Call) -> Translated {
    call.ty().filter(|ty| ty.bits() == 128)?;
    call.native(4, |step| {
        let base = step.address(step.operand(0))? % (1 << BASE_BITS);
        let [stride, length, flags] =
            [1, 2, 3].map(|index| step.decisive(step.operand(index), "a buffer resource"));
        let low = base | stride? << BASE_BITS;
        let low = if step.operand(0).is_address() {
            Cell::address(low, u64::MAX)
        } else {
            Cell::known(low)
        };
        let (cells, result) = (
            [low, Cell::known(length? as u32 as u64 | flags? << 32)],
            step.instruction.results[0],
        );
        step.set(result, &reinterpret(&cells, ValueType::I128, result.ty));
        Ok(())
    })
}

/// `name` follows `raw.buffer.` or `raw.ptr.buffer.`.
pub(super) fn access(call: &mut Call, name: &str) -> Translated {
    let mut words = name.split('.');
    match (words.next()?, words.next()) {
        (_, Some("format" | "lds")) => None,
        ("load", _) => {
            let ty = call.ty()?;
            has_resource(call, 0)?;
            call.native(3, move |step| {
                let (piece, mut cells) = (piece_of(ty), Cells::new());
                for offset in (0..ty.store_bytes()).step_by(piece.store_bytes() as usize) {
                    match locate(step, 0, offset, piece)? {
                        Some(address) => cells.extend(step.load(address, piece, 1)?),
                        None => cells.push(Cell::known(0)),
                    }
                }
                step.set(
                    step.instruction.results[0],
                    &reinterpret(&cells, piece.with_lanes(cells.len() as u32), ty),
                );
                Ok(())
            })
        }
        ("store", _) => {
            has_resource(call, 1)?;
            call.native(4, |step| {
                let value = step.instruction.operands[0];
                let piece = piece_of(value.ty);
                let pieces = reinterpret(
                    step.cells(value),
                    value.ty,
                    piece.with_lanes(value.ty.bits().div_ceil(piece.bits())),
                );
                for (cell, offset) in pieces
                    .into_iter()
                    .zip((0..).step_by(piece.store_bytes() as usize))
                {
                    if let Some(address) = locate(step, 1, offset, piece)? {
                        step.store(address, piece, &[cell])?;
                    }
                }
                Ok(())
            })
        }
        ("atomic", Some(operation)) => atomic(call, operation),
        _ => None,
    }
}

fn atomic(call: &mut Call, operation: &str) -> Translated {
    let of = |op| {
        Update::new(
            op,
            AccessFlags::IGNORE_DENORMAL_MODE,
            DenormalMode::default(),
        )
    };
    let (update, values) = match operation {
        "cmpswap" => (Update::CompareExchange, 2),
        "swap" => (Update::Exchange, 1),
        "smin" => (of(RmwOp::Min), 1),
        "smax" => (of(RmwOp::Max), 1),
        "inc" => (of(RmwOp::UIncWrap), 1),
        "dec" => (of(RmwOp::UDecWrap), 1),
        _ => (of(operation.parse().ok()?), 1),
    };
    has_resource(call, values)?;
    let mut operands = call.operands[..values + 3].to_vec();
    // The replacement comes before the expected value.
    operands[..values].reverse();
    let run = move |step: &mut Step| {
        let operands = &step.instruction.operands;
        let offset = step.operand(values + 1).bits + step.operand(values + 2).bits;
        check_alignment(
            offset,
            operands[0].ty.store_bytes().next_power_of_two().into(),
        )?;
        if let Some(address) = locate(step, values, 0, operands[0].ty)? {
            return step.atomic(address, update, &operands[..values]);
        }
        for &result in &step.instruction.results {
            let zeros: Cells = step.cells(result).iter().map(|_| Cell::known(0)).collect();
            step.set(result, &zeros);
        }
        Ok(())
    };
    call.builder
        .emit(Operation::Native(Box::new(run)), &operands, call.results);
    Some(())
}

fn has_resource(call: &Call, index: usize) -> Option<()> {
    (call.operands.len() >= index + 3 && call.operands[index].ty.bits() == 128).then_some(())
}

/// What the range check applies to.
fn piece_of(ty: ValueType) -> ValueType {
    ValueType::int(1 << (8 * ty.store_bytes()).trailing_zeros().min(5))
}

/// The address of a `piece`, if it is in range. The resource is operand `first`, and two offsets follow it.
fn locate(step: &Step, first: usize, offset: u32, piece: ValueType) -> Result<Option<u64>, Fault> {
    let resource = step.instruction.operands[first];
    let cells = reinterpret(step.cells(resource), resource.ty, ValueType::I128);
    let (low, high) = (
        step.address(cells[0])?,
        step.decisive(cells[1], "a buffer resource")?,
    );
    let [lane_offset, wave_offset] =
        [1, 2].map(|index| step.decisive(step.operand(first + index), "a buffer offset"));
    let (offset, wave_offset) = (lane_offset? + u64::from(offset), wave_offset?);
    let (length, flags, size) = (
        high as u32 as u64,
        high >> 32,
        u64::from(piece.store_bytes()),
    );
    if low >> BASE_BITS != 0
        || flags & ADD_THREAD_ID != 0
        || (step.is_strict() && flags & FORMAT_MASK == 0)
    {
        return Err(Fault::unsupported(
            "a buffer resource with a stride, a swizzle or no format",
        ));
    }
    let in_range = offset + size <= length;
    if step.is_strict() && in_range != (offset + wave_offset + size <= length) {
        return Err(Fault::undefined(
            "processors disagree on whether this buffer access is in range",
        ));
    }
    Ok(in_range.then_some(low + offset + wave_offset))
}
