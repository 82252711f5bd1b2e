//! Pointers that take the same step in a loop stay where they are, and share one offset that steps.
//!
//! ```text
//! p = phi [a, preheader], [p + n, latch]        offset = phi [0, preheader], [offset + n, latch]
//! q = phi [b, preheader], [q + n, latch]   =>   p = a + offset
//!                                               q = b + offset
//! ```
//!
//! ptxas keeps the halves of a 64-bit phi apart, and moves them into a pair of registers for each access.

use warpwave_core::Result;
use warpwave_core::graph::Loop;
use warpwave_core::ir::{BinaryOp, Flags, InstId, Op, TypeId, Value};

use super::emit::sum;
use crate::edit::{Change, Editor};
use crate::optimize::affine::{Term, Widening};
use crate::optimize::induction::{Counter, Step};

/// With fewer, the offset's own step takes up what is saved.
const FEWEST_POINTERS: usize = 3;
/// Grouping is quadratic in these.
const MOST_POINTERS: usize = 64;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    if !editor.context.costs.has_costly_pointer_phis {
        return Ok(Change::Nothing);
    }
    let (flow, mut groups) = (editor.flow(), Vec::new());
    for around in flow.loops.iter() {
        let phis = editor.body.phis(around.header).map(Value::from);
        let mut pointers: Vec<_> = phis
            .filter(|&phi| {
                editor.address_space(phi).is_some() && editor.word_width(phi) == Some(64)
            })
            .filter_map(|phi| editor.counter(phi, around))
            .take(MOST_POINTERS)
            .collect();
        while let Some(&Counter { step, .. }) = pointers.first() {
            let group: Vec<_> = pointers
                .extract_if(.., |pointer| pointer.step == step)
                .collect();
            if group.len() >= FEWEST_POINTERS {
                groups.push((around, group));
            }
        }
    }
    let mut placed = Vec::new();
    for (around, group) in &groups {
        let insts = share(editor, around, group);
        placed.extend(insts.into_iter().map(|inst| (around.header, inst)));
    }
    editor.insert_at_starts(&mut placed);
    Ok(Change::Instructions.when(!groups.is_empty()))
}

/// Returns the new instructions of the header.
fn share(editor: &mut Editor, around: &Loop, group: &[Counter]) -> Vec<InstId> {
    const BYTES: Op = Op::GetElementPtr(TypeId::I8);
    editor.origin = editor.body[group[0].phi].origin;
    let (origin, index_type) = (editor.origin, editor.index_type(group[0].start));
    let step = match group[0].step {
        Step::Constant(bytes) => Term::constant(bytes),
        Step::Invariant(index, scale) => Term::constant(scale).with((index, Widening::Signed)),
    };
    let stride = editor.before_terminator(around.preheader, |editor| {
        sum(editor, &[step], index_type, 1)
    });
    let (zero, offset) = (
        editor.int(index_type, 0),
        editor.body.create(Op::Phi, index_type, &[], origin),
    );
    let next = editor.body.create(
        Op::Binary(BinaryOp::Add),
        index_type,
        &[offset.into(), stride],
        origin,
    );
    editor.set_phi_entries(
        offset,
        &[(around.preheader, zero), (around.latch, next.into())],
    );

    let mut insts = vec![offset, next];
    for pointer in group {
        let ty = editor.body[pointer.phi].ty;
        let current = editor
            .body
            .create(BYTES, ty, &[pointer.start, offset.into()], origin);
        editor.replace(pointer.phi, current.into());
        insts.push(current);
        // The loop may use the pointer after its step too.
        if let Some(step) = pointer.next.as_inst()
            && let [base, index] = editor.body.operands_mut(step)
        {
            (*base, *index) = (pointer.start, next.into());
            (editor.body[step].op, editor.body[step].flags) = (BYTES, Flags::empty());
        }
    }
    insts
}
