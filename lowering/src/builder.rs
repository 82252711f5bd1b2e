//! The one [`Builder`]: it folds each node, and from legalization on it also legalizes it.

use smallvec::SmallVec;
use warpwave_core::dag::{Builder, Dag, FunctionContext, NodeId, Op, fold, fold_lane};
use warpwave_core::ir::Flags;
use warpwave_core::limits::MAX_DAG_NODES;
use warpwave_core::target::{Action, Request, Tables};
use warpwave_core::{Error, Result, ValueType};

use crate::decision::{Decision, Step};

pub(crate) type Nodes = SmallVec<[NodeId; 16]>;

/// Expansions nest about three deep for each halving of a type. Deeper than this, the tables go round in a circle.
const MAX_DEPTH: u32 = 160;

pub(crate) struct DagBuilder<'a> {
    pub dag: &'a mut Dag,
    pub context: FunctionContext<'a>,
    pub tables: &'a Tables,
    legalizes: bool,
    error: Option<Error>,
    decisions: Option<&'a mut Vec<Decision>>,
    depth: u32,
    /// How many recorded decisions led to the expansion under way, and to the nodes that it asks for.
    rule_depth: u32,
    noted_depth: u32,
    max_nodes: usize,
    /// Bounds the work of expansions whose nodes all fold or are shared.
    expansions_left: usize,
}

impl<'a> DagBuilder<'a> {
    pub(crate) fn plain(dag: &'a mut Dag, context: FunctionContext<'a>) -> DagBuilder<'a> {
        let max_nodes = MAX_DAG_NODES + 16 * context.body.insts.len();
        let (tables, expansions_left) = (context.target.tables(), 4 * max_nodes);
        DagBuilder {
            dag,
            context,
            tables,
            legalizes: false,
            error: None,
            decisions: None,
            depth: 0,
            rule_depth: 0,
            noted_depth: 0,
            max_nodes,
            expansions_left,
        }
    }

    pub(crate) fn legalizing(
        dag: &'a mut Dag,
        context: FunctionContext<'a>,
        decisions: Option<&'a mut Vec<Decision>>,
    ) -> Self {
        DagBuilder {
            legalizes: true,
            decisions,
            ..DagBuilder::plain(dag, context)
        }
    }

    /// The first failure so far, if any. Passes call this after each node.
    #[inline]
    pub(crate) fn check(&mut self) -> Result<()> {
        if self.is_too_large() {
            self.fail_too_large(ValueType::OTHER);
        }
        self.error.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn is_too_large(&self) -> bool {
        self.dag.node_count() > self.max_nodes || self.dag.edge_count() > 4 * self.max_nodes
    }

    fn fail_too_large(&mut self, ty: ValueType) -> NodeId {
        self.fail(
            Error::limit(format!(
                "the function expands to more than {} DAG nodes",
                self.max_nodes
            )),
            ty,
        )
    }

    /// Runs one level of expansion, unless there were already too many.
    #[inline]
    pub(crate) fn nested(
        &mut self,
        request: Request<'_>,
        expand: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        if self.error.is_some() {
            return self.dag.intern(Op::Undef, request.ty, &[], Flags::empty());
        } else if self.expansions_left == 0 || self.is_too_large() {
            return self.fail_too_large(request.ty);
        } else if self.depth == MAX_DEPTH {
            return self.fail_unsupported(request);
        }
        self.expansions_left -= 1;
        let outer = (self.depth, self.rule_depth, self.noted_depth);
        (self.depth, self.rule_depth) = (self.depth + 1, self.noted_depth);
        let node = expand(self);
        (self.depth, self.rule_depth, self.noted_depth) = outer;
        node
    }

    #[cold]
    pub(crate) fn fail_unsupported(&mut self, request: Request<'_>) -> NodeId {
        let from = request
            .operands
            .first()
            .map(|&first| self.type_of(first))
            .filter(|&from| from != request.ty);
        let types = from.map_or(request.ty.to_string(), |from| {
            format!("{from} to {}", request.ty)
        });
        let message = format!(
            "{} cannot do {} on {types}",
            self.context.target.processor(),
            request.op.opcode()
        );
        self.fail(Error::unsupported(message), request.ty)
    }

    /// Notes a decision about the node whose expansion is under way.
    #[inline]
    pub(crate) fn record(&mut self, op: Op, ty: ValueType, step: Step) {
        self.record_at(self.rule_depth, op, ty, step);
        self.noted_depth = self.rule_depth + u32::from(self.depth > 0);
    }

    /// Notes that a node needs no expansion.
    #[inline]
    pub(crate) fn record_legal(&mut self, op: Op, ty: ValueType) {
        self.record_at(self.noted_depth, op, ty, Step::Operation(Action::Legal));
    }

    #[inline]
    fn record_at(&mut self, depth: u32, op: Op, ty: ValueType, step: Step) {
        if let Some(decisions) = &mut self.decisions {
            decisions.push(Decision {
                source: self.dag.current_source,
                depth,
                op: op.opcode(),
                ty,
                step,
            });
        }
    }

    /// Adds a node as it is.
    #[inline]
    pub(crate) fn accept(&mut self, request: Request<'_>) -> NodeId {
        self.dag
            .intern(request.op, request.ty, request.operands, request.flags)
    }

    /// Adds a node and its `Result`s as they are.
    pub(crate) fn append_with_results(
        &mut self,
        op: Op,
        results: &[ValueType],
        operands: &[NodeId],
    ) -> Nodes {
        let producer = self
            .dag
            .append(op, ValueType::OTHER, operands, Flags::empty());
        let result = |(&ty, index)| {
            self.dag
                .append(Op::Result(index), ty, &[producer], Flags::empty())
        };
        results.iter().zip(0..).map(result).collect()
    }

    /// A node that only holds its operands for users to take apart again. It is dead when the pass ends.
    #[inline]
    pub(crate) fn bundle(&mut self, op: Op, ty: ValueType, parts: &[NodeId]) -> NodeId {
        self.dag.append(op, ty, parts, Flags::empty())
    }

    /// A lane of a vector, in its own type or a promoted one.
    #[inline]
    pub(crate) fn lane_as(&mut self, ty: ValueType, vector: NodeId, lane: u32) -> NodeId {
        let (vector, lane) = match self.dag[vector].op {
            Op::ConcatVectors if self.legalizes => {
                let per_piece = self.tables.piece(self.type_of(vector)).lanes();
                (
                    self.dag.operand(vector, (lane / per_piece) as usize),
                    lane % per_piece,
                )
            }
            _ => (vector, lane),
        };
        fold_lane(self, ty, vector, lane)
            .unwrap_or_else(|| self.node(Op::ExtractLane(lane), ty, &[vector]))
    }

    /// The address of a part of an access, which stays inside its object.
    pub(crate) fn part_address(&mut self, whole: NodeId, offset: u64) -> NodeId {
        let ty = self.type_of(whole);
        let offset = self.constant(ty, offset);
        let flags = Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP;
        self.node_with(Op::Add, ty, &[whole, offset], flags)
    }

    /// The integer with only its top bit set, of any width.
    pub(crate) fn sign_bit(&mut self, ty: ValueType) -> NodeId {
        let one = self.constant(ty, 1);
        self.binary_constant(Op::Shl, one, (ty.element_bits() - 1).into())
    }

    /// All ones where `value` is negative, zero elsewhere.
    pub(crate) fn sign_fill(&mut self, value: NodeId) -> NodeId {
        self.binary_constant(
            Op::Sra,
            value,
            (self.type_of(value).element_bits() - 1).into(),
        )
    }

    pub(crate) fn as_integer(&mut self, value: NodeId) -> NodeId {
        self.bitcast(value, self.type_of(value).to_int())
    }

    /// The integer type of all of `ty`'s bits, if it is within the limit.
    pub(crate) fn integer_of(&mut self, bits: u32) -> Option<ValueType> {
        use warpwave_core::limits::MAX_INTEGER_BITS;
        if bits > MAX_INTEGER_BITS {
            let message =
                format!("a vector of odd-sized lanes has more than {MAX_INTEGER_BITS} bits");
            self.fail(Error::limit(message), ValueType::OTHER);
        }
        (bits <= MAX_INTEGER_BITS).then(|| ValueType::int(bits))
    }
}

impl Builder for DagBuilder<'_> {
    #[inline]
    fn dag(&self) -> &Dag {
        self.dag
    }

    fn context(&self) -> &FunctionContext<'_> {
        &self.context
    }

    fn node_with(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId {
        let request = Request {
            op,
            ty,
            operands,
            flags,
        };
        match fold(self, op, ty, operands, flags) {
            Some(folded) => folded,
            None if self.legalizes => self.legalize(request),
            None => self.accept(request),
        }
    }

    // A third of all requests are for these two, which need not go the long way.
    #[inline]
    fn constant(&mut self, ty: ValueType, bits: u64) -> NodeId {
        let scalar = self.dag.intern(
            Op::Constant(bits & ty.element_mask()),
            ty.element(),
            &[],
            Flags::empty(),
        );
        self.splat(ty, scalar)
    }

    #[inline]
    fn lane(&mut self, vector: NodeId, lane: u32) -> NodeId {
        let ty = self.type_of(vector);
        if ty.is_vector() {
            self.lane_as(ty.element(), vector, lane)
        } else {
            vector
        }
    }

    fn keep(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId {
        self.with_carriers(Request {
            op,
            ty,
            operands,
            flags,
        })
    }

    fn node_with_results(&mut self, op: Op, results: &[ValueType], operands: &[NodeId]) -> NodeId {
        if self.legalizes {
            return self.legalize_with_results(op, results, operands);
        }
        let results = self.append_with_results(op, results, operands);
        self.bundle(Op::MergeValues, ValueType::OTHER, &results)
    }

    #[cold]
    fn fail(&mut self, error: Error, ty: ValueType) -> NodeId {
        let origin = self
            .context
            .body
            .insts
            .get(self.dag.current_source)
            .map(|inst| inst.origin)
            .unwrap_or_default();
        self.error.get_or_insert(error.at(origin.position));
        self.dag.intern(Op::Undef, ty, &[], Flags::empty())
    }
}
