//! Roughly how many instructions and registers the IR will take on the target.

use warpwave_core::ValueType;
use warpwave_core::dag::Op as Node;
use warpwave_core::evaluate::evaluate;
use warpwave_core::ir::{
    BinaryOp, BlockId, Body, CastOp, InstId, Intrinsic, Module, Op, TypeId, Value,
};

use crate::edit::{Editor, Role};
use crate::operation::operation;
use crate::passes::Context;

/// A division, a transcendental function or a call: some tens of instructions, where a few more make no difference.
pub(super) const EXPENSIVE: u32 = 16;

/// A body to be measured, which may be a callee's.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub context: &'a Context<'a>,
    pub module: &'a Module,
    pub body: &'a Body,
}

impl Code<'_> {
    fn value_type(&self, value: Value) -> ValueType {
        self.module
            .types
            .value_type(self.module.type_of(self.body, value))
    }

    /// The bits of a scalar instruction of at most 64 bits, if `bits_of` knows those of its operands.
    #[inline]
    pub(crate) fn evaluate(
        &self,
        inst: InstId,
        mut bits_of: impl FnMut(Value) -> Option<u64>,
    ) -> Option<u64> {
        let (op, count) = operation(self.body[inst].op)?;
        let operands = &self.body.operands(inst)[..count];
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            *bits = bits_of(operand)?;
        }
        let (ty, from) = (
            self.value_type(inst.into()),
            self.value_type(*operands.first()?),
        );
        let is_word = |ty: ValueType| !ty.is_vector() && (1..=64).contains(&ty.bits());
        (is_word(ty) && is_word(from)).then(|| evaluate(op, ty, from, bits))?
    }

    /// The registers that a value of this type takes.
    pub(super) fn words(&self, ty: TypeId) -> u32 {
        let word_bits = self.context.costs.word_bits;
        match self.module.types.value_type(ty) {
            ValueType::OTHER => self
                .module
                .types
                .size(ty)
                .div_ceil(word_bits.div_ceil(8).into())
                .min(1 << 16) as u32,
            ty => ty.bits().div_ceil(word_bits),
        }
    }

    /// Whether an instruction names a function that the code must call.
    pub(super) fn is_call(&self, inst: InstId) -> bool {
        let (Op::Call { .. }, &[.., callee]) = (self.body[inst].op, self.body.operands(inst))
        else {
            return false;
        };
        (self.module.function_of(callee)).is_some_and(|id| self.context.role(id) != Role::Intrinsic)
    }

    /// What an instruction adds to the code.
    pub(super) fn size_of(&self, inst: InstId) -> u32 {
        use Intrinsic::{Assume, LifetimeEnd, LifetimeStart, Range, ScopeDeclaration};
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let each = match data.op {
            Op::Phi | Op::Jump | Op::Freeze | Op::FNeg | Op::Alloca { .. } | Op::Unreachable => {
                return 0;
            }
            Op::ExtractValue | Op::InsertValue | Op::ShuffleVector => return 0,
            Op::Intrinsic(Assume | LifetimeStart | LifetimeEnd | Range | ScopeDeclaration) => {
                return 0;
            }
            Op::Cast(CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr) => {
                return 0;
            }
            Op::ExtractElement | Op::InsertElement => {
                let is_fixed = operands
                    .last()
                    .is_some_and(|index| index.as_constant().is_some());
                return if is_fixed {
                    0
                } else {
                    self.value_type(operands[0]).lanes()
                };
            }
            Op::GetElementPtr(_) => {
                let indices = operands[1..].iter();
                return indices.filter(|index| index.as_inst().is_some()).count() as u32;
            }
            Op::Load(_) => return self.words(data.ty).div_ceil(4),
            Op::Store(_) => {
                return self
                    .words(self.module.type_of(self.body, operands[0]))
                    .div_ceil(4);
            }
            Op::Call { .. } => return if self.is_call(inst) { EXPENSIVE } else { 1 },
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                if operands[1].as_constant().is_some() {
                    4
                } else {
                    EXPENSIVE
                }
            }
            op => match operation(op) {
                Some((Node::FDiv | Node::FRem | Node::FSqrt | Node::FPow | Node::FTanh, _)) => {
                    EXPENSIVE / 2
                }
                Some((
                    Node::FSin | Node::FCos | Node::FExp | Node::FExp10 | Node::FLog | Node::FLog10,
                    _,
                )) => 4,
                _ => 1,
            },
        };
        let ty = self.module.types.value_type(data.ty);
        let pieces = if ty.is_vector() {
            ty.lanes()
                .div_ceil(self.context.target.tables().piece(ty).lanes())
        } else {
            1
        };
        each * pieces * ty.element_bits().div_ceil(64).max(1)
    }
}

impl Editor<'_> {
    #[inline]
    pub(crate) fn code(&self) -> Code<'_> {
        Code {
            context: self.context,
            module: self.module,
            body: &self.body,
        }
    }

    pub(super) fn words(&self, ty: TypeId) -> u32 {
        self.code().words(ty)
    }

    pub(super) fn size_of(&self, inst: InstId) -> u32 {
        self.code().size_of(inst)
    }

    pub(super) fn size_of_blocks(&self, blocks: impl Iterator<Item = BlockId>) -> u32 {
        self.insts_in(blocks)
            .map(|inst| self.size_of(inst))
            .fold(0, u32::saturating_add)
    }

    /// The number of IR instructions, which is what copying costs.
    pub(super) fn length_of_blocks(&self, blocks: impl Iterator<Item = BlockId>) -> usize {
        blocks
            .map(|block| self.body.blocks[block].insts.len())
            .sum()
    }

    /// Takes so many instructions from the budget for copies, if it has them.
    pub(super) fn may_grow_by(&mut self, instructions: usize) -> bool {
        let left = self.analyses.growth_budget.checked_sub(instructions);
        left.inspect(|&left| self.analyses.growth_budget = left)
            .is_some()
    }
}
