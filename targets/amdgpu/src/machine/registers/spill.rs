//! Moves whole groups out of the registers.
//!
//! A spilled group changes its file, and copies read and write it where it lies. Every other instruction gets a
//! temporary register, with a copy before or after it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::assign::Problem;
use super::coalesce::Groups;
use crate::machine::ir::{Bank, FIRST_VIRTUAL, File, Flags, Instruction, MAX_TUPLE_DWORDS, Operation, Program, Reg};

/// Spills the groups that start at the `refused` units.
pub(super) fn spill(program: &mut Program, groups: &mut Groups, refused: &[u32]) {
    let mut is_spilled = vec![false; program.units.len()];
    for &first in refused {
        is_spilled[first as usize..][..program.unit(first).dwords as usize].fill(true);
    }
    for unit in FIRST_VIRTUAL..program.units.len() as u32 {
        if is_spilled[groups.find(unit) as usize] {
            is_spilled[unit as usize] = true;
            let file = &mut program.units[unit as usize].file;
            *file = if file.is_per_lane() { File::VectorSpill } else { File::ScalarSpill };
        }
    }
    let old = std::mem::take(&mut program.instructions);
    let mut new_index = Vec::with_capacity(old.len() + 1);
    for instruction in &old {
        new_index.push(program.instructions.len() as u32);
        rewrite(program, instruction, &is_spilled);
    }
    new_index.push(program.instructions.len() as u32);
    for block in &mut program.blocks {
        for bound in [&mut block.start, &mut block.end, &mut block.logical_end] {
            *bound = new_index[*bound as usize];
        }
    }
}

fn rewrite(program: &mut Program, instruction: &Instruction, is_spilled: &[bool]) {
    // Each is a spilled register and its temporary. A tied operand appears in both lists with the same temporary.
    let mut stores = SmallVec::<[(Reg, Reg); 2]>::new();
    let mut loads = SmallVec::<[(Reg, Reg); 4]>::new();
    for index in 0..instruction.definitions + instruction.uses {
        let place = (instruction.first_operand + index) as usize;
        let Some(reg) = program.operands[place].reg().filter(|reg| is_spilled[reg.id() as usize]) else { continue };
        let spilled = Reg::new(program.unit(reg.id()).file, reg.id(), reg.dwords());
        if instruction.operation == Operation::Copy {
            program.operands[place] = spilled.into();
            continue;
        }
        let known = stores.iter().chain(&loads).find(|(other, _)| *other == spilled).map(|&(_, temporary)| temporary);
        let temporary = known.unwrap_or_else(|| {
            let temporary = program.new_variable(reg.file(), reg.dwords());
            program.units_mut(temporary).iter_mut().for_each(|unit| unit.is_spill_temporary = true);
            temporary
        });
        program.operands[place] = temporary.into();
        if index < instruction.definitions {
            stores.push((spilled, temporary));
        } else if !loads.contains(&(spilled, temporary)) {
            loads.push((spilled, temporary));
        }
    }
    if !loads.is_empty() {
        program.push_copy(loads.iter().map(|&(spilled, temporary)| (temporary, spilled.into()))).flags =
            Flags::EARLY_CLOBBER;
    }
    program.instructions.push(*instruction);
    if !stores.is_empty() {
        program.push_copy(stores.iter().map(|&(spilled, temporary)| (spilled, temporary.into())));
    }
}

/// Numbers the dwords of a spill bank, reusing a place once its group is dead. Returns how many there are.
pub(super) fn assign_slots(problem: &Problem<'_>, bank: Bank, locations: &mut [u32]) -> u32 {
    let mut groups: Vec<_> = problem.groups_of(bank).collect();
    groups.sort_by_key(|(_, slots)| slots.start);
    let mut by_width = vec![BinaryHeap::<Reverse<(u32, u32)>>::new(); MAX_TUPLE_DWORDS as usize + 1];
    let mut total = 0;
    for (first, slots) in groups {
        let dwords = problem.program.unit(first).dwords;
        let places = &mut by_width[dwords as usize];
        let base = match places.peek() {
            Some(&Reverse((free_from, base))) if free_from <= slots.start => {
                places.pop();
                base
            }
            _ => {
                total += u32::from(dwords);
                total - u32::from(dwords)
            }
        };
        places.push(Reverse((slots.end, base)));
        (locations[first as usize..][..dwords as usize].iter_mut().zip(base..)).for_each(|(slot, place)| *slot = place);
    }
    total
}
