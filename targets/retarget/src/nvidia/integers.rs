//! NVIDIA's intrinsics for integers and bits.

use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Or, Shl, Sub};
use warpwave_core::ir::{CastOp, IntPredicate, Intrinsic, TypeId, Value};
use warpwave_lowering::edit::Editor;

use crate::translate::Call;

pub(super) fn translate(editor: &mut Editor, call: &Call) -> Option<Value> {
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

pub(super) fn join(editor: &mut Editor, low: Value, high: Value) -> Value {
    let bits = editor.bits(low);
    let whole = editor.module.types.int(2 * bits);
    let [low, high] = [low, high].map(|half| editor.cast(CastOp::ZExt, half, whole));
    let high = editor.binary_with(Shl, high, bits.into());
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
