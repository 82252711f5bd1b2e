//! The one rule for whether two accesses may touch the same bytes.
//!
//! An access has a [`Footprint`]: the objects that it may lie in, each within its address space, and its alias scopes.
//! The optimiser works the footprints out and leaves them on the accesses, so the DAG and the machine code need no
//! analysis of their own. Two accesses from one base are told apart by their offsets instead; see [`Extent`].

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use crate::ir::address_space::{CONSTANT, GENERIC, GLOBAL, PRIVATE, SHARED};

/// A set of objects, with [`Objects::COUNT`] bits for each of global, shared and private memory.
///
/// What a number stands for is up to the analysis that made the set. Several objects may share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Objects(u128);

impl Objects {
    pub const COUNT: u32 = 42;
    pub const NONE: Objects = Objects(0);
    pub const ALL: Objects = Objects::numbered(0, Objects::COUNT);

    /// `count` objects from number `first` on, in whichever memory they lie.
    pub const fn numbered(first: u32, count: u32) -> Objects {
        let in_one_memory = ((1 << count) - 1) << first;
        Objects(in_one_memory * (1 | 1 << Objects::COUNT | 1 << (2 * Objects::COUNT)))
    }

    /// All that a pointer in an address space can reach. Any space but the common ones may be a window on any memory.
    #[inline]
    pub const fn in_space(address_space: u32) -> Objects {
        let memory = match address_space {
            GLOBAL | CONSTANT => 0,
            SHARED => 1,
            PRIVATE => 2,
            _ => return Objects::ALL,
        };
        Objects(((1 << Objects::COUNT) - 1) << (memory * Objects::COUNT))
    }

    /// The place in the set of its only object.
    pub fn only(self) -> Option<u32> {
        self.0.is_power_of_two().then(|| self.0.trailing_zeros())
    }

    #[inline]
    pub fn meets(self, other: Objects) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Objects {
    type Output = Objects;

    #[inline]
    fn bitor(self, other: Objects) -> Objects {
        Objects(self.0 | other.0)
    }
}

impl BitOrAssign for Objects {
    #[inline]
    fn bitor_assign(&mut self, other: Objects) {
        self.0 |= other.0;
    }
}

impl BitAnd for Objects {
    type Output = Objects;

    #[inline]
    fn bitand(self, other: Objects) -> Objects {
        Objects(self.0 & other.0)
    }
}

impl Not for Objects {
    type Output = Objects;

    #[inline]
    fn not(self) -> Objects {
        Objects(self.0 ^ Objects::ALL.0)
    }
}

/// What an access may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub objects: Objects,
    /// The scopes of `!alias.scope` that it is in, and those that `!noalias` keeps it apart from: one bit for each.
    pub scopes: u32,
    pub apart_from: u32,
    pub c_type: CType,
    /// The parameter that the pointer came from. It counts from 1, and 0 is unknown.
    ///
    /// Kernels often read one array as several types, so types only tell apart what came from different parameters.
    pub parameter: u8,
}

/// What `!tbaa` says of an access. Each number counts from 1, and 0 is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CType {
    /// Numbered alike in all modules.
    pub scalar: u8,
    /// The struct that the scalar is a field of, by a number of its module's.
    pub record: u16,
    /// A bit for each offset in that struct. Several offsets may share one.
    pub fields: u32,
}

/// Whether two numbers are known, and different.
#[inline]
fn differ<T: Default + PartialEq>(own: T, theirs: T) -> bool {
    own != theirs && own != T::default() && theirs != T::default()
}

/// A number that is known only where both agree.
#[inline]
fn common<T: Default + PartialEq>(own: T, theirs: T) -> T {
    if own == theirs { own } else { T::default() }
}

impl CType {
    pub const UNKNOWN: CType = CType::scalar(0);

    pub const fn scalar(scalar: u8) -> CType {
        CType {
            scalar,
            record: 0,
            fields: 0,
        }
    }

    pub const fn field(scalar: u8, record: u16, offset: u64) -> CType {
        CType {
            scalar,
            record,
            // No scalar that has a number is narrower than two bytes.
            fields: 1 << (offset / 2 % u32::BITS as u64),
        }
    }

    fn union(self, other: CType) -> CType {
        let record = common(self.record, other.record);
        CType {
            scalar: common(self.scalar, other.scalar),
            record,
            fields: if record == 0 {
                0
            } else {
                self.fields | other.fields
            },
        }
    }

    #[inline]
    fn excludes(self, other: CType) -> bool {
        differ(self.scalar, other.scalar)
            || common(self.record, other.record) != 0 && self.fields & other.fields == 0
    }
}

impl Footprint {
    #[inline]
    pub const fn of(objects: Objects) -> Footprint {
        Footprint {
            objects,
            scopes: 0,
            apart_from: 0,
            c_type: CType::UNKNOWN,
            parameter: 0,
        }
    }

    /// Of an access that does the work of both.
    pub fn union(self, other: Footprint) -> Footprint {
        Footprint {
            objects: self.objects | other.objects,
            scopes: self.scopes & other.scopes,
            apart_from: self.apart_from & other.apart_from,
            c_type: self.c_type.union(other.c_type),
            parameter: common(self.parameter, other.parameter),
        }
    }

    #[inline]
    pub fn may_overlap(&self, other: &Footprint) -> bool {
        let is_apart = self.scopes & other.apart_from | other.scopes & self.apart_from != 0;
        let is_other_array =
            || differ(self.parameter, other.parameter) && self.c_type.excludes(other.c_type);
        self.objects.meets(other.objects) && !is_apart && !is_other_array()
    }

    /// The same, in whichever struct it lies.
    fn in_any_record(self) -> Footprint {
        Footprint {
            c_type: CType::scalar(self.c_type.scalar),
            ..self
        }
    }
}

/// A footprint, with the bytes at an offset from some base: an IR value, a DAG node or a register.
#[derive(Clone, Copy, Debug)]
pub struct Extent<Base> {
    pub footprint: Footprint,
    pub base: Base,
    /// Small enough that addresses of 32 bits cannot wrap round to each other.
    pub offset: i32,
    pub size: u32,
}

impl<Base: PartialEq> Extent<Base> {
    /// Equal bases must have equal values, which one base in two iterations of a loop need not have.
    #[inline]
    pub fn may_overlap(&self, other: &Extent<Base>) -> bool {
        let distance = i64::from(other.offset) - i64::from(self.offset);
        let is_beside = distance >= self.size.into() || -distance >= other.size.into();
        !(self.base == other.base && is_beside) && self.footprint.may_overlap(&other.footprint)
    }
}

/// An entry of a body's [`Footprints`], small enough to travel with an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FootprintId(u8);

impl FootprintId {
    /// Anything in the access's address space.
    pub const UNKNOWN: FootprintId = FootprintId(0);
}

/// The footprints of one function's accesses.
#[derive(Clone, Debug, Default)]
pub struct Footprints(Vec<Footprint>);

impl Footprints {
    /// Fields multiply the entries, so they may fill only half of the table.
    const MOST_WITH_FIELDS: usize = 128;

    /// Gives [`FootprintId::UNKNOWN`] once the table is full.
    pub fn intern(&mut self, footprint: Footprint) -> FootprintId {
        self.find(footprint).unwrap_or_else(|| {
            let coarse = footprint.in_any_record();
            let id = self.find(coarse).unwrap_or_else(|| self.add(coarse));
            if coarse == footprint || self.0.len() >= Footprints::MOST_WITH_FIELDS {
                id
            } else {
                self.add(footprint)
            }
        })
    }

    fn find(&self, footprint: Footprint) -> Option<FootprintId> {
        let index = self.0.iter().position(|known| *known == footprint)?;
        Some(FootprintId(index as u8 + 1))
    }

    fn add(&mut self, footprint: Footprint) -> FootprintId {
        u8::try_from(self.0.len() + 1).map_or(FootprintId::UNKNOWN, |number| {
            self.0.push(footprint);
            FootprintId(number)
        })
    }

    /// Of an access that does the work of both.
    pub fn common(&self, one: FootprintId, other: FootprintId) -> FootprintId {
        if one == other {
            return one;
        }
        let both = self.get(one, GENERIC).union(self.get(other, GENERIC));
        self.find(both.in_any_record()).unwrap_or_default()
    }

    /// Of an access in this address space.
    #[inline]
    pub fn get(&self, id: FootprintId, address_space: u32) -> Footprint {
        let entry = self.0.get(usize::from(id.0).wrapping_sub(1));
        let mut footprint = entry.copied().unwrap_or(Footprint::of(Objects::ALL));
        footprint.objects = footprint.objects & Objects::in_space(address_space);
        footprint
    }

    /// For a body that moves to another module.
    pub(crate) fn forget_records(&mut self) {
        for footprint in &mut self.0 {
            *footprint = footprint.in_any_record();
        }
    }

    pub fn forget_scopes(&mut self) {
        for footprint in &mut self.0 {
            *footprint = Footprint::of(footprint.objects);
        }
    }
}
