//! The `llvm.amdgcn` intrinsics, one row each. A [`TargetOp`]'s code is the number of its row.

use warpwave_amdgpu_isa::{Opcode, Opcode::*, Subtarget};
use warpwave_core::dag::{Effect, Op, TargetOp};
use warpwave_core::ir::RmwOp;
use warpwave_core::target::IntrinsicKind;

use crate::abi::Inputs;

const PREFIX: &str = "llvm.amdgcn.";
/// Matrix products are not listed: their code is this plus their place in the instruction table.
const FIRST_MATRIX_CODE: u32 = 1 << 16;

pub(crate) struct Row {
    /// Without type suffixes. Buffer rows also leave out `raw.`, `struct.` and `ptr.`.
    pub name: &'static str,
    pub form: Form,
}

/// How an intrinsic is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Form {
    /// One vector instruction that takes the operands in order.
    Vector(Opcode),
    /// The same, chosen by whether the first operand has 16, 32 or 64 bits.
    BySize([Option<Opcode>; 3]),
    /// The same, with one more operand that asks for clamping.
    Clamped(Opcode),
    /// A dot product whose factors each follow a flag that says whether they are signed.
    MixedSignDot(Opcode),
    /// One scalar instruction, chosen by whether the result has 32 or 64 bits.
    Scalar([Opcode; 2]),
    /// An instruction without a result, whose operand, if it has one, is its immediate.
    Control(Opcode),
    /// An instruction whose operands are its immediate and M0.
    Message(Opcode),
    /// An instruction that reads a clock, the program counter or, by its immediate, a hardware register.
    ReadState(Opcode),
    /// An instruction that moves data between lanes and takes the operands in order.
    Permute(Opcode),
    /// `v_mbcnt`.
    CountLanes(Opcode),
    /// Converts one byte or one half of a word of 8-bit floats.
    FromFloat8(Opcode),
    /// Converts into one byte or one half of a word of 8-bit floats.
    ToFloat8(Opcode),
    PermuteRow(Opcode),
    /// A conversion between 16 or 32 bits and fewer, with a scale.
    Scaled(Opcode),
    /// Any function of three words, bit by bit.
    TruthTable,
    /// Exchanges rows of lanes between two values.
    SwapLanes(Opcode),
    TransposingLoad(Opcode),
    /// Later LDS accesses wait for it, unless it is asynchronous: then only [`Form::MarkLdsLoads`] does.
    LoadToLds { is_buffer: bool, is_async: bool },
    /// Ends a group of loads into LDS, or with an operand waits for all but so many groups.
    MarkLdsLoads,
    /// Arrives at a barrier, or waits there.
    BarrierHalf(Opcode),
    /// The wave's number within its workgroup.
    WaveNumber,
    /// Adds the number of active lanes to a counter in LDS, or takes it away.
    Counter(Opcode),
    /// Combines a value over the active lanes.
    Reduce(Op),
    /// A register that the hardware or the caller fills.
    Input(Inputs),
    /// Whether a flat pointer points to LDS or to scratch.
    IsShared, IsPrivate,
    ReadFirstLane, ReadLane, WriteLane, Swizzle, UpdateDpp, MoveDpp, MoveDpp8, Permute64,
    Ballot, InverseBallot, CompareIntegers, CompareFloats,
    MakeResource, BufferLoad, BufferStore, ScalarBufferLoad,
    /// An access that converts between a buffer's data format and registers. A typed one names that format itself.
    FormattedBuffer { stores: bool, is_typed: bool },
    /// An operation on a counter that waves of all workgroups share.
    GlobalSync(Opcode),
    /// `None` is a compare-and-swap.
    BufferAtomic(Option<RmwOp>),
    SaturatingSubtract,
    Matrix,
    DivideScale, DivideFma, FastDivide, ClampedRsq, WideMultiply24 { signed: bool },
    CastNonNull, LdsSize, SetRegister, Barrier, EndProgram,
    /// A generic intrinsic that custom lowering turns into accesses to hardware registers.
    State(Environment),
    /// These emit nothing, but guide the scheduler.
    WaveBarrier, SchedulingBarrier, SchedulingGroup, SchedulingStrategy,
    /// Emits nothing.
    Hint,
}

/// The generic intrinsics that read a clock or reach the floating-point environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Environment {
    Cycles,
    Time,
    GetRounding,
    SetRounding,
    GetMode,
    Get,
    Set,
}

macro_rules! rows {
    ($($name:literal $form:expr;)*) => {
        &[$(Row { name: concat!("llvm.amdgcn.", $name), form: $form }),*]
    };
}

use Form::*;

static MATRIX_ROW: Row = Row {
    name: "llvm.amdgcn.mfma",
    form: Matrix,
};

const ROWS: &[Row] = rows! {
    "rcp" BySize([Some(VRcpF16), Some(VRcpF32), Some(VRcpF64)]);
    "rsq" BySize([Some(VRsqF16), Some(VRsqF32), Some(VRsqF64)]);
    "sqrt" BySize([Some(VSqrtF16), Some(VSqrtF32), Some(VSqrtF64)]);
    "exp2" BySize([Some(VExpF16), Some(VExpF32), None]);
    "log" BySize([Some(VLogF16), Some(VLogF32), None]);
    "sin" BySize([Some(VSinF16), Some(VSinF32), None]);
    "cos" BySize([Some(VCosF16), Some(VCosF32), None]);
    "fract" BySize([Some(VFractF16), Some(VFractF32), Some(VFractF64)]);
    "frexp.mant" BySize([Some(VFrexpMantF16), Some(VFrexpMantF32), Some(VFrexpMantF64)]);
    "frexp.exp" BySize([Some(VFrexpExpI16F16), Some(VFrexpExpI32F32), Some(VFrexpExpI32F64)]);
    "ldexp" BySize([None, Some(VLdexpF32), Some(VLdexpF64)]);
    "class" BySize([Some(VCmpClassF16), Some(VCmpClassF32), Some(VCmpClassF64)]);
    "fmed3" BySize([Some(VMed3F16), Some(VMed3F32), None]);
    "div.fixup" BySize([Some(VDivFixupF16), Some(VDivFixupF32), Some(VDivFixupF64)]);
    "trig.preop" BySize([None, None, Some(VTrigPreopF64)]);
    "div.scale" DivideScale;
    "div.fmas" DivideFma;
    "fdiv.fast" FastDivide;
    "rsq.clamp" ClampedRsq;
    "fmul.legacy" Vector(VMulDx9ZeroF32);
    "fmad.ftz" BySize([Some(VMadF16), None, None]);
    "fma.legacy" Vector(VFmaDx9ZeroF32);
    "cubeid" Vector(VCubeidF32);
    "cubesc" Vector(VCubescF32);
    "cubetc" Vector(VCubetcF32);
    "cubema" Vector(VCubemaF32);

    "cvt.pkrtz" Vector(VCvtPkRtzF16F32);
    "cvt.pknorm.i16" Vector(VCvtPkNormI16F32);
    "cvt.pknorm.u16" Vector(VCvtPkNormU16F32);
    "cvt.pk.i16" Vector(VCvtPkI16I32);
    "cvt.pk.u16" Vector(VCvtPkU16U32);
    "cvt.pk.u8.f32" Vector(VCvtPkU8F32);
    "cvt.off.f32.i4" Vector(VCvtOffF32I4);
    "cvt.f32.fp8" FromFloat8(VCvtF32Fp8);
    "cvt.f32.bf8" FromFloat8(VCvtF32Bf8);
    "cvt.pk.f32.fp8" FromFloat8(VCvtPkF32Fp8);
    "cvt.pk.f32.bf8" FromFloat8(VCvtPkF32Bf8);
    "cvt.pk.fp8.f32" ToFloat8(VCvtPkFp8F32);
    "cvt.pk.bf8.f32" ToFloat8(VCvtPkBf8F32);
    "cvt.sr.fp8.f32" ToFloat8(VCvtSrFp8F32);
    "cvt.sr.bf8.f32" ToFloat8(VCvtSrBf8F32);

    "cvt.scalef32.pk.fp8.f32" Scaled(VCvtScalef32PkFp8F32);
    "cvt.scalef32.pk.bf8.f32" Scaled(VCvtScalef32PkBf8F32);
    "cvt.scalef32.pk.f32.fp8" Scaled(VCvtScalef32PkF32Fp8);
    "cvt.scalef32.pk.f32.bf8" Scaled(VCvtScalef32PkF32Bf8);
    "cvt.scalef32.f32.fp8" Scaled(VCvtScalef32F32Fp8);
    "cvt.scalef32.f32.bf8" Scaled(VCvtScalef32F32Bf8);
    "cvt.scalef32.pk.fp4.f32" Scaled(VCvtScalef32PkFp4F32);
    "cvt.scalef32.pk.f32.fp4" Scaled(VCvtScalef32PkF32Fp4);
    "cvt.scalef32.pk.fp8.f16" Scaled(VCvtScalef32PkFp8F16);
    "cvt.scalef32.pk.bf8.f16" Scaled(VCvtScalef32PkBf8F16);
    "cvt.scalef32.pk.fp8.bf16" Scaled(VCvtScalef32PkFp8Bf16);
    "cvt.scalef32.pk.bf8.bf16" Scaled(VCvtScalef32PkBf8Bf16);
    "cvt.scalef32.pk.f16.fp8" Scaled(VCvtScalef32PkF16Fp8);
    "cvt.scalef32.pk.f16.bf8" Scaled(VCvtScalef32PkF16Bf8);
    "cvt.scalef32.f16.fp8" Scaled(VCvtScalef32F16Fp8);
    "cvt.scalef32.f16.bf8" Scaled(VCvtScalef32F16Bf8);
    "cvt.scalef32.pk.fp4.f16" Scaled(VCvtScalef32PkFp4F16);
    "cvt.scalef32.pk.fp4.bf16" Scaled(VCvtScalef32PkFp4Bf16);
    "cvt.scalef32.pk.f16.fp4" Scaled(VCvtScalef32PkF16Fp4);
    "cvt.scalef32.pk.bf16.fp4" Scaled(VCvtScalef32PkBf16Fp4);
    "cvt.scalef32.2xpk16.fp6.f32" Scaled(VCvtScalef322xpk16Fp6F32);
    "cvt.scalef32.2xpk16.bf6.f32" Scaled(VCvtScalef322xpk16Bf6F32);
    "cvt.scalef32.pk32.f32.fp6" Scaled(VCvtScalef32Pk32F32Fp6);
    "cvt.scalef32.pk32.f32.bf6" Scaled(VCvtScalef32Pk32F32Bf6);
    "cvt.scalef32.pk32.fp6.f16" Scaled(VCvtScalef32Pk32Fp6F16);
    "cvt.scalef32.pk32.fp6.bf16" Scaled(VCvtScalef32Pk32Fp6Bf16);
    "cvt.scalef32.pk32.bf6.f16" Scaled(VCvtScalef32Pk32Bf6F16);
    "cvt.scalef32.pk32.bf6.bf16" Scaled(VCvtScalef32Pk32Bf6Bf16);
    "cvt.scalef32.pk32.f16.fp6" Scaled(VCvtScalef32Pk32F16Fp6);
    "cvt.scalef32.pk32.bf16.fp6" Scaled(VCvtScalef32Pk32Bf16Fp6);
    "cvt.scalef32.pk32.f16.bf6" Scaled(VCvtScalef32Pk32F16Bf6);
    "cvt.scalef32.pk32.bf16.bf6" Scaled(VCvtScalef32Pk32Bf16Bf6);
    "cvt.scalef32.pk.bf16.fp8" Scaled(VCvtScalef32PkBf16Fp8);
    "cvt.scalef32.pk.bf16.bf8" Scaled(VCvtScalef32PkBf16Bf8);
    "bitop3" TruthTable;
    "prng.b32" Vector(VPrngB32);
    "ashr.pk.i8.i32" Vector(VAshrPkI8I32);
    "ashr.pk.u8.i32" Vector(VAshrPkU8I32);
    "perm" Vector(VPermB32);
    "alignbyte" Vector(VAlignbyteB32);
    "ubfe" BySize([None, Some(VBfeU32), None]);
    "sbfe" BySize([None, Some(VBfeI32), None]);
    "sffbh" Vector(VClsI32);
    "mul.u24" WideMultiply24 { signed: false };
    "mul.i24" WideMultiply24 { signed: true };
    "mulhi.u24" Vector(VMulHiU32U24);
    "mulhi.i24" Vector(VMulHiI32I24);
    "lerp" Vector(VLerpU8);
    "sad.u8" Vector(VSadU8);
    "sad.hi.u8" Vector(VSadHiU8);
    "sad.u16" Vector(VSadU16);
    "msad.u8" Vector(VMsadU8);
    "qsad.pk.u16.u8" Vector(VQsadPkU16U8);
    "mqsad.pk.u16.u8" Vector(VMqsadPkU16U8);
    "mqsad.u32.u8" Vector(VMqsadU32U8);
    "s.quadmask" Scalar([SQuadmaskB32, SQuadmaskB64]);
    "s.wqm" Scalar([SWqmB32, SWqmB64]);
    "s.bitreplicate" Scalar([SBitreplicateB64B32; 2]);

    "fdot2" Clamped(VDot2F32F16);
    "fdot2.f32.bf16" Clamped(VDot2F32Bf16);
    "fdot2.f16.f16" Vector(VDot2F16F16);
    "fdot2.bf16.bf16" Vector(VDot2Bf16Bf16);
    "sdot2" Clamped(VDot2I32I16);
    "udot2" Clamped(VDot2U32U16);
    "sdot4" Clamped(VDot4I32I8);
    "udot4" Clamped(VDot4U32U8);
    "sdot8" Clamped(VDot8I32I4);
    "udot8" Clamped(VDot8U32U4);
    "sudot4" MixedSignDot(VDot4I32Iu8);
    "sudot8" MixedSignDot(VDot8I32Iu4);

    "readfirstlane" ReadFirstLane;
    "readlane" ReadLane;
    "writelane" WriteLane;
    "mbcnt.lo" CountLanes(VMbcntLoU32B32);
    "mbcnt.hi" CountLanes(VMbcntHiU32B32);
    "ds.bpermute" Permute(DsBpermuteB32);
    "ds.permute" Permute(DsPermuteB32);
    "ds.swizzle" Swizzle;
    "update.dpp" UpdateDpp;
    "mov.dpp" MoveDpp;
    "mov.dpp8" MoveDpp8;
    "permlane16" PermuteRow(VPermlane16B32);
    "permlanex16" PermuteRow(VPermlanex16B32);
    "permlane64" Permute64;
    "permlane16.swap" SwapLanes(VPermlane16SwapB32);
    "permlane32.swap" SwapLanes(VPermlane32SwapB32);
    "ds.read.tr4.b64" TransposingLoad(DsReadB64TrB4);
    "ds.read.tr6.b96" TransposingLoad(DsReadB96TrB6);
    "ds.read.tr8.b64" TransposingLoad(DsReadB64TrB8);
    "ds.read.tr16.b64" TransposingLoad(DsReadB64TrB16);
    "ballot" Ballot;
    "inverse.ballot" InverseBallot;
    "icmp" CompareIntegers;
    "fcmp" CompareFloats;
    "wave.reduce.add" Reduce(Op::Add);
    "wave.reduce.sub" Reduce(Op::Sub);
    "wave.reduce.and" Reduce(Op::And);
    "wave.reduce.or" Reduce(Op::Or);
    "wave.reduce.xor" Reduce(Op::Xor);
    "wave.reduce.min" Reduce(Op::SMin);
    "wave.reduce.max" Reduce(Op::SMax);
    "wave.reduce.umin" Reduce(Op::UMin);
    "wave.reduce.umax" Reduce(Op::UMax);
    "ds.append" Counter(DsAppend);
    "ds.consume" Counter(DsConsume);

    "dispatch.ptr" Input(Inputs::DISPATCH_POINTER);
    "queue.ptr" Input(Inputs::QUEUE_POINTER);
    "kernarg.segment.ptr" Input(Inputs::KERNARG_POINTER);
    "implicitarg.ptr" Input(Inputs::HIDDEN_ARGUMENTS);
    "dispatch.id" Input(Inputs::DISPATCH_ID);
    "groupstaticsize" LdsSize;
    "is.shared" IsShared;
    "is.private" IsPrivate;
    "addrspacecast.nonnull" CastNonNull;

    "make.buffer.rsrc" MakeResource;
    "s.buffer.load" ScalarBufferLoad;
    "buffer.load" BufferLoad;
    "atomic.buffer.load" BufferLoad;
    "buffer.store" BufferStore;
    "buffer.load.format" FormattedBuffer { stores: false, is_typed: false };
    "buffer.store.format" FormattedBuffer { stores: true, is_typed: false };
    "tbuffer.load" FormattedBuffer { stores: false, is_typed: true };
    "tbuffer.store" FormattedBuffer { stores: true, is_typed: true };
    "buffer.atomic.cmpswap" BufferAtomic(None);
    "buffer.atomic.swap" BufferAtomic(Some(RmwOp::Xchg));
    "buffer.atomic.add" BufferAtomic(Some(RmwOp::Add));
    "buffer.atomic.sub" BufferAtomic(Some(RmwOp::Sub));
    "buffer.atomic.and" BufferAtomic(Some(RmwOp::And));
    "buffer.atomic.or" BufferAtomic(Some(RmwOp::Or));
    "buffer.atomic.xor" BufferAtomic(Some(RmwOp::Xor));
    "buffer.atomic.smin" BufferAtomic(Some(RmwOp::Min));
    "buffer.atomic.smax" BufferAtomic(Some(RmwOp::Max));
    "buffer.atomic.umin" BufferAtomic(Some(RmwOp::UMin));
    "buffer.atomic.umax" BufferAtomic(Some(RmwOp::UMax));
    "buffer.atomic.inc" BufferAtomic(Some(RmwOp::UIncWrap));
    "buffer.atomic.dec" BufferAtomic(Some(RmwOp::UDecWrap));
    "buffer.atomic.fadd" BufferAtomic(Some(RmwOp::FAdd));
    "buffer.atomic.fmin" BufferAtomic(Some(RmwOp::FMin));
    "buffer.atomic.fmax" BufferAtomic(Some(RmwOp::FMax));
    "buffer.load.lds" LoadToLds { is_buffer: true, is_async: false };
    "buffer.load.async.lds" LoadToLds { is_buffer: true, is_async: true };
    "global.load.lds" LoadToLds { is_buffer: false, is_async: false };
    "global.load.async.lds" LoadToLds { is_buffer: false, is_async: true };
    "load.to.lds" LoadToLds { is_buffer: false, is_async: false };
    "load.async.to.lds" LoadToLds { is_buffer: false, is_async: true };
    "asyncmark" MarkLdsLoads;
    "wait.asyncmark" MarkLdsLoads;
    "global.atomic.csub" SaturatingSubtract;

    "ds.gws.init" GlobalSync(DsGwsInit);
    "ds.gws.barrier" GlobalSync(DsGwsBarrier);
    "ds.gws.sema.v" GlobalSync(DsGwsSemaV);
    "ds.gws.sema.p" GlobalSync(DsGwsSemaP);
    "ds.gws.sema.br" GlobalSync(DsGwsSemaBr);
    "ds.gws.sema.release.all" GlobalSync(DsGwsSemaReleaseAll);
    "s.barrier" Barrier;
    "s.barrier.signal" BarrierHalf(SBarrierSignal);
    "s.barrier.wait" BarrierHalf(SBarrierWait);
    "wave.id" WaveNumber;
    "s.wait.loadcnt" Control(SWaitLoadcnt);
    "s.wait.storecnt" Control(SWaitStorecnt);
    "s.wait.dscnt" Control(SWaitDscnt);
    "s.wait.kmcnt" Control(SWaitKmcnt);
    "s.wait.expcnt" Control(SWaitExpcnt);
    "s.wait.samplecnt" Control(SWaitSamplecnt);
    "s.wait.bvhcnt" Control(SWaitBvhcnt);
    "endpgm" EndProgram;
    "wave.barrier" WaveBarrier;
    "sched.barrier" SchedulingBarrier;
    "sched.group.barrier" SchedulingGroup;
    "iglp.opt" SchedulingStrategy;
    "unreachable" Hint;
    "s.waitcnt" Control(SWaitcnt);
    "s.nop" Control(SNop);
    "s.sleep" Control(SSleep);
    "s.sethalt" Control(SSethalt);
    "s.setprio" Control(SSetprio);
    "s.incperflevel" Control(SIncperflevel);
    "s.decperflevel" Control(SDecperflevel);
    "s.dcache.inv" Control(SDcacheInv);
    "s.dcache.inv.vol" Control(SDcacheInvVol);
    "s.dcache.wb" Control(SDcacheWb);
    "s.dcache.wb.vol" Control(SDcacheWbVol);
    "s.sendmsg" Message(SSendmsg);
    "s.sendmsghalt" Message(SSendmsghalt);
    "s.getpc" ReadState(SGetpcB64);
    "s.memtime" ReadState(SMemtime);
    "s.memrealtime" ReadState(SMemrealtime);
    "s.getreg" ReadState(SGetregB32);
    "s.setreg" SetRegister;
    "s.sendmsg.rtn.i32" ReadState(SSendmsgRtnB32);
    "s.sendmsg.rtn.i64" ReadState(SSendmsgRtnB64);

    // These follow a bare `llvm.`.
    "readcyclecounter" State(Environment::Cycles);
    "readsteadycounter" State(Environment::Time);
    "get.rounding" State(Environment::GetRounding);
    "set.rounding" State(Environment::SetRounding);
    "get.fpmode" State(Environment::GetMode);
    "get.fpenv" State(Environment::Get);
    "set.fpenv" State(Environment::Set);
};

impl Row {
    pub(crate) fn is_atomic(&self) -> bool {
        self.name.contains(".atomic.")
    }

    pub(crate) fn kind(&self) -> IntrinsicKind {
        match self.form {
            ReadFirstLane => IntrinsicKind::Broadcast,
            BufferLoad if !self.is_atomic() => IntrinsicKind::Load,
            BufferStore => IntrinsicKind::Store,
            _ => IntrinsicKind::Opaque,
        }
    }
}

impl Form {
    fn effect(self) -> Effect {
        match self {
            Vector(_) | BySize(_) | Clamped(_) | MixedSignDot(_) | Scalar(_) | CountLanes(_) => {
                Effect::Pure
            }
            FromFloat8(_) | ToFloat8(_) | Input(_) | IsShared | IsPrivate | MakeResource => {
                Effect::Pure
            }
            DivideScale | DivideFma | FastDivide | ClampedRsq | WideMultiply24 { .. } => {
                Effect::Pure
            }
            CastNonNull | WaveNumber | LdsSize | ScalarBufferLoad => Effect::Pure,
            Permute(_) | PermuteRow(_) | Reduce(_) | ReadFirstLane | ReadLane | WriteLane
            | Swizzle => Effect::Pinned,
            UpdateDpp | MoveDpp | MoveDpp8 | Permute64 | Ballot | InverseBallot | Matrix => {
                Effect::Pinned
            }
            CompareIntegers | CompareFloats | SwapLanes(_) => Effect::Pinned,
            Scaled(_) | TruthTable => Effect::Pure,
            TransposingLoad(_) | LoadToLds { .. } | MarkLdsLoads => Effect::Writes,
            // Two equal loads may not stand for each other if they are volatile or atomic, which an operand says.
            BufferLoad | BufferStore | BufferAtomic(_) | SaturatingSubtract | Counter(_) => {
                Effect::Writes
            }
            Control(_) | Message(_) | ReadState(_) | SetRegister | Barrier | BarrierHalf(_)
            | EndProgram => Effect::Writes,
            FormattedBuffer { .. }
            | GlobalSync(_)
            | State(_)
            | WaveBarrier
            | SchedulingBarrier
            | SchedulingGroup
            | SchedulingStrategy
            | Hint => Effect::Writes,
        }
    }
}

pub(crate) fn row(code: u32) -> &'static Row {
    ROWS.get(code as usize).unwrap_or(&MATRIX_ROW)
}

/// The instruction of an operation whose form is [`Form::Matrix`].
pub(crate) fn matrix_opcode(code: u32) -> Opcode {
    Opcode::ALL[(code - FIRST_MATRIX_CODE) as usize]
}

/// The approximate instructions that custom lowering builds on. They are the first rows.
#[derive(Clone, Copy)]
pub(crate) enum Helper {
    Reciprocal,
    ReciprocalRoot,
    Root,
    Exp2,
    Log2,
    /// These two take whole turns, not radians.
    Sine,
    Cosine,
}

impl Helper {
    pub(crate) fn op(self) -> Op {
        Op::Target(TargetOp::new(self as u32, Effect::Pure))
    }
}

/// The operation of a row, for custom lowering to build on.
pub(crate) fn named(name: &str) -> Op {
    let code = ROWS
        .iter()
        .position(|row| &row.name[PREFIX.len()..] == name)
        .expect("the row exists");
    Op::Target(TargetOp::new(code as u32, ROWS[code].form.effect()))
}

pub(crate) fn resolve(name: &str, subtarget: Subtarget) -> Option<TargetOp> {
    let is_generic = !name.starts_with(PREFIX);
    let name = name.strip_prefix(PREFIX).or(name.strip_prefix("llvm."))?;
    if let Some(opcode) =
        Opcode::matrix_intrinsics(name).find(|opcode| !is_generic && opcode.exists_on(subtarget))
    {
        return Some(TargetOp::new(
            FIRST_MATRIX_CODE + opcode as u32,
            Matrix.effect(),
        ));
    }
    let buffer = name
        .strip_prefix("raw.")
        .or_else(|| name.strip_prefix("struct."));
    let name = buffer.map_or(name, |rest| rest.strip_prefix("ptr.").unwrap_or(rest));
    let is_named = |row: &Row| {
        row.name.as_bytes().get(PREFIX.len()) == name.as_bytes().first()
            && name
                .strip_prefix(&row.name[PREFIX.len()..])
                .is_some_and(is_type_suffix)
    };
    // The last match is the longest: `fdot2.f16.f16` follows `fdot2`.
    let code = ROWS.iter().rposition(is_named)?;
    let form = Some(ROWS[code].form).filter(|form| is_generic == matches!(form, State(_)))?;
    (buffer.is_some()
        == matches!(
            form,
            BufferLoad
                | BufferStore
                | BufferAtomic(_)
                | FormattedBuffer { .. }
                | LoadToLds {
                    is_buffer: true,
                    ..
                }
        ))
    .then(|| TargetOp::new(code as u32, form.effect()))
}

/// Whether `suffix` is nothing but mangled types, as `.v4f32.p1` is.
fn is_type_suffix(suffix: &str) -> bool {
    let is_type = |word: &str| {
        let element = word
            .strip_prefix('v')
            .map_or(word, |lanes| lanes.trim_start_matches(char::is_numeric));
        let width = ["i", "f", "bf", "p"]
            .iter()
            .find_map(|kind| element.strip_prefix(kind));
        // A number is what makes a repeated declaration's name unique.
        word == "ptr"
            || word.parse::<u32>().is_ok()
            || width.is_some_and(|width| width.starts_with(char::is_numeric))
    };
    suffix.is_empty()
        || suffix
            .strip_prefix('.')
            .is_some_and(|types| types.split('.').all(is_type))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(name: &str) -> Option<Form> {
        resolve(name, Subtarget::GFX942).map(|op| row(op.code).form)
    }

    #[test]
    fn only_type_suffixes_may_follow_a_name() {
        assert_eq!(
            form("llvm.amdgcn.raw.ptr.buffer.load.v4i32"),
            Some(BufferLoad)
        );
        assert_eq!(form("llvm.amdgcn.raw.ptr.buffer.load.other"), None);
        assert_eq!(form("llvm.amdgcn.buffer.load.f32"), None);
        assert_eq!(form("llvm.amdgcn.rsq.clamp.f32"), Some(ClampedRsq));
        assert_eq!(form("llvm.amdgcn.fdot2.f16.f16"), Some(Vector(VDot2F16F16)));
    }

    #[test]
    fn helpers_name_their_rows() {
        use Helper::*;
        let names = [Reciprocal, ReciprocalRoot, Root, Exp2, Log2, Sine, Cosine]
            .map(|helper| ROWS[helper as usize].name);
        assert_eq!(
            names.map(|name| &name[PREFIX.len()..]),
            ["rcp", "rsq", "sqrt", "exp2", "log", "sin", "cos"]
        );
    }
}
