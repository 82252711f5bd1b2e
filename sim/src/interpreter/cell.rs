//! The unit of storage: one lane, or 64 bits of a wider one.

use warpwave_core::ValueType;

use crate::float::Format;
use crate::memory::junk;

/// A value as this run has it, and how far another correct run could differ.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cell {
    /// Zero-extended.
    pub bits: u64,
    /// The bits that another correct run could have otherwise.
    pub unknown: u64,
    pub meaning: Meaning,
}

/// What is known of a cell beyond its mask.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Meaning {
    #[default]
    Plain,
    Poison,
    /// It points into memory that each executor places differently.
    Address,
    /// A float within this distance of the cell's own, or any NaN if that is one.
    Near(Format, Radius),
}

/// The high half of a non-negative double, rounded up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Radius(u32);

impl Radius {
    pub(crate) fn at_least(distance: f64) -> Self {
        Self(distance.to_bits().div_ceil(1 << 32) as u32)
    }

    pub(crate) fn get(self) -> f64 {
        f64::from_bits(u64::from(self.0) << 32)
    }
}

impl Cell {
    pub(crate) const fn known(bits: u64) -> Self {
        Self {
            bits,
            unknown: 0,
            meaning: Meaning::Plain,
        }
    }

    /// `bits` in this run, anything under `mask` in another.
    pub(crate) const fn unspecified(bits: u64, mask: u64) -> Self {
        Self {
            bits: bits & mask,
            unknown: mask,
            meaning: Meaning::Plain,
        }
    }

    /// The NaN `bits` in this run, and in another any that has the `fixed` bits too.
    pub(crate) fn any_nan(format: Format, bits: u64, fixed: u64) -> Self {
        Self {
            bits,
            unknown: low_bits(format.bits()) & !fixed,
            meaning: Meaning::Near(format, Radius::default()),
        }
    }

    pub(crate) fn junk(seed: u64, mask: u64) -> Self {
        Self::unspecified(junk(seed), mask)
    }

    pub(crate) fn poison(mask: u64) -> Self {
        Self {
            meaning: Meaning::Poison,
            ..Self::junk(mask, mask)
        }
    }

    pub(crate) const fn address(bits: u64, mask: u64) -> Self {
        Self {
            bits: bits & mask,
            unknown: mask,
            meaning: Meaning::Address,
        }
    }

    pub(crate) fn is_poison(self) -> bool {
        matches!(self.meaning, Meaning::Poison)
    }

    pub(crate) fn is_address(self) -> bool {
        matches!(self.meaning, Meaning::Address)
    }
}

pub(crate) const fn low_bits(count: u32) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

pub(crate) const fn sign_extend(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

pub(crate) const fn cells_per_lane(ty: ValueType) -> usize {
    ty.element_bits().div_ceil(64) as usize
}

pub(crate) const fn cell_count(ty: ValueType) -> usize {
    cells_per_lane(ty) * ty.lanes() as usize
}

/// How many bits each cell of a value holds, in order.
pub(crate) fn cell_widths(ty: ValueType) -> impl Iterator<Item = u32> {
    let (width, per_lane) = (ty.element_bits(), cells_per_lane(ty) as u32);
    (0..cell_count(ty) as u32).map(move |index| {
        if per_lane == 1 {
            width
        } else {
            (width - index % per_lane * 64).min(64)
        }
    })
}
