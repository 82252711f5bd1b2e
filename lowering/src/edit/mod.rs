//! One function's body, taken out of its module so that a pass can change it.
//!
//! Between passes a body is *settled*: it is in the canonical form of [`crate::prepare_module`], it has no dead code,
//! and its survey is up to date. A pass may break all of that, and says with a [`Change`] what there is to repair.

mod address;
mod aliases;
mod copy;
mod effects;
mod emit;
mod flow;
mod numeric;
pub(crate) mod pieces;
mod ssa;
mod survey;
mod table;

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;

use warpwave_core::graph::Flow;
use warpwave_core::ir::{
    Block, BlockId, Body, Constant, Function, FunctionId, InstId, Module, Op, Origin, TypeId, Value,
};
use warpwave_core::target::{Options, Target};
use warpwave_core::{Error, Result, ValueType};

pub use self::address::address_operand;
pub(crate) use self::aliases::{Aliases, may_overlap};
pub(crate) use self::copy::Copier;
pub(crate) use self::effects::{Callee, Effects, Role};
pub(crate) use self::flow::check as check_canonical_form;
pub(crate) use self::ssa::VARIABLE_ACCESS;
pub(crate) use self::survey::{Features, Survey};
pub(crate) use self::table::{BlockTable, FactTable, Groups, InstTable};
use crate::optimize::simplify;
use crate::passes::Context;

/// Each removal of dead code may empty blocks, and each removal of blocks may leave dead code.
const MOST_SETTLING_ROUNDS: usize = 4;

/// The budgets that even the smallest function has.
const GROWTH_ALLOWANCE: usize = 32768;
const PHI_ALLOWANCE: usize = 4096;
const PHI_OPERANDS_PER_INSTRUCTION: usize = 8;

/// What a pass did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    /// It only left notes on instructions, or moved some and noted their new homes.
    Marks,
    /// It restated instructions in a way that gives no pass new work.
    Placement,
    /// It only took instructions away, which leaves no more to be simplified.
    Removals,
    Instructions,
    /// It only sent edges past empty blocks, which leaves no more to be simplified either.
    Shortcuts,
    /// It changed edges too.
    Blocks,
}

impl Change {
    /// This change if the pass made one.
    pub fn when(self, has_changed: bool) -> Change {
        if has_changed { self } else { Change::Nothing }
    }
}

/// What is known of a body. It stays with the body from pass to pass.
#[derive(Default)]
pub(crate) struct Analyses {
    pub survey: Survey,

    /// Of each integer and pointer where it is defined, as of the last simplification.
    pub facts: FactTable,
    /// Set by a pass that would find more work in its own result.
    pub is_unfinished: bool,
    /// The phi operands that promotions may still make.
    pub phi_budget: usize,
    /// The instructions that passes may still add by copying.
    pub growth_budget: usize,
    /// The function's share of the instructions that inlining may add to the module.
    pub inlining_budget: usize,
    /// The most that a call of the function can do, if its body tells.
    pub call_effects: Option<Effects>,
}

impl Analyses {
    pub(crate) fn new(body: &Body) -> Analyses {
        let mut analyses = Analyses::default();
        analyses.survey.features = Features::CODE;
        analyses.growth_budget = GROWTH_ALLOWANCE + body.insts.len();
        analyses.phi_budget = PHI_ALLOWANCE;
        analyses.allow_phis_for(body.insts.len());
        analyses
    }

    /// The budget for phis grows with the instructions that there are.
    pub(crate) fn allow_phis_for(&mut self, instructions: usize) {
        self.phi_budget += PHI_OPERANDS_PER_INSTRUCTION * instructions;
    }
}

/// The buffers that one thread reuses from pass to pass, and from function to function.
#[derive(Default)]
pub(crate) struct Scratch {
    flow: Arc<Flow>,
    aliases: Option<Arc<Aliases>>,
    graph: flow::Graph,
    /// What replaces each instruction; empty while nothing does.
    replacements: Vec<Value>,
    pub simplify: simplify::Scratch,
}

/// What becomes of the instruction that [`Editor::rewrite`] shows to a pass.
#[derive(Clone, Copy)]
pub enum Step {
    Keep,
    Remove,
    Replace(Value),
}

pub struct Editor<'a> {
    pub(crate) context: &'a Context<'a>,
    /// The types, constants and symbols, without bodies. Each thread has a copy of its own.
    pub module: &'a mut Module,
    pub id: FunctionId,
    pub body: Body,
    /// Given to new instructions.
    pub origin: Origin,
    /// New instructions go to its end.
    block: BlockId,
    /// For each of the last blocks, which are new, the older one that it should lie beside.
    new_block_ranks: Vec<u32>,
    /// Allocas that are yet to go to the start of the entry block.
    new_allocas: Vec<InstId>,
    /// The allocas that the next [`Editor::settle`] turns into SSA values.
    variables: Vec<InstId>,
    pub(crate) analyses: Analyses,
    pub(crate) scratch: Scratch,
    is_flow_valid: bool,
    are_aliases_valid: bool,
    /// Set by a pass that has changed nothing about what pointers point into, or about what is written.
    pub(crate) keeps_aliases: bool,
}

impl<'a> Editor<'a> {
    pub(crate) fn new(
        context: &'a Context<'a>,
        module: &'a mut Module,
        id: FunctionId,
        body: Body,
        analyses: Analyses,
        scratch: Scratch,
    ) -> Editor<'a> {
        Editor {
            context,
            module,
            id,
            body,
            origin: Origin::default(),
            block: BlockId::ENTRY,

            new_block_ranks: Vec::new(),
            new_allocas: Vec::new(),
            variables: Vec::new(),
            analyses,
            scratch,
            is_flow_valid: false,
            are_aliases_valid: false,
            keeps_aliases: false,
        }
    }

    /// Repairs what a change may have broken, and drops the analyses that it outdates.
    pub fn settle(&mut self, change: Change) -> Result<()> {
        if change <= Change::Marks {
            return Ok(());
        }
        self.are_aliases_valid &= std::mem::take(&mut self.keeps_aliases);
        self.place_new_allocas();
        if change >= Change::Shortcuts || !self.variables.is_empty() {
            self.apply_replacements();
        }
        if change >= Change::Shortcuts {
            self.canonicalize()?;
        }
        self.promote_variables();
        for _ in 0..MOST_SETTLING_ROUNDS {
            if self.sweep() {
                return Ok(());
            }
            self.canonicalize()?;
        }
        self.sweep();
        Ok(())
    }

    fn canonicalize(&mut self) -> Result<()> {
        (self.is_flow_valid, self.are_aliases_valid) = (false, false);
        flow::canonicalize(self)
    }

    /// Predecessors, dominators and loops, as they were when the body was last settled.
    pub(crate) fn flow(&mut self) -> Arc<Flow> {
        if !std::mem::replace(&mut self.is_flow_valid, true) {
            Arc::make_mut(&mut self.scratch.flow).compute(&self.body);
        }
        Arc::clone(&self.scratch.flow)
    }

    /// The body must be settled, unless this was called since it last was.
    pub(crate) fn aliases(&mut self) -> Arc<Aliases> {
        let mut aliases = self.scratch.aliases.take().unwrap_or_default();
        if !std::mem::replace(&mut self.are_aliases_valid, true) {
            let flow = self.flow();
            Arc::make_mut(&mut aliases).compute(self, &flow);
        }
        Arc::clone(self.scratch.aliases.insert(aliases))
    }

    /// How often a value was used when the body was last settled; 0 for a constant or a later instruction.
    #[inline]
    pub(crate) fn use_count(&self, value: Value) -> u32 {
        self.analyses.survey.uses.of(value).unwrap_or(0)
    }

    /// The block that defines a value. That of a constant or a parameter is the entry.
    #[inline]
    pub(crate) fn home(&self, value: Value) -> BlockId {
        value
            .as_inst()
            .map_or(BlockId::ENTRY, |inst| self.analyses.survey.homes[inst])
    }

    /// Notes where an instruction has been made or moved, for the rest of the pass.
    #[inline]
    pub(crate) fn set_home(&mut self, inst: InstId, block: BlockId) {
        self.analyses.survey.homes.set_growing(inst, block, block);
    }

    pub(crate) fn has(&self, features: Features) -> bool {
        self.analyses.survey.features.intersects(features)
    }

    pub fn target(&self) -> &'a dyn Target {
        self.context.target
    }

    pub fn options(&self) -> &'a Options {
        self.context.options
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[self.id]
    }

    pub fn parameters(&self) -> impl Iterator<Item = InstId> + use<> {
        (0..self
            .module
            .signature(self.function().signature)
            .params
            .len() as u32)
            .map(InstId::from_u32)
    }

    /// The listed instructions, block by block.
    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        self.body
            .blocks
            .values()
            .flat_map(|block| block.insts.iter().copied())
    }

    /// The instructions of some blocks.
    pub(crate) fn insts_in(
        &self,
        blocks: impl Iterator<Item = BlockId>,
    ) -> impl Iterator<Item = InstId> {
        blocks.flat_map(|block| self.body.blocks[block].insts.iter().copied())
    }

    /// A refusal of the instruction that is being rewritten.
    pub fn unsupported(&self, what: impl Display) -> Error {
        let message = format!(
            "{what} is not supported on {}",
            self.context.target.processor()
        );
        Error::unsupported(message).at(self.origin.position)
    }

    #[inline]
    pub fn operand(&self, inst: InstId, index: usize) -> Value {
        self.body.operands(inst)[index]
    }

    /// The operation that computes a value, and its operands.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        value
            .as_inst()
            .map(|inst| (self.body[inst].op, self.body.operands(inst)))
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(&self.body, value)
    }

    #[inline]
    pub fn value_type(&self, value: Value) -> ValueType {
        self.module.types.value_type(self.type_of(value))
    }

    /// The width of a scalar, or of a vector's lane.
    #[inline]
    pub fn bits(&self, value: Value) -> u32 {
        self.value_type(value).element_bits()
    }

    pub fn address_space(&self, value: Value) -> Option<u32> {
        self.module.types.address_space(self.type_of(value))
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        value
            .as_constant()
            .map(|constant| &self.module.constants[constant])
    }

    #[inline]
    pub fn unsigned(&self, value: Value) -> Option<u64> {
        self.module.bits_of(value)
    }

    /// A scalar constant of at most 64 bits, sign-extended.
    #[inline]
    pub fn signed(&self, value: Value) -> Option<i64> {
        let (bits, unused) = (self.unsigned(value)?, 64u32.checked_sub(self.bits(value))?);
        Some(bits.checked_shl(unused)? as i64 >> unused)
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(
            self.constant(value),
            Some(Constant::Undef | Constant::Poison)
        )
    }

    pub(crate) fn is_assembly(&self, inst: InstId) -> bool {
        let callee = || self.constant(*self.body.operands(inst).last()?);
        matches!(self.body[inst].op, Op::Call { .. })
            && matches!(callee(), Some(Constant::InlineAsm(_)))
    }

    /// The function that a call names directly.
    pub fn callee(&self, call: InstId) -> Option<FunctionId> {
        self.module.function_of(*self.body.operands(call).last()?)
    }

    /// Shows `visit` each instruction in turn, with its operands brought up to date. What it emits goes before that
    /// instruction, and it may leave the editor in a new block, where the rest of the old one then follows.
    pub fn try_rewrite<E>(
        &mut self,
        mut visit: impl FnMut(&mut Self, InstId) -> Result<Step, E>,
    ) -> Result<(), E> {
        let blocks = (0..self.body.blocks.len() as u32).map(BlockId::from_u32);
        let mut tails = None;
        let mut insts = Vec::new();
        for block in blocks.clone() {
            self.block = block;
            insts.clear();
            insts.extend_from_slice(&self.body.blocks[block].insts);
            self.body.blocks[block].insts.clear();
            for &inst in &insts {
                self.resolve_operands(inst);
                self.origin = self.body[inst].origin;
                match visit(self, inst)? {
                    Step::Keep => self.append(inst),
                    Step::Remove => {}
                    Step::Replace(value) => self.replace(inst, value),
                }
            }
            if self.block != block {
                tails.get_or_insert_with(|| BlockTable::identity(&self.body))[block] = self.block;
            }
        }
        if let Some(tails) = tails {
            blocks.for_each(|block| self.rename_phi_sources(block, |from| tails[from]));
        }
        self.place_new_allocas();
        self.apply_replacements();
        Ok(())
    }

    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Self, InstId) -> Step) {
        let Ok(()) = self.try_rewrite(|editor, inst| Ok::<_, Infallible>(visit(editor, inst)));
    }

    /// Runs `emit` with new instructions going to the start of the entry block.
    pub fn at_entry<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let rest = std::mem::take(&mut self.body.blocks[BlockId::ENTRY].insts);
        self.block = BlockId::ENTRY;
        let result = emit(self);
        self.body.blocks[BlockId::ENTRY].insts.extend(rest);
        result
    }

    /// Runs `emit` with new instructions going before the terminator of `block`.
    pub fn before_terminator<T>(&mut self, block: BlockId, emit: impl FnOnce(&mut Self) -> T) -> T {
        let terminator = self.body.blocks[block].insts.pop();
        let previous = std::mem::replace(&mut self.block, block);
        let result = emit(self);
        self.body.blocks[block].insts.extend(terminator);
        self.block = previous;
        result
    }

    /// Notes that `value` takes the place of `inst`. Its users change in [`Editor::apply_replacements`].
    pub fn replace(&mut self, inst: InstId, value: Value) {
        let known = self.scratch.replacements.len() as u32;
        if inst.as_u32() >= known {
            self.scratch.replacements.extend(
                (known..self.body.insts.len() as u32).map(|i| Value::from(InstId::from_u32(i))),
            );
        }
        self.scratch.replacements[inst.as_u32() as usize] = self.resolve(value);
    }

    /// Makes an instruction without a result do nothing, so that it goes with the dead code.
    pub(crate) fn discard(&mut self, inst: InstId) {
        self.body[inst].op = Op::Freeze;
        self.body.set_operands(inst, &[]);
    }

    /// What stands for a value by now.
    #[inline]
    pub(crate) fn latest(&self, mut value: Value) -> Value {
        while let Some(&next) = self
            .scratch
            .replacements
            .get(value.index())
            .filter(|&&next| next != value)
        {
            value = next;
        }
        value
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        follow(&mut self.scratch.replacements, value)
    }

    #[inline]
    pub fn resolve_operands(&mut self, inst: InstId) {
        if !self.scratch.replacements.is_empty() {
            self.resolve_operands_and(inst, drop);
        }
    }

    /// The same, and shows `visit` each operand, which saves a second loop.
    #[inline]
    pub(crate) fn resolve_operands_and(&mut self, inst: InstId, mut visit: impl FnMut(Value)) {
        for operand in self.body.operands_mut(inst) {
            *operand = follow(&mut self.scratch.replacements, *operand);
            visit(*operand);
        }
    }

    pub fn apply_replacements(&mut self) {
        if !self.scratch.replacements.is_empty() {
            for operand in self.body.all_operands_mut() {
                *operand = follow(&mut self.scratch.replacements, *operand);
            }
            self.scratch.replacements.clear();
        }
    }

    pub fn block(&self) -> BlockId {
        self.block
    }

    pub fn move_to(&mut self, block: BlockId) {
        self.block = block;
    }

    #[inline]
    pub fn append(&mut self, inst: InstId) {
        self.body.blocks[self.block].insts.push(inst);
    }

    /// Moves what another block computes to the end of the current one.
    pub(crate) fn append_all_but_terminator(&mut self, other: BlockId) {
        let insts = &mut self.body.blocks[other].insts;
        let terminator = insts.split_off(insts.len() - 1);
        for inst in std::mem::replace(insts, terminator) {
            self.append(inst);
            self.set_home(inst, self.block);
        }
    }

    /// Takes effect in [`Editor::place_new_allocas`], with which every rewrite ends.
    pub fn append_to_entry(&mut self, alloca: InstId) {
        self.new_allocas.push(alloca);
    }

    pub fn place_new_allocas(&mut self) {
        if !self.new_allocas.is_empty() {
            self.body.blocks[BlockId::ENTRY]
                .insts
                .splice(..0, self.new_allocas.drain(..));
        }
    }

    /// Puts instructions that are in no block at the starts of blocks, in order: phis first, others after the phis.
    pub(crate) fn insert_at_starts(&mut self, insts: &mut [(BlockId, InstId)]) {
        insts.sort_by_key(|&(block, inst)| (block, !self.body[inst].op.is_phi()));
        for group in insts.chunk_by(|left, right| left.0 == right.0) {
            let block = group[0].0;
            let phis = self.body.phis(block).count();
            self.body.blocks[block]
                .insts
                .splice(phis..phis, group.iter().map(|&(_, inst)| inst));
        }
    }

    /// Puts a new block on the edge between two, and returns it.
    pub(crate) fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        self.move_to(from);
        let middle = self.new_block();
        self.move_to(middle);
        self.origin = self.body[self.body.terminator(from)].origin;
        self.jump(to);
        self.redirect(from, to, middle);
        self.rename_phi_sources(to, |source| if source == from { middle } else { source });
        middle
    }

    /// An empty block, which will be placed after the current one if the edges allow it.
    pub fn new_block(&mut self) -> BlockId {
        self.new_block_ranks.push(self.source_rank(self.block));
        self.body.blocks.push(Block::default())
    }

    /// Blocks of a lower rank came earlier in the source.
    pub fn source_rank(&self, block: BlockId) -> u32 {
        let first_new = (self.body.blocks.len() - self.new_block_ranks.len()) as u32;
        block
            .as_u32()
            .checked_sub(first_new)
            .map_or(block.as_u32(), |index| self.new_block_ranks[index as usize])
    }

    /// Keeps only the blocks in `order`, numbered by their place in it.
    pub fn renumber_blocks(&mut self, order: &[BlockId]) {
        self.new_block_ranks.clear();
        self.block = BlockId::ENTRY;
        if order.iter().copied().eq(self.body.blocks.keys()) {
            return;
        }
        let mut numbers = BlockTable::identity(&self.body);
        let mut blocks = PrimaryMap::with_capacity(order.len());
        for &block in order {
            numbers[block] = blocks.push(std::mem::take(&mut self.body.blocks[block]));
        }
        self.body.blocks = blocks;
        for block in self.body.blocks.keys() {
            self.rename_phi_sources(block, |from| numbers[from]);
            for target in self.body.targets_mut(self.body.terminator(block)) {
                *target = numbers[*target];
            }
        }
    }

    pub fn rename_phi_sources(&mut self, block: BlockId, rename: impl Fn(BlockId) -> BlockId) {
        for index in 0..self.body.phis(block).count() {
            for from in self.body.targets_mut(self.body.blocks[block].insts[index]) {
                *from = rename(*from);
            }
        }
    }

    /// Makes the edges from `source` to `old` lead to `new`. Phis stay as they are.
    pub fn redirect(&mut self, source: BlockId, old: BlockId, new: BlockId) {
        for target in self
            .body
            .targets_mut(self.body.terminator(source))
            .iter_mut()
            .filter(|target| **target == old)
        {
            *target = new;
        }
    }

    pub fn turn_into_jump(&mut self, terminator: InstId, target: BlockId) {
        self.body[terminator].op = Op::Jump;
        self.body.set_operands(terminator, &[]);
        self.body.set_targets(terminator, &[target]);
    }

    pub fn phi_entries(&self, phi: InstId) -> impl Iterator<Item = (BlockId, Value)> {
        self.body
            .targets(phi)
            .iter()
            .copied()
            .zip(self.body.operands(phi).iter().copied())
    }

    pub fn incoming(&self, phi: InstId, from: BlockId) -> Value {
        self.phi_entries(phi)
            .find(|&(block, _)| block == from)
            .expect("a phi has an entry for each predecessor")
            .1
    }

    /// Sets a phi's value for an edge, which may be a new one.
    pub(crate) fn set_incoming(&mut self, phi: InstId, from: BlockId, value: Value) {
        match self
            .body
            .targets(phi)
            .iter()
            .position(|&source| source == from)
        {
            Some(index) => self.body.operands_mut(phi)[index] = value,
            None => {
                let entries: smallvec::SmallVec<[_; 4]> =
                    self.phi_entries(phi).chain([(from, value)]).collect();
                self.set_phi_entries(phi, &entries);
            }
        }
    }

    /// The phis of a block, for a pass that changes the body while it visits them.
    pub(crate) fn phis_of(&self, block: BlockId) -> smallvec::SmallVec<[InstId; 16]> {
        self.body.phis(block).collect()
    }

    pub fn set_phi_entries(&mut self, phi: InstId, entries: &[(BlockId, Value)]) {
        let (blocks, values): (smallvec::SmallVec<[_; 4]>, smallvec::SmallVec<[_; 4]>) =
            entries.iter().copied().unzip();
        self.body.set_operands(phi, &values);
        self.body.set_targets(phi, &blocks);
    }
}

/// Follows replacements to their end, and shortens the path.
#[inline]
fn follow(replacements: &mut [Value], mut value: Value) -> Value {
    while let Some(&next) = replacements
        .get(value.index())
        .filter(|&&next| next != value)
    {
        let after = replacements.get(next.index()).copied().unwrap_or(next);
        replacements[value.index()] = after;
        value = after;
    }
    value
}
