//! Inlining, by what a callee will cost once its constant arguments are folded, within a budget for the whole module.

use cranelift_entity::{EntityRef, SecondaryMap};
use warpwave_core::ir::{
    BlockId, Body, CallAttributesId, Function, FunctionFlags, FunctionId, InstId, Intrinsic,
    Module, Op, TypeId, Value,
};
use warpwave_core::{Position, Result};

use super::cost::Code;
use crate::edit::{BlockTable, Change, Editor, Features, InstTable, Role, Step};
use crate::passes::{Context, Unit};
use crate::prepare::symbols;

/// The instructions that inlining may add to any module, and for each one that it has.
const ALLOWANCE: usize = 200_000;
const GROWTH_FACTOR: usize = 16;

/// What a function may spend on callees that it turns out to have.
const SPARE: usize = 2000;

/// The module's budget. Functions that run side by side get their shares beforehand, so that timing decides nothing.
pub(crate) struct Budget {
    left: usize,
    /// For a finished function, the size of all that it still calls, at any depth. A caller that inlines it gets those calls.
    called_sizes: SecondaryMap<FunctionId, usize>,
}

impl Budget {
    pub(crate) fn new(units: &[Unit]) -> Budget {
        let size: usize = units.iter().map(|unit| unit.analyses.survey.size).sum();
        Budget {
            left: ALLOWANCE + GROWTH_FACTOR * size,
            called_sizes: SecondaryMap::new(),
        }
    }

    /// Every function gets enough for its own calls before any gets more.
    pub(crate) fn lend(&mut self, units: &mut [Unit], context: &Context, module: &Module) {
        for unit in units.iter_mut() {
            unit.analyses.inlining_budget = self.take(size_of_callees(unit, context, module));
        }
        for unit in units.iter_mut() {
            unit.analyses.inlining_budget += self.take(SPARE);
        }
        for unit in units {
            unit.analyses.inlining_budget += self.take(self.size_behind_callees(unit));
        }
    }

    fn take(&mut self, wanted: usize) -> usize {
        let share = wanted.min(self.left);
        self.left -= share;
        share
    }

    pub(crate) fn take_back(&mut self, units: &mut [Unit], context: &Context, module: &Module) {
        for unit in units {
            self.left += std::mem::take(&mut unit.analyses.inlining_budget);
            let behind = self.size_behind_callees(unit);
            self.called_sizes[unit.id] =
                behind.saturating_add(size_of_callees(unit, context, module));
        }
    }

    fn size_behind_callees(&self, unit: &Unit) -> usize {
        let callees = unit.analyses.survey.callees.iter();
        callees.fold(0, |sum, &id| sum.saturating_add(self.called_sizes[id]))
    }
}

fn size_of_callees(unit: &Unit, context: &Context, module: &Module) -> usize {
    let callees = unit.analyses.survey.callees.iter();
    callees
        .filter_map(|&id| inlinable(context, module, id))
        .map(|callee| callee.analyses.survey.size)
        .sum()
}

/// A function that its callers may copy.
fn inlinable<'a>(context: &Context<'a>, module: &Module, id: FunctionId) -> Option<&'a Unit> {
    let (unit, function) = (
        context.units.get(id.index())?.as_ref()?,
        &module.functions[id],
    );
    let survey = &unit.analyses.survey;
    let is_possible = unit.is_ready
        && !function.is_kernel()
        && !function.attributes.flags.contains(FunctionFlags::NO_INLINE)
        && !function.symbol.may_be_replaced()
        && !survey.features.contains(Features::DYNAMIC_STACK)
        && !unit.is_recursive;
    is_possible.then_some(unit)
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let mut change = Change::Nothing;
    // Rewriting takes the blocks apart.
    let mut is_dead_end = BlockTable::new(&editor.body, false);
    for block in editor.body.blocks.keys() {
        is_dead_end[block] = editor.body[editor.body.terminator(block)].op == Op::Unreachable;
    }
    editor.rewrite(|editor, inst| {
        let Some(callee) = choose(editor, inst, &is_dead_end) else {
            return Step::Keep;
        };
        let size = callee.analyses.survey.size;
        editor.analyses.inlining_budget -= size;
        editor.analyses.growth_budget += size;
        editor.analyses.allow_phis_for(size);
        // The callee's own calls may be worth more with these arguments.
        editor.analyses.is_unfinished |= !callee.analyses.survey.callees.is_empty();
        let block = editor.block();
        let step = splice(editor, inst, callee);
        // A callee may leave nothing of its block but the terminator.
        let keeps_blocks = editor.block() == block && (size > 1 || block == BlockId::ENTRY);
        change = change.max(if keeps_blocks {
            Change::Instructions
        } else {
            Change::Blocks
        });
        step
    });
    Ok(change)
}

fn choose<'a>(
    editor: &mut Editor<'a>,
    call: InstId,
    is_dead_end: &BlockTable<bool>,
) -> Option<&'a Unit> {
    let Op::Call {
        signature,
        attributes,
    } = editor.body[call].op
    else {
        return None;
    };
    let id = editor
        .callee(call)
        .filter(|&id| editor.context.role(id) == Role::Defined)?;
    let unit = inlinable(editor.context, editor.module, id)?;
    let callee = &editor.module.functions[id];
    let site_flags = editor
        .body
        .call_attributes
        .get(attributes)
        .map(|site| site.flags)
        .unwrap_or_default();
    let is_allowed = signature == callee.signature
        && !site_flags.contains(FunctionFlags::NO_INLINE)
        && unit.analyses.survey.size <= editor.analyses.inlining_budget
        && keeps_subnormals_alike(editor, callee, &unit.body);
    let is_forced = (site_flags | callee.attributes.flags).contains(FunctionFlags::ALWAYS_INLINE);
    // The only call of a function that can vanish afterwards costs no space at all.
    let is_only_call = !symbols::is_root(&callee.symbol) && editor.context.call_counts[id] == 1;
    let is_worth =
        || is_only_call || is_small(editor, call, unit, is_dead_end[editor.home(call.into())]);
    (is_allowed && (is_forced || editor.context.optimizes() && is_worth())).then_some(unit)
}

/// Whether the callee's arithmetic means the same in the caller's denormal mode.
fn keeps_subnormals_alike(editor: &Editor, callee: &Function, body: &Body) -> bool {
    let mode = |function: &Function| {
        let mode = function.attributes.denormal_mode();
        (
            mode.flush_f32 || editor.options().flush_f32,
            mode.flush_other,
        )
    };
    let stated = |function: &Function| {
        let other = function.attributes.string("denormal-fp-math");
        [
            function.attributes.string("denormal-fp-math-f32").or(other),
            other,
        ]
        .map(|mode| mode.map(|mode| mode.starts_with("dynamic")))
    };
    let (own, outer) = (mode(callee), mode(editor.function()));
    let (own_stated, outer_stated) = (stated(callee), stated(editor.function()));
    // A library that states no mode is written for any.
    let is_from_library = || {
        own_stated == [None; 2]
            && body
                .insts
                .values()
                .all(|inst| inst.origin.position == Position::NONE)
    };
    let agrees = |format: usize, is_equal: bool| {
        own_stated[format] == Some(true) || is_equal && outer_stated[format] != Some(true)
    };
    let computes_floats = || {
        let is_float = |&value: &Value| {
            editor
                .module
                .types
                .value_type(editor.module.type_of(body, value))
                .is_float()
        };
        let moves = |op| {
            matches!(
                op,
                Op::Store(_)
                    | Op::Phi
                    | Op::Select
                    | Op::Return
                    | Op::InsertValue
                    | Op::InsertElement
            )
        };
        let mut insts = body.blocks.values().flat_map(|block| &block.insts);
        insts.any(|&inst| !moves(body[inst].op) && body.operands(inst).iter().any(is_float))
    };
    agrees(0, own.0 == outer.0) && agrees(1, own.1 == outer.1)
        || is_from_library()
        || !computes_floats()
}

/// Walks the callee with the call's constants, and adds up what would be neither folded nor unreachable.
///
/// A call on the way to a dead end, such as a report of a failed check, runs once at most. Inlining it pays only by ridding
/// the caller of calls, or by freeing an alloca.
fn is_small(editor: &Editor, call: InstId, callee: &Unit, leads_to_dead_end: bool) -> bool {
    let arguments = editor
        .body
        .operands(call)
        .split_last()
        .map_or(&[][..], |(_, arguments)| arguments);
    let points_to_alloca = |&argument: &Value| {
        matches!(
            editor.definition(editor.strip_offsets(argument).0),
            Some((Op::Alloca { .. }, _))
        )
    };
    let frees_alloca = arguments.iter().any(points_to_alloca);
    let must_end_calls = leads_to_dead_end && !frees_alloca;
    let limit = if frees_alloca {
        editor.context.costs.private_inline_size
    } else {
        editor.context.costs.inline_size
    };
    // Few instructions are free, so a callee of many times the limit need not be walked.
    if callee.analyses.survey.size > 8 * limit as usize {
        return false;
    }
    let (code, body) = (
        Code {
            body: &callee.body,
            ..editor.code()
        },
        &callee.body,
    );
    let mut known = InstTable::new(body, None);
    for (index, &argument) in arguments.iter().enumerate() {
        known[InstId::new(index)] = editor.unsigned(argument);
    }
    let mut reached = BlockTable::new(body, false);
    reached[BlockId::ENTRY] = true;
    let mut size = 0;
    for (block, contents) in &body.blocks {
        for &inst in contents.insts.iter().filter(|_| reached[block]) {
            if must_end_calls && code.is_call(inst) {
                return false;
            }
            known[inst] = code.evaluate(inst, |operand| {
                known
                    .of(operand)
                    .unwrap_or_else(|| editor.unsigned(operand))
            });
            size += if known[inst].is_some() {
                0
            } else {
                code.size_of(inst)
            };
        }
        let branch = body.terminator(block);
        let bit = body
            .operands(branch)
            .first()
            .and_then(|&condition| known.of(condition).flatten());
        for (side, &next) in body.successors(block).iter().enumerate() {
            reached[next] |= reached[block] && bit.is_none_or(|bit| side == usize::from(bit == 0));
        }
        if size > limit {
            return false;
        }
    }
    true
}

/// Copies a callee in the place of `call`, and leaves the editor where the caller goes on.
fn splice(editor: &mut Editor, call: InstId, callee: &Unit) -> Step {
    let body = &callee.body;
    let mut values = InstTable::new(body, Value::from(call));
    for index in 0..editor.body.operands(call).len() - 1 {
        values[InstId::new(index)] = editor.operand(call, index);
    }
    let mut blocks = BlockTable::new(body, editor.block());
    for (block, contents) in body.blocks.iter().skip(1) {
        blocks[block] = editor.new_block();
        editor.body.blocks[blocks[block]].unroll = contents.unroll;
    }
    let after = (body.blocks.len() > 1).then(|| editor.new_block());
    // Lifetimes let the allocas of different calls share their memory.
    let needs_lifetimes = !callee
        .analyses
        .survey
        .features
        .contains(Features::LIFETIMES);
    let (mut copies, mut results, mut allocas) = (
        Vec::with_capacity(callee.analyses.survey.size),
        Vec::new(),
        Vec::new(),
    );
    for (block, contents) in &body.blocks {
        editor.move_to(blocks[block]);
        for &inst in &contents.insts {
            if body[inst].op == Op::Return {
                results.push((editor.block(), body.operands(inst).first().copied()));
                after.inspect(|&after| editor.jump(after));
                continue;
            }
            let copy = copy_inst(editor, body, inst, &blocks);
            if matches!(body[inst].op, Op::Alloca { .. }) {
                editor.append_to_entry(copy);
                if needs_lifetimes {
                    editor.emit(
                        Op::Intrinsic(Intrinsic::LifetimeStart),
                        TypeId::VOID,
                        &[copy.into()],
                    );
                    allocas.push(copy);
                }
            } else {
                editor.append(copy);
            }
            values[inst] = copy.into();
            copies.push(copy);
        }
    }
    let translate = |value: Value| values.of(value).unwrap_or(value);
    for copy in copies {
        editor
            .body
            .operands_mut(copy)
            .iter_mut()
            .for_each(|operand| *operand = translate(*operand));
    }
    if let Some(after) = after.or_else(|| results.is_empty().then(|| editor.new_block())) {
        editor.move_to(after);
    }
    let ty = editor.body[call].ty;
    let entries: Vec<_> = results
        .into_iter()
        .filter_map(|(from, value)| Some((from, translate(value?))))
        .collect();
    let result = match entries[..] {
        [] => editor.undef(ty),
        [(_, only)] => only,
        _ => editor.phi(ty, &entries).into(),
    };
    for alloca in allocas {
        editor.emit(
            Op::Intrinsic(Intrinsic::LifetimeEnd),
            TypeId::VOID,
            &[alloca.into()],
        );
    }
    Step::Replace(result)
}

/// A copy that is in no block, and still has the callee's operands.
fn copy_inst(
    editor: &mut Editor,
    body: &Body,
    inst: InstId,
    blocks: &BlockTable<BlockId>,
) -> InstId {
    let copy = editor.body.import(body, inst);
    if body[inst].has_targets() {
        editor
            .body
            .targets_mut(copy)
            .iter_mut()
            .for_each(|target| *target = blocks[*target]);
    }
    if let Op::Call { attributes, .. } = &mut editor.body.insts[copy].op
        && *attributes != CallAttributesId::NONE
    {
        *attributes = editor
            .body
            .call_attributes
            .push(body.call_attributes[*attributes].clone());
    }
    // A library's instructions have no place in the user's file but the call's.
    let origin = &mut editor.body.insts[copy].origin;
    if origin.position == Position::NONE {
        origin.position = editor.origin.position;
    }
    if origin.debug_location == 0 {
        origin.debug_location = editor.origin.debug_location;
    }
    copy
}
