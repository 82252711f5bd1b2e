//! Unrolls an innermost loop by a factor. Its only way out is a test of a counter at its latch.
//!
//! If the factor divides a constant number of iterations, all but the last copy lose their test. Otherwise such a loop
//! runs as many iterations as are certain, and the original runs the remainder:
//!
//! ```text
//! preheader:  bulk = iterations & -factor          main:  A A A A
//!             if bulk == 0 goto original                  if tested != start + bulk * step goto main
//!                                                         if the original's test holds goto original, else exit
//! ```

use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::BinaryOp::{And, Mul};
use warpwave_core::ir::address_space::{GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{BlockId, IntPredicate, Op, Unroll};
use warpwave_core::target::IntrinsicKind;

use super::MOST_HINTED_SIZE;
use super::count::{count_passing, moved, moved_by, only_test, step_to_bound};
use crate::edit::{Change, Copier, Editor};
use crate::optimize::induction::{Step, Test};

/// The largest factor that the source has not asked for: with a constant number of iterations, and with a remainder.
const MOST_CONSTANT_FACTOR: u32 = 32;
const MOST_RUNTIME_FACTOR: u32 = 8;

/// The test and the branch, which are not copied.
const OVERHEAD: u32 = 3;
/// Counting the iterations, and the two tests around the main loop.
const REMAINDER_OVERHEAD: u32 = 10;
/// In bytes.
const WIDEST_ACCESS: i64 = 16;

struct Plan<'a> {
    around: &'a Loop,
    factor: u32,
    has_remainder: bool,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let percent = u64::from(editor.context.costs.runtime_growth_percent);
    let mut room = editor.analyses.survey.size as u64 * percent / 100;
    let mut plans: Vec<_> = flow
        .loops
        .iter()
        .filter_map(|around| plan(editor, &flow, around, &mut room))
        .collect();
    plans.retain(|plan| {
        editor.may_grow_by(editor.length_of_blocks(plan.around.blocks()) * plan.factor as usize)
    });
    if plans.is_empty() {
        return Ok(Change::Nothing);
    }
    editor.demote(
        plans
            .iter()
            .map(|plan| plan.around.header..=plan.around.latch),
    );
    let mut copier = Copier::default();
    for Plan {
        around,
        factor,
        has_remainder,
    } in plans
    {
        editor.body.blocks[around.header].unroll = Unroll::Never;
        editor.origin = editor.body[editor.body.terminator(around.latch)].origin;
        if !has_remainder {
            repeat_body(editor, around.header, around.latch, factor, &mut copier);
            continue;
        }
        // Demotion may have put loads in the place of its start and its bound, so the test is read anew.
        if let Some(test) = only_test(editor, &flow, around)
            && let Some(step) = countable_step(editor, &test)
        {
            unroll_with_remainder(editor, around, factor, (test, step), &mut copier);
        }
    }
    Ok(Change::Blocks)
}

/// `room` is what loops of unknown length may still add.
fn plan<'a>(editor: &Editor, flow: &Flow, around: &'a Loop, room: &mut u64) -> Option<Plan<'a>> {
    let hint = editor.body.blocks[around.header].unroll;
    if !around.is_innermost || hint == Unroll::Never {
        return None;
    }
    let test = only_test(editor, flow, around)?;
    let costs = &editor.context.costs;
    let size = editor
        .size_of_blocks(around.blocks())
        .saturating_sub(OVERHEAD)
        .max(1);
    let has_loads = has_loads_to_overlap(editor, around);
    let merging = merging_factor(editor, around);
    let most = |limit: u32, wanted: u32, most_factor: u32| match hint {
        Unroll::Count(count) => u32::from(count).min(MOST_HINTED_SIZE / size),
        Unroll::Wanted => (costs.unroll_size.max(limit) / size).min(most_factor),
        _ => {
            let plain = limit.saturating_sub(OVERHEAD) / size;
            // Accesses that merge, and a second iteration's loads beside the first's, are worth twice the size.
            plain.max(wanted.min(2 * plain)).min(most_factor)
        }
    };

    let progress = test.progress(editor, |word| {
        editor.facts(word).expect("a counter is a word")
    });
    let most_trips = progress.map_or(u64::MAX, |progress| progress.most_repeats.saturating_add(1));
    let is_exact = progress.is_some_and(|progress| progress.is_exact);
    let most_constant = most(
        costs.partial_unroll_size,
        merging.max(1 + u32::from(has_loads)),
        MOST_CONSTANT_FACTOR,
    );
    // Among the divisors, a multiple of four or two merges accesses best.
    let divisors =
        (2..=most_constant).filter(|&factor| is_exact && most_trips.is_multiple_of(factor.into()));
    if let Some(factor) = divisors.max_by_key(|&factor| {
        (
            hint == Unroll::Unspecified && factor.is_multiple_of(4),
            factor,
        )
    }) {
        return Some(Plan {
            around,
            factor,
            has_remainder: false,
        });
    }

    let limit = if is_exact {
        costs.partial_unroll_size
    } else {
        costs.runtime_unroll_size
    };
    let factor = 1
        << most(limit, merging, MOST_RUNTIME_FACTOR)
            .checked_ilog2()
            .filter(|&log2| log2 > 0)?;
    countable_step(editor, &test)?;
    // Lanes with different remainders would no longer meet in the same copy.
    let is_convergent = editor
        .insts_in(around.blocks())
        .any(|inst| editor.is_convergent(inst));
    // A remainder costs code and a few tests, which only such loads make up for.
    let is_wanted = hint != Unroll::Unspecified || has_loads;
    if most_trips < 2 * u64::from(factor) || !is_wanted || is_convergent {
        return None;
    }
    if !is_exact
        && hint == Unroll::Unspecified
        && !loads_from(editor, around, |space| space == SHARED)
    {
        *room = room.checked_sub((factor * size + REMAINDER_OVERHEAD).into())?;
    }
    Some(Plan {
        around,
        factor,
        has_remainder: true,
    })
}

fn loads_from(editor: &Editor, around: &Loop, is_wanted: impl Fn(u32) -> bool) -> bool {
    editor
        .insts_in(around.blocks())
        .any(|inst| match editor.body[inst].op {
            Op::Load(_) => editor
                .address_space(editor.operand(inst, 0))
                .is_some_and(&is_wanted),
            _ => editor.intrinsic_kind(inst) == IntrinsicKind::Load && is_wanted(GLOBAL),
        })
}

/// Whether the loads of several iterations could start together. Those of the stack mostly hit the cache anyway.
fn has_loads_to_overlap(editor: &Editor, around: &Loop) -> bool {
    loads_from(editor, around, |space| space != PRIVATE)
        && editor
            .insts_in(around.blocks())
            .filter_map(|inst| editor.body[inst].op.access())
            .all(|access| access.is_simple())
}

/// How many iterations it takes for the slowest pointer of a loop to pass as many bytes as one access can move.
fn merging_factor(editor: &Editor, around: &Loop) -> u32 {
    let pointers = editor
        .body
        .phis(around.header)
        .filter(|&phi| editor.address_space(phi.into()).is_some());
    let factors = pointers.filter_map(|phi| match editor.counter(phi.into(), around)?.step {
        Step::Constant(bytes @ 1..) => Some((WIDEST_ACCESS / bytes) as u32),
        _ => None,
    });
    factors.max().unwrap_or(1)
}

/// The step of a counter whose iterations a subtraction and a shift can count.
fn countable_step(editor: &Editor, test: &Test) -> Option<i64> {
    step_to_bound(test).filter(|step| {
        let size = step.unsigned_abs();
        size.is_power_of_two() && size.ilog2() + MOST_HINTED_SIZE.ilog2() < editor.bits(test.bound)
    })
}

/// Chains `factor - 1` copies of a loop's body behind it. Returns the last one's latch, which alone keeps its test.
fn repeat_body(
    editor: &mut Editor,
    header: BlockId,
    latch: BlockId,
    factor: u32,
    copier: &mut Copier,
) -> BlockId {
    let mut links = Vec::new();
    let mut last = latch;
    for _ in 1..factor {
        links.push((last, copier.peel(editor, header..=latch, last)));
        last = copier.block(latch);
    }
    for (from, to) in links {
        editor.turn_into_jump(editor.body.terminator(from), to);
    }
    last
}

fn unroll_with_remainder(
    editor: &mut Editor,
    around: &Loop,
    factor: u32,
    (test, step): (Test, i64),
    copier: &mut Copier,
) {
    let (_, exit) = editor
        .exit_of(around.latch, around)
        .expect("the latch has the test");
    let (has_bulk, end) = editor.before_terminator(around.preheader, |editor| {
        // A test of another value than the next is that of a counter which starts elsewhere.
        let start = test.offset.map_or(test.counter.start, |offset| {
            moved_by(editor, test.counter.start, offset.wrapping_sub(step))
        });
        let iterations = count_passing(editor, &test, start, step);
        let bulk = editor.binary_with(And, iterations, -i64::from(factor));
        let travel = editor.binary_with(Mul, bulk, step);
        let end = moved(editor, start, travel);
        (editor.icmp_with(IntPredicate::Ne, bulk, 0), end)
    });
    let header = copier.copy_loop(editor, around.header..=around.latch, around.preheader);
    let (latch, tested) = (copier.block(around.latch), copier.value(test.tested));
    let last = repeat_body(editor, header, latch, factor, copier);
    let tested = copier.value(tested);

    editor.body.blocks[around.preheader].insts.pop();
    editor.move_to(around.preheader);
    editor.branch(has_bulk, header, around.header);

    // The last copy's own test moves behind the main loop, and chooses between the remainder and the exit.
    let own_test = editor.body.blocks[last]
        .insts
        .pop()
        .expect("a block has a terminator");
    editor.move_to(last);
    let after = editor.new_block();
    let goes_on = editor.icmp(IntPredicate::Ne, tested, end);
    editor.branch(goes_on, header, after);
    editor.body.blocks[after].insts.push(own_test);
    editor.redirect(after, header, around.header);
    editor.rename_phi_sources(exit, |from| if from == last { after } else { from });
    for (original, copy) in editor
        .phis_of(around.header)
        .into_iter()
        .zip(editor.phis_of(header))
    {
        editor.set_incoming(original, after, editor.incoming(copy, last));
    }
}
