//! Which physical registers are taken at each point of the program.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// A set of the registers of one bank.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct RegisterSet([u64; 4]);

impl RegisterSet {
    pub(crate) const EMPTY: Self = Self([0; 4]);

    /// The same pattern in every group of 64 registers.
    pub(crate) const fn repeating(pattern: u64) -> Self {
        Self([pattern; 4])
    }

    pub(crate) const fn range(start: u32, end: u32) -> Self {
        const fn below(bound: u32, word: u32) -> u64 {
            let bits = bound.saturating_sub(64 * word);
            if bits >= 64 {
                u64::MAX
            } else {
                (1 << bits) - 1
            }
        }
        Self([
            below(end, 0) & !below(start, 0),
            below(end, 1) & !below(start, 1),
            below(end, 2) & !below(start, 2),
            below(end, 3) & !below(start, 3),
        ])
    }

    pub(crate) fn single(register: u32) -> Self {
        let mut set = Self::EMPTY;
        set.insert(register);
        set
    }

    pub(crate) fn insert(&mut self, register: u32) {
        self.0[register as usize / 64 % 4] |= 1 << (register % 64);
    }

    pub(crate) fn remove(&mut self, register: u32) {
        self.0[register as usize / 64 % 4] &= !(1 << (register % 64));
    }

    pub(crate) fn contains(self, register: u32) -> bool {
        register < 256 && self.0[register as usize / 64] >> (register % 64) & 1 != 0
    }

    pub(crate) fn first(self) -> Option<u32> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word as u32 + self.0[word].trailing_zeros())
    }

    /// One more than the highest member.
    pub(crate) fn extent(self) -> u32 {
        let word = self.0.iter().rposition(|&word| word != 0);
        word.map_or(0, |word| {
            64 * (word as u32 + 1) - self.0[word].leading_zeros()
        })
    }

    pub(crate) fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub(crate) fn iter(mut self) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let register = self.first()?;
            self.remove(register);
            Some(register)
        })
    }

    /// Every member less `count`, which is below 64.
    pub(crate) fn shifted_down(self, count: u32) -> Self {
        let [a, b, c, d] = self.0;
        let shift = |word: u64, above: u64| word >> count | above << 1 << (63 - count);
        Self([shift(a, b), shift(b, c), shift(c, d), shift(d, 0)])
    }

    #[inline(always)]
    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Self([
            operation(a, e),
            operation(b, f),
            operation(c, g),
            operation(d, h),
        ])
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.combine(other, |left, right| left | right)
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |left, right| left & right)
    }
}

impl Not for RegisterSet {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        self.combine(self, |word, _| !word)
    }
}

const FAN_OUT: usize = 8;

#[derive(Clone, Copy, Default)]
struct Span {
    taken_somewhere: RegisterSet,
    taken_throughout: RegisterSet,
}

/// A segment tree over the slots, so that marking and asking about a range of any length takes logarithmic time.
#[derive(Default)]
pub(super) struct Occupancy {
    slots: Vec<RegisterSet>,
    spans: Vec<Span>,
    level_starts: Vec<usize>,
}

/// Of the indices `start..end`, those whose parents they fill completely. The rest lie before and after these.
#[inline]
fn filling_parents(start: usize, end: usize) -> (usize, usize) {
    let (first, last) = (start.next_multiple_of(FAN_OUT), end / FAN_OUT * FAN_OUT);
    if first < last {
        (first, last)
    } else {
        (end, end)
    }
}

impl Occupancy {
    pub(super) fn reset(&mut self, slots: usize) {
        self.slots.clear();
        self.slots.resize(slots, RegisterSet::EMPTY);
        self.level_starts.clear();
        let (mut level_size, mut total) = (slots, 0);
        while level_size >= FAN_OUT {
            level_size = level_size.div_ceil(FAN_OUT);
            self.level_starts.push(total);
            total += level_size;
        }
        self.spans.clear();
        self.spans.resize(total, Span::default());
    }

    pub(super) fn take(&mut self, start: u32, end: u32, registers: RegisterSet) {
        let (start, end) = (start as usize, end as usize);
        let (mut first, mut last, mut inner) = (start, end - 1, filling_parents(start, end));
        self.slots[start..inner.0]
            .iter_mut()
            .for_each(|slot| *slot |= registers);
        self.slots[inner.1..end]
            .iter_mut()
            .for_each(|slot| *slot |= registers);
        let fill = |span: &mut Span| {
            span.taken_somewhere |= registers;
            span.taken_throughout |= registers;
        };
        for &level_start in &self.level_starts {
            let level = &mut self.spans[level_start..];
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            level[first].taken_somewhere |= registers;
            level[last].taken_somewhere |= registers;
            if inner.0 < inner.1 {
                let (start, end) = (inner.0 / FAN_OUT, inner.1 / FAN_OUT);
                inner = filling_parents(start, end);
                level[start..inner.0].iter_mut().for_each(fill);
                level[inner.1..end].iter_mut().for_each(fill);
            }
        }
    }

    /// The registers that are taken anywhere in `start..end`.
    pub(super) fn taken(&self, start: u32, end: u32) -> RegisterSet {
        let (start, end) = (start as usize, end as usize);
        let (mut first, mut last, mut inner) = (start, end - 1, filling_parents(start, end));
        let mut taken = RegisterSet::EMPTY;
        self.slots[start..inner.0]
            .iter()
            .for_each(|&slot| taken |= slot);
        self.slots[inner.1..end]
            .iter()
            .for_each(|&slot| taken |= slot);
        for &level_start in &self.level_starts {
            let level = &self.spans[level_start..];
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            taken |= level[first].taken_throughout | level[last].taken_throughout;
            if inner.0 < inner.1 {
                let (start, end) = (inner.0 / FAN_OUT, inner.1 / FAN_OUT);
                inner = filling_parents(start, end);
                level[start..inner.0]
                    .iter()
                    .for_each(|span| taken |= span.taken_somewhere);
                level[inner.1..end]
                    .iter()
                    .for_each(|span| taken |= span.taken_somewhere);
            }
        }
        taken
    }
}

/// The registers of ranges that arrive in the order of their starts, which need no tree.
#[derive(Default)]
pub(super) struct Sweep {
    pub active: RegisterSet,
    /// Lists of the registers that become free at each slot, linked through `next_ending`. Zero ends a list.
    first_ending: Vec<u16>,
    next_ending: Vec<u16>,
    position: usize,
}

impl Sweep {
    pub(super) fn reset(&mut self, slots: usize) {
        self.first_ending.clear();
        self.first_ending.resize(slots + 1, 0);
        self.next_ending.resize(256, 0);
        (self.active, self.position) = (RegisterSet::EMPTY, 0);
    }

    pub(super) fn advance_to(&mut self, slot: u32) {
        while self.position < slot as usize {
            self.position += 1;
            let mut link = self.first_ending[self.position];
            while let Some(register) = link.checked_sub(1) {
                self.active.remove(register.into());
                link = self.next_ending[register as usize];
            }
        }
    }

    pub(super) fn take_until(&mut self, end: u32, register: u32) {
        self.active.insert(register);
        self.next_ending[register as usize] =
            std::mem::replace(&mut self.first_ending[end as usize], register as u16 + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::tests::Random;

    #[test]
    fn the_tree_agrees_with_a_plain_array() {
        let mut random = Random::new(1);
        for slots in [1, 7, 8, 9, 64, 65, 700] {
            let (mut tree, mut plain) = (
                Occupancy::default(),
                vec![RegisterSet::EMPTY; slots as usize],
            );
            tree.reset(slots as usize);
            for register in 0..256 {
                let mut range = || {
                    let start = random.below(slots);
                    let longest = 1 + random.below(slots - start);
                    (start, start + 1 + random.below(longest))
                };
                let (start, end) = range();
                tree.take(start, end, RegisterSet::single(register));
                plain[start as usize..end as usize]
                    .iter_mut()
                    .for_each(|slot| slot.insert(register));
                let (start, end) = range();
                let expected = plain[start as usize..end as usize]
                    .iter()
                    .fold(RegisterSet::EMPTY, |all, &s| all | s);
                assert_eq!(tree.taken(start, end), expected);
            }
        }
    }

    #[test]
    fn shifts_cross_words() {
        assert_eq!(
            RegisterSet::range(62, 130).shifted_down(3),
            RegisterSet::range(59, 127)
        );
        assert_eq!(RegisterSet::range(62, 130).shifted_down(0).extent(), 130);
    }
}
