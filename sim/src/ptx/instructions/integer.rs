//! Integer arithmetic, logic and bit fields.

use super::{Decoded, Decoder};
use crate::ptx::program::Operation;
use crate::ptx::types::Type;

/// What division by zero gives. PTX leaves it unspecified, but it does not trap.
const DIVIDED_BY_ZERO: u64 = u64::MAX;

pub(super) fn arithmetic(decoder: &mut Decoder) -> Decoded {
    let ty = decoder.value_type()?;
    if !ty.is_integer() {
        return Err(decoder.unsupported());
    }
    let (opcode, number) = (decoder.opcode, move |value| ty.number(value));
    match opcode {
        "add" | "sub" if decoder.flag("cc") => with_carry(decoder, ty, true),
        "addc" | "subc" | "madc" => {
            let sets_carry = decoder.flag("cc");
            with_carry(decoder, ty, sets_carry)
        }
        "mad" if decoder.flag("cc") => with_carry(decoder, ty, true),
        "add" if decoder.flag("sat") => decoder.lanewise(ty, move |[a, b]| {
            ty.element().saturate(number(a) + number(b))
        }),
        "sub" if decoder.flag("sat") => decoder.lanewise(ty, move |[a, b]| {
            ty.element().saturate(number(a) - number(b))
        }),
        "add" => decoder.lanewise(ty, |[a, b]| a.wrapping_add(b)),
        "sub" => decoder.lanewise(ty, |[a, b]| a.wrapping_sub(b)),
        "div" => decoder.lanewise(ty, move |[a, b]| {
            number(a)
                .checked_div(number(b))
                .map_or(DIVIDED_BY_ZERO, |it| it as u64)
        }),
        "rem" => decoder.lanewise(ty, move |[a, b]| {
            number(a)
                .checked_rem(number(b))
                .map_or(DIVIDED_BY_ZERO, |it| it as u64)
        }),
        "abs" => decoder.lanewise(ty, move |[a]| number(a).unsigned_abs() as u64),
        "neg" => decoder.lanewise(ty, |[a]| a.wrapping_neg()),
        "sad" => decoder.lanewise(ty, move |[a, b, c]| {
            c.wrapping_add(number(a).abs_diff(number(b)) as u64)
        }),
        "min" | "max" => {
            let pick = if decoder.opcode == "min" {
                i128::min
            } else {
                i128::max
            };
            let floor = if decoder.flag("relu") { 0 } else { i128::MIN };
            decoder.lanewise(ty, move |[a, b]| {
                pick(number(a), number(b)).max(floor) as u64
            })
        }
        _ => multiply(decoder, ty),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Part {
    Lo,
    Hi,
    Wide,
}

fn product(ty: Type, part: Part, a: u64, b: u64) -> u64 {
    match part {
        Part::Hi => (ty.number(a).wrapping_mul(ty.number(b)) >> ty.bits) as u64,
        Part::Lo | Part::Wide => a.wrapping_mul(b),
    }
}

fn multiply(decoder: &mut Decoder, ty: Type) -> Decoded {
    let part = decoder.required()?;
    let result = match part {
        Part::Wide if ty.bits > 32 => return Err(decoder.unsupported()),
        Part::Wide => ty.with_bits(ty.bits * 2),
        _ => ty,
    };
    let is_24_bit = decoder.opcode.ends_with("24");
    let multiply = move |a, b| {
        if !is_24_bit {
            return product(ty, part, a, b);
        }
        let [a, b] = [a, b].map(|factor| ty.with_bits(24).extend(factor));
        a.wrapping_mul(b) >> if part == Part::Hi { 16 } else { 0 }
    };
    let saturates = decoder.flag("sat");
    match decoder.opcode {
        "mul" if part != Part::Hi => decoder.compute(result, [ty, ty], |[a, b]| a.wrapping_mul(b)),
        "mad" if part != Part::Hi && !saturates => {
            decoder.compute(result, [ty, ty, result], |[a, b, c]| {
                a.wrapping_mul(b).wrapping_add(c)
            })
        }
        "mul" | "mul24" => decoder.compute(result, [ty, ty], move |[a, b]| multiply(a, b)),
        _ if saturates => decoder.compute(ty, [ty; 3], move |[a, b, c]| {
            ty.saturate(ty.number(ty.extend(multiply(a, b))) + ty.number(c))
        }),
        _ => decoder.compute(result, [ty, ty, result], move |[a, b, c]| {
            multiply(a, b).wrapping_add(c)
        }),
    }
}

/// As in the hardware, subtraction adds the complement, so after it the flag means "no borrow".
fn with_carry(decoder: &mut Decoder, ty: Type, sets_carry: bool) -> Decoded {
    let (subtracts, uses_carry) = (
        decoder.opcode.starts_with("sub"),
        decoder.opcode.ends_with('c'),
    );
    let part = if decoder.opcode.starts_with("mad") {
        Some(decoder.required()?)
    } else {
        None
    };
    let (destination, sources) =
        decoder.result_and_sources(ty, &[ty; 3][..2 + usize::from(part.is_some())])?;
    Ok(Operation::effect(move |thread, context| {
        let [a, b] = [0, 1].map(|index| thread.read(&sources[index], context));
        let (left, right) = match part {
            Some(part) => (product(ty, part, a, b), thread.read(&sources[2], context)),
            None => (a, if subtracts { !b } else { b }),
        };
        let carry = if uses_carry { thread.carry } else { subtracts };
        let sum =
            u128::from(ty.truncate(left)) + u128::from(ty.truncate(right)) + u128::from(carry);
        if sets_carry {
            thread.carry = sum >> ty.bits != 0;
        }
        thread.write(&destination, sum as u64);
        Ok(())
    }))
}

pub(super) fn dot_product(decoder: &mut Decoder) -> Decoded {
    let (a_type, b_type) = (decoder.value_type()?, decoder.value_type()?.with_bits(8));
    let (count, first) = match decoder.opcode {
        "dp4a" => (4, 0),
        _ => (
            2,
            if decoder.required::<Part>()? == Part::Hi {
                2
            } else {
                0
            },
        ),
    };
    let a_type = a_type.with_bits(32 / count as u8);
    decoder.compute(Type::B32, [Type::B32; 3], move |[a, b, c]| {
        (0..count)
            .map(|index| {
                a_type
                    .lane(a, index)
                    .wrapping_mul(b_type.lane(b, first + index))
            })
            .fold(c, u64::wrapping_add)
    })
}

pub(super) fn logic(decoder: &mut Decoder) -> Decoded {
    let ty = decoder.value_type()?;
    match decoder.opcode {
        "and" => decoder.compute(ty, [ty; 2], |[a, b]| a & b),
        "or" => decoder.compute(ty, [ty; 2], |[a, b]| a | b),
        "xor" => decoder.compute(ty, [ty; 2], |[a, b]| a ^ b),
        "not" => decoder.compute(ty, [ty], |[a]| !a),
        "cnot" => decoder.compute(ty, [ty], |[a]| (a == 0).into()),
        "shl" => decoder.compute(ty, [ty, Type::B32], |[a, amount]| {
            a.unbounded_shl(amount as u32)
        }),
        "shr" => decoder.compute(ty, [ty, Type::B32], move |[a, amount]| {
            (ty.number(a) >> amount.min(64)) as u64
        }),
        "shf" => {
            let (is_left, limit) = (
                decoder.take_one_of(&["l", "r"]) == Some("l"),
                decoder.required::<Limit>()?,
            );
            decoder.compute(Type::B32, [Type::B32; 3], move |[low, high, amount]| {
                (high << 32 | low)
                    >> if is_left {
                        32 - limit.apply(amount)
                    } else {
                        limit.apply(amount)
                    }
            })
        }
        _ if decoder.operands_left() != 5 => Err(decoder.unsupported()),
        _ => decoder.compute(ty, [ty; 4], |[a, b, c, table]| {
            let term = |row: u64, input: u64, bit: u64| if row & bit != 0 { input } else { !input };
            let rows = (0..8).filter(|row| table >> row & 1 == 1);
            rows.fold(0, |result, row| {
                result | (term(row, a, 4) & term(row, b, 2) & term(row, c, 1))
            })
        }),
    }
}

/// How a bit count past 32 is treated.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Limit {
    Clamp,
    Wrap,
}

impl Limit {
    pub(super) fn apply(self, count: u64) -> u64 {
        match self {
            Self::Clamp => count.min(32),
            Self::Wrap => count & 31,
        }
    }
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

pub(super) fn bit_field(decoder: &mut Decoder) -> Decoded {
    const COUNT: Type = Type::B32;
    const NOT_FOUND: u64 = u64::MAX;
    let ty = decoder.value_type()?;
    let width = u32::from(ty.bits);
    match decoder.opcode {
        "popc" => decoder.compute_rarely(COUNT, [ty], |[a]| a.count_ones().into()),
        "clz" => decoder.compute_rarely(COUNT, [ty], move |[a]| {
            (ty.truncate(a).leading_zeros() + width - 64).into()
        }),
        "brev" => decoder.compute_rarely(ty, [ty], move |[a]| a.reverse_bits() >> (64 - width)),
        "bfind" => {
            let as_shift = decoder.flag("shiftamt");
            decoder.compute_rarely(COUNT, [ty], move |[a]| {
                let highest = if ty.number(a) < 0 { !a } else { a }.checked_ilog2();
                highest.map_or(NOT_FOUND, |position| {
                    if as_shift {
                        width - 1 - position
                    } else {
                        position
                    }
                    .into()
                })
            })
        }
        // Bits past the top of the operand repeat its sign, as they do in an arithmetic shift.
        "bfe" => {
            decoder.compute_rarely(
                ty,
                [ty, COUNT, COUNT],
                move |[a, position, length]| match length & 0xff {
                    0 => 0,
                    length => ty
                        .with_bits(length.min(64) as u8)
                        .extend((ty.number(a) >> (position & 0xff).min(64)) as u64),
                },
            )
        }
        "bfi" => decoder.compute_rarely(
            ty,
            [ty, ty, COUNT, COUNT],
            |[field, base, position, length]| {
                let [field, mask] = [field, low_bits(length & 0xff)]
                    .map(|bits| bits.unbounded_shl(position as u32 & 0xff));
                (base & !mask) | (field & mask)
            },
        ),
        "bmsk" => {
            let limit: Limit = decoder.required()?;
            decoder.compute_rarely(ty, [COUNT; 2], move |[position, length]| {
                low_bits(limit.apply(length)) << limit.apply(position)
            })
        }
        "szext" => {
            let limit: Limit = decoder.required()?;
            decoder.compute_rarely(ty, [ty, COUNT], move |[a, length]| {
                match limit.apply(length) {
                    0 => 0,
                    length => ty.with_bits(length as u8).extend(a),
                }
            })
        }
        _ => decoder.compute_rarely(COUNT, [COUNT; 3], |[mask, base, offset]| {
            let (offset, is_set) = (offset as i32, |position: &u64| {
                *position < 32 && mask >> position & 1 == 1
            });
            let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
            match offset {
                0 => Some(base).filter(is_set),
                1.. => (base..32).filter(is_set).nth(skipped),
                _ => (0..=base.min(31)).rev().filter(is_set).nth(skipped),
            }
            .unwrap_or(NOT_FOUND)
        }),
    }
}
