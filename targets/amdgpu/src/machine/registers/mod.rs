//! Register allocation.
//!
//! A GPU has so many registers that a value can keep one for its whole life, so live ranges are never split and no
//! moves are added: copies are coalesced, and each group takes the lowest registers that are free. If a bank overflows,
//! the groups that are cheapest to spill leave it, and the assignment starts again.

mod assign;
mod checker;
mod coalesce;
mod liveness;
mod occupancy;
mod spill;

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use self::assign::{Assigner, Limits, Problem};
pub(super) use self::checker::check;
use self::coalesce::Groups;
use self::liveness::Liveness;
pub(super) use self::occupancy::RegisterSet;
use super::builder::Builder;
use super::ir::{Bank, FIRST_VIRTUAL, File, MAX_UNITS, Program};
use super::{Error, abi};

/// The most VGPRs whose lanes hold spilled SGPRs. Any more SGPRs go to scratch memory.
const MAX_LANE_REGISTERS: u32 = 16;
/// Two to break a cycle of copies between spill slots, and one for an address.
const VECTOR_TEMPORARIES: usize = 3;

/// Where every unit lies, and what was set aside.
#[derive(Default)]
pub(super) struct Allocation {
    /// By unit: a register number, or a slot of a spill bank.
    pub locations: Vec<u32>,
    /// By bank: every register that the function writes or reads, calls aside.
    pub used: [RegisterSet; 3],
    pub scalar_slots: u32,
    pub vector_slots: u32,
    /// The callee-saved SGPRs that the function must restore. They take the lanes after the spilled SGPRs'.
    pub saved_scalars: RegisterSet,
    /// How many of the scalar slots are lanes of `lane_registers`.
    pub scalar_slots_in_lanes: u32,
    pub lane_registers: Vec<u8>,
    /// VGPRs that copies may overwrite. There are some if anything was spilled to memory or lies in an AGPR.
    pub temporaries: Vec<u8>,
    /// AGPRs that stand in for the first vector slots.
    pub spare_accumulators: std::ops::Range<u32>,
    pub has_long_branch_pair: bool,
    pub uses_frame_pointer: bool,
    pub realigns_frame: bool,
}

#[derive(Default)]
pub(super) struct Allocator {
    liveness: Liveness,
    groups: Groups,
    assigner: Assigner,
    allocation: Allocation,
}

impl Allocator {
    pub fn allocate(&mut self, builder: &mut Builder) -> Result<&Allocation, Error> {
        let mut locations = std::mem::take(&mut self.allocation.locations);
        locations.clear();
        locations.extend(0..FIRST_VIRTUAL);
        self.allocation = Allocation {
            locations,
            ..Allocation::default()
        };
        self.analyze(builder)?;
        self.allocation.used = self.liveness.named;
        // Scalars go first, because their spills take VGPRs.
        self.allocate_scalars(builder)?;
        self.move_accumulators_if_crowded(builder)?;
        self.allocate_vectors(builder)?;
        Ok(&self.allocation)
    }

    fn analyze(&mut self, builder: &Builder) -> Result<(), Error> {
        if builder.program.units.len() > MAX_UNITS {
            return Err(Error::Unsupported(format!(
                "the function has more than {MAX_UNITS} register values"
            )));
        }
        self.liveness.compute(&builder.program);
        self.groups.build(
            &builder.program,
            &mut self.liveness.ranges,
            builder.subtarget(),
        );
        self.allocation
            .locations
            .resize(builder.program.units.len(), 0);
        Ok(())
    }

    fn allocate_scalars(&mut self, builder: &mut Builder) -> Result<(), Error> {
        let (frame, is_kernel) = (builder.frame, builder.settings.is_kernel);
        let allocation = &mut self.allocation;
        allocation.realigns_frame = !is_kernel && frame.alignment > abi::STACK_ALIGNMENT;
        allocation.uses_frame_pointer = !is_kernel
            && (frame.has_calls || frame.has_dynamic_objects || allocation.realigns_frame);
        allocation.has_long_branch_pair = may_need_long_branches(builder);
        let mut reserved = RegisterSet::EMPTY;
        for (register, dwords, is_needed) in [
            (
                abi::STACK_POINTER,
                1,
                !is_kernel || frame.needs_stack_pointer(),
            ),
            (abi::FRAME_POINTER, 1, allocation.uses_frame_pointer),
            (abi::BASE_POINTER, 1, allocation.realigns_frame),
            (abi::LONG_BRANCH_PAIR, 2, allocation.has_long_branch_pair),
        ] {
            if is_needed {
                reserved |= RegisterSet::range(register.into(), u32::from(register) + dwords);
            }
        }
        let available = RegisterSet::range(0, builder.subtarget().sgpr_count()) & !reserved;
        if !self.assign(builder, Limits::new(builder, Bank::Scalar, available)) {
            let for_spill_code =
                RegisterSet::range(abi::SPILL_EXEC_SAVE.into(), abi::LONG_BRANCH_PAIR.into());
            reserved |= for_spill_code;
            self.spill_until_assigned(builder, Bank::Scalar, available & !for_spill_code)?;
            self.allocation.scalar_slots = self.assign_slots(builder, Bank::ScalarSpill);
        }
        self.keep_assignment(&builder.program, Bank::Scalar);
        let allocation = &mut self.allocation;
        let used = &mut allocation.used[Bank::Scalar as usize];
        *used |= reserved
            & !RegisterSet::range(
                abi::LONG_BRANCH_PAIR.into(),
                u32::from(abi::LONG_BRANCH_PAIR) + 2,
            );
        if !is_kernel {
            allocation.saved_scalars = *used
                & abi::callee_saved(Bank::Scalar)
                & !RegisterSet::single(abi::STACK_POINTER.into());
        }
        Ok(())
    }

    /// AGPRs double the registers of a small workgroup, and matrix instructions can accumulate in them at no cost.
    fn move_accumulators_if_crowded(&mut self, builder: &mut Builder) -> Result<(), Error> {
        if builder.settings.vector_budget() <= ADDRESSABLE_VECTORS {
            return Ok(());
        }
        let accumulators = spill::matrix_results(&builder.program, &mut self.groups);
        let all = RegisterSet::range(0, ADDRESSABLE_VECTORS);
        if accumulators.is_empty() || self.assign(builder, Limits::new(builder, Bank::Vector, all))
        {
            return Ok(());
        }
        spill::spill(
            &mut builder.program,
            &mut self.groups,
            &accumulators,
            File::Accumulator,
        );
        self.analyze(builder)
    }

    fn allocate_vectors(&mut self, builder: &mut Builder) -> Result<(), Error> {
        let budget = builder.settings.vector_budget();
        let has_agprs = builder.subtarget().has_agprs();
        let mut needs_temporaries = false;
        if has_agprs {
            let available = RegisterSet::range(0, budget / 2);
            if !self.assign(builder, Limits::new(builder, Bank::Accumulator, available)) {
                self.spill_until_assigned(builder, Bank::Accumulator, available)?;
            }
            self.keep_assignment(&builder.program, Bank::Accumulator);
            needs_temporaries =
                self.allocation.used[Bank::Accumulator as usize] != RegisterSet::EMPTY;
        }
        let agprs = self.allocation.used[Bank::Accumulator as usize].extent();
        let limit = (budget.saturating_sub(agprs).max(budget / 2) / 4 * 4).min(ADDRESSABLE_VECTORS);
        let mut available = RegisterSet::range(0, limit);

        let wave_size = builder.subtarget().wave_size();
        let in_lanes = self
            .allocation
            .scalar_slots
            .min(MAX_LANE_REGISTERS.min(limit / 8) * wave_size);
        self.allocation.scalar_slots_in_lanes = in_lanes;
        let lane_registers = (in_lanes + self.allocation.saved_scalars.len()).div_ceil(wave_size);
        self.allocation.lane_registers =
            self.reserve_vectors(builder, &mut available, lane_registers as usize)?;
        needs_temporaries |= in_lanes < self.allocation.scalar_slots;
        if needs_temporaries {
            self.allocation.temporaries =
                self.reserve_vectors(builder, &mut available, VECTOR_TEMPORARIES)?;
        }
        let overflows = !self.assign(builder, Limits::new(builder, Bank::Vector, available));
        if overflows {
            if !needs_temporaries {
                self.allocation.temporaries =
                    self.reserve_vectors(builder, &mut available, VECTOR_TEMPORARIES)?;
            }
            self.spill_until_assigned(builder, Bank::Vector, available)?;
        }
        self.keep_assignment(&builder.program, Bank::Vector);
        if overflows || needs_temporaries {
            let slots = self.assign_slots(builder, Bank::VectorSpill);
            self.allocation.vector_slots = slots;
            if has_agprs && builder.settings.is_kernel && !builder.frame.has_calls {
                let end = (budget - limit)
                    .min(ADDRESSABLE_VECTORS)
                    .min(agprs + slots)
                    .max(agprs);
                self.allocation.spare_accumulators = agprs..end;
                self.allocation.used[Bank::Accumulator as usize] |= RegisterSet::range(agprs, end);
            }
        }
        Ok(())
    }

    /// Takes VGPRs for the whole function, which survive its calls.
    fn reserve_vectors(
        &mut self,
        builder: &Builder,
        available: &mut RegisterSet,
        count: usize,
    ) -> Result<Vec<u8>, Error> {
        let used = &mut self.allocation.used[Bank::Vector as usize];
        let mut candidates = *available & !*used;
        if builder.frame.has_calls {
            candidates = candidates & abi::callee_saved(Bank::Vector);
        }
        let reserved: Vec<u8> = candidates
            .iter()
            .take(count)
            .map(|register| register as u8)
            .collect();
        if reserved.len() < count {
            return Err(Error::Unsupported("no VGPR is left for spill code".into()));
        }
        for &register in &reserved {
            used.insert(register.into());
            available.remove(register.into());
        }
        Ok(reserved)
    }

    fn assign(&mut self, builder: &Builder, limits: Limits) -> bool {
        let Self {
            liveness,
            groups,
            assigner,
            allocation,
        } = self;
        let mut problem = Problem {
            program: &builder.program,
            liveness,
            groups,
            subtarget: builder.subtarget(),
        };
        assigner.assign(&mut problem, limits, &mut allocation.locations)
    }

    fn assign_slots(&mut self, builder: &Builder, bank: Bank) -> u32 {
        let Self {
            liveness,
            groups,
            allocation,
            ..
        } = self;
        let problem = Problem {
            program: &builder.program,
            liveness,
            groups,
            subtarget: builder.subtarget(),
        };
        let slots = spill::assign_slots(&problem, bank, &mut allocation.locations);
        self.spread_locations(&builder.program, bank);
        slots
    }

    /// Spills what does not fit below some registers that are held back for spill code, and holds back more each time
    /// that the result still does not fit.
    fn spill_until_assigned(
        &mut self,
        builder: &mut Builder,
        bank: Bank,
        available: RegisterSet,
    ) -> Result<(), Error> {
        let limits = Limits::new(builder, bank, available);
        let mut count = spill::BATCH_DWORDS;
        loop {
            let first_held_back = available.extent().saturating_sub(count) / 4 * 4;
            let held_back = Some(RegisterSet::range(first_held_back, ADDRESSABLE_VECTORS));
            if self.assign(
                builder,
                Limits {
                    held_back,
                    ..limits
                },
            ) {
                return Ok(());
            }
            self.assigner
                .refused
                .retain(|&first| !builder.program.unit(first).is_spill_temporary);
            let file = if bank == Bank::Scalar {
                File::ScalarSpill
            } else {
                File::VectorSpill
            };
            spill::spill(
                &mut builder.program,
                &mut self.groups,
                &self.assigner.refused,
                file,
            );
            self.analyze(builder)?;
            if self.assign(
                builder,
                Limits {
                    held_back,
                    shares_leftovers: true,
                    ..limits
                },
            ) {
                return Ok(());
            }
            if first_held_back == 0 {
                return Err(Error::Unsupported(
                    "one instruction needs more registers than the function may use".into(),
                ));
            }
            count *= 2;
        }
    }

    fn keep_assignment(&mut self, program: &Program, bank: Bank) {
        if self.assigner.used != RegisterSet::EMPTY {
            self.allocation.used[bank as usize] |= self.assigner.used;
            self.spread_locations(program, bank);
        }
    }

    /// Gives the members of each group the location of their column.
    fn spread_locations(&mut self, program: &Program, bank: Bank) {
        let locations = &mut self.allocation.locations;
        for unit in (FIRST_VIRTUAL..program.units.len() as u32)
            .filter(|&unit| program.unit(unit).file.bank() == bank)
        {
            locations[unit as usize] = locations[self.groups.find(unit) as usize];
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
