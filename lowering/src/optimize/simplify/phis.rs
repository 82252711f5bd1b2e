//! Phis: those that are one value, the facts of the others, and counters that are equal or needlessly wide.

use smallvec::SmallVec;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Loop;
use warpwave_core::ir::{BinaryOp, BlockId, CastOp, Constant, Flags, InstId, Op, TypeId, Value};

use super::Simplifier;
use crate::edit::Change;
use crate::optimize::induction::{Counter, NO_WRAP, Progress, Step, Test};

/// How far the facts of a value that comes round a loop are worked out ahead of the walk.
const LOOKAHEAD: u32 = 3;

/// How many counters of one loop are compared with each other, and with how many of its other phis.
const MOST_COUNTERS: usize = 8;
const MOST_FOLLOWERS: usize = 256;

/// The phis that were made for blocks which the walk has entered before. They go there in the end.
#[derive(Default)]
pub(super) struct NewPhis(Vec<(BlockId, InstId)>);

/// What the tests of the current loop prove.
pub(super) type Proofs = SmallVec<[(Test, Progress); 2]>;

impl Simplifier<'_, '_> {
    pub(super) fn visit_phis(&mut self, phis: &[InstId], proofs: &Proofs) {
        if phis.is_empty() {
            return;
        }
        let around = self.flow.loops.headed_by(self.block());

        let mut counters = SmallVec::<[Counter; MOST_COUNTERS]>::new();
        // What replaces these is made of other instructions, which must follow all phis.
        let (mut aggregates, mut wide_counters, mut leaders) = (Vec::new(), Vec::new(), Vec::new());
        let mut extended = Vec::new();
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
            } else if let Some(source) =
                around.and_then(|around| self.extended_counter(phi, phis, around))
            {
                extended.push((phi, source));
                continue;
            }
            let counter = around.and_then(|around| self.counter(phi.into(), around));
            let facts = match (counter, around) {
                (Some(counter), _) => Some(self.facts_of_counter(&counter, proofs)),
                (_, Some(around)) => self.facts_of_recurrence(phi, around),
                _ => self.facts_of_join(phi),
            };
            facts.inspect(|&facts| self.set_facts(phi, facts));
            if let Some(lead) =
                counter.and_then(|counter| self.follower_of(&counter, phis, around?))
            {
                leaders.push((phi, lead));
                continue;
            }
            let twin = || self.twin_of(&counter?, &counters);
            if let Some(value) = twin()
                .or_else(|| self.constant_phi(phi))
                .or_else(|| self.number(phi))
            {
                self.supersede(phi, value);
                continue;
            }
            self.append(phi);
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
        for (phi, (follower, step, flags)) in leaders {
            self.origin = self.body[phi].origin;
            let next = self.make_with(BinaryOp::Add, self.latest(follower.into()), step, flags);
            self.supersede(phi, next);
            self.analyses.is_unfinished = true;
        }
        for (counter, extension) in wide_counters {
            self.narrow_counter(&counter, extension, around.expect("a counter has a loop"));
        }
        for (phi, (extension, counter)) in extended {
            self.origin = self.body[phi].origin;
            let wide = self.make_cast(extension, self.latest(counter.into()), self.body[phi].ty);
            self.supersede(phi, wide);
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

    /// What holds throughout the current loop. A value that the loop computes has no facts yet.
    fn facts_in_loop(&self, word: Value) -> Facts {
        self.facts_here(word)
            .expect("counters and their bounds are words")
    }

    /// Nothing, unless the current block is a header.
    pub(super) fn prove_progress(&self) -> Proofs {
        let Some(around) = self.flow.loops.headed_by(self.block()) else {
            return Proofs::new();
        };
        let progress =
            |test: Test| Some((test, test.progress(self, |word| self.facts_in_loop(word))?));
        self.tests(self.flow, around)
            .into_iter()
            .filter_map(progress)
            .collect()
    }

    fn facts_of_counter(&self, counter: &Counter, proofs: &Proofs) -> Facts {
        let start = self.facts_in_loop(counter.start);
        let width = start.width();
        let (least_step, most_step, step_zeros) =
            counter.step.bounds(|word| self.facts_in_loop(word));
        let is_step_poison = matches!(counter.step, Step::Invariant(step, _) if self.facts_in_loop(step).excludes_poison);
        let mut facts = Facts::aligned(width, start.trailing_zeros().min(step_zeros))
            .unless_poison(start.excludes_poison || is_step_poison);
        if self.address_space(counter.start).is_some() {
            return facts;
        }
        let (least, most) = start.range(true);
        for (test, progress) in proofs {
            let travel = |step: i128| step.saturating_mul(progress.most_repeats.into());
            let reach = Facts::between(
                width,
                least.saturating_add(travel(least_step.min(0))),
                most.saturating_add(travel(most_step.max(0))),
            );
            facts = facts.and(reach.unless_poison(progress.range.excludes_poison));
            if test.counter.phi == counter.phi {
                facts = facts.and(progress.range);
            }
        }
        // Without a wrap it moves one way only.
        let (floor, ceiling) = Facts::unknown(width).range(true);
        let side = match counter.flags.contains(Flags::NO_SIGNED_WRAP) {
            true if least_step >= 0 && facts.range(true).0 < least => (least, ceiling),
            true if most_step <= 0 && facts.range(true).1 > most => (floor, most),
            _ => return facts,
        };
        facts.and(Facts::between(width, side.0, side.1).unless_poison(true))
    }

    /// Guesses that the phi stays between zero and its start, or failing that not negative, and tries to prove it.
    fn facts_of_recurrence(&self, phi: InstId, around: &Loop) -> Option<Facts> {
        let width = self.word_width(phi.into())?;
        let start = self.facts_here(self.incoming(phi, around.preheader))?;
        let anything = Facts::unknown(width);
        if start == anything {
            return None;
        }
        let next = self.incoming(phi, around.latch);
        let aligned = Facts::aligned(width, start.trailing_zeros());
        let guesses = [
            Facts::up_to(width, start.unsigned_range().1),
            Facts::up_to(width, anything.signed_range().1 as u64),
            aligned,
            anything,
        ];
        guesses.into_iter().find_map(|guess| {
            let all = start.or(self.facts_ahead(next, around, (phi, guess), LOOKAHEAD)?);
            all.implies(guess).then_some(all)
        })
    }

    fn facts_ahead(
        &self,
        value: Value,
        around: &Loop,
        guess: (InstId, Facts),
        depth: u32,
    ) -> Option<Facts> {
        let value = self.latest(value);
        let width = self.word_width(value)?;
        match value
            .as_inst()
            .filter(|_| !self.is_invariant(value, around))
        {
            None => self.facts_here(value),
            Some(inst) if inst == guess.0 => Some(guess.1),
            Some(inst) => {
                let operand = |operand| self.facts_ahead(operand, around, guess, depth - 1);
                let known = (depth > 0)
                    .then(|| self.derive_facts(inst, width, &operand))
                    .flatten();
                Some(known.map_or(Facts::unknown(width), |(facts, _)| facts))
            }
        }
    }

    /// An earlier counter with the same values, which is poison no sooner.
    fn twin_of(&self, counter: &Counter, earlier: &[Counter]) -> Option<Value> {
        let is_twin = |other: &&Counter| {
            let is_sound = self
                .flags_of(counter.next)
                .contains(self.flags_of(other.next))
                && counter.flags.contains(other.flags);
            (other.start, other.step) == (counter.start, counter.step) && is_sound
        };
        earlier.iter().find(is_twin).map(|twin| twin.phi.into())
    }

    /// The phi that is always one step behind a counter, which is then just its next value: that step, and its flags.
    /// Rotation leaves such a pair where a header took the step before its test.
    fn follower_of(
        &self,
        counter: &Counter,
        phis: &[InstId],
        around: &Loop,
    ) -> Option<(InstId, i64, Flags)> {
        let Step::Constant(step) = counter.step else {
            return None;
        };
        let follower = *phis
            .iter()
            .take(MOST_FOLLOWERS)
            .find(|&&phi| self.latest(self.incoming(phi, around.latch)) == counter.phi.into())?;
        let start = self.latest(self.incoming(follower, around.preheader));
        let first_flags = match (self.signed(start), self.signed(counter.start)) {
            (Some(first), Some(second))
                if first.checked_add(step) == Some(second)
                    && self.address_space(start).is_none() =>
            {
                if first >= 0 && step > 0 {
                    NO_WRAP
                } else {
                    Flags::NO_SIGNED_WRAP
                }
            }
            _ => {
                self.as_sum_with(counter.start)
                    .filter(|&(base, offset, _)| (base, offset) == (start, step))?
                    .2
            }
        };
        Some((follower, step, counter.flags & first_flags))
    }

    /// The counter that a phi extends on both its edges, and how. Rotation leaves such a pair where a header extended
    /// its counter for the test.
    fn extended_counter(
        &self,
        phi: InstId,
        phis: &[InstId],
        around: &Loop,
    ) -> Option<(CastOp, InstId)> {
        let entry = |phi, from| self.latest(self.incoming(phi, from));
        let (_, next) = self.as_cast(entry(phi, around.latch))?;
        let counter = *phis
            .iter()
            .take(MOST_FOLLOWERS)
            .find(|&&other| entry(other, around.latch) == self.latest(next))?;
        self.counter(counter.into(), around)
            .and(self.word_width(phi.into()))?;
        let holds = |extension| {
            [around.preheader, around.latch]
                .into_iter()
                .all(|from| self.extends(entry(phi, from), entry(counter, from), extension))
        };
        [CastOp::ZExt, CastOp::SExt]
            .into_iter()
            .find(|&extension| holds(extension))
            .zip(Some(counter))
    }

    fn extends(&self, wide: Value, narrow: Value, extension: CastOp) -> bool {
        match self.as_cast(wide) {
            Some((op, source)) => {
                let is_either =
                    op == CastOp::ZExt && self.flags_of(wide).contains(Flags::NON_NEGATIVE);
                self.latest(source) == narrow && (op == extension || is_either)
            }
            None => self.signed(wide).is_some_and(|number| {
                self.signed(narrow) == Some(number) && (number >= 0 || extension == CastOp::SExt)
            }),
        }
    }

    /// How a counter can be had from one of the target's width, if its values fit that.
    fn narrowing_of(&self, counter: &Counter) -> Option<CastOp> {
        let facts = self.facts(counter.phi.into())?;
        let is_wide = facts.width() > self.context.costs.word_bits
            && self.address_space(counter.start).is_none();
        self.extension_from_word(facts).filter(|_| is_wide)
    }

    /// The low word of a counter counts by itself.
    fn narrow_counter(&mut self, counter: &Counter, extension: CastOp, around: &Loop) {
        let word = self.word_type();
        self.origin = self.body[counter.phi].origin;
        let (start, step) = self.at_end_of(around.preheader, |walk| {
            let step = match counter.step {
                Step::Constant(step) => walk.int(word, step),
                Step::Invariant(step, factor) => {
                    let step = walk.make_cast(CastOp::Trunc, step, word);
                    walk.make_with(BinaryOp::Mul, step, factor, Flags::empty())
                }
            };
            (walk.make_cast(CastOp::Trunc, counter.start, word), step)
        });
        let phi = self.make_phi(around.header, word, &[]);
        let wide = self.facts_in_loop(counter.phi.into());
        let facts = Facts::of(
            warpwave_core::dag::Op::Truncate,
            self.context.costs.word_bits,
            Flags::empty(),
            |_| wide,
        );
        self.set_facts(phi, facts);
        let next = if around.latch == around.header {
            self.make_binary(BinaryOp::Add, phi.into(), step, Flags::empty())
        } else {
            // Rotation would copy a step that the header takes. The walk has yet to come to the latch.
            let next = self.create(Op::Binary(BinaryOp::Add), word, &[phi.into(), step]);
            self.set_home(next, around.latch);
            self.before_terminator(around.latch, |editor| editor.append(next));
            self.count_uses(&[phi.into(), step], 1);
            next.into()
        };
        self.set_phi_entries(phi, &[(around.preheader, start), (around.latch, next)]);
        self.count_uses(&[next], 1);
        let extended = self.make_cast(extension, phi.into(), self.body[counter.phi].ty);
        self.supersede(counter.phi, extended);
        // The loop's tests are yet to be seen on the new counter.
        self.analyses.is_unfinished = true;
    }
}
