//! `f32` exponentials, logarithms, sines and cosines from the base-2 instructions, which flush subnormal numbers.

use std::f64::consts;

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{Flags, FloatPredicate};

use super::{fma, is_below, may_be_subnormal, multiply_by, scale_if};
use crate::intrinsics::Helper;

/// Both infinities and both kinds of NaN, as a class mask.
const NOT_FINITE: u16 = 0x207;

pub(super) struct Base {
    log2_of_base: f64,
    log_of_two: f64,
}

pub(super) const NATURAL: Base = Base {
    log2_of_base: consts::LOG2_E,
    log_of_two: consts::LN_2,
};
pub(super) const DECIMAL: Base = Base {
    log2_of_base: consts::LOG2_10,
    log_of_two: consts::LOG10_2,
};

pub(super) fn sine_or_cosine(b: &mut dyn Builder, op: Op, x: NodeId) -> NodeId {
    let turns = multiply_by(b, x, 1.0 / consts::TAU);
    b.unary(
        if op == Op::FSin {
            Helper::Sine
        } else {
            Helper::Cosine
        }
        .op(),
        turns,
    )
}

pub(super) fn exp2(b: &mut dyn Builder, x: NodeId) -> NodeId {
    if b.context().denormals.flush_f32 {
        return b.unary(Helper::Exp2.op(), x);
    }
    let is_subnormal = is_below(b, x, -126.0);
    let raised = add_if(b, is_subnormal, x, 64.0);
    let power = b.unary(Helper::Exp2.op(), raised);
    scale_if(b, is_subnormal, power, -64)
}

/// 2^(x log2 base), with the product in two parts so that a large `x` loses nothing.
pub(super) fn exponential(b: &mut dyn Builder, base: &Base, x: NodeId, flags: Flags) -> NodeId {
    if flags.contains(Flags::APPROXIMATE) {
        let exponent = multiply_by(b, x, base.log2_of_base);
        return exp2(b, exponent);
    }
    let (high, low) = exact_product(b, x, base.log2_of_base);
    let whole = b.unary(Op::FRint, high);
    let fraction = b.binary(Op::FSub, high, whole);
    let fraction = b.binary(Op::FAdd, fraction, low);
    let power = b.unary(Helper::Exp2.op(), fraction);
    let exponent = b.node(Op::FpToSiSat, ValueType::I32, &[whole]);
    let mut result = b.binary(Op::FLdexp, power, exponent);
    // Far outside the range of results the fraction is not small, or is NaN.
    for (side, limit, value) in [
        (FloatPredicate::Olt, -151.0, 0.0),
        (FloatPredicate::Ogt, 129.0, f64::INFINITY),
    ] {
        let [limit, value] = [limit, value].map(|number| b.float_constant(ValueType::F32, number));
        let is_outside = b.compare_floats(side, high, limit);
        result = b.select(is_outside, value, result);
    }
    result
}

pub(super) fn log2(b: &mut dyn Builder, x: NodeId) -> NodeId {
    if !may_be_subnormal(b, x) {
        return b.unary(Helper::Log2.op(), x);
    }
    let is_subnormal = is_below(b, x, f32::MIN_POSITIVE.into());
    let scaled = scale_if(b, is_subnormal, x, 32);
    let logarithm = b.unary(Helper::Log2.op(), scaled);
    add_if(b, is_subnormal, logarithm, -32.0)
}

pub(super) fn logarithm(b: &mut dyn Builder, base: &Base, x: NodeId, flags: Flags) -> NodeId {
    let binary = log2(b, x);
    if flags.contains(Flags::APPROXIMATE) {
        return multiply_by(b, binary, base.log_of_two);
    }
    let (high, low) = exact_product(b, binary, base.log_of_two);
    let result = b.binary(Op::FAdd, high, low);
    let is_not_finite = b.node(Op::IsFpClass(NOT_FINITE), ValueType::I1, &[binary]);
    b.select(is_not_finite, binary, result)
}

/// `x * factor` rounded, and what rounding it and the factor lost.
fn exact_product(b: &mut dyn Builder, x: NodeId, factor: f64) -> (NodeId, NodeId) {
    let leading = f64::from(factor as f32);
    let [leading, trailing] =
        [leading, factor - leading].map(|part| b.float_constant(ValueType::F32, part));
    let high = b.binary(Op::FMul, x, leading);
    let negated = b.unary(Op::FNeg, high);
    let error = fma(b, x, leading, negated);
    (high, fma(b, x, trailing, error))
}

fn add_if(b: &mut dyn Builder, condition: NodeId, value: NodeId, addend: f64) -> NodeId {
    let [addend, zero] = [addend, 0.0].map(|number| b.float_constant(ValueType::F32, number));
    let addend = b.select(condition, addend, zero);
    b.binary(Op::FAdd, value, addend)
}
