//! Value numbering: an instruction gives way to an equal one that dominates it.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use warpwave_core::ir::{BinaryOp, Body, InstId, Intrinsic, Op, Value};

use super::Simplifier;
use crate::edit::Editor;

pub(super) struct Numbering(HashTable<(u32, InstId)>);

impl Numbering {
    pub fn new(editor: &Editor) -> Numbering {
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

fn hash_of(body: &Body, inst: InstId) -> u32 {
    let mut hasher = FxHasher::default();
    body[inst].op.hash(&mut hasher);
    match *body.operands(inst) {
        [x, y] => (x.min(y), x.max(y)).hash(&mut hasher),
        ref operands => operands
            .iter()
            .for_each(|operand| operand.hash(&mut hasher)),
    }
    if matches!(body[inst].op, Op::ExtractValue | Op::InsertValue) {
        body.indices(inst).hash(&mut hasher);
    }
    hasher.finish() as u32
}

fn are_equal(body: &Body, first: InstId, second: InstId) -> bool {
    let op = body[first].op;
    let has_operands = match (body.operands(first), body.operands(second)) {
        (&[a, b], &[c, d]) if (a, b) == (d, c) && commutes(op) => true,
        (own, other) => own == other,
    };
    let has_rest = || match op {
        Op::Phi => body.targets(first) == body.targets(second),
        _ => body.indices(first) == body.indices(second),
    };
    has_operands && (op, body[first].ty) == (body[second].op, body[second].ty) && has_rest()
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
        if !is_available {
            earlier.1 = inst;
            return None;
        }
        let earlier = earlier.1;
        // From now on it has the users of both, and so may assume only what both did.
        let flags = editor.body[inst].flags;
        editor.body[earlier].flags &= flags;
        if let (Some(Some(own)), Some(Some(known))) = (
            editor.analyses.facts.get(inst),
            editor.analyses.facts.get(earlier),
        ) && known.excludes_poison
        {
            editor.analyses.facts[earlier] = Some(known.or(own));
        }
        Some(earlier.into())
    }
}
