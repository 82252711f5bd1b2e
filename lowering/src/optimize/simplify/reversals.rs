//! Shifts and masks that put the bits or the bytes of one word in the opposite order.
//!
//! Each bit of the result is followed back to the word that it comes from, down the side of each `or` that can have
//! it. Two bits rule out nearly everything. The reversal may be of a field, so an unrolled loop that moves one bit at
//! a time is recognised anew at each step, and no path grows long.

use warpwave_core::ir::BinaryOp::{And, LShr, Shl};
use warpwave_core::ir::{CastOp, Flags, InstId, Intrinsic, Op, Value};

use super::Simplifier;

/// Fewer bits are moved as cheaply one by one.
const FEWEST_BITS: u32 = 4;
/// Through how many instructions a bit is followed.
const LONGEST_PATH: usize = 24;

/// A word, and the number of one of its bits.
type Bit = (Value, u32);

impl Simplifier<'_, '_> {
    /// `inst` is an `or` of words.
    pub(super) fn as_reversal(&mut self, inst: InstId) -> Option<Value> {
        let (result, ty) = (Value::from(inst), self.body[inst].ty);
        let (mask, width) = (self.facts(result)?.possible_bits(), self.bits(result));
        let lowest = mask.trailing_zeros();
        if mask.count_ones() < FEWEST_BITS || !self.body[inst].flags.contains(Flags::DISJOINT) {
            return None;
        }
        let (word, first) = self.source_of((result, lowest));
        let comes_from = |place: &dyn Fn(u32) -> Option<u32>| {
            let mut bits = (lowest + 1..width).filter(|bit| mask >> bit & 1 == 1);
            bits.all(|bit| place(bit).is_some_and(|at| self.source_of((result, bit)) == (word, at)))
        };
        // Within a word, the targets move bytes with one instruction anyway.
        let swaps_bytes = width == 64 && mask == !0 && first == 56;
        if swaps_bytes && comes_from(&|bit| Some(bit ^ 56)) {
            return Some(self.make(Op::Intrinsic(Intrinsic::BSwap), ty, &[word], Flags::empty()));
        }
        let mirror = lowest + first;
        if first >= width || !comes_from(&|bit| mirror.checked_sub(bit)) {
            return None;
        }
        let word = self.make_resized(CastOp::ZExt, word, ty);
        let reversal = Op::Intrinsic(Intrinsic::BitReverse);
        let reversed = self.make(reversal, ty, &[word], Flags::empty());
        let shift = if mirror < width { LShr } else { Shl };
        let amount = mirror.abs_diff(width - 1).into();
        let field = self.make_with(shift, reversed, amount, Flags::empty());
        Some(self.make_with(And, field, mask as i64, Flags::empty()))
    }

    fn source_of(&self, bit: Bit) -> Bit {
        let path = std::iter::successors(Some(bit), |&bit| self.copied_from(bit));
        path.take(LONGEST_PATH).last().unwrap_or(bit)
    }

    fn copied_from(&self, (word, at): Bit) -> Option<Bit> {
        let width = self.bits(word);
        let amount = |amount| u32::try_from(self.unsigned(amount)?).ok();
        let (source, at) = match self.definition(word)? {
            (Op::Binary(And), &[x, mask]) if self.unsigned(mask)? >> at & 1 == 1 => (x, at),
            (Op::Binary(Shl), &[x, up]) => (x, at.checked_sub(amount(up)?)?),
            (Op::Binary(LShr), &[x, down]) => (x, at.checked_add(amount(down)?)?),
            (Op::Cast(CastOp::ZExt | CastOp::Trunc), &[x]) => (x, at),
            (Op::Intrinsic(Intrinsic::BitReverse), &[x]) => (x, width - 1 - at),
            (Op::Intrinsic(Intrinsic::Fshl), &[high, low, up]) => {
                let up = amount(up)? % width;
                (if at >= up { high } else { low }, (at + width - up) % width)
            }
            _ => (self.side_with_bits(word, 1 << at)?, at),
        };
        (at < self.word_width(source)?).then_some((source, at))
    }
}
