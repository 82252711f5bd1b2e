//! A lane of a vector at a variable index: one indexed move if the wave shares the index, and else the node's expansion.

use warpwave_amdgpu_isa::Opcode::SMinU32;
use warpwave_core::dag::{NodeId, Op};
use warpwave_lowering::divergence::Uniformity;

use super::values::{Value, constant, is_per_lane};
use super::{Operands, Selector};
use crate::machine::File;

impl Selector<'_> {
    /// The operand that lies this far before the last one.
    fn operand_from_end(&self, id: NodeId, distance: usize) -> NodeId {
        self.operand(id, self.dag.operands(id).len() - 1 - distance)
    }

    /// Whether the vector lies in VGPRs and all lanes have one index. After a loop each may have kept its own.
    pub(super) fn has_common_index(&self, id: NodeId) -> bool {
        let index = self.operand_from_end(id, 0);
        let is_kept = self.divergence.escapes(index)
            && self
                .divergence
                .leaves_loop(self.dag, self.dag[index].block, self.dag[id].block);
        self.divergence.of(index) != Uniformity::Divergent && !is_kept && !self.is_shared(id)
    }

    pub(super) fn index_registers(&mut self, id: NodeId) -> Value {
        if !self.has_common_index(id) {
            return self.value(self.operand_from_end(id, 1));
        }
        let (vector, index_node) = (self.operand(id, 0), self.operand_from_end(id, 0));
        let mut index = self.word(index_node);
        if let Some(reg) = index.reg().filter(|_| is_per_lane(index)) {
            index = self.builder.copy(File::Scalar, reg).into();
        }
        // An index out of range gives poison, and must not reach other values' registers.
        let last = self.dag[vector].ty.lanes() - 1;
        if self.dag.possible_bits(index_node) > last.into() {
            index = self.emit(SMinU32, &[index, constant(last)]);
        }
        let (mut tuple, dwords) = (
            self.register(vector, File::Vector),
            self.dag[vector].ty.element_bits() / 32,
        );
        let first = self.shift(Op::Shl, index, constant(dwords.ilog2()));
        let indices: Operands = (0..dwords)
            .map(|dword| self.add(first, constant(dword)))
            .collect();
        if self.dag[id].op == Op::ExtractDynamic {
            let read: Operands = indices
                .iter()
                .map(|&index| self.builder.read_indexed(tuple, index).into())
                .collect();
            return self.values.join(&read);
        }
        for (index, dword) in indices.into_iter().zip(self.dwords(self.operand(id, 1))) {
            tuple = self.builder.write_indexed(tuple, index, dword);
        }
        tuple.into()
    }
}
