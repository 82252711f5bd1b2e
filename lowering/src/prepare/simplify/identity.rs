//! Instructions that equal a value which exists already.

use smallvec::SmallVec;
use warpwave_core::ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, Shl, Sub, UDiv, Xor};
use warpwave_core::ir::CastOp::{
    self, AddrSpaceCast, BitCast, IntToPtr, PtrToInt, SExt, Trunc, ZExt,
};
use warpwave_core::ir::{InstId, IntPredicate, Op, TypeId, Value, address_space};

use super::constant;
use crate::prepare::editor::Editor;

/// How many insertions an extraction looks past.
const LONGEST_SEARCH: usize = 64;

pub(super) fn find(editor: &mut Editor, inst: InstId) -> Option<Value> {
    let ty = editor.body[inst].ty;
    match (editor.body[inst].op, editor.body.operands(inst)) {
        (Op::Binary(op), &[left, right]) => binary(editor, op, left, right),
        (Op::Cast(op), &[value]) => cast(editor, op, value, ty),
        (Op::ICmp(predicate), &[left, right]) => compare(editor, predicate, left, right),
        (Op::Select, &[condition, if_true, if_false]) => match editor.unsigned(condition) {
            Some(0) => Some(if_false),
            Some(_) => Some(if_true),
            // select c, true, false = c
            None if ty == TypeId::I1
                && [if_true, if_false].map(|v| editor.unsigned(v)) == [Some(1), Some(0)] =>
            {
                Some(condition)
            }
            None => (if_true == if_false).then_some(if_true),
        },
        (Op::GetElementPtr(_), &[base, ref indices @ ..]) => indices
            .iter()
            .all(|&index| editor.unsigned(index) == Some(0))
            .then_some(base),
        (Op::ExtractElement, &[vector, index]) => {
            extract_element(editor, vector, editor.unsigned(index)?, ty)
        }
        (Op::ExtractValue, _) => extract_value(editor, inst),
        (Op::Load(access), &[pointer]) if access.is_simple() => constant::load(editor, pointer, ty),
        _ => None,
    }
}

fn binary(editor: &Editor, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let commutes = matches!(op, Add | Mul | And | Or | Xor);
    let (left, right) = if commutes && left.as_constant().is_some() {
        (right, left)
    } else {
        (left, right)
    };
    match (op, editor.signed(right)) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0))
        | (Mul | UDiv | SDiv, Some(1))
        | (And, Some(-1)) => Some(left),
        (Mul | And, Some(0)) | (Or, Some(-1)) => Some(right),
        (And | Or, None) if left == right => Some(left),
        _ => None,
    }
}

fn cast(editor: &mut Editor, op: CastOp, value: Value, ty: TypeId) -> Option<Value> {
    if editor.type_of(value) == ty {
        return Some(value);
    }
    if editor.is_undefined(value) {
        // Not every value of the result can come from an extension or a conversion, but zero can.
        let keeps_bits = matches!(op, Trunc | BitCast | PtrToInt | IntToPtr | AddrSpaceCast);
        return Some(if keeps_bits {
            editor.undef(ty)
        } else {
            editor.zero(ty)
        });
    }
    let (Op::Cast(inner), &[original]) = editor.definition(value)? else {
        return None;
    };
    let is_undone = match (inner, op) {
        (ZExt | SExt, Trunc) | (BitCast, BitCast) => true,
        (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) => editor.bits(value) >= editor.bits(original),
        (AddrSpaceCast, AddrSpaceCast) => {
            editor.address_space(value) == Some(address_space::GENERIC)
        }
        _ => false,
    };
    (is_undone && editor.type_of(original) == ty).then_some(original)
}

/// `zext c != 0` and `zext c == 1` are `c`.
fn compare(editor: &Editor, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
    let (Op::Cast(ZExt), &[condition]) = editor.definition(left)? else {
        return None;
    };
    let tests_truth = matches!(
        (predicate, editor.unsigned(right)?),
        (IntPredicate::Ne, 0) | (IntPredicate::Eq, 1)
    );
    (tests_truth && editor.type_of(condition) == TypeId::I1).then_some(condition)
}

fn extract_element(editor: &mut Editor, mut vector: Value, lane: u64, ty: TypeId) -> Option<Value> {
    for _ in 0..LONGEST_SEARCH {
        if let Some(whole) = vector.as_constant() {
            return constant::member(editor, whole, lane, ty);
        }
        let (Op::InsertElement, &[earlier, element, index]) = editor.definition(vector)? else {
            return None;
        };
        if editor.unsigned(index)? == lane {
            return Some(element);
        }
        vector = earlier;
    }
    None
}

/// Also moves the extraction as far up the chain of insertions as it can, which may leave them dead.
fn extract_value(editor: &mut Editor, inst: InstId) -> Option<Value> {
    let mut path = SmallVec::<[u32; 4]>::from_slice(editor.body.indices(inst));
    let mut source = editor.operand(inst, 0);
    for _ in 0..LONGEST_SEARCH {
        let Some(&first) = path.first() else {
            return Some(source);
        };
        let Some(definition) = source.as_inst() else {
            let (ty, _) = editor
                .module
                .types
                .member(editor.type_of(source), first.into())?;
            source = constant::member(editor, source.as_constant()?, path.remove(0).into(), ty)?;
            continue;
        };
        match editor.body[definition].op {
            Op::ExtractValue => path.insert_from_slice(0, editor.body.indices(definition)),
            Op::InsertValue if path.starts_with(editor.body.indices(definition)) => {
                path.drain(..editor.body.indices(definition).len());
                source = editor.operand(definition, 1);
                continue;
            }
            Op::InsertValue if !editor.body.indices(definition).starts_with(&path) => {}
            _ => break,
        }
        source = editor.operand(definition, 0);
    }
    if path.is_empty() {
        return Some(source);
    }
    if source != editor.operand(inst, 0) {
        editor.body.operands_mut(inst)[0] = source;
        editor.body.set_indices(inst, &path);
    }
    None
}
