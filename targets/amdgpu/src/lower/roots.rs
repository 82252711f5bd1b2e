//! Square roots from the approximate instructions, correctly rounded unless the flags or the options allow less.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{Flags, FloatPredicate};

use super::{fma, is_below, may_be_subnormal, multiply_by, residual, scale_if};
use crate::intrinsics::Helper;

/// Both zeros and positive infinity, which are their own roots, as a class mask.
const OWN_ROOTS: u16 = 0x260;

pub(super) fn single(b: &mut dyn Builder, x: NodeId, flags: Flags) -> NodeId {
    let is_approximate = flags.intersects(Flags::APPROXIMATE | Flags::LOW_PRECISION);
    if is_approximate || !b.context().options.precise_square_root {
        if flags.contains(Flags::APPROXIMATE) || !may_be_subnormal(b, x) {
            return b.unary(Helper::Root.op(), x);
        }
        return with_small_inputs_scaled(b, x, -126, 32, |b, scaled| {
            b.unary(Helper::Root.op(), scaled)
        });
    }
    if b.context().denormals.flush_f32 {
        return with_small_inputs_scaled(b, x, -96, 32, |b, scaled| goldschmidt(b, scaled, 1));
    }
    with_small_inputs_scaled(b, x, -96, 32, best_of_three)
}

pub(super) fn double(b: &mut dyn Builder, x: NodeId, flags: Flags) -> NodeId {
    if flags.contains(Flags::APPROXIMATE) {
        return goldschmidt(b, x, 1);
    }
    with_small_inputs_scaled(b, x, -767, 256, |b, scaled| goldschmidt(b, scaled, 2))
}

/// What `root` is the approximate root of. Equal nodes are one, so building that root again tells.
pub(super) fn radicand_of_double(b: &mut dyn Builder, root: NodeId) -> Option<NodeId> {
    let x = (b.dag()[root].op == Op::Select).then(|| b.dag().operand(root, 1))?;
    (double(b, x, Flags::APPROXIMATE) == root).then_some(x)
}

/// For a finite `x` above zero. With the estimate r and e = 1 - x r², it is r / √(1 - e), or r (1 + e / 2 + 3 e² / 8).
pub(super) fn reciprocal_of_double(b: &mut dyn Builder, x: NodeId) -> NodeId {
    let [one, half, three_eighths] =
        [1.0, 0.5, 0.375].map(|number| b.float_constant(ValueType::F64, number));
    let estimate = b.unary(Helper::ReciprocalRoot.op(), x);
    let root = b.binary(Op::FMul, x, estimate);
    let error = residual(b, root, estimate, one);
    let step = b.binary(Op::FMul, estimate, error);
    let series = fma(b, error, three_eighths, half);
    fma(b, step, series, estimate)
}

/// Below 2^`limit` the residuals would underflow, so such an `x` is first multiplied by 2^`exponent`.
fn with_small_inputs_scaled(
    b: &mut dyn Builder,
    x: NodeId,
    limit: i32,
    exponent: i64,
    root_of: fn(&mut dyn Builder, NodeId) -> NodeId,
) -> NodeId {
    let is_small = is_below(b, x, 2f64.powi(limit));
    let scaled = scale_if(b, is_small, x, exponent);
    let root = root_of(b, scaled);
    scale_if(b, is_small, root, -exponent / 2)
}

/// The approximate root or one of its neighbours, whichever the signs of the residuals pick. For a zero or an infinite
/// `x` each test fails or picks a neighbour that the last step drops.
fn best_of_three(b: &mut dyn Builder, x: NodeId) -> NodeId {
    let estimate = b.unary(Helper::Root.op(), x);
    let bits = b.bitcast(estimate, ValueType::I32);
    let zero = b.constant(ValueType::F32, 0);
    let mut root = estimate;
    for (step, is_better) in [(-1, FloatPredicate::Ole), (1, FloatPredicate::Ogt)] {
        let neighbour = b.binary_constant(Op::Add, bits, step);
        let neighbour = b.bitcast(neighbour, ValueType::F32);
        let error = residual(b, neighbour, estimate, x);
        let wins = b.compare_floats(is_better, error, zero);
        root = b.select(wins, neighbour, root);
    }
    keep_own_roots(b, x, root)
}

/// One step of Goldschmidt's iteration on the root and half its reciprocal, then Newton steps on the root.
fn goldschmidt(b: &mut dyn Builder, x: NodeId, corrections: u32) -> NodeId {
    let estimate = b.unary(Helper::ReciprocalRoot.op(), x);
    let root = b.binary(Op::FMul, x, estimate);
    let half_reciprocal = multiply_by(b, estimate, 0.5);
    let half = b.float_constant(b.type_of(x), 0.5);
    let error = residual(b, half_reciprocal, root, half);
    let mut root = fma(b, root, error, root);
    let half_reciprocal = fma(b, half_reciprocal, error, half_reciprocal);
    for _ in 0..corrections {
        let error = residual(b, root, root, x);
        root = fma(b, error, half_reciprocal, root);
    }
    keep_own_roots(b, x, root)
}

fn keep_own_roots(b: &mut dyn Builder, x: NodeId, root: NodeId) -> NodeId {
    let is_own_root = b.node(Op::IsFpClass(OWN_ROOTS), ValueType::I1, &[x]);
    b.select(is_own_root, x, root)
}
