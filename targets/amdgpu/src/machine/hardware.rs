//! What follows from a [`Subtarget`] in the terms of the machine passes.

use warpwave_amdgpu_isa::{Opcode, Subtarget};

use super::ir::Bank;

/// The scalar opcodes that work on a whole lane mask.
pub(crate) struct MaskOpcodes {
    pub mov: Opcode,
    pub and: Opcode,
    pub or: Opcode,
    pub xor: Opcode,
    pub and_not: Opcode,
    pub or_not: Opcode,
    pub select: Opcode,
    pub and_save_exec: Opcode,
    pub or_save_exec: Opcode,
    /// Saves EXEC, then clears the source's lanes in it.
    pub and_not_save_exec: Opcode,
}

const WAVE32: MaskOpcodes = MaskOpcodes {
    mov: Opcode::SMovB32,
    and: Opcode::SAndB32,
    or: Opcode::SOrB32,
    xor: Opcode::SXorB32,
    and_not: Opcode::SAndNot1B32,
    or_not: Opcode::SOrNot1B32,
    select: Opcode::SCselectB32,
    and_save_exec: Opcode::SAndSaveexecB32,
    or_save_exec: Opcode::SOrSaveexecB32,
    and_not_save_exec: Opcode::SAndNot0SaveexecB32,
};

const WAVE64: MaskOpcodes = MaskOpcodes {
    mov: Opcode::SMovB64,
    and: Opcode::SAndB64,
    or: Opcode::SOrB64,
    xor: Opcode::SXorB64,
    and_not: Opcode::SAndNot1B64,
    or_not: Opcode::SOrNot1B64,
    select: Opcode::SCselectB64,
    and_save_exec: Opcode::SAndSaveexecB64,
    or_save_exec: Opcode::SOrSaveexecB64,
    and_not_save_exec: Opcode::SAndNot0SaveexecB64,
};

pub(crate) trait Hardware {
    fn mask(self) -> &'static MaskOpcodes;

    /// The multiple of which a tuple's first register must be.
    fn alignment(self, bank: Bank, dwords: u8) -> u32;
}

impl Hardware for Subtarget {
    fn mask(self) -> &'static MaskOpcodes {
        if self.wave_size() == 32 {
            &WAVE32
        } else {
            &WAVE64
        }
    }

    fn alignment(self, bank: Bank, dwords: u8) -> u32 {
        match bank {
            Bank::Scalar => u32::from(dwords).next_power_of_two().min(4),
            Bank::Vector | Bank::Accumulator if dwords > 1 && self.has_agprs() => 2,
            _ => 1,
        }
    }
}
