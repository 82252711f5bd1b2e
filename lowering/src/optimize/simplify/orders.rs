//! Comparisons that follow from those on the way here, as the bounds checks of `a[i]` and `a[i + 1]` do from `i < n - 1`.
//!
//! A known comparison of `a` with `b` tells the possible signs of `a - b`. Where no sum wraps, one of `a + c` with `b + d`
//! asks how that difference compares with `d - c`. Both answers change only at 0 and at `d - c`, so the differences
//! around these two stand for all.

use warpwave_core::facts::Facts;
use warpwave_core::ir::IntPredicate::{self, Ne, Sgt, Slt, Ugt, Ult};
use warpwave_core::ir::{Flags, Op, Value};

use super::Simplifier;

impl Simplifier<'_, '_> {
    /// The outcome of a comparison, if a known one settles it.
    pub(super) fn implied(&self, predicate: IntPredicate, x: Value, y: Value) -> Option<bool> {
        self.implied_for(predicate, x, y)
            .or_else(|| self.implied_for(predicate.swapped(), y, x))
    }

    /// Whether `weak` holds wherever `strong` does, by the constants that they compare one value with.
    pub(super) fn follows_from(&self, weak: Value, strong: Value) -> bool {
        let test = |condition| match self.definition(condition)? {
            (Op::ICmp(predicate), &[x, bound]) if self.flags_of(condition).is_empty() => {
                Some((predicate, x, self.unsigned(bound).and(self.facts(bound))?))
            }
            _ => None,
        };
        let outcome = || {
            let ((asked, x, limit), (known, y, bound)) = (test(weak)?, test(strong)?);
            (x == y).then(|| {
                self.facts_here(x)?
                    .given(known, bound)
                    .compare(asked, limit)
            })?
        };
        outcome() == Some(true)
    }

    /// The wrap flags of `x + step`, for a step of one towards a value that `x` is known to be short of.
    pub(super) fn flags_of_step(&self, x: Value, step: i64) -> Flags {
        let flag = |(known, _)| match (step, known) {
            (1, Ult) => Flags::NO_UNSIGNED_WRAP,
            (1, Slt) | (-1, Sgt) => Flags::NO_SIGNED_WRAP,
            _ => Flags::empty(),
        };
        self.orders_of(x).map(flag).collect()
    }

    /// By what is known of `x`, or of the value that it adds a constant to.
    fn implied_for(&self, predicate: IntPredicate, x: Value, y: Value) -> Option<bool> {
        let follows = |subject, (known, other): (IntPredicate, Value)| {
            let is_signed = if known.is_equality() {
                predicate
            } else {
                known
            }
            .is_signed();
            let asked =
                self.distance(other, y, is_signed)? - self.distance(subject, x, is_signed)?;
            let reads_alike = predicate.is_equality()
                || predicate.is_signed() == is_signed
                || self.is_non_negative(x) && self.is_non_negative(y);
            let mut outcomes = [-1, 0, 1, asked - 1, asked, asked + 1]
                .into_iter()
                .filter(|difference| known.admits(difference.cmp(&0)))
                .map(|difference| predicate.admits(difference.cmp(&asked)));
            outcomes
                .next()
                .filter(|&first| reads_alike && outcomes.all(|outcome| outcome == first))
        };
        let by = |subject| {
            self.orders_of(subject)
                .find_map(|order| follows(subject, order))
        };
        by(x).or_else(|| by(self.as_sum_with(x)?.0))
    }

    /// `to - from` as whole numbers, if that is a constant.
    fn distance(&self, from: Value, to: Value, is_signed: bool) -> Option<i128> {
        if from == to {
            return Some(0);
        }
        let base = |value: Value| {
            value
                .as_inst()
                .map(|_| self.as_sum_with(value).map_or(value, |sum| sum.0))
        };
        if base(from) != base(to) {
            return None;
        }
        Some(self.addend(to, is_signed)? - self.addend(from, is_signed)?)
    }

    /// The constant that a value is or adds, unless the sum may wrap.
    fn addend(&self, value: Value, is_signed: bool) -> Option<i128> {
        let number = |constant| match is_signed {
            true => self.signed(constant).map(i128::from),
            false => self.unsigned(constant).map(i128::from),
        };
        if value.as_constant().is_some() {
            return number(value);
        }
        let Some((base, step, flags)) = self.as_sum_with(value) else {
            return Some(0);
        };
        let (facts, step) = (self.facts_here(base)?, i128::from(step));
        let (least, most) = facts.range(is_signed);
        let (floor, ceiling) = Facts::unknown(facts.width()).range(is_signed);
        // Facts hold a signed range, which cannot say that a length is not zero.
        let is_above_zero =
            |(known, other)| known == Ugt || known == Ne && self.unsigned(other) == Some(0);
        let is_exact = floor <= least + step && most + step <= ceiling
            || match is_signed {
                true => flags.contains(Flags::NO_SIGNED_WRAP),
                false if step == -1 => self.orders_of(base).any(is_above_zero),
                false => step >= 0 && flags.contains(Flags::NO_UNSIGNED_WRAP),
            };
        is_exact.then_some(step)
    }
}
