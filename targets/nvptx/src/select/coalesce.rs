//! Gives the tied operands of inline assembly one register, along with the block parameters that carry them.
//!
//! Elsewhere copies cost nothing, since ptxas removes them. But `wgmma` goes on writing its accumulators after its
//! statement, and a copy of one makes ptxas wait for it:
//!
//! ```text
//! loop(a):  b = asm "wgmma", tied to a      wgmma %r1
//!           branch loop(b), exit(b)         @%p1 bra loop
//! exit(c):  d = asm "wait", tied to c       wait %r1
//! ```
//!
//! A *pair* is a tied input and its output, or an edge's argument and its parameter. Only the pairs that a chain of
//! pairs connects with a tie count. Each value starts as a group with its live ranges, and the groups of a pair merge
//! unless their ranges overlap. What stays apart is copied.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::BlockId;

use super::{Selector, Value};
use crate::text::{Class, Operand, Reg};

/// The most ranges that are found or compared, for each node of the function. Past it, the pairs that remain are copied.
const STEPS_PER_NODE: usize = 256;

/// A place in the function. Each node has one where it reads, and the next where it writes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point(usize);

impl Point {
    pub(super) fn reading(node: NodeId) -> Point {
        Point(2 * node.index())
    }

    pub(super) fn writing(node: NodeId) -> Point {
        Point(2 * node.index() + 1)
    }

    fn node(self) -> NodeId {
        NodeId::new(self.0 / 2)
    }
}

/// Disjoint ranges: the last point of each, by its first.
#[derive(Default)]
pub(super) struct Ranges(BTreeMap<Point, Point>);

impl Ranges {
    fn meets(&self, first: Point, last: Point) -> bool {
        let latest = self.0.range(..=last).next_back();
        latest.is_some_and(|(_, &own_last)| own_last >= first)
    }

    fn overlaps(&self, other: &Ranges) -> bool {
        other
            .0
            .iter()
            .any(|(&first, &last)| self.meets(first, last))
    }
}

impl Selector<'_> {
    /// Fills in `shared` for the values that get a register in common. The backward sweep has recorded the reads.
    pub(super) fn coalesce(&mut self) {
        let pairs = self.pairs();
        let mut is_paired = vec![false; self.dag.node_count()];
        pairs
            .iter()
            .flatten()
            .for_each(|value| is_paired[value.index()] = true);
        self.scratch
            .reads
            .retain(|(value, _)| is_paired[value.index()]);
        self.scratch.reads.sort_unstable_by_key(|&(value, _)| value);
        let mut budget = STEPS_PER_NODE * self.dag.node_count();
        let mut groups = UnionFind::<usize>::new(self.dag.node_count());
        let mut ranges: FxHashMap<usize, Ranges> = FxHashMap::default();
        let mut members = Vec::new();
        for pair in pairs {
            let roots = pair.map(|value| groups.find_mut(value.index()));
            if roots[0] == roots[1] || budget == 0 {
                continue;
            }
            // A group without ranges is still one value.
            let mut both = roots.map(|root| {
                let own = ranges.remove(&root).unwrap_or_else(|| {
                    let found = self.live_ranges(NodeId::new(root));
                    budget = budget.saturating_sub(found.0.len());
                    found
                });
                (root, own)
            });
            both.sort_by_key(|(_, own)| own.0.len());
            let [(smaller_root, smaller), (larger_root, mut larger)] = both;
            budget = budget.saturating_sub(smaller.0.len());
            if budget == 0 || larger.overlaps(&smaller) {
                ranges.extend([(smaller_root, smaller), (larger_root, larger)]);
            } else {
                larger.0.extend(smaller.0);
                groups.union(smaller_root, larger_root);
                ranges.insert(groups.find_mut(larger_root), larger);
                members.extend(pair);
            }
        }
        for member in members {
            let root = NodeId::new(groups.find_mut(member.index()));
            if self.value(root).shared == Reg::NONE {
                let register = self.allocate(Class::of(self.dag[root].ty), 1);
                self.value(root).shared = register;
                self.scratch
                    .shared_ranges
                    .extend(ranges.remove(&root.index()).map(|own| (register, own)));
            }
            self.value(member).shared = self.value(root).shared;
        }
    }

    /// Whether a shared register holds a value that `node` or a later one may read.
    pub(super) fn is_occupied(&self, shared: Reg, node: NodeId) -> bool {
        let point = Point::reading(node);
        self.scratch.shared_ranges[&shared].meets(point, point)
    }

    /// The ties come first, as they matter most.
    fn pairs(&self) -> Vec<[NodeId; 2]> {
        let dag = self.dag;
        let (mut ties, mut edges) = (Vec::new(), Vec::new());
        for block in dag.blocks.keys() {
            for id in dag.nodes(block).filter(|&id| dag[id].op == Op::InlineAsm) {
                let tied = dag.operands(id).zip(self.tied_outputs(id));
                ties.extend(tied.filter_map(|(input, output)| Some([self.uncast(input), output?])));
            }
            for &to in dag.blocks[block].successors() {
                let with_argument = |param| [self.uncast(dag.edge_argument(block, param)), param];
                edges.extend(self.live_params(to).map(with_argument));
            }
        }
        let can_merge = |pair: &[NodeId; 2]| {
            pair.iter().all(|&value| self.can_share(value))
                && Class::of(dag[pair[0]].ty) == Class::of(dag[pair[1]].ty)
        };
        edges.retain(can_merge);
        let mut webs = UnionFind::new(dag.node_count() + 1);
        let tied_web = dag.node_count();
        for [input, output] in &ties {
            webs.union(output.index(), tied_web);
            if self.can_share(*input) {
                webs.union(input.index(), tied_web);
            }
        }
        for [argument, param] in &edges {
            webs.union(argument.index(), param.index());
        }
        ties.retain(can_merge);
        ties.extend(
            edges
                .into_iter()
                .filter(|[_, param]| webs.equiv(param.index(), tied_web)),
        );
        ties
    }

    /// Whether the value gets one register of its own, by a single write at its place.
    fn can_share(&self, id: NodeId) -> bool {
        let node = &self.dag[id];
        !self.is_tuple(node.ty)
            && match node.op {
                Op::BlockParam => true,
                Op::Result(_) => self.dag[self.dag.operand(id, 0)].op == Op::InlineAsm,
                Op::Argument(_) | Op::ExtractLane(_) | Op::Target(_) => false,
                _ => self.scratch.values[id.index()].is_read,
            }
    }

    /// One range for each block in which the value is live.
    fn live_ranges(&self, value: NodeId) -> Ranges {
        let (dag, reads) = (self.dag, &self.scratch.reads);
        let start_of = |block: BlockId| {
            Point::reading(dag.nodes(block).next().expect("a block has a terminator"))
        };
        let home = dag[value].block;
        let definition = match dag[value].op {
            Op::BlockParam => start_of(home),
            Op::Result(_) => Point::writing(dag.operand(value, 0)),
            _ => Point::writing(value),
        };
        let own_reads = reads[reads.partition_point(|&(read, _)| read < value)..].iter();
        let own_reads = own_reads.take_while(|&&(read, _)| read == value);
        let mut pending: Vec<_> = own_reads
            .map(|&(_, point)| (dag[point.node()].block, point))
            .collect();
        let mut ranges = BTreeMap::from([(definition, definition)]);
        while let Some((block, point)) = pending.pop() {
            let first = if block == home {
                definition
            } else {
                start_of(block)
            };
            let last = ranges.entry(first).or_insert_with(|| {
                let end_of = |&from: &BlockId| (from, Point::writing(dag.terminator(from)));
                pending.extend(dag.predecessors(block).iter().map(end_of));
                point
            });
            *last = point.max(*last);
        }
        Ranges(ranges)
    }

    /// Completes the definition of a value whose instruction could not write its shared register directly.
    #[inline]
    pub(super) fn move_to_shared(&mut self, id: NodeId) {
        let Value {
            register, shared, ..
        } = *self.value(id);
        if shared != Reg::NONE && shared != register {
            self.copy(shared, register.into());
            self.value(id).register = shared;
        }
    }

    /// Makes the copies as if all at once: a source that one of them overwrites is saved first.
    pub(super) fn copy_together(&mut self, copies: &mut [(Reg, Operand)]) {
        let is_needed = |&(to, from): &(Reg, Operand)| from != to.into();
        let written: FxHashSet<_> = copies
            .iter()
            .filter(|copy| is_needed(copy))
            .map(|&(to, _)| to)
            .collect();
        for (_, from) in copies.iter_mut() {
            if let Operand::Reg(source) = *from
                && written.contains(&source)
            {
                let saved = self.allocate(source.class, 1);
                self.copy(saved, *from);
                *from = saved.into();
            }
        }
        for &(to, from) in copies.iter().filter(|copy| is_needed(copy)) {
            self.copy(to, from);
        }
    }
}
