//! What is known of an integer's bits, inferred once when its node is added.
//!
//! Nothing here trusts a wrap flag, so the facts hold for the bits that the hardware computes.

use super::{Dag, Extension, NodeId, Op, sign_extend};
use crate::ValueType;

impl Dag {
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

    #[inline]
    pub fn is_non_negative(&self, id: NodeId) -> bool {
        self.unsigned_width(id) < self[id].ty.element_bits()
    }
}

fn width_of(value: u64) -> u32 {
    64 - value.leading_zeros()
}

fn low_bits(count: u32) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// The bits of a new node that may be set, and the number of its sign bits.
#[inline]
pub(super) fn infer(dag: &Dag, op: Op, ty: ValueType, operands: &[NodeId]) -> (u64, u8) {
    let (bits, ones) = (ty.element_bits(), ty.element_mask());
    if ty != ValueType::int(bits) || bits > 64 {
        return (ones, 1);
    }
    let (possible, signed_width) = possible_bits_and_signed_width(dag, op, bits, operands);
    let signed_width = signed_width
        .min(width_of(possible & ones) + 1)
        .min(bits)
        .max(1);
    (possible & ones, (bits + 1 - signed_width) as u8)
}

/// Either may exceed the `bits` of the type.
#[inline]
fn possible_bits_and_signed_width(dag: &Dag, op: Op, bits: u32, operands: &[NodeId]) -> (u64, u32) {
    let of = |index: usize| dag.possible_bits(operands[index]);
    let width = |index: usize| dag.signed_width(operands[index]);
    let wider = || width(0).max(width(1));
    let amount = || {
        dag.constant(operands[1])
            .filter(|&amount| amount < bits.into())
            .map(|amount| amount as u32)
    };
    // The values up to `largest` that are multiples of 2^`zeros`.
    let up_to = |largest: Option<u64>, zeros: u32| {
        low_bits(largest.map_or(64, width_of)) & !low_bits(zeros)
    };
    match op {
        Op::Constant(value) => (value, width_of(!sign_extend(value, bits) as u64) + 1),
        Op::Geometry(register) => (
            low_bits(width_of(dag.geometry_bounds[register as usize].into())),
            bits,
        ),
        Op::And => (of(0) & of(1), wider()),
        Op::Or | Op::Xor | Op::SMin | Op::SMax => (of(0) | of(1), wider()),
        Op::UMax => (of(0) | of(1), bits),
        Op::UMin => ((of(0) | of(1)) & low_bits(width_of(of(0).min(of(1)))), bits),
        Op::Select => (of(1) | of(2), width(1).max(width(2))),
        Op::Add if of(0) & of(1) == 0 => (of(0) | of(1), wider() + 1),
        Op::Add => (
            up_to(of(0).checked_add(of(1)), (of(0) | of(1)).trailing_zeros()),
            wider() + 1,
        ),
        Op::Sub => (up_to(None, (of(0) | of(1)).trailing_zeros()), wider() + 1),
        Op::Mul => (
            up_to(
                of(0).checked_mul(of(1)),
                of(0).trailing_zeros() + of(1).trailing_zeros(),
            ),
            width(0) + width(1),
        ),
        Op::MulHu => (
            up_to(
                Some(((u128::from(of(0)) * u128::from(of(1))) >> bits) as u64),
                0,
            ),
            bits,
        ),
        Op::UDiv => (up_to(Some(of(0)), 0), bits),
        Op::URem => (up_to(Some(of(0).min(of(1))), 0), bits),
        Op::Shl if let Some(amount) = amount() => (of(0) << amount, width(0) + amount),
        Op::Shl => (up_to(None, of(0).trailing_zeros()), bits),
        Op::Srl if let Some(amount) = amount() => (of(0) >> amount, bits),
        Op::Srl => (up_to(Some(of(0)), 0), bits),
        Op::Sra if let Some(amount) = amount() => (
            (sign_extend(of(0), bits) >> amount) as u64,
            width(0).saturating_sub(amount),
        ),
        Op::Sra => (u64::MAX, width(0)),
        Op::ZeroExtend => (of(0), bits),
        Op::Truncate => (of(0), width(0)),
        Op::AnyExtend => (of(0) | !dag[operands[0]].ty.element_mask(), bits),
        Op::SignExtend => (
            sign_extend(of(0), dag[operands[0]].ty.bits()) as u64,
            width(0),
        ),
        Op::SignExtendInReg(from) => (sign_extend(of(0), from) as u64, from.min(width(0))),
        Op::BuildPair => (of(0) | of(1) << (bits / 2), bits),
        Op::Ctlz | Op::Cttz | Op::Ctpop => (low_bits(width_of(bits.into())), bits),
        Op::Load(memory) if memory.extension == Extension::Zero => (memory.ty.element_mask(), bits),
        Op::Load(memory) if memory.extension == Extension::Sign => (u64::MAX, memory.ty.bits()),
        Op::Target(target) if target.result_bits != 0 => {
            (low_bits(target.result_bits.into()), bits)
        }
        _ => (u64::MAX, bits),
    }
}
