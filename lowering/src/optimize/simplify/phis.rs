//! Phis: those that are one value, and the facts of the others.

use smallvec::SmallVec;
use warpwave_core::facts::Facts;
use warpwave_core::ir::{BlockId, Constant, InstId, Op, TypeId, Value};

use super::Simplifier;
use super::counters::Proofs;
use super::restatements::Restatement;
use crate::edit::Change;
use crate::optimize::induction::Counter;

/// How many counters of one loop are compared with each other.
const MOST_COUNTERS: usize = 8;

/// The phis that were made for blocks which the walk has entered before. They go there in the end.
#[derive(Default)]
pub(super) struct NewPhis(Vec<(BlockId, InstId)>);

impl Simplifier<'_, '_> {
    pub(super) fn visit_phis(&mut self, phis: &[InstId], proofs: &Proofs) {
        if phis.is_empty() {
            return;
        }
        let around = self.flow.loops.headed_by(self.block());

        let mut counters = SmallVec::<[Counter; MOST_COUNTERS]>::new();
        // What replaces these is made of other instructions, which must follow all phis.
        let (mut aggregates, mut wide_counters) = (Vec::new(), Vec::new());
        let mut restated: Vec<(InstId, Restatement)> = Vec::new();
        for &phi in phis {
            self.resolve_operands(phi);
            if let Some(value) = self.only_value(phi, self.block()) {
                self.supersede(phi, value);
                self.note_change(Change::Blocks);
                continue;
            } else if self.editor.is_worth_splitting(
                self.editor.body[phi].ty,
                self.editor.body.operands(phi).len(),
            ) {
                aggregates.push(phi);
                continue;
            } else if let Some(found) =
                around.and_then(|around| self.restatement(phi, phis, around))
            {
                restated.push((phi, found));
                continue;
            }
            let counter = around.and_then(|around| self.counter(phi.into(), around));
            let facts = match (counter, around) {
                (Some(counter), _) => Some(self.facts_of_counter(&counter, proofs)),
                (_, Some(around)) => self.facts_of_recurrence(phi, around),
                _ => self.facts_of_join(phi),
            };
            facts.inspect(|&facts| self.set_facts(phi, facts));
            let twin = || self.twin_of(&counter?, &counters);
            if let Some(value) = twin()
                .or_else(|| self.constant_phi(phi))
                .or_else(|| self.number(phi))
            {
                self.supersede(phi, value);
                continue;
            }
            self.append(phi);
            counter.inspect(|counter| self.bound_counter(counter, proofs));
            counters.extend(counter.filter(|_| counters.len() < MOST_COUNTERS));
            wide_counters
                .extend(counter.and_then(|counter| Some((counter, self.narrowing_of(&counter)?))));
            if let Some(facts) = facts
                .filter(|facts| !facts.excludes_poison && self.address_space(phi.into()).is_none())
            {
                self.body.phi_facts.push((phi, facts));
            }
        }
        for phi in aggregates {
            self.origin = self.body[phi].origin;
            let whole = self.split_phi(phi);
            self.supersede(phi, whole);
        }
        for (counter, extension) in wide_counters {
            self.narrow_counter(&counter, extension, around.expect("a counter has a loop"));
        }
        for (phi, found) in restated {
            self.origin = self.body[phi].origin;
            let value = self.restate(&found);
            self.supersede(phi, value);
            self.analyses.is_unfinished = true;
        }
    }

    /// A header's phi may turn out to be one value once its loop is simplified.
    pub(super) fn revisit_phis(&mut self, header: BlockId) {
        for phi in self.phis_of(header) {
            if self.latest(phi.into()) == phi.into() {
                self.resolve_operands(phi);
                self.choose_for_next_iteration(phi, header);
                if let Some(value) = self.only_value(phi, header) {
                    self.supersede(phi, value);
                    self.analyses.is_unfinished = true;
                }
            }
        }
    }

    /// A loop that goes on has often decided the selects that feed its phis, as one over Rust's `a..=b` has.
    fn choose_for_next_iteration(&mut self, phi: InstId, header: BlockId) -> Option<()> {
        let entry = self
            .body
            .targets(phi)
            .iter()
            .position(|&from| from == self.block())?;
        let (Op::Select, &[condition, x, y]) = self.definition(self.operand(phi, entry))? else {
            return None;
        };
        let branch = self.body.terminator(self.block());
        let (&test, outcome) = (
            self.body.operands(branch).first()?,
            self.body.targets(branch)[0] == header,
        );
        let is_contrary = |side| self.unsigned(side) == Some((!outcome).into());
        let holds = match self.definition(test)? {
            _ if test == condition => outcome,
            (Op::Select, &[first, a, b])
                if first == condition && (is_contrary(a) || is_contrary(b)) =>
            {
                is_contrary(b)
            }
            _ => return None,
        };
        self.body.operands_mut(phi)[entry] = if holds { x } else { y };
        self.note_change(Change::Instructions);
        self.analyses.is_unfinished = true;
        Some(())
    }

    pub(super) fn finish_phis(&mut self) {
        self.editor.insert_at_starts(&mut self.new_phis.0);
        self.body.phi_facts.sort_unstable_by_key(|&(phi, _)| phi);
    }

    /// A new phi for a block that the walk has entered.
    pub(super) fn make_phi(
        &mut self,
        block: BlockId,
        ty: TypeId,
        entries: &[(BlockId, Value)],
    ) -> InstId {
        let phi = self.create(Op::Phi, ty, &[]);
        self.set_phi_entries(phi, entries);
        self.set_home(phi, block);
        self.new_phis.0.push((block, phi));
        phi
    }

    /// The value of a phi, if it is the same on every edge that can still be taken.
    fn only_value(&self, phi: InstId, block: BlockId) -> Option<Value> {
        let (mut defined, mut undefined) = (None, None);
        let entries = self
            .phi_entries(phi)
            .filter(|&(from, value)| value != phi.into() && self.is_taken(from, block));
        for (_, value) in entries {
            match self.constant(value) {
                Some(Constant::Poison) => undefined = undefined.or(Some(value)),
                Some(Constant::Undef) => undefined = Some(value),
                _ if *defined.get_or_insert(value) != value => return None,
                _ => {}
            }
        }
        match (defined, undefined) {
            // It must be there on the edges that brought nothing, and `undef` may not become poison.
            (Some(value), Some(nothing)) if value.as_inst().is_some() => {
                let is_there =
                    self.home(value) != block && self.flow.dominates(self.home(value), block);
                (is_there && self.constant(nothing) == Some(&Constant::Poison)).then_some(value)
            }
            _ => defined.or(undefined),
        }
    }

    fn constant_phi(&mut self, phi: InstId) -> Option<Value> {
        let bits = self
            .facts(phi.into())?
            .as_constant()
            .filter(|_| self.address_space(phi.into()).is_none())?;
        Some(self.int_like(phi.into(), bits as i64))
    }

    fn facts_of_join(&self, phi: InstId) -> Option<Facts> {
        self.word_width(phi.into())?;
        let block = self.block();
        let mut taken = self
            .phi_entries(phi)
            .filter(|&(from, _)| self.is_taken(from, block));
        let (from, first) = taken.next()?;
        taken.try_fold(self.facts_in(from, first)?, |facts, (from, value)| {
            Some(facts.or(self.facts_in(from, value)?))
        })
    }
}
