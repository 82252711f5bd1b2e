//! Proves an allocation right, sharing no analysis with the allocator.
//!
//! Liveness is recomputed as sets, by the textbook iteration. No instruction may then change a register in which some
//! other live value lies, and every tuple must lie in consecutive registers.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Allocation;
use crate::machine::ir::{Bank, File, Flags, Instruction, Operand, Operation, Program, Reg};
use crate::machine::{Error, abi};

/// One dword, physical or virtual, named so that it sorts.
type Value = (u32, Bank);
type Place = (u32, Bank);

fn values(operands: &[Operand]) -> impl Iterator<Item = Value> + Clone {
    operands
        .iter()
        .filter_map(Operand::reg)
        .flat_map(|reg| reg.units().map(move |unit| (unit, reg.bank())))
}

fn is_physical((unit, _): Value) -> bool {
    Reg::new(File::Scalar, unit, 1).is_physical()
}

fn is_per_lane((_, bank): Value) -> bool {
    !matches!(bank, Bank::Scalar | Bank::ScalarSpill)
}

struct Checker<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    first_definition: FxHashMap<Value, u32>,
    /// For a value that is written once, by a copy: what it was copied from.
    copied_from: FxHashMap<Value, Option<Value>>,
}

pub(in crate::machine) fn check(program: &Program, allocation: &Allocation) -> Result<(), Error> {
    let (first_definition, copied_from) = Default::default();
    let mut checker = Checker {
        program,
        allocation,
        first_definition,
        copied_from,
    };
    checker.find_definitions();
    let checked = checker.live_out_sets().and_then(|live_out| {
        live_out
            .iter()
            .enumerate()
            .try_for_each(|(block, live_out)| checker.check_block(block, live_out))
    });
    checked.map_err(|problem| Error::Internal(format!("bad register allocation: {problem}")))
}

impl Checker<'_> {
    fn instructions(&self, block: usize) -> &[Instruction] {
        let block = &self.program.blocks[block];
        &self.program.instructions[block.start as usize..block.end as usize]
    }

    fn place(&self, (unit, bank): Value) -> Place {
        (self.allocation.locations[unit as usize], bank)
    }

    fn find_definitions(&mut self) {
        let program = self.program;
        for (block, extent) in program.blocks.iter().enumerate() {
            for instruction in &program.instructions[extent.start as usize..extent.end as usize] {
                let (definitions, uses) = program.operands_of(instruction);
                for (index, value) in values(definitions).enumerate() {
                    self.first_definition.entry(value).or_insert(block as u32);
                    let is_copy = instruction.operation == Operation::Copy;
                    let source = if is_copy {
                        values(&uses[index..=index]).next()
                    } else {
                        None
                    };
                    let source = source.filter(|&source| {
                        !is_physical(source) && !program.unit(source.0).is_variable
                    });
                    self.copied_from
                        .entry(value)
                        .and_modify(|known| *known = None)
                        .or_insert(source);
                }
            }
        }
    }

    fn origin(&self, mut value: Value) -> Value {
        while let Some(&Some(source)) = self.copied_from.get(&value) {
            value = source;
        }
        value
    }

    fn live_out_sets(&self) -> Result<Vec<BTreeSet<Value>>, String> {
        let mut live_out = vec![BTreeSet::new(); self.program.blocks.len()];
        let mut pending: BTreeSet<usize> = (0..live_out.len()).collect();
        while let Some(block) = pending.pop_last() {
            let mut live = live_out[block].clone();
            for instruction in self.instructions(block).iter().rev() {
                let (definitions, uses) = self.program.operands_of(instruction);
                for value in values(definitions) {
                    live.remove(&value);
                }
                live.extend(values(uses));
            }
            for &value in live
                .iter()
                .filter(|&&value| block != 0 || !is_physical(value))
            {
                let defined = self
                    .first_definition
                    .get(&value)
                    .filter(|_| block != 0 && !is_physical(value));
                let &defined = defined.ok_or_else(|| {
                    format!("{value:?} is read in or after block {block} but not written")
                })?;
                for &predecessor in self.program.predecessors(block as u32, is_per_lane(value)) {
                    // The wave may skip a scalar's definition, but only along with every lane that would read it.
                    if (is_per_lane(value) || predecessor >= defined)
                        && live_out[predecessor as usize].insert(value)
                    {
                        pending.insert(predecessor as usize);
                    }
                }
            }
        }
        Ok(live_out)
    }

    fn check_block(&self, block: usize, live_out: &BTreeSet<Value>) -> Result<(), String> {
        let mut live = FxHashMap::<Place, SmallVec<[Value; 2]>>::default();
        live_out
            .iter()
            .for_each(|&value| live.entry(self.place(value)).or_default().push(value));
        for (index, instruction) in self.instructions(block).iter().enumerate().rev() {
            let locate = |problem| format!("{problem}, at instruction {index} of block {block}");
            let (definitions, uses) = self.program.operands_of(instruction);
            definitions
                .iter()
                .chain(uses)
                .filter_map(Operand::reg)
                .try_for_each(|reg| self.check_tuple(reg))
                .map_err(locate)?;
            self.check_writes(instruction, &live).map_err(locate)?;
            for value in values(definitions) {
                live.entry(self.place(value))
                    .or_default()
                    .retain(|other| *other != value);
            }
            if instruction.operation == Operation::Call {
                let is_lost = |&(register, bank): &Place| {
                    bank <= Bank::Accumulator && !abi::callee_saved(bank).contains(register)
                };
                if let Some((_, lost)) = live
                    .iter()
                    .find(|(place, holders)| !holders.is_empty() && is_lost(place))
                {
                    return Err(locate(format!("{:?} does not survive the call", lost[0])));
                }
            }
            for value in values(uses) {
                let holders = live.entry(self.place(value)).or_default();
                if !holders.contains(&value) {
                    holders.push(value);
                }
            }
        }
        Ok(())
    }

    fn check_tuple(&self, reg: Reg) -> Result<(), String> {
        let locations = &self.allocation.locations[reg.id() as usize..][..reg.dwords() as usize];
        if locations.windows(2).any(|pair| pair[1] != pair[0] + 1) {
            return Err(format!("{reg:?} is not in consecutive registers"));
        }
        let mut set_aside = self
            .allocation
            .lane_registers
            .iter()
            .chain(&self.allocation.temporaries);
        if reg.bank() == Bank::Vector
            && set_aside.any(|&register| locations.contains(&register.into()))
        {
            return Err(format!("{reg:?} is in a register of the spill code"));
        }
        Ok(())
    }

    fn check_writes(
        &self,
        instruction: &Instruction,
        live: &FxHashMap<Place, SmallVec<[Value; 2]>>,
    ) -> Result<(), String> {
        let (definitions, uses) = self.program.operands_of(instruction);
        let is_copy = instruction.operation == Operation::Copy;
        let mut sources = FxHashMap::default();
        if is_copy {
            sources.extend(
                values(definitions).zip(uses.iter().map(|source| values(&[*source]).next())),
            );
        }
        for (index, value) in values(definitions).enumerate() {
            let place = self.place(value);
            let source = sources.get(&value).copied().flatten();
            if is_copy
                && (uses[index] == Operand::Undefined
                    || source.is_some_and(|source| self.place(source) == place))
            {
                continue;
            }
            let holds_same_bits = |other: Value| {
                let other = sources.get(&other).copied().flatten().unwrap_or(other);
                source.is_some_and(|source| self.origin(source) == self.origin(other))
            };
            let mut others = live
                .get(&place)
                .into_iter()
                .flatten()
                .copied()
                .filter(|&other| other != value);
            if let Some(other) = others.find(|&other| !holds_same_bits(other)) {
                return Err(format!("writing {value:?} to {place:?} destroys {other:?}"));
            }
            let shares = |other: &Value| *other != value && self.place(*other) == place;
            if !is_copy
                && instruction.flags.contains(Flags::EARLY_CLOBBER)
                && let Some(other) = values(uses).find(shares)
            {
                return Err(format!("{value:?} is written early, over {other:?}"));
            }
        }
        Ok(())
    }
}
