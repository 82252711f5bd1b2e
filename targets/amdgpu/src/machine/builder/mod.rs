//! How instruction selection writes a function.
//!
//! ```text
//! builder.reset(settings);                       // the entry block is open
//! let lane = builder.input(Reg::vgpr(0, 1));
//! let odd = builder.emit(Opcode::VAndB32, &[Operand::constant32(1), lane.into()]);
//! let mask = builder.emit(Opcode::VCmpNeU32, &[Operand::constant32(0), odd.into()]);
//! builder.branch(Condition::Divergent(mask), (then, &[]), (join, &[Operand::constant32(0)]));
//! builder.begin_block(then);
//! ...
//! let code = pipeline.run(&mut builder)?;
//! ```
//!
//! The rules:
//!
//! - The order of [`Builder::begin_block`] is topological but for back edges, and in it a natural loop's blocks, and no
//!   others, are contiguous with the header first. Every block is reachable. Critical edges need no splitting.
//! - A register is written once, whole, and its definition dominates its uses.
//! - A value that differs between lanes, or leaves a divergent loop, is a [`File::Vector`] or a [`File::LaneMask`].
//!   Lane masks are merged here, at block parameters and loop exits.
//! - SCC is not a register. An instruction that reads it follows the one that writes it in the same block, and the
//!   two stay together. Nothing that the builder adds by itself writes SCC.

mod assembly;
mod calls;
mod indexed;
mod loops;
mod operands;

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::{
    self as isa, Accepts, Counters, Feature, Kind, Opcode, Subtarget, ValueType,
};

use warpwave_core::alias::Footprints;
use warpwave_core::ir::InstId;

pub(crate) use self::assembly::{AssemblyInput, AssemblyOutput, InlineAssembly};
pub(super) use self::assembly::{AssemblyText, TemplateOperand};
pub(super) use self::calls::Frame;
use self::operands::RecentMoves;

use super::ir::{Controls, File, Flags, LdsLoads, Operand, Operation, Program, Reg};
use super::{Classes, Error, Request, SymbolReference};

/// What the passes need to know about the function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub subtarget: Subtarget,
    pub is_kernel: bool,
    pub scratch_inputs: Option<ScratchInputs>,
    /// How many waves must fit one SIMD, which limits the VGPRs.
    pub min_waves: u32,
    /// The SGPRs, and the VGPRs and AGPRs together, that the function asks to keep to.
    pub wanted_sgprs: u32,
    pub wanted_vectors: u32,
    /// Whether a page fault may replay a memory instruction.
    pub may_replay: bool,
    /// Whether to schedule.
    pub optimize: bool,
    /// Whether to check the register allocation.
    pub verify: bool,
}

/// The SGPRs from which a kernel works out where its wave's scratch memory lies, if the hardware does not.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScratchInputs {
    pub wave_offset: u8,
    /// Present if a flat access may reach that memory.
    pub flat_base: Option<u8>,
}

impl Settings {
    pub(crate) const fn kernel(subtarget: Subtarget) -> Self {
        Self {
            subtarget,
            is_kernel: true,
            scratch_inputs: None,
            min_waves: subtarget.waves_for_workgroup(1024, false),
            wanted_sgprs: u32::MAX,
            wanted_vectors: u32::MAX,
            may_replay: subtarget.has(Feature::XNACK),
            optimize: true,
            verify: false,
        }
    }

    /// The most VGPRs and AGPRs together that the function may use.
    pub(super) fn vector_budget(&self) -> u32 {
        self.subtarget.vector_budget(self.min_waves)
    }

    pub(super) fn wanted_vector_budget(&self) -> u32 {
        self.vector_budget().min(self.wanted_vectors)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block(pub(super) u32);

/// What a two-way branch tests.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Condition {
    /// A scalar comparison such as `s_cmp_lt_i32` or `s_bitcmp1_b32`, which is emitted with the branch.
    Scalar(Opcode, [Operand; 2]),
    /// A lane mask in which all active lanes agree.
    UniformMask(Reg),
    /// A lane mask in which they may not.
    Divergent(Reg),
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub target: Block,
    /// In [`Builder::arguments`]: one for each dword of the target's parameters, but one for a whole lane mask.
    pub arguments: Range<u32>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct SourceBlock {
    pub parameters: Range<u32>,
    pub instructions: Range<u32>,
    pub position: Option<u32>,
    pub condition: Option<Condition>,
    pub edges: [Option<Edge>; 2],
}

impl SourceBlock {
    pub(super) fn parameters<'a>(&self, all: &'a [Reg]) -> &'a [Reg] {
        &all[self.parameters.start as usize..self.parameters.end as usize]
    }
}

pub(crate) struct Builder {
    pub(super) settings: Settings,
    pub(super) program: Program,
    pub(super) blocks: Vec<SourceBlock>,
    pub(super) layout: Vec<Block>,
    pub(super) parameters: Vec<Reg>,
    pub(super) arguments: Vec<Operand>,
    /// Each virtual register and the physical one that it arrives in.
    pub(super) inputs: Vec<(Reg, Reg)>,
    pub(super) symbols: Vec<SymbolReference>,
    pub(super) assembly: Vec<AssemblyText>,
    pub(super) frame: Frame,
    /// What [`MemoryOrder::Within`](super::MemoryOrder::Within) refers to.
    pub footprints: Footprints,
    /// The addresses that lie a constant past another, since no immediate reaches that far.
    pub advanced: FxHashMap<Reg, (Reg, i32)>,
    returns: calls::Returns,
    recent_moves: RecentMoves,
    open_loops: Vec<loops::OpenLoop>,
    scc_writer: Option<usize>,
    error: Option<Error>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            settings: Settings::kernel(Subtarget::GFX1100),
            program: Program::default(),
            blocks: Vec::new(),
            layout: Vec::new(),
            parameters: Vec::new(),
            arguments: Vec::new(),
            inputs: Vec::new(),
            symbols: Vec::new(),
            assembly: Vec::new(),
            frame: Frame::default(),
            footprints: Footprints::default(),
            advanced: FxHashMap::default(),
            returns: calls::Returns::default(),
            recent_moves: RecentMoves::default(),
            open_loops: Vec::new(),
            scc_writer: None,
            error: None,
        }
    }
}

impl Builder {
    /// Starts a function, keeping the memory of the last, and opens its entry block.
    pub(crate) fn reset(&mut self, settings: Settings) {
        self.settings = settings;
        self.set_origin(None);
        self.program.clear();
        self.blocks.clear();
        self.layout.clear();
        self.parameters.clear();
        self.arguments.clear();
        self.inputs.clear();
        self.symbols.clear();
        self.assembly.clear();
        self.open_loops.clear();
        self.advanced = FxHashMap::default();
        self.frame = Frame::default();
        self.returns = calls::Returns::default();
        self.error = None;
        let entry = self.create_block(&[]);
        self.begin_block(entry);
    }

    /// Names the IR instruction that what is emitted next comes from. Only a report needs it.
    pub(crate) fn set_origin(&mut self, origin: Option<InstId>) {
        self.program.origin = origin.into();
    }

    /// Makes room for about this many instructions, which saves growing the arrays step by step.
    pub(crate) fn reserve(&mut self, instructions: usize) {
        self.program.instructions.reserve(instructions);
        self.program.operands.reserve(4 * instructions);
        self.program.units.reserve(2 * instructions);
    }

    pub(crate) fn subtarget(&self) -> Subtarget {
        self.settings.subtarget
    }

    pub(crate) fn new_reg(&mut self, file: File, dwords: u32) -> Reg {
        self.program.new_reg(file, dwords)
    }

    pub(crate) fn new_lane_mask(&mut self) -> Reg {
        self.new_reg(File::LaneMask, self.subtarget().lane_mask_dwords())
    }

    /// The value that a physical register holds when the function starts. May be asked for at any time.
    pub(crate) fn input(&mut self, physical: Reg) -> Reg {
        if let Some(&(known, _)) = self.inputs.iter().find(|(_, other)| *other == physical) {
            return known;
        }
        let reg = self.new_reg(physical.file(), physical.dwords());
        self.inputs.push((reg, physical));
        reg
    }

    /// A block whose parameters, which stand for phis, are these new registers.
    pub(crate) fn create_block(&mut self, parameters: &[Reg]) -> Block {
        let first = self.parameters.len() as u32;
        self.parameters.extend_from_slice(parameters);
        self.blocks.push(SourceBlock {
            parameters: first..self.parameters.len() as u32,
            ..SourceBlock::default()
        });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Lays the block out next and directs instructions to it. The previous block must have been ended.
    pub(crate) fn begin_block(&mut self, block: Block) {
        let start = self.program.instructions.len() as u32;
        let source = &mut self.blocks[block.0 as usize];
        (source.instructions, source.position) = (start..start, Some(self.layout.len() as u32));
        self.layout.push(block);
        self.recent_moves.clear();
        self.scc_writer = None;
    }

    /// Emits an instruction without modifiers and returns its first result.
    ///
    /// Sources lie as in the opcode's row, tied ones included; an opcode that reads VCC or M0 without naming it takes
    /// that value as one more source. Any operand is accepted in any place: the builder commutes, and moves what the
    /// encoding cannot hold (a literal, an SGPR too many, a misaligned part) into a register. A VGPR in a scalar place
    /// is read from the first active lane.
    pub(crate) fn emit(&mut self, opcode: Opcode, sources: &[Operand]) -> Reg {
        self.emit_with(opcode, sources, Controls::plain(opcode))
    }

    /// As [`Self::emit`], with an offset, modifiers or a memory order.
    pub(crate) fn emit_with(
        &mut self,
        opcode: Opcode,
        sources: &[Operand],
        controls: Controls,
    ) -> Reg {
        self.emit_pair(opcode, sources, controls)[0]
    }

    /// As [`Self::emit_with`], and returns the carry or other second result too.
    pub(crate) fn emit_pair(
        &mut self,
        opcode: Opcode,
        sources: &[Operand],
        controls: Controls,
    ) -> [Reg; 2] {
        let specs = opcode.row().defs();
        let mut results = [Reg::sgpr(0, 1); 2];
        for (result, spec) in results.iter_mut().zip(specs) {
            let file = match spec.ty {
                ValueType::LaneMask => File::LaneMask,
                _ if spec.accepts.contains(Accepts::VGPR) => File::Vector,
                _ if spec.accepts.contains(Accepts::AGPR) => File::Accumulator,
                _ => File::Scalar,
            };
            *result = self.new_reg(file, spec.dwords(self.subtarget()));
        }
        self.emit_to(
            opcode,
            &[results[0].into(), results[1].into()][..specs.len()],
            sources,
            controls,
        );
        results
    }

    /// Emits an instruction that has no result: a store, a scalar comparison, an atomic that returns nothing.
    pub(crate) fn emit_effect(&mut self, opcode: Opcode, sources: &[Operand], controls: Controls) {
        self.emit_to(opcode, &[], sources, controls);
    }

    /// Emits an instruction whose results the caller chose: new registers (a lane mask made by a scalar instruction
    /// must be a [`File::LaneMask`]), or fixed ones such as the stack pointer.
    pub(crate) fn emit_to(
        &mut self,
        opcode: Opcode,
        results: &[Operand],
        sources: &[Operand],
        controls: Controls,
    ) {
        self.emit_offsetting_m0(opcode, results, sources, None, controls);
    }

    /// As [`Self::emit_to`]. M0 gets the sum of the last source and `addend`, both scalar, which writes SCC.
    pub(crate) fn emit_offsetting_m0(
        &mut self,
        opcode: Opcode,
        results: &[Operand],
        sources: &[Operand],
        addend: Option<Operand>,
        controls: Controls,
    ) {
        if opcode.form(self.subtarget()).is_none() {
            let processor = self.subtarget().name;
            return self.fail(Error::Unsupported(format!(
                "{processor} has no instruction {opcode:?}"
            )));
        }
        let is_part = |reg: Reg| u32::from(self.program.unit(reg.id()).dwords) != reg.dwords();
        if results.iter().filter_map(Operand::reg).any(is_part) {
            return self.fail(Error::Internal(format!(
                "{opcode:?} writes only a part of a register"
            )));
        }
        let mut sources = operands::Sources::from_slice(sources);
        let implicit = opcode.row().flags & (isa::Flags::READS_VCC | isa::Flags::READS_M0);
        let implicit_source = if implicit.is_empty() {
            None
        } else {
            sources.pop()
        };
        let opcode = self.legalize_sources(opcode, &mut sources, &controls);
        let row = opcode.row();
        let mut glue_from = self.program.instructions.len();
        match implicit_source {
            Some(mask) if implicit == isa::Flags::READS_VCC => {
                let vcc = Reg::vcc(self.subtarget());
                self.program.push_move(vcc, mask);
                sources.push(vcc.into());
            }
            Some(value) if let Some(addend) = addend => {
                self.program.push(
                    Operation::Machine(Opcode::SAddI32),
                    &[isa::Operand::M0.into()],
                    &[value, addend],
                );
                self.scc_writer = None;
            }
            Some(value) => self.set_m0(value),
            None => {}
        }
        if opcode == Opcode::VWritelaneB32 && self.lane_select_needs_m0(&sources) {
            self.set_m0(std::mem::replace(&mut sources[1], isa::Operand::M0.into()));
        }
        let mut early_clobber = row.has(isa::Flags::EARLY_CLOBBER);
        let mut tied = row.tied_source();
        if let Kind::Matrix(_) = row.kind {
            // Accumulating in place is always allowed, and is what a chain of products wants.
            tied = tied.or(sources[2].reg().map(|_| 2));
        } else if matches!(opcode, Opcode::VMadU64U32 | Opcode::VMadI64I32) {
            early_clobber = self.subtarget().has(Feature::WIDE_MULTIPLY_BUG);
        } else if row.unit == isa::Unit::ScalarMemory {
            // A load that crosses into a missing page is made again, after its first part has been written.
            let is_wide = |result: &Operand| result.dwords() > 1;
            early_clobber = self.settings.may_replay && results.iter().any(is_wide);
        }
        if let (Some(tied), Some(result)) = (tied, results.first().and_then(Operand::reg)) {
            let old = std::mem::replace(&mut sources[tied], result.into());
            self.copy_tied(result, old, row.sources()[tied].ty, early_clobber);
            early_clobber = false;
        }
        if row.has(isa::Flags::READS_SCC) {
            match self.scc_writer {
                Some(writer) => glue_from = writer,
                None => self.fail(Error::Internal(format!(
                    "nothing in its block sets SCC for {opcode:?}"
                ))),
            }
        }
        if row.has(isa::Flags::WRITES_SCC) {
            self.scc_writer = Some(self.program.instructions.len());
        }
        let writes_fixed = |result: &Operand| matches!(result, Operand::Fixed(fixed) if *fixed != isa::Operand::None);
        let instruction = self
            .program
            .push(Operation::Machine(opcode), results, &sources);
        instruction.controls = controls;
        instruction.flags.set(Flags::EARLY_CLOBBER, early_clobber);
        if row.has(isa::Flags::SIDE_EFFECTS | isa::Flags::WRITES_EXEC)
            || results.iter().any(writes_fixed)
        {
            instruction.flags |= Flags::BARRIER;
        }
        self.glue_from(glue_from);
    }

    /// Whether SCC is still as this comparison has just set it.
    pub(crate) fn has_compared(&self, opcode: Opcode, sources: &[Operand]) -> bool {
        const FARTHEST: usize = 2;
        let instructions = &self.program.instructions;
        let recent = self
            .scc_writer
            .filter(|&writer| instructions.len() - writer <= FARTHEST);
        recent
            .map(|writer| &instructions[writer])
            .is_some_and(|last| {
                last.operation == Operation::Machine(opcode)
                    && self.program.operands_of(last).1 == sources
            })
    }

    fn set_m0(&mut self, value: Operand) {
        let value = match value {
            Operand::Reg(reg) if reg.file().is_per_lane() => self.copy(File::Scalar, reg).into(),
            Operand::Undefined => Operand::constant32(0),
            _ => value,
        };
        self.program.push(
            Operation::Machine(Opcode::SMovB32),
            &[isa::Operand::M0.into()],
            &[value],
        );
    }

    /// Keeps everything emitted since instruction `first` together.
    fn glue_from(&mut self, first: usize) {
        let followers = self.program.instructions.iter_mut().skip(first + 1);
        followers.for_each(|instruction| instruction.flags |= Flags::GLUED);
    }

    /// The same bits in a new register. From a vector file to a scalar one, those of the first active lane.
    pub(crate) fn copy(&mut self, file: File, source: Reg) -> Reg {
        let result = self.new_reg(file, source.dwords());
        let source = self.readable_from(file, source.into());
        self.program.push_move(result, source);
        result
    }

    /// One register made of the parts, lowest first. A constant or undefined part is one dword.
    pub(crate) fn tuple(&mut self, file: File, parts: &[Operand]) -> Reg {
        if let Some(whole) = self.already_consecutive(file, parts) {
            return whole;
        }
        let parts: smallvec::SmallVec<[Operand; 8]> = parts
            .iter()
            .map(|&part| self.readable_from(file, part))
            .collect();
        let result = self.new_reg(file, parts.iter().map(|part| part.dwords()).sum());
        // Constants alone are cheaper to make again than to keep.
        if parts.iter().any(|part| part.reg().is_some()) {
            let known = *self
                .recent_moves
                .tuples
                .entry((file, parts.clone()))
                .or_insert(result);
            if known != result {
                return known;
            }
        }
        let places = parts.iter().scan(0, |next, &part| {
            let first = std::mem::replace(next, *next + part.dwords());
            Some((result.part(first, part.dwords()), part))
        });
        self.program.push_copy(places);
        result
    }

    pub(crate) fn undefined(&mut self, file: File, dwords: u32) -> Reg {
        let result = self.new_reg(file, dwords);
        self.program.push_move(result, Operand::Undefined);
        result
    }

    fn already_consecutive(&self, file: File, parts: &[Operand]) -> Option<Reg> {
        let first = parts.first()?.reg().filter(|first| first.file() == file)?;
        let mut end = first.id();
        for part in parts {
            end += part.reg().filter(|part| part.id() == end)?.dwords();
        }
        let unit = self.program.unit(first.id());
        (end - first.id() <= u32::from(unit.dwords - unit.offset))
            .then(|| Reg::new(file, first.id(), end - first.id()))
    }

    /// The operand, or for a scalar destination the first active lane of a vector one.
    fn readable_from(&mut self, file: File, source: Operand) -> Operand {
        match source {
            Operand::Reg(reg) if reg.file().is_per_lane() && !file.is_per_lane() => {
                let read = |dword| {
                    Operand::Reg(self.emit(Opcode::VReadfirstlaneB32, &[reg.dword(dword).into()]))
                };
                let dwords: smallvec::SmallVec<[Operand; 8]> =
                    (0..reg.dwords()).map(read).collect();
                self.tuple(file, &dwords).into()
            }
            _ => source,
        }
    }

    pub(crate) fn lds_loads(&mut self, event: LdsLoads) {
        self.program
            .push(Operation::LdsLoads(event), &[], &[])
            .flags = Flags::BARRIER;
    }

    /// Emits an instruction that [exchanges](Opcode::exchanges) lanes between two values, and returns both.
    pub(crate) fn exchange(&mut self, opcode: Opcode, values: [Operand; 2]) -> [Reg; 2] {
        let both = values.map(|value| {
            let result = self.new_reg(File::Vector, 1);
            self.copy_tied(result, value, ValueType::B32, false);
            result
        });
        let [first, second] = both.map(Operand::from);
        self.program.push(
            Operation::Machine(opcode),
            &[first, second],
            &[second, first],
        );
        both
    }

    /// Waits until these counters are zero, as a fence needs. Counters that cannot be raised here cost nothing, and
    /// `VS` means `VM` where stores have no counter of their own. Waits for results are added without being asked for.
    pub(crate) fn wait_for(&mut self, counters: Counters) {
        self.program.push(Operation::Wait(counters), &[], &[]).flags = Flags::BARRIER;
    }

    /// Emits nothing, but guides the scheduler.
    pub(crate) fn request(&mut self, request: Request) {
        let is_total = request
            == Request::Barrier {
                passing: Classes::empty(),
            };
        self.program
            .push(Operation::Request(request), &[], &[])
            .flags
            .set(Flags::BARRIER, is_total);
    }

    /// Ends the block. The arguments fill the target's parameters dword by dword, as the parts of a [`Self::tuple`]
    /// do, except that a lane mask takes exactly one: a mask, 0, -1 or undefined.
    pub(crate) fn jump(&mut self, target: Block, arguments: &[Operand]) {
        let edge = self.edge(target, arguments);
        self.end_block(None, [Some(edge), None]);
    }

    /// Ends the block. If both targets are the same block, their arguments must be the same too.
    pub(crate) fn branch(
        &mut self,
        condition: Condition,
        then: (Block, &[Operand]),
        otherwise: (Block, &[Operand]),
    ) {
        if then.0 == otherwise.0 {
            return self.jump(then.0, then.1);
        }
        let condition = match condition {
            Condition::Scalar(opcode, sources) => {
                let mut sources = operands::Sources::from_slice(&sources);
                let opcode = self.legalize_sources(opcode, &mut sources, &Controls::default());
                Condition::Scalar(opcode, [sources[0], sources[1]])
            }
            _ => condition,
        };
        let edges = [then, otherwise].map(|(target, arguments)| Some(self.edge(target, arguments)));
        self.end_block(Some(condition), edges);
    }

    fn edge(&mut self, target: Block, arguments: &[Operand]) -> Edge {
        let first = self.arguments.len() as u32;
        let mut remaining = arguments.iter();
        let mut split = None;
        for index in self.blocks[target.0 as usize].parameters.clone() {
            let parameter = self.parameters[index as usize];
            if parameter.file() == File::LaneMask {
                self.arguments.extend(remaining.next());
                continue;
            }
            for _ in 0..parameter.dwords() {
                let Some((argument, dword)) =
                    split.take().or_else(|| Some((*remaining.next()?, 0)))
                else {
                    self.fail(Error::Internal("an edge has too few arguments".into()));
                    break;
                };
                split = (dword + 1 < argument.dwords()).then_some((argument, dword + 1));
                let argument = self.readable_from(parameter.file(), argument.dword(dword));
                self.arguments.push(argument);
            }
        }
        if split.is_some() || remaining.next().is_some() {
            self.fail(Error::Internal("an edge has too many arguments".into()));
        }
        Edge {
            target,
            arguments: first..self.arguments.len() as u32,
        }
    }

    fn end_block(&mut self, condition: Option<Condition>, edges: [Option<Edge>; 2]) {
        let Some(&Block(current)) = self.layout.last() else {
            return;
        };
        let block = &mut self.blocks[current as usize];
        block.instructions.end = self.program.instructions.len() as u32;
        (block.condition, block.edges) = (condition, edges);
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Adds the block that all returns go to, and reports the first misuse of the builder.
    pub(super) fn finish(&mut self) -> Result<(), Error> {
        self.set_origin(None);
        let ended = |&Block(block): &Block| self.blocks[block as usize].edges[0].is_some();
        if !self.layout.iter().all(ended) {
            self.fail(Error::Internal("a block was begun but not ended".into()));
        }
        self.add_exit_block();
        let begun = |edge: &Edge| self.blocks[edge.target.0 as usize].position.is_some();
        if !self
            .blocks
            .iter()
            .flat_map(|block| block.edges.iter().flatten())
            .all(begun)
        {
            self.fail(Error::Internal(
                "an edge leads to a block that was never begun".into(),
            ));
        }
        self.error.take().map_or(Ok(()), Err)
    }
}
