//! Gives the two sides of a copy one register wherever their live ranges allow, so that the copy vanishes.
//!
//! A *group* is a virtual register together with those merged into it, each at some dword offset. Only a register that
//! fits inside the other is merged, so no group is wider than an operand.

use warpwave_amdgpu_isa::{Opcode, Subtarget};

use super::liveness::{Range, Ranges};
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Flags, Operand, Operation, Program};

pub(super) const NO_HINT: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Groups {
    /// A union-find forest over units; a root is one column of a group and owns that column's ranges.
    parents: Vec<u32>,
    /// By a group's first unit: the physical register that would make some copy vanish.
    pub hints: Vec<u16>,
    /// Loop depth, inverted, above the instruction's index.
    copies: Vec<u64>,
    last_refused: (u32, u32),
}

impl Groups {
    pub(super) fn build(&mut self, program: &Program, ranges: &mut [Ranges], subtarget: Subtarget) {
        self.parents.clear();
        self.parents.extend(0..program.units.len() as u32);
        self.last_refused = (0, 0);
        let mut copies = std::mem::take(&mut self.copies);
        copies.clear();
        for block in &program.blocks {
            let is_copy = |&slot: &u32| {
                let instruction = &program.instructions[slot as usize];
                instruction.operation == Operation::Copy
                    && !instruction.flags.contains(Flags::STAYS)
            };
            let key = |slot| u64::from(!block.loop_depth) << 32 | u64::from(slot);
            copies.extend((block.start..block.end).filter(is_copy).map(key));
        }
        copies.sort_unstable();
        let pairs = || {
            copies.iter().flat_map(|&key| {
                let (definitions, uses) =
                    program.operands_of(&program.instructions[key as u32 as usize]);
                definitions
                    .iter()
                    .zip(uses)
                    .filter_map(|(to, from)| to.reg().zip(from.reg()))
            })
        };
        for (to, from) in pairs().filter(|(to, from)| !to.is_physical() && !from.is_physical()) {
            self.try_merge(program, ranges, subtarget, to.id(), from.id());
        }
        // Accumulating in place has a shorter encoding, which can also be issued in pairs.
        for instruction in program
            .instructions
            .iter()
            .filter(|each| each.operation == Operation::Machine(Opcode::VFmaF32))
        {
            if let ([Operand::Reg(sum)], [_, _, Operand::Reg(addend)]) =
                program.operands_of(instruction)
            {
                self.try_merge(program, ranges, subtarget, sum.id(), addend.id());
            }
        }
        self.hints.clear();
        self.hints.resize(program.units.len(), NO_HINT);
        for (to, from) in pairs().filter(|(to, from)| to.is_physical() != from.is_physical()) {
            let (physical, other) = if to.is_physical() {
                (to, from)
            } else {
                (from, to)
            };
            let column = self.find(other.id());
            let unit = program.unit(column);
            if unit.file.bank() == physical.bank()
                && let Some(base) = physical.id().checked_sub(unit.offset.into())
            {
                let hint = &mut self.hints[(column - u32::from(unit.offset)) as usize];
                *hint = if *hint == NO_HINT { base as u16 } else { *hint };
            }
        }
        self.copies = copies;
    }

    pub(super) fn find(&mut self, mut unit: u32) -> u32 {
        while self.parents[unit as usize] != unit {
            let grandparent = self.parents[self.parents[unit as usize] as usize];
            self.parents[unit as usize] = grandparent;
            unit = grandparent;
        }
        unit
    }

    pub(super) fn is_root(&self, unit: u32) -> bool {
        self.parents[unit as usize] == unit
    }

    fn try_merge(
        &mut self,
        program: &Program,
        ranges: &mut [Ranges],
        subtarget: Subtarget,
        to: u32,
        from: u32,
    ) {
        let (mut inner, mut outer) = (self.find(to), self.find(from));
        if program.unit(inner).dwords > program.unit(outer).dwords {
            std::mem::swap(&mut inner, &mut outer);
        }
        let (inner_unit, outer_unit) = (program.unit(inner), program.unit(outer));
        let bank = inner_unit.file.bank();
        let Some(offset) = outer_unit.offset.checked_sub(inner_unit.offset) else {
            return;
        };
        let (inner, outer) = (
            inner - u32::from(inner_unit.offset),
            outer - u32::from(inner_unit.offset),
        );
        if inner == outer
            || bank != outer_unit.file.bank()
            || offset + inner_unit.dwords > outer_unit.dwords
            || u32::from(offset) % subtarget.alignment(bank, inner_unit.dwords) != 0
            || self.last_refused == (inner, outer)
        {
            return;
        }
        let columns = || {
            (0..inner_unit.dwords as usize)
                .map(|column| (inner as usize + column, outer as usize + column))
        };
        if columns().any(|(inner, outer)| interfere(&ranges[inner], &ranges[outer])) {
            self.last_refused = (inner, outer);
            return;
        }
        for (inner, outer) in columns() {
            let mut added = std::mem::take(&mut ranges[inner]);
            if added.len() > ranges[outer].len() {
                std::mem::swap(&mut added, &mut ranges[outer]);
            }
            for range in added {
                insert(&mut ranges[outer], range);
            }
            self.parents[inner] = outer as u32;
        }
    }
}

fn interfere(left: &[Range], right: &[Range]) -> bool {
    let (few, many) = if left.len() < right.len() {
        (left, right)
    } else {
        (right, left)
    };
    few.iter().any(|range| {
        let first = many.partition_point(|other| other.end <= range.start);
        many[first..]
            .iter()
            .take_while(|other| other.start < range.end)
            .any(|other| other.value != range.value)
    })
}

/// Adds a range, absorbing those that it overlaps (which hold the same value).
fn insert(ranges: &mut Ranges, mut range: Range) {
    let first = ranges.partition_point(|other| other.end <= range.start);
    let overlapped = ranges[first..]
        .iter()
        .take_while(|other| other.start < range.end)
        .count();
    if overlapped == 0 {
        ranges.insert(first, range);
        return;
    }
    range.start = range.start.min(ranges[first].start);
    range.end = range.end.max(ranges[first + overlapped - 1].end);
    ranges[first] = range;
    ranges.drain(first + 1..first + overlapped);
}
