//! The [`Facts`] of each integer node, inferred once when it is added. A node keeps only its bits and its signed width.
//!
//! Nothing here trusts a wrap flag, so the facts hold for the bits that the hardware computes.

use super::{Dag, Extension, Memory, NodeId, Op};
use crate::ValueType;
use crate::facts::Facts;
use crate::ir::Flags;

impl Dag {
    /// Of a scalar of at most 64 bits.
    #[inline]
    #[doc(hidden)]
    pub fn facts(&self, id: NodeId) -> Facts {
        let node = &self[id];
        match node.op {
            Op::Constant(bits) => Facts::constant(node.ty.bits(), bits),
            _ => Facts::of_bits(node.ty.bits(), node.possible_bits, self.signed_width(id)),
        }
    }

    /// Tells what the IR knows of a block parameter, before anything uses it.
    #[doc(hidden)]
    pub fn set_facts(&mut self, param: NodeId, facts: Facts) {
        let node = &mut self.graph[param.0];
        (node.possible_bits, node.sign_bits) = compact(facts);
    }

    /// The bits of a scalar integer of at most 64 bits that may be set.
    #[inline]
    pub fn possible_bits(&self, id: NodeId) -> u64 {
        self[id].possible_bits
    }

    /// The bits of a scalar integer of at most 64 bits that are never set.
    #[inline]
    pub fn known_zeros(&self, id: NodeId) -> u64 {
        !self[id].possible_bits & self[id].ty.element_mask()
    }

    /// How many low bits hold an integer, read as unsigned.
    #[inline]
    pub fn unsigned_width(&self, id: NodeId) -> u32 {
        let ty = self[id].ty;
        if ty.element_bits() > 64 {
            ty.element_bits()
        } else {
            width_of(self.possible_bits(id))
        }
    }

    /// How many low bits hold an integer, read as signed.
    #[inline]
    pub fn signed_width(&self, id: NodeId) -> u32 {
        self[id].ty.element_bits() + 1 - u32::from(self[id].sign_bits)
    }

    /// Whether an integer's top bit is known to be clear.
    #[inline]
    pub fn is_non_negative(&self, id: NodeId) -> bool {
        self.unsigned_width(id) < self[id].ty.element_bits()
    }
}

fn width_of(value: u64) -> u32 {
    64 - value.leading_zeros()
}

/// The bits of a new node that may be set, and the number of its sign bits.
#[inline]
pub(super) fn infer(dag: &Dag, op: Op, ty: ValueType, operands: &[NodeId]) -> (u64, u8) {
    let width = ty.element_bits();
    if ty != ValueType::int(width) || width > 64 {
        return (ty.element_mask(), 1);
    }
    let is_scalar_word = |id: &NodeId| dag[*id].ty.bits() <= 64 && !dag[*id].ty.is_vector();
    let is_anything =
        |id: &NodeId| (dag[*id].possible_bits, dag[*id].sign_bits) == (ty.element_mask(), 1);
    let loaded = |memory: Memory| Facts::unknown(memory.ty.bits());
    let facts = match op {
        Op::Constant(bits) => Facts::constant(width, bits),
        Op::Geometry(register) => {
            Facts::up_to(width, dag.geometry_bounds[register as usize].into())
        }
        Op::Load(memory) if memory.extension != Extension::Any => {
            Facts::of(memory.extension.op(), width, Flags::empty(), |_| {
                loaded(memory)
            })
        }
        Op::Target(target) if target.result_bits != 0 => {
            let largest = ValueType::int(target.result_bits.into()).element_mask();
            Facts::up_to(width, largest & ty.element_mask())
        }
        // Bits that can be anything stay so, and much of any program is like that.
        Op::Add | Op::Sub | Op::Xor if operands.iter().any(is_anything) => {
            return (ty.element_mask(), 1);
        }
        _ if operands.first().is_some_and(is_scalar_word) => {
            Facts::of(op, width, Flags::empty(), |index| {
                dag.facts(operands[index])
            })
        }
        _ => return (ty.element_mask(), 1),
    };
    compact(facts)
}

#[inline]
fn compact(facts: Facts) -> (u64, u8) {
    (
        facts.possible_bits(),
        (facts.width() + 1 - facts.signed_width()) as u8,
    )
}
