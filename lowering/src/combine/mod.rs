//! The one combine: rewrites of the legal DAG that pay only when a node has no other user, and the merging of
//! neighbouring accesses. Operations are then packed in [`Pairs`].

mod accesses;

mod pairs;
mod peephole;

use warpwave_core::dag::{Builder, NodeId, Op, fold};
use warpwave_core::{Result, ValueType};

pub(crate) use self::pairs::Pairs;
use crate::rebuild::Rebuild;

pub(crate) fn run(mut pass: Rebuild<'_>) -> Result<()> {
    let mut merges = accesses::Merges::plan(&pass);
    pass.run(|pass, id, operands| {
        merges
            .apply(pass, id)
            .or_else(|| peephole::rewrite(pass, id, operands))
            .unwrap_or_else(|| copy(pass, id, operands))
    })
}

/// An old node is legal already, so only folding is tried.
#[inline]
fn copy(pass: &mut Rebuild<'_>, id: NodeId, operands: &mut [NodeId]) -> NodeId {
    let (node, b) = (&pass.old[id], &mut pass.b);
    match node.op {
        // A merged load leaves bundles where there were tuples.
        Op::ExtractLane(_) if !b.tables.is_register(b.type_of(operands[0])) => {
            return b.node(node.op, node.ty, operands);
        }
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Target(_) | Op::InlineAsm => {
            operands
                .iter_mut()
                .for_each(|operand| *operand = b.tuple(*operand));
        }
        _ if !b.tables.is_register(node.ty) => {}
        _ if let Some(folded) = fold(b, node.op, node.ty, operands, node.flags) => return folded,
        _ => {}
    }
    if node.ty == ValueType::OTHER && pass.old.results(id).next().is_some() {
        let types = pass.result_types(id);
        let results = pass.b.append_with_results(node.op, &types, operands);
        pass.settle_results(id, &results);
        return results[0];
    }
    pass.b.dag.intern(node.op, node.ty, operands, node.flags)
}
