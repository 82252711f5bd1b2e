//! What the table says about one opcode.

use bitflags::bitflags;
use strum::{EnumCount, FromRepr};

use crate::{Family, Feature, Opcode, Subtarget, ValueType};

/// The bit layout of an instruction. `Vop1`, `Vop2` and `Vopc` opcodes also have a long (VOP3) encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    /// VOP3 with a scalar result in place of `abs` and `op_sel`.
    Vop3b,
    Vop3p,
    Mfma,
    /// An MFMA after two dwords that name its scales.
    ScaledMfma,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    /// MUBUF with a data format of its own.
    Mtbuf,
}

impl Format {
    /// Whether the format has a short and a long encoding.
    pub const fn has_two_encodings(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc)
    }
}

/// An opcode in one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub format: Format,
    pub number: u16,
}

bitflags! {
    /// What an operand may be in the opcode's most general encoding.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Accepts: u8 {
        const SGPR = 1;
        const VGPR = 1 << 1;
        /// On processors that have them.
        const AGPR = 1 << 2;
        const INLINE = 1 << 3;
        /// In a long vector encoding, only with [`Feature::LONG_LITERALS`].
        const LITERAL = 1 << 4;
        /// [`crate::Operand::None`].
        const NONE = 1 << 5;
    }
}

/// One result or source of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    pub accepts: Accepts,
    pub ty: ValueType,
    pub(crate) dwords: u8,
    /// A source that is the same register as the first result, and is neither printed nor encoded by itself.
    pub tied: bool,
}

impl OperandSpec {
    /// The width in registers. That of a vector address also depends on the instruction: see
    /// [`crate::Inst::source_dwords`].
    pub const fn dwords(self, subtarget: Subtarget) -> u32 {
        match self.ty {
            ValueType::LaneMask => subtarget.lane_mask_dwords(),
            _ => self.dwords as u32,
        }
    }
}

bitflags! {
    /// Implicit operands and other properties.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        /// Reads VCC without naming it. A carry or a selector is an ordinary operand.
        const READS_VCC = 1 << 2;
        /// Set on every vector instruction but those that ignore EXEC.
        const READS_EXEC = 1 << 3;
        const WRITES_EXEC = 1 << 4;
        const IGNORES_EXEC = 1 << 5;
        const READS_M0 = 1 << 6;
        const WRITES_M0 = 1 << 7;
        const READS_MEMORY = 1 << 8;
        const WRITES_MEMORY = 1 << 9;
        /// Does something that its operands and the other flags do not show.
        const SIDE_EFFECTS = 1 << 10;
        /// The immediate counts dwords from the next instruction to a target.
        const BRANCHES = 1 << 11;
        /// Goes to an address in registers.
        const JUMPS = 1 << 12;
        /// A scalar instruction that takes [`crate::Inst::immediate`] as an operand.
        const IMMEDIATE = 1 << 13;
        /// The first two sources may change places.
        const COMMUTES = 1 << 14;
        /// A lane's result depends on other lanes.
        const CROSS_LANE = 1 << 15;
        /// The result must not overlap a source, except that a matrix result may be exactly its accumulator.
        const EARLY_CLOBBER = 1 << 16;
        /// Has no long encoding.
        const ONLY_SHORT = 1 << 17;
        /// Takes `neg` and `abs` although its sources are plain bits.
        const SIGN_MODIFIERS = 1 << 18;
        /// A source is `f16` if its `op_sel_hi` bit is set, and `f32` otherwise.
        const MIXED = 1 << 19;
        const TRANSCENDENTAL = 1 << 20;
        const DOT = 1 << 21;
        /// Another row's encoding with other operand constraints. Never decoded or parsed.
        const ALIAS = 1 << 22;
        /// Synchronizes waves across workgroups. It is a DS instruction with the `gds` bit.
        const GLOBAL_SYNC = 1 << 23;
        /// The immediate's bit `4a + 2b + c` is the result for source bits `a`, `b` and `c`.
        const TRUTH_TABLE = 1 << 24;
        /// `cbsz` and `blgp` choose the factors' elements, and so their widths: see [`crate::Inst::matrix_shape`].
        const CHOSEN_FACTORS = 1 << 25;
    }
}

bitflags! {
    /// The counters that an instruction raises until it completes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Counters: u8 {
        const VM = 1;
        const LGKM = 1 << 1;
        /// RDNA's counter of vector stores and of atomics that return nothing.
        const VS = 1 << 2;
        /// RDNA4's counter of scalar loads and messages, which leaves LGKM to LDS.
        const KM = 1 << 3;
    }
}

/// The part of the processor that runs an instruction, which is what hazards are stated in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Branches, waits, no-ops and messages.
    Control,
    ScalarAlu,
    ScalarMemory,
    VectorAlu,
    Transcendental,
    Matrix,
    Lds,
    VectorMemory,
}

impl Unit {
    pub const fn is_vector_alu(self) -> bool {
        matches!(self, Self::VectorAlu | Self::Transcendental | Self::Matrix)
    }

    pub const fn is_vector(self) -> bool {
        !matches!(self, Self::Control | Self::ScalarAlu | Self::ScalarMemory)
    }
}

/// The outcomes for which a comparison holds: bit 0 less, bit 1 equal, bit 2 greater, bit 3 unordered.
/// Integers have the first six, `LessGreater` being "not equal".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr)]
#[repr(u8)]
pub enum Condition {
    Less = 1,
    Equal,
    LessEqual,
    Greater,
    LessGreater,
    GreaterEqual,
    Ordered,
    Unordered,
    NotGreaterEqual,
    NotLessGreater,
    NotGreater,
    NotLessEqual,
    NotEqual,
    NotLess,
}

impl Condition {
    /// The condition that gives the same answer with the sources exchanged.
    pub fn swapped(self) -> Self {
        let bits = self as u8;
        Self::from_repr(bits & 0b1010 | (bits & 1) << 2 | bits >> 2 & 1).unwrap_or(self)
    }

    /// The condition that gives the opposite answer for sources of type `ty`.
    pub fn inverted(self, ty: ValueType) -> Self {
        Self::from_repr(self as u8 ^ if ty.is_float() { 15 } else { 7 }).unwrap_or(self)
    }

    /// Whether the condition holds for sources in this order, `None` being unordered.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        self as u8 >> order.map_or(3, |order| order as i8 + 1) & 1 != 0
    }
}

/// What a load or store moves. `D16` accesses use the low half of a register and `D16Hi` the high half.
/// Stores have no signed forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum Access {
    U8,
    I8,
    U16,
    I16,
    B32,
    B64,
    B96,
    B128,
    B256,
    B512,
    D16U8,
    D16I8,
    D16B16,
    D16HiU8,
    D16HiI8,
    D16HiB16,
}

impl Access {
    pub const fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 | Self::D16U8 | Self::D16I8 | Self::D16HiU8 | Self::D16HiI8 => 1,
            Self::U16 | Self::I16 | Self::D16B16 | Self::D16HiB16 => 2,
            Self::B32 => 4,
            Self::B64 => 8,
            Self::B96 => 12,
            Self::B128 => 16,
            Self::B256 => 32,
            Self::B512 => 64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum AtomicOp {
    Swap,
    /// The data is the new value and then the expected one: two sources for LDS, one tuple elsewhere.
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    SaturatingSub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    MaskOr,
}

/// The type of the elements of a matrix factor or a scaled conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixElement {
    I4,
    I8,
    Fp4,
    Fp6,
    Bf6,
    Fp8,
    Bf8,
    F16,
    Bf16,
    Xf32,
    F32,
    F64,
}

impl MatrixElement {
    /// In the order of their numbers in `cbsz` and `blgp`.
    pub const CHOICES: [Self; 5] = [Self::Fp8, Self::Bf8, Self::Fp6, Self::Bf6, Self::Fp4];

    pub const fn bits(self) -> u32 {
        match self {
            Self::I4 | Self::Fp4 => 4,
            Self::Fp6 | Self::Bf6 => 6,
            Self::I8 | Self::Fp8 | Self::Bf8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }
}

/// `count` numbers are widened and multiplied by the scale's power of two, or divided by it and narrowed.
///
/// Where they fill only a part of a dword, `op_sel` says which: that of the source in its low two bits, and that of
/// the result in [`crate::Modifiers::RESULT_HIGH`] for a half or in its high two bits for a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScaledConversion {
    pub count: u8,
    pub from: MatrixElement,
    pub to: MatrixElement,
}

impl ScaledConversion {
    /// The `op_sel` bits that choose the source's part, and those that choose the result's.
    pub const fn selectors(self) -> [u8; 2] {
        let source = match self.count as u32 * self.from.bits() {
            8 => 0b11,
            16 => 1,
            _ => 0,
        };
        let result = match self.count as u32 * self.to.bits() {
            8 => 0b1100,
            16 => 0b1000,
            _ => 0,
        };
        [source, result]
    }
}

/// `blocks` independent products of a `size` x `depth` matrix with a `depth` x `size` one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixShape {
    pub size: u8,
    pub depth: u8,
    pub blocks: u8,
    /// The instruction's length in the pipeline, from which its hazards are counted.
    pub passes: u8,
    pub factors: [MatrixElement; 2],
}

/// The family of an opcode, for families whose members differ only in a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Other,
    /// The same as another opcode with the first two sources exchanged.
    Reverses(Opcode),
    Compare(Condition),
    /// Tests a float against a mask of classes.
    Class,
    Load(Access),
    Store(Access),
    /// Two LDS accesses. The immediate holds two 8-bit offsets, each counting this many elements.
    LoadPair(u8),
    StorePair(u8),
    Atomic(AtomicOp, ValueType),
    Matrix(MatrixShape),
    /// Each lane's data goes to LDS, at M0 plus the offset plus the lane's number times 4, or 16 if it is wider.
    LoadToLds(Access),
    /// An LDS load after which each 16 lanes transpose their elements of this many bits.
    TransposingLoad(u8),
    Scaled(ScaledConversion),
}

/// The table's entry for an opcode.
///
/// Operands are in assembly order, except that memory formats keep theirs in fixed places:
///
/// | format | sources |
/// | --- | --- |
/// | SMEM | base, SGPR offset or none |
/// | DS | address, data, second data |
/// | FLAT, GLOBAL, SCRATCH | vector address, scalar address or none, data |
/// | MUBUF, MTBUF | vector address or none, resource, scalar offset, data |
///
/// A load into LDS has no data. A `D16` load has a tied source in the data's place. An atomic outside LDS returns a value if it has a result.
/// `v_cmpx` on RDNA has EXEC as its result.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub flags: Flags,
    pub kind: Kind,
    pub unit: Unit,
    pub(crate) defs: [OperandSpec; 2],
    pub(crate) sources: [OperandSpec; 5],
    pub(crate) def_count: u8,
    pub(crate) source_count: u8,
    pub(crate) usual_op_sel_hi: u8,
    pub(crate) needs: Feature,
    pub(crate) forms: [Option<Form>; Family::COUNT],
}

impl Row {
    pub const fn defs(&self) -> &[OperandSpec] {
        self.defs.split_at(self.def_count as usize).0
    }

    pub const fn sources(&self) -> &[OperandSpec] {
        self.sources.split_at(self.source_count as usize).0
    }

    /// The index of the source that shares the first result's register.
    pub fn tied_source(&self) -> Option<usize> {
        self.sources().iter().position(|source| source.tied)
    }

    pub const fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }
}
