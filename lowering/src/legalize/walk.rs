//! The walk over the old graph. Most nodes are asked for again as they are; a few go together with their only user.

use smallvec::SmallVec;
use warpwave_core::dag::{Builder, Dag, Extension, Memory, NodeId, Op};
use warpwave_core::{Result, ValueType};

use crate::builder::Nodes;
use crate::rebuild::Rebuild;

/// A load whose only user extends it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ExtendedLoad {
    load: NodeId,
    user: NodeId,
}

pub(crate) fn run(mut pass: Rebuild<'_>) -> Result<()> {
    let old = pass.old;
    let mut extended_loads = find_fused_nodes(old, pass.uses).into_iter().peekable();
    pass.run(|pass, id, operands| {
        let node = &old[id];
        match node.op {
            Op::InsertLane(_) => insert_chain(pass, id),
            Op::Load(memory) => match extended_loads.next_if(|next| next.load == id) {
                Some(ExtendedLoad { user, .. }) => extending_load(pass, memory, operands, user),
                None => pass.b.node_with(node.op, node.ty, operands, node.flags),
            },
            Op::Call | Op::InlineAsm | Op::Target(_)
                if old.results(id).next().is_some() && node.ty == ValueType::OTHER =>
            {
                with_results(pass, id, operands)
            }
            op => pass.b.node_with(op, node.ty, operands, node.flags),
        }
    })
}

fn extending_load(
    pass: &mut Rebuild<'_>,
    memory: Memory,
    operands: &[NodeId],
    user: NodeId,
) -> NodeId {
    let extension = match pass.old[user].op {
        Op::SignExtend => Extension::Sign,
        Op::FpExtend => Extension::Any,
        _ => Extension::Zero,
    };
    let extended = pass.b.node(
        Op::Load(Memory {
            extension,
            ..memory
        }),
        pass.old[user].ty,
        operands,
    );
    pass.settle(user, extended);
    extended
}

fn with_results(pass: &mut Rebuild<'_>, producer: NodeId, operands: &[NodeId]) -> NodeId {
    let merged = pass.b.node_with_results(
        pass.old[producer].op,
        &pass.result_types(producer),
        operands,
    );
    let values: Nodes = pass.b.dag.operands(merged).collect();
    pass.settle_results(producer, &values);
    merged
}

/// Finds the nodes that are legalized with their only user. An `InsertLane` inside a chain of them is skipped, and each
/// load that is only extended is returned with its extension, in order.
fn find_fused_nodes(dag: &Dag, uses: &mut [u32]) -> SmallVec<[ExtendedLoad; 16]> {
    let mut extensions = SmallVec::<[_; 16]>::new();
    for id in (0..dag.node_count()).map(NodeId::new) {
        let is_insertion = matches!(dag[id].op, Op::InsertLane(_));
        let is_extension = matches!(dag[id].op, Op::SignExtend | Op::ZeroExtend | Op::FpExtend);
        if !(is_insertion || is_extension)
            || uses[id.index()] == 0
            || uses[dag.operand(id, 0).index()] != 1
        {
            continue;
        }
        let operand = dag.operand(id, 0);
        match dag[operand].op {
            Op::InsertLane(_) if is_insertion && dag[operand].block == dag[id].block => {
                uses[operand.index()] = 0
            }
            Op::Load(memory)
                if is_extension && memory.access.is_simple() && !memory.ty.is_vector() =>
            {
                extensions.push(ExtendedLoad {
                    load: operand,
                    user: id,
                });
            }
            _ => {}
        }
    }
    extensions.sort_unstable();
    extensions
}

/// Makes a whole chain of `InsertLane`s at once: one by one, each would copy the vector.
fn insert_chain(pass: &mut Rebuild<'_>, last: NodeId) -> NodeId {
    let (old, mut link) = (pass.old, last);
    let mut inserted = SmallVec::<[(u32, NodeId); 16]>::new();
    while let Op::InsertLane(lane) = old[link].op
        && (link == last || pass.uses[link.index()] == 0)
    {
        inserted.push((lane, pass.mapped(old.operand(link, 1))));
        link = old.operand(link, 0);
    }
    let vector = pass.mapped(link);
    if let [(lane, element)] = inserted[..] {
        return pass
            .b
            .node(Op::InsertLane(lane), old[last].ty, &[vector, element]);
    }
    inserted.reverse();
    pass.b.with_lanes_replaced(vector, &inserted)
}
