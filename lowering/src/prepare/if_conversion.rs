//! Runs both sides of a small `if` and selects, which costs less than letting a wave diverge.

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::ir::{BinaryOp, BlockId, CastOp, InstId, Intrinsic, Op, TypeId};

use super::dead_code;
use super::editor::Editor;
use super::flow::{self, Shape};

/// The most work that is done in vain, and the most selects, each counted in 32-bit operations.
const MOST_WORK: u32 = 6;
const MOST_SELECTS: u32 = 4;
const MOST_PREDECESSORS: usize = 8;
/// Each round takes one level of nesting.
const MOST_ROUNDS: usize = 3;
const EXPENSIVE: u32 = 1000;

/// Takes and leaves canonical form. Returns the shape of the result.
pub(super) fn run(editor: &mut Editor) -> Result<Shape> {
    let mut shape = Shape::new(&editor.body);
    for _ in 0..MOST_ROUNDS {
        let diamonds: Vec<_> = editor
            .body
            .blocks
            .keys()
            .filter_map(|head| Diamond::at(editor, &shape, head))
            .collect();
        if diamonds.is_empty() {
            break;
        }
        diamonds.iter().for_each(|diamond| diamond.flatten(editor));
        flow::canonicalize(editor)?;
        dead_code::remove(editor);
        shape = Shape::new(&editor.body);
    }
    Ok(shape)
}

struct Diamond {
    head: BlockId,
    /// The last block before the join on the true and on the false side: an arm, or the head.
    sides: [BlockId; 2],
    join: BlockId,
}

impl Diamond {
    fn at(editor: &Editor, shape: &Shape, head: BlockId) -> Option<Diamond> {
        let &[if_true, if_false] = editor.body.successors(head) else {
            return None;
        };
        let follow = |next| match (shape.predecessors(next), editor.body.successors(next)) {
            ([_], &[after]) => (next, after),
            _ => (head, next),
        };
        let ((first, join), (second, other_join)) = (follow(if_true), follow(if_false));
        if join != other_join || shape.predecessors(join).len() > MOST_PREDECESSORS {
            return None;
        }
        let diamond = Diamond {
            head,
            sides: [first, second],
            join,
        };
        let mut work = 0;
        for arm in diamond.arms() {
            for &inst in editor.body.blocks[arm].insts.split_last()?.1 {
                work = Some(work + cost(editor, inst)).filter(|&work| work <= MOST_WORK)?;
            }
        }
        let differs = |&phi: &InstId| editor.incoming(phi, first) != editor.incoming(phi, second);
        let selects = editor
            .body
            .phis(join)
            .filter(differs)
            .map(|phi| words(editor, editor.body[phi].ty));
        (selects.fold(0, u32::saturating_add) <= MOST_SELECTS).then_some(diamond)
    }

    fn arms(&self) -> impl Iterator<Item = BlockId> {
        self.sides.into_iter().filter(|&side| side != self.head)
    }

    fn flatten(&self, editor: &mut Editor) {
        let branch = editor.body.terminator(self.head);
        editor.origin = editor.body[branch].origin;
        editor.before_terminator(self.head, |editor| {
            for arm in self.arms() {
                let insts = &mut editor.body.blocks[arm].insts;
                let moved: SmallVec<[_; 8]> = insts.drain(..insts.len() - 1).collect();
                moved.into_iter().for_each(|inst| editor.append(inst));
            }
            for phi in editor.body.phis(self.join).collect::<SmallVec<[_; 4]>>() {
                let [if_true, if_false] = self.sides.map(|side| editor.incoming(phi, side));
                let value = if if_true == if_false {
                    if_true
                } else {
                    editor.select(editor.operand(branch, 0), if_true, if_false)
                };
                let others = editor
                    .phi_entries(phi)
                    .filter(|(from, _)| !self.sides.contains(from));
                let entries: SmallVec<[_; 4]> = others.chain([(self.head, value)]).collect();
                editor.set_phi_entries(phi, &entries);
            }
        });
        editor.turn_into_jump(branch, self.join);
    }
}

fn words(editor: &Editor, ty: TypeId) -> u32 {
    if editor.module.types.is_aggregate(ty) {
        EXPENSIVE
    } else {
        editor.module.types.value_type(ty).bits().div_ceil(32)
    }
}

fn cost(editor: &Editor, inst: InstId) -> u32 {
    use Intrinsic::{
        Abs, CopySign, FAbs, FMulAdd, Fma, Fshl, Fshr, MaxNum, MinNum, SMax, SMin, UMax, UMin,
    };
    let each = match editor.body[inst].op {
        Op::Cast(CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr)
        | Op::Freeze
        | Op::FNeg => 0,
        Op::Binary(
            BinaryOp::UDiv
            | BinaryOp::SDiv
            | BinaryOp::URem
            | BinaryOp::SRem
            | BinaryOp::FDiv
            | BinaryOp::FRem,
        ) => EXPENSIVE,
        Op::Binary(BinaryOp::Mul) | Op::GetElementPtr(_) => 2,
        Op::Binary(_)
        | Op::ICmp(_)
        | Op::FCmp(_)
        | Op::Select
        | Op::Cast(CastOp::ZExt | CastOp::SExt) => 1,
        Op::Intrinsic(
            Abs | CopySign | FAbs | FMulAdd | Fma | Fshl | Fshr | MaxNum | MinNum | SMax | SMin
            | UMax | UMin,
        ) => 1,
        Op::Cast(_)
            if editor
                .bits(inst.into())
                .max(editor.bits(editor.operand(inst, 0)))
                <= 32 =>
        {
            1
        }
        _ => EXPENSIVE,
    };
    each * words(editor, editor.body[inst].ty).max(1)
}
