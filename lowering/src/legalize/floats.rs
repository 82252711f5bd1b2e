//! Floating-point operations that the target lacks.

use smallvec::SmallVec;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, One, Uno};
use warpwave_core::ir::{Flags, IntPredicate};
use warpwave_core::target::{Action, Request};
use warpwave_core::{Error, ValueType};

use super::elementary;
use crate::builder::DagBuilder;

fn exponent_bias(ty: ValueType) -> i64 {
    (ty.sign_mask() >> (ty.fraction_bits() + 1)) as i64 - 1
}

fn infinity_bits(ty: ValueType) -> i64 {
    (2 * exponent_bias(ty) + 1) << ty.fraction_bits()
}

impl DagBuilder<'_> {
    /// An operation on the floating-point register `key` whose row says Promote or Expand.
    pub(super) fn rewrite_float(
        &mut self,
        request: Request<'_>,
        action: Action,
        key: ValueType,
    ) -> Option<NodeId> {
        use Op::*;
        let (op, x) = (request.op, request.operands[0]);
        let has = |op: Op| self.tables.is_legal(op.opcode(), key);
        Some(match op {
            // These never look at the number, and a detour through a wider format would quiet a NaN.
            FNeg | FAbs | FCopySign | Select => self.on_bits(request, key.to_int()),
            IsFpClass(classes) => self.test_classes(x, classes),
            FNearbyInt => self.unary(FRint, x),
            FSub if has(FAdd) => self.subtract_by_adding(request),
            FMinimum | FMaximum | FMinimumNum | FMaximumNum
                if action == Action::Expand && has(FMinNum) =>
            {
                self.ordered_extreme(request)
            }
            FCanonicalize => {
                let one = self.float_constant(key, 1.0);
                self.binary(FMul, x, one)
            }
            FRound if action == Action::Expand && has(FTrunc) => {
                return self.expand_float(request, key);
            }
            _ if key.bits() == 16 => self.promote_float(request, key),
            _ => return self.expand_float(request, key),
        })
    }

    /// A single has over twice the precision of either 16-bit format, so rounding twice is harmless. Only `Fma` needs more.
    fn promote_float(&mut self, request: Request<'_>, narrow: ValueType) -> NodeId {
        let Request {
            op,
            ty,
            operands,
            mut flags,
        } = request;
        if elementary::approximation_suits_16_bits(op) {
            flags |= Flags::APPROXIMATE;
        }
        let wide = if op == Op::Fma {
            ValueType::F64
        } else {
            ValueType::F32
        };
        let widen = |&x: &NodeId| {
            if self.type_of(x) == narrow {
                self.node(Op::FpExtend, wide, &[x])
            } else {
                x
            }
        };
        let operands: SmallVec<[NodeId; 3]> = operands.iter().map(widen).collect();
        let result = match (op, &operands[..]) {
            (Op::Fma, &[x, y, z]) if narrow == ValueType::BF16 => {
                let product = self.binary(Op::FMul, x, y);
                self.add_rounding_to_odd(product, z)
            }
            (_, &[x])
                if narrow == ValueType::F16
                    && let Some(power) = elementary::exponential_for_half(self, op, x) =>
            {
                power
            }
            _ => self.node_with(op, if ty == narrow { wide } else { ty }, &operands, flags),
        };
        if ty == narrow {
            self.node(Op::FpRound, ty, &[result])
        } else {
            result
        }
    }

    /// The error of the sum comes from Knuth's TwoSum.
    fn add_rounding_to_odd(&mut self, x: NodeId, y: NodeId) -> NodeId {
        let sum = self.binary(Op::FAdd, x, y);
        let y_part = self.binary(Op::FSub, sum, x);
        let x_part = self.binary(Op::FSub, sum, y_part);
        let (x_error, y_error) = (
            self.binary(Op::FSub, x, x_part),
            self.binary(Op::FSub, y, y_part),
        );
        let (error, zero) = (
            self.binary(Op::FAdd, x_error, y_error),
            self.constant(self.type_of(x), 0),
        );
        let direction = self.binary(Op::FMul, error, sum);
        let (overshot, is_inexact) = (
            self.compare_floats(Olt, direction, zero),
            self.compare_floats(One, error, zero),
        );
        self.make_odd(sum, overshot, is_inexact)
    }

    pub(super) fn subtract_by_adding(&mut self, request: Request<'_>) -> NodeId {
        let negated = self.unary(Op::FNeg, request.operands[1]);
        self.node_with(
            Op::FAdd,
            request.ty,
            &[request.operands[0], negated],
            request.flags,
        )
    }

    fn expand_float(&mut self, request: Request<'_>, ty: ValueType) -> Option<NodeId> {
        use Op::*;
        let Request {
            op,
            operands,
            flags,
            ..
        } = request;
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        Some(match op {
            FMinNum | FMaxNum | FMinimum | FMaximum | FMinimumNum | FMaximumNum => {
                self.ordered_extreme(request)
            }
            FRound => {
                let whole = self.unary(FTrunc, x);
                let fraction = self.binary(FSub, x, whole);
                let (fraction, half) = (self.unary(FAbs, fraction), self.float_constant(ty, 0.5));
                let (rounds_away, one, zero) = (
                    self.compare_floats(Oge, fraction, half),
                    self.float_constant(ty, 1.0),
                    self.constant(ty, 0),
                );
                let step = self.select(rounds_away, one, zero);
                let step = self.binary(FCopySign, step, x);
                self.binary(FAdd, whole, step)
            }
            FFloor | FCeil => {
                let (whole, step) = (
                    self.unary(FTrunc, x),
                    self.float_constant(ty, if op == FFloor { -1.0 } else { 1.0 }),
                );
                let (fell_short, stepped) = (
                    self.compare_floats(if op == FFloor { Ogt } else { Olt }, whole, x),
                    self.binary(FAdd, whole, step),
                );
                self.select(fell_short, stepped, whole)
            }
            // Preparation has expanded every `frem` that must be exact.
            FRem => {
                let quotient = self.node_with(FDiv, ty, operands, flags);
                let whole = self.unary(FTrunc, quotient);
                let negated = self.unary(FNeg, whole);
                let mut rest = self.node(Fma, ty, &[negated, y, x]);
                if !flags.contains(Flags::NO_INFINITIES) {
                    // Zero times an infinite divisor would be NaN.
                    let zero = self.constant(ty, 0);
                    let is_smaller = self.compare_floats(Oeq, whole, zero);
                    rest = self.select(is_smaller, x, rest);
                }
                if flags.contains(Flags::NO_SIGNED_ZEROS) {
                    rest
                } else {
                    self.binary(FCopySign, rest, x)
                }
            }
            FSin | FCos | FTan | FTanh | FExp | FExp2 | FExp10 | FLog | FLog2 | FLog10 | FPow => {
                elementary::expand(self, request).unwrap_or_else(|| {
                    let name = op.opcode().to_string()[1..].to_lowercase();
                    let processor = self.context.target.processor();
                    let message =
                        format!("{processor} has no llvm.{name}.{ty}; call a math library");
                    self.fail(Error::unsupported(message), ty)
                })
            }
            FLdexp => self.scale_by_power_of_two(x, y),
            FrexpMantissa => self.split_exponent(x).0,
            FrexpExponent => self.split_exponent(x).1,
            _ => return None,
        })
    }

    /// Any of the six minima and maxima.
    fn ordered_extreme(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op,
            ty,
            operands: &[mut x, mut y],
            flags,
        } = request
        else {
            unreachable!("an extreme has two operands")
        };
        let is_minimum = matches!(op, Op::FMinNum | Op::FMinimum | Op::FMinimumNum);
        let (propagates, has_nans) = (
            matches!(op, Op::FMinimum | Op::FMaximum),
            !flags.contains(Flags::NO_NANS),
        );
        if has_nans && !propagates {
            let (x_is_nan, y_is_nan) = (
                self.compare_floats(Uno, x, x),
                self.compare_floats(Uno, y, y),
            );
            (x, y) = (self.select(x_is_nan, y, x), self.select(y_is_nan, x, y));
        }
        let [plain, ordering] = match is_minimum {
            true => [Op::FMinNum, Op::FMinimumNum],
            false => [Op::FMaxNum, Op::FMaximumNum],
        };
        let orders_zeros = propagates && self.tables.is_legal(ordering.opcode(), ty);
        let mut result = if orders_zeros {
            // With a NaN its result is not used.
            self.node_with(ordering, ty, &[x, y], Flags::NO_NANS)
        } else if op != plain && self.tables.is_legal(plain.opcode(), ty) {
            self.binary(plain, x, y)
        } else {
            let takes_first = self.compare_floats(if is_minimum { Olt } else { Ogt }, x, y);
            self.select(takes_first, x, y)
        };
        let is_nonzero = |id: NodeId| {
            self.dag
                .constant(id)
                .is_some_and(|bits| bits & !ty.sign_mask() != 0)
        };
        if op != plain
            && !orders_zeros
            && !flags.contains(Flags::NO_SIGNED_ZEROS)
            && !is_nonzero(x)
            && !is_nonzero(y)
        {
            let merged = self.break_tie(is_minimum, x, y);
            let (is_tie, merged) = (self.compare_floats(Oeq, x, y), self.bitcast(merged, ty));
            result = self.select(is_tie, merged, result);
        }
        if has_nans && propagates {
            let (is_nan, nan) = (
                self.compare_floats(Uno, x, y),
                self.float_constant(ty, f64::NAN),
            );
            result = self.select(is_nan, nan, result);
        }
        result
    }

    /// The bits of the lesser or the greater of two numbers that compare equal.
    fn break_tie(&mut self, is_minimum: bool, x: NodeId, y: NodeId) -> NodeId {
        let (x, y, mode) = (
            self.as_integer(x),
            self.as_integer(y),
            self.context.denormals,
        );
        // They differ at most in the sign of zero, unless subnormal numbers count as zeros.
        if !mode.flush_f32 && !mode.flush_other {
            return self.binary(if is_minimum { Op::Or } else { Op::And }, x, y);
        }
        let signs = self.binary(Op::Or, x, y);
        let has_negative = self.compare_constant(IntPredicate::Slt, signs, 0);
        let (smaller, larger) = (self.binary(Op::UMin, x, y), self.binary(Op::UMax, x, y));
        if is_minimum {
            self.select(has_negative, larger, smaller)
        } else {
            self.select(has_negative, smaller, larger)
        }
    }

    /// 2^`exponent`, for an `i32` in the normal range.
    pub(super) fn power_of_two(&mut self, ty: ValueType, exponent: NodeId) -> NodeId {
        let biased = self.binary_constant(Op::Add, exponent, exponent_bias(ty));
        let biased = self.resize(Op::ZeroExtend, biased, ty.to_int());
        let bits = self.binary_constant(Op::Shl, biased, ty.fraction_bits().into());
        self.bitcast(bits, ty)
    }

    /// Three factors reach any exponent. The early ones stop short of the subnormals, so only the last rounds.
    fn scale_by_power_of_two(&mut self, mut x: NodeId, mut exponent: NodeId) -> NodeId {
        let ty = self.type_of(x);
        let (largest, smallest) = (exponent_bias(ty), 1 - exponent_bias(ty));
        let safe_fall = smallest + i64::from(ty.fraction_bits()) + 1;
        for _ in 0..2 {
            let mut step = self.constant(ValueType::I32, 0);
            for (predicate, limit, by) in [
                (IntPredicate::Sgt, largest, largest),
                (IntPredicate::Slt, smallest, safe_fall),
            ] {
                let (is_beyond, by) = (
                    self.compare_constant(predicate, exponent, limit),
                    self.signed_constant(ValueType::I32, by),
                );
                step = self.select(is_beyond, by, step);
            }
            let factor = self.power_of_two(ty, step);
            (x, exponent) = (
                self.binary(Op::FMul, x, factor),
                self.binary(Op::Sub, exponent, step),
            );
        }
        exponent = self.binary_constant(Op::SMin, exponent, largest);
        exponent = self.binary_constant(Op::SMax, exponent, smallest);
        let factor = self.power_of_two(ty, exponent);
        self.binary(Op::FMul, x, factor)
    }

    /// `frexp`: zeros, infinities and NaNs come back as they are, with an exponent of 0.
    fn split_exponent(&mut self, x: NodeId) -> (NodeId, NodeId) {
        const SUBNORMAL: u16 = 0x090;
        const NORMAL_OR_SUBNORMAL: u16 = 0x198;
        let (ty, fraction_bits) = (self.type_of(x), i64::from(self.type_of(x).fraction_bits()));
        let (is_subnormal, scale) = (
            self.test_classes(x, SUBNORMAL),
            self.float_constant(ty, 2f64.powi(fraction_bits as i32)),
        );
        let raised = self.binary(Op::FMul, x, scale);
        let normal = self.select(is_subnormal, raised, x);
        let (is_ordinary, bits) = (
            self.test_classes(normal, NORMAL_OR_SUBNORMAL),
            self.as_integer(normal),
        );
        let fraction = self.binary_constant(Op::And, bits, !infinity_bits(ty));
        let mantissa =
            self.binary_constant(Op::Or, fraction, (exponent_bias(ty) - 1) << fraction_bits);
        let mantissa = self.bitcast(mantissa, ty);
        let field = self.binary_constant(Op::And, bits, infinity_bits(ty));
        let field = self.binary_constant(Op::Srl, field, fraction_bits);
        let field = self.resize(Op::ZeroExtend, field, ValueType::I32);
        let [subnormal_bias, bias, zero] = [
            exponent_bias(ty) - 1 + fraction_bits,
            exponent_bias(ty) - 1,
            0,
        ]
        .map(|value| self.signed_constant(ValueType::I32, value));
        let bias = self.select(is_subnormal, subnormal_bias, bias);
        let exponent = self.binary(Op::Sub, field, bias);
        (
            self.select(is_ordinary, mantissa, normal),
            self.select(is_ordinary, exponent, zero),
        )
    }

    /// Each class is a range of bit patterns, so each run of wanted classes is one comparison.
    fn test_classes(&mut self, x: NodeId, classes: u16) -> NodeId {
        // The mask bits of zero, subnormal, normal, infinity, signalling NaN and quiet NaN.
        const POSITIVE: [u16; 6] = [6, 7, 8, 9, 0, 1];
        const NEGATIVE: [u16; 6] = [5, 4, 3, 2, 0, 1];
        let (ty, bits) = (self.type_of(x), self.as_integer(x));
        let (infinity, sign) = (infinity_bits(ty), ty.sign_mask() as i64);
        let starts = [
            0,
            1,
            1 << ty.fraction_bits(),
            infinity,
            infinity + 1,
            infinity | 1 << (ty.fraction_bits() - 1),
            sign,
        ];
        let [positive, negative] =
            [POSITIVE, NEGATIVE].map(|order| order.map(|bit| classes >> bit & 1 != 0));
        let magnitude = self.binary_constant(Op::And, bits, !sign);
        let sides = [
            (
                positive,
                if positive == negative {
                    magnitude
                } else {
                    bits
                },
                0,
            ),
            (negative, bits, sign),
        ];
        let mut result = self.constant(ValueType::I1, 0);
        for &(wanted, value, origin) in &sides[..if positive == negative { 1 } else { 2 }] {
            let mut first = 0;
            for run in wanted.chunk_by(|left, right| left == right) {
                let (start, end) = (starts[first], starts[first + run.len()]);
                first += run.len();
                if run[0] {
                    let within = self.binary_constant(Op::Sub, value, start.wrapping_add(origin));
                    let is_inside =
                        self.compare_constant(IntPredicate::Ult, within, end.wrapping_sub(start));
                    result = self.binary(Op::Or, result, is_inside);
                }
            }
        }
        result
    }
}
