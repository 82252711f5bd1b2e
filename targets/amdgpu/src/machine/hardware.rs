//! What the passes need to know about a generation, as data.

use warpwave_amdgpu_isa::{Generation, Opcode};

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

pub(crate) struct Hardware {
    pub generation: Generation,
    pub mask: MaskOpcodes,
    /// The vector registers of one SIMD, which its waves share. AGPRs come out of the same file.
    pub vector_file: u32,
    pub vector_granule: u32,
    pub max_waves: u32,
    /// Over how many SIMDs a workgroup's waves are spread, without and with `+cumode`.
    simds_per_workgroup: [u32; 2],
    /// How many different SGPRs and literals one vector instruction may read.
    pub constant_bus: usize,
    /// `v_mad_u64_u32` writes half of its result before it has read its sources.
    pub wide_multiply_clobbers_early: bool,
    /// Two independent VOP2 instructions can share one issue slot.
    pub dual_issue: bool,
    /// There are `s_delay_alu` and `s_clause`.
    pub has_issue_hints: bool,
    /// A flat access completes in order with other accesses, on both of its counters.
    pub orders_flat_accesses: bool,
    /// How many instructions the scheduler tries to put between these results and their readers, to avoid a hazard.
    pub transcendental_delay: u8,
    pub comparison_delay: u8,
    /// A store counts in VS, not in VM.
    pub has_store_counter: bool,
}

const GFX11: Hardware = Hardware {
    generation: Generation::Gfx11,
    mask: WAVE32,
    vector_file: 1536,
    vector_granule: 24,
    max_waves: 16,
    simds_per_workgroup: [4, 2],
    constant_bus: 2,
    wide_multiply_clobbers_early: true,
    dual_issue: true,
    transcendental_delay: 6,
    comparison_delay: 0,
    has_issue_hints: true,
    orders_flat_accesses: true,
    has_store_counter: true,
};

const GFX942: Hardware = Hardware {
    generation: Generation::Gfx942,
    mask: WAVE64,
    vector_file: 512,
    vector_granule: 8,
    max_waves: 8,
    simds_per_workgroup: [4, 4],
    constant_bus: 1,
    wide_multiply_clobbers_early: false,
    dual_issue: false,
    transcendental_delay: 1,
    comparison_delay: 2,
    has_issue_hints: false,
    orders_flat_accesses: false,
    has_store_counter: false,
};

/// How many VGPRs, or AGPRs, an instruction can name.
pub(crate) const ADDRESSABLE_VECTORS: u32 = 256;

impl Hardware {
    pub const fn of(generation: Generation) -> &'static Self {
        match generation {
            Generation::Gfx11 => &GFX11,
            Generation::Gfx942 => &GFX942,
        }
    }

    /// The multiple of which a tuple's first register must be.
    pub(super) fn alignment(&self, bank: Bank, dwords: u8) -> u32 {
        match bank {
            Bank::Scalar => u32::from(dwords).next_power_of_two().min(4),
            Bank::Vector | Bank::Accumulator if dwords > 1 && self.generation.has_agprs() => 2,
            _ => 1,
        }
    }

    /// The most VGPRs and AGPRs together with which this many waves fit one SIMD.
    pub fn vector_budget(&self, waves: u32) -> u32 {
        let share = self.vector_file / waves.clamp(1, self.max_waves) / self.vector_granule
            * self.vector_granule;
        share.min(if self.generation.has_agprs() {
            2 * ADDRESSABLE_VECTORS
        } else {
            ADDRESSABLE_VECTORS
        })
    }

    /// How many waves fit one SIMD if each takes this many VGPRs and AGPRs together.
    pub fn occupancy(&self, vector_registers: u32) -> u32 {
        (self.vector_file
            / vector_registers
                .max(1)
                .next_multiple_of(self.vector_granule))
        .min(self.max_waves)
    }

    /// The waves that one SIMD must hold for a workgroup of this size to start at all.
    pub const fn waves_for_workgroup(&self, workgroup_size: u32, cu_mode: bool) -> u32 {
        workgroup_size
            .div_ceil(self.generation.wave_size())
            .div_ceil(self.simds_per_workgroup[cu_mode as usize])
    }

    /// The largest workgroup that can start if each wave takes this many VGPRs and AGPRs together.
    pub fn largest_workgroup(&self, vector_registers: u32, cu_mode: bool) -> u32 {
        let waves =
            self.occupancy(vector_registers) * self.simds_per_workgroup[usize::from(cu_mode)];
        waves * self.generation.wave_size()
    }
}
