//! Logarithms.

use std::f64::consts::LOG2_E;

use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::FloatPredicate::Olt;
use warpwave_core::value_type::names::I32;

use super::{Formula, split};

/// log2(1 + f) / f, for 1 + f from √½ to √2.
const LOG2_SERIES: [f64; 9] = [
    std::f32::consts::LOG2_E as f64,
    -0.721_347_4,
    0.480_909,
    -0.360_700_64,
    0.287_952_36,
    -0.239_012_17,
    0.215_489_9,
    -0.206_813_9,
    0.125_853,
];
/// (atanh s - s) 2 log2(e) / s³ as a polynomial in s², for s up to (√2 - 1) / (√2 + 1).
const ATANH_SERIES: [f64; 3] = [0.961_798_3, 0.576_749_44, 0.431_090_86];

impl Formula<'_, '_> {
    pub(super) fn logarithm(&mut self, x: NodeId, log_of_two: f64) -> NodeId {
        let binary = self.call(Op::FLog2, x);
        if self.is_approximate {
            return self.mul(binary, log_of_two);
        }
        let (high, low) = split(log_of_two);
        let correction = self.mul(binary, low);
        self.fma(binary, high, correction)
    }

    /// For hardware whose own logarithm has only an absolute bound near 1.
    pub(super) fn binary_logarithm(&mut self, x: NodeId) -> NodeId {
        let (exponent, fraction) = self.split_around_one(x);
        let quotient = self.polynomial(fraction, &LOG2_SERIES);
        self.fma(fraction, quotient, exponent)
    }

    /// e and f such that x = 2^e (1 + f), with 1 + f from √½ to √2.
    ///
    /// e comes from the hardware's logarithm, so it is the infinity or the NaN that a special `x` must give. f is
    /// finite unless e is NaN.
    fn split_around_one(&mut self, x: NodeId) -> (NodeId, NodeId) {
        const FRACTION_BITS: i32 = 23;
        let keeps_subnormals = !self.b.context.denormals.flush_f32;
        let is_subnormal =
            keeps_subnormals.then(|| self.compare(Olt, x, f64::from(f32::MIN_POSITIVE)));
        let normal = is_subnormal.map_or(x, |is_subnormal| {
            let raised = self.mul(x, 2f64.powi(FRACTION_BITS));
            self.select(is_subnormal, raised, x)
        });
        let estimate = self.unary(Op::FLog2Flush, normal);
        let exponent = self.unary(Op::FRint, estimate);
        let whole = self.b.node(Op::FpToSiSat, I32, &[exponent]);
        let field = self.b.binary_constant(Op::Shl, whole, FRACTION_BITS.into());
        let bits = self.bits(normal);
        let mantissa = self.b.binary(Op::Sub, bits, field);
        let mantissa = self.float(mantissa);
        let exponent = is_subnormal.map_or(exponent, |is_subnormal| {
            let lowered = self.sub(exponent, f64::from(FRACTION_BITS));
            self.select(is_subnormal, lowered, exponent)
        });
        (exponent, self.sub(mantissa, 1.0))
    }

    /// log2 x to about 30 bits, as a sum of two numbers. If the first is infinite, the second is NaN.
    ///
    /// log2(1 + f) = 2 log2(e) atanh s, where s = f / (2 + f). The series' first term needs s and its factor in two
    /// parts each. The others are under 1% of it.
    pub(super) fn extended_logarithm(&mut self, x: NodeId) -> (NodeId, NodeId) {
        let (factor, factor_low) = split(2.0 * LOG2_E);
        let (exponent, fraction) = self.split_around_one(x);
        let divisor = self.add(fraction, 2.0);
        let reciprocal = self.unary(Op::FRcpFlush, divisor);
        let s = self.mul(fraction, reciprocal);
        let minus_s = self.unary(Op::FNeg, s);
        let residual = self.fma(s, -2.0, fraction);
        let residual = self.fma(minus_s, fraction, residual);
        let s_low = self.mul(residual, reciprocal);

        let leading = self.fma(s, factor, exponent);
        let lost = self.sub(exponent, leading);
        let lost = self.fma(s, factor, lost);
        let square = self.mul(s, s);
        let slope = self.fma(square, factor, factor);
        let small = self.fma(s_low, slope, lost);
        let series = self.polynomial(square, &ATANH_SERIES);
        let series = self.fma(square, series, factor_low);
        let small = self.fma(s, series, small);
        // An infinite exponent has made it NaN, which this turns into a number.
        let small = self.binary(Op::FMaxNum, small, -1.0);

        let high = self.add(leading, small);
        let unabsorbed = self.sub(leading, high);
        (high, self.add(small, unabsorbed))
    }
}
