//! Comparison and selection.

use std::cmp::Ordering;

use super::{Decoded, Decoder};
use crate::ptx::program::{Operation, Source};
use crate::ptx::types::{Kind, Type};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;
const UNSIGNED: u8 = 16;

/// The outcomes for which a comparison is true.
pub(super) fn accepted_outcomes(name: &str) -> Option<u8> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        "lo" => UNSIGNED | LESS,
        "ls" => UNSIGNED | LESS | EQUAL,
        "hi" => UNSIGNED | GREATER,
        "hs" => UNSIGNED | GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" => UNORDERED | accepted_outcomes(&name[..2])?,
        _ => return None,
    })
}

fn outcome(ty: Type, flush: bool, a: u64, b: u64) -> u8 {
    outcome_of(match ty.kind {
        Kind::Float(format) => format.compare(format.flush_if(flush, a), format.flush_if(flush, b)),
        Kind::Signed => Some((a as i64).cmp(&(b as i64))),
        _ => Some(a.cmp(&b)),
    })
}

pub(super) fn outcome_of(ordering: Option<Ordering>) -> u8 {
    match ordering {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    }
}

pub(super) fn set(decoder: &mut Decoder) -> Decoded {
    let accepted = decoder
        .take_with(accepted_outcomes)
        .ok_or_else(|| decoder.unsupported())?;
    let combiner = decoder.take_one_of(&["and", "or", "xor"]);
    let combine: fn(bool, bool) -> bool = match combiner {
        Some("and") => |a, b| a & b,
        Some("or") => |a, b| a | b,
        _ => |a, b| a ^ b,
    };
    let flush = decoder.flag("ftz");
    let result = if decoder.opcode == "set" {
        decoder.value_type()?
    } else {
        Type::PREDICATE
    };
    let mut ty = decoder.value_type()?;
    if accepted & UNSIGNED != 0 {
        ty.kind = Kind::Unsigned;
    }
    let [destination, second] = decoder.destination_and_predicate(result)?;
    let [a, b] = [decoder.source(ty)?, decoder.source(ty)?];
    let other = if combiner.is_some() {
        decoder.source(Type::PREDICATE)?
    } else {
        Source::constant(0)
    };
    let (element, truth) = (
        ty.element(),
        result.format().map_or(u64::MAX, |format| format.one()),
    );
    let holds = move |a, b| outcome(element, flush, a, b) & accepted != 0;
    if decoder.opcode == "setp"
        && ty.is_integer()
        && ty.lanes == 1
        && second.register == 0
        && combiner.is_none()
    {
        // Flipping the sign bit puts signed numbers in unsigned order.
        let flip = u64::from(ty.is_signed()) << 63;
        return Ok(Operation::compute(destination, [a, b], move |[a, b]| {
            let outcome = LESS << ((a ^ flip >= b ^ flip) as u8 + (a ^ flip > b ^ flip) as u8);
            (outcome & accepted != 0) as u64
        }));
    }
    if decoder.opcode == "set" || (ty.lanes == 1 && second.register == 0) {
        let function = move |[a, b, other]: [u64; 3]| {
            ty.map_lanes([a, b], |[a, b]| {
                if combine(holds(a, b), other != 0) {
                    truth
                } else {
                    0
                }
            })
        };
        return Ok(Operation::compute(destination, [a, b, other], function));
    }
    // The second predicate takes the upper lane of a pair, or else the opposite of the first.
    Ok(Operation::effect(move |thread, context| {
        let [a, b, other] = [a, b, other].map(|source| thread.read(&source, context));
        let lane = |index| holds(element.lane(a, index), element.lane(b, index));
        thread.write(&destination, combine(lane(0), other != 0).into());
        thread.write(
            &second,
            combine(if ty.lanes == 1 { !lane(0) } else { lane(1) }, other != 0).into(),
        );
        Ok(())
    }))
}

pub(super) fn select(decoder: &mut Decoder) -> Decoded {
    let ty = decoder.value_type()?;
    if decoder.opcode == "selp" {
        return decoder.compute(ty, [ty, ty, Type::PREDICATE], |[a, b, condition]| {
            if condition != 0 { a } else { b }
        });
    }
    let (selector, flush) = (decoder.value_type()?, decoder.flag("ftz"));
    decoder.compute(ty, [ty, ty, selector], move |[a, b, c]| {
        if outcome(selector, flush, c, 0) & (GREATER | EQUAL) != 0 {
            a
        } else {
            b
        }
    })
}
