//! `llvm.amdgcn.*` in neutral terms.

use std::f64::consts::TAU;

use warpwave_core::ir::BinaryOp::{FMul, FSub, LShr, Mul, Or, Shl};
use warpwave_core::ir::Intrinsic::{
    self, BlockDimX, BlockDimY, BlockDimZ, GridDimX, GridDimY, GridDimZ,
};
use warpwave_core::ir::{CastOp, FloatPredicate, InstId, Module, Op, Scope, TypeId, Value};

use crate::translate::{Call, callee_name};
use warpwave_lowering::edit::{Editor, Step};

pub(crate) const WAVE_SIZE: &str = "llvm.amdgcn.wavefrontsize";

/// They only steer the scheduler or the clock.
const HINTS: [&str; 7] = [
    "sched.barrier",
    "sched.group.barrier",
    "iglp.opt",
    "s.setprio",
    "s.sleep",
    "s.nop",
    "s.waitcnt",
];

pub(crate) fn translate(editor: &mut Editor, call: &Call) -> Option<Step> {
    if call.name == "s.barrier" {
        if last_op(editor).is_some_and(is_implied_by_barrier) {
            let block = editor.block();
            editor.body.blocks[block].insts.pop();
        }
        editor.emit(Op::Intrinsic(Intrinsic::Barrier), TypeId::VOID, &[]);
    } else if !HINTS.contains(&call.name) {
        return arithmetic(editor, call).map(Step::Replace);
    }
    Some(Step::Remove)
}

/// `s.barrier` orders no memory, so front ends put fences around it. The neutral barrier needs none.
fn is_implied_by_barrier(op: Op) -> bool {
    matches!(op, Op::Fence(_, scope) if scope <= Scope::Workgroup)
}

pub(crate) fn is_fence_after_barrier(editor: &Editor, inst: InstId) -> bool {
    is_implied_by_barrier(editor.body[inst].op)
        && last_op(editor) == Some(Op::Intrinsic(Intrinsic::Barrier))
}

fn last_op(editor: &Editor) -> Option<Op> {
    editor.body.blocks[editor.block()]
        .insts
        .last()
        .map(|&inst| editor.body[inst].op)
}

/// The angle is in turns. In radians it needs more bits than a `half` has.
fn of_turns(editor: &mut Editor, function: Intrinsic, angle: Value) -> Value {
    let ty = editor.type_of(angle);
    let wide = if ty == TypeId::HALF {
        TypeId::FLOAT
    } else {
        ty
    };
    let angle = editor.cast(CastOp::FpExt, angle, wide);
    let whole = editor.intrinsic(Intrinsic::Rint, &[angle]);
    let turns = editor.binary(FSub, angle, whole);
    let turn = editor.float(wide, TAU);
    let radians = editor.binary(FMul, turns, turn);
    let result = editor.approximately(Op::Intrinsic(function), &[radians]);
    editor.cast(CastOp::FpTrunc, result, ty)
}

/// With a NaN among them, it is the least of the others.
fn median(editor: &mut Editor, [a, b, c]: [Value; 3]) -> Value {
    let low = editor.intrinsic(Intrinsic::MinNum, &[a, b]);
    let high = editor.intrinsic(Intrinsic::MaxNum, &[a, b]);
    let [least, capped] = [low, high].map(|end| editor.intrinsic(Intrinsic::MinNum, &[end, c]));
    let middle = editor.intrinsic(Intrinsic::MaxNum, &[low, capped]);
    let [x, y, z] = [a, b, c].map(|operand| editor.fcmp(FloatPredicate::Uno, operand, 0.0));
    let either = editor.binary(Or, x, y);
    let has_nan = editor.binary(Or, either, z);
    editor.select(has_nan, least, middle)
}

fn arithmetic(editor: &mut Editor, call: &Call) -> Option<Value> {
    if call.has("legacy") || call.has("clamp") {
        return None;
    }
    if let Some([x]) = call.alike(editor, true) {
        return Some(match call.stem() {
            "rcp" => editor.approximate_reciprocal(x),
            "rsq" => editor.approximate_reciprocal_root(x),
            "sqrt" => editor.approximately(Op::Intrinsic(Intrinsic::Sqrt), &[x]),
            "exp2" => editor.approximately(Op::Intrinsic(Intrinsic::Exp2), &[x]),
            "log" => editor.approximately(Op::Intrinsic(Intrinsic::Log2), &[x]),
            "sin" => of_turns(editor, Intrinsic::Sin, x),
            "cos" => of_turns(editor, Intrinsic::Cos, x),
            _ => return None,
        });
    }
    if let (Some(operands), "fmed3") = (call.alike(editor, true), call.stem()) {
        return Some(median(editor, operands));
    }
    if let (Some([high, low, bytes]), "alignbyte") = (call.alike(editor, false), call.stem()) {
        let bits = editor.binary_with(Shl, bytes, 3);
        return Some(editor.intrinsic(Intrinsic::Fshr, &[high, low, bits]));
    }
    let extension = [("i24", CastOp::SExt), ("u24", CastOp::ZExt)]
        .into_iter()
        .find(|(name, _)| call.has(name))?
        .1;
    let shift = [("mul", 0), ("mulhi", 32)]
        .into_iter()
        .find(|(stem, _)| call.stem() == *stem)?
        .1;
    let factors = call
        .alike(editor, false)
        .filter(|_| call.ty == TypeId::I32)?;
    Some(editor.partial_product(factors, 24, extension, shift))
}

/// The intrinsic that points to the hidden kernel arguments.
pub(crate) const HIDDEN_ARGUMENTS: &str = "llvm.amdgcn.implicitarg.ptr";

/// The offsets of hidden arguments, by axis.
pub(crate) const BLOCK_COUNTS: [i64; 3] = [0, 4, 8];
pub(crate) const GROUP_SIZES: [i64; 3] = [12, 14, 16];
pub(crate) const REMAINDERS: [i64; 3] = [18, 20, 22];

/// A field's offset and size, and the launch registers whose product it holds. Without any it is zero.
type Field = (i64, i64, &'static [Intrinsic]);

/// The hidden kernel arguments since code object version 5. Blocks are all whole, and the grid has no offset.
#[rustfmt::skip]
const IMPLICIT_ARGUMENTS: &[Field] = &[
    (BLOCK_COUNTS[0], 4, &[GridDimX]), (BLOCK_COUNTS[1], 4, &[GridDimY]), (BLOCK_COUNTS[2], 4, &[GridDimZ]),
    (GROUP_SIZES[0], 2, &[BlockDimX]), (GROUP_SIZES[1], 2, &[BlockDimY]), (GROUP_SIZES[2], 2, &[BlockDimZ]),
    (REMAINDERS[0], 6, &[]), (40, 24, &[]),
];
const OLD_IMPLICIT_ARGUMENTS: &[Field] = &[(0, 24, &[])];
#[rustfmt::skip]
const DISPATCH_PACKET: &[Field] = &[
    (4, 2, &[BlockDimX]), (6, 2, &[BlockDimY]), (8, 2, &[BlockDimZ]), (10, 2, &[]),
    (12, 4, &[GridDimX, BlockDimX]), (16, 4, &[GridDimY, BlockDimY]), (20, 4, &[GridDimZ, BlockDimZ]),
];

pub(crate) fn has_old_hidden_arguments(module: &Module) -> bool {
    module
        .flag("amdhsa_code_object_version")
        .is_some_and(|version| version < 500)
}

fn fields_behind(intrinsic: &str, is_old: bool) -> Option<&'static [Field]> {
    match intrinsic {
        HIDDEN_ARGUMENTS if is_old => Some(OLD_IMPLICIT_ARGUMENTS),
        HIDDEN_ARGUMENTS => Some(IMPLICIT_ARGUMENTS),
        "llvm.amdgcn.dispatch.ptr" => Some(DISPATCH_PACKET),
        _ => None,
    }
}

pub(crate) fn points_to_launch_data(intrinsic: &str) -> bool {
    fields_behind(intrinsic, false).is_some()
}

/// The value of a load from the hidden arguments or the dispatch packet.
pub(crate) fn read_launch_data(editor: &mut Editor, load: InstId) -> Option<Value> {
    let ty = editor.body[load].ty;
    let (base, offset) = editor.strip_offsets(editor.operand(load, 0));
    // Device libraries choose between a block's size and the remainder, by address or by index.
    let (condition, choices) = match editor.definition(base)? {
        (Op::Select, &[condition, first, second]) => (
            condition,
            [first, second].map(|side| editor.strip_offsets(side)),
        ),
        (Op::GetElementPtr(element), &[pointer, index]) => {
            let (Op::Select, &[condition, first, second]) = editor.definition(index)? else {
                return None;
            };
            let ((base, start), size) = (
                editor.strip_offsets(pointer),
                editor.module.types.size(element) as i64,
            );
            let at = |index| {
                Some((
                    base,
                    editor
                        .signed(index)?
                        .checked_mul(size)?
                        .checked_add(start)?,
                ))
            };
            (condition, [at(first)?, at(second)?])
        }
        _ => return read(editor, base, offset, ty),
    };
    let [first, second] =
        choices.map(|(base, start)| read(editor, base, start.checked_add(offset)?, ty));
    Some(editor.select(condition, first?, second?))
}

fn read(editor: &mut Editor, base: Value, start: i64, ty: TypeId) -> Option<Value> {
    let is_old = has_old_hidden_arguments(editor.module);
    let fields = fields_behind(callee_name(editor, base.as_inst()?)?, is_old)?;
    let bits = editor.module.types.value_type(ty).bits();
    let end = start
        .checked_add((bits / 8).into())
        .filter(|_| bits > 0 && bits.is_multiple_of(8))?;
    let touched = fields
        .iter()
        .filter(|&&(at, size, _)| at < end && start < at + size);
    if touched
        .clone()
        .map(|&(at, size, _)| end.min(at + size) - start.max(at))
        .sum::<i64>()
        != end - start
    {
        return None;
    }
    let number_type = editor.module.types.int(bits);
    let mut number = editor.zero(number_type);
    for &(at, _, registers) in touched {
        let factors: Vec<_> = registers
            .iter()
            .map(|&name| editor.emit(Op::Intrinsic(name), TypeId::I32, &[]))
            .collect();
        let Some(field) = factors
            .into_iter()
            .reduce(|left, right| editor.binary(Mul, left, right))
        else {
            continue;
        };
        let field = editor.binary_with(LShr, field, 8 * (start - at).max(0));
        let field = editor.resize(CastOp::ZExt, field, number_type);
        let field = editor.binary_with(Shl, field, 8 * (at - start).max(0));
        number = editor.binary(Or, number, field);
    }
    Some(editor.reinterpret(number, ty))
}
