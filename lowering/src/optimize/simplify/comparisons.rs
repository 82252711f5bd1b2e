//! Integer comparisons. Those that the facts settle are constants already.

use std::cmp::Ordering::{Equal, Greater, Less};

use warpwave_core::evaluate;
use warpwave_core::ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SRem, Sub, URem, Xor};
use warpwave_core::ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use warpwave_core::ir::{CastOp, Flags, Intrinsic, Op, TypeId, Value};

use super::Simplifier;

/// The flag under which adding to both sides of a comparison leaves it as it is.
fn needed_flag(predicate: IntPredicate) -> Flags {
    match predicate {
        Eq | Ne => Flags::empty(),
        _ if predicate.is_signed() => Flags::NO_SIGNED_WRAP,
        _ => Flags::NO_UNSIGNED_WRAP,
    }
}

impl Simplifier<'_, '_> {
    pub(super) fn simplify_comparison(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        if self.word_width(x).is_none() {
            return self.compare_mask(predicate, x, y);
        }
        let is_pointer = self.address_space(x).is_some();
        let known = match () {
            () if x == y => Some(predicate.admits(Equal)),
            () if is_pointer => self.compare_pointers(predicate, x, y),
            () => self
                .compare_neighbours(predicate, x, y)
                .or_else(|| self.compare_extreme(predicate, x, y))
                .or_else(|| self.compare_extreme(predicate.swapped(), y, x)),
        };
        if let Some(outcome) = known.or_else(|| self.implied(predicate, x, y)) {
            return Some(self.int(TypeId::I1, outcome.into()));
        } else if y.as_constant().is_some()
            && let Some(outcome) =
                self.test_each_side(x, |this, side| this.make_icmp(predicate, side, y))
        {
            return Some(outcome);
        } else if is_pointer {
            return self
                .compare_steps(predicate, x, y)
                .or_else(|| self.compare_steps(predicate, y, x));
        }
        if let Some(simpler) = self
            .signed(y)
            .and_then(|c| self.compare_with_constant(predicate, x, y, c))
        {
            return Some(simpler);
        }
        if self.type_of(x) == TypeId::I1 {
            return Some(self.compare_conditions(predicate, x, y));
        }
        // C's `(a < b) != (c < d)`
        if let Some([a, b]) = self.as_extended_conditions(x, y) {
            return Some(self.compare_conditions(predicate.unsigned(), a, b));
        }
        let ([x, y], extension) = self.compared_as_words(x, y)?;
        Some(self.make_icmp(
            if extension == CastOp::ZExt {
                predicate.unsigned()
            } else {
                predicate
            },
            x,
            y,
        ))
    }

    /// The two conditions that these are the zero extensions of.
    pub(super) fn as_extended_conditions(&self, x: Value, y: Value) -> Option<[Value; 2]> {
        let condition = |value| match self.as_cast(value)? {
            (CastOp::ZExt, bit) if self.type_of(bit) == TypeId::I1 => Some(bit),
            _ => None,
        };
        Some([condition(x)?, condition(y)?])
    }

    /// As a signed number, true is less than false.
    fn compare_conditions(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        let (op, x, y) = match predicate {
            Ne => return self.make_binary(Xor, x, y, Flags::empty()),
            Eq => (Xor, x, y),
            Ugt | Slt => (And, x, y),
            Ult | Sgt => (And, y, x),
            Uge | Sle => (Or, x, y),
            Ule | Sge => (Or, y, x),
        };
        let inverse = self.make_not(y);
        self.make_binary(op, x, inverse, Flags::empty())
    }

    /// `a + b` against `a + c`
    fn compare_neighbours(&self, predicate: IntPredicate, x: Value, y: Value) -> Option<bool> {
        let split = |value| self.as_sum_with(value).unwrap_or((value, 0, Flags::all()));
        let ((base, b, flags), (other, c, other_flags)) = (split(x), split(y));
        let order = if predicate.is_signed() {
            b.cmp(&c)
        } else {
            (b as u64).cmp(&(c as u64))
        };
        (base == other && (flags & other_flags).contains(needed_flag(predicate)))
            .then(|| predicate.admits(order))
    }

    /// `min(a, b)` or `max(a, b)` against `a`
    fn compare_extreme(&self, predicate: IntPredicate, x: Value, y: Value) -> Option<bool> {
        let (op, operands) = self.definition(x)?;
        let holds = match op {
            Op::Intrinsic(Intrinsic::UMin) => Ule,
            Op::Intrinsic(Intrinsic::UMax) => Uge,
            Op::Intrinsic(Intrinsic::SMin) => Sle,
            Op::Intrinsic(Intrinsic::SMax) => Sge,
            _ => return None,
        };
        (operands.contains(&y) && (predicate == holds || predicate == holds.inverse()))
            .then_some(predicate == holds)
    }

    /// A test of `scmp` or `ucmp`, as Rust's `Ord` makes, is one of their operands.
    fn compare_ordering(&mut self, predicate: IntPredicate, x: Value, c: i64) -> Option<Value> {
        let (Op::Intrinsic(order @ (Intrinsic::SCmp | Intrinsic::UCmp)), &[a, b]) =
            self.definition(x)?
        else {
            return None;
        };
        let mask = self.value_type(x).element_mask();
        let outcomes = [mask, 0, 1]
            .map(|bits| evaluate::compare(predicate, self.bits(x), bits, c as u64 & mask));
        let direct = [Eq, Ne, Slt, Sle, Sgt, Sge]
            .into_iter()
            .find(|direct| [Less, Equal, Greater].map(|order| direct.admits(order)) == outcomes)?;
        Some(self.make_icmp(
            if order == Intrinsic::UCmp {
                direct.unsigned()
            } else {
                direct
            },
            a,
            b,
        ))
    }

    /// `y` is the constant `c`.
    fn compare_with_constant(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        y: Value,
        c: i64,
    ) -> Option<Value> {
        let facts = self.facts_here(y)?;
        // A condition, extended or not, is compared by trying both its values.
        let (condition, if_true, if_false) = match self.definition(x).unwrap_or((Op::Argument, &[]))
        {
            _ if self.type_of(x) == TypeId::I1 => (x, 1, 0),
            (Op::Cast(CastOp::ZExt), &[bit]) if self.type_of(bit) == TypeId::I1 => (bit, 1, 0),
            // So Rust asks whether an `Option` holds a reference.
            (Op::Cast(CastOp::PtrToInt), &[pointer])
                if c == 0 && predicate.is_equality() && self.bits(x) >= self.bits(pointer) =>
            {
                let ty = self.type_of(pointer);
                let null = self.zero(ty);
                return Some(self.make_icmp(predicate, pointer, null));
            }
            (Op::Cast(CastOp::SExt), &[bit]) if self.type_of(bit) == TypeId::I1 => {
                (bit, self.value_type(x).element_mask(), 0)
            }
            // C++ keeps the result of `<=>` in a byte, and compares it as an `int`.
            (Op::Cast(CastOp::SExt), &[choice])
                if self.fits_signed(choice, c.into())
                    && matches!(self.definition(choice), Some((Op::Select | Op::Phi, _))) =>
            {
                let narrow = self.int_like(choice, c);
                return self
                    .test_each_side(choice, |this, side| this.make_icmp(predicate, side, narrow));
            }
            (Op::Intrinsic(_), _) => return self.compare_ordering(predicate, x, c),
            _ => return self.undo_arithmetic(predicate, x, c),
        };
        let outcome =
            |bits| evaluate::compare(predicate, facts.width(), bits, facts.possible_bits());
        Some(match (outcome(if_true), outcome(if_false)) {
            (true, false) => condition,
            (false, true) => self.make_not(condition),
            (both, _) => self.int(TypeId::I1, both.into()),
        })
    }

    /// Moves what was done to the left side over to the constant.
    fn undo_arithmetic(&mut self, predicate: IntPredicate, x: Value, c: i64) -> Option<Value> {
        let (Op::Binary(op), &[a, b]) = self.definition(x)? else {
            return None;
        };
        // A value that is needed anyway, as a counter's next one is, may as well be the one compared.
        if !self.has_one_use(x) {
            return None;
        }
        let is_exact = self.flags_of(x).contains(needed_flag(predicate));
        let (left, right) = match (op, self.signed(b)) {
            (Add, Some(step)) if is_exact => {
                let mask = self.value_type(x).element_mask();
                let is_in_range = match predicate {
                    Eq | Ne => true,
                    _ if predicate.is_signed() => {
                        self.fits_signed(x, i128::from(c) - i128::from(step))
                    }
                    _ => c as u64 & mask >= step as u64 & mask,
                };
                (
                    a,
                    is_in_range.then(|| self.int_like(x, c.wrapping_sub(step)))?,
                )
            }
            (Xor, Some(mask)) if predicate.is_equality() => (a, self.int_like(x, c ^ mask)),
            // The top bit is the sign.
            (LShr | AShr, Some(amount))
                if c == 0 && predicate.is_equality() && amount == i64::from(self.bits(x) - 1) =>
            {
                let zero = self.int_like(x, 0);
                return Some(self.make_icmp(if predicate == Ne { Slt } else { Sge }, a, zero));
            }
            (And, Some(_))
                if c == 0
                    && predicate.is_equality()
                    && self.bits(x) <= self.context.costs.word_bits =>
            {
                (self.unshifted_field(x)?, self.int_like(x, 0))
            }
            (Xor, None) if c == 0 && predicate.is_equality() => (a, b),
            (Sub, None) if c == 0 && is_exact => (a, b),
            // Whether a number is a multiple of a power of two does not depend on its sign.
            (SRem, Some(divisor @ 1..))
                if c == 0 && predicate.is_equality() && (divisor as u64).is_power_of_two() =>
            {
                (
                    self.make_with(And, a, divisor - 1, Flags::empty()),
                    self.int_like(x, 0),
                )
            }
            (SRem | URem, Some(divisor @ 3..))
                if c == 0 && predicate.is_equality() && matches!(self.bits(x), 32 | 64) =>
            {
                let [rank, last] = self.rank_among_multiples(a, divisor as u64, op == SRem);
                return Some(self.make_icmp(if predicate == Eq { Ule } else { Ugt }, rank, last));
            }
            _ => return None,
        };
        Some(self.make_icmp(predicate, left, right))
    }

    /// Numbers the multiples of `divisor` from 0, and gives the number of `x` and the last one. Any other `x` gets a larger.
    ///
    /// An odd number has an inverse modulo a power of two, so multiplying by it divides the multiples exactly. A rotation
    /// then divides by the even part. Both permute the integers, which leaves none of the small numbers to the others.
    fn rank_among_multiples(&mut self, x: Value, divisor: u64, is_signed: bool) -> [Value; 2] {
        let (twos, mask) = (divisor.trailing_zeros(), self.value_type(x).element_mask());
        let odd = divisor >> twos;
        // Each of Newton's steps doubles the correct bits, of which there are three at first.
        let inverse = (0..5).fold(odd, |guess, _| {
            guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess)))
        });
        let positive = (mask >> u32::from(is_signed)) / divisor;
        let negative = if is_signed {
            (mask / 2 + 1) / divisor
        } else {
            0
        };
        let quotient = self.make_with(Mul, x, inverse as i64, Flags::empty());
        let raised = self.make_with(Add, quotient, (negative << twos) as i64, Flags::empty());
        let amount = self.int_like(x, twos.into());
        let rank = match twos {
            0 => raised,
            _ => self.make(
                Op::Intrinsic(Intrinsic::Fshr),
                self.type_of(x),
                &[raised, raised, amount],
                Flags::empty(),
            ),
        };
        [rank, self.int_like(x, (negative + positive) as i64)]
    }

    /// Two extended integers as words, with the extension that gives both back. Zero-extended ones compare unsigned.
    pub(super) fn compared_as_words(&mut self, x: Value, y: Value) -> Option<([Value; 2], CastOp)> {
        let word = self.context.costs.word_bits;
        if self.bits(x) <= word || !self.is_extended(x, word) || !self.is_extended(y, word) {
            return None;
        }
        let both = self.facts_here(x)?.or(self.facts_here(y)?);
        let extension = if both.signed_width() <= word {
            CastOp::SExt
        } else {
            self.extension_from_word(both)?
        };
        let word = self.word_type();
        Some((
            [x, y].map(|operand| self.make_cast(CastOp::Trunc, operand, word)),
            extension,
        ))
    }

    /// The comparison that holds when this one does not.
    pub(super) fn inverse_comparison(&mut self, condition: Value) -> Option<Value> {
        let (op, operands) = match self.definition(condition)? {
            (Op::ICmp(predicate), &[x, y]) => (Op::ICmp(predicate.inverse()), [x, y]),
            (Op::FCmp(predicate), &[x, y]) => (Op::FCmp(predicate.inverse()), [x, y]),
            _ => return None,
        };
        Some(self.make(op, TypeId::I1, &operands, self.flags_of(condition)))
    }
}
