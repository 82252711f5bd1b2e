//! The DAG's name for what an IR instruction does. Constant folding, facts and the action tables all go by it.

use warpwave_core::dag::{Condition, Geometry, Op};
use warpwave_core::ir::{self, BinaryOp, CastOp, Intrinsic};

/// The operation of an instruction that is one node, and how many of its operands that takes.
#[inline]
pub(crate) fn operation(op: ir::Op) -> Option<(Op, usize)> {
    Some(match op {
        ir::Op::Binary(op) => (of_binary(op), 2),
        ir::Op::Cast(op) => (of_cast(op)?, 1),
        ir::Op::ICmp(predicate) => (Op::SetCc(Condition::Int(predicate)), 2),
        ir::Op::FCmp(predicate) => (Op::SetCc(Condition::Float(predicate)), 2),
        ir::Op::FNeg => (Op::FNeg, 1),
        ir::Op::Select => (Op::Select, 3),
        ir::Op::Intrinsic(Intrinsic::Fshl) => (Op::Fshl, 3),
        ir::Op::Intrinsic(Intrinsic::Fshr) => (Op::Fshr, 3),
        ir::Op::Intrinsic(intrinsic) => of_intrinsic(intrinsic)?,
        _ => return None,
    })
}

#[inline]
#[rustfmt::skip]
pub(crate) fn of_binary(op: BinaryOp) -> Op {
    use BinaryOp as B;
    match op {
        B::Add => Op::Add, B::Sub => Op::Sub, B::Mul => Op::Mul,
        B::UDiv => Op::UDiv, B::SDiv => Op::SDiv, B::URem => Op::URem, B::SRem => Op::SRem,
        B::Shl => Op::Shl, B::LShr => Op::Srl, B::AShr => Op::Sra,
        B::And => Op::And, B::Or => Op::Or, B::Xor => Op::Xor,
        B::FAdd => Op::FAdd, B::FSub => Op::FSub, B::FMul => Op::FMul, B::FDiv => Op::FDiv, B::FRem => Op::FRem,
    }
}

/// `None` for the casts of pointers.
#[inline]
#[rustfmt::skip]
pub(crate) fn of_cast(op: CastOp) -> Option<Op> {
    use CastOp as C;
    Some(match op {
        C::Trunc => Op::Truncate, C::ZExt => Op::ZeroExtend, C::SExt => Op::SignExtend, C::BitCast => Op::Bitcast,
        C::FpTrunc => Op::FpRound, C::FpExt => Op::FpExtend,
        C::FpToUi => Op::FpToUi, C::FpToSi => Op::FpToSi, C::UiToFp => Op::UiToFp, C::SiToFp => Op::SiToFp,
        C::PtrToInt | C::IntToPtr | C::AddrSpaceCast => return None,
    })
}

/// The intrinsics that are one node, with the number of operands that it takes.
#[rustfmt::skip]
pub(crate) fn of_intrinsic(intrinsic: Intrinsic) -> Option<(Op, usize)> {
    use Intrinsic as I;
    let geometry = |register| (Op::Geometry(register), 0);
    Some(match intrinsic {
        I::Abs => (Op::Abs, 1), I::SMin => (Op::SMin, 2), I::SMax => (Op::SMax, 2),
        I::UMin => (Op::UMin, 2), I::UMax => (Op::UMax, 2),
        I::BitReverse => (Op::BitReverse, 1), I::BSwap => (Op::BSwap, 1),
        I::Ctlz => (Op::Ctlz, 1), I::Cttz => (Op::Cttz, 1), I::Ctpop => (Op::Ctpop, 1),
        I::SAddSat => (Op::SAddSat, 2), I::UAddSat => (Op::UAddSat, 2),
        I::SSubSat => (Op::SSubSat, 2), I::USubSat => (Op::USubSat, 2),
        I::FAbs => (Op::FAbs, 1), I::CopySign => (Op::FCopySign, 2), I::Canonicalize => (Op::FCanonicalize, 1),
        I::Sqrt => (Op::FSqrt, 1), I::Fma => (Op::Fma, 3),
        I::MinNum => (Op::FMinNum, 2), I::MaxNum => (Op::FMaxNum, 2),
        I::Minimum => (Op::FMinimum, 2), I::Maximum => (Op::FMaximum, 2),
        I::MinimumNum => (Op::FMinimumNum, 2), I::MaximumNum => (Op::FMaximumNum, 2),
        I::Floor => (Op::FFloor, 1), I::Ceil => (Op::FCeil, 1), I::Trunc => (Op::FTrunc, 1),
        I::Rint | I::RoundEven => (Op::FRint, 1), I::NearbyInt => (Op::FNearbyInt, 1), I::Round => (Op::FRound, 1),
        I::Sin => (Op::FSin, 1), I::Cos => (Op::FCos, 1), I::Tan => (Op::FTan, 1), I::Tanh => (Op::FTanh, 1),
        I::Exp => (Op::FExp, 1), I::Exp2 => (Op::FExp2, 1), I::Exp10 => (Op::FExp10, 1),
        I::Log => (Op::FLog, 1), I::Log2 => (Op::FLog2, 1), I::Log10 => (Op::FLog10, 1), I::Pow => (Op::FPow, 2),
        I::FpToSiSat => (Op::FpToSiSat, 1), I::FpToUiSat => (Op::FpToUiSat, 1),
        I::Trap => (Op::Trap, 0), I::DebugTrap => (Op::DebugTrap, 0), I::Barrier => (Op::Barrier, 0),
        I::ThreadIdX => geometry(Geometry::ThreadIdX), I::ThreadIdY => geometry(Geometry::ThreadIdY),
        I::ThreadIdZ => geometry(Geometry::ThreadIdZ), I::BlockIdX => geometry(Geometry::BlockIdX),
        I::BlockIdY => geometry(Geometry::BlockIdY), I::BlockIdZ => geometry(Geometry::BlockIdZ),
        I::BlockDimX => geometry(Geometry::BlockDimX), I::BlockDimY => geometry(Geometry::BlockDimY),
        I::BlockDimZ => geometry(Geometry::BlockDimZ), I::GridDimX => geometry(Geometry::GridDimX),
        I::GridDimY => geometry(Geometry::GridDimY), I::GridDimZ => geometry(Geometry::GridDimZ),
        _ => return None,
    })
}
