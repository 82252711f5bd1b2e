//! Longer expressions that front ends and programmers write for one simple thing.

use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Mul, SDiv, SRem, Shl, Sub, UDiv, URem};
use warpwave_core::ir::{CastOp, Flags, InstId, IntPredicate, Intrinsic, Op, TypeId, Value};

use super::Simplifier;

/// The longest vector whose lanes are counted in one by one.
const MOST_COUNTERS: u32 = 32;

impl Simplifier<'_, '_> {
    /// `product >> shift`, as the last step of the population count of Hacker's Delight:
    ///
    /// ```text
    /// pairs   = x - (x >> 1 & 0x55..)
    /// nibbles = (pairs & 0x33..) + (pairs >> 2 & 0x33..)
    /// product = (nibbles + (nibbles >> 4) & 0x0f..) * 0x01..
    /// ```
    pub(super) fn count_of_ones(&mut self, product: Value, shift: i64) -> Option<Value> {
        let ty = self.value_type(product);
        if !matches!(ty.bits(), 32 | 64) || ty.is_vector() || shift != i64::from(ty.bits()) - 8 {
            return None;
        }
        let with = |value, op: BinaryOp, constant: u64| {
            let (x, found) = self.as_binary(value, op)?;
            (self.unsigned(found)? == constant).then_some(x)
        };
        let bytes = |byte: u64| ty.element_mask() / 0xff * byte;
        // The `x` of `x + (x >> by)`, once `strip` is applied to both terms.
        let folded = |sum, by, strip: &dyn Fn(Value) -> Option<Value>| {
            let (left, right) = self.as_binary(sum, Add)?;
            let (left, right) = (strip(left)?, strip(right)?);
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(x, shifted)| with(shifted, LShr, by).filter(|&y| x == y))
        };
        let sums = with(with(product, Mul, bytes(1))?, And, bytes(0x0f))?;
        let nibbles = folded(sums, 4, &Some)?;
        let pairs = folded(nibbles, 2, &|term| with(term, And, bytes(0x33)))?;
        let (x, odd_bits) = self.as_binary(pairs, Sub)?;
        (with(with(odd_bits, And, bytes(0x55))?, LShr, 1)? == x).then(|| {
            self.make(
                Op::Intrinsic(Intrinsic::Ctpop),
                self.type_of(x),
                &[x],
                Flags::empty(),
            )
        })
    }

    /// The `x` of `x / c * c + x % c`, as an index is when it has been split in two.
    pub(super) fn dividend_of(&self, product: Value, remainder: Value) -> Option<Value> {
        let (division, dividend, divisor) = match self.definition(remainder)? {
            (Op::Binary(SRem), &[x, c]) => (SDiv, x, c),
            (Op::Binary(URem), &[x, c]) => (UDiv, x, c),
            _ => return None,
        };
        let quotient = match self.definition(product)? {
            (Op::Binary(Mul), &[quotient, factor]) if factor == divisor => quotient,
            (Op::Binary(Shl), &[quotient, amount])
                if self.unsigned(divisor)?
                    == 1u64.checked_shl(self.unsigned(amount)?.try_into().ok()?)? =>
            {
                quotient
            }
            _ => return None,
        };
        (self.as_binary(quotient, division)? == (dividend, divisor)).then_some(dividend)
    }

    /// `v[i] += 1` adds `i == k` to each lane `k`, which needs no select to find the lane and none to replace it.
    pub(super) fn count_in_lanes(&mut self, insertion: InstId) -> Option<Value> {
        let &[vector, sum, index] = self.body.operands(insertion) else {
            return None;
        };
        let (old, 1) = self.as_binary_with(sum, Add)? else {
            return None;
        };
        let (ty, lanes) = (self.type_of(sum), self.value_type(vector).lanes());
        let is_same_lane = self.definition(old)? == (Op::ExtractElement, &[vector, index][..]);
        let fits = lanes <= MOST_COUNTERS && self.bits(sum) <= 32 && self.bits(index) >= 8;
        if !is_same_lane
            || !fits
            || index.as_constant().is_some()
            || !self.has_one_use(old)
            || !self.has_one_use(sum)
        {
            return None;
        }
        let whole = self.type_of(vector);
        Some((0..lanes.into()).fold(self.undef(whole), |counted, lane| {
            let (number, place) = (self.int_like(index, lane), self.int(TypeId::I32, lane));
            let is_chosen = self.make_icmp(IntPredicate::Eq, index, number);
            let step = self.make_cast(CastOp::ZExt, is_chosen, ty);
            let old = self.make(Op::ExtractElement, ty, &[vector, place], Flags::empty());
            let new = self.make_binary(Add, old, step, Flags::empty());
            self.make(
                Op::InsertElement,
                whole,
                &[counted, new, place],
                Flags::empty(),
            )
        }))
    }
}
