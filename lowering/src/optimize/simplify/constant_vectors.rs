//! Instructions that make a vector from constants, folded lane by lane.

use smallvec::SmallVec;
use warpwave_core::dag::sign_extend;
use warpwave_core::evaluate::evaluate;
use warpwave_core::ir::{Constant, ConstantId, InstId, Op, POISON_LANE, Type, TypeId, Value};

use super::Simplifier;
use crate::operation::operation;

/// Each insertion copies the whole constant, so a longer vector would take quadratic time to fill.
const MOST_LANES: u32 = 32;

impl Simplifier<'_, '_> {
    pub(super) fn fold_vector(&mut self, inst: InstId) -> Option<Value> {
        let ty = self.body[inst].ty;
        let Type::Vector {
            element,
            lanes: count @ ..=MOST_LANES,
        } = self.module.types[ty]
        else {
            return None;
        };
        if self
            .body
            .operands(inst)
            .iter()
            .any(|operand| operand.as_inst().is_some())
            || self.address_space(inst.into()).is_some()
        {
            return None;
        }
        let lanes = (0..count).map(|lane| self.fold_lane(inst, lane, element)?.as_constant());
        let lanes: SmallVec<[ConstantId; 8]> = lanes.collect::<Option<_>>()?;
        let vector = match self.module.constants[lanes[0]] {
            _ if lanes.iter().any(|&lane| lane != lanes[0]) => {
                Constant::Aggregate(lanes[..].into())
            }
            Constant::Bits(0) => Constant::Zero,
            Constant::Undef => Constant::Undef,
            Constant::Poison => Constant::Poison,
            _ => Constant::Splat(lanes[0]),
        };
        Some(self.intern(ty, vector))
    }

    fn fold_lane(&mut self, inst: InstId, lane: u32, ty: TypeId) -> Option<Value> {
        match (self.body[inst].op, self.body.operands(inst)) {
            (Op::InsertElement, &[_, element, place]) if self.unsigned(place)? == lane.into() => {
                Some(element)
            }
            (Op::InsertElement, &[vector, ..]) => self.constant_lane(vector, lane),
            (Op::ShuffleVector, &[first, second]) => {
                let count = self.value_type(first).lanes();
                match self.body.indices(inst)[lane as usize] {
                    POISON_LANE => Some(self.intern(ty, Constant::Poison)),
                    chosen if chosen < count => self.constant_lane(first, chosen),
                    chosen => self.constant_lane(second, chosen - count),
                }
            }
            _ => {
                let bits = self.evaluate_lane(inst, lane)?;
                Some(self.int(ty, bits.cast_signed()))
            }
        }
    }

    fn evaluate_lane(&mut self, inst: InstId, lane: u32) -> Option<u64> {
        let (op, count) = operation(self.body[inst].op)?;
        let result = self.value_type(inst.into());
        let mut bits = [0; 3];
        for (index, bits) in bits.iter_mut().enumerate().take(count) {
            let operand = self.operand(inst, index);
            let ty = self.value_type(operand);
            if !ty.is_vector() || ty.lanes() != result.lanes() {
                return None;
            }
            let lane = self.constant_lane(operand, lane)?;
            *bits = self.unsigned(lane)?;
        }
        let from = self.value_type(self.operand(inst, 0)).element();
        (result.element_bits().max(from.bits()) <= 64)
            .then(|| evaluate(op, result.element(), from, bits))?
    }

    fn constant_lane(&mut self, vector: Value, lane: u32) -> Option<Value> {
        let ty = self.module.types.scalar(self.type_of(vector));
        self.constant_member(vector.as_constant()?, lane.into(), ty)
    }

    /// A scalar constant or a splat, sign-extended from at most 64 bits.
    pub(super) fn signed_splat(&self, value: Value) -> Option<i64> {
        let bits = self.module.splat_bits(value)?;
        (self.bits(value) <= 64).then(|| sign_extend(bits, self.bits(value)))
    }
}
