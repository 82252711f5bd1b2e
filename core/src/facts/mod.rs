//! What is known of an integer or an address: which bits may be set, and a range.
//!
//! Each half tightens the other. `x & 0xf0` lies in 0..=240, and a counter below 100 has no bit above the seventh.

mod transfer;

use std::cmp::Ordering;

use crate::dag::sign_extend;
use crate::ir::IntPredicate;

/// Facts of a value of 1 to 64 bits. They say nothing of poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    possible: u64,
    /// The value, read as signed, lies in `min..=max`.
    min: i64,
    max: i64,
    width: u8,
    /// Whether the bits that hardware computes for poison may break them, as when they rest on a wrap flag.
    pub excludes_poison: bool,
}

#[inline]
const fn low_bits(count: u32) -> u64 {
    if count >= 64 { !0 } else { (1 << count) - 1 }
}

#[inline]
const fn width_of(value: u64) -> u32 {
    64 - value.leading_zeros()
}

impl Facts {
    #[inline]
    pub const fn unknown(width: u32) -> Facts {
        Facts {
            possible: !0 >> (64 - width),
            min: i64::MIN >> (64 - width),
            max: i64::MAX >> (64 - width),
            width: width as u8,
            excludes_poison: false,
        }
    }

    #[inline]
    pub fn constant(width: u32, bits: u64) -> Facts {
        let signed = sign_extend(bits, width);
        Facts {
            possible: bits,
            min: signed,
            max: signed,
            ..Facts::unknown(width)
        }
    }

    /// A value that has only the `possible` bits, and fits `signed_width` bits.
    #[inline]
    pub fn of_bits(width: u32, possible: u64, signed_width: u32) -> Facts {
        let range = Facts::unknown(signed_width);
        Facts::new(width, possible, range.min, range.max)
    }

    /// The unsigned numbers from 0 to `largest`.
    #[inline]
    pub fn up_to(width: u32, largest: u64) -> Facts {
        Facts::between(width, 0, largest.into())
    }

    /// The low `width` bits of the numbers from `least` to `most`.
    #[inline]
    pub fn between(width: u32, least: i128, most: i128) -> Facts {
        Facts::unknown(width)
            .loosely_between(least, most)
            .masked(!0)
    }

    /// Adds what [`Facts::between`] says, but leaves it to the caller to let the bits and the range tighten each other.
    #[inline]
    fn loosely_between(mut self, least: i128, most: i128) -> Facts {
        let width = self.width();
        let min = sign_extend(least as u64, width);
        let max = sign_extend(most as u64, width);
        let fits =
            |number: i128| u64::try_from(number).is_ok_and(|number| number <= low_bits(width));
        if fits(most.saturating_sub(least)) && min <= max {
            (self.min, self.max) = (self.min.max(min), self.max.min(max));
        } else if least >= 0 && fits(most) {
            self.possible &= low_bits(width_of(most as u64));
        }
        self
    }

    /// The multiples of 2^`zeros`.
    #[inline]
    pub fn aligned(width: u32, zeros: u32) -> Facts {
        let (unknown, kept) = (Facts::unknown(width), !low_bits(zeros));
        Facts {
            possible: unknown.possible & kept,
            min: if zeros < width { unknown.min } else { 0 },
            max: unknown.max & kept as i64,
            ..unknown
        }
    }

    /// Lets the bits and the range tighten each other. Facts that no value meets give way to none.
    #[inline]
    fn new(width: u32, possible: u64, min: i64, max: i64) -> Facts {
        let unknown = Facts::unknown(width);
        let mut possible = possible & unknown.possible;
        let may_be_negative = possible >> (width - 1) != 0;
        let least = if may_be_negative { unknown.min } else { 0 };
        let min = min.max(least);
        let clear = low_bits(possible.trailing_zeros().min(width - 1)) as i64;
        let max = max.min(possible as i64 & unknown.max) & !clear;
        if min > max {
            return unknown;
        } else if min == max {
            return Facts::constant(width, min as u64 & unknown.possible);
        } else if min >= 0 {
            possible &= low_bits(width_of(max as u64));
        }
        Facts {
            possible,
            min,
            max,
            ..unknown
        }
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.width.into()
    }

    #[inline]
    pub fn possible_bits(self) -> u64 {
        self.possible
    }

    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.possible.trailing_zeros()
    }

    /// The least and the greatest value, read as signed.
    #[inline]
    pub fn signed_range(self) -> (i64, i64) {
        (self.min, self.max)
    }

    /// The least and the greatest value, read as unsigned.
    #[inline]
    pub fn unsigned_range(self) -> (u64, u64) {
        let mask = low_bits(self.width());
        if self.min >= 0 || self.max < 0 {
            (self.min as u64 & mask, self.max as u64 & mask)
        } else {
            (0, self.possible)
        }
    }

    /// Either range, in a type that holds both.
    #[inline]
    pub fn range(self, is_signed: bool) -> (i128, i128) {
        if is_signed {
            (self.min.into(), self.max.into())
        } else {
            let (least, most) = self.unsigned_range();
            (least.into(), most.into())
        }
    }

    /// How many low bits hold the value, read as signed.
    #[inline]
    pub fn signed_width(self) -> u32 {
        let magnitude = |value: i64| (value ^ value >> 63) as u64;
        width_of(magnitude(self.min) | magnitude(self.max)) + 1
    }

    /// How many low bits hold the value, read as unsigned.
    #[inline]
    pub fn unsigned_width(self) -> u32 {
        width_of(self.possible)
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.possible)
    }

    /// Whether the value may be these bits.
    #[inline]
    pub fn admits(self, bits: u64) -> bool {
        bits & !self.possible == 0
            && (self.min..=self.max).contains(&sign_extend(bits, self.width()))
    }

    /// Whether every value that meets these facts meets the others.
    #[inline]
    pub fn implies(self, other: Facts) -> bool {
        self.possible & !other.possible == 0 && other.min <= self.min && self.max <= other.max
    }

    /// Of a value that is this one or the other.
    #[inline]
    pub fn or(self, other: Facts) -> Facts {
        Facts {
            possible: self.possible | other.possible,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            width: self.width,
            excludes_poison: self.excludes_poison || other.excludes_poison,
        }
    }

    /// Of a value that meets both.
    #[inline]
    pub fn and(self, other: Facts) -> Facts {
        let possible = self.possible & other.possible;
        let both = Facts::new(
            self.width(),
            possible,
            self.min.max(other.min),
            self.max.min(other.max),
        );
        both.unless_poison(self.excludes_poison || other.excludes_poison)
    }

    #[inline]
    fn masked(self, possible: u64) -> Facts {
        Facts::new(self.width(), self.possible & possible, self.min, self.max)
            .unless_poison(self.excludes_poison)
    }

    /// The same facts, which from now on exclude poison if `excludes` says so.
    #[inline]
    pub fn unless_poison(mut self, excludes: bool) -> Facts {
        self.excludes_poison |= excludes;
        self
    }

    /// The outcome of `self predicate other`, if it is certain.
    pub fn compare(self, predicate: IntPredicate, other: Facts) -> Option<bool> {
        let (least, most) = self.range(predicate.is_signed());
        let (other_least, other_most) = other.range(predicate.is_signed());
        let may_be_equal = match (self.as_constant(), other.as_constant()) {
            (Some(bits), _) => other.admits(bits),
            (_, Some(bits)) => self.admits(bits),
            _ => self.min <= other.max && other.min <= self.max,
        };
        let orders = [
            (Ordering::Less, least < other_most),
            (Ordering::Equal, may_be_equal),
            (Ordering::Greater, most > other_least),
        ];
        let may_give = |outcome| {
            let gives =
                |&(order, may_be): &(Ordering, bool)| may_be && predicate.admits(order) == outcome;
            orders.iter().any(gives)
        };
        match (may_give(true), may_give(false)) {
            (true, true) => None,
            (outcome, _) => Some(outcome),
        }
    }

    /// The facts where `self predicate other` holds.
    pub fn given(self, predicate: IntPredicate, other: Facts) -> Facts {
        let (mut least, mut most) = self.range(predicate.is_signed());
        let (other_least, other_most) = other.range(predicate.is_signed());
        let gap = i128::from(!predicate.admits(Ordering::Equal));
        match predicate {
            IntPredicate::Eq => return self.and(other),
            IntPredicate::Ne if other_least == other_most => {
                (least, most) = self.range(true);
                least += i128::from(self.min == other.min);
                most -= i128::from(self.max == other.min);
            }
            IntPredicate::Ne => return self,
            _ if predicate.admits(Ordering::Less) => most = most.min(other_most - gap),
            _ => least = least.max(other_least + gap),
        }
        if least > most {
            return self;
        }
        self.and(Facts::between(self.width(), least, most))
            .unless_poison(other.excludes_poison)
    }
}

#[cfg(test)]
mod tests;
