//! Sums and differences of two words that pass their carry in the flag, and not through a comparison.
//!
//! ```text
//! low  = x + y                                  add.cc  low, x, y
//! high = (a + b) + zext(low < y)        =>      addc    high, a, b
//! ```
//!
//! Nothing else may lie between the two, so no other chain or call can change the flag. Inline assembly may keep a carry
//! of its own from statement to statement, so a function in which it sets one is left alone.

use warpwave_core::dag::{Condition, NodeId, Op};
use warpwave_core::ir::IntPredicate;

use super::Selector;

/// A sum or a difference that takes the carry of `low`.
pub(super) struct Carried {
    pub low: NodeId,
    /// The second is 0 if it is missing.
    pub operands: (NodeId, Option<NodeId>),
}

impl Selector<'_> {
    pub(super) fn carried(&self, high: NodeId) -> Option<Carried> {
        let (dag, op, ty) = (self.dag, self.dag[high].op, self.dag[high].ty);
        if ty.bits() != 64 || ty.is_vector() || self.assembly_sets_carry {
            return None;
        }
        let (rest, carry) = dag.as_binary(high, op)?;
        let wrapped = dag.as_unary(carry, Op::ZeroExtend)?;
        let (less, more) = dag.as_binary(wrapped, Op::SetCc(Condition::Int(IntPredicate::Ult)))?;
        let low = match op {
            Op::Add => dag
                .as_binary(less, op)
                .filter(|&(x, y)| more == x || more == y)
                .map(|_| less),
            // The legalizer makes a difference right before its test.
            _ => Some(NodeId::new(wrapped.index() - 1))
                .filter(|&low| dag.as_binary(low, op) == Some((less, more))),
        }?;
        let absorbed = dag
            .as_binary(rest, op)
            .filter(|_| rest > low && self.has_one_use(rest));
        let is_part = |id: NodeId| {
            id == wrapped
                || id == carry
                || id == rest && absorbed.is_some()
                || dag[id].op.is_floating()
        };
        let is_adjacent = (low.index() + 1..high.index())
            .map(NodeId::new)
            .all(is_part);
        let is_emitted = self.uses[low.index()] != 0;
        (is_adjacent && is_emitted && dag[low].ty == ty && dag[low].block == dag[high].block)
            .then_some(Carried {
                low,
                operands: absorbed.map_or((rest, None), |(x, y)| (x, Some(y))),
            })
    }
}
