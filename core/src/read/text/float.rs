//! Floating-point literals, in every spelling from LLVM 7 to LLVM 23.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};

use crate::ValueType;

/// The exact parser takes time quadratic in the length.
const MOST_EXACT_DIGITS: usize = 1000;

/// The bits of `literal` as a number of type `ty`.
pub(super) fn parse(literal: &str, ty: ValueType) -> Option<u64> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let own_prefix = match ty {
        ValueType::F16 => "0xH",
        ValueType::BF16 => "0xR",
        _ => "f0x",
    };
    if let Some(digits) = literal
        .strip_prefix("f0x")
        .or(literal.strip_prefix(own_prefix))
    {
        return hex(digits).filter(|&bits| bits <= ty.element_mask());
    }
    if let Some(bits) = literal.strip_prefix("0x").and_then(hex) {
        return narrow(bits, ty);
    }
    let magnitude = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    let sign = if literal.starts_with('-') {
        ty.sign_mask()
    } else {
        0
    };
    let quiet = 1 << (ty.fraction_bits() - 1);
    let payload = |prefix| {
        let digits = magnitude.strip_prefix(prefix)?.strip_suffix(')')?;
        digits
            .strip_prefix("0x")
            .map_or(digits.parse().ok(), hex)
            .filter(|&payload| payload < quiet)
    };
    let fraction = match magnitude {
        _ if magnitude.starts_with(|first: char| first.is_ascii_digit()) => {
            return Some(sign | finite(magnitude, ty)?);
        }
        "inf" => 0,
        "nan" | "qnan" => quiet,
        "snan" => quiet >> 1,
        _ => payload("nan(")
            .map(|payload| payload | quiet)
            .or(payload("snan(").filter(|&payload| payload != 0))?,
    };
    Some(sign | infinity(ty) | fraction)
}

/// The words of an `fp128`, the low one first.
pub(super) fn parse_quad(literal: &str) -> Option<[u64; 2]> {
    let hex = |digits| u128::from_str_radix(digits, 16).ok();
    let bits = match (literal.strip_prefix("0xL"), literal.strip_prefix("f0x")) {
        // This spelling has the low word first.
        (Some(digits), _) => hex(digits)?.rotate_left(64),
        (_, Some(digits)) => hex(digits)?,
        _ if literal.len() > MOST_EXACT_DIGITS => return None,
        _ => literal.parse::<Quad>().ok()?.to_bits(),
    };
    Some([bits as u64, (bits >> 64) as u64])
}

fn infinity(ty: ValueType) -> u64 {
    (ty.sign_mask() - 1) >> ty.fraction_bits() << ty.fraction_bits()
}

fn finite(digits: &str, ty: ValueType) -> Option<u64> {
    fn bits<F: Float>(digits: &str) -> Option<u64> {
        digits
            .parse::<F>()
            .ok()
            .map(|number| number.to_bits() as u64)
    }
    let is_decimal = !digits.starts_with("0x");
    match ty {
        ValueType::F32 if is_decimal => digits
            .parse()
            .ok()
            .map(|number: f32| number.to_bits().into()),
        ValueType::F64 if is_decimal => digits.parse().ok().map(f64::to_bits),
        _ if digits.len() > MOST_EXACT_DIGITS => None,
        ValueType::F16 => bits::<Half>(digits),
        ValueType::BF16 => bits::<BFloat>(digits),
        ValueType::F32 => bits::<Single>(digits),
        _ => bits::<Double>(digits),
    }
}

/// A double as a number of type `ty`, which must hold it exactly.
fn narrow(double: u64, ty: ValueType) -> Option<u64> {
    if ty == ValueType::F64 {
        return Some(double);
    }
    let sign = if double >> 63 == 1 { ty.sign_mask() } else { 0 };
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    let dropped = i64::from(52 - ty.fraction_bits());
    let exactly = |bits: u64, shift: i64| {
        (shift <= bits.trailing_zeros().into()).then(|| bits >> shift.min(63))
    };
    let top = (infinity(ty) >> ty.fraction_bits()) as i64;
    let magnitude = match exponent - 1023 + top / 2 {
        _ if exponent == 0 => (fraction == 0).then_some(0)?,
        _ if exponent == 0x7ff => infinity(ty) | exactly(fraction, dropped)?,
        biased if biased >= top => return None,
        biased @ 1.. => (biased as u64) << ty.fraction_bits() | exactly(fraction, dropped)?,
        biased => exactly(fraction | 1 << 52, dropped + 1 - biased)?,
    };
    Some(sign | magnitude)
}
