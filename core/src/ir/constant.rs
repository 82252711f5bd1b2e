//! Constants, interned in their module: two equal constants have one id.

use std::hash::BuildHasher;
use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{FunctionId, GlobalId, Op, TypeId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstantId(u32);
entity_impl!(ConstantId, "constant");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Undef,
    Poison,
    /// An integer, float or pointer by its bits, zero-extended to the type. Every scalar below 2^64, `null` too, is this.
    Bits(u64),
    /// An integer of 2^64 or more, least significant word first, one word for each 64 bits of its type.
    Wide(Box<[u64]>),
    /// `zeroinitializer` of a vector or an aggregate.
    Zero,
    /// A vector with this constant in every lane.
    Splat(ConstantId),
    /// The members of a vector, an array or a struct.
    Aggregate(Box<[ConstantId]>),
    /// An array of scalars as it lies in memory.
    Bytes(Box<[u8]>),
    Global(GlobalId),
    Function(FunctionId),
    /// A cast, a `getelementptr` or arithmetic. Only initialisers hold these: in a body they become instructions.
    Expression(Op, Box<[ConstantId]>),
    /// Only ever the callee of a call.
    InlineAsm(Box<InlineAsm>),
    /// An intrinsic's metadata operand, reduced to its first string: a register name, a rounding mode.
    Metadata(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub template: String,
    pub constraints: String,
    pub has_side_effects: bool,
    only_gives_results: bool,
}

impl InlineAsm {
    pub fn new(template: String, constraints: String, has_side_effects: bool) -> InlineAsm {
        let writes_memory = || constraints.contains("~{memory}") || constraints.contains('*');
        InlineAsm {
            only_gives_results: !has_side_effects
                && constraints.starts_with('=')
                && !writes_memory(),
            template,
            constraints,
            has_side_effects,
        }
    }

    /// Whether it may go when its results are unused. Without any it must be meant for its effect, as `llc` assumes too.
    pub fn only_gives_results(&self) -> bool {
        self.only_gives_results
    }
}

#[derive(Clone, Default)]
pub struct Constants {
    entries: PrimaryMap<ConstantId, (TypeId, Constant)>,
    index: HashTable<ConstantId>,
}

/// Room for this many saves a small kernel from growing the tables five times.
const USUAL_CONSTANTS: usize = 112;

/// Most constants are plain bits, for which the derived `Hash` and `Eq` are too large to be inlined.
#[inline]
fn hash_of(entry: &(TypeId, Constant)) -> u64 {
    match *entry {
        (ty, Constant::Bits(bits)) => FxBuildHasher.hash_one((ty, bits)),
        _ => FxBuildHasher.hash_one(entry),
    }
}

impl Constants {
    #[inline]
    pub fn intern(&mut self, ty: TypeId, constant: Constant) -> ConstantId {
        let entry = (ty, constant);
        let hash = hash_of(&entry);
        let is_equal = |&id: &ConstantId| match (&self.entries[id], &entry.1) {
            ((own_type, Constant::Bits(own)), Constant::Bits(wanted)) => {
                (*own_type, own) == (ty, wanted)
            }
            (own, _) => *own == entry,
        };
        self.index
            .find(hash, is_equal)
            .copied()
            .unwrap_or_else(|| self.add(entry, hash))
    }

    fn add(&mut self, entry: (TypeId, Constant), hash: u64) -> ConstantId {
        if self.entries.is_empty() {
            self.entries.reserve(USUAL_CONSTANTS);
            self.index = HashTable::with_capacity(USUAL_CONSTANTS);
        }
        let id = self.entries.push(entry);
        self.index
            .insert_unique(hash, id, |&id| hash_of(&self.entries[id]));
        id
    }

    pub fn type_of(&self, id: ConstantId) -> TypeId {
        self.entries[id].0
    }

    /// Every constant, each after those that it contains.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = ConstantId> + use<> {
        self.entries.keys()
    }
}

impl Index<ConstantId> for Constants {
    type Output = Constant;

    fn index(&self, id: ConstantId) -> &Constant {
        &self.entries[id].1
    }
}
