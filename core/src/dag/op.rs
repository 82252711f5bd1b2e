//! What a DAG node does.

use strum::{Display, EnumCount, EnumDiscriminants, EnumIter, FromRepr, IntoStaticStr};

use crate::ValueType;
use crate::alias::FootprintId;
use crate::ir::{
    Access, AccessFlags, Align, FloatPredicate, FunctionId, GlobalId, IntPredicate, Ordering,
    RmwOp, Scope,
};

/// An operation with its immediate data. [`Opcode`] is the same without the data, spelled as in LLVM.
///
/// Unless a variant says otherwise, operands have the node's type, and vectors work lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumDiscriminants)]
#[strum_discriminants(name(Opcode), derive(Hash, Display, EnumCount, EnumIter, FromRepr, IntoStaticStr))]
#[strum_discriminants(strum(serialize_all = "UPPERCASE"))]
// strum passes on only attributes that have arguments.
#[strum_discriminants(cfg_attr(true, non_exhaustive))]
#[rustfmt::skip]
#[non_exhaustive]
#[allow(missing_docs, reason = "the rest mean what LLVM's nodes of their names do")]
#[strum_discriminants(allow(missing_docs))]
pub enum Op {
    /// Where chains start.
    Entry,
    /// A scalar integer or float by its bits, zero-extended. A vector constant is a `BuildVector`.
    Constant(u64),
    Undef,
    /// The address of a variable in its own address space.
    #[strum_discriminants(strum(serialize = "GLOBAL_ADDRESS"))] GlobalAddress(GlobalId),
    #[strum_discriminants(strum(serialize = "FUNCTION_ADDRESS"))] FunctionAddress(FunctionId),
    /// The private address of this byte of the function's [`super::Frame`].
    #[strum_discriminants(strum(serialize = "FRAME_ADDRESS"))] FrameAddress(u32),
    /// This one of the function's [`crate::target::Slot`]s. All are in the entry block.
    Argument(u32),
    /// Stands for a phi. A block starts with its parameters, and terminators pass their values.
    #[strum_discriminants(strum(serialize = "BLOCK_PARAM"))] BlockParam,
    /// An `i32` of the launch geometry.
    Geometry(Geometry),
    /// `[producer]`: one result of a node that has several.
    Result(u32),
    /// `[value...]`: what custom lowering returns for several results. `Result` takes it apart, so it never survives.
    #[strum_discriminants(strum(serialize = "MERGE_VALUES"))] MergeValues,
    /// Legalization removes it.
    Freeze,

    Add, Sub, Mul, SDiv, UDiv, SRem, URem,
    /// The high half of the double-width product.
    MulHs, MulHu,
    And, Or, Xor,
    /// `[value, amount]`. A scalar's amount is an `i32`. An amount of the width or more gives an unspecified value.
    Shl, Sra, Srl,
    /// `[value, amount]` and `[high, low, amount]`. Amounts are typed as for shifts, but count modulo the width.
    Rotl, Rotr, Fshl, Fshr,
    SMin, SMax, UMin, UMax, Abs,
    SAddSat, UAddSat, SSubSat, USubSat,
    /// Zero has as many leading and trailing zeros as it has bits.
    Ctlz, Cttz, Ctpop, BSwap, BitReverse,
    /// Copies the top one of this many low bits upwards. The tables are keyed by that narrow type.
    #[strum_discriminants(strum(serialize = "SIGN_EXTEND_INREG"))] SignExtendInReg(u32),
    #[strum_discriminants(strum(serialize = "SIGN_EXTEND"))] SignExtend,
    #[strum_discriminants(strum(serialize = "ZERO_EXTEND"))] ZeroExtend,
    /// The new bits are unspecified.
    #[strum_discriminants(strum(serialize = "ANY_EXTEND"))] AnyExtend,
    Truncate,
    /// `[low, high]`: an integer from its halves. Where the target has no such register, it never survives.
    #[strum_discriminants(strum(serialize = "BUILD_PAIR"))] BuildPair,
    /// Between types of one size. Lane 0 is least significant. In a legal DAG both are register types.
    Bitcast,
    #[strum_discriminants(strum(serialize = "ADDRSPACECAST"))] AddrSpaceCast { from: u8, to: u8 },

    FAdd, FSub, FMul, FDiv, FRem, Fma, FNeg, FAbs, FCopySign, FCanonicalize, FSqrt,
    /// These return the other operand for a quiet NaN, and either zero for zeros of both signs.
    FMinNum, FMaxNum,
    /// These return NaN for a NaN, and order -0 below +0.
    FMinimum, FMaximum,
    /// These return the other operand for any NaN, and order -0 below +0.
    FMinimumNum, FMaximumNum,
    FFloor, FCeil, FTrunc,
    /// To the nearest integer, ties to even. `FNearbyInt` expands to it.
    FRint, FNearbyInt,
    /// To the nearest integer, ties away from zero.
    FRound,
    /// Without `afn`, these are within OpenCL's bounds for the full profile.
    FSin, FCos, FTan, FTanh, FExp, FExp2, FExp10, FLog, FLog2, FLog10, FPow,
    // The hardware's approximations, from which those are expanded. They take subnormal numbers for zero.
    /// Within 2.5 units in the last place.
    #[strum_discriminants(strum(serialize = "FEXP2_FLUSH"))] FExp2Flush,
    /// Within 2^-22 of the result, or of 1 if that is more.
    #[strum_discriminants(strum(serialize = "FLOG2_FLUSH"))] FLog2Flush,
    /// The reciprocal, within 1 unit in the last place.
    #[strum_discriminants(strum(serialize = "FRCP_FLUSH"))] FRcpFlush,
    /// `[value, exponent]`, with `i32` exponents.
    FLdexp,
    /// The two results of `frexp`. The exponent is an `i32`, and the tables are keyed by the operand.
    #[strum_discriminants(strum(serialize = "FREXP_MANT"))] FrexpMantissa,
    #[strum_discriminants(strum(serialize = "FREXP_EXP"))] FrexpExponent,
    /// An `i1`, by LLVM's class mask. The tables are keyed by the operand.
    #[strum_discriminants(strum(serialize = "IS_FPCLASS"))] IsFpClass(u16),

    // A conversion is Legal only if the rows of both its types say so; the floating-point or narrower one is read first.
    #[strum_discriminants(strum(serialize = "FP_EXTEND"))] FpExtend,
    #[strum_discriminants(strum(serialize = "FP_ROUND"))] FpRound,
    #[strum_discriminants(strum(serialize = "FP_TO_SINT"))] FpToSi,
    #[strum_discriminants(strum(serialize = "FP_TO_UINT"))] FpToUi,
    /// These clamp to the integer's range, and give 0 for NaN.
    #[strum_discriminants(strum(serialize = "FP_TO_SINT_SAT"))] FpToSiSat,
    #[strum_discriminants(strum(serialize = "FP_TO_UINT_SAT"))] FpToUiSat,
    #[strum_discriminants(strum(serialize = "SINT_TO_FP"))] SiToFp,
    #[strum_discriminants(strum(serialize = "UINT_TO_FP"))] UiToFp,

    /// `[left, right]` to `i1` lanes. The tables are keyed by the operands.
    SetCc(Condition),
    /// `[condition, if_true, if_false]`. In a legal DAG the condition is a scalar.
    Select,

    /// `[lane...]`. Where the element is no register type, legal operands are wider, and their low bits count.
    #[strum_discriminants(strum(serialize = "BUILD_VECTOR"))] BuildVector,
    /// `[vector]`. Where the element is no register type, the legal result is wider, and its other bits are
    /// unspecified. The tables are keyed by the vector; on a tuple it is always legal.
    #[strum_discriminants(strum(serialize = "EXTRACT_VECTOR_ELT"))] ExtractLane(u32),
    /// `[vector, element]`
    #[strum_discriminants(strum(serialize = "INSERT_VECTOR_ELT"))] InsertLane(u32),
    /// `[vector, i32 index]` and `[vector, element, i32 index]`
    #[strum_discriminants(strum(serialize = "EXTRACT_DYNAMIC"))] ExtractDynamic,
    #[strum_discriminants(strum(serialize = "INSERT_DYNAMIC"))] InsertDynamic,
    /// `[vector]`: as many lanes as the result has, from this one on.
    #[strum_discriminants(strum(serialize = "EXTRACT_SUBVECTOR"))] ExtractSubvector(u32),
    /// `[part...]`: the lanes of vectors and scalars of any lengths. Lanes past the result's last are dropped.
    #[strum_discriminants(strum(serialize = "CONCAT_VECTORS"))] ConcatVectors,
    /// `[first, second, index...]`: each index is an `i32` constant or undefined.
    #[strum_discriminants(strum(serialize = "VECTOR_SHUFFLE"))] Shuffle,

    /// `[address]`. It extends if the memory type is narrower than its own.
    Load(Memory),
    /// `[value, address]`. It truncates if the memory type is narrower than the value's.
    Store(Memory),
    /// `[address, value]` to the old value.
    #[strum_discriminants(strum(serialize = "ATOMIC_RMW"))] AtomicRmw(RmwOp, Memory),
    /// `[address, expected, replacement]` to the old value.
    #[strum_discriminants(strum(serialize = "ATOMIC_CMP_SWAP"))] CmpXchg(Memory),
    #[strum_discriminants(strum(serialize = "ATOMIC_FENCE"))] Fence(Ordering, Scope),
    /// The block's threads meet, and see what each wrote before.
    Barrier,
    /// `[bytes]` to a private address.
    #[strum_discriminants(strum(serialize = "DYNAMIC_STACKALLOC"))] DynamicAlloca(Align),
    StackSave, StackRestore, Trap, DebugTrap,

    /// `[callee, slot...]`, followed by a `Result` for each slot of the result. Its source is the IR call.
    Call,
    /// `[argument...]`, followed by a `Result` for each output. Its source is the IR call.
    #[strum_discriminants(strum(serialize = "INLINEASM"))] InlineAsm,
    /// A target's intrinsic or helper operation. A struct result comes as `Result` nodes.
    ///
    /// Legal operands and results, of inline assembly and atomics too, have [`crate::target::Tables::carrier`] types.
    Target(TargetOp),

    /// `[argument...]` for the successor's parameters.
    #[strum_discriminants(strum(serialize = "BR"))] Jump,
    /// `[condition, argument...]`: this many arguments go to the successor for true, the rest to the one for false.
    #[strum_discriminants(strum(serialize = "BRCOND"))] Branch(u32),
    /// `[slot...]`
    Return,
    Unreachable,

    // Fused forms that no GPU has. Lowering only ever builds their expansions: a `SetCc` and its user, a tree of
    // branches, a `Mul` and a `MulHs` or `MulHu`.
    #[strum_discriminants(strum(serialize = "SELECT_CC"))] SelectCc,
    #[strum_discriminants(strum(serialize = "BR_CC"))] BranchCc,
    #[strum_discriminants(strum(serialize = "BR_JT"))] BranchTable,
    #[strum_discriminants(strum(serialize = "BRIND"))] BranchIndirect,
    #[strum_discriminants(strum(serialize = "SMUL_LOHI"))] SMulLoHi,
    #[strum_discriminants(strum(serialize = "UMUL_LOHI"))] UMulLoHi,
}

/// What may be done to a node without changing the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It may be dropped, and an equal node may stand for it.
    Pure,
    /// It may be dropped, and an equal node with the same chain may stand for it.
    Reads,
    /// It may be dropped, but no other node stands for it: a convergent operation, a clock.
    Pinned,
    /// It stays, in order.
    Writes,
}

impl Effect {
    #[inline]
    pub(super) fn has_chain(self) -> bool {
        matches!(self, Effect::Reads | Effect::Writes)
    }
}

impl Opcode {
    /// The effect of an operation whose data has no say in it.
    const fn fixed_effect(self) -> Effect {
        use Opcode::*;
        match self {
            BlockParam | Result | Entry => Effect::Pinned,
            Store | AtomicRmw | CmpXchg | Fence | Barrier | Call | InlineAsm => Effect::Writes,
            DynamicAlloca | StackSave | StackRestore | Trap | DebugTrap => Effect::Writes,
            Jump | Branch | Return | Unreachable => Effect::Writes,
            _ => Effect::Pure,
        }
    }
}

/// Every new node asks, and a table costs no mispredicted jump.
static FIXED_EFFECTS: [Effect; Opcode::COUNT] = {
    let mut effects = [Effect::Pure; _];
    let mut index = 0;
    while let Some(opcode) = Opcode::from_repr(index) {
        effects[index] = opcode.fixed_effect();
        index += 1;
    }
    effects
};

impl Op {
    /// The operation without its data, as the tables are keyed.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.into()
    }

    /// `==`, which is too large to be inlined. For a fixed `other`, this is mostly one comparison.
    #[inline(always)]
    pub fn is(&self, other: Op) -> bool {
        use Op::*;
        let has_no_data = matches!(
            other,
            Add | Sub | Mul | And | Or | Xor | Shl | Sra | Srl | Select
        ) || matches!(
            other,
            SignExtend | ZeroExtend | AnyExtend | Truncate | Bitcast | BuildPair | BuildVector
        ) || matches!(other, FAdd | FMul | FNeg | FAbs | Undef);
        self.opcode() == other.opcode() && (has_no_data || *self == other)
    }

    /// What may be done to a node of this operation.
    #[inline]
    pub fn effect(self) -> Effect {
        use Op::*;
        match self {
            Load(memory) if !memory.access.is_simple() => Effect::Writes,
            Load(memory) if memory.access.flags.contains(AccessFlags::INVARIANT) => Effect::Pure,
            Load(_) => Effect::Reads,
            Target(target) => target.effect,
            _ => FIXED_EFFECTS[self.opcode() as usize],
        }
    }

    /// Whether the node belongs to no block: any later node may use it, and a selector makes it where it is needed.
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(
            self,
            Op::Constant(_)
                | Op::Undef
                | Op::GlobalAddress(_)
                | Op::FunctionAddress(_)
                | Op::FrameAddress(_)
        )
    }

    /// Whether its two operands may change places.
    #[inline]
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul
                | MulHs
                | MulHu
                | And
                | Or
                | Xor
                | SMin
                | SMax
                | UMin
                | UMax
                | SAddSat
                | UAddSat
        ) || matches!(
            self,
            FAdd | FMul | FMinNum | FMaxNum | FMinimum | FMaximum | FMinimumNum | FMaximumNum
        )
    }

    /// Whether the last operand is a shift amount.
    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(
            self,
            Op::Shl | Op::Sra | Op::Srl | Op::Rotl | Op::Rotr | Op::Fshl | Op::Fshr
        )
    }

    /// The access of a load, a store or an atomic.
    pub fn memory(self) -> Option<Memory> {
        match self {
            Op::Load(memory)
            | Op::Store(memory)
            | Op::AtomicRmw(_, memory)
            | Op::CmpXchg(memory) => Some(memory),
            _ => None,
        }
    }
}

/// A register that says where a thread is in its launch, or how large the launch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[rustfmt::skip]
#[allow(missing_docs, reason = "they are named as in CUDA")]
pub enum Geometry {
    ThreadIdX, ThreadIdY, ThreadIdZ, BlockIdX, BlockIdY, BlockIdZ,
    BlockDimX, BlockDimY, BlockDimZ, GridDimX, GridDimY, GridDimZ,
}

impl Geometry {
    /// 0 for x, 1 for y, 2 for z.
    pub fn axis(self) -> usize {
        self as usize % 3
    }
}

/// What a `SetCc` tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// Of integers or addresses.
    Int(IntPredicate),
    /// Never `True` or `False`.
    Float(FloatPredicate),
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> Condition {
        match self {
            Condition::Int(predicate) => Condition::Int(predicate.inverse()),
            Condition::Float(predicate) => Condition::Float(predicate.inverse()),
        }
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> Condition {
        match self {
            Condition::Int(predicate) => Condition::Int(predicate.swapped()),
            Condition::Float(predicate) => Condition::Float(predicate.swapped()),
        }
    }

    /// Whether it reads integers as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Condition::Int(predicate) if predicate.is_signed())
    }
}

/// How a load fills the bits above its memory type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount, EnumIter)]
pub enum Extension {
    /// Unspecified bits for an integer, the same number for a float. Also what a load that does not extend has.
    #[strum(serialize = "EXTLOAD")]
    Any,
    /// Copies of the top bit.
    #[strum(serialize = "SEXTLOAD")]
    Sign,
    /// Zeros.
    #[strum(serialize = "ZEXTLOAD")]
    Zero,
}

impl Extension {
    /// The operation that extends an integer in the same way.
    pub fn op(self) -> Op {
        match self {
            Extension::Any => Op::AnyExtend,
            Extension::Sign => Op::SignExtend,
            Extension::Zero => Op::ZeroExtend,
        }
    }
}

/// What a load, a store or an atomic moves, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// What lies in memory.
    pub ty: ValueType,
    /// Its alignment, ordering and flags.
    pub access: Access,
    /// By LLVM's numbers.
    pub address_space: u8,
    /// For a load whose type is wider than `ty`.
    pub extension: Extension,
    /// How many bytes from the address on are known to be readable, up to 255.
    pub dereferenceable: u8,
    /// See [`super::FunctionContext::footprint`].
    pub footprint: FootprintId,
}

impl Memory {
    /// An access that does not extend, and of whose object nothing is known.
    pub fn new(ty: ValueType, access: Access, address_space: u8) -> Memory {
        Memory {
            ty,
            access,
            address_space,
            extension: Extension::Any,
            dereferenceable: 0,
            footprint: FootprintId::UNKNOWN,
        }
    }

    /// The access to a `ty` that lies `offset` bytes further on.
    pub fn part(self, ty: ValueType, offset: u32) -> Memory {
        let access = Access {
            align: self.access.align.at_offset(offset.into()),
            ..self.access
        };
        let dereferenceable = u32::from(self.dereferenceable).saturating_sub(offset) as u8;
        Memory {
            ty,
            access,
            dereferenceable,
            extension: Extension::Any,
            ..self
        }
    }
}

/// An operation that only one target knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetOp {
    /// The target's own number for the operation, such as a row of its table.
    pub code: u32,
    /// What may be done to its node.
    pub effect: Effect,
    /// How many low bits of a scalar integer result may be set; 0 if any may.
    pub result_bits: u8,
    /// The intrinsic that the IR called. Without one, [`crate::target::Target::target_op_name`] names the operation.
    pub declaration: cranelift_entity::packed_option::PackedOption<FunctionId>,
}

impl TargetOp {
    /// A helper operation, for custom lowering to make.
    pub fn new(code: u32, effect: Effect) -> TargetOp {
        TargetOp {
            code,
            effect,
            result_bits: 0,
            declaration: None.into(),
        }
    }
}
