//! Does a little work in vain to be rid of a branch, which costs less than letting a wave diverge.
//!
//! ```text
//!     head              head
//!     /  \              |   \
//!  then  else           |   second        a diamond, where either arm may be absent, becomes selects;
//!     \  /              |   /    \        two branches to one place become one, on `a && b` or `a || b`
//!     join              join     other
//! ```
//!
//! The arms of a diamond may store, if both do so to the same places.

mod common_loads;
mod twins;

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::graph::Flow;
use warpwave_core::ir::{BinaryOp, BlockId, InstId, Op, TypeId};

use self::twins::are_spelled_alike;
use crate::edit::{BlockTable, Change, Editor};

const MOST_PREDECESSORS: usize = 16;

/// Each round takes one level of nesting.
const MOST_ROUNDS: usize = 3;

/// The most work that is done in vain for the second of two conditions, that condition included.
const MOST_FOR_A_CONDITION: u32 = 3;
/// How deep the addresses of two stores are compared.
const DEEPEST_ADDRESS: u32 = 4;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let mut change = Change::Nothing;
    for _ in 0..MOST_ROUNDS {
        let flow = editor.flow();
        // A block takes part in one conversion of a round.
        let mut is_taken = BlockTable::new(&editor.body, false);
        let mut has_changed = false;
        for head in editor.body.blocks.keys().rev() {
            if !is_taken[head] && common_loads::hoist(editor, &flow, head) {
                (is_taken[head], has_changed) = (true, true);
                continue;
            }
            let fork = Fork::diamond(editor, &flow, head)
                .or_else(|| Fork::two_conditions(editor, &flow, head));
            if let Some(fork) = fork
                && !fork.sides.iter().any(|&side| is_taken[side])
                && fork.has_little_work(editor, &flow)
                && let Some(stores) = fork.stores(editor)
                && fork.has_few_selects(editor, &stores)
            {
                is_taken[head] = true;
                fork.flatten(editor, &stores);
                has_changed = true;
            }
        }
        drop(flow);
        if !has_changed {
            break;
        }
        editor.settle(Change::Blocks)?;
        change = Change::Instructions;
    }
    Ok(change)
}

/// A store of the true side, and its like on the false side.
type StorePair = [InstId; 2];

struct Fork {
    head: BlockId,
    /// The last block before the join on the true and on the false side: an arm, or the head.
    sides: [BlockId; 2],
    join: BlockId,
    /// Where the only arm may go in place of the join.
    other: Option<BlockId>,
}

impl Fork {
    fn diamond(editor: &Editor, flow: &Flow, head: BlockId) -> Option<Fork> {
        let &[if_true, if_false] = editor.body.successors(head) else {
            return None;
        };
        let follow = |next| match (flow.predecessors(next), editor.body.successors(next)) {
            ([_], &[after]) => (next, after),
            _ => (head, next),
        };
        let ((first, join), (second, other_join)) = (follow(if_true), follow(if_false));
        (join == other_join).then_some(Fork {
            head,
            sides: [first, second],
            join,
            other: None,
        })
    }

    fn two_conditions(editor: &Editor, flow: &Flow, head: BlockId) -> Option<Fork> {
        let &[if_true, if_false] = editor.body.successors(head) else {
            return None;
        };
        [(if_true, if_false), (if_false, if_true)]
            .into_iter()
            .find_map(|(second, join)| {
                let other = match (flow.predecessors(second), editor.body.successors(second)) {
                    ([_], &[left, right]) if left == join => right,
                    ([_], &[left, right]) if right == join => left,
                    _ => return None,
                };
                let sides = if second == if_true {
                    [second, head]
                } else {
                    [head, second]
                };
                let is_level = flow.loops.around(second) == flow.loops.around(head)
                    && flow.predecessors(other).len() <= MOST_PREDECESSORS;
                is_level.then_some(Fork {
                    head,
                    sides,
                    join,
                    other: Some(other),
                })
            })
    }

    fn arms(&self) -> impl Iterator<Item = BlockId> {
        self.sides.into_iter().filter(|&side| side != self.head)
    }

    /// The stores of the two sides in pairs, if each has its like on the other side.
    fn stores(&self, editor: &Editor) -> Option<SmallVec<[StorePair; 4]>> {
        let [first, second] = self.sides.map(|side| {
            let arm = editor.insts_in(self.arms().filter(|&arm| arm == side));
            arm.filter(|&inst| editor.is_simple_store(inst))
                .collect::<SmallVec<[_; 4]>>()
        });
        let are_alike = |&[one, other]: &StorePair| {
            let kind = |store: InstId| {
                (
                    editor.body[store].op,
                    editor.body[store].footprint,
                    editor.accessed_type(store),
                )
            };
            let addresses = [one, other].map(|store| editor.operand(store, 1));
            kind(one) == kind(other) && are_spelled_alike(editor, addresses, DEEPEST_ADDRESS)
        };
        let pairs: SmallVec<_> = std::iter::zip(&first, &second)
            .map(|(&one, &other)| [one, other])
            .collect();
        (first.len() == second.len() && pairs.iter().all(are_alike)).then_some(pairs)
    }

    fn has_little_work(&self, editor: &Editor, flow: &Flow) -> bool {
        let most_work = match (self.other, editor.context.costs.speculation_size) {
            (Some(_), size) => size.min(MOST_FOR_A_CONDITION),
            (None, size) => size,
        };
        let mut work = editor
            .insts_in(self.arms())
            .filter(|&inst| !editor.body[inst].op.is_terminator() && !editor.is_simple_store(inst));
        let is_little = work.try_fold(0, |total, inst| {
            Some(total + speculation_cost(editor, inst)?).filter(|&total| total <= most_work)
        });
        is_little.is_some() && flow.predecessors(self.join).len() <= MOST_PREDECESSORS
    }

    fn has_few_selects(&self, editor: &Editor, stores: &[StorePair]) -> bool {
        let most_selects = match self.other {
            Some(_) => 0,
            None => editor.context.costs.most_selects,
        };
        let differs = |&phi: &InstId| {
            editor.incoming(phi, self.sides[0]) != editor.incoming(phi, self.sides[1])
        };
        let selects = editor
            .body
            .phis(self.join)
            .filter(differs)
            .map(|phi| editor.body[phi].ty)
            .chain(stores.iter().map(|&[store, _]| editor.accessed_type(store)))
            .map(|ty| editor.words(ty));
        selects.fold(0, u32::saturating_add) <= most_selects
    }

    fn flatten(&self, editor: &mut Editor, stores: &[StorePair]) {
        let branch = editor.body.terminator(self.head);
        let condition = editor.operand(branch, 0);
        editor.origin = editor.body[branch].origin;
        editor.before_terminator(self.head, |editor| {
            for arm in self.arms() {
                let insts = &mut editor.body.blocks[arm].insts;
                insts.retain(|inst| !stores.as_flattened().contains(inst));
                editor.append_all_but_terminator(arm);
            }
            for pair in stores {
                let [if_true, if_false] = pair.map(|store| editor.operand(store, 0));
                editor.body.operands_mut(pair[0])[0] = editor.select(condition, if_true, if_false);
                editor.append(pair[0]);
            }
            for phi in editor.phis_of(self.join) {
                let [if_true, if_false] = self.sides.map(|side| editor.incoming(phi, side));
                let value = if if_true == if_false {
                    if_true
                } else {
                    editor.select(condition, if_true, if_false)
                };
                editor.set_incoming(phi, self.head, value);
            }
        });
        let (Some(other), Some(second)) = (self.other, self.arms().next()) else {
            return editor.turn_into_jump(branch, self.join);
        };
        // The second branch decides wherever the first led to it.
        let last = editor.body.terminator(second);
        let targets: SmallVec<[BlockId; 2]> = editor.body.targets(last).into();
        let to_join = editor.int(TypeId::I1, (targets[0] == self.join).into());
        let outcomes = self.sides.map(|side| {
            if side == second {
                editor.operand(last, 0)
            } else {
                to_join
            }
        });
        let both = editor.before_terminator(self.head, |editor| {
            // In the forms `a && b` and `a || b`.
            if (self.sides[0] == second) == (targets[0] == self.join) {
                let inverse = editor.binary_with(BinaryOp::Xor, condition, 1);
                return editor.select(inverse, outcomes[1], outcomes[0]);
            }
            editor.select(condition, outcomes[0], outcomes[1])
        });
        editor.body.operands_mut(branch)[0] = both;
        editor.body.set_targets(branch, &targets);
        for phi in editor.phis_of(other) {
            editor.set_incoming(phi, self.head, editor.incoming(phi, second));
        }
    }
}

/// What it costs to run an instruction where its result is not needed. `None` if that may not be done.
pub(super) fn speculation_cost(editor: &Editor, inst: InstId) -> Option<u32> {
    let data = &editor.body[inst];
    // A target's intrinsic may be a whole matrix product.
    let is_harmless = editor.effects(inst).is_empty()
        && !matches!(data.op, Op::Call { .. })
        && !editor.module.types.is_aggregate(data.ty);
    let widest = editor
        .body
        .operands(inst)
        .iter()
        .map(|&operand| editor.bits(operand))
        .max()
        .unwrap_or(0);
    is_harmless.then(|| {
        editor.size_of(inst)
            * widest
                .max(editor.bits(inst.into()))
                .div_ceil(editor.context.costs.word_bits)
    })
}
