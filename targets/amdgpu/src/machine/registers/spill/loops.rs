//! Decides, in a loop's preheader, which of the values that live through the loop have registers in it.
//!
//! What the loop defines comes first. The room that is left at its highest pressure goes to the values that it reads
//! most often, which are reloaded here if need be. The others are stored here, and so never in the loop. If there is
//! no room at all, the phis that it reads last go to memory.

use std::cmp::Reverse;
use std::ops::Range;

use super::Spiller;
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Bank, Instruction, Operand, Program, Reg};
use crate::machine::registers::Liveness;

/// The registers that a loop needs for reloading the values that got none.
const ROOM_FOR_RELOADS: i32 = 3;
/// How many moves of a constant are worth one reload.
const MOVES_PER_RELOAD: u64 = 8;

#[derive(Clone, Copy)]
struct LoopPressure {
    at_header: i32,
    /// By how much the pressure in it exceeds the limit, at the most.
    excess: i32,
    is_innermost: bool,
}

pub(super) struct LoopPressures(Vec<LoopPressure>);

impl LoopPressures {
    pub(super) fn new(program: &Program, liveness: &Liveness, bank: Bank, limits: &[i32]) -> Self {
        let mut pressure = Vec::new();
        liveness.pressure(program, &mut pressure);
        let unmeasured = |header: u32| LoopPressure {
            at_header: pressure[program.blocks[header as usize].start as usize][bank],
            excess: i32::MIN / 2,
            is_innermost: true,
        };
        let mut loops: Vec<_> = program
            .loops
            .iter()
            .map(|extent| unmeasured(extent.header))
            .collect();
        for block in &program.blocks {
            if let Some(enclosing) = loops.get_mut(block.enclosing_loop as usize) {
                let excesses = (block.start as usize..block.end as usize)
                    .map(|slot| pressure[slot][bank] - limits[slot]);
                enclosing.excess = excesses.fold(enclosing.excess, i32::max);
            }
        }
        for (inner, extent) in program.loops.iter().enumerate().rev() {
            let excess = loops[inner].excess;
            if let Some(parent) = loops.get_mut(extent.parent as usize) {
                (parent.excess, parent.is_innermost) = (parent.excess.max(excess), false);
            }
        }
        Self(loops)
    }
}

impl Spiller<'_> {
    /// Called at the end of each block, with the slot of the next one's label.
    pub(super) fn enter_any_loop(
        &mut self,
        program: &mut Program,
        old: &[Instruction],
        start: u32,
    ) {
        let header = self.block + 1;
        let index = program
            .blocks
            .get(header as usize)
            .map_or(usize::MAX, |block| block.enclosing_loop as usize);
        let Some(extent) = program
            .loops
            .get(index)
            .filter(|extent| extent.header == header)
        else {
            return;
        };
        let slots = start..program.blocks[extent.latch as usize].end;
        let LoopPressure {
            at_header,
            excess,
            is_innermost,
        } = self.loops.0[index];
        let mut room = at_header - excess;
        let (mut candidates, mut phis) = (Vec::new(), Vec::new());
        for &unit in &self.residents {
            let is_rewritten =
                program.unit(unit).is_variable && self.uses.next(unit, start) < slots.end;
            if is_rewritten || self.units[unit as usize].held_until > start {
                room -= 1;
                phis.extend(self.units[unit as usize].parameter.map(|_| unit));
            } else {
                candidates.push(unit);
            }
        }
        if is_innermost {
            candidates.extend(self.evicted_sources(program, old, &slots));
        }
        let mut ranked: Vec<_> = candidates
            .into_iter()
            .map(|unit| self.rank(program, unit, &slots))
            .collect();
        ranked.sort_unstable();
        ranked.dedup();
        if ranked
            .get(room.max(0) as usize)
            .is_some_and(|&(Reverse(weight), ..)| weight > 0)
        {
            room -= ROOM_FOR_RELOADS;
        }
        let mut kept: Vec<u32> = ranked.into_iter().map(|(.., unit)| unit).collect();
        let mut victims = kept.split_off(kept.len().min(room.max(0) as usize));
        victims.retain(|&unit| self.name(unit).is_some());
        phis.sort_by_key(|&unit| Reverse(self.next_use(program, unit, start)));

        victims.extend(phis.into_iter().take((-room).max(0) as usize));
        self.evict(program, victims, start, true);
        kept.sort_unstable();
        self.reload_ahead(program, &kept, start);
        for unit in kept
            .into_iter()
            .filter(|&unit| !program.unit(unit).is_variable)
        {
            self.state(unit).held_until = slots.end;
        }
    }

    /// The values without a register that the loop reads.
    fn evicted_sources(
        &self,
        program: &Program,
        old: &[Instruction],
        slots: &Range<u32>,
    ) -> Vec<u32> {
        let instructions = old[slots.start as usize..slots.end as usize].iter();
        let sources = instructions.flat_map(|instruction| program.operands_of(instruction).1);
        let units = sources
            .filter_map(|source| self.own(source))
            .flat_map(Reg::units);
        units
            .filter(|&unit| self.units[unit as usize].home.is_some() && self.name(unit).is_none())
            .collect()
    }

    /// Sorts what most deserves a register first.
    fn rank(&self, program: &Program, unit: u32, slots: &Range<u32>) -> (Reverse<u64>, u32, u32) {
        let reads = self.uses.weight(program, unit, slots);
        let weight = match self.units[unit as usize].home {
            Some(Operand::Fixed(_) | Operand::Undefined) => reads,
            _ => reads * MOVES_PER_RELOAD,
        };
        (Reverse(weight), self.uses.next(unit, slots.start), unit)
    }

    /// Reloads those of the sorted units that have no register. Neighbours in a tuple stay neighbours, and aligned.
    fn reload_ahead(&mut self, program: &mut Program, units: &[u32], slot: u32) {
        let is_missing = |&unit: &u32| self.name(unit).is_none() && !program.unit(unit).is_variable;
        let missing: Vec<u32> = units.iter().copied().filter(is_missing).collect();
        let runs =
            missing.chunk_by(|&left, &right| right == left + 1 && program.unit(right).offset > 0);
        let runs: Vec<Reg> = runs
            .map(|run| Reg::new(program.unit(run[0]).file, run[0], run.len() as u32))
            .collect();
        for run in runs {
            let alignment = self.subtarget.alignment(self.bank, run.dwords() as u8);
            let offset = u32::from(program.unit(run.id()).offset) % alignment;
            self.gather(program, run, offset, slot);
        }
    }
}
