//! Directed rounding from round-to-nearest: find on which side of the exact result that lies, and step if need be.

use warpwave_core::ir::BinaryOp::{Add, FAdd, FDiv, FMul, FSub, Or, Sub};
use warpwave_core::ir::FloatPredicate::{Oge, Ogt, Olt, One};
use warpwave_core::ir::{CastOp, Constant, IntPredicate, Intrinsic, Op, Type, TypeId, Value};

use warpwave_lowering::edit::{Editor, Step};

use crate::translate::callee_name;

pub(crate) const DIRECTED_NARROWING: &str = "llvm.fptrunc.round";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    pub(crate) fn to_whole_number(self) -> Intrinsic {
        match self {
            Rounding::Nearest => Intrinsic::Rint,
            Rounding::TowardZero => Intrinsic::Trunc,
            Rounding::Down => Intrinsic::Floor,
            Rounding::Up => Intrinsic::Ceil,
        }
    }

    /// Corrects `nearest`. `error` gives a number with the sign of `exact - nearest`, or a NaN if nothing is to change.
    fn correct(
        self,
        editor: &mut Editor,
        nearest: Value,
        error: impl FnOnce(&mut Editor) -> Value,
    ) -> Value {
        if self == Rounding::Nearest {
            return nearest;
        }
        let error = error(editor);
        let (is_high, is_low) = (editor.fcmp(Olt, error, 0.0), editor.fcmp(Ogt, error, 0.0));
        let bits_type = editor.module.types.int(editor.bits(nearest));
        let bits = editor.reinterpret(nearest, bits_type);
        let is_negative = editor.icmp_with(IntPredicate::Slt, bits, 0);
        // Neighbouring numbers have neighbouring bits, from zero out to infinity.
        let [inward, outward, stay] = [-1, 1, 0].map(|step| editor.int(bits_type, step));
        let (must_step, step) = match self {
            Rounding::Down => (is_high, editor.select(is_negative, outward, inward)),
            Rounding::Up => (is_low, editor.select(is_negative, inward, outward)),
            _ => (editor.select(is_negative, is_low, is_high), inward),
        };
        let step = editor.select(must_step, step, stay);
        let bits = editor.binary(Add, bits, step);
        editor.reinterpret(bits, editor.type_of(nearest))
    }
}

fn negate(editor: &mut Editor, value: Value) -> Value {
    editor.emit(Op::FNeg, editor.type_of(value), &[value])
}

fn widen(editor: &mut Editor, value: Value) -> Value {
    editor.cast(CastOp::FpExt, value, TypeId::DOUBLE)
}

/// Replaces each call of [`DIRECTED_NARROWING`].
pub(crate) fn expand_narrowings(editor: &mut Editor) {
    editor.rewrite(|editor, inst| {
        let is_narrowing =
            callee_name(editor, inst).is_some_and(|name| name.starts_with(DIRECTED_NARROWING));
        let (true, &[value, mode, _]) = (is_narrowing, editor.body.operands(inst)) else {
            return Step::Keep;
        };
        let (from, to) = (editor.value_type(value), editor.value_type(inst.into()));
        let fits = from.is_float()
            && to.is_float()
            && from.lanes() == to.lanes()
            && from.bits() > to.bits();
        let rounding = match editor.constant(mode) {
            Some(Constant::Metadata(mode)) if fits => match &**mode {
                "round.tonearest" => Rounding::Nearest,
                "round.towardzero" => Rounding::TowardZero,
                "round.downward" => Rounding::Down,
                "round.upward" => Rounding::Up,
                _ => return Step::Keep,
            },
            _ => return Step::Keep,
        };
        Step::Replace(
            editor.lane_by_lane(editor.body[inst].ty, &[value], |editor, ty, lane| {
                narrow(editor, lane[0], ty, rounding)
            }),
        )
    });
}

pub(crate) fn narrow(editor: &mut Editor, value: Value, ty: TypeId, rounding: Rounding) -> Value {
    let nearest = editor.cast(CastOp::FpTrunc, value, ty);
    rounding.correct(editor, nearest, |editor| {
        let back = editor.cast(CastOp::FpExt, nearest, editor.type_of(value));
        // A difference could be flushed to zero.
        let [is_above, is_below] =
            [Ogt, Olt].map(|order| editor.emit(Op::FCmp(order), TypeId::I1, &[value, back]));
        let [positive, negative, zero] =
            [1.0, -1.0, 0.0].map(|sign| editor.float(TypeId::FLOAT, sign));
        let otherwise = editor.select(is_below, negative, zero);
        editor.select(is_above, positive, otherwise)
    })
}

pub(crate) fn from_integer(
    editor: &mut Editor,
    value: Value,
    is_signed: bool,
    ty: TypeId,
    rounding: Rounding,
) -> Value {
    let nearest = editor.cast(
        if is_signed {
            CastOp::SiToFp
        } else {
            CastOp::UiToFp
        },
        value,
        ty,
    );
    rounding.correct(editor, nearest, |editor| {
        let conversion = if is_signed {
            Intrinsic::FpToSiSat
        } else {
            Intrinsic::FpToUiSat
        };
        let back = editor.emit(Op::Intrinsic(conversion), editor.type_of(value), &[nearest]);
        let error = editor.binary(Sub, value, back);
        let error = editor.cast(CastOp::SiToFp, error, ty);
        // The largest integers round to a power of two that the way back cuts short.
        let limit = 2f64.powi(editor.bits(value) as i32 - i32::from(is_signed));
        let (is_beyond, negative) = (editor.fcmp(Oge, nearest, limit), editor.float(ty, -1.0));
        editor.select(is_beyond, negative, error)
    })
}

/// The sum of two doubles and its error (Dekker, "A floating-point technique for extending the available precision").
fn two_sum(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> (Value, Value) {
    // Only when rounding down is `x - x` a negative zero.
    let sum = if rounding == Rounding::Down {
        let negated = negate(editor, x);
        let negated = editor.binary(FSub, negated, y);
        negate(editor, negated)
    } else {
        editor.binary(FAdd, x, y)
    };
    let magnitudes = [x, y].map(|term| editor.intrinsic(Intrinsic::FAbs, &[term]));
    let is_ordered = editor.emit(Op::FCmp(Oge), TypeId::I1, &magnitudes);
    let (large, small) = (
        editor.select(is_ordered, x, y),
        editor.select(is_ordered, y, x),
    );
    let absorbed = editor.binary(FSub, sum, large);
    (sum, editor.binary(FSub, small, absorbed))
}

/// The sum of two doubles, such that a narrower format takes it in `rounding` as it would the exact sum.
///
/// For the nearest number, an inexact sum is rounded to odd, so that it cannot pass for a tie.
pub(crate) fn sum_to_narrow(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> Value {
    if rounding != Rounding::Nearest {
        return sum(editor, x, y, rounding);
    }
    let (sum, error) = two_sum(editor, x, y, rounding);
    let truncated = Rounding::TowardZero.correct(editor, sum, |_| error);
    let is_inexact = editor.fcmp(One, error, 0.0);
    let last_bit = editor.cast(CastOp::ZExt, is_inexact, TypeId::I64);
    let bits = editor.reinterpret(truncated, TypeId::I64);
    let bits = editor.binary(Or, bits, last_bit);
    editor.reinterpret(bits, TypeId::DOUBLE)
}

/// The sum of two doubles as a `float`.
fn narrow_sum(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> Value {
    let (sum, error) = two_sum(editor, x, y, rounding);
    let nearest = editor.cast(CastOp::FpTrunc, sum, TypeId::FLOAT);
    rounding.correct(editor, nearest, |editor| {
        let back = widen(editor, nearest);
        let lost = editor.binary(FSub, sum, back);
        editor.binary(FAdd, lost, error)
    })
}

pub(crate) fn sum(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> Value {
    if rounding == Rounding::Nearest {
        return editor.binary(FAdd, x, y);
    }
    if editor.type_of(x) == TypeId::FLOAT {
        let [x, y] = [x, y].map(|term| widen(editor, term));
        return narrow_sum(editor, x, y, rounding);
    }
    let (sum, error) = two_sum(editor, x, y, rounding);
    rounding.correct(editor, sum, |_| error)
}

/// `None` for the directed modes of `double`, where no wider format holds the product.
pub(crate) fn fused(
    editor: &mut Editor,
    operands: [Value; 3],
    rounding: Rounding,
) -> Option<Value> {
    if rounding == Rounding::Nearest {
        return Some(editor.intrinsic(Intrinsic::Fma, &operands));
    }
    (editor.type_of(operands[0]) == TypeId::FLOAT).then(|| {
        let [x, y, z] = operands.map(|operand| widen(editor, operand));
        let product = editor.binary(FMul, x, y);
        narrow_sum(editor, product, z, rounding)
    })
}

/// A fraction near one and an exponent. On the fractions, an error cannot underflow.
fn normalize(editor: &mut Editor, value: Value) -> (Value, Value) {
    let ty = editor.type_of(value);
    let pair = editor.module.types.intern(Type::Struct {
        fields: [ty, TypeId::I32].into(),
        packed: false,
    });
    let parts = editor.emit(Op::Intrinsic(Intrinsic::Frexp), pair, &[value]);
    (
        editor.extract_value(parts, &[0], ty),
        editor.extract_value(parts, &[1], TypeId::I32),
    )
}

/// `-value * 2^-exponent`
fn negated_fraction(editor: &mut Editor, value: Value, exponent: Value) -> Value {
    let (value, exponent) = (negate(editor, value), editor.subtract_from(0, exponent));
    editor.intrinsic(Intrinsic::Ldexp, &[value, exponent])
}

pub(crate) fn product(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> Value {
    let nearest = editor.binary(FMul, x, y);
    rounding.correct(editor, nearest, |editor| {
        let [(x, x_exponent), (y, y_exponent)] = [x, y].map(|factor| normalize(editor, factor));
        let exponent = editor.binary(Add, x_exponent, y_exponent);
        let rounded = negated_fraction(editor, nearest, exponent);
        editor.intrinsic(Intrinsic::Fma, &[x, y, rounded])
    })
}

pub(crate) fn quotient(editor: &mut Editor, x: Value, y: Value, rounding: Rounding) -> Value {
    let nearest = editor.binary(FDiv, x, y);
    rounding.correct(editor, nearest, |editor| {
        let [(x, x_exponent), (y, y_exponent)] = [x, y].map(|operand| normalize(editor, operand));
        let exponent = editor.binary(Sub, x_exponent, y_exponent);
        let rounded = negated_fraction(editor, nearest, exponent);
        let remainder = editor.intrinsic(Intrinsic::Fma, &[rounded, y, x]);
        editor.binary(FMul, remainder, y)
    })
}

pub(crate) fn square_root(editor: &mut Editor, x: Value, rounding: Rounding) -> Value {
    let nearest = editor.intrinsic(Intrinsic::Sqrt, &[x]);
    rounding.correct(editor, nearest, |editor| {
        let (root, exponent) = normalize(editor, nearest);
        let exponent = editor.binary(Add, exponent, exponent);
        let square = negated_fraction(editor, x, exponent);
        let excess = editor.intrinsic(Intrinsic::Fma, &[root, root, square]);
        negate(editor, excess)
    })
}
