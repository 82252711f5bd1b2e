//! Conversions that the target lacks. Each rounds exactly once.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op, Opcode};
use warpwave_core::ir::{FloatPredicate, IntPredicate};
use warpwave_core::target::Request;

use crate::builder::DagBuilder;

const TWO_TO_32: f64 = (1u64 << 32) as f64;
/// Through how many operations a number is seen to need no rounding.
const MOST_EXACT_STEPS: u32 = 3;

impl DagBuilder<'_> {
    /// A conversion between register types. `key` is the type whose row is not Legal.
    pub(super) fn expand_conversion(
        &mut self,
        request: Request<'_>,
        key: ValueType,
    ) -> Option<NodeId> {
        use Op::*;
        use ValueType as T;
        let Request {
            op,
            ty,
            operands: &[x],
            ..
        } = request
        else {
            unreachable!("a conversion has one operand")
        };
        let from = self.type_of(x);
        let integer = if ty.is_int() { ty } else { from };
        Some(match (op, from, ty) {
            (FpExtend, T::BF16, T::F32) => {
                let bits = self.as_integer(x);
                let word = self.node(AnyExtend, T::I32, &[bits]);
                let raised = self.binary_constant(Shl, word, 16);
                self.bitcast(raised, ty)
            }
            (FpRound, T::F32, T::BF16) => self.round_to_bfloat(x),
            (FpRound, T::F64, T::F16 | T::BF16) => {
                let single = self.round_to_odd(x);
                self.node(op, ty, &[single])
            }
            (FpExtend, T::F16 | T::BF16, T::F64) => {
                self.convert_through(op, x, FpExtend, T::F32, ty)
            }
            (FpExtend | FpRound, ..) => return None,
            (FpToSi | FpToUi | FpToSiSat | FpToUiSat, T::F16 | T::BF16, _)
                if key == from || ty.bits() > 32 =>
            {
                self.convert_through(op, x, FpExtend, T::F32, ty)
            }
            (SiToFp | UiToFp, T::I1, _) => {
                let (set, clear) = (
                    self.float_constant(ty, if op == SiToFp { -1.0 } else { 1.0 }),
                    self.constant(ty, 0),
                );
                self.select(x, set, clear)
            }
            _ if integer.bits() < 32 && (key == integer || key.bits() >= 32) => {
                return self.promote_integer(request, T::I32);
            }
            (FpToSiSat | FpToUiSat, ..) => self.expand_saturating_conversion(request),
            _ => return self.expand_wide_conversion(request),
        })
    }

    /// `outer(inner(x))`, by way of a `middle`.
    fn convert_through(
        &mut self,
        outer: Op,
        x: NodeId,
        inner: Op,
        middle: ValueType,
        ty: ValueType,
    ) -> NodeId {
        let between = self.node(inner, middle, &[x]);
        self.node(outer, ty, &[between])
    }

    /// Conversions of 64-bit integers, and of any integer to a 16-bit float.
    pub(super) fn expand_wide_conversion(&mut self, request: Request<'_>) -> Option<NodeId> {
        use ValueType as T;
        let Request {
            op,
            ty,
            operands: &[x],
            ..
        } = request
        else {
            unreachable!("a conversion has one operand")
        };
        let is_signed = matches!(op, Op::SiToFp | Op::FpToSi);
        let width = if is_signed {
            self.dag.signed_width(x)
        } else {
            self.dag.unsigned_width(x)
        };
        Some(match (self.type_of(x), ty) {
            (T::I64, _) if width <= 32 => self.convert_through(op, x, Op::Truncate, T::I32, ty),
            // What an `f32` would round is infinite as an `f16` anyway.
            (_, T::F16) => self.convert_through(Op::FpRound, x, op, T::F32, ty),
            (_, T::BF16) if width <= 24 => self.convert_through(Op::FpRound, x, op, T::F32, ty),
            (T::I32, T::BF16) => self.convert_through(Op::FpRound, x, op, T::F64, ty),
            (T::I64, T::BF16) => {
                let exact = self.collapse_low_bits(x, is_signed);
                self.convert_through(Op::FpRound, exact, op, T::F64, ty)
            }
            (T::I64, T::F64) => {
                let (low, high) = self.split_halves(x);
                let (low, high) = (
                    self.node(Op::UiToFp, ty, &[low]),
                    self.node(op, ty, &[high]),
                );
                let scale = self.float_constant(ty, TWO_TO_32);
                self.node(Op::Fma, ty, &[high, scale, low])
            }
            (T::I64, T::F32) if is_signed => {
                let magnitude = self.unary(Op::Abs, x);
                let (magnitude, (_, high)) = (
                    self.node(Op::UiToFp, ty, &[magnitude]),
                    self.split_halves(x),
                );
                let sign = self.bitcast(high, ty);
                self.binary(Op::FCopySign, magnitude, sign)
            }
            (T::I64, T::F32) => self.long_to_single(x),
            // Every finite `f16` fits a word.
            (from, T::I64)
                if from == T::F16
                    || self
                        .dag
                        .as_unary(x, Op::FpExtend)
                        .is_some_and(|narrow| self.type_of(narrow) == T::F16) =>
            {
                let extend = if is_signed {
                    Op::SignExtend
                } else {
                    Op::ZeroExtend
                };
                self.convert_through(extend, x, op, T::I32, ty)
            }
            (T::BF16, T::I64) => self.convert_through(op, x, Op::FpExtend, T::F32, ty),
            (T::F32 | T::F64, T::I64) => self.float_to_long(x, is_signed),
            _ => return None,
        })
    }

    /// Folds the bits that a double cannot hold into one sticky bit.
    fn collapse_low_bits(&mut self, x: NodeId, is_signed: bool) -> NodeId {
        let low = self.binary_constant(Op::And, x, 0x7ff);
        let carried = self.binary_constant(Op::Add, low, 0x7ff);
        let sticky = self.binary(Op::Or, x, carried);
        let collapsed = self.binary_constant(Op::And, sticky, !0x7ff);
        let magnitude = if is_signed { self.unary(Op::Abs, x) } else { x };
        let is_exact = self.compare_constant(IntPredicate::Ult, magnitude, 1 << 53);
        self.select(is_exact, x, collapsed)
    }

    /// Converts the top 32 significant bits, with a sticky bit for the rest, and scales.
    fn long_to_single(&mut self, x: NodeId) -> NodeId {
        let (_, high) = self.split_halves(x);
        let shift = self.unary(Op::Ctlz, high);
        let normalized = self.binary(Op::Shl, x, shift);
        let (rest, top) = self.split_halves(normalized);
        let sticky = self.binary_constant(Op::UMin, rest, 1);
        let top = self.binary(Op::Or, top, sticky);
        let rounded = self.node(Op::UiToFp, ValueType::F32, &[top]);
        let thirty_two = self.constant(ValueType::I32, 32);
        let exponent = self.binary(Op::Sub, thirty_two, shift);
        if self.tables.is_legal(Opcode::FLdexp, ValueType::F32) {
            return self.binary(Op::FLdexp, rounded, exponent);
        }
        let scale = self.power_of_two(ValueType::F32, exponent);
        self.binary(Op::FMul, rounded, scale)
    }

    fn float_to_long(&mut self, x: NodeId, is_signed: bool) -> NodeId {
        let ty = self.type_of(x);
        let whole = self.unary(Op::FTrunc, x);
        // A double holds the low half of a negative number exactly. A single does not, so its sign is applied last.
        let needs_sign = is_signed && ty == ValueType::F32;
        let whole = if needs_sign {
            self.unary(Op::FAbs, whole)
        } else {
            whole
        };
        let (down, up) = (
            self.float_constant(ty, 1.0 / TWO_TO_32),
            self.float_constant(ty, -TWO_TO_32),
        );
        let scaled = self.binary(Op::FMul, whole, down);
        let high = self.unary(Op::FFloor, scaled);
        let low = self.node(Op::Fma, ty, &[high, up, whole]);
        let high = self.node(
            if is_signed && !needs_sign {
                Op::FpToSi
            } else {
                Op::FpToUi
            },
            ValueType::I32,
            &[high],
        );
        let low = self.node(Op::FpToUi, ValueType::I32, &[low]);
        let result = self.pair(low, high);
        if !needs_sign {
            return result;
        }
        let bits = self.as_integer(x);
        let sign = self.sign_fill(bits);
        let sign = self.pair(sign, sign);
        self.apply_sign(result, sign)
    }

    pub(super) fn expand_saturating_conversion(&mut self, request: Request<'_>) -> NodeId {
        let (ty, x, is_signed) = (request.ty, request.operands[0], request.op == Op::FpToSiSat);
        let from = self.type_of(x);
        let mut result = self.node(if is_signed { Op::FpToSi } else { Op::FpToUi }, ty, &[x]);
        let bound = 2f64.powi(ty.bits() as i32 - i32::from(is_signed));
        let zero = self.constant(ty, 0);
        let smallest = if is_signed { self.sign_bit(ty) } else { zero };
        let largest = self.not(smallest);
        let below = if is_signed {
            (FloatPredicate::Ole, -bound)
        } else {
            (FloatPredicate::Ule, 0.0)
        };
        for ((predicate, limit), value) in
            [((FloatPredicate::Oge, bound), largest), (below, smallest)]
        {
            let limit = self.float_constant(from, limit);
            let is_outside = self.compare_floats(predicate, x, limit);
            result = self.select(is_outside, value, result);
        }
        let is_nan = self.compare_floats(FloatPredicate::Uno, x, x);
        if is_signed {
            self.select(is_nan, zero, result)
        } else {
            result
        }
    }

    fn round_to_bfloat(&mut self, x: NodeId) -> NodeId {
        let bits = match self.fits_bfloat(x, MOST_EXACT_STEPS) {
            true => self.as_integer(x),
            false => self.round_to_high_half(x),
        };
        let top = self.binary_constant(Op::Srl, bits, 16);
        let half = self.node(Op::Truncate, ValueType::I16, &[top]);
        self.bitcast(half, ValueType::BF16)
    }

    /// Whether the low half of a single is zero: it is an extended `bfloat`, or a choice or a whole number made of such.
    fn fits_bfloat(&self, x: NodeId, steps: u32) -> bool {
        use Op::*;
        let dag = &self.dag;
        let all_fit = |skipped| {
            let mut operands = dag.operands(x).skip(skipped);
            steps > 0 && operands.all(|operand| self.fits_bfloat(operand, steps - 1))
        };
        match dag[x].op {
            Constant(bits) => bits as u16 == 0,
            Bitcast => {
                let word = dag.operand(x, 0);
                dag[word].ty == ValueType::I32 && dag.possible_bits(word) as u16 == 0
            }
            FMinNum | FMaxNum | FMinimumNum | FMaximumNum | FFloor | FCeil | FTrunc | FRint => {
                all_fit(0)
            }
            Select => all_fit(1),
            _ => false,
        }
    }

    /// Rounds to nearest even by adding just under half a unit, and one more for an odd result.
    fn round_to_high_half(&mut self, x: NodeId) -> NodeId {
        let bits = self.as_integer(x);
        let kept = self.binary_constant(Op::Srl, bits, 16);
        let odd = self.binary_constant(Op::And, kept, 1);
        let biased = self.binary(Op::Add, bits, odd);
        let rounded = self.binary_constant(Op::Add, biased, 0x7fff);
        let (is_nan, quiet) = (
            self.compare_floats(FloatPredicate::Uno, x, x),
            self.binary_constant(Op::Or, bits, 1 << 22),
        );
        self.select(is_nan, quiet, rounded)
    }

    /// A double as the single that rounds the same way to any narrower format (Boldo and Melquiond, 2008).
    fn round_to_odd(&mut self, x: NodeId) -> NodeId {
        let nearest = self.node(Op::FpRound, ValueType::F32, &[x]);
        let back = self.node(Op::FpExtend, ValueType::F64, &[nearest]);
        let is_inexact = self.compare_floats(FloatPredicate::One, back, x);
        let (back, x) = (self.unary(Op::FAbs, back), self.unary(Op::FAbs, x));
        let overshot = self.compare_floats(FloatPredicate::Ogt, back, x);
        self.make_odd(nearest, overshot, is_inexact)
    }

    /// Steps `nearest` towards zero if it overshot, and sets its last bit if it is inexact.
    pub(super) fn make_odd(
        &mut self,
        nearest: NodeId,
        overshot: NodeId,
        is_inexact: NodeId,
    ) -> NodeId {
        let bits = self.as_integer(nearest);
        let [step, sticky] = [overshot, is_inexact]
            .map(|flag| self.node(Op::ZeroExtend, self.type_of(bits), &[flag]));
        let truncated = self.binary(Op::Sub, bits, step);
        let odd = self.binary(Op::Or, truncated, sticky);
        self.bitcast(odd, self.type_of(nearest))
    }
}
