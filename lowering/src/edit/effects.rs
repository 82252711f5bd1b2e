//! What an instruction does besides computing its result.

use bitflags::bitflags;
use warpwave_core::dag::Effect;
use warpwave_core::ir::{BinaryOp, Constant, Function, FunctionFlags, InstId, Intrinsic, Op};
use warpwave_core::target::{IntrinsicKind, Target};

use crate::Dialect;
use crate::edit::Editor;

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Effects: u8 {
        const READS = 1;
        /// It writes memory, or orders accesses to it.
        const WRITES = 1 << 1;
        /// It stays even if nothing uses its result.
        const MUST_RUN = 1 << 2;
        /// Its result depends on where it runs: a phi, an alloca, a convergent operation, a clock.
        const PINNED = 1 << 3;
        /// It may be undefined behaviour on a path where the source did not run it.
        const MAY_FAULT = 1 << 4;
        const LOAD = Self::READS.bits() | Self::MAY_FAULT.bits();
        const STORE = Self::WRITES.bits() | Self::MUST_RUN.bits() | Self::MAY_FAULT.bits();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Defined,
    Declared,
    Intrinsic,
    /// One that the [`Dialect`] answers at compile time.
    Question,
}

/// What a call to a function amounts to.
#[derive(Clone, Copy)]
pub(crate) struct Callee {
    pub role: Role,
    pub effects: Effects,
    /// As in [`warpwave_core::dag::TargetOp`].
    pub result_bits: u8,
    kind: IntrinsicKind,
    is_barrier: bool,
    wraps_pointer: bool,
}

impl Callee {
    pub(crate) fn of(function: &Function, target: &dyn Target, dialect: &dyn Dialect) -> Callee {
        let flags = function.attributes.flags;
        let is_harmless = flags.contains(FunctionFlags::NO_WRITES | FunctionFlags::WILL_RETURN);
        let stated = if is_harmless {
            Effects::READS | Effects::PINNED | Effects::MAY_FAULT
        } else {
            Effects::all()
        };
        let mut resolved = None;
        let (role, effects) = match function.name() {
            name if dialect.is_question(name) => (Role::Question, Effects::PINNED),
            _ if function.body.is_some() => (Role::Defined, stated),
            name if name.starts_with("llvm.") => {
                resolved = target.resolve_intrinsic(name);
                match resolved.map(|op| op.effect) {
                    Some(Effect::Pure) => (Role::Intrinsic, Effects::empty()),
                    Some(Effect::Reads) => (
                        Role::Intrinsic,
                        Effects::READS | Effects::PINNED | Effects::MAY_FAULT,
                    ),
                    Some(Effect::Pinned) => (Role::Intrinsic, Effects::READS | Effects::PINNED),
                    Some(Effect::Writes) => (Role::Intrinsic, Effects::all()),
                    None if dialect.is_pure(name) => (Role::Intrinsic, Effects::empty()),
                    None => (Role::Intrinsic, stated),
                }
            }
            _ => (Role::Declared, stated),
        };
        let rules = target.ir_rules();
        let is_wrapper = |start: &&str| function.name().starts_with(start);
        Callee {
            role,
            effects,
            result_bits: resolved.map_or(0, |op| op.result_bits),
            kind: resolved.map_or(IntrinsicKind::Opaque, |op| target.intrinsic_kind(op)),
            is_barrier: rules.barriers.contains(&function.name()),
            wraps_pointer: rules.pointer_wrappers.iter().any(is_wrapper),
        }
    }
}

impl Editor<'_> {
    /// Whether an instruction may depend on which other threads run it at the same time. Such a one cannot be copied
    /// onto paths between which threads may diverge.
    pub(crate) fn is_convergent(&self, inst: InstId) -> bool {
        match self.body[inst].op {
            Op::Call { .. } => self.effects(inst).contains(Effects::PINNED),
            op => op == Op::Intrinsic(Intrinsic::Barrier),
        }
    }

    /// Whether an instruction orders the accesses of a block's threads, and does nothing else to memory.
    pub(crate) fn is_barrier(&self, inst: InstId) -> bool {
        match self.body[inst].op {
            Op::Call { .. } => self
                .callee(inst)
                .is_some_and(|callee| self.context.callees[callee.as_u32() as usize].is_barrier),
            op => op == Op::Intrinsic(Intrinsic::Barrier),
        }
    }

    /// What an instruction amounts to, if it calls one of the target's intrinsics.
    pub(crate) fn intrinsic_kind(&self, inst: InstId) -> IntrinsicKind {
        let (Op::Call { .. }, Some(callee)) = (self.body[inst].op, self.callee(inst)) else {
            return IntrinsicKind::Opaque;
        };
        let kind = self.context.callees[callee.as_u32() as usize].kind;
        let applies = match (kind, self.body.operands(inst)) {
            (IntrinsicKind::Broadcast, &[value, _]) => self.type_of(value) == self.body[inst].ty,
            (IntrinsicKind::Load | IntrinsicKind::Store, &[.., last, _]) => {
                self.unsigned(last) == Some(0)
            }
            _ => false,
        };
        if applies { kind } else { IntrinsicKind::Opaque }
    }

    /// Whether a call gives a wide pointer into the object that its first argument points into.
    pub(crate) fn wraps_pointer(&self, call: InstId) -> bool {
        self.callee(call)
            .is_some_and(|callee| self.context.callees[callee.as_u32() as usize].wraps_pointer)
            && self.bits(call.into()) > 64
            && self.address_space(self.operand(call, 0)).is_some()
    }

    /// Whether a thread may end in an instruction, and so never reach the next one.
    pub(crate) fn may_not_return(&self, inst: InstId) -> bool {
        match self.body[inst].op {
            Op::Call { .. } => self.effects(inst).contains(Effects::MUST_RUN),
            op => matches!(op, Op::Intrinsic(Intrinsic::Trap | Intrinsic::DebugTrap)),
        }
    }

    #[inline]
    pub(crate) fn effects(&self, inst: InstId) -> Effects {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        match self.body[inst].op {
            Op::Load(access) if access.is_simple() => Effects::LOAD,
            Op::Store(access) if access.is_simple() => Effects::STORE,
            Op::Load(_)
            | Op::Store(_)
            | Op::AtomicRmw(..)
            | Op::CmpXchg(_)
            | Op::Fence(..)
            | Op::VaArg => Effects::all(),
            Op::Intrinsic(Intrinsic::Assume | Intrinsic::ScopeDeclaration) => {
                Effects::MUST_RUN | Effects::PINNED
            }
            Op::Intrinsic(intrinsic) if intrinsic.has_side_effects() => Effects::all(),
            Op::Jump | Op::Branch | Op::Switch | Op::Return | Op::Unreachable => {
                Effects::MUST_RUN | Effects::PINNED
            }
            Op::Phi | Op::Alloca { .. } | Op::Argument => Effects::PINNED,
            Op::Binary(UDiv | URem | SDiv | SRem) => match self.signed(self.operand(inst, 1)) {
                Some(0 | -1) | None => Effects::MAY_FAULT,
                Some(_) => Effects::empty(),
            },
            Op::Call { .. } => self.effects_of_call(inst),
            _ => Effects::empty(),
        }
    }

    fn effects_of_call(&self, call: InstId) -> Effects {
        let Some(callee) = self
            .body
            .operands(call)
            .last()
            .and_then(|callee| callee.as_constant())
        else {
            return Effects::all();
        };
        match &self.module.constants[callee] {
            Constant::Function(id) => match self.intrinsic_kind(call) {
                IntrinsicKind::Load => Effects::LOAD,
                IntrinsicKind::Store => Effects::STORE,
                _ => self.context.callees[id.as_u32() as usize].effects,
            },
            Constant::InlineAsm(_) if self.context.pure_assembly[callee] => Effects::empty(),
            Constant::InlineAsm(asm) if asm.only_gives_results() => {
                Effects::READS | Effects::PINNED | Effects::MAY_FAULT
            }
            _ => Effects::all(),
        }
    }
}
