//! Load forwarding across the back edge: what one iteration stores, the next has in a phi and need not load.
//!
//! ```text
//! p = phi [start, preheader], [p + 4, latch]           x = phi [load start, preheader], [y, latch]
//! x = load p                                     =>    y = f(x)
//! store f(x), p + 4                                    store y, p + 4
//! ```

use warpwave_core::Result;
use warpwave_core::alias::Extent;
use warpwave_core::ir::{InstId, Op};

use super::Motion;
use crate::edit::{Aliases, Change, Editor};
use crate::optimize::induction::Step;

/// How many stores of one loop are tried.
const MOST_STORES: usize = 8;

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut pairs = Vec::new();
    for around in flow.loops.iter().filter(|around| around.is_innermost) {
        let is_store = |&inst: &InstId| matches!(editor.body[inst].op, Op::Store(access) if access.is_simple());
        let stores: Vec<_> = editor
            .insts_in(around.blocks())
            .filter(is_store)
            .take(MOST_STORES)
            .collect();
        if stores.is_empty() {
            continue;
        }
        let aliases = editor.aliases();
        let mut motion = Motion::new(editor, &flow, around, Some(&aliases));
        for store in stores {
            pairs.extend(
                motion
                    .find_reader(editor, &aliases, store)
                    .map(|load| (around, store, load)),
            );
        }
    }
    let mut phis = Vec::new();
    for &(around, store, load) in &pairs {
        let (pointer, offset) = editor.strip_offsets(editor.operand(load, 0));
        let start = editor.incoming(
            pointer.as_inst().expect("a counter is a phi"),
            around.preheader,
        );
        editor.origin = editor.body[load].origin;
        let first = editor.body.duplicate(load);
        editor.before_terminator(around.preheader, |editor| {
            let index_type = editor.index_type(start);
            let offset = editor.int(index_type, offset);
            editor.body.operands_mut(first)[0] = editor.step(start, offset, 1);
            editor.append(first);
        });
        let phi = editor
            .body
            .create(Op::Phi, editor.body[load].ty, &[], editor.origin);
        editor.set_phi_entries(
            phi,
            &[
                (around.preheader, first.into()),
                (around.latch, editor.operand(store, 0)),
            ],
        );
        editor.replace(load, phi.into());
        phis.push((around.header, phi));
    }
    editor.insert_at_starts(&mut phis);
    Ok(Change::Instructions.when(!pairs.is_empty()))
}

impl Motion<'_> {
    /// The load that reads in each iteration what `store` wrote in the one before.
    fn find_reader(&mut self, editor: &Editor, aliases: &Aliases, store: InstId) -> Option<InstId> {
        let written = aliases.extent(editor, store);
        let Step::Constant(step) = editor.counter(written.base, self.around)?.step else {
            return None;
        };
        let read = Extent {
            offset: written.offset.checked_sub(step.try_into().ok()?)?,
            ..written
        };
        let is_reader = |&load: &InstId| {
            let is_alike = matches!(editor.body[load].op, Op::Load(access) if access.is_simple())
                && editor.body[load].ty == editor.accessed_type(store)
                && editor.type_of(editor.operand(load, 0)) == editor.type_of(read.base);
            is_alike
                && editor.strip_offsets(editor.operand(load, 0)) == (read.base, read.offset.into())
        };
        let accesses = self.accesses(editor)?;
        let load = accesses.iter().copied().find(is_reader)?;
        let read = aliases.extent(editor, load);
        let spares_both = |&other: &InstId| {
            !aliases.may_write(editor, other, &read)
                && (other == store || !aliases.may_write(editor, other, &written))
        };
        let is_kept = accesses.iter().all(spares_both);
        // The load also runs before the loop now, so the loop must have been sure to run it.
        (is_kept
            && self.is_certain(editor.home(load.into()))
            && self
                .flow
                .dominates(editor.home(store.into()), self.around.latch))
        .then_some(load)
    }
}
