//! Loop-invariant code motion: what is the same in every iteration moves to the preheader, while registers last.
//!
//! Loops are taken from the inside out. A forward walk over a loop's own blocks finds the invariant instructions. A
//! backward walk then picks those that are worth a register throughout the loop, and each takes its operands along.

mod carried;
mod cells;
mod reassociate;

use warpwave_core::Result;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::{BlockId, InstId, Op, Value};

pub(crate) use self::carried::run as carry_stores;
pub(crate) use self::reassociate::run as reassociate;
use super::cost::EXPENSIVE;
use crate::edit::{Aliases, Change, Editor, Effects, Features, InstTable};

/// In a nest deeper than this, only the innermost loops and the outer ones are looked at.
const MOST_DEPTH: u32 = 16;

/// How many blocks are searched for the first that an iteration may not get past.
const LONGEST_SEARCH: usize = 64;

/// The most accesses of a loop that are compared one by one, and the most blocks that are searched for them.
const MOST_ACCESSES: usize = 256;
const MOST_BLOCKS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Varies,
    Invariant,
    /// An operand of what has been hoisted.
    Needed,
}

struct Motion<'a> {
    flow: &'a Flow,
    around: &'a Loop,
    aliases: Option<&'a Aliases>,
    /// Every iteration that starts passes the blocks before this one that dominate the latch.
    first_uncertain: BlockId,
    /// Whatever in the loop reads or writes memory, once that is asked for; `None` inside if it is too much.
    accesses: Option<Option<Vec<InstId>>>,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let aliases = editor.has(Features::ACCESSES).then(|| editor.aliases());
    let mut marks = InstTable::new(&editor.body, Mark::Varies);
    let mut change = Change::Nothing;
    let mut promotions = Vec::new();
    for around in flow
        .loops
        .iter()
        .rev()
        .filter(|around| around.is_innermost || around.depth <= MOST_DEPTH)
    {
        let mut motion = Motion::new(editor, &flow, around, aliases.as_deref());
        change = change.max(motion.hoist(editor, &mut marks));
        // An outer loop gets its turn in the next run, when it has the inner one's new accesses.
        if promotions
            .last()
            .is_none_or(|inner: &cells::Promotion| !around.contains(inner.around.header))
        {
            promotions.extend(motion.find_cells(editor));
        }
    }
    editor.analyses.is_unfinished = !promotions.is_empty();
    for promotion in promotions {
        promotion.apply(editor);
        change = Change::Blocks;
    }
    Ok(change)
}

/// The blocks of a loop that are in no inner one.
fn own_blocks(flow: &Flow, around: &Loop) -> Vec<BlockId> {
    let after = |&block: &BlockId| {
        let mut next = BlockId::from_u32(block.as_u32() + 1);
        while let Some(inner) = around
            .contains(next)
            .then(|| flow.loops.headed_by(next))
            .flatten()
        {
            next = BlockId::from_u32(inner.latch.as_u32() + 1);
        }
        around.contains(next).then_some(next)
    };
    std::iter::successors(Some(around.header), after).collect()
}

fn first_uncertain(editor: &Editor, flow: &Flow, around: &Loop) -> BlockId {
    for (searched, block) in around.blocks().enumerate() {
        let may_not_end = |inner: &Loop| {
            let facts = |word| editor.facts(word).expect("a counter is a word");
            inner != around
                && !editor
                    .tests(flow, inner)
                    .iter()
                    .any(|test| test.progress(editor, facts).is_some())
        };
        let insts = &editor.body.blocks[block].insts;
        if searched == LONGEST_SEARCH
            || flow.loops.headed_by(block).is_some_and(may_not_end)
            || insts.iter().any(|&inst| editor.may_not_return(inst))
        {
            return block;
        } else if editor
            .body
            .successors(block)
            .iter()
            .any(|&next| !around.contains(next))
        {
            return BlockId::from_u32(block.as_u32() + 1);
        }
    }
    BlockId::from_u32(around.latch.as_u32() + 1)
}

impl<'a> Motion<'a> {
    fn new(
        editor: &Editor,
        flow: &'a Flow,
        around: &'a Loop,
        aliases: Option<&'a Aliases>,
    ) -> Self {
        Motion {
            flow,
            around,
            aliases,
            first_uncertain: first_uncertain(editor, flow, around),
            accesses: None,
        }
    }
    /// Whether a block runs once the loop is entered.
    fn is_certain(&self, block: BlockId) -> bool {
        block < self.first_uncertain && self.flow.dominates(block, self.around.latch)
    }

    fn accesses(&mut self, editor: &Editor) -> Option<&[InstId]> {
        let gather = || {
            let touches_memory = |&inst: &InstId| {
                editor
                    .effects(inst)
                    .intersects(Effects::READS | Effects::WRITES)
            };
            let blocks = Some(self.around.blocks())
                .filter(|blocks| blocks.clone().count() <= MOST_BLOCKS)?;
            let all: Vec<_> = editor
                .insts_in(blocks)
                .filter(touches_memory)
                .take(MOST_ACCESSES + 1)
                .collect();
            (all.len() <= MOST_ACCESSES).then_some(all)
        };
        self.accesses.get_or_insert_with(gather).as_deref()
    }

    fn may_move(&mut self, editor: &Editor, block: BlockId, inst: InstId) -> bool {
        match (editor.body[inst].op, self.aliases) {
            (Op::Load(access), Some(aliases)) if access.is_simple() => {
                let extent = aliases.extent(editor, inst);
                let objects = extent.footprint.objects;
                let is_safe = self.is_certain(block)
                    || editor.is_dereferenceable(
                        editor.operand(inst, 0),
                        extent.size.into(),
                        access.align,
                    );
                let is_untouched = aliases.is_invariant(editor, inst, objects)
                    || !aliases.clobbered_in_loop(self.around).meets(objects);
                let spares = |&other: &InstId| !aliases.may_write(editor, other, &extent);
                is_safe
                    && (is_untouched
                        || self
                            .accesses(editor)
                            .is_some_and(|all| all.iter().all(spares)))
            }
            _ => {
                let effects = editor.effects(inst);
                effects.is_empty() || effects == Effects::MAY_FAULT && self.is_certain(block)
            }
        }
    }

    fn hoist(&mut self, editor: &mut Editor, marks: &mut InstTable<Mark>) -> Change {
        let blocks = own_blocks(self.flow, self.around);
        let mut has_invariants = false;
        for &block in &blocks {
            for &inst in &editor.body.blocks[block].insts {
                let is_fixed = |&operand: &Value| {
                    editor.is_invariant(operand, self.around)
                        || marks.of(operand) == Some(Mark::Invariant)
                };
                let is_invariant = editor.body.operands(inst).iter().all(is_fixed)
                    && self.may_move(editor, block, inst);
                marks[inst] = if is_invariant {
                    Mark::Invariant
                } else {
                    Mark::Varies
                };
                has_invariants |= is_invariant;
            }
        }
        if !has_invariants {
            return Change::Nothing;
        }

        let most_words = editor.context.costs.hoisted_words;
        let (mut words, mut hoisted) = (0, Vec::new());
        for &inst in blocks
            .iter()
            .rev()
            .flat_map(|&block| editor.body.blocks[block].insts.iter().rev())
        {
            let mut goes = marks[inst] == Mark::Needed;
            if marks[inst] == Mark::Invariant {
                let (size, own_words) = (editor.size_of(inst), editor.words(editor.body[inst].ty));
                let is_dear = size >= EXPENSIVE / 2 || matches!(editor.body[inst].op, Op::Load(_));
                goes = size > 0
                    && words + own_words <= if is_dear { 2 * most_words } else { most_words };
                words += if goes { own_words } else { 0 };
            }
            for operand in editor
                .body
                .operands(inst)
                .iter()
                .filter_map(|operand| operand.as_inst())
            {
                if goes && marks[operand] == Mark::Invariant {
                    marks[operand] = Mark::Needed;
                }
            }
            marks[inst] = Mark::Varies;
            hoisted.extend(goes.then_some(inst));
        }

        let (around, preheader) = (self.around, self.around.preheader);
        let mut change = Change::Nothing;
        for &inst in hoisted.iter().rev() {
            if !self.is_certain(editor.home(inst.into())) {
                editor.forget_aliasing(inst);
            }
            editor.set_home(inst, preheader);
            editor.before_terminator(preheader, |editor| editor.append(inst));
            // A load may now meet the store or the load that gives its value.
            change = change.max(if matches!(editor.body[inst].op, Op::Load(_)) {
                Change::Instructions
            } else {
                Change::Marks
            });
        }
        for block in blocks {
            let homes = &editor.analyses.survey.homes;
            editor.body.blocks[block]
                .insts
                .retain(|&inst| around.contains(homes[inst]));
        }
        self.accesses = None;
        change
    }
}
