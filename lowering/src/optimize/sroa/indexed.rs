//! An access at a variable index becomes one of a whole vector, with an `extractelement` or an `insertelement`.
//!
//! The vector is the *window* of the alloca: the bytes that the ranges of the indices can reach. So an array in a struct
//! costs a select for each of its own elements, and none for the other fields.

use std::ops::Range;

use smallvec::SmallVec;
use warpwave_core::ir::{Access, Align, BinaryOp, CastOp, InstId, Op, TypeId, Value};

use super::spans::spans;
use super::uses::{Slice, Slot, Usage, Uses, VARIABLE};
use crate::edit::{Editor, Groups, InstTable, Step, address_operand};

/// An access of more lanes than this is better made in memory.
const MOST_ACCESSED_LANES: u64 = 4;

/// The words of a table whose selects cost no more than its stores and a load.
const SHORT_TABLE: u32 = 4;

/// So many words for all of a function's arrays cost no occupancy worth having.
const LEAST_BUDGET: u32 = 24;

#[derive(Clone, Copy)]
struct Window {
    start: u64,
    element: TypeId,
    lanes: u32,
}

pub(super) fn rewrite(editor: &mut Editor, uses: &Uses) -> bool {
    let slices = Groups::new(uses.slots.len(), &uses.slices);
    let most_words = editor.target().ir_rules().max_alloca_vector_words;
    // All of a function's arrays compete for registers.
    let mut words_left = (2 * most_words).max(LEAST_BUDGET);
    let mut windows = Vec::with_capacity(uses.slots.len());
    for ((slot, reach), index) in uses.slots.iter().zip(reaches(editor, uses)).zip(0..) {
        // Loads alone can go early and overlap, so a table that is only read is better left in memory sooner.
        let most_words = if reach.is_written {
            most_words
        } else {
            (most_words / 2).max(most_words.min(SHORT_TABLE))
        };
        let window = window(editor, slot, slices.get(index), reach.bytes);
        let words = window.map_or(0, |window| window.lanes * editor.words(window.element));
        // The rest of the alloca moves into registers too.
        let all_words = window.map_or(0, |window| {
            let bytes = u64::from(window.lanes) * editor.module.types.size(window.element);
            words + ((slot.size - bytes) / 4) as u32
        });
        let fits = words <= most_words && all_words <= words_left;
        words_left -= if fits { all_words } else { 0 };
        windows.push(window.filter(|_| fits));
    }
    if windows.iter().all(Option::is_none) {
        return false;
    }
    let mut lanes: InstTable<Option<Value>> = InstTable::new(&editor.body, None);
    editor.rewrite(|editor, inst| {
        let pointer = address_operand(editor.body[inst].op)
            .map_or(inst.into(), |index| editor.operand(inst, index));
        let Some(place) = uses.place(pointer).filter(|place| place.offset == VARIABLE) else {
            return Step::Keep;
        };
        let Some(window) = windows[place.slot as usize] else {
            return Step::Keep;
        };
        if let Some(lane) = lanes.of(pointer).flatten() {
            return window.access(editor, inst, uses.slots[place.slot as usize].alloca, lane);
        }
        let base = editor.operand(inst, 0);
        let known = lanes.of(base).flatten();
        let base_offset = uses
            .place(base)
            .filter(|_| known.is_none())
            .map_or(0, |base| i64::from(base.offset) - window.start as i64);
        lanes[inst] = Some(window.lane_of(editor, inst, known, base_offset));
        Step::Keep
    });
    true
}

/// What the variable accesses of a slot may touch.
struct Reach {
    bytes: Range<u64>,
    is_written: bool,
}

fn reaches(editor: &Editor, uses: &Uses) -> Vec<Reach> {
    let mut reaches: Vec<_> = uses
        .slots
        .iter()
        .map(|slot| Reach {
            bytes: slot.size..0,
            is_written: false,
        })
        .collect();
    let spans = spans(editor, uses, |slot| slot.usage == Usage::Indexed);
    for span in spans.iter().filter(|span| span.is_variable) {
        let Reach { bytes, is_written } = &mut reaches[span.slot as usize];
        *bytes = bytes.start.min(span.bytes.start)..bytes.end.max(span.bytes.end);
        *is_written |= matches!(editor.body[span.access].op, Op::Store(_));
    }
    reaches
}

/// The narrowest scalar of the variable accesses is the element. Each of them must be a few whole lanes.
fn window(editor: &Editor, slot: &Slot, slices: &[Slice], reach: Range<u64>) -> Option<Window> {
    let types = &editor.module.types;
    let variable = slices
        .iter()
        .filter(|slice| slice.start == VARIABLE && slot.usage == Usage::Indexed);
    let scalars = variable
        .clone()
        .filter_map(|slice| Some(types.scalar(slice.ty?)));
    let element = scalars.min_by_key(|&ty| types.size(ty))?;
    let size = types.size(element);
    let is_lanes = |slice: &Slice| {
        let bytes = u64::from(slice.size);
        let is_dense = |ty| {
            u64::from(types.value_type(ty).bits()) == 8 * bytes
                && types.value_type(ty).element_bits() >= 8
        };
        slice.ty.is_some_and(is_dense)
            && bytes.is_multiple_of(size)
            && bytes <= MOST_ACCESSED_LANES * size
    };
    let is_element =
        matches!(size, 1 | 2 | 4 | 8) && u64::from(types.value_type(element).bits()) == 8 * size;
    if !is_element || slot.stride.bytes() < size || !variable.clone().all(is_lanes) {
        return None;
    }
    let (mut first, mut end) = (reach.start / size, reach.end / size);
    // The legalizer indexes whole words of bytes faster.
    if size == 1 && end > first + 4 && end.next_multiple_of(4) <= slot.size {
        (first, end) = (first & !3, end.next_multiple_of(4));
    }
    (first < end).then(|| Window {
        start: first * size,
        element,
        lanes: (end - first) as u32,
    })
}

impl Window {
    /// The lane that an address computation leads to, from its base's lane or its base's offset in the window.
    fn lane_of(
        self,
        editor: &mut Editor,
        inst: InstId,
        base: Option<Value>,
        base_offset: i64,
    ) -> Value {
        let size = editor.module.types.size(self.element);
        let mut terms = SmallVec::<[_; 4]>::new();
        let offset = editor.split_offset(inst, |index, scale| terms.push((index, scale / size)));
        let start = editor.int(TypeId::I32, offset.wrapping_add(base_offset) / size as i64);
        let start = base.map_or(start, |base| editor.binary(BinaryOp::Add, base, start));
        terms.into_iter().fold(start, |sum, (index, scale)| {
            let index = editor.resize(CastOp::SExt, index, TypeId::I32);
            let term = editor.binary_with(BinaryOp::Mul, index, scale as i64);
            editor.binary(BinaryOp::Add, term, sum)
        })
    }

    /// Replaces a load or a store of the lanes from `first` on.
    fn access(self, editor: &mut Editor, inst: InstId, alloca: InstId, first: Value) -> Step {
        let is_load = matches!(editor.body[inst].op, Op::Load(_));
        let ty = editor.type_of(if is_load {
            inst.into()
        } else {
            editor.operand(inst, 0)
        });
        let types = &mut editor.module.types;
        let count = (types.store_size(ty) / types.size(self.element)) as u32;
        let [vector, accessed] = [self.lanes, count].map(|lanes| types.vector(self.element, lanes));
        let (address, access) = (
            editor.advance_by(alloca.into(), self.start),
            Access::plain(Align::ONE),
        );
        let mut whole = editor.load(vector, address, access);
        let lane = |editor: &mut Editor, index: u32| {
            editor.binary_with(BinaryOp::Add, first, index.into())
        };
        if is_load {
            let read = |editor: &mut Editor, index| {
                let lane = lane(editor, index);
                editor.emit(Op::ExtractElement, self.element, &[whole, lane])
            };
            let value = match count {
                1 => read(editor, 0),
                _ => (0..count).fold(editor.undef(accessed), |value, index| {
                    let element = read(editor, index);
                    editor.insert_element(value, element, index)
                }),
            };
            return Step::Replace(editor.reinterpret(value, ty));
        }
        let value = editor.reinterpret(
            editor.operand(inst, 0),
            if count == 1 { self.element } else { accessed },
        );
        for index in 0..count {
            let element = if count == 1 {
                value
            } else {
                editor.extract_element(value, index)
            };
            let lane = lane(editor, index);
            whole = editor.emit(Op::InsertElement, vector, &[whole, element, lane]);
        }
        editor.store(whole, address, access);
        Step::Remove
    }
}
