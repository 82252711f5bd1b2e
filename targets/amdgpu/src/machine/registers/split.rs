//! Splits live ranges where the assigner has moved a group to other registers.
//!
//! At a cut, one parallel copy gives each live member of the group a new name, which the rest of the block uses.

use rustc_hash::FxHashMap;

use super::coalesce::Groups;
use crate::machine::ir::{Operand, Program, Reg};

/// After the instruction at `slot`, the group with this first unit lies at `base`.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub slot: u32,
    pub group: u32,
    pub base: u32,
}

#[derive(Default)]
struct CutGroup {
    /// Where it lies, once it has moved.
    base: Option<u32>,
    /// The units that have been written so far, by their first names.
    members: Vec<u32>,
}

struct Splitter<'a> {
    groups: &'a mut Groups,
    locations: &'a mut Vec<u32>,
    cut_groups: FxHashMap<u32, CutGroup>,
    /// By unit.
    names: Vec<u32>,
    last_reads: Vec<u32>,
}

pub(super) fn apply(
    program: &mut Program,
    groups: &mut Groups,
    cuts: &mut [Cut],
    locations: &mut Vec<u32>,
) {
    if cuts.is_empty() {
        return;
    }
    cuts.sort_by_key(|cut| cut.slot);
    let mut last_reads = vec![0; program.units.len()];
    for (instruction, slot) in program.instructions.iter().zip(0..) {
        for source in program.operands_of(instruction).1 {
            last_reads[source.virtual_units()].fill(slot);
        }
    }
    let mut splitter = Splitter {
        groups,
        locations,
        cut_groups: cuts
            .iter()
            .map(|cut| (cut.group, CutGroup::default()))
            .collect(),
        names: (0..program.units.len() as u32).collect(),
        last_reads,
    };
    let mut cuts = cuts.iter().peekable();
    program.rewrite(|program, old, slot| {
        let instruction = old[slot as usize];
        for index in 0..instruction.definitions + instruction.uses {
            let place = (instruction.first_operand + index) as usize;
            let Some(reg) = program.operands[place]
                .reg()
                .filter(|reg| !reg.is_physical())
            else {
                continue;
            };
            if index < instruction.definitions {
                splitter.define(program, reg);
            }
            program.operands[place] =
                Reg::new(reg.file(), splitter.names[reg.id() as usize], reg.dwords()).into();
        }
        program.instructions.push(instruction);
        while let Some(cut) = cuts.next_if(|cut| cut.slot == slot) {
            splitter.cut(program, cut);
        }
    });
}

impl Splitter<'_> {
    /// The first unit of the group, and the column of the first dword of the unit's tuple.
    fn group_of(&mut self, program: &Program, unit: u32) -> (u32, u32) {
        let root = self.groups.find(program.tuple_of(unit).id());
        let column = u32::from(program.unit(root).offset);
        (root - column, column)
    }

    fn locate(&mut self, tuple: Reg, first: u32) {
        tuple
            .units()
            .zip(first..)
            .for_each(|(unit, register)| self.locations[unit as usize] = register);
    }

    fn define(&mut self, program: &Program, reg: Reg) {
        let (group, column) = self.group_of(program, reg.id());
        let Some(group) = self.cut_groups.get_mut(&group) else {
            return;
        };
        group.members.extend(reg.units());
        if let Some(base) = group.base {
            self.locate(
                program.tuple_of(self.names[reg.id() as usize]),
                base + column,
            );
        }
    }

    fn cut(&mut self, program: &mut Program, cut: &Cut) {
        let mut members = self
            .cut_groups
            .remove(&cut.group)
            .unwrap_or_default()
            .members;
        members.retain(|&unit| self.last_reads[unit as usize] > cut.slot);
        members.sort_unstable();
        members.dedup();
        let tuples: Vec<&[u32]> = members
            .chunk_by(|&left, &right| program.tuple_of(left) == program.tuple_of(right))
            .collect();
        let mut moves: Vec<(Reg, Operand)> = Vec::new();
        for live in tuples {
            let tuple = program.tuple_of(live[0]);
            let renamed = program.new_reg(tuple.file(), tuple.dwords());
            self.locations.resize(program.units.len(), 0);
            let (_, column) = self.group_of(program, tuple.id());
            self.locate(renamed, cut.base + column);
            let old = |unit: u32| Reg::new(tuple.file(), self.names[unit as usize], 1).into();
            moves.extend(
                live.iter()
                    .map(|&unit| (renamed.dword(unit - tuple.id()), old(unit))),
            );
            tuple
                .units()
                .zip(renamed.units())
                .for_each(|(unit, name)| self.names[unit as usize] = name);
        }
        program.push_copy(moves.into_iter());
        self.cut_groups.insert(
            cut.group,
            CutGroup {
                base: Some(cut.base),
                members,
            },
        );
    }
}
