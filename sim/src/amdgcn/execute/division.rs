//! The three helpers around the Newton iteration of a correctly rounded division.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::floats::Floats;
use crate::float::Format;

/// The power of two by which operands are scaled.
fn scaling(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

fn biased_exponent(format: Format, value: u64) -> i32 {
    (format.abs(value) >> format.fraction_bits()) as i32
}

/// `v_div_scale`: scales its first source, which is the denominator (second) or the numerator (third), so that the
/// iteration meets no denormal. The flag says that the quotient has been scaled.
pub(super) fn scale(sources: Floats) -> (u64, bool) {
    let Floats {
        first: value,
        second: denominator,
        third: numerator,
        format,
        rounding,
        ..
    } = sources;
    if format.is_zero(denominator) || format.is_zero(numerator) {
        return (format.nan(), false);
    }
    let exponent = |value| biased_exponent(format, value);
    let is_tiny_ratio = |numerator: u64| {
        let raised = format.scale(format.abs(numerator), format.bias() - 1, rounding);
        raised < format.abs(denominator)
    };
    let (huge_gap, tiny_exponent) = if format == Format::F64 {
        (768, 53)
    } else {
        (96, 23)
    };
    let [is_denominator, is_numerator] =
        [denominator, numerator].map(|operand| i32::from(value == operand));
    let (direction, scales_quotient) = match (is_tiny_ratio(format.one()), is_tiny_ratio(numerator))
    {
        _ if exponent(numerator) - exponent(denominator) >= huge_gap => (is_denominator, true),
        _ if format.is_subnormal(denominator) => (1, false),
        (true, true) => (-is_denominator, true),
        (true, false) => (-1, false),
        (false, true) => (is_numerator, true),
        (false, false) => (i32::from(exponent(numerator) <= tiny_exponent), false),
    };
    (
        format.scale(value, direction * scaling(format), rounding),
        scales_quotient,
    )
}

/// `v_div_fmas`: the iteration's last step, which undoes the scaling before it rounds.
pub(super) fn scaled_fma(sources: Floats) -> u64 {
    let Floats {
        first,
        second,
        third,
        format,
        rounding,
        vcc,
        ..
    } = sources;
    let plain = format.fma(first, second, third, rounding);
    if !vcc || format.is_zero(plain) || format.abs(plain) >= format.infinity() {
        return plain;
    }
    let quad = |bits| -> Quad {
        Double::from_bits(format.to_f64(bits).to_bits().into())
            .convert(&mut false)
            .value
    };
    let sum = quad(first).mul_add_r(quad(second), quad(third), Round::TowardZero);
    let fraction_bits = Quad::PRECISION - 1;
    let sticky = u128::from(sum.status.contains(Status::INEXACT));
    let significand =
        sum.value.to_bits() & ((1 << fraction_bits) - 1) | 1 << fraction_bits | sticky;
    let direction = if biased_exponent(format, third) > format.bias() {
        1
    } else {
        -1
    };
    let exponent = sum.value.ilogb() - fraction_bits as i32 + direction * scaling(format);
    format.round_scaled(sum.value.is_negative(), significand, exponent, rounding)
}

/// `v_div_fixup`: gives the quotient (first) of the numerator (third) and the denominator (second) its sign, and
/// replaces it where an operand is special or it is out of range.
pub(super) fn fix_up(sources: Floats) -> u64 {
    let Floats {
        first: quotient,
        second: denominator,
        third: numerator,
        format,
        rounding,
        ..
    } = sources;
    let is_special = |value| format.is_zero(value) || format.abs(value) >= format.infinity();
    if is_special(numerator) || is_special(denominator) {
        return format.div(numerator, denominator, rounding);
    }
    let gap = biased_exponent(format, denominator) - biased_exponent(format, numerator);
    let underflows = format != Format::F16 && gap > format.bias() + format.fraction_bits() as i32;
    let magnitude = if underflows {
        0
    } else {
        format.abs(quotient).min(format.infinity())
    };
    format.copy_sign(magnitude, numerator ^ denominator)
}
