//! The simplifications that every new node gets.
//!
//! Each rule gives something simpler than it found and never forms an operation that an expansion takes apart, so
//! folding and legalizing cannot chase each other.

use super::{Builder, Condition, NodeId, Op, fold_vectors, sign_extend};
use crate::ValueType;
use crate::evaluate::evaluate;
use crate::ir::{Flags, FloatPredicate, IntPredicate};

/// A simpler node with the value of `op(operands)`, if there is one.
#[inline]
pub fn fold(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    operands: &[NodeId],
    flags: Flags,
) -> Option<NodeId> {
    let (&first, &last) = (operands.first()?, operands.last()?);
    if op.is_shift() && !ty.is_vector() && b.type_of(last) != ValueType::I32 {
        return Some(retype_amount(b, op, ty, operands, flags));
    }
    let is_constant = |id: NodeId| matches!(b.dag()[id].op, Op::Constant(_) | Op::Undef);
    if is_constant(first) {
        if operands.len() <= 3 && operands.iter().all(|&id| is_constant(id)) {
            if let Some(folded) = on_constants(b, op, ty, operands) {
                return Some(folded);
            }
        } else if op.is_commutative() {
            return Some(b.node_with(op, ty, &[last, first], flags));
        } else if let Op::SetCc(condition) = op {
            return Some(b.node_with(Op::SetCc(condition.swapped()), ty, &[last, first], flags));
        }
    }
    match op {
        Op::Result(index) if b.dag()[first].op == Op::MergeValues => {
            Some(b.dag().operand(first, index as usize))
        }
        Op::Select => select(b, ty, first, operands[1], last),
        Op::Bitcast => bitcast(b, ty, first),
        Op::BuildVector | Op::ExtractLane(_) | Op::ExtractSubvector(_) | Op::ConcatVectors => {
            fold_vectors::fold(b, op, ty, operands)
        }
        Op::ExtractDynamic | Op::InsertDynamic => fold_vectors::fold(b, op, ty, operands),
        Op::SignExtend | Op::ZeroExtend | Op::AnyExtend => extend(b, op, ty, first),
        Op::Truncate => truncate(b, ty, first),
        Op::SignExtendInReg(bits) => (b.dag().signed_width(first) <= bits).then_some(first),
        Op::BuildPair => join_halves(b, ty, first, last),
        // A pointer cast to generic and back is the pointer.
        Op::AddrSpaceCast { from, to } => b
            .dag()
            .as_unary(first, Op::AddrSpaceCast { from: to, to: from })
            .filter(|&back| from == 0 && b.type_of(back) == ty),
        Op::FNeg => b.dag().as_unary(first, Op::FNeg),
        // |-x| = ||x|| = |x|
        Op::FAbs if matches!(b.dag()[first].op, Op::FNeg | Op::FAbs) => {
            Some(b.unary(op, b.dag().operand(first, 0)))
        }
        Op::SetCc(Condition::Int(predicate)) if ty == ValueType::I1 => {
            compare(b, predicate, first, last)
        }
        Op::SetCc(Condition::Float(FloatPredicate::True)) => Some(b.constant(ty, 1)),
        Op::SetCc(Condition::Float(FloatPredicate::False)) => Some(b.constant(ty, 0)),
        Op::Target(_) => None,
        Op::Sub | Op::Xor if ty.is_vector() && first == last => Some(b.constant(ty, 0)),
        _ if operands.len() == 2 && ty.is_int() && !ty.is_vector() && ty.bits() <= 64 => match b
            .dag()[last]
            .op
        {
            Op::Constant(constant) => with_constant(b, op, ty, first, constant, flags),
            Op::Undef if matches!(op, Op::Add | Op::Sub | Op::Xor | Op::Or | Op::And | Op::Mul) => {
                let zero = b.constant(ty, 0);
                Some(b.binary(op, first, zero))
            }
            _ => with_variables(b, op, ty, first, last),
        },
        _ => None,
    }
}

/// Folds an operation whose operands are all constants or undefined.
fn on_constants(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    operands: &[NodeId],
) -> Option<NodeId> {
    let dag = b.dag();
    let from = dag[operands[0]].ty;
    if dag[operands[0]].op == Op::Undef
        && matches!(
            op,
            Op::AnyExtend | Op::Truncate | Op::FNeg | Op::FpRound | Op::Bitcast
        )
    {
        return Some(b.undef(ty));
    }
    if ty.is_vector() || from.is_vector() || ty == ValueType::OTHER || from.bits() > 64 {
        return None;
    }
    // Zero is as good a choice as any for an undefined operand.
    let value = |index| operands.get(index).and_then(|&id| dag.constant(id));
    let values = std::array::from_fn(|index| value(index).unwrap_or(0));
    let bits = if ty.bits() > 64 {
        matches!(op, Op::ZeroExtend | Op::AnyExtend).then_some(values[0])?
    } else {
        evaluate(op, ty, from, values)?
    };
    Some(b.constant(ty, bits))
}

/// Gives a scalar shift its `i32` amount.
fn retype_amount(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    operands: &[NodeId],
    flags: Flags,
) -> NodeId {
    let (mut retyped, last) = ([operands[0]; 3], operands.len() - 1);
    retyped[..=last].copy_from_slice(operands);
    if !matches!(op, Op::Shl | Op::Sra | Op::Srl)
        && !ty.bits().is_power_of_two()
        && b.type_of(operands[last]).bits() > 32
    {
        retyped[last] = reduce_wide_amount(b, operands[last], ty.bits());
    }
    retyped[last] = b.resize(Op::ZeroExtend, retyped[last], ValueType::I32);
    b.node_with(op, ty, &retyped[..=last], flags)
}

/// `amount % modulus` by Horner's rule on 16-bit digits, since no wide division exists.
fn reduce_wide_amount(b: &mut impl Builder, amount: NodeId, modulus: u32) -> NodeId {
    let mut remainder = b.constant(ValueType::I32, 0);
    for digit in (0..b.type_of(amount).bits().div_ceil(16)).rev() {
        let shifted = b.binary_constant(Op::Srl, amount, (16 * digit).into());
        let low = b.node(Op::Truncate, ValueType::I32, &[shifted]);
        let digit = b.binary_constant(Op::And, low, 0xffff);
        let scaled = b.binary_constant(Op::Shl, remainder, 16);
        let sum = b.binary(Op::Or, scaled, digit);
        remainder = b.binary_constant(Op::URem, sum, modulus.into());
    }
    remainder
}

/// `x op constant`, on a scalar integer of at most 64 bits.
fn with_constant(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    x: NodeId,
    constant: u64,
    flags: Flags,
) -> Option<NodeId> {
    let (bits, ones, possible) = (
        u64::from(ty.bits()),
        ty.element_mask(),
        b.dag().possible_bits(x),
    );
    let is_repeated = b.dag()[x].op.opcode() == op.opcode();
    let inner = is_repeated
        .then(|| b.dag().as_binary_constant(x, op))
        .flatten();
    Some(match (op, inner) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Sra | Op::Srl | Op::UMax, _)
            if constant == 0 =>
        {
            x
        }
        (Op::Mul | Op::UDiv, _) if constant == 1 => x,
        (Op::Mul | Op::MulHu | Op::MulHs | Op::UMin, _) if constant == 0 => b.constant(ty, 0),
        (Op::Mul, _) if constant == ones => b.negate(x),
        (Op::Shl | Op::Sra | Op::Srl, _) if constant >= bits => b.undef(ty),
        (Op::Rotl | Op::Rotr, _) if constant.is_multiple_of(bits) => x,
        (Op::And, _) if possible & constant == 0 => b.constant(ty, 0),
        (Op::And, _) if possible & !constant == 0 => x,
        (Op::Or, _) if possible & !constant == 0 => b.constant(ty, constant),
        (Op::UMin, _) if possible <= constant => x,
        (Op::Srl, _) if possible >> constant == 0 => b.constant(ty, 0),
        (Op::Sra, _) if b.dag().is_non_negative(x) => {
            b.binary_constant(Op::Srl, x, constant as i64)
        }
        // x - c = x + -c
        (Op::Sub, _) => {
            let negated = b.constant(ty, constant.wrapping_neg());
            let kept = if constant == ty.sign_mask() {
                Flags::empty()
            } else {
                flags & Flags::NO_SIGNED_WRAP
            };
            b.node_with(Op::Add, ty, &[x, negated], kept)
        }
        // x * 2^k = x << k
        (Op::Mul, _) if constant.is_power_of_two() => {
            let amount = b.constant(ValueType::I32, constant.trailing_zeros().into());
            b.node_with(
                Op::Shl,
                ty,
                &[x, amount],
                if constant == ty.sign_mask() {
                    Flags::empty()
                } else {
                    flags
                },
            )
        }
        (Op::UDiv, _) if constant.is_power_of_two() => {
            b.binary_constant(Op::Srl, x, constant.trailing_zeros().into())
        }
        (Op::URem, _) if constant.is_power_of_two() => {
            b.binary_constant(Op::And, x, (constant - 1) as i64)
        }
        // (y op c1) op c2 = y op (c1 op c2)
        (Op::Add, Some((y, first))) => {
            let sum = first.wrapping_add(constant) & ones;
            let [first, second, signed_sum] =
                [first, constant, sum].map(|value| i128::from(sign_extend(value, ty.bits())));
            let composing = Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::IN_BOUNDS;
            let mut kept = flags & b.dag()[x].flags & composing;
            kept.set(
                Flags::NO_SIGNED_WRAP,
                kept.contains(Flags::NO_SIGNED_WRAP) && first + second == signed_sum,
            );
            let sum = b.constant(ty, sum);
            b.node_with(Op::Add, ty, &[y, sum], kept)
        }
        (Op::And, Some((y, first))) => b.binary_constant(op, y, (first & constant) as i64),
        (Op::Or, Some((y, first))) => b.binary_constant(op, y, (first | constant) as i64),
        (Op::Xor, Some((y, first))) => b.binary_constant(op, y, (first ^ constant) as i64),
        (Op::Mul, Some((y, first))) => {
            b.binary_constant(op, y, first.wrapping_mul(constant) as i64)
        }
        (Op::Shl | Op::Srl, Some((_, first))) if first + constant >= bits => b.constant(ty, 0),
        (Op::Shl | Op::Srl | Op::Sra, Some((y, first))) => {
            b.binary_constant(op, y, (first + constant).min(bits - 1) as i64)
        }
        // zext(y << a) << c = zext(y) << (a + c), as a scaled index is scaled again
        (Op::Shl, _)
            if let Some(narrow) = b.dag().as_unary(x, Op::ZeroExtend)
                && let Some((y, first)) = b.dag().as_binary_constant(narrow, Op::Shl)
                && u64::from(b.dag().unsigned_width(y)) + first <= b.dag()[y].ty.bits().into()
                && first + constant < bits =>
        {
            let wide = b.node(Op::ZeroExtend, ty, &[y]);
            b.binary_constant(Op::Shl, wide, (first + constant) as i64)
        }
        // (y >> c) << c clears the low bits, as a signed remainder does
        (Op::Shl, _)
            if let Some((y, first)) = b.dag().as_binary_constant(x, Op::Sra)
                && first == constant =>
        {
            b.binary_constant(Op::And, y, -1 << constant)
        }
        // pair(low, high) >> half = high
        (Op::Srl, _) if 2 * constant == bits && b.dag()[x].op == Op::BuildPair => {
            b.node(Op::ZeroExtend, ty, &[b.dag().operand(x, 1)])
        }
        // An `and` that drops all that an `or` added does not need it.
        (Op::And, _) => {
            let (left, right) = b.dag().as_binary(x, Op::Or)?;
            let dropped = |id: NodeId| b.dag().possible_bits(id) & constant == 0;
            let kept = if dropped(right) {
                left
            } else {
                Some(right).filter(|_| dropped(left))?
            };
            if b.dag()[kept].op == Op::Or {
                return None;
            }
            b.binary_constant(Op::And, kept, constant as i64)
        }
        _ => {
            return with_signs_known(b, op, x, constant & ty.sign_mask() == 0)
                .map(|op| b.binary_constant(op, x, constant as i64));
        }
    })
}

/// The unsigned form of a signed division whose operands are not negative.
fn with_signs_known(
    b: &impl Builder,
    op: Op,
    left: NodeId,
    right_non_negative: bool,
) -> Option<Op> {
    let unsigned = match op {
        Op::SDiv => Op::UDiv,
        Op::SRem => Op::URem,
        _ => return None,
    };
    (right_non_negative && b.dag().is_non_negative(left)).then_some(unsigned)
}

/// `x op y`, on scalar integers of at most 64 bits.
fn with_variables(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    x: NodeId,
    y: NodeId,
) -> Option<NodeId> {
    match op {
        Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax if x == y => Some(x),
        Op::Sub | Op::Xor if x == y => Some(b.constant(ty, 0)),
        Op::Shl | Op::Sra | Op::Srl if b.dag().constant(x) == Some(0) => Some(x),
        // (y + z) - y = z
        Op::Sub => b.dag().as_binary(x, Op::Add).and_then(|(left, right)| {
            if left == y {
                Some(right)
            } else {
                (right == y).then_some(left)
            }
        }),
        // (y ^ z) ^ y = z
        Op::Xor => [(x, y), (y, x)].into_iter().find_map(|(inner, known)| {
            let (left, right) = b.dag().as_binary(inner, Op::Xor)?;
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(same, rest)| (same == known).then_some(rest))
        }),
        Op::SDiv | Op::SRem => {
            with_signs_known(b, op, x, b.dag().is_non_negative(y)).map(|op| b.binary(op, x, y))
        }
        _ => None,
    }
}

fn compare(b: &mut impl Builder, predicate: IntPredicate, x: NodeId, y: NodeId) -> Option<NodeId> {
    use IntPredicate::*;
    if x == y {
        return Some(b.constant(
            ValueType::I1,
            matches!(predicate, Eq | Uge | Ule | Sge | Sle).into(),
        ));
    }
    let ty = b.type_of(x);
    let constant = b.dag().constant(y).filter(|_| ty.bits() <= 64)?;
    if let Some(known) = b.dag().facts(x).compare(predicate, b.dag().facts(y)) {
        return Some(b.constant(ValueType::I1, known.into()));
    }
    // A flag, extended or not, compared with 0 or 1 is the flag or its inverse.
    let flag = b.dag().as_unary(x, Op::ZeroExtend).unwrap_or(x);
    (b.type_of(flag) == ValueType::I1 && matches!(predicate, Eq | Ne)).then(|| {
        if (predicate == Eq) == (constant == 1) {
            flag
        } else {
            b.not(flag)
        }
    })
}

fn select(
    b: &mut impl Builder,
    ty: ValueType,
    condition: NodeId,
    if_true: NodeId,
    if_false: NodeId,
) -> Option<NodeId> {
    let dag = b.dag();
    if let Some(taken) = dag.splat_constant(condition) {
        return Some(if taken != 0 { if_true } else { if_false });
    }
    if if_true == if_false || dag[condition].op == Op::Undef {
        return Some(if_true);
    }
    // What is known of an integer's bits may hold only where it is chosen, and a cast keeps those bits.
    let source = &dag[dag.as_unary(if_true, Op::Bitcast).unwrap_or(if_true)];
    if dag[if_false].op == Op::Undef
        && ty.is_float()
        && (source.ty.is_float() || matches!(source.op, Op::Target(_)))
    {
        return Some(if_true);
    }
    if let Some((inverse, 1)) = dag.as_binary_constant(condition, Op::Xor) {
        return Some(b.select(inverse, if_false, if_true));
    }
    match (dag.constant(if_true), dag.constant(if_false)) {
        (_, Some(0)) if ty == ValueType::I1 => Some(b.binary(Op::And, condition, if_true)),
        (Some(1), _) if ty == ValueType::I1 => Some(b.binary(Op::Or, condition, if_false)),
        (Some(0), _) | (_, Some(1)) if ty == ValueType::I1 => {
            let (op, other) = if dag.constant(if_true) == Some(0) {
                (Op::And, if_false)
            } else {
                (Op::Or, if_true)
            };
            let inverse = b.not(condition);
            Some(b.binary(op, inverse, other))
        }
        _ => None,
    }
}

fn bitcast(b: &mut impl Builder, ty: ValueType, value: NodeId) -> Option<NodeId> {
    if b.type_of(value) == ty {
        return Some(value);
    }
    if let Some(original) = b.dag().as_unary(value, Op::Bitcast) {
        return Some(b.bitcast(original, ty));
    }
    if b.dag()[value].op == Op::Undef {
        return Some(b.undef(ty));
    }
    let bits = b.dag().constant_bits(value).filter(|_| ty.bits() <= 64)?;
    let lanes: smallvec::SmallVec<[NodeId; 8]> = (0..ty.lanes())
        .map(|lane| b.constant(ty.element(), bits >> (lane * ty.element_bits())))
        .collect();
    Some(b.vector(&lanes))
}

fn extend(b: &mut impl Builder, op: Op, ty: ValueType, value: NodeId) -> Option<NodeId> {
    let dag = b.dag();
    match (op, dag[value].op) {
        (_, Op::ZeroExtend)
        | (Op::SignExtend | Op::AnyExtend, Op::SignExtend)
        | (Op::AnyExtend, Op::AnyExtend) => {
            Some(b.node(dag[value].op, ty, &[dag.operand(value, 0)]))
        }
        (Op::SignExtend, _) if dag.is_non_negative(value) => {
            Some(b.node(Op::ZeroExtend, ty, &[value]))
        }
        // Extending undoes a truncation that lost nothing.
        (_, Op::Truncate) => {
            let (wide, bits) = (dag.operand(value, 0), dag[value].ty.element_bits());
            let is_lossless = match op {
                Op::AnyExtend => dag[wide].ty.element_bits() <= 64.max(ty.element_bits()),
                Op::SignExtend => dag.signed_width(wide) <= bits,
                _ => dag.unsigned_width(wide) <= bits,
            };
            is_lossless.then(|| b.resize(op, wide, ty))
        }
        _ => None,
    }
}

fn truncate(b: &mut impl Builder, ty: ValueType, value: NodeId) -> Option<NodeId> {
    let dag = b.dag();
    match dag[value].op {
        op @ (Op::SignExtend | Op::ZeroExtend | Op::AnyExtend | Op::Truncate) => {
            Some(b.resize(op, dag.operand(value, 0), ty))
        }
        Op::BuildPair if 2 * ty.bits() <= dag[value].ty.bits() => {
            Some(b.resize(Op::AnyExtend, dag.operand(value, 0), ty))
        }
        // A mask that keeps all the low bits changes none of them.
        Op::And if ty.bits() <= 64 => {
            let (masked, mask) = dag.as_binary_constant(value, Op::And)?;
            (!mask & ty.element_mask() == 0).then(|| b.node(Op::Truncate, ty, &[masked]))
        }
        _ => None,
    }
}

/// pair(x, x >> half) = x
fn join_halves(b: &mut impl Builder, ty: ValueType, low: NodeId, high: NodeId) -> Option<NodeId> {
    let dag = b.dag();
    let whole = dag
        .as_unary(low, Op::Truncate)
        .filter(|&whole| dag[whole].ty == ty)?;
    let shifted = dag.as_binary_constant(dag.as_unary(high, Op::Truncate)?, Op::Srl)?;
    (shifted == (whole, u64::from(ty.bits() / 2))).then_some(whole)
}
