//! A function that ends by calling itself jumps back to its start, so that it needs no stack and can be inlined.
//!
//! `return x * f(y)` counts too. The order of such an operation does not matter, so a phi collects the `x`s on the way
//! down, and each return takes them in.

use warpwave_core::Result;
use warpwave_core::ir::BinaryOp::{self, Add, And, Mul, Or, Xor};
use warpwave_core::ir::{BlockId, Flags, InstId, Op, Value};

use crate::edit::{Change, Editor, Features};

/// The operations whose operands may come in any order, and the number that each leaves the other alone with.
const IDENTITIES: [(BinaryOp, i64); 5] = [(Add, 0), (Mul, 1), (And, -1), (Or, 0), (Xor, 0)];

/// How many blocks of phis may lie between a call and the return.
const MOST_JOINS: u32 = 8;

struct Tail {
    block: BlockId,
    call: InstId,
    /// The operation on the call's result, if that is not returned as it is.
    combination: Option<InstId>,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    // The next call may be handed the address of this one's alloca.
    if !editor.analyses.survey.callees.contains(&editor.id)
        || editor.has(Features::ALLOCAS | Features::DYNAMIC_STACK)
        || editor.function().symbol.may_be_replaced()
    {
        return Ok(Change::Nothing);
    }
    let mut tails: Vec<_> = editor
        .body
        .blocks
        .keys()
        .filter(|&block| block != BlockId::ENTRY)
        .filter_map(|block| tail_of(editor, block))
        .collect();
    let operation = |tail: &Tail| Some(editor.body[tail.combination?].op);
    let collected = tails.iter().find_map(operation);
    tails.retain(|tail| operation(tail).is_none_or(|op| Some(op) == collected));
    // Lanes that stop at different depths would meet after the loop.
    let needs_its_lanes = |inst| editor.is_convergent(inst) && !is_recursion(editor, inst);
    if tails.is_empty() || editor.insts().any(needs_its_lanes) {
        return Ok(Change::Nothing);
    }

    editor.move_to(BlockId::ENTRY);
    editor.origin = editor.body[tails[0].call].origin;
    let header = editor.new_block();
    editor.move_to(header);
    let phis: Vec<_> = editor
        .parameters()
        .map(|parameter| editor.phi(editor.body[parameter].ty, &[]))
        .collect();
    let total = (tails.iter().find_map(|tail| tail.combination))
        .map(|model| (editor.phi(editor.body[model].ty, &[]), model));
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
            .map(|tail| (tail.block, editor.operand(tail.call, index)));
        let entries: Vec<_> = passed.chain([(BlockId::ENTRY, parameter.into())]).collect();
        editor.set_phi_entries(phi, &entries);
    }
    for &Tail { block, call, .. } in &tails {
        editor.body.blocks[block].insts.retain(|&inst| inst != call);
        editor.turn_into_jump(editor.body.terminator(block), header);
    }
    if let Some((total, model)) = total {
        collect(editor, &tails, total, editor.body[model].op);
    }
    // Each call had scopes of its own.
    editor.body.footprints.forget_scopes();
    Ok(Change::Blocks)
}

/// Makes each combination add to the phi `total` in place of the call's result, and each return add that phi.
fn collect(editor: &mut Editor, tails: &[Tail], total: InstId, op: Op) {
    let ty = editor.body[total].ty;
    let start = editor.int(ty, identity(op).expect("a combination has an identity"));
    let mut entries = vec![(BlockId::ENTRY, start)];
    for tail in tails {
        entries.push((tail.block, tail.combination.unwrap_or(total).into()));
        if let Some(combination) = tail.combination {
            let side = usize::from(editor.operand(combination, 1) == tail.call.into());
            editor.body.operands_mut(combination)[side] = total.into();
            editor.body[combination].flags = Flags::empty();
        }
    }
    editor.set_phi_entries(total, &entries);
    for block in editor.body.blocks.keys() {
        let end = editor.body.terminator(block);
        if editor.body[end].op == Op::Return {
            let operands = [total.into(), editor.operand(end, 0)];
            let result = editor.before_terminator(block, |editor| editor.emit(op, ty, &operands));
            editor.body.operands_mut(end)[0] = result;
        }
    }
}

fn identity(op: Op) -> Option<i64> {
    let row = IDENTITIES.iter().find(|row| op == Op::Binary(row.0));
    row.map(|&(_, identity)| identity)
}

fn is_recursion(editor: &Editor, inst: InstId) -> bool {
    matches!(editor.body[inst].op, Op::Call { signature, .. } if signature == editor.function().signature)
        && editor.callee(inst) == Some(editor.id)
}

/// The call that a block ends with, if all that follows is the return of its result or of one combination of it.
fn tail_of(editor: &Editor, block: BlockId) -> Option<Tail> {
    let combines = |inst: InstId, call: InstId| {
        identity(editor.body[inst].op).is_some()
            && editor.body.operands(inst).contains(&call.into())
            && editor.use_count(call.into()) == 1
    };
    let (call, combination) = match editor.body.blocks[block].insts[..] {
        [.., call, last, _] if combines(last, call) => (call, Some(last)),
        [.., call, _] => (call, None),
        _ => return None,
    };
    let result = Value::from(combination.unwrap_or(call));
    let returns = returned_after(editor, block, MOST_JOINS)
        .is_some_and(|value| value.is_none_or(|value| value == result));
    (returns && is_recursion(editor, call)).then_some(Tail {
        block,
        call,
        combination,
    })
}

/// The value, if any, that the function returns after a block. `None` if more than phis come between.
fn returned_after(editor: &Editor, block: BlockId, joins: u32) -> Option<Option<Value>> {
    let end = editor.body.terminator(block);
    if editor.body[end].op == Op::Return {
        return Some(editor.body.operands(end).first().copied());
    }
    let &[next] = editor.body.successors(block) else {
        return None;
    };
    if editor.body.phis(next).count() + 1 != editor.body.blocks[next].insts.len() {
        return None;
    }
    let on_this_edge = |value: Value| match value.as_inst() {
        Some(phi) if editor.body[phi].op.is_phi() && editor.home(value) == next => {
            editor.incoming(phi, block)
        }
        _ => value,
    };
    Some(returned_after(editor, next, joins.checked_sub(1)?)?.map(on_this_edge))
}
