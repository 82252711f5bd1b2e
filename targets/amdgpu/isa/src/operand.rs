//! Physical operands: registers and constants.

use strum::{EnumCount, FromRepr};

/// How an instruction reads an operand. It decides what a constant means and which modifiers apply.
/// `B` types are unsigned or plain bits, `I` types signed, and `V2` types packed pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum ValueType {
    B16,
    I16,
    F16,
    Bf16,
    B32,
    I32,
    F32,
    B64,
    I64,
    F64,
    V2B16,
    V2F16,
    V2Bf16,
    V2B32,
    V2F32,
    /// One bit for each lane of the wave.
    LaneMask,
}

impl ValueType {
    pub const fn bits(self) -> u32 {
        match self {
            Self::B16 | Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::B32 | Self::I32 | Self::F32 | Self::V2B16 | Self::V2F16 | Self::V2Bf16 => 32,
            Self::B64 | Self::I64 | Self::F64 | Self::V2B32 | Self::V2F32 | Self::LaneMask => 64,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16
                | Self::Bf16
                | Self::F32
                | Self::F64
                | Self::V2F16
                | Self::V2Bf16
                | Self::V2F32
        )
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn is_packed(self) -> bool {
        matches!(
            self,
            Self::V2B16 | Self::V2F16 | Self::V2Bf16 | Self::V2B32 | Self::V2F32
        )
    }

    /// The bits that a constant of this type occupies. A constant of a pair of dwords fills only the first.
    const fn constant_mask(self) -> u64 {
        match self {
            Self::V2B32 | Self::V2F32 => u32::MAX as u64,
            _ => u64::MAX >> (64 - self.bits()),
        }
    }
}

/// A floating-point constant that needs no literal, numbered by its operand code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr)]
#[repr(u8)]
pub enum InlineFloat {
    Half = 240,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

const INLINE_F16: [u64; 9] = [
    0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118,
];
const INLINE_BF16: [u64; 9] = [
    0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22,
];
const INLINE_F32: [u64; 9] = [
    0x3f00_0000,
    0xbf00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x4000_0000,
    0xc000_0000,
    0x4080_0000,
    0xc080_0000,
    0x3e22_f983,
];
const INLINE_F64: [u64; 9] = [
    0x3fe0 << 48,
    0xbfe0 << 48,
    0x3ff0 << 48,
    0xbff0 << 48,
    0x4000 << 48,
    0xc000 << 48,
    0x4010 << 48,
    0xc010 << 48,
    0x3fc4_5f30_6dc9_c882,
];

impl InlineFloat {
    const fn patterns(ty: ValueType) -> &'static [u64; 9] {
        match ty {
            ValueType::F16 | ValueType::V2F16 => &INLINE_F16,
            ValueType::Bf16 | ValueType::V2Bf16 => &INLINE_BF16,
            ValueType::B64 | ValueType::I64 | ValueType::F64 | ValueType::LaneMask => &INLINE_F64,
            _ => &INLINE_F32,
        }
    }

    pub(crate) const fn index(self) -> usize {
        self as usize - Self::Half as usize
    }
}

/// A read-only value of the hardware, numbered by its operand code.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, strum::IntoStaticStr, strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Special {
    /// The apertures hold their address in the high dword, so they must be read as 64 bits.
    SrcSharedBase = 235,
    SrcSharedLimit,
    SrcPrivateBase,
    SrcPrivateLimit,
    SrcVccz = 251,
    SrcExecz,
    SrcScc,
}

/// A register tuple is named by its first register; the table gives its width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// No operand, or `off` in an address.
    #[default]
    None,
    /// A general SGPR, or from 106 up one of [`Self::VCC`], [`Self::TTMP`], [`Self::M0`], [`Self::NULL`] and [`Self::EXEC`].
    Sgpr(u8),
    Vgpr(u8),
    Agpr(u8),
    Special(Special),
    /// An inline integer, from -16 to 64.
    Int(i8),
    Float(InlineFloat),
    /// A dword after the instruction. It is encoded as one even if an inline constant has the same value.
    Literal(u32),
}

impl Operand {
    /// With [`crate::Feature::FLAT_SCRATCH_SGPRS`]. Elsewhere it is a general SGPR or none.
    pub const FLAT_SCRATCH: Self = Self::Sgpr(102);
    pub const VCC: Self = Self::Sgpr(106);
    pub const VCC_HI: Self = Self::Sgpr(107);
    /// The first of the 16 registers of the trap handler.
    pub const TTMP: Self = Self::Sgpr(108);
    pub const M0: Self = Self::Sgpr(124);
    /// Reads as zero and discards writes. RDNA only.
    pub const NULL: Self = Self::Sgpr(125);
    pub const EXEC: Self = Self::Sgpr(126);
    pub const EXEC_HI: Self = Self::Sgpr(127);

    /// The inline constant that an operand of type `ty` reads as `bits`.
    pub fn inline(bits: u64, ty: ValueType) -> Option<Self> {
        let mask = ty.constant_mask();
        let bits = bits & mask;
        let unused = mask.leading_zeros();
        let signed = (bits << unused) as i64 >> unused;
        if (-16..=64).contains(&signed) {
            return Some(Self::Int(signed as i8));
        }
        let index = InlineFloat::patterns(ty)
            .iter()
            .position(|&pattern| pattern == bits)?;
        InlineFloat::from_repr(InlineFloat::Half as u8 + index as u8).map(Self::Float)
    }

    /// The inline constant or else the literal that an operand of type `ty` reads as `bits`.
    /// Only 64-bit values can have neither.
    pub fn constant(bits: u64, ty: ValueType) -> Option<Self> {
        Self::inline(bits, ty).or(match ty {
            ValueType::F64 => (bits as u32 == 0).then_some(Self::Literal((bits >> 32) as u32)),
            // Whether a literal is sign-extended depends on the instruction, so bit 31 stays clear.
            ValueType::B64 | ValueType::I64 | ValueType::LaneMask => {
                (bits < 1 << 31).then_some(Self::Literal(bits as u32))
            }
            _ => Some(Self::Literal((bits & ty.constant_mask()) as u32)),
        })
    }

    /// A constant for any 32-bit operand that is not packed.
    pub fn constant32(bits: u32) -> Self {
        Self::inline(bits.into(), ValueType::B32).unwrap_or(Self::Literal(bits))
    }

    /// What an operand of type `ty` reads from this constant.
    pub fn constant_bits(self, ty: ValueType) -> Option<u64> {
        let bits = match (self, ty) {
            (Self::Int(value), _) => value as u64,
            (Self::Float(value), _) => InlineFloat::patterns(ty)[value.index()],
            (Self::Literal(bits), ValueType::F64) => u64::from(bits) << 32,
            (Self::Literal(bits), ValueType::I64) => bits as i32 as u64,
            (Self::Literal(bits), _) => bits.into(),
            _ => return None,
        };
        Some(bits & ty.constant_mask())
    }

    pub const fn is_constant(self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_) | Self::Literal(_))
    }

    pub const fn is_vector_register(self) -> bool {
        matches!(self, Self::Vgpr(_) | Self::Agpr(_))
    }

    /// The register `dwords` after this one. Anything else stays as it is.
    pub const fn offset(self, dwords: u8) -> Self {
        match self {
            Self::Sgpr(first) => Self::Sgpr(first.wrapping_add(dwords)),
            Self::Vgpr(first) => Self::Vgpr(first.wrapping_add(dwords)),
            Self::Agpr(first) => Self::Agpr(first.wrapping_add(dwords)),
            other => other,
        }
    }
}
