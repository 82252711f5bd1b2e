//! Integer operations in terms of simpler ones of the same type.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Condition, NodeId, Op, Opcode};
use warpwave_core::ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use warpwave_core::target::{Action, Request};

use crate::builder::DagBuilder;

impl DagBuilder<'_> {
    /// An operation on an integer register whose row says Promote or Expand.
    pub(super) fn rewrite_integer(
        &mut self,
        request: Request<'_>,
        action: Action,
        key: ValueType,
    ) -> Option<NodeId> {
        if let Op::SignExtendInReg(_) = request.op {
            return self.expand_integer(request);
        } else if key == ValueType::I1
            && let Some(logic) = self.as_logic(request)
        {
            return Some(logic);
        }
        let is_narrow =
            key.bits() < 32 || action == Action::Promote && key != self.tables.widest_integer();
        // Shifts of a wide register cannot go by halves, since taking the halves is a shift.
        let goes_by_halves = key.bits() > 32 && !matches!(request.op, Op::Shl | Op::Srl | Op::Sra);
        let prefers_wider = action == Action::Promote
            || !matches!(request.op, Op::BSwap | Op::Abs | Op::USubSat | Op::Cttz);
        let first_choice = match () {
            () if is_narrow && prefers_wider => {
                self.promote_integer(request, self.tables.promoted(key))
            }
            () if goes_by_halves => self.expand_in_parts(request, key),
            () => None,
        };
        first_choice.or_else(|| self.expand_integer(request))
    }

    /// Arithmetic on one bit.
    fn as_logic(&mut self, request: Request<'_>) -> Option<NodeId> {
        Some(match (request.op, request.operands) {
            (Op::Add | Op::Sub | Op::SetCc(Condition::Int(Ne)), &[x, y]) => {
                self.binary(Op::Xor, x, y)
            }
            (Op::Mul | Op::UMin | Op::SMax, &[x, y]) => self.binary(Op::And, x, y),
            (Op::UMax | Op::SMin, &[x, y]) => self.binary(Op::Or, x, y),
            (Op::SetCc(Condition::Int(Eq)), &[x, y]) => {
                let differs = self.binary(Op::Xor, x, y);
                self.not(differs)
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                let inverse = self.not(condition);
                let (taken, other) = (
                    self.binary(Op::And, condition, if_true),
                    self.binary(Op::And, inverse, if_false),
                );
                self.binary(Op::Or, taken, other)
            }
            _ => return None,
        })
    }

    pub(super) fn expand_integer(&mut self, request: Request<'_>) -> Option<NodeId> {
        use Op::*;
        let Request {
            op, ty, operands, ..
        } = request;
        let (x, y, bits) = (
            operands[0],
            operands[operands.len() - 1],
            i64::from(ty.bits()),
        );
        Some(match op {
            SDiv | UDiv | SRem | URem => self.expand_division(op, x, y),
            SMin | SMax | UMin | UMax => {
                let predicate = [(SMin, Slt), (SMax, Sgt), (UMin, Ult)]
                    .iter()
                    .find(|row| row.0 == op)
                    .map_or(Ugt, |row| row.1);
                let takes_first = self.compare(predicate, x, y);
                self.select(takes_first, x, y)
            }
            Abs if self.tables.is_legal(Opcode::SMax, ty) => {
                let negated = self.negate(x);
                self.binary(SMax, x, negated)
            }
            Abs => {
                let sign = self.sign_fill(x);
                self.apply_sign(x, sign)
            }
            // x + min(y, ~x)
            UAddSat if self.tables.is_legal(Opcode::UMin, ty) => {
                let room = self.not(x);
                let step = self.binary(UMin, y, room);
                self.binary(Add, x, step)
            }
            UAddSat => {
                let (sum, limit) = (self.binary(Add, x, y), self.signed_constant(ty, -1));
                let has_wrapped = self.compare(Ult, sum, y);
                self.select(has_wrapped, limit, sum)
            }
            // max(x, y) - y
            USubSat => {
                let larger = self.binary(UMax, x, y);
                self.binary(Sub, larger, y)
            }
            SAddSat | SSubSat => {
                let wrapped = self.binary(if op == SAddSat { Add } else { Sub }, x, y);
                let (overflows, limit) = (
                    self.signed_overflow(op == SAddSat, x, y, wrapped),
                    self.signed_limit(x),
                );
                self.select(overflows, limit, wrapped)
            }
            // The unsigned product counts a negative factor 2^bits too high.
            MulHs => {
                let unsigned = self.binary(MulHu, x, y);
                [(x, y), (y, x)]
                    .into_iter()
                    .fold(unsigned, |high, (factor, other)| {
                        let sign = self.sign_fill(factor);
                        let excess = self.binary(And, sign, other);
                        self.binary(Sub, high, excess)
                    })
            }
            MulHu => self.multiply_high_by_digits(x, y),
            Rotl if self.tables.is_legal(Opcode::Rotr, ty) => {
                let opposite = self.negate(y);
                self.binary(Rotr, x, opposite)
            }
            Rotl | Rotr => self.node(if op == Rotl { Fshl } else { Fshr }, ty, &[x, x, y]),
            Fshl | Fshr => self.expand_funnel_shift(op, x, operands[1], y),
            Ctpop => self.count_ones(x),
            // Every bit below the highest one is set, and the rest are counted.
            Ctlz => {
                let smear = |value: NodeId, step: u32| {
                    let shifted = self.binary_constant(Srl, value, 1 << step);
                    self.binary(Or, value, shifted)
                };
                let smeared = (0..ty.bits().ilog2()).fold(x, smear);
                let leading = self.not(smeared);
                self.unary(Ctpop, leading)
            }
            Cttz if self.tables.is_legal(Opcode::BitReverse, ty)
                && self.tables.is_legal(Opcode::Ctlz, ty) =>
            {
                let reversed = self.unary(BitReverse, x);
                self.unary(Ctlz, reversed)
            }
            // ctpop(~x & (x - 1))
            Cttz => {
                let (inverse, below) = (self.not(x), self.binary_constant(Sub, x, 1));
                let trailing = self.binary(And, inverse, below);
                self.unary(Ctpop, trailing)
            }
            BSwap
                if ty == ValueType::I32
                    && self.tables.is_legal(Opcode::Shuffle, ValueType::V4I8) =>
            {
                let bytes = self.bitcast(x, ValueType::V4I8);
                let [three, two, one, zero] =
                    [3, 2, 1, 0].map(|lane| self.constant(ValueType::I32, lane));
                let swapped = self.node(
                    Shuffle,
                    ValueType::V4I8,
                    &[bytes, bytes, three, two, one, zero],
                );
                self.bitcast(swapped, ty)
            }
            BSwap => {
                (3..ty.bits().ilog2()).fold(x, |value, step| self.swap_groups(value, 1 << step))
            }
            BitReverse => {
                let bytes = if bits > 8 { self.unary(BSwap, x) } else { x };
                (0..3).fold(bytes, |value, step| self.swap_groups(value, 1 << step))
            }
            SignExtendInReg(from) => {
                let raised = self.binary_constant(Shl, x, bits - i64::from(from));
                self.binary_constant(Sra, raised, bits - i64::from(from))
            }
            BuildPair => {
                let (low, high) = (
                    self.node(ZeroExtend, ty, &[x]),
                    self.node(AnyExtend, ty, &[y]),
                );
                let high = self.binary_constant(Shl, high, bits / 2);
                self.binary(Or, low, high)
            }
            FpToSiSat | FpToUiSat => self.expand_saturating_conversion(request),
            FpToSi | FpToUi | SiToFp | UiToFp => return self.expand_wide_conversion(request),
            _ => return None,
        })
    }

    /// `value`, negated where `sign` is all ones.
    pub(super) fn apply_sign(&mut self, value: NodeId, sign: NodeId) -> NodeId {
        let flipped = self.binary(Op::Xor, value, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// Whether `wrapped`, the sum or the difference of `x` and `y`, overflowed as a signed number.
    pub(crate) fn signed_overflow(
        &mut self,
        is_addition: bool,
        x: NodeId,
        y: NodeId,
        wrapped: NodeId,
    ) -> NodeId {
        let fell = self.compare(Slt, wrapped, x);
        let should_fall = self.compare_constant(if is_addition { Slt } else { Sgt }, y, 0);
        self.binary(Op::Xor, fell, should_fall)
    }

    /// The signed number furthest from zero on `value`'s side.
    pub(crate) fn signed_limit(&mut self, value: NodeId) -> NodeId {
        let smallest = self.sign_bit(self.type_of(value));
        let (largest, sign) = (self.not(smallest), self.sign_fill(value));
        self.binary(Op::Xor, sign, largest)
    }

    /// From four products of half-width digits, none of which overflows.
    fn multiply_high_by_digits(&mut self, x: NodeId, y: NodeId) -> NodeId {
        let digit_bits = i64::from(self.type_of(x).bits() / 2);
        let digits = |b: &mut Self, value: NodeId| {
            (
                b.binary_constant(Op::And, value, (1 << digit_bits) - 1),
                b.binary_constant(Op::Srl, value, digit_bits),
            )
        };
        let multiply_add = |b: &mut Self, left: NodeId, right: NodeId, addend: NodeId| {
            let product = b.binary(Op::Mul, left, right);
            b.binary(Op::Add, product, addend)
        };
        let ((x_low, x_high), (y_low, y_high)) = (digits(self, x), digits(self, y));
        let lowest = self.binary(Op::Mul, x_low, y_low);
        let (_, carry) = digits(self, lowest);
        let first = multiply_add(self, x_high, y_low, carry);
        let (middle, first_carry) = digits(self, first);
        let second = multiply_add(self, x_low, y_high, middle);
        let (_, second_carry) = digits(self, second);
        let high = multiply_add(self, x_high, y_high, first_carry);
        self.binary(Op::Add, high, second_carry)
    }

    fn expand_funnel_shift(&mut self, op: Op, high: NodeId, low: NodeId, amount: NodeId) -> NodeId {
        let (ty, bits) = (self.type_of(high), i64::from(self.type_of(high).bits()));
        let amount = self.binary_constant(Op::URem, amount, bits);
        let has_right_form = op == Op::Fshl && self.tables.is_legal(Opcode::Fshr, ty);
        if let Some(amount) = self.dag.constant(amount) {
            if amount == 0 {
                return if op == Op::Fshl { high } else { low };
            }
            let right = if op == Op::Fshl {
                bits - amount as i64
            } else {
                amount as i64
            };
            if has_right_form {
                let right = self.constant(ValueType::I32, right as u64);
                return self.node(Op::Fshr, ty, &[high, low, right]);
            }
            let (high, low) = (
                self.binary_constant(Op::Shl, high, bits - right),
                self.binary_constant(Op::Srl, low, right),
            );
            return self.binary(Op::Or, high, low);
        }
        // The other operand moves by one and then by the rest, so that no amount reaches the width.
        let last = self.constant(ValueType::I32, bits as u64 - 1);
        let rest = self.binary(Op::Sub, last, amount);
        let (own, own_shift, other, other_shift) = if op == Op::Fshl {
            (high, Op::Shl, low, Op::Srl)
        } else {
            (low, Op::Srl, high, Op::Shl)
        };
        let (own, other) = (
            self.binary(own_shift, own, amount),
            self.binary_constant(other_shift, other, 1),
        );
        let other = self.binary(other_shift, other, rest);
        self.binary(Op::Or, own, other)
    }

    /// The low `group` bits of every `2 * group`.
    fn group_mask(group: u32) -> i64 {
        (u64::MAX / ((1 << group) + 1)) as i64
    }

    /// Exchanges neighbouring groups of bits.
    fn swap_groups(&mut self, value: NodeId, group: u32) -> NodeId {
        let (low, high) = self.split_groups(value, group);
        let raised = self.binary_constant(Op::Shl, low, group.into());
        self.binary(Op::Or, raised, high)
    }

    /// The even groups of bits, and the odd ones moved down onto them.
    fn split_groups(&mut self, value: NodeId, group: u32) -> (NodeId, NodeId) {
        let lowered = self.binary_constant(Op::Srl, value, group.into());
        [value, lowered]
            .map(|value| self.binary_constant(Op::And, value, Self::group_mask(group)))
            .into()
    }

    fn count_ones(&mut self, value: NodeId) -> NodeId {
        (0..self.type_of(value).bits().ilog2()).fold(value, |counts, step| {
            let (even, odd) = self.split_groups(counts, 1 << step);
            self.binary(Op::Add, even, odd)
        })
    }
}
