//! Floating-point identities: those that are exact, and those that an instruction's flags allow.

use warpwave_core::ValueType;
use warpwave_core::dag::Opcode;
use warpwave_core::evaluate::{float_bits, float_class, float_value, is_subnormal};
use warpwave_core::ir::BinaryOp::{self, FAdd, FDiv, FMul, FSub};
use warpwave_core::ir::{CastOp, Flags, FloatPredicate, InstId, Intrinsic, Op, TypeId, Value};

use super::Simplifier;
use crate::operation::of_binary;

impl Simplifier<'_, '_> {
    /// A scalar constant, or the constant in every lane. It is no subnormal one, whose value depends on the mode.
    fn number_of(&self, value: Value) -> Option<f64> {
        let bits = self.module.splat_bits(value)?;
        let ty = self.value_type(value);
        (!is_subnormal(ty, bits)).then(|| float_value(ty, bits))
    }

    /// AMD's device libraries find the denormal mode by asking whether the canonical form of a subnormal number is zero.
    pub(super) fn canonicalize_subnormal(&mut self, x: Value) -> Option<Value> {
        let (ty, bits) = (self.value_type(x), self.unsigned(x)?);
        let is_positive_subnormal =
            ty == ValueType::F32 && is_subnormal(ty, bits) && bits & ty.sign_mask() == 0;
        let is_mode_known = !self.function().attributes.has_dynamic_denormals();
        (is_positive_subnormal && is_mode_known).then(|| {
            if self.may_flush(ty) {
                self.int_like(x, 0)
            } else {
                x
            }
        })
    }

    pub(super) fn classify_constant(&mut self, x: Value, classes: Value) -> Option<Value> {
        let ty = Some(self.value_type(x)).filter(|ty| ty.bits() <= 64)?;
        let is_member = self.unsigned(classes)? >> float_class(ty, self.unsigned(x)?) & 1;
        Some(self.int(TypeId::I1, is_member as i64))
    }

    pub(super) fn as_negation(&self, value: Value) -> Option<Value> {
        match self.definition(value)? {
            (Op::FNeg, &[x]) => Some(x),
            _ => None,
        }
    }

    pub(super) fn float_binary(
        &mut self,
        inst: InstId,
        op: BinaryOp,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (ty, flags) = (self.body[inst].ty, self.body[inst].flags);
        let is_zero = |number: f64, is_negative: bool| {
            number == 0.0
                && (number.is_sign_negative() == is_negative
                    || flags.contains(Flags::NO_SIGNED_ZEROS))
        };
        let negate = |walk: &mut Self, value| walk.make(Op::FNeg, ty, &[value], Flags::empty());
        // Otherwise even an operation with a neutral operand has work to do: it flushes the other.
        let is_exact = || !self.may_flush(self.value_type(x));
        match (op, self.number_of(x), self.number_of(y)) {
            (FMul | FDiv, _, Some(1.0)) if is_exact() => Some(x),
            (FMul | FDiv, _, Some(-1.0)) if is_exact() => Some(negate(self, x)),
            (FAdd | FSub, _, Some(zero)) if is_zero(zero, op == FAdd) && is_exact() => Some(x),
            (FSub, Some(zero), None) if is_zero(zero, true) && is_exact() => Some(negate(self, y)),
            (FMul, _, Some(0.0)) if flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS) => {
                Some(y)
            }
            (FDiv, None, Some(divisor)) => self.divide_by_constant(x, divisor, flags),
            (FAdd | FSub, ..) if let Some(negated) = self.as_negation(y) => {
                Some(self.make_binary(if op == FAdd { FSub } else { FAdd }, x, negated, flags))
            }
            (FAdd, _, None) if let Some(negated) = self.as_negation(x) => {
                Some(self.make_binary(FSub, y, negated, flags))
            }
            (FMul | FDiv, _, Some(number))
                if let Some(negated) = self.as_negation(x).filter(|_| !number.is_nan()) =>
            {
                let opposite = self.float(ty, -number);
                Some(self.make_binary(op, negated, opposite, flags))
            }
            _ => None,
        }
    }

    /// The powers that one correctly rounded operation gives.
    pub(super) fn small_power(&mut self, inst: InstId, x: Value, exponent: Value) -> Option<Value> {
        let flags = self.body[inst].flags;
        match self.number_of(exponent)? {
            2.0 => Some(self.make_binary(FMul, x, x, flags)),
            -1.0 => {
                let one = self.editor.float(self.editor.type_of(x), 1.0);
                Some(self.make_binary(FDiv, one, x, flags))
            }
            _ => None,
        }
    }

    /// The magnitude of an extended number, and the whole numbers around it, are extended numbers too.
    pub(super) fn before_extension(&mut self, inst: InstId, wide: Value) -> Option<Value> {
        let (op, flags) = (self.body[inst].op, self.body[inst].flags);
        let (CastOp::FpExt, x) = self.as_cast(wide)? else {
            return None;
        };
        let is_exact = self.value_type(x) == ValueType::F32 && !self.may_flush(ValueType::F32);
        (is_exact && self.has_one_use(wide)).then(|| {
            let narrow = self.make(op, self.type_of(x), &[x], flags);
            self.make_cast(CastOp::FpExt, narrow, self.type_of(wide))
        })
    }

    /// x / c = x * (1 / c), if that is exact or allowed.
    fn divide_by_constant(&mut self, x: Value, divisor: f64, flags: Flags) -> Option<Value> {
        let format = self.value_type(x);
        let exponent =
            (float_bits(format, 1.0 / divisor) & !format.sign_mask()) >> format.fraction_bits();
        let is_normal =
            exponent != 0 && exponent < (format.sign_mask() >> format.fraction_bits()) - 2;
        let is_exact = divisor.to_bits() << 12 == 0;
        (is_normal && (is_exact || flags.contains(Flags::ALLOW_RECIPROCAL))).then(|| {
            let inverse = self.editor.float(self.editor.type_of(x), 1.0 / divisor);
            self.make_binary(FMul, x, inverse, flags)
        })
    }

    /// Arithmetic that extends its operands and rounds its result back needs neither conversion. A format with over twice
    /// the precision makes rounding twice harmless (Figueroa, "When is double rounding innocuous?", 1995).
    /// A sum of two bfloats that is subnormal as a float is exact, and so is such a product unless it rounds to zero.
    pub(super) fn narrow_float_arithmetic(
        &mut self,
        rounding: InstId,
        wide: Value,
        ty: TypeId,
    ) -> Option<Value> {
        let (Op::Binary(op @ (FAdd | FSub | FMul)), &[x, y]) = self.definition(wide)? else {
            return None;
        };
        if !self.has_one_use(wide) {
            return None;
        }
        let [x, y] = self.narrowed_floats([x, y], ty, of_binary(op).opcode())?;
        // The rounding may only be fused away, or overflow, if the conversion allowed it too.
        let flags = self.flags_of(wide)
            & (self.body[rounding].flags | Flags::NO_NANS | Flags::NO_SIGNED_ZEROS);
        Some(self.make_binary(op, x, y, flags))
    }

    /// A comparison of extended numbers, if that leaves an extension unused.
    pub(super) fn narrow_float_comparison(
        &mut self,
        inst: InstId,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (CastOp::FpExt, source) = self.as_cast(x).filter(|_| self.has_one_use(x))? else {
            return None;
        };
        let operands = self.narrowed_floats([x, y], self.type_of(source), Opcode::SetCc)?;
        let (op, ty, flags) = (
            self.body[inst].op,
            self.body[inst].ty,
            self.body[inst].flags,
        );
        Some(self.make(op, ty, &operands, flags))
    }

    /// The operands in the narrower type `ty`, if they are numbers of it and the target has the operation there.
    fn narrowed_floats(
        &mut self,
        operands: [Value; 2],
        ty: TypeId,
        opcode: Opcode,
    ) -> Option<[Value; 2]> {
        let to = self.module.types.value_type(ty);
        let is_narrow = |operand| match (self.as_cast(operand), self.number_of(operand)) {
            (Some((CastOp::FpExt, source)), _) => self.type_of(source) == ty,
            (_, Some(number)) => float_value(to, float_bits(to, number)) == number,
            _ => false,
        };
        let is_possible = operands.into_iter().all(is_narrow)
            && self.value_type(operands[0]).lanes() == to.lanes()
            && self.target().tables().is_legal(opcode, to.element())
            && !self.may_flush(to);
        is_possible.then(|| {
            operands.map(|operand| match self.number_of(operand) {
                Some(number) => self.float(ty, number),
                None => self.make_cast(CastOp::FpTrunc, operand, ty),
            })
        })
    }

    /// `a > b ? a : b`
    pub(super) fn float_extreme(
        &mut self,
        select: InstId,
        condition: Value,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        use FloatPredicate::*;
        let (Op::FCmp(predicate), &[a, b]) = self.definition(condition)? else {
            return None;
        };
        // By now it is `a predicate b ? a : b`.
        let predicate = match () {
            () if (x, y) == (a, b) => predicate,
            () if (x, y) == (b, a) => predicate.inverse(),
            () => return None,
        };
        let is_maximum = match predicate {
            Ogt | Oge | Ugt | Uge => true,
            Olt | Ole | Ult | Ule => false,
            _ => return None,
        };
        let (flags, ty, limit) = (
            self.body[select].flags,
            self.value_type(a),
            self.number_of(b),
        );
        let gives_no_nan = (flags | self.flags_of(condition)).contains(Flags::NO_NANS)
            || !predicate.admits(None) && limit.is_some_and(|limit| !limit.is_nan());
        let is_sign_free =
            flags.contains(Flags::NO_SIGNED_ZEROS) || limit.is_some_and(|limit| limit != 0.0);
        // With a zero limit, the select gives that very zero for any other: as the extreme does that orders them.
        let orders_zeros = limit.is_some_and(|zero| zero.is_sign_negative() != is_maximum)
            && !predicate.admits(Some(std::cmp::Ordering::Equal));
        // Where subnormal numbers are flushed, the select would have passed one on.
        let keeps_subnormals = !self.may_flush(ty)
            || limit.is_some_and(|limit| {
                if is_maximum {
                    limit >= 0.0
                } else {
                    limit <= 0.0
                }
            });
        let (intrinsic, opcode) = if is_maximum {
            (Intrinsic::MaximumNum, Opcode::FMaximumNum)
        } else {
            (Intrinsic::MinimumNum, Opcode::FMinimumNum)
        };
        let is_native = self.target().tables().is_legal(opcode, ty.element());
        // A select's flags speak only of the side that it takes.
        let flags = flags & (self.flags_of(condition) | Flags::NO_SIGNED_ZEROS);
        (gives_no_nan && (is_sign_free || orders_zeros) && keeps_subnormals && is_native)
            .then(|| self.make(Op::Intrinsic(intrinsic), self.type_of(a), &[a, b], flags))
    }
}
