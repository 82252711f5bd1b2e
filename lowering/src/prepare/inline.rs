//! Inlining, callees first, within a budget for the whole module.

use warpwave_core::Position;
use warpwave_core::ir::{
    BlockId, Body, CallAttributesId, FunctionFlags, FunctionId, InstId, Module, Op, Value,
};

use super::census::{Census, Features};
use super::editor::{Editor, Step};
use super::emit::Template;
use super::symbols;
use super::table::{BlockTable, InstTable};

/// A function of this many instructions costs no more than the call.
const TRIVIAL_SIZE: usize = 30;
/// Calls are dear on a GPU, so a function that can vanish afterwards is inlined up to this size.
const DISCARDABLE_SIZE: usize = 400;

pub(super) struct Inliner {
    /// How many calls name each function.
    call_sites: Vec<u32>,
    /// The size of each function that is ready to be inlined.
    sizes: Vec<Option<usize>>,
    /// The instructions that may still be copied.
    budget: usize,
}

impl Inliner {
    pub fn new(censuses: &[Census]) -> Inliner {
        let mut call_sites = vec![0; censuses.len()];
        for callee in censuses.iter().flat_map(|census| &census.callees) {
            call_sites[callee.as_u32() as usize] += 1;
        }
        let budget = 200_000 + 16 * censuses.iter().map(|census| census.size).sum::<usize>();
        Inliner {
            call_sites,
            sizes: vec![None; censuses.len()],
            budget,
        }
    }

    /// Offers a function, now in canonical form, to its callers.
    pub fn offer(&mut self, editor: &Editor, census: &Census) {
        let function = editor.function();
        let is_possible = !function.is_kernel()
            && !function.attributes.flags.contains(FunctionFlags::NO_INLINE)
            && !symbols::may_be_replaced(&function.symbol)
            && !census.has(Features::DYNAMIC_STACK);
        self.sizes[editor.id.as_u32() as usize] = is_possible.then_some(census.size);
    }

    /// Returns whether anything was inlined, which leaves the body out of canonical form.
    pub fn run(&mut self, editor: &mut Editor) -> bool {
        let budget = self.budget;
        editor.rewrite(|editor, inst| {
            let Some((callee, size)) = self.choose(editor, inst) else {
                return Step::Keep;
            };
            let Some(body) = editor.module.functions[callee].body.take() else {
                return Step::Keep;
            };
            self.budget -= size;
            let step = splice(editor, inst, &body);
            editor.module.functions[callee].body = Some(body);
            step
        });
        self.budget < budget
    }

    fn choose(&self, editor: &Editor, call: InstId) -> Option<(FunctionId, usize)> {
        let Op::Call {
            signature,
            attributes,
        } = editor.body[call].op
        else {
            return None;
        };
        let id = editor.callee(call)?;
        let size = self.sizes[id.as_u32() as usize].filter(|&size| size <= self.budget)?;
        let callee = &editor.module.functions[id];
        let site_flags = editor
            .body
            .call_attributes
            .get(attributes)
            .map(|site| site.flags)
            .unwrap_or_default();
        // A callee that states no denormal mode, as a library's do, takes its caller's.
        let mode = callee.attributes.denormal_mode();
        let is_compatible =
            mode == Default::default() || mode == editor.function().attributes.denormal_mode();
        let is_wanted = (site_flags | callee.attributes.flags)
            .contains(FunctionFlags::ALWAYS_INLINE)
            || editor.context.optimizes()
                && (size <= TRIVIAL_SIZE
                    || !symbols::is_root(&callee.symbol)
                        && (size <= DISCARDABLE_SIZE
                            || self.call_sites[id.as_u32() as usize] == 1));
        let is_allowed = signature == callee.signature
            && is_compatible
            && !site_flags.contains(FunctionFlags::NO_INLINE);
        (is_wanted && is_allowed).then_some((id, size))
    }
}

/// The live functions with a body, each after those that it calls, except in a recursion.
pub(super) fn callees_first(module: &Module, censuses: &[Census]) -> Vec<FunctionId> {
    let all: Vec<_> = module.functions.keys().collect();
    let mut seen: Vec<_> = module
        .functions
        .values()
        .map(|f| f.symbol.dead || f.body.is_none())
        .collect();
    let mut order = Vec::with_capacity(all.len());
    let mut path = vec![(None, &all[..])];
    while let Some((caller, callees)) = path.last_mut() {
        let Some(&callee) = callees.split_off_first() else {
            order.extend(*caller);
            path.pop();
            continue;
        };
        if !std::mem::replace(&mut seen[callee.as_u32() as usize], true) {
            path.push((Some(callee), &censuses[callee.as_u32() as usize].callees));
        }
    }
    order
}

/// Copies `body` in the place of `call`, and leaves the editor where the caller goes on.
fn splice(editor: &mut Editor, call: InstId, body: &Body) -> Step {
    let mut values = InstTable::new(body, Value::from(call));
    for index in 0..editor.body.operands(call).len() - 1 {
        values[InstId::from_u32(index as u32)] = editor.operand(call, index);
    }
    let mut blocks = BlockTable::new(body, editor.block());
    body.blocks
        .keys()
        .skip(1)
        .for_each(|block| blocks[block] = editor.new_block());
    let after = (body.blocks.len() > 1).then(|| editor.new_block());
    let (mut copies, mut results) = (Vec::new(), Vec::new());
    for (block, contents) in &body.blocks {
        editor.move_to(blocks[block]);
        for &inst in &contents.insts {
            if body[inst].op == Op::Return {
                results.push((editor.block(), body.operands(inst).first().copied()));
                after.inspect(|&after| editor.jump(after));
                continue;
            }
            let copy = copy_inst(editor, body, inst, &blocks);
            match body[inst].op {
                Op::Alloca { .. } if block == BlockId::ENTRY => editor.append_to_entry(copy),
                _ => editor.append(copy),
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
    match entries[..] {
        [] => Step::Replace(editor.undef(ty)),
        [(_, only)] => Step::Replace(only),
        _ => Step::Replace(editor.phi(ty, &entries).into()),
    }
}

/// A copy that is in no block, and still has the callee's operands.
fn copy_inst(
    editor: &mut Editor,
    body: &Body,
    inst: InstId,
    blocks: &BlockTable<BlockId>,
) -> InstId {
    let copy = editor.create_copy(&Template::of(body, inst), |block| blocks[block]);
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
