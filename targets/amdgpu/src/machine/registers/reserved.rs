//! The registers that the calling convention and spill code keep from the allocator.

use warpwave_amdgpu_isa::{ADDRESSABLE_VECTORS, Feature, Subtarget};

use super::{Allocation, Pressure, RegisterSet};
use crate::machine::builder::Builder;
use crate::machine::ir::{Bank, FIRST_VIRTUAL};
use crate::machine::{Error, abi};

/// The most VGPRs whose lanes hold spilled SGPRs. Any more SGPRs go to scratch memory.
const MAX_LANE_REGISTERS: u32 = 16;
/// Two to break a cycle of copies between spill slots, and one for an address.
const VECTOR_TEMPORARIES: u32 = 3;
const FOR_SCALAR_SPILLS: RegisterSet =
    RegisterSet::range(abi::SPILL_EXEC_SAVE as u32, abi::LONG_BRANCH_PAIR as u32);
const FOR_LONG_BRANCHES: RegisterSet = RegisterSet::range(
    abi::LONG_BRANCH_PAIR as u32,
    abi::LONG_BRANCH_PAIR as u32 + 2,
);
/// What the stack's pointers and long branches take at the most.
const MOST_RESERVED_SCALARS: u32 = 5;

fn for_scratch_resource(subtarget: Subtarget) -> RegisterSet {
    RegisterSet::range(
        0,
        abi::SCRATCH_RESOURCE.dwords() * u32::from(subtarget.has(Feature::BUFFER_SCRATCH)),
    )
}

/// A forecast of the spills, from before the slots are counted.
#[derive(Default)]
pub(super) struct Spills {
    scalars: u32,
    has_vectors: bool,
}

impl Spills {
    pub(super) fn note(&mut self, bank: Bank, dwords: u32) {
        match bank {
            Bank::Scalar => self.scalars += dwords,
            _ => self.has_vectors = true,
        }
    }

    /// How many registers of each bank the allocator can expect to hand out.
    pub(super) fn capacity(&self, builder: &Builder, peak: Pressure) -> Pressure {
        let (subtarget, settings) = (builder.subtarget(), builder.settings);
        let budget = settings.wanted_vector_budget();
        let for_spills = if self.scalars > 0 {
            FOR_SCALAR_SPILLS.len()
        } else {
            0
        };
        let scalars = (subtarget.sgpr_count()
            - MOST_RESERVED_SCALARS
            - for_spills
            - for_scratch_resource(subtarget).len())
        .min(settings.wanted_sgprs);
        let accumulators = (peak[Bank::Accumulator] as u32).min(budget / 2);
        let lanes = self
            .scalars
            .div_ceil(subtarget.wave_size())
            .min(MAX_LANE_REGISTERS);
        let temporaries = if self.has_vectors || accumulators > 0 {
            VECTOR_TEMPORARIES
        } else {
            0
        };
        let vectors = vgpr_limit(budget, accumulators).saturating_sub(lanes + temporaries);
        Pressure([scalars, vectors, budget / 2].map(|count| count as i32))
    }
}

/// AGPRs start at a multiple of four, after the VGPRs.
fn vgpr_limit(budget: u32, agprs: u32) -> u32 {
    (budget.saturating_sub(agprs) / 4 * 4).min(ADDRESSABLE_VECTORS)
}

impl Allocation {
    pub(super) fn reset(&mut self, builder: &Builder, named: [RegisterSet; 3]) {
        let mut locations = std::mem::take(&mut self.locations);
        locations.clear();
        locations.extend(0..FIRST_VIRTUAL);
        locations.resize(builder.program.units.len(), 0);
        let (frame, is_kernel) = (builder.frame, builder.settings.is_kernel);
        let realigns_frame = !is_kernel && frame.alignment > abi::STACK_ALIGNMENT;
        *self = Self {
            locations,
            used: named,
            realigns_frame,
            uses_frame_pointer: !is_kernel
                && (frame.has_calls || frame.has_dynamic_objects || realigns_frame),
            has_long_branch_pair: may_need_long_branches(builder),
            ..Self::default()
        };
    }

    /// Returns the SGPRs that are left.
    pub(super) fn reserve_scalars(&mut self, builder: &Builder) -> RegisterSet {
        let single = |register: u8| RegisterSet::single(register.into());
        let has_stack = !builder.settings.is_kernel || builder.frame.needs_stack_pointer();
        let mut reserved = for_scratch_resource(builder.subtarget());
        for (registers, is_needed) in [
            (single(abi::STACK_POINTER), has_stack),
            (single(abi::FRAME_POINTER), self.uses_frame_pointer),
            (single(abi::BASE_POINTER), self.realigns_frame),
            (
                FOR_SCALAR_SPILLS,
                builder.program.uses_bank(Bank::ScalarSpill),
            ),
        ] {
            if is_needed {
                reserved |= registers;
            }
        }
        self.used[Bank::Scalar as usize] |= reserved;
        // These count as used only if some branch turns out to be long.
        if self.has_long_branch_pair {
            reserved |= FOR_LONG_BRANCHES;
        }
        RegisterSet::range(0, builder.subtarget().sgpr_count()) & !reserved
    }

    pub(super) fn note_saved_scalars(&mut self, builder: &Builder) {
        if !builder.settings.is_kernel {
            let must_survive =
                abi::callee_saved(Bank::Scalar) & !RegisterSet::single(abi::STACK_POINTER.into());
            self.saved_scalars = self.used[Bank::Scalar as usize] & must_survive;
        }
    }

    /// Returns the VGPRs that are left, once the SGPRs and the AGPRs are assigned.
    pub(super) fn reserve_vectors(
        &mut self,
        builder: &Builder,
        budget: u32,
    ) -> Result<RegisterSet, Error> {
        let agprs = self.used[Bank::Accumulator as usize].extent();
        let limit = vgpr_limit(budget, agprs.min(budget / 2));
        let mut available = RegisterSet::range(0, limit);
        let wave_size = builder.subtarget().wave_size();
        let in_lanes = self
            .scalar_slots
            .min(MAX_LANE_REGISTERS.min(limit / 8) * wave_size);
        self.scalar_slots_in_lanes = in_lanes;
        let lane_registers = (in_lanes + self.saved_scalars.len()).div_ceil(wave_size);
        self.lane_registers = self.take_vectors(builder, &mut available, lane_registers)?;
        if agprs > 0 || in_lanes < self.scalar_slots || builder.program.uses_bank(Bank::VectorSpill)
        {
            self.temporaries = self.take_vectors(builder, &mut available, VECTOR_TEMPORARIES)?;
        }
        Ok(available)
    }

    /// Takes VGPRs for the whole function, which survive its calls.
    fn take_vectors(
        &mut self,
        builder: &Builder,
        available: &mut RegisterSet,
        count: u32,
    ) -> Result<Vec<u8>, Error> {
        let used = &mut self.used[Bank::Vector as usize];
        let mut candidates = *available & !*used;
        if builder.frame.has_calls {
            candidates = candidates & abi::callee_saved(Bank::Vector);
        }
        if candidates.len() < count {
            return Err(Error::Unsupported("no VGPR is left for spill code".into()));
        }
        let taken: Vec<u8> = candidates
            .iter()
            .take(count as usize)
            .map(|register| register as u8)
            .collect();
        for &register in &taken {
            used.insert(register.into());
            available.remove(register.into());
        }
        Ok(taken)
    }

    /// Lets the AGPRs that a kernel leaves over stand in for spill slots.
    pub(super) fn use_spare_accumulators(&mut self, builder: &Builder) {
        if builder.subtarget().has_agprs() && builder.settings.is_kernel && !builder.frame.has_calls
        {
            let vgprs = self.used[Bank::Vector as usize]
                .extent()
                .next_multiple_of(4);
            let room = builder
                .settings
                .vector_budget()
                .saturating_sub(vgprs)
                .min(ADDRESSABLE_VECTORS);
            let used = &mut self.used[Bank::Accumulator as usize];
            let start = used.extent();
            self.spare_accumulators = start..room.min(start + self.vector_slots).max(start);
            *used |= RegisterSet::range(start, self.spare_accumulators.end);
        }
    }
}

/// Whether the code could outgrow the reach of a branch, even if every operand came to be spilled.
fn may_need_long_branches(builder: &Builder) -> bool {
    const REACH_BYTES: usize = 1 << 17;
    const BYTES_PER_INSTRUCTION: usize = 48;
    const BYTES_PER_DWORD: usize = 40;
    let program = &builder.program;
    let most_bytes = || {
        let dwords: usize = program
            .operands
            .iter()
            .map(|operand| operand.dwords() as usize)
            .sum();
        program.instructions.len() * BYTES_PER_INSTRUCTION + dwords * BYTES_PER_DWORD
    };
    program.blocks.len() > 2 && (!builder.assembly.is_empty() || most_bytes() >= REACH_BYTES)
}
