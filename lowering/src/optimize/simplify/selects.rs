//! Selects. One of conditions stays a select, since `and` and `or` would let the second one's poison through.

use warpwave_core::ir::IntPredicate::{self, *};
use warpwave_core::ir::{
    BinaryOp, CastOp, Constant, Flags, InstId, Intrinsic, Op, Type, TypeId, Value,
};

use super::Simplifier;

impl Simplifier<'_, '_> {
    pub(super) fn simplify_select(
        &mut self,
        inst: InstId,
        condition: Value,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let is_poison = |value| self.constant(value) == Some(&Constant::Poison);
        match self.module.splat_bits(condition) {
            Some(0) => return Some(y),
            Some(_) => return Some(x),
            None if x == y || is_poison(y) || self.is_undefined(condition) => return Some(x),
            None if is_poison(x) => return Some(y),
            None if self.type_of(condition) != TypeId::I1 => {
                return match self.as_inverse(condition) {
                    Some(inverse) => Some(self.make_select(inverse, y, x)),
                    None => self.select_of_compared(inst, condition, x, y),
                };
            }
            None => {}
        }
        for (side, phi, other) in [(0, x, y), (1, y, x)] {
            if self.repeats_branch(condition, side, phi, other) {
                return Some(phi);
            }
        }
        let (ty, flags) = (self.body[inst].ty, self.body[inst].flags);
        if self.is_worth_splitting(ty, 2) {
            return Some(self.split_select(condition, x, y));
        }
        // Each side knows the condition.
        let chosen = |walk: &mut Self, value: Value, side: usize| match walk.definition(value) {
            _ if value == condition => walk.int(ty, (side == 1).into()),
            Some((Op::Select, operands)) if operands[0] == condition => operands[side],
            _ => value,
        };
        let operands = match self.as_inverse(condition) {
            Some(inverse) => [inverse, y, x],
            None => [condition, chosen(self, x, 1), chosen(self, y, 2)],
        };
        if operands != [condition, x, y] {
            return Some(self.make(Op::Select, ty, &operands, flags));
        }
        if self.unsigned(y) == Some(0) && ty == TypeId::I1 && self.follows_from(condition, x) {
            return Some(x);
        }
        (self.select_of_bits(condition, x, y))
            .or_else(|| self.floored(condition, x, y))
            .or_else(|| {
                (ty == TypeId::I1)
                    .then(|| self.join_comparisons([condition, x, y], |[c, x, y]| c & x | !c & y))?
            })
            .or_else(|| self.select_of_compared(inst, condition, x, y))
    }

    /// A choice between what was compared, of scalars or lane by lane.
    fn select_of_compared(
        &mut self,
        inst: InstId,
        condition: Value,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let types = &self.module.types;
        match types[types.scalar(self.body[inst].ty)] {
            Type::Int(..=64) => self.select_by_comparison(condition, x, y),
            _ => self.float_extreme(inst, condition, x, y),
        }
    }

    /// Whether `phi` follows an arm that runs on this side of a branch on `condition`, and is `other` where that is skipped.
    fn repeats_branch(&self, condition: Value, side: usize, phi: Value, other: Value) -> bool {
        let Some(phi) = phi.as_inst().filter(|&phi| self.body[phi].op.is_phi()) else {
            return false;
        };
        let (&[first, second], join) = (self.body.targets(phi), self.home(phi.into())) else {
            return false;
        };
        let (fork, end_of_arm) = (first.min(second), first.max(second));
        let Some(&branch) = self.body.blocks[fork]
            .insts
            .last()
            .filter(|_| end_of_arm < join)
        else {
            return false;
        };
        self.body.operands(branch) == [condition]
            && self.body[branch].op == Op::Branch
            && self.latest(self.incoming(phi, fork)) == other
            && self.body.targets(branch)[1 - side] == join
            && self.flow.predecessors(self.body.targets(branch)[side]) == [fork]
            && self
                .flow
                .dominates(self.body.targets(branch)[side], end_of_arm)
    }

    fn select_of_bits(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        let ty = self.type_of(x);
        let Type::Int(..=64) = self.module.types[ty] else {
            return None;
        };
        match (self.unsigned(x)?, self.unsigned(y)?) {
            (1, 0) => Some(self.make_cast(CastOp::ZExt, condition, ty)),
            (0, 1) if ty == TypeId::I1 => Some(self.make_not(condition)),
            // a < 0 ? c : 0 = (a >> 31) & c, which needs no condition and merges with the logic around it
            (_, 0)
                if let Some((Op::ICmp(Slt), &[a, zero])) = self.definition(condition)
                    && zero == y
                    && self.bits(a) == self.context.costs.word_bits =>
            {
                let sign =
                    self.make_with(BinaryOp::AShr, a, (self.bits(a) - 1).into(), Flags::empty());
                Some(self.make_binary(BinaryOp::And, sign, x, Flags::empty()))
            }
            _ => None,
        }
    }

    fn select_by_comparison(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        let (Op::ICmp(predicate), &[a, b]) = self.definition(condition)? else {
            return None;
        };
        let predicate = match () {
            () if self.type_of(a) != self.type_of(x) => {
                return self.select_before_truncation(condition, [a, b], x, y);
            }
            () if (x, y) == (a, b) => predicate,
            () if (x, y) == (b, a) => predicate.inverse(),
            () if x == a && self.is_same_bound(predicate, b, y) => predicate,
            () if y == a && self.is_same_bound(predicate.inverse(), b, x) => predicate.inverse(),
            () => {
                return (self.absolute_value(predicate, [a, b], x, y))
                    .or_else(|| self.distance_between(predicate, [a, b], x, y));
            }
        };
        // By now it is `a predicate other ? a : other`.
        let other = if x == a { y } else { x };
        let extreme = match predicate {
            Eq => return Some(other),
            Ne => return Some(a),
            Slt | Sle => Intrinsic::SMin,
            Sgt | Sge => Intrinsic::SMax,
            Ult | Ule => Intrinsic::UMin,
            Ugt | Uge => Intrinsic::UMax,
        };
        Some(self.make(
            Op::Intrinsic(extreme),
            self.type_of(a),
            &[a, other],
            Flags::empty(),
        ))
    }

    /// C compares a `short` as an `int`. Choosing among what was compared gives a minimum or a maximum.
    fn select_before_truncation(
        &mut self,
        condition: Value,
        [a, b]: [Value; 2],
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let [if_true, if_false] = [[a, b], [b, a]]
            .into_iter()
            .find(|&[first, second]| self.is_low_part(x, first) && self.is_low_part(y, second))?;
        let wide = self.make_select(condition, if_true, if_false);
        Some(self.make_cast(CastOp::Trunc, wide, self.type_of(x)))
    }

    fn is_low_part(&self, narrow: Value, wide: Value) -> bool {
        let is_word = self
            .word_width(wide)
            .is_some_and(|bits| bits <= self.context.costs.word_bits);
        if !is_word || self.address_space(wide).is_some() || self.bits(narrow) >= self.bits(wide) {
            return false;
        }
        match (self.unsigned(narrow), self.unsigned(wide)) {
            (Some(part), Some(whole)) => part == whole & self.value_type(narrow).element_mask(),
            _ => {
                matches!(self.as_cast(wide), Some((CastOp::ZExt | CastOp::SExt, source)) if source == narrow)
                    || self.as_cast(narrow) == Some((CastOp::Trunc, wide))
            }
        }
    }

    /// Whether comparing with `bound` differs from comparing with `limit` only at `limit` itself, as `> -1` and `> 0` do.
    fn is_same_bound(&self, predicate: IntPredicate, bound: Value, limit: Value) -> bool {
        let number = |value| {
            self.unsigned(value)
                .and(self.facts(value))
                .map(|facts| facts.range(predicate.is_signed()).0)
        };
        let step = match predicate.unsigned() {
            Ugt | Ule => 1,
            Ult | Uge => -1,
            _ => return false,
        };
        number(bound).is_some_and(|bound| Some(bound + step) == number(limit))
    }

    /// `a > b ? a - b : b - a` is the maximum less the minimum.
    fn distance_between(
        &mut self,
        predicate: IntPredicate,
        [a, b]: [Value; 2],
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (larger, smaller) = match predicate.unsigned() {
            Ugt | Uge => (a, b),
            Ult | Ule => (b, a),
            _ => return None,
        };
        let is_difference = |value, ends| {
            self.as_binary(value, BinaryOp::Sub) == Some(ends) && self.has_one_use(value)
        };
        // A wide minimum is a comparison and selects again.
        if self.bits(a) > self.context.costs.word_bits
            || !is_difference(x, (larger, smaller))
            || !is_difference(y, (smaller, larger))
        {
            return None;
        }
        let extremes = match predicate.is_signed() {
            true => [Intrinsic::SMax, Intrinsic::SMin],
            false => [Intrinsic::UMax, Intrinsic::UMin],
        };
        let [max, min] = extremes.map(|extreme| {
            self.make(
                Op::Intrinsic(extreme),
                self.type_of(a),
                &[a, b],
                Flags::empty(),
            )
        });
        Some(self.make_binary(BinaryOp::Sub, max, min, Flags::empty()))
    }

    /// `a < 0 ? -a : a`
    fn absolute_value(
        &mut self,
        predicate: IntPredicate,
        [a, b]: [Value; 2],
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (if_negative, otherwise) = match (predicate, self.signed_splat(b)?) {
            (Slt | Sle, 0) => (x, y),
            (Sgt | Sge, 0) | (Sgt, -1) => (y, x),
            _ => return None,
        };
        (otherwise == a && self.as_integer_negation(if_negative) == Some(a)).then(|| {
            let is_least_poison = self.int(TypeId::I1, 0);
            self.make(
                Op::Intrinsic(Intrinsic::Abs),
                self.type_of(a),
                &[a, is_least_poison],
                Flags::empty(),
            )
        })
    }
}
