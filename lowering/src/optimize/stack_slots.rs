//! Lets allocas whose lifetimes never overlap share their memory.
//!
//! A forward analysis finds the allocas that may be alive at each point. Two conflict if one starts while the other is
//! alive. Largest first, each then joins the first group in which it conflicts with none.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::ir::{BlockId, InstId, Intrinsic, Op, Value};

use crate::edit::{BlockTable, Change, Editor, Features};

/// A set of the function's largest allocas, which are the ones that are considered.
type Slots = u128;

/// Each round carries the sets round one more level of loops.
const MOST_ROUNDS: usize = 16;

struct Marker {
    block: BlockId,
    alloca: InstId,
    starts: bool,
}

pub(crate) fn share(editor: &mut Editor) -> Result<Change> {
    let Some(markers) = find_markers(editor).filter(|_| !editor.has(Features::DYNAMIC_STACK))
    else {
        return Ok(Change::Nothing);
    };
    let bytes = |alloca: InstId| match editor.body[alloca].op {
        Op::Alloca { element, .. } => editor
            .module
            .types
            .size(element)
            .saturating_mul(editor.unsigned(editor.operand(alloca, 0)).unwrap_or(0)),
        _ => 0,
    };
    let mut allocas: Vec<_> = markers
        .iter()
        .filter(|marker| marker.starts)
        .map(|marker| marker.alloca)
        .collect();
    allocas.sort_unstable_by_key(|&alloca| (Reverse(bytes(alloca)), alloca));
    allocas.dedup();
    allocas.truncate(Slots::BITS as usize);
    let Some(conflicts) = find_conflicts(editor, &markers, &allocas) else {
        return Ok(Change::Nothing);
    };

    // Each group with its largest alloca, its members, and what they conflict with.
    let mut groups: Vec<(InstId, Slots, Slots)> = Vec::new();
    for (index, (&alloca, &own_conflicts)) in allocas.iter().zip(&conflicts).enumerate() {
        let own = 1 << index;
        let is_free = |(_, members, conflicts): &&mut (InstId, Slots, Slots)| {
            members & own_conflicts == 0 && conflicts & own == 0
        };
        let Some((host, members, conflicts)) = groups.iter_mut().find(is_free) else {
            groups.push((alloca, own, own_conflicts));
            continue;
        };
        *members |= own;
        *conflicts |= own_conflicts;
        if let (Op::Alloca { align: needed, .. }, Op::Alloca { align, .. }) =
            (editor.body[alloca].op, &mut editor.body[*host].op)
        {
            *align = needed.max(*align);
        }
        editor.replace(alloca, (*host).into());
    }
    // A host must come before the uses of its guests.
    let mut insts = std::mem::take(&mut editor.body.blocks[BlockId::ENTRY].insts);
    insts.sort_by_key(|&inst| !matches!(editor.body[inst].op, Op::Alloca { .. }));
    editor.body.blocks[BlockId::ENTRY].insts = insts;
    Ok(Change::Placement)
}

/// In block order. `None` if one does not plainly name a whole alloca.
fn find_markers(editor: &Editor) -> Option<Vec<Marker>> {
    let mut markers = Vec::new();
    for inst in editor.insts() {
        if let Op::Intrinsic(kind @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) =
            editor.body[inst].op
        {
            let (base, offset): (Value, i64) = editor.strip_offsets(editor.operand(inst, 0));
            let alloca = base.as_inst().filter(|&alloca| {
                matches!(editor.body[alloca].op, Op::Alloca { .. }) && offset == 0
            })?;
            markers.push(Marker {
                block: editor.home(inst.into()),
                alloca,
                starts: kind == Intrinsic::LifetimeStart,
            });
        }
    }
    Some(markers)
}

/// For each alloca, those that may be alive when it starts.
fn find_conflicts(editor: &Editor, markers: &[Marker], allocas: &[InstId]) -> Option<Vec<Slots>> {
    let indices: FxHashMap<_, _> = allocas.iter().copied().zip(0usize..).collect();
    let mut alive_at_start = BlockTable::new(&editor.body, 0 as Slots);
    let mut conflicts = vec![0; allocas.len()];
    for _ in 0..MOST_ROUNDS {
        let mut markers = markers.iter().peekable();
        let mut has_settled = true;
        for block in editor.body.blocks.keys() {
            let mut alive = alive_at_start[block];
            while let Some(marker) = markers.next_if(|marker| marker.block == block) {
                match indices.get(&marker.alloca) {
                    Some(&index) if marker.starts => {
                        conflicts[index] |= alive;
                        alive |= 1 << index;
                    }
                    Some(&index) => alive &= !(1 << index),
                    None => {}
                }
            }
            for &next in editor.body.successors(block) {
                has_settled &= next > block || alive & !alive_at_start[next] == 0;
                alive_at_start[next] |= alive;
            }
        }
        if has_settled {
            return Some(conflicts);
        }
    }
    None
}
