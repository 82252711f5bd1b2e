//! What an instruction does besides computing its result.

use bitflags::bitflags;
use warpwave_core::dag::Effect;
use warpwave_core::ir::{BinaryOp, Constant, Function, FunctionFlags, InstId, Op};
use warpwave_core::target::Target;

use super::editor::Editor;
use super::retarget;

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Effects: u8 {
        const READS = 1;
        /// It writes memory, or orders accesses to it.
        const WRITES = 1 << 1;
        /// It stays even if nothing uses its result.
        const MUST_RUN = 1 << 2;
        /// Its result depends on where it runs: a phi, an alloca, a convergent operation, a clock.
        const PINNED = 1 << 3;
        /// It may be undefined behaviour on a path where the source did not run it.
        const MAY_FAULT = 1 << 4;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Defined,
    Declared,
    Intrinsic,
    Reflect,
}

/// What a call to a function amounts to.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub role: Role,
    effects: Effects,
}

impl Callee {
    pub fn of(function: &Function, target: &dyn Target) -> Callee {
        let flags = function.attributes.flags;
        let is_harmless = flags.contains(FunctionFlags::NO_WRITES | FunctionFlags::WILL_RETURN);
        let stated = if is_harmless {
            Effects::READS | Effects::PINNED | Effects::MAY_FAULT
        } else {
            Effects::all()
        };
        let (role, effects) = match function.name() {
            "__nvvm_reflect" | "__nvvm_reflect_ocl" | "llvm.nvvm.reflect" => {
                (Role::Reflect, Effects::PINNED)
            }
            _ if function.body.is_some() => (Role::Defined, stated),
            name if name.starts_with("llvm.") => {
                match target.resolve_intrinsic(name).map(|op| op.effect) {
                    Some(Effect::Pure) => (Role::Intrinsic, Effects::empty()),
                    Some(Effect::Reads) => (
                        Role::Intrinsic,
                        Effects::READS | Effects::PINNED | Effects::MAY_FAULT,
                    ),
                    Some(Effect::Pinned) => (Role::Intrinsic, Effects::READS | Effects::PINNED),
                    Some(Effect::Writes) => (Role::Intrinsic, Effects::all()),
                    None if retarget::points_to_launch_data(name) => {
                        (Role::Intrinsic, Effects::empty())
                    }
                    None => (Role::Intrinsic, stated),
                }
            }
            _ => (Role::Declared, stated),
        };
        Callee { role, effects }
    }
}

impl Editor<'_> {
    pub fn effects(&self, inst: InstId) -> Effects {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        match self.body[inst].op {
            Op::Load(access) if access.is_simple() => Effects::READS | Effects::MAY_FAULT,
            Op::Store(access) if access.is_simple() => {
                Effects::WRITES | Effects::MUST_RUN | Effects::MAY_FAULT
            }
            Op::Load(_)
            | Op::Store(_)
            | Op::AtomicRmw(..)
            | Op::CmpXchg(_)
            | Op::Fence(..)
            | Op::VaArg => Effects::all(),
            Op::Intrinsic(intrinsic) if intrinsic.has_side_effects() => Effects::all(),
            Op::Jump | Op::Branch | Op::Switch | Op::Return | Op::Unreachable => {
                Effects::MUST_RUN | Effects::PINNED
            }
            Op::Phi | Op::Alloca { .. } | Op::Argument => Effects::PINNED,
            Op::Binary(UDiv | URem | SDiv | SRem) => match self.signed(self.operand(inst, 1)) {
                Some(0 | -1) | None => Effects::MAY_FAULT,
                Some(_) => Effects::empty(),
            },
            Op::Call { .. } => match self
                .body
                .operands(inst)
                .last()
                .and_then(|&callee| self.constant(callee))
            {
                Some(Constant::Function(id)) => self.context.callees[id.as_u32() as usize].effects,
                Some(Constant::InlineAsm(asm)) if asm.only_gives_results() => {
                    Effects::READS | Effects::PINNED | Effects::MAY_FAULT
                }
                _ => Effects::all(),
            },
            _ => Effects::empty(),
        }
    }
}
