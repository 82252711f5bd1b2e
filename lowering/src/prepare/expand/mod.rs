//! Operations that need new blocks, which the DAG cannot make.

pub(crate) mod aggregate;
mod atomic;
mod float;
mod transfer;
mod wide;

use warpwave_core::ir::{InstId, Intrinsic, Op, TypeId, Value};
use warpwave_core::limits::MAX_EXPANDED_INSTRUCTIONS;
use warpwave_core::{Error, Result};

pub(crate) use self::atomic::declare_private_test;
pub(crate) use self::transfer::{Transfer, at_offset, repeat_byte};
use crate::edit::{Change, Editor, Step};

pub(crate) fn may_expand(editor: &Editor, inst: InstId) -> bool {
    use Intrinsic::{MemCpy, MemMove, MemSet};
    matches!(
        editor.body[inst].op,
        Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Intrinsic(MemCpy | MemMove | MemSet)
    ) || wide::is_wide(editor, inst)
        || float::needs_loop(editor, inst)
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let (blocks, insts) = (editor.body.blocks.len(), editor.body.insts.len());
    let mut last_division = wide::LastDivision::default();
    let most = MAX_EXPANDED_INSTRUCTIONS + 256 * editor.body.insts.len();
    editor.try_rewrite(|editor, inst| match editor.body[inst].op {
        _ if editor.body.insts.len() > most => {
            let message = format!("the function expands to more than {most} instructions");
            Err(Error::limit(message).at(editor.body[inst].origin.position))
        }
        Op::AtomicRmw(..) | Op::CmpXchg(_) => atomic::expand(editor, inst),
        _ if wide::is_wide(editor, inst) => Ok(Step::Replace(wide::expand(
            editor,
            inst,
            &mut last_division,
        ))),
        _ if float::needs_loop(editor, inst) => Ok(Step::Replace(float::expand(editor, inst))),
        _ if let Some(transfer) = Transfer::of(editor, inst) => {
            transfer.expand(editor);
            Ok(Step::Remove)
        }
        op => {
            if op.is_terminator() {
                last_division = wide::LastDivision::default();
            }
            Ok(Step::Keep)
        }
    })?;
    // An expansion that makes nothing may still have removed an empty transfer.
    let change = if editor.body.insts.len() > insts {
        Change::Instructions
    } else {
        Change::Placement
    };
    Ok(change.max(Change::Blocks.when(editor.body.blocks.len() > blocks)))
}

/// Calls `expand` with the result type and the operands of a scalar instruction, or of each lane of a vector one.
fn lane_by_lane(
    editor: &mut Editor,
    inst: InstId,
    expand: impl FnMut(&mut Editor, TypeId, &[Value]) -> Value,
) -> Value {
    let operands = editor.body.operands(inst).to_vec();
    editor.lane_by_lane(editor.body[inst].ty, &operands, expand)
}
