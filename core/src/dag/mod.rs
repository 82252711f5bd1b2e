//! The SelectionDAG: one append-only petgraph for each function.
//!
//! Index order is program order. Operands come before their users, each block is a run of nodes, and blocks are in
//! topological order with every loop contiguous. Nothing is removed or rewired: a pass copies the live nodes into a
//! second graph. So a graph may hold dead nodes, of any type; [`Dag::count_uses`] tells them apart.
//!
//! A *legal* DAG's live nodes have register types ([`crate::target::Tables::is_register`]) and Legal operations, or
//! Custom ones that the target kept. Wider vectors appear only as *tuples*, whose lanes have a register type. A tuple is
//! made by a load, an atomic, a target operation, a `Result`, a packed `SetCc` or a `BuildVector`. It is used by
//! `ExtractLane`, a store, an atomic, a target operation or inline assembly.

mod blocks;
mod builder;
mod fold;
mod fold_vectors;
mod known;
mod liveness;
mod op;
mod print;
mod sharing;

use std::ops::Index;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use petgraph::Graph;
use petgraph::graph::NodeIndex;

pub use blocks::Block;
pub use builder::{Builder, FunctionContext};
pub use fold::fold;
#[doc(hidden)]
pub use fold_vectors::extract_lane as fold_lane;
pub use op::*;
pub use print::{NodeLabel, write_text};

use crate::ValueType;
pub use crate::evaluate::{float_bits, float_value};
use crate::graph::Flow;
use crate::ir::{Align, BlockId, Flags, InstId};

/// A node of one graph. Nodes are numbered from 0, in program order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(NodeIndex<u32>);

impl NodeId {
    /// The node with this number.
    #[inline]
    pub fn new(index: usize) -> NodeId {
        NodeId(NodeIndex::new(index))
    }

    /// No node: a placeholder in tables.
    #[inline]
    pub fn end() -> NodeId {
        NodeId(NodeIndex::end())
    }

    /// Its number, to index a table with.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// An operation and its type. [`Dag::operands`] has its operands.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// [`ValueType::OTHER`] if it has no result, or several.
    pub ty: ValueType,
    /// The wrap and fast-math flags.
    pub flags: Flags,
    /// That of `op`.
    pub effect: Effect,
    /// Meaningless for a node that [`Op::is_floating`].
    pub block: BlockId,
    /// The IR instruction that the node came from.
    pub source: InstId,
    /// The low 64 bits of an element that may be set. Only of a scalar integer of at most 64 bits is anything known.
    possible_bits: u64,
    /// How many of its top bits are known to be equal: at least one.
    #[doc(hidden)]
    pub sign_bits: u8,
    first_edge: u32,
    operand_count: u32,
}

/// The thread-private memory that a function's fixed-size allocas take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// In bytes.
    pub size: u32,
    /// That of the most aligned alloca.
    pub align: Align,
    /// Whether the function also takes stack at run time.
    pub has_dynamic_allocas: bool,
}

/// The nodes and blocks of one function. Index it with a [`NodeId`].
#[derive(Clone, Default)]
pub struct Dag {
    /// Edges lead from user to operand. A node's edges are added together, its chain last.
    graph: Graph<Node, ()>,
    /// Numbered as in the prepared IR.
    pub blocks: PrimaryMap<BlockId, Block>,
    flow: Arc<Flow>,
    /// The function's own stack memory.
    pub frame: Frame,
    /// The largest value of each [`Geometry`] register.
    #[doc(hidden)]
    pub geometry_bounds: [u32; 12],
    /// The source of the nodes added next.
    #[doc(hidden)]
    pub current_source: InstId,
    current_block: BlockId,
    /// The last node that may have written memory.
    chain: NodeId,
    /// Where the current chain began. A load from before it is not reused.
    chain_start: NodeId,
    sharing: sharing::Sharing,
}

impl Index<NodeId> for Dag {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.graph[id.0]
    }
}

impl Dag {
    /// Node 0 of every graph, where chains start.
    fn entry() -> NodeId {
        NodeId::new(0)
    }

    /// Forgets all nodes but keeps their storage, the blocks and the frame.
    #[doc(hidden)]
    pub fn clear_nodes(&mut self, expected_nodes: usize) {
        self.graph.clear();
        if self.graph.capacity().0 < expected_nodes {
            // Growing would copy what was just forgotten. The old storage goes first, so that the new can reuse it.
            self.graph = Graph::new();
            self.graph = Graph::with_capacity(expected_nodes, 2 * expected_nodes);
        }
        self.sharing.clear(expected_nodes);
        self.current_block = BlockId::ENTRY;
        self.append(Op::Entry, ValueType::OTHER, &[], Flags::empty());
        (self.chain, self.chain_start) = (Dag::entry(), Dag::entry());
    }

    /// Every node, dead and floating ones included.
    pub fn all_nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.node_count()).map(NodeId::new)
    }

    /// The number of operands and chains of all nodes.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.graph.edge_count()
    }

    /// The number of nodes, dead ones included.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    /// The value operands, in order. The chain is not among them.
    #[inline]
    pub fn operands(
        &self,
        id: NodeId,
    ) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + Clone + '_ {
        let node = &self[id];
        let edges =
            &self.graph.raw_edges()[node.first_edge as usize..][..node.operand_count as usize];
        edges.iter().map(|edge| NodeId(edge.target()))
    }

    /// One of [`Dag::operands`].
    #[inline]
    pub fn operand(&self, id: NodeId, index: usize) -> NodeId {
        debug_assert!(
            index < self[id].operand_count as usize,
            "{:?} has no operand {index}",
            self[id].op
        );
        NodeId(self.graph.raw_edges()[self[id].first_edge as usize + index].target())
    }

    /// The last earlier node that may write memory, for a node that touches memory.
    #[inline]
    pub fn chain(&self, id: NodeId) -> Option<NodeId> {
        let node = &self[id];
        node.effect.has_chain().then(|| {
            NodeId(self.graph.raw_edges()[(node.first_edge + node.operand_count) as usize].target())
        })
    }

    /// The `Result` nodes of a call, of inline assembly or of a target operation with several results. All of them
    /// follow it directly, dead or not.
    pub fn results(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        let following = (id.index() + 1..self.node_count()).map(NodeId::new);
        following.take_while(move |&next| {
            matches!(self[next].op, Op::Result(_)) && self.operand(next, 0) == id
        })
    }

    /// The operand of `id`, if it is an `op`.
    #[inline(always)]
    pub fn as_unary(&self, id: NodeId, op: Op) -> Option<NodeId> {
        self[id].op.is(op).then(|| self.operand(id, 0))
    }

    /// The operands of `id`, if it is an `op`. A commutative operation has its constant second.
    #[inline(always)]
    pub fn as_binary(&self, id: NodeId, op: Op) -> Option<(NodeId, NodeId)> {
        self[id]
            .op
            .is(op)
            .then(|| (self.operand(id, 0), self.operand(id, 1)))
    }

    /// The first operand and the constant second one, if `id` is such an `op`.
    #[inline(always)]
    pub fn as_binary_constant(&self, id: NodeId, op: Op) -> Option<(NodeId, u64)> {
        let (left, right) = self.as_binary(id, op)?;
        Some((left, self.constant(right)?))
    }

    /// The zero-extended bits of a scalar constant.
    #[inline]
    pub fn constant(&self, id: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[id].op {
            Some(bits)
        } else {
            None
        }
    }

    /// The value of a scalar constant of at most 64 bits, read as signed.
    #[inline]
    pub fn signed_constant(&self, id: NodeId) -> Option<i64> {
        let bits = self[id].ty.bits();
        self.constant(id)
            .filter(|_| bits <= 64)
            .map(|value| sign_extend(value, bits))
    }

    /// A scalar constant, or the constant in every lane of a vector.
    pub fn splat_constant(&self, id: NodeId) -> Option<u64> {
        if !matches!(self[id].op, Op::BuildVector) {
            return self.constant(id);
        }
        let first = self.operand(id, 0);
        let bits = self.constant(first)?;
        self.operands(id)
            .all(|lane| lane == first)
            .then_some(bits & self[id].ty.element_mask())
    }

    /// The bits of a constant scalar or vector of at most 64 bits. Undefined lanes are zero.
    pub fn constant_bits(&self, id: NodeId) -> Option<u64> {
        let ty = self[id].ty;
        match self[id].op {
            Op::Constant(bits) => Some(bits),
            Op::BuildVector if ty.bits() <= 64 => {
                self.operands(id).rev().try_fold(0, |bits, lane| {
                    let lane = if self[lane].op == Op::Undef {
                        0
                    } else {
                        self.constant(lane)?
                    };
                    Some(bits << ty.element_bits() | lane & ty.element_mask())
                })
            }
            _ => None,
        }
    }

    /// Splits an address into a base and a constant offset.
    #[inline]
    pub fn base_and_offset(&self, address: NodeId) -> (NodeId, i64) {
        let split = self
            .as_binary(address, Op::Add)
            .and_then(|(base, by)| Some((base, self.signed_constant(by)?)));
        split.unwrap_or((address, 0))
    }

    /// Makes a node assume nothing, for a user that must not see poison.
    #[doc(hidden)]
    pub fn clear_flags(&mut self, id: NodeId) {
        self.graph[id.0].flags = Flags::empty();
    }

    /// Adds a node as it is, without looking for an equal one.
    #[doc(hidden)]
    pub fn append(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId {
        self.append_with_effect(op, op.effect(), ty, operands, flags)
    }

    #[inline(never)]
    fn append_with_effect(
        &mut self,
        op: Op,
        effect: Effect,
        ty: ValueType,
        operands: &[NodeId],
        flags: Flags,
    ) -> NodeId {
        let (possible_bits, sign_bits) = known::infer(self, op, ty, operands);
        let id = self.graph.add_node(Node {
            op,
            ty,
            flags,
            effect,
            block: self.current_block,
            source: self.current_source,
            possible_bits,
            sign_bits,
            first_edge: self.graph.edge_count() as u32,
            operand_count: operands.len() as u32,
        });
        self.sharing.add_node();
        // One loop for both kinds of edge, so that petgraph's code is inlined.
        for index in 0..operands.len() + usize::from(effect.has_chain()) {
            self.graph
                .add_edge(id, operands.get(index).unwrap_or(&self.chain).0, ());
        }
        let id = NodeId(id);
        if effect == Effect::Writes {
            self.chain = id;
        }
        id
    }
}

/// Reads the low `bits` of `value` as a signed number.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
