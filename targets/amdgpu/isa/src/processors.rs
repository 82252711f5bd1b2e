//! Every fact about a processor, one row each.

use bitflags::bitflags;
use strum::EnumCount;

/// Processors that share encodings. It has no `PartialEq`, so that a new family cannot slip through a comparison.
#[derive(Clone, Copy, Debug, EnumCount)]
pub enum Family {
    /// RDNA3 and RDNA3.5.
    Gfx11,
    /// RDNA4.
    Gfx12,
    /// CDNA3.
    Gfx942,
    /// CDNA4.
    Gfx950,
    /// CDNA2.
    Gfx90a,
    /// RDNA2.
    Gfx10,
}

impl Family {
    /// The family whose rows of the instruction table hold here too, unless they say otherwise.
    pub(crate) const fn parent(self) -> Option<Self> {
        match self {
            Self::Gfx12 | Self::Gfx10 => Some(Self::Gfx11),
            Self::Gfx950 | Self::Gfx90a => Some(Self::Gfx942),
            Self::Gfx11 | Self::Gfx942 => None,
        }
    }

    /// The family whose mnemonics hold here too, unless a row says otherwise. RDNA3 renamed much of what RDNA2 has.
    pub(crate) const fn namesake(self) -> Option<Self> {
        match self {
            Self::Gfx950 | Self::Gfx90a | Self::Gfx10 => Some(Self::Gfx942),
            Self::Gfx11 | Self::Gfx12 | Self::Gfx942 => None,
        }
    }

    pub(crate) const ALL: [Self; Self::COUNT] = [
        Self::Gfx11,
        Self::Gfx12,
        Self::Gfx942,
        Self::Gfx950,
        Self::Gfx90a,
        Self::Gfx10,
    ];
}

bitflags! {
    /// What a processor has, and the faults that code for it must work around.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Feature: u64 {
        /// Accumulation registers. Where they exist, every vector tuple starts at an even register.
        const AGPRS = 1;
        /// A 16-bit operand is half a VGPR, and a 16-bit result keeps the other half.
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
        /// `s_clause` and, after RDNA2, `s_delay_alu`.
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
        /// LLVM's assembler takes `v1.l` and `v1.h` without being asked to. Elsewhere few instructions can be written
        /// with a high half.
        const HALF_NAMES = 1 << 20;
        const SCALAR_FLOATS = 1 << 21;
        /// Conversions and products of 8-bit floats.
        const FLOAT8 = 1 << 22;
        /// 8-bit floats are those of the Open Compute Project, which have a negative zero.
        const OCP_FLOAT8 = 1 << 23;
        /// Scalar loads and messages count in KM, and each counter has its own wait instruction.
        const SPLIT_COUNTERS = 1 << 24;
        /// Vector loads write their registers in the order of issue, so one may follow another into the same.
        const ORDERED_LOAD_RESULTS = 1 << 25;
        /// Workgroup ids lie in `ttmp9` and `ttmp7`, where every function can read them.
        const TRAP_REGISTER_IDS = 1 << 26;
        /// The mode register has the IEEE bit, with which a minimum or maximum answers a signalling NaN with a NaN.
        const IEEE_MODE = 1 << 27;
        /// Vector memory instructions take three dwords, with 24-bit offsets and no constant for a scalar offset.
        const LONG_MEMORY = 1 << 28;
        /// The row stands for several processors, which only version 6 of the code object can say.
        const GENERIC = 1 << 29;
        /// Two hardware registers count cycles in 64 bits.
        const WIDE_CYCLE_COUNTER = 1 << 30;
        /// Matrix products of floats with a shortened fraction.
        const XF32 = 1 << 31;
        /// A matrix result takes a wait state longer than on CDNA3, and a product of doubles twice as long.
        const LATER_MATRIX_RESULTS = 1 << 32;
        /// A kernel finds its own scratch memory, and code reaches that through the buffer resource in `s[0:3]`. The
        /// stack pointer counts the bytes of the whole wave.
        const BUFFER_SCRATCH = 1 << 33;
        /// The address of the wave's scratch memory lies in the two SGPRs after the general ones.
        const FLAT_SCRATCH_SGPRS = 1 << 34;
        /// A kernel gets its work-item ids in a VGPR each.
        const SEPARATE_WORKITEM_IDS = 1 << 35;
        /// Every 16-bit result keeps the high half of its register.
        const KEPT_HIGH_HALVES = 1 << 36;
        /// FLAT, GLOBAL and SCRATCH offsets have 12 bits and not 13.
        const SHORT_FLAT_OFFSETS = 1 << 37;
        /// A descriptor says how much code to prefetch.
        const CODE_PREFETCH = 1 << 38;
        /// All products but those of doubles share one pipeline, where the size alone decides how long they take.
        const ONE_MATRIX_PIPE = 1 << 39;
        /// Vector ALU instructions overlap, so more of their results need wait states than on CDNA2.
        const OVERLAPPED_VECTOR_ALU = 1 << 40;
        /// An atomic sum of floats in global memory flushes subnormal numbers, whatever the mode.
        const FLUSHING_ATOMIC_SUM = 1 << 41;

        /// A wave starts with wrong values unless the hardware fills at least 16 SGPRs.
        const INPUT_SGPR_BUG = 1 << 48;
        /// `v_mad_u64_u32` writes half of its result before it has read its sources.
        const WIDE_MULTIPLY_BUG = 1 << 49;
        /// The vector ALU may read a transcendental result too early.
        const TRANSCENDENTAL_USE_BUG = 1 << 50;
        /// A scratch address is wrong if its VGPR and SGPR parts carry out of their low two bits.
        const SCRATCH_CARRY_BUG = 1 << 51;
        /// A conversion from a single 8-bit float is unreliable in its short encoding.
        const SHORT_FLOAT8_BUG = 1 << 52;
        /// A privileged wave ignores `s_trap 2`.
        const IGNORED_TRAP_BUG = 1 << 53;
        /// Once the vector ALU has read a pair of SGPRs, a read of it may overtake a later write.
        const SCALAR_READ_BUG = 1 << 54;
        /// `s_getpc_b64` does not extend the sign of its 48 bits.
        const UNSIGNED_PC_BUG = 1 << 55;
        /// A 64-bit shift reads its amount wrongly from the last VGPR of the wave's allocation.
        const WIDE_SHIFT_BUG = 1 << 56;
        /// A product of doubles lets a memory instruction read the VGPR that was written just before the product.
        const DOUBLE_PRODUCT_BUG = 1 << 57;
        /// `s_denorm_mode` changes the mode of a floating-point atomic that was issued just before.
        const ATOMIC_MODE_BUG = 1 << 58;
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
    /// The same caches, but `glc` passes only the first and `dlc` the second.
    Rdna2,
    /// A cache for each compute unit, passed with `glc`, and one for the device that only the system scope must pass.
    Cdna2,
    /// Each access, write-back and invalidation states its scope in `sc0` and `sc1`.
    Scoped,
    /// Each states its scope, and beside it a temporal hint.
    Hinted,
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
    /// The most instructions that `s_clause` may join.
    pub longest_clause: u8,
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

const CDNA: Processor = Processor {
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
        Feature::ARGUMENT_PRELOAD,
        Feature::ORDERED_LOAD_RESULTS,
        Feature::IEEE_MODE,
    ]),
    wave_size: 64,
    sgprs: 102,
    caches: Caches::Scoped,
    constant_bus: 1,
    vector_file: 512,
    vector_granule: 8,
    max_waves: 8,
    longest_clause: 0,
    lds_bytes: 64 << 10,
    wave_scratch_bytes: 1024 * 0x1fff,
};

const CDNA2: Processor = Processor {
    family: Family::Gfx90a,
    caches: Caches::Cdna2,
    ..CDNA.with(&[
        Feature::BUFFER_SCRATCH,
        Feature::FLAT_SCRATCH_SGPRS,
        Feature::ONE_MATRIX_PIPE,
        Feature::FLUSHING_ATOMIC_SUM,
        Feature::WIDE_SHIFT_BUG,
        Feature::DOUBLE_PRODUCT_BUG,
    ])
};

const CDNA3: Processor = CDNA.with(&[
    Feature::REMOTE_AGENT_ATOMICS,
    Feature::OVERLAPPED_VECTOR_ALU,
]);

const CDNA4: Processor = Processor {
    family: Family::Gfx950,
    lds_bytes: 160 << 10,
    ..CDNA3.with(&[
        Feature::FLOAT8,
        Feature::OCP_FLOAT8,
        Feature::LATER_MATRIX_RESULTS,
    ])
};

const RDNA: Processor = Processor {
    name: "",
    description: "",
    machine: 0,
    family: Family::Gfx11,
    features: Feature::all_of(&[
        Feature::NULL_REGISTER,
        Feature::LONG_LITERALS,
        Feature::DPP8,
        Feature::EXEC_ONLY_COMPARES,
        Feature::ISSUE_HINTS,
        Feature::STORE_COUNTER,
        Feature::ORDERED_FLAT,
        Feature::WORKGROUP_PROCESSORS,
        Feature::BUFFER_RANGE_MODES,
        Feature::KEPT_HIGH_HALVES,
    ]),
    wave_size: 32,
    sgprs: 106,
    caches: Caches::Rdna,
    constant_bus: 2,
    vector_file: 1024,
    vector_granule: 16,
    max_waves: 16,
    longest_clause: 32,
    lds_bytes: 64 << 10,
    wave_scratch_bytes: 256 * 0x7fff,
};

const RDNA2: Processor = Processor {
    family: Family::Gfx10,
    caches: Caches::Rdna2,
    longest_clause: 63,
    wave_scratch_bytes: 1024 * 0x1fff,
    ..RDNA.with(&[
        Feature::SDWA,
        Feature::ORDERED_LOAD_RESULTS,
        Feature::IEEE_MODE,
        Feature::BUFFER_SCRATCH,
        Feature::SEPARATE_WORKITEM_IDS,
        Feature::SHORT_FLAT_OFFSETS,
        Feature::ATOMIC_MODE_BUG,
    ])
};

const SINCE_RDNA3: Processor = RDNA.with(&[
    Feature::HALF_REGISTERS,
    Feature::LONG_DPP,
    Feature::DUAL_ISSUE,
    Feature::CODE_PREFETCH,
]);

const GFX11: Processor = SINCE_RDNA3.with(&[
    Feature::HALF_NAMES,
    Feature::ORDERED_LOAD_RESULTS,
    Feature::IEEE_MODE,
    Feature::SCRATCH_CARRY_BUG,
]);

const RDNA3: Processor = GFX11.with(&[
    Feature::WIDE_MULTIPLY_BUG,
    Feature::TRANSCENDENTAL_USE_BUG,
    Feature::IGNORED_TRAP_BUG,
]);

const RDNA3_5: Processor = GFX11.with(&[Feature::SCALAR_FLOATS]);

const RDNA4: Processor = Processor {
    family: Family::Gfx12,
    caches: Caches::Hinted,
    wave_scratch_bytes: 256 * 0x3ffff,
    ..SINCE_RDNA3.with_large_file().with(&[
        Feature::SCALAR_FLOATS,
        Feature::FLOAT8,
        Feature::OCP_FLOAT8,
        Feature::SPLIT_COUNTERS,
        Feature::TRAP_REGISTER_IDS,
        Feature::LONG_MEMORY,
        Feature::WIDE_CYCLE_COUNTER,
        Feature::REMOTE_AGENT_ATOMICS,
        Feature::SCALAR_READ_BUG,
        Feature::UNSIGNED_PC_BUG,
    ])
};

/// The first three have names in [`crate::Subtarget`].
#[rustfmt::skip]
pub const PROCESSORS: &[Processor] = &[
    CDNA3.called("gfx942", 0x4c, "CDNA3 (Instinct MI300), wave64")
        .with(&[Feature::FLOAT8, Feature::XF32, Feature::SHORT_FLOAT8_BUG]),
    RDNA3.called("gfx1100", 0x41, "RDNA3 (Radeon RX 7900), wave32").with_large_file().with(&[Feature::INPUT_SGPR_BUG]),
    RDNA4.called("gfx1201", 0x4e, "RDNA4 (Radeon RX 9070), wave32"),
    RDNA3.called("gfx1101", 0x46, "RDNA3 (Radeon RX 7800, 7700), wave32").with_large_file(),
    RDNA3.called("gfx1102", 0x47, "RDNA3 (Radeon RX 7600), wave32").with(&[Feature::INPUT_SGPR_BUG]),
    RDNA3.called("gfx1103", 0x44, "RDNA3 (Radeon 780M), wave32"),
    RDNA3_5.called("gfx1150", 0x43, "RDNA3.5 (Strix Point), wave32"),
    RDNA3_5.called("gfx1151", 0x4a, "RDNA3.5 (Strix Halo), wave32").with_large_file(),
    RDNA3_5.called("gfx1152", 0x55, "RDNA3.5 (Krackan Point), wave32"),
    RDNA3_5.called("gfx1153", 0x58, "RDNA3.5, wave32"),
    RDNA3.called("gfx11-generic", 0x54, "any RDNA3 or RDNA3.5, wave32").with(&[Feature::GENERIC, Feature::INPUT_SGPR_BUG]),
    RDNA4.called("gfx1200", 0x48, "RDNA4 (Radeon RX 9060), wave32"),
    RDNA4.called("gfx12-generic", 0x59, "any RDNA4, wave32").with(&[Feature::GENERIC]),
    CDNA4.called("gfx950", 0x4f, "CDNA4 (Instinct MI350), wave64"),
    CDNA3.called("gfx9-4-generic", 0x5f, "any CDNA3 or CDNA4, wave64")
        .with(&[Feature::GENERIC, Feature::LATER_MATRIX_RESULTS]),
    CDNA2.called("gfx90a", 0x3f, "CDNA2 (Instinct MI200), wave64"),
    RDNA2.called("gfx1030", 0x36, "RDNA2 (Radeon RX 6900, 6800), wave32"),
    RDNA2.called("gfx1031", 0x37, "RDNA2 (Radeon RX 6700), wave32"),
    RDNA2.called("gfx1032", 0x38, "RDNA2 (Radeon RX 6600), wave32"),
    RDNA2.called("gfx1033", 0x39, "RDNA2 (Van Gogh), wave32"),
    RDNA2.called("gfx1034", 0x3e, "RDNA2 (Radeon RX 6500), wave32"),
    RDNA2.called("gfx1035", 0x3d, "RDNA2 (Radeon 680M), wave32"),
    RDNA2.called("gfx1036", 0x45, "RDNA2 (Raphael), wave32"),
    RDNA2.called("gfx10-3-generic", 0x53, "any RDNA2, wave32").with(&[Feature::GENERIC]),
];
