//! Copies the parts of a loaded tuple that live long into registers of their own.
//!
//! A part keeps its place in its tuple for its whole life. Many such parts leave no room for another tuple, though the
//! pressure is low. And the registers that survive a call come in runs of eight, which a wider tuple never fits.

use std::collections::BTreeMap;

use crate::machine::ir::{Bank, Flags, Operand, Operation, Program, Reg};

/// By how many instructions a part may outlive the first one to die.
const LONGEST_STAY: u32 = 64;

/// Returns whether there was any such part.
pub(super) fn run(program: &mut Program, bank: Bank) -> bool {
    let limits = limits(program, bank);
    // By the slot of the load, and the part's first unit and width.
    let mut copies: BTreeMap<(u32, u32, u32), (Reg, Reg)> = BTreeMap::new();
    for slot in 0..program.instructions.len() as u32 {
        let instruction = program.instructions[slot as usize];
        let first_source = instruction.first_operand + instruction.definitions;
        for place in (first_source..first_source + instruction.uses).map(|place| place as usize) {
            if let Some(part) = program.operands[place]
                .reg()
                .filter(|reg| !reg.is_physical())
                && let Some(Limit { load, last }) = limits[part.id() as usize]
                && slot > last
                && part.dwords() < program.unit(part.id()).dwords.into()
            {
                let (own, _) = copies
                    .entry((load, part.id(), part.dwords()))
                    .or_insert_with(|| (program.new_reg(part.file(), part.dwords()), part));
                program.operands[place] = (*own).into();
            }
        }
    }
    program.rewrite(|program, old, slot| {
        program.instructions.push(old[slot as usize]);
        let parts = copies.range((slot, 0, 0)..(slot + 1, 0, 0));
        if parts.clone().next().is_some() {
            program
                .push_copy(parts.map(|(_, &(own, part))| (own, part.into())))
                .flags = Flags::STAYS;
        }
    });
    !copies.is_empty()
}

/// The slot at which a tuple is loaded, and the last at which its parts are read in place.
#[derive(Clone, Copy)]
struct Limit {
    load: u32,
    last: u32,
}

/// By unit.
fn limits(program: &Program, bank: Bank) -> Vec<Option<Limit>> {
    let mut limits = vec![None; program.units.len()];
    let mut last_reads = vec![None; program.units.len()];
    let mut next_call = u32::MAX;
    for slot in (0..program.instructions.len()).rev() {
        let instruction = &program.instructions[slot];
        let is_glued = (program.instructions.get(slot + 1))
            .is_some_and(|next| next.flags.contains(Flags::GLUED));
        let (results, sources) = program.operands_of(instruction);
        match (instruction.operation, results) {
            (Operation::Call, _) => next_call = slot as u32,
            (Operation::Machine(opcode), &[result @ Operand::Reg(tuple)])
                if opcode.space().is_some()
                    && !is_glued
                    && tuple.bank() == bank
                    && program.units[result.virtual_units()].iter().all(|unit| {
                        !unit.is_variable && u32::from(unit.dwords) == tuple.dwords()
                    }) =>
            {
                let first_death = last_reads[result.virtual_units()].iter().flatten().min();
                let limit = first_death.map(|&death: &u32| Limit {
                    load: slot as u32,
                    last: next_call.min(death + LONGEST_STAY),
                });
                limits[result.virtual_units()].fill(limit);
            }
            _ => {}
        }
        for unit in sources.iter().flat_map(|source| source.virtual_units()) {
            last_reads[unit].get_or_insert(slot as u32);
        }
    }
    limits
}
