//! Puts the allocated registers into the instructions, and expands the pseudo-instructions.

use warpwave_amdgpu_isa::{self as isa, Extension, Inst, Modifiers, Opcode, Subtarget};

use super::copies::Move;
use super::frame::{FrameLayout, LARGEST_SCRATCH_OFFSET};
use super::listing::{Assembly, Block, Line, LineKind, Listing, Span};
use crate::machine::builder::{AssemblyText, Builder, TemplateOperand};
use crate::machine::hardware::Hardware;
use crate::machine::ir::{
    Bank, Exit, Flags, Instruction, MemoryOrder, Operand, Operation, Reg, VCC,
};
use crate::machine::registers::{Allocation, RegisterSet};
use crate::machine::{Error, Resources, abi};

pub(super) struct Emitter<'a> {
    pub builder: &'a Builder,
    pub allocation: &'a Allocation,

    pub subtarget: Subtarget,
    pub frame: FrameLayout,
    pub listing: &'a mut Listing,
    pub moves: Vec<Move>,
}

pub(super) fn emit(
    builder: &Builder,
    allocation: &Allocation,
    listing: &mut Listing,
) -> Result<Resources, Error> {
    listing.lines.clear();
    listing
        .lines
        .reserve(builder.program.instructions.len() * 5 / 4 + 16);
    listing.blocks.clear();
    listing.assembly.clear();
    let subtarget = builder.subtarget();
    let frame = FrameLayout::new(builder, allocation);
    let mut emitter = Emitter {
        builder,
        allocation,
        subtarget,
        frame,
        listing,
        moves: Vec::new(),
    };
    let mut start = 0;
    emitter.prologue();
    for block in &builder.program.blocks {
        for instruction in
            &builder.program.instructions[block.start as usize + 1..block.end as usize]
        {
            let first = emitter.listing.lines.len();
            emitter.instruction(instruction)?;
            emitter.listing.lines[first..]
                .iter_mut()
                .for_each(|line| line.origin = instruction.origin);
            if instruction.flags.contains(Flags::GLUED) {
                set_m0_early(&mut emitter.listing.lines[start..]);
            }
        }
        // Writing VCC in halves, as a reload does, leaves its zero flag stale.
        if matches!(
            block.exit,
            Exit::Branch {
                opcode: Opcode::SCbranchVccnz,
                ..
            }
        ) && allocation.scalar_slots > 0
        {
            emitter.push(
                subtarget.mask().mov,
                &[isa::Operand::VCC],
                &[isa::Operand::VCC],
            );
        }
        let end = emitter.listing.lines.len();
        emitter.listing.blocks.push(Block {
            lines: std::mem::replace(&mut start, end)..end,
            exit: block.exit,
            drains: false,
            alu_wait: 0,
        });
    }
    Ok(emitter.resources())
}

impl Emitter<'_> {
    pub(super) fn push(
        &mut self,
        opcode: Opcode,
        results: &[isa::Operand],
        sources: &[isa::Operand],
    ) {
        self.push_line(Inst::new(opcode, results, sources), LineKind::Plain);
    }

    #[inline]
    pub(super) fn push_line(&mut self, inst: Inst, kind: LineKind) {
        self.listing
            .lines
            .push(Line::new(inst, kind, self.subtarget));
    }

    fn register(&self, reg: Reg) -> isa::Operand {
        let number = self.allocation.locations[reg.id() as usize] as u8;
        match reg.bank() {
            Bank::Vector => isa::Operand::Vgpr(number),
            Bank::Accumulator => isa::Operand::Agpr(number),
            _ => isa::Operand::Sgpr(number),
        }
    }

    pub(super) fn fixed(&self, operand: isa::Operand) -> isa::Operand {
        match operand {
            isa::Operand::Sgpr(abi::ARGUMENT_BASE_PLACEHOLDER)
                if self.allocation.realigns_frame =>
            {
                isa::Operand::Sgpr(abi::BASE_POINTER)
            }
            isa::Operand::Sgpr(abi::FRAME_BASE_PLACEHOLDER | abi::ARGUMENT_BASE_PLACEHOLDER) => {
                self.frame.base
            }
            _ => operand,
        }
    }

    pub(super) fn operand(&self, operand: Operand) -> isa::Operand {
        match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Fixed(fixed) => self.fixed(fixed),
            Operand::Undefined => isa::Operand::Int(0),
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<(), Error> {
        let (definitions, uses) = self.builder.program.operands_of(instruction);
        let placeholder = || Inst::new(Opcode::SNop, &[], &[]);
        let return_address = [isa::Operand::Sgpr(abi::RETURN_ADDRESS.id() as u8)];
        match instruction.operation {
            Operation::Machine(opcode @ (Opcode::VMovrelsB32 | Opcode::VMovreldB32)) => {
                self.indexed_move(opcode, definitions[0], uses)
            }
            Operation::Machine(opcode) => {
                let controls = instruction.controls;
                let (immediate, modifiers, extension) =
                    (controls.immediate, controls.modifiers, controls.extension);
                let (defs, sources, encoding) = Default::default();
                let mut inst = Inst {
                    opcode,
                    immediate,
                    modifiers,
                    extension,
                    defs,
                    sources,
                    encoding,
                };
                for (place, &result) in inst.defs[..opcode.row().defs().len()]
                    .iter_mut()
                    .zip(definitions)
                {
                    *place = self.operand(result);
                }
                // An implicit VCC is listed after the sources that the row names.
                for (place, &source) in inst.sources[..opcode.row().sources().len()]
                    .iter_mut()
                    .zip(uses)
                {
                    *place = self.operand(source);
                }
                shrink(&mut inst, self.subtarget);
                if instruction.flags.contains(Flags::MEETS_INACTIVE_LANES) {
                    self.transfer_inactive_lanes(Opcode::ScratchStoreB32, &inst)?;
                    self.push_line(inst, LineKind::Plain);
                    return self.transfer_inactive_lanes(Opcode::ScratchLoadB32, &inst);
                }
                match opcode {
                    Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64 => {
                        self.push_wide_shift(inst)
                    }
                    _ if opcode.row().unit == isa::Unit::VectorMemory
                        && opcode.space() == Some(isa::Space::Scratch) =>
                    {
                        self.push_scratch_access(inst)
                    }
                    _ => self.push_line(inst, LineKind::Plain),
                }
                if opcode.row().unit == isa::Unit::ScalarMemory
                    && controls.memory != MemoryOrder::Invariant
                    && let Some(line) = self.listing.lines.last_mut()
                {
                    line.reads_changing_memory = opcode.space().is_some();
                }
            }
            Operation::Copy => self.parallel_copy(definitions, uses)?,
            Operation::SymbolAddress => {
                let low = self.operand(definitions[0]);
                self.push(Opcode::SGetpcB64, &[low], &[]);
                if self.subtarget.has(isa::Feature::UNSIGNED_PC_BUG) {
                    self.push(Opcode::SSextI32I16, &[low.offset(1)], &[low.offset(1)]);
                }
                for (opcode, half, kind) in [
                    (Opcode::SAddU32, low, LineKind::SymbolLow),
                    (Opcode::SAddcU32, low.offset(1), LineKind::SymbolHigh),
                ] {
                    let add = Inst::new(opcode, &[half], &[half, isa::Operand::Literal(0)]);
                    self.push_line(add.with_immediate(instruction.controls.immediate), kind);
                }
            }
            Operation::Call => self.push_line(
                Inst::new(Opcode::SSwappcB64, &return_address, &return_address),
                LineKind::Call,
            ),
            Operation::Return if self.builder.settings.is_kernel => {
                self.push(Opcode::SEndpgm, &[], &[])
            }
            Operation::Return => {
                self.epilogue();
                self.push_line(
                    Inst::new(Opcode::SSetpcB64, &[], &return_address),
                    LineKind::Return,
                );
            }
            Operation::Assembly => {
                let operands: Vec<Reg> = definitions
                    .iter()
                    .chain(uses)
                    .filter_map(Operand::reg)
                    .collect();
                self.check_resource_is_kept(&operands)?;
                let text = self.fill_template(
                    &self.builder.assembly[instruction.controls.immediate as usize],
                    &operands,
                )?;
                let spans = |regs: &[Reg]| {
                    regs.iter()
                        .map(|&reg| Span::of(self.register(reg), reg.dwords()))
                        .collect()
                };
                let (written, read) = operands.split_at(definitions.len());
                let assembly = Assembly {
                    text,
                    reads: spans(read),
                    writes: spans(written),
                };
                self.push_line(
                    placeholder().with_immediate(self.listing.assembly.len() as i32),
                    LineKind::Assembly,
                );
                self.listing.assembly.push(assembly);
            }
            Operation::LdsLoads(event) => self.push_line(placeholder(), LineKind::LdsLoads(event)),
            Operation::Wait(counters) => self.push_line(placeholder(), LineKind::Wait(counters)),
            Operation::Label | Operation::Request(_) => {}
        }
        Ok(())
    }

    /// Saves or restores what the inactive lanes keep in an instruction's result.
    fn transfer_inactive_lanes(&mut self, opcode: Opcode, inst: &Inst) -> Result<(), Error> {
        let start = self.builder.frame.bytes.next_multiple_of(4);
        if self.frame.vector_spills > LARGEST_SCRATCH_OFFSET {
            return Err(Error::Unsupported(
                "an instruction that ignores EXEC beside so large a stack frame".into(),
            ));
        }
        let inverted = [isa::Operand::EXEC, isa::Operand::Int(-1)];
        self.push(self.subtarget.mask().xor, &inverted[..1], &inverted);
        for dword in 0..inst.def_dwords(0, self.subtarget) {
            let address = [isa::Operand::None, self.frame.base];
            self.scratch_access(
                opcode,
                inst.defs[0].offset(dword as u8),
                address,
                start + 4 * dword,
            );
        }
        self.push(self.subtarget.mask().xor, &inverted[..1], &inverted);
        Ok(())
    }

    fn fill_template(&self, assembly: &AssemblyText, operands: &[Reg]) -> Result<String, Error> {
        let mut text = String::new();
        let mut rest = assembly.template.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            let reference;
            (reference, rest) = match after
                .strip_prefix('{')
                .and_then(|braced| braced.split_once('}'))
            {
                Some(split) => split,
                None if after.starts_with('$') => after.split_at(1),
                None => after.split_at(
                    after
                        .find(|character: char| !character.is_ascii_digit())
                        .unwrap_or(after.len()),
                ),
            };
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            match (
                number
                    .parse()
                    .ok()
                    .and_then(|number: usize| assembly.operands.get(number)),
                modifier,
            ) {
                (Some(&TemplateOperand::Register(index)), _) => {
                    let reg = operands[index as usize];
                    self.register(reg).print_register(reg.dwords(), &mut text);
                }
                (Some(&TemplateOperand::Immediate(value)), "n") => {
                    text.push_str(&value.wrapping_neg().to_string())
                }
                (Some(&TemplateOperand::Immediate(value)), _) => text.push_str(&value.to_string()),
                (Some(TemplateOperand::Clobber(name)), _) => text.push_str(name),
                (None, _) if reference == "$" => text.push('$'),
                (None, "comment") => text.push(';'),
                (None, "private") => text.push_str(".L"),
                // The printer knows the function's number, and replaces this with one unique in the module.
                (None, "uid") => text.push_str(crate::machine::code::UNIQUE_NUMBER),
                (None, _) => {
                    return Err(Error::Unsupported(format!(
                        "inline assembly has no operand `${reference}`"
                    )));
                }
            }
        }
        text.push_str(rest);
        Ok(text)
    }

    fn resources(&self) -> Resources {
        let Allocation {
            used,
            scalar_slots,
            vector_slots,
            ..
        } = self.allocation;
        let [scalars, vectors, accumulators] = *used;
        let (vgprs, agprs) = (vectors.extent(), accumulators.extent());
        Resources {
            sgprs: ((scalars | self.frame.scratch_scalars) & RegisterSet::range(0, VCC)).extent(),
            vgprs,
            agprs,
            uses_vcc: scalars.contains(VCC)
                || scalars.contains(VCC + 1)
                || !self.builder.settings.is_kernel,
            frame_bytes: self.frame.bytes,
            has_calls: self.builder.frame.has_calls,
            has_dynamic_stack: self.builder.frame.has_dynamic_objects,
            spilled_sgprs: *scalar_slots,
            spilled_vgprs: *vector_slots,
            occupancy: self.subtarget.occupancy(if agprs == 0 {
                vgprs
            } else {
                vgprs.next_multiple_of(4) + agprs
            }),
        }
    }
}

/// Changes to a shorter instruction that does the same with these registers, if there is one.
fn shrink(inst: &mut Inst, subtarget: Subtarget) {
    let accumulating = match inst.opcode {
        Opcode::VFmaF32 => Opcode::VFmacF32,
        Opcode::VFmaF64 if Opcode::VFmacF64.exists_on(subtarget) => Opcode::VFmacF64,
        _ => return,
    };
    if inst.defs[0] != inst.sources[2]
        || inst.modifiers != Modifiers::default()
        || inst.extension != Extension::None
    {
        return;
    }
    let mut short = Inst {
        opcode: accumulating,
        ..*inst
    };
    if !short.sources[1].is_vector_register() {
        short.sources.swap(0, 1);
    }
    if short.sources[1].is_vector_register() {
        *inst = short;
    }
}

/// Exchanges the write to M0 before a load into LDS with an unrelated vector instruction, which then is its wait state.
fn set_m0_early(lines: &mut [Line]) {
    if let [.., other, write, load] = lines
        && matches!(load.inst.opcode.row().kind, isa::Kind::LoadToLds(_))
        && write.unit == isa::Unit::ScalarAlu
        && write.writes_any(Span::M0)
        && (other.kind, other.unit) == (LineKind::Plain, isa::Unit::VectorAlu)
        && !other.reads_any(Span::M0)
        && !other
            .writes
            .iter()
            .any(|&written| write.reads_any(written) || written.overlaps(Span::M0))
    {
        std::mem::swap(other, write);
    }
}
