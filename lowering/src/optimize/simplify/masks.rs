//! *Masks*: vectors whose lanes are all ones or all zeros, which is how OpenCL and SIMD libraries hold conditions.
//!
//! The rules take `a > b ? x : y` back from the bitwise form that clang writes to the select that it means:
//!
//! ```text
//! m = sext(a > b)                 m < 0 is a > b again
//! (x & m) | (y & ~m)              select(a > b, x, 0) | select(a > b, 0, y), which is select(a > b, x, y)
//! ```

use warpwave_core::ir::BinaryOp::{self, And, LShr, Or, Xor};
use warpwave_core::ir::{CastOp, Flags, IntPredicate, Op, TypeId, Value};

use super::Simplifier;

impl Simplifier<'_, '_> {
    /// The conditions that a mask extends.
    fn as_mask(&self, value: Value) -> Option<Value> {
        match self.as_cast(value)? {
            (CastOp::SExt, conditions) if self.bits(conditions) == 1 => Some(conditions),
            _ => None,
        }
    }

    pub(super) fn compare_mask(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let conditions = self.as_mask(x)?;
        let bound = self.signed_splat(y)?;
        let outcome = |lane: i64| match predicate.is_signed() {
            true => predicate.admits(lane.cmp(&bound)),
            false => predicate.admits(lane.cast_unsigned().cmp(&bound.cast_unsigned())),
        };
        match [-1, 0].map(outcome) {
            [true, false] => Some(conditions),
            [false, true] => Some(self.make_not(conditions)),
            _ => None,
        }
    }

    pub(super) fn logic_with_mask(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let (ty, sign) = (self.type_of(x), i64::from(self.bits(x)) - 1);
        let conditions = match (op, self.as_mask(x), self.as_mask(y)) {
            (And | Or | Xor, Some(left), Some(right)) => {
                self.make_binary(op, left, right, Flags::empty())
            }
            (Xor, Some(conditions), None) if self.signed_splat(y) == Some(-1) => {
                self.make_not(conditions)
            }
            (And, Some(conditions), None) => return Some(self.make_masked(conditions, y)),
            (And, None, Some(conditions)) => return Some(self.make_masked(conditions, x)),
            // So rustc asks for the signs.
            (LShr, Some(conditions), None) if self.signed_splat(y) == Some(sign) => {
                return Some(self.make_cast(CastOp::ZExt, conditions, ty));
            }
            (Or, None, None) => return self.join_sides(x, y).or_else(|| self.join_sides(y, x)),
            _ => return None,
        };
        Some(self.make_cast(CastOp::SExt, conditions, ty))
    }

    fn make_masked(&mut self, conditions: Value, kept: Value) -> Value {
        let zero = self.editor.zero(self.editor.type_of(kept));
        self.make_select(conditions, kept, zero)
    }

    /// `select(c, x, 0) | select(c, 0, y)`
    fn join_sides(&mut self, first: Value, second: Value) -> Option<Value> {
        let (Op::Select, &[conditions, x, first_rest]) = self.definition(first)? else {
            return None;
        };
        let (Op::Select, &[same, second_rest, y]) = self.definition(second)? else {
            return None;
        };
        let are_zero =
            [first_rest, second_rest].map(|rest| self.module.splat_bits(rest)) == [Some(0); 2];
        (conditions == same && are_zero).then(|| self.make_select(conditions, x, y))
    }

    /// A choice among the bits of floats, cast back to `ty`, is a choice among the floats.
    pub(super) fn select_before_bitcast(&mut self, select: Value, ty: TypeId) -> Option<Value> {
        let (Op::Select, &[conditions, x, y]) = self.definition(select)? else {
            return None;
        };
        let is_free = |side: Value| match self.as_cast(side) {
            Some((CastOp::BitCast, source)) => self.type_of(source) == ty,
            _ => side.as_constant().is_some(),
        };
        let (chosen, result) = (
            self.value_type(conditions),
            self.module.types.value_type(ty),
        );
        let keeps_lanes =
            chosen.is_vector() && result.is_vector() && chosen.lanes() == result.lanes();
        (keeps_lanes && is_free(x) && is_free(y) && self.has_one_use(select)).then(|| {
            let [x, y] = [x, y].map(|side| self.make_cast(CastOp::BitCast, side, ty));
            self.make_select(conditions, x, y)
        })
    }
}
