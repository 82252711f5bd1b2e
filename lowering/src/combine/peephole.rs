//! Rewrites of a node together with the operands that only it uses. Patterns are matched in the old graph.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Condition, NodeId, Op, Opcode};
use warpwave_core::ir::{Flags, IntPredicate};
use warpwave_core::target::{Action, Contraction};

use crate::decision::Step;
use crate::rebuild::Rebuild;

/// How far a truncation is pushed into the arithmetic below it.
const NARROWING_DEPTH: u32 = 4;
/// Each user that fuses a product keeps both its factors alive.
const MOST_FUSED_USES: u32 = 4;

#[inline]
pub(super) fn rewrite(pass: &mut Rebuild<'_>, id: NodeId, operands: &[NodeId]) -> Option<NodeId> {
    let (old, ty) = (pass.old, pass.old[id].ty);
    match old[id].op {
        Op::FAdd | Op::FSub => contract(pass, id),
        Op::Mul if !ty.is_vector() => multiply_out(pass, id),
        Op::Truncate if ty == ValueType::I32 => {
            high_product(pass, id).or_else(|| narrowed(pass, old.operand(id, 0), NARROWING_DEPTH))
        }
        // !(x < y) = x >= y
        Op::Xor if ty == ValueType::I1 && old.constant(old.operand(id, 1)) == Some(1) => {
            let comparison = old.operand(id, 0);
            let Op::SetCc(condition) = old[comparison].op else {
                return None;
            };
            let operands = [0, 1].map(|index| pass.mapped(old.operand(comparison, index)));
            is_private(pass, comparison, id).then(|| {
                pass.b.node_with(
                    Op::SetCc(condition.inverse()),
                    ty,
                    &operands,
                    old[comparison].flags,
                )
            })
        }
        Op::SetCc(condition @ Condition::Int(_))
            if pass.b.type_of(operands[0]) == ValueType::I64 =>
        {
            compare_words(pass, condition, operands[0], operands[1])
        }
        Op::Select if ty.is_int() => extreme(pass, id),
        // (x << c) >> c keeps or sign-extends the low bits of x.
        Op::Srl | Op::Sra if !ty.is_vector() => {
            let (raised, amount) = old.as_binary_constant(id, old[id].op)?;
            let (x, _) = old
                .as_binary_constant(raised, Op::Shl)
                .filter(|&(_, by)| by == amount)?;
            let (x, kept) = (pass.mapped(x), ty.bits() - amount as u32);
            match old[id].op {
                Op::Srl => Some(pass.b.binary_constant(
                    Op::And,
                    x,
                    (ty.element_mask() >> amount) as i64,
                )),
                _ => pass
                    .b
                    .tables
                    .is_legal(Opcode::SignExtendInReg, ValueType::int(kept))
                    .then(|| pass.b.unary(Op::SignExtendInReg(kept), x)),
            }
        }
        _ => None,
    }
}

/// Whether `operand` can be computed at its `user` without being computed twice or more often.
fn is_private(pass: &Rebuild<'_>, operand: NodeId, user: NodeId) -> bool {
    pass.has_one_use(operand) && pass.old[operand].block == pass.old[user].block
}

/// x * (y + 1) = x * y + x, which is one instruction. LLVM's optimiser writes the second as the first.
fn multiply_out(pass: &mut Rebuild<'_>, product: NodeId) -> Option<NodeId> {
    let old = pass.old;
    let (left, right) = old.as_binary(product, Op::Mul)?;
    let factors = [(left, right), (right, left)]
        .into_iter()
        .find_map(|(x, sum)| {
            let (y, 1) = old.as_binary_constant(sum, Op::Add)? else {
                return None;
            };
            (!old[x].op.is_floating() && is_private(pass, sum, product)).then_some([x, y])
        })?;
    let [x, y] = factors.map(|id| pass.mapped(id));
    let product = pass.b.binary(Op::Mul, x, y);
    Some(pass.b.binary(Op::Add, product, x))
}

/// x * y + z = fma(x, y, z), where the flags allow one rounding.
fn contract(pass: &mut Rebuild<'_>, sum: NodeId) -> Option<NodeId> {
    let (old, ty) = (pass.old, pass.old[sum].ty);
    let may_contract = |id: NodeId| match pass.b.context.options.contraction {
        Contraction::ByFlags => old[id].flags.contains(Flags::ALLOW_CONTRACT),
        contraction => contraction == Contraction::Always,
    };
    if !may_contract(sum) || !pass.b.tables.is_legal(Opcode::Fma, ty) {
        return None;
    }
    // A product that is needed elsewhere stays, but the sum no longer waits for it, and it goes once all its users fuse.
    let is_product = |&side: &usize| {
        let product = old.operand(sum, side);
        old[product].op == Op::FMul && may_contract(product) && old[product].block == old[sum].block
    };
    let uses = |&side: &usize| pass.uses[old.operand(sum, side).index()];
    let side = [0, 1]
        .into_iter()
        .filter(is_product)
        .min_by_key(uses)
        .filter(|side| uses(side) <= MOST_FUSED_USES)?;
    let product = old.operand(sum, side);
    let mut operands = [
        old.operand(product, 0),
        old.operand(product, 1),
        old.operand(sum, 1 - side),
    ]
    .map(|id| pass.mapped(id));
    if old[sum].op == Op::FSub {
        let negated = if side == 0 {
            2
        } else {
            usize::from(pass.b.dag.constant(operands[1]).is_some())
        };
        operands[negated] = pass.b.unary(Op::FNeg, operands[negated]);
    }
    pass.b.record(old[sum].op, ty, Step::Contract);
    Some(
        pass.b
            .node_with(Op::Fma, ty, &operands, old[sum].flags & old[product].flags),
    )
}

/// The low word of 64-bit arithmetic depends only on the low words of its operands.
fn narrowed(pass: &mut Rebuild<'_>, wide: NodeId, depth: u32) -> Option<NodeId> {
    let (old, op) = (pass.old, pass.old[wide].op);
    let is_narrowable = match op {
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => true,
        Op::Shl => old.possible_bits(old.operand(wide, 1)) < 32,
        _ => false,
    };
    if depth == 0
        || !is_narrowable
        || !pass.has_one_use(wide)
        || old[wide].block != pass.b.dag.current_block()
    {
        return None;
    }
    let operands = [0, 1].map(|index| old.operand(wide, index)).map(|operand| {
        let deeper = if old[operand].ty == ValueType::I32 {
            None
        } else {
            narrowed(pass, operand, depth - 1)
        };
        deeper.unwrap_or_else(|| {
            pass.b
                .resize(Op::AnyExtend, pass.mapped(operand), ValueType::I32)
        })
    });
    Some(pass.b.node(op, ValueType::I32, &operands))
}

/// The high word of the product of two words, where nothing else needs that product.
fn high_product(pass: &mut Rebuild<'_>, truncation: NodeId) -> Option<NodeId> {
    let (old, high) = (pass.old, pass.old.operand(truncation, 0));
    let (product, 32) = (old.as_binary_constant(high, Op::Srl))
        .or_else(|| old.as_binary_constant(high, Op::Sra))?
    else {
        return None;
    };
    let factors: [NodeId; 2] = old.as_binary(product, Op::Mul)?.into();
    if !is_private(pass, high, truncation) || !is_private(pass, product, high) {
        return None;
    }
    let op = match () {
        () if factors.iter().all(|&id| old.unsigned_width(id) <= 32) => Op::MulHu,
        () if factors.iter().all(|&id| old.signed_width(id) <= 32) => Op::MulHs,
        () => return None,
    };
    let words = factors.map(|id| {
        pass.b
            .node(Op::Truncate, ValueType::I32, &[pass.mapped(id)])
    });
    Some(pass.b.node(op, ValueType::I32, &words))
}

/// Two 64-bit integers that both fit a word compare as words.
fn compare_words(
    pass: &mut Rebuild<'_>,
    condition: Condition,
    x: NodeId,
    y: NodeId,
) -> Option<NodeId> {
    let b = &mut pass.b;
    let fits = |id: NodeId| b.dag.signed_width(id) <= 32;
    let fits_unsigned = |id: NodeId| !condition.is_signed() && b.dag.unsigned_width(id) <= 32;
    if !(fits(x) && fits(y) || fits_unsigned(x) && fits_unsigned(y)) {
        return None;
    }
    let words = [x, y].map(|operand| b.node(Op::Truncate, ValueType::I32, &[operand]));
    Some(b.node(Op::SetCc(condition), ValueType::I1, &words))
}

/// x < y ? x : y = min(x, y)
fn extreme(pass: &mut Rebuild<'_>, select: NodeId) -> Option<NodeId> {
    use IntPredicate::*;
    let (old, comparison) = (pass.old, pass.old.operand(select, 0));
    let Op::SetCc(condition) = old[comparison].op else {
        return None;
    };
    let (compared, chosen) = (
        (old.operand(comparison, 0), old.operand(comparison, 1)),
        (old.operand(select, 1), old.operand(select, 2)),
    );
    let condition = if chosen == compared {
        condition
    } else {
        Some(condition.swapped()).filter(|_| chosen == (compared.1, compared.0))?
    };
    let op = match condition {
        Condition::Int(Slt | Sle) => Op::SMin,
        Condition::Int(Sgt | Sge) => Op::SMax,
        Condition::Int(Ult | Ule) => Op::UMin,
        Condition::Int(Ugt | Uge) => Op::UMax,
        _ => return None,
    };
    let is_legal = pass.b.tables.operation(op.opcode(), old[select].ty) == Action::Legal;
    is_legal.then(|| {
        pass.b
            .binary(op, pass.mapped(chosen.0), pass.mapped(chosen.1))
    })
}
