//! Operations on scalar constants.

use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::{Builder, Condition, NodeId, Op, sign_extend};
use crate::ValueType;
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

/// Folds an operation whose operands are all constants or undefined.
pub(super) fn fold(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    operands: &[NodeId],
) -> Option<NodeId> {
    let dag = b.dag();
    let from = dag[operands[0]].ty;
    if dag[operands[0]].op == Op::Undef
        && matches!(op, Op::AnyExtend | Op::Truncate | Op::FNeg | Op::FpRound)
    {
        return Some(b.undef(ty));
    }
    if ty.is_vector() || from.is_vector() || ty == ValueType::OTHER || from.bits() > 64 {
        return None;
    }
    // Zero is as good a choice as any for an undefined operand.
    let value = |index: usize| {
        operands
            .get(index)
            .and_then(|&operand| dag.constant(operand))
            .unwrap_or(0)
    };
    let bits = match op {
        _ if ty.bits() > 64 => {
            Some(value(0)).filter(|_| matches!(op, Op::ZeroExtend | Op::AnyExtend))?
        }
        _ if from.is_float() => float(op, ty, from, value(0), value(1))?,
        _ => integer(op, ty, from.bits(), value(0), value(1))?,
    };
    Some(b.constant(ty, bits))
}

fn integer(op: Op, ty: ValueType, bits: u32, x: u64, y: u64) -> Option<u64> {
    let (signed_x, signed_y) = (sign_extend(x, bits), sign_extend(y, bits));
    let amount = y.min(63) as u32;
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
        Op::UMin => x.min(y),
        Op::UMax => x.max(y),
        Op::SMin => signed_x.min(signed_y) as u64,
        Op::SMax => signed_x.max(signed_y) as u64,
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
        Op::SetCc(condition @ Condition::Int(predicate)) => {
            use IntPredicate::*;
            let order = if condition.is_signed() {
                signed_x.cmp(&signed_y)
            } else {
                x.cmp(&y)
            };
            u64::from(match predicate {
                Eq => order.is_eq(),
                Ne => order.is_ne(),
                Ugt | Sgt => order.is_gt(),
                Uge | Sge => order.is_ge(),
                Ult | Slt => order.is_lt(),
                Ule | Sle => order.is_le(),
            })
        }
        _ => return None,
    })
}

/// Leaves subnormal numbers and NaNs to the hardware, whose mode and payloads decide.
fn float(op: Op, ty: ValueType, from: ValueType, x_bits: u64, y_bits: u64) -> Option<u64> {
    let sign = from.sign_mask();
    match op {
        Op::FNeg => return Some(x_bits ^ sign),
        Op::FAbs => return Some(x_bits & !sign),
        Op::FCopySign => return Some(x_bits & !sign | y_bits & sign),
        _ => {}
    }
    let is_subnormal =
        |ty: ValueType, bits: u64| (1..1 << ty.fraction_bits()).contains(&(bits & !ty.sign_mask()));
    if is_subnormal(from, x_bits) || is_subnormal(from, y_bits) {
        return None;
    }
    let (x, y) = (float_value(from, x_bits), float_value(from, y_bits));
    // A double has over twice the precision of the narrower formats, so rounding twice is harmless for these.
    let result = match op {
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FSqrt => x.sqrt(),
        Op::FpExtend | Op::FpRound | Op::FCanonicalize => x,
        Op::FFloor => x.floor(),
        Op::FCeil => x.ceil(),
        Op::FTrunc => x.trunc(),
        Op::FpToSi => return Some(x as i64 as u64),
        Op::FpToUi => return Some(x as u64),
        Op::SetCc(Condition::Float(predicate)) => {
            let outcome = x
                .partial_cmp(&y)
                .map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some(u64::from(predicate as u8 & outcome != 0));
        }
        _ => return None,
    };
    let bits = float_bits(ty, result);
    (!result.is_nan() && !is_subnormal(ty, bits)).then_some(bits)
}
