//! Chooses the values that live in AGPRs.
//!
//! Matrix instructions and memory accesses take either bank, and anything else needs a move. So at the point of highest
//! pressure, the groups that need the fewest moves for each dword go first, until the VGPRs have room.

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use super::coalesce::Groups;
use super::{Liveness, Pressure, relocate};
use crate::machine::ir::{Bank, FIRST_VIRTUAL, File, Program};

/// The VGPRs that are left for the scheduler if that takes no moves in loops, and those that are worth moves.
const FREE_ROOM: i32 = 48;
const NEEDED_ROOM: i32 = 12;
const MOST_ACCUMULATORS: i32 = ADDRESSABLE_VECTORS as i32;
/// How many peaks are lowered before the rest is left to the spiller.
const MOST_ROUNDS: usize = 12;

/// Takes the ranges as coalesced.
pub(super) fn fill(program: &mut Program, liveness: &Liveness, groups: &mut Groups) {
    let costs = move_costs(program, groups);
    let is_group = |&unit: &u32| {
        program.unit(unit).offset == 0
            && program.unit(unit).file == File::Vector
            && groups.is_root(unit)
    };
    let mut candidates: Vec<u32> = (FIRST_VIRTUAL..program.units.len() as u32)
        .filter(is_group)
        .collect();
    let cost = |program: &Program, group: u32| {
        costs[group as usize] / u64::from(program.unit(group).dwords)
    };
    candidates.sort_by_key(|&group| (cost(program, group), !program.unit(group).dwords));
    let loop_cost = program
        .blocks
        .iter()
        .map(|block| block.frequency())
        .max()
        .unwrap_or(1);
    let mut pressure = Vec::new();
    for _ in 0..MOST_ROUNDS {
        liveness.pressure(program, &mut pressure);
        let highest = (0..)
            .zip(&pressure)
            .max_by_key(|(_, live)| live[Bank::Vector]);
        let Some((slot, &(mut live))) = highest else {
            break;
        };
        let before = candidates.len();
        candidates.retain(|&group| {
            let tuple = program.tuple_of(group);
            let room = if cost(program, group) < loop_cost {
                FREE_ROOM
            } else {
                NEEDED_ROOM
            };
            let is_wanted = live[Bank::Vector] + room > ADDRESSABLE_VECTORS as i32
                && live[Bank::Accumulator] + tuple.dwords() as i32 <= MOST_ACCUMULATORS;
            let freed = tuple
                .units()
                .filter(|&unit| is_wanted && liveness.is_live(unit, slot))
                .count() as i32;
            if freed > 0 {
                live += Pressure([0, -freed, tuple.dwords() as i32]);
                tuple
                    .units()
                    .for_each(|unit| program.change_file(unit, File::Accumulator));
            }
            freed == 0
        });
        if candidates.len() == before {
            break;
        }
    }
    for unit in FIRST_VIRTUAL..program.units.len() as u32 {
        if program.unit(groups.find(unit)).file == File::Accumulator {
            program.change_file(unit, File::Accumulator);
        }
    }
    program.rewrite(|program, old, slot| relocate::emit(program, &old[slot as usize]));
}

/// By a group's first unit: the dwords that would have to be moved, weighted by how often.
fn move_costs(program: &Program, groups: &mut Groups) -> Vec<u64> {
    let mut costs = vec![0; program.units.len()];
    for block in &program.blocks {
        for instruction in program.instructions_in(&(block.start..block.end)) {
            let (results, sources) = program.operands_of(instruction);
            for (index, operand) in results.iter().chain(sources).enumerate() {
                if let Some(reg) = operand
                    .reg()
                    .filter(|reg| reg.file() == File::Vector && !reg.is_physical())
                    && !relocate::accepts(instruction, index, File::Accumulator)
                {
                    let group = program.tuple_of(groups.find(reg.id())).id();
                    costs[group as usize] += block.frequency() * u64::from(reg.dwords());
                }
            }
        }
    }
    costs
}
