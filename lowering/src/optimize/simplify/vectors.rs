//! Lanes that are put into a vector and taken out again.

use warpwave_core::ir::{BinaryOp, CastOp, Flags, InstId, Op, POISON_LANE, TypeId, Value};

use super::Simplifier;

/// How many insertions and shuffles are looked past.
const LONGEST_SEARCH: u32 = 64;

/// How many lanes are taken out of a vector for an index that can name no others.
const MOST_NAMED_LANES: u64 = 8;

impl Simplifier<'_, '_> {
    /// A variable index costs a select for each lane, so `m[2][j]` chooses within its row.
    pub(super) fn drop_unnamed_lanes(&mut self, vector: Value, index: Value) -> Option<Value> {
        let whole = self.value_type(vector);
        let (first, last) = self.facts_here(index.as_inst()?.into())?.unsigned_range();
        let last = last.min(u64::from(whole.lanes()) - 1);
        let count = last.checked_sub(first)? + 1;
        // Narrower lanes share a select.
        if count > MOST_NAMED_LANES.min(u64::from(whole.lanes()) / 2)
            || whole.element_bits() < self.context.costs.word_bits
        {
            return None;
        }
        let element = self.module.types.scalar(self.type_of(vector));
        let part_type = self.module.types.vector(element, count as u32);
        let (mut part, none) = (self.undef(part_type), Flags::empty());
        for lane in first..=last {
            let [from, to] = [lane, lane - first].map(|lane| self.int(TypeId::I32, lane as i64));
            let value = self.make(Op::ExtractElement, element, &[vector, from], none);
            part = self.make(Op::InsertElement, part_type, &[part, value, to], none);
        }
        let index = self.make_with(BinaryOp::Sub, index, first as i64, none);
        Some(self.make(Op::ExtractElement, element, &[part, index], none))
    }

    /// A lane is looked for in the insertions and shuffles that made its vector.
    pub(super) fn find_lane(&mut self, inst: InstId, vector: Value, index: Value) -> Option<Value> {
        let ty = self.body[inst].ty;
        let (mut source, mut lane) = (vector, self.unsigned(index)?);
        for _ in 0..LONGEST_SEARCH {
            if let Some(whole) = source.as_constant() {
                return self.constant_member(whole, lane, ty);
            }
            match self.definition(source)? {
                (Op::InsertElement, &[_, element, place]) if self.unsigned(place) == Some(lane) => {
                    return Some(element);
                }
                (Op::InsertElement, &[earlier, _, place])
                    if self.facts_here(place).is_some_and(|place| {
                        !(place.unsigned_range().0..=place.unsigned_range().1).contains(&lane)
                    }) =>
                {
                    source = earlier
                }
                (Op::ShuffleVector, &[first, second]) => {
                    let chosen = *self
                        .body
                        .indices(source.as_inst()?)
                        .get(lane as usize)
                        .filter(|&&chosen| chosen != POISON_LANE)?;
                    let lanes = self.value_type(first).lanes();
                    (source, lane) = (
                        if chosen < lanes { first } else { second },
                        (chosen % lanes).into(),
                    );
                }
                (Op::Cast(CastOp::BitCast), &[bits])
                    if self.value_type(source).lanes() == 1 && lane == 0 =>
                {
                    return Some(self.make_cast(CastOp::BitCast, bits, ty));
                }
                _ => break,
            }
        }
        (source != vector && lane < self.value_type(source).lanes().into()).then(|| {
            let index = self.int(TypeId::I32, lane as i64);
            self.make(Op::ExtractElement, ty, &[source, index], Flags::empty())
        })
    }

    /// The operand of a shuffle that leaves each lane in its place, as Rust's `resize` to the same length does.
    pub(super) fn unshuffled(&self, shuffle: InstId, first: Value) -> Option<Value> {
        let lanes = 0..self.value_type(first).lanes();
        (lanes.eq(self.body.indices(shuffle).iter().copied())).then_some(first)
    }

    /// What was put into a vector of one lane. Triton passes every scalar access through such a vector.
    pub(super) fn only_lane(&self, vector: Value) -> Option<Value> {
        let (Op::InsertElement, &[_, element, _]) = self.definition(vector)? else {
            return None;
        };
        (self.value_type(vector).lanes() == 1).then_some(element)
    }

    /// The vector whose lanes some insertions put together again, in order.
    pub(super) fn rejoin_lanes(&self, insertion: InstId) -> Option<Value> {
        let lanes = Some(self.value_type(insertion.into()).lanes())
            .filter(|&lanes| lanes <= LONGEST_SEARCH)?;
        let (mut link, mut whole) = (Value::from(insertion), None);
        for lane in (0..lanes.into()).rev() {
            let (Op::InsertElement, &[earlier, element, place]) = self.definition(link)? else {
                return None;
            };
            self.unsigned(place).filter(|&place| place == lane)?;
            let (Op::ExtractElement, &[source, index]) = self.definition(element)? else {
                return None;
            };
            if self.unsigned(index) != Some(lane) || *whole.get_or_insert(source) != source {
                return None;
            }
            link = earlier;
        }
        whole.filter(|&whole| self.type_of(whole) == self.body[insertion].ty)
    }
}
