//! The sine, the cosine and the tangent.
//!
//! Each takes a whole number of periods from |x| and evaluates one odd polynomial on the rest. A DAG cannot branch, so
//! every `x` takes the reduction that suits the largest: that of Payne and Hanek ("Radian reduction for trigonometric
//! functions", 1983).

use std::f64::consts::{FRAC_PI_2, PI};

use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::IntPredicate::{Ne, Ult};
use warpwave_core::value_type::names::{F16, F32, I32, I64};

use super::{Formula, ROUNDER, split};

/// (sin r - r) / r³ as a polynomial in r², for r up to a little over π/2.
const SINE_SERIES: [f64; 4] = [
    -0.166_666_6,
    0.008_333_067,
    -0.000_198_095_54,
    2.605_465_6e-6,
];
/// (tan r - r) / r³ as a polynomial in r², for r up to 1.
const TANGENT_SERIES: [f64; 8] = [
    0.333_331_5,
    0.133_391_68,
    0.053_341_404,
    0.025_082_516,
    -6.597_761e-5,
    0.017_578_227,
    -0.010_455_6,
    0.005_203_954,
];

/// 2/π with 200 bits after the point, highest word first.
const TWO_OVER_PI: [u32; 7] = [
    0xa2,
    0xf983_6e4e,
    0x4415_29fc,
    0x2757_d1f5,
    0x34dd_c0db,
    0x6295_993c,
    0x4390_41fe,
];

/// One half, in the high word of a number of steps. That word has one bit before the point.
const HALF_STEP: i64 = 1 << 30;

/// What is taken from |x|, a whole number of times.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// π, which negates the sine.
    HalfTurn,
    /// The same, from |x| + π/2.
    HalfTurnFromTop,
    /// π/2, which makes the tangent the negated cotangent.
    QuarterTurn,
}

impl Step {
    fn radians(self) -> f64 {
        if self == Step::QuarterTurn {
            FRAC_PI_2
        } else {
            PI
        }
    }

    /// The steps in a radian, with 199 bits after the point.
    fn per_radian(self) -> [u32; 7] {
        let shift = if self == Step::QuarterTurn { 1 } else { 2 };
        std::array::from_fn(|index| {
            let above = index.checked_sub(1).map_or(0, |above| TWO_OVER_PI[above]);
            above << (32 - shift) | TWO_OVER_PI[index] >> shift
        })
    }
}

struct Reduced {
    /// At most half a step, or at most 1 for the tangent. It is NaN if `x` is not finite.
    rest: NodeId,
    /// An integer: the sign bit if the number of steps is odd, and else zero.
    parity: NodeId,
}

impl Formula<'_, '_> {
    pub(super) fn sine(&mut self, x: NodeId) -> NodeId {
        let Reduced { rest, parity } = self.reduce(x, Step::HalfTurn);
        let sine = self.odd_series(rest, &SINE_SERIES);
        let sign = self.sign_of(x);
        let sign = self.b.binary(Op::Xor, sign, parity);
        self.flip(sine, sign)
    }

    pub(super) fn cosine(&mut self, x: NodeId) -> NodeId {
        let Reduced { rest, parity } = self.reduce(x, Step::HalfTurnFromTop);
        let sine = self.odd_series(rest, &SINE_SERIES);
        self.flip(sine, parity)
    }

    pub(super) fn tangent(&mut self, x: NodeId) -> NodeId {
        if self.is_approximate {
            let [sine, cosine] = [Op::FSin, Op::FCos].map(|op| self.call(op, x));
            let secant = self.unary(Op::FRcpFlush, cosine);
            return self.mul(sine, secant);
        }
        let Reduced { rest, parity } = self.reduce(x, Step::QuarterTurn);
        let tangent = self.odd_series(rest, &TANGENT_SERIES);
        let cotangent = self.unary(Op::FRcpFlush, tangent);
        let is_odd = self.b.compare_constant(Ne, parity, 0);
        let result = self.select(is_odd, cotangent, tangent);
        let sign = self.sign_of(x);
        let sign = self.b.binary(Op::Xor, sign, parity);
        self.flip(result, sign)
    }

    fn reduce(&mut self, x: NodeId, step: Step) -> Reduced {
        let magnitude = self.unary(Op::FAbs, x);
        let narrow = self.b.dag.as_unary(x, Op::FpExtend);
        if narrow.is_some_and(|narrow| self.b.type_of(narrow) == F16) {
            return self.reduce_half(magnitude, step);
        }
        let bits = self.bits(magnitude);
        let exponent = self.b.binary_constant(Op::Srl, bits, 23);
        let exponent = self.b.binary_constant(Op::Sub, exponent, 127);
        let large = self.reduce_large(bits, exponent, step);

        // What remains is below 1, or is not finite and becomes NaN here.
        let mut small = self.fma(magnitude, 0.0, magnitude);
        if step == Step::HalfTurnFromTop {
            small = self.sub(FRAC_PI_2, small);
        }
        let is_large = self.b.compare_constant(Ult, exponent, 128);
        let even = self.b.constant(I32, 0);
        Reduced {
            rest: self.select(is_large, large.rest, small),
            parity: self.b.select(is_large, large.parity, even),
        }
    }

    /// Cody and Waite's reduction, which is enough for a number that came from an `f16`.
    fn reduce_half(&mut self, magnitude: NodeId, step: Step) -> Reduced {
        let phase = if step == Step::HalfTurnFromTop {
            0.5
        } else {
            0.0
        };
        let steps = self.fma(magnitude, step.radians().recip(), phase);
        let rounded = self.add(steps, ROUNDER);
        let mut minus_steps = self.sub(ROUNDER, rounded);
        if phase != 0.0 {
            minus_steps = self.add(minus_steps, phase);
        }
        let (high, low) = split(step.radians());
        let (middle, low) = split(low);
        let rest = [high, middle, low]
            .into_iter()
            .fold(magnitude, |rest, part| self.fma(minus_steps, part, rest));
        let count = self.bits(rounded);
        let parity = self.b.binary_constant(Op::Shl, count, 31);
        Reduced { rest, parity }
    }

    /// For an exponent from 0 to 127, multiplies the significand by the 96 bits of 1 / step that matter: higher ones
    /// add only even numbers of steps. The 64 bits that are kept leave 32 after the worst cancellation.
    fn reduce_large(&mut self, bits: NodeId, exponent: NodeId, step: Step) -> Reduced {
        let [top, middle, bottom] = self.window(step.per_radian(), exponent);
        let b = &mut *self.b;
        let fraction = b.binary_constant(Op::And, bits, (1 << 23) - 1);
        let significand = b.binary_constant(Op::Or, fraction, 1 << 23);
        let carried = b.binary(Op::MulHu, significand, bottom);
        let [wide, middle, carried] =
            [significand, middle, carried].map(|word| b.node(Op::ZeroExtend, I64, &[word]));
        let product = b.binary(Op::Mul, wide, middle);
        let sum = b.binary(Op::Add, product, carried);
        let (low, high) = b.halves(sum);
        let top = b.binary(Op::Mul, significand, top);
        let mut high = b.binary(Op::Add, top, high);
        if step == Step::HalfTurnFromTop {
            high = b.binary_constant(Op::Add, high, HALF_STEP);
        }

        // Without the nearest whole number of steps, the high word is signed.
        let rounded = b.binary_constant(Op::Add, high, HALF_STEP);
        let parity = b.binary_constant(Op::And, rounded, i32::MIN.into());
        let high = b.binary(Op::Xor, high, parity);
        let high = b.node(Op::SiToFp, F32, &[high]);
        let low = b.node(Op::UiToFp, F32, &[low]);
        let low = self.mul(low, step.radians() * 2f64.powi(-63));
        let rest = self.fma(high, step.radians() * 2f64.powi(-31), low);
        Reduced { rest, parity }
    }

    /// Three words of `table`, which start `offset + 1` bits into it. The offset counts modulo 128.
    fn window(&mut self, table: [u32; 7], offset: NodeId) -> [NodeId; 3] {
        let b = &mut *self.b;
        let mut words = table.map(|word| b.constant(I32, word.into()));
        for (distance, kept) in [(2, 5), (1, 4)] {
            let bit = b.binary_constant(Op::And, offset, 32 * distance as i64);
            let moves = b.compare_constant(Ne, bit, 0);
            for index in 0..kept {
                words[index] = b.select(moves, words[index + distance], words[index]);
            }
        }
        let back = b.not(offset);
        std::array::from_fn(|index| b.node(Op::Fshr, I32, &[words[index], words[index + 1], back]))
    }
}
