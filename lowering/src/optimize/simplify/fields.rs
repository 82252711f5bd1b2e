//! Bit fields: what masks and shifts take out of a word, and put together again.

use warpwave_core::facts::Facts;
use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Or, Shl, Xor};
use warpwave_core::ir::{CastOp, Flags, Op, TypeId, Value};

use super::Simplifier;

/// Through how many shifts, extensions and `or`s a field is followed.
const MOST_PACKING_DEPTH: usize = 16;

impl Simplifier<'_, '_> {
    /// `x & c`
    pub(super) fn mask(&mut self, x: Value, c: i64) -> Option<Value> {
        let mask = c as u64 & self.value_type(x).element_mask();
        if self.possible_bits(x) & !mask == 0 {
            return Some(x);
        }
        let (kept, mask) = match self.as_binary_with(x, And) {
            Some((y, inner)) => (y, inner & c),
            None => (self.side_with_bits(x, mask)?, c),
        };
        Some(self.make_with(And, kept, mask, Flags::empty()))
    }

    /// A truncation that takes out a field which was put in whole, as one of a small struct that is passed as a number.
    pub(super) fn unpack(&mut self, mut word: Value, ty: TypeId) -> Option<Value> {
        let width = self.module.types.word_width(ty)?;
        self.word_width(word)?;
        // The field lies at `at` in `word`.
        let (mut at, mut was_packed, mut found) = (0, false, None);
        for _ in 0..MOST_PACKING_DEPTH {
            let side = self.side_with_bits(word, !0 >> (64 - width) << at);
            was_packed |= side.is_some();
            let shift = |op| {
                self.as_binary_with(word, op)
                    .filter(|(_, amount)| (0..64).contains(amount))
            };
            (word, at) = match (side, shift(LShr), shift(Shl), self.as_cast(word)) {
                (Some(side), ..) => (side, at),
                (_, Some((x, down)), ..) => (x, at + down),
                (_, _, Some((x, up)), _) => (x, at - up),
                (.., Some((CastOp::ZExt, x))) => (x, at),
                _ => break,
            };
            if at < 0 || at as u32 + width > self.bits(word) {
                break;
            } else if was_packed && at == 0 {
                found = Some(word);
            }
        }
        Some(self.make_cast(CastOp::Trunc, found?, ty))
    }

    /// The operand of an `or`, an `xor` or a sum that gives these bits of it, because the other reaches none of them.
    pub(super) fn side_with_bits(&self, x: Value, bits: u64) -> Option<Value> {
        let (Op::Binary(op @ (Or | Xor | Add)), &[y, z]) = self.definition(x)? else {
            return None;
        };
        let reach = |side| match op {
            // Carries reach all higher bits.
            Add => !0u64 << self.possible_bits(side).trailing_zeros().min(63),
            _ => self.possible_bits(side),
        };
        (reach(z) & bits == 0)
            .then_some(y)
            .or_else(|| (reach(y) & bits == 0).then_some(z))
    }

    fn possible_bits(&self, value: Value) -> u64 {
        self.facts_here(value).map_or(!0, Facts::possible_bits)
    }

    /// `(z & a) | (z & b) = z & (a | b)`, and so is the sum of different bits.
    pub(super) fn joined_fields(&self, op: BinaryOp, x: Value, y: Value) -> Option<(Value, u64)> {
        let ((z, a), (other, b)) = (self.as_field(x)?, self.as_field(y)?);
        (z == other && (op == Or || a & b == 0)).then_some((z, a | b))
    }

    /// The word of which a value is some bits, in their places, and those bits.
    fn as_field(&self, value: Value) -> Option<(Value, u64)> {
        let Some((low, amount)) = self.as_binary_with(value, Shl) else {
            return self.as_masked(value);
        };
        let (shifted, mask) = self.as_masked(low)?;
        let (word, down) = self.as_binary_with(shifted, LShr)?;
        (down == amount).then_some((word, mask.checked_shl(amount.try_into().ok()?)?))
    }

    fn as_masked(&self, value: Value) -> Option<(Value, u64)> {
        match self.definition(value)? {
            (Op::Binary(And), &[word, mask]) => Some((word, self.unsigned(mask)?)),
            (Op::Cast(CastOp::ZExt), &[narrow]) => {
                let (op, word) = self.as_cast(narrow)?;
                (op == CastOp::Trunc && self.type_of(word) == self.type_of(value))
                    .then(|| (word, self.value_type(narrow).element_mask()))
            }
            _ => None,
        }
    }
}
