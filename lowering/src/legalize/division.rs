//! Integer division: by constants with a multiplication (Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication", 1994), and otherwise in terms of the unsigned quotient.

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, NodeId, Op, sign_extend};
use warpwave_core::ir::{Flags, IntPredicate};
use warpwave_core::target::Request;

use crate::builder::DagBuilder;
use crate::decision::Step;

/// The smallest `shift`, with its multiplier, such that `n * multiplier >> (bits + shift)` is `n / divisor` for every
/// `n` up to `largest`. The multiplier may need one bit more than `bits`.
fn magic(divisor: u64, largest: u64, bits: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidate = |shift: u32| {
        let power = 1u128 << (bits + shift);
        let multiplier = power.div_ceil(divisor);
        ((multiplier * divisor - power) * u128::from(largest) < power)
            .then_some((multiplier, shift))
    };
    (0..bits)
        .find_map(candidate)
        .expect("a shift of log2(divisor), rounded up, always serves")
}

impl DagBuilder<'_> {
    /// A division that needs no divider, or only a narrower one.
    pub(super) fn simplify_division(&mut self, request: Request<'_>) -> Option<NodeId> {
        let Request {
            op: op @ (Op::SDiv | Op::UDiv | Op::SRem | Op::URem),
            ty,
            operands: &[x, y],
            flags,
        } = request
        else {
            return None;
        };
        if ty.is_vector() || !matches!(ty.bits(), 16 | 32 | 64) {
            return None;
        }
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let divisor = self.dag.constant(y);
        // One bit is spared, so that the most negative number divided by -1 still fits.
        let width = |id: NodeId| {
            if is_signed {
                self.dag.signed_width(id) + 1
            } else {
                self.dag.unsigned_width(id)
            }
        };
        if ty.bits() == 64 && width(x).max(width(y)) <= 32 || ty.bits() == 16 && divisor.is_some() {
            let extend = if is_signed {
                Op::SignExtend
            } else {
                Op::ZeroExtend
            };
            let operands = [x, y].map(|operand| self.resize(extend, operand, ValueType::I32));
            let result = self.node_with(op, ValueType::I32, &operands, flags);
            return Some(self.resize(extend, result, ty));
        }
        let divisor = divisor?;
        if divisor == 0 {
            return Some(self.undef(ty));
        }
        self.record(op, ty, Step::DivisionByConstant);
        let quotient = match is_signed {
            true => self.signed_quotient(
                x,
                sign_extend(divisor, ty.bits()),
                flags.contains(Flags::EXACT),
            ),
            false => self.unsigned_quotient(x, divisor),
        };
        Some(if matches!(op, Op::SDiv | Op::UDiv) {
            quotient
        } else {
            self.remainder(x, y, quotient)
        })
    }

    fn remainder(&mut self, x: NodeId, y: NodeId, quotient: NodeId) -> NodeId {
        let whole = self.binary(Op::Mul, quotient, y);
        self.binary(Op::Sub, x, whole)
    }

    fn unsigned_quotient(&mut self, x: NodeId, divisor: u64) -> NodeId {
        let ty = self.type_of(x);
        if divisor.is_power_of_two() {
            return self.binary_constant(Op::Srl, x, divisor.trailing_zeros().into());
        } else if divisor & ty.sign_mask() != 0 {
            let reaches = self.compare_constant(IntPredicate::Uge, x, divisor as i64);
            return self.node(Op::ZeroExtend, ty, &[reaches]);
        }
        let (multiplier, shift) = magic(divisor, self.dag.possible_bits(x), ty.bits());
        let fits = multiplier >> ty.bits() == 0;
        if !fits && divisor.is_multiple_of(2) {
            let halved = self.binary_constant(Op::Srl, x, divisor.trailing_zeros().into());
            return self.unsigned_quotient(halved, divisor >> divisor.trailing_zeros());
        }
        let high = self.binary_constant(Op::MulHu, x, multiplier as i64);
        if fits {
            return self.binary_constant(Op::Srl, high, shift.into());
        }
        // (x + high) >> shift, without overflow
        let difference = self.binary(Op::Sub, x, high);
        let half = self.binary_constant(Op::Srl, difference, 1);
        let sum = self.binary(Op::Add, half, high);
        self.binary_constant(Op::Srl, sum, (shift - 1).into())
    }

    fn signed_quotient(&mut self, x: NodeId, divisor: i64, is_exact: bool) -> NodeId {
        let (ty, magnitude) = (self.type_of(x), divisor.unsigned_abs());
        let bits = i64::from(ty.bits());
        let quotient = if magnitude == 1 {
            x
        } else if magnitude.is_power_of_two() {
            // A negative number is first raised, so that it rounds towards zero.
            let (shift, sign) = (i64::from(magnitude.trailing_zeros()), self.sign_fill(x));
            let bias = self.binary_constant(Op::Srl, sign, bits - shift);
            let biased = if is_exact {
                x
            } else {
                self.binary(Op::Add, x, bias)
            };
            self.binary_constant(Op::Sra, biased, shift)
        } else {
            let largest = 1 << (self.dag.signed_width(x) - 1);
            let (multiplier, shift) = magic(magnitude, largest, ty.bits());
            let mut high = self.binary_constant(Op::MulHs, x, multiplier as i64);
            if multiplier as u64 & ty.sign_mask() != 0 {
                high = self.binary(Op::Add, high, x);
            }
            let (floor, is_negative) = (
                self.binary_constant(Op::Sra, high, shift.into()),
                self.binary_constant(Op::Srl, x, bits - 1),
            );
            self.binary(Op::Add, floor, is_negative)
        };
        if divisor < 0 {
            self.negate(quotient)
        } else {
            quotient
        }
    }

    pub(super) fn expand_division(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        match op {
            Op::SRem | Op::URem => {
                let quotient = self.binary(if op == Op::SRem { Op::SDiv } else { Op::UDiv }, x, y);
                self.remainder(x, y, quotient)
            }
            Op::SDiv => {
                let (x_magnitude, y_magnitude) = (self.unary(Op::Abs, x), self.unary(Op::Abs, y));
                let (quotient, signs) = (
                    self.binary(Op::UDiv, x_magnitude, y_magnitude),
                    self.binary(Op::Xor, x, y),
                );
                let sign = self.sign_fill(signs);
                self.apply_sign(quotient, sign)
            }
            _ => self.long_division(x, y),
        }
    }

    /// One quotient bit at a time, for a target with no divider at all.
    fn long_division(&mut self, x: NodeId, y: NodeId) -> NodeId {
        let ty = self.type_of(x);
        let (mut rest, mut quotient) = (x, self.constant(ty, 0));
        for bit in (0..self.dag.unsigned_width(x).into()).rev() {
            let top = self.binary_constant(Op::Srl, rest, bit);
            let (fits, step) = (
                self.compare(IntPredicate::Uge, top, y),
                self.binary_constant(Op::Shl, y, bit),
            );
            let reduced = self.binary(Op::Sub, rest, step);
            rest = self.select(fits, reduced, rest);
            let (doubled, digit) = (
                self.binary_constant(Op::Shl, quotient, 1),
                self.node(Op::ZeroExtend, ty, &[fits]),
            );
            quotient = self.binary(Op::Or, doubled, digit);
        }
        quotient
    }
}

#[cfg(test)]
mod tests {
    use super::magic;

    #[test]
    fn magic_numbers_divide_every_small_number() {
        for divisor in (3..128u64).filter(|divisor| !divisor.is_power_of_two()) {
            let (multiplier, shift) = magic(divisor, 255, 8);
            assert!(multiplier < 512);
            assert!(
                (0..=255).all(|n| (n * multiplier) >> (8 + shift) == n / u128::from(divisor)),
                "{divisor}"
            );
        }
    }
}
