//! Computes cheap values again in each block that reads them, where that frees registers.
//!
//! A tiled loop has many addresses that are one operation away from a common base, such as `base ^ 16` and
//! `base ^ 32`. Such a *family* can live in the base's register alone. Constants need no pass: the spiller drops them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::{self as isa, Extension};

use super::Liveness;
use crate::machine::ir::{Bank, File, Flags, Instruction, Operand, Operation, Program, Reg};

/// A value that could be computed again.
struct Recipe {
    instruction: Instruction,
    block: u32,
    /// Its only vector source.
    base: u32,
    /// How often it would be, and the last block that was counted.
    cost: u64,
    counted_block: u32,
    is_read_in_own_block: bool,
}

/// Tries to lower the highest VGPR pressure to `limit`. Returns whether anything changed.
pub(super) fn lower_peak(program: &mut Program, liveness: &Liveness, limit: i32) -> bool {
    let mut pressure = Vec::new();
    liveness.pressure(program, &mut pressure);
    let heat = |&(slot, live): &(u32, i32)| {
        (
            live,
            program.blocks[liveness.block_of(slot) as usize].loop_depth,
        )
    };
    let by_slot =
        (0..program.instructions.len() as u32).zip(pressure.iter().map(|live| live[Bank::Vector]));
    let Some((peak, live)) = by_slot.max_by_key(heat) else {
        return false;
    };
    let mut recipes = find_recipes(program, liveness, peak);
    let mut families = BTreeMap::<u32, Vec<(u64, u32)>>::new();
    for (&unit, recipe) in &recipes {
        families
            .entry(recipe.base)
            .or_default()
            .push((recipe.cost, unit));
    }
    // A base stays in its register.
    for (base, members) in &mut families {
        recipes.remove(base);
        members.sort_unstable();
    }
    families
        .values_mut()
        .for_each(|members| members.retain(|(_, unit)| recipes.contains_key(unit)));
    let mut families: Vec<_> = families.into_iter().collect();
    families.sort_by_key(|(_, members)| (members.first().map(|&(cost, _)| cost), !members.len()));
    let mut excess = live - limit;
    let mut chosen = FxHashMap::default();
    for (base, members) in families {
        let price = usize::from(!liveness.is_live(base, peak));
        if excess > 0 && members.len() > price {
            let taken = members.len().min(excess as usize + price);
            chosen.extend(
                members[..taken]
                    .iter()
                    .filter_map(|(_, unit)| recipes.remove_entry(unit)),
            );
            excess -= (taken - price) as i32;
        }
    }
    if !chosen.is_empty() {
        recompute(program, &chosen);
    }
    !chosen.is_empty()
}

/// The recipes of the values that are live at `peak`, and come from another block.
fn find_recipes(program: &Program, liveness: &Liveness, peak: u32) -> FxHashMap<u32, Recipe> {
    let mut recipes = FxHashMap::<u32, Recipe>::default();
    for (extent, block) in program.blocks.iter().zip(0..) {
        for slot in extent.start..extent.end {
            let instruction = program.instructions[slot as usize];
            for unit in program
                .operands_of(&instruction)
                .1
                .iter()
                .flat_map(|source| source.virtual_units())
            {
                let Some(recipe) = recipes.get_mut(&(unit as u32)) else {
                    continue;
                };
                recipe.is_read_in_own_block |= block == recipe.block;
                if std::mem::replace(&mut recipe.counted_block, block) != block {
                    recipe.cost += extent.frequency();
                }
            }
            // After a loop, a scalar of the loop no longer has the value with which each lane left.
            if extent.loop_depth == 0
                && extent.end <= peak
                && let Some((unit, base)) = cheap_result(program, slot)
                && liveness.is_live(unit, peak)
            {
                let recipe = Recipe {
                    instruction,
                    block,
                    base,
                    cost: 0,
                    counted_block: block,
                    is_read_in_own_block: false,
                };
                recipes.insert(unit, recipe);
            }
        }
    }
    recipes
}

/// The result and the base of a plain integer instruction that has one dword of each.
fn cheap_result(program: &Program, slot: u32) -> Option<(u32, u32)> {
    let instruction = &program.instructions[slot as usize];
    let Operation::Machine(opcode) = instruction.operation else {
        return None;
    };
    let row = opcode.row();
    let is_plain = row.unit == isa::Unit::VectorAlu
        && instruction.flags.is_empty()
        && !program.instructions[slot as usize + 1]
            .flags
            .contains(Flags::GLUED)
        && instruction.controls.extension == Extension::None
        && !row.has(isa::Flags::CROSS_LANE)
        && row
            .defs()
            .iter()
            .chain(row.sources())
            .all(|spec| !spec.ty.is_float());
    let (&[Operand::Reg(result)], sources) = program.operands_of(instruction) else {
        return None;
    };
    let is_single =
        |reg: Reg| !reg.is_physical() && reg.dwords() == 1 && !program.unit(reg.id()).is_variable;
    let is_steady = |source: &Operand| match *source {
        Operand::Reg(reg) => is_single(reg) && matches!(reg.file(), File::Scalar | File::Vector),
        Operand::Fixed(fixed) => fixed.is_constant(),
        Operand::Undefined => false,
    };
    let mut vectors = sources
        .iter()
        .filter_map(Operand::reg)
        .filter(|reg| reg.file() == File::Vector);
    let base = vectors.next()?;
    let is_cheap = is_plain
        && is_single(result)
        && result.file() == File::Vector
        && sources.iter().all(is_steady);
    (is_cheap && vectors.all(|other| other == base)).then_some((result.id(), base.id()))
}

fn recompute(program: &mut Program, recipes: &FxHashMap<u32, Recipe>) {
    // By unit: the block in which it was last computed, and its name there.
    let mut names: FxHashMap<u32, (u32, Reg)> = FxHashMap::default();
    let mut blocks_begun = 0;
    program.rewrite(|program, old, slot| {
        let instruction = old[slot as usize];
        blocks_begun += u32::from(instruction.operation == Operation::Label);
        let block = blocks_begun - 1;
        let recipe_of = |operand: &Operand| {
            operand
                .reg()
                .and_then(|reg| recipes.get_key_value(&reg.id()))
        };
        let result = program.operands_of(&instruction).0.first();
        if result
            .and_then(recipe_of)
            .is_some_and(|(_, recipe)| !recipe.is_read_in_own_block)
        {
            return;
        }
        for index in 0..instruction.uses as usize {
            let source = &program.operands_of(&instruction).1[index];
            let Some((&unit, recipe)) =
                recipe_of(source).filter(|(_, recipe)| recipe.block != block)
            else {
                continue;
            };
            let known = names
                .get(&unit)
                .filter(|&&(named_in, _)| named_in == block)
                .map(|&(_, name)| name);
            let name = known.unwrap_or_else(|| {
                let name = program.new_reg(File::Vector, 1);
                let sources = program.operands_of(&recipe.instruction).1.to_vec();
                program
                    .push(recipe.instruction.operation, &[name.into()], &sources)
                    .controls = recipe.instruction.controls;
                name
            });
            names.insert(unit, (block, name));
            program.operands_of_mut(&instruction).1[index] = name.into();
        }
        program.instructions.push(instruction);
    });
}
