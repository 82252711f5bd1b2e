//! Value numbering: an instruction gives way to an equal one that dominates it.
//!
//! Kernels guard each access by a test of its own, and compute its address behind that test. So an integer or an address
//! that is needed again after its branch, or on the other side, moves up before the branch.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Flow;
use warpwave_core::ir::{BinaryOp, BlockId, Body, CallAttributesId, InstId, Intrinsic, Op, Value};

use super::Simplifier;
use crate::edit::{Editor, Effects};

/// The longest block that an instruction is taken out of, and the most that the instruction may cost.
const LONGEST_ARM: usize = 64;
const MOST_HOISTED_SIZE: u32 = 2;

/// How many of a block's latest queries a new one is compared with.
const MOST_QUERIES: usize = 8;

pub(super) struct Numbering(HashTable<(u32, InstId)>);

impl Numbering {
    pub(super) fn new(editor: &Editor) -> Numbering {
        Numbering(HashTable::with_capacity(editor.analyses.survey.size))
    }
}

pub(super) fn commutes(op: Op) -> bool {
    use BinaryOp::*;
    use Intrinsic::*;
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | FAdd | FMul)
            | Op::Intrinsic(SMin | SMax | UMin | UMax)
    )
}

/// A call that is numbered has no effects, so its attributes tell nothing.
#[inline]
fn op_of(body: &Body, inst: InstId) -> Op {
    match body[inst].op {
        Op::Call { signature, .. } => Op::Call {
            signature,
            attributes: CallAttributesId::NONE,
        },
        op => op,
    }
}

fn hash_of(body: &Body, inst: InstId) -> u32 {
    let op = op_of(body, inst);
    let indices = match op {
        Op::ExtractValue | Op::InsertValue => body.indices(inst),
        _ => &[],
    };
    hash_of_parts(op, body.operands(inst), indices)
}

#[inline]
fn hash_of_parts(op: Op, operands: &[Value], indices: &[u32]) -> u32 {
    let mut hasher = FxHasher::default();
    op.hash(&mut hasher);
    match *operands {
        [x, y] => (x.min(y), x.max(y)).hash(&mut hasher),
        ref operands => operands
            .iter()
            .for_each(|operand| operand.hash(&mut hasher)),
    }
    indices.iter().for_each(|index| index.hash(&mut hasher));
    hasher.finish() as u32
}

#[inline]
fn are_same_operands(op: Op, own: &[Value], other: &[Value]) -> bool {
    match (own, other) {
        (&[a, b], &[c, d]) if (a, b) == (d, c) && commutes(op) => true,
        _ => own == other,
    }
}

fn are_equal(body: &Body, first: InstId, second: InstId) -> bool {
    let op = op_of(body, first);
    let has_operands = are_same_operands(op, body.operands(first), body.operands(second));
    let has_rest = || match op {
        Op::Phi => body.targets(first) == body.targets(second),
        _ => body.indices(first) == body.indices(second),
    };
    has_operands && (op, body[first].ty) == (op_of(body, second), body[second].ty) && has_rest()
}

/// hashbrown reads both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Simplifier<'_, '_> {
    /// An equal instruction that may stand for this one. If there is none, this one is offered to those that follow.
    pub(super) fn number(&mut self, inst: InstId) -> Option<Value> {
        let editor = &mut *self.editor;
        let hash = hash_of(&editor.body, inst);
        let is_equal = |&(known_hash, known): &(u32, InstId)| {
            known_hash == hash && are_equal(&editor.body, known, inst)
        };
        let earlier = match self
            .numbering
            .0
            .entry(spread(hash), is_equal, |&(hash, _)| spread(hash))
        {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert((hash, inst));
                return None;
            }
        };
        let home = editor.home(earlier.1.into());
        let is_available = match editor.body[inst].op {
            Op::Phi => home == editor.block(),
            _ => self.flow.dominates(home, editor.block()),
        };
        let (earlier, latest) = (earlier.1, earlier);
        let fork = (!is_available).then(|| fork_above(editor, self.flow, earlier));
        if fork == Some(None) {
            latest.1 = inst;
            return None;
        }
        // From now on it has the users of both, and so may assume only what both did.
        let flags = editor.body[inst].flags;
        editor.body[earlier].flags &= flags;
        if let Some(known) = editor.analyses.facts.of(earlier.into())
            && known.excludes_poison
            && let Some(own) = editor.analyses.facts.of(inst.into())
        {
            editor.analyses.facts.set(earlier, known.or(own));
        }
        if let Some(fork) = fork.flatten() {
            self.hoist(earlier, fork);
        }
        Some(earlier.into())
    }

    /// An instruction of the same block or above it that computes `x op y` already.
    pub(super) fn computed(&self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let (op, ty) = (Op::Binary(op), self.type_of(x));
        let hash = hash_of_parts(op, &[x, y], &[]);
        let &(_, earlier) = self
            .numbering
            .0
            .find(spread(hash), |&(known_hash, known)| {
                known_hash == hash
                    && (self.body[known].op, self.body[known].ty) == (op, ty)
                    && are_same_operands(op, self.body.operands(known), &[x, y])
            })?;
        let home = self.home(earlier.into());
        (self.flow.dominates(home, self.block())).then(|| earlier.into())
    }

    /// An equal call of an intrinsic that only loads, or asks which threads run it as `readfirstlane` does. It must be in
    /// this block, with nothing between the two that can end a thread or write memory.
    pub(super) fn number_query(&mut self, inst: InstId) -> Option<Value> {
        let effects = self.effects(inst);
        if effects.intersects(Effects::MUST_RUN | Effects::WRITES) {
            self.queries.clear();
        }
        if effects != Effects::READS | Effects::PINNED && effects != Effects::LOAD {
            return None;
        }
        let mut latest = self.queries.iter().rev().take(MOST_QUERIES);
        let equal = latest
            .find(|&&earlier| self.body.operands(earlier) == self.body.operands(inst))
            .copied();
        match equal {
            Some(earlier) => {
                let flags = self.body[inst].flags;
                self.body[earlier].flags &= flags;
            }
            None => self.queries.push(inst),
        }
        equal.map(Value::from)
    }

    fn hoist(&mut self, inst: InstId, fork: BlockId) {
        let home = self.home(inst.into());
        self.body.blocks[home].insts.retain(|&other| other != inst);
        self.set_home(inst, fork);
        self.at_end_of(fork, |walk| walk.append(inst));
        // What the branch told of it holds no longer.
        let Some(width) = self.word_width(inst.into()) else {
            return;
        };
        let facts = self.derive_facts(inst, width, &|operand| self.facts_in(fork, operand));
        self.set_facts(
            inst,
            facts.map_or(Facts::unknown(width), |(facts, _)| facts),
        );
    }
}

/// The branch above an instruction's block, if it may move there and would then dominate the current block.
fn fork_above(editor: &Editor, flow: &Flow, inst: InstId) -> Option<BlockId> {
    let home = editor.home(inst.into());
    let &[fork] = flow.predecessors(home) else {
        return None;
    };
    let is_arithmetic = matches!(
        editor.body[inst].op,
        Op::Binary(_) | Op::Cast(_) | Op::GetElementPtr(_)
    ) && editor
        .word_width(inst.into())
        .is_some_and(|width| width > 1);
    let is_ready = |&operand: &Value| flow.dominates(editor.home(operand), fork);
    // A phi of two equal resources would not be known to be uniform.
    let is_resource = matches!(editor.body[inst].op, Op::Call { .. }) && editor.wraps_pointer(inst);
    let may_move = (is_resource || is_arithmetic && editor.size_of(inst) <= MOST_HOISTED_SIZE)
        && flow.dominates(fork, editor.block())
        && flow.loops.around(home) == flow.loops.around(editor.block())
        && editor.body.blocks[home].insts.len() <= LONGEST_ARM
        && editor.effects(inst).is_empty()
        && editor.body.operands(inst).iter().all(is_ready);
    may_move.then_some(fork)
}
