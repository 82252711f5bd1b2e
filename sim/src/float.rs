//! Bit-exact floating point in every format and rounding mode. Values are bit patterns in the low bits of a `u64`.
//!
//! Every NaN result is [`Format::nan`], whatever the host would give.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use warpwave_core::ValueType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    #[default]
    NearestEven,
    NearestAway,
    TowardZero,
    /// Toward negative infinity.
    Down,
    /// Toward positive infinity.
    Up,
}

impl From<Rounding> for Round {
    fn from(rounding: Rounding) -> Self {
        match rounding {
            Rounding::NearestEven => Self::NearestTiesToEven,
            Rounding::NearestAway => Self::NearestTiesToAway,
            Rounding::TowardZero => Self::TowardZero,
            Rounding::Down => Self::TowardNegative,
            Rounding::Up => Self::TowardPositive,
        }
    }
}

impl Rounding {
    /// `magnitude >> shift`, rounded. `shift` is 1 to 127.
    pub fn shift_right(self, magnitude: u128, shift: u32, negative: bool) -> u128 {
        let (kept, lost, half) = (
            magnitude >> shift,
            magnitude & ((1 << shift) - 1),
            1 << (shift - 1),
        );
        let increment = match self {
            Self::NearestEven => lost > half || (lost == half && kept & 1 == 1),
            Self::NearestAway => lost >= half,
            Self::TowardZero => false,
            Self::Down => negative && lost != 0,
            Self::Up => !negative && lost != 0,
        };
        kept + u128::from(increment)
    }
}

/// Evaluates `$body` with each named operand turned into the software float of `$format`.
macro_rules! in_software {
    ($format:expr, |$($operand:ident),*| $body:expr) => {
        $format.canonical(match $format {
            Format::F16 => in_software!(@as Half, $($operand),*; $body),
            Format::Bf16 => in_software!(@as BFloat, $($operand),*; $body),
            Format::F32 => in_software!(@as Single, $($operand),*; $body),
            Format::F64 => in_software!(@as Double, $($operand),*; $body),
        })
    };
    (@as $float:ty, $($operand:ident),*; $body:expr) => {{
        $(let $operand = <$float>::from_bits($operand.into());)*
        $body.value.to_bits() as u64
    }};
}

impl Format {
    /// That of a floating-point element.
    pub fn of(ty: ValueType) -> Option<Format> {
        match ty.element() {
            ValueType::F32 => Some(Format::F32),
            ValueType::F16 => Some(Format::F16),
            ValueType::F64 => Some(Format::F64),
            ValueType::BF16 => Some(Format::Bf16),
            _ => None,
        }
    }

    pub const fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The stored bits of the significand.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::Bf16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    pub const fn bias(self) -> i32 {
        (1 << (self.bits() - self.fraction_bits() - 2)) - 1
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub const fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    /// The positive quiet NaN with no payload.
    pub const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits()
    }

    pub const fn abs(self, value: u64) -> u64 {
        value & (self.sign_bit() - 1)
    }

    pub const fn neg(self, value: u64) -> u64 {
        value ^ self.sign_bit()
    }

    pub const fn copy_sign(self, magnitude: u64, sign: u64) -> u64 {
        self.abs(magnitude) | (sign & self.sign_bit())
    }

    pub const fn is_negative(self, value: u64) -> bool {
        value & self.sign_bit() != 0
    }

    pub const fn is_nan(self, value: u64) -> bool {
        self.abs(value) > self.infinity()
    }

    pub const fn is_signaling_nan(self, value: u64) -> bool {
        self.is_nan(value) && self.abs(value) < self.nan()
    }

    pub const fn is_infinite(self, value: u64) -> bool {
        self.abs(value) == self.infinity()
    }

    pub const fn is_zero(self, value: u64) -> bool {
        self.abs(value) == 0
    }

    pub const fn is_subnormal(self, value: u64) -> bool {
        value & self.infinity() == 0 && !self.is_zero(value)
    }

    /// Turns a subnormal into the zero of its sign.
    pub const fn flush(self, value: u64) -> u64 {
        if value & self.infinity() == 0 {
            value & self.sign_bit()
        } else {
            value
        }
    }

    pub const fn flush_if(self, enabled: bool, value: u64) -> u64 {
        if enabled { self.flush(value) } else { value }
    }

    const fn canonical(self, value: u64) -> u64 {
        if self.is_nan(value) {
            self.nan()
        } else {
            value
        }
    }

    /// Exact for every format. Bits above the format's width are ignored.
    #[inline]
    pub fn to_f64(self, value: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(value),
            Self::F32 => f32::from_bits(value as u32).into(),
            Self::Bf16 => f32::from_bits((value as u32) << 16).into(),
            Self::F16 => {
                // With the fields moved to their places in a double, only the exponent's bias is still wrong.
                let magnitude = match self.abs(value) {
                    bits if bits < self.infinity() => {
                        f64::from_bits(bits << 42) * f64::from_bits((1023 + 1008) << 52)
                    }
                    bits => f64::from_bits(bits << 42 | Self::F64.infinity()),
                };
                if self.is_negative(value) {
                    -magnitude
                } else {
                    magnitude
                }
            }
        }
    }

    /// Rounds a double to this format, once.
    #[inline]
    pub fn round_f64(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            _ if value.is_nan() => self.nan(),
            Self::F64 => value.to_bits(),
            Self::F32 if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
            Self::F16 | Self::Bf16
                if rounding == Rounding::NearestEven
                    && let Some(bits) = self.nearest_normal(value) =>
            {
                bits
            }
            _ if value.is_infinite() => self.with_sign(value < 0.0, self.infinity()),
            _ => {
                let (field, fraction) = (
                    (value.to_bits() >> 52 & 0x7ff) as i32,
                    value.to_bits() & ((1 << 52) - 1),
                );
                let significand = fraction | u64::from(field != 0) << 52;
                self.round_scaled(
                    value.is_sign_negative(),
                    significand.into(),
                    field.max(1) - 1075,
                    rounding,
                )
            }
        }
    }

    /// The quick way to round to nearest, for a value well within the range of normal numbers.
    #[inline]
    fn nearest_normal(self, value: f64) -> Option<u64> {
        let dropped = Self::F64.fraction_bits() - self.fraction_bits();
        let magnitude = Self::F64.abs(value.to_bits());
        let rebiased = magnitude
            .checked_sub(((Self::F64.bias() - self.bias()) as u64) << Self::F64.fraction_bits())?;
        let rounded = (rebiased + (1 << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped;
        let is_normal = rebiased >> Self::F64.fraction_bits() != 0 && rounded < self.infinity();
        is_normal.then(|| self.with_sign(value < 0.0, rounded))
    }

    /// Rounds `magnitude * 2^exponent` to this format.
    pub fn round_scaled(
        self,
        negative: bool,
        magnitude: u128,
        exponent: i32,
        rounding: Rounding,
    ) -> u64 {
        if magnitude == 0 {
            return self.with_sign(negative, 0);
        }
        let exponent = exponent.clamp(-4096, 4096);
        let leading = (exponent + magnitude.ilog2() as i32).max(1 - self.bias());
        let significand = match leading - self.fraction_bits() as i32 - exponent {
            shift @ ..=0 => magnitude << -shift,
            shift @ 1..=127 => rounding.shift_right(magnitude, shift as u32, negative),
            // Keep a sticky bit of what the longest shift cannot reach.
            shift => {
                let reduced = magnitude.checked_shr(shift as u32 - 127).unwrap_or(0);
                let sticky = u128::from(magnitude.trailing_zeros() < shift as u32 - 127);
                rounding.shift_right(reduced | sticky, 127, negative)
            }
        };
        // The significand's leading bit carries into the exponent field.
        let bits = (((leading + self.bias() - 1) as u128) << self.fraction_bits()) + significand;
        let overflows_to_infinity = rounding.shift_right(3, 2, negative) == 1;
        let limit = self.infinity() - u64::from(!overflows_to_infinity);
        self.with_sign(negative, bits.min(limit.into()) as u64)
    }

    fn with_sign(self, negative: bool, magnitude: u64) -> u64 {
        magnitude | u64::from(negative) << (self.bits() - 1)
    }

    /// Converts a value of this format to the format `to`.
    pub fn convert(self, value: u64, to: Self, rounding: Rounding) -> u64 {
        to.round_f64(self.to_f64(value), rounding)
    }

    pub fn round_signed(self, value: i128, rounding: Rounding) -> u64 {
        self.round_scaled(value < 0, value.unsigned_abs(), 0, rounding)
    }

    pub fn round_unsigned(self, value: u128, rounding: Rounding) -> u64 {
        self.round_scaled(false, value, 0, rounding)
    }

    /// Rounds to a signed integer of 1 to 128 bits, saturating. NaN gives 0.
    pub fn to_signed(self, value: u64, bits: u32, rounding: Rounding) -> i128 {
        let largest = i128::MAX >> (128 - bits);
        (integral(self.to_f64(value), rounding) as i128).clamp(-largest - 1, largest)
    }

    /// Rounds to an unsigned integer of 1 to 128 bits, saturating. NaN gives 0.
    pub fn to_unsigned(self, value: u64, bits: u32, rounding: Rounding) -> u128 {
        (integral(self.to_f64(value), rounding) as u128).min(u128::MAX >> (128 - bits))
    }

    /// Rounds to a whole number of the same format.
    pub fn round_to_integral(self, value: u64, rounding: Rounding) -> u64 {
        self.round_f64(
            integral(self.to_f64(value), rounding),
            Rounding::NearestEven,
        )
    }

    /// A double has more than twice the precision of the narrower formats, so rounding its sum, product, quotient or
    /// square root a second time gives the correctly rounded result.
    #[inline]
    fn nearest(self, left: u64, right: u64, operation: impl Fn(f64, f64) -> f64) -> u64 {
        self.round_f64(
            operation(self.to_f64(left), self.to_f64(right)),
            Rounding::NearestEven,
        )
    }

    #[inline]
    pub fn add(self, left: u64, right: u64, rounding: Rounding) -> u64 {
        match rounding {
            Rounding::NearestEven => self.nearest(left, right, |left, right| left + right),
            _ => in_software!(self, |left, right| left.add_r(right, rounding.into())),
        }
    }

    #[inline]
    pub fn sub(self, left: u64, right: u64, rounding: Rounding) -> u64 {
        self.add(left, self.neg(right), rounding)
    }

    #[inline]
    pub fn mul(self, left: u64, right: u64, rounding: Rounding) -> u64 {
        match rounding {
            Rounding::NearestEven => self.nearest(left, right, |left, right| left * right),
            _ => in_software!(self, |left, right| left.mul_r(right, rounding.into())),
        }
    }

    #[inline]
    pub fn div(self, left: u64, right: u64, rounding: Rounding) -> u64 {
        match rounding {
            Rounding::NearestEven => self.nearest(left, right, |left, right| left / right),
            _ => in_software!(self, |left, right| left.div_r(right, rounding.into())),
        }
    }

    /// C's `fmod`, which is exact.
    pub fn rem(self, left: u64, right: u64) -> u64 {
        self.nearest(left, right, |left, right| left % right)
    }

    /// `left * right + addend`, rounded once.
    #[inline]
    pub fn fma(self, left: u64, right: u64, addend: u64, rounding: Rounding) -> u64 {
        match (self, rounding) {
            (Self::F32, Rounding::NearestEven) => {
                let [left, right, addend] =
                    [left, right, addend].map(|bits| f32::from_bits(bits as u32));
                self.canonical(left.mul_add(right, addend).to_bits().into())
            }
            (Self::F64, Rounding::NearestEven) => {
                let [left, right, addend] = [left, right, addend].map(f64::from_bits);
                self.canonical(left.mul_add(right, addend).to_bits())
            }
            (Self::F16 | Self::Bf16, _)
                if let Some(exact) = self.exact_fma(left, right, addend) =>
            {
                self.round_f64(exact, rounding)
            }
            _ => in_software!(self, |left, right, addend| left.mul_add_r(
                right,
                addend,
                rounding.into()
            )),
        }
    }

    /// For a narrow format: the result as a double, if that holds it exactly and it is not a zero, whose sign depends on
    /// the rounding. The error of the sum comes from Knuth's two-sum.
    fn exact_fma(self, left: u64, right: u64, addend: u64) -> Option<f64> {
        let (product, addend) = (self.to_f64(left) * self.to_f64(right), self.to_f64(addend));
        let sum = product + addend;
        let added = sum - product;
        let error = (product - (sum - added)) + (addend - added);
        (error == 0.0 && sum != 0.0).then_some(sum)
    }

    pub fn sqrt(self, value: u64, rounding: Rounding) -> u64 {
        let root = self.round_f64(self.to_f64(value).sqrt(), Rounding::NearestEven);
        // A square root is never a tie.
        if matches!(rounding, Rounding::NearestEven | Rounding::NearestAway) {
            return root;
        }
        // A quad holds the square of a double exactly.
        let quad = |bits| -> Quad {
            Double::from_bits(self.to_f64(bits).to_bits().into())
                .convert(&mut false)
                .value
        };
        match (
            (quad(root) * quad(root)).value.partial_cmp(&quad(value)),
            rounding,
        ) {
            (Some(Ordering::Less), Rounding::Up) => root + 1,
            (Some(Ordering::Greater), Rounding::Down | Rounding::TowardZero) => root - 1,
            _ => root,
        }
    }

    /// `value * 2^exponent`.
    pub fn scale(self, value: u64, exponent: i32, rounding: Rounding) -> u64 {
        if self.abs(value) >= self.infinity() {
            return self.canonical(value);
        }
        let field = (self.abs(value) >> self.fraction_bits()) as i32;
        let significand = self.abs(value) - (((field.max(1) - 1) as u64) << self.fraction_bits());
        let exponent =
            exponent.saturating_add(field.max(1) - self.bias() - self.fraction_bits() as i32);
        self.round_scaled(
            self.is_negative(value),
            significand.into(),
            exponent,
            rounding,
        )
    }

    /// `None` when either is NaN. The two zeros are equal.
    #[inline]
    pub fn compare(self, left: u64, right: u64) -> Option<Ordering> {
        self.to_f64(left).partial_cmp(&self.to_f64(right))
    }

    /// The smaller operand, with -0 below +0; a NaN loses to a number.
    pub fn min_number(self, left: u64, right: u64) -> u64 {
        self.pick_number(left, right, Ordering::Less)
    }

    /// The larger operand, with +0 above -0; a NaN loses to a number.
    pub fn max_number(self, left: u64, right: u64) -> u64 {
        self.pick_number(left, right, Ordering::Greater)
    }

    /// As [`Self::min_number`], but NaN if either is.
    pub fn minimum(self, left: u64, right: u64) -> u64 {
        if self.compare(left, right).is_none() {
            self.nan()
        } else {
            self.min_number(left, right)
        }
    }

    /// As [`Self::max_number`], but NaN if either is.
    pub fn maximum(self, left: u64, right: u64) -> u64 {
        if self.compare(left, right).is_none() {
            self.nan()
        } else {
            self.max_number(left, right)
        }
    }

    fn pick_number(self, left: u64, right: u64, wanted: Ordering) -> u64 {
        let left_wins = self.is_nan(right)
            || (!self.is_nan(left) && self.to_f64(left).total_cmp(&self.to_f64(right)) == wanted);
        self.canonical(if left_wins { left } else { right })
    }
}

/// Adds the products to `sum` one after another. Those of formats narrower than a double are exact without fusing.
#[inline]
pub(crate) fn dot_product(mut sum: f64, left: &[f64], right: &[f64], fuses: bool) -> f64 {
    let right = &right[..left.len()];
    if fuses {
        return left
            .iter()
            .zip(right)
            .fold(sum, |sum, (left, right)| left.mul_add(*right, sum));
    }
    for (index, left) in left.iter().enumerate() {
        sum += left * right[index];
    }
    sum
}

fn integral(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::NearestAway => value.round(),
        Rounding::TowardZero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::junk;

    const FORMATS: [Format; 4] = [Format::F16, Format::Bf16, Format::F32, Format::F64];
    const MODES: [Rounding; 5] = [
        Rounding::NearestEven,
        Rounding::NearestAway,
        Rounding::TowardZero,
        Rounding::Down,
        Rounding::Up,
    ];

    /// Bit patterns whose runs of trailing zeros make ties common.
    fn sample(format: Format, seed: u64) -> u64 {
        let bits = junk(seed) ^ junk(!seed).rotate_left(13);
        bits >> (64 - format.bits()) >> (seed % 64) << (seed % 64)
    }

    #[test]
    fn the_fast_paths_agree_with_software_floats() {
        for (format, seed) in FORMATS
            .into_iter()
            .flat_map(|format| (0..20_000).map(move |seed| (format, seed)))
        {
            let (left, right) = (sample(format, seed), sample(format, seed * 7 + 3));
            assert_eq!(
                format.add(left, right, MODES[0]),
                in_software!(format, |left, right| left + right)
            );
            assert_eq!(
                format.mul(left, right, MODES[0]),
                in_software!(format, |left, right| left * right)
            );
            let addend = sample(format, seed * 11 + 5);
            assert_eq!(
                format.fma(left, right, addend, MODES[0]),
                in_software!(format, |left, right, addend| left.mul_add(right, addend))
            );
            assert_eq!(
                format.div(left, right, MODES[0]),
                in_software!(format, |left, right| left / right)
            );
        }
    }

    #[test]
    fn conversions_agree_with_software_floats() {
        for (mode, seed) in MODES
            .into_iter()
            .flat_map(|mode| (0..20_000).map(move |seed| (mode, seed)))
        {
            let single = sample(Format::F32, seed);
            let half: Half = Single::from_bits(single.into())
                .convert_r(mode.into(), &mut false)
                .value;
            assert_eq!(
                Format::F32.convert(single, Format::F16, mode),
                Format::F16.canonical(half.to_bits() as u64)
            );
            let double = sample(Format::F64, seed);
            let narrow: Single = Double::from_bits(double.into())
                .convert_r(mode.into(), &mut false)
                .value;
            assert_eq!(
                Format::F64.convert(double, Format::F32, mode),
                Format::F32.canonical(narrow.to_bits() as u64)
            );
            let integer = i128::from(double as i64);
            let rounded = BFloat::from_i128_r(integer, mode.into()).value.to_bits() as u64;
            assert_eq!(Format::Bf16.round_signed(integer, mode), rounded);
        }
    }

    #[test]
    fn directed_square_roots_bracket_the_true_one() {
        let root = |value: f64, mode| f64::from_bits(Format::F64.sqrt(value.to_bits(), mode));
        assert_eq!(root(2.0, Rounding::Down).next_up(), root(2.0, Rounding::Up));
        assert_eq!(
            (root(9.0, Rounding::Down), root(9.0, Rounding::Up)),
            (3.0, 3.0)
        );
        assert_eq!(
            Format::F32.scale(Format::F32.one(), -149, Rounding::NearestEven),
            1
        );
    }
}
