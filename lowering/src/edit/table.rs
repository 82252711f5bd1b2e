//! Dense side tables.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use warpwave_core::facts::Facts;
use warpwave_core::ir::{BlockId, Body, InstId, Value};

/// One entry for each block or instruction that existed when the table was made.
#[derive(Clone)]
pub(crate) struct Table<K, T>(Vec<T>, PhantomData<K>);

pub(crate) type BlockTable<T> = Table<BlockId, T>;
pub(crate) type InstTable<T> = Table<InstId, T>;

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Table(Vec::new(), PhantomData)
    }
}

impl<T: Clone> BlockTable<T> {
    pub(crate) fn new(body: &Body, initial: T) -> Self {
        Table(vec![initial; body.blocks.len()], PhantomData)
    }

    /// Starts again as [`BlockTable::new`] does, in the old buffer.
    pub(crate) fn reset(&mut self, body: &Body, initial: T) {
        self.0.clear();
        self.0.resize(body.blocks.len(), initial);
    }
}

impl BlockTable<BlockId> {
    pub(crate) fn identity(body: &Body) -> Self {
        Table(body.blocks.keys().collect(), PhantomData)
    }

    /// Follows entries to one that maps to itself, and shortens the path.
    pub(crate) fn find(&mut self, mut block: BlockId) -> BlockId {
        while self[block] != block {
            self[block] = self[self[block]];
            block = self[block];
        }
        block
    }
}

impl<T: Copy> InstTable<T> {
    pub(crate) fn new(body: &Body, initial: T) -> Self {
        Table(vec![initial; body.insts.len()], PhantomData)
    }

    /// Starts again as [`InstTable::new`] does, in the old buffer.
    pub(crate) fn reset(&mut self, body: &Body, initial: T) {
        self.0.clear();
        self.cover(body, initial);
    }

    /// Starts again with these entries, in the old buffer.
    pub(crate) fn refill(&mut self, entries: impl Iterator<Item = T>) {
        self.0.clear();
        self.0.extend(entries);
    }

    /// Follows [`Body::compact`]. `filler` stands in for the entries beyond the end.
    pub(crate) fn compact(&mut self, kept: &[InstId], filler: T) {
        self.0 = kept
            .iter()
            .map(|&inst| self.get(inst).unwrap_or(filler))
            .collect();
    }

    /// Makes room for the younger instructions.
    pub(crate) fn cover(&mut self, body: &Body, filler: T) {
        self.0.resize(body.insts.len(), filler);
    }

    /// `None` for a constant, or for an instruction younger than the table.
    #[inline]
    pub(crate) fn of(&self, value: Value) -> Option<T> {
        self.0.get(value.index()).copied()
    }

    #[inline]
    pub(crate) fn of_mut(&mut self, value: Value) -> Option<&mut T> {
        self.0.get_mut(value.index())
    }
}

impl<K: EntityRef, T: Copy> Table<K, T> {
    pub(crate) fn get(&self, key: K) -> Option<T> {
        self.0.get(key.index()).copied()
    }

    /// Sets an entry that may lie beyond the end; `filler` goes into the gap.
    #[inline]
    pub(crate) fn set_growing(&mut self, key: K, entry: T, filler: T) {
        if key.index() >= self.0.len() {
            self.0.resize(key.index() + 1, filler);
        }
        self[key] = entry;
    }
}

impl<K: EntityRef, T> Index<K> for Table<K, T> {
    type Output = T;

    fn index(&self, key: K) -> &T {
        &self.0[key.index()]
    }
}

impl<K: EntityRef, T> IndexMut<K> for Table<K, T> {
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.0[key.index()]
    }
}

/// The facts of some instructions. They are large and most numbers have none, so they lie apart.
#[derive(Default)]
pub(crate) struct FactTable {
    places: InstTable<u32>,
    all: Vec<Facts>,
}

impl FactTable {
    const NOWHERE: u32 = u32::MAX;

    /// Makes room for the facts of `size` instructions.
    pub(crate) fn reset(&mut self, body: &Body, size: usize) {
        self.places.reset(body, FactTable::NOWHERE);
        self.all.clear();
        if self.all.capacity() < size {
            // Growing would copy what was just forgotten.
            self.all = Vec::new();
            self.all.reserve(size);
        }
    }

    pub(crate) fn compact(&mut self, kept: &[InstId]) {
        self.places.compact(kept, FactTable::NOWHERE);
    }

    #[inline]
    pub(crate) fn of(&self, value: Value) -> Option<Facts> {
        self.all.get(self.places.of(value)? as usize).copied()
    }

    #[inline]
    pub(crate) fn set(&mut self, inst: InstId, facts: Facts) {
        self.places
            .set_growing(inst, self.all.len() as u32, FactTable::NOWHERE);
        self.all.push(facts);
    }
}

/// A list for each number below a bound, all in one allocation.
pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Each list keeps the order that its items have in `pairs`.
    pub(crate) fn new(count: usize, pairs: &[(u32, T)]) -> Groups<T> {
        let mut starts = vec![0; count + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Groups { starts, items }
    }

    pub(crate) fn get(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}
