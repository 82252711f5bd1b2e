//! Bit fields: what masks and shifts take out of a word, and put together again.

use warpwave_core::facts::Facts;
use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Or, Shl, Xor};
use warpwave_core::ir::IntPredicate::{Eq, Ne};
use warpwave_core::ir::{CastOp, Flags, InstId, Op, TypeId, Value};
use warpwave_core::target::IntrinsicKind;

use super::Simplifier;

/// Through how many shifts, extensions and `or`s a field is followed.
const MOST_PACKING_DEPTH: usize = 16;

/// How many shifts and masks before a last one are joined with it.
const MOST_FIELD_LINKS: usize = 3;

/// `(word << shift) & mask`. A negative shift is to the right.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    shift: i64,
    mask: u64,
}

impl Field {
    /// The same value as a field of `word`, if its own word is `word op c`. `all` has the bits of their type.
    fn after(self, op: BinaryOp, word: Value, c: i64, all: u64) -> Option<Field> {
        let (shift, kept) = match (op, c) {
            (And, _) => (0, c as u64),
            (Shl, 0..64) => (c, all << c),
            (LShr, 0..64) => (-c, all >> c),
            _ => return None,
        };
        Some(Field {
            word,
            shift: self.shift + shift,
            mask: self.mask & shifted(kept & all, self.shift),
        })
    }
}

fn shifted(bits: u64, up: i64) -> u64 {
    match up {
        0.. => bits.unbounded_shl(up as u32),
        _ => bits.unbounded_shr(-up as u32),
    }
}

impl Simplifier<'_, '_> {
    /// `x & c`
    pub(super) fn mask(&mut self, x: Value, c: i64) -> Option<Value> {
        let mask = c as u64 & self.value_type(x).element_mask();
        if self.possible_bits(x) & !mask == 0 {
            return Some(x);
        }
        let (kept, mask) = match self.as_binary_with(x, And) {
            Some((y, inner)) => (y, inner & c),
            None => match self.side_with_bits(x, mask) {
                Some(side) => (side, c),
                None => return self.mask_one_side(x, mask),
            },
        };
        Some(self.make_with(And, kept, mask, Flags::empty()))
    }

    /// `(a | b & m) & mask = a | b & (m & mask)`, if the mask leaves `a` whole.
    fn mask_one_side(&mut self, x: Value, mask: u64) -> Option<Value> {
        let (left, right) = self.as_binary(x, Or)?;
        let (whole, cut) = [(left, right), (right, left)]
            .into_iter()
            .find(|&(whole, cut)| {
                self.possible_bits(whole) & !mask == 0 && self.as_binary_with(cut, And).is_some()
            })?;
        self.has_one_use(x).then(|| {
            let cut = self.make_with(And, cut, mask as i64, Flags::empty());
            self.make_binary(Or, whole, cut, Flags::empty())
        })
    }

    /// A word that is zero just when `x` is, with the bits of `x` where they were before a shift to the right.
    pub(super) fn unshifted_field(&mut self, x: Value) -> Option<Value> {
        let (low, mask) = self.as_binary_with(x, And).unwrap_or((x, -1));
        let (word, amount @ 0..64) = self.as_binary_with(low, LShr)? else {
            return None;
        };
        Some(self.make_with(And, word, mask << amount, Flags::empty()))
    }

    /// `x op c` at the end of a chain of shifts and masks, which one shift and one mask can always replace.
    pub(super) fn shorten_field(&mut self, op: BinaryOp, x: Value, c: i64) -> Option<Value> {
        let all = self.value_type(x).element_mask();
        let mut field = Field {
            word: x,
            shift: 0,
            mask: all,
        }
        .after(op, x, c, all)?;
        let (mut freed, mut is_freeing) = (1, true);
        for _ in 0..MOST_FIELD_LINKS {
            let (Op::Binary(op), &[word, c]) = self.definition(field.word)? else {
                return None;
            };
            is_freeing &= self.has_one_use(field.word);
            freed += u32::from(is_freeing);
            field = field.after(op, word, self.signed(c)?, all)?;
            let needs_mask =
                shifted(self.possible_bits(word) & all, field.shift) & all & !field.mask != 0;
            let cost = u32::from(needs_mask) + u32::from(field.shift != 0);
            if field.shift.unsigned_abs() < self.bits(x).into() && cost < freed.max(2) {
                return Some(self.make_field(field, needs_mask));
            }
        }
        None
    }

    /// The mask comes while the field is low, where extractions and scaled indices look for it.
    fn make_field(&mut self, Field { word, shift, mask }: Field, needs_mask: bool) -> Value {
        let (down, up) = ((-shift).max(0), shift.max(0));
        let low = self.make_with(LShr, word, down, Flags::empty());
        let mask = if needs_mask { mask >> up } else { !0 };
        let masked = self.make_with(And, low, mask as i64, Flags::empty());
        self.make_with(Shl, masked, up, Flags::empty())
    }

    /// `broadcast(x >> c) = broadcast(x) >> c`, where the shift is done once and can join others. Triton so numbers a wave.
    pub(super) fn simplify_broadcast(&mut self, call: InstId) -> Option<Value> {
        if self.intrinsic_kind(call) != IntrinsicKind::Broadcast {
            return None;
        }
        let value = self.operand(call, 0);
        self.word_width(value)?;
        if self.unsigned(value).is_some() {
            return Some(value);
        }
        let (word, amount) = self.as_binary_with(value, LShr)?;
        let (op, ty, callee) = (
            self.body[call].op,
            self.body[call].ty,
            self.operand(call, 1),
        );
        let whole = self.make(op, ty, &[word, callee], Flags::empty());
        Some(self.make_with(LShr, whole, amount, Flags::empty()))
    }

    /// `a == 0 & b == 0` is `(a | b) == 0`, which for fields of one word is one mask. So is its inverse.
    pub(super) fn join_zero_tests(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let wanted = match op {
            And => Eq,
            Or => Ne,
            _ => return None,
        };
        let tested = |test| match self.definition(test)? {
            (Op::ICmp(predicate), &[word, zero]) if predicate == wanted => {
                let is_word = self.bits(word) == self.context.costs.word_bits
                    && self.address_space(word).is_none();
                (is_word && self.unsigned(zero) == Some(0) && self.has_one_use(test))
                    .then_some(word)
            }
            _ => None,
        };
        let [a, b] =
            [tested(x)?, tested(y)?].map(|word| self.unshifted_field(word).unwrap_or(word));
        let (both, zero) = (
            self.make_binary(Or, a, b, Flags::empty()),
            self.int_like(a, 0),
        );
        Some(self.make_icmp(wanted, both, zero))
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

    pub(super) fn possible_bits(&self, value: Value) -> u64 {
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
