//! Every fact about a processor, one row each.

use bitflags::bitflags;
use strum::{EnumCount, EnumIter};

/// Processors that share encodings. It has no `PartialEq`, so that a new family cannot slip through a comparison.
#[derive(Clone, Copy, Debug, EnumCount, EnumIter)]
pub enum Family {
    /// RDNA3 and RDNA3.5.
    Gfx11,
    /// CDNA3.
    Gfx942,
}

bitflags! {
    /// What a processor has, and the faults that code for it must work around.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Feature: u64 {
        /// Accumulation registers. Where they exist, every vector tuple starts at an even register.
        const AGPRS = 1;
        /// 16-bit operands name half a VGPR (`v1.l`, `v1.h`), and a 16-bit result keeps the other half.
        const HALF_REGISTERS = 1 << 1;
        /// The scalar operand `null`.
        const NULL_REGISTER = 1 << 2;
        /// VOP3 and VOP3P instructions may carry a literal.
        const LONG_LITERALS = 1 << 3;
        const SDWA = 1 << 4;
        /// DPP's shifts and broadcasts across rows.
        const WAVE_DPP = 1 << 5;
        /// DPP8, `row_share`, `row_xmask` and the reading of inactive lanes.
        const DPP8 = 1 << 6;
        /// DPP on VOP3 instructions.
        const LONG_DPP = 1 << 7;
        /// `v_cmpx` writes EXEC and no other register.
        const EXEC_ONLY_COMPARES = 1 << 8;
        /// Two independent VOP2 instructions can share one issue slot.
        const DUAL_ISSUE = 1 << 9;
        /// `s_delay_alu` and `s_clause`.
        const ISSUE_HINTS = 1 << 10;
        /// A store counts in VS, not in VM.
        const STORE_COUNTER = 1 << 11;
        /// A flat access completes in order with other accesses, on both of its counters.
        const ORDERED_FLAT = 1 << 12;
        /// A workgroup runs on a pair of compute units, unless `+cumode` keeps it to one.
        const WORKGROUP_PROCESSORS = 1 << 13;
        /// A wave gets as many SGPRs as its descriptor asks for, with VCC and two other pairs after them.
        const COUNTED_SGPRS = 1 << 14;
        /// A buffer resource chooses how its range is checked.
        const BUFFER_RANGE_MODES = 1 << 15;
        /// A page fault can replay memory instructions.
        const XNACK = 1 << 16;
        /// Registers may have ECC, with which a load of one half clears the other.
        const SRAM_ECC = 1 << 17;
        /// Atomics other than an integer addition or an exchange reach host or peer memory at agent scope.
        const REMOTE_AGENT_ATOMICS = 1 << 18;
        /// The first kernel arguments can arrive in SGPRs.
        const ARGUMENT_PRELOAD = 1 << 19;

        /// A wave starts with wrong values unless the hardware fills at least 16 SGPRs.
        const INPUT_SGPR_BUG = 1 << 48;
        /// `v_mad_u64_u32` writes half of its result before it has read its sources.
        const WIDE_MULTIPLY_BUG = 1 << 49;
        /// The vector ALU may read a transcendental result too early.
        const TRANSCENDENTAL_USE_BUG = 1 << 50;
        /// A scratch address is wrong if its VGPR and SGPR parts carry out of their low two bits.
        const SCRATCH_CARRY_BUG = 1 << 51;
        /// A conversion from an 8-bit float is unreliable in its short encoding.
        const SHORT_FLOAT8_BUG = 1 << 52;
    }
}

impl Feature {
    const fn all_of(features: &[Self]) -> Self {
        match features {
            [] => Self::empty(),
            [first, rest @ ..] => first.union(Self::all_of(rest)),
        }
    }
}

/// The cache hierarchy, which decides how the memory model is kept.
#[derive(Clone, Copy, Debug)]
pub enum Caches {
    /// A cache for each compute unit and one for each shader array, passed with `glc` and invalidated separately.
    Rdna,
    /// Each access, write-back and invalidation states its scope in `sc0` and `sc1`.
    Scoped,
}

/// A processor that `-mcpu` can name.
#[derive(Debug)]
pub struct Processor {
    pub name: &'static str,
    pub description: &'static str,
    /// Its number in an ELF file's flags.
    pub machine: u32,
    pub(crate) family: Family,
    pub(crate) features: Feature,
    pub(crate) wave_size: u32,
    pub(crate) sgprs: u32,
    pub caches: Caches,
    /// How many different SGPRs and literals one vector instruction may read.
    pub constant_bus: usize,
    /// The vector registers of one SIMD, which its waves share. AGPRs come out of the same file.
    pub vector_file: u32,
    pub vector_granule: u32,
    pub max_waves: u32,
    pub lds_bytes: u32,
    /// The most that a descriptor can ask for.
    pub wave_scratch_bytes: u32,
}

impl Processor {
    /// This row under another name.
    const fn called(self, name: &'static str, machine: u32, description: &'static str) -> Self {
        Self {
            name,
            machine,
            description,
            ..self
        }
    }

    const fn with(self, features: &[Feature]) -> Self {
        Self {
            features: self.features.union(Feature::all_of(features)),
            ..self
        }
    }

    /// With the register file of RDNA's large chips, which is half as large again.
    const fn with_large_file(self) -> Self {
        Self {
            vector_file: 1536,
            vector_granule: 24,
            ..self
        }
    }
}

const CDNA3: Processor = Processor {
    name: "",
    description: "",
    machine: 0,
    family: Family::Gfx942,
    features: Feature::all_of(&[
        Feature::AGPRS,
        Feature::SDWA,
        Feature::WAVE_DPP,
        Feature::COUNTED_SGPRS,
        Feature::XNACK,
        Feature::SRAM_ECC,
        Feature::REMOTE_AGENT_ATOMICS,
        Feature::ARGUMENT_PRELOAD,
    ]),
    wave_size: 64,
    sgprs: 102,
    caches: Caches::Scoped,
    constant_bus: 1,
    vector_file: 512,
    vector_granule: 8,
    max_waves: 8,
    lds_bytes: 64 << 10,
    wave_scratch_bytes: 1024 * 0x1fff,
};

const RDNA3: Processor = Processor {
    name: "",
    description: "",
    machine: 0,
    family: Family::Gfx11,
    features: Feature::all_of(&[
        Feature::HALF_REGISTERS,
        Feature::NULL_REGISTER,
        Feature::LONG_LITERALS,
        Feature::DPP8,
        Feature::LONG_DPP,
        Feature::EXEC_ONLY_COMPARES,
        Feature::DUAL_ISSUE,
        Feature::ISSUE_HINTS,
        Feature::STORE_COUNTER,
        Feature::ORDERED_FLAT,
        Feature::WORKGROUP_PROCESSORS,
        Feature::BUFFER_RANGE_MODES,
        Feature::SCRATCH_CARRY_BUG,
    ]),
    wave_size: 32,
    sgprs: 106,
    caches: Caches::Rdna,
    constant_bus: 2,
    vector_file: 1024,
    vector_granule: 16,
    max_waves: 16,
    lds_bytes: 64 << 10,
    wave_scratch_bytes: 256 * 0x7fff,
};

/// RDNA3 before RDNA3.5.
const GFX110X: Processor =
    RDNA3.with(&[Feature::WIDE_MULTIPLY_BUG, Feature::TRANSCENDENTAL_USE_BUG]);

#[rustfmt::skip]
pub const PROCESSORS: &[Processor] = &[
    CDNA3.called("gfx942", 0x4c, "CDNA3 (Instinct MI300), wave64").with(&[Feature::SHORT_FLOAT8_BUG]),
    GFX110X.called("gfx1100", 0x41, "RDNA3 (Radeon RX 7900), wave32").with_large_file().with(&[Feature::INPUT_SGPR_BUG]),
];
