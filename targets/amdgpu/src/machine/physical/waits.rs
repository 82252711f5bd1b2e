//! Waits for each load just before its result is touched, with the largest count that is safe.
//!
//! Every operation gets the next serial number of its counter, and a register remembers the number of the load that is
//! on its way into it. The operations issued since then may stay outstanding, unless some can finish out of order.

use std::ops::Range;

use bitflags::bitflags;
use warpwave_amdgpu_isa::{
    Counters, Feature, Flags, Kind, Opcode, Space, Subtarget, Unit, Wait, WaitCounts,
};

use super::listing::{Block, Facts, Line, LineKind, Listing, REGISTER_COUNT, Span};
use crate::machine::ir::LdsLoads;

const VM: usize = 0;
const LGKM: usize = 1;
const KM: usize = 2;
const COUNTERS: [Counters; 3] = [Counters::VM, Counters::LGKM, Counters::KM];
/// No count is larger, so older loads need not be told apart.
const OLDEST: u32 = 63;
/// Loops that still change after this many sweeps wait for everything before they go round.
const PRECISE_SWEEPS: u32 = 4;

/// Loads into LDS count as loads into these: the last one, the last that LDS accesses wait for, and the last of each
/// marked group, from the newest group back. The oldest of those also stands for all before it.
const LAST_LDS_LOAD: Span = Span::imaginary(0);
const EXPOSED_LDS_LOAD: Span = Span::imaginary(1);
const MARKS: Range<u16> = 2..10;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct InFlight: u8 {
        const VM = 1;
        const LGKM = 1 << 1;
        /// A flat access or a scalar load, which can finish before earlier operations.
        const UNORDERED_VM = 1 << 2;
        const UNORDERED_LGKM = 1 << 3;
        const STORES = 1 << 4;
        /// A scalar load of memory that a vector store, which takes another path, could reach first.
        const OVERTAKABLE_LOAD = 1 << 5;
        /// Always unordered.
        const KM = 1 << 6;
    }
}

const ANY: [InFlight; 3] = [InFlight::VM, InFlight::LGKM, InFlight::KM];
const UNORDERED: [InFlight; 3] = [
    InFlight::UNORDERED_VM,
    InFlight::UNORDERED_LGKM,
    InFlight::KM,
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PendingLoad {
    register: u16,
    counter: u8,
    /// The fewest operations that followed it, on any path.
    age: u8,
}

#[derive(Clone, Default)]
struct Outstanding {
    /// Sorted.
    loads: Vec<PendingLoad>,
    in_flight: InFlight,
}

impl Facts for Outstanding {
    fn absorb(&mut self, other: &Self) -> bool {
        let mut changed = !self.in_flight.contains(other.in_flight);
        self.in_flight |= other.in_flight;
        let known = self.loads.len();
        for load in &other.loads {
            match self.loads[..known]
                .binary_search_by_key(&(load.register, load.counter), |l| (l.register, l.counter))
            {
                Ok(index) if self.loads[index].age <= load.age => continue,
                Ok(index) => self.loads[index].age = load.age,
                Err(_) => self.loads.push(*load),
            }
            changed = true;
        }
        self.loads.sort_unstable();
        changed
    }
}

#[derive(Default)]
pub(super) struct Waits {
    /// By register and counter. A number up to `completed` means that nothing is pending.
    serials: Vec<[u32; 3]>,
    issued: [u32; 3],
    completed: [u32; 3],
    in_flight: InFlight,
    /// Every register that may have a pending load, some more than once.
    loaded: Vec<u16>,
    largest_count: [u32; 3],
}

fn writes_global_memory(line: &Line, subtarget: Subtarget) -> bool {
    let opcode = line.inst.opcode;
    let is_scratch = match opcode.space() {
        Some(Space::Buffer) => {
            subtarget.has(Feature::BUFFER_SCRATCH)
                && line.inst.sources[1] == super::scratch::RESOURCE
        }
        space => space == Some(Space::Scratch),
    };
    line.unit == Unit::VectorMemory
        && opcode.row().has(Flags::WRITES_MEMORY)
        && !is_scratch
        && !matches!(opcode.row().kind, Kind::LoadToLds(_))
}

impl Waits {
    pub(super) fn insert(&mut self, listing: &mut Listing, subtarget: Subtarget, is_kernel: bool) {
        self.serials.clear();
        self.serials
            .resize(REGISTER_COUNT + usize::from(MARKS.end), [0; 3]);
        (self.issued, self.completed) = ([0; 3], [0; 3]);
        // The largest encodable count means "do not wait".
        let none = WaitCounts::none(subtarget);
        self.largest_count = [none.vm, none.lgkm, 1].map(|count| u32::from(count) - 1);
        let in_flight = if is_kernel {
            InFlight::empty()
        } else {
            InFlight::STORES
        };
        listing.propagate(
            Outstanding {
                loads: Vec::new(),
                in_flight,
            },
            |listing, block, sweep, facts| {
                self.restore(facts);
                let Listing {
                    lines,
                    blocks,
                    assembly,
                } = listing;
                for index in blocks[block].lines.clone() {
                    let line = &lines[index];
                    if line.kind == LineKind::SecondOfPair {
                        continue;
                    }
                    let mut wait = Wait::NONE;
                    match line.kind {
                        _ if self.in_flight.is_empty() => {}
                        LineKind::Assembly => {
                            let assembly = &assembly[line.inst.immediate as usize];
                            assembly
                                .reads
                                .iter()
                                .chain(&assembly.writes)
                                .for_each(|&span| self.require(span, None, &mut wait));
                        }
                        LineKind::Wait(counters) => {
                            wait = self.drain(counters, subtarget);
                            if counters.contains(Counters::LGKM) {
                                self.require(EXPOSED_LDS_LOAD, None, &mut wait);
                            }
                        }
                        LineKind::LdsLoads(LdsLoads::AwaitMarks(kept)) => {
                            let marks =
                                (MARKS.start + u16::from(kept)).min(MARKS.end - 1)..MARKS.end;
                            marks.for_each(|mark| {
                                self.require(Span::imaginary(mark), None, &mut wait)
                            });
                        }
                        LineKind::Return => wait = self.drain(!Counters::VS, subtarget),
                        _ if self.loaded.is_empty() => {}
                        LineKind::FirstOfPair => lines[index..index + 2]
                            .iter()
                            .for_each(|half| self.require_operands(half, subtarget, &mut wait)),
                        _ => self.require_operands(line, subtarget, &mut wait),
                    }
                    if self.in_flight.contains(InFlight::OVERTAKABLE_LOAD)
                        && writes_global_memory(line, subtarget)
                    {
                        *if subtarget.has(Feature::SPLIT_COUNTERS) {
                            &mut wait.km
                        } else {
                            &mut wait.lgkm
                        } = 0;
                    }
                    self.complete(wait);
                    self.issue(line, subtarget);
                    lines[index].wait = wait;
                }
                let goes_round = blocks[block]
                    .exit
                    .successors()
                    .any(|successor| successor as usize <= block);
                if sweep >= PRECISE_SWEEPS && goes_round && !self.loaded.is_empty() {
                    blocks[block].drains = true;
                }
                if !subtarget.has(Feature::STORE_COUNTER)
                    && self.would_wait_for_stores(lines, blocks, block + 1)
                {
                    blocks[block].drains = true;
                }
                if blocks[block].drains {
                    self.complete(Wait::ALL_LOADS);
                }
                self.save(facts);
            },
        );
    }

    /// Whether a short loop starts here that stores, loads nothing, and reads a result that is on its way. The wait for
    /// that would also be one for the stores of each iteration before.
    fn would_wait_for_stores(&self, lines: &[Line], blocks: &[Block], header: usize) -> bool {
        const MOST_BLOCKS: usize = 8;
        let goes_round =
            |block: &&Block| block.exit.successors().any(|next| next as usize == header);
        let Some(latch) = blocks[header..]
            .iter()
            .take(MOST_BLOCKS)
            .find(goes_round)
            .filter(|_| !self.loaded.is_empty())
        else {
            return false;
        };
        let body = &lines[blocks[header].lines.start..latch.lines.end];
        let accesses = || body.iter().filter(|line| line.unit == Unit::VectorMemory);
        let mut wait = Wait::NONE;
        if accesses().next().is_some() && accesses().all(|access| access.writes[0].is_empty()) {
            body.iter()
                .flat_map(|line| line.reads)
                .for_each(|span| self.require(span, None, &mut wait));
        }
        wait.vm != Wait::NONE.vm
    }

    fn restore(&mut self, facts: &Outstanding) {
        self.completed = self.issued;
        self.issued = self.issued.map(|issued| issued + OLDEST + 1);
        self.in_flight = facts.in_flight;
        self.loaded.clear();
        for &PendingLoad {
            register,
            counter,
            age,
        } in &facts.loads
        {
            self.serials[register as usize][counter as usize] =
                self.issued[counter as usize] - u32::from(age);
            self.loaded.push(register);
        }
    }

    fn save(&mut self, facts: &mut Outstanding) {
        facts.in_flight = self.in_flight;
        facts.loads.clear();
        self.loaded.sort_unstable();
        self.loaded.dedup();
        for &register in &self.loaded {
            for (counter, serial) in self.serials[register as usize].into_iter().enumerate() {
                if serial > self.completed[counter] {
                    let age = (self.issued[counter] - serial).min(OLDEST) as u8;
                    facts.loads.push(PendingLoad {
                        register,
                        counter: counter as u8,
                        age,
                    });
                }
            }
        }
    }

    fn require_operands(&self, line: &Line, subtarget: Subtarget, wait: &mut Wait) {
        let is_ordered_load = subtarget.has(Feature::ORDERED_LOAD_RESULTS)
            && line.unit == Unit::VectorMemory
            && line.inst.opcode.space() != Some(Space::Flat);
        if line.unit == Unit::Lds
            || line.unit == Unit::VectorMemory && line.inst.opcode.space() == Some(Space::Flat)
        {
            self.require(EXPOSED_LDS_LOAD, None, wait);
        }
        // A load into one half keeps the other without reading it.
        let row = line.inst.opcode.row();
        let kept = (is_ordered_load && !row.has(Flags::WRITES_MEMORY))
            .then(|| row.tied_source())
            .flatten();
        for (index, &span) in line.reads.iter().enumerate() {
            self.require(span, (kept == Some(index)).then_some(VM), wait);
        }
        line.writes
            .iter()
            .for_each(|&span| self.require(span, is_ordered_load.then_some(VM), wait));
    }

    fn require(&self, span: Span, follows_in_order: Option<usize>, wait: &mut Wait) {
        for serials in &self.serials[span.registers()] {
            for (counter, count) in [
                (VM, &mut wait.vm),
                (LGKM, &mut wait.lgkm),
                (KM, &mut wait.km),
            ] {
                if serials[counter] <= self.completed[counter] {
                    continue;
                }
                if self.in_flight.contains(UNORDERED[counter]) {
                    *count = 0;
                } else if follows_in_order != Some(counter) {
                    *count = (*count).min(
                        (self.issued[counter] - serials[counter]).min(self.largest_count[counter])
                            as u8,
                    );
                }
            }
        }
    }

    fn drain(&self, counters: Counters, subtarget: Subtarget) -> Wait {
        let for_vm = if subtarget.has(Feature::STORE_COUNTER) {
            Counters::VM
        } else {
            Counters::VM | Counters::VS
        };
        let count = |asked: Counters, counter: InFlight| match counters.intersects(asked)
            && self.in_flight.contains(counter)
        {
            true => 0,
            false => u8::MAX,
        };
        Wait {
            vm: count(for_vm, InFlight::VM),
            lgkm: count(Counters::LGKM, InFlight::LGKM),
            km: count(Counters::KM, InFlight::KM),
            drains_stores: subtarget.has(Feature::STORE_COUNTER)
                && count(Counters::VS, InFlight::STORES) == 0,
        }
    }

    fn complete(&mut self, wait: Wait) {
        if wait == Wait::NONE {
            return;
        }
        for (counter, count) in [(VM, wait.vm), (LGKM, wait.lgkm), (KM, wait.km)] {
            if count == 0 {
                self.in_flight -= ANY[counter] | UNORDERED[counter];
            }
            if count != u8::MAX && !self.in_flight.contains(UNORDERED[counter]) {
                self.completed[counter] =
                    self.completed[counter].max(self.issued[counter] - u32::from(count));
            }
        }
        if !self
            .in_flight
            .intersects(InFlight::UNORDERED_LGKM | InFlight::KM)
        {
            self.in_flight -= InFlight::OVERTAKABLE_LOAD;
        }
        if wait.drains_stores {
            self.in_flight -= InFlight::STORES;
        }
        if !self
            .in_flight
            .intersects(InFlight::VM | InFlight::LGKM | InFlight::KM)
        {
            self.loaded.clear();
        }
    }

    fn issue(&mut self, line: &Line, subtarget: Subtarget) {
        match line.kind {
            // A function waits for all loads when it starts and before it returns.
            LineKind::Call => {
                self.complete(Wait::ALL_LOADS);
                self.in_flight |= InFlight::STORES;
            }
            LineKind::LdsLoads(LdsLoads::Expose) => self.copy_load(LAST_LDS_LOAD, EXPOSED_LDS_LOAD),
            LineKind::LdsLoads(LdsLoads::Mark) => {
                for mark in MARKS.rev() {
                    let newer = if mark == MARKS.start {
                        LAST_LDS_LOAD
                    } else {
                        Span::imaginary(mark - 1)
                    };
                    if mark != MARKS.end - 1 {
                        self.serials[Span::imaginary(mark).registers().start][VM] = 0;
                    }
                    self.copy_load(newer, Span::imaginary(mark));
                }
            }
            // Its own results are its own business, but a fence must cover what it issues.
            LineKind::Assembly => {
                self.in_flight |= InFlight::VM | InFlight::LGKM | InFlight::STORES
            }
            LineKind::Plain
                if line.unit == Unit::Control && line.inst.counters(subtarget).is_empty() =>
            {
                self.complete(Wait::of(&line.inst, subtarget))
            }
            LineKind::Plain if !line.unit.is_vector_alu() => self.raise_counters(line, subtarget),
            _ => {}
        }
    }

    /// Makes `to` wait for what `from` does too.
    fn copy_load(&mut self, from: Span, to: Span) {
        let [from, to] = [from, to].map(|span| span.registers().start);
        if self.serials[from][VM] > self.completed[VM] {
            self.serials[to][VM] = self.serials[to][VM].max(self.serials[from][VM]);
            self.loaded.push(to as u16);
        }
    }

    fn raise_counters(&mut self, line: &Line, subtarget: Subtarget) {
        let raised = line.inst.counters(subtarget);
        if line.reads_changing_memory {
            self.in_flight |= InFlight::OVERTAKABLE_LOAD;
        }
        if raised.contains(Counters::VS) {
            self.in_flight |= InFlight::STORES;
        }
        for (counter, _) in COUNTERS
            .into_iter()
            .enumerate()
            .filter(|&(_, bit)| raised.contains(bit))
        {
            self.issued[counter] += 1;
            self.in_flight |= ANY[counter];
            // LLVM does not count on a write-back to keep its place among loads.
            let is_in_order = line.unit == Unit::Lds
                || line.unit == Unit::VectorMemory
                    && line.inst.opcode != Opcode::BufferWbl2
                    && (subtarget.has(Feature::ORDERED_FLAT) || !raised.contains(Counters::LGKM));
            if !is_in_order {
                self.in_flight |= UNORDERED[counter];
            }
            let written = if let Kind::LoadToLds(_) = line.inst.opcode.row().kind {
                LAST_LDS_LOAD
            } else {
                line.writes[0]
            };
            for register in written.registers() {
                self.serials[register][counter] = self.issued[counter];
                self.loaded.push(register as u16);
            }
        }
    }
}
