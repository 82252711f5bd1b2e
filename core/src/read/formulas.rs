//! Generic intrinsics that are short formulas in other operations, and the sign operations of `fp128`.

use super::assembler::Assembler;
use super::upgrade::wrong_arguments;
use crate::Result;
use crate::ir::BinaryOp::{AShr, And, FSub, LShr, Mul, SDiv, Shl, Sub, UDiv, Xor};
use crate::ir::*;

/// `llvm.smul.fix` and its kin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FixedPoint {
    is_signed: bool,
    divides: bool,
    saturates: bool,
}

impl FixedPoint {
    pub(super) fn named(name: &str) -> Option<FixedPoint> {
        let (operation, rest) = name.split_once(".fix")?;
        let is_known =
            matches!(operation, "smul" | "umul" | "sdiv" | "udiv") && matches!(rest, "" | ".sat");
        is_known.then(|| FixedPoint {
            is_signed: operation.starts_with('s'),
            divides: operation.ends_with("div"),
            saturates: !rest.is_empty(),
        })
    }
}

impl Assembler {
    /// Computes exactly in twice the width.
    pub(super) fn fixed_point(
        &mut self,
        kind: FixedPoint,
        operands: [Value; 2],
        scale: Value,
    ) -> Result<Value> {
        let ty = self.type_of(operands[0]);
        let bits = 2 * self.module.types.value_type(ty).element_bits();
        let wide = self.integers_like(ty, bits)?;
        let (extend, shift, divide) = match kind.is_signed {
            true => (CastOp::SExt, AShr, SDiv),
            false => (CastOp::ZExt, LShr, UDiv),
        };
        let [left, right] = operands.map(|operand| self.convert(extend, operand, wide));
        let scale = self.module.bits_of(scale).ok_or_else(wrong_arguments)?;
        let scale = self.whole_number(wide, scale as i64)?;
        let exact = if kind.divides {
            let scaled = self.binary(Shl, left, scale);
            self.binary(divide, scaled, right)
        } else {
            let product = self.binary(Mul, left, right);
            self.binary(shift, product, scale)
        };
        let narrow = self.convert(CastOp::Trunc, exact, ty);
        if !kind.saturates {
            return Ok(narrow);
        }
        let mut limit = self.whole_number(ty, -1)?;
        if kind.is_signed {
            let (one, top) = (
                self.whole_number(ty, 1)?,
                self.whole_number(wide, i64::from(bits) - 1)?,
            );
            let (largest, sign) = (self.binary(LShr, limit, one), self.binary(AShr, exact, top));
            let sign = self.convert(CastOp::Trunc, sign, ty);
            limit = self.binary(Xor, largest, sign);
        }
        let back = self.convert(extend, narrow, wide);
        let fits = self.compare(IntPredicate::Eq, back, exact)?;
        Ok(self.select(fits, narrow, limit))
    }

    pub(super) fn carryless_product(&mut self, left: Value, right: Value) -> Result<Value> {
        let ty = self.type_of(left);
        let one = self.whole_number(ty, 1)?;
        let (mut sum, mut bit) = (self.zero(ty).into(), one);
        for _ in 0..self.module.types.value_type(ty).element_bits() {
            let factor = self.binary(And, right, bit);
            let term = self.binary(Mul, left, factor);
            sum = self.binary(Xor, sum, term);
            bit = self.binary(Shl, bit, one);
        }
        Ok(sum)
    }

    pub(super) fn high_product(&mut self, extension: CastOp, factors: [Value; 2]) -> Result<Value> {
        let ty = self.type_of(factors[0]);
        let bits = self.module.types.value_type(ty).element_bits();
        let wide = self.integers_like(ty, 2 * bits)?;
        let [left, right] = factors.map(|factor| self.convert(extension, factor, wide));
        let (product, half) = (
            self.binary(Mul, left, right),
            self.whole_number(wide, bits.into())?,
        );
        let high = self.binary(LShr, product, half);
        Ok(self.convert(CastOp::Trunc, high, ty))
    }

    /// `llvm.pdep`: the low bits of `value` go to the places of the mask's ones.
    pub(super) fn deposit_bits(&mut self, value: Value, mask: Value) -> Result<Value> {
        self.move_bits(value, mask, |masked, packed| (packed, masked))
    }

    /// `llvm.pext`: the reverse.
    pub(super) fn extract_bits(&mut self, value: Value, mask: Value) -> Result<Value> {
        self.move_bits(value, mask, |masked, packed| (masked, packed))
    }

    /// Pairs the mask's n-th one with bit n. `direct` says which of the two is read, and which is written.
    fn move_bits(
        &mut self,
        value: Value,
        mut mask: Value,
        direct: fn(Value, Value) -> (Value, Value),
    ) -> Result<Value> {
        let ty = self.type_of(value);
        let (zero, one) = (self.zero(ty).into(), self.whole_number(ty, 1)?);
        let (mut result, mut packed) = (zero, one);
        for _ in 0..self.module.types.value_type(ty).element_bits() {
            let negated = self.binary(Sub, zero, mask);
            let lowest = self.binary(And, mask, negated);
            let (from, to) = direct(lowest, packed);
            let read = self.binary(And, value, from);
            let is_set = self.compare(IntPredicate::Ne, read, zero)?;
            let written = self.select(is_set, to, zero);
            result = self.binary(Xor, result, written);
            mask = self.binary(Xor, mask, lowest);
            packed = self.binary(Shl, packed, one);
        }
        Ok(result)
    }

    /// `llvm.modf`. The fraction of an infinity is zero.
    pub(super) fn fraction_and_whole(&mut self, value: Value) -> Result<[Value; 2]> {
        let ty = self.type_of(value);
        let whole = self.emit(Op::Intrinsic(Intrinsic::Trunc), ty, &[value]);
        let is_whole = self.operation(
            Op::FCmp(FloatPredicate::Oeq),
            &[value, whole],
            Flags::empty(),
        )?;
        let (zero, rest) = (self.zero(ty).into(), self.binary(FSub, value, whole));
        let size = self.select(is_whole, zero, rest);
        Ok([
            self.emit(Op::Intrinsic(Intrinsic::CopySign), ty, &[size, value]),
            whole,
        ])
    }

    /// `fneg`, `llvm.fabs` or `llvm.copysign` of `fp128`, on its bits. `None` for any other operation or type.
    pub(super) fn quad_sign(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let ty = self.type_of(*operands.first()?);
        let is_known = matches!(
            (op, operands),
            (Op::FNeg | Op::Intrinsic(Intrinsic::FAbs), [_])
                | (Op::Intrinsic(Intrinsic::CopySign), [_, _])
        );
        if !is_known || self.module.types[self.module.types.scalar(ty)] != Type::Quad {
            return None;
        }
        let integers = self.integers_like(ty, 128).ok()?;
        let (one, top) = (
            self.whole_number(integers, 1).ok()?,
            self.whole_number(integers, 127).ok()?,
        );
        let (bits, sign_bit) = (
            self.convert(CastOp::BitCast, operands[0], integers),
            self.binary(Shl, one, top),
        );
        let flips = match (op, operands.get(1)) {
            (Op::FNeg, _) => sign_bit,
            (_, None) => bits,
            (_, Some(&model)) => {
                let model = self.convert(CastOp::BitCast, model, integers);
                self.binary(Xor, bits, model)
            }
        };
        let flip = self.binary(And, flips, sign_bit);
        let result = self.binary(Xor, bits, flip);
        Some(self.convert(CastOp::BitCast, result, ty))
    }

    /// Integers of `bits` bits, as many as `model` has lanes.
    fn integers_like(&mut self, model: TypeId, bits: u32) -> Result<TypeId> {
        let integer = self.int_type(bits.into())?;
        match self.module.types[model] {
            Type::Vector { lanes, .. } => self.vector_type(integer, lanes.into()),
            _ => Ok(integer),
        }
    }

    /// An integer, or a vector with it in every lane.
    pub(super) fn whole_number(&mut self, ty: TypeId, number: i64) -> Result<Value> {
        let element = self.module.types.scalar(ty);
        let Type::Int(bits) = self.module.types[element] else {
            return Err(wrong_arguments());
        };
        let lane = self.integer(element, bits, &[number as u64], number < 0);
        Ok(if element == ty {
            lane
        } else {
            self.splat(ty, lane)?
        }
        .into())
    }

    pub(super) fn poison(&mut self, ty: TypeId) -> Value {
        self.constant(ty, Constant::Poison).into()
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.type_of(left), &[left, right])
    }

    pub(super) fn compare(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        self.operation(Op::ICmp(predicate), &[left, right], Flags::empty())
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(
            Op::Select,
            self.type_of(if_true),
            &[condition, if_true, if_false],
        )
    }
}
