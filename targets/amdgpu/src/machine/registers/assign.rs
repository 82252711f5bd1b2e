//! Chooses the physical registers of one bank: the lowest that are free for a group's whole life.
//!
//! Wide groups choose first, so that narrow ones fill the gaps. A group that lives within one block and finds no place
//! takes the registers that stay free the longest, and is cut where they end.

use std::ops::Range;

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Subtarget;

use super::coalesce::{Groups, NO_HINT};
use super::liveness::{self, Liveness};
use super::occupancy::{Occupancy, RegisterSet, Sweep};
use super::split::Cut;
use crate::machine::abi;
use crate::machine::builder::Builder;
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Bank, FIRST_VIRTUAL, File, Program, VCC};

/// A lane mask that lives no longer than this is offered VCC, which the short encodings want.
const LONGEST_VCC_RANGE: u32 = 48;
const MOST_CUTS_IN_GROUP: usize = 8;
const ALWAYS: Range<u32> = 0..u32::MAX;

/// The ways of assigning, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    Whole,
    Splitting,
    /// Groups that cross blocks cannot be cut, so here they choose first.
    SplittingWhatIsLocal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    /// The register that would make a copy vanish is still free then.
    Hinted,
    CrossesBlocks,
    Ordinary,
    /// One dword with one range, or one that can be cut. A [`Sweep`] keeps track of the former, which come by their start.
    Interval,
}

/// Sorts by turn, then the wider first, then the earlier, which is optimal among equals without holes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    rank: u64,
    first_unit: u32,
    end: u32,
}

impl Request {
    fn new(turn: Turn, dwords: u8, slots: Range<u32>, first_unit: u32) -> Self {
        let rank = (turn as u64) << 40 | u64::from(!dwords) << 32 | u64::from(slots.start);
        Self {
            rank,
            first_unit,
            end: slots.end,
        }
    }

    fn is_in(self, turn: Turn) -> bool {
        self.rank >> 40 == turn as u64
    }

    fn slots(self) -> Range<u32> {
        self.rank as u32..self.end
    }
}

/// The groups of one bank.
pub(super) struct Problem<'a> {
    pub program: &'a Program,
    liveness: &'a Liveness,
    groups: &'a Groups,
    subtarget: Subtarget,
    bank: Bank,
    /// The registers that cost nothing to use, if there are others that the function would have to restore.
    preferred: Option<RegisterSet>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        builder: &'a Builder,
        liveness: &'a Liveness,
        groups: &'a Groups,
        bank: Bank,
    ) -> Self {
        Self {
            program: &builder.program,
            liveness,
            groups,
            subtarget: builder.subtarget(),
            bank,
            preferred: (!builder.settings.is_kernel).then(|| !abi::callee_saved(bank)),
        }
    }

    /// The first unit of each group that is live anywhere, and the slots that its ranges span.
    pub(super) fn groups(&self) -> impl Iterator<Item = (u32, Range<u32>)> {
        let units = self.program.units[FIRST_VIRTUAL as usize..]
            .iter()
            .zip(FIRST_VIRTUAL..);
        let firsts = units.filter(|&(unit, first)| {
            (unit.offset == 0) & (unit.file.bank() == self.bank) && self.groups.is_root(first)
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

    fn is_within_block(&self, slots: &Range<u32>) -> bool {
        let block = &self.program.blocks[self.liveness.block_of(slots.start) as usize];
        block.start < slots.start && slots.end < block.end
    }

    /// Cuts a group into runs of columns that live and die together, as most of a tuple's do. Gives each run's columns
    /// and the parts of its ranges that lie in a window.
    fn runs_in(
        &self,
        first: u32,
        window: &Range<u32>,
    ) -> impl Iterator<Item = (Range<u32>, impl Iterator<Item = (u32, u32)>)> {
        let slots = |range: &liveness::Range| (range.start, range.end);
        let dwords = self.program.unit(first).dwords;
        let columns = &self.liveness.ranges[first as usize..][..dwords.into()];
        let runs =
            columns.chunk_by(move |left, right| left.iter().map(slots).eq(right.iter().map(slots)));
        let mut next = 0;
        runs.map(move |run| {
            let columns = next..next + run.len() as u32;
            next = columns.end;
            let clipped = run[0]
                .iter()
                .map(|range| (range.start.max(window.start), range.end.min(window.end)));
            (columns, clipped.filter(|(start, end)| start < end))
        })
    }
}

#[derive(Default)]
pub(super) struct Assigner {
    occupancy: Occupancy,
    sweep: Sweep,
    requests: Vec<Request>,
    available: RegisterSet,
    used: RegisterSet,
    pub cuts: Vec<Cut>,
}

impl Assigner {
    /// Writes the location of each group's columns, and returns the registers that were handed out.
    pub(super) fn assign(
        &mut self,
        problem: &Problem<'_>,
        available: RegisterSet,
        locations: &mut [u32],
    ) -> Option<RegisterSet> {
        self.available = available;
        let earlier_cuts = self.cuts.len();
        for strategy in [
            Strategy::Whole,
            Strategy::Splitting,
            Strategy::SplittingWhatIsLocal,
        ] {
            self.cuts.truncate(earlier_cuts);
            if self.assign_by(strategy, problem, locations).is_some() {
                return Some(self.used);
            }
        }
        None
    }

    fn assign_by(
        &mut self,
        strategy: Strategy,
        problem: &Problem<'_>,
        locations: &mut [u32],
    ) -> Option<()> {
        self.used = RegisterSet::EMPTY;
        self.list_requests(strategy, problem);
        self.occupancy.reset(problem.program.instructions.len());
        self.sweep.reset(problem.program.instructions.len());
        for fixed in problem
            .liveness
            .fixed
            .iter()
            .filter(|fixed| fixed.bank == problem.bank)
        {
            self.occupancy.take(fixed.start, fixed.end, fixed.registers);
        }
        let hint_of = |request: &Request| problem.groups.hints[request.first_unit as usize];
        let hinted = (self.requests).partition_point(|request| request.is_in(Turn::Hinted));
        // One that cannot have its hint waits, or it would take another's.
        let mut displaced = SmallVec::<[Request; 16]>::new();
        for index in 0..hinted {
            let request = self.requests[index];
            if self.choose(problem, request.first_unit, &ALWAYS) == Some(hint_of(&request).into()) {
                self.serve(strategy, problem, request, locations)?;
            } else {
                displaced.push(request);
            }
        }
        // They keep their order, so that their copies form no cycle.
        displaced.sort_unstable_by_key(|request| (request.rank, hint_of(request)));
        for request in displaced {
            self.serve(strategy, problem, request, locations)?;
        }
        for index in hinted..self.requests.len() {
            self.serve(strategy, problem, self.requests[index], locations)?;
        }
        Some(())
    }

    fn serve(
        &mut self,
        strategy: Strategy,
        problem: &Problem<'_>,
        request: Request,
        locations: &mut [u32],
    ) -> Option<()> {
        let first = request.first_unit;
        let base = match strategy {
            Strategy::Whole if request.is_in(Turn::Interval) => {
                self.place_interval(problem, request)
            }
            Strategy::Whole => self.place(problem, first, &ALWAYS),
            _ => self
                .place(problem, first, &ALWAYS)
                .or_else(|| self.place_in_pieces(problem, request)),
        }?;
        let dwords = problem.program.unit(first).dwords;
        for (location, register) in locations[first as usize..][..dwords.into()]
            .iter_mut()
            .zip(base..)
        {
            *location = register;
        }
        Some(())
    }

    fn list_requests(&mut self, strategy: Strategy, problem: &Problem<'_>) {
        self.requests.clear();
        problem.groups().for_each(|(first, slots)| {
            let dwords = problem.program.unit(first).dwords;
            let turn = match (dwords, problem.liveness.ranges[first as usize].len()) {
                _ if problem.groups.hints[first as usize] != NO_HINT => Turn::Hinted,
                _ if strategy == Strategy::SplittingWhatIsLocal
                    && !problem.is_within_block(&slots) =>
                {
                    Turn::CrossesBlocks
                }
                (1, 1) if strategy == Strategy::Whole => Turn::Interval,
                (1, _) if strategy != Strategy::Whole && problem.is_within_block(&slots) => {
                    Turn::Interval
                }
                _ => Turn::Ordinary,
            };
            self.requests.push(Request::new(turn, dwords, slots, first));
        });
        self.requests.sort_unstable_by_key(|request| request.rank);
    }

    /// Finds and takes registers for the part of a group's life that lies in the window.
    fn place(&mut self, problem: &Problem<'_>, first: u32, window: &Range<u32>) -> Option<u32> {
        let base = self.choose(problem, first, window)?;
        for (columns, ranges) in problem.runs_in(first, window) {
            let mut registers = RegisterSet::EMPTY;
            columns.for_each(|column| registers.insert(base + column));
            for (start, end) in ranges {
                self.occupancy.take(start, end, registers);
            }
            self.used |= registers;
        }
        Some(base)
    }

    fn place_interval(&mut self, problem: &Problem<'_>, request: Request) -> Option<u32> {
        self.sweep.advance_to(request.slots().start);
        let register = self.choose(problem, request.first_unit, &ALWAYS)?;
        self.sweep.take_until(request.end, register);
        self.used.insert(register);
        Some(register)
    }

    /// Returns the base of the first piece. Two neighbouring pieces share the slot in which the copy lies.
    fn place_in_pieces(&mut self, problem: &Problem<'_>, request: Request) -> Option<u32> {
        let (group, mut rest) = (request.first_unit, request.slots());
        if !problem.is_within_block(&rest) {
            return None;
        }
        let mut first_base = None;
        for _ in 0..=MOST_CUTS_IN_GROUP {
            let (mut fits, mut fails) = (rest.start + 2, rest.end + 1);
            while fits + 1 < fails {
                let middle = fits.midpoint(fails);
                match self.choose(problem, group, &(rest.start..middle)) {
                    Some(_) => fits = middle,
                    None => fails = middle,
                }
            }
            let base = self.place(problem, group, &(rest.start..fits))?;
            if first_base.is_some() {
                self.cuts.push(Cut {
                    slot: rest.start,
                    group,
                    base,
                });
            }
            first_base = first_base.or(Some(base));
            if fits >= rest.end {
                return first_base;
            }
            rest.start = fits - 1;
        }
        None
    }

    fn choose(&self, problem: &Problem<'_>, first: u32, window: &Range<u32>) -> Option<u32> {
        let unit = problem.program.unit(first);
        let mut available = self.available;
        let mut hint = u32::from(problem.groups.hints[first as usize]);
        if unit.file == File::LaneMask {
            available |= RegisterSet::range(VCC, VCC + u32::from(unit.dwords));
            if let [only] = problem.liveness.ranges[first as usize][..]
                && only.end - only.start <= LONGEST_VCC_RANGE
                && !unit.is_variable
                && hint == NO_HINT.into()
            {
                hint = VCC;
            }
        }
        let mut bases = RegisterSet::repeating(
            match problem.subtarget.alignment(problem.bank, unit.dwords) {
                1 => u64::MAX,
                2 => 0x5555_5555_5555_5555,
                _ => 0x1111_1111_1111_1111,
            },
        );
        for (columns, ranges) in problem.runs_in(first, window) {
            let mut taken = self.sweep.active;
            for (start, end) in ranges {
                taken |= self.occupancy.taken(start, end);
            }
            for column in columns {
                bases = bases & (available & !taken).shifted_down(column);
            }
        }
        if bases.contains(hint) {
            return Some(hint);
        }
        let within =
            |set: RegisterSet| (bases & set & set.shifted_down(u32::from(unit.dwords) - 1)).first();
        problem.preferred.and_then(within).or_else(|| bases.first())
    }
}
