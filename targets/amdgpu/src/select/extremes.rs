//! The least, the greatest and the median of three integers.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use crate::machine::Operand;

/// An operation, its opposite, and its instructions for three operands and for the median, each of 32 and of 16 bits.
#[rustfmt::skip]
const EXTREMES: [(Op, Op, [Opcode; 2], [Opcode; 2]); 4] = [
    (Op::SMin, Op::SMax, [VMin3I32, VMin3I16], [VMed3I32, VMed3I16]),
    (Op::SMax, Op::SMin, [VMax3I32, VMax3I16], [VMed3I32, VMed3I16]),
    (Op::UMin, Op::UMax, [VMin3U32, VMin3U16], [VMed3U32, VMed3U16]),
    (Op::UMax, Op::UMin, [VMax3U32, VMax3U16], [VMed3U32, VMed3U16]),
];

impl Selector<'_> {
    /// One instruction for a minimum or maximum that differs between lanes, and those that give its operands.
    pub(super) fn extreme_of_three(&mut self, op: Op, operands: [NodeId; 2]) -> Option<Operand> {
        let &(_, opposite, of_three, median) = EXTREMES.iter().find(|row| row.0 == op)?;
        let [left, right] = operands;
        let ty = self.dag[left].ty;
        let width = [ValueType::I32, ValueType::I16]
            .iter()
            .position(|&own| own == ty)?;
        let (opcodes, nodes) = if let Some(([x, y], z)) = self.absorb_either(op, left, right) {
            (of_three, [x, y, z])
        } else if let Some(nodes) = (self.median(op, opposite, left, right))
            .or_else(|| self.median(op, opposite, right, left))
            .or_else(|| self.clamp(op, opposite, left, right))
        {
            (median, nodes)
        } else {
            // Between numbers that are not negative, either minimum is the other.
            let nodes @ [_, low, high] = self.clamp(op, Op::SMax, left, right)?;
            if op != Op::UMin || !self.fit_unsigned([low, high], ty.bits() - 1) {
                return None;
            }
            ([VMed3I32, VMed3I16], nodes)
        };
        let prepared = self.prepare(opcodes[width], nodes.map(Into::into));
        Some(self.finish(prepared))
    }

    /// The operands of `max(min(max(a, b), c), min(a, b))`, or of the same with minima and maxima exchanged.
    fn median(&self, op: Op, opposite: Op, limited: NodeId, other: NodeId) -> Option<[NodeId; 3]> {
        let ([x, y], [a, b]) = (self.absorb(limited, opposite)?, self.fold(other, opposite)?);
        let is_extreme = |id| [Some([a, b]), Some([b, a])].contains(&self.fold(id, op));
        let (_, c) = [(x, y), (y, x)]
            .into_iter()
            .find(|&(extreme, _)| is_extreme(extreme))?;
        Some([a, b, c])
    }

    /// The operands of `outer(inner(x, first), second)`, if those bounds are constants that leave a range between them.
    fn clamp(&self, outer: Op, inner: Op, left: NodeId, right: NodeId) -> Option<[NodeId; 3]> {
        let ([x, first], second) = self.absorb_either(inner, left, right)?;
        let number = |id| match outer {
            Op::SMin | Op::SMax => self.dag.signed_constant(id),
            _ => self.dag.constant(id).map(|bits| bits as i64),
        };
        let leaves_range = match outer {
            Op::SMin | Op::UMin => number(first)? <= number(second)?,
            _ => number(first)? >= number(second)?,
        };
        leaves_range.then_some([x, first, second])
    }
}
