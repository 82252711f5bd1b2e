//! The bytes of its alloca that each access may touch, from the ranges of the indices in its address.

use std::ops::Range;

use warpwave_core::facts::Facts;
use warpwave_core::ir::{CastOp, Flags, InstId, Op, Value};

use super::uses::{Slot, Uses, VARIABLE};
use crate::edit::Editor;
use crate::prepare::expand::Transfer;

/// Through how many steps an address is followed.
const MOST_STEPS: u32 = 8;
/// An offset this large may have wrapped in a 32-bit address.
const FAR: i128 = 1 << 30;

pub(super) struct Span {
    pub access: InstId,
    pub slot: u32,
    pub bytes: Range<u64>,
    pub is_variable: bool,
}

/// One for each load and store of the wanted slots, and for each side of a copy.
pub(super) fn spans(editor: &Editor, uses: &Uses, is_wanted: impl Fn(&Slot) -> bool) -> Vec<Span> {
    let mut spans = Vec::new();
    for access in editor.insts() {
        for (pointer, size) in accessed(editor, access) {
            if let Some(place) = uses.place(pointer)
                && let slot = &uses.slots[place.slot as usize]
                && is_wanted(slot)
            {
                let (least, most) = offsets(editor, uses, pointer, MOST_STEPS).unwrap_or((0, FAR));
                let [start, end] = [least, most.saturating_add(size.into())]
                    .map(|offset| offset.clamp(0, slot.size.into()) as u64);
                spans.push(Span {
                    access,
                    slot: place.slot,
                    bytes: start..end,
                    is_variable: place.offset == VARIABLE,
                });
            }
        }
    }
    spans
}

/// Each pointer that an instruction accesses, with the size.
fn accessed(editor: &Editor, inst: InstId) -> impl Iterator<Item = (Value, u64)> {
    let size = || editor.module.types.store_size(editor.accessed_type(inst));
    let plain = editor.address_of(inst).map(|pointer| (pointer, size()));
    let copied = Transfer::of(editor, inst).and_then(|transfer| {
        let length = editor.unsigned(transfer.length)?;
        Some([transfer.destination, transfer.source].map(|pointer| (pointer, length)))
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
