//! Custom lowering: what the tables call Custom, rewritten with other nodes.

mod division;
mod elementary;
mod environment;
mod quotients;
mod roots;

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{Flags, FloatPredicate};
use warpwave_core::target::{Lowered, Request};

use crate::Amdgpu;
use crate::intrinsics::{self, Form, Helper};

pub(crate) fn lower(target: &Amdgpu, b: &mut dyn Builder, node: Request<'_>) -> Lowered {
    let Request {
        op,
        ty,
        operands,
        flags,
    } = node;
    Lowered::Replace(match op {
        Op::ExtractSubvector(first) => extract_subvector(b, ty, operands[0], first),
        // Rounding through `f32` would round twice.
        Op::FpRound if b.type_of(operands[0]) == ValueType::F64 => return Lowered::Expand,
        Op::SiToFp | Op::UiToFp
            if (b.type_of(operands[0]), ty) == (ValueType::I16, ValueType::F16) =>
        {
            return Lowered::Keep;
        }
        Op::SiToFp | Op::UiToFp => return Lowered::Promote,
        Op::Fshl | Op::Fshr => match b.dag().constant(operands[2]) {
            Some(amount) => wide_funnel_shift(b, op, [operands[0], operands[1]], amount % 64),
            None => return Lowered::Expand,
        },
        Op::FDiv => return quotients::divide(b, operands[0], operands[1], flags),
        Op::Target(target_op)
            if intrinsics::row(target_op.code).form == Form::FastDivide
                && operands.len() == 2
                && operands.iter().all(|&id| b.type_of(id) == ValueType::F32)
                && ty == ValueType::F32 =>
        {
            quotients::divide_mantissas(b, operands[0], operands[1])
        }
        Op::Target(target_op) if let Form::State(what) = intrinsics::row(target_op.code).form => {
            return environment::lower(target.subtarget, b, what, node)
                .map_or(Lowered::Keep, Lowered::Replace);
        }
        Op::Abs => {
            let negated = b.negate(operands[0]);
            b.binary(Op::SMax, operands[0], negated)
        }
        Op::MulHu => high_product(b, operands[0], operands[1]),
        Op::UDiv if b.dag().constant(operands[1]).is_some() => return Lowered::Expand,
        Op::UDiv => division::divide(b, operands[0], operands[1]),
        Op::FSqrt if ty == ValueType::F32 => roots::single(b, operands[0], flags),
        Op::FSqrt => roots::double(b, operands[0], flags),
        Op::FSin | Op::FCos if !flags.contains(Flags::APPROXIMATE) => return Lowered::Expand,
        Op::FSin | Op::FCos => elementary::sine_or_cosine(b, op, operands[0]),
        Op::FExp2 => elementary::exp2(b, operands[0]),
        Op::FLog2 => elementary::log2(b, operands[0]),
        Op::FExp2Flush => b.unary(Helper::Exp2.op(), operands[0]),
        Op::FLog2Flush => b.unary(Helper::Log2.op(), operands[0]),
        Op::FRcpFlush => b.unary(Helper::Reciprocal.op(), operands[0]),
        _ => return Lowered::Keep,
    })
}

/// The high half of a 128-bit product. No partial sum carries out of 64 bits, so each is one `v_mad_u64_u32`.
fn high_product(b: &mut dyn Builder, x: NodeId, y: NodeId) -> NodeId {
    let words = |b: &mut dyn Builder, value: NodeId| {
        let halves: [NodeId; 2] = b.halves(value).into();
        halves.map(|half| b.node(Op::ZeroExtend, ValueType::I64, &[half]))
    };
    let multiply_add = |b: &mut dyn Builder, left: NodeId, right: NodeId, addend: NodeId| {
        let product = b.binary(Op::Mul, left, right);
        b.binary(Op::Add, product, addend)
    };
    let ([x_low, x_high], [y_low, y_high]) = (words(b, x), words(b, y));
    let (x_word, y_word) = (b.halves(x).0, b.halves(y).0);
    let lowest = b.binary(Op::MulHu, x_word, y_word);
    let lowest = b.node(Op::ZeroExtend, ValueType::I64, &[lowest]);
    let first = multiply_add(b, x_high, y_low, lowest);
    let [first_low, first_high] = words(b, first);
    let second = multiply_add(b, x_low, y_high, first_low);
    let [_, second_high] = words(b, second);
    let carries = b.binary(Op::Add, first_high, second_high);
    multiply_add(b, x_high, y_high, carries)
}

/// A 64-bit funnel shift by a constant is two of 32 bits, on three neighbouring dwords.
fn wide_funnel_shift(b: &mut dyn Builder, op: Op, [high, low]: [NodeId; 2], amount: u64) -> NodeId {
    let rightwards = match op {
        Op::Fshl if amount == 0 => return high,
        Op::Fshl => 64 - amount,
        _ => amount,
    };
    let (low, high) = (b.halves(low), b.halves(high));
    let dwords = &[low.0, low.1, high.0, high.1][rightwards as usize / 32..];
    let amount = b.constant(ValueType::I32, rightwards % 32);
    let [low, high] = [0, 1].map(|index| {
        b.node(
            Op::Fshr,
            ValueType::I32,
            &[dwords[index + 1], dwords[index], amount],
        )
    });
    b.pair(low, high)
}

/// The chosen lanes, gathered into a vector. Pairs of 16-bit lanes that fill a register move whole.
fn extract_subvector(b: &mut dyn Builder, ty: ValueType, source: NodeId, first: u32) -> NodeId {
    let source_lanes = b.type_of(source).lanes();
    if ty.element_bits() == 16
        && [first, ty.lanes(), source_lanes]
            .iter()
            .all(|lanes| lanes.is_multiple_of(2))
    {
        let registers = b.bitcast(source, ValueType::I32.with_lanes(source_lanes / 2));
        let chosen = gather(b, registers, first / 2, ty.lanes() / 2);
        return b.bitcast(chosen, ty);
    }
    gather(b, source, first, ty.lanes())
}

fn gather(b: &mut dyn Builder, source: NodeId, first: u32, count: u32) -> NodeId {
    let lanes: SmallVec<[NodeId; 16]> = (first..first + count)
        .map(|lane| b.lane(source, lane))
        .collect();
    b.vector(&lanes)
}

/// `left * right + addend`, rounded once.
fn fma(b: &mut dyn Builder, left: NodeId, right: NodeId, addend: NodeId) -> NodeId {
    b.node(Op::Fma, b.type_of(left), &[left, right, addend])
}

/// `addend - left * right`, rounded once.
fn residual(b: &mut dyn Builder, left: NodeId, right: NodeId, addend: NodeId) -> NodeId {
    let negated = b.unary(Op::FNeg, left);
    fma(b, negated, right, addend)
}

fn multiply_by(b: &mut dyn Builder, value: NodeId, factor: f64) -> NodeId {
    let factor = b.float_constant(b.type_of(value), factor);
    b.binary(Op::FMul, value, factor)
}

fn is_below(b: &mut dyn Builder, value: NodeId, limit: f64) -> NodeId {
    let limit = b.float_constant(b.type_of(value), limit);
    b.compare_floats(FloatPredicate::Olt, value, limit)
}

/// `value * 2^exponent` where `condition` holds, and else `value`.
fn scale_if(b: &mut dyn Builder, condition: NodeId, value: NodeId, exponent: i64) -> NodeId {
    let [exponent, zero] =
        [exponent, 0].map(|exponent| b.signed_constant(ValueType::I32, exponent));
    let exponent = b.select(condition, exponent, zero);
    b.binary(Op::FLdexp, value, exponent)
}

/// Whether an `f32` may be subnormal, which the approximate instructions would read as zero.
fn may_be_subnormal(b: &dyn Builder, value: NodeId) -> bool {
    let dag = b.dag();
    let is_half = dag
        .as_unary(value, Op::FpExtend)
        .is_some_and(|narrow| dag[narrow].ty == ValueType::F16);
    !(b.context().denormals.flush_f32
        || is_half
        || matches!(dag[value].op, Op::SiToFp | Op::UiToFp))
}
