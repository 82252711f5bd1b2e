//! What the integer instructions of the vector ALU compute in one lane.

use warpwave_amdgpu_isa::Opcode::{self, *};

use super::extend;

/// The sources as numbers, each signed or not as its type says.
#[derive(Clone, Copy)]
pub(super) struct Integers {
    pub(super) first: i128,
    pub(super) second: i128,
    pub(super) third: i128,
    /// The width of the result, or of one half of a packed one.
    pub(super) bits: u32,
    pub(super) lane: usize,
    /// For the dot products of either signedness, one bit for each factor that is signed.
    pub(super) signed_factors: u8,
}

pub(super) fn first_set_bit(value: i128) -> i128 {
    if value == 0 {
        -1
    } else {
        value.trailing_zeros().into()
    }
}

pub(super) fn leading_zeros(value: i128, bits: u32) -> i128 {
    if value == 0 {
        -1
    } else {
        (value.leading_zeros() + bits - 128).into()
    }
}

pub(super) fn leading_sign_bits(value: i128, bits: u32) -> i128 {
    leading_zeros(if value < 0 { !value } else { value }, bits)
}

/// The packed types do not say whether their halves are signed.
pub(super) fn has_signed_halves(opcode: Opcode) -> bool {
    matches!(
        opcode,
        VPkAddI16 | VPkSubI16 | VPkMadI16 | VPkMinI16 | VPkMaxI16 | VPkAshrrevI16
    )
}

fn element(packed: i128, bits: u32, index: u32, signed: bool) -> i128 {
    extend((packed >> (bits * index)) as u64, bits, signed)
}

fn saturated_pair(low: i128, high: i128, bits: u32, signed: bool) -> i128 {
    let least = if signed { -1 << (bits - 1) } else { 0 };
    let saturated = |value: i128| value.clamp(least, least + (1 << bits) - 1) & ((1 << bits) - 1);
    saturated(low) | saturated(high) << bits
}

impl Integers {
    fn shift(self, amount: i128) -> u32 {
        amount as u32 % self.bits
    }

    fn product24(self, signed: bool) -> i128 {
        element(self.first, 24, 0, signed) * element(self.second, 24, 0, signed)
    }

    fn bit_field(self, signed: bool) -> i128 {
        match self.shift(self.third) {
            0 => 0,
            width => element(self.first >> self.shift(self.second), width, 0, signed),
        }
    }

    fn concatenation(self) -> i128 {
        self.first << 32 | self.second
    }

    fn permuted_bytes(self) -> i128 {
        let byte = |select: i128| match select {
            0..8 => self.concatenation() >> (select * 8) & 0xff,
            8..12 => (self.concatenation() >> ((select - 8) * 16 + 15) & 1) * 0xff,
            12 => 0,
            _ => 0xff,
        };
        (0..4)
            .map(|index| byte(element(self.third, 8, index, false)) << (index * 8))
            .sum()
    }

    /// The sum of `term` over pairs of `bits`-bit elements of the first two sources.
    fn pairwise(self, bits: u32, signed: u8, term: impl Fn(i128, i128, u32) -> i128) -> i128 {
        let pair = |index| {
            term(
                element(self.first, bits, index, signed & 1 != 0),
                element(self.second, bits, index, signed & 2 != 0),
                index,
            )
        };
        (0..32 / bits).map(pair).sum()
    }

    fn dot(self, bits: u32, signed: u8) -> i128 {
        self.pairwise(bits, signed, |left, right, _| left * right) + self.third
    }

    fn differences(self, bits: u32, skips_zeros: bool) -> i128 {
        self.pairwise(bits, 0, |left, right, _| {
            if skips_zeros && right == 0 {
                0
            } else {
                (left - right).abs()
            }
        })
    }

    fn sliding_differences(self, skips_zeros: bool) -> i128 {
        let sum = |index: u32| {
            let window = Self {
                first: self.first >> (index * 8),
                ..self
            };
            (window.differences(8, skips_zeros) + element(self.third, 16, index, false)) & 0xffff
        };
        (0..4).map(|index| sum(index) << (index * 16)).sum()
    }

    fn bits_below_lane(self, first_lane: usize) -> i128 {
        i128::from((self.first & ((1 << self.lane.saturating_sub(first_lane)) - 1)).count_ones())
            + self.second
    }
}

/// The exact result, before it is cut or saturated to the destination. The next bit above that is the carry.
pub(super) fn semantics(opcode: Opcode) -> Option<fn(Integers) -> i128> {
    Some(match opcode {
        VMovB32 | VMovB16 | VMovB64 | VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32
        | VCvtI32I16 | VCvtU32U16 => |x| x.first,
        VCndmaskB32 | VCndmaskB16 => |x| if x.third != 0 { x.second } else { x.first },
        VAddNcU32 | VAddNcI32 | VAddNcU16 | VAddNcI16 | VAddCoU32 | VAddCoCiU32 | VAdd3U32
        | VPkAddU16 | VPkAddI16 => |x| x.first + x.second + x.third,
        VSubNcU32 | VSubNcI32 | VSubNcU16 | VSubNcI16 | VSubCoU32 | VSubCoCiU32 | VPkSubU16
        | VPkSubI16 => |x| x.first - x.second - x.third,
        VSubrevNcU32 | VSubrevU16 | VSubrevCoU32 | VSubrevCoCiU32 => {
            |x| x.second - x.first - x.third
        }
        VMulLoU32 | VMulLoU16 | VPkMulLoU16 | VMadU16 | VMadI16 | VMadLegacyU16 | VMadLegacyI16
        | VPkMadU16 | VPkMadI16 | VMadU32U16 | VMadI32I16 | VMadU64U32 | VMadI64I32 => {
            |x| x.first * x.second + x.third
        }
        VMulHiU32 | VMulHiI32 => |x| (x.first * x.second) >> 32,
        VMulU32U24 | VMadU32U24 => |x| x.product24(false) + x.third,
        VMulI32I24 | VMadI32I24 => |x| x.product24(true) + x.third,
        VMulHiU32U24 => |x| x.product24(false) >> 32,
        VMulHiI32I24 => |x| x.product24(true) >> 32,
        VMinU32 | VMinI32 | VMinU16 | VMinI16 | VPkMinU16 | VPkMinI16 => |x| x.first.min(x.second),
        VMaxU32 | VMaxI32 | VMaxU16 | VMaxI16 | VPkMaxU16 | VPkMaxI16 => |x| x.first.max(x.second),
        VMin3U32 | VMin3I32 | VMin3U16 | VMin3I16 => |x| x.first.min(x.second).min(x.third),
        VMax3U32 | VMax3I32 | VMax3U16 | VMax3I16 => |x| x.first.max(x.second).max(x.third),
        VMinmaxU32 | VMinmaxI32 => |x| x.first.min(x.second).max(x.third),
        VMaxminU32 | VMaxminI32 => |x| x.first.max(x.second).min(x.third),
        VMed3U32 | VMed3I32 | VMed3U16 | VMed3I16 => {
            |x| x.third.clamp(x.first.min(x.second), x.first.max(x.second))
        }
        VNotB32 | VNotB16 => |x| !x.first,
        VAndB32 | VAndB16 | VAndOrB32 => |x| x.first & x.second | x.third,
        VOrB32 | VOrB16 | VOr3B32 => |x| x.first | x.second | x.third,
        VXorB32 | VXorB16 | VXor3B32 => |x| x.first ^ x.second ^ x.third,
        VXnorB32 => |x| !(x.first ^ x.second),
        VXadU32 => |x| (x.first ^ x.second) + x.third,
        VLshlrevB32 | VLshlrevB16 | VLshlrevB64 | VPkLshlrevB16 => |x| x.second << x.shift(x.first),
        VLshrrevB32 | VLshrrevB16 | VLshrrevB64 | VPkLshrrevB16 | VAshrrevI32 | VAshrrevI16
        | VAshrrevI64 | VPkAshrrevI16 => |x| x.second >> x.shift(x.first),
        VLshlAddU32 => |x| (x.first << x.shift(x.second)) + x.third,
        // Only shifts of up to four places exist.
        VLshlAddU64 => |x| (x.first << if x.second & 7 <= 4 { x.second & 7 } else { 0 }) + x.third,
        VLshlOrB32 => |x| x.first << x.shift(x.second) | x.third,
        VAddLshlU32 => |x| (x.first + x.second) << x.shift(x.third),
        VBfeU32 => |x| x.bit_field(false),
        VBfeI32 => |x| x.bit_field(true),
        VBfiB32 => |x| x.first & x.second | !x.first & x.third,
        VBfmB32 => |x| ((1 << x.shift(x.first)) - 1) << x.shift(x.second),
        VAlignbitB32 => |x| x.concatenation() >> x.shift(x.third),
        VAlignbyteB32 => |x| x.concatenation() >> x.shift(x.third * 8),
        VPermB32 => Integers::permuted_bytes,
        VBfrevB32 => |x| (x.first as u32).reverse_bits().into(),
        VBcntU32B32 => |x| i128::from(x.first.count_ones()) + x.second,
        VMbcntLoU32B32 => |x| x.bits_below_lane(0),
        VMbcntHiU32B32 => |x| x.bits_below_lane(32),
        VCtzI32B32 => |x| first_set_bit(x.first),
        VClzI32U32 => |x| leading_zeros(x.first, 32),
        VClsI32 => |x| leading_sign_bits(x.first, 32),
        VCvtPkU16U32 => |x| saturated_pair(x.first, x.second, 16, false),
        VCvtPkI16I32 => |x| saturated_pair(x.first, x.second, 16, true),
        VSatPkU8I16 => |x| {
            saturated_pair(
                element(x.first, 16, 0, true),
                element(x.first, 16, 1, true),
                8,
                false,
            )
        },
        VLerpU8 => |x| {
            x.pairwise(8, 0, |left, right, index| {
                (left + right + (x.third >> (index * 8) & 1)) >> 1 << (index * 8)
            })
        },
        VSadU8 => |x| x.differences(8, false) + x.third,
        VSadHiU8 => |x| (x.differences(8, false) << 16) + x.third,
        VSadU16 => |x| x.differences(16, false) + x.third,
        VSadU32 => |x| x.differences(32, false) + x.third,
        VMsadU8 => |x| x.differences(8, true) + x.third,
        VQsadPkU16U8 => |x| x.sliding_differences(false),
        VMqsadPkU16U8 => |x| x.sliding_differences(true),
        VDot2U32U16 => |x| x.dot(16, 0),
        VDot2I32I16 | VDot2cI32I16 => |x| x.dot(16, 3),
        VDot4U32U8 => |x| x.dot(8, 0),
        VDot4I32I8 | VDot4cI32I8 => |x| x.dot(8, 3),
        VDot4I32Iu8 => |x| x.dot(8, x.signed_factors),
        VDot8U32U4 => |x| x.dot(4, 0),
        VDot8I32I4 | VDot8cI32I4 => |x| x.dot(4, 3),
        VDot8I32Iu4 => |x| x.dot(4, x.signed_factors),
        VAshrPkI8I32 => |x| shifted_bytes(x, -128, 127),
        VAshrPkU8I32 => |x| shifted_bytes(x, 0, 255),
        _ => return None,
    })
}

fn shifted_bytes(x: Integers, least: i128, most: i128) -> i128 {
    let [low, high] =
        [x.first, x.second].map(|value| (value >> (x.third & 31)).clamp(least, most) & 0xff);
    low | high << 8
}
