//! Code that counts a loop's iterations before it starts.

use std::cmp::Ordering;

use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::BinaryOp::{Add, Sub, UDiv};
use warpwave_core::ir::{CastOp, IntPredicate, Op, TypeId, Value};

use crate::edit::Editor;
use crate::optimize::induction::{Step, Test};

/// The test at the latch, if the loop has no other way out.
pub(super) fn only_test(editor: &Editor, flow: &Flow, around: &Loop) -> Option<Test> {
    let condition = *editor
        .body
        .operands(editor.body.terminator(around.latch))
        .first()?;
    let leaves = |block| {
        editor
            .body
            .successors(block)
            .iter()
            .any(|&next| !around.contains(next))
    };
    let is_only = matches!(editor.definition(condition), Some((Op::ICmp(_), _)))
        && !around.blocks().rev().skip(1).any(leaves);
    editor
        .tests(flow, around)
        .first()
        .copied()
        .filter(|test| is_only && test.block == around.latch)
}

/// The constant step of a counter that runs towards an invariant bound.
pub(super) fn step_to_bound(test: &Test) -> Option<i64> {
    let Step::Constant(step) = test.counter.step else {
        return None;
    };
    let runs_to_bound = test.predicate == IntPredicate::Ne || test.predicate.admits(0.cmp(&step));
    (runs_to_bound && test.is_bound_invariant).then_some(step)
}

/// At least how many values from `start` on pass the test in a row: exactly as many, unless they wrap or miss the bound.
pub(super) fn count_passing(editor: &mut Editor, test: &Test, start: Value, step: i64) -> Value {
    let (ty, bound) = (distance_type(editor, start), test.bound);
    let [first, end] = [start, bound].map(|value| editor.cast(CastOp::PtrToInt, value, ty));
    let distance = if step > 0 {
        editor.binary(Sub, end, first)
    } else {
        editor.binary(Sub, first, end)
    };
    if test.predicate == IntPredicate::Ne {
        return editor.binary_with(UDiv, distance, step.wrapping_abs());
    }
    let is_strict = !test.predicate.admits(Ordering::Equal);
    let last_passing = editor.binary_with(Sub, distance, is_strict.into());
    let steps = editor.binary_with(UDiv, last_passing, step.wrapping_abs());
    let count = editor.binary_with(Add, steps, 1);
    let (is_ahead, none) = (editor.icmp(test.predicate, start, bound), editor.int(ty, 0));
    editor.select(is_ahead, count, none)
}

pub(super) fn distance_type(editor: &mut Editor, counter: Value) -> TypeId {
    if editor.address_space(counter).is_some() {
        editor.index_type(counter)
    } else {
        editor.type_of(counter)
    }
}

pub(super) fn moved(editor: &mut Editor, counter: Value, distance: Value) -> Value {
    if editor.address_space(counter).is_some() {
        editor.step(counter, distance, 1)
    } else {
        editor.binary(Add, counter, distance)
    }
}

pub(super) fn moved_by(editor: &mut Editor, counter: Value, distance: i64) -> Value {
    let ty = distance_type(editor, counter);
    let distance = editor.int(ty, distance);
    moved(editor, counter, distance)
}
