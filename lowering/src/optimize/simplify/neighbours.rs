//! Straight-line strength reduction: a value follows from its neighbour's. A thread's rows of a tile are such neighbours:
//!
//! ```text
//! a = (row      ) * stride + column
//! b = (row +  16) * stride + column       is a + 16 * stride
//! ```

use warpwave_core::ir::BinaryOp::{self, Add, Mul, Or, Shl};
use warpwave_core::ir::{Flags, Value};

use super::Simplifier;
use crate::optimize::induction::NO_WRAP;

impl Simplifier<'_, '_> {
    /// `(base + step) op y` from `base op y`, if that is known. `sum` is the first operand.
    pub(super) fn step_from_neighbour(
        &mut self,
        op: BinaryOp,
        sum: Value,
        y: Value,
        flags: Flags,
    ) -> Option<Value> {
        let is_constant = y.as_constant().is_some();
        if !matches!(
            (op, is_constant),
            (Add | Or, false) | (Shl, true) | (Mul, _)
        ) {
            return None;
        }
        let (base, step, sum_flags) = self.as_sum_with(sum)?;
        let flags = match op {
            Or if !flags.contains(Flags::DISJOINT)
                || self.possible_bits(base) & self.possible_bits(y) != 0 =>
            {
                return None;
            }
            Or => NO_WRAP,
            _ => flags & NO_WRAP,
        };
        let neighbour = self.computed(op, base, y)?;
        // Without an unsigned wrap each part is at most the whole. Otherwise the parts may wrap where the whole does not.
        let kept = match flags & sum_flags {
            both if both.contains(Flags::NO_UNSIGNED_WRAP) => both,
            _ => Flags::empty(),
        };
        // Addresses need the flags more, and the neighbour must not be poison where this is not.
        if !kept.contains((flags | self.flags_of(neighbour)) & NO_WRAP) {
            return None;
        }
        let step = self.int_like(sum, step);
        let distance = match op {
            Add | Or => step,
            _ => self.make_binary(op, step, y, kept),
        };
        Some(self.make_binary(Add, neighbour, distance, kept))
    }
}
