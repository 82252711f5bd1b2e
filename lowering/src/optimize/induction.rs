//! A loop's counters, the tests that end it, and what follows from them.
//!
//! ```text
//! preheader:  start = ...
//! header:     i    = phi [start, preheader], [next, latch]     a Counter
//!             next = i + step
//!             if !(i + offset < bound) goto exit               a Test, in a block that every iteration passes
//! latch:      goto header
//! ```
//!
//! The back edge is only taken if the test held, so `i + offset` was below the bound's greatest value. If one more step
//! from there cannot wrap, `i` only rises: it stays between `start` and that step, and the number of steps is bounded.
//! A counter that falls is the same in a mirror.

use smallvec::SmallVec;
use warpwave_core::facts::Facts;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::{BinaryOp, BlockId, Flags, InstId, IntPredicate, Op, Value};

use crate::edit::Editor;

/// How many constant steps are added up, and how many blocks are searched for tests.
const LONGEST_CHAIN: usize = 64;
const MOST_TESTS: usize = 4;

pub(super) const NO_WRAP: Flags = Flags::NO_SIGNED_WRAP.union(Flags::NO_UNSIGNED_WRAP);

/// A phi of a header to which each iteration adds a step. It is an integer or a pointer of at most 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: InstId,
    pub start: Value,
    pub next: Value,
    pub step: Step,
    /// The wrap flags that all additions on the way have.
    pub flags: Flags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Constant(i64),
    /// A value from outside the loop, times a factor.
    Invariant(Value, i64),
}

/// The loop goes on while `counter + offset` compares with the bound.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub block: BlockId,
    pub counter: Counter,
    pub tested: Value,
    /// `None` if the test is of the counter's next value.
    pub offset: Option<i64>,
    pub predicate: IntPredicate,
    pub bound: Value,
    pub is_bound_invariant: bool,
    /// The wrap flags of the counter and the offset.
    flags: Flags,
}

/// What a test proves.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    /// How often the back edge is taken at most.
    pub most_repeats: u64,
    /// Whether the test fails after exactly that many, unless the loop is left elsewhere.
    pub is_exact: bool,
    /// Of the counter.
    pub range: Facts,
    /// How the counter compares with its start, unless it is poison.
    pub order: Option<IntPredicate>,
}

impl Editor<'_> {
    /// The two addends and the wrap flags of an addition, which an `or` of different bits is too.
    #[inline]
    pub(super) fn as_sum(&self, value: Value) -> Option<(Value, Value, Flags)> {
        let inst = value.as_inst()?;
        let flags = match self.body[inst].op {
            Op::Binary(BinaryOp::Add) => self.body[inst].flags & NO_WRAP,
            Op::Binary(BinaryOp::Or) if self.body[inst].flags.contains(Flags::DISJOINT) => NO_WRAP,
            _ => return None,
        };
        Some((self.operand(inst, 0), self.operand(inst, 1), flags))
    }

    /// Takes constant steps off a word: what is left, their sum, and the wrap flags that hold for adding that.
    fn without_constants(&self, mut value: Value) -> (Value, i64, Flags) {
        let (mut total, mut flags) = (0i64, NO_WRAP);
        for _ in 0..LONGEST_CHAIN {
            value = self.latest(value);
            let step = match (self.as_sum(value), value.as_inst()) {
                (Some((rest, step, own)), _) => {
                    self.signed(self.latest(step)).map(|step| (rest, step, own))
                }
                (_, Some(gep)) if matches!(self.body[gep].op, Op::GetElementPtr(_)) => self
                    .constant_offset(gep)
                    .map(|step| (self.operand(gep, 0), step, Flags::empty())),
                _ => None,
            };
            // Small steps of one sign add up without a wrap of their own.
            let fits = |step: i64| {
                let sum = i128::from(total) + i128::from(step);
                total == 0
                    || (step < 0) == (total < 0)
                        && sum.unsigned_abs() >> (self.bits(value) - 1) == 0
            };
            let Some((rest, step, own)) = step.filter(|&(_, step, _)| fits(step)) else {
                break;
            };
            (value, total) = (rest, total + step);
            flags &= own;
        }
        (self.latest(value), total, flags)
    }

    pub(super) fn is_invariant(&self, value: Value, around: &Loop) -> bool {
        !around.contains(self.home(value))
    }

    pub(super) fn counter(&self, value: Value, around: &Loop) -> Option<Counter> {
        let phi = value
            .as_inst()
            .filter(|&phi| self.body[phi].op.is_phi() && self.home(value) == around.header)?;
        self.word_width(value)?;
        let next = self.latest(self.incoming(phi, around.latch));
        let (step, flags) = match self.without_constants(next) {
            (rest, step, flags) if rest == value && step != 0 => (Step::Constant(step), flags),
            _ => self.variable_step(value, next, around)?,
        };
        let start = self.latest(self.incoming(phi, around.preheader));
        Some(Counter {
            phi,
            start,
            next,
            step,
            flags,
        })
    }

    fn variable_step(&self, phi: Value, next: Value, around: &Loop) -> Option<(Step, Flags)> {
        let inst = next.as_inst()?;
        let &[left, right] = self.body.operands(inst) else {
            return None;
        };
        let (left, right) = (self.latest(left), self.latest(right));
        let flags = self.body[inst].flags;
        let (step, factor, flags) = match self.body[inst].op {
            Op::Binary(BinaryOp::Add) if left == phi => (right, 1, flags & NO_WRAP),
            Op::Binary(BinaryOp::Add) if right == phi => (left, 1, flags & NO_WRAP),
            Op::Binary(BinaryOp::Sub) if left == phi => (right, -1, flags & Flags::NO_SIGNED_WRAP),
            Op::GetElementPtr(ty) if left == phi => (
                right,
                self.module.types.size(ty).try_into().ok()?,
                Flags::empty(),
            ),
            _ => return None,
        };
        let is_usable = self.is_invariant(step, around) && self.word_width(step).is_some();
        is_usable.then_some((Step::Invariant(step, factor), flags))
    }

    /// The successors of a block that ends in a way out of the loop: the one inside, and the one outside.
    pub(super) fn exit_of(&self, block: BlockId, around: &Loop) -> Option<(BlockId, BlockId)> {
        match *self.body.successors(block) {
            [first, second] if !around.contains(second) && around.contains(first) => {
                Some((first, second))
            }
            [first, second] if !around.contains(first) && around.contains(second) => {
                Some((second, first))
            }
            _ => None,
        }
    }

    /// The blocks with a way out that each iteration passes once, from the latch upwards.
    pub(super) fn unavoidable_exits(
        &self,
        flow: &Flow,
        around: &Loop,
    ) -> impl Iterator<Item = BlockId> {
        let above =
            |&block: &BlockId| (block != around.header).then(|| flow.dominators.parent(block));
        std::iter::successors(Some(around.latch), above)
            .take(LONGEST_CHAIN)
            .filter(|&block| {
                flow.loops.around(block) == Some(around) && self.exit_of(block, around).is_some()
            })
    }

    pub(super) fn tests(&self, flow: &Flow, around: &Loop) -> SmallVec<[Test; MOST_TESTS]> {
        let mut tests = SmallVec::new();
        for block in self.unavoidable_exits(flow, around).take(MOST_TESTS) {
            let stays_if = around.contains(self.body.successors(block)[0]);
            self.find_tests(
                self.operand(self.body.terminator(block), 0),
                stays_if,
                block,
                around,
                &mut tests,
                MOST_TESTS,
            );
        }
        tests
    }

    /// The loop only goes on if `condition` is `stays_if`. So must both parts of a conjunction.
    fn find_tests(
        &self,
        condition: Value,
        stays_if: bool,
        block: BlockId,
        around: &Loop,
        tests: &mut SmallVec<[Test; MOST_TESTS]>,
        depth: usize,
    ) {
        let condition = self.latest(condition);
        if let Some(parts) = self.parts_of(condition, stays_if).filter(|_| depth > 0) {
            return parts
                .into_iter()
                .for_each(|part| self.find_tests(part, stays_if, block, around, tests, depth - 1));
        }
        let Some((Op::ICmp(predicate), &[left, right])) = self.definition(condition) else {
            return;
        };
        let predicate = if stays_if {
            predicate
        } else {
            predicate.inverse()
        };
        let test = |tested: Value, predicate, bound: Value| {
            let (tested, bound) = (self.latest(tested), self.latest(bound));
            let (rest, offset, flags) = self.without_constants(tested);
            let stepped = || {
                let operands = self.body.operands(tested.as_inst()?).iter().take(2);
                operands
                    .filter_map(|&operand| self.counter(self.latest(operand), around))
                    .find(|counter| counter.next == tested)
            };
            let counter = self.counter(rest, around).or_else(stepped)?;
            let is_next = counter.next == tested || counter.step == Step::Constant(offset);
            Some(Test {
                block,
                counter,
                tested,
                offset: (!is_next).then_some(offset),
                predicate,
                bound,
                is_bound_invariant: self.is_invariant(bound, around),
                flags: if counter.next == tested {
                    counter.flags
                } else {
                    counter.flags & flags
                },
            })
        };
        tests.extend(
            test(left, predicate, right).or_else(|| test(right, predicate.swapped(), left)),
        );
    }

    /// The two conditions that both equal `outcome` if this one does: those of a true `&&`, or of a false `||`.
    pub(super) fn parts_of(&self, condition: Value, outcome: bool) -> Option<[Value; 2]> {
        let is = |value, bit: bool| self.unsigned(value) == Some(bit.into());
        match self.definition(condition)? {
            (Op::Binary(BinaryOp::And), &[left, right]) if outcome => Some([left, right]),
            (Op::Binary(BinaryOp::Or), &[left, right]) if !outcome => Some([left, right]),
            (Op::Select, &[left, right, otherwise]) if outcome && is(otherwise, false) => {
                Some([left, right])
            }
            (Op::Select, &[left, then, right]) if !outcome && is(then, true) => Some([left, right]),
            _ => None,
        }
    }
}

impl Step {
    /// The least and the greatest step, and how many low bits are zero in each.
    pub(super) fn bounds(self, facts: impl Fn(Value) -> Facts) -> (i128, i128, u32) {
        match self {
            Step::Constant(step) => (step.into(), step.into(), step.trailing_zeros()),
            Step::Invariant(value, factor) => {
                let facts = facts(value);
                let (least, most) = facts.range(true);
                let ends = [least, most].map(|end| end * i128::from(factor));
                (
                    ends[0].min(ends[1]),
                    ends[0].max(ends[1]),
                    facts.trailing_zeros() + factor.trailing_zeros(),
                )
            }
        }
    }
}

impl Test {
    /// `facts` tells what holds of a word throughout the loop.
    pub(super) fn progress(
        &self,
        editor: &Editor,
        facts: impl Fn(Value) -> Facts,
    ) -> Option<Progress> {
        let (start, step) = (facts(self.counter.start), self.counter.step.bounds(&facts));
        let between = |start, bound| {
            let in_reading = |is_signed| self.progress_in(is_signed, start, step, bound);
            match self.predicate {
                IntPredicate::Eq => None,
                IntPredicate::Ne => in_reading(true).or_else(|| in_reading(false)),
                predicate => in_reading(predicate.is_signed()),
            }
        };
        let relative = self
            .offsets(editor)
            .and_then(|[start, bound]| between(start, bound));
        let unknown = Facts::unknown(start.width());
        if editor.address_space(self.bound).is_some() {
            return Some(Progress {
                range: unknown,
                order: None,
                ..relative?
            });
        }
        let absolute = between(start, facts(self.bound));
        let mut progress = relative.or(absolute)?;
        progress.range = absolute.map_or(unknown, |absolute| absolute.range);
        progress.order = absolute.and_then(|absolute| absolute.order);
        progress.range.excludes_poison |= relative.is_some()
            || matches!(self.counter.step, Step::Invariant(step, _) if facts(step).excludes_poison);
        Some(progress)
    }

    /// The start and the bound as offsets from a value that they share, if only their distance matters.
    fn offsets(&self, editor: &Editor) -> Option<[Facts; 2]> {
        let (ends, width) = ([self.counter.start, self.bound], editor.bits(self.bound));
        let [(base, first, flags), (other, last, other_flags)] =
            ends.map(|end| editor.without_constants(end));
        let flags = self.flags & flags & other_flags;
        let is_ordered = if self.predicate.is_signed() {
            flags.contains(Flags::NO_SIGNED_WRAP)
        } else {
            flags.contains(Flags::NO_UNSIGNED_WRAP) && first >= 0 && last >= 0
        };
        let is_relative = base == other && (self.predicate == IntPredicate::Ne || is_ordered);
        (is_relative && self.is_bound_invariant).then(|| {
            [first, last].map(|offset| Facts::between(width, offset.into(), offset.into()))
        })
    }

    fn progress_in(
        &self,
        is_signed: bool,
        start: Facts,
        step: (i128, i128, u32),
        bound: Facts,
    ) -> Option<Progress> {
        let falls = step.1 < 0;
        let mirror = |(least, most): (i128, i128)| {
            if falls {
                (-most, -least)
            } else {
                (least, most)
            }
        };
        let (least_step, most_step) =
            Some(mirror((step.0, step.1))).filter(|&(least, _)| least > 0)?;
        let (first, last_start) = mirror(start.range(is_signed));
        let (least_bound, most_bound) = mirror(bound.range(is_signed));
        let (floor, ceiling) = mirror(Facts::unknown(start.width()).range(is_signed));
        let (least_offset, most_offset) = self.offset.map_or((least_step, most_step), |offset| {
            mirror((offset.into(), offset.into()))
        });
        let own_zeros = start.trailing_zeros().min(step.2).min(63);
        let zeros = own_zeros.min(self.offset.map_or(64, i64::trailing_zeros));
        let is_fixed = first == last_start && least_step == most_step && least_bound == most_bound;

        let predicate = if falls {
            self.predicate.swapped()
        } else {
            self.predicate
        };
        let last_passing = match predicate.unsigned() {
            IntPredicate::Ult => most_bound - 1,
            IntPredicate::Ule => most_bound,
            // The counter must meet the bound, and not step over it.
            IntPredicate::Ne => {
                let divides_all =
                    most_step == 1 << step.2.min(63) && zeros.min(bound.trailing_zeros()) >= step.2;
                let divides = is_fixed && (most_bound - first - most_offset) % most_step == 0;
                let meets = (self.is_bound_invariant || is_fixed)
                    && least_step == most_step
                    && (divides_all || divides);
                if !meets || last_start + most_offset > least_bound {
                    return None;
                }
                most_bound - most_step
            }
            _ => return None,
        };
        let last_passing = last_passing >> zeros << zeros;
        let greatest = match self.offset {
            None => last_passing,
            Some(_) => last_passing - least_offset + most_step,
        };
        let greatest = (greatest >> own_zeros << own_zeros).max(last_start);
        let cannot_wrap = first + least_offset >= floor && greatest + most_offset.max(0) <= ceiling;
        let flag = if is_signed {
            Flags::NO_SIGNED_WRAP
        } else {
            Flags::NO_UNSIGNED_WRAP
        };
        // With `nuw`, a step of "-1" is a huge rise.
        let may_trust_flag =
            self.flags.contains(flag) && (is_signed || !falls && least_offset >= 0);
        if !cannot_wrap && !may_trust_flag {
            return None;
        }
        let distance = last_passing - first - least_offset;
        let most_repeats = u64::try_from(distance.div_euclid(least_step).max(-1) + 1).ok()?;
        let (least, most) = mirror((first, greatest.min(ceiling)));
        // Branching on poison is undefined, so a next value that was tested has not wrapped.
        let rests_on_flags = !cannot_wrap && self.offset.is_some();
        let order = if falls {
            IntPredicate::Sle
        } else {
            IntPredicate::Sge
        };
        Some(Progress {
            order: Some(if is_signed { order } else { order.unsigned() }),
            most_repeats,
            is_exact: is_fixed,
            range: Facts::between(start.width(), least, most)
                .unless_poison(start.excludes_poison || rests_on_flags),
        })
    }
}
