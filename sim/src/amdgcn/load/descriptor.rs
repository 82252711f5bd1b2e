//! The 64 bytes from which the command processor sets up a kernel's waves.

use warpwave_amdgpu_isa::{Feature, Subtarget};

use crate::Fault;

pub(in crate::amdgcn) const DESCRIPTOR_BYTES: usize = 64;

/// On CDNA, VCC, FLAT_SCRATCH and XNACK_MASK take the last SGPRs of the allocation.
const RESERVED_SGPRS: u32 = 6;

#[derive(Clone, Debug)]
pub(in crate::amdgcn) struct Descriptor {
    pub(in crate::amdgcn) lds_bytes: u32,
    /// For each lane.
    pub(in crate::amdgcn) scratch_bytes: u32,
    pub(in crate::amdgcn) has_scratch: bool,
    pub(in crate::amdgcn) has_dynamic_stack: bool,
    /// From the descriptor to the first instruction.
    pub(in crate::amdgcn) entry_offset: i64,
    pub(in crate::amdgcn) sgprs: u32,
    pub(in crate::amdgcn) vgprs: u32,
    pub(in crate::amdgcn) agprs: u32,
    /// How many of its waves fit where one workgroup runs: on a compute unit, or on RDNA a pair of them.
    pub(in crate::amdgcn) most_waves: u32,
    /// The first value of the MODE register.
    pub(in crate::amdgcn) mode: u32,
    /// One bit for each optional user SGPR value, in the order in which they are passed.
    pub(in crate::amdgcn) user_values: u32,
    pub(in crate::amdgcn) user_sgprs: u32,
    /// The first dword and the number of dwords of the arguments that arrive in SGPRs.
    pub(in crate::amdgcn) preload: (u32, u32),
    /// One bit each for the workgroup's x, y and z, and for its information word.
    pub(in crate::amdgcn) system_values: u32,
    /// How many of a thread's x, y and z arrive in VGPRs.
    pub(in crate::amdgcn) thread_dimensions: u32,
}

impl Descriptor {
    pub(in crate::amdgcn) fn parse(
        bytes: &[u8; DESCRIPTOR_BYTES],
        subtarget: Subtarget,
    ) -> Result<Self, Fault> {
        let word = |offset: usize| u32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
        let (rsrc3, rsrc1, rsrc2, properties) = (word(44), word(48), word(52), word(56));
        let is_wave32 = properties >> 10 & 1 != 0;
        if is_wave32 != (subtarget.wave_size() == 32) {
            return Err(Fault::unsupported(format!(
                "only wave{} runs on {}",
                subtarget.wave_size(),
                subtarget.name
            )));
        }
        let vector_registers = ((rsrc1 & 63) + 1) * 8;
        let sgprs = if subtarget.has(Feature::COUNTED_SGPRS) {
            // On CDNA2 they take room only if the kernel uses them, which the descriptor does not say.
            let reserved = if subtarget.has(Feature::FLAT_SCRATCH_SGPRS) {
                0
            } else {
                RESERVED_SGPRS
            };
            (((rsrc1 >> 6 & 15) + 1) * 8).next_multiple_of(16) - reserved
        } else {
            subtarget.sgpr_count()
        };
        let vgprs = if subtarget.has_agprs() {
            ((rsrc3 & 63) + 1) * 4
        } else {
            256
        };
        let (clamps_nan, is_ieee) = if subtarget.has(Feature::IEEE_MODE) {
            (rsrc1 >> 21 & 1, rsrc1 >> 23 & 1)
        } else {
            (1, 0)
        };
        let cu_mode = rsrc1 >> 29 & 1 == 0;
        let descriptor = Self {
            most_waves: subtarget.largest_workgroup(vector_registers, cu_mode)
                / subtarget.wave_size(),
            lds_bytes: word(0),
            scratch_bytes: word(4),
            has_scratch: rsrc2 & 1 != 0,
            has_dynamic_stack: properties >> 11 & 1 != 0,
            entry_offset: i64::from(word(16)) | i64::from(word(20)) << 32,
            sgprs,
            vgprs: vgprs.min(vector_registers),
            agprs: if subtarget.has_agprs() {
                vector_registers.saturating_sub(vgprs).min(256)
            } else {
                0
            },
            mode: rsrc1 >> 12 & 0xff | clamps_nan << 8 | is_ieee << 9,
            user_values: properties & 0x7f,
            user_sgprs: rsrc2 >> 1 & 31,
            preload: (properties >> 23, properties >> 16 & 0x7f),
            system_values: rsrc2 >> 7 & 15,
            thread_dimensions: ((rsrc2 >> 11 & 3) + 1).min(3),
        };
        if subtarget.has(Feature::INPUT_SGPR_BUG)
            && descriptor.user_sgprs + descriptor.system_values.count_ones() < 16
        {
            return Err(Fault::undefined(format!(
                "{} starts a wave32 kernel reliably only with 16 or more user and system SGPRs",
                subtarget.name
            )));
        }
        Ok(descriptor)
    }
}
