//! Moves arithmetic that is the same in every round of a loop to its preheader, while registers last.

use warpwave_core::ir::{BlockId, InstId, Op, TypeId};

use super::editor::Editor;
use super::flow::Shape;
use super::table::{BlockTable, InstTable};

/// How many more 32-bit registers may be live throughout a loop.
const MOST_WORDS: u32 = 16;
/// How many loops an instruction leaves.
const MOST_LEVELS: usize = 4;

/// Takes and leaves canonical form.
pub(super) fn run(editor: &mut Editor, shape: &Shape) {
    let uses = editor.use_counts();
    let mut homes = InstTable::new(&editor.body, BlockId::ENTRY);
    let mut is_hoisted = InstTable::new(&editor.body, false);
    // For each preheader, the words that were moved to it and that its loop still needs.
    let mut added = BlockTable::new(&editor.body, 0);
    for block in editor.body.blocks.keys() {
        let mut insts = std::mem::take(&mut editor.body.blocks[block].insts);
        insts.retain(|&inst| {
            homes[inst] = block;
            if shape.loop_of(block).is_none() || !is_worth_moving(editor, inst) {
                return true;
            }
            let operands = || {
                editor
                    .body
                    .operands(inst)
                    .iter()
                    .filter_map(|operand| operand.as_inst())
            };
            let ready = operands()
                .map(|operand| homes[operand])
                .max()
                .unwrap_or(BlockId::ENTRY);
            let around =
                std::iter::successors(shape.loop_of(block), |inner| shape.loop_of(inner.preheader));
            let Some(left) = around
                .take(MOST_LEVELS)
                .take_while(|around| ready < around.header)
                .last()
            else {
                return true;
            };
            let words = |inst: InstId| editor.value_type(inst.into()).bits().div_ceil(32);
            let is_freed = |&operand: &InstId| {
                is_hoisted[operand] && uses[operand] == 1 && homes[operand] == left.preheader
            };
            let total = added[left.preheader] + words(inst)
                - operands().filter(is_freed).map(words).sum::<u32>();
            if total > MOST_WORDS {
                return true;
            }
            (added[left.preheader], homes[inst], is_hoisted[inst]) = (total, left.preheader, true);
            editor.before_terminator(left.preheader, |editor| editor.append(inst));
            false
        });
        editor.body.blocks[block].insts = insts;
    }
}

/// Constant offsets, conditions and parts of vectors cost next to nothing where they are.
fn is_worth_moving(editor: &Editor, inst: InstId) -> bool {
    let ty = editor.body[inst].ty;
    let is_free = match editor.body[inst].op {
        Op::GetElementPtr(_) => editor.constant_offset(inst).is_some(),
        op => matches!(op, Op::ExtractElement | Op::ExtractValue | Op::FNeg) || ty == TypeId::I1,
    };
    !is_free && editor.effects(inst).is_empty() && !editor.module.types.is_aggregate(ty)
}
