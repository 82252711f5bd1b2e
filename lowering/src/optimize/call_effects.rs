//! Finds what a call of a function can do, for the callers that do not inline it.
//!
//! Unoptimised IR states nothing of the kind, so each call would change all memory and hold the lanes of its loop together.

use warpwave_core::Result;
use warpwave_core::ir::{Attributes, InstId, Intrinsic, Op};

use crate::edit::{Change, Editor, Effects, Features};

pub(crate) fn infer(editor: &mut Editor) -> Result<Change> {
    let function = editor.function();
    // No instruction shows that it reads the rounding mode.
    let reads_mode = function.attributes.string(Attributes::DYNAMIC_ROUNDING);
    if function.is_kernel() || function.symbol.may_be_replaced() || reads_mode.is_some() {
        return Ok(Change::Nothing);
    }
    let mut effects = Effects::MAY_FAULT;
    // A loop may never end.
    effects.set(Effects::MUST_RUN, editor.has(Features::LOOPS));
    for inst in editor.insts() {
        effects |= seen_by_caller(editor, inst);
    }
    editor.analyses.call_effects = Some(effects);
    Ok(Change::Nothing)
}

fn seen_by_caller(editor: &Editor, inst: InstId) -> Effects {
    use Intrinsic::{Assume, LifetimeEnd, LifetimeStart, ScopeDeclaration};
    let is_local = |index| {
        let root = editor.sole_root(editor.operand(inst, index));
        matches!(editor.definition(root), Some((Op::Alloca { .. }, _)))
    };
    let is_hidden = match editor.body[inst].op {
        Op::Jump | Op::Branch | Op::Return | Op::Unreachable | Op::Phi => true,
        Op::Alloca { .. } | Op::Argument => true,
        Op::Intrinsic(Assume | ScopeDeclaration | LifetimeStart | LifetimeEnd) => true,
        Op::Load(access) if access.is_simple() => {
            is_local(0) || editor.is_in_constant_variable(editor.operand(inst, 0))
        }
        Op::Store(access) if access.is_simple() => is_local(1),
        _ => false,
    };
    if is_hidden {
        Effects::empty()
    } else {
        editor.effects(inst)
    }
}
