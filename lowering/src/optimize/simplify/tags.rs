//! Tests of a *tag*: a value that conditions choose among constants, as an `Option`'s or the result of `<=>`.

use warpwave_core::ir::{CastOp, Op, TypeId, Value};

use super::Simplifier;

/// How many selects deep a test is taken.
const MOST_TAG_DEPTH: u32 = 4;

/// How many entries of a phi a test is taken to.
const MOST_TAG_ENTRIES: usize = 4;

impl Simplifier<'_, '_> {
    /// A test of a choice among constants, as Rust makes of every `Option`, is a choice among tests.
    pub(super) fn test_each_side(
        &mut self,
        select: Value,
        test: impl Fn(&mut Self, Value) -> Value,
    ) -> Option<Value> {
        let (Op::Select, &[condition, x, y]) = self.definition(select)? else {
            return self.test_each_entry(select, test);
        };
        // A pointer that may be null, or a flag that may be set.
        let is_optional = self.address_space(select).is_some() || self.bits(select) == 8;
        let has_constant = x.as_constant().or(y.as_constant()).is_some();
        (is_optional && has_constant || self.is_tag(select, MOST_TAG_DEPTH)).then(|| {
            let [x, y] = [x, y].map(|side| test(self, side));
            self.make_select(condition, x, y)
        })
    }

    /// Likewise for a phi outside a loop's header. One of constants alone is left for threading.
    fn test_each_entry(
        &mut self,
        value: Value,
        test: impl Fn(&mut Self, Value) -> Value,
    ) -> Option<Value> {
        let (Op::Phi, entries) = self.definition(value)? else {
            return None;
        };
        let (phi, join) = (value.as_inst()?, self.home(value));
        let is_of_tags = entries.len() <= MOST_TAG_ENTRIES
            && entries
                .iter()
                .all(|&entry| self.is_tag(entry, MOST_TAG_DEPTH))
            && entries.iter().any(|entry| entry.as_inst().is_some());
        if !is_of_tags || !self.has_one_use(value) || self.flow.loops.headed_by(join).is_some() {
            return None;
        }
        let mut entries: Vec<_> = self
            .phi_entries(phi)
            .filter(|&(from, _)| self.is_taken(from, join))
            .collect();
        for (from, entry) in &mut entries {
            *entry = self.at_end_of(*from, |walk| test(walk, *entry));
        }
        Some(self.make_phi(join, TypeId::I1, &entries).into())
    }

    /// Whether conditions choose it among constants.
    fn is_tag(&self, value: Value, depth: u32) -> bool {
        match self.definition(value) {
            Some((Op::Cast(CastOp::ZExt), &[bit])) => self.type_of(bit) == TypeId::I1,
            Some((Op::Select, &[_, x, y])) => {
                depth > 0 && self.is_tag(x, depth - 1) && self.is_tag(y, depth - 1)
            }
            _ => value.as_constant().is_some(),
        }
    }
}
