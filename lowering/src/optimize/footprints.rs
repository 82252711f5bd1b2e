//! Leaves on each access what the alias analysis knows of it, for the DAG and the target.
//!
//! A kernel's loads of global memory also learn whether that memory is never written, or has not been yet.

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::alias::{Footprint, Footprints, Objects};
use warpwave_core::graph::Flow;
use warpwave_core::ir::address_space::GLOBAL;
use warpwave_core::ir::{AccessFlags, InstId, Op, Scope};

use crate::edit::{Aliases, Change, Editor, Effects};

/// How many kinds of stores are told apart by their C type.
const MOST_TYPED: usize = 8;

/// What a kernel may have changed so far. Block order covers every path but those round a loop.
struct Clobbered<'a> {
    flow: &'a Flow,
    aliases: &'a Aliases,
    objects: Objects,
    /// The stores that leave the other types and fields in another parameter's array as they are.
    typed: SmallVec<[Footprint; MOST_TYPED]>,
    released: Option<Objects>,
}

impl Clobbered<'_> {
    fn add(&mut self, editor: &Editor, inst: InstId) {
        if !editor.function().is_kernel() || !editor.effects(inst).contains(Effects::WRITES) {
            return;
        }
        let op = editor.body[inst].op;
        if editor.is_barrier(inst) || matches!(op, Op::Fence(_, scope) if scope < Scope::Cluster) {
            self.objects |= *self
                .released
                .get_or_insert_with(|| self.aliases.released(editor, self.flow));
            return;
        }
        if editor.is_simple_store(inst) {
            let stored = self
                .aliases
                .footprint(editor, inst, editor.operand(inst, 1));
            if stored.parameter != 0 && self.add_typed(stored) {
                return;
            }
        }
        self.objects |= self.aliases.clobbered_by(editor, inst);
    }

    /// Returns whether there was room.
    fn add_typed(&mut self, stored: Footprint) -> bool {
        // Without their scopes and their fields, few stores differ.
        let stored = Footprint {
            scopes: 0,
            apart_from: 0,
            ..stored
        };
        let kind = |of: &Footprint| (of.objects, of.parameter, of.c_type.scalar);
        match self
            .typed
            .iter()
            .position(|known| kind(known) == kind(&stored))
        {
            Some(index) => self.typed[index] = self.typed[index].union(stored),
            None if self.typed.len() < MOST_TYPED => self.typed.push(stored),
            None => return false,
        }
        true
    }

    fn meets(&self, footprint: &Footprint) -> bool {
        footprint.objects.meets(self.objects)
            || self
                .typed
                .iter()
                .any(|stored| stored.may_overlap(footprint))
    }
}

/// What the pointers that a call is given may point into. The target knows which intrinsics touch nothing else.
fn named_by_call(editor: &Editor, aliases: &Aliases, inst: InstId) -> Option<Objects> {
    let (Op::Call { .. }, [arguments @ .., _]) = editor.definition(inst.into())? else {
        return None;
    };
    let pointers = arguments
        .iter()
        .filter(|&&argument| editor.address_space(argument).is_some());
    pointers
        .map(|&pointer| aliases.of(editor, pointer))
        .reduce(|all, more| all | more)
}

pub(crate) fn mark(editor: &mut Editor) -> Result<Change> {
    let (flow, aliases) = (editor.flow(), editor.aliases());
    let is_kernel = editor.function().is_kernel();
    let mut footprints = Footprints::default();
    let mut clobbered = Clobbered {
        flow: &flow,
        aliases: &aliases,
        objects: Objects::NONE,
        typed: SmallVec::new(),
        released: None,
    };
    for block in editor.body.blocks.keys() {
        if let Some(around) = flow
            .loops
            .headed_by(block)
            .filter(|around| flow.loops.parent(around).is_none())
        {
            editor
                .insts_in(around.blocks())
                .for_each(|inst| clobbered.add(editor, inst));
        }
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            if flow.loops.around(block).is_none() {
                clobbered.add(editor, inst);
            }
            let Some(pointer) = editor.address_of(inst) else {
                if let Some(objects) = named_by_call(editor, &aliases, inst) {
                    editor.body[inst].footprint = footprints.intern(Footprint::of(objects));
                }
                continue;
            };
            let footprint = aliases.footprint(editor, inst, pointer);
            let is_marked = is_kernel && editor.address_space(pointer) == Some(GLOBAL);
            editor.body[inst].footprint = footprints.intern(footprint);
            if let Op::Load(access) = &mut editor.body[inst].op
                && access.is_simple()
                && is_marked
            {
                if Aliases::are_exclusive(footprint.objects)
                    && !footprint.objects.meets(aliases.written)
                {
                    access.flags |= AccessFlags::INVARIANT;
                }
                if !clobbered.meets(&footprint) {
                    access.flags |= AccessFlags::NO_CLOBBER;
                }
            }
        }
    }
    editor.body.footprints = footprints;
    Ok(Change::Marks)
}
