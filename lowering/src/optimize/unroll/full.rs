//! Unrolls a loop completely, by peeling off as many iterations as it can have.
//!
//! Every way out stays in each copy, so a loop may have several, and a bound on its iterations is enough. Simplification
//! then folds the tests. Of a nest, each run takes the innermost loop that qualifies.

use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::address_space::{GENERIC, GLOBAL, SHARED};
use warpwave_core::ir::{BlockId, InstId, Op, TypeId, Unroll, Value};

use super::MOST_HINTED_SIZE;
use crate::edit::{Change, Copier, Editor, Effects, InstTable};

/// How many iterations are tried out where no formula gives their number, and how many instructions are evaluated for each value.
const MOST_SIMULATED: u64 = 64;
const MOST_EVALUATED: u32 = 32;

/// A loop that may well end sooner is unrolled up to this many iterations.
const MOST_UNCERTAIN: u64 = 8;

/// The largest alloca that registers could hold, and the longest loop that is looked at.
const MOST_PRIVATE_BYTES: u64 = 2048;
const MOST_LENGTH: usize = 8192;

#[derive(Clone, Copy)]
struct Trips {
    most: u64,
    /// The block whose test holds in every iteration but the last, where it fails.
    exact_exit: Option<BlockId>,
    is_exact: bool,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut kinds = InstTable::new(&editor.body, Kind::Other);
    let mut chosen: Vec<(&Loop, Trips)> = Vec::new();
    let mut has_deleted = false;
    // The first header after the current one whose loop has changed.
    let mut changed = None;
    for around in flow.loops.iter().rev() {
        if changed.is_some_and(|inner| around.contains(inner)) {
            continue;
        }
        let Some(trips) = count_trips(editor, &flow, around) else {
            continue;
        };
        if delete_if_idle(editor, around) {
            has_deleted = true;
        } else if is_worthwhile(editor, around, trips, &mut kinds) {
            chosen.push((around, trips));
        } else {
            continue;
        }
        changed = Some(around.header);
    }
    if chosen.is_empty() {
        return Ok(Change::Blocks.when(has_deleted));
    }
    editor.demote(
        chosen
            .iter()
            .map(|(around, _)| around.header..=around.latch),
    );
    let copies = |(around, trips): &(&Loop, Trips)| {
        trips.most as usize * editor.insts_in(around.blocks()).count()
    };
    let copies: usize = chosen.iter().map(copies).sum();
    // The passes that follow add some more.
    editor.body.reserve(copies * 3 / 2);
    let mut copier = Copier::default();
    for (around, trips) in chosen.into_iter().rev() {
        unroll(editor, around, trips, &mut copier);
    }
    Ok(Change::Blocks)
}

fn count_trips(editor: &Editor, flow: &Flow, around: &Loop) -> Option<Trips> {
    let by_formula = editor.tests(flow, around).into_iter().filter_map(|test| {
        let progress = test.progress(editor, |word| {
            editor.facts(word).expect("a counter is a word")
        })?;
        let condition = editor.operand(editor.body.terminator(test.block), 0);
        let is_whole = matches!(editor.definition(condition), Some((Op::ICmp(_), _)));
        Some(Trips {
            most: progress.most_repeats.checked_add(1)?,
            exact_exit: (progress.is_exact && is_whole).then_some(test.block),
            is_exact: progress.is_exact,
        })
    });
    let best = by_formula.min_by_key(|trips| (trips.most, !trips.is_exact));
    best.or_else(|| {
        editor
            .unavoidable_exits(flow, around)
            .take(2)
            .find_map(|block| simulate(editor, around, block))
    })
}

/// Runs a test that depends only on constants and on phis that start as constants, such as `s >>= 1`.
fn simulate(editor: &Editor, around: &Loop, block: BlockId) -> Option<Trips> {
    fn evaluate(
        editor: &Editor,
        value: Value,
        phis: &[(InstId, u64)],
        budget: &mut u32,
    ) -> Option<u64> {
        let Some(inst) = value.as_inst() else {
            return editor.unsigned(value);
        };
        let known = phis
            .iter()
            .find(|&&(phi, _)| phi == inst)
            .map(|&(_, bits)| bits);
        known.or_else(|| {
            *budget = budget.checked_sub(1)?;
            editor
                .code()
                .evaluate(inst, |operand| evaluate(editor, operand, phis, budget))
        })
    }
    let start = |phi| {
        Some((
            phi,
            editor.unsigned(editor.incoming(phi, around.preheader))?,
        ))
    };
    let is_integer = |&phi: &InstId| {
        editor.value_type(phi.into()).is_int() && editor.address_space(phi.into()).is_none()
    };
    let mut phis: Vec<_> = editor
        .body
        .phis(around.header)
        .filter(is_integer)
        .filter_map(start)
        .take(8)
        .collect();
    let condition = editor.operand(editor.body.terminator(block), 0);
    let stays_if = u64::from(around.contains(editor.body.successors(block)[0]));
    for most in 1..=MOST_SIMULATED {
        if evaluate(editor, condition, &phis, &mut { MOST_EVALUATED })? != stays_if {
            return Some(Trips {
                most,
                exact_exit: Some(block),
                is_exact: true,
            });
        }
        let next = |&(phi, _): &(InstId, u64)| {
            Some((
                phi,
                evaluate(editor, editor.incoming(phi, around.latch), &phis, &mut {
                    MOST_EVALUATED
                })?,
            ))
        };
        phis = phis.iter().filter_map(next).collect();
    }
    None
}

/// Skips a loop that is known to end, has one way out, does nothing and leaves no value.
fn delete_if_idle(editor: &mut Editor, around: &Loop) -> bool {
    let insts = || editor.insts_in(around.blocks());
    let is_idle = |inst| {
        matches!(editor.body[inst].op, Op::Jump | Op::Branch)
            || !editor.effects(inst).contains(Effects::MUST_RUN)
    };
    if !around.is_innermost || !insts().all(is_idle) {
        return false;
    }
    let operands = insts().flat_map(|inst| editor.body.operands(inst));
    let inner_uses = operands
        .filter(|&&operand| !editor.is_invariant(operand, around))
        .count();
    let all_uses: u32 = insts().map(|inst| editor.use_count(inst.into())).sum();
    let exits: Vec<_> = around
        .blocks()
        .filter_map(|block| Some((block, editor.exit_of(block, around)?.1)))
        .collect();
    let (&[(last, after)], true) = (&exits[..], inner_uses == all_uses as usize) else {
        return false;
    };
    editor.redirect(around.preheader, around.header, after);
    editor.rename_phi_sources(
        after,
        |from| if from == last { around.preheader } else { from },
    );
    true
}

/// What unrolling makes of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A constant in each copy.
    Constant,
    /// Something invariant, give or take constants.
    Offset,
    Other,
}

/// Estimates the size of one copy, less what will fold, and holds all copies to the limit for what the loop indexes.
fn is_worthwhile(
    editor: &mut Editor,
    around: &Loop,
    trips: Trips,
    kinds: &mut InstTable<Kind>,
) -> bool {
    let costs = &editor.context.costs;
    let hint = editor.body.blocks[around.header].unroll;
    let mut limit = match hint {
        _ if trips.most == 1 => return true,
        Unroll::Never => return false,
        Unroll::Count(count) if u64::from(count) < trips.most => return false,
        Unroll::Count(_) | Unroll::Wanted if trips.is_exact || trips.most <= MOST_SIMULATED => {
            MOST_HINTED_SIZE
        }
        _ if !trips.is_exact && trips.most > MOST_UNCERTAIN => return false,
        // Copies of an inner loop gain nothing from each other.
        _ if !trips.is_exact && !around.is_innermost => 0,
        _ => costs.unroll_size,
    };
    if trips.most > MOST_HINTED_SIZE.into() || around.blocks().count() > MOST_LENGTH {
        return false;
    }
    let length = editor.length_of_blocks(around.blocks());
    if length > MOST_LENGTH {
        return false;
    }
    let mut size = 0;
    for inst in editor.insts_in(around.blocks()) {
        let kind_of = |value: Value| match value.as_inst() {
            None => Kind::Constant,
            Some(_) if editor.is_invariant(value, around) => Kind::Offset,
            Some(inst) => kinds[inst],
        };
        let operands = editor.body.operands(inst);
        let of_operands = operands
            .iter()
            .map(|&operand| kind_of(operand))
            .max()
            .unwrap_or(Kind::Offset);
        let (kind, is_free) = match editor.body[inst].op {
            Op::Phi if editor.home(inst.into()) == around.header => {
                let start = kind_of(editor.incoming(inst, around.preheader));
                let is_counter = editor.counter(inst.into(), around).is_some()
                    || start == Kind::Constant
                        && trips.exact_exit.is_some()
                        && steps_alone(editor, inst, around);
                (if is_counter { start } else { Kind::Other }, true)
            }
            Op::GetElementPtr(_) if of_operands < Kind::Other => {
                if operands[1..]
                    .iter()
                    .any(|&index| !editor.is_invariant(index, around))
                {
                    limit = limit.max(limit_for_indexing(
                        editor,
                        operands[0],
                        trips.is_exact && around.is_innermost,
                    ));
                }
                (of_operands, trips.is_exact)
            }
            Op::Load(access)
                if access.is_simple()
                    && of_operands == Kind::Constant
                    && editor.is_in_constant_variable(root_of(editor, operands[0])) =>
            {
                (Kind::Constant, true)
            }
            Op::Branch => (Kind::Other, of_operands == Kind::Constant),
            _ if editor.effects(inst).intersects(!Effects::MAY_FAULT) => (Kind::Other, false),
            _ => (of_operands, of_operands == Kind::Constant),
        };
        kinds[inst] = kind;
        size += if is_free {
            0
        } else {
            u64::from(editor.size_of(inst))
        };
    }
    size.max(1) * trips.most <= limit.into() && editor.may_grow_by(length * trips.most as usize)
}

/// Whether a phi's next value is one operation on itself and a constant.
fn steps_alone(editor: &Editor, phi: InstId, around: &Loop) -> bool {
    let next = editor.definition(editor.incoming(phi, around.latch));
    matches!(next, Some((Op::Binary(_), &[own, step])) if own == phi.into() && step.as_constant().is_some())
}

/// What a pointer is computed from.
fn root_of(editor: &Editor, pointer: Value) -> Value {
    let source = |&pointer: &Value| editor.pointer_sources(pointer.as_inst()?).first().copied();
    std::iter::successors(Some(pointer), source)
        .take(8)
        .last()
        .unwrap_or(pointer)
}

/// Constant indices move an alloca into registers, let accesses to shared memory merge, and in straight code
/// let global loads overlap.
fn limit_for_indexing(editor: &Editor, pointer: Value, is_straight: bool) -> u32 {
    let (root, costs) = (root_of(editor, pointer), &editor.context.costs);
    match editor.definition(root) {
        Some((Op::Alloca { element, .. }, _))
            if editor.module.types.size(element) <= MOST_PRIVATE_BYTES =>
        {
            costs.private_unroll_size
        }
        _ => match editor.address_space(root) {
            Some(SHARED) => costs.shared_unroll_size,
            Some(GENERIC | GLOBAL) if is_straight => costs.global_unroll_size,
            _ => 0,
        },
    }
}

fn unroll(editor: &mut Editor, around: &Loop, trips: Trips, copier: &mut Copier) {
    let mut from = around.preheader;
    for trip in 1..=trips.most {
        let entry = copier.peel(editor, around.header..=around.latch, from);
        editor.redirect(from, around.header, entry);
        from = copier.block(around.latch);
        if let Some(block) = trips.exact_exit {
            let side = editor
                .body
                .successors(block)
                .iter()
                .position(|&next| around.contains(next) != (trip == trips.most));
            let branch = editor.body.terminator(copier.block(block));
            editor.turn_into_jump(
                branch,
                editor.body.targets(branch)[side.expect("an exit has both sides")],
            );
        }
    }
    let nowhere = editor.new_block();
    editor.move_to(nowhere);
    editor.emit(Op::Unreachable, TypeId::VOID, &[]);
    editor.redirect(from, around.header, nowhere);
}
