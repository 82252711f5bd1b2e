//! Which `llvm.*` names do not stay calls, and what each becomes.

use super::formulas::FixedPoint;
use super::lanes::LaneOp;
use crate::ir::{BinaryOp, CastOp, Intrinsic, Op, RmwOp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Builtin {
    Intrinsic(Intrinsic),
    /// Means nothing for code generation.
    Hint,
    /// `convergence.loop`.
    LoopToken,
    /// Gives its first argument.
    Identity,
    /// Gives this constant.
    Answer(u64),
    /// Gives the zero that stands for an answer which cannot be found.
    Unknowable,
    Lanes(LaneOp),
    /// An operation on each lane, with a mask and a length after its operands.
    Predicated(Op),
    PredicatedReduction(Op),
    MaskedDivision(BinaryOp),
    FixedPoint(FixedPoint),
    CarrylessProduct,
    /// The upper half of a product, whose factors are extended so.
    HighProduct(CastOp),
    DepositBits,
    ExtractBits,
    FractionAndWhole,
    RelativeLoad,
    ObjectSize,
    /// An instruction with the same operands.
    Instruction(Op),
    /// An intrinsic of one operand and, as its second, `false`. The result is narrowed to the call's type.
    WithFalse(Intrinsic),
    /// An intrinsic whose result is narrowed to the call's type.
    Narrowed(Intrinsic),
    Rotate(Intrinsic),
    SwapHalves,
    SineAndCosine,
    FromHalfBits,
    ToHalfBits,
    InvariantLoad,
    NvvmAtomic(RmwOp),
    AmdgcnAtomic(RmwOp),
    /// A barrier of all threads, whose number is its operand if it has one.
    BlockBarrier,
    /// NVVM IR's `shfl.sync` and `vote.sync`, whose second operand selects the operation.
    ShuffleWithMode,
    VoteWithMode,
    /// A constrained floating-point operation, which is the plain one in the default environment.
    Constrained(Op),
    ConstrainedComparison,
    ByNumber(Numbered),
    /// NVVM IR's `texsurf.handle`, which names its variable twice.
    TextureHandle,
    /// An intrinsic of NVVM in a form after LLVM 22's, by the number of its [`super::newer::Older`].
    Newer(u32),
}

/// An intrinsic of NVVM IR whose one operand selects among some of LLVM's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Numbered {
    MemoryBarrier,
    ClusterBarrier,
}

impl Numbered {
    pub(super) fn names(self) -> &'static [(u64, &'static str)] {
        match self {
            Numbered::MemoryBarrier => &[
                (0, "llvm.nvvm.membar.gl"),
                (1, "llvm.nvvm.membar.cta"),
                (2, "llvm.nvvm.membar.sys"),
                (4, "llvm.nvvm.fence.sc.cluster"),
            ],
            // PTX has no relaxed wait.
            Numbered::ClusterBarrier => &[
                (0x00, "llvm.nvvm.barrier.cluster.arrive"),
                (0x01, "llvm.nvvm.barrier.cluster.wait"),
                (0x10, "llvm.nvvm.barrier.cluster.arrive.relaxed"),
                (0x11, "llvm.nvvm.barrier.cluster.wait"),
            ],
        }
    }
}

/// Looks up a name that starts with `llvm.`.
pub(super) fn classify(name: &str) -> Option<Builtin> {
    let name = name.strip_prefix("llvm.")?;
    if let Some(name) = name.strip_prefix("nvvm.") {
        return nvvm(name).or_else(|| nvvm_overloaded(without_types(name)));
    }
    if let Some(name) = name.strip_prefix("amdgcn.") {
        return amdgcn(without_types(name));
    }
    let name = name.strip_prefix("experimental.").unwrap_or(name);
    if name == "convergence.loop" {
        return Some(Builtin::LoopToken);
    }
    if name.starts_with("dbg.") || name.starts_with("convergence.") {
        return Some(Builtin::Hint);
    }
    // The suffixes only repeat the types, and front ends spell them loosely.
    let mut stem = name;
    loop {
        if let Some(builtin) = generic(stem) {
            let next = name[stem.len()..].split('.').nth(1);
            return next.is_none_or(may_be_suffix).then_some(builtin);
        }
        stem = stem.rsplit_once('.')?.0;
    }
}

/// Any other word makes the name that of another intrinsic.
fn may_be_suffix(part: &str) -> bool {
    !part.bytes().all(|byte| byte.is_ascii_lowercase())
        || matches!(
            part,
            "" | "half" | "bfloat" | "float" | "double" | "ptr" | "inline"
        )
}

/// The instruction or the intrinsic of this name. `trunc` is the instruction.
fn operation(name: &str) -> Option<Op> {
    Some(match name {
        "fneg" => Op::FNeg,
        "roundtozero" => Op::Intrinsic(Intrinsic::Trunc),
        "fmin" => Op::Intrinsic(Intrinsic::MinNum),
        "fmax" => Op::Intrinsic(Intrinsic::MaxNum),
        "fminimum" => Op::Intrinsic(Intrinsic::Minimum),
        "fmaximum" => Op::Intrinsic(Intrinsic::Maximum),
        _ => name
            .parse()
            .map(Op::Binary)
            .or(name.parse().map(Op::Cast))
            .or(name.parse().map(Op::Intrinsic))
            .ok()?,
    })
}

fn generic(name: &str) -> Option<Builtin> {
    if let Ok(intrinsic) = name.parse() {
        return Some(Builtin::Intrinsic(intrinsic));
    }
    // A digit counts the parts of `vector.interleave2`.
    if let Ok(op) = name
        .strip_suffix(['2', '3', '4', '5', '6', '7', '8'])
        .unwrap_or(name)
        .parse()
    {
        return Some(Builtin::Lanes(op));
    }
    if let Some(name) = name.strip_prefix("constrained.") {
        return match name {
            "fcmp" | "fcmps" => Some(Builtin::ConstrainedComparison),
            "trunc" => Some(Builtin::Constrained(Op::Intrinsic(Intrinsic::Trunc))),
            _ => operation(name).map(Builtin::Constrained),
        };
    }
    if let Some(name) = name.strip_prefix("vp.") {
        return match name.strip_prefix("reduce.") {
            Some(step) => operation(step).map(Builtin::PredicatedReduction),
            None => operation(name).map(Builtin::Predicated),
        };
    }
    Some(match name {
        "sideeffect"
        | "donothing"
        | "invariant.start"
        | "invariant.end"
        | "var.annotation"
        | "pseudoprobe"
        | "fake.use"
        | "prefetch"
        | "pcmarker"
        | "codeview.annotation" => Builtin::Hint,
        "expect"
        | "expect.with.probability"
        | "preserve.static.offset"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation" => Builtin::Identity,
        "allow.runtime.check" | "allow.ubsan.check" | "widenable.condition" => Builtin::Answer(1),
        "is.constant" => Builtin::Answer(0),
        "returnaddress" | "frameaddress" => Builtin::Unknowable,
        "sincos" => Builtin::SineAndCosine,
        "masked.udiv" | "masked.sdiv" | "masked.urem" | "masked.srem" => {
            Builtin::MaskedDivision(name.strip_prefix("masked.")?.parse().ok()?)
        }
        "modf" => Builtin::FractionAndWhole,
        "clmul" => Builtin::CarrylessProduct,
        "smulh" => Builtin::HighProduct(CastOp::SExt),
        "umulh" => Builtin::HighProduct(CastOp::ZExt),
        "pdep" => Builtin::DepositBits,
        "pext" => Builtin::ExtractBits,
        "load.relative" => Builtin::RelativeLoad,
        "objectsize" => Builtin::ObjectSize,
        "arithmetic.fence" => Builtin::Instruction(Op::Freeze),
        "convert.from.fp16" => Builtin::FromHalfBits,
        "convert.to.fp16" => Builtin::ToHalfBits,
        "ubsantrap" => Builtin::Intrinsic(Intrinsic::Trap),
        "vector.reduce.v2.fadd" => Builtin::Intrinsic(Intrinsic::ReduceFAdd),
        "vector.reduce.v2.fmul" => Builtin::Intrinsic(Intrinsic::ReduceFMul),
        _ => Builtin::FixedPoint(FixedPoint::named(name)?),
    })
}

/// Picks from `choices` by a name that is `x`, `y` or `z`.
fn by_axis(axis: &str, choices: [Intrinsic; 3]) -> Option<Builtin> {
    ["x", "y", "z"]
        .iter()
        .position(|&known| known == axis)
        .map(|index| Builtin::Intrinsic(choices[index]))
}

fn nvvm(name: &str) -> Option<Builtin> {
    use Intrinsic::*;
    if let Some(register) = name.strip_prefix("read.ptx.sreg.") {
        return match register.split_once('.')? {
            ("tid", axis) => by_axis(axis, [ThreadIdX, ThreadIdY, ThreadIdZ]),
            ("ctaid", axis) => by_axis(axis, [BlockIdX, BlockIdY, BlockIdZ]),
            ("ntid", axis) => by_axis(axis, [BlockDimX, BlockDimY, BlockDimZ]),
            ("nctaid", axis) => by_axis(axis, [GridDimX, GridDimY, GridDimZ]),
            _ => None,
        };
    }
    Some(match name {
        "barrier0" | "barrier.n" | "bar.sync" | "barrier.cta.sync.aligned.all" => {
            Builtin::BlockBarrier
        }
        "abs.i" | "abs.ll" => Builtin::WithFalse(Abs),
        "clz.i" | "clz.ll" => Builtin::WithFalse(Ctlz),
        "popc.i" | "popc.ll" => Builtin::Narrowed(Ctpop),
        "brev32" | "brev64" => Builtin::Intrinsic(BitReverse),
        "max.s" | "max.i" | "max.ll" => Builtin::Intrinsic(SMax),
        "min.s" | "min.i" | "min.ll" => Builtin::Intrinsic(SMin),
        "max.us" | "max.ui" | "max.ull" => Builtin::Intrinsic(UMax),
        "min.us" | "min.ui" | "min.ull" => Builtin::Intrinsic(UMin),
        "bitcast.f2i" | "bitcast.i2f" | "bitcast.ll2d" | "bitcast.d2ll" => {
            Builtin::Instruction(Op::Cast(CastOp::BitCast))
        }
        "rotate.b32" | "rotate.b64" => Builtin::Rotate(Fshl),
        "rotate.right.b64" => Builtin::Rotate(Fshr),
        "swap.lo.hi.b64" => Builtin::SwapHalves,
        "h2f" => Builtin::FromHalfBits,
        "shfl.sync.i32" => Builtin::ShuffleWithMode,
        "vote.sync" => Builtin::VoteWithMode,
        "membar" => Builtin::ByNumber(Numbered::MemoryBarrier),
        "cluster.barrier" => Builtin::ByNumber(Numbered::ClusterBarrier),
        _ => return None,
    })
}

fn nvvm_overloaded(name: &str) -> Option<Builtin> {
    Some(match name {
        "ldg.global.i" | "ldg.global.f" | "ldg.global.p" => Builtin::InvariantLoad,
        "texsurf.handle" => Builtin::TextureHandle,
        "compiler.warn" | "compiler.error" => Builtin::Hint,
        "atomic.load.add" => Builtin::NvvmAtomic(RmwOp::FAdd),
        "atomic.load.inc" => Builtin::NvvmAtomic(RmwOp::UIncWrap),
        "atomic.load.dec" => Builtin::NvvmAtomic(RmwOp::UDecWrap),
        _ if name.starts_with("ptr.gen.to.")
            || name.starts_with("ptr.") && name.ends_with(".to.gen") =>
        {
            Builtin::Instruction(Op::Cast(CastOp::AddrSpaceCast))
        }
        _ => return None,
    })
}

fn amdgcn(name: &str) -> Option<Builtin> {
    use Intrinsic::*;
    if let Some(axis) = name.strip_prefix("workitem.id.") {
        return by_axis(axis, [ThreadIdX, ThreadIdY, ThreadIdZ]);
    }
    if let Some(axis) = name.strip_prefix("workgroup.id.") {
        return by_axis(axis, [BlockIdX, BlockIdY, BlockIdZ]);
    }
    if name == "ldexp" {
        return Some(Builtin::Intrinsic(Ldexp));
    }
    let atomic = ["atomic.", "ds.", "global.atomic.", "flat.atomic."]
        .iter()
        .find_map(|kind| name.strip_prefix(kind));
    Some(Builtin::AmdgcnAtomic(match atomic? {
        "inc" => RmwOp::UIncWrap,
        "dec" => RmwOp::UDecWrap,
        "cond.sub.u32" => RmwOp::USubCond,
        "csub" => RmwOp::USubSat,
        "fadd" => RmwOp::FAdd,
        "fmin" => RmwOp::FMin,
        "fmax" => RmwOp::FMax,
        _ => return None,
    }))
}

/// Drops the suffixes that are types or numbers: `.v2f32`, `.p1i8`, `.32`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, suffix)) = name.rsplit_once('.') {
        let number = ["v", "i", "f", "bf", "p"]
            .iter()
            .find_map(|kind| suffix.strip_prefix(kind))
            .unwrap_or(suffix);
        if !number.starts_with(|first: char| first.is_ascii_digit()) {
            break;
        }
        name = stem;
    }
    name
}

/// Old names, and today's for the same operands.
const RENAMED: [(&str, &str); 11] = [
    ("match.all.sync.i32", "match.all.sync.i32p"),
    ("match.all.sync.i64", "match.all.sync.i64p"),
    ("barrier", "barrier.cta.sync.aligned.count"),
    ("barrier.sync", "barrier.cta.sync.all"),
    ("barrier.sync.cnt", "barrier.cta.sync.count"),
    ("fabs.f", "fabs.f32"),
    ("fabs.d", "fabs.f64"),
    ("fabs.ftz.f", "fabs.ftz.f32"),
    ("ex2.approx.f", "ex2.approx.f32"),
    ("ex2.approx.d", "ex2.approx.f64"),
    ("ex2.approx.ftz.f", "ex2.approx.ftz.f32"),
];

/// Gives a target intrinsic today's name, in which a pointer suffix has no pointee: `.p3`, not `.p3i8`.
pub(super) fn modernize_name(name: &mut String) {
    if let Some(old) = name.strip_prefix("llvm.nvvm.")
        && let Some((_, new)) = RENAMED.iter().find(|(known, _)| *known == old)
    {
        *name = format!("llvm.nvvm.{new}");
    }
    fn opaque(part: &str) -> &str {
        let digits = part.strip_prefix('p').map_or(0, |rest| {
            rest.bytes().take_while(u8::is_ascii_digit).count()
        });
        if digits == 0 { part } else { &part[..=digits] }
    }
    if name.split('.').any(|part| opaque(part) != part) {
        *name = name.split('.').map(opaque).collect::<Vec<_>>().join(".");
    }
}
