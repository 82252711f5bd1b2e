//! An access at a variable index becomes one of the whole array, with an `extractelement` or an `insertelement`.

use smallvec::SmallVec;
use warpwave_core::ir::{Access, Align, BinaryOp, CastOp, Op, TypeId, Value};

use super::uses::{Slice, Slot, Usage, Uses, VARIABLE};
use crate::edit::address_operand;
use crate::edit::{Editor, Step};
use crate::edit::{Groups, InstTable};

pub(super) fn rewrite(editor: &mut Editor, uses: &Uses) -> bool {
    let slices = Groups::new(uses.slots.len(), &uses.slices);
    // All of a function's arrays compete for registers.
    let mut bytes_left = 4 * 2 * u64::from(editor.target().ir_rules().max_alloca_vector_words);
    let mut vectors = Vec::with_capacity(uses.slots.len());
    for (slot, index) in uses.slots.iter().zip(0..) {
        let vector = (slot.size <= bytes_left)
            .then(|| vector_type(editor, slot, slices.get(index)))
            .flatten();
        bytes_left -= vector.map_or(0, |_| slot.size);
        vectors.push(vector);
    }
    if vectors.iter().all(Option::is_none) {
        return false;
    }
    let mut lanes: InstTable<Option<Value>> = InstTable::new(&editor.body, None);
    editor.rewrite(|editor, inst| {
        let op = editor.body[inst].op;
        let pointer = address_operand(op).map_or(inst.into(), |index| editor.operand(inst, index));
        let Some(place) = uses.place(pointer).filter(|place| place.offset == VARIABLE) else {
            return Step::Keep;
        };
        let Some(vector) = vectors[place.slot as usize] else {
            return Step::Keep;
        };
        let element = editor.module.types.scalar(vector);
        let Some(lane) = lanes.of(pointer).flatten() else {
            let (base, size) = (editor.operand(inst, 0), editor.module.types.size(element));
            let mut terms = SmallVec::<[_; 4]>::new();
            let mut offset =
                editor.split_offset(inst, |index, scale| terms.push((index, scale / size)));
            let known = lanes.of(base).flatten();
            offset = offset.wrapping_add(
                uses.place(base)
                    .filter(|_| known.is_none())
                    .map_or(0, |base| base.offset.into()),
            );
            let start = editor.int(TypeId::I32, offset / size as i64);
            let start = known.map_or(start, |known| editor.binary(BinaryOp::Add, known, start));
            lanes[inst] = Some(terms.into_iter().fold(start, |sum, (index, scale)| {
                let index = editor.resize(CastOp::SExt, index, TypeId::I32);
                let term = editor.binary_with(BinaryOp::Mul, index, scale as i64);
                editor.binary(BinaryOp::Add, term, sum)
            }));
            return Step::Keep;
        };
        let (alloca, access) = (
            uses.slots[place.slot as usize].alloca.into(),
            Access::plain(Align::ONE),
        );
        let whole = editor.load(vector, alloca, access);
        if matches!(op, Op::Load(_)) {
            let value = editor.emit(Op::ExtractElement, element, &[whole, lane]);
            return Step::Replace(editor.reinterpret(value, editor.body[inst].ty));
        }
        let value = editor.reinterpret(editor.operand(inst, 0), element);
        let changed = editor.emit(Op::InsertElement, vector, &[whole, value, lane]);
        editor.store(changed, alloca, access);
        Step::Remove
    });
    true
}

/// Every variable access must be of one scalar, and all of one size.
fn vector_type(editor: &mut Editor, slot: &Slot, slices: &[Slice]) -> Option<TypeId> {
    let most_words = editor.target().ir_rules().max_alloca_vector_words;
    let types = &mut editor.module.types;
    let mut variable = slices.iter().filter(|slice| slice.start == VARIABLE);
    let element = variable
        .clone()
        .next()?
        .ty
        .filter(|_| slot.usage == Usage::Indexed)?;
    let size = types.size(element);
    let is_lane =
        |ty: TypeId| types.scalar(ty) == ty && u64::from(types.value_type(ty).bits()) == 8 * size;
    let fits = matches!(size, 1 | 2 | 4 | 8)
        && slot.stride.bytes() >= size
        && slot.size.is_multiple_of(size)
        && slot.size / size.min(4) <= most_words.into()
        && variable.all(|slice| slice.ty.is_some_and(is_lane));
    fits.then(|| types.vector(element, (slot.size / size) as u32))
}
