//! What a kernel's attributes say of the sizes in its hidden arguments.
//!
//! AMD's device libraries allow for a last workgroup that is smaller than the others, so HIP's `blockDim.x` is
//!
//! ```text
//! hidden[workgroup.id.x < hidden.block_count_x ? GROUP_SIZE_X : REMAINDER_X]
//! ```
//!
//! That is a vector load, which waits for a scalar one. With `"uniform-work-group-size"` the test always holds.

use warpwave_core::ir::{Align, InstId, IntPredicate, Intrinsic, Op, TypeId, Value};
use warpwave_lowering::edit::{Editor, Step};

use crate::amd::{
    BLOCK_COUNTS, GROUP_SIZES, HIDDEN_ARGUMENTS, REMAINDERS, has_old_hidden_arguments,
};
use crate::translate::callee_name;

const BLOCK_IDS: [Intrinsic; 3] = [
    Intrinsic::BlockIdX,
    Intrinsic::BlockIdY,
    Intrinsic::BlockIdZ,
];

/// Returns whether anything became a constant.
pub(crate) fn settle_group_sizes(editor: &mut Editor) -> bool {
    let attributes = &editor.function().attributes;
    if !attributes.has_uniform_groups() || has_old_hidden_arguments(editor.module) {
        return false;
    }
    let required: Vec<_> = attributes.numbers("reqd_work_group_size").collect();
    let mut has_changed = false;
    editor.rewrite(|editor, inst| {
        let number = match editor.body[inst].op {
            Op::ICmp(predicate) => compare_with_count(editor, inst, predicate).map(i64::from),
            Op::Load(_) => {
                raise_alignment(editor, inst);
                size_or_remainder(editor, inst.into(), &required)
            }
            _ => None,
        };
        has_changed |= number.is_some();
        number.map_or(Step::Keep, |number| {
            Step::Replace(editor.int_like(inst.into(), number))
        })
    });
    has_changed
}

/// Where in the hidden arguments a value is loaded from.
fn offset_of(editor: &Editor, value: Value) -> Option<i64> {
    let (Op::Load(access), &[pointer]) = editor.definition(value)? else {
        return None;
    };
    let (base, offset) = editor.strip_offsets(pointer);
    (callee_name(editor, base.as_inst()?)? == HIDDEN_ARGUMENTS && access.is_simple())
        .then_some(offset)
}

/// The axis, if a value is loaded as a `ty` from one of these offsets.
fn axis_of(editor: &Editor, value: Value, ty: TypeId, offsets: [i64; 3]) -> Option<usize> {
    let offset = offset_of(editor, value).filter(|_| editor.type_of(value) == ty)?;
    offsets.iter().position(|&known| known == offset)
}

/// The hidden arguments start on a word, so the sizes for x and y can be one load.
fn raise_alignment(editor: &mut Editor, load: InstId) {
    if let Some(offset) = offset_of(editor, load.into())
        && let Some(access) = editor.body[load].op.access_mut()
    {
        access.align = access.align.max(Align::of(4).at_offset(offset as u64));
    }
}

fn size_or_remainder(editor: &Editor, load: Value, required: &[u32]) -> Option<i64> {
    if axis_of(editor, load, TypeId::I16, REMAINDERS).is_some() {
        return Some(0);
    }
    let axis = axis_of(editor, load, TypeId::I16, GROUP_SIZES)?;
    required.get(axis).copied().map(i64::from)
}

/// The outcome, if the comparison is of a workgroup's number and their count.
fn compare_with_count(
    editor: &Editor,
    comparison: InstId,
    predicate: IntPredicate,
) -> Option<bool> {
    let [left, right] = [0, 1].map(|index| editor.operand(comparison, index));
    [(left, right, predicate), (right, left, predicate.swapped())]
        .into_iter()
        .find_map(|(id, count, predicate)| {
            let axis = axis_of(editor, count, TypeId::I32, BLOCK_COUNTS)?;
            let is_id = editor.definition(id)?.0 == Op::Intrinsic(BLOCK_IDS[axis]);
            (is_id && !predicate.is_signed()).then(|| predicate.admits(std::cmp::Ordering::Less))
        })
}
