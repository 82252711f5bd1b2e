//! PTX's types and state spaces.

use super::minifloat::Minifloat;
use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Generic,
    Global,
    #[strum(
        to_string = "shared",
        serialize = "shared::cta",
        serialize = "shared::cluster"
    )]
    Shared,
    Local,
    Const,
    #[strum(
        to_string = "param",
        serialize = "param::entry",
        serialize = "param::func"
    )]
    Param,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    Minifloat(Minifloat),
    /// An `f32` of which only the upper 19 bits count.
    Tf32,
}

/// A scalar type, or a packed one such as `f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    /// The width of all lanes together.
    pub bits: u8,
    pub lanes: u8,
}

/// [`Type::extend`] without a branch, for loops over lanes.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    mask: u64,
    sign: u64,
}

impl Extension {
    #[inline(always)]
    pub(crate) fn apply(self, value: u64) -> u64 {
        (value & self.mask ^ self.sign).wrapping_sub(self.sign)
    }
}

impl Type {
    pub(crate) const PREDICATE: Self = Self::new(Kind::Predicate, 1);
    pub(crate) const B32: Self = Self::new(Kind::Bits, 32);
    pub(crate) const B64: Self = Self::new(Kind::Bits, 64);
    pub(crate) const F32: Self = Self::new(Kind::Float(Format::F32), 32);

    pub(crate) const fn new(kind: Kind, bits: u8) -> Self {
        Self {
            kind,
            bits,
            lanes: 1,
        }
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (element, lanes) = name
            .strip_suffix("x2")
            .map_or((name, 1), |element| (element, 2));
        let (kind, bits) = match element.as_bytes() {
            b"pred" => (Kind::Predicate, 1),
            b"f16" => (Kind::Float(Format::F16), 16),
            b"bf16" => (Kind::Float(Format::Bf16), 16),
            b"f32" => (Kind::Float(Format::F32), 32),
            b"f64" => (Kind::Float(Format::F64), 64),
            b"tf32" => (Kind::Tf32, 32),
            b"b128" => (Kind::Bits, 128),
            [b'e', ..] => element
                .parse()
                .ok()
                .map(|format: Minifloat| (Kind::Minifloat(format), format.storage_bits()))?,
            [letter @ (b'b' | b'u' | b's'), width @ ..] => {
                let kind = match letter {
                    b'b' => Kind::Bits,
                    b'u' => Kind::Unsigned,
                    _ => Kind::Signed,
                };
                let widths: [(&[u8], u8); 6] = [
                    (b"32", 32),
                    (b"64", 64),
                    (b"16", 16),
                    (b"8", 8),
                    (b"4", 4),
                    (b"2", 2),
                ];
                (kind, widths.iter().find(|(digits, _)| *digits == width)?.1)
            }
            _ => return None,
        };
        (u32::from(bits) * u32::from(lanes) <= 64 || lanes == 1).then(|| Self {
            kind,
            bits: bits * lanes,
            lanes,
        })
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        usize::from(self.bits).div_ceil(8)
    }

    pub(crate) fn element(self) -> Self {
        Self::new(self.kind, self.bits / self.lanes)
    }

    pub(crate) fn with_bits(self, bits: u8) -> Self {
        Self::new(self.kind, bits)
    }

    /// The simulator treats each `b128` as two `b64`. Returns the type and the count to use for a vector of `count`.
    pub(crate) fn split_wide(self, count: usize) -> (Self, usize) {
        if self.bits == 128 {
            (Self::B64, count * 2)
        } else {
            (self, count)
        }
    }

    #[inline]
    pub(crate) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed)
    }

    pub(crate) fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind {
            Some(format)
        } else {
            None
        }
    }

    /// Keeps the type's own bits, and extends them by its signedness.
    #[inline(always)]
    pub(crate) fn extend(self, value: u64) -> u64 {
        let unused = 64u32.wrapping_sub(self.bits as u32);
        let high = value.wrapping_shl(unused);
        if matches!(self.kind, Kind::Signed) {
            (high as i64).wrapping_shr(unused) as u64
        } else {
            high.wrapping_shr(unused)
        }
    }

    #[inline(always)]
    pub(crate) fn extension(self) -> Extension {
        let mask = u64::MAX.wrapping_shr(64u32.wrapping_sub(self.bits as u32));
        let sign = if matches!(self.kind, Kind::Signed) {
            mask ^ mask >> 1
        } else {
            0
        };
        Extension { mask, sign }
    }

    #[inline]
    pub(crate) fn truncate(self, value: u64) -> u64 {
        Self::new(Kind::Bits, self.bits).extend(value)
    }

    /// The number that an extended value stands for.
    #[inline]
    pub(crate) fn number(self, value: u64) -> i128 {
        if self.is_signed() {
            (value as i64).into()
        } else {
            value.into()
        }
    }

    pub(crate) fn saturate(self, number: i128) -> u64 {
        let smallest = if self.is_signed() {
            -1 << (self.bits - 1)
        } else {
            0
        };
        number.clamp(smallest, smallest + (1 << self.bits) - 1) as u64
    }

    /// Lane `index` of `value`, counting in elements of this type.
    #[inline]
    pub(crate) fn lane(self, value: u64, index: usize) -> u64 {
        self.extend(value >> (index * usize::from(self.bits)))
    }

    /// Applies `operation` to each lane of a packed type.
    #[inline]
    pub(crate) fn map_lanes<const N: usize>(
        self,
        values: [u64; N],
        operation: impl Fn([u64; N]) -> u64,
    ) -> u64 {
        if self.lanes == 1 {
            return operation(values);
        }
        let element = self.element();
        let lane =
            |index| element.truncate(operation(values.map(|value| element.lane(value, index))));
        lane(0) | lane(1) << element.bits
    }
}
