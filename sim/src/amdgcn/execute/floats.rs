//! What the floating-point instructions of the vector ALU compute in one lane.

use std::f64::consts::TAU;

use warpwave_amdgpu_isa::Feature;
use warpwave_amdgpu_isa::Opcode::{self, *};

use super::{division, extend};
use crate::amdgcn::minifloat::Minifloat;
use crate::amdgcn::wave::Wave;
use crate::float::{Format, Rounding};

/// The sources' bits, after their modifiers and the flushing of denormals.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    pub(super) first: u64,
    pub(super) second: u64,
    pub(super) third: u64,
    /// That of the first source, or of the result if that source is an integer.
    pub(super) format: Format,
    /// That of the result, or `format` if the result is an integer.
    pub(super) result_format: Format,
    pub(super) rounding: Rounding,
    pub(super) is_ieee: bool,
    pub(super) is_ocp: bool,
    /// This lane's bit of VCC.
    pub(super) vcc: bool,
}

/// The mask bit of `v_cmp_class` that a value has.
pub(super) fn class_bit(format: Format, value: u64) -> u32 {
    let from_zero = match () {
        () if format.is_nan(value) => return u32::from(!format.is_signaling_nan(value)),
        () if format.is_zero(value) => 0,
        () if format.is_subnormal(value) => 1,
        () if format.is_infinite(value) => 3,
        () => 2,
    };
    if format.is_negative(value) {
        5 - from_zero
    } else {
        6 + from_zero
    }
}

impl Floats {
    pub(super) fn new(
        [first, second, third]: [u64; 3],
        [format, result_format]: [Format; 2],
        wave: &Wave,
    ) -> Self {
        Self {
            first,
            second,
            third,
            format,
            result_format,
            rounding: wave.mode.rounding(result_format),
            is_ieee: wave.mode.is_ieee(),
            is_ocp: wave.subtarget.has(Feature::OCP_FLOAT8),
            vcc: false,
        }
    }
    fn number(self, bits: u64) -> f64 {
        self.format.to_f64(bits)
    }

    fn rounded(self, value: f64) -> u64 {
        self.result_format.round_f64(value, self.rounding)
    }

    /// Rounds correctly, where hardware only comes close.
    fn approximate(self, function: impl Fn(f64) -> f64) -> u64 {
        self.format
            .round_f64(function(self.number(self.first)), Rounding::NearestEven)
    }

    /// In IEEE mode a signalling NaN wins, where a quiet one loses.
    fn pick(self, choose: fn(Format, u64, u64) -> u64, left: u64, right: u64) -> u64 {
        let signals = self.format.is_signaling_nan(left) || self.format.is_signaling_nan(right);
        if signals && self.is_ieee {
            self.format.nan()
        } else {
            choose(self.format, left, right)
        }
    }

    fn min(self, left: u64, right: u64) -> u64 {
        self.pick(Format::min_number, left, right)
    }

    fn max(self, left: u64, right: u64) -> u64 {
        self.pick(Format::max_number, left, right)
    }

    fn median(self) -> u64 {
        let (low, high) = (
            self.min(self.first, self.second),
            self.max(self.first, self.second),
        );
        let has_nan = [self.first, self.second, self.third]
            .into_iter()
            .any(|value| self.format.is_nan(value));
        if has_nan {
            self.min(low, self.third)
        } else {
            self.max(low, self.min(high, self.third))
        }
    }

    fn fma(self, left: u64, right: u64, addend: u64) -> u64 {
        self.format.fma(left, right, addend, self.rounding)
    }

    /// Rounds twice, and flushes denormals whatever the mode.
    fn unfused(self, left: u64, right: u64, addend: u64) -> u64 {
        let flush = |value| self.format.flush(value);
        let product = flush(self.format.mul(flush(left), flush(right), self.rounding));
        flush(self.format.add(product, flush(addend), self.rounding))
    }

    fn has_zero_factor(self) -> bool {
        self.format.is_zero(self.first) || self.format.is_zero(self.second)
    }

    fn integral(self, rounding: Rounding) -> u64 {
        self.format.round_to_integral(self.first, rounding)
    }

    fn fraction(self) -> u64 {
        let fraction = self
            .format
            .sub(self.first, self.integral(Rounding::Down), self.rounding);
        if fraction == self.format.one() {
            fraction - 1
        } else {
            fraction
        }
    }

    /// The `e` of `m * 2^e` with `m` in [0.5, 1), or zero if there is none.
    fn exponent(self) -> i32 {
        let magnitude = self.format.abs(self.first);
        let fraction_bits = self.format.fraction_bits();
        match magnitude >> fraction_bits {
            _ if magnitude == 0 || magnitude >= self.format.infinity() => 0,
            0 => magnitude.ilog2() as i32 + 2 - fraction_bits as i32 - self.format.bias(),
            field => field as i32 + 1 - self.format.bias(),
        }
    }

    fn signed(self, value: u64, bits: u32) -> u64 {
        self.format.to_signed(value, bits, Rounding::TowardZero) as u64 & u64::MAX >> (64 - bits)
    }

    fn unsigned(self, value: u64, bits: u32) -> u64 {
        self.format.to_unsigned(value, bits, Rounding::TowardZero) as u64
    }

    fn normalized(self, value: u64, signed: bool) -> u64 {
        let (least, scale) = if signed {
            (-1.0, 32767.0)
        } else {
            (0.0, 65535.0)
        };
        (self.number(value).clamp(least, 1.0) * scale).round_ties_even() as i32 as u16 as u64
    }

    fn pair(self, convert: impl Fn(u64) -> u64) -> u64 {
        convert(self.first) | convert(self.second) << 16
    }

    fn byte(self, index: u32) -> u64 {
        self.rounded(f64::from((self.first >> (index * 8)) as u8))
    }

    fn dot(self) -> u64 {
        let product =
            |shift: u32| self.number(self.first >> shift) * self.number(self.second >> shift);
        self.rounded(product(0) + product(16) + self.result_format.to_f64(self.third))
    }

    fn narrowed_pair(self, format: fn(bool) -> Minifloat) -> u64 {
        let [low, high] =
            [self.first, self.second].map(|value| format(self.is_ocp).nearest(self.number(value)));
        low | high << 8
    }

    fn widened_pair(self, format: fn(bool) -> Minifloat) -> u64 {
        let [low, high] = [0, 8].map(|shift| {
            Format::F32.round_f64(
                format(self.is_ocp).value(self.first >> shift),
                self.rounding,
            )
        });
        low | high << 32
    }

    /// Any NaN wins.
    fn strict(self, choose: fn(Format, u64, u64) -> u64, left: u64, right: u64) -> u64 {
        let has_nan = self.format.is_nan(left) || self.format.is_nan(right);
        if has_nan {
            self.format.nan()
        } else {
            choose(self.format, left, right)
        }
    }

    fn minimum(self, left: u64, right: u64) -> u64 {
        self.strict(Format::min_number, left, right)
    }

    fn maximum(self, left: u64, right: u64) -> u64 {
        self.strict(Format::max_number, left, right)
    }
}

pub(super) fn semantics(opcode: Opcode) -> Option<fn(Floats) -> u64> {
    Some(match opcode {
        VAddF16 | VAddF32 | VAddF64 | VPkAddF16 | VPkAddF32 => {
            |x| x.format.add(x.first, x.second, x.rounding)
        }
        VSubF16 | VSubF32 => |x| x.format.sub(x.first, x.second, x.rounding),
        VSubrevF16 | VSubrevF32 => |x| x.format.sub(x.second, x.first, x.rounding),
        VMulF16 | VMulF32 | VMulF64 | VPkMulF16 | VPkMulF32 => {
            |x| x.format.mul(x.first, x.second, x.rounding)
        }
        VMulDx9ZeroF32 => |x| {
            if x.has_zero_factor() {
                0
            } else {
                x.format.mul(x.first, x.second, x.rounding)
            }
        },
        VFmaF16 | VFmaLegacyF16 | VFmaF32 | VFmaF64 | VFmacF16 | VFmacF32 | VFmacF64
        | VFmaakF16 | VFmaakF32 | VFmamkF16 | VFmamkF32 | VPkFmaF16 | VPkFmaF32 | VFmaMixF32 => {
            |x| x.fma(x.first, x.second, x.third)
        }
        VFmaMixloF16 | VFmaMixhiF16 => |x| {
            x.format
                .convert(x.fma(x.first, x.second, x.third), Format::F16, x.rounding)
        },
        VFmaDx9ZeroF32 | VFmacDx9ZeroF32 => |x| {
            if x.has_zero_factor() {
                x.fma(0, 0, x.third)
            } else {
                x.fma(x.first, x.second, x.third)
            }
        },
        VMadF16 | VMadLegacyF16 | VMacF16 | VMadakF16 | VMadmkF16 | VMadF32 | VMacF32
        | VMadakF32 | VMadmkF32 => |x| x.unfused(x.first, x.second, x.third),
        VMadLegacyF32 => |x| {
            if x.has_zero_factor() {
                x.unfused(0, 0, x.third)
            } else {
                x.unfused(x.first, x.second, x.third)
            }
        },
        VMinF16 | VMinF32 | VMinF64 | VPkMinF16 => |x| x.min(x.first, x.second),
        VMaxF16 | VMaxF32 | VMaxF64 | VPkMaxF16 => |x| x.max(x.first, x.second),
        VMin3F16 | VMin3F32 => |x| x.min(x.min(x.first, x.second), x.third),
        VMax3F16 | VMax3F32 => |x| x.max(x.max(x.first, x.second), x.third),
        VMinmaxF16 | VMinmaxF32 => |x| x.max(x.min(x.first, x.second), x.third),
        VMaxminF16 | VMaxminF32 => |x| x.min(x.max(x.first, x.second), x.third),
        VMinimumF16 | VMinimumF32 | VMinimumF64 | VPkMinimumF16 => |x| x.minimum(x.first, x.second),
        VMaximumF16 | VMaximumF32 | VMaximumF64 | VPkMaximumF16 => |x| x.maximum(x.first, x.second),
        VMinimum3F16 | VMinimum3F32 | VPkMinimum3F16 => {
            |x| x.minimum(x.minimum(x.first, x.second), x.third)
        }
        VMaximum3F16 | VMaximum3F32 | VPkMaximum3F16 => {
            |x| x.maximum(x.maximum(x.first, x.second), x.third)
        }
        VMinimummaximumF16 | VMinimummaximumF32 => {
            |x| x.maximum(x.minimum(x.first, x.second), x.third)
        }
        VMaximumminimumF16 | VMaximumminimumF32 => {
            |x| x.minimum(x.maximum(x.first, x.second), x.third)
        }
        VMed3F16 | VMed3F32 => Floats::median,
        VTruncF16 | VTruncF32 | VTruncF64 => |x| x.integral(Rounding::TowardZero),
        VFloorF16 | VFloorF32 | VFloorF64 => |x| x.integral(Rounding::Down),
        VCeilF16 | VCeilF32 | VCeilF64 => |x| x.integral(Rounding::Up),
        VRndneF16 | VRndneF32 | VRndneF64 => |x| x.integral(Rounding::NearestEven),
        VFractF16 | VFractF32 | VFractF64 => Floats::fraction,
        VLdexpF16 => |x| {
            x.format
                .scale(x.first, (x.second as i16).into(), x.rounding)
        },
        VLdexpF32 | VLdexpF64 => |x| x.format.scale(x.first, x.second as i32, x.rounding),
        VFrexpMantF16 | VFrexpMantF32 | VFrexpMantF64 => {
            |x| x.format.scale(x.first, -x.exponent(), x.rounding)
        }
        VFrexpExpI16F16 | VFrexpExpI32F32 | VFrexpExpI32F64 => |x| x.exponent() as u64,
        VRcpF16 | VRcpF32 | VRcpIflagF32 | VRcpF64 => |x| x.approximate(f64::recip),
        VRsqF16 | VRsqF32 | VRsqF64 => |x| x.approximate(|value| value.sqrt().recip()),
        VSqrtF16 | VSqrtF32 | VSqrtF64 => |x| x.approximate(f64::sqrt),
        VExpF16 | VExpF32 => |x| x.approximate(f64::exp2),
        VLogF16 | VLogF32 => |x| x.approximate(f64::log2),
        VSinF16 | VSinF32 => |x| x.approximate(|turns| (turns % 1.0 * TAU).sin()),
        VCosF16 | VCosF32 => |x| x.approximate(|turns| (turns % 1.0 * TAU).cos()),
        VDivScaleF32 | VDivScaleF64 => |x| division::scale(x).0,
        VDivFmasF32 | VDivFmasF64 => division::scaled_fma,
        VDivFixupF16 | VDivFixupLegacyF16 | VDivFixupF32 | VDivFixupF64 => division::fix_up,
        VCvtF16F32 | VCvtF32F16 | VCvtF32Bf16 | VCvtF32F64 | VCvtF64F32 => {
            |x| x.rounded(x.number(x.first))
        }
        VCvtF16U16 | VCvtF32U32 | VCvtF64U32 => |x| x.rounded(x.first as f64),
        VCvtF16I16 => |x| x.rounded((x.first as i16).into()),
        VCvtF32I32 | VCvtF64I32 => |x| x.rounded((x.first as i32).into()),
        VCvtF32Ubyte0 => |x| x.byte(0),
        VCvtF32Ubyte1 => |x| x.byte(1),
        VCvtF32Ubyte2 => |x| x.byte(2),
        VCvtF32Ubyte3 => |x| x.byte(3),
        VCvtOffF32I4 => |x| x.rounded(extend(x.first, 4, true) as f64 / 16.0),
        VCvtI16F16 => |x| x.signed(x.first, 16),
        VCvtU16F16 => |x| x.unsigned(x.first, 16),
        VCvtI32F32 | VCvtI32F64 => |x| x.signed(x.first, 32),
        VCvtU32F32 | VCvtU32F64 => |x| x.unsigned(x.first, 32),
        VCvtFloorI32F32 => |x| x.signed(x.integral(Rounding::Down), 32),
        VCvtNearestI32F32 => |x| (x.number(x.first) + 0.5).floor() as i32 as u64,
        VCvtNormI16F16 => |x| x.normalized(x.first, true),
        VCvtNormU16F16 => |x| x.normalized(x.first, false),
        VCvtPkNormI16F16 | VCvtPkNormI16F32 => |x| x.pair(|value| x.normalized(value, true)),
        VCvtPkNormU16F16 | VCvtPkNormU16F32 => |x| x.pair(|value| x.normalized(value, false)),
        VCvtPkI16F32 => |x| x.pair(|value| x.signed(value, 16)),
        VCvtPkU16F32 => |x| x.pair(|value| x.unsigned(value, 16)),
        VCvtPkRtzF16F32 => {
            |x| x.pair(|value| x.format.convert(value, Format::F16, Rounding::TowardZero))
        }
        VCvtPkF16F32 | VCvtPkBf16F32 => |x| x.pair(|value| x.rounded(x.number(value))),
        VCvtPkU8F32 => |x| {
            let shift = x.second % 4 * 8;
            x.third & !(0xff << shift) | x.unsigned(x.first, 8) << shift
        },
        VCvtF32Fp8 => |x| x.widened_pair(Minifloat::fp8) & 0xffff_ffff,
        VCvtF32Bf8 => |x| x.widened_pair(Minifloat::bf8) & 0xffff_ffff,
        VCvtPkF32Fp8 => |x| x.widened_pair(Minifloat::fp8),
        VCvtPkF32Bf8 => |x| x.widened_pair(Minifloat::bf8),
        VCvtPkFp8F32 => |x| x.narrowed_pair(Minifloat::fp8),
        VCvtPkBf8F32 => |x| x.narrowed_pair(Minifloat::bf8),
        VPackB32F16 => |x| x.pair(|value| value),
        VDot2F32F16 | VDot2accF32F16 | VDot2F32Bf16 | VDot2cF32Bf16 | VDot2F16F16
        | VDot2Bf16Bf16 => Floats::dot,
        _ => return None,
    })
}
