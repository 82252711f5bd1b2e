//! The video instructions, without the selectors that pick part of an operand.

use super::compare::{accepted_outcomes, outcome_of};
use super::integer::Limit;
use super::memory::Update;
use super::{Decoded, Decoder};
use crate::ptx::types::{Kind, Type};

/// Splits `vadd4` into its operation and its number of lanes.
pub(super) fn split(opcode: &str) -> Option<(&str, u8)> {
    let (operation, lanes) = match opcode.as_bytes().last()? {
        digit @ (b'2' | b'4') => (&opcode[..opcode.len() - 1], digit - b'0'),
        _ => (opcode, 1),
    };
    let known = [
        "vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset",
    ];
    known.contains(&operation).then_some((operation, lanes))
}

pub(super) fn video(decoder: &mut Decoder) -> Decoded {
    let (name, lanes) = split(decoder.opcode).ok_or_else(|| decoder.unsupported())?;
    let result = if name == "vset" {
        Type::new(Kind::Unsigned, 32)
    } else {
        decoder.value_type()?
    };
    let [result, left, right] =
        [result, decoder.value_type()?, decoder.value_type()?].map(|it| it.with_bits(32 / lanes));
    let (limit, accepted) = (
        decoder.choice().unwrap_or(Limit::Clamp),
        decoder.take_with(accepted_outcomes).unwrap_or(0),
    );
    let operation: Box<dyn Fn(i128, i128) -> i128 + Send + Sync> = match name {
        "vadd" => Box::new(|a, b| a + b),
        "vsub" => Box::new(|a, b| a - b),
        "vavrg" => Box::new(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
        "vabsdiff" => Box::new(|a, b| (a - b).abs()),
        "vmin" => Box::new(i128::min),
        "vmax" => Box::new(i128::max),
        "vshl" => Box::new(move |a, b| a << limit.apply(b as u64)),
        "vshr" => Box::new(move |a, b| a >> limit.apply(b as u64)),
        _ => Box::new(move |a, b| (outcome_of(a.partial_cmp(&b)) & accepted != 0).into()),
    };
    let (saturates, secondary) = (decoder.flag("sat"), decoder.choice::<Update>());
    let evaluate = move |a, b, c| {
        let lane = |index| match operation(
            left.number(left.lane(a, index)),
            right.number(right.lane(b, index)),
        ) {
            number if saturates => result.saturate(number),
            number => number as u64,
        };
        let lanes = (0..usize::from(lanes)).map(lane);
        match secondary {
            Some(update) => lanes.fold(result.with_bits(32).extend(c), |sum, lane| {
                update.apply(result, false, sum, lane)
            }),
            None => lanes.rfold(0, |packed, lane| {
                packed << result.bits | result.truncate(lane)
            }),
        }
    };
    match decoder.operands_left() {
        3 => decoder.compute_rarely(Type::B32, [Type::B32; 2], move |[a, b]| evaluate(a, b, 0)),
        _ => decoder.compute_rarely(Type::B32, [Type::B32; 3], move |[a, b, c]| {
            evaluate(a, b, c)
        }),
    }
}
