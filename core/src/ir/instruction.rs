//! What an instruction does. Its operands are in its [`super::Body`].

use bitflags::bitflags;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::{Align, CallAttributesId, Intrinsic, TypeId};

/// Each variant lists its operands, then the blocks or indices that it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The parameter with this instruction's number. It belongs to no block.
    Argument,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    FNeg,
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[value]`
    Freeze,
    /// `[count]`
    Alloca {
        element: TypeId,
        align: Align,
    },
    /// `[pointer]`
    Load(Access),
    /// `[value, pointer]`
    Store(Access),
    /// `[pointer, value]`
    AtomicRmw(RmwOp, Access),
    /// `[pointer, expected, replacement]`. The ordering covers both success and failure.
    CmpXchg(Access),
    Fence(Ordering, Scope),
    /// `[base, index...]`, stepping through the given type.
    GetElementPtr(TypeId),
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second]`; the indices are the mask, with [`POISON_LANE`].
    ShuffleVector,
    /// `[aggregate]`; the indices are the path.
    ExtractValue,
    /// `[aggregate, member]`; the indices are the path.
    InsertValue,
    /// `[value...]`, with the block that each comes from. A block may appear more than once.
    Phi,
    /// `[argument..., callee]`. Target intrinsics are calls to declarations, inline assembly is a call to a constant.
    Call {
        signature: TypeId,
        attributes: CallAttributesId,
    },
    /// `[argument...]`: a call to an intrinsic that means the same on every target.
    Intrinsic(Intrinsic),
    /// `[list]`
    VaArg,
    /// One block.
    Jump,
    /// `[condition]`; the blocks for true and false.
    Branch,
    /// `[value, case...]`; the default block, then one for each case.
    Switch,
    /// `[value]` or nothing.
    Return,
    Unreachable,
}

/// A lane of a shuffle mask that selects nothing.
pub const POISON_LANE: u32 = u32::MAX;

impl Op {
    /// Quicker than `==`, which is too large to be inlined.
    #[inline]
    pub fn is_phi(self) -> bool {
        matches!(self, Op::Phi)
    }

    /// The description of a load, a store or an atomic.
    #[inline]
    pub fn access(mut self) -> Option<Access> {
        self.access_mut().copied()
    }

    #[inline]
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Op::Load(access)
            | Op::Store(access)
            | Op::AtomicRmw(_, access)
            | Op::CmpXchg(access) => Some(access),
            _ => None,
        }
    }

    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Jump | Op::Branch | Op::Switch | Op::Return | Op::Unreachable
        )
    }
}

/// Declares an enum whose variants are spelled as LLVM spells them.
macro_rules! keywords {
    ($($(#[$meta:meta])* $name:ident { $($body:tt)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr)]
        #[strum(serialize_all = "lowercase")]
        pub enum $name { $($body)* }
    )*};
}

keywords! {
    BinaryOp { Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor, FAdd, FSub, FMul, FDiv, FRem }

    CastOp {
        Trunc, ZExt, SExt, FpTrunc, FpExt, FpToUi, FpToSi, UiToFp, SiToFp, PtrToInt, IntToPtr, BitCast, AddrSpaceCast,
    }

    IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle }

    /// The discriminant is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
    FloatPredicate { False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True }

    RmwOp {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, FMaximum, FMinimum,
        #[strum(serialize = "uinc_wrap")] UIncWrap,
        #[strum(serialize = "udec_wrap")] UDecWrap,
        #[strum(serialize = "usub_cond")] USubCond,
        #[strum(serialize = "usub_sat")] USubSat,
    }

    Ordering {
        NotAtomic, Unordered, Monotonic, Acquire, Release,
        #[strum(serialize = "acq_rel")] AcqRel,
        #[strum(serialize = "seq_cst")] SeqCst,
    }

    /// The threads that an atomic operation synchronizes with, narrowest first. Both vendors' names map to these.
    Scope { SingleThread, Wavefront, Workgroup, Cluster, Agent, System }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order on unsigned numbers.
    pub fn unsigned(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Ugt, Uge, Ult, Ule][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Sgt
    }

    pub fn is_equality(self) -> bool {
        self <= IntPredicate::Ne
    }

    /// Whether it holds for operands in this order.
    #[inline]
    pub fn admits(self, order: std::cmp::Ordering) -> bool {
        match self.unsigned() {
            IntPredicate::Eq => order.is_eq(),
            IntPredicate::Ne => order.is_ne(),
            IntPredicate::Ugt => order.is_gt(),
            IntPredicate::Uge => order.is_ge(),
            IntPredicate::Ult => order.is_lt(),
            _ => order.is_le(),
        }
    }
}

impl FloatPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::of_outcomes(self as usize ^ 15)
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> FloatPredicate {
        let outcomes = self as usize;
        FloatPredicate::of_outcomes(outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1)
    }

    /// Whether it holds for operands in this order, or with `None` for unordered ones.
    pub fn admits(self, order: Option<std::cmp::Ordering>) -> bool {
        let outcome = match order {
            Some(std::cmp::Ordering::Equal) => FloatPredicate::Oeq,
            Some(std::cmp::Ordering::Greater) => FloatPredicate::Ogt,
            Some(std::cmp::Ordering::Less) => FloatPredicate::Olt,
            None => FloatPredicate::Uno,
        };
        self as u8 & outcome as u8 != 0
    }

    /// The predicate with these bits, one for each of equal, greater, less and unordered.
    pub fn of_outcomes(outcomes: usize) -> FloatPredicate {
        use FloatPredicate::*;
        [
            False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True,
        ][outcomes]
    }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(
            self,
            Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst
        )
    }

    pub fn releases(self) -> bool {
        matches!(
            self,
            Ordering::Release | Ordering::AcqRel | Ordering::SeqCst
        )
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    pub scope: Scope,
    pub flags: AccessFlags,
}

impl Access {
    pub const fn plain(align: Align) -> Access {
        Access {
            align,
            ordering: Ordering::NotAtomic,
            scope: Scope::System,
            flags: AccessFlags::empty(),
        }
    }

    /// Neither volatile nor atomic, so that it may be merged, split or dropped.
    pub fn is_simple(self) -> bool {
        self.ordering == Ordering::NotAtomic && !self.flags.contains(AccessFlags::VOLATILE)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u8 {
        const VOLATILE = 1;
        /// The memory does not change while the kernel runs: `!invariant.load`, or inferred.
        const INVARIANT = 1 << 1;
        const NON_TEMPORAL = 1 << 2;
        /// Nothing that may run earlier in the kernel writes this memory.
        const NO_CLOBBER = 1 << 3;
        const NO_FINE_GRAINED_MEMORY = 1 << 4;
        const NO_REMOTE_MEMORY = 1 << 5;
        const IGNORE_DENORMAL_MODE = 1 << 6;
        /// `!noalias.addrspace` rules out thread-private memory.
        const NOT_PRIVATE = 1 << 7;
    }

    /// What an instruction or a DAG node may assume.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NO_UNSIGNED_WRAP = 1;
        /// On `getelementptr`: `nusw`, which `inbounds` implies.
        const NO_SIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        /// `nneg`; on `icmp`, `samesign`.
        const NON_NEGATIVE = 1 << 4;
        /// On a DAG's sum: if it is accessed, the operand that is no constant points into the same object.
        const IN_BOUNDS = 1 << 5;
        const NO_NANS = 1 << 6;
        const NO_INFINITIES = 1 << 7;
        const NO_SIGNED_ZEROS = 1 << 8;
        const ALLOW_RECIPROCAL = 1 << 9;
        const ALLOW_CONTRACT = 1 << 10;
        const APPROXIMATE = 1 << 11;
        const REASSOCIATE = 1 << 12;
        /// `!fpmath` allows an error of 2.5 units in the last place or more.
        const LOW_PRECISION = 1 << 13;
        /// On the closing branch of a DAG's loop, which nobody should unroll.
        const NO_UNROLL = 1 << 14;
        /// On a fence that orders only accesses to shared memory.
        const SHARED_ONLY = 1 << 15;
        const FAST = 0x7f << 6;
    }
}
