//! Computes what a switch, or a chain of `else if`, only chooses, so that a wave need not take every case in turn.
//!
//! ```text
//!         x < 2
//!        /     \
//!    x == 0   x == 2        x     ..-1   0   1   2   3..
//!     /   \    /   \        phi     5    7   5   9    1
//!   phi [7, 5, 9, 1]
//! ```
//!
//! The tests compare one integer with constants, so they cut its range into pieces, each of which reaches the join by
//! one edge. A phi of the join is then a step function of that integer, which [`steps`] computes without a branch.
//! A tree may have two joins, as when its default case traps. One more step function then chooses between them.

mod steps;
mod table;

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::dag::sign_extend;
use warpwave_core::ir::{BinaryOp, BlockId, InstId, IntPredicate, Op, TypeId, Value};

use self::steps::{Piece, StepFunction};
use crate::edit::{BlockTable, Change, Editor};

/// A smaller tree is left to if-conversion.
const FEWEST_TESTS: usize = 3;
/// Bounds the walk from one head, and the predecessors of its joins.
const MOST_VISITS: usize = 256;
/// Beyond this many instructions, a wave whose lanes agree is better off with the branches.
const MOST_WORK: u32 = 20;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut is_bypassed: Option<BlockTable<bool>> = None;
    let is_small = |&join: &BlockId| flow.predecessors(join).len() <= MOST_VISITS;
    for head in editor.body.blocks.keys() {
        if !is_bypassed.as_ref().is_some_and(|table| table[head])
            && let Some(tree) = Tree::below(editor, head)
            && tree.joins.iter().all(is_small)
            && let Some(lookup) = tree.cheap_lookup(editor)
        {
            lookup.replace_branch(editor, head, &tree.joins);
            let table = is_bypassed.get_or_insert_with(|| BlockTable::new(&editor.body, false));
            tree.visits.iter().for_each(|&block| table[block] = true);
        }
    }
    Ok(Change::Blocks.when(is_bypassed.is_some()))
}

/// `subject + offset` against a constant.
struct Test {
    subject: Value,
    offset: i64,
    predicate: IntPredicate,
    constant: i64,
}

impl Test {
    fn at_end_of(editor: &Editor, block: BlockId) -> Option<Test> {
        let (Op::Branch, &[condition]) = editor.definition(editor.body.terminator(block).into())?
        else {
            return None;
        };
        let (Op::ICmp(predicate), &[compared, constant]) = editor.definition(condition)? else {
            return None;
        };
        let constant = editor.signed(constant)?;
        let sum = match editor.definition(compared) {
            Some((Op::Binary(BinaryOp::Add), &[x, offset])) => Some(x).zip(editor.signed(offset)),
            _ => None,
        };
        let (subject, offset) = sum.unwrap_or((compared, 0));
        editor.address_space(subject).is_none().then_some(Test {
            subject,
            offset,
            predicate,
            constant,
        })
    }

    fn holds_for(&self, number: i64, bits: u32) -> bool {
        let sum = sign_extend(number.wrapping_add(self.offset) as u64, bits);
        // Extending the sign keeps the unsigned order too.
        self.predicate.admits(match self.predicate.is_signed() {
            true => sum.cmp(&self.constant),
            false => (sum as u64).cmp(&(self.constant as u64)),
        })
    }

    /// The last number from `low` on before the sum meets the constant, leaves it, or wraps.
    fn end_of_outcome(&self, low: i64, high: i64, bits: u32) -> i64 {
        let wraps_to = i64::from(self.predicate.is_signed()) << (bits - 1);
        [self.constant, self.constant.wrapping_add(1), wraps_to]
            .map(|sum| sign_extend(sum.wrapping_sub(self.offset) as u64, bits))
            .into_iter()
            .filter(|&turn| turn > low)
            .fold(high, |end, turn| end.min(turn - 1))
    }
}

/// Blocks that do nothing but test one subject.
struct Tree {
    subject: Value,
    /// The one or two blocks that all its ways lead to.
    joins: SmallVec<[BlockId; 3]>,
    /// In ascending order, each with the edge on which it enters a join.
    pieces: SmallVec<[Piece<[BlockId; 2]>; 8]>,
    visits: SmallVec<[BlockId; 16]>,
    /// The blocks whose test is not decided by those above them.
    tests: SmallVec<[BlockId; 8]>,
}

impl Tree {
    fn below(editor: &Editor, head: BlockId) -> Option<Tree> {
        let subject = Test::at_end_of(editor, head)?.subject;
        let mut tree = Tree {
            subject,
            joins: SmallVec::new(),
            pieces: SmallVec::new(),
            visits: SmallVec::new(),
            tests: SmallVec::new(),
        };
        let unused = 64 - editor.bits(subject);
        tree.leave(editor, head, i64::MIN >> unused, i64::MAX >> unused)?;
        (tree.tests.len() >= FEWEST_TESTS).then_some(tree)
    }

    /// Follows the numbers from `low` to `high` out of a block.
    fn leave(&mut self, editor: &Editor, block: BlockId, mut low: i64, high: i64) -> Option<()> {
        if self.visits.len() == MOST_VISITS {
            return None;
        }
        self.visits.push(block);
        let targets = editor.body.successors(block);
        let Some(test) = Test::at_end_of(editor, block) else {
            return self.cross(editor, [block, targets[0]], low, high);
        };
        let bits = editor.bits(self.subject);
        loop {
            let (holds, mut end) = (test.holds_for(low, bits), low);
            while end < high && test.holds_for(end + 1, bits) == holds {
                end = test.end_of_outcome(end + 1, high, bits);
            }
            self.cross(editor, [block, targets[usize::from(!holds)]], low, end)?;
            if end == high {
                return Some(());
            }
            if !self.tests.contains(&block) {
                self.tests.push(block);
            }
            low = end + 1;
        }
    }

    /// Follows them along an edge.
    fn cross(&mut self, editor: &Editor, edge: [BlockId; 2], low: i64, high: i64) -> Option<()> {
        let [from, to] = edge;
        if to > from && self.may_bypass(editor, to) {
            return self.leave(editor, to, low, high);
        }
        self.pieces.push(Piece {
            low,
            high,
            outcome: edge,
        });
        if !self.joins.contains(&to) {
            self.joins.push(to);
        }
        (self.joins.len() <= 2).then_some(())
    }

    /// Whether the block only jumps or tests the subject, and leaves no value for another.
    fn may_bypass(&self, editor: &Editor, block: BlockId) -> bool {
        let insts = &editor.body.blocks[block].insts[..];
        let feeds = |inst: InstId, user| {
            editor.use_count(inst.into()) == 1 && editor.operand(user, 0) == inst.into()
        };
        matches!(insts, &[only] if editor.body[only].op == Op::Jump)
            || insts.len() <= 3
                && Test::at_end_of(editor, block).is_some_and(|test| test.subject == self.subject)
                && insts.windows(2).rev().all(|pair| feeds(pair[0], pair[1]))
    }

    /// What an edge gives, for the edges that matter.
    fn function(
        &self,
        editor: &Editor,
        outcome: impl Fn([BlockId; 2]) -> Option<Value>,
    ) -> StepFunction {
        let pieces = self.pieces.iter().filter_map(|piece| {
            Some(Piece {
                low: piece.low,
                high: piece.high,
                outcome: outcome(piece.outcome)?,
            })
        });
        StepFunction::new(editor, self.subject, pieces)
    }

    fn cheap_lookup(&self, editor: &mut Editor) -> Option<Lookup> {
        let truth = [0, 1].map(|bit| editor.int(TypeId::I1, bit));
        let is_first = |[_, to]: [BlockId; 2]| Some(truth[usize::from(to == self.joins[0])]);
        let takes_first_join = self.function(editor, is_first);
        let (mut phis, mut work) = (Vec::new(), takes_first_join.cost(editor));
        for &join in &self.joins {
            for phi in editor.body.phis(join) {
                let incoming =
                    |[from, to]: [_; 2]| (to == join).then(|| editor.incoming(phi, from));
                let function = self.function(editor, incoming);
                work = work.saturating_add(function.cost(editor));
                if work > MOST_WORK {
                    return None;
                }
                phis.push((phi, function));
            }
        }
        (work <= MOST_WORK).then_some(Lookup {
            takes_first_join,
            phis,
        })
    }
}

/// What takes the place of a tree.
struct Lookup {
    takes_first_join: StepFunction,
    phis: Vec<(InstId, StepFunction)>,
}

impl Lookup {
    fn replace_branch(&self, editor: &mut Editor, head: BlockId, joins: &[BlockId]) {
        let branch = editor.body.terminator(head);
        editor.origin = editor.body[branch].origin;
        let condition = editor.before_terminator(head, |editor| {
            for (phi, function) in &self.phis {
                let value = function.emit(editor);
                editor.set_incoming(*phi, head, value);
            }
            self.takes_first_join.emit(editor)
        });
        if let &[join] = joins {
            return editor.turn_into_jump(branch, join);
        }
        editor.body.set_operands(branch, &[condition]);
        editor.body.set_targets(branch, joins);
    }
}
