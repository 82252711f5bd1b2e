//! RDNA4's rule for SGPRs: once the vector ALU has read a pair, a write to it needs a wait before the next read.

use warpwave_amdgpu_isa::{Flags, Opcode, Unit};

use crate::Fault;
use crate::amdgcn::step::{Span, Step};

const VCC: u128 = 3 << 106;

/// One bit for each SGPR up to VCC.
#[derive(Default)]
pub(super) struct ScalarReads {
    read_by_vector_alu: u128,
    written_by_scalar_alu: u128,
    written_by_vector_alu: u128,
}

fn bits<'a>(spans: impl Iterator<Item = &'a Span>) -> u128 {
    let registers = spans
        .filter(|span| span.is_scalar())
        .flat_map(|span| span.registers());
    registers
        .filter(|&register| register < 108)
        .fold(0, |set, register| set | 1 << register)
}

impl ScalarReads {
    pub(super) fn issue(&mut self, step: &Step) -> Result<(), Fault> {
        let (inst, unit) = (&step.operation.inst, step.operation.row.unit);
        let clear = |set: &mut u128, field: i32, registers: u128| {
            if inst.immediate & field == 0 {
                *set &= !registers;
            }
        };
        match unit {
            Unit::ScalarMemory | Unit::VectorMemory => {
                (self.written_by_scalar_alu, self.written_by_vector_alu) = (0, 0)
            }
            Unit::Control if inst.opcode == Opcode::SWaitcntDepctr => {
                clear(&mut self.written_by_scalar_alu, 1, u128::MAX);
                clear(&mut self.written_by_vector_alu, 1 << 1, VCC);
                clear(&mut self.written_by_vector_alu, 7 << 9, !VCC);
            }
            Unit::Lds => {}
            _ => return self.compute(step, unit.is_vector_alu()),
        }
        Ok(())
    }

    fn compute(&mut self, step: &Step, is_vector: bool) -> Result<(), Fault> {
        let read = bits(step.operations().flat_map(|operation| &operation.reads));
        if is_vector {
            self.read_by_vector_alu |=
                read | (read & (u128::MAX / 3)) << 1 | read >> 1 & (u128::MAX / 3);
        } else {
            // The scalar ALU waits for the vector ALU by itself.
            for group in [VCC, !VCC].into_iter().filter(|group| read & group != 0) {
                self.written_by_vector_alu &= !group;
            }
        }
        for (pending, field) in [
            (self.written_by_scalar_alu, "sa_sdst"),
            (self.written_by_vector_alu & VCC, "va_vcc"),
            (self.written_by_vector_alu, "va_sdst"),
        ] {
            if read & pending != 0 {
                return Err(Fault::undefined(format!(
                    "hazard: an SGPR that the vector ALU once read is read after a write; it needs s_wait_alu depctr_{field}(0)"
                )));
            }
        }
        if step.operation.row.has(Flags::JUMPS) {
            // A return address is long since written when the callee runs.
            return Ok(());
        }
        let written = bits(step.operation.writes.iter()) & self.read_by_vector_alu;
        // A write to VCC replaces the one before.
        self.written_by_scalar_alu &= !(written & VCC);
        self.written_by_vector_alu &= !(written & VCC);
        *if is_vector {
            &mut self.written_by_vector_alu
        } else {
            &mut self.written_by_scalar_alu
        } |= written;
        Ok(())
    }
}
