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
        let possible = |value| self.facts_here(value).map_or(!0, Facts::possible_bits);
        if possible(x) & !mask == 0 {
            return Some(x);
        }
        let (Op::Binary(inner), &[y, z]) = self.definition(x)? else {
            return None;
        };
        // An operand that reaches none of the kept bits is not needed. A sum's carries reach all higher bits.
        let reach = |value| {
            if inner == Add {
                !0u64 << possible(value).trailing_zeros().min(63)
            } else {
                possible(value)
            }
        };
        let (kept, mask) = match inner {
            And => (y, self.signed(z)? & c),
            Or | Xor | Add if reach(z) & mask == 0 => (y, c),
            Or | Xor | Add if reach(y) & mask == 0 => (z, c),
            _ => return None,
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

    /// The side of an `or` that has all of these bits of it.
    pub(super) fn side_with_bits(&self, x: Value, bits: u64) -> Option<Value> {
        let (y, z) = self.as_binary(x, Or)?;
        let lacks_them = |side| {
            self.facts_here(side)
                .is_some_and(|facts| facts.possible_bits() & bits == 0)
        };
        lacks_them(z)
            .then_some(y)
            .or_else(|| lacks_them(y).then_some(z))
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
