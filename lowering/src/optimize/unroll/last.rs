//! Runs only the last iteration of a loop that changes nothing but its phis, if formulas give their values there.
//!
//! After `k` repeats, in wrapping arithmetic:
//!
//! ```text
//! i += step                          start + k * step
//! s += t, with t linear in counters  start + k * t(0) + k * (k - 1) / 2 * (t(1) - t(0))
//! ```
//!
//! `k` follows from the test: that of a counter, or of a word that loses a bit in each iteration.

use std::cmp::Ordering;

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub};
use warpwave_core::ir::{CastOp, InstId, IntPredicate, Intrinsic, Op, TypeId, Value};

use super::count::{count_passing, distance_type, moved, moved_by, only_test, step_to_bound};
use crate::edit::{Change, Editor, Effects};
use crate::optimize::induction::{Counter, Step, Test};

/// How many operations deep the term of a sum may be.
const DEEPEST_TERM: u32 = 4;

/// What ends the loop.
enum Ending {
    Count(Test, i64),
    /// `do x &= x - 1 while (x != 0)`
    NoBitLeft(InstId),
    Halving(Halving),
}

/// `do x >>= 1 while (x >= 1 << floor)`
struct Halving {
    phi: InstId,
    shift: BinaryOp,
    /// Whether the test is of the shifted value, and not of the phi.
    tests_next: bool,
    is_signed: bool,
    floor: u32,
}

enum Recurrence {
    Counter(Counter),
    /// The phi, whether it adds or subtracts, and its term.
    Sum(InstId, BinaryOp, Value),
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let (flow, mut has_changed) = (editor.flow(), false);
    for around in flow.loops.iter() {
        let Some((ending, recurrences)) = solve(editor, &flow, around) else {
            continue;
        };
        let branch = editor.body.terminator(around.latch);
        editor.origin = editor.body[branch].origin;
        let last_values = editor.before_terminator(around.preheader, |editor| {
            let (repeats, word) = ending.emit(editor, around);
            let values = (recurrences.iter()).map(|phi| phi.after(editor, repeats, around));
            values.chain(word).collect::<Vec<_>>()
        });
        for (phi, value) in last_values {
            editor.set_incoming(phi, around.preheader, value);
        }
        let (_, exit) = editor
            .exit_of(around.latch, around)
            .expect("the latch has the test");
        editor.turn_into_jump(branch, exit);
        has_changed = true;
    }
    Ok(Change::Blocks.when(has_changed))
}

fn solve(
    editor: &Editor,
    flow: &Flow,
    around: &Loop,
) -> Option<(Ending, SmallVec<[Recurrence; 4]>)> {
    let only_computes = |inst: InstId| {
        matches!(editor.body[inst].op, Op::Phi | Op::Branch)
            || Effects::LOAD.contains(editor.effects(inst))
    };
    if around.header != around.latch || !editor.insts_in(around.blocks()).all(only_computes) {
        return None;
    }
    let by_bits = Ending::by_bits(editor, around);
    let word = by_bits.as_ref().map(|&(word, _)| word);
    let others = (editor.body.phis(around.header)).filter(|&phi| Some(phi) != word);
    let recurrences = others
        .map(|phi| Recurrence::of(editor, phi, around))
        .collect::<Option<_>>()?;
    let ending = match by_bits {
        Some((_, ending)) => ending,
        None => Ending::by_count(editor, flow, around)?,
    };
    Some((ending, recurrences))
}

impl Ending {
    fn by_count(editor: &Editor, flow: &Flow, around: &Loop) -> Option<Ending> {
        let test = only_test(editor, flow, around)?;
        let step = step_to_bound(&test)?;
        let meets_bound = matches!(step, 1 | -1) && !test.predicate.admits(Ordering::Equal);
        let facts = |word| editor.facts(word).expect("a counter is a word");
        (meets_bound || test.progress(editor, facts).is_some()).then_some(Ending::Count(test, step))
    }

    /// With the phi that loses its bits.
    fn by_bits(editor: &Editor, around: &Loop) -> Option<(InstId, Ending)> {
        use IntPredicate::{Ne, Sge, Sgt, Uge, Ugt};
        let branch = editor.body.terminator(around.latch);
        let (Op::ICmp(mut predicate), &[tested, bound]) =
            editor.definition(*editor.body.operands(branch).first()?)?
        else {
            return None;
        };
        if editor.exit_of(around.latch, around)?.0 != editor.body.targets(branch)[0] {
            predicate = predicate.inverse();
        }
        let least_passing = match (predicate, editor.signed(bound)?) {
            (Ne, 0) => 1,
            (Ugt | Sgt, bound @ 0..) => bound.unsigned_abs() + 1,
            (Uge | Sge, bound @ 0..) => bound.unsigned_abs(),
            _ => return None,
        };
        let floor = (least_passing.is_power_of_two()).then(|| least_passing.ilog2())?;
        let next = |phi| editor.incoming(phi, around.latch);
        let phi = (editor.body.phis(around.header))
            .find(|&phi| tested == phi.into() || tested == next(phi))?;
        let (tests_next, is_signed) = (tested == next(phi), predicate.is_signed());
        let is_one_less = |value| {
            let sum = editor.as_sum(value);
            sum.is_some_and(|(x, c, _)| x == phi.into() && editor.signed(c) == Some(-1))
        };
        let ending = match editor.definition(next(phi))? {
            (Op::Binary(And), &[x, y])
                if (x == phi.into() && is_one_less(y) || y == phi.into() && is_one_less(x))
                    && (floor, tests_next, is_signed) == (0, true, false) =>
            {
                Ending::NoBitLeft(phi)
            }
            // The whole shift must stay below the width.
            (Op::Binary(shift @ (LShr | AShr)), &[x, amount])
                if (x, editor.unsigned(amount)) == (phi.into(), Some(1))
                    && (is_signed || shift == LShr && (tests_next || floor > 0)) =>
            {
                Ending::Halving(Halving {
                    phi,
                    shift,
                    tests_next,
                    is_signed,
                    floor,
                })
            }
            _ => return None,
        };
        Some((phi, ending))
    }

    /// How often the back edge is taken, and the last value of the phi that loses its bits.
    fn emit(&self, editor: &mut Editor, around: &Loop) -> (Value, Option<(InstId, Value)>) {
        match *self {
            Ending::Count(ref test, step) => {
                let first = moved_by(editor, test.counter.start, test.offset.unwrap_or(step));
                (count_passing(editor, test, first, step), None)
            }
            Ending::NoBitLeft(phi) => {
                let start = editor.incoming(phi, around.preheader);
                let less = editor.binary_with(Add, start, -1);
                let rest = editor.binary(And, start, less);
                let repeats = editor.intrinsic(Intrinsic::Ctpop, &[rest]);
                let upper = editor.binary_with(LShr, start, 1);
                let place = bit_length(editor, upper);
                let highest = editor.binary(LShr, start, place);
                (repeats, Some((phi, editor.binary(Shl, highest, place))))
            }
            Ending::Halving(ref word) => {
                let start = editor.incoming(word.phi, around.preheader);
                let mut first = editor.binary_with(word.shift, start, word.tests_next.into());
                if word.is_signed {
                    first = editor.intrinsic_with(Intrinsic::SMax, first, 0);
                }
                let above_floor = editor.binary_with(LShr, first, word.floor.into());
                let repeats = bit_length(editor, above_floor);
                let last = editor.binary(word.shift, start, repeats);
                (repeats, Some((word.phi, last)))
            }
        }
    }
}

fn bit_length(editor: &mut Editor, word: Value) -> Value {
    let is_zero_poison = editor.int(TypeId::I1, 0);
    let zeros = editor.intrinsic(Intrinsic::Ctlz, &[word, is_zero_poison]);
    editor.subtract_from(editor.bits(word).into(), zeros)
}

impl Recurrence {
    fn of(editor: &Editor, phi: InstId, around: &Loop) -> Option<Recurrence> {
        if let Some(counter) = editor.counter(phi.into(), around) {
            return Some(Recurrence::Counter(counter));
        }
        editor.word_width(phi.into())?;
        let (op, term) = match editor.definition(editor.incoming(phi, around.latch))? {
            (Op::Binary(op @ (Add | Sub)), &[own, term]) if own == phi.into() => (op, term),
            (Op::Binary(Add), &[term, own]) if own == phi.into() => (Add, term),
            _ => return None,
        };
        is_linear(editor, term, around, DEEPEST_TERM).then_some(Recurrence::Sum(phi, op, term))
    }

    /// The phi, and its value after so many repeats.
    fn after(&self, editor: &mut Editor, repeats: Value, around: &Loop) -> (InstId, Value) {
        match *self {
            Recurrence::Counter(counter) => (counter.phi, counted(editor, &counter, repeats)),
            Recurrence::Sum(phi, op, term) => {
                let [first, second] =
                    [0, 1].map(|repeats| term_after(editor, term, repeats, around));
                let rise = editor.binary(Sub, second, first);
                // The even one of `k` and `k - 1` is halved before the product can wrap.
                let half = editor.binary_with(LShr, repeats, 1);
                let less = editor.binary_with(Add, repeats, -1);
                let odd = editor.binary_with(Or, less, 1);
                let odd_rises = times(editor, odd, rise);
                let (rises, firsts) = (
                    times(editor, half, odd_rises),
                    times(editor, repeats, first),
                );
                let total = editor.binary(Add, firsts, rises);
                let start = editor.incoming(phi, around.preheader);
                (phi, editor.binary(op, start, total))
            }
        }
    }
}

fn counted(editor: &mut Editor, counter: &Counter, repeats: Value) -> Value {
    let ty = distance_type(editor, counter.start);
    let step = match counter.step {
        Step::Constant(step) => editor.int(ty, step),
        Step::Invariant(step, factor) => {
            let step = editor.resize(CastOp::SExt, step, ty);
            editor.binary_with(Mul, step, factor)
        }
    };
    let distance = times(editor, repeats, step);
    moved(editor, counter.start, distance)
}

/// A product that is 0 for a count of 0, even if the step is poison.
fn times(editor: &mut Editor, count: Value, step: Value) -> Value {
    let ty = editor.type_of(step);
    let count = editor.resize(CastOp::ZExt, count, ty);
    let step = editor.emit(Op::Freeze, ty, &[step]);
    editor.binary(Mul, count, step)
}

/// Whether a value changes by the same amount in every iteration.
fn is_linear(editor: &Editor, value: Value, around: &Loop, depth: u32) -> bool {
    let is_fixed = |value| editor.is_invariant(value, around);
    let is_linear = |value| depth > 0 && is_linear(editor, value, around, depth - 1);
    is_fixed(value)
        || match editor.definition(value) {
            Some((Op::Binary(Add | Sub), &[x, y])) => is_linear(x) && is_linear(y),
            Some((Op::Binary(Mul | Shl), &[x, y])) if is_fixed(y) => is_linear(x),
            Some((Op::Binary(Mul), &[x, y])) if is_fixed(x) => is_linear(y),
            Some((Op::Cast(CastOp::Trunc), &[x])) => is_linear(x),
            _ => editor.counter(value, around).is_some(),
        }
}

/// A copy of a linear value's arithmetic, without its flags, for one iteration.
fn term_after(editor: &mut Editor, value: Value, repeats: i64, around: &Loop) -> Value {
    let Some(inst) = (value.as_inst()).filter(|_| !editor.is_invariant(value, around)) else {
        return value;
    };
    if let Some(counter) = editor.counter(value, around) {
        let repeats = editor.int_like(value, repeats);
        return counted(editor, &counter, repeats);
    }
    let mut operands = SmallVec::<[Value; 2]>::from_slice(editor.body.operands(inst));
    for operand in &mut operands {
        *operand = term_after(editor, *operand, repeats, around);
    }
    editor.emit(editor.body[inst].op, editor.body[inst].ty, &operands)
}
