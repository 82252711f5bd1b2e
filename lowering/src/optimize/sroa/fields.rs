//! Frees the fields of a struct from the indexed array beside them, as the counters of Rust's array iterator are.
//!
//! The bytes that variable accesses can reach stay where they are, and so does every access that overlaps them. The
//! other accesses move to a twin of the alloca, which is then accessed at constant offsets only.

use std::ops::Range;

use warpwave_core::ir::{Op, Type};

use super::spans::spans;
use super::uses::{Slot, Usage, Uses};
use crate::edit::{Editor, Step, address_operand};

/// Returns whether any access has moved.
pub(super) fn detach(editor: &mut Editor, uses: &Uses) -> bool {
    let has_fields = |slot: &Slot| {
        slot.usage == Usage::Indexed
            && (slot.is_bytes(editor)
                || matches!(editor.module.types[slot.element], Type::Struct { .. }))
            && editor.unsigned(editor.operand(slot.alloca, 0)) == Some(1)
    };
    if !uses.slots.iter().any(has_fields) {
        return false;
    }
    let spans = spans(editor, uses, has_fields).into_iter().map(|span| {
        let may_move = !span.is_variable && editor.address_of(span.access).is_some();
        (span.slot, span.bytes, may_move)
    });
    let free = free_runs(spans.collect());
    if free.is_empty() {
        return false;
    }
    let mut twins = vec![None; uses.slots.len()];
    for &(slot, _) in &free {
        let alloca = uses.slots[slot as usize].alloca;
        if let (None, Op::Alloca { element, align }) =
            (twins[slot as usize], editor.body[alloca].op)
        {
            editor.origin = editor.body[alloca].origin;
            twins[slot as usize] = Some(editor.entry_alloca(element, align));
        }
    }
    let moved = |pointer| {
        let place = uses.place(pointer)?;
        let offset = u64::try_from(place.offset).ok()?;
        let (slot, run) =
            free.get(free.partition_point(|(slot, run)| (*slot, run.end) <= (place.slot, offset)))?;
        (*slot == place.slot && run.contains(&offset))
            .then(|| Some((twins[*slot as usize]?, offset)))?
    };
    editor.rewrite(|editor, inst| {
        if let Some(index) = address_operand(editor.body[inst].op)
            && let Some((twin, offset)) = moved(editor.operand(inst, index))
        {
            editor.body.operands_mut(inst)[index] = editor.advance_by(twin, offset);
        }
        Step::Keep
    });
    true
}

/// Joins the spans that overlap into runs, and gives in order those in which every access may move.
fn free_runs(mut spans: Vec<(u32, Range<u64>, bool)>) -> Vec<(u32, Range<u64>)> {
    spans.sort_unstable_by_key(|(slot, bytes, _)| (*slot, bytes.start));
    spans.dedup_by(|(slot, bytes, may_move), (run_slot, run, is_free)| {
        let overlaps = slot == run_slot && bytes.start < run.end;
        if overlaps {
            (run.end, *is_free) = (run.end.max(bytes.end), *is_free && *may_move);
        }
        overlaps
    });
    spans
        .into_iter()
        .filter(|(_, run, is_free)| *is_free && !run.is_empty())
        .map(|(slot, run, _)| (slot, run))
        .collect()
}
