//! An access through a select of addresses becomes a branch to an access through each, so that allocas can be promoted.
//!
//! C++ makes such selects wherever `?:` gives a reference, as in `std::min`. Once the accesses are gone, if-conversion
//! turns the branch into a select of values.

use smallvec::SmallVec;
use warpwave_core::ir::{Op, TypeId, Value};

use super::uses::{Usage, Uses};
use crate::edit::{Editor, Step, address_operand};
use crate::prepare::expand::Transfer;

/// How many selects may lead to one access, and the instructions that each adds.
const MOST_SELECTS: usize = 8;
const BRANCH_SIZE: usize = 10;

/// Returns whether there was such an access.
pub(super) fn branch(editor: &mut Editor, uses: &Uses) -> bool {
    let mut has_changed = false;
    editor.rewrite(|editor, inst| {
        let op = editor.body[inst].op;
        let pointers = match address_operand(op) {
            Some(index) if matches!(op, Op::Load(_) | Op::Store(_)) => index..index + 1,
            _ if let Some(transfer) = Transfer::of(editor, inst)
                && editor.unsigned(transfer.length) > Some(0) =>
            {
                0..1 + usize::from(transfer.reads())
            }
            _ => return Step::Keep,
        };
        let Some((index, selects)) = pointers.into_iter().find_map(|index| {
            Some((
                index,
                count_selects(editor, uses, editor.operand(inst, index))?,
            ))
        }) else {
            return Step::Keep;
        };
        if !editor.may_grow_by(selects * BRANCH_SIZE) {
            return Step::Keep;
        }
        has_changed = true;
        let ty = editor.body[inst].ty;
        let mut operands: SmallVec<[Value; 5]> = editor.body.operands(inst).into();
        let pointer = operands[index];
        let mut access = |editor: &mut Editor, pointer| {
            operands[index] = pointer;
            editor.emit(op, ty, &operands)
        };
        if ty == TypeId::VOID {
            through_each(editor, pointer, &mut |editor, pointer| {
                access(editor, pointer);
                []
            });
            return Step::Remove;
        }
        let [loaded] = through_each(editor, pointer, &mut |editor, pointer| {
            [access(editor, pointer)]
        });
        Step::Replace(loaded)
    });
    has_changed
}

/// The condition and the arms of the select that a pointer lies a constant past, and that constant.
fn as_choice(editor: &Editor, pointer: Value) -> Option<(Value, [Value; 2], i64)> {
    let (base, offset) = editor.strip_offsets(pointer);
    match editor.definition(base)? {
        (Op::Select, &[condition, first, second]) => Some((condition, [first, second], offset)),
        _ => None,
    }
}

/// How many selects lead to a pointer, if they are few and one of them keeps an alloca in memory.
fn count_selects(editor: &Editor, uses: &Uses, pointer: Value) -> Option<usize> {
    let mut pending: SmallVec<[Value; 8]> = as_choice(editor, pointer)?.1.into_iter().collect();
    let (mut count, mut frees_alloca) = (1, false);
    while let Some(arm) = pending.pop().filter(|_| count <= MOST_SELECTS) {
        if let Some((_, arms, _)) = as_choice(editor, arm) {
            pending.extend(arms);
            count += 1;
        } else if let Some(place) = uses.place(arm) {
            frees_alloca |= uses.slots[place.slot as usize].usage == Usage::Selected;
        }
    }
    (frees_alloca && count <= MOST_SELECTS).then_some(count)
}

fn through_each<const N: usize>(
    editor: &mut Editor,
    pointer: Value,
    access: &mut dyn FnMut(&mut Editor, Value) -> [Value; N],
) -> [Value; N] {
    let Some((condition, arms, offset)) = as_choice(editor, pointer) else {
        return access(editor, pointer);
    };
    let space = editor
        .address_space(pointer)
        .expect("an address is a pointer");
    editor.choose(condition, |editor, side| {
        let arm = editor.cast_to_space(arms[usize::from(!side)], space);
        let index_type = editor.index_type(arm);
        let offset = editor.int(index_type, offset);
        let moved = editor.step(arm, offset, 1);
        through_each(editor, moved, access)
    })
}
