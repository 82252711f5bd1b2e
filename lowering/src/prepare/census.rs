//! One look at a function, so that only the passes with work in it run.

use bitflags::bitflags;
use warpwave_core::ir::{BlockId, CastOp, FunctionId, Intrinsic, Op, TypeId};

use super::editor::Editor;
use super::effects::Role;
use super::{expand, signatures};

bitflags! {
    #[derive(Clone, Copy, Default)]
    pub(super) struct Features: u16 {
        const ALLOCAS = 1;
        /// An alloca of a variable size or outside the entry block, or a change of the stack pointer.
        const DYNAMIC_STACK = 1 << 1;
        const SPACE_CASTS = 1 << 2;
        const GENERIC_ACCESSES = 1 << 3;
        const EXPANSIONS = 1 << 4;
        const LARGE_STORES = 1 << 5;
        const REFLECTION = 1 << 6;
        /// A call with `byval` or extra arguments, or a use of a `va_list`.
        const ARGUMENTS_IN_MEMORY = 1 << 7;
        const LOADS = 1 << 8;
        /// Variables were promoted or calls inlined, so no optimiser has seen the body as it is now.
        const CLEANED = 1 << 9;
    }
}

#[derive(Clone, Default)]
pub(super) struct Census {
    pub features: Features,
    pub size: usize,
    /// The defined function that each direct call names.
    pub callees: Vec<FunctionId>,
}

impl Census {
    pub fn of(editor: &Editor) -> Census {
        let (mut features, mut size, mut callees) = (Features::empty(), 0, Vec::new());
        let generic = |pointer| {
            if editor.type_of(pointer) == TypeId::PTR {
                Features::GENERIC_ACCESSES
            } else {
                Features::empty()
            }
        };
        for (block, contents) in &editor.body.blocks {
            size += contents.insts.len();
            for &inst in &contents.insts {
                features |= match editor.body[inst].op {
                    Op::Load(_) => Features::LOADS | generic(editor.operand(inst, 0)),
                    Op::Store(_)
                        if expand::aggregate::is_large(
                            editor,
                            editor.type_of(editor.operand(inst, 0)),
                        ) =>
                    {
                        Features::LARGE_STORES | Features::EXPANSIONS | Features::GENERIC_ACCESSES
                    }
                    Op::Store(_) => generic(editor.operand(inst, 1)),
                    Op::Cast(CastOp::AddrSpaceCast) => Features::SPACE_CASTS,
                    Op::Alloca { .. }
                        if block == BlockId::ENTRY
                            && editor.unsigned(editor.operand(inst, 0)).is_some() =>
                    {
                        Features::ALLOCAS
                    }
                    Op::Alloca { .. }
                    | Op::Intrinsic(Intrinsic::StackSave | Intrinsic::StackRestore) => {
                        Features::ALLOCAS | Features::DYNAMIC_STACK
                    }
                    Op::VaArg
                    | Op::Intrinsic(Intrinsic::VaStart | Intrinsic::VaCopy | Intrinsic::VaEnd) => {
                        Features::ARGUMENTS_IN_MEMORY
                    }
                    Op::Call { .. } => match editor
                        .callee(inst)
                        .map(|callee| (callee, editor.context.role(callee)))
                    {
                        Some((_, Role::Intrinsic)) => continue,
                        Some((_, Role::Reflect)) => Features::REFLECTION,
                        known => {
                            callees.extend(
                                known
                                    .filter(|&(_, role)| role == Role::Defined)
                                    .map(|(callee, _)| callee),
                            );
                            let in_memory = signatures::passes_memory(editor, inst);
                            if in_memory {
                                Features::ARGUMENTS_IN_MEMORY
                            } else {
                                continue;
                            }
                        }
                    },
                    _ if expand::may_expand(editor, inst) => {
                        Features::EXPANSIONS | Features::GENERIC_ACCESSES
                    }
                    _ => continue,
                };
            }
        }
        Census {
            features,
            size,
            callees,
        }
    }

    pub fn has(&self, features: Features) -> bool {
        self.features.intersects(features)
    }
}
