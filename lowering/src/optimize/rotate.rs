//! Loop rotation: `while (c) A` becomes `if (c) do A while (c)`.
//!
//! The loop then has one branch for each iteration, its test is on the counter's next value, and its body is sure to
//! run once the loop is entered, which lets loads be hoisted.

use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::Value;

use super::if_conversion::speculation_cost;
use crate::edit::{Change, Copier, Editor};

/// The largest header that is copied, and the most work of a latch that also runs in the last iteration.
const MOST_HEADER_SIZE: u32 = 16;
const MOST_LATCH_SIZE: u32 = 4;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let (mut rotated, mut has_changed) = (Vec::new(), false);
    for around in flow.loops.iter() {
        if editor.exit_of(around.latch, around).is_some() {
            continue;
        }
        if may_rotate(editor, around)
            && editor.may_grow_by(editor.body.blocks[around.header].insts.len())
        {
            rotated.push(around);
        } else {
            has_changed |= absorb_latch(editor, &flow, around);
        }
    }
    if rotated.is_empty() {
        return Ok(Change::Blocks.when(has_changed));
    }
    for around in &rotated {
        hoist_invariants(editor, around);
    }
    editor.demote(rotated.iter().map(|around| around.header..=around.header));
    let mut copier = Copier::default();
    for around in rotated {
        let guard = copier.peel(editor, around.header..=around.header, around.preheader);
        editor.redirect(around.preheader, around.header, guard);
        let (new_header, _) = editor
            .exit_of(around.header, around)
            .expect("the header has a way out");
        editor.body.blocks[new_header].unroll =
            std::mem::take(&mut editor.body.blocks[around.header].unroll);
    }
    Ok(Change::Blocks)
}

/// A copy of an invariant would meet the original in a phi, which hides that it is one.
fn hoist_invariants(editor: &mut Editor, around: &Loop) {
    let mut insts = std::mem::take(&mut editor.body.blocks[around.header].insts);
    insts.retain(|&inst| {
        let is_invariant = |&operand: &Value| editor.is_invariant(operand, around);
        let is_hoisted = !editor.body[inst].op.is_phi()
            && !editor.body[inst].op.is_terminator()
            && editor.body.operands(inst).iter().all(is_invariant)
            && speculation_cost(editor, inst).is_some();
        if is_hoisted {
            editor.before_terminator(around.preheader, |editor| editor.append(inst));
            editor.set_home(inst, around.preheader);
        }
        !is_hoisted
    });
    editor.body.blocks[around.header].insts = insts;
}

fn may_rotate(editor: &Editor, around: &Loop) -> bool {
    let header = [around.header].into_iter();
    // A loop that is all header and a few steps has its test at the end already.
    let is_at_end = around.latch.as_u32() == around.header.as_u32() + 1
        && editor.size_of_blocks(header.clone()) > MOST_LATCH_SIZE
        && is_light(editor, around);
    editor.exit_of(around.header, around).is_some()
        && editor.size_of_blocks(header.clone()) <= MOST_HEADER_SIZE
        && !editor
            .insts_in(header)
            .any(|inst| editor.is_convergent(inst))
        && !is_at_end
}

fn is_light(editor: &Editor, around: &Loop) -> bool {
    let (_, work) = editor.body.blocks[around.latch]
        .insts
        .split_last()
        .expect("a block has a terminator");
    let total = work.iter().try_fold(0, |total, &inst| {
        Some(total + speculation_cost(editor, inst)?)
    });
    total.is_some_and(|total| total <= MOST_LATCH_SIZE)
}

/// Where a latch only steps the counters after the loop's last test, it does so before that test.
fn absorb_latch(editor: &mut Editor, flow: &Flow, around: &Loop) -> bool {
    let &[last] = flow.predecessors(around.latch) else {
        return false;
    };
    if flow.loops.around(last) != Some(around)
        || editor.exit_of(last, around).is_none()
        || !is_light(editor, around)
    {
        return false;
    }
    editor.before_terminator(last, |editor| {
        editor.append_all_but_terminator(around.latch)
    });
    editor.redirect(last, around.latch, around.header);
    editor.rename_phi_sources(around.header, |from| {
        if from == around.latch { last } else { from }
    });
    true
}
