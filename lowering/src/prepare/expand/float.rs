//! The exact floating-point remainder, and powers with a variable integer exponent.

use warpwave_core::ir::BinaryOp::{self, Add, And, FDiv, FMul, LShr, Or, Shl, Sub};
use warpwave_core::ir::IntPredicate::{Eq, Ne, Sgt, Slt, Uge, Ugt, Ult};
use warpwave_core::ir::{CastOp, Flags, InstId, Intrinsic, Op, TypeId, Value};

use super::wide::{bits_of, exponent_bias, leading_zeros, shift};
use crate::edit::Editor;

pub(super) fn needs_loop(editor: &Editor, inst: InstId) -> bool {
    match editor.body[inst].op {
        Op::Binary(BinaryOp::FRem) => !editor.body[inst].flags.contains(Flags::APPROXIMATE),
        Op::Intrinsic(Intrinsic::Powi) => editor.unsigned(editor.operand(inst, 1)).is_none(),
        _ => false,
    }
}

pub(super) fn expand(editor: &mut Editor, inst: InstId) -> Value {
    if editor.body[inst].op == Op::Intrinsic(Intrinsic::Powi) {
        return power(
            editor,
            editor.operand(inst, 0),
            editor.operand(inst, 1),
            editor.body[inst].flags,
        );
    }
    super::lane_by_lane(editor, inst, |editor, ty, operands| {
        let wide = if ty == TypeId::DOUBLE {
            ty
        } else {
            TypeId::FLOAT
        };
        let [dividend, divisor] =
            [0, 1].map(|index| editor.cast(CastOp::FpExt, operands[index], wide));
        let result = remainder(editor, dividend, divisor);
        editor.cast(CastOp::FpTrunc, result, ty)
    })
}

/// A number without its sign: `significand * 2^exponent`, the significand's top bit being the format's hidden one.
struct Magnitude {
    bits: Value,
    significand: Value,
    exponent: Value,
}

impl Magnitude {
    fn of(editor: &mut Editor, value: Value) -> Magnitude {
        let format = editor.value_type(value);
        let (bits, fraction_bits) = (bits_of(editor, value), i64::from(format.fraction_bits()));
        // The loop's length depends on it, which poison may not decide.
        let bits = editor.emit(Op::Freeze, editor.type_of(bits), &[bits]);
        let bits = editor.binary_with(And, bits, format.sign_mask() as i64 ^ -1);
        let zeros = leading_zeros(editor, bits);
        let lacking = editor.binary_with(Sub, zeros, i64::from(format.bits()) - 1 - fraction_bits);
        let lacking = editor.intrinsic_with(Intrinsic::SMax, lacking, 0);
        let normal = shift(editor, Shl, bits, lacking);
        let fraction = editor.binary_with(And, normal, (1 << fraction_bits) - 1);
        let field = editor.binary_with(LShr, normal, fraction_bits);
        let field = editor.cast(CastOp::Trunc, field, TypeId::I32);
        let biased = editor.binary(Sub, field, lacking);
        let exponent = editor.binary_with(Sub, biased, exponent_bias(format) + fraction_bits);
        Magnitude {
            bits,
            significand: editor.binary_with(Or, fraction, 1 << fraction_bits),
            exponent,
        }
    }
}

/// Long division of the significands, one round for each step between the exponents.
fn remainder(editor: &mut Editor, dividend: Value, divisor: Value) -> Value {
    let (ty, format) = (editor.type_of(dividend), editor.value_type(dividend));
    let (x, y) = (
        Magnitude::of(editor, dividend),
        Magnitude::of(editor, divisor),
    );
    let further_rounds = editor.binary(Sub, x.exponent, y.exponent);
    let [doubled, _] = editor.repeat([x.significand, further_rounds], |editor, [rest, rounds]| {
        let (fits, reduced) = (
            editor.icmp(Uge, rest, y.significand),
            editor.binary(Sub, rest, y.significand),
        );
        let rest = editor.select(fits, reduced, rest);
        (
            [
                editor.binary_with(Shl, rest, 1),
                editor.binary_with(Add, rounds, -1),
            ],
            editor.icmp_with(Sgt, rounds, 0),
        )
    });
    let rest = editor.binary_with(LShr, doubled, 1);
    let rest = editor.cast(CastOp::UiToFp, rest, ty);
    let magnitude = editor.intrinsic(Intrinsic::Ldexp, &[rest, y.exponent]);
    let result = editor.intrinsic(Intrinsic::CopySign, &[magnitude, dividend]);
    let is_smaller = editor.icmp(Ult, x.bits, y.bits);
    let result = editor.select(is_smaller, dividend, result);

    let infinity = (2 * exponent_bias(format) + 1) << format.fraction_bits();
    let faults = [
        editor.icmp_with(Uge, x.bits, infinity),
        editor.icmp_with(Ugt, y.bits, infinity),
        editor.icmp_with(Eq, y.bits, 0),
    ];
    let is_invalid = faults[1..]
        .iter()
        .fold(faults[0], |any, &fault| editor.binary(Or, any, fault));
    let not_a_number = editor.int(ty, infinity | infinity >> 1);
    editor.select(is_invalid, not_a_number, result)
}

/// Squares and multiplies, from the exponent's lowest bit up.
fn power(editor: &mut Editor, base: Value, exponent: Value, flags: Flags) -> Value {
    let (ty, format) = (editor.type_of(base), editor.value_type(base));
    let one = editor.int(ty, exponent_bias(format) << format.fraction_bits());
    let exponent = editor.emit(Op::Freeze, editor.type_of(exponent), &[exponent]);
    let minimum_is_defined = editor.zero(TypeId::I1);
    let count = editor.intrinsic(Intrinsic::Abs, &[exponent, minimum_is_defined]);
    let [product, ..] = editor.repeat([one, base, count], |editor, [product, square, count]| {
        let (is_odd, larger) = (
            editor.cast(CastOp::Trunc, count, TypeId::I1),
            editor.binary(FMul, product, square),
        );
        let count = editor.binary_with(LShr, count, 1);
        (
            [
                editor.select(is_odd, larger, product),
                editor.binary(FMul, square, square),
                count,
            ],
            editor.icmp_with(Ne, count, 0),
        )
    });
    let is_negative = editor.icmp_with(Slt, exponent, 0);
    let reciprocal = editor.emit_flagged(Op::Binary(FDiv), ty, &[one, product], flags);
    editor.select(is_negative, reciprocal, product)
}
