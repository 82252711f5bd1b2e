//! The statements on floating-point numbers. Most are an intrinsic under another name.

use warpwave_core::ir::{FloatPredicate, Op, TypeId, Value};
use warpwave_lowering::edit::Editor;

use super::statement::{Statement, type_named};
use crate::nvidia::{floats, subnormals};
use crate::rounding::Rounding;
use crate::translate::Call;

/// The stem of each opcode's intrinsic. `sub` negates its second source.
#[rustfmt::skip]
const STEMS: [(&str, &str); 17] = [
    ("abs", "fabs"), ("min", "fmin"), ("max", "fmax"), ("sub", "add"), ("mad", "fma"),
    ("add", "add"), ("mul", "mul"), ("fma", "fma"), ("div", "div"), ("rcp", "rcp"), ("sqrt", "sqrt"), ("rsqrt", "rsqrt"),
    ("ex2", "ex2"), ("lg2", "lg2"), ("sin", "sin"), ("cos", "cos"), ("tanh", "tanh"),
];

#[rustfmt::skip]
const COMPARISONS: [(&str, FloatPredicate); 14] = {
    use FloatPredicate::{Oeq, Oge, Ogt, Ole, Olt, One, Ord, Ueq, Uge, Ugt, Ule, Ult, Une, Uno};
    [
        ("eq", Oeq), ("ne", One), ("lt", Olt), ("le", Ole), ("gt", Ogt), ("ge", Oge), ("num", Ord),
        ("equ", Ueq), ("neu", Une), ("ltu", Ult), ("leu", Ule), ("gtu", Ugt), ("geu", Uge), ("nan", Uno),
    ]
};

pub(super) fn compute(
    editor: &mut Editor,
    statement: &Statement,
    sources: &[Value],
) -> Option<Value> {
    let ty = editor.type_of(*sources.first()?);
    let is_scalar = !editor.module.types.is_vector(ty);
    let mut sources = sources.to_vec();
    match (statement.opcode, &statement.modifiers[..], &mut sources[..]) {
        ("neg", [], &mut [x]) => return Some(editor.emit(Op::FNeg, ty, &[x])),
        ("cvt", &[to] | &["rn", to], &mut [x]) if is_scalar => return convert(editor, x, to),
        ("setp", &[name], &mut [x, y]) if is_scalar => {
            let &(_, predicate) = COMPARISONS.iter().find(|(known, _)| *known == name)?;
            let operands = [x, y].map(|operand| subnormals::widen_if_flushed(editor, operand));
            return Some(editor.emit(Op::FCmp(predicate), TypeId::I1, &operands));
        }
        ("sub", _, [_, y]) => *y = editor.emit(Op::FNeg, ty, &[*y]),
        _ => {}
    }
    let &(_, stem) = STEMS
        .iter()
        .find(|(opcode, _)| *opcode == statement.opcode)?;
    let name = [&[stem], &statement.modifiers[..]]
        .concat()
        .join(".")
        .to_lowercase();
    floats::translate(
        editor,
        &Call {
            name: &name,
            arguments: &sources,
            ty,
        },
    )
}

/// To the nearest number of another format, where one of the two holds all of the other's.
fn convert(editor: &mut Editor, x: Value, to: &str) -> Option<Value> {
    let ty = type_named(editor, to)?;
    let format = editor.module.types.value_type(ty);
    if !format.is_float() || format.is_vector() || format.bits() == editor.bits(x) {
        return None;
    }
    Some(subnormals::convert(editor, x, ty, Rounding::Nearest))
}
