//! The stack frame, and the code that saves and restores what the calling convention asks for.
//!
//! From its base upwards a frame holds the incoming stack arguments, the objects, the spilled VGPRs, the spilled SGPRs
//! that found no lane, and the saved registers.

use warpwave_amdgpu_isa::{Feature, Inst, Opcode, Operand};

use super::emit::Emitter;
use crate::machine::Hardware;
use crate::machine::abi;
use crate::machine::builder::Builder;
use crate::machine::ir::Bank;
use crate::machine::registers::{Allocation, RegisterSet};

pub(super) const LARGEST_SCRATCH_OFFSET: u32 = 4095;
const STACK_POINTER: Operand = Operand::Sgpr(abi::STACK_POINTER);
const FRAME_POINTER: Operand = Operand::Sgpr(abi::FRAME_POINTER);
const BASE_POINTER: Operand = Operand::Sgpr(abi::BASE_POINTER);
/// Caller-saved and never an argument or a result, so it is free on entry and at the return.
const SAVE_AREA_POINTER: u8 = 40;

pub(super) struct FrameLayout {
    /// The SGPR that offsets count from, or none in a kernel.
    pub base: Operand,
    pub vector_spills: u32,
    pub scalar_spills: u32,
    pub bytes: u32,
    /// The SGPRs that only the prologue and the epilogue use.
    pub scratch_scalars: RegisterSet,
    /// From the stack pointer on entry.
    save_area: u32,
    /// Registers whose active lanes are saved, and then those whose every lane is.
    saved: Vec<Operand>,
    saved_whole: Vec<Operand>,
}

impl FrameLayout {
    pub(super) fn new(builder: &Builder, allocation: &Allocation) -> Self {
        let vector_spills =
            builder.frame.bytes.next_multiple_of(4) + builder.frame.inactive_lane_bytes;
        let in_memory = allocation
            .vector_slots
            .saturating_sub(allocation.spare_accumulators.len() as u32);
        let scalar_spills = vector_spills + 4 * in_memory;
        let realignment = if allocation.realigns_frame {
            builder.frame.alignment
        } else {
            0
        };
        let save_area = scalar_spills
            + 4 * (allocation.scalar_slots - allocation.scalar_slots_in_lanes)
            + realignment;
        let (mut base, mut saved, mut saved_whole) = (Operand::None, Vec::new(), Vec::new());
        if !builder.settings.is_kernel {
            base = if allocation.uses_frame_pointer {
                FRAME_POINTER
            } else {
                STACK_POINTER
            };
            saved_whole.extend(
                allocation
                    .lane_registers
                    .iter()
                    .chain(&allocation.temporaries)
                    .map(|&n| Operand::Vgpr(n)),
            );
            let to_save = |bank: Bank| {
                (allocation.used[bank as usize] & abi::callee_saved(bank))
                    .iter()
                    .map(|n| n as u8)
            };
            saved.extend(
                to_save(Bank::Vector)
                    .map(Operand::Vgpr)
                    .filter(|register| !saved_whole.contains(register)),
            );
            saved.extend(to_save(Bank::Accumulator).map(Operand::Agpr));
        }
        let save_bytes = 4 * (saved.len() + saved_whole.len()) as u32;
        let mut bytes = save_area + save_bytes;
        if !builder.settings.is_kernel || builder.frame.needs_stack_pointer() {
            bytes = bytes.next_multiple_of(abi::STACK_ALIGNMENT);
        }
        let is_far = save_bytes > 0 && save_area + save_bytes > LARGEST_SCRATCH_OFFSET;
        let scratch_scalars = if is_far {
            RegisterSet::single(SAVE_AREA_POINTER.into())
        } else {
            RegisterSet::EMPTY
        };
        Self {
            base,
            vector_spills,
            scalar_spills,
            bytes,
            scratch_scalars,
            save_area,
            saved,
            saved_whole,
        }
    }
}

impl Emitter<'_> {
    /// What moves a stack register by this many bytes of each lane.
    fn stack_distance(&self, bytes: u32) -> Operand {
        Operand::constant32(bytes << self.subtarget.stack_shift())
    }

    pub(super) fn prologue(&mut self) {
        let frame_bytes = self.stack_distance(self.frame.bytes);
        if self.builder.settings.is_kernel {
            self.find_scratch();
            if self.builder.frame.needs_stack_pointer() {
                self.push(Opcode::SMovB32, &[STACK_POINTER], &[frame_bytes]);
            }
            return;
        }
        // The caller's loads may still be on their way into the argument registers.
        let waits: &[Opcode] = if self.subtarget.has(Feature::SPLIT_COUNTERS) {
            &[
                Opcode::SWaitLoadcntDscnt,
                Opcode::SWaitExpcnt,
                Opcode::SWaitSamplecnt,
                Opcode::SWaitBvhcnt,
                Opcode::SWaitKmcnt,
            ]
        } else {
            &[Opcode::SWaitcnt]
        };
        waits.iter().for_each(|&wait| self.push(wait, &[], &[]));
        self.transfer_saved_vectors(Opcode::ScratchStoreB32);
        for (register, lane) in self
            .allocation
            .saved_scalars
            .iter()
            .zip(self.allocation.scalar_slots_in_lanes..)
        {
            self.write_lane(lane, Operand::Sgpr(register as u8));
        }
        if self.allocation.realigns_frame {
            let alignment = self.builder.frame.alignment;
            self.push(Opcode::SMovB32, &[BASE_POINTER], &[STACK_POINTER]);
            self.push(
                Opcode::SAddI32,
                &[FRAME_POINTER],
                &[STACK_POINTER, self.stack_distance(alignment - 1)],
            );
            self.push(
                Opcode::SAndB32,
                &[FRAME_POINTER],
                &[FRAME_POINTER, self.stack_distance(alignment.wrapping_neg())],
            );
        } else if self.allocation.uses_frame_pointer {
            self.push(Opcode::SMovB32, &[FRAME_POINTER], &[STACK_POINTER]);
        }
        if self.allocation.uses_frame_pointer {
            self.push(
                Opcode::SAddI32,
                &[STACK_POINTER],
                &[STACK_POINTER, frame_bytes],
            );
        }
    }

    pub(super) fn epilogue(&mut self) {
        if self.allocation.uses_frame_pointer {
            let on_entry = if self.allocation.realigns_frame {
                BASE_POINTER
            } else {
                FRAME_POINTER
            };
            self.push(Opcode::SMovB32, &[STACK_POINTER], &[on_entry]);
        }
        for (register, lane) in self
            .allocation
            .saved_scalars
            .iter()
            .zip(self.allocation.scalar_slots_in_lanes..)
        {
            self.read_lane(Operand::Sgpr(register as u8), lane);
        }
        self.transfer_saved_vectors(Opcode::ScratchLoadB32);
    }

    /// Stores or loads the save area. The stack pointer has its value on entry.
    fn transfer_saved_vectors(&mut self, opcode: Opcode) {
        let (mut base, mut offset) = (STACK_POINTER, self.frame.save_area);
        if self.frame.scratch_scalars != RegisterSet::EMPTY {
            base = Operand::Sgpr(SAVE_AREA_POINTER);
            self.push(
                Opcode::SAddI32,
                &[base],
                &[
                    STACK_POINTER,
                    self.stack_distance(std::mem::take(&mut offset)),
                ],
            );
        }
        let mut transfer = |emitter: &mut Self, registers: Vec<Operand>| {
            for register in registers {
                emitter.scratch_access(opcode, register, [Operand::None, base], offset);
                offset += 4;
            }
        };
        transfer(self, self.frame.saved.clone());
        if !self.frame.saved_whole.is_empty() {
            self.push(
                self.subtarget.mask().or_save_exec,
                &[Operand::VCC],
                &[Operand::Int(-1)],
            );
            transfer(self, self.frame.saved_whole.clone());
            self.push(self.subtarget.mask().mov, &[Operand::EXEC], &[Operand::VCC]);
        }
    }

    pub(super) fn scratch_access(
        &mut self,
        opcode: Opcode,
        data: Operand,
        [vector, scalar]: [Operand; 2],
        offset: u32,
    ) {
        let inst = match opcode.row().defs() {
            [] => Inst::new(opcode, &[], &[vector, scalar, data]),
            _ => Inst::new(opcode, &[data], &[vector, scalar]),
        };
        self.push_scratch_access(inst.with_immediate(offset as i32));
    }

    fn lane(&self, slot: u32) -> [Operand; 2] {
        let wave_size = self.subtarget.wave_size();
        let register = self.allocation.lane_registers[(slot / wave_size) as usize];
        [
            Operand::Vgpr(register),
            Operand::Int((slot % wave_size) as i8),
        ]
    }

    pub(super) fn write_lane(&mut self, slot: u32, value: Operand) {
        let [register, lane] = self.lane(slot);
        self.push(Opcode::VWritelaneB32, &[register], &[value, lane]);
    }

    pub(super) fn read_lane(&mut self, result: Operand, slot: u32) {
        let sources = self.lane(slot);
        self.push(Opcode::VReadlaneB32, &[result], &sources);
    }
}
