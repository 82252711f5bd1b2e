//! Integer operations of any width, stated once on mathematical integers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Rem, Shl, Shr, Sub};

use num_bigint::{BigInt, Sign};
use warpwave_core::ir::{Flags, IntPredicate};

use super::cell::{Cell, Meaning};
use crate::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum IntOp {
    Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor, Nand,
    UMulHigh, SMulHigh, SMin, SMax, UMin, UMax, SCmp, UCmp,
    Compare(IntPredicate),
    /// Truncates or extends with zeros.
    Resize,
    SignExtend,
    /// Extends with junk.
    AnyExtend,
    /// With a second operand of 1, these three give poison for the most negative number or for zero.
    Abs, LeadingZeros, TrailingZeros,
    CountOnes, BitReverse, ByteSwap, FunnelLeft, FunnelRight,
    Saturating(Exact),
    Overflows(Exact),
    IncrementWrap, DecrementWrap, SubtractIfNotLess,
}

/// An operation whose exact result may not fit, and whether it reads its operands as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exact {
    Add(bool),
    Sub(bool),
    Mul(bool),
    Shl(bool),
}

/// An integer with room for twice the width in use: `i128` up to 64 bits, [`BigInt`] beyond.
pub(super) trait Number:
    Clone
    + Ord
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// May wrap at twice the width.
    fn times(self, other: Self) -> Self;
    /// Least significant first.
    fn from_words(words: impl Iterator<Item = u64>) -> Self;
    /// Of a number that is not negative.
    fn word(&self, index: usize) -> u64;

    fn is_zero(&self) -> bool {
        *self == 0.into()
    }

    fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 == 1
    }

    #[inline]
    fn ones(count: u32) -> Self {
        (Self::from(1) << count) - 1.into()
    }

    #[inline]
    fn wrap(self, width: u32) -> Self {
        self & Self::ones(width)
    }

    #[inline]
    fn signed(self, width: u32) -> Self {
        let sign = Self::from(1) << (width - 1);
        (self ^ sign.clone()) - sign
    }
}

impl Number for i128 {
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    #[inline]
    fn from_words(mut words: impl Iterator<Item = u64>) -> Self {
        words.next().unwrap_or(0).into()
    }

    fn word(&self, _: usize) -> u64 {
        *self as u64
    }
}

impl Number for BigInt {
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn from_words(words: impl Iterator<Item = u64>) -> Self {
        BigInt::new(
            Sign::Plus,
            words
                .flat_map(|word| [word as u32, (word >> 32) as u32])
                .collect(),
        )
    }

    fn word(&self, index: usize) -> u64 {
        self.iter_u64_digits().nth(index).unwrap_or(0)
    }
}

/// An operation together with the widths of its first operand and of its result.
#[derive(Clone, Copy)]
pub(super) struct SizedOp {
    pub op: IntOp,
    pub flags: Flags,
    pub width: u32,
    pub result_width: u32,
}

impl Exact {
    fn is_signed(self) -> bool {
        let (Self::Add(signed) | Self::Sub(signed) | Self::Mul(signed) | Self::Shl(signed)) = self;
        signed
    }

    /// The exact result, and the nearest one that fits.
    fn evaluate<N: Number>(self, left: N, right: N, width: u32) -> (N, N) {
        let read = |value: N| {
            if self.is_signed() {
                value.signed(width)
            } else {
                value
            }
        };
        let exact = match self {
            Self::Add(_) => read(left) + read(right),
            Self::Sub(_) => read(left) - read(right),
            Self::Mul(_) => read(left).times(read(right)),
            Self::Shl(_) => read(left) << right.word(0) as u32,
        };
        let lowest = if self.is_signed() {
            N::from(0) - (N::from(1) << (width - 1))
        } else {
            0.into()
        };
        (
            exact.clone(),
            exact.clamp(lowest.clone(), lowest + N::ones(width)),
        )
    }

    fn overflows<N: Number>(self, left: &N, right: &N, width: u32) -> bool {
        let (exact, nearest) = self.evaluate(left.clone(), right.clone(), width);
        exact != nearest
    }
}

impl SizedOp {
    /// One lane, from the cells of each operand's lane. Undefined behaviour is an error, and so is the chance of it
    /// if `strict`.
    pub(super) fn apply<N: Number>(
        self,
        operands: [&[Cell]; 3],
        strict: bool,
        result: &mut [Cell],
    ) -> Result<(), Fault> {
        let bits = operands.map(|cells| N::from_words(cells.iter().map(|cell| cell.bits)));
        let all_known = operands
            .iter()
            .all(|cells| cells.iter().all(|cell| cell.unknown == 0));
        let is_poison = |cells: &[Cell]| cells.iter().any(|cell| cell.is_poison());
        if matches!(
            self.op,
            IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem
        ) {
            let open = |cells: &[Cell]| {
                is_poison(cells) || (strict && cells.iter().any(|cell| cell.unknown != 0))
            };
            let may_overflow = open(operands[0]) || bits[0] == N::from(1) << (self.width - 1);
            let is_signed = matches!(self.op, IntOp::SDiv | IntOp::SRem);
            if open(operands[1])
                || bits[1].is_zero()
                || (is_signed && may_overflow && bits[1] == N::ones(self.width))
            {
                return Err(Fault::undefined(
                    "a division by zero, or one that overflows",
                ));
            }
        }
        let poisoned = !all_known && operands.iter().any(|cells| is_poison(cells));
        let (value, unknown, meaning) = if poisoned || self.makes_poison(&bits) {
            let junk = N::from_words(
                result
                    .iter()
                    .zip(0..)
                    .map(|(_, seed)| crate::memory::junk(seed)),
            );
            (junk, N::ones(self.result_width), Meaning::Poison)
        } else if all_known && self.op != IntOp::AnyExtend {
            (self.value(bits), 0.into(), Meaning::Plain)
        } else {
            let masks = operands.map(|cells| N::from_words(cells.iter().map(|cell| cell.unknown)));
            let (unknown, meaning) = self
                .on_addresses(operands)
                .unwrap_or_else(|| (self.unknown(&bits, masks), Meaning::Plain));
            (self.value(bits), unknown, meaning)
        };
        let (value, unknown) = (
            value.wrap(self.result_width),
            unknown.wrap(self.result_width),
        );
        for (index, cell) in result.iter_mut().enumerate() {
            *cell = Cell {
                bits: value.word(index),
                unknown: unknown.word(index),
                meaning,
            };
        }
        Ok(())
    }

    /// The common operations on known operands of at most 64 bits. `None` leaves the answer to [`Self::apply`].
    #[inline]
    pub(super) fn shortcut(self, left: u64, right: u64) -> Option<u64> {
        let operands = [i128::from(left), right.into(), 0];
        let simple = matches!(
            self.op,
            IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor
        ) || matches!(
            self.op,
            IntOp::Shl | IntOp::LShr | IntOp::Compare(_) | IntOp::Resize | IntOp::SignExtend
        );
        (simple && !self.makes_poison(&operands))
            .then(|| self.value(operands).wrap(self.result_width) as u64)
    }

    #[inline]
    fn makes_poison<N: Number>(self, [left, right, _]: &[N; 3]) -> bool {
        let Self {
            op,
            flags,
            width,
            result_width,
        } = self;
        let shifts = matches!(
            op,
            IntOp::Shl | IntOp::LShr | IntOp::AShr | IntOp::Saturating(Exact::Shl(_))
        );
        if shifts && *right >= u64::from(width).into() {
            return true;
        }
        let wraps = |exact: fn(bool) -> Exact| {
            (flags.contains(Flags::NO_UNSIGNED_WRAP) && exact(false).overflows(left, right, width))
                || (flags.contains(Flags::NO_SIGNED_WRAP)
                    && exact(true).overflows(left, right, width))
        };
        let remainder = |op| Self { op, ..self }.value([left.clone(), right.clone(), 0.into()]);
        match op {
            IntOp::Abs => right.bit(0) && *left == N::from(1) << (width - 1),
            IntOp::LeadingZeros | IntOp::TrailingZeros => right.bit(0) && left.is_zero(),
            _ if flags.is_empty() => false,
            IntOp::Add => wraps(Exact::Add),
            IntOp::Sub => wraps(Exact::Sub),
            IntOp::Mul => wraps(Exact::Mul),
            IntOp::Shl => wraps(Exact::Shl),
            IntOp::UDiv => flags.contains(Flags::EXACT) && !remainder(IntOp::URem).is_zero(),
            IntOp::SDiv => flags.contains(Flags::EXACT) && !remainder(IntOp::SRem).is_zero(),
            IntOp::LShr | IntOp::AShr => {
                flags.contains(Flags::EXACT) && !left.clone().wrap(right.word(0) as u32).is_zero()
            }
            IntOp::Or => {
                flags.contains(Flags::DISJOINT) && !(left.clone() & right.clone()).is_zero()
            }
            IntOp::Compare(_) => {
                flags.contains(Flags::NON_NEGATIVE) && left.bit(width - 1) != right.bit(width - 1)
            }
            IntOp::Resize if result_width > width => {
                flags.contains(Flags::NON_NEGATIVE) && left.bit(width - 1)
            }
            IntOp::Resize => {
                let kept = left.clone().wrap(result_width);
                (flags.contains(Flags::NO_UNSIGNED_WRAP) && kept != *left)
                    || (flags.contains(Flags::NO_SIGNED_WRAP)
                        && kept.signed(result_width) != left.clone().signed(width))
            }
            _ => false,
        }
    }

    /// The result before it is wrapped to its width.
    #[inline]
    fn value<N: Number>(self, [left, right, third]: [N; 3]) -> N {
        let width = self.width;
        let signed = |value: &N| value.clone().signed(width);
        let truth = |holds: bool| N::from(u64::from(holds));
        let set_bits = |value: N| (0..width).filter(move |&index| value.bit(index));
        let count = |count: u32| N::from(u64::from(count));
        match self.op {
            IntOp::Add => left + right,
            IntOp::Sub => left - right,
            IntOp::Mul => left.times(right),
            IntOp::UDiv => left / right,
            IntOp::SDiv => signed(&left) / signed(&right),
            IntOp::URem => left % right,
            IntOp::SRem => signed(&left) % signed(&right),
            IntOp::Shl => left << right.word(0) as u32,
            IntOp::LShr => left >> right.word(0) as u32,
            IntOp::AShr => signed(&left) >> right.word(0) as u32,
            IntOp::And => left & right,
            IntOp::Or => left | right,
            IntOp::Xor => left ^ right,
            IntOp::Nand => (left & right) ^ N::ones(width),
            IntOp::UMulHigh => left.times(right) >> width,
            IntOp::SMulHigh => signed(&left).times(signed(&right)) >> width,
            IntOp::SMin => signed(&left).min(signed(&right)),
            IntOp::SMax => signed(&left).max(signed(&right)),
            IntOp::UMin => left.min(right),
            IntOp::UMax => left.max(right),
            IntOp::SCmp => {
                truth(signed(&left) > signed(&right)) - truth(signed(&left) < signed(&right))
            }
            IntOp::UCmp => truth(left > right) - truth(left < right),
            IntOp::Compare(predicate) => truth(match predicate {
                IntPredicate::Eq => left == right,
                IntPredicate::Ne => left != right,
                IntPredicate::Ugt => left > right,
                IntPredicate::Uge => left >= right,
                IntPredicate::Ult => left < right,
                IntPredicate::Ule => left <= right,
                IntPredicate::Sgt => signed(&left) > signed(&right),
                IntPredicate::Sge => signed(&left) >= signed(&right),
                IntPredicate::Slt => signed(&left) < signed(&right),
                IntPredicate::Sle => signed(&left) <= signed(&right),
            }),
            IntOp::Resize => left,
            IntOp::SignExtend => signed(&left),
            IntOp::AnyExtend => {
                let junk = N::from(crate::memory::junk(left.word(0)) >> 1);
                left | junk << width
            }
            IntOp::Abs => signed(&left).max(N::from(0) - signed(&left)),
            IntOp::LeadingZeros => count(
                set_bits(left)
                    .next_back()
                    .map_or(width, |highest| width - 1 - highest),
            ),
            IntOp::TrailingZeros => count(set_bits(left).next().unwrap_or(width)),
            IntOp::CountOnes => count(set_bits(left).count() as u32),
            IntOp::BitReverse => set_bits(left).fold(0.into(), |sum: N, index| {
                sum | N::from(1) << (width - 1 - index)
            }),
            IntOp::ByteSwap => (0..width / 8).fold(0.into(), |sum: N, byte| {
                sum << 8 | (left.clone() >> (8 * byte)).wrap(8)
            }),
            IntOp::FunnelLeft | IntOp::FunnelRight => {
                let amount = (third % count(width)).word(0) as u32;
                let down = if self.op == IntOp::FunnelLeft {
                    width - amount
                } else {
                    amount
                };
                left.wrap(down) << (width - down) | right >> down
            }
            IntOp::Saturating(exact) => exact.evaluate(left, right, width).1,
            IntOp::Overflows(exact) => truth(exact.overflows(&left, &right, width)),
            IntOp::IncrementWrap if left >= right => 0.into(),
            IntOp::IncrementWrap => left + 1.into(),
            IntOp::DecrementWrap if left.is_zero() || left > right => right,
            IntOp::DecrementWrap => left - 1.into(),
            IntOp::SubtractIfNotLess if left >= right => left - right,
            IntOp::SubtractIfNotLess => left,
        }
    }

    /// The bits of the result that depend on the operands' unknown bits.
    fn unknown<N: Number>(self, bits: &[N; 3], masks: [N; 3]) -> N {
        let all = N::ones(self.result_width);
        let [left, right, amount] = masks;
        let either = left.clone() | right.clone();
        match self.op {
            // The flags may fail for other values of those bits.
            _ if !self.flags.is_empty() && !either.is_zero() => all,
            IntOp::Add | IntOp::Sub | IntOp::Mul => either.clone() | (N::from(0) - either),
            IntOp::And => either & (bits[0].clone() | left) & (bits[1].clone() | right),
            IntOp::Or => {
                either
                    & ((bits[0].clone() ^ all.clone()) | left)
                    & ((bits[1].clone() ^ all) | right)
            }
            IntOp::Xor | IntOp::Nand => either,
            IntOp::Shl | IntOp::LShr | IntOp::AShr if right.is_zero() => {
                self.value([left, bits[1].clone(), amount])
            }
            IntOp::FunnelLeft | IntOp::FunnelRight if amount.is_zero() => {
                self.value([left, right, bits[2].clone()])
            }
            IntOp::Resize | IntOp::SignExtend | IntOp::BitReverse | IntOp::ByteSwap => {
                self.value([left, right, amount])
            }
            IntOp::AnyExtend => left | (all ^ N::ones(self.width)),
            _ => all,
        }
    }

    /// What stays known although an operand is an address that differs between executors.
    fn on_addresses<N: Number>(self, operands: [&[Cell]; 3]) -> Option<(N, Meaning)> {
        /// Addresses this close lie in one allocation.
        const NEIGHBOURHOOD: u64 = 1 << 15;
        let ([left], [right]) = (operands[0], operands[1]) else {
            return None;
        };
        let (address, known) = (
            (N::ones(self.width), Meaning::Address),
            (N::from(0), Meaning::Plain),
        );
        let neighbours = left.is_address()
            && right.is_address()
            && left.bits.abs_diff(right.bits) < NEIGHBOURHOOD;
        // A variable is neither null nor in a buffer. But any offset of shared or private memory may be its place.
        let is_elsewhere = |pointer: &Cell, other: &Cell| {
            pointer.is_address() && pointer.bits >> 32 != 0 && *other == Cell::known(other.bits)
        };
        let are_apart = is_elsewhere(left, right) || is_elsewhere(right, left);
        match self.op {
            IntOp::Add | IntOp::Sub if left.is_address() && right.unknown == 0 => Some(address),
            IntOp::Add if right.is_address() && left.unknown == 0 => Some(address),
            IntOp::Sub | IntOp::Compare(_) if neighbours => Some(known),
            IntOp::Compare(IntPredicate::Eq | IntPredicate::Ne)
                if are_apart || (left.is_address() && right.is_address()) =>
            {
                Some(known)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lane<N: Number>(op: IntOp, flags: Flags, width: u32, operands: [Cell; 3]) -> Cell {
        let mut result = [Cell::default()];
        let operands = operands.each_ref().map(std::slice::from_ref);
        SizedOp {
            op,
            flags,
            width,
            result_width: width,
        }
        .apply::<N>(operands, true, &mut result)
        .unwrap();
        result[0]
    }

    #[test]
    fn both_representations_match_the_host_at_64_bits() {
        type Host = fn(u64, u64) -> u64;
        let cases: [(IntOp, Host); 7] = [
            (IntOp::Mul, u64::wrapping_mul),
            (IntOp::UMulHigh, |left, right| {
                ((u128::from(left) * u128::from(right)) >> 64) as u64
            }),
            (IntOp::Overflows(Exact::Mul(false)), |left, right| {
                left.checked_mul(right).is_none().into()
            }),
            (IntOp::Saturating(Exact::Sub(true)), |left, right| {
                (left as i64).saturating_sub(right as i64) as u64
            }),
            (IntOp::FunnelLeft, |left, right| left << 5 | right >> 59),
            (IntOp::ByteSwap, |left, _| left.swap_bytes()),
            (IntOp::BitReverse, |left, _| left.reverse_bits()),
        ];
        let values = [0, 1, 0x1234_5678_9abc, 1 << 63, u64::MAX - 1, u64::MAX];
        for (op, host) in cases {
            for (left, right) in values
                .into_iter()
                .flat_map(|left| values.map(|right| (left, right)))
            {
                let (operands, expected) = (
                    [left, right, 69].map(Cell::known),
                    Cell::known(host(left, right)),
                );
                assert_eq!(
                    lane::<i128>(op, Flags::empty(), 64, operands),
                    expected,
                    "{op:?}"
                );
                assert_eq!(
                    lane::<BigInt>(op, Flags::empty(), 64, operands),
                    expected,
                    "{op:?}"
                );
            }
        }
    }

    #[test]
    fn a_broken_promise_is_poison_and_masks_clear_unknown_bits() {
        let add = |flags| lane::<i128>(IntOp::Add, flags, 5, [15, 1, 0].map(Cell::known));
        assert_eq!(add(Flags::NO_UNSIGNED_WRAP), Cell::known(16));
        assert!(add(Flags::NO_SIGNED_WRAP).is_poison());
        let operands = [Cell::junk(0, 0xff), Cell::known(0x0f), Cell::known(0)];
        assert_eq!(
            lane::<i128>(IntOp::And, Flags::empty(), 8, operands).unknown,
            0x0f
        );
    }
}
