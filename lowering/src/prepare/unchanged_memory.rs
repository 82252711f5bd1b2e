//! Marks the loads of a kernel that read global memory which it never writes, or has not written yet.

use warpwave_core::ir::address_space::{CONSTANT, GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{AccessFlags, InstId, Intrinsic, Op};

use super::address::address_operand;
use super::alias::{Aliases, Objects};
use super::editor::Editor;
use super::effects::Effects;
use super::flow::Shape;
use super::table::BlockTable;

/// The body must be in canonical form, with its memory intrinsics expanded.
pub(super) fn mark_loads(editor: &mut Editor, shape: &Shape, aliases: &Aliases) {
    let mut written_in = BlockTable::new(&editor.body, (0, false));
    let mut ever_written = 0;
    for (block, contents) in &editor.body.blocks {
        for (objects, synchronizes) in contents
            .insts
            .iter()
            .filter_map(|&inst| writes(editor, aliases, inst))
        {
            written_in[block] = (
                written_in[block].0 | objects,
                written_in[block].1 || synchronizes,
            );
            ever_written |= objects;
        }
    }
    ever_written &= !aliases.read_only;
    // Past a barrier or an atomic, a write anywhere in the kernel may have come from another thread.
    let visible = |(objects, synchronizes): (Objects, bool)| {
        if synchronizes {
            ever_written
        } else {
            objects & ever_written
        }
    };
    let mut written = 0;
    let mut loops = shape.loops.iter().peekable();
    for block in editor.body.blocks.keys() {
        if let Some(outermost) = loops.next_if(|next| next.header == block) {
            written = outermost.blocks().fold(written, |written, member| {
                written | visible(written_in[member])
            });
            while loops
                .next_if(|inner| outermost.contains(inner.header))
                .is_some()
            {}
        }
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            match editor.body[inst].op {
                Op::Load(mut access)
                    if access.is_simple()
                        && editor.address_space(editor.operand(inst, 0)) == Some(GLOBAL) =>
                {
                    let objects = aliases.of(editor.operand(inst, 0));
                    if objects & ever_written == 0 && Aliases::are_exclusive(objects) {
                        access.flags |= AccessFlags::INVARIANT;
                    }
                    if objects & written == 0 {
                        access.flags |= AccessFlags::NO_CLOBBER;
                    }
                    editor.body[inst].op = Op::Load(access);
                }
                _ if written != ever_written => {
                    written |= writes(editor, aliases, inst).map_or(0, visible)
                }
                _ => {}
            }
        }
    }
}

/// The global objects that an instruction may write, and whether it may order this thread after others.
#[inline]
fn writes(editor: &Editor, aliases: &Aliases, inst: InstId) -> Option<(Objects, bool)> {
    let effects = editor.effects(inst);
    if effects.contains(Effects::WRITES) {
        written_by(editor, aliases, inst, effects)
    } else {
        None
    }
}

fn written_by(
    editor: &Editor,
    aliases: &Aliases,
    inst: InstId,
    effects: Effects,
) -> Option<(Objects, bool)> {
    let objects = match editor.body[inst].op {
        Op::Intrinsic(Intrinsic::Trap | Intrinsic::DebugTrap) => return None,
        Op::Load(_) | Op::Fence(..) | Op::Intrinsic(Intrinsic::Barrier) => 0,
        op => match address_operand(op).map(|index| editor.operand(inst, index)) {
            Some(pointer)
                if matches!(
                    editor.address_space(pointer),
                    Some(SHARED | PRIVATE | CONSTANT)
                ) =>
            {
                0
            }
            Some(pointer) => aliases.of(pointer),
            None => aliases.untraced(),
        },
    };
    Some((objects, effects.contains(Effects::READS)))
}
