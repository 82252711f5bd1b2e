//! Matrix products.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{self as isa, Extension, Opcode, Subtarget, Switches};
use warpwave_core::ValueType;
use warpwave_core::dag::NodeId;

use super::values::{ZERO, is_per_lane};
use super::{Operands, Selector};
use crate::machine::{Controls, File, Operand};

impl Selector<'_> {
    pub(super) fn matrix(&mut self, opcode: Opcode, operands: &[NodeId]) -> Option<Operand> {
        if opcode.row().has(isa::Flags::CHOSEN_FACTORS) {
            let product = self.scaled_product(opcode, operands);
            return product.filter(|_| opcode.row().sources().len() == 5);
        }
        let mut controls = Controls::plain(opcode);
        let nodes = self.take_settings(opcode, operands, &mut controls)?;
        if !self.suits(opcode, &nodes) {
            return None;
        }
        let read = |(&id, spec)| self.matrix_operand(id, spec);
        let sources: Operands = nodes.iter().zip(opcode.row().sources()).map(read).collect();
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }

    /// Moves an intrinsic's constant settings into `controls`, and returns its other operands in the instruction's order.
    fn take_settings(
        &self,
        opcode: Opcode,
        operands: &[NodeId],
        controls: &mut Controls,
    ) -> Option<SmallVec<[NodeId; 4]>> {
        let field = |id: NodeId| self.dag.constant(id).map(|bits| bits as u8);
        let is_sparse = opcode.row().sources().len() == 4;
        let modifiers = &mut controls.modifiers;
        match *operands {
            [a, b, addend, index, cbsz, abid] if is_sparse => {
                controls.extension = broadcast(field(cbsz)?, field(abid)?, 0);
                Some([a, b, index, addend].into())
            }
            [a_signed, a, b_signed, b, addend, clamp] if self.dag[a_signed].ty == ValueType::I1 => {
                modifiers.neg = self.signs(a_signed, b_signed)?;
                modifiers.switches.set(Switches::CLAMP, self.flag(clamp)?);
                Some([a, b, addend][..].into())
            }
            [a, b, addend, cbsz, abid, blgp] => {
                controls.extension = broadcast(field(cbsz)?, field(abid)?, field(blgp)?);
                Some([a, b, addend][..].into())
            }
            [a, b, addend, writes_high] => {
                let writes_high = self.flag(writes_high)?;
                modifiers.op_sel = u8::from(writes_high) << 2;
                // RDNA4 has no free halves to choose between.
                let is_possible = !writes_high || opcode.exists_on(Subtarget::GFX1100);
                is_possible.then(|| [a, b, addend][..].into())
            }
            _ => Some(operands.into()),
        }
    }

    /// A matrix in VGPRs, or the inline constant that fills it.
    pub(super) fn matrix_operand(&mut self, id: NodeId, spec: &isa::OperandSpec) -> Operand {
        let dwords = self.dwords(id);
        let first = dwords[0];
        let is_splat = dwords.iter().all(|&dword| dword == first) && !is_per_lane(first);
        let has_word_elements = spec.ty.bits() == 32 && !spec.ty.is_packed();
        let is_small = matches!(
            first,
            Operand::Fixed(isa::Operand::Int(_) | isa::Operand::Float(_))
        );
        let is_inline = first == ZERO || has_word_elements && is_small;
        if is_splat && is_inline && spec.accepts.contains(isa::Accepts::INLINE) {
            first
        } else {
            self.register(id, File::Vector).into()
        }
    }
}

fn broadcast(cbsz: u8, abid: u8, blgp: u8) -> Extension {
    match (cbsz, abid, blgp) {
        (0, 0, 0) => Extension::None,
        _ => Extension::Broadcast { cbsz, abid, blgp },
    }
}
