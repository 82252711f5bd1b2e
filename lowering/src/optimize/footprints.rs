//! Leaves on each access what the alias analysis knows of it, for the DAG and the target.
//!
//! A kernel's loads of global memory also learn whether that memory is never written, or has not been yet.

use warpwave_core::Result;
use warpwave_core::alias::{Footprints, Objects};
use warpwave_core::ir::address_space::GLOBAL;
use warpwave_core::ir::{AccessFlags, Op};

use crate::edit::{Aliases, Change, Editor, Effects};

pub(crate) fn mark(editor: &mut Editor) -> Result<Change> {
    let (flow, aliases) = (editor.flow(), editor.aliases());
    let is_kernel = editor.function().is_kernel();
    let mut footprints = Footprints::default();
    // In block order, which covers every path but those round a loop.
    let mut clobbered = Objects::NONE;
    for block in editor.body.blocks.keys() {
        if let Some(around) = flow.loops.headed_by(block) {
            clobbered |= aliases.clobbered_in_loop(around);
        }
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            if editor.effects(inst).contains(Effects::WRITES) {
                clobbered |= aliases.clobbered_by(editor, inst);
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
