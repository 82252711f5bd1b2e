//! Who leaves the registers, and where the store goes.

use cranelift_entity::EntityRef;
use warpwave_core::ir::BlockId;

use super::{Fate, LateStore, Spiller};
use crate::machine::ir::{File, Operand, Program, Reg};

/// How much farther away a use counts if evicting takes no store, and if reloading takes no load either.
const STORED_DISTANCE: u64 = 2;
const CONSTANT_DISTANCE: u64 = 16;
/// The farthest that the end of a loop counts as, for a value that goes round it in a register.
const CARRIED_DISTANCE: u64 = 16;
/// How far up the dominator tree a place for a store is looked for.
const MOST_DOMINATORS_TRIED: usize = 16;

impl Spiller<'_> {
    /// The residents that must leave for at most `limit` to remain, when the next instruction is at `slot`.
    pub(super) fn choose_victims(&self, program: &Program, slot: u32, limit: i32) -> Vec<u32> {
        let excess = self.residents.len().saturating_sub(limit.max(0) as usize);
        if excess == 0 {
            return Vec::new();
        }
        let rank = |&unit: &u32| {
            let state = &self.units[unit as usize];
            let factor = match state.home {
                None => 1,
                Some(Operand::Reg(_)) => STORED_DISTANCE,
                Some(_) => CONSTANT_DISTANCE,
            };
            let distance = match state.carrier.filter(|&(_, copy)| copy == state.next_use) {
                Some((variable, _)) if self.is_spilled_variable(program, variable) => u64::MAX,
                // Its eviction would send the phi to memory too.
                Some(_) => u64::from(state.next_use.saturating_sub(slot)).min(CARRIED_DISTANCE),
                None => u64::from(state.next_use.saturating_sub(slot)) * factor,
            };
            (state.held_until <= slot).then_some((u64::MAX - distance, unit))
        };
        let mut ranked: Vec<(u64, u32)> = self.residents.iter().filter_map(rank).collect();
        if excess < ranked.len() {
            let (_, &mut (last_rank, last), _) = ranked.select_nth_unstable(excess - 1);
            // Dwords of a tuple that are needed together leave together.
            let is_sibling =
                |rank, unit| rank == last_rank && program.tuple_of(unit) == program.tuple_of(last);
            ranked.retain(|&(rank, unit)| {
                (rank, unit) <= (last_rank, last) || is_sibling(rank, unit)
            });
        }
        ranked.into_iter().map(|(_, unit)| unit).collect()
    }

    /// Evicts residents whose remaining uses are at `slot` or later. The stores go here only if that `may_store_here`.
    pub(super) fn evict(
        &mut self,
        program: &mut Program,
        mut victims: Vec<u32>,
        slot: u32,
        may_store_here: bool,
    ) {
        victims.sort_unstable();
        let mut homeless: Vec<(u32, bool)> = Vec::new();
        for unit in victims {
            if program.unit(unit).is_variable {
                self.spill_variable(program, unit);
                continue;
            }
            let is_own_name = self.name(unit) == Some(unit);
            self.dismiss(unit);
            let state = self.state(unit);
            state.is_evicted = true;
            match (state.home, state.unread_copy_of) {
                (Some(_), Some(_)) if is_own_name => state.fate = Fate::Dropped,
                (Some(_), _) => {}
                (None, _) => homeless.push((unit, self.can_be_born_at_home(program, unit))),
            }
        }
        let mut rest = &homeless[..];
        while let Some(&(first, is_born_at_home)) = rest.first() {
            let tuple = program.tuple_of(first);
            let follows = |&(&entry, unit): &(&(u32, bool), u32)| entry == (unit, is_born_at_home);
            let dwords = rest
                .iter()
                .zip(first..tuple.units().end)
                .take_while(follows)
                .count();
            rest = &rest[dwords..];
            let value = Reg::new(tuple.file(), first, dwords as u32);
            let home = program.new_reg(self.spill_file(), value.dwords());
            for dword in 0..value.dwords() {
                self.state(first + dword).home = Some(home.dword(dword).into());
            }
            if is_born_at_home {
                value
                    .units()
                    .for_each(|unit| self.redirect_definition(program, unit));
            } else if let Some(after) =
                self.earlier_place_for_store(program, value, slot, may_store_here)
            {
                self.late_stores.push(LateStore { after, home, value });
            } else {
                program.push_move(home, value.into());
            }
        }
    }

    fn can_be_born_at_home(&self, program: &Program, unit: u32) -> bool {
        let state = &self.units[unit as usize];
        let depth = |block: u32| program.blocks[block as usize].loop_depth;
        state.unread_copy_of.is_some()
            && state
                .defined_at
                .is_some_and(|(block, _)| depth(block) <= depth(self.block))
    }

    /// A parameter that starts in memory takes its variable with it.
    fn redirect_definition(&mut self, program: &mut Program, unit: u32) {
        self.state(unit).fate = Fate::WritesHome;
        if let Some(source) = self.units[unit as usize]
            .unread_copy_of
            .and_then(|source| self.own(&source))
            && program.unit(source.id()).is_variable
            && source.file() != File::LaneMask
        {
            self.spill_variable(program, source.id());
        }
    }

    fn spill_variable(&mut self, program: &mut Program, unit: u32) {
        for unit in program.tuple_of(unit).units() {
            program.change_file(unit, self.spill_file());
            self.dismiss(unit);
            self.state(unit).is_evicted = true;
        }
    }

    /// The instruction after which to store, if not here: the latest that dominates the remaining uses and lies in no
    /// deeper loop than the definition.
    fn earlier_place_for_store(
        &self,
        program: &Program,
        value: Reg,
        slot: u32,
        may_store_here: bool,
    ) -> Option<u32> {
        let (defining_block, definition) = self.units[value.id() as usize].defined_at?;
        let id = |block: u32| BlockId::new(block as usize);
        let is_fit = |block: u32| {
            let mut reads = value.units().flat_map(|unit| self.uses.from(unit, slot));
            program.blocks[block as usize].loop_depth
                <= program.blocks[defining_block as usize].loop_depth
                && reads.all(|read| self.dominators.dominates(id(block), id(read.block)))
        };
        if may_store_here && (self.block == defining_block || is_fit(self.block)) {
            return None;
        }
        let parent = |&block: &u32| Some(self.dominators.parent(id(block)).index() as u32);
        let dominators =
            std::iter::successors(parent(&self.block), parent).take(MOST_DOMINATORS_TRIED);
        let mut below_definition = dominators.take_while(|&block| block > defining_block);
        let block = below_definition.find(|&block| is_fit(block));
        Some(block.map_or(definition, |block| self.labels[block as usize]))
    }
}
