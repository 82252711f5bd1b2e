//! Mends the operands of units that have changed their file for their whole life.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{Accepts, OperandSpec, Unit};

use crate::machine::ir::{File, Flags, Instruction, Operand, Operation, Program, Reg};

/// Whether an operand, counted through the results and then the sources, can lie in this other file.
pub(super) fn accepts(instruction: &Instruction, index: usize, file: File) -> bool {
    let row = match instruction.operation {
        Operation::Copy => return true,
        Operation::Machine(opcode) if file == File::Accumulator => opcode.row(),
        _ => return false,
    };
    let results = instruction.definitions as usize;
    let specs = || row.defs().iter().take(results).chain(row.sources());
    let takes_agprs = |spec: &&OperandSpec| spec.accepts.contains(Accepts::AGPR);
    // One bit of a memory instruction chooses the bank of all its data.
    let is_free_choice = row.unit == Unit::Matrix || specs().filter(takes_agprs).count() == 1;
    specs().nth(index).is_some_and(|spec| takes_agprs(&spec)) && is_free_choice
}

/// Emits the instruction. An operand that it cannot take from its new file goes through a temporary.
pub(super) fn emit(program: &mut Program, instruction: &Instruction) {
    let mut loads = SmallVec::<[(Reg, Operand); 4]>::new();
    let mut stores = SmallVec::<[(Reg, Operand); 2]>::new();
    for index in (0..instruction.definitions + instruction.uses).rev() {
        let place = (instruction.first_operand + index) as usize;
        let Some(reg) = program.operands[place]
            .reg()
            .filter(|reg| !reg.is_physical())
        else {
            continue;
        };
        let moved = Reg::new(program.unit(reg.id()).file, reg.id(), reg.dwords());
        if moved.bank() == reg.bank() {
            continue;
        }
        if accepts(instruction, index as usize, moved.file()) {
            program.operands[place] = moved.into();
            continue;
        }
        // A tied source and its result get the same temporary.
        let loaded = loads
            .iter()
            .find(|(_, from)| *from == moved.into())
            .map(|&(temporary, _)| temporary);
        let temporary = loaded.unwrap_or_else(|| program.new_reg(reg.file(), reg.dwords()));
        if index < instruction.definitions {
            stores.push((moved, temporary.into()));
            program
                .units_mut(moved)
                .iter_mut()
                .for_each(|unit| unit.is_variable |= loaded.is_some());
        } else if loaded.is_none() {
            loads.push((temporary, moved.into()));
        }
        program.operands[place] = temporary.into();
    }
    // The scheduler does not track variables, so their copies stay where they are.
    let flags = instruction.flags & Flags::BARRIER;
    if !loads.is_empty() {
        program.push_copy(loads.into_iter()).flags = flags | Flags::EARLY_CLOBBER;
    }
    program.instructions.push(*instruction);
    if !stores.is_empty() {
        program.push_copy(stores.into_iter()).flags = flags;
    }
}
