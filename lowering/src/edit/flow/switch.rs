//! Switches become balanced trees of comparisons.

use warpwave_core::ir::{BlockId, InstId, IntPredicate, Op, Value};

use super::tidy::is_dead_end;
use crate::edit::BlockTable;
use crate::edit::Editor;

/// Neighbouring case values, as signed numbers, that go to one block.
#[derive(Clone, Copy)]
struct CaseRange {
    low: i64,
    high: i64,
    target: BlockId,
}

/// Up to this many ranges are tested one after the other.
const LONGEST_CHAIN: usize = 3;

/// Lowers every switch. If there was one, returns the switch block that each new block stands for in phis.
pub(super) fn lower_switches(editor: &mut Editor) -> Option<BlockTable<BlockId>> {
    let mut stands_for = None;
    for block in editor.body.blocks.keys() {
        let Some(&switch) = editor.body.blocks[block].insts.last() else {
            continue;
        };
        if editor.body[switch].op != Op::Switch {
            continue;
        }
        let stands_for = stands_for.get_or_insert_with(|| BlockTable::identity(&editor.body));
        let first_new = editor.body.blocks.len();
        lower(editor, block, switch);
        for index in first_new..editor.body.blocks.len() {
            stands_for.set_growing(BlockId::from_u32(index as u32), block, block);
        }
    }
    stands_for
}

fn lower(editor: &mut Editor, block: BlockId, switch: InstId) {
    let (value, default) = (editor.operand(switch, 0), editor.body.targets(switch)[0]);
    let cases = editor
        .body
        .operands(switch)
        .iter()
        .copied()
        .zip(editor.body.targets(switch).iter().copied())
        .skip(1);
    let cases: Vec<_> = cases.filter(|&(_, target)| target != default).collect();
    let exhaustive = is_dead_end(editor, default);
    if cases.is_empty() || value.as_constant().is_some() {
        let taken = cases
            .iter()
            .find(|&&(case, _)| case == value)
            .map_or(default, |&(_, target)| target);
        return editor.turn_into_jump(switch, taken);
    }
    // The switch stays until the end, so that the block never looks empty.
    let place = editor.body.blocks[block].insts.len() - 1;
    editor.move_to(block);
    editor.origin = editor.body[switch].origin;
    let bits = editor.bits(value);
    if bits > 64 {
        for (case, target) in cases {
            let matches = editor.icmp(IntPredicate::Eq, value, case);
            branch_or_go_on(editor, matches, target);
        }
        editor.jump(default);
    } else {
        let ranges = merge_ranges(editor, &cases, exhaustive);
        let bounds = (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits));
        Tree {
            value,
            default: (!exhaustive).then_some(default),
        }
        .emit(editor, &ranges, bounds);
    }
    editor.body.blocks[block].insts.remove(place);
}

fn merge_ranges(editor: &Editor, cases: &[(Value, BlockId)], exhaustive: bool) -> Vec<CaseRange> {
    let single = |&(case, target)| {
        editor.signed(case).map(|value| CaseRange {
            low: value,
            high: value,
            target,
        })
    };
    let mut ranges: Vec<_> = cases.iter().filter_map(single).collect();
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let joins =
            next.target == range.target && (exhaustive || next.low.wrapping_sub(1) == range.high);
        if joins {
            range.high = next.high;
        }
        joins
    });
    ranges
}

fn branch_or_go_on(editor: &mut Editor, condition: Value, target: BlockId) {
    let next = editor.new_block();
    editor.branch(condition, target, next);
    editor.move_to(next);
}

struct Tree {
    value: Value,
    /// `None` if some case always matches.
    default: Option<BlockId>,
}

impl Tree {
    /// Ends the current block, in which the value is known to lie within `bounds`. The depth is logarithmic.
    fn emit(&self, editor: &mut Editor, ranges: &[CaseRange], mut bounds: (i64, i64)) {
        if ranges.len() > LONGEST_CHAIN {
            let (lower, upper) = ranges.split_at(ranges.len() / 2);
            let pivot = upper[0].low;
            let below = editor.icmp_with(IntPredicate::Slt, self.value, pivot);
            let (left, right) = (editor.new_block(), editor.new_block());
            editor.branch(below, left, right);
            editor.move_to(left);
            self.emit(editor, lower, (bounds.0, pivot - 1));
            editor.move_to(right);
            return self.emit(editor, upper, (pivot, bounds.1));
        }
        for (index, range) in ranges.iter().enumerate() {
            let is_last = index + 1 == ranges.len();
            if (range.low, range.high) == bounds || is_last && self.default.is_none() {
                return editor.jump(range.target);
            }
            let inside = editor.is_between(self.value, (range.low, range.high), bounds);
            match self.default {
                Some(default) if is_last => _ = editor.branch(inside, range.target, default),
                _ => branch_or_go_on(editor, inside, range.target),
            }
            if range.low == bounds.0 {
                bounds.0 = range.high + 1;
            }
        }
    }
}
