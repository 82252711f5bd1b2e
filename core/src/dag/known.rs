//! What is known of an integer's bits, inferred once when its node is added.
//!
//! Nothing here trusts a wrap flag, so the facts hold for the bits that the hardware computes.

use super::{Dag, Extension, NodeId, Op, sign_extend};
use crate::ValueType;

impl Dag {
    /// The bits of a scalar integer of at most 64 bits that may be set.
    #[inline]
    pub fn possible_bits(&self, id: NodeId) -> u64 {
        !self[id].known_zeros & self[id].ty.element_mask()
    }

    /// How many low bits hold an integer, read as unsigned.
    #[inline]
    pub fn unsigned_width(&self, id: NodeId) -> u32 {
        let ty = self[id].ty;
        if ty.element_bits() > 64 { ty.element_bits() } else { width_of(self.possible_bits(id)) }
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
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The known zeros and the number of sign bits of a new node.
#[inline]
pub(super) fn infer(dag: &Dag, op: Op, ty: ValueType, operands: &[NodeId]) -> (u64, u8) {
    let bits = ty.element_bits();
    if ty != ValueType::int(bits) || bits > 64 {
        return (0, 1);
    }
    let possible = possible_bits(dag, op, ty, operands) & ty.element_mask();
    let signed_width = signed_width(dag, op, bits, operands).min(width_of(possible) + 1).clamp(1, bits);
    (!possible & ty.element_mask(), (bits + 1 - signed_width) as u8)
}

fn possible_bits(dag: &Dag, op: Op, ty: ValueType, operands: &[NodeId]) -> u64 {
    let bits = ty.element_bits();
    let of = |index: usize| dag.possible_bits(operands[index]);
    let amount = || dag.constant(operands[1]).filter(|&amount| amount < bits.into());
    // The values up to `largest` that are multiples of 2^`zeros`.
    let up_to = |largest: Option<u64>, zeros: u32| low_bits(largest.map_or(64, width_of)) & !low_bits(zeros);
    match op {
        Op::Constant(value) => value,
        Op::Geometry(register) => low_bits(width_of(dag.geometry_bounds[register as usize].into())),
        Op::And => of(0) & of(1),
        Op::Or | Op::Xor | Op::UMax | Op::SMin | Op::SMax => of(0) | of(1),
        Op::UMin => (of(0) | of(1)) & low_bits(width_of(of(0).min(of(1)))),
        Op::Select => of(1) | of(2),
        Op::Add if of(0) & of(1) == 0 => of(0) | of(1),
        Op::Add => up_to(of(0).checked_add(of(1)), (of(0) | of(1)).trailing_zeros()),
        Op::Sub => up_to(None, (of(0) | of(1)).trailing_zeros()),
        Op::Mul => up_to(of(0).checked_mul(of(1)), of(0).trailing_zeros() + of(1).trailing_zeros()),
        Op::MulHu => up_to(Some(((u128::from(of(0)) * u128::from(of(1))) >> bits) as u64), 0),
        Op::UDiv => up_to(Some(of(0)), 0),
        Op::URem => up_to(Some(of(0).min(of(1))), 0),
        Op::Shl => amount().map_or(up_to(None, of(0).trailing_zeros()), |amount| of(0) << amount),
        Op::Srl => amount().map_or(up_to(Some(of(0)), 0), |amount| of(0) >> amount),
        Op::Sra => amount().map_or(u64::MAX, |amount| (sign_extend(of(0), bits) >> amount) as u64),
        Op::ZeroExtend | Op::Truncate => of(0),
        Op::AnyExtend => of(0) | !dag[operands[0]].ty.element_mask(),
        Op::SignExtend => sign_extend(of(0), dag[operands[0]].ty.bits()) as u64,
        Op::SignExtendInReg(from) => sign_extend(of(0), from) as u64,
        Op::BuildPair => of(0) | of(1) << (bits / 2),
        Op::Ctlz | Op::Cttz | Op::Ctpop => low_bits(width_of(bits.into())),
        Op::Load(memory) if memory.extension == Extension::Zero => memory.ty.element_mask(),
        Op::Target(target) if target.result_bits != 0 => low_bits(target.result_bits.into()),
        _ => u64::MAX,
    }
}

fn signed_width(dag: &Dag, op: Op, bits: u32, operands: &[NodeId]) -> u32 {
    let of = |index: usize| dag.signed_width(operands[index]);
    let amount = || dag.constant(operands[1]).map(|amount| amount.min(64) as u32);
    match op {
        Op::Constant(value) => width_of(!sign_extend(value, bits) as u64) + 1,
        Op::SignExtend | Op::Truncate => of(0),
        Op::SignExtendInReg(from) => from.min(of(0)),
        Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax => of(0).max(of(1)),
        Op::Select => of(1).max(of(2)),
        Op::Add | Op::Sub => of(0).max(of(1)) + 1,
        Op::Mul => of(0) + of(1),
        Op::Sra => of(0).saturating_sub(amount().unwrap_or(0)),
        Op::Shl => of(0) + amount().unwrap_or(64),
        Op::Load(memory) if memory.extension == Extension::Sign => memory.ty.bits(),
        _ => bits,
    }
}
