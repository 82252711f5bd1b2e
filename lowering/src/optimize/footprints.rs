//! Leaves on each access what the alias analysis knows of it, for the DAG and the target.
//!
//! A kernel's loads of global memory also learn whether that memory is never written, or has not been yet.

use warpwave_core::Result;
use warpwave_core::alias::{Footprints, Objects};
use warpwave_core::ir::address_space::GLOBAL;
use warpwave_core::ir::{AccessFlags, InstId, Op, Scope};

use crate::edit::{Aliases, Change, Editor, Effects};

pub(crate) fn mark(editor: &mut Editor) -> Result<Change> {
    let (flow, aliases) = (editor.flow(), editor.aliases());
    let is_kernel = editor.function().is_kernel();
    let mut footprints = Footprints::default();
    // In block order, which covers every path but those round a loop.
    let mut clobbered = Objects::NONE;
    let mut released = None;
    let mut clobbered_by = |editor: &Editor, inst: InstId| {
        if !is_kernel || !editor.effects(inst).contains(Effects::WRITES) {
            return Objects::NONE;
        }
        if editor.is_barrier(inst)
            || matches!(editor.body[inst].op, Op::Fence(_, scope) if scope < Scope::Cluster)
        {
            return *released.get_or_insert_with(|| aliases.released(editor, &flow));
        }
        aliases.clobbered_by(editor, inst)
    };
    for block in editor.body.blocks.keys() {
        if let Some(around) = flow
            .loops
            .headed_by(block)
            .filter(|around| flow.loops.parent(around).is_none())
        {
            editor
                .insts_in(around.blocks())
                .for_each(|inst| clobbered |= clobbered_by(editor, inst));
        }
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            if flow.loops.around(block).is_none() {
                clobbered |= clobbered_by(editor, inst);
            }
            let Some(pointer) = editor.address_of(inst) else {
                continue;
            };
            let footprint = aliases.footprint(editor, inst, pointer);
            let is_marked = is_kernel && editor.address_space(pointer) == Some(GLOBAL);
            editor.body[inst].footprint = footprints.intern(footprint);
            if let Op::Load(access) = &mut editor.body[inst].op
                && access.is_simple()
                && is_marked
            {
                if Aliases::are_exclusive(footprint.objects)
                    && !footprint.objects.meets(aliases.written)
                {
                    access.flags |= AccessFlags::INVARIANT;
                }
                if !footprint.objects.meets(clobbered) {
                    access.flags |= AccessFlags::NO_CLOBBER;
                }
            }
        }
    }
    editor.body.footprints = footprints;
    Ok(Change::Marks)
}
