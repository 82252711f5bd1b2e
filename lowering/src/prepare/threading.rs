//! Sends an edge past a block that only branches, if the edge decides the branch: `a && b`, an inlined status code.

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::ir::{Access, Align, BlockId, InstId, Op, Value};

use super::editor::{Editor, Step};
use super::flow::{self, Shape};
use super::simplify::Integer;
use super::table::{BlockTable, InstTable};

const MOST_PREDECESSORS: usize = 8;
const ACCESS: Access = Access::plain(Align::ONE);

/// Takes and leaves canonical form. Returns whether an edge moved. The phis that were passed then go through allocas,
/// whose promotion restores SSA form.
pub(super) fn run(editor: &mut Editor) -> Result<bool> {
    let (shape, uses) = (Shape::new(&editor.body), editor.use_counts());
    let mut touched = BlockTable::new(&editor.body, false);
    let mut variables = InstTable::new(&editor.body, None);
    let blocks = editor.body.blocks.len();
    for block in editor.body.blocks.keys() {
        let predecessors = shape.predecessors(block);
        if !(2..=MOST_PREDECESSORS).contains(&predecessors.len())
            || predecessors
                .iter()
                .chain([&block])
                .any(|&near| near > block || touched[near])
            || predecessors.contains(&block)
        {
            continue;
        }
        let Some(edges) =
            decided_edges(editor, &shape, &uses, block).filter(|edges| !edges.is_empty())
        else {
            continue;
        };
        touched[block] = true;
        for (from, to) in edges {
            touched[to] = true;
            bypass(editor, &mut variables, from, block, to);
        }
    }
    if editor.body.blocks.len() == blocks {
        return Ok(false);
    }
    route_through_variables(editor, &variables);
    flow::canonicalize(editor).map(|()| true)
}

/// Each predecessor that knows where `block` will branch, and that place.
fn decided_edges(
    editor: &Editor,
    shape: &Shape,
    uses: &InstTable<u32>,
    block: BlockId,
) -> Option<SmallVec<[(BlockId, BlockId); 4]>> {
    let (phis, rest) = editor.body.blocks[block]
        .insts
        .split_at(editor.body.phis(block).count());
    let (&branch, others) = rest
        .split_last()
        .filter(|&(&last, _)| editor.body[last].op == Op::Branch)?;
    let condition = editor.operand(branch, 0);
    let on_edge = |value: Value, from| {
        value
            .as_inst()
            .filter(|inst| phis.contains(inst))
            .map_or(value, |phi| editor.incoming(phi, from))
    };
    let outcome = |from| match (others, editor.definition(condition)?) {
        ([], _) => known_on_edge(editor, shape, on_edge(condition, from), from, block),
        (&[test], (Op::ICmp(predicate), &[left, right]))
            if condition == test.into() && uses.get(test) == Some(1) =>
        {
            Some(
                Integer::of(editor, on_edge(left, from))?
                    .compare(predicate, Integer::of(editor, on_edge(right, from))?),
            )
        }
        _ => None,
    };
    let mut edges = SmallVec::new();
    for &from in shape.predecessors(block) {
        let Some(to) = outcome(from).map(|taken| editor.body.targets(branch)[usize::from(!taken)])
        else {
            continue;
        };
        // A spin lock sets its flag after it has unlocked. That code must stay in the loop, or the lanes that wait for
        // the lock would keep its owner from running.
        let leaves_loop = shape
            .loop_of(block)
            .is_some_and(|around| !around.contains(to));
        if to <= block
            || shape.predecessors(to).len() > MOST_PREDECESSORS
            || leaves_loop && editor.body.successors(from).len() == 1
        {
            return None;
        }
        edges.push((from, to));
    }
    Some(edges)
}

/// The value of a condition that is constant, or on which the last branch before this edge was taken.
fn known_on_edge(
    editor: &Editor,
    shape: &Shape,
    condition: Value,
    from: BlockId,
    to: BlockId,
) -> Option<bool> {
    if let Some(bit) = editor.unsigned(condition) {
        return Some(bit == 1);
    }
    let (from, to) = match (editor.body.successors(from), shape.predecessors(from)) {
        ([_], &[before]) => (before, from),
        _ => (from, to),
    };
    let branch = editor.body.terminator(from);
    let is_direct =
        editor.body[branch].op == Op::Branch && editor.body.targets(branch).contains(&to);
    (is_direct && editor.operand(branch, 0) == condition)
        .then(|| editor.body.targets(branch)[0] == to)
}

fn bypass(
    editor: &mut Editor,
    variables: &mut InstTable<Option<Value>>,
    from: BlockId,
    block: BlockId,
    to: BlockId,
) {
    editor.move_to(from);
    let edge = editor.new_block();
    editor.move_to(edge);
    editor.origin = editor.body[editor.body.terminator(block)].origin;
    editor.redirect(from, block, edge);
    for phi in editor.body.phis(block).collect::<Vec<_>>() {
        let ty = editor.body[phi].ty;
        let variable = *variables[phi]
            .get_or_insert_with(|| editor.entry_alloca(ty, editor.module.types.align(ty)));
        editor.store(editor.incoming(phi, from), variable, ACCESS);
    }
    for phi in editor.body.phis(to).collect::<Vec<_>>() {
        let entries: SmallVec<[_; 4]> = editor
            .phi_entries(phi)
            .chain([(edge, editor.incoming(phi, block))])
            .collect();
        editor.set_phi_entries(phi, &entries);
    }
    editor.jump(to);
}

/// Each passed phi is stored in its variable, and each use loads that.
fn route_through_variables(editor: &mut Editor, variables: &InstTable<Option<Value>>) {
    let reload = |editor: &mut Editor, user: InstId, index| {
        let operand = editor.operand(user, index);
        if let Some(variable) = variables.of(operand).flatten() {
            editor.body.operands_mut(user)[index] =
                editor.load(editor.type_of(operand), variable, ACCESS);
        }
    };
    let (mut phis, mut stored) = (Vec::new(), 0);
    editor.rewrite(|editor, inst| {
        if editor.body[inst].op == Op::Phi {
            phis.push(inst);
            return Step::Keep;
        }
        for &phi in &phis[std::mem::replace(&mut stored, phis.len())..] {
            variables[phi].inspect(|&variable| editor.store(phi.into(), variable, ACCESS));
        }
        (0..editor.body.operands(inst).len()).for_each(|index| reload(editor, inst, index));
        Step::Keep
    });
    for phi in phis {
        for index in 0..editor.body.operands(phi).len() {
            editor.before_terminator(editor.body.targets(phi)[index], |editor| {
                reload(editor, phi, index)
            });
        }
    }
}
