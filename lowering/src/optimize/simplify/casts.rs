//! Casts that undo or continue each other, and arithmetic that need not be as wide as it was written.

use warpwave_core::ir::BinaryOp::{Add, And, Mul, Or, Sub, Xor};
use warpwave_core::ir::CastOp::{self, *};
use warpwave_core::ir::{Flags, InstId, Op, TypeId, Value, address_space};

use super::Simplifier;

/// How many operations deep a byte's arithmetic is followed.
const MOST_BYTE_DEPTH: u32 = 3;

impl Simplifier<'_, '_> {
    pub(super) fn simplify_cast(
        &mut self,
        inst: InstId,
        op: CastOp,
        x: Value,
        ty: TypeId,
    ) -> Option<Value> {
        if self.type_of(x) == ty {
            return Some(x);
        }
        if self.is_undefined(x) {
            // Not every value of the result can come from an extension or a conversion, but zero can.
            let keeps_bits = matches!(op, Trunc | BitCast | PtrToInt | IntToPtr | AddrSpaceCast);
            return Some(if keeps_bits {
                self.undef(ty)
            } else {
                self.zero(ty)
            });
        }
        if let Some(joined) = self
            .as_cast(x)
            .and_then(|(inner, source)| self.join_casts(op, inner, source, x, ty))
        {
            return Some(joined);
        }
        match op {
            SExt if self.is_non_negative(x) => Some(self.make_cast(ZExt, x, ty)),
            Trunc
                if ty == TypeId::I1
                    && let Some(bit) =
                        self.test_each_side(x, |this, side| this.make_cast(Trunc, side, ty)) =>
            {
                Some(bit)
            }
            Trunc => self
                .unpack(x, ty)
                .or_else(|| self.truncate_arithmetic(x, ty)),
            BitCast if let Some(lane) = self.only_lane(x) => {
                Some(self.make_cast(BitCast, lane, ty))
            }
            BitCast => self.select_before_bitcast(x, ty),
            IntToPtr => self.step_from_pointer(x, ty),
            FpTrunc => self.narrow_float_arithmetic(inst, x, ty),
            SiToFp | UiToFp if self.bits(x) > self.context.costs.word_bits => {
                let facts = self
                    .facts_here(x)
                    .filter(|facts| op == SiToFp || facts.is_non_negative())?;
                let conversion = if self.extension_from_word(facts)? == ZExt {
                    UiToFp
                } else {
                    SiToFp
                };
                let word = self.word_type();
                let narrow = self.make_cast(Trunc, x, word);
                Some(self.make_cast(conversion, narrow, ty))
            }
            _ => None,
        }
    }

    /// `op(x)`, where `x` is `inner(source)`.
    fn join_casts(
        &mut self,
        op: CastOp,
        inner: CastOp,
        source: Value,
        x: Value,
        ty: TypeId,
    ) -> Option<Value> {
        let is_undone = match (inner, op) {
            (ZExt | SExt, Trunc) => return Some(self.make_resized(inner, source, ty)),
            (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) | (FpExt, FpExt) => {
                return Some(self.make_cast(inner, source, ty));
            }
            (Trunc, ZExt)
                if self.type_of(x) == TypeId::I1
                    && self.has_one_use(x)
                    && self.bits(source) <= self.context.costs.word_bits =>
            {
                let bit = self.make_with(And, source, 1, Flags::empty());
                return Some(self.make_resized(ZExt, bit, ty));
            }
            // Extending undoes a truncation that lost nothing.
            (Trunc, ZExt | SExt) => {
                let facts = self.facts_here(source)?;
                let needed = if op == ZExt {
                    facts.unsigned_width()
                } else {
                    facts.signed_width()
                };
                // A word is what the narrowing rules want to see.
                let is_word = self.bits(x) == self.context.costs.word_bits && !self.has_one_use(x);
                return (needed <= self.bits(x) && !is_word)
                    .then(|| self.make_resized(op, source, ty));
            }
            (BitCast, BitCast) => return Some(self.make_cast(BitCast, source, ty)),
            (FpExt, FpTrunc) => true,
            // So clang hands an AMD kernel its pointers.
            (PtrToInt, IntToPtr)
                if ty == TypeId::PTR
                    && self.address_space(source) == Some(address_space::GLOBAL) =>
            {
                let is_same = self.target().ir_rules().global_addresses_are_generic
                    && self.value_type(x) == self.value_type(source);
                return is_same.then(|| self.make_cast(AddrSpaceCast, source, ty));
            }
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) => self.bits(x) >= self.bits(source),
            (AddrSpaceCast, AddrSpaceCast) => self.address_space(x) == Some(address_space::GENERIC),
            _ => false,
        };
        (is_undone && self.type_of(source) == ty).then_some(source)
    }

    /// The low bits of a sum, a product or a bitwise operation depend only on the low bits of its operands.
    fn truncate_arithmetic(&mut self, x: Value, ty: TypeId) -> Option<Value> {
        let (Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)), &[a, b]) = self.definition(x)?
        else {
            return None;
        };
        let narrow = self.module.types.value_type(ty);
        self.word_width(x)?;
        if op == And
            && self
                .unsigned(b)
                .is_some_and(|mask| !mask & narrow.element_mask() == 0)
        {
            return Some(self.make_cast(Trunc, a, ty));
        }
        let is_free = self.is_extended(a, narrow.bits()) && self.is_extended(b, narrow.bits());
        let is_to_word = narrow.bits() == self.context.costs.word_bits
            && (self.is_extended(a, narrow.bits()) || self.is_extended(b, narrow.bits()));
        let is_legal = narrow.bits() == 1
            || self.target().tables().is_register(narrow)
            || narrow.bits() == self.context.costs.word_bits;
        // C's arithmetic on `char`, whose operands then need no extension.
        let is_on_bytes = narrow.bits() == 8 && self.is_made_of_bytes(x, MOST_BYTE_DEPTH);
        (is_free && is_legal
            || is_on_bytes
            || is_to_word && self.has_one_use(x) && self.home(x) == self.block())
        .then(|| {
            let [a, b] = [a, b].map(|operand| self.make_cast(Trunc, operand, ty));
            self.make_binary(op, a, b, Flags::empty())
        })
    }

    /// Whether its low byte is all that is asked of it, and comes from extended bytes by such arithmetic alone.
    fn is_made_of_bytes(&self, value: Value, depth: u32) -> bool {
        match self.definition(value) {
            Some((Op::Binary(Add | Sub | Mul | And | Or | Xor), operands)) => {
                let is_byte = |&operand: &Value| self.is_made_of_bytes(operand, depth - 1);
                depth > 0 && self.has_one_use(value) && operands.iter().all(is_byte)
            }
            _ => self.is_extended(value, 8),
        }
    }
}
