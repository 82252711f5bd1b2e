//! Minima, maxima and clamps of floating-point numbers.

use warpwave_amdgpu_isa as isa;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, float_value};
use warpwave_core::ir::Flags;

use super::Selector;
use super::floats::opcode_for;
use super::sources::Source;
use super::values::Derived;
use crate::machine::Operand;

/// The instructions for the least, the greatest and the median of three.
const OF_THREE: [(ValueType, [Opcode; 3]); 2] = [
    (ValueType::F32, [VMin3F32, VMax3F32, VMed3F32]),
    (ValueType::F16, [VMin3F16, VMax3F16, VMed3F16]),
];

/// `min(max(x, low), high)`, with constant bounds in ascending order.
struct Clamp {
    x: NodeId,
    bounds: [NodeId; 2],
    /// The operation that reads `x`.
    inner: NodeId,
    is_to_unit: bool,
}

fn is_minimum(op: Op) -> Option<bool> {
    match op {
        Op::FMinNum | Op::FMinimumNum => Some(true),
        Op::FMaxNum | Op::FMaximumNum => Some(false),
        _ => None,
    }
}

impl Selector<'_> {
    /// In IEEE mode a signalling NaN gives a NaN, so such an operand is quieted first.
    pub(super) fn float_extreme(&mut self, id: NodeId) -> Option<Operand> {
        let (node, [left, right]) = (self.dag[id], self.operands(id));
        let (opcode, clamp) = (opcode_for(node.op, node.ty)?, self.float_clamp(id));
        if let Some(clamp) = &clamp
            && clamp.is_to_unit
            && !self.plan.clamp_keeps_nans
        {
            return self.saturate(clamp.x);
        }
        if let Some(&(_, [least, greatest, median])) = OF_THREE.iter().find(|row| row.0 == node.ty)
        {
            if let Some((inner, other)) = [(left, right), (right, left)]
                .into_iter()
                .find(|&(inner, _)| self.absorb::<2>(inner, node.op).is_some())
            {
                let [x, y] = self.operands(inner);
                let three = if is_minimum(node.op)? {
                    least
                } else {
                    greatest
                };
                return Some(
                    self.with_quiet_sources(three, &[(inner, x), (inner, y), (id, other)]),
                );
            }
            // The median with a quiet NaN is the least of the others.
            if let Some(clamp) = clamp {
                let [low, high] = clamp.bounds.map(|bound| (id, bound));
                return Some(self.with_quiet_sources(median, &[(clamp.inner, clamp.x), low, high]));
            }
        }
        if node.ty == ValueType::F32 && !self.may_signal(id, left) && !self.may_signal(id, right) {
            return self.fold_dpp(opcode, [left, right]);
        }
        Some(self.with_quiet_sources(opcode, &[(id, left), (id, right)]))
    }

    /// The minimum may come first only without NaNs, of which it would make the upper bound.
    fn float_clamp(&self, id: NodeId) -> Option<Clamp> {
        let [inner, outer_bound] = self.operands(id);
        let (x, bounds) = match [inner, id].map(|node| is_minimum(self.dag[node].op)) {
            [Some(false), Some(true)] => {
                let [x, low] = self.operands(inner);
                (x, [low, outer_bound])
            }
            [Some(true), Some(false)] if self.dag[inner].flags.contains(Flags::NO_NANS) => {
                let [x, high] = self.operands(inner);
                (x, [outer_bound, high])
            }
            _ => return None,
        };
        let low_bits = self.dag.splat_constant(bounds[0])?;
        let [low, high] = [low_bits, self.dag.splat_constant(bounds[1])?]
            .map(|bits| float_value(self.dag[id].ty.element(), bits));
        // Below a bound of zero, the median would lose the sign of a zero.
        (low < high && high != 0.0 && self.is_absorbable(inner)).then_some(Clamp {
            x,
            bounds,
            inner,
            is_to_unit: low_bits == 0 && high == 1.0,
        })
    }

    /// The clamp modifier, on the instruction that computes the value if it can be. It makes 0 of a NaN.
    fn saturate(&mut self, id: NodeId) -> Option<Operand> {
        let (op, ty) = (self.dag[id].op, self.dag[id].ty);
        let is_extended = |operand| self.dag[operand].op == Op::FpExtend;
        // `v_fma_mix` saves more.
        let takes_modifier = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma)
            && self.is_absorbable(id)
            && !self.dag.operands(id).any(is_extended);
        let prepared = match opcode_for(op, ty).filter(|_| takes_modifier) {
            Some(opcode) => self.prepare(opcode, self.dag.operands(id).map(Source::from)),
            None => self.prepare(opcode_for(Op::FMaxNum, ty)?, [id.into(); 2]),
        };
        Some(self.finish(prepared.clamped(true)))
    }

    fn may_signal(&self, user: NodeId, operand: NodeId) -> bool {
        self.subtarget.has(isa::Feature::IEEE_MODE)
            && !self.dag[user].flags.contains(Flags::NO_NANS)
            && !self.is_quiet(operand)
    }

    /// Each source is given with the node that reads it.
    fn with_quiet_sources(&mut self, opcode: Opcode, sources: &[(NodeId, NodeId)]) -> Operand {
        let mut prepared = self.prepare(opcode, []);
        for &(user, operand) in sources {
            if self.may_signal(user, operand) {
                let quiet = self.made_once(operand, Derived::Quiet, |selector| {
                    let maximum = opcode_for(Op::FMaxNum, selector.dag[operand].ty)
                        .expect("a type with a minimum has a maximum");
                    let prepared = selector.prepare(maximum, [operand.into(); 2]);
                    selector.finish_pair(prepared)[0]
                });
                prepared.sources.push(quiet.into());
            } else {
                self.add_source(&mut prepared, operand.into());
            }
        }
        self.finish(prepared)
    }
}
