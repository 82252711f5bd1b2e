//! Where each unit of one bank is read.

use std::ops::Range;

use crate::machine::ir::{Bank, Operand, Program};

pub(super) const NEVER: u32 = u32::MAX;
/// How many reads count towards a unit's weight in a loop.
const MOST_READS_WEIGHED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Use {
    unit: u32,
    pub slot: u32,
    pub block: u32,
}

pub(super) struct Uses {
    /// Sorted.
    all: Vec<Use>,
    /// By unit, and one more: where its reads begin.
    starts: Vec<u32>,
}

impl Uses {
    pub(super) fn new(program: &Program, bank: Bank) -> Self {
        let mut all = Vec::new();
        for (extent, block) in program.blocks.iter().zip(0..) {
            for slot in extent.start..extent.end {
                let sources = program.operands_of(&program.instructions[slot as usize]).1;
                for reg in sources
                    .iter()
                    .filter_map(Operand::reg)
                    .filter(|reg| reg.bank() == bank)
                {
                    all.extend(reg.units().map(|unit| Use { unit, slot, block }));
                }
            }
        }
        all.sort_unstable();
        let mut starts = vec![0; program.units.len() + 1];
        all.iter()
            .for_each(|read| starts[read.unit as usize + 1] += 1);
        for unit in 1..starts.len() {
            starts[unit] += starts[unit - 1];
        }
        Self { all, starts }
    }

    /// The reads at this slot and after it.
    pub(super) fn from(&self, unit: u32, slot: u32) -> &[Use] {
        let own =
            &self.all[self.starts[unit as usize] as usize..self.starts[unit as usize + 1] as usize];
        &own[own.partition_point(|read| read.slot < slot)..]
    }

    pub(super) fn next(&self, unit: u32, slot: u32) -> u32 {
        self.from(unit, slot)
            .first()
            .map_or(NEVER, |read| read.slot)
    }

    /// How often the unit is taken to be read within these slots.
    pub(super) fn weight(&self, program: &Program, unit: u32, slots: &Range<u32>) -> u64 {
        let reads = self
            .from(unit, slots.start)
            .iter()
            .take_while(|read| read.slot < slots.end);
        reads
            .take(MOST_READS_WEIGHED)
            .map(|read| program.blocks[read.block as usize].frequency())
            .sum()
    }
}
