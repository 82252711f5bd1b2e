//! Unsigned division from a floating-point reciprocal, after Tom Rodeheffer's "Software Integer Division" (2008).
//!
//! An estimate of 2^n / y that is never too high is refined by Newton's method in integers. The quotient that it gives
//! is at most two too low. A small dividend needs neither step.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::IntPredicate;

use super::{fma, multiply_by};
use crate::intrinsics::Helper;

const TWO_TO_32: f64 = (1u64 << 32) as f64;
/// Just below 2^32 and 2^64, so that the roundings on the way cannot make the estimate too high.
const NARROW_SCALE: f32 = f32::from_bits(0x4f7f_fffe);
const WIDE_SCALE: f32 = f32::from_bits(0x5f7f_fffc);
const SMALL_DIVIDEND_BITS: u32 = 20;

pub(super) fn divide(b: &mut dyn Builder, x: NodeId, y: NodeId) -> NodeId {
    let ty = b.type_of(x);
    if ty == ValueType::I64
        && [x, y]
            .iter()
            .all(|&operand| b.dag().unsigned_width(operand) <= 32)
    {
        let [x, y] = [x, y].map(|operand| b.node(Op::Truncate, ValueType::I32, &[operand]));
        let quotient = divide(b, x, y);
        return b.node(Op::ZeroExtend, ty, &[quotient]);
    }
    if ty == ValueType::I32 && b.dag().unsigned_width(x) <= SMALL_DIVIDEND_BITS {
        return divide_small(b, x, y);
    }
    let (mut reciprocal, refinements) = if ty == ValueType::I64 {
        (wide_estimate(b, y), 2)
    } else {
        (estimate(b, y), 1)
    };
    let negated = b.negate(y);
    for _ in 0..refinements {
        let error = b.binary(Op::Mul, negated, reciprocal);
        let step = b.binary(Op::MulHu, reciprocal, error);
        reciprocal = b.binary(Op::Add, reciprocal, step);
    }
    let mut quotient = b.binary(Op::MulHu, x, reciprocal);
    let product = b.binary(Op::Mul, quotient, y);
    let mut remainder = b.binary(Op::Sub, x, product);
    for _ in 0..2 {
        let is_too_low = b.compare(IntPredicate::Uge, remainder, y);
        let (next_quotient, next_remainder) = (
            b.binary_constant(Op::Add, quotient, 1),
            b.binary(Op::Sub, remainder, y),
        );
        quotient = b.select(is_too_low, next_quotient, quotient);
        remainder = b.select(is_too_low, next_remainder, remainder);
    }
    quotient
}

/// (x + 1/2) / y lies at least 1/2y from a whole number. The reciprocal and the product are off by at most 2^-22 of it
/// together, which is half that distance.
fn divide_small(b: &mut dyn Builder, x: NodeId, y: NodeId) -> NodeId {
    let float = b.node(Op::UiToFp, ValueType::F32, &[x]);
    let half = b.float_constant(ValueType::F32, 0.5);
    let raised = b.binary(Op::FAdd, float, half);
    let reciprocal = float_reciprocal(b, y);
    let quotient = b.binary(Op::FMul, raised, reciprocal);
    let quotient = b.node(Op::FpToUiSat, ValueType::I32, &[quotient]);
    // The mask changes nothing, but shows that products with the quotient are of 24 bits.
    let width = b.dag().unsigned_width(x);
    b.binary_constant(Op::And, quotient, (1 << width) - 1)
}

fn float_reciprocal(b: &mut dyn Builder, y: NodeId) -> NodeId {
    let float = b.node(Op::UiToFp, ValueType::F32, &[y]);
    b.unary(Helper::Reciprocal.op(), float)
}

fn estimate(b: &mut dyn Builder, y: NodeId) -> NodeId {
    let reciprocal = float_reciprocal(b, y);
    let scaled = multiply_by(b, reciprocal, NARROW_SCALE.into());
    b.node(Op::FpToUiSat, ValueType::I32, &[scaled])
}

fn wide_estimate(b: &mut dyn Builder, y: NodeId) -> NodeId {
    let halves: [NodeId; 2] = b.halves(y).into();
    let [low, high] = halves.map(|half| b.node(Op::UiToFp, ValueType::F32, &[half]));
    let [up, down] = [TWO_TO_32, -TWO_TO_32].map(|factor| b.float_constant(ValueType::F32, factor));
    let float = fma(b, high, up, low);
    let reciprocal = b.unary(Helper::Reciprocal.op(), float);
    let scaled = multiply_by(b, reciprocal, WIDE_SCALE.into());
    let shifted = multiply_by(b, scaled, 1.0 / TWO_TO_32);
    let high = b.unary(Op::FTrunc, shifted);
    let low = fma(b, high, down, scaled);
    let [low, high] = [low, high].map(|half| b.node(Op::FpToUiSat, ValueType::I32, &[half]));
    b.pair(low, high)
}
