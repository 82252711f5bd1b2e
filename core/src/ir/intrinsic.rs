//! The intrinsics that mean the same on every target.

use strum::{EnumIter, EnumString, IntoStaticStr};

/// Operands and results are those of the LLVM intrinsic whose name, after `llvm.`, each variant carries.
///
/// Readers drop the pure hints (`dbg.*`, `sideeffect` and the like) and replace the identities
/// (`expect`, `launder.invariant.group`, `ssa.copy`) by their operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
#[non_exhaustive]
pub enum Intrinsic {
    Abs, SMin, SMax, UMin, UMax, SCmp, UCmp,
    BitReverse, BSwap, Ctlz, Cttz, Ctpop, Fshl, Fshr, PtrMask,
    #[strum(serialize = "sadd.sat")] SAddSat,
    #[strum(serialize = "uadd.sat")] UAddSat,
    #[strum(serialize = "ssub.sat")] SSubSat,
    #[strum(serialize = "usub.sat")] USubSat,
    #[strum(serialize = "sshl.sat")] SShlSat,
    #[strum(serialize = "ushl.sat")] UShlSat,
    #[strum(serialize = "sadd.with.overflow")] SAddOverflow,
    #[strum(serialize = "uadd.with.overflow")] UAddOverflow,
    #[strum(serialize = "ssub.with.overflow")] SSubOverflow,
    #[strum(serialize = "usub.with.overflow")] USubOverflow,
    #[strum(serialize = "smul.with.overflow")] SMulOverflow,
    #[strum(serialize = "umul.with.overflow")] UMulOverflow,

    FAbs, CopySign, Canonicalize, Sqrt, Fma, FMulAdd,
    MinNum, MaxNum, Minimum, Maximum, MinimumNum, MaximumNum,
    Floor, Ceil, Trunc, Rint, NearbyInt, Round, RoundEven, LRint, LLRint, LRound, LLRound,
    Sin, Cos, Tan, Tanh, Exp, Exp2, Exp10, Log, Log2, Log10, Pow, Powi, Ldexp, Frexp,
    #[strum(serialize = "is.fpclass")] IsFpClass,
    #[strum(serialize = "fptosi.sat")] FpToSiSat,
    #[strum(serialize = "fptoui.sat")] FpToUiSat,

    #[strum(serialize = "vector.reduce.add")] ReduceAdd,
    #[strum(serialize = "vector.reduce.mul")] ReduceMul,
    #[strum(serialize = "vector.reduce.and")] ReduceAnd,
    #[strum(serialize = "vector.reduce.or")] ReduceOr,
    #[strum(serialize = "vector.reduce.xor")] ReduceXor,
    #[strum(serialize = "vector.reduce.smin")] ReduceSMin,
    #[strum(serialize = "vector.reduce.smax")] ReduceSMax,
    #[strum(serialize = "vector.reduce.umin")] ReduceUMin,
    #[strum(serialize = "vector.reduce.umax")] ReduceUMax,
    #[strum(serialize = "vector.reduce.fadd")] ReduceFAdd,
    #[strum(serialize = "vector.reduce.fmul")] ReduceFMul,
    #[strum(serialize = "vector.reduce.fmin")] ReduceFMin,
    #[strum(serialize = "vector.reduce.fmax")] ReduceFMax,
    #[strum(serialize = "vector.reduce.fminimum")] ReduceFMinimum,
    #[strum(serialize = "vector.reduce.fmaximum")] ReduceFMaximum,
    #[strum(serialize = "vector.extract")] VectorExtract,
    #[strum(serialize = "vector.insert")] VectorInsert,

    /// The memory intrinsics take a fifth operand: an `i32` with the base-2 logarithms of the destination's alignment
    /// in bits 0..8 and of the source's in bits 8..16. Their `.inline` forms are the same.
    MemCpy, MemMove, MemSet,
    Trap, DebugTrap, StackSave, StackRestore,
    #[strum(serialize = "va_start")] VaStart,
    #[strum(serialize = "va_end")] VaEnd,
    #[strum(serialize = "va_copy")] VaCopy,

    // Facts for the optimiser, which preparation removes in the end.
    Assume,
    /// These take only the pointer.
    #[strum(serialize = "lifetime.start")] LifetimeStart,
    #[strum(serialize = "lifetime.end")] LifetimeEnd,
    /// Without its operand: it only tells that some alias scopes start anew here.
    #[strum(serialize = "noalias.scope.decl")] ScopeDeclaration,
    /// `[value, first, end]`, from `!range`: the value if it lies in that range, which may wrap, and else poison.
    #[strum(serialize = "warpwave.range")] Range,

    // Readers map both vendors' spellings of the launch geometry to these. Each gives an `i32`.
    #[strum(serialize = "warpwave.thread.id.x")] ThreadIdX,
    #[strum(serialize = "warpwave.thread.id.y")] ThreadIdY,
    #[strum(serialize = "warpwave.thread.id.z")] ThreadIdZ,
    #[strum(serialize = "warpwave.block.id.x")] BlockIdX,
    #[strum(serialize = "warpwave.block.id.y")] BlockIdY,
    #[strum(serialize = "warpwave.block.id.z")] BlockIdZ,
    #[strum(serialize = "warpwave.block.dim.x")] BlockDimX,
    #[strum(serialize = "warpwave.block.dim.y")] BlockDimY,
    #[strum(serialize = "warpwave.block.dim.z")] BlockDimZ,
    #[strum(serialize = "warpwave.grid.dim.x")] GridDimX,
    #[strum(serialize = "warpwave.grid.dim.y")] GridDimY,
    #[strum(serialize = "warpwave.grid.dim.z")] GridDimZ,
    /// CUDA's `__syncthreads`: the block's threads meet, and see what each wrote before.
    #[strum(serialize = "warpwave.barrier")] Barrier,
}

impl Intrinsic {
    /// Whether a call must stay, and stay in order, even if nothing uses its result.
    pub fn has_side_effects(self) -> bool {
        use Intrinsic::*;
        matches!(
            self,
            MemCpy | MemMove | MemSet | Trap | DebugTrap | StackSave | StackRestore | Barrier
        ) || matches!(
            self,
            VaStart | VaEnd | VaCopy | Assume | LifetimeStart | LifetimeEnd | ScopeDeclaration
        )
    }
}
