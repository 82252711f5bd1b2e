//! `llvm.nvvm.*` in neutral terms.

use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Or, Shl, Sub};
use warpwave_core::ir::{
    CastOp, FloatPredicate, IntPredicate, Intrinsic, Module, Op, Ordering, Scope, TypeId, Value,
};

use crate::rounding::{self, Rounding};
use crate::subnormals;
use crate::translate::Call;
use warpwave_lowering::edit::{Editor, Step};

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

const APPROXIMATE: [(&str, Intrinsic); 6] = [
    ("ex2", Intrinsic::Exp2),
    ("lg2", Intrinsic::Log2),
    ("sin", Intrinsic::Sin),
    ("cos", Intrinsic::Cos),
    ("tanh", Intrinsic::Tanh),
    ("sqrt", Intrinsic::Sqrt),
];

/// The modifiers that the floating-point translations honour.
const KNOWN_MODIFIERS: [&str; 20] = [
    "rn", "rz", "rm", "rp", "ftz", "sat", "nan", "approx", "full", "f", "d", "f16", "f16x2",
    "bf16", "bf16x2", "f32", "f64", "v2f16", "v2bf16", "v2f32",
];

/// The instructions that libdevice and CUDA's headers write as inline assembly, and that read nothing but their operands.
const ARITHMETIC: [&str; 21] = [
    "abs", "add", "cos", "cvt", "div", "ex2", "fma", "lg2", "lop3", "max", "min", "mov", "mul",
    "neg", "prmt", "rcp", "rsqrt", "sin", "sqrt", "sub", "tanh",
];

/// Whether inline assembly is one such instruction, on numbered operands and literals, that leaves the carry flag alone.
pub(crate) fn is_arithmetic(template: &str) -> bool {
    let is_framing = |character: char| character.is_whitespace() || "{};".contains(character);
    let Some((mnemonic, operands)) = template
        .trim_matches(is_framing)
        .split_once(char::is_whitespace)
    else {
        return false;
    };
    let mut parts = mnemonic.split('.');
    let is_plain = |operand: &str| {
        let operand = operand.trim_matches(|character| " \t{}".contains(character));
        let number = operand.strip_prefix('$').unwrap_or(operand);
        number.starts_with(|first: char| first.is_ascii_digit())
            && number.chars().all(char::is_alphanumeric)
    };
    parts
        .next()
        .is_some_and(|opcode| ARITHMETIC.contains(&opcode))
        && parts.all(|modifier| modifier != "cc" && modifier.chars().all(char::is_alphanumeric))
        && operands.split(',').all(is_plain)
}

pub(crate) fn translate(editor: &mut Editor, call: &Call) -> Option<Step> {
    let op = match (call.name, call.arguments) {
        ("membar.cta", []) => Op::Fence(Ordering::SeqCst, Scope::Workgroup),
        ("membar.gl", []) => Op::Fence(Ordering::SeqCst, Scope::Agent),
        ("membar.sys", []) => Op::Fence(Ordering::SeqCst, Scope::System),
        // All threads take part in each, so their numbers do not matter.
        ("barrier.cta.sync.all" | "barrier.cta.sync.aligned.all", [_]) => {
            Op::Intrinsic(Intrinsic::Barrier)
        }
        ("nanosleep", [_]) => return Some(Step::Remove),
        _ => {
            return integer(editor, call)
                .or_else(|| float(editor, call))
                .map(Step::Replace);
        }
    };
    editor.emit(op, TypeId::VOID, &[]);
    Some(Step::Remove)
}

/// Whether an intrinsic has one right result, which its translation then gives too.
pub(crate) fn is_exact(name: &str) -> bool {
    !name
        .split('.')
        .any(|part| matches!(part, "approx" | "full" | "rsqrt"))
}

fn integer(editor: &mut Editor, call: &Call) -> Option<Value> {
    let types: Vec<_> = call
        .arguments
        .iter()
        .map(|&argument| editor.type_of(argument))
        .collect();
    let is_unsigned = call.name.contains(".u");
    let extension = if is_unsigned {
        CastOp::ZExt
    } else {
        CastOp::SExt
    };
    Some(match (call.name, &types[..]) {
        ("d2i.hi" | "d2i.lo", [TypeId::DOUBLE]) => {
            let bits = editor.reinterpret(call.arguments[0], TypeId::I64);
            let half = editor.binary_with(LShr, bits, if call.has("hi") { 32 } else { 0 });
            editor.cast(CastOp::Trunc, half, TypeId::I32)
        }
        ("lohi.i2d", [TypeId::I32, TypeId::I32]) => {
            let bits = join(editor, call.arguments[0], call.arguments[1]);
            editor.reinterpret(bits, TypeId::DOUBLE)
        }
        ("prmt", [TypeId::I32, TypeId::I32, TypeId::I32]) => {
            permute_bytes(editor, call.alike(editor, false)?)
        }
        _ if call.stem() == "mul24" && call.ty == TypeId::I32 => {
            editor.partial_product(call.alike(editor, false)?, 24, extension, 0)
        }
        _ if call.stem() == "mulhi" => {
            let factors: [Value; 2] = call.alike(editor, false)?;
            editor.partial_product(
                factors,
                editor.bits(factors[0]),
                extension,
                editor.bits(factors[0]),
            )
        }
        _ if call.stem() == "sad" => {
            let [a, b, addend] = call.alike(editor, false)?;
            let extremes = if is_unsigned {
                [Intrinsic::UMax, Intrinsic::UMin]
            } else {
                [Intrinsic::SMax, Intrinsic::SMin]
            };
            let [high, low] = extremes.map(|extreme| editor.intrinsic(extreme, &[a, b]));
            let distance = editor.binary(Sub, high, low);
            editor.binary(Add, distance, addend)
        }
        _ => return None,
    })
}

fn join(editor: &mut Editor, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|half| editor.cast(CastOp::ZExt, half, TypeId::I64));
    let high = editor.binary_with(Shl, high, 32);
    editor.binary(Or, low, high)
}

/// Each nibble of the selector picks one of eight bytes, or with its top bit that byte's sign.
fn permute_bytes(editor: &mut Editor, [low, high, selector]: [Value; 3]) -> Value {
    let bytes = join(editor, low, high);
    (0..4).fold(editor.zero(TypeId::I32), |result, place| {
        let nibble = editor.binary_with(LShr, selector, 4 * place);
        let (index, wants_sign) = (
            editor.binary_with(And, nibble, 7),
            editor.binary_with(And, nibble, 8),
        );
        let amount = editor.binary_with(Shl, index, 3);
        let amount = editor.cast(CastOp::ZExt, amount, TypeId::I64);
        let byte = editor.binary(LShr, bytes, amount);
        let byte = editor.cast(CastOp::Trunc, byte, TypeId::I8);
        let (sign, wants_sign) = (
            editor.binary_with(BinaryOp::AShr, byte, 7),
            editor.icmp_with(IntPredicate::Ne, wants_sign, 0),
        );
        let byte = editor.select(wants_sign, sign, byte);
        let byte = editor.cast(CastOp::ZExt, byte, TypeId::I32);
        let placed = editor.binary_with(Shl, byte, 8 * place);
        editor.binary(Or, result, placed)
    })
}

fn float(editor: &mut Editor, call: &Call) -> Option<Value> {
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
    let flush = |editor: &mut Editor, value| {
        if call.has("ftz") {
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
        None if defies_mode(editor, call, call.ty) => {
            return arithmetic_with_subnormals(editor, call, rounding);
        }
        None => arithmetic(editor, call, rounding)?,
    };
    let result = flush(editor, result);
    Some(saturate(editor, call, result))
}

/// Whether the call keeps subnormal numbers of this type, where the function's own arithmetic may flush them.
fn defies_mode(editor: &Editor, call: &Call, ty: TypeId) -> bool {
    let format = editor.module.types.scalar(ty);
    matches!(format, TypeId::FLOAT | TypeId::BFLOAT)
        && !call.has("ftz")
        && editor.may_flush(editor.module.types.value_type(format))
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
    let widen = |&argument: &Value| subnormals::widen(editor, argument);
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
        ("d", "f") if defies_mode(editor, call, ty) => {
            subnormals::narrow(editor, value, ty, rounding)
        }
        ("d", "f") => rounding::narrow(editor, value, TypeId::FLOAT, rounding),
        ("f" | "d", "i" | "ui" | "ll" | "ull") => {
            // Only these two take a subnormal number to anything but zero.
            let may_round_away = matches!(rounding, Rounding::Down | Rounding::Up);
            let value = if may_round_away && defies_mode(editor, call, editor.type_of(value)) {
                subnormals::widen(editor, value)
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
    let is_approximate = call.has("approx") || call.has("full");
    Some(match (stem, call.arguments) {
        ("saturate", &[x]) => x,
        ("rcp", &[x]) if is_approximate => editor.approximate_reciprocal(x),
        ("rsqrt", &[x]) => editor.approximate_reciprocal_root(x),
        ("div", &[x, y]) if is_approximate => {
            editor.approximately(Op::Binary(BinaryOp::FDiv), &[x, y])
        }
        (_, &[x]) if is_approximate => editor.approximately(
            Op::Intrinsic(APPROXIMATE.iter().find(|(name, _)| *name == stem)?.1),
            &[x],
        ),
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

/// Makes each `atomicrmw` and `cmpxchg` a plain `atom`, which is relaxed and spans the device.
pub(crate) fn relax_atomics(module: &mut Module) {
    let bodies = module
        .functions
        .values_mut()
        .filter_map(|function| function.body.as_mut());
    for inst in bodies.flat_map(|body| body.insts.values_mut()) {
        if let Op::AtomicRmw(_, access) | Op::CmpXchg(access) = &mut inst.op {
            (access.ordering, access.scope) = (Ordering::Monotonic, Scope::Agent);
        }
    }
}
