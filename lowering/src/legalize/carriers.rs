//! Carriers: the register types and tuples in which values reach target operations, inline assembly and atomics.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::Flags;
use warpwave_core::target::{Lowered, Request};

use crate::builder::{DagBuilder, Nodes};

impl DagBuilder<'_> {
    /// Adds a node with its operands and its result in their carrier types.
    pub(crate) fn with_carriers(&mut self, request: Request<'_>) -> NodeId {
        let operands: Nodes = request
            .operands
            .iter()
            .map(|&operand| self.carry(operand))
            .collect();
        let carrier = self.accept(Request {
            ty: self.tables.carrier(request.ty),
            operands: &operands,
            ..request
        });
        self.unload(carrier, request.ty)
    }

    pub(crate) fn legalize_with_results(
        &mut self,
        op: Op,
        results: &[ValueType],
        operands: &[NodeId],
    ) -> NodeId {
        let request = Request {
            op,
            ty: ValueType::OTHER,
            operands,
            flags: Flags::empty(),
        };
        if matches!(op, Op::Target(target) if target.declaration.is_some())
            && let Lowered::Replace(merged) = self.context.target.lower(self, request)
        {
            return merged;
        }
        let operands: Nodes = operands
            .iter()
            .map(|&operand| self.carry(operand))
            .collect();
        let carriers: SmallVec<[ValueType; 8]> =
            results.iter().map(|&ty| self.tables.carrier(ty)).collect();
        let carried = self.append_with_results(op, &carriers, &operands);
        let values: Nodes = carried
            .into_iter()
            .zip(results)
            .map(|(carrier, &ty)| self.unload(carrier, ty))
            .collect();
        self.bundle(Op::MergeValues, ValueType::OTHER, &values)
    }

    /// A value in its carrier type.
    #[inline]
    pub(crate) fn carry(&mut self, value: NodeId) -> NodeId {
        let ty = self.type_of(value);
        if self.tables.is_register(ty) {
            return value;
        }
        let carried = self.reinterpret(value, self.tables.carrier(ty));
        self.tuple(carried)
    }

    /// The `ty` that a carrier holds.
    #[inline]
    pub(crate) fn unload(&mut self, carrier: NodeId, ty: ValueType) -> NodeId {
        let carrier_type = self.type_of(carrier);
        if !self.tables.is_register(carrier_type) && carrier_type.is_vector() {
            // Unpacked at once, highest lane first, so that the tuple need not outlive its producer.
            for lane in (0..carrier_type.lanes()).rev() {
                self.dag.intern(
                    Op::ExtractLane(lane),
                    carrier_type.element(),
                    &[carrier],
                    Flags::empty(),
                );
            }
        }
        self.reinterpret(carrier, ty)
    }

    /// A vector of register lanes as one live node.
    pub(crate) fn tuple(&mut self, vector: NodeId) -> NodeId {
        let ty = self.type_of(vector);
        if self.tables.is_register(ty)
            || !matches!(
                self.dag[vector].op,
                Op::Undef | Op::ConcatVectors | Op::BuildVector
            )
        {
            return vector;
        }
        let lanes = self.lanes(vector);
        let whole = self
            .dag
            .as_unary(lanes[0], Op::ExtractLane(0))
            .filter(|&whole| self.type_of(whole) == ty);
        let is_whole = lanes
            .iter()
            .zip(0..)
            .all(|(&lane, index)| self.dag.as_unary(lane, Op::ExtractLane(index)) == whole);
        whole
            .filter(|_| is_whole)
            .unwrap_or_else(|| self.dag.intern(Op::BuildVector, ty, &lanes, Flags::empty()))
    }
}
