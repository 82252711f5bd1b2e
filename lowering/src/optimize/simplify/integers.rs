//! Identities of integer arithmetic. Results that are constant have been found by their facts already.

use warpwave_core::dag::{Op as Node, sign_extend};
use warpwave_core::facts::Facts;
use warpwave_core::ir::BinaryOp::{
    self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor,
};
use warpwave_core::ir::{
    CastOp, Constant, Flags, InstId, IntPredicate, Intrinsic, Op, Type, TypeId, Value,
};

use super::Simplifier;
use crate::optimize::induction::NO_WRAP;

const NONE: Flags = Flags::empty();
const NSW: Flags = Flags::NO_SIGNED_WRAP;
const NUW: Flags = Flags::NO_UNSIGNED_WRAP;

impl Simplifier<'_, '_> {
    pub(super) fn integer_binary(
        &mut self,
        inst: InstId,
        op: BinaryOp,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        if !matches!(self.module.types[self.body[inst].ty], Type::Int(..=64)) {
            return self.on_lanes(op, x, y);
        }
        let constant = self.signed(y);
        if let (Add, Some(step @ (1 | -1))) = (op, constant) {
            let proven = self.flags_of_step(x, step);
            self.body[inst].flags |= proven;
        }
        let flags = self.body[inst].flags;
        let simpler = match constant {
            Some(constant) => self
                .with_constant(op, x, constant, flags)
                .or_else(|| self.shorten_field(op, x, constant)),
            None => self
                .with_variable(op, x, y)
                .or_else(|| self.join_conditions(op, x, y))
                .or_else(|| self.join_zero_tests(op, x, y)),
        };
        simpler
            .or_else(|| self.step_from_neighbour(op, x, y, flags))
            .or_else(|| (op != Shl).then(|| self.step_from_neighbour(op, y, x, flags))?)
            .or_else(|| self.by_facts(op, x, y, flags))
            .or_else(|| (op == Or).then(|| self.as_reversal(inst))?)
            .or_else(|| self.as_rotation(op, x, y))
            .or_else(|| self.narrowed(inst, op, x, y))
    }

    /// The `a` and the `c` of a value that is `sext(a) + c`, and is written as an extension.
    fn as_extended_sum(&self, value: Value) -> Option<(Value, i64)> {
        let narrow = match self.as_cast(value)? {
            (CastOp::SExt, narrow) => narrow,
            (CastOp::ZExt, narrow) if self.is_non_negative(narrow) => narrow,
            _ => return None,
        };
        Some(match self.as_sum_with(narrow) {
            Some((a, c, flags)) if flags.contains(Flags::NO_SIGNED_WRAP) => (a, c),
            _ => (narrow, 0),
        })
    }

    /// For vectors and wide integers, which have no facts. The DAG applies its own identities to their parts.
    fn on_lanes(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let is_all_ones = self.signed_splat(y) == Some(-1);
        match (op, self.module.splat_bits(y)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul | UDiv, Some(1)) => Some(x),
            (And | Mul, Some(0)) => Some(y),
            (And, _) if is_all_ones || x == y => Some(x),
            (Or, _) if is_all_ones || x == y => Some(y),
            (Sub | Xor, _) if x == y => Some(self.int_like(x, 0)),
            (Xor, _) if is_all_ones && let Some(inverse) = self.as_inverse(x) => Some(inverse),
            _ if self.bits(x) > 64 => None,
            _ => self
                .logic_with_mask(op, x, y)
                .or_else(|| self.as_rotation(op, x, y)),
        }
    }

    /// `x op c`, with `c` sign-extended.
    fn with_constant(&mut self, op: BinaryOp, x: Value, c: i64, flags: Flags) -> Option<Value> {
        let ty = self.value_type(x);
        let (width, bits) = (ty.bits(), c as u64 & ty.element_mask());
        let log2 = bits
            .is_power_of_two()
            .then(|| i64::from(bits.trailing_zeros()));
        Some(match (op, log2) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _) if c == 0 => x,
            (Mul | UDiv, Some(0)) => x,
            (Shl | LShr | AShr, _) if bits >= width.into() => {
                self.editor.intern(self.editor.type_of(x), Constant::Poison)
            }
            (Or, _) if c == -1 => self.int_like(x, -1),
            (Sub, _) => {
                let kept = if bits == ty.sign_mask() {
                    NONE
                } else {
                    flags & NSW
                };
                self.make_with(Add, x, c.wrapping_neg(), kept)
            }
            (Mul | SDiv, _) if c == -1 => self.make_negation(x),
            (Mul, Some(amount)) => {
                self.make_with(Shl, x, amount, if c > 0 { flags } else { flags & NUW })
            }
            (UDiv, Some(amount)) => self.make_with(LShr, x, amount, flags),
            (SDiv, Some(amount)) if c == 1 || c > 0 && flags.contains(Flags::EXACT) => {
                self.make_with(AShr, x, amount, flags)
            }
            (URem, Some(_)) => self.make_with(And, x, c.wrapping_sub(1), NONE),
            (Add, _) => return self.add_constant(x, c, flags),
            (Or, _)
                if flags.contains(Flags::DISJOINT)
                    && let Some(sum) = self.add_constant(x, c, NO_WRAP) =>
            {
                sum
            }
            (Mul | Shl, _) => return self.scale(op, x, c, flags),
            (LShr | AShr, _) => {
                return self
                    .shift_right(op, x, c)
                    .or_else(|| self.count_of_ones(x, c));
            }
            (And, _) => return self.mask(x, c),
            // !(a < b) = a >= b
            (Xor, _)
                if width == 1
                    && self.has_one_use(x)
                    && let Some(inverse) = self.inverse_comparison(x) =>
            {
                inverse
            }
            (Or | Xor, _) => {
                let (rest, earlier) = self.as_binary_with(x, op)?;
                self.make_with(
                    op,
                    rest,
                    if op == Or { earlier | c } else { earlier ^ c },
                    NONE,
                )
            }
            _ => return None,
        })
    }

    fn make_negation(&mut self, x: Value) -> Value {
        let zero = self.int_like(x, 0);
        self.make_binary(Sub, zero, x, NONE)
    }

    pub(super) fn as_integer_negation(&self, value: Value) -> Option<Value> {
        self.as_binary(value, Sub)
            .filter(|&(zero, _)| self.module.splat_bits(zero) == Some(0))
            .map(|(_, x)| x)
    }

    /// `x + constant` and its wrap flags.
    pub(super) fn as_sum_with(&self, value: Value) -> Option<(Value, i64, Flags)> {
        let (x, constant, flags) = self.as_sum(value)?;
        Some((x, self.signed(constant)?, flags))
    }

    /// Whether a number is a signed one of this value's type.
    pub(super) fn fits_signed(&self, like: Value, number: i128) -> bool {
        i128::from(sign_extend(number as u64, self.bits(like))) == number
    }

    fn add_constant(&mut self, x: Value, c: i64, flags: Flags) -> Option<Value> {
        // (y + a) + c = y + (a + c)
        if let Some((y, a, inner)) = self.as_sum_with(x) {
            let mut kept = flags & inner;
            kept.set(
                NSW,
                kept.contains(NSW) && self.fits_signed(x, i128::from(a) + i128::from(c)),
            );
            return Some(self.make_with(Add, y, a.wrapping_add(c), kept));
        }
        // (a - y) + c = (a + c) - y
        let (a, y) = self.as_binary(x, Sub)?;
        let sum = self.signed(a)?.wrapping_add(c);
        let sum = self.int_like(x, sum);
        Some(self.make_binary(Sub, sum, y, NONE))
    }

    /// A product with a constant or a shift to the left: the other factor, the constant one, and the wrap flags.
    fn as_scaled(&self, op: BinaryOp, c: i64, like: Value, flags: Flags) -> Option<(i128, Flags)> {
        match op {
            Mul => Some((c.into(), flags & NO_WRAP)),
            _ => (0..self.bits(like).into())
                .contains(&c)
                .then(|| (1 << c, flags & NO_WRAP)),
        }
    }

    fn scale(&mut self, op: BinaryOp, x: Value, c: i64, flags: Flags) -> Option<Value> {
        // zext(condition) * c = condition ? c : 0
        if let Some((CastOp::ZExt, condition)) = self.as_cast(x)
            && self.type_of(condition) == TypeId::I1
            && self.has_one_use(x)
        {
            let (factor, _) = self.as_scaled(op, c, x, flags)?;
            let [if_true, if_false] = [factor as i64, 0].map(|number| self.int_like(x, number));
            return Some(self.make_select(condition, if_true, if_false));
        }
        let (Op::Binary(inner), &[y, earlier]) = self.definition(x)? else {
            return None;
        };
        let earlier = self.signed(earlier)?;
        match inner {
            // (y * a) * c = y * (a * c)
            Mul | Shl => {
                let (a, inner_flags) = self.as_scaled(inner, earlier, x, self.flags_of(x))?;
                let (c, flags) = self.as_scaled(op, c, x, flags)?;
                let mut kept = flags & inner_flags;
                kept.set(NSW, kept.contains(NSW) && self.fits_signed(x, a * c));
                Some(self.make_with(Mul, y, (a * c) as i64, kept))
            }
            // (y >> c) << c clears the low bits
            LShr | AShr if op == Shl && earlier == c && self.flags_of(x).contains(Flags::EXACT) => {
                Some(y)
            }
            AShr if op == Shl && earlier == c => Some(self.make_with(And, y, -1 << c, NONE)),
            _ => None,
        }
    }

    fn shift_right(&mut self, op: BinaryOp, x: Value, c: i64) -> Option<Value> {
        if let Some(side) = self.side_with_bits(x, !0 << c) {
            return Some(self.make_with(op, side, c, NONE));
        }
        let ty = self.value_type(x);
        let (Op::Binary(inner), &[y, earlier]) = self.definition(x)? else {
            return None;
        };
        let earlier = self
            .unsigned(earlier)
            .filter(|&earlier| earlier < ty.bits().into())? as i64;
        let is_lossless = self
            .flags_of(x)
            .contains(if op == LShr { NUW } else { NSW });
        match inner {
            _ if inner == op && earlier + c < ty.bits().into() => {
                Some(self.make_with(op, y, earlier + c, NONE))
            }
            Shl if is_lossless && earlier >= c => {
                Some(self.make_with(Shl, y, earlier - c, self.flags_of(x)))
            }
            Shl if is_lossless => Some(self.make_with(op, y, c - earlier, NONE)),
            _ => None,
        }
    }

    fn with_variable(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let other_of = |pair: Option<(Value, Value)>, one: Value| {
            let (left, right) = pair?;
            if left == one {
                Some(right)
            } else {
                (right == one).then_some(left)
            }
        };
        let addends = |value| self.as_sum(value).map(|(left, right, _)| (left, right));
        let minuend = |value, subtrahend| {
            self.as_binary(value, Sub)
                .filter(|pair| pair.1 == subtrahend)
                .map(|pair| pair.0)
        };
        match op {
            And | Or if x == y => Some(x),
            Sub | Xor if x == y => Some(self.int_like(x, 0)),
            Or | Add if let Some((word, mask)) = self.joined_fields(op, x, y) => {
                Some(self.make_with(And, word, mask as i64, NONE))
            }
            Add if let Some(dividend) = self.dividend_of(x, y).or(self.dividend_of(y, x)) => {
                Some(dividend)
            }
            // C's `(a < b) & (c < d)`
            And | Or | Xor if let Some([a, b]) = self.as_extended_conditions(x, y) => {
                let bit = self.make_binary(op, a, b, NONE);
                Some(self.make_cast(CastOp::ZExt, bit, self.type_of(x)))
            }
            Xor => other_of(self.as_binary(x, Xor), y).or(other_of(self.as_binary(y, Xor), x)),
            Add if let Some(whole) = minuend(x, y).or(minuend(y, x)) => Some(whole),
            Add if let Some(negated) = self.as_integer_negation(y) => {
                Some(self.make_binary(Sub, x, negated, NONE))
            }
            Add if let Some(negated) = self.as_integer_negation(x) => {
                Some(self.make_binary(Sub, y, negated, NONE))
            }
            Sub if let Some(rest) = other_of(addends(x), y) => Some(rest),
            Sub if let Some(rest) = other_of(addends(y), x) => Some(self.make_negation(rest)),
            Sub if let Some((_, rest)) = self.as_binary(y, Sub).filter(|pair| pair.0 == x) => {
                Some(rest)
            }
            Sub if let Some(negated) = self.as_integer_negation(y) => {
                Some(self.make_binary(Add, x, negated, NONE))
            }
            // (a + b) - (a + c) = b - c
            Sub if let (Some((a, b)), Some((other, c))) = (addends(x), addends(y))
                && a == other =>
            {
                Some(self.make_binary(Sub, b, c, NONE))
            }
            // x - (x & c) = x & ~c
            Sub if let Some((_, mask)) = self.as_binary_with(y, And).filter(|pair| pair.0 == x) => {
                Some(self.make_with(And, x, !mask, NONE))
            }
            // The length of Fortran's `a(i:i+3)`
            Sub if let (Some((a, b)), Some((other, c))) =
                (self.as_extended_sum(x), self.as_extended_sum(y))
                && a == other =>
            {
                Some(self.int_like(x, b.wrapping_sub(c)))
            }
            Sub => self.pointer_difference(x, y),
            UDiv | URem | SDiv | SRem => self.divide_by_one_bit(op, x, y),
            _ => None,
        }
    }

    fn by_facts(&mut self, op: BinaryOp, x: Value, y: Value, flags: Flags) -> Option<Value> {
        if !matches!(op, SDiv | SRem | AShr | URem | Xor) {
            return None;
        }
        let (left, right) = (self.facts_here(x)?, self.facts_here(y)?);
        let unsigned = match op {
            SDiv if left.is_non_negative() && right.is_non_negative() => UDiv,
            SRem if left.is_non_negative() && right.is_non_negative() => URem,
            AShr if left.is_non_negative() => LShr,
            URem if left.compare(IntPredicate::Ult, right) == Some(true) => return Some(x),
            // Sums are what addresses are made of.
            Xor if left.possible_bits() & right.possible_bits() == 0 => {
                return Some(self.make_binary(Or, x, y, NONE));
            }
            _ => return None,
        };
        Some(self.make_binary(unsigned, x, y, flags))
    }

    /// `(a << n) | (b >> (width - n))`
    fn as_rotation(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        if !matches!(op, Or | Add) {
            return None;
        }
        let halves = |high, low| Some((self.as_binary(high, Shl)?, self.as_binary(low, LShr)?));
        let ((high, up), (low, down)) = halves(x, y).or_else(|| halves(y, x))?;
        let width = u64::from(self.bits(x));
        let is_rest = |rest, amount| {
            self.as_binary(rest, Sub).is_some_and(|pair| {
                self.module.splat_bits(pair.0) == Some(width) && pair.1 == amount
            })
        };
        let masked = |amount| {
            self.as_binary(amount, And)
                .filter(|&(_, mask)| self.module.splat_bits(mask) == Some(width - 1))
                .map(|(amount, _)| amount)
        };
        // With both amounts masked, an amount of zero gives `a | b`.
        let is_masked_rest = |rest, amount| {
            let (from, negated) = masked(rest)
                .and_then(|rest| self.as_binary(rest, Sub))
                .unzip();
            let is_whole = from
                .and_then(|from| self.module.splat_bits(from))
                .is_some_and(|from| from.is_multiple_of(width));
            let is_same =
                negated.is_some() && (negated == masked(amount) || negated == Some(amount));
            is_whole && is_same && high == low && op == Or && width.is_power_of_two()
        };
        let (intrinsic, amount) = match (self.module.splat_bits(up), self.module.splat_bits(down)) {
            (Some(left), Some(right)) if left.checked_add(right) == Some(width) => {
                (Intrinsic::Fshl, up)
            }
            _ if is_rest(down, up) || is_masked_rest(down, up) => (Intrinsic::Fshl, up),
            _ if is_rest(up, down) || is_masked_rest(up, down) => (Intrinsic::Fshr, down),
            _ => return None,
        };
        // Narrower ones would only be taken apart again.
        let is_useful = width >= self.context.costs.word_bits.into()
            && (high == low || self.has_one_use(x) && self.has_one_use(y));
        is_useful.then(|| {
            self.make(
                Op::Intrinsic(intrinsic),
                self.type_of(x),
                &[high, low, amount],
                NONE,
            )
        })
    }

    pub(super) fn word_type(&mut self) -> TypeId {
        let bits = self.context.costs.word_bits;
        self.module.types.int(bits)
    }

    /// The extension that gives a value with these facts from its low word, if there is one.
    pub(super) fn extension_from_word(&self, facts: Facts) -> Option<CastOp> {
        let word = self.context.costs.word_bits;
        if facts.unsigned_width() <= word {
            Some(CastOp::ZExt)
        } else {
            (facts.signed_width() <= word).then_some(CastOp::SExt)
        }
    }

    /// Whether a value's low `bits` can be had for nothing.
    pub(super) fn is_extended(&self, value: Value, bits: u32) -> bool {
        let source = self
            .as_cast(value)
            .filter(|(op, _)| matches!(op, CastOp::ZExt | CastOp::SExt));
        self.unsigned(value).is_some()
            || source.is_some_and(|(_, narrow)| self.bits(narrow) <= bits)
    }

    /// Does wide arithmetic in a word, if the result fits one.
    fn narrowed(&mut self, inst: InstId, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let word = self.context.costs.word_bits;
        if self.bits(x) <= word {
            return None;
        }
        let extension = self.extension_from_word(self.facts(inst.into())?)?;
        let (left, right) = (self.facts_here(x)?, self.facts_here(y)?);
        let is_free = self.is_extended(x, word) && self.is_extended(y, word);
        let is_short_shift = right.unsigned_range().1 < word.into();
        let are_unsigned = left.unsigned_width().max(right.unsigned_width()) <= word;
        // The least number of a word, divided by -1, would overflow.
        let are_signed = left.signed_width().max(right.signed_width()) <= word
            && (right.is_non_negative() || left.signed_width() < word);
        let extension = match op {
            Add | Sub | Mul | And | Or | Xor if is_free => extension,
            Shl if is_free && is_short_shift => extension,
            LShr if is_free && is_short_shift && are_unsigned => CastOp::ZExt,
            AShr if is_free && is_short_shift && are_signed => CastOp::SExt,
            UDiv | URem if are_unsigned => CastOp::ZExt,
            UDiv | URem if left.unsigned_width() <= word => {
                return Some(self.divide_word(op, x, y));
            }
            SDiv | SRem if are_signed => CastOp::SExt,
            _ => return None,
        };
        let (wide, word) = (self.type_of(x), self.word_type());
        let [x, y] = [x, y].map(|operand| self.make_cast(CastOp::Trunc, operand, word));
        let narrow = self.make_binary(op, x, y, NONE);
        Some(self.make_cast(extension, narrow, wide))
    }

    /// A dividend that fits a word is less than any divisor that does not.
    fn divide_word(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        let (wide, word) = (self.type_of(x), self.word_type());
        let high = self.make_with(LShr, y, self.context.costs.word_bits.into(), NONE);
        let [x, low, high] = [x, y, high].map(|value| self.make_cast(CastOp::Trunc, value, word));
        let [zero, one] = [0, 1].map(|number| self.int(word, number));
        let fits = self.make_icmp(IntPredicate::Eq, high, zero);
        let divisor = self.make_select(fits, low, one);
        let narrow = self.make_binary(op, x, divisor, NONE);
        let result = self.make_select(fits, narrow, if op == UDiv { zero } else { x });
        self.make_cast(CastOp::ZExt, result, wide)
    }

    pub(super) fn integer_intrinsic(
        &mut self,
        inst: InstId,
        intrinsic: Intrinsic,
    ) -> Option<Value> {
        use Intrinsic::*;
        let x = *self.body.operands(inst).first()?;
        let left = self
            .facts_here(x)
            .filter(|_| self.address_space(x).is_none())?;
        let y = *self.body.operands(inst).get(1)?;
        let right = self.facts_here(y)?;
        let predicate = match intrinsic {
            Fshl | Fshr if self.unsigned(self.operand(inst, 2)) == Some(0) => {
                return Some(if intrinsic == Fshl { x } else { y });
            }
            Abs => return left.is_non_negative().then_some(x),
            // Once a variable is promoted, the range of its load would only hide what was stored.
            Range if matches!(self.definition(x), Some((Op::Select | Op::Phi, _))) => {
                return Some(x);
            }
            Range => return left.implies(self.stated_range(inst)?).then_some(x),
            SAddOverflow | UAddOverflow => {
                return self.without_overflow(inst, Add, Node::Add, intrinsic == SAddOverflow);
            }
            SSubOverflow | USubOverflow => {
                return self.without_overflow(inst, Sub, Node::Sub, intrinsic == SSubOverflow);
            }
            SMulOverflow | UMulOverflow => {
                return self.without_overflow(inst, Mul, Node::Mul, intrinsic == SMulOverflow);
            }
            SMin => IntPredicate::Sle,
            SMax => IntPredicate::Sge,
            UMin => IntPredicate::Ule,
            UMax => IntPredicate::Uge,
            _ => return None,
        };
        let picks = |first: Value, second: Value, facts: [Facts; 2]| {
            first == second
                || facts[0]
                    .compare(predicate, facts[1])
                    .or_else(|| self.implied(predicate, first, second))
                    == Some(true)
        };
        if picks(x, y, [left, right]) {
            return Some(x);
        } else if picks(y, x, [right, left]) {
            return Some(y);
        }
        let (narrow, extension) = self.compared_as_words(x, y)?;
        let intrinsic = match intrinsic {
            SMin if extension == CastOp::ZExt => UMin,
            SMax if extension == CastOp::ZExt => UMax,
            same => same,
        };
        let extreme = self.make(
            Op::Intrinsic(intrinsic),
            self.type_of(narrow[0]),
            &narrow,
            NONE,
        );
        Some(self.make_cast(extension, extreme, self.type_of(x)))
    }

    /// An operation with an overflow bit that the facts prove clear.
    fn without_overflow(
        &mut self,
        inst: InstId,
        op: BinaryOp,
        node: Node,
        is_signed: bool,
    ) -> Option<Value> {
        let (x, y) = (self.operand(inst, 0), self.operand(inst, 1));
        let (_, proven) = Facts::arithmetic(node, NONE, self.facts_here(x)?, self.facts_here(y)?);
        proven.contains(if is_signed { NSW } else { NUW }).then(|| {
            let (pair, result) = (
                self.editor.zero(self.editor.body[inst].ty),
                self.make_binary(op, x, y, NONE),
            );
            self.make_insertion(pair, result, &[0])
        })
    }
}
