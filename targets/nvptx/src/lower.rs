//! Custom lowering.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Memory, NodeId, Op, TargetOp};
use warpwave_core::ir::{
    Access, AccessFlags, Align, Flags, FloatPredicate, IntPredicate, address_space,
};
use warpwave_core::target::{Lowered, Request};

use crate::intrinsics::Equivalent;
use crate::processor::{Features, Since};

pub(crate) fn lower(features: &Features, b: &mut dyn Builder, node: Request<'_>) -> Lowered {
    let keep_if = |is_kept: bool| {
        if is_kept {
            Lowered::Keep
        } else {
            Lowered::Expand
        }
    };
    match (node.op, node.operands) {
        (Op::Rotl, &[value, amount]) => {
            Lowered::Replace(wide_funnel_shift(b, Op::Fshl, value, value, amount))
        }
        (Op::Rotr, &[value, amount]) => {
            Lowered::Replace(wide_funnel_shift(b, Op::Fshr, value, value, amount))
        }
        (Op::Fshl | Op::Fshr, &[high, low, amount]) => {
            Lowered::Replace(wide_funnel_shift(b, node.op, high, low, amount))
        }
        (Op::FSin | Op::FCos | Op::FExp2 | Op::FLog2, _) => {
            keep_if(node.flags.contains(Flags::APPROXIMATE))
        }
        (Op::FTanh, _) => {
            keep_if(features.has(Since::TANH) && node.flags.contains(Flags::APPROXIMATE))
        }
        (Op::FAdd | Op::FSub | Op::FMul, &[left, right]) => {
            Lowered::Replace(through_fma(b, node, left, right))
        }
        (Op::FpRound, &[value]) => keep_if(b.type_of(value) == ValueType::F32),
        (Op::FpToSiSat | Op::FpToUiSat, &[value]) => saturating_conversion(b, node, value),
        (Op::Target(target), _) => {
            equivalent(b, node, target).map_or(Lowered::Keep, Lowered::Replace)
        }
        _ => Lowered::Expand,
    }
}

/// A 64-bit funnel shift as two of 32 bits, over the three words that bit 5 of the amount picks.
fn wide_funnel_shift(
    b: &mut dyn Builder,
    op: Op,
    high: NodeId,
    low: NodeId,
    amount: NodeId,
) -> NodeId {
    let ((word0, word1), (word2, word3)) = (b.halves(low), b.halves(high));
    let whole_word = b.binary_constant(Op::And, amount, 32);
    let takes_upper = b.compare_constant(
        if op == Op::Fshl {
            IntPredicate::Eq
        } else {
            IntPredicate::Ne
        },
        whole_word,
        0,
    );
    let [bottom, middle, top] = [(word1, word0), (word2, word1), (word3, word2)]
        .map(|(upper, lower)| b.select(takes_upper, upper, lower));
    let [low, high] =
        [(middle, bottom), (top, middle)].map(|(high, low)| match b.dag().constant(amount) {
            Some(amount) if amount % 32 == 0 && op == Op::Fshl => high,
            Some(amount) if amount % 32 == 0 => low,
            _ => b.node(op, ValueType::I32, &[high, low, amount]),
        });
    b.pair(low, high)
}

/// x + y = x * 1 + y, x - y = y * -1 + x, x * y = x * y + -0
fn through_fma(b: &mut dyn Builder, node: Request<'_>, left: NodeId, right: NodeId) -> NodeId {
    let operands = match node.op {
        Op::FAdd => [left, b.float_constant(node.ty, 1.0), right],
        Op::FSub => [right, b.float_constant(node.ty, -1.0), left],
        _ => [left, right, b.float_constant(node.ty, -0.0)],
    };
    b.keep(Op::Fma, node.ty, &operands, node.flags)
}

/// `cvt`, with 0 put in place of what it makes of a NaN.
fn saturating_conversion(b: &mut dyn Builder, node: Request<'_>, value: NodeId) -> Lowered {
    if !matches!(node.ty, ValueType::I16 | ValueType::I32 | ValueType::I64) {
        return Lowered::Expand;
    }
    let converted = b.keep(node.op, node.ty, node.operands, node.flags);
    let is_nan = b.compare_floats(FloatPredicate::Uno, value, value);
    let zero = b.constant(node.ty, 0);
    Lowered::Replace(b.select(is_nan, zero, converted))
}

/// An intrinsic as generic operations, if it has them and its types are the expected ones.
fn equivalent(b: &mut dyn Builder, node: Request<'_>, target: TargetOp) -> Option<NodeId> {
    let (ty, context) = (node.ty, b.context());
    let declaration = &context.module.functions[target.declaration.expand()?];
    let kind = Equivalent::from_repr(target.code)?;
    let all_are = |wanted: ValueType| {
        node.operands
            .iter()
            .all(|&operand| b.type_of(operand) == wanted)
    };
    Some(match (kind, node.operands) {
        (Equivalent::Operand, &[value]) if all_are(ty) => value,
        (Equivalent::SquareRoot, [_]) if all_are(ty) && ty.is_float() => {
            b.node_with(Op::FSqrt, ty, node.operands, node.flags)
        }
        (Equivalent::Minimum | Equivalent::Maximum, [_, _]) if all_are(ty) && ty.is_float() => {
            if ty == ValueType::F32
                && declaration.name().contains(".ftz") != context.denormals.flush_f32
            {
                return None;
            }
            let op = if kind == Equivalent::Minimum {
                Op::FMinimumNum
            } else {
                Op::FMaximumNum
            };
            b.node_with(op, ty, node.operands, node.flags)
        }
        (Equivalent::LowWord | Equivalent::HighWord, &[value])
            if all_are(ValueType::F64) && ty == ValueType::I32 =>
        {
            let bits = b.bitcast(value, ValueType::I64);
            let (low, high) = b.halves(bits);
            if kind == Equivalent::LowWord {
                low
            } else {
                high
            }
        }
        (Equivalent::JoinWords, &[low, high])
            if all_are(ValueType::I32) && ty == ValueType::F64 =>
        {
            let bits = b.pair(low, high);
            b.bitcast(bits, ty)
        }
        // ptxas finds uniform addresses itself, so all that `ldu` adds is that the memory does not change.
        (Equivalent::UniformLoad, &[address, align])
            if ty != ValueType::OTHER && !b.type_of(address).is_vector() =>
        {
            let pointer = context
                .module
                .signature(declaration.signature)
                .params
                .first()?;
            let space = context
                .module
                .types
                .address_space(*pointer)
                .filter(|&space| space <= address_space::GLOBAL)?;
            let align = b
                .dag()
                .constant(align)
                .filter(|&bytes| bytes != 0)
                .unwrap_or(ty.element().store_bytes().into());
            let access = Access {
                flags: AccessFlags::INVARIANT,
                ..Access::plain(Align::of(align))
            };
            b.node(
                Op::Load(Memory::new(ty, access, space as u8)),
                ty,
                &[address],
            )
        }
        _ => return None,
    })
}
