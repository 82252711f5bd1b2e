//! Chooses the physical registers of one bank: the lowest that are free for a group's whole life.

use warpwave_amdgpu_isa::Subtarget;

use super::coalesce::{Groups, NO_HINT};
use super::liveness::Liveness;
use super::occupancy::{Occupancy, RegisterSet, Sweep};
use crate::machine::abi;
use crate::machine::builder::Builder;
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Bank, FIRST_VIRTUAL, File, Operand, Program, VCC};

/// A lane mask that lives no longer than this is offered VCC, which the short encodings want.
const LONGEST_VCC_RANGE: u32 = 48;

/// A group's turn to choose: by class, then the wider first, then the earlier. Its first unit is in the low bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request(u64);

impl Request {
    const HINTED: u32 = 0;
    const ORDINARY: u32 = 1;
    /// One dword with one range. These come last and by start, so that a [`Sweep`] can keep track of them.
    const INTERVAL: u32 = 2;
    /// Where there is spilling, the classes below this one say how cheap a group is to spill.
    const TEMPORARY: u32 = 255;

    fn new(class: u32, dwords: u8, start: u32, first_unit: u32) -> Self {
        Self(
            u64::from(class) << 56
                | u64::from(32 - dwords) << 51
                | u64::from(start) << 24
                | u64::from(first_unit),
        )
    }

    fn class(self) -> u32 {
        (self.0 >> 56) as u32
    }

    fn first_unit(self) -> u32 {
        self.0 as u32 & 0xff_ffff
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub bank: Bank,
    /// The registers that may be handed out.
    pub available: RegisterSet,
    /// Where there is spilling: those that are left to the temporaries of spill code.
    pub held_back: Option<RegisterSet>,
    /// Whether the other groups may have what the temporaries leave of those.
    pub shares_leftovers: bool,
    /// Those that cost nothing to use, since the function need not restore them.
    pub preferred: Option<RegisterSet>,
}

impl Limits {
    pub fn new(builder: &Builder, bank: Bank, available: RegisterSet) -> Self {
        let preferred = (!builder.settings.is_kernel).then(|| !abi::callee_saved(bank));
        Self {
            bank,
            available,
            held_back: None,
            shares_leftovers: false,
            preferred,
        }
    }
}

#[derive(Default)]
pub(super) struct Assigner {
    occupancy: Occupancy,
    sweep: Sweep,
    requests: Vec<Request>,
    /// By unit: how often it is named, with loops counting more.
    mentions: Vec<f32>,
    /// The groups that found no register.
    pub refused: Vec<u32>,
    /// Every register that was handed out.
    pub used: RegisterSet,
}

pub(super) struct Problem<'a> {
    pub program: &'a Program,
    pub liveness: &'a Liveness,
    pub groups: &'a mut Groups,
    pub subtarget: Subtarget,
}

impl Problem<'_> {
    /// The first unit of each group of the bank that is live anywhere, and the slots that its ranges span.
    pub fn groups_of(&self, bank: Bank) -> impl Iterator<Item = (u32, std::ops::Range<u32>)> {
        let end = if self.program.uses_bank(bank) {
            self.program.units.len()
        } else {
            FIRST_VIRTUAL as usize
        };
        let units = self.program.units[FIRST_VIRTUAL as usize..end]
            .iter()
            .zip(FIRST_VIRTUAL..);
        let firsts = units.filter(move |&(unit, first)| {
            (unit.offset == 0) & (unit.file.bank() == bank) && self.groups.is_root(first)
        });
        firsts.filter_map(|(unit, first)| {
            let (mut start, mut end) = (u32::MAX, 0);
            for ranges in &self.liveness.ranges[first as usize..][..unit.dwords as usize] {
                if let (Some(earliest), Some(latest)) = (ranges.first(), ranges.last()) {
                    (start, end) = (start.min(earliest.start), end.max(latest.end));
                }
            }
            (start < end).then_some((first, start..end))
        })
    }
}

impl Assigner {
    /// Writes the location of each group's columns. Returns whether every group got one.
    pub fn assign(
        &mut self,
        problem: &mut Problem<'_>,
        limits: Limits,
        locations: &mut [u32],
    ) -> bool {
        self.refused.clear();
        self.used = RegisterSet::EMPTY;
        self.requests.clear();
        if limits.held_back.is_some() {
            self.order_by_spill_cost(problem, limits.bank);
        } else {
            self.order_for_packing(problem, limits.bank);
        }
        if self.requests.is_empty() {
            return true;
        }
        self.requests.sort_unstable();
        self.occupancy.reset(problem.program.instructions.len());
        self.sweep.reset(problem.program.instructions.len());
        for fixed in problem
            .liveness
            .fixed
            .iter()
            .filter(|fixed| fixed.bank == limits.bank)
        {
            self.occupancy.take(fixed.start, fixed.end, fixed.registers);
        }
        for index in 0..self.requests.len() {
            let first = self.requests[index].first_unit();
            let is_interval =
                limits.held_back.is_none() && self.requests[index].class() == Request::INTERVAL;
            let place = if is_interval {
                Self::place_interval
            } else {
                Self::place
            };
            if !place(self, problem, &limits, first, locations) {
                self.refused.push(first);
                if limits.held_back.is_none() {
                    return false;
                }
            }
        }
        if limits.shares_leftovers {
            let mut refused = std::mem::take(&mut self.refused);
            refused.retain(|&first| {
                !self.place(
                    problem,
                    &Limits {
                        held_back: None,
                        ..limits
                    },
                    first,
                    locations,
                )
            });
            self.refused = refused;
        }
        self.refused.is_empty()
    }

    fn place(
        &mut self,
        problem: &Problem<'_>,
        limits: &Limits,
        first: u32,
        locations: &mut [u32],
    ) -> bool {
        let Some(base) = self.choose(problem, limits, first) else {
            return false;
        };
        for column in 0..u32::from(problem.program.unit(first).dwords) {
            let (unit, register) = (
                (first + column) as usize,
                RegisterSet::single(base + column),
            );
            problem.liveness.ranges[unit]
                .iter()
                .for_each(|range| self.occupancy.take(range.start, range.end, register));
            self.used |= register;
            locations[unit] = base + column;
        }
        true
    }

    fn place_interval(
        &mut self,
        problem: &Problem<'_>,
        limits: &Limits,
        unit: u32,
        locations: &mut [u32],
    ) -> bool {
        let range = problem.liveness.ranges[unit as usize][0];
        self.sweep.advance_to(range.start);
        let Some(register) = self.choose(problem, limits, unit) else {
            return false;
        };
        self.sweep.take_until(range.end, register);
        self.used.insert(register);
        locations[unit as usize] = register;
        true
    }

    /// Hinted groups go first so that their register is still free, then wide ones so that narrow ones fill the gaps.
    /// Among equals, going by start is optimal for ranges without holes.
    fn order_for_packing(&mut self, problem: &Problem<'_>, bank: Bank) {
        problem.groups_of(bank).for_each(|(first_unit, slots)| {
            let dwords = problem.program.unit(first_unit).dwords;
            let class = match (dwords, problem.liveness.ranges[first_unit as usize].len()) {
                _ if problem.groups.hints[first_unit as usize] != NO_HINT => Request::HINTED,
                (1, 1) => Request::INTERVAL,
                _ => Request::ORDINARY,
            };
            self.requests
                .push(Request::new(class, dwords, slots.start, first_unit));
        });
    }

    /// The groups that are named least often for their length go last, and so are the ones to be refused.
    fn order_by_spill_cost(&mut self, problem: &mut Problem<'_>, bank: Bank) {
        let program = problem.program;
        self.mentions.clear();
        self.mentions.resize(program.units.len(), 0.0);
        for block in &program.blocks {
            let frequency = 8f32.powi(block.loop_depth.min(8) as i32);
            for instruction in &program.instructions[block.start as usize..block.end as usize] {
                let (definitions, uses) = program.operands_of(instruction);
                for reg in definitions
                    .iter()
                    .chain(uses)
                    .filter_map(Operand::reg)
                    .filter(|reg| !reg.is_physical())
                {
                    self.mentions[problem.groups.find(reg.id()) as usize] += frequency;
                }
            }
        }
        self.requests
            .extend(problem.groups_of(bank).map(|(first_unit, slots)| {
                let unit = program.unit(first_unit);
                let columns = first_unit as usize..first_unit as usize + unit.dwords as usize;
                let ranges = problem.liveness.ranges[columns.clone()].iter().flatten();
                let area: f32 = ranges.map(|range| (range.end - range.start) as f32).sum();
                let density = self.mentions[columns].iter().sum::<f32>() / area;
                // Only the exponent counts, so that groups of about equal cost still pack well.
                let cheapness = Request::TEMPORARY - (density.to_bits() >> 23).max(1);
                let class = if unit.is_spill_temporary {
                    Request::TEMPORARY
                } else {
                    cheapness
                };
                Request::new(class, unit.dwords, slots.start, first_unit)
            }));
    }

    fn choose(&self, problem: &Problem<'_>, limits: &Limits, first: u32) -> Option<u32> {
        let unit = problem.program.unit(first);
        let columns = &problem.liveness.ranges[first as usize..][..unit.dwords as usize];
        let mut available = limits.available;
        if let (Some(held_back), false) = (limits.held_back, unit.is_spill_temporary) {
            available = available & !held_back;
        }
        let mut hint = u32::from(problem.groups.hints[first as usize]);
        if unit.file == File::LaneMask {
            available |= RegisterSet::range(VCC, VCC + u32::from(unit.dwords));
            if let [only] = columns[0][..]
                && only.end - only.start <= LONGEST_VCC_RANGE
                && !unit.is_variable
                && hint == NO_HINT.into()
            {
                hint = VCC;
            }
        }
        let mut bases = RegisterSet::repeating(
            match problem.subtarget.alignment(limits.bank, unit.dwords) {
                1 => u64::MAX,
                2 => 0x5555_5555_5555_5555,
                _ => 0x1111_1111_1111_1111,
            },
        );
        for (ranges, column) in columns.iter().zip(0..) {
            let mut taken = self.sweep.active;
            ranges
                .iter()
                .for_each(|range| taken |= self.occupancy.taken(range.start, range.end));
            bases = bases & (available & !taken).shifted_down(column);
        }
        if bases.contains(hint) {
            return Some(hint);
        }
        let within =
            |set: RegisterSet| (bases & set & set.shifted_down(u32::from(unit.dwords) - 1)).first();
        limits.preferred.and_then(within).or_else(|| bases.first())
    }
}
