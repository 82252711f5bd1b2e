//! NVIDIA's floating-point intrinsics, whose names hold their modifiers.

use warpwave_core::ir::{BinaryOp, CastOp, Flags, FloatPredicate, Intrinsic, Op, TypeId, Value};
use warpwave_lowering::edit::Editor;

use super::subnormals;
use crate::rounding::{self, Rounding};
use crate::translate::Call;

/// Each is followed by a type or by `ftz`, `nan` or `sat`.
const SAME_MEANING: [(&str, usize, Intrinsic); 7] = [
    ("floor", 1, Intrinsic::Floor),
    ("ceil", 1, Intrinsic::Ceil),
    ("trunc", 1, Intrinsic::Trunc),
    ("round", 1, Intrinsic::Rint),
    ("fabs", 1, Intrinsic::FAbs),
    ("fmin", 2, Intrinsic::MinimumNum),
    ("fmax", 2, Intrinsic::MaximumNum),
];

const ELEMENTARY: [(&str, Intrinsic); 5] = [
    ("ex2", Intrinsic::Exp2),
    ("lg2", Intrinsic::Log2),
    ("sin", Intrinsic::Sin),
    ("cos", Intrinsic::Cos),
    ("tanh", Intrinsic::Tanh),
];

/// The modifiers that the floating-point translations honour.
const KNOWN_MODIFIERS: [&str; 20] = [
    "rn", "rz", "rm", "rp", "ftz", "sat", "nan", "approx", "full", "f", "d", "f16", "f16x2",
    "bf16", "bf16x2", "f32", "f64", "v2f16", "v2bf16", "v2f32",
];

pub(super) fn translate(editor: &mut Editor, call: &Call) -> Option<Value> {
    if !call
        .name
        .split('.')
        .skip(1)
        .all(|modifier| KNOWN_MODIFIERS.contains(&modifier))
    {
        return None;
    }
    let modes = [
        ("rz", Rounding::TowardZero),
        ("rm", Rounding::Down),
        ("rp", Rounding::Up),
    ];
    let rounding = modes
        .into_iter()
        .find(|(name, _)| call.has(name))
        .map_or(Rounding::Nearest, |(_, mode)| mode);
    // These are one instruction, which flushes as its function does.
    let is_flushed_anyway = matches!(call.stem(), "add" | "mul" | "fma")
        && (call.ty, rounding) == (TypeId::FLOAT, Rounding::Nearest)
        && editor.function().attributes.denormal_mode().flush_f32;
    let flush = |editor: &mut Editor, value| {
        if call.has("ftz") && !is_flushed_anyway {
            flush_subnormal(editor, value, call.stem())
        } else {
            value
        }
    };
    let arguments: Vec<_> = call
        .arguments
        .iter()
        .map(|&argument| flush(editor, argument))
        .collect();
    let call = &Call {
        arguments: &arguments,
        ..*call
    };
    let result = match call.stem().split_once('2').filter(|(_, to)| !to.is_empty()) {
        Some((from, to)) => convert(editor, call, from, to, rounding)?,
        None if !has_uniform_operands(editor, call, rounding) => return None,
        None if needs_subnormals(call, rounding) && subnormals::are_flushed(editor, call.ty) => {
            let saturated = arithmetic_with_subnormals(editor, call, rounding)?;
            return Some(flush(editor, saturated));
        }
        None => arithmetic(editor, call, rounding)?,
    };
    let result = flush(editor, result);
    Some(saturate(editor, call, result))
}

/// Even with `ftz`, directed rounding may take an inexact result from just below the normal numbers to the least of them.
fn needs_subnormals(call: &Call, rounding: Rounding) -> bool {
    // Alone among them, this one follows its function.
    let may_flush = call.has("ftz") || call.name == "sqrt.f";
    !may_flush || rounding != Rounding::Nearest && !matches!(call.stem(), "add" | "sqrt")
}

fn arithmetic_with_subnormals(
    editor: &mut Editor,
    call: &Call,
    rounding: Rounding,
) -> Option<Value> {
    let mut is_known = true;
    let result = editor.lane_by_lane(call.ty, call.arguments, |editor, ty, arguments| {
        let name = call.name;
        let lane = Call {
            name,
            arguments,
            ty,
        };
        let result = lane_with_subnormals(editor, &lane, rounding);
        is_known &= result.is_some();
        result.unwrap_or_else(|| editor.undef(ty))
    });
    is_known.then_some(result)
}

fn lane_with_subnormals(editor: &mut Editor, call: &Call, rounding: Rounding) -> Option<Value> {
    match (call.stem(), call.arguments) {
        // The first only moves bits, and the others take a subnormal number for zero.
        ("fabs" | "trunc" | "round" | "sin" | "cos", _) => {
            return arithmetic(editor, call, rounding);
        }
        ("ex2", &[x]) if call.has("approx") => return Some(subnormals::exp2(editor, x)),
        ("lg2", &[x]) if call.has("approx") => return Some(subnormals::log2(editor, x)),
        ("tanh", &[x]) if call.has("approx") => return Some(subnormals::tanh(editor, x)),
        _ => {}
    }
    let widen = |&argument: &Value| {
        if call.has("ftz") {
            editor.cast(CastOp::FpExt, argument, TypeId::DOUBLE)
        } else {
            subnormals::widen(editor, argument)
        }
    };
    let wide = &Call {
        name: call.name,
        arguments: &call.arguments.iter().map(widen).collect::<Vec<_>>(),
        ty: TypeId::DOUBLE,
    };
    let result = match (wide.stem(), wide.arguments) {
        ("fma", &[x, y, z]) => {
            let product = editor.binary(BinaryOp::FMul, x, y);
            rounding::sum_to_narrow(editor, product, z, rounding)
        }
        _ => arithmetic(editor, wide, rounding)?,
    };
    let result = saturate(editor, call, result);
    Some(subnormals::narrow(editor, result, call.ty, rounding))
}

fn saturate(editor: &mut Editor, call: &Call, result: Value) -> Value {
    if !(call.has("sat") || call.stem() == "saturate") || !editor.value_type(result).is_float() {
        return result;
    }
    let [zero, one] = [0.0, 1.0].map(|bound| editor.float(editor.type_of(result), bound));
    let (is_positive, capped) = (
        editor.fcmp(FloatPredicate::Ogt, result, 0.0),
        editor.intrinsic(Intrinsic::MinNum, &[result, one]),
    );
    editor.select(is_positive, capped, zero)
}

/// In a conversion `ftz` applies to the `float` side only.
fn flush_subnormal(editor: &mut Editor, value: Value, stem: &str) -> Value {
    let (ty, is_conversion) = (editor.type_of(value), matches!(stem, "d2f" | "f2h"));
    let least_normal = match editor.module.types.scalar(ty) {
        TypeId::FLOAT => f32::MIN_POSITIVE.into(),
        _ if is_conversion => return value,
        TypeId::BFLOAT => f32::MIN_POSITIVE.into(),
        TypeId::DOUBLE => f64::MIN_POSITIVE,
        TypeId::HALF => 1.0 / 16384.0,
        _ => return value,
    };
    let (magnitude, zero) = (
        editor.intrinsic(Intrinsic::FAbs, &[value]),
        editor.float(ty, 0.0),
    );
    let is_subnormal = editor.fcmp(FloatPredicate::Olt, magnitude, least_normal);
    let zero = editor.intrinsic(Intrinsic::CopySign, &[zero, value]);
    editor.select(is_subnormal, zero, value)
}

fn convert(
    editor: &mut Editor,
    call: &Call,
    from: &str,
    to: &str,
    rounding: Rounding,
) -> Option<Value> {
    let type_named = |name| match name {
        "f" => Some(TypeId::FLOAT),
        "d" => Some(TypeId::DOUBLE),
        "h" => Some(TypeId::I16),
        "i" | "ui" => Some(TypeId::I32),
        "ll" | "ull" => Some(TypeId::I64),
        _ => None,
    };
    let (&[value], ty) = (call.arguments, call.ty) else {
        return None;
    };
    if (editor.type_of(value), ty) != (type_named(from)?, type_named(to)?) {
        return None;
    }
    let is_signed = !call.stem().contains('u');
    Some(match (from, to) {
        ("f", "h") if rounding == Rounding::Nearest => {
            let half = editor.cast(CastOp::FpTrunc, value, TypeId::HALF);
            editor.reinterpret(half, ty)
        }
        ("d", "f") if !needs_subnormals(call, rounding) => {
            rounding::narrow(editor, value, ty, rounding)
        }
        ("d", "f") => subnormals::convert(editor, value, ty, rounding),
        ("f" | "d", "i" | "ui" | "ll" | "ull") => {
            // Only these two take a subnormal number to anything but zero.
            let may_round_away = matches!(rounding, Rounding::Down | Rounding::Up);
            let value = if may_round_away && !call.has("ftz") {
                subnormals::widen_if_flushed(editor, value)
            } else {
                value
            };
            let whole = editor.intrinsic(rounding.to_whole_number(), &[value]);
            let conversion = if is_signed {
                Intrinsic::FpToSiSat
            } else {
                Intrinsic::FpToUiSat
            };
            let result = editor.emit(Op::Intrinsic(conversion), ty, &[whole]);
            if (from, ty) == ("f", TypeId::I32) {
                return Some(result);
            }
            // With 64 bits on either side, a NaN gives the top bit alone.
            let top_bit = editor.int(ty, i64::MIN >> (64 - editor.bits(result)));
            let is_nan = editor.fcmp(FloatPredicate::Uno, value, 0.0);
            editor.select(is_nan, top_bit, result)
        }
        ("i" | "ui" | "ll" | "ull", "f" | "d") => {
            rounding::from_integer(editor, value, is_signed, ty, rounding)
        }
        _ => return None,
    })
}

/// Whether the operands have the result's type, and that has arithmetic in this rounding mode.
fn has_uniform_operands(editor: &Editor, call: &Call, rounding: Rounding) -> bool {
    let is_alike = |&argument: &Value| editor.type_of(argument) == call.ty;
    call.arguments.iter().all(is_alike)
        && editor.module.types.value_type(call.ty).is_float()
        && (rounding == Rounding::Nearest || matches!(call.ty, TypeId::FLOAT | TypeId::DOUBLE))
}

fn arithmetic(editor: &mut Editor, call: &Call, rounding: Rounding) -> Option<Value> {
    let (stem, count) = (call.stem(), call.arguments.len());
    if let Some(&(.., intrinsic)) = SAME_MEANING
        .iter()
        .find(|&&(name, arity, _)| (name, arity) == (stem, count))
    {
        let intrinsic = match intrinsic {
            Intrinsic::MinimumNum if call.has("nan") => Intrinsic::Minimum,
            Intrinsic::MaximumNum if call.has("nan") => Intrinsic::Maximum,
            _ => intrinsic,
        };
        return Some(editor.intrinsic(intrinsic, call.arguments));
    }
    if call.has("approx") || call.has("full") {
        return approximation(editor, call);
    }
    Some(match (stem, call.arguments) {
        ("saturate", &[x]) => x,
        ("sqrt", &[x]) => rounding::square_root(editor, x, rounding),
        ("rcp", &[x]) => {
            let one = editor.float(call.ty, 1.0);
            rounding::quotient(editor, one, x, rounding)
        }
        ("div", &[x, y]) => rounding::quotient(editor, x, y, rounding),
        ("mul", &[x, y]) => rounding::product(editor, x, y, rounding),
        ("add", &[x, y]) => rounding::sum(editor, x, y, rounding),
        ("fma", &[x, y, z]) => rounding::fused(editor, [x, y, z], rounding)?,
        _ => return None,
    })
}

fn approximation(editor: &mut Editor, call: &Call) -> Option<Value> {
    const ROOT: Op = Op::Intrinsic(Intrinsic::Sqrt);
    const QUOTIENT: Op = Op::Binary(BinaryOp::FDiv);
    // With `afn`, a root or a quotient may take a subnormal number for zero, even the divisor's reciprocal.
    let estimate = |editor: &mut Editor, op, operands: &[Value]| {
        if call.has("ftz") && !call.has("full") {
            editor.approximately(op, operands)
        } else {
            editor.emit_flagged(op, call.ty, operands, Flags::LOW_PRECISION)
        }
    };
    let one = editor.float(call.ty, 1.0);
    Some(match (call.stem(), call.arguments) {
        ("rcp", &[x]) => estimate(editor, QUOTIENT, &[one, x]),
        ("div", &[x, y]) => estimate(editor, QUOTIENT, &[x, y]),
        ("sqrt", &[x]) => estimate(editor, ROOT, &[x]),
        ("rsqrt", &[x]) => {
            let root = estimate(editor, ROOT, &[x]);
            estimate(editor, QUOTIENT, &[one, root])
        }
        (stem, &[x]) => {
            let &(_, function) = ELEMENTARY.iter().find(|(name, _)| *name == stem)?;
            editor.approximately(Op::Intrinsic(function), &[x])
        }
        _ => return None,
    })
}
