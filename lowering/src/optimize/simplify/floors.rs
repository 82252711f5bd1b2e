//! Division that rounds down, as Python's does. Front ends divide towards zero and correct by the remainder's sign.
//! For a power of two, the corrected quotient is a shift and the corrected remainder a mask.

use warpwave_core::ir::BinaryOp::{AShr, And, SDiv, SRem};
use warpwave_core::ir::IntPredicate::{Eq, Ne, Sge, Slt};
use warpwave_core::ir::{Flags, Op, Value};

use super::Simplifier;

impl Simplifier<'_, '_> {
    /// A choice between the corrected result and the plain one, by a test of the remainder.
    pub(super) fn floored(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        let (Op::ICmp(predicate), &[remainder, zero]) = self.definition(condition)? else {
            return None;
        };
        let (dividend, divisor @ 2..) = self.as_binary_with(remainder, SRem)? else {
            return None;
        };
        if self.unsigned(zero)? != 0 || divisor.count_ones() != 1 {
            return None;
        }
        let (corrected, plain) = match predicate {
            Slt | Ne => (x, y),
            Sge | Eq => (y, x),
            _ => return None,
        };
        let (correction, op, constant) = if plain == remainder {
            (divisor, And, divisor - 1)
        } else if self.as_binary_with(plain, SDiv)? == (dividend, divisor) {
            (-1, AShr, divisor.trailing_zeros().into())
        } else {
            return None;
        };
        // Without a remainder the two are equal.
        if predicate.is_equality() {
            return (self.as_binary_with(corrected, op)? == (dividend, constant)
                && self.flags_of(corrected).is_empty())
            .then_some(corrected);
        }
        let (base, addend, _) = self.as_sum_with(corrected)?;
        ((base, addend) == (plain, correction))
            .then(|| self.make_with(op, dividend, constant, Flags::empty()))
    }
}
