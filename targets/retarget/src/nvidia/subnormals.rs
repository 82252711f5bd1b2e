//! Arithmetic that keeps the subnormal numbers of `float` and `bfloat` in a function that flushes them.
//!
//! NVIDIA flushes by instruction, and AMD by function. The bits of a subnormal number count the format's least positive
//! number, its *unit*, so integer conversions take it to `double` and back whatever the mode. There it is normal. With more
//! than twice the digits, a sum, product, quotient or root may be rounded twice without harm.

use warpwave_core::evaluate::float_value;
use warpwave_core::ir::BinaryOp::{self, And, FAdd, FMul, LShr, Or};
use warpwave_core::ir::FloatPredicate::Olt;
use warpwave_core::ir::{CastOp, IntPredicate, Intrinsic, Op, TypeId, Value};
use warpwave_lowering::edit::Editor;

use crate::rounding::{self, Rounding};

struct Format {
    ty: TypeId,
    /// The integer of the same width.
    bits: TypeId,
    sign: i64,
    unit: f64,
    /// The least normal number in units, which is its bits too.
    least_normal: i64,
}

impl Format {
    fn of(editor: &mut Editor, ty: TypeId) -> Format {
        let format = editor.module.types.value_type(ty);
        Format {
            ty,
            bits: editor.module.types.int(format.bits()),
            sign: format.sign_mask() as i64,
            unit: float_value(format, 1),
            least_normal: 1 << format.fraction_bits(),
        }
    }

    /// Whether `x` is subnormal or zero, and if so its units, as a number of type `to` with the sign of `x`.
    fn count_units(&self, editor: &mut Editor, x: Value, to: TypeId) -> (Value, Value) {
        let bits = editor.reinterpret(x, self.bits);
        let magnitude = editor.binary_with(And, bits, self.sign - 1);
        let is_small = editor.icmp_with(IntPredicate::Ult, magnitude, self.least_normal);
        let units = editor.cast(CastOp::UiToFp, magnitude, to);
        let negated = editor.emit(Op::FNeg, to, &[units]);
        let is_negative = editor.icmp_with(IntPredicate::Slt, bits, 0);
        (is_small, editor.select(is_negative, negated, units))
    }

    /// The bits of the positive number that is nearest to so many units, in the direction of `rounding`.
    fn bits_of_units(&self, editor: &mut Editor, units: Value, rounding: Rounding) -> Value {
        let whole = editor.intrinsic(rounding.to_whole_number(), &[units]);
        let whole = editor.intrinsic(Intrinsic::FAbs, &[whole]);
        editor.cast(CastOp::FpToUi, whole, self.bits)
    }
}

fn with_constant(editor: &mut Editor, op: BinaryOp, x: Value, y: f64) -> Value {
    let y = editor.float(editor.type_of(x), y);
    editor.binary(op, x, y)
}

/// Whether the function's own arithmetic may flush a type that NVIDIA can flush.
pub(super) fn are_flushed(editor: &Editor, ty: TypeId) -> bool {
    let types = &editor.module.types;
    matches!(types.scalar(ty), TypeId::FLOAT | TypeId::BFLOAT)
        && editor.may_flush(types.value_type(ty))
}

pub(super) fn widen_if_flushed(editor: &mut Editor, x: Value) -> Value {
    if are_flushed(editor, editor.type_of(x)) {
        widen(editor, x)
    } else {
        x
    }
}

/// To a wider or a narrower format.
pub(super) fn convert(editor: &mut Editor, x: Value, ty: TypeId, rounding: Rounding) -> Value {
    // A subnormal `float` is nearest to zero as a `half`, and every `half` is normal as a `float`.
    let is_harmless =
        rounding == Rounding::Nearest && [editor.type_of(x), ty].contains(&TypeId::HALF);
    let x = if is_harmless {
        x
    } else {
        widen_if_flushed(editor, x)
    };
    if editor.module.types.value_type(ty).bits() >= editor.bits(x) {
        editor.cast(CastOp::FpExt, x, ty)
    } else if are_flushed(editor, ty) {
        narrow(editor, x, ty, rounding)
    } else {
        rounding::narrow(editor, x, ty, rounding)
    }
}

pub(super) fn widen(editor: &mut Editor, x: Value) -> Value {
    let format = Format::of(editor, editor.type_of(x));
    let (is_small, units) = format.count_units(editor, x, TypeId::DOUBLE);
    let small = with_constant(editor, FMul, units, format.unit);
    let normal = editor.cast(CastOp::FpExt, x, TypeId::DOUBLE);
    editor.select(is_small, small, normal)
}

pub(super) fn narrow(editor: &mut Editor, x: Value, ty: TypeId, rounding: Rounding) -> Value {
    let format = Format::of(editor, ty);
    let units = with_constant(editor, FMul, x, format.unit.recip());
    let magnitude = editor.intrinsic(Intrinsic::FAbs, &[units]);
    let is_small = editor.fcmp(Olt, magnitude, format.least_normal as f64);
    let top = editor.reinterpret(x, TypeId::I64);
    let top = editor.binary_with(LShr, top, i64::from(format.sign.leading_zeros()));
    let top = editor.cast(CastOp::Trunc, top, format.bits);
    let sign = editor.binary_with(And, top, format.sign);
    let small = format.bits_of_units(editor, units, rounding);
    let small = editor.binary(Or, small, sign);
    let normal = rounding::narrow(editor, x, ty, rounding);
    choose(editor, &format, is_small, small, normal)
}

/// Selects between bits and a number, as bits.
fn choose(
    editor: &mut Editor,
    format: &Format,
    is_small: Value,
    small: Value,
    normal: Value,
) -> Value {
    let normal = editor.reinterpret(normal, format.bits);
    let bits = editor.select(is_small, small, normal);
    editor.reinterpret(bits, format.ty)
}

fn approximate(editor: &mut Editor, function: Intrinsic, x: Value) -> Value {
    editor.approximately(Op::Intrinsic(function), &[x])
}

pub(super) fn exp2(editor: &mut Editor, x: Value) -> Value {
    let format = Format::of(editor, editor.type_of(x));
    let least_exponent = (format.unit * format.least_normal as f64).log2();
    let is_small = editor.fcmp(Olt, x, least_exponent);
    let raised = with_constant(editor, FAdd, x, -format.unit.log2());
    let exponent = editor.select(is_small, raised, x);
    let power = approximate(editor, Intrinsic::Exp2, exponent);
    let small = format.bits_of_units(editor, power, Rounding::Nearest);
    choose(editor, &format, is_small, small, power)
}

pub(super) fn log2(editor: &mut Editor, x: Value) -> Value {
    let format = Format::of(editor, editor.type_of(x));
    let (is_small, units) = format.count_units(editor, x, format.ty);
    let x = editor.select(is_small, units, x);
    let logarithm = approximate(editor, Intrinsic::Log2, x);
    let lowered = with_constant(editor, FAdd, logarithm, format.unit.log2());
    editor.select(is_small, lowered, logarithm)
}

pub(super) fn tanh(editor: &mut Editor, x: Value) -> Value {
    let format = Format::of(editor, editor.type_of(x));
    let (is_small, _) = format.count_units(editor, x, format.ty);
    let tangent = approximate(editor, Intrinsic::Tanh, x);
    editor.select(is_small, x, tangent)
}
