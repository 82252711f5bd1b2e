//! Live ranges, one list for each dword of each virtual register.
//!
//! Slot `i` is the gap after instruction `i`, so a value defined at `i` and last read at `j` holds the slots `i..j`.
//! Vector registers follow the edges that lanes take; scalar registers follow the edges that the wave takes.

use smallvec::SmallVec;

use super::{Pressure, RegisterSet};
use crate::machine::abi;
use crate::machine::ir::{
    Bank, FIRST_VIRTUAL, Flags, Instruction, Operand, Operation, Program, Reg, Unit,
};

const NONE: u32 = u32::MAX;

/// Blocks that the exact walk may visit for each instruction, before it settles for ranges without holes.
const WALK_BUDGET_PER_INSTRUCTION: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub start: u32,
    pub end: u32,
    /// Ranges with the same value hold the same bits, so they may overlap in one register.
    pub value: u32,
}

pub(super) type Ranges = SmallVec<[Range; 2]>;

/// Physical registers that an instruction demands.
pub(super) struct FixedRange {
    pub bank: Bank,
    pub registers: RegisterSet,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
struct UnitState {
    value: u32,
    first_definition_block: u32,
    crosses_blocks: bool,
}

#[derive(Clone, Copy)]
struct BlockMarks {
    /// The last range in this block of the unit named by `has_ranges_of`.
    last_range: u32,
    has_ranges_of: u32,
    live_out: u32,
}

#[derive(Default)]
pub(in crate::machine) struct Liveness {
    /// By unit, sorted and disjoint.
    pub(super) ranges: Vec<Ranges>,
    pub(super) fixed: Vec<FixedRange>,
    /// By bank: the physical registers that instructions name.
    pub named: [RegisterSet; 3],
    /// The slots from a copy into a variable to the end of its block. The variable does not count towards the pressure
    /// there: it shares a register with its source, or with the variable for the block's other successor.
    pub(super) shared: Vec<(Bank, u32, u32)>,
    states: Vec<UnitState>,
    crossing_units: Vec<u32>,
    block_of_slot: Vec<u32>,
    marks: Vec<BlockMarks>,
    worklist: Vec<u32>,
    /// For the wave's graph and a lane's, by block: the first block from which on every earlier one leads to it.
    funnels: [Vec<u32>; 2],
    /// One unit's ranges during its walk. Most of them join, so that the unit needs no allocation of its own.
    walked: Vec<Range>,
    /// Where each physical register was last written, by bank.
    physical_written: Vec<[u32; 3]>,
}

/// Whether the variables that an instruction writes are those of the next blocks' phis.
pub(super) fn fills_phis(instruction: &Instruction) -> bool {
    instruction.operation == Operation::Copy && instruction.flags.contains(Flags::BARRIER)
}

impl Liveness {
    pub(crate) fn compute(&mut self, program: &Program) {
        self.ranges.clear();
        self.ranges.resize_with(program.units.len(), Ranges::new);
        self.states.clear();
        let initial = |unit| UnitState {
            value: unit,
            first_definition_block: NONE,
            crosses_blocks: false,
        };
        self.states
            .extend((0..program.units.len() as u32).map(initial));
        self.physical_written.clear();
        self.physical_written.resize(FIRST_VIRTUAL as usize, [0; 3]);
        self.fixed.clear();
        self.shared.clear();
        self.named = Default::default();
        self.crossing_units.clear();
        self.block_of_slot.clear();
        for (index, block) in program.blocks.iter().enumerate() {
            self.block_of_slot.resize(block.end as usize, index as u32);
            for slot in block.start + 1..block.end {
                self.scan(
                    program,
                    &program.instructions[slot as usize],
                    slot,
                    index as u32,
                );
            }
        }
        self.marks.clear();
        self.marks.resize(
            program.blocks.len(),
            BlockMarks {
                last_range: 0,
                has_ranges_of: NONE,
                live_out: NONE,
            },
        );
        self.find_funnels(program);
        let mut budget = WALK_BUDGET_PER_INSTRUCTION * program.instructions.len();
        for index in 0..self.crossing_units.len() {
            let unit = self.crossing_units[index];
            if self.has_no_holes(program, unit) {
                self.extend_to_last_read(program, unit);
            } else if budget == 0 {
                self.widen_to_hull(program, unit);
            } else {
                budget = budget.saturating_sub(self.walk_to_definitions(program, unit));
            }
        }
    }

    pub(crate) fn block_of(&self, slot: u32) -> u32 {
        self.block_of_slot[slot as usize]
    }

    #[inline]
    pub(crate) fn is_live(&self, unit: u32, slot: u32) -> bool {
        let ranges = &self.ranges[unit as usize];
        let first_unfinished = ranges.get(ranges.partition_point(|range| range.end <= slot));
        first_unfinished.is_some_and(|range| range.start <= slot)
    }

    /// Counts the virtual registers that are live in each slot.
    pub(crate) fn pressure(&self, program: &Program, by_slot: &mut Vec<Pressure>) {
        by_slot.clear();
        by_slot.resize(program.instructions.len() + 1, Pressure::default());
        for (ranges, unit) in self.ranges.iter().zip(&program.units) {
            let bank = unit.file.bank();
            for range in ranges.iter().filter(|_| bank.is_register()) {
                by_slot[range.start as usize][bank] += 1;
                by_slot[range.end as usize][bank] -= 1;
            }
        }
        for &(bank, start, end) in &self.shared {
            by_slot[start as usize][bank] -= 1;
            by_slot[end as usize][bank] += 1;
        }
        let mut live = Pressure::default();
        for change in by_slot {
            live += *change;
            *change = live;
        }
    }

    fn scan(&mut self, program: &Program, instruction: &Instruction, slot: u32, block: u32) {
        let (definitions, uses) = program.operands_of(instruction);
        let block_start = program.blocks[block as usize].start;
        for reg in uses.iter().filter_map(Operand::reg) {
            if reg.is_physical() {
                self.read_physical(reg, slot);
                continue;
            }
            for unit in reg.units() {
                let ranges = &mut self.ranges[unit as usize];
                match ranges.last_mut() {
                    Some(open) if open.start >= block_start => open.end = slot,
                    _ => {
                        let state = &mut self.states[unit as usize];
                        ranges.push(Range {
                            start: block_start,
                            end: slot,
                            value: state.value,
                        });
                        if !std::mem::replace(&mut state.crosses_blocks, true) {
                            self.crossing_units.push(unit);
                        }
                    }
                }
            }
        }
        let early_clobber = instruction.flags.contains(Flags::EARLY_CLOBBER);
        let is_copy = instruction.operation == Operation::Copy;
        let start = slot - u32::from(early_clobber && !is_copy);
        for (index, definition) in definitions.iter().enumerate() {
            let Some(reg) = definition.reg() else {
                continue;
            };
            if reg.is_physical() {
                self.write_physical(reg, start, slot);
                continue;
            }
            let source = if is_copy && !early_clobber {
                uses[index].reg()
            } else {
                None
            };
            let source = source
                .filter(|source| !source.is_physical() && !program.unit(source.id()).is_variable);
            for unit in reg.units() {
                let value = source.map_or(unit, |source| self.states[source.id() as usize].value);
                let state = &mut self.states[unit as usize];
                state.first_definition_block = state.first_definition_block.min(block);
                if !program.unit(unit).is_variable {
                    state.value = value;
                } else if fills_phis(instruction) && reg.bank().is_register() {
                    self.shared
                        .push((reg.bank(), slot, program.blocks[block as usize].end));
                }
                let ranges = &mut self.ranges[unit as usize];
                let start = ranges
                    .last()
                    .map_or(start, |previous| previous.end.max(start));
                ranges.push(Range {
                    start,
                    end: slot + 1,
                    value,
                });
            }
        }
        if instruction.operation == Operation::Call {
            for bank in Bank::REGISTERS {
                self.fixed.push(FixedRange {
                    bank,
                    registers: !abi::callee_saved(bank),
                    start: slot - 1,
                    end: slot,
                });
            }
        }
    }

    fn read_physical(&mut self, reg: Reg, slot: u32) {
        for register in reg.units() {
            let start = self.physical_written[register as usize][reg.bank() as usize];
            self.add_fixed(reg.bank(), RegisterSet::single(register), start, slot);
        }
    }

    fn write_physical(&mut self, reg: Reg, start: u32, slot: u32) {
        for register in reg.units() {
            self.physical_written[register as usize][reg.bank() as usize] = slot;
        }
        self.add_fixed(
            reg.bank(),
            RegisterSet::range(reg.units().start, reg.units().end),
            start,
            slot + 1,
        );
    }

    fn add_fixed(&mut self, bank: Bank, registers: RegisterSet, start: u32, end: u32) {
        self.named[bank as usize] |= registers;
        match self.fixed.last_mut() {
            Some(last) if (last.bank, last.start, last.end) == (bank, start, end) => {
                last.registers |= registers
            }
            _ => self.fixed.push(FixedRange {
                bank,
                registers,
                start,
                end,
            }),
        }
    }

    /// Extends the unit's ranges backwards from the blocks that read it, and returns how many edges that took.
    fn walk_to_definitions(&mut self, program: &Program, unit: u32) -> usize {
        let UnitState {
            value,
            first_definition_block,
            ..
        } = self.states[unit as usize];
        let per_lane = program.unit(unit).file.is_per_lane();
        let ranges = &mut self.walked;
        ranges.clear();
        ranges.extend_from_slice(&self.ranges[unit as usize]);
        for (index, range) in ranges.iter().enumerate() {
            let block = self.block_of_slot[range.start as usize];
            let marks = &mut self.marks[block as usize];
            (marks.has_ranges_of, marks.last_range) = (unit, index as u32);
            if range.start == program.blocks[block as usize].start {
                self.worklist.push(block);
            }
        }
        // An early clobber at the top of a block looks like a read from above; the walk then ends at once.
        let mut steps = 0;
        while let Some(block) = self.worklist.pop() {
            if block == first_definition_block {
                continue;
            }
            for predecessor in program.predecessors(block, per_lane) {
                steps += 1;
                let marks = &mut self.marks[predecessor as usize];
                // On a path that skips the definition no lane reaches a use, so the value does not matter there.
                if predecessor < first_definition_block
                    || std::mem::replace(&mut marks.live_out, unit) == unit
                {
                    continue;
                }
                let end = program.live_out_end(predecessor, per_lane);
                if marks.has_ranges_of == unit {
                    ranges[marks.last_range as usize].end = end;
                    continue;
                }
                let start = program.blocks[predecessor as usize].start;
                let walked = ranges
                    .last_mut()
                    .filter(|last| last.start == end && self.block_of_slot[end as usize] == block);
                match walked {
                    Some(last) if self.marks[block as usize].has_ranges_of != unit => {
                        last.start = start
                    }
                    _ => ranges.push(Range { start, end, value }),
                }
                self.worklist.push(predecessor);
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = kept.end >= next.start && kept.value == next.value;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        self.ranges[unit as usize].clear();
        self.ranges[unit as usize].extend_from_slice(ranges);
        steps
    }

    /// A block leads to a later one, or is taken to, unless its nearest successor lies beyond that.
    fn find_funnels(&mut self, program: &Program) {
        for (funnels, per_lane) in self.funnels.iter_mut().zip([false, true]) {
            let nearest = |block: u32| {
                program
                    .graph(per_lane)
                    .successors(block)
                    .filter(|&next| next > block)
                    .min()
            };
            let jumpers = &mut self.worklist;
            funnels.clear();
            for block in 0..program.blocks.len() as u32 {
                while jumpers
                    .pop_if(|jumper| nearest(*jumper) <= Some(block))
                    .is_some()
                {}
                funnels.push(jumpers.last().map_or(0, |jumper| jumper + 1));
                jumpers.push(block);
            }
            jumpers.clear();
        }
    }

    /// The block of the unit's last mention or, if that is in loops which it has to survive, of their end; and the slot
    /// at which it dies there.
    fn last_block(&self, program: &Program, unit: u32) -> (u32, u32) {
        let ranges = &self.ranges[unit as usize];
        let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
        let mut last = (self.block_of(end - 1), end);
        let mut enclosing = program.blocks[last.0 as usize].enclosing_loop;
        while let Some(extent) = program.loops.get(enclosing as usize)
            && program.blocks[extent.header as usize].start > start
        {
            last = (extent.latch, program.blocks[extent.latch as usize].end);
            enclosing = extent.parent;
        }
        last
    }

    /// Most values are live in every block from their definition to their last, and need no walk.
    fn has_no_holes(&self, program: &Program, unit: u32) -> bool {
        let Unit {
            file, is_variable, ..
        } = program.unit(unit);
        let defining_block = self.states[unit as usize].first_definition_block;
        let (last_block, _) = self.last_block(program, unit);
        // What a loop defines is dead in its latch, even if it is read after the loop.
        let own_loop = program
            .blocks
            .get(defining_block as usize)
            .and_then(|block| program.loops.get(block.enclosing_loop as usize));
        !is_variable
            && self.funnels[usize::from(file.is_per_lane())][last_block as usize] <= defining_block
            && own_loop.is_none_or(|extent| last_block <= extent.latch)
            && self.block_of(self.ranges[unit as usize][0].start) == defining_block
    }

    fn extend_to_last_read(&mut self, program: &Program, unit: u32) {
        let (_, end) = self.last_block(program, unit);
        let defining_block =
            &program.blocks[self.states[unit as usize].first_definition_block as usize];
        let ranges = &mut self.ranges[unit as usize];
        ranges.truncate(ranges.partition_point(|range| range.start < defining_block.end));
        if let Some(last) = ranges.last_mut() {
            last.end = end;
        }
    }

    /// One range from the first mention to the last, through every loop that the unit may have to survive.
    fn widen_to_hull(&mut self, program: &Program, unit: u32) {
        let (_, end) = self.last_block(program, unit);
        let ranges = &mut self.ranges[unit as usize];
        ranges[0] = Range {
            start: ranges[0].start,
            end,
            value: NONE - unit,
        };
        ranges.truncate(1);
    }
}
