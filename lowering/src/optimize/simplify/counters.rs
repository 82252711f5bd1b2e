//! The phis of a loop's header: their facts and bounds, and counters that are equal or needlessly wide.

use smallvec::SmallVec;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Loop;
use warpwave_core::ir::{BinaryOp, CastOp, Flags, InstId, IntPredicate, Op, Value};

use super::Simplifier;
use crate::optimize::induction::{Counter, Progress, Step, Test};

/// How far the facts of a value that comes round a loop are worked out ahead of the walk.
const LOOKAHEAD: u32 = 3;

/// What the tests of the current loop prove.
pub(super) type Proofs = SmallVec<[(Test, Progress); 2]>;

impl Simplifier<'_, '_> {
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

    pub(super) fn facts_of_counter(&self, counter: &Counter, proofs: &Proofs) -> Facts {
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

    /// A counter that cannot wrap stays on one side of its start. It is within a bound if its start and each next value are.
    pub(super) fn bound_counter(&mut self, counter: &Counter, proofs: &Proofs) {
        for (test, progress) in proofs
            .iter()
            .filter(|(test, _)| test.counter.phi == counter.phi)
        {
            if let Some(order) = progress.order {
                self.note_order(counter.phi, order, counter.start);
                self.flag_step(test, order);
            }
            if test.offset.is_none() && test.is_bound_invariant && self.starts_within(test) {
                self.note_order(counter.phi, test.predicate, test.bound);
            }
        }
    }

    /// The step of such a counter does not wrap either, if it is tested or only taken once the test has held.
    fn flag_step(&mut self, test: &Test, order: IntPredicate) -> Option<()> {
        let Counter { phi, next, .. } = test.counter;
        let (own, _) = self.as_binary(next, BinaryOp::Add)?;
        let home = self.home(next);
        let follows_test = home != test.block && self.flow.dominates(test.block, home);
        let flag = match order {
            IntPredicate::Uge => Flags::NO_UNSIGNED_WRAP,
            IntPredicate::Sge | IntPredicate::Sle => Flags::NO_SIGNED_WRAP,
            _ => return None,
        };
        if self.latest(own) == phi.into() && (test.offset.is_none() || follows_test) {
            self.body[next.as_inst()?].flags |= flag;
        }
        Some(())
    }

    fn starts_within(&self, test: &Test) -> bool {
        let [start, bound] = [test.counter.start, test.bound].map(|end| self.facts_in_loop(end));
        let outcome = start
            .compare(test.predicate, bound)
            .or_else(|| self.implied(test.predicate, test.counter.start, test.bound));
        outcome == Some(true) && self.keeps_its_flags(test.bound)
    }

    /// A bound `n + c` tells of `n` only if it has not wrapped into poison. The loop may be left before it is tested.
    fn keeps_its_flags(&self, bound: Value) -> bool {
        let Some((x, y, flags)) = self.as_sum(bound) else {
            return true;
        };
        let [x, y] = [x, y].map(|addend| self.facts_in_loop(addend));
        let (_, proven) = Facts::arithmetic(warpwave_core::dag::Op::Add, Flags::empty(), x, y);
        let was_tested = self.orders_of(bound).next().is_some();
        was_tested || proven.contains(flags) && self.as_binary(bound, BinaryOp::Add).is_some()
    }

    /// Guesses that the phi stays between zero and its start, or failing that not negative, and tries to prove it.
    pub(super) fn facts_of_recurrence(&self, phi: InstId, around: &Loop) -> Option<Facts> {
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
    pub(super) fn twin_of(&self, counter: &Counter, earlier: &[Counter]) -> Option<Value> {
        let is_twin = |other: &&Counter| {
            let is_sound = self
                .flags_of(counter.next)
                .contains(self.flags_of(other.next))
                && counter.flags.contains(other.flags);
            (other.start, other.step) == (counter.start, counter.step) && is_sound
        };
        earlier.iter().find(is_twin).map(|twin| twin.phi.into())
    }

    /// How a counter can be had from one of the target's width, if its values fit that.
    pub(super) fn narrowing_of(&self, counter: &Counter) -> Option<CastOp> {
        let facts = self.facts(counter.phi.into())?;
        let is_wide = facts.width() > self.context.costs.word_bits
            && self.address_space(counter.start).is_none();
        // No flag could say that an unsigned word falls without a wrap, and addresses need to know.
        let falls = matches!(counter.step, Step::Constant(..0));
        let stays_plain = !falls || facts.signed_width() <= self.context.costs.word_bits;
        self.extension_from_word(facts)
            .filter(|_| is_wide && stays_plain)
    }

    /// The low word of a counter counts by itself.
    pub(super) fn narrow_counter(&mut self, counter: &Counter, extension: CastOp, around: &Loop) {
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
        // A word's facts cannot hold an unsigned range that passes the sign bit.
        extended
            .as_inst()
            .inspect(|&inst| self.set_facts(inst, wide));
        self.supersede(counter.phi, extended);
        // The loop's tests are yet to be seen on the new counter.
        self.analyses.is_unfinished = true;
    }
}
