//! Which `llvm.*` names do not stay calls, and what each becomes.

use crate::ir::{CastOp, Intrinsic, Op, RmwOp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Builtin {
    Intrinsic(Intrinsic),
    /// Means nothing for code generation.
    Hint,
    /// Gives its first argument.
    Identity,
    /// Gives this constant.
    Answer(u64),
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
}

/// Looks up a name that starts with `llvm.`.
pub(super) fn classify(name: &str) -> Option<Builtin> {
    let mut name = name.strip_prefix("llvm.")?;
    if let Some(name) = name.strip_prefix("nvvm.") {
        return nvvm(name).or_else(|| nvvm_overloaded(without_types(name)));
    }
    if let Some(name) = name.strip_prefix("amdgcn.") {
        return amdgcn(without_types(name));
    }
    if name.contains(".element.") {
        return None;
    }
    // The suffixes only repeat the types, and front ends spell them loosely.
    loop {
        if let Some(builtin) = generic(name) {
            return Some(builtin);
        }
        name = name.rsplit_once('.')?.0;
    }
}

fn generic(name: &str) -> Option<Builtin> {
    if let Some(name) = name.strip_prefix("experimental.constrained.") {
        let op = name
            .parse()
            .map(Op::Binary)
            .or(name.parse().map(Op::Cast))
            .or(name.parse().map(Op::Intrinsic));
        return op.ok().map(Builtin::Constrained);
    }
    let name = name.strip_prefix("experimental.").unwrap_or(name);
    Some(match name {
        "dbg"
        | "sideeffect"
        | "donothing"
        | "invariant.start"
        | "invariant.end"
        | "var.annotation"
        | "pseudoprobe"
        | "fake.use"
        | "prefetch"
        | "convergence"
        | "codeview.annotation" => Builtin::Hint,
        "expect"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation" => Builtin::Identity,
        "allow.runtime.check" | "allow.ubsan.check" | "widenable.condition" => Builtin::Answer(1),
        "is.constant" => Builtin::Answer(0),
        "sincos" => Builtin::SineAndCosine,
        "objectsize" => Builtin::ObjectSize,
        "arithmetic.fence" => Builtin::Instruction(Op::Freeze),
        "convert.from.fp16" => Builtin::FromHalfBits,
        "convert.to.fp16" => Builtin::ToHalfBits,
        "ubsantrap" => Builtin::Intrinsic(Intrinsic::Trap),
        "vector.reduce.v2.fadd" => Builtin::Intrinsic(Intrinsic::ReduceFAdd),
        "vector.reduce.v2.fmul" => Builtin::Intrinsic(Intrinsic::ReduceFMul),
        _ => Builtin::Intrinsic(name.parse().ok()?),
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
        _ => return None,
    })
}

fn nvvm_overloaded(name: &str) -> Option<Builtin> {
    Some(match name {
        "ldg.global.i" | "ldg.global.f" | "ldg.global.p" => Builtin::InvariantLoad,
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
const RENAMED: [(&str, &str); 9] = [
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
