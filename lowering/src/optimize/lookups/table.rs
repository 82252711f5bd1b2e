//! Constants for neighbouring values of an integer, computed from the integer clamped to those values.
//!
//! The entries either lie on a line, or are the fields of one word: 7, 3, 9, 1 is `0x1937 >> 4 * index & 15`.

use warpwave_core::ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, TypeId, Value};

use super::steps::Piece;
use crate::edit::Editor;

/// Fields of one bit fill the widest word with so many.
const MOST_ENTRIES: u64 = 64;

pub(super) struct Table {
    /// The subjects of the first and of the last entry.
    first: i64,
    last: i64,
    /// Whether a subject below the first takes the last entry, as with a default case. Otherwise it takes the nearest.
    wraps: bool,
    entries: Entries,
    /// A default that does not fit the other entries, and is selected in place of the last.
    misfit: Option<Value>,
}

/// An entry's bits are `base + step * n`, where `n` is its field, or without fields its index.
struct Entries {
    base: i64,
    step: i64,
    fields: Option<Fields>,
}

#[derive(Clone, Copy)]
struct Fields {
    word: u64,
    width: u32,
}

impl Table {
    /// The pieces cover the subject's range in ascending order.
    pub(super) fn new(editor: &Editor, pieces: &[Piece<Value>]) -> Option<Table> {
        let [below, .., above] = pieces else {
            return None;
        };
        let wraps = below.outcome == above.outcome;
        let (first, last) = (below.high + i64::from(wraps), above.low);
        if last.abs_diff(first) >= MOST_ENTRIES || editor.address_space(below.outcome).is_some() {
            return None;
        }
        let entry = |subject| {
            editor.signed(pieces[pieces.partition_point(|piece| piece.high < subject)].outcome)
        };
        let up_to = |last| Entries::new(&(first..=last).map(entry).collect::<Option<Vec<_>>>()?);
        let (entries, misfit) = match up_to(last) {
            None if wraps => (up_to(last - 1)?, Some(above.outcome)),
            entries => (entries?, None),
        };
        Some(Table {
            first,
            last,
            wraps,
            entries,
            misfit,
        })
    }

    pub(super) fn emit(&self, editor: &mut Editor, subject: Value, ty: TypeId) -> Value {
        let last_index = self.last - self.first;
        if !self.wraps {
            let raised = editor.intrinsic_with(Intrinsic::SMax, subject, self.first);
            let clamped = editor.intrinsic_with(Intrinsic::SMin, raised, self.last);
            let index = editor.binary_with(BinaryOp::Sub, clamped, self.first);
            return self.entries.emit(editor, index, last_index + 1, ty);
        }
        let offset = editor.binary_with(BinaryOp::Sub, subject, self.first);
        let Some(misfit) = self.misfit else {
            let index = editor.intrinsic_with(Intrinsic::UMin, offset, last_index);
            return self.entries.emit(editor, index, last_index + 1, ty);
        };
        let entry = self.entries.emit(editor, offset, last_index, ty);
        let is_inside = editor.icmp_with(IntPredicate::Ult, offset, last_index);
        editor.select(is_inside, entry, misfit)
    }
}

impl Entries {
    fn new(numbers: &[i64]) -> Option<Entries> {
        let &[base, second] = numbers.first_chunk()?;
        let (step, fields) = (second.wrapping_sub(base), None);
        let is_linear = |pair: &[i64]| pair[0].wrapping_add(step) == pair[1];
        if numbers.windows(2).all(is_linear) {
            return Some(Entries { base, step, fields });
        }
        // Without a base, if the fields are no wider for that.
        [0, *numbers.iter().min()?]
            .into_iter()
            .filter_map(|base| Entries::packed(numbers, base))
            .min_by_key(|entries| entries.fields.map(|fields| fields.width))
    }

    /// The distances from `base`, in steps of the power of two that they share, if they fit one word.
    fn packed(numbers: &[i64], base: i64) -> Option<Entries> {
        let distances = || {
            numbers
                .iter()
                .map(|number| number.wrapping_sub(base) as u64)
        };
        let all_bits = distances().fold(0, |all, distance| all | distance);
        let zeros = all_bits.trailing_zeros();
        let width = all_bits.checked_ilog2()? + 1 - zeros;
        (numbers.len() as u32 * width <= 64).then(|| {
            let word = distances().rfold(0, |word, distance| word << width | distance >> zeros);
            Entries {
                base,
                step: 1 << zeros,
                fields: Some(Fields { word, width }),
            }
        })
    }

    /// An index from `count` on may give poison.
    fn emit(&self, editor: &mut Editor, index: Value, count: i64, ty: TypeId) -> Value {
        let steps = match self.fields {
            None => index,
            Some(Fields { word, width }) => {
                let is_short = count * i64::from(width) <= 32;
                let word_type = if is_short { TypeId::I32 } else { TypeId::I64 };
                let index = editor.resize(CastOp::ZExt, index, TypeId::I32);
                let place = editor.binary_with(BinaryOp::Mul, index, width.into());
                let place = editor.resize(CastOp::ZExt, place, word_type);
                let word = editor.int(word_type, word as i64);
                let shifted = editor.binary(BinaryOp::LShr, word, place);
                editor.binary_with(BinaryOp::And, shifted, (1 << width) - 1)
            }
        };
        let bits = editor.module.types.value_type(ty).bits();
        let integer_type = editor.module.types.int(bits);
        let steps = editor.resize(CastOp::ZExt, steps, integer_type);
        let distance = editor.binary_with(BinaryOp::Mul, steps, self.step);
        let entry = editor.binary_with(BinaryOp::Add, distance, self.base);
        editor.cast(CastOp::BitCast, entry, ty)
    }
}
