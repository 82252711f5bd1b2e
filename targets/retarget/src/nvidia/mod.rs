//! `llvm.nvvm.*` in neutral terms.

pub(crate) mod assembly;
mod floats;
mod integers;
mod subnormals;

use warpwave_core::ir::{Intrinsic, Module, Op, Ordering, Scope, TypeId};
use warpwave_lowering::edit::{Editor, Step};

use crate::translate::Call;

pub(crate) const WARP_SIZE: &str = "llvm.nvvm.read.ptx.sreg.warpsize";

pub(crate) fn translate(editor: &mut Editor, call: &Call) -> Option<Step> {
    let op = match (call.name, call.arguments) {
        ("membar.cta", []) => Op::Fence(Ordering::SeqCst, Scope::Workgroup),
        ("membar.gl", []) => Op::Fence(Ordering::SeqCst, Scope::Agent),
        ("membar.sys", []) => Op::Fence(Ordering::SeqCst, Scope::System),
        // All threads take part in each, so their numbers do not matter.
        ("barrier.cta.sync.all" | "barrier.cta.sync.aligned.all", [_]) => {
            Op::Intrinsic(Intrinsic::Barrier)
        }
        ("nanosleep", [_]) => return Some(Step::Remove),
        _ => {
            return integers::translate(editor, call)
                .or_else(|| floats::translate(editor, call))
                .map(Step::Replace);
        }
    };
    editor.emit(op, TypeId::VOID, &[]);
    Some(Step::Remove)
}

/// Whether an intrinsic has one right result, which its translation then gives too.
pub(crate) fn is_exact(name: &str) -> bool {
    !name
        .split('.')
        .any(|part| matches!(part, "approx" | "full" | "rsqrt"))
}

/// Makes each `atomicrmw` and `cmpxchg` a plain `atom`, which is relaxed and spans the device.
pub(crate) fn relax_atomics(module: &mut Module) {
    let bodies = module
        .functions
        .values_mut()
        .filter_map(|function| function.body.as_mut());
    for inst in bodies.flat_map(|body| body.insts.values_mut()) {
        if let Op::AtomicRmw(_, access) | Op::CmpXchg(access) = &mut inst.op {
            (access.ordering, access.scope) = (Ordering::Monotonic, Scope::Agent);
        }
    }
}
