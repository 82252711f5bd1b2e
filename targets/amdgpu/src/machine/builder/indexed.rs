//! Moves to and from the register of a tuple that a scalar index names.
//!
//! On every processor they are `v_movrels_b32` and `v_movreld_b32` here, with the whole tuple and the index as operands,
//! so that the passes see all that they may touch. `physical/indexed.rs` writes the real instructions.

use warpwave_amdgpu_isa::{Opcode, ValueType};

use super::Builder;
use crate::machine::ir::{File, Operand, Operation, Reg};

impl Builder {
    pub(crate) fn read_indexed(&mut self, tuple: Reg, index: Operand) -> Reg {
        let index = self.move_to(File::Scalar, index, ValueType::B32, 1);
        let result = self.new_reg(File::Vector, 1);
        self.program.push(
            Operation::Machine(Opcode::VMovrelsB32),
            &[result.into()],
            &[tuple.into(), index.into()],
        );
        result
    }

    /// A new tuple, in which one dword is replaced.
    pub(crate) fn write_indexed(&mut self, tuple: Reg, index: Operand, dword: Operand) -> Reg {
        let index = self.move_to(File::Scalar, index, ValueType::B32, 1);
        let dword = self.move_to(File::Vector, dword, ValueType::B32, 1);
        let (result, first) = (
            self.new_reg(File::Vector, tuple.dwords()),
            self.program.instructions.len(),
        );
        self.copy_tied(result, tuple.into(), ValueType::B32, false);
        self.program.push(
            Operation::Machine(Opcode::VMovreldB32),
            &[result.into()],
            &[dword.into(), index.into(), result.into()],
        );
        self.glue_from(first);
        result
    }
}
