//! Loop unswitching: a branch on an invariant condition moves in front of the loop, which is copied for one outcome.

use warpwave_core::Result;
use warpwave_core::graph::Loop;
use warpwave_core::ir::{BlockId, Op, TypeId};

use super::uniformity::Uniformity;
use crate::edit::{Change, Copier, Editor};

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut uniformity = None;
    let mut chosen = Vec::new();
    for around in flow.loops.iter().filter(|around| around.is_innermost) {
        let Some(block) = find_branch(editor, around) else {
            continue;
        };
        // Lanes that disagree would run the two loops one after the other.
        let condition = editor.operand(editor.body.terminator(block), 0);
        let is_uniform = !uniformity
            .get_or_insert_with(|| Uniformity::new(editor, &flow))
            .diverges(condition);
        let leaves_at_once = block == around.header && editor.exit_of(block, around).is_some();
        if (is_uniform || leaves_at_once)
            && editor.may_grow_by(editor.length_of_blocks(around.blocks()))
        {
            chosen.push((around, block, condition));
        }
    }
    if chosen.is_empty() {
        return Ok(Change::Nothing);
    }
    // These are new uses, which must pass through variables too if their values come from another of the loops.
    for (around, _, condition) in &mut chosen {
        editor.origin = editor.body[editor.body.terminator(around.preheader)].origin;
        // The loop might never have come to the branch, and so might have borne a poison condition.
        *condition = editor.before_terminator(around.preheader, |editor| {
            editor.emit(Op::Freeze, TypeId::I1, &[*condition])
        });
        editor.set_home(
            condition.as_inst().expect("an instruction"),
            around.preheader,
        );
    }
    editor.demote(
        chosen
            .iter()
            .map(|(around, ..)| around.header..=around.latch),
    );
    let mut copier = Copier::default();
    for (around, block, condition) in chosen {
        let header = copier.copy_loop(editor, around.header..=around.latch, around.preheader);
        editor.body.blocks[around.preheader].insts.pop();
        editor.move_to(around.preheader);
        editor.branch(condition, header, around.header);
        for (side, block) in [copier.block(block), block].into_iter().enumerate() {
            let branch = editor.body.terminator(block);
            editor.turn_into_jump(branch, editor.body.targets(branch)[side]);
        }
    }
    Ok(Change::Blocks)
}

/// The first block with an invariant branch, in a loop that is small enough and may be copied.
fn find_branch(editor: &Editor, around: &Loop) -> Option<BlockId> {
    let is_invariant = |&block: &BlockId| {
        let condition = editor.body.operands(editor.body.terminator(block)).first();
        block != around.latch
            && condition.is_some_and(|&condition| editor.is_invariant(condition, around))
    };
    let block = around.blocks().find(is_invariant)?;
    let is_small = editor.size_of_blocks(around.blocks()) <= editor.context.costs.unswitch_size;
    (is_small
        && !editor
            .insts_in(around.blocks())
            .any(|inst| editor.is_convergent(inst)))
    .then_some(block)
}
