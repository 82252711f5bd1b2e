//! A count of dwords for each bank of registers.

use std::ops::{AddAssign, Index, IndexMut, Sub};

use crate::machine::ir::Bank;

/// In the order of [`Bank::REGISTERS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::machine) struct Pressure(pub [i32; 3]);

impl Pressure {
    /// One dword less in a bank, if it `dies`. Indexing would keep the counts in memory, and stall their next reader.
    #[inline]
    pub(crate) fn release(&mut self, bank: Bank, dies: bool) {
        *self = *self - Self(Bank::REGISTERS.map(|own| i32::from(dies & (own == bank))));
    }

    /// VGPRs and AGPRs together, which share a file.
    pub(crate) fn vectors(self) -> i32 {
        self[Bank::Vector] + self[Bank::Accumulator]
    }

    pub(crate) fn max(self, other: Self) -> Self {
        self.combine(other, i32::max)
    }

    pub(crate) fn min(self, other: Self) -> Self {
        self.combine(other, i32::min)
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(i32, i32) -> i32) -> Self {
        Self(std::array::from_fn(|bank| {
            operation(self.0[bank], other.0[bank])
        }))
    }
}

impl Index<Bank> for Pressure {
    type Output = i32;

    #[inline]
    fn index(&self, bank: Bank) -> &i32 {
        &self.0[bank as usize]
    }
}

impl IndexMut<Bank> for Pressure {
    #[inline]
    fn index_mut(&mut self, bank: Bank) -> &mut i32 {
        &mut self.0[bank as usize]
    }
}

impl AddAssign for Pressure {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, |left, right| left + right);
    }
}

impl Sub for Pressure {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |left, right| left - right)
    }
}
