//! Address arithmetic. A constant offset becomes one step in bytes, so that equal addresses are equal values.

use warpwave_core::ir::{BinaryOp, CastOp, Flags, InstId, IntPredicate, Op, TypeId, Value};

use super::Simplifier;

impl Simplifier<'_, '_> {
    pub(super) fn make_offset(&mut self, pointer: Value, bytes: i64, flags: Flags) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let index_type = self.index_type(pointer);
        let bytes = self.int(index_type, bytes);
        self.make(
            Op::GetElementPtr(TypeId::I8),
            self.type_of(pointer),
            &[pointer, bytes],
            flags,
        )
    }

    /// The base and the offset of a constant step.
    fn as_offset(&self, pointer: Value) -> Option<(Value, i64)> {
        match self.definition(pointer)? {
            (Op::GetElementPtr(TypeId::I8), &[base, bytes]) => Some((base, self.signed(bytes)?)),
            _ => None,
        }
    }

    /// A pointer that is no constant step is its own base.
    fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        self.as_offset(pointer).unwrap_or((pointer, 0))
    }

    pub(super) fn simplify_address(&mut self, gep: InstId) -> Option<Value> {
        self.word_width(gep.into())?;
        self.refine_choice(gep, 0);
        let (base, flags) = (self.operand(gep, 0), self.body[gep].flags);
        let Some(offset) = self.constant_offset(gep) else {
            return self.simplify_indexing(gep);
        };
        if let Some((root, earlier)) = self.as_offset(base) {
            // Two steps that stay inside an object are one that does.
            let both = flags & self.flags_of(base);
            let kept = if both.contains(Flags::IN_BOUNDS) {
                both
            } else {
                Flags::empty()
            };
            return Some(self.make_offset(root, earlier.wrapping_add(offset), kept));
        }
        if offset == 0 {
            return Some(base);
        }
        let index_type = self.index_type(base);
        let is_plain = self.as_offset(gep.into()).is_some()
            && self.type_of(self.operand(gep, 1)) == index_type;
        (!is_plain).then(|| self.make_offset(base, offset, flags))
    }

    fn simplify_indexing(&mut self, gep: InstId) -> Option<Value> {
        let (op, ty) = (self.body[gep].op, self.body[gep].ty);
        let &[base, index] = self.body.operands(gep) else {
            return None;
        };
        // p + (i + c) = (p + i) + c, so that neighbours share their sum, whatever instruction takes them
        if op == Op::GetElementPtr(TypeId::I8)
            && self.has_one_use(index)
            && let Some((rest, offset, _)) = self.as_sum_with(index)
            && self.type_of(index) == self.index_type(base)
        {
            let sum = self.make(op, ty, &[base, rest], Flags::empty());
            return Some(self.make_offset(sum, offset, Flags::empty()));
        }
        // (p + c) + i = (p + i) + c, where an access can hold the constant
        let (root, offset) = self.as_offset(base)?;
        let fits = self
            .target()
            .offset_range(self.address_space(base)?)
            .contains(&offset);
        // Two steps that only go up stay inside in either order.
        let upward = Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP;
        let goes_up = offset > 0
            && self.flags_of(base).contains(Flags::IN_BOUNDS)
            && self.body[gep].flags.contains(upward);
        let kept = if goes_up {
            self.body[gep].flags
        } else {
            Flags::empty()
        };
        (fits && self.home(base) == self.block()).then(|| {
            let sum = self.make(op, ty, &[root, index], kept);
            self.make_offset(sum, offset, kept)
        })
    }

    pub(super) fn compare_pointers(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        y: Value,
    ) -> Option<bool> {
        let [(base, offset), (other_base, other_offset)] =
            [x, y].map(|pointer| self.base_and_offset(pointer));
        if base == other_base {
            let stays_inside =
                |pointer, offset| offset == 0 || self.flags_of(pointer).contains(Flags::IN_BOUNDS);
            let is_ordered =
                !predicate.is_signed() && stays_inside(x, offset) && stays_inside(y, other_offset);
            return (predicate.is_equality() || is_ordered)
                .then(|| predicate.admits(offset.cmp(&other_offset)));
        }
        let is_null = predicate.is_equality().then(|| self.equals_null(x, y))??;
        Some(is_null == (predicate == IntPredicate::Eq))
    }

    /// `ptrtoint(p + i) - ptrtoint(p)`, as iterators over slices compute their length.
    pub(super) fn pointer_difference(&mut self, x: Value, y: Value) -> Option<Value> {
        let ((CastOp::PtrToInt, end), (CastOp::PtrToInt, start)) =
            (self.as_cast(x)?, self.as_cast(y)?)
        else {
            return None;
        };
        let ty = self.type_of(x);
        if self.index_type(start) != ty || self.bits(start) != self.bits(x) {
            return None;
        }
        let [(base, offset), (other_base, other_offset)] =
            [end, start].map(|pointer| self.base_and_offset(pointer));
        if base == other_base {
            return Some(self.int(ty, offset.wrapping_sub(other_offset)));
        }
        match self.definition(end)? {
            (Op::GetElementPtr(element), &[base, index])
                if let Some(passed) = self.offset_from(base, start) =>
            {
                let (index, size) = (
                    self.make_resized(CastOp::SExt, index, ty),
                    self.module.types.size(element),
                );
                let bytes = self.make_with(BinaryOp::Mul, index, size as i64, Flags::empty());
                Some(self.make_with(BinaryOp::Sub, bytes, passed, Flags::empty()))
            }
            _ => None,
        }
    }

    /// `p + i == p + c`, as iterators over slices ask whether they have ended.
    pub(super) fn compare_steps(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        end: Value,
    ) -> Option<Value> {
        let (Op::GetElementPtr(element), &[base, index]) = self.definition(end)? else {
            return None;
        };
        self.word_width(index)?;
        let (size, offset) = (
            self.module.types.size(element) as i64,
            self.offset_from(base, x)?,
        );
        let is_exact = predicate.is_equality()
            && self.flags_of(end).contains(Flags::IN_BOUNDS)
            && offset.checked_rem(size)? == 0;
        (is_exact && self.fits_signed(index, (offset / size).into())).then(|| {
            let count = self.int_like(index, offset / size);
            self.make_icmp(predicate, index, count)
        })
    }

    fn offset_from(&self, base: Value, pointer: Value) -> Option<i64> {
        let (root, offset) = self.base_and_offset(pointer);
        if pointer == base {
            Some(0)
        } else {
            (root == base).then_some(offset)
        }
    }
}
