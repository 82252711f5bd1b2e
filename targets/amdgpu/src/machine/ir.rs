//! The machine IR: instructions of the target whose registers are still virtual.

use std::ops::Range;

use bitflags::bitflags;
use cranelift_entity::packed_option::PackedOption;
use strum::FromRepr;
use warpwave_amdgpu_isa::{self as isa, Counters, Extension, Modifiers, Opcode, Switches};
use warpwave_core::alias::FootprintId;
use warpwave_core::ir::InstId;

use super::abi;
use super::graph::BlockGraph;
use super::schedule::Request;

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr)]
#[repr(u8)]
pub(crate) enum File {
    /// One value for the wave, in SGPRs.
    Scalar,
    /// One bit for each lane, in SGPRs. The bits of inactive lanes are arbitrary.
    LaneMask,
    Vector,
    Accumulator,
    /// A scalar that the allocator moved to lanes of a VGPR.
    ScalarSpill,
    /// A vector that the allocator moved to scratch memory or to spare AGPRs.
    VectorSpill,
}

/// The storage that backs a [`File`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Bank {
    Scalar,
    Vector,
    Accumulator,
    ScalarSpill,
    VectorSpill,
}

impl Bank {
    pub(crate) const REGISTERS: [Self; 3] = [Self::Scalar, Self::Vector, Self::Accumulator];

    pub(crate) const fn is_register(self) -> bool {
        !matches!(self, Self::ScalarSpill | Self::VectorSpill)
    }
}

impl File {
    pub(super) const fn bank(self) -> Bank {
        match self {
            Self::Scalar | Self::LaneMask => Bank::Scalar,
            Self::Vector => Bank::Vector,
            Self::Accumulator => Bank::Accumulator,
            Self::ScalarSpill => Bank::ScalarSpill,
            Self::VectorSpill => Bank::VectorSpill,
        }
    }

    pub(crate) const fn is_per_lane(self) -> bool {
        matches!(self, Self::Vector | Self::Accumulator | Self::VectorSpill)
    }
}

/// Unit numbers below this are physical registers.
pub(super) const FIRST_VIRTUAL: u32 = 256;
pub(super) const VCC: u32 = 106;
pub(super) const M0: u32 = 124;
pub(super) const MAX_UNITS: usize = 1 << 24;
pub(crate) const MAX_TUPLE_DWORDS: u32 = 32;

/// From 1 to 32 consecutive dwords of a register.
///
/// Each dword is a *unit* with its own number and its own live range, so taking a [`Self::part`] of a tuple is free.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

impl Reg {
    pub(super) const fn new(file: File, first_unit: u32, dwords: u32) -> Self {
        debug_assert!(dwords >= 1 && dwords <= MAX_TUPLE_DWORDS);
        Self(first_unit << 8 | (dwords - 1) << 3 | file as u32)
    }

    /// Physical SGPRs, to say where an input, an argument, a result or an operand of inline assembly lies.
    pub(crate) const fn sgpr(first: u8, dwords: u32) -> Self {
        Self::new(File::Scalar, first as u32, dwords)
    }

    pub(crate) const fn vgpr(first: u8, dwords: u32) -> Self {
        Self::new(File::Vector, first as u32, dwords)
    }

    pub(crate) const fn agpr(first: u8, dwords: u32) -> Self {
        Self::new(File::Accumulator, first as u32, dwords)
    }

    pub(crate) const fn vcc(subtarget: isa::Subtarget) -> Self {
        Self::sgpr(VCC as u8, subtarget.lane_mask_dwords())
    }

    pub(crate) const fn file(self) -> File {
        match File::from_repr(self.0 as u8 & 7) {
            Some(file) => file,
            None => File::Scalar,
        }
    }

    pub(crate) const fn dwords(self) -> u32 {
        (self.0 >> 3 & 31) + 1
    }

    pub(crate) const fn part(self, first_dword: u32, dwords: u32) -> Self {
        debug_assert!(first_dword + dwords <= self.dwords());
        Self::new(self.file(), self.id() + first_dword, dwords)
    }

    pub(crate) const fn dword(self, index: u32) -> Self {
        self.part(index, 1)
    }

    pub(super) const fn id(self) -> u32 {
        self.0 >> 8
    }

    pub(super) const fn units(self) -> Range<u32> {
        self.id()..self.id() + self.dwords()
    }

    pub(super) const fn is_physical(self) -> bool {
        self.id() < FIRST_VIRTUAL
    }

    pub(super) const fn bank(self) -> Bank {
        self.file().bank()
    }
}

impl std::fmt::Debug for Reg {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sigil = if self.is_physical() { "" } else { "%" };
        let file = ["s", "m", "v", "a", "ss", "vs"][self.file() as usize];
        match self.dwords() {
            1 => write!(formatter, "{sigil}{file}{}", self.id()),
            dwords => write!(
                formatter,
                "{sigil}{file}[{}:{}]",
                self.id(),
                self.id() + dwords - 1
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Reg(Reg),
    /// A constant, an absent operand, or a register that is never allocated, such as EXEC.
    Fixed(isa::Operand),
    /// Any bits at all.
    Undefined,
}

impl Operand {
    pub(crate) const NONE: Self = Self::Fixed(isa::Operand::None);
    pub(crate) const EXEC: Self = Self::Fixed(isa::Operand::EXEC);
    /// The top of the stack, which grows upwards. A call's stack arguments are stored from here on.
    pub(crate) const STACK_POINTER: Self = Self::Fixed(isa::Operand::Sgpr(abi::STACK_POINTER));

    /// Whether it is the stack pointer, or stands for the base of the frame or of the incoming arguments.
    pub(crate) const fn is_stack_register(self) -> bool {
        matches!(
            self,
            Self::Fixed(isa::Operand::Sgpr(
                abi::STACK_POINTER | abi::FRAME_BASE_PLACEHOLDER | abi::ARGUMENT_BASE_PLACEHOLDER
            ))
        )
    }

    pub(crate) fn constant32(bits: u32) -> Self {
        Self::Fixed(isa::Operand::constant32(bits))
    }

    pub(crate) const fn reg(&self) -> Option<Reg> {
        if let Self::Reg(reg) = self {
            Some(*reg)
        } else {
            None
        }
    }

    /// The units of a virtual register, and none for anything else.
    #[inline]
    pub(super) const fn virtual_units(self) -> Range<usize> {
        match self {
            Self::Reg(reg) if !reg.is_physical() => {
                reg.id() as usize..(reg.id() + reg.dwords()) as usize
            }
            _ => 0..0,
        }
    }

    pub(super) const fn dwords(self) -> u32 {
        if let Self::Reg(reg) = self {
            reg.dwords()
        } else {
            1
        }
    }

    /// One dword of a register. Anything else stands for each of its dwords.
    pub(super) const fn dword(self, index: u32) -> Self {
        if let Self::Reg(reg) = self {
            Self::Reg(reg.dword(index))
        } else {
            self
        }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<isa::Operand> for Operand {
    fn from(operand: isa::Operand) -> Self {
        Self::Fixed(operand)
    }
}

/// What the scheduler may do with a memory access. The address space is known from the opcode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MemoryOrder {
    /// May alias any access of its address space.
    #[default]
    Plain,
    /// Touches only this footprint of the function.
    Within(FootprintId),
    /// Reads memory that nothing writes.
    Invariant,
    /// Volatile or atomic: keeps its place among all memory accesses, and is never removed.
    Ordered,
}

/// Everything about an instruction but its opcode and operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Controls {
    pub immediate: i32,
    pub modifiers: Modifiers,
    pub extension: Extension,
    pub memory: MemoryOrder,
}

impl Controls {
    /// No modifiers: as `Default`, but with the usual `op_sel_hi` of a packed opcode.
    pub(crate) fn plain(opcode: Opcode) -> Self {
        Self {
            modifiers: Modifiers {
                op_sel_hi: opcode.usual_op_sel_hi(),
                ..Modifiers::default()
            },
            ..Self::default()
        }
    }

    pub(crate) fn immediate(immediate: i32) -> Self {
        Self {
            immediate,
            ..Self::default()
        }
    }

    pub(crate) fn memory(offset: i32, switches: Switches, memory: MemoryOrder) -> Self {
        Self {
            immediate: offset,
            modifiers: Modifiers {
                switches,
                ..Modifiers::default()
            },
            memory,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Machine(Opcode),
    /// Moves single dwords, all at once: result `i` gets source `i`.
    Copy,
    /// Begins a block, and gives it a slot in which its live-in values lie.
    Label,
    /// The index of a symbol reference is the immediate.
    SymbolAddress,
    /// Jumps to the address in the return address registers. All operands are physical.
    Call,
    /// Ends the kernel or function. All operands are physical.
    Return,
    /// The index of its text is the immediate.
    Assembly,
    /// Waits until these counters are zero, if they might not be.
    Wait(Counters),
    LdsLoads(LdsLoads),
    /// Emits nothing, but guides the scheduler.
    Request(Request),
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Flags: u8 {
        /// Stays directly after the previous instruction, because SCC, M0 or a fixed register connects them.
        const GLUED = 1;
        /// No result shares a register with a source. On a copy: the result shares none with a live value.
        const EARLY_CLOBBER = 1 << 1;
        /// Never removed. Nothing crosses it, except that arithmetic may cross a fence.
        const BARRIER = 1 << 2;
        /// It ignores EXEC, and inactive lanes may keep other values in its result's registers.
        const MEETS_INACTIVE_LANES = 1 << 3;
        /// A copy that is not coalesced.
        const STAYS = 1 << 4;
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub operation: Operation,
    pub flags: Flags,
    pub controls: Controls,
    pub origin: PackedOption<InstId>,
    /// The results and then the sources lie in [`Program::operands`] from here on.
    pub first_operand: u32,
    pub definitions: u32,
    pub uses: u32,
}

/// One dword of a virtual register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    pub file: File,
    /// Its place in, and the width of, the register that it was created with.
    pub offset: u8,
    pub dwords: u8,
    /// Written in several places. Only control-flow lowering makes these; all other units are in SSA form.
    pub is_variable: bool,
}

/// How the wave leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Jump(u32),
    Branch {
        opcode: Opcode,
        taken: u32,
        otherwise: u32,
    },
    End,
}

impl Exit {
    pub(super) fn successors(self) -> impl Iterator<Item = u32> + Clone {
        match self {
            Self::Jump(target) => [Some(target), None],
            Self::Branch {
                taken, otherwise, ..
            } => [Some(taken), Some(otherwise)],
            Self::End => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

/// A block of the graph that the wave runs. Some are blocks of the source; the others only manage EXEC.
#[derive(Clone, Debug)]
pub(super) struct LinearBlock {
    pub start: u32,
    pub end: u32,
    /// For a block of the logical graph, where the next one starts. No lane does anything in between.
    pub logical_end: u32,
    pub exit: Exit,
    pub enclosing_loop: u32,
    pub loop_depth: u32,
}

impl LinearBlock {
    /// How often it is taken to run.
    pub(super) fn frequency(&self) -> u64 {
        const ITERATIONS: u64 = 8;
        ITERATIONS.pow(self.loop_depth.min(8))
    }
}

/// The block before the header is the preheader.
#[derive(Clone, Copy, Debug)]
pub(super) struct LoopExtent {
    pub header: u32,
    pub latch: u32,
    pub parent: u32,
}

/// One function's instructions and registers. The blocks exist from control-flow lowering on.
#[derive(Default)]
pub(super) struct Program {
    /// The IR instruction that new instructions come from.
    pub origin: PackedOption<InstId>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub units: Vec<Unit>,
    pub blocks: Vec<LinearBlock>,
    pub loops: Vec<LoopExtent>,
    /// The edges that the wave takes, and those that a lane takes.
    pub linear_graph: BlockGraph,
    pub logical_graph: BlockGraph,
    /// A bit for each bank that some unit is in.
    used_banks: u8,
}

impl Program {
    pub(super) fn clear(&mut self) {
        self.instructions.clear();
        self.operands.clear();
        self.blocks.clear();
        self.loops.clear();
        self.units.clear();
        self.used_banks = 0;
        let physical = Unit {
            file: File::Scalar,
            offset: 0,
            dwords: 1,
            is_variable: true,
        };
        self.units.resize(FIRST_VIRTUAL as usize, physical);
    }

    pub(super) fn new_reg(&mut self, file: File, dwords: u32) -> Reg {
        let reg = Reg::new(file, self.units.len() as u32, dwords);
        let dwords = dwords as u8;
        self.used_banks |= 1 << file.bank() as u8;
        let unit = |offset| Unit {
            file,
            offset,
            dwords,
            is_variable: false,
        };
        self.units.extend((0..dwords).map(unit));
        reg
    }

    pub(super) fn new_variable(&mut self, file: File, dwords: u32) -> Reg {
        let reg = self.new_reg(file, dwords);
        self.units_mut(reg)
            .iter_mut()
            .for_each(|unit| unit.is_variable = true);
        reg
    }

    pub(super) fn change_file(&mut self, unit: u32, file: File) {
        self.units[unit as usize].file = file;
        self.used_banks |= 1 << file.bank() as u8;
    }

    pub(super) fn uses_bank(&self, bank: Bank) -> bool {
        self.used_banks >> bank as u8 & 1 != 0
    }

    #[inline]
    pub(super) fn unit(&self, unit: u32) -> Unit {
        self.units[unit as usize]
    }

    /// The register that a unit was created with.
    pub(super) fn tuple_of(&self, unit: u32) -> Reg {
        let Unit {
            file,
            offset,
            dwords,
            ..
        } = self.unit(unit);
        Reg::new(file, unit - u32::from(offset), dwords.into())
    }

    pub(super) fn units_mut(&mut self, reg: Reg) -> &mut [Unit] {
        &mut self.units[reg.id() as usize..][..reg.dwords() as usize]
    }

    pub(super) fn instructions_in(&self, range: &Range<u32>) -> &[Instruction] {
        &self.instructions[range.start as usize..range.end as usize]
    }

    /// The results and the sources.
    #[inline]
    pub(super) fn operands_of(&self, instruction: &Instruction) -> (&[Operand], &[Operand]) {
        let all = &self.operands[instruction.first_operand as usize..];
        all[..(instruction.definitions + instruction.uses) as usize]
            .split_at(instruction.definitions as usize)
    }

    pub(super) fn operands_of_mut(
        &mut self,
        instruction: &Instruction,
    ) -> (&mut [Operand], &mut [Operand]) {
        let all = &mut self.operands[instruction.first_operand as usize..];
        all[..(instruction.definitions + instruction.uses) as usize]
            .split_at_mut(instruction.definitions as usize)
    }

    pub(super) fn push(
        &mut self,
        operation: Operation,
        definitions: &[Operand],
        uses: &[Operand],
    ) -> &mut Instruction {
        let first_operand = self.operands.len() as u32;
        // These are too short for a call of `memcpy` to pay.
        definitions
            .iter()
            .chain(uses)
            .for_each(|&operand| self.operands.push(operand));
        self.push_with_operands(operation, first_operand, definitions.len() as u32)
    }

    fn push_with_operands(
        &mut self,
        operation: Operation,
        first_operand: u32,
        definitions: u32,
    ) -> &mut Instruction {
        let uses = self.operands.len() as u32 - first_operand - definitions;
        let (flags, controls) = Default::default();
        self.instructions.push_mut(Instruction {
            operation,
            flags,
            controls,
            origin: self.origin,
            first_operand,
            definitions,
            uses,
        })
    }

    /// One parallel copy. A source that is not a register fills every dword of its destination.
    pub(super) fn push_copy(
        &mut self,
        moves: impl Iterator<Item = (Reg, Operand)> + Clone,
    ) -> &mut Instruction {
        let first_operand = self.operands.len() as u32;
        for (to, _) in moves.clone() {
            self.operands
                .extend((0..to.dwords()).map(|dword| Operand::Reg(to.dword(dword))));
        }
        let definitions = self.operands.len() as u32 - first_operand;
        for (to, from) in moves {
            self.operands
                .extend((0..to.dwords()).map(|dword| from.dword(dword)));
        }
        self.push_with_operands(Operation::Copy, first_operand, definitions)
    }

    pub(super) fn push_move(&mut self, to: Reg, from: Operand) -> &mut Instruction {
        self.push_copy(std::iter::once((to, from)))
    }

    #[inline]
    pub(super) fn graph(&self, per_lane: bool) -> &BlockGraph {
        if per_lane {
            &self.logical_graph
        } else {
            &self.linear_graph
        }
    }

    #[inline]
    pub(super) fn predecessors(&self, block: u32, per_lane: bool) -> impl Iterator<Item = u32> {
        self.graph(per_lane).predecessors(block)
    }

    /// Replaces each instruction with what `emit` pushes, given the old instructions and its slot among them. A label
    /// must come first. The blocks keep their old bounds until the end, and what lands within glued instructions is
    /// glued too.
    pub(super) fn rewrite(&mut self, mut emit: impl FnMut(&mut Self, &[Instruction], u32)) {
        let old = std::mem::take(&mut self.instructions);
        self.instructions.reserve(old.len() + old.len() / 4);
        let is_glued = |slot: usize| {
            old.get(slot)
                .is_some_and(|each| each.flags.contains(Flags::GLUED))
        };
        let mut new_slots = Vec::with_capacity(old.len() + 1);
        for (slot, instruction) in old.iter().enumerate() {
            let first = self.instructions.len();
            new_slots.push(first as u32);
            self.origin = instruction.origin;
            emit(self, &old, slot as u32);
            let mut is_inside = is_glued(slot);
            for emitted in &mut self.instructions[first..] {
                if is_inside {
                    emitted.flags |= Flags::GLUED;
                }
                if (emitted.first_operand, emitted.operation)
                    == (instruction.first_operand, instruction.operation)
                {
                    is_inside = is_glued(slot + 1);
                }
            }
        }
        new_slots.push(self.instructions.len() as u32);
        for block in &mut self.blocks {
            for bound in [&mut block.start, &mut block.end, &mut block.logical_end] {
                *bound = new_slots[*bound as usize];
            }
        }
    }

    /// The end of the slots that a value holds if it is live out of the block.
    pub(super) fn live_out_end(&self, block: u32, per_lane: bool) -> u32 {
        let block = &self.blocks[block as usize];
        if per_lane {
            block.logical_end
        } else {
            block.end
        }
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(formatter, "block {index}:")?;
            for slot in block.start + 1..block.end {
                let instruction = &self.instructions[slot as usize];
                let (definitions, uses) = self.operands_of(instruction);
                writeln!(
                    formatter,
                    "{slot:6}: {definitions:?} = {:?} {uses:?}",
                    instruction.operation
                )?;
            }
            writeln!(formatter, "        {:?}", block.exit)?;
        }
        Ok(())
    }
}

/// What the program says about the loads into LDS that it has issued so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LdsLoads {
    /// Later LDS accesses and fences wait for them.
    Expose,
    /// They form a group.
    Mark,
    /// Waits for all but this many of the last groups.
    AwaitMarks(u8),
}
