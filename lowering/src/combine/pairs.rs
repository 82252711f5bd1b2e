//! Joins two scalar operations into one packed operation, where the tables have that and its operands cost nothing to
//! gather. This is the forward half of Larsen and Amarasinghe's superword packing (2000), for two lanes.
//!
//! Each operand has a [`Home`]: the packed register that it lies in. A packed instruction reads either lane of a
//! register for either of its operations, so two operations whose operands have the same homes can be one:
//!
//! ```text
//! p = fmul v[0], k        r = fmul <v[0], v[1]>, <k, k>
//! q = fmul v[1], k        p = r[0]    q = r[1]
//! ```
//!
//! `p` and `q` then share a home, so their users pair in turn. A 32-bit value that has a register to itself is *loose*:
//! the allocator can put it beside any other, so two of them get a common home when first read together. That pairs a
//! loop's accumulators. A pair is made where its first member was, so the second must not need anything later.
//!
//! Halves are never loose, since joining two takes an instruction. They are instead paired backwards from a
//! `BuildVector`, which would have taken that instruction anyway.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_core::dag::{Builder, Dag, NodeId, Op, Opcode};
use warpwave_core::target::Tables;
use warpwave_core::{Result, ValueType};

use super::copy;
use crate::decision::Step;
use crate::rebuild::Rebuild;

/// How many nodes an operation moves up to its partner, which lengthens its life by as much.
const LONGEST_MOVE: usize = 400;
/// How many operations with the same homes wait for a partner.
const MOST_WAITING: usize = 16;
/// How many levels of operations below a `BuildVector` are packed.
const BACKWARD_DEPTH: u32 = 4;

/// The low and the high lane.
type Pair = [NodeId; 2];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    /// Two lanes of a vector, counted in twos.
    Lanes(NodeId, u32),
    /// A pair, by its low member.
    Pair(NodeId),
    /// The value can only be read for both lanes at once.
    Alone(NodeId),
    Loose,
}

/// An operation, and for each operand its home and whether it is negated.
type Shape = (Opcode, ValueType, [Option<(Home, bool)>; 3]);

pub(crate) struct Pairs {
    /// The pair of each node that has one. Loose values have theirs here too, but are not packed operations.
    members: FxHashMap<NodeId, Pair>,
    /// The packed operations, by the node where each is made.
    packed: FxHashMap<NodeId, Pair>,
    has_backward_seeds: bool,
}

/// The operations that have no partner yet.
#[derive(Default)]
struct Waiting {
    /// An entry may be stale, since a shape changes when an operand gets a home.
    by_shape: FxHashMap<Shape, SmallVec<[NodeId; 2]>>,
    by_operand: FxHashMap<NodeId, SmallVec<[NodeId; 2]>>,
}

fn push_recent(list: &mut SmallVec<[NodeId; 2]>, id: NodeId) {
    if list.len() == MOST_WAITING {
        list.remove(0);
    }
    list.push(id);
}

impl Waiting {
    fn partner(&mut self, pairs: &Pairs, graph: &Graph<'_>, id: NodeId) -> Option<NodeId> {
        let shape = pairs.shape(graph, id);
        let others = self.by_shape.get_mut(&shape)?;
        let index = others.iter().position(|&other| {
            graph.dag[other].block == graph.dag[id].block
                && id.index() - other.index() <= LONGEST_MOVE
                && pairs.shape(graph, other) == shape
                && pairs.may_join(graph, other, id)
        })?;
        Some(others.remove(index))
    }

    fn add(&mut self, pairs: &Pairs, graph: &Graph<'_>, id: NodeId) {
        push_recent(self.by_shape.entry(pairs.shape(graph, id)).or_default(), id);
        for operand in graph.lanes_of(id).map(|operand| graph.unsigned(operand).0) {
            if graph.lane(operand).is_none() && !pairs.members.contains_key(&operand) {
                push_recent(self.by_operand.entry(operand).or_default(), id);
            }
        }
    }

    /// Files the readers of a value that has just got a home under their new shapes.
    fn refile_readers(&mut self, pairs: &Pairs, graph: &Graph<'_>, value: NodeId) {
        for reader in self.by_operand.remove(&value).unwrap_or_default() {
            push_recent(
                self.by_shape.entry(pairs.shape(graph, reader)).or_default(),
                reader,
            );
        }
    }
}

struct Graph<'a> {
    dag: &'a Dag,
    uses: &'a [u32],
    tables: &'a Tables,
}

impl Graph<'_> {
    /// Whether the operation has a packed form that is worth having.
    #[inline]
    fn can_pack(&self, id: NodeId) -> bool {
        use Op::*;
        let (op, ty) = (self.dag[id].op, self.dag[id].ty);
        let is_half = ty.bits() == 16;
        let has_form = match op {
            FAdd | FSub | FMul | Fma | FMinNum | FMaxNum => true,
            Select => is_half && ty.is_float(),
            _ => false,
        };
        has_form
            && !ty.is_vector()
            && self.tables.is_legal(op.opcode(), ty.with_lanes(2))
            && (is_half
                || !self
                    .dag
                    .operands(id)
                    .any(|operand| self.is_fresh_half(operand)))
    }

    /// Whether a value is a half that was extended for few users, which a mixed-precision instruction reads directly.
    fn is_fresh_half(&self, id: NodeId) -> bool {
        let id = self.dag.as_unary(id, Op::FNeg).unwrap_or(id);
        let narrow = self.dag.as_unary(id, Op::FpExtend);
        narrow.is_some_and(|narrow| self.dag[narrow].ty == ValueType::F16)
            && self.uses[id.index()] <= 2
    }

    /// The operands that are packed: all but a select's condition.
    fn lanes_of(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.dag
            .operands(id)
            .skip(usize::from(self.dag[id].op == Op::Select))
    }

    /// The value under a negation that the packed type can make too.
    fn unsigned(&self, id: NodeId) -> (NodeId, bool) {
        let is_legal = |_: &NodeId| {
            self.tables
                .is_legal(Opcode::FNeg, self.dag[id].ty.with_lanes(2))
        };
        let negated = self.dag.as_unary(id, Op::FNeg).filter(is_legal);
        (negated.unwrap_or(id), negated.is_some())
    }

    /// The vector and the lane that a value was taken from.
    fn lane(&self, id: NodeId) -> Option<(NodeId, u32)> {
        let id = self.dag.as_unary(id, Op::Bitcast).unwrap_or(id);
        match self.dag[id].op {
            Op::ExtractLane(lane) => Some((self.dag.operand(id, 0), lane)),
            _ => None,
        }
    }
}

impl Pairs {
    /// `None` if there is nothing to pack.
    pub(crate) fn plan(dag: &Dag, uses: &[u32], tables: &Tables) -> Option<Pairs> {
        let graph = Graph { dag, uses, tables };
        let mut pairs = Pairs {
            members: FxHashMap::default(),
            packed: FxHashMap::default(),
            has_backward_seeds: false,
        };
        let mut waiting = Waiting::default();
        for id in (0..dag.node_count())
            .map(NodeId::new)
            .filter(|id| uses[id.index()] != 0)
        {
            if let Some(lanes) = halves_joined_by(dag, id) {
                pairs.has_backward_seeds |= pairs.are_private_twins(&graph, lanes, id);
            }
            if !graph.can_pack(id) {
                continue;
            }
            match waiting.partner(&pairs, &graph, id) {
                Some(first) => {
                    let housed = pairs.join(&graph, first, id);
                    housed
                        .into_iter()
                        .for_each(|value| waiting.refile_readers(&pairs, &graph, value));
                }
                None => waiting.add(&pairs, &graph, id),
            }
        }
        (pairs.has_backward_seeds || !pairs.packed.is_empty()).then_some(pairs)
    }

    fn home(&self, graph: &Graph<'_>, id: NodeId, user: NodeId) -> Home {
        let node = &graph.dag[id];
        let has_own_register = node.ty == ValueType::F32
            && node.block == graph.dag[user].block
            && !node.op.is_floating()
            && !matches!(node.op, Op::Argument(_) | Op::Result(_));
        match (self.members.get(&id), graph.lane(id)) {
            (Some(&[low, _]), _) => Home::Pair(low),
            (_, Some((vector, lane))) => Home::Lanes(vector, lane / 2),
            _ if has_own_register => Home::Loose,
            _ => Home::Alone(id),
        }
    }

    fn is_high(&self, graph: &Graph<'_>, id: NodeId) -> bool {
        match self.members.get(&id) {
            Some(&[_, high]) => high == id,
            None => graph.lane(id).is_some_and(|(_, lane)| lane % 2 == 1),
        }
    }

    fn shape(&self, graph: &Graph<'_>, id: NodeId) -> Shape {
        let node = &graph.dag[id];
        let mut homes = [None; 3];
        for (home, operand) in homes.iter_mut().zip(graph.dag.operands(id)) {
            let (value, is_negated) = graph.unsigned(operand);
            *home = Some((self.home(graph, value, id), is_negated));
        }
        (node.op.opcode(), node.ty, homes)
    }

    /// The corresponding operands of two operations, without their negations.
    fn operand_pairs<'g>(
        graph: &'g Graph<'_>,
        [low, high]: Pair,
    ) -> impl Iterator<Item = Pair> + 'g {
        let operands = graph.lanes_of(low).zip(graph.lanes_of(high));
        operands.map(|(low, high)| [low, high].map(|id| graph.unsigned(id).0))
    }

    /// Whether a value is there, or can be made at no cost, by the time of `user`.
    fn is_ready(&self, graph: &Graph<'_>, id: NodeId, user: NodeId) -> bool {
        let first_member = self.members.get(&id).map(|&[low, high]| low.min(high));
        match graph.dag[id].op {
            _ if id < user => true,
            Op::ExtractLane(_) | Op::Bitcast => {
                self.is_ready(graph, graph.dag.operand(id, 0), user)
            }
            op => {
                op.is_floating()
                    || first_member
                        .is_some_and(|first| first < user && self.packed.contains_key(&first))
            }
        }
    }

    /// For two operations of one shape.
    fn may_join(&self, graph: &Graph<'_>, first: NodeId, second: NodeId) -> bool {
        if self.members.contains_key(&first) {
            return false;
        }
        let operands: SmallVec<[Pair; 3]> = Self::operand_pairs(graph, [first, second]).collect();
        let is_loose = |id: NodeId| self.home(graph, id, first) == Home::Loose;
        // Something must tie the two together, or the pair only constrains the allocator.
        let is_anchor = |&[x, y]: &Pair| (x == y || !is_loose(x)) && !graph.dag[x].op.is_floating();
        // A loose value cannot lie beside two others.
        let conflicts =
            |a: &Pair, b: &Pair| a != b && is_loose(a[0]) && a.iter().any(|id| b.contains(id));
        // A select moves whole registers, so it cannot read one lane twice or exchange the two.
        let keeps_places = || {
            let mut orders = operands
                .iter()
                .filter(|[x, _]| !graph.dag[*x].op.is_floating());
            let order = |&[x, y]: &Pair| [x, y].map(|id| self.is_high(graph, id));
            let first = orders.next().map(order);
            first.is_some_and(|first| {
                first[0] != first[1] && orders.all(|pair| order(pair) == first)
            })
        };
        let shares_condition = || graph.dag.operand(first, 0) == graph.dag.operand(second, 0);
        operands
            .iter()
            .all(|&[_, later]| self.is_ready(graph, later, first))
            && operands.iter().any(is_anchor)
            && !operands
                .iter()
                .any(|a| operands.iter().any(|b| conflicts(a, b)))
            && (graph.dag[first].op != Op::Select || shares_condition() && keeps_places())
    }

    /// Returns the values that got a home.
    fn join(&mut self, graph: &Graph<'_>, first: NodeId, second: NodeId) -> SmallVec<[NodeId; 8]> {
        // The lanes keep the order of their operands, which is likely to be that of their users too.
        let places = Self::operand_pairs(graph, [first, second])
            .map(|pair| pair.map(|id| self.is_high(graph, id)));
        let is_reversed = places
            .filter(|[x, y]| x != y)
            .last()
            .is_some_and(|[x, _]| x);
        let pair = if is_reversed {
            [second, first]
        } else {
            [first, second]
        };
        let mut housed = SmallVec::from_slice(&pair);
        for operands @ [x, y] in Self::operand_pairs(graph, pair) {
            if x != y && self.home(graph, x, first) == Home::Loose {
                self.members.extend(operands.map(|id| (id, operands)));
                housed.extend(operands);
            }
        }
        self.members.extend(pair.map(|id| (id, pair)));
        self.packed.insert(first, pair);
        housed
    }

    /// Whether two halves come from the same unpaired operation, and only `user`'s tree needs them.
    fn are_private_twins(&self, graph: &Graph<'_>, [low, high]: Pair, user: NodeId) -> bool {
        let dag = graph.dag;
        let is_private = |id: NodeId| {
            graph.uses[id.index()] == 1
                && dag[id].block == dag[user].block
                && !self.members.contains_key(&id)
        };
        dag[low].op == dag[high].op
            && dag[low].op != Op::Select
            && graph.can_pack(low)
            && is_private(low)
            && is_private(high)
    }

    /// How many more instructions it takes to have two halves in one register, and whether that is by packing them.
    fn gathering_cost(
        &self,
        graph: &Graph<'_>,
        lanes: Pair,
        user: NodeId,
        depth: u32,
    ) -> (i32, bool) {
        let [low, high] = lanes.map(|id| self.home(graph, id, user));
        if low == high || lanes.iter().all(|&id| graph.dag[id].op.is_floating()) {
            return (0, false);
        }
        if depth == 0 || !self.are_private_twins(graph, lanes, user) {
            return (1, false);
        }
        let operands = graph.lanes_of(lanes[0]).zip(graph.lanes_of(lanes[1]));
        let costs = operands.map(|pair| self.gathering_cost(graph, pair.into(), user, depth - 1).0);
        let packed = costs.sum::<i32>() - 1;
        (packed.min(1), packed <= 1)
    }

    pub(crate) fn run(&self, mut pass: Rebuild<'_>) -> Result<()> {
        pass.run(|pass, id, operands| {
            if let Some(&pair) = self.packed.get(&id) {
                let packed = self.pack(pass, pair, id, 0);
                for (member, lane) in pair.into_iter().zip(0..) {
                    let value = pass.b.dag.intern(
                        Op::ExtractLane(lane),
                        pass.old[id].ty,
                        &[packed],
                        Default::default(),
                    );
                    pass.settle(member, value);
                }
                return pass.mapped(id);
            }
            match halves_joined_by(pass.old, id) {
                Some(lanes) => self.gather(pass, lanes, id, BACKWARD_DEPTH),
                None => copy(pass, id, operands),
            }
        })
    }

    fn pack(&self, pass: &mut Rebuild<'_>, [low, high]: Pair, user: NodeId, depth: u32) -> NodeId {
        let old = pass.old;
        let (op, ty) = (old[low].op, old[low].ty.with_lanes(2));
        let gather = |(x, y): (NodeId, NodeId)| match old[x].ty {
            ValueType::I1 => pass.mapped(x),
            _ => self.gather(pass, [x, y], user, depth),
        };
        let operands: SmallVec<[NodeId; 3]> = old
            .operands(low)
            .zip(old.operands(high))
            .map(gather)
            .collect();
        pass.b.record(op, ty, Step::Pack);
        pass.b
            .dag
            .intern(op, ty, &operands, old[low].flags & old[high].flags)
    }

    /// Two old values as one new vector.
    fn gather(&self, pass: &mut Rebuild<'_>, lanes: Pair, user: NodeId, depth: u32) -> NodeId {
        let graph = Graph {
            dag: pass.old,
            uses: pass.uses,
            tables: pass.b.tables,
        };
        let ty = graph.dag[lanes[0]].ty.with_lanes(2);
        if let [(low, true), (high, true)] = lanes.map(|id| graph.unsigned(id)) {
            let positive = self.gather(pass, [low, high], user, 0);
            return pass.b.unary(Op::FNeg, positive);
        }
        if depth > 0 && self.gathering_cost(&graph, lanes, user, depth).1 {
            return self.pack(pass, lanes, user, depth - 1);
        }
        let lanes = lanes.map(|id| copy_early(pass, id));
        let folded =
            warpwave_core::dag::fold(&mut pass.b, Op::BuildVector, ty, &lanes, Default::default());
        folded.unwrap_or_else(|| {
            pass.b
                .dag
                .intern(Op::BuildVector, ty, &lanes, Default::default())
        })
    }
}

/// The two lanes of a `BuildVector` of 16-bit floats.
fn halves_joined_by(dag: &Dag, id: NodeId) -> Option<Pair> {
    let ty = dag[id].ty;
    let is_pair = dag[id].op.is(Op::BuildVector) && ty.is_float() && ty.bits() == 32;
    is_pair.then(|| [0, 1].map(|lane| dag.operand(id, lane)))
}

/// What an old node becomes, which is made now if its turn has not come.
fn copy_early(pass: &mut Rebuild<'_>, id: NodeId) -> NodeId {
    if pass.mapped(id) == NodeId::end() {
        let old = pass.old;
        let mut operands: SmallVec<[NodeId; 2]> = old
            .operands(id)
            .map(|operand| copy_early(pass, operand))
            .collect();
        let new = copy(pass, id, &mut operands);
        pass.settle(id, new);
    }
    pass.mapped(id)
}
