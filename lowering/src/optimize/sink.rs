//! Moves an instruction down into the branch that alone needs it, or out of the loop after which alone it is needed.
//!
//! One backward walk gives each instruction the nearest block that dominates all its uses. Its users have moved by
//! then, so whole expressions follow them.
//!
//! Arithmetic on loaded values also moves down past later loads, which a scheduler of single blocks cannot do. The loads
//! of `sum += c0 ? a[0] : 0; sum += c1 ? a[1] : 0` are then in flight together.

use warpwave_core::Result;
use warpwave_core::graph::Flow;
use warpwave_core::ir::address_space::{GENERIC, GLOBAL};
use warpwave_core::ir::{BlockId, InstId, Op};

use crate::edit::{BlockTable, Change, Editor, Effects, InstTable};

/// How far the dominator tree is climbed. An instruction whose uses lie further apart stays.
const LONGEST_CLIMB: usize = 24;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut wanted_in: InstTable<Option<BlockId>> = InstTable::new(&editor.body, None);
    let want = |wanted_in: &mut InstTable<Option<BlockId>>, inst: InstId, block| {
        let known = wanted_in[inst].get_or_insert(block);
        if *known != block {
            *known = common_dominator(&flow, *known, block);
        }
    };
    for block in editor.body.blocks.keys() {
        for (from, value) in editor
            .body
            .phis(block)
            .flat_map(|phi| editor.phi_entries(phi))
        {
            value
                .as_inst()
                .inspect(|&inst| want(&mut wanted_in, inst, from));
        }
    }

    // How many instructions that write memory the walk has passed, and had at the start of each block.
    let mut writers = 0;
    let mut writers_from = BlockTable::new(&editor.body, 0);
    let mut moved = Vec::new();
    let mut waits = Waits::new(editor, &flow);
    for (block, contents) in editor.body.blocks.iter().rev() {
        for &inst in contents
            .insts
            .iter()
            .rev()
            .filter(|&&inst| !editor.body[inst].op.is_phi())
        {
            let effects = editor.effects(inst);
            let operands = editor
                .body
                .operands(inst)
                .iter()
                .filter_map(|operand| operand.as_inst());
            // Past a write a load would differ, and an operation would keep more alive than it frees.
            let may_pass_writes =
                !effects.contains(Effects::READS) && operands.clone().count() <= 1;
            let is_movable = !effects.intersects(Effects::MUST_RUN | Effects::PINNED)
                && !matches!(editor.body[inst].op, Op::Call { .. });
            let target = wanted_in[inst]
                .filter(|&wanted| is_movable && wanted != block)
                .and_then(|wanted| {
                    destination(&flow, block, wanted, |target| {
                        may_pass_writes || writers_from[target] == writers
                    })
                });
            let target = target.or_else(|| {
                let wanted = wanted_in[inst]
                    .filter(|&wanted| is_movable && wanted > block && effects.is_empty())?;
                let is_level = flow.loops.around(wanted) == flow.loops.around(block);
                (is_level
                    && writers_from[wanted] == writers
                    && waits.as_mut()?.postpone(editor, inst, block, wanted))
                .then_some(wanted)
            });
            moved.extend(target.map(|target| (target, inst)));
            operands.for_each(|operand| want(&mut wanted_in, operand, target.unwrap_or(block)));
            writers += u32::from(effects.contains(Effects::WRITES));
        }
        writers_from[block] = writers;
    }
    if moved.is_empty() {
        return Ok(Change::Nothing);
    }
    moved.reverse();
    moved
        .iter()
        .for_each(|&(target, inst)| editor.set_home(inst, target));
    for (block, contents) in editor.body.blocks.iter_mut() {
        contents
            .insts
            .retain(|&inst| editor.analyses.survey.homes[inst] == block);
    }
    editor.insert_at_starts(&mut moved);
    Ok(Change::Marks)
}

/// What would wait for global memory, and the registers that are spent on putting that off.
struct Waits {
    /// Whether it is, or is computed from, the result of a global load in the same iteration.
    is_loaded: InstTable<bool>,
    /// How many such loads come before each block.
    loads_before: BlockTable<u32>,
    /// The block up to which a value is kept for a postponed instruction.
    held_until: InstTable<Option<BlockId>>,
    /// The block that the last postponed instruction has left, and the words that are held since none was.
    earliest: BlockId,
    words: i64,
}

impl Waits {
    /// `None` if nothing can be postponed.
    fn new(editor: &Editor, flow: &Flow) -> Option<Waits> {
        if editor.context.costs.awaited_words == 0 {
            return None;
        }
        let mut is_loaded = InstTable::new(&editor.body, false);
        let mut loads_before = BlockTable::new(&editor.body, 0);
        let mut loads = 0;
        for (block, contents) in &editor.body.blocks {
            loads_before[block] = loads;
            for &inst in &contents.insts {
                let operands = editor.body.operands(inst);
                is_loaded[inst] = match editor.body[inst].op {
                    Op::Load(_) => {
                        let is_slow =
                            matches!(editor.address_space(operands[0]), Some(GENERIC | GLOBAL));
                        loads += u32::from(is_slow);
                        is_slow
                    }
                    Op::Phi if flow.loops.headed_by(block).is_some() => false,
                    _ => operands
                        .iter()
                        .any(|&operand| is_loaded.of(operand) == Some(true)),
                };
            }
        }
        (loads > 1).then(|| Waits {
            is_loaded,
            loads_before,
            held_until: InstTable::new(&editor.body, None),
            earliest: BlockId::ENTRY,
            words: 0,
        })
    }

    /// Whether an instruction should move from `home` to `wanted`. It is asked in the order of the backward walk.
    fn postpone(&mut self, editor: &Editor, inst: InstId, home: BlockId, wanted: BlockId) -> bool {
        let next = BlockId::from_u32(home.as_u32() + 1);
        if !self.is_loaded[inst] || self.loads_before[wanted] == self.loads_before[next] {
            return false;
        }
        let operands = || {
            editor
                .body
                .operands(inst)
                .iter()
                .filter_map(|operand| operand.as_inst())
        };
        let words = |inst: InstId| i64::from(editor.words(editor.body[inst].ty));
        let gained: i64 = operands()
            .filter(|&operand| self.held_until[operand] < Some(wanted))
            .map(words)
            .sum();
        let held = if wanted <= self.earliest {
            0
        } else {
            self.words
        } + gained
            - words(inst);
        if held > editor.context.costs.awaited_words.into() {
            return false;
        }
        (self.earliest, self.words) = (home, held);
        operands().for_each(|operand| {
            self.held_until[operand] = self.held_until[operand].max(Some(wanted))
        });
        true
    }
}

fn upwards(flow: &Flow, block: BlockId) -> impl Iterator<Item = BlockId> {
    std::iter::successors(Some(block), |&block| Some(flow.dominators.parent(block)))
        .take(LONGEST_CLIMB)
}

fn common_dominator(flow: &Flow, first: BlockId, second: BlockId) -> BlockId {
    let (earlier, later) = (first.min(second), first.max(second));
    upwards(flow, earlier)
        .find(|&above| flow.dominates(above, later))
        .unwrap_or(BlockId::ENTRY)
}

/// The lowest block on the way from `home` down to `wanted` that is one side of a branch, and in no further loop.
fn destination(
    flow: &Flow,
    home: BlockId,
    wanted: BlockId,
    is_allowed: impl Fn(BlockId) -> bool,
) -> Option<BlockId> {
    upwards(flow, wanted).take_while(|&block| block > home).find(|&block| {
        let is_level = flow.loops.around(block).is_none_or(|around| around.contains(home));
        // What follows a loop that `home` is not in runs just as often.
        let is_side = matches!(*flow.predecessors(block), [fork] if flow.loops.around(fork).is_none_or(|around| around.contains(home)));
        is_level && is_side && is_allowed(block)
    })
}
