//! A step function of an integer, without a branch or a load.
//!
//! Few steps are a chain of selects. Many constants are a table, whose index is the integer clamped to the steps. The
//! entries of a table either lie on a line, or are the fields of one word: 7, 3, 9, 1 is `0x1937 >> 4 * index & 15`.

use warpwave_core::ir::{BinaryOp, CastOp, Intrinsic, TypeId, Value};

use crate::edit::Editor;

/// About how many instructions a table takes, its index included.
const TABLE_COST: u32 = 6;
/// Fields of one bit fill the widest word with so many.
const MOST_ENTRIES: u64 = 64;

/// The signed numbers from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Piece<T> {
    pub low: i64,
    pub high: i64,
    pub outcome: T,
}

pub(super) struct StepFunction {
    subject: Value,
    /// They cover the subject's range in ascending order, and neighbours differ.
    pieces: Vec<Piece<Value>>,
    /// The outcome of the most pieces, which needs no test.
    usual: Value,
    /// Present where it is cheaper than the selects.
    table: Option<Table>,
}

impl StepFunction {
    pub(super) fn new(
        editor: &Editor,
        subject: Value,
        pieces: impl Iterator<Item = Piece<Value>>,
    ) -> StepFunction {
        let mut pieces: Vec<_> = pieces.collect();
        pieces.dedup_by(|next, piece| {
            let is_same = next.outcome == piece.outcome;
            if is_same {
                piece.high = next.high;
            }
            is_same
        });
        let count = |&value: &Value| pieces.iter().filter(|it| it.outcome == value).count();
        let outcomes = pieces.iter().map(|piece| piece.outcome);
        let mut function = StepFunction {
            subject,
            usual: outcomes.max_by_key(count).expect("a range has a piece"),
            pieces,
            table: None,
        };
        if function.cost(editor) > TABLE_COST {
            function.table = Table::new(editor, &function.pieces);
        }
        function
    }

    fn unusual(&self) -> impl Iterator<Item = &Piece<Value>> {
        self.pieces.iter().filter(|it| it.outcome != self.usual)
    }

    /// In instructions.
    pub(super) fn cost(&self, editor: &Editor) -> u32 {
        let (selects, ty) = (self.unusual().count() as u32, editor.type_of(self.usual));
        match self.table {
            Some(_) => TABLE_COST,
            None if selects > 0 && editor.module.types.is_aggregate(ty) => u32::MAX,
            None => selects.saturating_mul(1 + editor.words(ty)),
        }
    }

    pub(super) fn emit(&self, editor: &mut Editor) -> Value {
        if let Some(table) = &self.table {
            return table.emit(editor, self.subject, editor.type_of(self.usual));
        }
        let bounds = (self.pieces[0].low, !self.pieces[0].low);
        self.unusual().fold(self.usual, |otherwise, piece| {
            let is_inside = editor.is_between(self.subject, (piece.low, piece.high), bounds);
            editor.select(is_inside, piece.outcome, otherwise)
        })
    }
}

struct Table {
    /// The subjects of the first and of the last entry.
    first: i64,
    last: i64,
    /// Whether a subject below the first takes the last entry, as with a default case. Otherwise it takes the nearest.
    wraps: bool,
    /// An entry's bits are `base + step * n`, where `n` is its field, or without fields its index.
    base: i64,
    step: i64,
    fields: Option<Fields>,
}

struct Fields {
    word: u64,
    width: u32,
}

impl Table {
    fn new(editor: &Editor, pieces: &[Piece<Value>]) -> Option<Table> {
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
        let entries: Vec<i64> = (first..=last).map(entry).collect::<Option<_>>()?;
        let step = entries[1].wrapping_sub(entries[0]);
        let is_linear = |pair: &[i64]| pair[0].wrapping_add(step) == pair[1];
        let (base, step, fields) = match entries.windows(2).all(is_linear) {
            true => (entries[0], step, None),
            false => {
                // Without a base, if the fields are no wider for that.
                let least = *entries.iter().min()?;
                let packed = |base| Fields::pack(&entries, base).map(|packed| (base, packed));
                let packings = [0, least].into_iter().filter_map(packed);
                let (base, (step, fields)) = packings.min_by_key(|(_, (_, it))| it.width)?;
                (base, step, Some(fields))
            }
        };
        Some(Table {
            first,
            last,
            wraps,
            base,
            step,
            fields,
        })
    }

    fn emit(&self, editor: &mut Editor, subject: Value, ty: TypeId) -> Value {
        let last_index = self.last - self.first;
        let index = if self.wraps {
            let offset = editor.binary_with(BinaryOp::Sub, subject, self.first);
            editor.intrinsic_with(Intrinsic::UMin, offset, last_index)
        } else {
            let raised = editor.intrinsic_with(Intrinsic::SMax, subject, self.first);
            let clamped = editor.intrinsic_with(Intrinsic::SMin, raised, self.last);
            editor.binary_with(BinaryOp::Sub, clamped, self.first)
        };
        let steps = match self.fields {
            None => index,
            Some(Fields { word, width }) => {
                let is_short = (last_index + 1) * i64::from(width) <= 32;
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

impl Fields {
    /// The entries' distances from `base`, in steps of the power of two that they share, if they fit one word.
    fn pack(entries: &[i64], base: i64) -> Option<(i64, Fields)> {
        let distances = || entries.iter().map(|entry| entry.wrapping_sub(base) as u64);
        let all_bits = distances().fold(0, |all, distance| all | distance);
        let zeros = all_bits.trailing_zeros();
        let width = all_bits.checked_ilog2()? + 1 - zeros;
        let word = || distances().rfold(0, |word, distance| word << width | distance >> zeros);
        (entries.len() as u32 * width <= 64).then(|| {
            let word = word();
            (1 << zeros, Fields { word, width })
        })
    }
}
