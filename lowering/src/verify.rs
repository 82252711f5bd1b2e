//! Checks that nothing illegal reaches a selector.

use warpwave_core::dag::{Dag, FunctionContext, NodeId, NodeLabel, Op};
use warpwave_core::target::Action;
use warpwave_core::{Error, Result};

use crate::legalize::{action_of, has_no_expansion};

pub(crate) fn verify_legal(context: &FunctionContext<'_>, dag: &Dag, uses: &[u32]) -> Result<()> {
    for id in (0..dag.node_count())
        .map(NodeId::new)
        .filter(|id| uses[id.index()] != 0)
    {
        if let Some(fault) =
            type_fault(context, dag, id).or_else(|| operation_fault(context, dag, id))
        {
            let label = NodeLabel {
                context,
                op: dag[id].op,
                ty: dag[id].ty,
            };
            let error = Error::internal(format!(
                "t{}: {} = {label} {fault} after legalization",
                id.index(),
                dag[id].ty
            ));
            return Err(error.at(context.body[dag[id].source].origin.position));
        }
    }
    Ok(())
}

fn type_fault(context: &FunctionContext<'_>, dag: &Dag, id: NodeId) -> Option<&'static str> {
    use Op::*;
    let (tables, node) = (context.target.tables(), &dag[id]);
    // Two packed operations may work on a pair that is no register type.
    let is_packed = node.ty.lanes() == 2 && tables.is_legal(node.op.opcode(), node.ty);
    let is_indexed =
        matches!(node.op, ExtractDynamic | InsertDynamic) && tables.most_indexed_words > 0;
    let makes_tuples = is_packed
        || is_indexed
        || matches!(
            node.op,
            Load(_) | AtomicRmw(..) | CmpXchg(_) | Target(_) | Result(_) | SetCc(_) | BuildVector
        );
    let takes_tuples = is_packed
        || is_indexed
        || matches!(
            node.op,
            ExtractLane(_) | Store(_) | AtomicRmw(..) | CmpXchg(_) | Target(_) | InlineAsm
        );
    let is_legal = |id: NodeId, may_be_tuple: bool| {
        tables.is_register(dag[id].ty) || may_be_tuple && tables.is_register(dag[id].ty.element())
    };
    // A terminator may still list the arguments of dead parameters.
    let operands = || {
        dag.operands(id)
            .filter(|_| !matches!(node.op, Jump | Branch(_)))
    };
    if !is_legal(id, makes_tuples) {
        Some("has an illegal type")
    } else if !operands().all(|operand| is_legal(operand, takes_tuples)) {
        Some("has an operand of an illegal type")
    } else if !operands().all(|operand| {
        dag[operand].op.is_floating() || dag.dominates(dag[operand].block, node.block)
    }) {
        Some("has an operand that does not dominate it")
    } else {
        None
    }
}

fn operation_fault(context: &FunctionContext<'_>, dag: &Dag, id: NodeId) -> Option<&'static str> {
    let (tables, node) = (context.target.tables(), &dag[id]);
    let first = dag
        .operands(id)
        .next()
        .map_or(node.ty, |first| dag[first].ty);
    let action = match node.op {
        Op::Load(memory) | Op::Store(memory)
            if !context
                .target
                .allows_access(&memory, node.op != Op::Load(memory)) =>
        {
            return Some("is an access that the target does not allow");
        }
        Op::Load(memory) if memory.ty != node.ty => {
            tables.extending_load(memory.extension, node.ty, memory.ty)
        }
        Op::Store(memory) if memory.ty != first => tables.truncating_store(first, memory.ty),
        Op::BuildVector | Op::ExtractLane(_)
            if !tables.is_register(node.ty) || !tables.is_register(first) =>
        {
            return None;
        }
        Op::SignExtend | Op::ZeroExtend | Op::AnyExtend | Op::Truncate => return None,
        Op::ExtractDynamic | Op::InsertDynamic if tables.most_indexed_words > 0 => return None,
        op if has_no_expansion(op) => return None,
        op => action_of(tables, op, node.ty, first).0,
    };
    matches!(action, Action::Expand | Action::Promote).then_some("is neither Legal nor Custom")
}
