//! The arithmetic of atomic instructions.

use warpwave_amdgpu_isa::{AtomicOp, ValueType};

use super::{extend, float_format, low_bits};
use crate::float::{Format, Rounding};

/// The value that replaces `old`. `extra` is the expected value of a compare-and-swap or the bits of a masked or.
pub(super) fn updated(
    op: AtomicOp,
    ty: ValueType,
    old: u64,
    data: u64,
    extra: u64,
    flushes: bool,
) -> u64 {
    if let Some(format) = float_format(ty) {
        let part = |shift: u32| {
            let [old, data] = [old, data]
                .map(|value| format.flush_if(flushes, low_bits(value >> shift, format.bits())));
            format.flush_if(flushes, updated_float(op, format, old, data)) << shift
        };
        return part(0) | if ty.is_packed() { part(16) } else { 0 };
    }
    let number = |value| extend(value, ty.bits(), ty.is_signed());
    match op {
        AtomicOp::Swap => data,
        AtomicOp::CompareSwap => {
            if old == extra {
                data
            } else {
                old
            }
        }
        AtomicOp::Add => old.wrapping_add(data),
        AtomicOp::Sub => old.wrapping_sub(data),
        AtomicOp::ReverseSub => data.wrapping_sub(old),
        AtomicOp::SaturatingSub => old.saturating_sub(data),
        AtomicOp::Min => number(old).min(number(data)) as u64,
        AtomicOp::Max => number(old).max(number(data)) as u64,
        AtomicOp::And => old & data,
        AtomicOp::Or => old | data,
        AtomicOp::Xor => old ^ data,
        AtomicOp::Increment => {
            if old >= data {
                0
            } else {
                old + 1
            }
        }
        AtomicOp::Decrement => {
            if old == 0 || old > data {
                data
            } else {
                old - 1
            }
        }
        AtomicOp::MaskOr => old & !data | extra,
    }
}

fn updated_float(op: AtomicOp, format: Format, old: u64, data: u64) -> u64 {
    match op {
        AtomicOp::Min => format.min_number(old, data),
        AtomicOp::Max => format.max_number(old, data),
        _ => format.add(old, data, Rounding::NearestEven),
    }
}
