//! Lane masks that are computed in a divergent loop and read after it.
//!
//! An iteration overwrites the bits of lanes that have already left, so such a mask is accumulated in a variable, which
//! the readers after the loop get instead.

use rustc_hash::FxHashMap;

use super::plan::{NONE, Plan};
use crate::machine::builder::{Builder, Condition};
use crate::machine::ir::{File, Operand, Reg, Unit};

pub(super) struct EscapingMask {
    pub mask: Reg,
    pub accumulated: Reg,
    pub defining_node: u32,
    /// The preheader of the outermost divergent loop that it leaves.
    pub preheader: u32,
}

struct Search<'a> {
    plan: &'a Plan,
    /// By a mask's first unit: its node, and its index in `escaping`.
    defined_in_loops: FxHashMap<u32, (u32, u32)>,
    escaping: Vec<EscapingMask>,
}

/// Redirects the readers, and returns the masks in no particular order.
pub(super) fn redirect(builder: &mut Builder, plan: &Plan) -> Vec<EscapingMask> {
    if !plan.loops.iter().any(|extent| extent.divergent) {
        return Vec::new();
    }
    let mut search = Search {
        plan,
        defined_in_loops: FxHashMap::default(),
        escaping: Vec::new(),
    };
    let Builder {
        program,
        blocks,
        layout,
        parameters,
        arguments,
        ..
    } = builder;
    let units = &mut program.units;
    for (block, &node) in layout.iter().zip(&plan.node_of_block) {
        let block = &mut blocks[block.0 as usize];
        block
            .parameters(parameters)
            .iter()
            .for_each(|&parameter| search.define(parameter, node));
        for instruction in &program.instructions
            [block.instructions.start as usize..block.instructions.end as usize]
        {
            let operands = &mut program.operands[instruction.first_operand as usize..];
            let (definitions, uses) = operands.split_at_mut(instruction.definitions as usize);
            uses[..instruction.uses as usize]
                .iter_mut()
                .for_each(|operand| search.read_operand(operand, node, units));
            definitions
                .iter()
                .filter_map(Operand::reg)
                .for_each(|reg| search.define(reg, node));
        }
        for edge in block.edges.iter().flatten() {
            let arguments =
                &mut arguments[edge.arguments.start as usize..edge.arguments.end as usize];
            arguments
                .iter_mut()
                .for_each(|operand| search.read_operand(operand, node, units));
        }
        match &mut block.condition {
            Some(Condition::Divergent(mask) | Condition::UniformMask(mask)) => {
                search.read(mask, node, units)
            }
            Some(Condition::Scalar(_, sources)) => {
                sources
                    .iter_mut()
                    .for_each(|operand| search.read_operand(operand, node, units));
            }
            None => {}
        }
    }
    search.escaping
}

impl Search<'_> {
    fn define(&mut self, reg: Reg, node: u32) {
        if reg.file() == File::LaneMask && self.plan.node(node).enclosing_loop != NONE {
            self.defined_in_loops.insert(reg.id(), (node, NONE));
        }
    }

    fn read_operand(&mut self, operand: &mut Operand, node: u32, units: &mut Vec<Unit>) {
        if let Operand::Reg(reg) = operand {
            self.read(reg, node, units);
        }
    }

    fn read(&mut self, reg: &mut Reg, node: u32, units: &mut Vec<Unit>) {
        if reg.file() != File::LaneMask {
            return;
        }
        let Unit { offset, dwords, .. } = units[reg.id() as usize];
        let mask = Reg::new(File::LaneMask, reg.id() - u32::from(offset), dwords.into());
        let Some((defining_node, index)) = self.defined_in_loops.get_mut(&mask.id()) else {
            return;
        };
        let (mut left, mut preheader) = (self.plan.node(*defining_node).enclosing_loop, NONE);
        while let Some(extent) = self
            .plan
            .loops
            .get(left as usize)
            .filter(|extent| extent.latch < node)
        {
            preheader = if extent.divergent {
                extent.preheader
            } else {
                preheader
            };
            left = extent.parent;
        }
        if preheader == NONE {
            return;
        }
        if *index == NONE {
            *index = self.escaping.len() as u32;
            let accumulated = Reg::new(File::LaneMask, units.len() as u32, mask.dwords());
            for unit in mask.units() {
                units.push(Unit {
                    is_variable: true,
                    ..units[unit as usize]
                });
            }
            self.escaping.push(EscapingMask {
                mask,
                accumulated,
                defining_node: *defining_node,
                preheader,
            });
        }
        let escaping = &mut self.escaping[*index as usize];
        escaping.preheader = escaping.preheader.min(preheader);
        *reg = escaping.accumulated.part(offset.into(), reg.dwords());
    }
}
