//! The elementary functions of `f32`, from fused multiply-adds and the hardware's three base approximations.
//!
//! Without `afn` they keep OpenCL's full-profile bounds over the whole range, for any hardware that keeps the bounds
//! which [`Op::FExp2Flush`] and its kin state:
//!
//! | functions | units in the last place |
//! | --- | --- |
//! | `exp`, `exp2`, `exp10`, `log`, `log2`, `log10` | 3 |
//! | `sin`, `cos` | 4 |
//! | `tan`, `tanh` | 5 |
//! | `pow` | 16 |
//!
//! No step that must be exact adds to a plain product, since contraction, here or in ptxas, may fuse the two. Each
//! polynomial is a minimax fit for the function's relative error, with its lowest coefficient first.

mod circular;
mod exponential;
mod logarithm;

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use warpwave_core::dag::{Builder, NodeId, Op, Opcode};
use warpwave_core::ir::{Flags, FloatPredicate};
use warpwave_core::target::{Action, Request};
use warpwave_core::value_type::names::{F32, I32};

use crate::builder::DagBuilder;

/// Whether the `afn` form on `f32` is within the 2 units that OpenCL allows a 16-bit result.
pub(super) fn approximation_suits_16_bits(op: Op) -> bool {
    use Op::*;
    matches!(op, FExp | FExp2 | FExp10 | FLog | FLog2 | FLog10 | FTanh)
}

fn has_base_approximations(b: &DagBuilder<'_>) -> bool {
    [Opcode::FExp2Flush, Opcode::FLog2Flush, Opcode::FRcpFlush]
        .into_iter()
        .all(|opcode| b.tables.operation(opcode, F32) != Action::Expand)
}

/// An `f32` that will be rounded to `half`, where its subnormal numbers are zero anyway.
pub(super) fn exponential_for_half(b: &mut DagBuilder<'_>, op: Op, x: NodeId) -> Option<NodeId> {
    let log2_of_base = match op {
        _ if !has_base_approximations(b) => return None,
        Op::FExp2 => return Some(b.unary(Op::FExp2Flush, x)),
        Op::FExp => LOG2_E,
        Op::FExp10 => LOG2_10,
        _ => return None,
    };
    let factor = log2_of_base.node(b);
    let exponent = b.binary(Op::FMul, x, factor);
    Some(b.unary(Op::FExp2Flush, exponent))
}

/// `None` for another type than `f32`, and for a target without the base approximations.
pub(super) fn expand(b: &mut DagBuilder<'_>, request: Request<'_>) -> Option<NodeId> {
    if request.ty != F32 || !has_base_approximations(b) {
        return None;
    }
    let is_approximate = request.flags.contains(Flags::APPROXIMATE);
    let mut f = Formula { b, is_approximate };
    let x = request.operands[0];
    Some(match request.op {
        Op::FSin => f.sine(x),
        Op::FCos => f.cosine(x),
        Op::FTan => f.tangent(x),
        Op::FTanh => f.hyperbolic_tangent(x),
        Op::FExp => f.exponential(x, LOG2_E),
        Op::FExp2 => f.power_of_two(x, 1.0, 0.0),
        Op::FExp10 => f.exponential(x, LOG2_10),
        Op::FLog => f.logarithm(x, LN_2),
        Op::FLog2 => f.binary_logarithm(x),
        Op::FLog10 => f.logarithm(x, LOG10_2),
        Op::FPow => f.power(x, request.operands[1]),
        _ => return None,
    })
}

/// An `f32` operand: a node, or a number that is rounded to a constant.
trait Term: Copy {
    fn node(self, b: &mut DagBuilder<'_>) -> NodeId;
}

impl Term for NodeId {
    fn node(self, _: &mut DagBuilder<'_>) -> NodeId {
        self
    }
}

impl Term for f64 {
    fn node(self, b: &mut DagBuilder<'_>) -> NodeId {
        b.float_constant(F32, self)
    }
}

/// A positive constant as an `f32` and the rest. Both parts are positive, so an infinity times both is no NaN.
fn split(constant: f64) -> (f64, f64) {
    let nearest = constant as f32;
    let high = if f64::from(nearest) > constant {
        nearest.next_down()
    } else {
        nearest
    };
    (high.into(), constant - f64::from(high))
}

/// Writes arithmetic on `f32`.
struct Formula<'b, 'a> {
    b: &'b mut DagBuilder<'a>,
    /// Whether the function that is being expanded has `afn`.
    is_approximate: bool,
}

impl Formula<'_, '_> {
    fn unary(&mut self, op: Op, x: NodeId) -> NodeId {
        self.b.unary(op, x)
    }

    /// Another elementary function, as precise as this one must be.
    fn call(&mut self, op: Op, x: NodeId) -> NodeId {
        let mut flags = Flags::empty();
        flags.set(Flags::APPROXIMATE, self.is_approximate);
        self.b.node_with(op, F32, &[x], flags)
    }

    fn binary(&mut self, op: Op, x: impl Term, y: impl Term) -> NodeId {
        let operands = [x.node(self.b), y.node(self.b)];
        self.b.node(op, F32, &operands)
    }

    fn add(&mut self, x: impl Term, y: impl Term) -> NodeId {
        self.binary(Op::FAdd, x, y)
    }

    fn sub(&mut self, x: impl Term, y: impl Term) -> NodeId {
        self.binary(Op::FSub, x, y)
    }

    fn mul(&mut self, x: impl Term, y: impl Term) -> NodeId {
        self.binary(Op::FMul, x, y)
    }

    fn fma(&mut self, x: impl Term, y: impl Term, z: impl Term) -> NodeId {
        let operands = [x.node(self.b), y.node(self.b), z.node(self.b)];
        self.b.node(Op::Fma, F32, &operands)
    }

    fn compare(&mut self, predicate: FloatPredicate, x: NodeId, y: impl Term) -> NodeId {
        let y = y.node(self.b);
        self.b.compare_floats(predicate, x, y)
    }

    fn select(&mut self, condition: NodeId, if_true: impl Term, if_false: impl Term) -> NodeId {
        let [if_true, if_false] = [if_true.node(self.b), if_false.node(self.b)];
        self.b.select(condition, if_true, if_false)
    }

    fn bits(&mut self, x: NodeId) -> NodeId {
        self.b.bitcast(x, I32)
    }

    fn float(&mut self, bits: NodeId) -> NodeId {
        self.b.bitcast(bits, F32)
    }

    /// By Horner's rule.
    fn polynomial(&mut self, x: NodeId, coefficients: &[f64]) -> NodeId {
        let (highest, lower) = coefficients.split_last().expect("a polynomial has a term");
        let highest = highest.node(self.b);
        lower
            .iter()
            .rfold(highest, |sum, &coefficient| self.fma(sum, x, coefficient))
    }

    /// x + x³ p(x²)
    fn odd_series(&mut self, x: NodeId, coefficients: &[f64]) -> NodeId {
        let square = self.mul(x, x);
        let cube = self.mul(square, x);
        let tail = self.polynomial(square, coefficients);
        self.fma(cube, tail, x)
    }

    /// The sign bit of `x` alone, as an integer.
    fn sign_of(&mut self, x: NodeId) -> NodeId {
        let bits = self.bits(x);
        self.b.binary_constant(Op::And, bits, i32::MIN.into())
    }

    /// `x`, negated if the integer `sign` is the sign bit and not zero.
    fn flip(&mut self, x: NodeId, sign: NodeId) -> NodeId {
        let bits = self.bits(x);
        let flipped = self.b.binary(Op::Xor, bits, sign);
        self.float(flipped)
    }
}

/// A sum with this number is rounded to a whole one, which then lies in its low bits.
const ROUNDER: f64 = (3 << 22) as f64;
