//! Keeps the amount of a 64-bit shift out of the last VGPR that a wave may have, where CDNA2 misreads it.

use warpwave_amdgpu_isa::{ADDRESSABLE_VECTORS, Feature, Inst, Opcode, Operand};

use super::emit::Emitter;
use super::listing::LineKind;
use crate::machine::ir::Bank;

impl Emitter<'_> {
    pub(super) fn push_wide_shift(&mut self, mut inst: Inst) {
        let ([amount, value, ..], result) = (inst.sources, inst.defs[0]);
        let may_be_last = |number: u32| {
            number.is_multiple_of(self.subtarget.vector_granule)
                && (number == ADDRESSABLE_VECTORS
                    || !self.allocation.used[Bank::Vector as usize].contains(number))
        };
        let number = match amount {
            Operand::Vgpr(number)
                if self.subtarget.has(Feature::WIDE_SHIFT_BUG)
                    && may_be_last(u32::from(number) + 1) =>
            {
                number
            }
            _ => return self.push_line(inst, LineKind::Plain),
        };
        if result != value {
            // Pairs start at even registers, so the result's first is neither the last nor a part of the value.
            self.push(Opcode::VMovB32, &[result], &[amount]);
            inst.sources[0] = result;
            return self.push_line(inst, LineKind::Plain);
        }
        // The amount's pair changes places with a low one for the time of the shift.
        let own = Operand::Vgpr(number - 1);
        let low = Operand::Vgpr(if result == Operand::Vgpr(0) { 2 } else { 0 });
        inst.sources[0] = low.offset(1);
        if result == own {
            (inst.defs[0], inst.sources[1]) = (low, low);
        }
        let exchange = |emitter: &mut Self| {
            for half in u8::from(result != own)..2 {
                emitter.push(Opcode::VSwapB32, &[low.offset(half)], &[own.offset(half)]);
            }
        };
        exchange(self);
        self.push_line(inst, LineKind::Plain);
        exchange(self);
    }
}
