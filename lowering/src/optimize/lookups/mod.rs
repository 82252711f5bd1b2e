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

mod steps;

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::dag::sign_extend;
use warpwave_core::ir::{BinaryOp, BlockId, InstId, IntPredicate, Op, Value};

use self::steps::{Piece, StepFunction};
use crate::edit::{BlockTable, Change, Editor};

/// A smaller tree is left to if-conversion.
const FEWEST_TESTS: usize = 3;
/// Bounds the walk from one head, and the predecessors of its join.
const MOST_VISITS: usize = 256;
/// Beyond this many instructions, a wave whose lanes agree is better off with the branches.
const MOST_WORK: u32 = 20;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut is_bypassed = None;
    for head in editor.body.blocks.keys() {
        if !is_bypassed
            .as_ref()
            .is_some_and(|table: &BlockTable<bool>| table[head])
            && let Some((tree, join)) = Tree::below(editor, head)
            && flow.predecessors(join).len() <= MOST_VISITS
            && let Some(functions) = tree.cheap_functions(editor, join)
        {
            tree.bypass(editor, head, join, &functions);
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
    join: Option<BlockId>,
    /// In ascending order, each with the block from which it enters the join.
    pieces: SmallVec<[Piece<BlockId>; 8]>,
    visits: SmallVec<[BlockId; 16]>,
}

impl Tree {
    /// The tree, and the one block that all its ways lead to.
    fn below(editor: &Editor, head: BlockId) -> Option<(Tree, BlockId)> {
        let subject = Test::at_end_of(editor, head)?.subject;
        let mut tree = Tree {
            subject,
            join: None,
            pieces: SmallVec::new(),
            visits: SmallVec::new(),
        };
        let unused = 64 - editor.bits(subject);
        tree.leave(editor, head, i64::MIN >> unused, i64::MAX >> unused)?;
        tree.visits.sort_unstable();
        tree.visits.dedup();
        let is_test = |&&block: &&BlockId| editor.body.successors(block).len() > 1;
        let join = tree.join?;
        (tree.visits.iter().filter(is_test).count() >= FEWEST_TESTS).then_some((tree, join))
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
            outcome: from,
        });
        (*self.join.get_or_insert(to) == to).then_some(())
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

    /// The function of each phi, if together they cost little.
    fn cheap_functions(&self, editor: &Editor, join: BlockId) -> Option<Vec<StepFunction>> {
        let (mut functions, mut work) = (Vec::new(), 0u32);
        for phi in editor.body.phis(join) {
            let pieces = self.pieces.iter().map(|piece| Piece {
                low: piece.low,
                high: piece.high,
                outcome: editor.incoming(phi, piece.outcome),
            });
            let function = StepFunction::new(editor, self.subject, pieces);
            work = work.saturating_add(function.cost(editor));
            if work > MOST_WORK {
                return None;
            }
            functions.push(function);
        }
        Some(functions)
    }

    fn bypass(&self, editor: &mut Editor, head: BlockId, join: BlockId, all: &[StepFunction]) {
        let branch = editor.body.terminator(head);
        editor.origin = editor.body[branch].origin;
        for (phi, function) in editor.phis_of(join).into_iter().zip(all) {
            let value = editor.before_terminator(head, |editor| function.emit(editor));
            editor.set_incoming(phi, head, value);
        }
        editor.turn_into_jump(branch, join);
    }
}
