//! What the walk knows of each word: its facts where it is defined, and the conditions on the way to the current block.

use warpwave_core::facts::Facts;
use warpwave_core::ir::{BlockId, Body, InstId, IntPredicate, Op, Value};

use super::Simplifier;
use crate::edit::{Change, InstTable};

/// How many of a value's latest conditions are looked at, and how deep a condition is taken apart.
const MOST_CONDITIONS: usize = 8;
const MOST_PARTS_DEPTH: u32 = 4;

const NONE: u32 = u32::MAX;

/// `value predicate other` holds from some point of `block` on, and in the blocks that it dominates.
#[derive(Clone, Copy)]
struct Condition {
    block: BlockId,
    predicate: IntPredicate,
    other: Value,
    /// Of the value, given this and the conditions before it.
    facts: Facts,
    /// The value's previous condition.
    previous: u32,
}

#[derive(Default)]
pub(super) struct Conditions {
    all: Vec<Condition>,
    latest: InstTable<u32>,
}

impl Conditions {
    pub(super) fn reset(&mut self, body: &Body) {
        self.all.clear();
        self.latest.reset(body, NONE);
    }
}

impl Simplifier<'_, '_> {
    pub(super) fn start_facts(&mut self) {
        let editor = &mut *self.editor;
        editor
            .analyses
            .facts
            .reset(&editor.body, editor.analyses.survey.size);
        editor.body.phi_facts.clear();
        for parameter in editor.parameters() {
            let stated = editor
                .function()
                .attributes
                .param(parameter.as_u32() as usize);
            let facts = match (
                editor.word_width(parameter.into()),
                stated.align,
                stated.range,
            ) {
                (Some(width), Some(align), _) => Facts::aligned(width, align.log2()),
                (Some(width), _, Some([first, end])) => {
                    Facts::between(width, first.into(), (end - 1).into())
                }
                _ => continue,
            };
            editor
                .analyses
                .facts
                .set(parameter, facts.unless_poison(true));
        }
    }

    pub(super) fn set_facts(&mut self, inst: InstId, facts: Facts) {
        self.analyses.facts.set(inst, facts);
    }

    #[inline]
    fn conditions_in(&self, block: BlockId, value: Value) -> impl Iterator<Item = &Condition> {
        let at = |index: u32| self.conditions.all.get(index as usize);
        std::iter::successors(
            self.conditions.latest.of(value).and_then(at),
            move |condition| at(condition.previous),
        )
        .take(MOST_CONDITIONS)
        .filter(move |condition| self.flow.dominates(condition.block, block))
    }

    /// Of a word, in a block that the walk has reached.
    #[inline]
    pub(super) fn facts_in(&self, block: BlockId, value: Value) -> Option<Facts> {
        match self.conditions_in(block, value).next() {
            Some(condition) => Some(condition.facts),
            None => self.facts(value),
        }
    }

    #[inline]
    pub(super) fn facts_here(&self, value: Value) -> Option<Facts> {
        self.facts_in(self.block(), value)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.facts_here(value).is_some_and(Facts::is_non_negative)
    }

    /// Brings the operands up to date. One that the conditions pin down becomes a constant.
    #[inline]
    pub(super) fn refine_operands(&mut self, inst: InstId) {
        let mut has_condition = false;
        self.editor.resolve_operands_and(inst, |operand| {
            has_condition |= self.conditions.latest.of(operand).unwrap_or(NONE) != NONE;
        });
        if has_condition {
            self.pin_operands(inst);
        }
    }

    fn pin_operands(&mut self, inst: InstId) {
        for index in 0..self.body.operands(inst).len() {
            let operand = self.operand(inst, index);
            let known = self.conditions_in(self.block(), operand).next();
            // A pointer that equals another need not point into the same object.
            if let Some(bits) = known.and_then(|condition| condition.facts.as_constant())
                && self.address_space(operand).is_none()
            {
                self.body.operands_mut(inst)[index] = self.int_like(operand, bits as i64);
                self.note_change(Change::Instructions);
            }
        }
    }

    /// Each comparison with another value that a word is known to satisfy here.
    #[inline]
    pub(super) fn orders_of(&self, value: Value) -> impl Iterator<Item = (IntPredicate, Value)> {
        self.conditions_in(self.block(), value)
            .map(|known| (known.predicate, known.other))
    }

    /// Takes the operand that a select has chosen, if the way here tells which. So Rust unwraps an `Option<&T>`.
    #[inline]
    pub(super) fn refine_choice(&mut self, inst: InstId, index: usize) {
        for _ in 0..MOST_PARTS_DEPTH {
            let Some((Op::Select, &[condition, x, y])) = self.definition(self.operand(inst, index))
            else {
                return;
            };
            let Some(bit) = self.facts_here(condition).and_then(Facts::as_constant) else {
                return;
            };
            self.body.operands_mut(inst)[index] = if bit == 1 { x } else { y };
            self.note_change(Change::Instructions);
        }
    }

    /// Takes in the branch through which alone the current block is entered.
    pub(super) fn enter_conditions(&mut self) {
        let block = self.block();
        let mut entries = self
            .flow
            .predecessors(block)
            .iter()
            .filter(|&&from| from < block && self.is_taken(from, block));
        if let (Some(&from), None) = (entries.next(), entries.next())
            && let branch = self.body.terminator(from)
            && let &[condition] = self.body.operands(branch)
        {
            self.assume(
                condition,
                self.body.targets(branch)[0] == block,
                MOST_PARTS_DEPTH,
            );
        }
    }

    pub(super) fn visit_assumption(&mut self, inst: InstId) -> Option<Value> {
        let condition = self.operand(inst, 0);
        self.assume(condition, true, MOST_PARTS_DEPTH);
        condition.as_constant().map(Value::from)
    }

    fn assume(&mut self, condition: Value, outcome: bool, depth: u32) {
        let bit = self.int_like(condition, outcome.into());
        self.add_condition(condition, IntPredicate::Eq, bit);
        if depth == 0 {
            return;
        }
        if let Some(parts) = self.parts_of(condition, outcome) {
            parts
                .into_iter()
                .for_each(|part| self.assume(part, outcome, depth - 1));
        } else if let Some(inverse) = self.as_inverse(condition) {
            self.assume(inverse, !outcome, depth - 1);
        } else if let Some((Op::ICmp(predicate), &[x, y])) = self.definition(condition) {
            let predicate = if outcome {
                predicate
            } else {
                predicate.inverse()
            };
            self.add_condition(x, predicate, y);
            self.add_condition(y, predicate.swapped(), x);
        }
    }

    fn add_condition(&mut self, value: Value, predicate: IntPredicate, other: Value) -> Option<()> {
        let inst = value.as_inst()?;
        let facts = self
            .facts_here(value)?
            .given(predicate, self.facts_here(other)?);
        self.push_condition(inst, predicate, other, facts);
        Some(())
    }

    /// A comparison that holds unless `inst` is poison, and therefore adds nothing to its facts.
    pub(super) fn note_order(&mut self, inst: InstId, predicate: IntPredicate, other: Value) {
        if let Some(facts) = self.facts_here(inst.into()) {
            self.push_condition(inst, predicate, other, facts);
        }
    }

    fn push_condition(
        &mut self,
        inst: InstId,
        predicate: IntPredicate,
        other: Value,
        facts: Facts,
    ) {
        let condition = Condition {
            block: self.block(),
            predicate,
            other,
            facts,
            previous: self.conditions.latest.get(inst).unwrap_or(NONE),
        };
        self.conditions
            .latest
            .set_growing(inst, self.conditions.all.len() as u32, NONE);
        self.conditions.all.push(condition);
    }

    /// Records the facts of a word, and gives it the flags that they prove. Returns the constant that they make it.
    #[inline]
    pub(super) fn infer_facts(&mut self, inst: InstId) -> Option<Value> {
        let width = self.word_width(inst.into())?;
        let (facts, proven) =
            self.derive_facts(inst, width, &|operand| self.facts_here(operand))?;
        self.body[inst].flags |= proven;
        self.set_facts(inst, facts);
        let bits = facts
            .as_constant()
            .filter(|_| self.address_space(inst.into()).is_none())?;
        Some(self.int_like(inst.into(), bits as i64))
    }
}
