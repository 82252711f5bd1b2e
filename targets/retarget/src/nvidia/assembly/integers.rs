//! The statements on integers and predicates.

use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Mul, Or, Sub, Xor};
use warpwave_core::ir::{CastOp, IntPredicate, Intrinsic, TypeId, Value};
use warpwave_lowering::edit::Editor;

use super::Statement;

/// Each comparison's name, and its predicates without and with a sign.
const COMPARISONS: [(&str, [IntPredicate; 2]); 6] = {
    use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    [
        ("eq", [Eq, Eq]),
        ("ne", [Ne, Ne]),
        ("lt", [Ult, Slt]),
        ("le", [Ule, Sle]),
        ("gt", [Ugt, Sgt]),
        ("ge", [Uge, Sge]),
    ]
};

/// The flag, and the operation that set it. Only the same one may read it: the manual does not say how a borrow is kept.
pub(super) type Carry = Option<(BinaryOp, Value)>;

pub(super) fn compute(
    editor: &mut Editor,
    statement: &Statement,
    sources: &[Value],
    carry: &mut Carry,
) -> Option<Value> {
    let is_signed = statement.type_name.starts_with('s');
    let product = |editor: &mut Editor, half, factors: [Value; 2]| {
        let extension = if is_signed {
            CastOp::SExt
        } else {
            CastOp::ZExt
        };
        let bits = editor.bits(factors[0]);
        match half {
            "lo" => Some(editor.binary(Mul, factors[0], factors[1])),
            "hi" => Some(editor.partial_product(factors, bits, extension, bits)),
            _ => None,
        }
    };
    Some(
        match (statement.opcode, &statement.modifiers[..], sources) {
            ("and", [], &[x, y]) => editor.binary(And, x, y),
            ("or", [], &[x, y]) => editor.binary(Or, x, y),
            ("xor", [], &[x, y]) => editor.binary(Xor, x, y),
            ("add" | "addc", [] | ["cc"], &[x, y]) => chain(editor, statement, Add, [x, y], carry)?,
            ("sub" | "subc", [] | ["cc"], &[x, y]) => chain(editor, statement, Sub, [x, y], carry)?,
            ("mul", &[half], &[x, y]) => product(editor, half, [x, y])?,
            ("mad" | "madc", &[half] | &[half, "cc"], &[x, y, addend]) => {
                let product = product(editor, half, [x, y])?;
                chain(editor, statement, Add, [product, addend], carry)?
            }
            ("setp", &[name], &[x, y]) => {
                let (_, predicates) = COMPARISONS.iter().find(|(known, _)| *known == name)?;
                editor.icmp(predicates[usize::from(is_signed)], x, y)
            }
            ("bfind", ["shiftamt"], &[x]) if statement.type_name == "u32" => {
                let is_zero_poison = editor.zero(TypeId::I1);
                let zeros = editor.intrinsic(Intrinsic::Ctlz, &[x, is_zero_poison]);
                let (is_zero, none) = (
                    editor.icmp_with(IntPredicate::Eq, x, 0),
                    editor.int_like(x, -1),
                );
                editor.select(is_zero, none, zeros)
            }
            _ => return None,
        },
    )
}

/// A sum or difference in twice the width, where the next bit is the carry or the borrow.
fn chain(
    editor: &mut Editor,
    statement: &Statement,
    op: BinaryOp,
    terms: [Value; 2],
    carry: &mut Carry,
) -> Option<Value> {
    let (ty, bits) = (editor.type_of(terms[0]), editor.bits(terms[0]));
    let wide = editor.module.types.int(2 * bits);
    let [x, y] = terms.map(|term| editor.cast(CastOp::ZExt, term, wide));
    let mut total = editor.binary(op, x, y);
    if statement.opcode.ends_with('c') {
        let (_, flag) = carry.filter(|&(setter, _)| setter == op)?;
        let flag = editor.cast(CastOp::ZExt, flag, wide);
        total = editor.binary(op, total, flag);
    }
    if statement.modifiers.contains(&"cc") {
        let high = editor.binary_with(LShr, total, bits.into());
        *carry = Some((op, editor.cast(CastOp::Trunc, high, TypeId::I1)));
    }
    Some(editor.cast(CastOp::Trunc, total, ty))
}
