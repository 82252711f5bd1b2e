//! A DAG reduced to what a drawing shows.

use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, NodeLabel, Op};
use warpwave_core::ir::BlockId;
use warpwave_lowering::LoweredFunction;

use super::listing::Listing;

pub(super) struct Picture {
    pub function: String,
    /// In program order.
    pub nodes: Vec<Shape>,
    pub edges: Vec<Edge>,
}

pub(super) struct Shape {
    pub title: String,
    /// The type, and the operands that are constants.
    pub detail: String,
    pub block: BlockId,
    pub line: Option<usize>,
    pub touches_memory: bool,
}

/// From a value to its user, by places in [`Picture::nodes`].
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub is_chain: bool,
}

impl Picture {
    pub(super) fn new(
        LoweredFunction {
            context, dag, uses, ..
        }: LoweredFunction<'_>,
        listing: &Listing,
    ) -> Picture {
        let is_drawn = |id: &NodeId| uses[id.index()] != 0 && !dag[*id].op.is_floating();
        let drawn: Vec<NodeId> = dag.all_nodes().filter(is_drawn).collect();
        let label = |id: NodeId| {
            NodeLabel {
                context,
                op: dag[id].op,
                ty: dag[id].ty,
            }
            .to_string()
        };
        let mut picture = Picture {
            function: context.function.name().to_owned(),
            nodes: Vec::new(),
            edges: Vec::new(),
        };
        for (to, &id) in drawn.iter().enumerate() {
            let (node, mut title) = (&dag[id], label(id));
            let operands: Vec<NodeId> = match node.op {
                Op::BlockParam => dag
                    .predecessors(node.block)
                    .iter()
                    .map(|&from| dag.edge_argument(from, id))
                    .collect(),
                Op::Jump | Op::Branch(_) => {
                    title.extend(
                        dag.blocks[node.block]
                            .successors()
                            .iter()
                            .map(|block| format!(" {block}")),
                    );
                    dag.operands(id)
                        .take(usize::from(node.op != Op::Jump))
                        .collect()
                }
                _ => dag.operands(id).collect(),
            };
            let inputs = operands.iter().map(|&operand| (operand, false));
            let chain = dag
                .chain(id)
                .filter(|&chain| dag[chain].block == node.block)
                .map(|chain| (chain, true));
            let edge = |(from, is_chain)| {
                Some(Edge {
                    from: drawn.binary_search(&from).ok()?,
                    to,
                    is_chain,
                })
            };
            picture.edges.extend(inputs.chain(chain).filter_map(edge));
            let ty = (node.ty != ValueType::OTHER).then(|| node.ty.to_string());
            let constants = operands
                .into_iter()
                .filter(|&operand| dag[operand].op.is_floating())
                .map(label);
            picture.nodes.push(Shape {
                title,
                detail: ty
                    .into_iter()
                    .chain(constants)
                    .collect::<Vec<_>>()
                    .join("  "),
                block: node.block,
                line: listing.line_of(context, node.source),
                touches_memory: node.op.memory().is_some(),
            });
        }
        picture
    }
}
