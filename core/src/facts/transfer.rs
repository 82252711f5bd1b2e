//! The facts of an operation's result, from those of its operands.

use super::{Facts, low_bits, width_of};
use crate::dag::{Condition, Op, sign_extend};
use crate::ir::Flags;

impl Facts {
    /// Of an operation whose result has this width. `operand` gives each operand's, by its index.
    #[inline]
    pub fn of(op: Op, width: u32, flags: Flags, operand: impl Fn(usize) -> Facts) -> Facts {
        use Op::*;
        match op {
            Add | Sub | Mul | Shl => Facts::arithmetic(op, flags, operand(0), operand(1)).0,
            And | Or | Xor | Srl | Sra | UDiv | URem | SDiv | SRem | MulHu | SMin | SMax | UMin
            | UMax | USubSat | BuildPair => {
                let (x, y) = (operand(0), operand(1));
                binary(op, width, x, y).unless_poison(x.excludes_poison || y.excludes_poison)
            }
            ZeroExtend | SignExtend | AnyExtend | Truncate | SignExtendInReg(_) | Abs => {
                let x = operand(0);
                unary(op, width, x).unless_poison(x.excludes_poison)
            }
            Select => operand(1).or(operand(2)),
            Ctlz | Cttz | Ctpop => Facts::up_to(width, width.into()),
            SetCc(Condition::Int(predicate)) => {
                let (x, y) = (operand(0), operand(1));
                let outcome = x.compare(predicate, y);
                let known = outcome.map(|outcome| Facts::constant(1, outcome.into()));
                known.map_or(Facts::unknown(1), |known| {
                    known.unless_poison(x.excludes_poison || y.excludes_poison)
                })
            }
            _ => Facts::unknown(width),
        }
    }

    /// Of `Add`, `Sub`, `Mul` or `Shl`, with the wrap flags that the operands prove.
    ///
    /// The exact result is bounded twice, for signed and for unsigned operands. A bound that fits the width proves its
    /// flag. One that does not is cut to the width if the operation has the flag, and else wraps.
    pub fn arithmetic(op: Op, flags: Flags, x: Facts, y: Facts) -> (Facts, Flags) {
        let width = x.width();
        let mut facts = Facts::unknown(width).unless_poison(x.excludes_poison || y.excludes_poison);
        let (least_amount, most_amount) = y.unsigned_range();
        let possible = match op {
            Op::Add if x.possible & y.possible == 0 => x.possible | y.possible,
            Op::Add | Op::Sub => !low_bits((x.possible | y.possible).trailing_zeros()),
            Op::Mul => !low_bits(x.trailing_zeros() + y.trailing_zeros()),
            _ if most_amount >= width.into() => {
                return (facts.masked(!low_bits(x.trailing_zeros())), Flags::empty());
            }
            _ if least_amount == most_amount => x.possible << most_amount,
            _ => !low_bits(x.trailing_zeros() + least_amount as u32),
        };
        facts.possible &= possible;
        let anything = Facts::unknown(width);
        let is_anything = |operand: Facts| {
            (operand.possible, operand.min, operand.max)
                == (anything.possible, anything.min, anything.max)
        };
        if !flags.intersects(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP)
            && (is_anything(x) || !matches!(op, Op::Shl) && is_anything(y))
        {
            return (facts.masked(!0), Flags::empty());
        }
        let mut proven = Flags::empty();
        for (is_signed, flag) in [
            (true, Flags::NO_SIGNED_WRAP),
            (false, Flags::NO_UNSIGNED_WRAP),
        ] {
            let left = x.range(is_signed);
            let (mut least, mut most) = match op {
                Op::Add => (left.0 + y.range(is_signed).0, left.1 + y.range(is_signed).1),
                Op::Sub => (left.0 - y.range(is_signed).1, left.1 - y.range(is_signed).0),
                Op::Mul => product(left, y.range(is_signed)),
                _ => product(left, (1 << least_amount, 1 << most_amount)),
            };
            let (floor, ceiling) = Facts::unknown(width).range(is_signed);
            if floor <= least && most <= ceiling {
                proven |= flag;
            } else if flags.contains(flag) && least <= ceiling && floor <= most {
                (least, most) = (least.max(floor), most.min(ceiling));
                facts.excludes_poison = true;
            } else if matches!(op, Op::Mul | Op::Shl) {
                continue;
            }
            facts = facts.loosely_between(least, most);
            // Both readings of these numbers are the same.
            if is_signed && !proven.is_empty() && x.min >= 0 && y.min >= 0 && least >= 0 {
                proven |= Flags::NO_UNSIGNED_WRAP;
                break;
            }
        }
        (facts.masked(!0), proven)
    }
}

/// The bounds of a product, which saturate.
#[inline]
fn product(x: (i128, i128), y: (i128, i128)) -> (i128, i128) {
    if x.0 >= 0 && y.0 >= 0 {
        let times = |x: i128, y: i128| {
            (u128::from(x as u64) * u128::from(y as u64)).min(i128::MAX as u128) as i128
        };
        return (times(x.0, y.0), times(x.1, y.1));
    }
    let corners = [x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1];
    corners
        .into_iter()
        .fold((i128::MAX, i128::MIN), |(least, most), corner| {
            (least.min(corner), most.max(corner))
        })
}

fn binary(op: Op, width: u32, x: Facts, y: Facts) -> Facts {
    let unsigned = |least: u64, most: u64| Facts::between(width, least.into(), most.into());
    let bitwise =
        |possible| Facts::of_bits(width, possible, x.signed_width().max(y.signed_width()));
    let (least, most) = x.unsigned_range();
    let (other_least, other_most) = y.unsigned_range();
    // Of a shift. Hardware clamps or wraps an amount that is too large.
    let (fewest, farthest) = if other_most < width.into() {
        (other_least, other_most)
    } else {
        (0, 63)
    };
    match op {
        Op::And => bitwise(x.possible & y.possible).and(unsigned(0, most.min(other_most))),
        Op::Or | Op::Xor if x.possible & y.possible == 0 => Facts::new(
            width,
            x.possible | y.possible,
            x.min.saturating_add(y.min),
            x.max.saturating_add(y.max),
        ),
        Op::Or | Op::Xor => bitwise(x.possible | y.possible),
        Op::Srl if fewest == farthest => {
            unsigned(least >> fewest, most >> fewest).masked(x.possible >> fewest)
        }
        Op::Srl if other_most >= width.into() => unsigned(0, most),
        Op::Srl => unsigned(least >> farthest, most >> fewest),
        Op::Sra => {
            let exact = (sign_extend(x.possible, width) >> fewest) as u64;
            let min = (x.min >> fewest).min(x.min >> farthest);
            let max = (x.max >> fewest).max(x.max >> farthest);
            Facts::new(width, if fewest == farthest { exact } else { !0 }, min, max)
        }
        Op::UDiv => unsigned(least / other_most.max(1), most / other_least.max(1)),
        Op::URem => unsigned(0, most.min(other_most.saturating_sub(1)))
            .masked(!low_bits((x.possible | y.possible).trailing_zeros())),
        Op::SDiv if y.min > 0 => {
            let min = (x.min / y.min).min(x.min / y.max);
            Facts::new(width, !0, min, (x.max / y.min).max(x.max / y.max))
        }
        // A quotient is no larger than its dividend.
        Op::SDiv if x.signed_width() < width => {
            let largest = x.min.abs().max(x.max.abs());
            Facts::new(width, !0, -largest, largest)
        }
        Op::SRem => {
            let largest = y
                .min
                .unsigned_abs()
                .max(y.max.unsigned_abs())
                .saturating_sub(1) as i64;
            Facts::new(width, !0, x.min.clamp(-largest, 0), x.max.clamp(0, largest))
        }
        Op::MulHu => unsigned(
            0,
            ((u128::from(most) * u128::from(other_most)) >> width) as u64,
        ),
        Op::SMin => Facts::new(
            width,
            x.possible | y.possible,
            x.min.min(y.min),
            x.max.min(y.max),
        ),
        Op::SMax => Facts::new(
            width,
            x.possible | y.possible,
            x.min.max(y.min),
            x.max.max(y.max),
        ),
        Op::UMin => x
            .or(y)
            .and(unsigned(least.min(other_least), most.min(other_most))),
        Op::UMax => x
            .or(y)
            .and(unsigned(least.max(other_least), most.max(other_most))),
        Op::USubSat => unsigned(0, most.saturating_sub(other_least)),
        Op::BuildPair => Facts::unknown(width).masked(x.possible | y.possible << x.width),
        _ => Facts::unknown(width),
    }
}

fn unary(op: Op, width: u32, x: Facts) -> Facts {
    match op {
        Op::ZeroExtend => {
            let (least, most) = x.unsigned_range();
            Facts::new(width, x.possible, least as i64, most as i64)
        }
        Op::SignExtend => Facts::new(
            width,
            sign_extend(x.possible, x.width()) as u64,
            x.min,
            x.max,
        ),
        Op::AnyExtend => Facts::unknown(width).masked(x.possible | !low_bits(x.width())),
        Op::Truncate => Facts::between(width, x.min.into(), x.max.into()).masked(x.possible),
        Op::SignExtendInReg(from) => unary(Op::SignExtend, width, unary(Op::Truncate, from, x)),
        _ => {
            let largest = x.min.unsigned_abs().max(x.max.unsigned_abs());
            Facts::up_to(width, largest)
                .masked(low_bits(width_of(largest)) & !low_bits(x.trailing_zeros()))
        }
    }
}
