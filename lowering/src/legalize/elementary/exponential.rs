//! Exponentials, powers and the hyperbolic tangent.

use std::f64::consts::LOG2_E;

use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, Une, Uno};

use super::{Formula, ROUNDER, Term, split};

/// (tanh x - x) / x³ as a polynomial in x², for x up to [`TANH_SERIES_LIMIT`].
const TANH_SERIES: [f64; 4] = [-0.333_325_98, 0.133_131_27, -0.052_212_23, 0.015_613_2];
/// From here on the formula with an exponential cancels too little to matter.
const TANH_SERIES_LIMIT: f64 = 0.6;
/// Below this an approximate tanh x is x.
const TANH_LINEAR_LIMIT: f64 = 1.0 / 64.0;

impl Formula<'_, '_> {
    pub(super) fn exponential(&mut self, x: NodeId, log2_of_base: f64) -> NodeId {
        if self.is_approximate {
            let exponent = self.mul(x, log2_of_base);
            return self.call(Op::FExp2, exponent);
        }
        let (high, low) = split(log2_of_base);
        self.power_of_two(x, high, low)
    }

    /// 2^(x (high + low)). The product is taken less a whole number, so that a large one loses no bits.
    pub(super) fn power_of_two(&mut self, x: NodeId, high: impl Term, low: impl Term) -> NodeId {
        let (rest, scale) = self.split_product(x, high);
        let rest = self.fma(x, low, rest);
        self.scaled_power_of_two(rest, scale)
    }

    /// x y - n and 2^(n - 1), where n is the whole number from -125 to 128 that is nearest to x y.
    ///
    /// Beyond those limits the difference grows, and its own power of two underflows or overflows as the result must.
    fn split_product(&mut self, x: NodeId, y: impl Term) -> (NodeId, NodeId) {
        const BIASED_ROUNDER: f64 = ROUNDER + 126.0;
        let biased = self.fma(x, y, BIASED_ROUNDER);
        let biased = self.binary(Op::FMaxNum, biased, BIASED_ROUNDER - 125.0);
        let biased = self.binary(Op::FMinNum, biased, BIASED_ROUNDER + 128.0);
        let minus_whole = self.sub(BIASED_ROUNDER, biased);
        let exponent_field = self.bits(biased);
        let scale = self.b.binary_constant(Op::Shl, exponent_field, 23);
        (self.fma(x, y, minus_whole), self.float(scale))
    }

    /// 2^(rest + 1) scale
    fn scaled_power_of_two(&mut self, rest: NodeId, scale: NodeId) -> NodeId {
        let power = self.unary(Op::FExp2Flush, rest);
        let doubled = self.add(power, power);
        self.mul(doubled, scale)
    }

    /// 1 - 2 / (e^2|x| + 1), or near zero a series, with the sign of `x`.
    pub(super) fn hyperbolic_tangent(&mut self, x: NodeId) -> NodeId {
        let magnitude = self.unary(Op::FAbs, x);
        let exponent = self.mul(magnitude, 2.0 * LOG2_E);
        let power = self.unary(Op::FExp2Flush, exponent);
        let divisor = self.add(power, 1.0);
        let reciprocal = self.unary(Op::FRcpFlush, divisor);
        let far = self.fma(reciprocal, -2.0, 1.0);
        let (near, limit) = if self.is_approximate {
            (magnitude, TANH_LINEAR_LIMIT)
        } else {
            (self.odd_series(magnitude, &TANH_SERIES), TANH_SERIES_LIMIT)
        };
        let is_far = self.compare(Oge, magnitude, limit);
        let result = self.select(is_far, far, near);
        self.binary(Op::FCopySign, result, x)
    }

    /// 2^(y log2 |x|), with C's special cases.
    pub(super) fn power(&mut self, x: NodeId, y: NodeId) -> NodeId {
        // x^0 and 1^y are 1 even for a NaN, so both become 1^0.
        let magnitude = self.unary(Op::FAbs, x);
        let is_zeroth = self.compare(Oeq, y, 0.0);
        let base = self.select(is_zeroth, 1.0, magnitude);
        let is_of_one = self.compare(Oeq, base, 1.0);
        let exponent = self.select(is_of_one, 0.0, y);
        let result = if self.is_approximate {
            let logarithm = self.call(Op::FLog2, base);
            let product = self.mul(exponent, logarithm);
            self.call(Op::FExp2, product)
        } else {
            self.power_of_magnitude(base, exponent)
        };
        if magnitude == x {
            result
        } else {
            self.with_sign_of_power(result, x, y)
        }
    }

    fn power_of_magnitude(&mut self, base: NodeId, exponent: NodeId) -> NodeId {
        let (high, low) = self.extended_logarithm(base);
        let (coarse, scale) = self.split_product(exponent, high);
        let fine = self.fma(exponent, low, coarse);
        // Where either factor is infinite, the low part has no meaning.
        let is_spoilt = self.compare(Uno, fine, fine);
        let rest = self.select(is_spoilt, coarse, fine);
        self.scaled_power_of_two(rest, scale)
    }

    /// An odd power keeps the sign of `x`. A finite negative number has no power that is not whole.
    fn with_sign_of_power(&mut self, magnitude: NodeId, x: NodeId, y: NodeId) -> NodeId {
        let half = self.mul(y, 0.5);
        let pairs = self.unary(Op::FTrunc, half);
        let remainder = self.fma(pairs, -2.0, y);
        let remainder = self.unary(Op::FAbs, remainder);
        let is_odd = self.compare(Oeq, remainder, 1.0);
        let signed = self.binary(Op::FCopySign, magnitude, x);
        let result = self.select(is_odd, signed, magnitude);

        let whole = self.unary(Op::FTrunc, y);
        let tests = [
            self.compare(Une, whole, y),
            self.compare(Olt, x, 0.0),
            self.compare(Ogt, x, f64::NEG_INFINITY),
        ];
        let is_invalid = tests[1..]
            .iter()
            .fold(tests[0], |all, &test| self.b.binary(Op::And, all, test));
        self.select(is_invalid, f64::NAN, result)
    }
}
