//! The types of DAG values. They are open: `i113` and `<17 x i1>` are as good as `i32`.

use std::fmt;

/// What the bits of an element mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ScalarKind {
    /// No value: a chain or a terminator.
    Other,
    /// An integer or an address.
    Int,
    /// IEEE 754 binary16, binary32 or binary64.
    Float,
    /// The upper half of a `float`.
    BFloat,
}

/// A scalar, or a vector of two or more lanes. Pointers are integers, and a one-lane vector is its scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueType(u32);

// Bits 0..14 hold the element width, 14..16 the kind, 16..32 the lane count.
const KIND_SHIFT: u32 = 14;
const LANES_SHIFT: u32 = 16;

#[allow(missing_docs, reason = "they are named as in LLVM")]
impl ValueType {
    pub const OTHER: ValueType = ValueType::scalar(ScalarKind::Other, 0);
    pub const I1: ValueType = ValueType::int(1);
    pub const I8: ValueType = ValueType::int(8);
    pub const I16: ValueType = ValueType::int(16);
    pub const I32: ValueType = ValueType::int(32);
    pub const I64: ValueType = ValueType::int(64);
    pub const I128: ValueType = ValueType::int(128);
    pub const F16: ValueType = ValueType::scalar(ScalarKind::Float, 16);
    pub const BF16: ValueType = ValueType::scalar(ScalarKind::BFloat, 16);
    pub const F32: ValueType = ValueType::scalar(ScalarKind::Float, 32);
    pub const F64: ValueType = ValueType::scalar(ScalarKind::Float, 64);
    pub const V4I8: ValueType = ValueType::I8.with_lanes(4);
    pub const V2I16: ValueType = ValueType::I16.with_lanes(2);
    pub const V2F16: ValueType = ValueType::F16.with_lanes(2);
    pub const V2BF16: ValueType = ValueType::BF16.with_lanes(2);
    pub const V2I32: ValueType = ValueType::I32.with_lanes(2);
    pub const V2F32: ValueType = ValueType::F32.with_lanes(2);
    pub const V4I32: ValueType = ValueType::I32.with_lanes(4);
}

impl ValueType {
    const fn scalar(kind: ScalarKind, bits: u32) -> ValueType {
        debug_assert!(bits < 1 << KIND_SHIFT);
        ValueType(bits | (kind as u32) << KIND_SHIFT | 1 << LANES_SHIFT)
    }

    /// A number that no other type has.
    pub(crate) const fn key(self) -> u32 {
        self.0
    }

    /// A scalar integer.
    pub const fn int(bits: u32) -> ValueType {
        ValueType::scalar(ScalarKind::Int, bits)
    }

    /// The same element, `lanes` times. One lane gives the scalar.
    pub const fn with_lanes(self, lanes: u32) -> ValueType {
        debug_assert!(lanes >= 1 && lanes < 1 << 16);
        ValueType(self.0 & ((1 << LANES_SHIFT) - 1) | lanes << LANES_SHIFT)
    }

    /// The same number of lanes, of another element.
    pub const fn with_element(self, element: ValueType) -> ValueType {
        element.with_lanes(self.lanes())
    }

    /// The type of one lane.
    pub const fn element(self) -> ValueType {
        self.with_lanes(1)
    }

    /// 1 for a scalar.
    pub const fn lanes(self) -> u32 {
        self.0 >> LANES_SHIFT
    }

    /// That of the element.
    pub const fn kind(self) -> ScalarKind {
        match self.0 >> KIND_SHIFT & 3 {
            0 => ScalarKind::Other,
            1 => ScalarKind::Int,
            2 => ScalarKind::Float,
            _ => ScalarKind::BFloat,
        }
    }

    /// The width of one lane.
    pub const fn element_bits(self) -> u32 {
        self.0 & ((1 << KIND_SHIFT) - 1)
    }

    /// The width of all lanes.
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The bytes that a store of this type writes.
    pub const fn store_bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it has several lanes.
    pub const fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// Whether the element is an integer.
    pub const fn is_int(self) -> bool {
        matches!(self.kind(), ScalarKind::Int)
    }

    /// Whether the element is a floating-point number of any format.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), ScalarKind::Float | ScalarKind::BFloat)
    }

    /// Integer lanes of the same width and number.
    pub const fn to_int(self) -> ValueType {
        self.with_element(ValueType::int(self.element_bits()))
    }

    /// The stored fraction bits of a floating-point element.
    pub const fn fraction_bits(self) -> u32 {
        match (self.kind(), self.element_bits()) {
            (ScalarKind::BFloat, _) => 7,
            (_, 16) => 10,
            (_, 32) => 23,
            _ => 52,
        }
    }

    /// All ones in an element of at most 64 bits.
    pub const fn element_mask(self) -> u64 {
        if self.element_bits() >= 64 {
            u64::MAX
        } else {
            (1 << self.element_bits()) - 1
        }
    }

    /// The top bit of an element of at most 64 bits.
    pub const fn sign_mask(self) -> u64 {
        self.element_mask() ^ self.element_mask() >> 1
    }
}

/// LLVM's spelling: `i32`, `v2f16`, `Other`.
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            write!(f, "v{}", self.lanes())?;
        }
        match self.kind() {
            ScalarKind::Other => f.write_str("Other"),
            ScalarKind::Int => write!(f, "i{}", self.element_bits()),
            ScalarKind::Float => write!(f, "f{}", self.element_bits()),
            ScalarKind::BFloat => f.write_str("bf16"),
        }
    }
}

impl fmt::Debug for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The common types under bare names, for action tables.
#[allow(missing_docs, reason = "they are named as in LLVM")]
pub mod names {
    macro_rules! names {
        ($($name:ident)*) => { $(pub const $name: super::ValueType = super::ValueType::$name;)* };
    }
    names!(I1 I8 I16 I32 I64 F16 BF16 F32 F64 V4I8 V2I16 V2F16 V2BF16 V2F32);
}
