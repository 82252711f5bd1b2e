//! Making a vector and taking it apart cancel.

use super::{Builder, Dag, NodeId, Op};
use crate::ValueType;

pub(super) fn fold(
    b: &mut impl Builder,
    op: Op,
    ty: ValueType,
    operands: &[NodeId],
) -> Option<NodeId> {
    let (dag, first) = (b.dag(), operands[0]);
    match op {
        Op::ExtractLane(lane) => extract_lane(b, ty, first, lane),
        Op::ExtractSubvector(lane) if !ty.is_vector() => Some(b.lane(first, lane)),
        Op::ExtractSubvector(_) | Op::ConcatVectors if dag[first].ty == ty => Some(first),
        Op::BuildVector if operands.iter().all(|&lane| dag[lane].op.is(Op::Undef)) => {
            Some(b.undef(ty))
        }
        Op::BuildVector => reassembled(dag, ty, operands),
        Op::ExtractDynamic | Op::InsertDynamic => {
            let (index, others) = operands.split_last()?;
            Some(
                match u32::try_from(dag.constant(*index)?)
                    .ok()
                    .filter(|&lane| lane < dag[first].ty.lanes())
                {
                    Some(lane) if op == Op::ExtractDynamic => b.lane(first, lane),
                    Some(lane) => b.node(Op::InsertLane(lane), ty, &others[..2]),
                    None => b.undef(ty),
                },
            )
        }
        _ => None,
    }
}

/// The lane itself, if the vector was made from it.
#[inline(always)]
pub fn extract_lane(
    b: &mut impl Builder,
    ty: ValueType,
    vector: NodeId,
    lane: u32,
) -> Option<NodeId> {
    let dag = b.dag();
    match dag[vector].op {
        Op::Undef => Some(b.undef(ty)),
        Op::BuildVector => Some(b.resize(Op::AnyExtend, dag.operand(vector, lane as usize), ty)),
        Op::InsertLane(inserted) if inserted == lane => {
            Some(b.resize(Op::AnyExtend, dag.operand(vector, 1), ty))
        }
        _ => None,
    }
}

/// The vector whose own lanes `lanes` are, in order, undefined ones aside.
fn reassembled(dag: &Dag, ty: ValueType, lanes: &[NodeId]) -> Option<NodeId> {
    let whole = dag
        .as_unary(lanes[0], Op::ExtractLane(0))
        .filter(|&whole| dag[whole].ty == ty)?;
    let is_in_place = |(&lane, index): (&NodeId, u32)| {
        dag[lane].op.is(Op::Undef) || dag.as_unary(lane, Op::ExtractLane(index)) == Some(whole)
    };
    lanes.iter().zip(0..).all(is_in_place).then_some(whole)
}
