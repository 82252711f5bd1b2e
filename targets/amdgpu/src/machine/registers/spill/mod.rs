//! Lowers the pressure of one bank to a limit, by evicting the values whose next use is farthest away.
//!
//! This is Belady's rule as Braun and Hack carry it over to SSA form ("Register spilling and live-range splitting for
//! SSA-form programs", 2009). The walk keeps the set of *residents*. An evicted dword gets a *home*: a spill slot, or
//! the constant that it was made from. A later use reloads it under a new name, which splits its live range.
//!
//! It departs from the paper so as to need no repair of SSA form and no code on edges:
//!
//! - Blocks come in layout order, and an eviction holds for all that follows. The store dominates every later use.
//! - A reloaded name ends with its block, or with the loop in whose preheader it was loaded.
//! - What lives through a loop is settled in the preheader (see [`loops`]), so a loop evicts only what it defines.
//! - A variable lies in a register or in a slot for its whole life.

mod evict;
mod loops;
mod uses;

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Subtarget;
use warpwave_core::graph::Dominators;

use self::uses::{NEVER, Uses};
use super::liveness::fills_phis;
use super::{Liveness, RegisterSet, relocate};
use crate::machine::builder::Builder;
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Bank, File, Flags, Instruction, Operand, Operation, Program, Reg};

/// What becomes of the copy that defines a unit which was never read from its register.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Fate {
    #[default]
    Kept,
    WritesHome,
    Dropped,
}

#[derive(Clone, Copy, Default)]
struct UnitState {
    /// The unit that holds it now, and its index among the residents.
    name: Option<(u32, u32)>,
    home: Option<Operand>,
    is_evicted: bool,
    next_use: u32,
    /// It cannot be evicted before this slot.
    held_until: u32,
    /// Its block, and its slot in the new program.
    defined_at: Option<(u32, u32)>,
    /// If a copy defines it and nothing has read it yet: that copy's source.
    unread_copy_of: Option<Operand>,
    fate: Fate,
    /// For a variable: the parameter that it fills.
    parameter: Option<u32>,
    /// The variable that carries it round a loop, and the slot of that copy.
    carrier: Option<(u32, u32)>,
}

/// A store that belongs after an instruction which has already been emitted.
struct LateStore {
    after: u32,
    home: Reg,
    value: Reg,
}

struct Spiller<'a> {
    bank: Bank,
    subtarget: Subtarget,
    liveness: &'a Liveness,
    uses: Uses,
    dominators: Dominators,
    /// By slot: how many dwords may be resident.
    limits: Vec<i32>,
    loops: loops::LoopPressures,
    units: Vec<UnitState>,
    residents: Vec<u32>,
    /// The ranges that start with a block, as its first slot and a unit; the latest first.
    live_ins: Vec<(u32, u32)>,
    block: u32,
    /// By block: its label's slot in the new program.
    labels: Vec<u32>,
    late_stores: Vec<LateStore>,
}

/// Leaves `room` of the `available` registers free everywhere, as far as single instructions allow.
pub(super) fn spill(
    builder: &mut Builder,
    liveness: &Liveness,
    bank: Bank,
    available: RegisterSet,
    room: u32,
) {
    let subtarget = builder.subtarget();
    let program = &mut builder.program;
    let limits = limits(program, liveness, bank, available, room);
    let mut spiller = Spiller {
        bank,
        subtarget,
        liveness,
        uses: Uses::new(program, bank),
        dominators: program.graph(bank != Bank::Scalar).dominators(),
        loops: loops::LoopPressures::new(program, liveness, bank, &limits),
        limits,
        units: vec![UnitState::default(); program.units.len()],
        residents: Vec::new(),
        live_ins: live_ins(program, liveness, bank),
        block: 0,
        labels: Vec::new(),
        late_stores: Vec::new(),
    };
    spiller.find_phis(program);
    program.rewrite(|program, old, slot| spiller.visit(program, old, slot));
    spiller.settle(program);
}

fn limits(
    program: &Program,
    liveness: &Liveness,
    bank: Bank,
    available: RegisterSet,
    room: u32,
) -> Vec<i32> {
    let mut free = vec![available; program.instructions.len()];
    for fixed in liveness.fixed.iter().filter(|fixed| fixed.bank == bank) {
        for free in &mut free[fixed.start as usize..fixed.end as usize] {
            *free = *free & !fixed.registers;
        }
    }
    let limit = |free: RegisterSet| {
        free.len()
            .saturating_sub((room * free.len()).div_ceil(available.len().max(1)))
    };
    free.into_iter().map(|free| limit(free) as i32).collect()
}

fn live_ins(program: &Program, liveness: &Liveness, bank: Bank) -> Vec<(u32, u32)> {
    let mut live_ins = Vec::new();
    for (ranges, unit) in liveness
        .ranges
        .iter()
        .zip(0..)
        .filter(|&(_, unit)| program.unit(unit).file.bank() == bank)
    {
        let starts = ranges.iter().map(|range| range.start);
        let labels = starts
            .filter(|&slot| program.instructions[slot as usize].operation == Operation::Label);
        live_ins.extend(labels.map(|slot| (slot, unit)));
    }
    live_ins.sort_unstable_by(|left, right| right.cmp(left));
    live_ins
}

impl Spiller<'_> {
    fn state(&mut self, unit: u32) -> &mut UnitState {
        &mut self.units[unit as usize]
    }

    fn name(&self, unit: u32) -> Option<u32> {
        self.units[unit as usize].name.map(|(name, _)| name)
    }

    fn spill_file(&self) -> File {
        if self.bank == Bank::Scalar {
            File::ScalarSpill
        } else {
            File::VectorSpill
        }
    }

    /// The operand, if it is a virtual register of this bank.
    fn own(&self, operand: &Operand) -> Option<Reg> {
        operand
            .reg()
            .filter(|reg| reg.bank() == self.bank && !reg.is_physical())
    }

    fn own_regs(&self, operands: &[Operand]) -> SmallVec<[Reg; 4]> {
        operands
            .iter()
            .filter_map(|operand| self.own(operand))
            .collect()
    }

    fn is_spilled_variable(&self, program: &Program, unit: u32) -> bool {
        program.unit(unit).file.bank() != self.bank
    }

    fn find_phis(&mut self, program: &Program) {
        for (copy, slot) in program
            .instructions
            .iter()
            .zip(0..)
            .filter(|(each, _)| fills_phis(each))
        {
            let (results, sources) = program.operands_of(copy);
            for (to, from) in results.iter().zip(sources) {
                let (Some(to), Some(from)) = (self.own(to), self.own(from)) else {
                    continue;
                };
                if program.unit(from.id()).is_variable {
                    self.state(from.id()).parameter = Some(to.id());
                } else if self.state(to.id()).parameter.is_some() {
                    self.state(from.id()).carrier = Some((to.id(), slot));
                }
            }
        }
    }

    /// For a phi's variable, what counts is when its parameter is needed.
    fn next_use(&self, program: &Program, unit: u32, slot: u32) -> u32 {
        let next = self.uses.next(unit, slot);
        if !program.unit(unit).is_variable {
            return next;
        }
        let wait = self.units[unit as usize].parameter.map_or(0, |parameter| {
            self.uses
                .next(parameter, 0)
                .saturating_sub(self.uses.next(unit, 0))
        });
        if next == NEVER { slot } else { next }.saturating_add(wait)
    }

    fn admit(&mut self, program: &Program, unit: u32, name: u32, slot: u32) {
        self.state(unit).next_use = self.next_use(program, unit, slot);
        let index = self.units[unit as usize]
            .name
            .map_or(self.residents.len() as u32, |(_, index)| index);
        if index as usize == self.residents.len() {
            self.residents.push(unit);
        }
        self.state(unit).name = Some((name, index));
    }

    fn dismiss(&mut self, unit: u32) {
        let Some((_, index)) = self.state(unit).name.take() else {
            return;
        };
        self.residents.swap_remove(index as usize);
        if let Some(&moved) = self.residents.get(index as usize)
            && let Some((_, place)) = &mut self.state(moved).name
        {
            *place = index;
        }
    }

    /// Frees a resident's register unless it is needed after the instruction at `slot`.
    fn dismiss_if_dead(&mut self, program: &Program, unit: u32, slot: u32) {
        let next_use = self.next_use(program, unit, slot + 1);
        self.state(unit).next_use = next_use;
        let is_needed = match self.name(unit) {
            _ if self.units[unit as usize].held_until > slot + 1 => true,
            Some(name) if name == unit => next_use != NEVER && self.liveness.is_live(unit, slot),
            _ => next_use < program.blocks[self.block as usize].end,
        };
        if !is_needed {
            self.dismiss(unit);
        }
    }

    fn visit(&mut self, program: &mut Program, old: &[Instruction], slot: u32) {
        let instruction = &old[slot as usize];
        let follower = old
            .get(slot as usize + 1)
            .filter(|next| next.flags.contains(Flags::GLUED));
        match (instruction.operation, follower.map(|next| next.operation)) {
            (Operation::Label, _) => self.enter_block(program, instruction, slot),
            (Operation::Copy, Some(Operation::Machine(_)))
                if !instruction.flags.contains(Flags::GLUED) =>
            {
                self.reload_for_pair(program, instruction, &old[slot as usize + 1], slot);
                self.copy(program, old, slot);
            }
            (Operation::Copy, _) => self.copy(program, old, slot),
            _ => self.operate(program, instruction, slot),
        }
        if slot + 1 == program.blocks[self.block as usize].end {
            self.enter_any_loop(program, old, slot + 1);
        }
    }

    fn enter_block(&mut self, program: &mut Program, label: &Instruction, slot: u32) {
        self.block = self.labels.len() as u32;
        self.labels.push(program.instructions.len() as u32);
        program.instructions.push(*label);
        for index in (0..self.residents.len()).rev() {
            let unit = self.residents[index];
            let is_own_name = self.name(unit) == Some(unit);
            if self.state(unit).held_until <= slot
                && !(is_own_name && self.liveness.is_live(unit, slot))
            {
                self.dismiss(unit);
            }
        }
        while let Some((_, unit)) = self.live_ins.pop_if(|(start, _)| *start == slot) {
            let state = self.units[unit as usize];
            if !state.is_evicted && state.defined_at.is_some() && self.liveness.is_live(unit, slot)
            {
                self.admit(program, unit, unit, slot);
            }
        }
        let victims = self.choose_victims(program, slot, self.limits[slot as usize]);
        self.evict(program, victims, slot, false);
    }

    /// Reloads for an instruction and the copy that fills its tied operand ahead of both, where the scheduler can part
    /// the reloads from them.
    fn reload_for_pair(
        &mut self,
        program: &mut Program,
        copy: &Instruction,
        tied: &Instruction,
        slot: u32,
    ) {
        let (filled, sources) = program.operands_of(copy);
        let (filled, mut wanted) = (self.own_regs(filled), self.own_regs(sources));
        let is_whole = wanted
            .windows(2)
            .all(|pair| pair[1].id() == pair[0].id() + 1 && program.unit(pair[1].id()).offset > 0);
        match wanted.first() {
            Some(&first) if is_whole && self.name(first.id()).is_none() => {
                wanted = [Reg::new(first.file(), first.id(), wanted.len() as u32)]
                    .into_iter()
                    .collect();
            }
            _ => wanted.clear(),
        }
        let others = self.own_regs(program.operands_of(tied).1).into_iter();
        wanted.extend(others.filter(|reg| filled.iter().all(|dword| dword.id() != reg.id())));
        wanted.retain(|reg| reg.units().all(|unit| self.name(unit).is_none()));
        self.reload(program, &wanted, slot, 0);
    }

    /// An instruction that wants its sources in registers.
    fn operate(&mut self, program: &mut Program, instruction: &Instruction, slot: u32) {
        let (results, sources) = program.operands_of(instruction);
        let (results, sources) = (self.own_regs(results), self.own_regs(sources));
        let fresh = results.iter().filter(|result| !sources.contains(result));
        let written: u32 = fresh.map(|result| result.dwords()).sum();
        let early = if instruction.flags.contains(Flags::EARLY_CLOBBER) {
            written
        } else {
            0
        };
        let names = self.reload(program, &sources, slot, early);
        let renamed = |reg: Reg| {
            sources
                .iter()
                .position(|&source| source == reg)
                .map_or(reg, |index| names[index])
        };
        for operand in program.operands_of_mut(instruction).1 {
            *operand = operand.reg().map_or(*operand, |reg| renamed(reg).into());
        }
        for unit in sources.iter().flat_map(|source| source.units()) {
            self.dismiss_if_dead(program, unit, slot);
        }
        results
            .iter()
            .flat_map(|result| result.units())
            .for_each(|unit| self.dismiss(unit));
        let results_dwords: u32 = results.iter().map(|result| result.dwords()).sum();
        let victims = self.choose_victims(
            program,
            slot + 1,
            self.limits[slot as usize] - results_dwords as i32,
        );
        self.evict(program, victims, slot + 1, true);
        let position = program.instructions.len() as u32;
        program.instructions.push(*instruction);
        for unit in results.iter().flat_map(|result| result.units()) {
            self.define(program, unit, position, slot);
            self.dismiss_if_dead(program, unit, slot);
        }
    }

    fn define(&mut self, program: &Program, unit: u32, position: u32, slot: u32) {
        let UnitState {
            parameter, carrier, ..
        } = self.units[unit as usize];
        if self.is_spilled_variable(program, unit) {
            return;
        }
        self.dismiss(unit);
        *self.state(unit) = UnitState {
            defined_at: Some((self.block, position)),
            parameter,
            carrier,
            ..UnitState::default()
        };
        self.admit(program, unit, unit, slot + 1);
    }

    /// Brings each register into consecutive residents, with room for `extra` dwords more. Returns their names.
    fn reload(
        &mut self,
        program: &mut Program,
        wanted: &[Reg],
        slot: u32,
        extra: u32,
    ) -> SmallVec<[Reg; 4]> {
        let mut needed = extra;
        for (index, &reg) in wanted.iter().enumerate() {
            for unit in reg.units() {
                let state = self.state(unit);
                state.held_until = state.held_until.max(slot + 1);
            }
            let is_missing = self.is_spilled_variable(program, reg.id())
                || self.whole_name(program, reg).is_none();
            if is_missing && !wanted[..index].contains(&reg) {
                needed += reg.dwords();
            }
        }
        let victims = self.choose_victims(
            program,
            slot,
            self.limits[slot as usize - 1] - needed as i32,
        );
        self.evict(program, victims, slot, true);
        let mut names = SmallVec::<[Reg; 4]>::new();
        for (index, &reg) in wanted.iter().enumerate() {
            let earlier = wanted[..index]
                .iter()
                .position(|&other| other == reg)
                .map(|other| names[other]);
            let name = earlier.or_else(|| self.whole_name(program, reg));
            names.push(name.unwrap_or_else(|| self.gather(program, reg, 0, slot)));
            reg.units()
                .for_each(|unit| self.state(unit).unread_copy_of = None);
        }
        names
    }

    /// The register that holds all of `reg`, if an instruction can name one.
    fn whole_name(&self, program: &Program, reg: Reg) -> Option<Reg> {
        if program.unit(reg.id()).is_variable
            || reg
                .units()
                .all(|unit| !self.units[unit as usize].is_evicted)
        {
            return Some(reg);
        }
        let first = self.name(reg.id())?;
        let place = program.unit(first);
        let is_whole = reg
            .units()
            .zip(first..)
            .all(|(unit, name)| self.name(unit) == Some(name))
            && u32::from(place.dwords - place.offset) >= reg.dwords()
            && u32::from(place.offset)
                .is_multiple_of(self.subtarget.alignment(self.bank, reg.dwords() as u8));
        is_whole.then(|| Reg::new(reg.file(), first, reg.dwords()))
    }

    /// Copies `reg`, from wherever its dwords are, into a new tuple at this offset.
    fn gather(&mut self, program: &mut Program, reg: Reg, offset: u32, slot: u32) -> Reg {
        let name = program
            .new_reg(reg.file(), offset + reg.dwords())
            .part(offset, reg.dwords());
        let moves: SmallVec<[_; 8]> = (0..reg.dwords())
            .map(|dword| (name.dword(dword), self.whereabouts(reg.dword(dword))))
            .collect();
        program.push_copy(moves.into_iter());
        for (unit, name) in reg.units().zip(name.units()) {
            if self.name(unit).is_none() {
                self.admit(program, unit, name, slot);
            }
        }
        name
    }

    fn whereabouts(&self, dword: Reg) -> Operand {
        let state = &self.units[dword.id() as usize];
        match (state.name, state.home) {
            (Some((name, _)), _) => Reg::new(dword.file(), name, 1).into(),
            (None, Some(home)) if state.is_evicted => home,
            _ => dword.into(),
        }
    }

    /// A copy reads and writes homes as well as registers.
    fn copy(&mut self, program: &mut Program, old: &[Instruction], slot: u32) {
        let copy = &old[slot as usize];
        let (results, sources) = program.operands_of(copy);
        let read = self.own_regs(sources);
        let results: SmallVec<[Option<Reg>; 8]> =
            results.iter().map(|result| self.own(result)).collect();
        for source in program.operands_of_mut(copy).1 {
            *source = self
                .own(source)
                .map_or(*source, |reg| self.whereabouts(reg));
        }
        for reg in read {
            self.state(reg.id()).unread_copy_of = None;
            self.dismiss_if_dead(program, reg.id(), slot);
        }
        let mut victims = Vec::new();
        for (index, result) in results.iter().enumerate() {
            let Some(unit) = result.map(Reg::id) else {
                continue;
            };
            let source = program.operands_of(copy).1[index];
            self.define(program, unit, 0, slot);
            let slot_read = source.reg().filter(|reg| {
                !reg.is_physical() && program.unit(reg.id()).file == self.spill_file()
            });
            if program.unit(unit).is_variable {
                if fills_phis(copy) && slot_read.is_some() {
                    victims.push(unit);
                } else if fills_phis(copy) {
                    self.dismiss(unit);
                    self.live_ins
                        .push((program.blocks[self.block as usize].end, unit));
                }
                continue;
            }
            let is_home = match source {
                Operand::Reg(_) => slot_read.is_some_and(|reg| !program.unit(reg.id()).is_variable),
                Operand::Fixed(fixed) => fixed.is_constant(),
                Operand::Undefined => true,
            };
            let next_use = self.uses.next(unit, slot);
            let is_tied = old.get(next_use as usize).is_some_and(|reader| {
                let overwrites =
                    |result: &Operand| result.virtual_units().contains(&(unit as usize));
                reader.operation != Operation::Copy
                    && program.operands_of(reader).0.iter().any(overwrites)
            });
            let state = self.state(unit);
            (state.unread_copy_of, state.home) = (Some(source), is_home.then_some(source));
            if next_use == NEVER {
                state.fate = Fate::Dropped;
                self.dismiss(unit);
            } else if is_tied {
                state.held_until = next_use + 1;
            } else if slot_read.is_some() {
                // It stays in memory until something reads it.
                victims.push(unit);
            }
        }
        self.evict(program, victims, slot + 1, true);
        let victims = self.choose_victims(program, slot + 1, self.limits[slot as usize]);
        self.evict(program, victims, slot + 1, true);
        for result in results.into_iter().flatten() {
            self.state(result.id()).defined_at =
                Some((self.block, program.instructions.len() as u32));
        }
        program.instructions.push(*copy);
    }

    /// Carries out what was decided after its instruction had been emitted.
    fn settle(&mut self, program: &mut Program) {
        self.late_stores.sort_by_key(|store| store.after);
        let mut late_stores = self.late_stores.iter().peekable();
        program.rewrite(|program, old, slot| {
            let mut instruction = old[slot as usize];
            if instruction.operation == Operation::Copy {
                self.settle_copy(program, &mut instruction);
            }
            let is_empty = instruction.operation == Operation::Copy && instruction.definitions == 0;
            let leads_group = old
                .get(slot as usize + 1)
                .is_some_and(|next| next.flags.contains(Flags::GLUED));
            if !is_empty || leads_group {
                relocate::emit(program, &instruction);
            }
            while let Some(store) = late_stores.next_if(|store| store.after == slot) {
                program.push_move(store.home, store.value.into());
            }
        });
    }

    fn settle_copy(&self, program: &mut Program, copy: &mut Instruction) {
        let (results, sources) = program.operands_of(copy);
        let settle = |(&result, &source): (&Operand, &Operand)| {
            let state = self
                .own(&result)
                .and_then(|reg| self.units.get(reg.id() as usize));
            match state.map(|state| (state.fate, state.home)) {
                Some((Fate::Dropped, _)) => None,
                Some((Fate::WritesHome, Some(home))) => Some((home, source)),
                _ => Some((result, source)),
            }
        };
        let moves: SmallVec<[_; 8]> = results.iter().zip(sources).filter_map(settle).collect();
        (copy.definitions, copy.uses) = (moves.len() as u32, moves.len() as u32);
        let (results, sources) = program.operands_of_mut(copy);
        for (index, (to, from)) in moves.into_iter().enumerate() {
            (results[index], sources[index]) = (to, from);
        }
    }
}
