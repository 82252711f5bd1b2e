//! Register allocation, and the scheduling that has to be settled with it.
//!
//! The program is in conventional SSA form: each phi is a variable of its own, which parallel copies fill and read.
//! Spilling comes first and apart from assignment, as in Hack's thesis ("Register allocation for programs in SSA form",
//! 2007):
//!
//! 1. The scheduler finds orders that need few registers.
//! 2. If the exact pressure of those is too high, values move to [`accumulators`], cheap ones are
//!    [`rematerialize`]d, and the rest are [`spill`]ed.
//! 3. The scheduler spends the registers that are left on hiding latency, that of the reloads included.
//! 4. Copies are [`coalesce`]d, each group is [`assign`]ed, and one that fits nowhere whole is [`split`].
//!
//! Tuples leave gaps, so step 4 can fail although the pressure fits. Then the schedule gives registers back, loaded
//! tuples are taken apart ([`unbundle`]), and in the end more is spilled.

mod accumulators;
mod assign;
mod checker;
mod coalesce;
mod liveness;
mod occupancy;
mod pressure;
mod relocate;
mod rematerialize;
mod reserved;
mod slots;
mod spill;
mod split;
mod unbundle;

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use self::assign::{Assigner, Problem};
pub(super) use self::checker::check;
use self::coalesce::Groups;
pub(super) use self::liveness::Liveness;
pub(super) use self::occupancy::RegisterSet;
pub(super) use self::pressure::Pressure;
use self::reserved::Spills;
use super::Error;
use super::builder::Builder;
use super::ir::{Bank, FIRST_VIRTUAL, MAX_UNITS, Program};
use super::schedule::Scheduler;

/// By bank: the registers that each round of spilling leaves free, for gaps and for reloads that go early.
const ROOM_AFTER_SPILLING: [Pressure; 2] = [Pressure([6, 12, 0]), Pressure([16, 28, 16])];
/// The VGPRs that are worth freeing by arithmetic, where the wave waits for loads that have no registers.
const ROOM_FOR_LOADS: i32 = 64;
/// How many registers the schedule gives back after each failure to assign.
const CONCESSIONS: [u32; 4] = [3, 6, 10, 24];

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
    scheduler: Scheduler,
    liveness: Liveness,
    groups: Groups,
    assigner: Assigner,
    spills: Spills,
    pub allocation: Allocation,
}

/// Why an assignment failed.
enum Failure {
    /// Some group found no registers among these.
    Crowded(Bank, RegisterSet),
    Error(Error),
}

impl Allocator {
    pub(super) fn allocate(&mut self, builder: &mut Builder) -> Result<&Allocation, Error> {
        self.spills = Spills::default();
        let is_settled = builder.settings.optimize && self.schedule_and_assign(builder)?;
        if !is_settled {
            self.spill_and_assign(builder)?;
        }
        let locations = &mut self.allocation.locations;
        split::apply(
            &mut builder.program,
            &mut self.groups,
            &mut self.assigner.cuts,
            locations,
        );
        Ok(&self.allocation)
    }

    /// Frees all but the allocation.
    pub(super) fn drop_scratch(&mut self) {
        *self = Allocator {
            allocation: std::mem::take(&mut self.allocation),
            ..Allocator::default()
        };
    }

    /// How often the last function's live ranges were split.
    #[cfg(test)]
    pub(super) fn cuts(&self) -> usize {
        self.assigner.cuts.len()
    }

    /// Returns whether some schedule could be assigned.
    fn schedule_and_assign(&mut self, builder: &mut Builder) -> Result<bool, Error> {
        let mut peak = self.prepare_schedule(builder)?;
        let mut rounds = ROOM_AFTER_SPILLING.into_iter();
        let capacity = self.spills.capacity(builder, peak);
        let mut crowded = Bank::REGISTERS.map(|bank| peak[bank] > capacity[bank]);
        loop {
            if crowded.contains(&true) {
                let Some(room) = rounds.next() else {
                    return Ok(false);
                };
                self.scheduler.apply_frugal_order(&mut builder.program);
                self.relieve(builder, peak, crowded, room)?;
                peak = self.prepare_schedule(builder)?;
            }
            let target = self.schedule(builder, &mut peak)?;
            // What lives across a call needs callee-saved registers, wherever those lie.
            if builder.frame.has_calls {
                return Ok(false);
            }
            let bank = match self.assign_schedule(builder, target) {
                Ok(()) => return Ok(true),
                Err(Failure::Crowded(bank, _)) => bank,
                Err(Failure::Error(_)) => return Ok(false),
            };
            // A wave fewer is better than a spill.
            if target < builder.settings.wanted_vector_budget() {
                return Ok(false);
            }
            crowded = Bank::REGISTERS.map(|other| other == bank);
        }
    }

    fn prepare_schedule(&mut self, builder: &Builder) -> Result<Pressure, Error> {
        self.find_liveness(builder)?;
        Ok(self.scheduler.prepare(builder, &self.liveness))
    }

    /// Returns the most VGPRs and AGPRs together that keep the schedule's occupancy.
    fn schedule(&mut self, builder: &mut Builder, peak: &mut Pressure) -> Result<u32, Error> {
        let capacity = self.spills.capacity(builder, *peak);
        let outcome = self.scheduler.schedule(builder, capacity);
        let limit = capacity[Bank::Vector] - ROOM_FOR_LOADS;
        if !outcome.is_starved || peak[Bank::Vector] <= limit {
            return Ok(outcome.vector_target);
        }
        self.scheduler.apply_frugal_order(&mut builder.program);
        self.find_liveness(builder)?;
        if !rematerialize::lower_peak(&mut builder.program, &self.liveness, limit) {
            self.scheduler.apply_schedule(&mut builder.program);
            return Ok(outcome.vector_target);
        }
        *peak = self.prepare_schedule(builder)?;
        Ok(self.scheduler.schedule(builder, capacity).vector_target)
    }

    fn assign_schedule(&mut self, builder: &mut Builder, target: u32) -> Result<(), Failure> {
        let mut concessions = CONCESSIONS.into_iter();
        loop {
            let result = self.assign(builder, builder.settings.wanted_sgprs, target);
            let Err(Failure::Crowded(bank, _)) = result else {
                return result;
            };
            let tighten = |by| self.scheduler.tighten(&mut builder.program, bank, by);
            if !concessions.next().is_some_and(tighten) {
                return result;
            }
        }
    }

    /// Lowers the pressure of the crowded banks, until `room` of their registers are free.
    fn relieve(
        &mut self,
        builder: &mut Builder,
        mut peak: Pressure,
        crowded: [bool; 3],
        room: Pressure,
    ) -> Result<(), Error> {
        for bank in Bank::REGISTERS
            .into_iter()
            .filter(|&bank| crowded[bank as usize])
        {
            let room = room[bank].min(self.spills.capacity(builder, peak)[bank] / 8);
            let limit = |spills: &Spills, builder: &Builder, peak| {
                spills.capacity(builder, peak)[bank] - room
            };
            if bank == Bank::Vector {
                let before = peak[bank];
                let has_accumulators =
                    builder.settings.wanted_vector_budget() > ADDRESSABLE_VECTORS;
                if has_accumulators {
                    self.find_groups(builder)?;
                    accumulators::fill(&mut builder.program, &self.liveness, &mut self.groups);
                }
                self.find_liveness(builder)?;
                let wanted = limit(&self.spills, builder, peak);
                let has_recomputed =
                    rematerialize::lower_peak(&mut builder.program, &self.liveness, wanted);
                if has_recomputed || has_accumulators {
                    peak = self.prepare_schedule(builder)?;
                    self.scheduler.apply_frugal_order(&mut builder.program);
                }
                // Gaps may well take less than the whole room, so a spill is put off while anything else helps.
                if peak[bank] < before
                    && peak[bank] <= limit(&self.spills, builder, peak) + room / 2
                {
                    continue;
                }
            }
            self.spills.note(
                bank,
                (peak[bank] - limit(&self.spills, builder, peak)).max(1) as u32,
            );
            let available = RegisterSet::range(0, self.spills.capacity(builder, peak)[bank] as u32);
            self.spill(builder, bank, available, room as u32)?;
        }
        Ok(())
    }

    /// Spills from each bank that cannot be assigned, and leaves more of it free each time.
    fn spill_and_assign(&mut self, builder: &mut Builder) -> Result<(), Error> {
        let (mut room, mut is_unbundled) = ([0; 3], [false; 3]);
        loop {
            let (bank, available) =
                match self.assign(builder, u32::MAX, builder.settings.vector_budget()) {
                    Ok(()) => return Ok(()),
                    Err(Failure::Crowded(bank, available)) => (bank, available),
                    Err(Failure::Error(error)) => return Err(error),
                };
            let room = &mut room[bank as usize];
            if *room > 2 * available.len() {
                return Err(Error::Unsupported(
                    "one instruction needs more registers than the function may use".into(),
                ));
            }
            // Once the pressure fits, it is the gaps that are in the way.
            if *room > 0 && !is_unbundled[bank as usize] {
                is_unbundled[bank as usize] = true;
                if unbundle::run(&mut builder.program, bank) {
                    continue;
                }
            }
            *room = 2 * *room + 4;
            self.spills.note(bank, 1);
            self.spill(builder, bank, available, *room)?;
        }
    }

    fn spill(
        &mut self,
        builder: &mut Builder,
        bank: Bank,
        available: RegisterSet,
        room: u32,
    ) -> Result<(), Error> {
        self.find_liveness(builder)?;
        spill::spill(builder, &self.liveness, bank, available, room);
        Ok(())
    }

    fn find_liveness(&mut self, builder: &Builder) -> Result<(), Error> {
        if builder.program.units.len() > MAX_UNITS {
            return Err(Error::Unsupported(format!(
                "the function has more than {MAX_UNITS} register values"
            )));
        }
        self.liveness.compute(&builder.program);
        Ok(())
    }

    /// Afterwards each group's columns hold the live ranges of its members.
    fn find_groups(&mut self, builder: &Builder) -> Result<(), Error> {
        self.find_liveness(builder)?;
        self.groups.build(
            &builder.program,
            &mut self.liveness.ranges,
            builder.subtarget(),
        );
        self.liveness.shared.clear();
        Ok(())
    }

    /// Tries to place everything, in at most this many SGPRs, and this many VGPRs and AGPRs together.
    fn assign(&mut self, builder: &Builder, sgprs: u32, budget: u32) -> Result<(), Failure> {
        self.find_groups(builder).map_err(Failure::Error)?;
        self.allocation.reset(builder, self.liveness.named);
        self.assigner.cuts.clear();
        // Scalars go first, because their spills take VGPRs.
        let scalars = self.allocation.reserve_scalars(builder) & RegisterSet::range(0, sgprs);
        self.assign_bank(builder, Bank::Scalar, scalars)?;
        self.allocation.scalar_slots = self.assign_slots(builder, Bank::ScalarSpill);
        self.allocation.note_saved_scalars(builder);
        let accumulators = RegisterSet::range(0, builder.settings.vector_budget() / 2);
        self.assign_bank(builder, Bank::Accumulator, accumulators)?;
        let vectors = self
            .allocation
            .reserve_vectors(builder, budget)
            .map_err(Failure::Error)?;
        self.assign_bank(builder, Bank::Vector, vectors)?;
        self.allocation.vector_slots = self.assign_slots(builder, Bank::VectorSpill);
        self.allocation.use_spare_accumulators(builder);
        Ok(())
    }

    fn assign_bank(
        &mut self,
        builder: &Builder,
        bank: Bank,
        available: RegisterSet,
    ) -> Result<(), Failure> {
        if !builder.program.uses_bank(bank) {
            return Ok(());
        }
        let problem = Problem::new(builder, &self.liveness, &self.groups, bank);
        let used = self
            .assigner
            .assign(&problem, available, &mut self.allocation.locations);
        self.allocation.used[bank as usize] |= used.ok_or(Failure::Crowded(bank, available))?;
        self.spread_locations(&builder.program, bank);
        Ok(())
    }

    fn assign_slots(&mut self, builder: &Builder, bank: Bank) -> u32 {
        if !builder.program.uses_bank(bank) {
            return 0;
        }
        let problem = Problem::new(builder, &self.liveness, &self.groups, bank);
        let slots = slots::assign(&problem, &mut self.allocation.locations);
        self.spread_locations(&builder.program, bank);
        slots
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
