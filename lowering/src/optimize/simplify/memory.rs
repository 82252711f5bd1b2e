//! Load forwarding and dead stores.
//!
//! Each point of the function has a *state*: the last write, join of different states or loop entry before it. A load
//! or a store leaves its value as the *contents* of its address in its state. A later load of that address walks back
//! through the states, past all that cannot overlap it, to one with such contents. At a join it asks each predecessor,
//! and makes a phi if they answer differently (as QBE's `load.c` does). Entering a loop counts as a write of all the
//! objects that the loop may change.
//!
//! A store is dead if every path from it comes to another of the same bytes before anything may read them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_core::alias::{Extent, Footprint, Objects};
use warpwave_core::ir::{AccessFlags, Align, BlockId, CastOp, InstId, Op, TypeId, Value};

use super::Simplifier;
use crate::edit::{Aliases, BlockTable, Change, Editor, Effects, may_overlap};

/// How many states one load walks past, and how many of an address's latest contents it knows.
const LONGEST_WALK: u32 = 96;
const MOST_CONTENTS: usize = 4;

/// How many reads and blocks may lie between a dead store and the one that overwrites it.
const MOST_READS: usize = 32;
const MOST_BLOCKS: u32 = 32;

/// No access gains from more.
const MOST_USEFUL_ALIGNMENT: u64 = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct StateId(u32);

#[derive(Clone, Copy)]
enum State {
    Entry,
    /// The index of its bytes, in [`Memory::stored`].
    Store(u32, StateId),
    /// The index of what may have changed, in [`Memory::clobbered`].
    Clobber(u32, StateId),
    Join(BlockId),
}

#[derive(Clone, Copy)]
struct Contents {
    value: Value,
    block: BlockId,
    state: StateId,
    /// The store that wrote it, and how many reads came before that.
    store: Option<(InstId, u32)>,
    /// The index of the address's previous contents.
    previous: u32,
}

#[derive(Default)]
pub(super) struct Memory {
    states: Vec<State>,
    /// A store that has been found dead still counts: the contents before it were lost.
    stored: Vec<Extent<Value>>,
    clobbered: Vec<Objects>,
    current: StateId,
    at_ends: BlockTable<StateId>,
    contents: Vec<Contents>,
    /// For each base and offset, the index of its latest contents.
    latest: FxHashMap<(Value, i32), u32>,
    /// The instructions that may have read memory, in block order.
    reads: Vec<InstId>,
}

impl Memory {
    pub(super) fn reset(&mut self, editor: &Editor) {
        self.states.clear();
        self.enter(State::Entry);
        self.stored.clear();
        self.clobbered.clear();
        self.at_ends.reset(&editor.body, StateId::default());
        self.contents.clear();
        self.reads.clear();
        self.latest.clear();
        // Clearing costs the capacity, which one large function must not charge to every later one.
        self.latest.shrink_to(4 * editor.analyses.survey.size + 256);
    }

    fn enter(&mut self, state: State) {
        self.current = StateId(self.states.len() as u32);
        self.states.push(state);
    }

    fn clobber(&mut self, objects: Objects) {
        if objects != Objects::NONE {
            self.enter(State::Clobber(self.clobbered.len() as u32, self.current));
            self.clobbered.push(objects);
        }
    }

    /// The latest contents of an address, from the index of the last.
    fn history(&self, latest: u32) -> impl Iterator<Item = &Contents> {
        let at = |index: u32| self.contents.get(index as usize);
        std::iter::successors(at(latest), move |contents| at(contents.previous)).take(MOST_CONTENTS)
    }
}

/// A load in search of its value.
struct Search {
    extent: Extent<Value>,
    ty: TypeId,
    latest: u32,
    steps_left: u32,
}

impl<'a> Simplifier<'a, '_> {
    fn alias_analysis(&self) -> &'a Aliases {
        self.aliases
            .expect("a function with an access has the analysis")
    }

    pub(super) fn enter_memory(&mut self) {
        let (block, Some(aliases)) = (self.block(), self.aliases) else {
            return;
        };
        let entries = self
            .flow
            .predecessors(block)
            .iter()
            .filter(|&&from| from < block && self.is_taken(from, block));
        let mut states = entries.map(|&from| self.memory.at_ends[from]);
        let first = states.next().unwrap_or_default();
        if states.all(|state| state == first) {
            self.memory.current = first;
        } else {
            self.memory.enter(State::Join(block));
        }
        if let Some(around) = self.flow.loops.headed_by(block) {
            self.memory.clobber(aliases.clobbered_in_loop(around));
        }
    }

    pub(super) fn leave_memory(&mut self) {
        let block = self.block();
        self.memory.at_ends[block] = self.memory.current;
    }

    /// An instruction that is neither a computation nor a simple access.
    pub(super) fn visit_effect(&mut self, inst: InstId) {
        let (effects, Some(aliases)) = (self.effects(inst), self.aliases) else {
            return;
        };
        if effects.contains(Effects::READS) {
            self.memory.reads.push(inst);
        }
        if effects.contains(Effects::WRITES) {
            self.memory.clobber(aliases.clobbered_by(self.editor, inst));
        }
    }

    fn raise_alignment(&mut self, access: InstId, pointer: Value) {
        let zeros = self
            .facts(pointer)
            .map_or(0, |facts| facts.trailing_zeros());
        let proven = Align::of(1u64.unbounded_shl(zeros) | MOST_USEFUL_ALIGNMENT);
        if let Some(access) = self.body[access].op.access_mut() {
            access.align = access.align.max(proven);
        }
    }

    pub(super) fn visit_load(&mut self, load: InstId) -> Option<Value> {
        self.refine_choice(load, 0);
        let (pointer, ty) = (self.operand(load, 0), self.body[load].ty);
        self.raise_alignment(load, pointer);
        if self.is_small_aggregate(ty) {
            return Some(self.split_load(load));
        }
        // Most loads are the first of their address, and need no footprint.
        let mut extent = self.bytes_of(load, pointer);
        if let Some(constant) = self.load_constant(&extent, ty) {
            return Some(constant);
        }
        self.mark_if_constant(load, extent.base);
        let latest = self
            .memory
            .latest
            .get(&(extent.base, extent.offset))
            .copied();
        let known = latest.and_then(|latest| {
            extent.footprint = self.alias_analysis().footprint(self, load, pointer);
            if self
                .alias_analysis()
                .is_invariant(self, load, extent.footprint.objects)
            {
                extent.footprint = Footprint::of(Objects::NONE);
            }
            let mut search = Search {
                extent,
                ty,
                latest,
                steps_left: LONGEST_WALK,
            };
            self.recall(&mut search, self.memory.current, self.block())
        });
        let known = known.map(|value| self.make_cast(CastOp::BitCast, value, ty));
        self.remember(&extent, known.unwrap_or(load.into()), None);
        if known.is_none() {
            self.memory.reads.push(load);
        }
        known
    }

    /// The mark outlasts the passes that make the variable hard to see in the address.
    fn mark_if_constant(&mut self, load: InstId, base: Value) {
        if self.context.has_constant_variables
            && self.is_in_constant_variable(base)
            && let Op::Load(access) = &mut self.body[load].op
        {
            access.flags |= AccessFlags::INVARIANT;
        }
    }

    pub(super) fn visit_store(&mut self, store: InstId) -> Option<Value> {
        self.refine_choice(store, 1);
        let (value, pointer) = (self.operand(store, 0), self.operand(store, 1));
        self.raise_alignment(store, pointer);
        if self.is_undefined(value) {
            return Some(value);
        } else if self.is_small_aggregate(self.type_of(value)) {
            self.split_store(store);
            return Some(value);
        }
        let extent = self.alias_analysis().extent(self, store);
        if let Some(&latest) = self.memory.latest.get(&(extent.base, extent.offset)) {
            let last = self.memory.contents[latest as usize];
            let mut search = Search {
                extent,
                ty: self.type_of(value),
                latest,
                steps_left: LONGEST_WALK,
            };
            if last.value == value
                && self.recall(&mut search, self.memory.current, self.block()) == Some(value)
            {
                return Some(value);
            }
            let overwritten = self
                .memory
                .history(latest)
                .find_map(|contents| contents.store);
            if let Some((earlier, _)) =
                overwritten.filter(|&(earlier, reads)| self.is_dead(earlier, reads, &extent))
            {
                self.kill(earlier);
            }
        }
        self.memory.enter(State::Store(
            self.memory.stored.len() as u32,
            self.memory.current,
        ));
        self.memory.stored.push(extent);
        self.remember(
            &extent,
            value,
            Some((store, self.memory.reads.len() as u32)),
        );
        None
    }

    fn remember(&mut self, extent: &Extent<Value>, value: Value, store: Option<(InstId, u32)>) {
        let (block, memory) = (self.block(), &mut self.memory);
        let previous = memory
            .latest
            .insert((extent.base, extent.offset), memory.contents.len() as u32);
        memory.contents.push(Contents {
            value,
            block,
            state: memory.current,
            store,
            previous: previous.unwrap_or(u32::MAX),
        });
    }

    /// What the address holds in `state`, as a value that is available in `block`.
    fn recall(&mut self, search: &mut Search, mut state: StateId, block: BlockId) -> Option<Value> {
        let is_invariant = search.extent.footprint.objects == Objects::NONE;
        loop {
            let fits = |contents: &&Contents| {
                (contents.state == state || is_invariant)
                    && self.flow.dominates(contents.block, block)
                    && self.can_stand_for(contents.value, search.ty)
            };
            if let Some(contents) = self.memory.history(search.latest).find(fits) {
                return Some(contents.value);
            }
            search.steps_left = search.steps_left.checked_sub(1).filter(|_| !is_invariant)?;
            state = match self.memory.states[state.0 as usize] {
                State::Store(index, previous)
                    if !may_overlap(self, &self.memory.stored[index as usize], &search.extent) =>
                {
                    previous
                }
                State::Clobber(index, previous)
                    if !self.memory.clobbered[index as usize]
                        .meets(search.extent.footprint.objects) =>
                {
                    previous
                }
                State::Join(join) => return self.recall_at_join(search, join),
                _ => return None,
            };
        }
    }

    fn can_stand_for(&self, value: Value, ty: TypeId) -> bool {
        let (own, types) = (self.type_of(value), &self.module.types);
        let is_plain = |ty| {
            let value_type = types.value_type(ty);
            !types.is_aggregate(ty)
                && types.address_space(ty).is_none()
                && value_type.element_bits().is_multiple_of(8)
        };
        // A poison lane would spoil all that a cast makes of it.
        let has_lanes_alike = || types.value_type(own).lanes() == types.value_type(ty).lanes();
        own == ty
            || is_plain(own)
                && is_plain(ty)
                && types.store_size(own) == types.store_size(ty)
                && has_lanes_alike()
    }

    fn recall_at_join(&mut self, search: &mut Search, join: BlockId) -> Option<Value> {
        let mut entries = SmallVec::<[(BlockId, Value); 4]>::new();
        for &from in self.flow.predecessors(join) {
            search.steps_left = search.steps_left.checked_sub(1)?;
            if self.is_taken(from, join) {
                entries.push((from, self.recall(search, self.memory.at_ends[from], from)?));
            }
        }
        let (_, first) = entries[0];
        if entries.iter().all(|&(_, value)| value == first) {
            return Some(first);
        }
        let are_alike = entries
            .iter()
            .all(|&(_, value)| self.type_of(value) == search.ty);
        are_alike.then(|| self.make_phi(join, search.ty, &entries).into())
    }

    /// Whether the store of `extent` that is being visited makes an earlier one to the same address needless.
    fn is_dead(&self, earlier: InstId, reads_before: u32, extent: &Extent<Value>) -> bool {
        let aliases = self.alias_analysis();
        let (first, last) = (self.home(earlier.into()), self.block());
        let reads = &self.memory.reads[reads_before as usize..];
        let is_near = reads.len() <= MOST_READS && last.as_u32() - first.as_u32() <= MOST_BLOCKS;
        if !is_near
            || self.body[earlier].op.access().is_none()
            || self.flow.loops.around(first) != self.flow.loops.around(last)
        {
            return false;
        }
        let own = aliases.extent(self, earlier);
        let leads_on = |block| {
            let successors = self.body.successors(block);
            !self.reached[block]
                || !successors.is_empty()
                    && successors.iter().all(|&next| first < next && next <= last)
        };
        let may_read = |&read: &InstId| aliases.may_read(self, read, &own);
        own.size <= extent.size
            && (first.as_u32()..last.as_u32())
                .map(BlockId::from_u32)
                .all(leads_on)
            && !reads.iter().any(may_read)
    }

    fn kill(&mut self, store: InstId) {
        self.discard(store);
        self.note_change(Change::Instructions);
    }
}
