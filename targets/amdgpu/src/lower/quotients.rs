//! Floating-point division from the approximate reciprocal: of halves, and where the flags or the options allow that.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op, float_bits};
use warpwave_core::ir::{Flags, FloatPredicate};
use warpwave_core::target::Lowered;

use super::{fma, residual, roots};
use crate::intrinsics::Helper;

pub(super) fn divide(b: &mut dyn Builder, x: NodeId, y: NodeId, flags: Flags) -> Lowered {
    let ty = b.type_of(x);
    let is_reciprocal = b.dag().constant(x) == Some(float_bits(ty, 1.0));
    let may_be_inexact =
        flags.contains(Flags::LOW_PRECISION) || !b.context().options.precise_division;
    let takes_reciprocal = match ty {
        ValueType::F16 => flags.intersects(Flags::APPROXIMATE | Flags::ALLOW_RECIPROCAL),
        ValueType::F32 => {
            flags.contains(Flags::APPROXIMATE)
                || may_be_inexact && is_reciprocal && b.context().denormals.flush_f32
        }
        _ => false,
    };
    match ty {
        _ if takes_reciprocal => {
            let reciprocal = match approximate_radicand(b, y) {
                Some(square) => b.unary(Helper::ReciprocalRoot.op(), square),
                None => b.unary(Helper::Reciprocal.op(), y),
            };
            let fuses = flags & Flags::ALLOW_CONTRACT;
            Lowered::Replace(if is_reciprocal {
                reciprocal
            } else {
                b.node_with(Op::FMul, ty, &[x, reciprocal], fuses)
            })
        }
        ValueType::F16 if is_reciprocal => Lowered::Replace(invert_half(b, y)),
        ValueType::F16 => Lowered::Replace(divide_halves(b, x, y)),
        ValueType::F32 if may_be_inexact => Lowered::Replace(divide_mantissas(b, x, y)),
        ValueType::F64 if flags.contains(Flags::APPROXIMATE | Flags::NO_INFINITIES) => {
            Lowered::Replace(divide_finite_doubles(b, x, y, is_reciprocal))
        }
        _ => Lowered::Keep,
    }
}

/// What a value is the square root of, if that need not be correctly rounded.
fn approximate_radicand(b: &dyn Builder, root: NodeId) -> Option<NodeId> {
    let dag = b.dag();
    let is_approximate = dag[root].op == Helper::Root.op()
        || dag[root].op == Op::FSqrt && dag[root].flags.contains(Flags::APPROXIMATE);
    is_approximate.then(|| dag.operand(root, 0))
}

/// Correctly rounded, since the hardware errs by one unit of `f32` at most, and no reciprocal lies that near a tie.
fn invert_half(b: &mut dyn Builder, y: NodeId) -> NodeId {
    let y = b.node(Op::FpExtend, ValueType::F32, &[y]);
    let reciprocal = b.unary(Helper::Reciprocal.op(), y);
    b.node(Op::FpRound, ValueType::F16, &[reciprocal])
}

/// Correctly rounded. A quotient of halves is a tie, or lies at least 2^-23 of itself from one, and one of Newton's steps
/// in `f32` comes nearer than that. Nothing on the way can be subnormal.
fn divide_halves(b: &mut dyn Builder, x: NodeId, y: NodeId) -> NodeId {
    let [x, y] = [x, y].map(|id| b.node(Op::FpExtend, ValueType::F32, &[id]));
    let reciprocal = b.unary(Helper::Reciprocal.op(), y);
    let estimate = b.binary(Op::FMul, x, reciprocal);
    let negated = b.unary(Op::FNeg, y);
    let error = fma(b, negated, estimate, x);
    let refined = fma(b, error, reciprocal, estimate);
    // With a zero or an infinity the estimate is right, and the error is zero or a NaN.
    let zero = b.float_constant(ValueType::F32, 0.0);
    let is_inexact = b.compare_floats(FloatPredicate::One, error, zero);
    let quotient = b.select(is_inexact, refined, estimate);
    b.node(Op::FpRound, ValueType::F16, &[quotient])
}

/// The estimate has 23 bits, and each of Newton's steps doubles them: one on the reciprocal, and one on the quotient.
fn divide_finite_doubles(b: &mut dyn Builder, x: NodeId, y: NodeId, is_reciprocal: bool) -> NodeId {
    let times_x = |b: &mut dyn Builder, factor| match is_reciprocal {
        true => factor,
        false => b.binary(Op::FMul, x, factor),
    };
    if let Some(square) = roots::radicand_of_double(b, y) {
        let reciprocal = roots::reciprocal_of_double(b, square);
        return times_x(b, reciprocal);
    }
    let one = b.float_constant(ValueType::F64, 1.0);
    let estimate = b.unary(Helper::Reciprocal.op(), y);
    let error = residual(b, y, estimate, one);
    let reciprocal = fma(b, error, estimate, estimate);
    let quotient = times_x(b, reciprocal);
    let error = residual(b, y, quotient, x);
    fma(b, error, reciprocal, quotient)
}

/// Within 2.5 units in the last place. Dividing the mantissas keeps the reciprocal from being subnormal.
pub(super) fn divide_mantissas(b: &mut dyn Builder, x: NodeId, y: NodeId) -> NodeId {
    let [x_mantissa, y_mantissa] = [x, y].map(|id| b.unary(Op::FrexpMantissa, id));
    let [x_exponent, y_exponent] =
        [x, y].map(|id| b.node(Op::FrexpExponent, ValueType::I32, &[id]));
    let reciprocal = b.unary(Helper::Reciprocal.op(), y_mantissa);
    let quotient = b.binary(Op::FMul, x_mantissa, reciprocal);
    let exponent = b.binary(Op::Sub, x_exponent, y_exponent);
    b.binary(Op::FLdexp, quotient, exponent)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_reciprocal_of_a_half_is_within_a_unit_of_a_tie() {
        for mantissa in 1025..2048 {
            let in_units = 2f64.powi(34) / f64::from(mantissa);
            // The reciprocal of a large half is subnormal, and loses up to two more bits.
            for spacing in [13, 14, 15].map(|lost_bits| 2f64.powi(lost_bits)) {
                let from_tie = (in_units % spacing - spacing / 2.0).abs();
                assert!(from_tie > 1.0, "{mantissa}");
            }
        }
    }
}
