//! The elementary functions of `f32` that have an instruction. Those for `exp2` and `log2` are within one unit in the
//! last place, but flush subnormal numbers.

use std::f64::consts;

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};

use super::{is_below, may_be_subnormal, multiply_by, scale_if};
use crate::intrinsics::Helper;

/// Only for `afn`: the product loses the bits that matter for a large `x`.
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

pub(super) fn log2(b: &mut dyn Builder, x: NodeId) -> NodeId {
    if !may_be_subnormal(b, x) {
        return b.unary(Helper::Log2.op(), x);
    }
    let is_subnormal = is_below(b, x, f32::MIN_POSITIVE.into());
    let scaled = scale_if(b, is_subnormal, x, 32);
    let logarithm = b.unary(Helper::Log2.op(), scaled);
    add_if(b, is_subnormal, logarithm, -32.0)
}

fn add_if(b: &mut dyn Builder, condition: NodeId, value: NodeId, addend: f64) -> NodeId {
    let [addend, zero] = [addend, 0.0].map(|number| b.float_constant(ValueType::F32, number));
    let addend = b.select(condition, addend, zero);
    b.binary(Op::FAdd, value, addend)
}
