//! Moves whole groups out of the registers.
//!
//! A spilled group changes its file, and copies read and write it where it lies. Other instructions get temporary
//! registers. Neighbouring ones form a batch that shares one copy in and one copy out, so that their loads are merged
//! and waited for together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use warpwave_amdgpu_isa as isa;

use super::assign::Problem;
use super::coalesce::Groups;
use crate::machine::ir::{
    Bank, FIRST_VIRTUAL, File, Flags, Instruction, MAX_TUPLE_DWORDS, Operation, Program, Reg,
};

/// The most dwords that the temporaries of a batch of several instructions take.
pub(super) const BATCH_DWORDS: u32 = 8;
const LONGEST_BATCH: usize = 24;

/// The first units of the VGPR groups that matrix instructions accumulate in.
pub(super) fn matrix_results(program: &Program, groups: &mut Groups) -> Vec<u32> {
    let products = program
        .instructions
        .iter()
        .filter(|instruction| is_matrix_product(instruction));
    let results = products.filter_map(|product| program.operands_of(product).0[0].reg());
    let columns = results
        .filter(|result| result.file() == File::Vector)
        .map(|result| groups.find(result.id()));
    columns
        .map(|column| column - u32::from(program.unit(column).offset))
        .collect()
}

fn is_matrix_product(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Machine(opcode) if opcode.row().unit == isa::Unit::Matrix)
}

/// Moves the groups that start at the `refused` units to another file.
pub(super) fn spill(program: &mut Program, groups: &mut Groups, refused: &[u32], to: File) {
    let mut is_spilled = vec![false; program.units.len()];
    for &first in refused {
        is_spilled[first as usize..][..program.unit(first).dwords as usize].fill(true);
    }
    for unit in FIRST_VIRTUAL..program.units.len() as u32 {
        if is_spilled[groups.find(unit) as usize] {
            is_spilled[unit as usize] = true;
            program.change_file(unit, to);
        }
    }
    let old = std::mem::take(&mut program.instructions);
    let mut rewriter = Rewriter {
        program,
        groups,
        is_spilled,
        held: Vec::new(),
        batch: Vec::new(),
        spare: None,
    };
    let mut new_index = Vec::with_capacity(old.len() + 1);
    for instruction in &old {
        rewriter.rewrite(instruction);
        new_index.push(rewriter.program.instructions.len().saturating_sub(1) as u32);
    }
    rewriter.end_batch();
    new_index.push(program.instructions.len() as u32);
    for block in &mut program.blocks {
        for bound in [&mut block.start, &mut block.end, &mut block.logical_end] {
            *bound = new_index[*bound as usize];
        }
    }
}

/// Columns of a spilled group that a temporary stands in for during a batch.
struct Held {
    columns: Reg,
    temporary: Reg,
    loaded_from: Option<Reg>,
    stored_to: Option<Reg>,
}

struct Rewriter<'a> {
    program: &'a mut Program,
    groups: &'a mut Groups,
    is_spilled: Vec<bool>,
    held: Vec<Held>,
    /// The instructions between the batch's loads and its stores.
    batch: Vec<Instruction>,
    /// What is left of a tuple whose dwords are handed out singly, so that their loads and stores can merge.
    spare: Option<Reg>,
}

impl Rewriter<'_> {
    /// The instruction's spilled registers, sources first, with their places in the operand list.
    fn spilled_operands(&self, instruction: &Instruction) -> SmallVec<[(u32, Reg); 4]> {
        let first_use = instruction.first_operand + instruction.definitions;
        let places =
            (first_use..first_use + instruction.uses).chain(instruction.first_operand..first_use);
        let registers =
            places.filter_map(|place| Some((place, self.program.operands[place as usize].reg()?)));
        registers
            .filter(|(_, reg)| self.is_spilled[reg.id() as usize])
            .collect()
    }

    fn in_spill_file(&self, reg: Reg) -> Reg {
        Reg::new(self.program.unit(reg.id()).file, reg.id(), reg.dwords())
    }

    fn columns_of(&mut self, reg: Reg) -> Reg {
        Reg::new(reg.file(), self.groups.find(reg.id()), reg.dwords())
    }

    fn rewrite(&mut self, instruction: &Instruction) {
        let spilled = self.spilled_operands(instruction);
        let is_in_agprs = |&(_, reg): &(u32, Reg)| {
            self.program.unit(reg.id()).file == File::Accumulator && reg.dwords() > 1
        };
        let is_copy = instruction.operation == Operation::Copy;
        let works_in_place = |operand: &(u32, Reg)| {
            is_copy || is_matrix_product(instruction) && is_in_agprs(operand)
        };
        let in_place: SmallVec<[bool; 8]> = spilled.iter().map(works_in_place).collect();
        let names_results = self
            .program
            .operands_of(instruction)
            .0
            .iter()
            .all(|result| result.reg().is_some());
        // A batch stays within one block and one value of EXEC.
        let stands_alone = match instruction.operation {
            _ if in_place.contains(&true) => true,
            Operation::Machine(opcode) => {
                !names_results || opcode.row().has(isa::Flags::WRITES_EXEC)
            }
            _ => !is_copy,
        };
        if stands_alone || self.batch.len() == LONGEST_BATCH || !self.fits_batch(&spilled) {
            self.end_batch();
        }
        for ((place, reg), in_place) in spilled.into_iter().zip(in_place) {
            let is_result = place < instruction.first_operand + instruction.definitions;
            let replacement = if in_place {
                self.in_spill_file(reg)
            } else {
                self.hold(reg, is_result)
            };
            self.program.operands[place as usize] = replacement.into();
        }
        self.batch.push(*instruction);
        if stands_alone || self.held.is_empty() {
            self.end_batch();
        }
    }

    fn fits_batch(&mut self, spilled: &[(u32, Reg)]) -> bool {
        let mut columns: SmallVec<[Reg; 16]> = self.held.iter().map(|held| held.columns).collect();
        for &(_, reg) in spilled {
            let wanted = self.columns_of(reg);
            let overlaps =
                |other: &Reg| other.id() < wanted.units().end && wanted.id() < other.units().end;
            if columns
                .iter()
                .any(|other| *other != wanted && overlaps(other))
            {
                return false;
            }
            if !columns.contains(&wanted) {
                columns.push(wanted);
            }
        }
        spilled.is_empty() || columns.iter().map(|reg| reg.dwords()).sum::<u32>() <= BATCH_DWORDS
    }

    fn hold(&mut self, reg: Reg, is_result: bool) -> Reg {
        let (columns, spilled) = (self.columns_of(reg), self.in_spill_file(reg));
        let index = self
            .held
            .iter()
            .position(|held| held.columns == columns)
            .unwrap_or_else(|| {
                let temporary = self.new_temporary(reg);
                self.held.push(Held {
                    columns,
                    temporary,
                    loaded_from: (!is_result).then_some(spilled),
                    stored_to: None,
                });
                self.held.len() - 1
            });
        let held = &mut self.held[index];
        held.stored_to = is_result.then_some(spilled).or(held.stored_to);
        held.temporary
    }

    fn new_temporary(&mut self, like: Reg) -> Reg {
        let is_single_vgpr = like.file() == File::Vector && like.dwords() == 1;
        let tuple = self.spare.take_if(|_| is_single_vgpr).unwrap_or_else(|| {
            let tuple = self
                .program
                .new_variable(like.file(), if is_single_vgpr { 4 } else { like.dwords() });
            self.program
                .units_mut(tuple)
                .iter_mut()
                .for_each(|unit| unit.is_spill_temporary = true);
            tuple
        });
        if tuple.dwords() > like.dwords() {
            self.spare = Some(tuple.part(1, tuple.dwords() - 1));
        }
        tuple.part(0, like.dwords())
    }

    fn end_batch(&mut self) {
        let loads = self
            .held
            .iter()
            .filter_map(|held| Some((held.temporary, held.loaded_from?.into())));
        if loads.clone().next().is_some() {
            self.program.push_copy(loads).flags = Flags::EARLY_CLOBBER;
        }
        self.program.instructions.append(&mut self.batch);
        let stores = self
            .held
            .iter()
            .filter_map(|held| Some((held.stored_to?, held.temporary.into())));
        if stores.clone().next().is_some() {
            self.program.push_copy(stores);
        }
        self.held.clear();
        self.spare = None;
    }
}

/// Numbers the dwords of a spill bank, reusing a place once its group is dead. Returns how many there are.
pub(super) fn assign_slots(problem: &Problem<'_>, bank: Bank, locations: &mut [u32]) -> u32 {
    let mut groups: Vec<_> = problem.groups_of(bank).collect();
    groups.sort_by_key(|(_, slots)| slots.start);
    let mut by_width =
        vec![BinaryHeap::<Reverse<(u32, u32)>>::new(); MAX_TUPLE_DWORDS as usize + 1];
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
        (locations[first as usize..][..dwords as usize]
            .iter_mut()
            .zip(base..))
        .for_each(|(slot, place)| *slot = place);
    }
    total
}
