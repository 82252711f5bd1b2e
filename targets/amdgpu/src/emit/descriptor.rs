//! The kernel descriptor: the 64 bytes from which the hardware sets up a kernel's waves.

use warpwave_amdgpu_isa::{Feature, Subtarget};
use warpwave_core::ir::Function;
use warpwave_core::{Error, Result};

use super::usage::Usage;
use crate::abi::{self, FunctionPlan, Inputs, hidden};
use crate::machine::Code;

pub(super) const DESCRIPTOR_BYTES: usize = 64;
/// Where the distance from the descriptor to the code lies.
pub(super) const ENTRY_OFFSET: u64 = 16;

// The descriptor's dwords, by index.
const LDS_SIZE: usize = 0;
const SCRATCH_SIZE: usize = 1;
const ARGUMENT_SIZE: usize = 2;
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

const KEEP_DENORMALS: u32 = 3;
const REGISTER_GRANULE: u32 = 8;
const CACHE_LINE_WORDS: usize = 32;

pub(super) struct Descriptor {
    subtarget: Subtarget,
    pub usage: Usage,
    pub argument_bytes: u32,
    pub max_workgroup_size: u32,
    prefetched_lines: u32,
}

/// One `.amdhsa_` directive and the bits that it sets.
pub(super) struct Field {
    pub directive: &'static str,
    pub value: u32,
    dword: usize,
    bits: u32,
}

fn field(directive: &'static str, value: impl Into<u32>, dword: usize, shift: u32) -> Field {
    let value = value.into();
    Field {
        directive,
        value,
        dword,
        bits: value << shift,
    }
}

impl Descriptor {
    pub(super) fn new(
        subtarget: Subtarget,
        function: &Function,
        plan: &FunctionPlan,
        mut usage: Usage,
        code: &Code,
    ) -> Result<Descriptor> {
        let cu_mode = plan.features.cu_mode;
        let workgroup_size = abi::max_workgroup_size(function);
        if usage.leaves_file {
            let budget =
                subtarget.vector_budget(subtarget.waves_for_workgroup(workgroup_size, cu_mode));
            usage.allow_for_any_callee(subtarget, budget);
        }
        usage.sgprs = usage.sgprs.max(plan.input_sgprs());
        let has_separate_ids = subtarget.has(Feature::SEPARATE_WORKITEM_IDS);
        usage.vgprs = usage
            .vgprs
            .max(1 + u32::from(has_separate_ids) * plan.inputs.last_workitem_axis());
        let most_scratch = subtarget.lane_scratch_bytes();
        if usage.stack_bytes > most_scratch {
            let cause = format!(
                "{} bytes of stack for each thread are needed, and {most_scratch} are possible",
                usage.stack_bytes
            );
            return Err(Error::limit(cause));
        }
        let arguments = &plan.arguments;
        let has_hidden = plan.inputs.contains(Inputs::HIDDEN_ARGUMENTS);
        let argument_bytes = if has_hidden {
            arguments.hidden_offset() + hidden::BYTES
        } else {
            arguments.explicit_bytes.next_multiple_of(4)
        };
        let prefetched_lines = code.words.len().div_ceil(CACHE_LINE_WORDS).min(63) as u32;
        let mut descriptor = Descriptor {
            subtarget,
            usage,
            argument_bytes,
            max_workgroup_size: workgroup_size,
            prefetched_lines,
        };
        // Inline assembly can name registers beyond the limit, and callees can need different kinds.
        let registers = descriptor.total_vgprs();
        let possible = subtarget.largest_workgroup(registers, cu_mode);
        if possible < workgroup_size && abi::stated_workgroup_size(function).is_some() {
            return Err(Error::limit(format!(
                "with {registers} vector registers a workgroup can have {possible} threads, and not {workgroup_size}"
            )));
        }
        descriptor.max_workgroup_size = workgroup_size.min(possible);
        Ok(descriptor)
    }

    /// With the registers that the hardware keeps after the kernel's own.
    pub(super) fn total_sgprs(&self) -> u32 {
        let pairs = if self.subtarget.has(Feature::COUNTED_SGPRS) {
            3
        } else {
            u32::from(self.usage.uses_vcc)
        };
        self.usage.sgprs + 2 * pairs
    }

    /// AGPRs follow the VGPRs in one file.
    fn first_agpr(&self) -> u32 {
        self.usage.vgprs.next_multiple_of(4)
    }

    pub(super) fn total_vgprs(&self) -> u32 {
        if self.usage.agprs == 0 {
            self.usage.vgprs
        } else {
            self.first_agpr() + self.usage.agprs
        }
    }

    pub(super) fn for_each_field(&self, plan: &FunctionPlan, visit: impl FnMut(Field)) {
        let Descriptor {
            usage, subtarget, ..
        } = *self;
        let has = |input| plan.inputs.contains(input);
        let denormal_mode = |flushes: bool| if flushes { 0 } else { KEEP_DENORMALS };
        let granules = |registers: u32| registers.div_ceil(REGISTER_GRANULE).max(1) - 1;
        let sgpr_granules = if subtarget.has(Feature::COUNTED_SGPRS) {
            granules(self.total_sgprs())
        } else {
            0
        };
        let scratch_directive = if subtarget.has(Feature::BUFFER_SCRATCH) {
            "system_sgpr_private_segment_wavefront_offset"
        } else {
            "enable_private_segment"
        };
        let common = [
            field("group_segment_fixed_size", plan.lds_bytes, LDS_SIZE, 0),
            field(
                "private_segment_fixed_size",
                usage.stack_bytes,
                SCRATCH_SIZE,
                0,
            ),
            field("kernarg_size", self.argument_bytes, ARGUMENT_SIZE, 0),
            field("user_sgpr_count", plan.user_sgprs(), RSRC2, 1),
            field(
                "user_sgpr_dispatch_ptr",
                has(Inputs::DISPATCH_POINTER),
                PROPERTIES,
                1,
            ),
            field(
                "user_sgpr_queue_ptr",
                has(Inputs::QUEUE_POINTER),
                PROPERTIES,
                2,
            ),
            field(
                "user_sgpr_kernarg_segment_ptr",
                has(Inputs::KERNARG_POINTER),
                PROPERTIES,
                3,
            ),
            field(
                "user_sgpr_dispatch_id",
                has(Inputs::DISPATCH_ID),
                PROPERTIES,
                4,
            ),
            field(
                "uses_dynamic_stack",
                usage.has_dynamic_stack,
                PROPERTIES,
                11,
            ),
            field(
                scratch_directive,
                usage.has_dynamic_stack || usage.stack_bytes != 0,
                RSRC2,
                0,
            ),
            field(
                "system_sgpr_workgroup_id_x",
                has(Inputs::WORKGROUP_X),
                RSRC2,
                7,
            ),
            field(
                "system_sgpr_workgroup_id_y",
                has(Inputs::WORKGROUP_Y),
                RSRC2,
                8,
            ),
            field(
                "system_sgpr_workgroup_id_z",
                has(Inputs::WORKGROUP_Z),
                RSRC2,
                9,
            ),
            field(
                "system_vgpr_workitem_id",
                plan.inputs.last_workitem_axis(),
                RSRC2,
                11,
            ),
            Field {
                directive: "next_free_vgpr",
                value: self.total_vgprs(),
                dword: RSRC1,
                bits: granules(self.total_vgprs()),
            },
            Field {
                directive: "next_free_sgpr",
                value: usage.sgprs,
                dword: RSRC1,
                bits: sgpr_granules << 6,
            },
            Field {
                directive: "reserve_vcc",
                value: usage.uses_vcc.into(),
                dword: RSRC1,
                bits: 0,
            },
            field(
                "float_denorm_mode_32",
                denormal_mode(plan.denormals.flush_f32),
                RSRC1,
                16,
            ),
            field(
                "float_denorm_mode_16_64",
                denormal_mode(plan.denormals.flush_other),
                RSRC1,
                18,
            ),
        ];
        let modes = [
            field("dx10_clamp", !plan.clamp_keeps_nans, RSRC1, 21),
            field("ieee_mode", !plan.leaves_ieee_mode, RSRC1, 23),
        ];
        let modes = modes
            .into_iter()
            .filter(|_| subtarget.has(Feature::IEEE_MODE));
        let rdna = [
            field("wavefront_size32", true, PROPERTIES, 10),
            field(
                "workgroup_processor_mode",
                !plan.features.cu_mode,
                RSRC1,
                29,
            ),
            field("memory_ordered", true, RSRC1, 30),
            field("forward_progress", true, RSRC1, 31),
        ];
        let prefetch = subtarget
            .has(Feature::CODE_PREFETCH)
            .then(|| field("inst_pref_size", self.prefetched_lines, RSRC3, 4));
        let scratch = [
            field(
                "user_sgpr_private_segment_buffer",
                has(Inputs::SCRATCH_RESOURCE),
                PROPERTIES,
                0,
            ),
            field(
                "user_sgpr_flat_scratch_init",
                has(Inputs::FLAT_SCRATCH),
                PROPERTIES,
                5,
            ),
        ];
        let scratch = scratch
            .into_iter()
            .filter(|_| subtarget.has(Feature::BUFFER_SCRATCH));
        let cdna = [
            field(
                "user_sgpr_kernarg_preload_length",
                plan.arguments.preloaded_dwords,
                PROPERTIES,
                16,
            ),
            Field {
                directive: "accum_offset",
                value: self.first_agpr(),
                dword: RSRC3,
                bits: self.first_agpr() / 4 - 1,
            },
        ];
        let rdna = rdna
            .into_iter()
            .filter(|_| subtarget.has(Feature::WORKGROUP_PROCESSORS));
        common
            .into_iter()
            .chain(modes)
            .chain(rdna)
            .chain(prefetch)
            .chain(scratch)
            .chain(cdna.into_iter().filter(|_| subtarget.has_agprs()))
            .for_each(visit);
    }

    /// The bytes, with zero for the distance to the code.
    pub(super) fn bytes(&self, plan: &FunctionPlan) -> impl Iterator<Item = u8> + use<> {
        let mut dwords = [0; DESCRIPTOR_BYTES / 4];
        self.for_each_field(plan, |field| dwords[field.dword] |= field.bits);
        dwords.into_iter().flat_map(u32::to_le_bytes)
    }
}
