//! The [`Facts`] of the IR's *words*: its scalar integers and pointers of at most 64 bits.

use warpwave_core::dag::Op as Node;
use warpwave_core::facts::Facts;
use warpwave_core::ir::address_space::{GENERIC, GLOBAL};
use warpwave_core::ir::{BinaryOp, CastOp, Constant, Flags, InstId, Intrinsic, Op, Value};
use warpwave_core::target::IntrinsicKind;

use crate::edit::Editor;
use crate::operation::operation;

impl Editor<'_> {
    /// The width of a scalar integer or pointer of at most 64 bits.
    #[inline]
    pub(super) fn word_width(&self, value: Value) -> Option<u32> {
        self.module.types.word_width(self.type_of(value))
    }

    /// What the last simplification knew of a word where it is defined.
    #[inline]
    pub(crate) fn facts(&self, value: Value) -> Option<Facts> {
        self.analyses
            .facts
            .of(value)
            .or_else(|| self.facts_of_type_or_constant(value))
    }

    #[inline]
    fn facts_of_type_or_constant(&self, value: Value) -> Option<Facts> {
        let width = self.word_width(value)?;
        Some(match self.constant(value) {
            Some(&Constant::Bits(bits)) => Facts::constant(width, bits),
            Some(&Constant::Global(global)) => {
                Facts::aligned(width, self.module.align_of(global).log2())
            }
            _ => Facts::unknown(width),
        })
    }

    /// The facts of an instruction's result, and the flags that it could have, from the facts of its operands.
    #[inline]
    pub(super) fn derive_facts(
        &self,
        inst: InstId,
        width: u32,
        facts_of: &impl Fn(Value) -> Option<Facts>,
    ) -> Option<(Facts, Flags)> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let operand = |index: usize| facts_of(operands[index]);
        let only_if = |holds: bool, flag: Flags| if holds { flag } else { Flags::empty() };
        let facts = match data.op {
            Op::Alloca { align, .. } => Facts::aligned(width, align.log2()),
            Op::GetElementPtr(_) => self.facts_of_address(inst, facts_of)?,
            Op::Cast(CastOp::AddrSpaceCast | CastOp::IntToPtr) => {
                let source = operand(0)?;
                Facts::aligned(width, source.trailing_zeros()).unless_poison(source.excludes_poison)
            }
            // Elsewhere a null pointer may have all bits set.
            Op::Cast(CastOp::PtrToInt)
                if matches!(self.address_space(operands[0]), Some(GENERIC | GLOBAL)) =>
            {
                let source = operand(0)?;
                Facts::aligned(width, source.trailing_zeros()).unless_poison(source.excludes_poison)
            }
            Op::ICmp(_) if self.address_space(operands[0]).is_some() => return None,
            Op::Intrinsic(Intrinsic::Range) => operand(0)?.and(self.stated_range(inst)?),
            // What holds for each thread that gets here holds for the one that is asked.
            Op::Call { .. } if self.intrinsic_kind(inst) == IntrinsicKind::Broadcast => operand(0)?,
            Op::Call { .. } => {
                let callee = self.context.callees[self.callee(inst)?.as_u32() as usize];
                let bits =
                    Some(u32::from(callee.result_bits)).filter(|bits| (1..width).contains(bits))?;
                Facts::up_to(width, (1 << bits) - 1)
            }
            op => match operation(op)? {
                (Node::Geometry(register), _) => {
                    let least = matches!(op, Op::Intrinsic(size) if is_extent(size));
                    Facts::between(
                        width,
                        least.into(),
                        self.target()
                            .geometry_bound(self.function(), register)
                            .into(),
                    )
                }
                (Node::Select, _) => operand(1)?.or(operand(2)?),
                (node @ (Node::Add | Node::Sub | Node::Mul | Node::Shl), _) => {
                    return Some(Facts::arithmetic(
                        node,
                        data.flags,
                        operand(0)?,
                        operand(1)?,
                    ));
                }
                (node, count @ (1 | 2)) => {
                    let (x, y) = (operand(0)?, operand(count - 1)?);
                    let proven = match data.op {
                        Op::Binary(BinaryOp::Or) => {
                            only_if(x.possible_bits() & y.possible_bits() == 0, Flags::DISJOINT)
                        }
                        Op::Cast(CastOp::ZExt) => only_if(x.is_non_negative(), Flags::NON_NEGATIVE),
                        _ => Flags::empty(),
                    };
                    return Some((
                        Facts::of(node, width, data.flags, |index| [x, y][index]),
                        proven,
                    ));
                }
                _ => return None,
            },
        };
        Some((facts, Flags::empty()))
    }

    /// What an [`Intrinsic::Range`] says.
    pub(super) fn stated_range(&self, inst: InstId) -> Option<Facts> {
        let (first, end) = (
            self.unsigned(self.operand(inst, 1))?,
            self.unsigned(self.operand(inst, 2))?,
        );
        let ty = self.value_type(inst.into());
        let length = end.wrapping_sub(first) & ty.element_mask();
        Some(
            Facts::between(
                ty.bits(),
                first.into(),
                i128::from(first) + i128::from(length) - 1,
            )
            .unless_poison(true),
        )
    }

    /// Of an address only the alignment is kept.
    fn facts_of_address(
        &self,
        gep: InstId,
        facts_of: &impl Fn(Value) -> Option<Facts>,
    ) -> Option<Facts> {
        let base = facts_of(self.operand(gep, 0))?;
        let (mut zeros, mut excludes_poison) = (base.trailing_zeros(), base.excludes_poison);
        let offset = self.split_offset(gep, |index, scale| {
            let index = facts_of(index).unwrap_or(Facts::unknown(64));
            zeros = zeros.min(index.trailing_zeros() + scale.trailing_zeros());
            excludes_poison |= index.excludes_poison;
        });
        Some(
            Facts::aligned(base.width(), zeros.min(offset.trailing_zeros()))
                .unless_poison(excludes_poison),
        )
    }
}

/// A launch has at least one block, and a block one thread.
fn is_extent(register: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        register,
        BlockDimX | BlockDimY | BlockDimZ | GridDimX | GridDimY | GridDimZ
    )
}
