//! Division by a variable that is a power of two, as the strides of reductions, scans and butterflies are.
//!
//! One bit at most is enough to know, since no division is by zero.

use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, SDiv, SRem, Shl, URem};
use warpwave_core::ir::{Flags, Intrinsic, Op, TypeId, Value};

use super::Simplifier;

impl Simplifier<'_, '_> {
    pub(super) fn divide_by_one_bit(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        // The sign bit is too large a divisor for such an `x`, however it is read.
        let is_unsigned = !matches!(op, SDiv | SRem) || self.is_non_negative(x);
        if !is_unsigned || !self.has_one_bit_at_most(y) {
            return None;
        }
        let (op, operand) = match op {
            URem | SRem => (And, self.make_with(Add, y, -1, Flags::empty())),
            _ => (LShr, self.place_of_bit(y)),
        };
        Some(self.make_binary(op, x, operand, Flags::empty()))
    }

    fn place_of_bit(&mut self, word: Value) -> Value {
        if let Some((power, amount)) = self.as_binary(word, Shl)
            && let Some(power) = self.unsigned(power)
        {
            return self.make_with(Add, amount, power.trailing_zeros().into(), Flags::empty());
        }
        let operands = [word, self.int(TypeId::I1, 0)];
        self.make(
            Op::Intrinsic(Intrinsic::Cttz),
            self.type_of(word),
            &operands,
            Flags::empty(),
        )
    }

    /// Whether a word is a shifted power of two. A loop may shift it on, as a tree reduction does.
    fn has_one_bit_at_most(&self, word: Value) -> bool {
        let unshifted = |word| {
            let word = self.latest(word);
            let shift = self
                .as_binary(word, Shl)
                .or_else(|| self.as_binary(word, LShr));
            shift.map_or(word, |(shifted, _)| self.latest(shifted))
        };
        let is_power = |word| self.unsigned(word).is_some_and(u64::is_power_of_two);
        let source = unshifted(word);
        match self.definition(source) {
            Some((Op::Phi, entries)) => entries
                .iter()
                .map(|&entry| unshifted(entry))
                .all(|entry| entry == source || is_power(entry)),
            _ => is_power(source),
        }
    }
}
