//! Every rule, against every value that its operands admit, at a width where all can be tried.

use strum::IntoEnumIterator;

use super::*;
use crate::ValueType;
use crate::dag::{Condition, Op};
use crate::evaluate::{compare, evaluate};
use crate::ir::Flags;

const WIDTH: u32 = 3;

fn values(facts: Facts) -> impl Iterator<Item = u64> + Clone {
    (0..1 << facts.width()).filter(move |&bits| facts.admits(bits))
}

/// Each pairing of a mask with a range.
fn all_facts(width: u32) -> Vec<Facts> {
    let (floor, ceiling) = Facts::unknown(width).signed_range();
    let mut all = Vec::new();
    for possible in 0..1 << width {
        for (min, max) in
            (floor..=ceiling).flat_map(|min| (min..=ceiling).map(move |max| (min, max)))
        {
            let facts = Facts::new(width, possible, min, max);
            let meets = |bits: &u64| {
                bits & !possible == 0 && (min..=max).contains(&sign_extend(*bits, width))
            };
            assert!((0..1 << width).filter(meets).all(|bits| facts.admits(bits)));
            if !all.contains(&facts) {
                all.push(facts);
            }
        }
    }
    all
}

fn for_all_pairs(mut check: impl FnMut(Facts, Facts)) {
    let all = all_facts(WIDTH);
    all.iter()
        .for_each(|&x| all.iter().for_each(|&y| check(x, y)));
}

fn value_pairs(x: Facts, y: Facts) -> impl Iterator<Item = (u64, u64)> {
    values(x).flat_map(move |left| values(y).map(move |right| (left, right)))
}

fn result(op: Op, width: u32, operands: [u64; 3]) -> u64 {
    evaluate(op, ValueType::int(width), ValueType::int(WIDTH), operands).unwrap()
}

/// The wrap flags that an operation on these numbers keeps.
fn kept_flags(op: Op, x: u64, y: u64) -> Flags {
    let exact = |x: i64, y: i64, amount: u64| match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        _ => x << amount,
    };
    let bits = result(op, WIDTH, [x, y, 0]);
    let signed = exact(sign_extend(x, WIDTH), sign_extend(y, WIDTH), y);
    let mut flags = Flags::empty();
    flags.set(Flags::NO_SIGNED_WRAP, signed == sign_extend(bits, WIDTH));
    flags.set(
        Flags::NO_UNSIGNED_WRAP,
        exact(x as i64, y as i64, y) == bits as i64,
    );
    flags
}

#[test]
fn arithmetic_holds_and_proves_only_true_flags() {
    for_all_pairs(|x, y| {
        for op in [Op::Add, Op::Sub, Op::Mul, Op::Shl] {
            for flags in (0..4).map(Flags::from_bits_retain) {
                let (facts, proven) = Facts::arithmetic(op, flags, x, y);
                for (left, right) in value_pairs(x, y) {
                    let kept = kept_flags(op, left, right);
                    let is_excused = facts.excludes_poison && !kept.contains(flags);
                    let holds = is_excused || facts.admits(result(op, WIDTH, [left, right, 0]));
                    assert!(
                        holds && kept.contains(proven),
                        "{op:?} {flags:?} {x:?} {y:?}"
                    );
                }
            }
        }
    });
}

#[test]
fn other_binary_operations_hold() {
    use Op::*;
    let comparisons = IntPredicate::iter().map(|predicate| (SetCc(Condition::Int(predicate)), 1));
    let alike = [
        And, Or, Xor, Srl, Sra, UDiv, URem, SDiv, SRem, MulHu, SMin, SMax, UMin, UMax, USubSat,
    ];
    let alike = alike.into_iter().map(|op| (op, WIDTH));
    for (op, width) in alike.chain(comparisons).chain([(BuildPair, 2 * WIDTH)]) {
        for_all_pairs(|x, y| {
            let facts = Facts::of(op, width, Flags::empty(), |index| [x, y][index]);
            let is_defined =
                |&(_, right): &(u64, u64)| right != 0 || !matches!(op, UDiv | URem | SDiv | SRem);
            for (left, right) in value_pairs(x, y).filter(is_defined) {
                assert!(
                    facts.admits(result(op, width, [left, right, 0])),
                    "{op:?} {x:?} {y:?}"
                );
            }
        });
    }
}

#[test]
fn unary_operations_hold() {
    use Op::*;
    let rows = [
        (ZeroExtend, 5),
        (SignExtend, 5),
        (AnyExtend, 5),
        (Truncate, 2),
        (Truncate, 1),
    ];
    let alike = [SignExtendInReg(2), Abs, Ctlz, Cttz, Ctpop].map(|op| (op, WIDTH));
    for (op, width) in rows.into_iter().chain(alike) {
        for x in all_facts(WIDTH) {
            let facts = Facts::of(op, width, Flags::empty(), |_| x);
            assert!(
                values(x).all(|bits| facts.admits(result(op, width, [bits, 0, 0]))),
                "{op:?} {x:?}"
            );
        }
    }
}

#[test]
fn conditions_keep_the_values_that_meet_them() {
    for_all_pairs(|x, y| {
        assert!(values(x).chain(values(y)).all(|bits| x.or(y).admits(bits)));
        assert!(
            values(x)
                .filter(|&bits| y.admits(bits))
                .all(|bits| x.and(y).admits(bits))
        );
        for predicate in IntPredicate::iter() {
            let facts = x.given(predicate, y);
            let mut meeting =
                value_pairs(x, y).filter(|&(left, right)| compare(predicate, WIDTH, left, right));
            assert!(
                meeting.all(|(left, _)| facts.admits(left)),
                "{predicate} {x:?} {y:?}"
            );
        }
    });
}

#[test]
fn the_ends_of_64_bits_do_not_overflow() {
    use Op::*;
    let ends = [0, 1, 63, i64::MAX as u64, 1 << 63, u64::MAX];
    let all: Vec<_> = ends
        .iter()
        .flat_map(|&x| ends.map(|y| Facts::constant(64, x).or(Facts::constant(64, y))))
        .collect();
    for op in [
        Add, Sub, Mul, Shl, And, Or, Srl, Sra, UDiv, URem, SRem, MulHu, UMin, Abs,
    ] {
        for (x, y) in all.iter().flat_map(|x| all.iter().map(move |y| (*x, *y))) {
            let facts = Facts::of(op, 64, Flags::empty(), |index| [x, y][index]);
            let operands = [x.min as u64, y.max as u64, 0];
            let is_defined = operands[1] != 0 && (operands[1] < 64 || !op.is_shift());
            let bits = evaluate(op, ValueType::I64, ValueType::I64, operands).unwrap();
            assert!(!is_defined || facts.admits(bits), "{op:?} {x:?} {y:?}");
        }
    }
}
