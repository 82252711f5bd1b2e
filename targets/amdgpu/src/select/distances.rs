//! `v_sad_u32`: the distance between two unsigned words, plus a third.

use warpwave_amdgpu_isa::Opcode::VSadU32;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::values::ZERO;
use crate::machine::Operand;

impl Selector<'_> {
    /// `id` is a 32-bit value that differs between lanes.
    pub(super) fn sum_with_distance(&mut self, id: NodeId) -> Option<Operand> {
        let (ends, addend) = if self.dag[id].op == Op::Add {
            let [left, right] = self.operands(id);
            let absorbed = |term| {
                self.ends_of_distance(term)
                    .filter(|_| self.is_absorbable(term))
            };
            let (ends, addend) =
                (absorbed(right).zip(Some(left))).or_else(|| absorbed(left).zip(Some(right)))?;
            (ends, self.word(addend))
        } else {
            (self.ends_of_distance(id)?, ZERO)
        };
        let [a, b] = self.words(ends);
        Some(self.emit(VSadU32, &[a, b, addend]))
    }

    /// The operands of `max(a, b) - min(a, b)` or `abs(a - b)`, if they compare as unsigned numbers.
    fn ends_of_distance(&self, id: NodeId) -> Option<[NodeId; 2]> {
        let are_positive = |ends: &[NodeId; 2]| self.fit_unsigned(*ends, 31);
        let between = |max, min| {
            let [larger, smaller] = self.operands(id);
            let ([a, b], ends) = (self.absorb(larger, max)?, self.absorb(smaller, min)?);
            (ends == [a, b] || ends == [b, a]).then_some(ends)
        };
        match self.dag[id].op {
            Op::Sub => between(Op::UMax, Op::UMin)
                .or_else(|| between(Op::SMax, Op::SMin).filter(are_positive)),
            Op::Abs => (self.absorb(self.operand(id, 0), Op::Sub)).filter(are_positive),
            _ => None,
        }
    }
}
