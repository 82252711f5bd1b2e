//! Which physical registers are taken at each point of the program.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// A set of the registers of one bank.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct RegisterSet([u64; 4]);

impl RegisterSet {
    pub const EMPTY: Self = Self([0; 4]);

    /// The same pattern in every group of 64 registers.
    pub const fn repeating(pattern: u64) -> Self {
        Self([pattern; 4])
    }

    pub const fn range(start: u32, end: u32) -> Self {
        const fn below(bound: u32, word: u32) -> u64 {
            let bits = bound.saturating_sub(64 * word);
            if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
        }
        Self([
            below(end, 0) & !below(start, 0),
            below(end, 1) & !below(start, 1),
            below(end, 2) & !below(start, 2),
            below(end, 3) & !below(start, 3),
        ])
    }

    pub fn single(register: u32) -> Self {
        let mut set = Self::EMPTY;
        set.insert(register);
        set
    }

    pub fn insert(&mut self, register: u32) {
        self.0[register as usize / 64 % 4] |= 1 << (register % 64);
    }

    pub fn contains(self, register: u32) -> bool {
        register < 256 && self.0[register as usize / 64] >> (register % 64) & 1 != 0
    }

    pub fn first(self) -> Option<u32> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word as u32 + self.0[word].trailing_zeros())
    }

    /// One more than the highest member.
    pub fn extent(self) -> u32 {
        let word = self.0.iter().rposition(|&word| word != 0);
        word.map_or(0, |word| 64 * (word as u32 + 1) - self.0[word].leading_zeros())
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(mut self) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let register = self.first()?;
            self = self & !Self::single(register);
            Some(register)
        })
    }

    /// Every member less `count`, which is below 64.
    pub fn shifted_down(self, count: u32) -> Self {
        let above = |word: usize| self.0.get(word + 1).map_or(0, |next| next << 1 << (63 - count));
        Self(std::array::from_fn(|word| self.0[word] >> count | above(word)))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for RegisterSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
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

/// The indices at the two ends of `start..end` that do not fill a whole parent, and the parents that are filled.
fn split(start: usize, end: usize) -> ([std::ops::Range<usize>; 2], (usize, usize)) {
    let (first_parent, parents_end) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
    if first_parent >= parents_end {
        return ([start..end, 0..0], (0, 0));
    }
    ([start..first_parent * FAN_OUT, parents_end * FAN_OUT..end], (first_parent, parents_end))
}

impl Occupancy {
    pub fn reset(&mut self, slots: usize) {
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

    pub fn take(&mut self, start: u32, end: u32, registers: RegisterSet) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        let (ends, mut whole) = split(first, last + 1);
        for range in ends {
            self.slots[range].iter_mut().for_each(|slot| *slot |= registers);
        }
        for &level_start in &self.level_starts {
            let level = &mut self.spans[level_start..];
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            level[first].taken_somewhere |= registers;
            level[last].taken_somewhere |= registers;
            if whole.0 < whole.1 {
                let ends;
                (ends, whole) = split(whole.0, whole.1);
                for range in ends {
                    for span in &mut level[range] {
                        span.taken_somewhere |= registers;
                        span.taken_throughout |= registers;
                    }
                }
            }
        }
    }

    /// The registers that are taken anywhere in `start..end`.
    pub fn taken(&self, start: u32, end: u32) -> RegisterSet {
        let mut taken = RegisterSet::EMPTY;
        let (mut first, mut last) = (start as usize, end as usize - 1);
        let (ends, mut whole) = split(first, last + 1);
        for range in ends {
            self.slots[range].iter().for_each(|&slot| taken |= slot);
        }
        for &level_start in &self.level_starts {
            let level = &self.spans[level_start..];
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            taken |= level[first].taken_throughout | level[last].taken_throughout;
            if whole.0 < whole.1 {
                let ends;
                (ends, whole) = split(whole.0, whole.1);
                for range in ends {
                    level[range].iter().for_each(|span| taken |= span.taken_somewhere);
                }
            }
        }
        taken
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
            let (mut tree, mut plain) = (Occupancy::default(), vec![RegisterSet::EMPTY; slots as usize]);
            tree.reset(slots as usize);
            for register in 0..256 {
                let mut range = || {
                    let start = random.below(slots);
                    let longest = 1 + random.below(slots - start);
                    (start, start + 1 + random.below(longest))
                };
                let (start, end) = range();
                tree.take(start, end, RegisterSet::single(register));
                plain[start as usize..end as usize].iter_mut().for_each(|slot| slot.insert(register));
                let (start, end) = range();
                let expected = plain[start as usize..end as usize].iter().fold(RegisterSet::EMPTY, |all, &s| all | s);
                assert_eq!(tree.taken(start, end), expected);
            }
        }
    }

    #[test]
    fn shifts_cross_words() {
        assert_eq!(RegisterSet::range(62, 130).shifted_down(3), RegisterSet::range(59, 127));
        assert_eq!(RegisterSet::range(62, 130).shifted_down(0).extent(), 130);
    }
}
