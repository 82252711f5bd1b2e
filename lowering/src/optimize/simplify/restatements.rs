//! Phis that only restate another. Rotation leaves one for each value that a header computed for its test:
//!
//! ```text
//! i = phi [start, next]
//! j = phi [zext(start) + 1, zext(next) + 1]       is zext(i) + 1
//! ```
//!
//! Constant addends and extensions are taken off both entries at once, until they are those of another phi.

use smallvec::SmallVec;
use warpwave_core::graph::Loop;
use warpwave_core::ir::CastOp::{self, SExt, ZExt};
use warpwave_core::ir::{BinaryOp, Flags, InstId, TypeId, Value};

use super::Simplifier;
use crate::optimize::induction::NO_WRAP;

/// With how many other phis of its loop one is compared, and by how many operations they may differ.
const MOST_COMPARED: usize = 256;
const MOST_LINKS: u32 = 2;

pub(super) struct Restatement {
    original: InstId,
    /// From the original outwards.
    links: SmallVec<[Link; MOST_LINKS as usize]>,
}

#[derive(Clone, Copy)]
enum Link {
    Add(i64, Flags),
    Extend(CastOp, TypeId),
}

/// A first value. The operations on a constant one have been folded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Number(i64),
    Computed(Value),
}

impl Simplifier<'_, '_> {
    /// Only where one of the two is a counter, which later passes want to see.
    pub(super) fn restatement(
        &self,
        phi: InstId,
        phis: &[InstId],
        around: &Loop,
    ) -> Option<Restatement> {
        self.word_width(phi.into())?;
        let next = |phi| self.latest(self.incoming(phi, around.latch));
        let start = |phi| self.start(self.incoming(phi, around.preheader));
        let with_entries = |first, later| {
            let mut others = phis.iter().copied().take(MOST_COMPARED);
            others.find(|&other| next(other) == later && start(other) == first)
        };
        let is_counter = |phi: InstId| self.counter(phi.into(), around).is_some();
        let find = |phi| {
            self.unlink(start(phi), next(phi), &with_entries, MOST_LINKS)
                .filter(|found| is_counter(found.original) || is_counter(phi))
        };
        // An original that is itself replaced might come too late for this one.
        find(phi).filter(|found| find(found.original).is_none())
    }

    pub(super) fn restate(&mut self, restatement: &Restatement) -> Value {
        let original = self.latest(restatement.original.into());
        (restatement.links.iter()).fold(original, |value, &link| match link {
            Link::Add(addend, flags) => self.make_with(BinaryOp::Add, value, addend, flags),
            Link::Extend(extension, ty) => self.make_cast(extension, value, ty),
        })
    }

    fn start(&self, value: Value) -> Start {
        let value = self.latest(value);
        self.signed(value)
            .map_or(Start::Computed(value), Start::Number)
    }

    fn unlink(
        &self,
        start: Start,
        next: Value,
        with_entries: &impl Fn(Start, Value) -> Option<InstId>,
        depth: u32,
    ) -> Option<Restatement> {
        let depth = depth.checked_sub(1)?;
        let (link, start, next) = self.common_addend(start, next).or_else(|| {
            [ZExt, SExt]
                .into_iter()
                .find_map(|extension| self.common_extension(start, next, extension))
        })?;
        let next = self.latest(next);
        let mut found = match with_entries(start, next) {
            Some(original) => Restatement {
                original,
                links: SmallVec::new(),
            },
            None => self.unlink(start, next, with_entries, depth)?,
        };
        found.links.push(link);
        Some(found)
    }

    fn common_addend(&self, start: Start, next: Value) -> Option<(Link, Start, Value)> {
        let (rest, addend, flags) = self.as_sum_with(next)?;
        let (start, first_flags) = match start {
            Start::Number(sum) => match sum.checked_sub(addend)? {
                number @ 0.. if addend > 0 => (Start::Number(number), NO_WRAP),
                number => (Start::Number(number), Flags::NO_SIGNED_WRAP),
            },
            Start::Computed(sum) => {
                let (base, _, flags) = self.as_sum_with(sum).filter(|sum| sum.1 == addend)?;
                (self.start(base), flags)
            }
        };
        Some((Link::Add(addend, flags & first_flags), start, rest))
    }

    fn common_extension(
        &self,
        start: Start,
        next: Value,
        extension: CastOp,
    ) -> Option<(Link, Start, Value)> {
        let source = |wide| {
            let (op, narrow) = self.as_cast(wide)?;
            let is_either = op == ZExt && self.flags_of(wide).contains(Flags::NON_NEGATIVE);
            (op == extension || is_either).then_some(narrow)
        };
        let narrow = source(next)?;
        let start = match start {
            Start::Number(number) => {
                let fits = self.fits_signed(narrow, number.into());
                (fits && (number >= 0 || extension == SExt)).then_some(start)?
            }
            Start::Computed(wide) => {
                let first = source(wide).filter(|&first| self.bits(first) == self.bits(narrow))?;
                self.start(first)
            }
        };
        Some((Link::Extend(extension, self.type_of(next)), start, narrow))
    }
}
