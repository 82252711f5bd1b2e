//! One function's body, taken out of its module so that a pass can change both.

use std::convert::Infallible;
use std::fmt::Display;

use cranelift_entity::PrimaryMap;
use warpwave_core::ir::{
    Block, BlockId, Body, Constant, Function, FunctionId, InstId, Module, Op, Origin, TypeId, Value,
};
use warpwave_core::{Error, ValueType};

use super::Context;
use super::table::{BlockTable, InstTable};

/// What becomes of the instruction that [`Editor::rewrite`] shows to a pass.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Keep,
    Remove,
    Replace(Value),
}

pub(super) struct Editor<'a> {
    pub context: &'a Context<'a>,
    pub module: &'a mut Module,
    pub id: FunctionId,
    pub body: Body,
    /// Given to new instructions.
    pub origin: Origin,
    /// New instructions go to its end.
    block: BlockId,
    /// What replaces each instruction; empty while nothing does.
    replacements: Vec<Value>,
    /// For each of the last blocks, which are new, the older one that it should lie beside.
    new_block_ranks: Vec<u32>,
    /// Allocas that are yet to go to the start of the entry block.
    new_allocas: Vec<InstId>,
}

impl<'a> Editor<'a> {
    /// Runs `edit` on the body of `id`, if it has one.
    pub fn edit<T>(
        context: &Context,
        module: &mut Module,
        id: FunctionId,
        edit: impl FnOnce(&mut Editor) -> T,
    ) -> Option<T> {
        let body = module.functions[id].body.take()?;
        let mut editor = Editor {
            context,
            module,
            id,
            body,
            origin: Origin::default(),
            block: BlockId::ENTRY,
            replacements: Vec::new(),
            new_block_ranks: Vec::new(),
            new_allocas: Vec::new(),
        };
        let result = edit(&mut editor);
        editor.module.functions[id].body = Some(editor.body);
        Some(result)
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

    pub fn use_counts(&self) -> InstTable<u32> {
        let mut counts = InstTable::new(&self.body, 0);
        let operands = self.insts().flat_map(|inst| self.body.operands(inst));
        operands
            .filter_map(|operand| operand.as_inst())
            .for_each(|used| counts[used] += 1);
        counts
    }

    /// A refusal of the instruction that is being rewritten.
    pub fn unsupported(&self, what: impl Display) -> Error {
        let message = format!(
            "{what} is not supported on {}",
            self.context.target.processor()
        );
        Error::unsupported(message).at(self.origin.position)
    }

    pub fn operand(&self, inst: InstId, index: usize) -> Value {
        self.body.operands(inst)[index]
    }

    /// The operation that computes a value, and its operands.
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        value
            .as_inst()
            .map(|inst| (self.body[inst].op, self.body.operands(inst)))
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(&self.body, value)
    }

    pub fn value_type(&self, value: Value) -> ValueType {
        self.module.types.value_type(self.type_of(value))
    }

    /// The width of a scalar, or of a vector's lane.
    pub fn bits(&self, value: Value) -> u32 {
        self.value_type(value).element_bits()
    }

    pub fn address_space(&self, value: Value) -> Option<u32> {
        self.module.types.address_space(self.type_of(value))
    }

    pub fn constant(&self, value: Value) -> Option<&Constant> {
        value
            .as_constant()
            .map(|constant| &self.module.constants[constant])
    }

    pub fn unsigned(&self, value: Value) -> Option<u64> {
        self.module.bits_of(value)
    }

    /// A scalar constant of at most 64 bits, sign-extended.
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
        let known = self.replacements.len() as u32;
        self.replacements.extend(
            (known..self.body.insts.len() as u32).map(|i| Value::from(InstId::from_u32(i))),
        );
        self.replacements[inst.as_u32() as usize] = self.resolve(value);
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        follow(&mut self.replacements, value)
    }

    pub fn resolve_operands(&mut self, inst: InstId) {
        if !self.replacements.is_empty() {
            for operand in self.body.operands_mut(inst) {
                *operand = follow(&mut self.replacements, *operand);
            }
        }
    }

    pub fn apply_replacements(&mut self) {
        if !self.replacements.is_empty() {
            for operand in self.body.all_operands_mut() {
                *operand = follow(&mut self.replacements, *operand);
            }
            self.replacements.clear();
        }
    }

    pub fn block(&self) -> BlockId {
        self.block
    }

    pub fn move_to(&mut self, block: BlockId) {
        self.block = block;
    }

    pub fn append(&mut self, inst: InstId) {
        self.body.blocks[self.block].insts.push(inst);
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

    pub fn set_phi_entries(&mut self, phi: InstId, entries: &[(BlockId, Value)]) {
        let (blocks, values): (smallvec::SmallVec<[_; 4]>, smallvec::SmallVec<[_; 4]>) =
            entries.iter().copied().unzip();
        self.body.set_operands(phi, &values);
        self.body.set_targets(phi, &blocks);
    }
}

/// Follows replacements to their end, and shortens the path.
fn follow(replacements: &mut [Value], mut value: Value) -> Value {
    let slot = |value: Value| {
        value
            .as_inst()
            .map_or(usize::MAX, |inst| inst.as_u32() as usize)
    };
    while let Some(&next) = replacements.get(slot(value)).filter(|&&next| next != value) {
        let after = replacements.get(slot(next)).copied().unwrap_or(next);
        replacements[slot(value)] = after;
        value = after;
    }
    value
}
