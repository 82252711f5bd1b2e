//! A step function of an integer, without a branch or a load.
//!
//! Few steps are a chain of selects, and many constants a [`Table`].

use warpwave_core::ir::Value;

use super::table::Table;
use crate::edit::Editor;

/// About how many instructions a table takes, its index included.
const TABLE_COST: u32 = 6;

/// The signed numbers from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Piece<T> {
    pub low: i64,
    pub high: i64,
    pub outcome: T,
}

pub(super) struct StepFunction {
    subject: Value,
    chain: Chain,
    /// Present where it is cheaper than the chain.
    table: Option<Table>,
}

impl StepFunction {
    /// The pieces are in ascending order. The function may give anything outside them.
    pub(super) fn new(
        editor: &Editor,
        subject: Value,
        pieces: impl Iterator<Item = Piece<Value>>,
    ) -> StepFunction {
        let mut pieces: Vec<_> = pieces.collect();
        pieces.dedup_by_key(|piece| piece.outcome);
        pieces[0].low = i64::MIN >> (64 - editor.bits(subject));
        let mut high = !pieces[0].low;
        for piece in pieces.iter_mut().rev() {
            (piece.high, high) = (high, piece.low.wrapping_sub(1));
        }
        let (exceptions, stairs) = (Chain::of_exceptions(&pieces), Chain::of_stairs(&pieces));
        let chain = std::cmp::min_by_key(exceptions, stairs, |chain| chain.cost(editor));
        let is_long = chain.cost(editor) > TABLE_COST;
        StepFunction {
            subject,
            chain,
            table: is_long.then(|| Table::new(editor, &pieces)).flatten(),
        }
    }

    /// In instructions.
    pub(super) fn cost(&self, editor: &Editor) -> u32 {
        match self.table {
            Some(_) => TABLE_COST,
            None => self.chain.cost(editor),
        }
    }

    pub(super) fn emit(&self, editor: &mut Editor) -> Value {
        match &self.table {
            Some(table) => table.emit(editor, self.subject, editor.type_of(self.chain.fallback)),
            None => self.chain.emit(editor, self.subject),
        }
    }
}

/// Selects, of which a later one overrides an earlier one.
struct Chain {
    fallback: Value,
    choices: Vec<Piece<Value>>,
    /// The subject's least value, whose complement is its greatest.
    least: i64,
}

impl Chain {
    /// Tests each piece that lacks the commonest outcome.
    fn of_exceptions(pieces: &[Piece<Value>]) -> Chain {
        let outcomes = || pieces.iter().map(|piece| piece.outcome);
        let count = |&value: &Value| outcomes().filter(|&other| other == value).count();
        let fallback = outcomes().max_by_key(count).expect("a range has a piece");
        let choices = pieces.iter().filter(|piece| piece.outcome != fallback);
        Chain {
            fallback,
            choices: choices.copied().collect(),
            least: pieces[0].low,
        }
    }

    /// Tests each upper end, from the highest down.
    fn of_stairs(pieces: &[Piece<Value>]) -> Chain {
        let (top, rest) = pieces.split_last().expect("a range has a piece");
        let low = pieces[0].low;
        let choices = rest.iter().rev().map(|&piece| Piece { low, ..piece });
        Chain {
            fallback: top.outcome,
            choices: choices.collect(),
            least: low,
        }
    }

    fn cost(&self, editor: &Editor) -> u32 {
        let ty = editor.type_of(self.fallback);
        if editor.module.types.is_aggregate(ty) && !self.choices.is_empty() {
            return u32::MAX;
        }
        let cost = |&Piece { low, high, .. }: &Piece<Value>| {
            let has_two_ends = self.least < low && low < high && high < !self.least;
            1 + u32::from(has_two_ends) + editor.words(ty)
        };
        self.choices.iter().map(cost).sum()
    }

    fn emit(&self, editor: &mut Editor, subject: Value) -> Value {
        let bounds = (self.least, !self.least);
        self.choices.iter().fold(self.fallback, |otherwise, piece| {
            let is_inside = editor.is_between(subject, (piece.low, piece.high), bounds);
            editor.select(is_inside, piece.outcome, otherwise)
        })
    }
}
