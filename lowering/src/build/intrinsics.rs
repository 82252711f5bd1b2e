//! The intrinsics that mean the same on every target.

use warpwave_core::dag::{Builder, NodeId, Op, Opcode};
use warpwave_core::ir::IntPredicate::{Ne, Sgt, Slt, Ugt, Ult};
use warpwave_core::ir::{Flags, InstId, Intrinsic};
use warpwave_core::target::Contraction;
use warpwave_core::{Error, Result, ValueType};

use super::Build;
use crate::builder::Nodes;
use crate::operation::of_intrinsic;

/// The operation that a reduction applies between lanes.
#[rustfmt::skip]
fn reduction(intrinsic: Intrinsic) -> Option<Op> {
    use Intrinsic as I;
    Some(match intrinsic {
        I::ReduceAdd => Op::Add, I::ReduceMul => Op::Mul,
        I::ReduceAnd => Op::And, I::ReduceOr => Op::Or, I::ReduceXor => Op::Xor,
        I::ReduceSMin => Op::SMin, I::ReduceSMax => Op::SMax, I::ReduceUMin => Op::UMin, I::ReduceUMax => Op::UMax,
        I::ReduceFAdd => Op::FAdd, I::ReduceFMul => Op::FMul, I::ReduceFMin => Op::FMinNum, I::ReduceFMax => Op::FMaxNum,
        I::ReduceFMinimum => Op::FMinimum, I::ReduceFMaximum => Op::FMaximum,
        _ => return None,
    })
}

impl Build<'_> {
    pub(super) fn intrinsic(&mut self, inst: InstId, intrinsic: Intrinsic) -> Result<Nodes> {
        use Intrinsic as I;
        let (data, arguments) = (&self.body[inst], self.body.operands(inst));
        let (ty, flags) = (self.value_type(data.ty), data.flags);
        let operands: Nodes = arguments
            .iter()
            .map(|&argument| self.value(argument))
            .collect();
        if let Some((op, count)) = of_intrinsic(intrinsic) {
            return Ok(Nodes::from_slice(&[self.b.node_with(
                op,
                ty,
                &operands[..count],
                flags,
            )]));
        }
        let unsupported =
            || Error::unsupported(format!("this use of llvm.{}", <&str>::from(intrinsic)));
        let immediate = |index: usize| {
            self.module
                .bits_of(arguments[index])
                .ok_or_else(unsupported)
        };
        let b = &mut self.b;
        let node = match (intrinsic, &operands[..]) {
            (I::SAddOverflow | I::UAddOverflow | I::SSubOverflow | I::USubOverflow, &[x, y]) => {
                return Ok(self.sum_with_overflow(intrinsic, x, y));
            }
            (I::SMulOverflow | I::UMulOverflow, &[x, y]) => {
                let (low, is_signed) = (b.binary(Op::Mul, x, y), intrinsic == I::SMulOverflow);
                let high = b.binary(if is_signed { Op::MulHs } else { Op::MulHu }, x, y);
                let expected = if is_signed {
                    b.sign_fill(low)
                } else {
                    b.constant(b.type_of(x), 0)
                };
                return Ok(Nodes::from_slice(&[low, b.compare(Ne, high, expected)]));
            }
            (I::Frexp, &[x]) => {
                let exponent = b.node(
                    Op::FrexpExponent,
                    b.type_of(x).with_element(ValueType::I32),
                    &[x],
                );
                let exponent_type = self.leaf_types(data.ty)?[1].0;
                let exponent = self.b.resize(Op::SignExtend, exponent, exponent_type);
                return Ok(Nodes::from_slice(&[
                    self.b.unary(Op::FrexpMantissa, x),
                    exponent,
                ]));
            }
            (I::Fshl, &[high, low, amount]) if high == low => b.binary(Op::Rotl, high, amount),
            (I::Fshr, &[high, low, amount]) if high == low => b.binary(Op::Rotr, high, amount),
            (I::Fshl | I::Fshr, _) => b.node(
                if intrinsic == I::Fshl {
                    Op::Fshl
                } else {
                    Op::Fshr
                },
                ty,
                &operands,
            ),
            (I::SCmp | I::UCmp, &[x, y]) => {
                let predicates = if intrinsic == I::SCmp {
                    [Sgt, Slt]
                } else {
                    [Ugt, Ult]
                };
                let [greater, less] = predicates.map(|predicate| b.compare(predicate, x, y));
                let (greater, minus_one) = (
                    b.node(Op::ZeroExtend, ty, &[greater]),
                    b.signed_constant(ty, -1),
                );
                b.select(less, minus_one, greater)
            }
            (I::SShlSat | I::UShlSat, &[x, amount]) => {
                self.saturating_shift(intrinsic == I::SShlSat, x, amount)
            }
            (I::PtrMask, &[pointer, mask]) => {
                let cleared = b.not(mask);
                let cleared = b.resize(Op::ZeroExtend, cleared, ty);
                let kept = b.not(cleared);
                b.binary(Op::And, pointer, kept)
            }
            (I::FMulAdd, &[x, y, z]) => {
                if b.context.options.contraction != Contraction::Never
                    && b.tables.is_legal(Opcode::Fma, ty.element())
                {
                    b.node_with(Op::Fma, ty, &operands, flags)
                } else {
                    let product = b.node_with(Op::FMul, ty, &[x, y], flags);
                    b.node_with(Op::FAdd, ty, &[product, z], flags)
                }
            }
            (I::LRint | I::LLRint | I::LRound | I::LLRound, &[x]) => {
                let whole = b.unary(
                    if matches!(intrinsic, I::LRint | I::LLRint) {
                        Op::FRint
                    } else {
                        Op::FRound
                    },
                    x,
                );
                b.node(Op::FpToSi, ty, &[whole])
            }
            (I::Ldexp, &[x, mut exponent]) => {
                if b.type_of(exponent).element_bits() > 32 {
                    exponent = b.binary_constant(Op::SMin, exponent, i32::MAX.into());
                    exponent = b.binary_constant(Op::SMax, exponent, i32::MIN.into());
                }
                exponent = b.resize(Op::SignExtend, exponent, ty.with_element(ValueType::I32));
                b.node_with(Op::FLdexp, ty, &[x, exponent], flags)
            }
            (I::Powi, &[x, exponent]) => {
                let exponent = b.dag.signed_constant(exponent).ok_or_else(unsupported)?;
                self.integer_power(x, exponent, flags)
            }
            (I::IsFpClass, &[x, _]) => {
                b.node(Op::IsFpClass(immediate(1)? as u16 & 0x3ff), ty, &[x])
            }
            (I::VectorExtract, &[vector, _]) => {
                let first = immediate(1)?;
                if first.saturating_add(ty.lanes().into()) > b.type_of(vector).lanes().into() {
                    return Err(unsupported());
                }
                b.node(Op::ExtractSubvector(first as u32), ty, &[vector])
            }
            (I::VectorInsert, &[vector, part, _]) => {
                let first = immediate(2)?;
                let lane = |lane: u32| match u64::from(lane).checked_sub(first) {
                    Some(index) if index < b.type_of(part).lanes().into() => {
                        b.lane(part, index as u32)
                    }
                    _ => b.lane(vector, lane),
                };
                let lanes: Nodes = (0..ty.lanes()).map(lane).collect();
                b.vector(&lanes)
            }
            (I::StackSave, _) => {
                let (_, address_type) = self.address_type(data.ty)?;
                let address = self.b.node(Op::StackSave, address_type, &[]);
                self.b.resize(Op::ZeroExtend, address, ty)
            }
            (I::StackRestore, &[pointer]) => {
                let (_, address_type) = self.address_type(self.type_of(arguments[0]))?;
                let address = self.b.resize(Op::ZeroExtend, pointer, address_type);
                self.b.node(Op::StackRestore, ValueType::OTHER, &[address])
            }
            _ => self.reduce(
                reduction(intrinsic).ok_or_else(unsupported)?,
                &operands,
                flags,
            ),
        };
        Ok(Nodes::from_slice(&[node]))
    }

    fn sum_with_overflow(&mut self, intrinsic: Intrinsic, x: NodeId, y: NodeId) -> Nodes {
        let b = &mut self.b;
        let is_addition = matches!(intrinsic, Intrinsic::SAddOverflow | Intrinsic::UAddOverflow);
        let result = b.binary(if is_addition { Op::Add } else { Op::Sub }, x, y);
        let overflow = match intrinsic {
            Intrinsic::UAddOverflow => b.compare(Ult, result, x),
            Intrinsic::USubOverflow => b.compare(Ult, x, y),
            _ => b.signed_overflow(is_addition, x, y, result),
        };
        Nodes::from_slice(&[result, overflow])
    }

    fn saturating_shift(&mut self, is_signed: bool, x: NodeId, amount: NodeId) -> NodeId {
        let b = &mut self.b;
        let shifted = b.binary(Op::Shl, x, amount);
        let back = b.binary(if is_signed { Op::Sra } else { Op::Srl }, shifted, amount);
        let lost_bits = b.compare(Ne, back, x);
        let limit = if is_signed {
            b.signed_limit(x)
        } else {
            b.signed_constant(b.type_of(x), -1)
        };
        b.select(lost_bits, limit, shifted)
    }

    /// By repeated squaring.
    fn integer_power(&mut self, x: NodeId, exponent: i64, flags: Flags) -> NodeId {
        let (ty, b) = (self.b.type_of(x), &mut self.b);
        let (mut square, mut product, mut remaining) = (x, None, exponent.unsigned_abs());
        while remaining != 0 {
            if remaining & 1 != 0 {
                product = Some(product.map_or(square, |product| {
                    b.node_with(Op::FMul, ty, &[product, square], flags)
                }));
            }
            square = b.node_with(Op::FMul, ty, &[square, square], flags);
            remaining >>= 1;
        }
        let one = b.float_constant(ty, 1.0);
        let product = product.unwrap_or(one);
        if exponent < 0 {
            b.node_with(Op::FDiv, ty, &[one, product], flags)
        } else {
            product
        }
    }

    /// `operands` is the vector, after a start value for floating-point sums and products. Only real lanes are read.
    fn reduce(&mut self, op: Op, operands: &[NodeId], flags: Flags) -> NodeId {
        let (b, mut vector) = (&mut self.b, operands[operands.len() - 1]);
        let mut ty = b.type_of(vector);
        let is_ordered = operands.len() == 2 && !flags.contains(Flags::REASSOCIATE);
        // Where one instruction takes two lanes, the halves are combined while they hold whole pairs.
        if !is_ordered && b.tables.is_legal(op.opcode(), ty.with_lanes(2)) {
            while ty.lanes().is_multiple_of(4) {
                ty = ty.with_lanes(ty.lanes() / 2);
                let halves =
                    [0, ty.lanes()].map(|first| b.node(Op::ExtractSubvector(first), ty, &[vector]));
                vector = b.node_with(op, ty, &halves, flags);
            }
        }
        let mut lanes: Nodes = (0..ty.lanes()).map(|lane| b.lane(vector, lane)).collect();
        let mut apply =
            |left: NodeId, right: NodeId| b.node_with(op, ty.element(), &[left, right], flags);
        while !is_ordered && lanes.len() > 1 {
            lanes = lanes
                .chunks(2)
                .map(|pair| {
                    pair.iter()
                        .copied()
                        .reduce(&mut apply)
                        .expect("a chunk is not empty")
                })
                .collect();
        }
        operands[..operands.len() - 1]
            .iter()
            .chain(&lanes)
            .copied()
            .reduce(apply)
            .expect("a vector has a lane")
    }
}
