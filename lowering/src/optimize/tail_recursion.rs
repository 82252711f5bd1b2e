//! A function that ends by calling itself jumps back to its start, so that it needs no stack and can be inlined.

use warpwave_core::Result;
use warpwave_core::ir::{BlockId, InstId, Op, Value};

use crate::edit::{Change, Editor, Features};
use crate::prepare::symbols;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    // The next call may be handed the address of this one's alloca.
    if !editor.analyses.survey.callees.contains(&editor.id)
        || editor.has(Features::ALLOCAS | Features::DYNAMIC_STACK)
        || symbols::may_be_replaced(&editor.function().symbol)
    {
        return Ok(Change::Nothing);
    }
    let tails: Vec<_> = editor
        .body
        .blocks
        .keys()
        .filter(|&block| block != BlockId::ENTRY)
        .filter_map(|block| Some((block, tail_call(editor, block)?)))
        .collect();
    // Lanes that stop at different depths would meet after the loop.
    let needs_its_lanes = |inst| editor.is_convergent(inst) && !is_recursion(editor, inst);
    if tails.is_empty() || editor.insts().any(needs_its_lanes) {
        return Ok(Change::Nothing);
    }

    editor.move_to(BlockId::ENTRY);
    editor.origin = editor.body[tails[0].1].origin;
    let header = editor.new_block();
    editor.move_to(header);
    let phis: Vec<_> = editor
        .parameters()
        .map(|parameter| editor.phi(editor.body[parameter].ty, &[]))
        .collect();
    for inst in editor.insts().collect::<Vec<_>>() {
        for operand in editor.body.operands_mut(inst) {
            if let Some(&phi) = operand
                .as_inst()
                .and_then(|inst| phis.get(inst.as_u32() as usize))
            {
                *operand = phi.into();
            }
        }
    }
    for next in editor.body.successors(BlockId::ENTRY).to_vec() {
        editor.rename_phi_sources(
            next,
            |from| if from == BlockId::ENTRY { header } else { from },
        );
    }
    let start = std::mem::take(&mut editor.body.blocks[BlockId::ENTRY].insts);
    editor.body.blocks[header].insts.extend(start);
    editor.move_to(BlockId::ENTRY);
    editor.jump(header);

    for (index, (parameter, phi)) in editor.parameters().zip(phis).enumerate() {
        let passed = tails
            .iter()
            .map(|&(block, call)| (block, editor.operand(call, index)));
        let entries: Vec<_> = passed.chain([(BlockId::ENTRY, parameter.into())]).collect();
        editor.set_phi_entries(phi, &entries);
    }
    for (block, call) in tails {
        editor.body.blocks[block].insts.retain(|&inst| inst != call);
        editor.turn_into_jump(editor.body.terminator(block), header);
    }
    // Each call had scopes of its own.
    editor.body.footprints.forget_scopes();
    Ok(Change::Blocks)
}

fn is_recursion(editor: &Editor, inst: InstId) -> bool {
    matches!(editor.body[inst].op, Op::Call { signature, .. } if signature == editor.function().signature)
        && editor.callee(inst) == Some(editor.id)
}

/// The call that a block ends with, if all that follows is the return of its result.
fn tail_call(editor: &Editor, block: BlockId) -> Option<InstId> {
    let &[.., call, mut end] = &editor.body.blocks[block].insts[..] else {
        return None;
    };
    let mut last = block;
    if let &[next] = editor.body.successors(block) {
        let phis = editor.body.phis(next).count();
        (last, end) = (next, editor.body.blocks[next].insts[phis]);
    }
    let is_result = |&value: &Value| match editor.definition(value) {
        Some((Op::Phi, _)) if last != block && editor.home(value) == last => value
            .as_inst()
            .is_some_and(|phi| editor.incoming(phi, block) == call.into()),
        _ => value == call.into(),
    };
    let returns =
        editor.body[end].op == Op::Return && editor.body.operands(end).iter().all(is_result);
    (returns && is_recursion(editor, call)).then_some(call)
}
