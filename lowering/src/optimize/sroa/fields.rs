//! Frees the fields of a struct from the indexed array beside them, as the counters of Rust's array iterator are.
//!
//! The bytes that variable accesses can reach stay where they are, and so does every access that overlaps them. The
//! other accesses move to a twin of the alloca, which is then accessed at constant offsets only.

use std::ops::Range;

use warpwave_core::facts::Facts;
use warpwave_core::ir::{CastOp, Flags, InstId, Op, Type, Value};

use super::uses::{Slot, Usage, Uses, VARIABLE};
use crate::edit::{Editor, Step, address_operand};
use crate::prepare::expand::Transfer;

/// Through how many steps an address is followed.
const MOST_STEPS: u32 = 8;
/// An offset this large may have wrapped.
const FAR: i128 = 1 << 30;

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
    let mut spans = Vec::new();
    for inst in editor.insts() {
        for (pointer, size, may_move) in accesses(editor, inst) {
            if let Some(place) = uses.place(pointer)
                && let slot = &uses.slots[place.slot as usize]
                && has_fields(slot)
            {
                let may_move = may_move && place.offset != VARIABLE;
                let (least, most) = offsets(editor, uses, pointer, MOST_STEPS).unwrap_or((0, FAR));
                spans.push((
                    place.slot,
                    least.max(0) as u64..most.max(0) as u64 + size,
                    may_move,
                ));
            }
        }
    }
    let free = free_runs(spans);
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

/// Each pointer that an instruction accesses, with the size and whether it is a load or a store.
fn accesses(editor: &Editor, inst: InstId) -> impl Iterator<Item = (Value, u64, bool)> {
    let plain = editor.address_of(inst).map(|pointer| {
        (
            pointer,
            editor.module.types.store_size(editor.accessed_type(inst)),
            true,
        )
    });
    let copied = Transfer::of(editor, inst).and_then(|transfer| {
        let length = editor.unsigned(transfer.length)?;
        Some([transfer.destination, transfer.source].map(|pointer| (pointer, length, false)))
    });
    plain.into_iter().chain(copied.into_iter().flatten())
}

/// The least and the greatest offset of a pointer in its alloca.
fn offsets(editor: &Editor, uses: &Uses, pointer: Value, steps: u32) -> Option<(i128, i128)> {
    let (place, inst) = (uses.place(pointer)?, pointer.as_inst()?);
    if place.offset != VARIABLE {
        return Some((place.offset.into(), place.offset.into()));
    }
    let (mut least, mut most) =
        offsets(editor, uses, editor.operand(inst, 0), steps.checked_sub(1)?)?;
    if editor.body[inst].op == Op::Cast(CastOp::AddrSpaceCast) {
        return Some((least, most));
    }
    let flags = editor.body[inst].flags;
    let goes_up = flags.contains(Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP);
    let constant = editor.split_offset(inst, |index, scale| {
        let (low, high) = editor
            .facts(index)
            .unwrap_or(Facts::unknown(64))
            .range(true);
        least = least.saturating_add(if goes_up { low.max(0) } else { low } * i128::from(scale));
        most = most.saturating_add(high * i128::from(scale));
    });
    let [least, most] = [least, most].map(|offset| offset.saturating_add(constant.into()));
    if flags.contains(Flags::IN_BOUNDS) {
        return Some((
            least.max(0),
            most.min(uses.slots[place.slot as usize].size.into()),
        ));
    }
    (-FAR < least && most < FAR).then_some((least, most))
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
