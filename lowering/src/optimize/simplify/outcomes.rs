//! Logic on comparisons of the same two values is one comparison, as `a < b || a == b` and the tests of C++'s `<=>` are.
//!
//! Two values are equal, greater, less or unordered. A condition is the set of those outcomes in which it holds, with a
//! bit for each as [`FloatPredicate`] has, so logic on conditions is logic on those bits.

use std::cmp::Ordering::{Equal, Greater, Less};

use warpwave_core::ir::BinaryOp::{self, And, Or, Xor};
use warpwave_core::ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt};
use warpwave_core::ir::{Flags, FloatPredicate, Op, TypeId, Value};

use super::Simplifier;

const ALL: usize = FloatPredicate::True as usize;
const ORDERED: usize = FloatPredicate::Ord as usize;

fn outcomes_of(predicate: IntPredicate) -> usize {
    let bits = [
        (Equal, FloatPredicate::Oeq),
        (Greater, FloatPredicate::Ogt),
        (Less, FloatPredicate::Olt),
    ];
    bits.into_iter()
        .filter(|&(order, _)| predicate.admits(order))
        .map(|(_, bit)| bit as usize)
        .sum()
}

impl Simplifier<'_, '_> {
    pub(super) fn join_conditions(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        match op {
            _ if self.type_of(x) != TypeId::I1 => None,
            And if self.follows_from(x, y) => Some(y),
            And if self.follows_from(y, x) => Some(x),
            And => self.join_comparisons([x, y], |[x, y]| x & y),
            Or => self.join_comparisons([x, y], |[x, y]| x | y),
            Xor => self.join_comparisons([x, y], |[x, y]| x ^ y),
            _ => None,
        }
    }

    /// The one comparison that is `logic` of these scalar conditions. The first must be a comparison, and one more.
    pub(super) fn join_comparisons<const N: usize>(
        &mut self,
        conditions: [Value; N],
        logic: impl Fn([usize; N]) -> usize,
    ) -> Option<Value> {
        let (first @ (Op::ICmp(_) | Op::FCmp(_)), &[x, y]) = self.definition(conditions[0])? else {
            return None;
        };
        if self.type_of(conditions[0]) != TypeId::I1
            || conditions[1..]
                .iter()
                .all(|other| other.as_inst().is_none())
        {
            return None;
        }
        let (mut sets, mut is_signed) = ([0; N], None);
        for (set, condition) in sets.iter_mut().zip(conditions) {
            *set = match self.definition(condition) {
                None => ALL * self.unsigned(condition)? as usize,
                Some((op, &[a, b])) if [[a, b], [b, a]].contains(&[x, y]) => match op {
                    Op::FCmp(predicate) => {
                        (if a == x {
                            predicate
                        } else {
                            predicate.swapped()
                        }) as usize
                    }
                    Op::ICmp(predicate)
                        if predicate.is_equality()
                            || *is_signed.get_or_insert(predicate.is_signed())
                                == predicate.is_signed() =>
                    {
                        outcomes_of(if a == x {
                            predicate
                        } else {
                            predicate.swapped()
                        })
                    }
                    _ => return None,
                },
                _ => return None,
            };
        }
        let all = if matches!(first, Op::FCmp(_)) {
            ALL
        } else {
            ORDERED
        };
        let op = match (logic(sets) & all, first) {
            (set, _) if set == 0 || set == all => {
                return Some(self.int(TypeId::I1, (set == all).into()));
            }
            (set, Op::FCmp(_)) => Op::FCmp(FloatPredicate::of_outcomes(set)),
            (set, _) => {
                let signed = [Eq, Ne, Slt, Sle, Sgt, Sge]
                    .into_iter()
                    .find(|&predicate| outcomes_of(predicate) == set)?;
                Op::ICmp(if is_signed == Some(true) {
                    signed
                } else {
                    signed.unsigned()
                })
            }
        };
        Some(self.make(op, TypeId::I1, &[x, y], Flags::empty()))
    }
}
