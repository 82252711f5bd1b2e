//! Division and float conversions of integers wider than 64 bits, which no GPU has and no library supplies.

use warpwave_core::ValueType;
use warpwave_core::ir::BinaryOp::{self, Add, And, FMul, LShr, Or, Shl, Sub, Xor};
use warpwave_core::ir::IntPredicate::{Ne, Sge, Sgt, Slt, Uge};
use warpwave_core::ir::{CastOp, Constant, FloatPredicate, InstId, Intrinsic, Op, TypeId, Value};

use crate::edit::Editor;

pub(super) fn is_wide(editor: &Editor, inst: InstId) -> bool {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    match editor.body[inst].op {
        Op::Binary(UDiv | SDiv | URem | SRem)
        | Op::Cast(CastOp::FpToSi | CastOp::FpToUi)
        | Op::Intrinsic(Intrinsic::FpToSiSat | Intrinsic::FpToUiSat) => {
            editor.bits(inst.into()) > 64
        }
        Op::Cast(CastOp::SiToFp | CastOp::UiToFp) => editor.bits(editor.operand(inst, 0)) > 64,
        _ => false,
    }
}

/// The last division, so that a quotient and a remainder of the same operands share one loop.
#[derive(Default)]
pub(super) struct LastDivision(Option<((Value, Value, bool), [Value; 2])>);

pub(super) fn expand(editor: &mut Editor, inst: InstId, last: &mut LastDivision) -> Value {
    let op = editor.body[inst].op;
    super::lane_by_lane(editor, inst, |editor, ty, operands| {
        expand_scalar(editor, op, ty, operands, last)
    })
}

fn expand_scalar(
    editor: &mut Editor,
    op: Op,
    ty: TypeId,
    operands: &[Value],
    last: &mut LastDivision,
) -> Value {
    match op {
        Op::Binary(op) => {
            let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
            let key = (operands[0], operands[1], signed);
            let results = match last.0 {
                Some((known, results)) if known == key => results,
                _ if signed => divide_signed(editor, key.0, key.1),
                _ => divide(editor, key.0, key.1),
            };
            last.0 = Some((key, results));
            results[usize::from(matches!(op, BinaryOp::URem | BinaryOp::SRem))]
        }
        Op::Cast(cast @ (CastOp::SiToFp | CastOp::UiToFp)) => {
            to_float(editor, operands[0], ty, cast == CastOp::SiToFp)
        }
        Op::Cast(cast) => {
            FloatParts::of(editor, operands[0]).to_integer(editor, ty, cast == CastOp::FpToSi)
        }
        _ => saturate(
            editor,
            operands[0],
            ty,
            op == Op::Intrinsic(Intrinsic::FpToSiSat),
        ),
    }
}

/// All ones for a negative value, else zero.
fn sign_of(editor: &mut Editor, value: Value) -> Value {
    editor.binary_with(BinaryOp::AShr, value, i64::from(editor.bits(value)) - 1)
}

fn negate_by(editor: &mut Editor, value: Value, sign: Value) -> Value {
    let flipped = editor.binary(Xor, value, sign);
    editor.binary(Sub, flipped, sign)
}

pub(super) fn shift(editor: &mut Editor, op: BinaryOp, value: Value, amount: Value) -> Value {
    let amount = editor.resize(CastOp::ZExt, amount, editor.type_of(value));
    editor.binary(op, value, amount)
}

/// The leading zeros of `value | 1`, as an `i32`.
pub(super) fn leading_zeros(editor: &mut Editor, value: Value) -> Value {
    let (odd, never_zero) = (editor.binary_with(Or, value, 1), editor.int(TypeId::I1, 1));
    let count = editor.intrinsic(Intrinsic::Ctlz, &[odd, never_zero]);
    editor.cast(CastOp::Trunc, count, TypeId::I32)
}

fn exact_log2(editor: &Editor, value: Value) -> Option<u32> {
    let words = match editor.constant(value)? {
        Constant::Bits(bits) => std::slice::from_ref(bits),
        Constant::Wide(words) => words,
        _ => return None,
    };
    let lowest = words.iter().position(|&word| word != 0)?;
    let ones: u32 = words.iter().map(|word| word.count_ones()).sum();
    (ones == 1).then(|| 64 * lowest as u32 + words[lowest].trailing_zeros())
}

fn divide_signed(editor: &mut Editor, dividend: Value, divisor: Value) -> [Value; 2] {
    let dividend = editor.emit(Op::Freeze, editor.type_of(dividend), &[dividend]);
    let (dividend_sign, divisor_sign) = (sign_of(editor, dividend), sign_of(editor, divisor));
    let dividend = negate_by(editor, dividend, dividend_sign);
    let is_own_magnitude = exact_log2(editor, divisor).is_some();
    let divisor = if is_own_magnitude {
        divisor
    } else {
        negate_by(editor, divisor, divisor_sign)
    };
    let [quotient, remainder] = divide(editor, dividend, divisor);
    let quotient_sign = editor.binary(Xor, dividend_sign, divisor_sign);
    [
        negate_by(editor, quotient, quotient_sign),
        negate_by(editor, remainder, dividend_sign),
    ]
}

/// The quotient and the remainder, one bit a round, for the bits of the quotient that can be set.
fn divide(editor: &mut Editor, dividend: Value, divisor: Value) -> [Value; 2] {
    if let Some(log2) = exact_log2(editor, divisor) {
        let mask = editor.binary_with(Add, divisor, -1);
        return [
            editor.binary_with(LShr, dividend, log2.into()),
            editor.binary(And, dividend, mask),
        ];
    }
    let (ty, top_bit) = (
        editor.type_of(dividend),
        i64::from(editor.bits(dividend)) - 1,
    );
    // The loop branches on it, which poison may not do.
    let dividend = editor.emit(Op::Freeze, ty, &[dividend]);
    let (divisor_zeros, dividend_zeros) = (
        leading_zeros(editor, divisor),
        leading_zeros(editor, dividend),
    );
    let further_rounds = editor.binary(Sub, divisor_zeros, dividend_zeros);
    let further_rounds = editor.intrinsic_with(Intrinsic::SMax, further_rounds, 0);
    let halved = editor.binary_with(LShr, dividend, 1);
    let remainder = shift(editor, LShr, halved, further_rounds);
    let skipped = editor.subtract_from(top_bit, further_rounds);
    // The dividend's bits leave this at the top as the quotient's enter at the bottom.
    let quotient = shift(editor, Shl, dividend, skipped);
    let [quotient, remainder, _] = editor.repeat(
        [quotient, remainder, further_rounds],
        |editor, [quotient, remainder, rounds]| {
            let (doubled, next_bit) = (
                editor.binary_with(Shl, remainder, 1),
                editor.binary_with(LShr, quotient, top_bit),
            );
            let remainder = editor.binary(Or, doubled, next_bit);
            let fits = editor.icmp(Uge, remainder, divisor);
            let reduced = editor.binary(Sub, remainder, divisor);
            let (doubled, bit) = (
                editor.binary_with(Shl, quotient, 1),
                editor.cast(CastOp::ZExt, fits, ty),
            );
            let next = [
                editor.binary(Or, doubled, bit),
                editor.select(fits, reduced, remainder),
                editor.binary_with(Add, rounds, -1),
            ];
            (next, editor.icmp_with(Ne, rounds, 0))
        },
    );
    [quotient, remainder]
}

/// A float as an integer of its width.
pub(super) fn bits_of(editor: &mut Editor, value: Value) -> Value {
    let ty = editor.module.types.int(editor.bits(value));
    editor.cast(CastOp::BitCast, value, ty)
}

pub(super) fn exponent_bias(format: ValueType) -> i64 {
    (1 << (format.element_bits() - format.fraction_bits() - 2)) - 1
}

/// Converts the top 64 bits, with the lowest set if any below it is, which rounds alike; then scales.
fn to_float(editor: &mut Editor, value: Value, ty: TypeId, signed: bool) -> Value {
    let sign = signed.then(|| sign_of(editor, value));
    let magnitude = sign.map_or(value, |sign| negate_by(editor, value, sign));
    let zeros = leading_zeros(editor, magnitude);
    let excess = editor.subtract_from(i64::from(editor.bits(value)) - 64, zeros);
    let excess = editor.intrinsic_with(Intrinsic::SMax, excess, 0);
    let top = shift(editor, LShr, magnitude, excess);
    let restored = shift(editor, Shl, top, excess);
    let inexact = editor.icmp(Ne, restored, magnitude);
    let (top, sticky) = (
        editor.cast(CastOp::Trunc, top, TypeId::I64),
        editor.cast(CastOp::ZExt, inexact, TypeId::I64),
    );
    let top = editor.binary(Or, top, sticky);
    let rounded = editor.cast(CastOp::UiToFp, top, ty);

    // With any excess `top` is at least 2^63, so the largest scale overflows as a larger one would.
    let format = editor.module.types.value_type(ty);
    let exponent = editor.intrinsic_with(Intrinsic::SMin, excess, exponent_bias(format));
    let biased = editor.binary_with(Add, exponent, exponent_bias(format));
    let bits_type = editor.module.types.int(format.bits());
    let biased = editor.resize(CastOp::ZExt, biased, bits_type);
    let mut scale = editor.binary_with(Shl, biased, format.fraction_bits().into());
    if let Some(sign) = sign {
        let sign = editor.cast(CastOp::Trunc, sign, bits_type);
        let sign = editor.binary_with(And, sign, format.sign_mask() as i64);
        scale = editor.binary(Or, scale, sign);
    }
    let scale = editor.cast(CastOp::BitCast, scale, ty);
    editor.binary(FMul, rounded, scale)
}

struct FloatParts {
    format: ValueType,
    bits: Value,
    /// An `i32`, without the bias.
    exponent: Value,
}

impl FloatParts {
    fn of(editor: &mut Editor, value: Value) -> FloatParts {
        let (format, bits) = (editor.value_type(value), bits_of(editor, value));
        let field = editor.binary_with(LShr, bits, format.fraction_bits().into());
        let field = editor.resize(CastOp::ZExt, field, TypeId::I32);
        let field = editor.binary_with(And, field, 2 * exponent_bias(format) + 1);
        FloatParts {
            format,
            bits,
            exponent: editor.binary_with(Sub, field, exponent_bias(format)),
        }
    }

    fn to_integer(&self, editor: &mut Editor, ty: TypeId, signed: bool) -> Value {
        let fraction_bits = i64::from(self.format.fraction_bits());
        let fraction = editor.binary_with(And, self.bits, (1 << fraction_bits) - 1);
        let significand = editor.binary_with(Or, fraction, 1 << fraction_bits);
        let down = editor.subtract_from(fraction_bits, self.exponent);
        let up = editor.subtract_from(0, down);
        let down = editor.intrinsic_with(Intrinsic::SMin, down, fraction_bits + 1);
        let [down, up] = [down, up].map(|amount| editor.intrinsic_with(Intrinsic::SMax, amount, 0));
        let whole = shift(editor, LShr, significand, down);
        let whole = editor.cast(CastOp::ZExt, whole, ty);
        let magnitude = shift(editor, Shl, whole, up);
        if !signed {
            return magnitude;
        }
        let sign = sign_of(editor, self.bits);
        let sign = editor.cast(CastOp::SExt, sign, ty);
        negate_by(editor, magnitude, sign)
    }
}

fn saturate(editor: &mut Editor, value: Value, ty: TypeId, signed: bool) -> Value {
    let parts = FloatParts::of(editor, value);
    let exact = parts.to_integer(editor, ty, signed);
    let magnitude_bits = i64::from(editor.bits(exact)) - i64::from(signed);
    let too_large = editor.icmp_with(Sge, parts.exponent, magnitude_bits);
    let infinite = editor.icmp_with(Sgt, parts.exponent, exponent_bias(parts.format));
    let overflows = editor.binary(Or, too_large, infinite);
    let negative = editor.icmp_with(Slt, parts.bits, 0);
    let mut is_zero = editor.emit(Op::FCmp(FloatPredicate::Uno), TypeId::I1, &[value, value]);
    let mut limit = editor.int(ty, -1);
    if signed {
        let (largest, carry) = (
            editor.binary_with(LShr, limit, 1),
            editor.cast(CastOp::ZExt, negative, ty),
        );
        limit = editor.binary(Add, largest, carry);
    } else {
        is_zero = editor.binary(Or, is_zero, negative);
    }
    let (clamped, zero) = (editor.select(overflows, limit, exact), editor.zero(ty));
    editor.select(is_zero, zero, clamped)
}
