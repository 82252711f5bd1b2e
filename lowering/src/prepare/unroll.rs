//! Unrolls short loops of a constant length completely, above all where that makes an array's indices constant.

use rustc_hash::FxHashMap;
use warpwave_core::ir::{BlockId, Flags, InstId, Op, Value};

use super::editor::Editor;
use super::emit::Template;
use super::flow::{Loop, Shape};
use super::simplify::Integer;

const MOST_ROUNDS: usize = 64;
/// The most instructions of an unrolled loop: in general, and if it indexes an alloca.
const SMALL: usize = 64;
const LARGE: usize = 2048;

/// Returns whether a loop was unrolled, which leaves the body out of canonical form.
pub(super) fn run(editor: &mut Editor, budget: &mut usize) -> bool {
    let shape = Shape::new(&editor.body);
    let mut changed = false;
    for candidate in shape
        .loops
        .iter()
        .filter(|candidate| candidate.is_innermost)
    {
        let insts = || {
            candidate
                .blocks()
                .flat_map(|block| editor.body.blocks[block].insts.iter().copied())
        };
        let Some(exit) = Exit::find(editor, candidate) else {
            continue;
        };
        let Some(repeats) = exit.repeats(editor, candidate) else {
            continue;
        };
        let size = repeats * insts().count();
        let limit = if insts().any(|inst| indexes_alloca(editor, inst)) {
            LARGE
        } else {
            SMALL
        };
        let is_allowed = !editor.body[editor.body.terminator(candidate.latch)]
            .flags
            .contains(Flags::NO_UNROLL);
        if is_allowed && size <= limit.min(*budget) {
            *budget -= size;
            unroll(editor, candidate, &exit, repeats);
            changed = true;
        }
    }
    changed
}

fn indexes_alloca(editor: &Editor, inst: InstId) -> bool {
    if !matches!(editor.body[inst].op, Op::GetElementPtr(_))
        || editor.constant_offset(inst).is_some()
    {
        return false;
    }
    let sources = std::iter::successors(Some(inst), |&inst| {
        editor.pointer_sources(inst).first()?.as_inst()
    });
    sources
        .take(8)
        .any(|source| matches!(editor.body[source].op, Op::Alloca { .. }))
}

/// The only way out of a loop, which every round passes.
struct Exit {
    branch: InstId,
    leaves_if: bool,
    inside: BlockId,
    outside: BlockId,
}

impl Exit {
    fn find(editor: &Editor, candidate: &Loop) -> Option<Exit> {
        let leaves = |&block: &BlockId| {
            editor
                .body
                .successors(block)
                .iter()
                .any(|&next| !candidate.contains(next))
        };
        let mut exiting = candidate.blocks().filter(leaves);
        let block = exiting
            .next()
            .filter(|&block| block == candidate.header || block == candidate.latch)?;
        let &[if_true, if_false] = editor.body.successors(block) else {
            return None;
        };
        let leaves_if = candidate.contains(if_false);
        let (inside, outside) = if leaves_if {
            (if_false, if_true)
        } else {
            (if_true, if_false)
        };
        exiting.next().is_none().then_some(Exit {
            branch: editor.body.terminator(block),
            leaves_if,
            inside,
            outside,
        })
    }

    /// How often the back edge is taken, if the test compares a counter, before or after its step, with a constant.
    fn repeats(&self, editor: &Editor, candidate: &Loop) -> Option<usize> {
        let (Op::ICmp(predicate), &[tested, bound]) =
            editor.definition(editor.operand(self.branch, 0))?
        else {
            return None;
        };
        let bound = Integer::of(editor, bound)?;
        editor.body.phis(candidate.header).find_map(|phi| {
            let next = editor.incoming(phi, candidate.latch);
            let (Op::Binary(op), &[stepped, step]) = editor.definition(next)? else {
                return None;
            };
            if stepped != phi.into() || tested != stepped && tested != next {
                return None;
            }
            let (start, step) = (
                Integer::of(editor, editor.incoming(phi, candidate.preheader))?,
                Integer::of(editor, step)?,
            );
            let values = std::iter::successors(Some(start), |value| value.apply(op, step))
                .skip(usize::from(tested == next));
            values
                .take(MOST_ROUNDS + 1)
                .position(|value| value.compare(predicate, bound) == self.leaves_if)
        })
    }
}

/// Peels off all rounds but the last. The old blocks run that one, so what follows the loop keeps its operands.
fn unroll(editor: &mut Editor, unrolled: &Loop, exit: &Exit, repeats: usize) {
    let phis: Vec<_> = editor.body.phis(unrolled.header).collect();
    let mut incoming: Vec<_> = phis
        .iter()
        .map(|&phi| editor.incoming(phi, unrolled.preheader))
        .collect();
    let mut previous = unrolled.preheader;
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    editor.turn_into_jump(exit.branch, exit.inside);
    for _ in 0..repeats {
        copies.extend(
            phis.iter()
                .map(|&phi| Value::from(phi))
                .zip(incoming.iter().copied()),
        );
        editor.move_to(unrolled.preheader);
        let blocks: Vec<_> = unrolled.blocks().map(|_| editor.new_block()).collect();
        let copy_of = |block: BlockId| blocks[(block.as_u32() - unrolled.header.as_u32()) as usize];
        editor.redirect(previous, unrolled.header, blocks[0]);
        for block in unrolled.blocks() {
            editor.move_to(copy_of(block));
            let first = if block == unrolled.header {
                phis.len()
            } else {
                0
            };
            for index in first..editor.body.blocks[block].insts.len() {
                let inst = editor.body.blocks[block].insts[index];
                let copy = editor.create_copy(&Template::of(&editor.body, inst), copy_of);
                for operand in editor.body.operands_mut(copy) {
                    *operand = copies.get(operand).copied().unwrap_or(*operand);
                }
                editor.append(copy);
                copies.insert(inst.into(), copy.into());
            }
        }
        previous = copy_of(unrolled.latch);
        editor.redirect(previous, blocks[0], unrolled.header);
        for (value, &phi) in incoming.iter_mut().zip(&phis) {
            let next = editor.incoming(phi, unrolled.latch);
            *value = copies.get(&next).copied().unwrap_or(next);
        }
    }
    for (phi, value) in phis.into_iter().zip(incoming) {
        editor.set_phi_entries(phi, &[(previous, value)]);
    }
    editor.turn_into_jump(exit.branch, exit.outside);
}
