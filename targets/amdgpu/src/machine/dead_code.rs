//! Drops the instructions whose results nobody reads, which selection leaves behind when it folds an operand.
//!
//! One backward pass sees every reader before its producer, since only block parameters go round loops.

use warpwave_amdgpu_isa as isa;

use super::builder::{Builder, Condition, SourceBlock};
use super::ir::{Flags, Instruction, MemoryOrder, Operand, Operation, Program};

#[derive(Default)]
pub(super) struct DeadCode {
    /// By unit.
    is_read: Vec<bool>,
}

impl DeadCode {
    pub(super) fn remove(&mut self, builder: &mut Builder) {
        self.is_read.clear();
        self.is_read.resize(builder.program.units.len(), false);
        for block in builder.layout.iter().rev() {
            let block = &mut builder.blocks[block.0 as usize];
            self.read_at_exit(block, &builder.arguments);
            block.instructions.start = self.sweep(&mut builder.program, block);
        }
        builder
            .inputs
            .retain(|&(reg, _)| self.is_any_read(reg.into()));
    }

    fn read_at_exit(&mut self, block: &SourceBlock, arguments: &[Operand]) {
        for edge in block.edges.iter().flatten() {
            self.read(&arguments[edge.arguments.start as usize..edge.arguments.end as usize]);
        }
        match block.condition {
            Some(Condition::Scalar(_, sources)) => self.read(&sources),
            Some(Condition::UniformMask(mask) | Condition::Divergent(mask)) => {
                self.read(&[mask.into()])
            }
            None => {}
        }
    }

    /// Moves what is needed to the end of the block, and returns where that starts.
    fn sweep(&mut self, program: &mut Program, block: &SourceBlock) -> u32 {
        let mut first_kept = block.instructions.end;
        let mut is_held_by_next = false;
        for index in block.instructions.clone().rev() {
            let instruction = program.instructions[index as usize];
            if !is_held_by_next || only_reads_scc(&instruction) {
                let results = program.operands_of(&instruction).0;
                let is_read = results.iter().any(|&result| self.is_any_read(result));
                if !is_read && !has_effects(&instruction) {
                    continue;
                }
                if instruction.operation == Operation::Copy {
                    self.prune_copy(program, &instruction);
                }
            }
            is_held_by_next = instruction.flags.contains(Flags::GLUED);
            self.read(program.operands_of(&instruction).1);
            first_kept -= 1;
            program.instructions[first_kept as usize] = instruction;
        }
        first_kept
    }

    /// Lets a copy leave undefined the dwords that nobody reads.
    fn prune_copy(&self, program: &mut Program, copy: &Instruction) {
        let (results, sources) = program.operands_of_mut(copy);
        for (result, source) in results.iter().zip(sources) {
            if self.is_read[result.virtual_units()].contains(&false) {
                *source = Operand::Undefined;
            }
        }
    }

    fn is_any_read(&self, operand: Operand) -> bool {
        self.is_read[operand.virtual_units()].contains(&true)
    }

    fn read(&mut self, operands: &[Operand]) {
        for unit in operands.iter().flat_map(|operand| operand.virtual_units()) {
            self.is_read[unit] = true;
        }
    }
}

/// Such a link may leave a glued chain, whose next instruction then reads the same SCC.
fn only_reads_scc(instruction: &Instruction) -> bool {
    use isa::Opcode::{SCselectB32, SCselectB64};
    matches!(
        instruction.operation,
        Operation::Machine(SCselectB32 | SCselectB64)
    ) && instruction.flags.contains(Flags::GLUED)
}

fn has_effects(instruction: &Instruction) -> bool {
    instruction.flags.contains(Flags::BARRIER)
        || instruction.controls.memory == MemoryOrder::Ordered
        || match instruction.operation {
            Operation::Machine(opcode) => opcode.row().has(isa::Flags::WRITES_MEMORY),
            operation => matches!(operation, Operation::Request(_)),
        }
}
