//! What an operation gives for constant operands. The IR's optimiser and the DAG both fold by this.

use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::ValueType;
use crate::dag::{Condition, Op, sign_extend};
use crate::ir::IntPredicate;

/// The bits of the nearest element of `ty` to `value`.
pub fn float_bits(ty: ValueType, value: f64) -> u64 {
    fn narrow<F: Float>(value: f64) -> u64
    where
        Double: FloatConvert<F>,
    {
        Double::from_bits(value.to_bits().into())
            .convert(&mut false)
            .value
            .to_bits() as u64
    }
    match ty.element() {
        ValueType::F16 => narrow::<Half>(value),
        ValueType::BF16 => narrow::<BFloat>(value),
        ValueType::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The number that `bits` stands for in an element of `ty`.
pub fn float_value(ty: ValueType, bits: u64) -> f64 {
    match ty.element() {
        ValueType::F16 => {
            let wide: Double = Half::from_bits(bits.into()).convert(&mut false).value;
            f64::from_bits(wide.to_bits() as u64)
        }
        ValueType::BF16 => f32::from_bits((bits as u32) << 16).into(),
        ValueType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of `op` on scalars of at most 64 bits. `from` is the type of the first operand, and absent ones are zero.
///
/// Where the result is poison or undefined, this gives one of the values that may stand for it.
#[inline]
pub fn evaluate(op: Op, ty: ValueType, from: ValueType, operands: [u64; 3]) -> Option<u64> {
    let bits = match op {
        Op::Select => operands[if operands[0] != 0 { 1 } else { 2 }],
        Op::Bitcast | Op::Freeze => operands[0],
        _ if from.is_float() => float(op, ty, from, operands)?,
        _ => integer(op, ty, from.bits(), operands)?,
    };
    Some(bits & ty.element_mask())
}

/// Compares two integers of this width.
#[inline]
pub fn compare(predicate: IntPredicate, bits: u32, x: u64, y: u64) -> bool {
    let order = if predicate.is_signed() {
        sign_extend(x, bits).cmp(&sign_extend(y, bits))
    } else {
        x.cmp(&y)
    };
    predicate.admits(order)
}

fn integer(op: Op, ty: ValueType, bits: u32, [x, y, z]: [u64; 3]) -> Option<u64> {
    let (signed_x, signed_y) = (sign_extend(x, bits), sign_extend(y, bits));
    let amount = y.min(63) as u32;
    let funnel = |low: u64, by: u64| ((u128::from(x) << bits | u128::from(low)) >> by) as u64;
    let width = u64::from(bits);
    let saturate = |exact: i128| {
        let limit = 1 << (bits - 1);
        exact.clamp(-limit, limit - 1) as u64
    };
    Some(match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::UDiv => x.checked_div(y).unwrap_or(0),
        Op::URem => x.checked_rem(y).unwrap_or(0),
        Op::SDiv => signed_x.checked_div(signed_y).unwrap_or(0) as u64,
        Op::SRem => signed_x.checked_rem(signed_y).unwrap_or(0) as u64,
        Op::MulHu => ((u128::from(x) * u128::from(y)) >> bits) as u64,
        Op::MulHs => ((i128::from(signed_x) * i128::from(signed_y)) >> bits) as u64,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Shl => x << amount,
        Op::Srl => x >> amount,
        Op::Sra => (signed_x >> amount) as u64,
        Op::Rotl => funnel(x, width - y % width),
        Op::Rotr => funnel(x, y % width),
        Op::Fshl => funnel(y, width - z % width),
        Op::Fshr => funnel(y, z % width),
        Op::UMin => x.min(y),
        Op::UMax => x.max(y),
        Op::SMin => signed_x.min(signed_y) as u64,
        Op::SMax => signed_x.max(signed_y) as u64,
        Op::UAddSat => x.saturating_add(y).min(ty.element_mask()),
        Op::USubSat => x.saturating_sub(y),
        Op::SAddSat => saturate(i128::from(signed_x) + i128::from(signed_y)),
        Op::SSubSat => saturate(i128::from(signed_x) - i128::from(signed_y)),
        Op::Abs => signed_x.unsigned_abs(),
        Op::Ctpop => x.count_ones().into(),
        Op::Ctlz => (x.leading_zeros() - (64 - bits)).into(),
        Op::Cttz => x.trailing_zeros().min(bits).into(),
        Op::BSwap => x.swap_bytes() >> (64 - bits),
        Op::BitReverse => x.reverse_bits() >> (64 - bits),
        Op::ZeroExtend | Op::Truncate => x,
        // Small negative numbers stay cheap immediates.
        Op::SignExtend | Op::AnyExtend => signed_x as u64,
        Op::SignExtendInReg(from) => sign_extend(x, from) as u64,
        Op::BuildPair => x | y << bits,
        // A double holds these exactly, so they are rounded once.
        Op::UiToFp if x < 1 << 53 => float_bits(ty, x as f64),
        Op::SiToFp if signed_x.unsigned_abs() < 1 << 53 => float_bits(ty, signed_x as f64),
        Op::SetCc(Condition::Int(predicate)) => compare(predicate, bits, x, y).into(),
        _ => return None,
    })
}

/// Whether these bits of a floating-point element are a subnormal number.
pub fn is_subnormal(ty: ValueType, bits: u64) -> bool {
    (1..1 << ty.fraction_bits()).contains(&(bits & !ty.sign_mask()))
}

/// The bit of `llvm.is.fpclass`'s mask that stands for the class of a floating-point element.
pub fn float_class(ty: ValueType, bits: u64) -> u32 {
    let number = float_value(ty, bits);
    let steps_from_zero = match () {
        () if number.is_nan() => return (bits >> (ty.fraction_bits() - 1) & 1) as u32,
        () if number == 0.0 => 0,
        () if is_subnormal(ty, bits) => 1,
        () if number.is_finite() => 2,
        () => 3,
    };
    const NEGATIVE_ZERO: u32 = 5;
    const POSITIVE_ZERO: u32 = 6;
    if number.is_sign_negative() {
        NEGATIVE_ZERO - steps_from_zero
    } else {
        POSITIVE_ZERO + steps_from_zero
    }
}

/// Leaves subnormal numbers and NaNs to the hardware, whose mode and payloads decide.
fn float(op: Op, ty: ValueType, from: ValueType, operands: [u64; 3]) -> Option<u64> {
    let sign = from.sign_mask();
    match op {
        Op::FNeg => return Some(operands[0] ^ sign),
        Op::FAbs => return Some(operands[0] & !sign),
        Op::FCopySign => return Some(operands[0] & !sign | operands[1] & sign),
        _ if operands.iter().any(|&bits| is_subnormal(from, bits)) => return None,
        _ => {}
    }
    let [x, y, z] = operands.map(|bits| float_value(from, bits));
    let are_ordered = !x.is_nan() && !y.is_nan();
    // A double has over twice the precision of the narrower formats, so rounding twice is harmless for these.
    let result = match op {
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FSqrt => x.sqrt(),
        Op::Fma if ty == ValueType::F64 => x.mul_add(y, z),
        Op::Fma if ty == ValueType::F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Op::FpExtend | Op::FpRound | Op::FCanonicalize => x,
        Op::FFloor => x.floor(),
        Op::FCeil => x.ceil(),
        Op::FTrunc => x.trunc(),
        Op::FRound => x.round(),
        Op::FRint | Op::FNearbyInt => x.round_ties_even(),
        Op::FMinNum | Op::FMinimum | Op::FMinimumNum if are_ordered => {
            std::cmp::min_by(x, y, f64::total_cmp)
        }
        Op::FMaxNum | Op::FMaximum | Op::FMaximumNum if are_ordered => {
            std::cmp::max_by(x, y, f64::total_cmp)
        }
        Op::FpToSi => return Some(x as i64 as u64),
        Op::FpToUi => return Some(x as u64),
        Op::FpToSiSat => {
            let most = (ty.element_mask() >> 1) as i64;
            return Some((x as i64).clamp(!most, most) as u64);
        }
        Op::FpToUiSat => return Some((x as u64).min(ty.element_mask())),
        Op::SetCc(Condition::Float(predicate)) => {
            return Some(predicate.admits(x.partial_cmp(&y)).into());
        }
        _ => return None,
    };
    let bits = float_bits(ty, result);
    (!result.is_nan() && !is_subnormal(ty, bits)).then_some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_numbered_as_in_llvm() {
        let halves = [
            0x7d00, 0xfe00, 0xfc00, 0xbc00, 0x8001, 0x8000, 0, 0x3ff, 0x400, 0x7c00,
        ];
        let classes = halves.map(|bits| float_class(ValueType::F16, bits));
        assert_eq!(classes, std::array::from_fn(|class| class as u32));
    }

    #[test]
    fn conversions_to_integers_saturate() {
        let convert =
            |op, number: f64| evaluate(op, ValueType::I8, ValueType::F64, [number.to_bits(), 0, 0]);
        let numbers = [-1e30, -1.5, 200.0, 1e30, f64::NAN];
        assert_eq!(
            numbers.map(|number| convert(Op::FpToSiSat, number)),
            [0x80, 0xff, 0x7f, 0x7f, 0].map(Some)
        );
        assert_eq!(
            numbers.map(|number| convert(Op::FpToUiSat, number)),
            [0, 0, 200, 0xff, 0].map(Some)
        );
    }
}
