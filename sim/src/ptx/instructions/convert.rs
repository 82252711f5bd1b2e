//! `cvt`.

use super::float::Finish;
use super::{Decoded, Decoder};
use crate::Fault;
use crate::float::{Format, Rounding};
use crate::ptx::types::{Kind, Type};

type Conversion = Box<dyn Fn(u64) -> u64 + Send + Sync>;

pub(super) fn convert(decoder: &mut Decoder) -> Decoded {
    let (to, from) = (decoder.value_type()?, decoder.value_type()?);
    if decoder.flag("pack") {
        return pack(decoder, to, from);
    }
    let (to_lane, from_lane) = (to.element(), from.element());
    let conversion = lane_conversion(decoder, to_lane, from_lane)?;
    let pair = move |high, low| to_lane.truncate(high) << to_lane.bits | to_lane.truncate(low);
    match (to.lanes, from.lanes) {
        (1, 1) => decoder.compute(to, [from], move |[a]| conversion(a)),
        (2, 1) => decoder.compute(to, [from; 2], move |[high, low]| {
            pair(conversion(high), conversion(low))
        }),
        (2, 2) => decoder.compute(to, [from], move |[a]| {
            pair(
                conversion(from_lane.lane(a, 1)),
                conversion(from_lane.lane(a, 0)),
            )
        }),
        _ => Err(decoder.unsupported()),
    }
}

fn lane_conversion(decoder: &mut Decoder, to: Type, from: Type) -> Result<Conversion, Fault> {
    let rounding = decoder.rounding("").unwrap_or_default();
    let to_integral = decoder.rounding("i");
    // Only single precision is ever flushed, and on the GPU not on its way to a half.
    let flush = decoder.flag("ftz") && to.kind != Kind::Float(Format::F16);
    let read = move |value| match from.kind {
        Kind::Float(format) => {
            format.to_f64(format.flush_if(flush && format == Format::F32, value))
        }
        Kind::Minifloat(format) => format.decode(value),
        _ => Format::F32.to_f64(value),
    };
    Ok(match to.kind {
        _ if to.is_integer() && from.is_integer() => match decoder.flag("sat") {
            true => Box::new(move |value| to.saturate(from.number(value))),
            false => Box::new(|value| value),
        },
        _ if to.is_integer() => {
            decoder.flag("sat");
            let rounding = to_integral.ok_or_else(|| {
                Fault::bad_input("a conversion to an integer needs .rni, .rzi, .rmi or .rpi")
            })?;
            let from_nan = if from.bits == 64 || to.bits == 64 {
                1 << (to.bits - 1)
            } else {
                0
            };
            Box::new(move |value| match read(value) {
                number if number.is_nan() => from_nan,
                number => to.saturate(Format::F64.to_signed(number.to_bits(), 128, rounding)),
            })
        }
        Kind::Float(format) => {
            let finish = Finish {
                flush: flush && format == Format::F32,
                ..Finish::decode(decoder, format)
            };
            let largest = format.infinity() - u64::from(decoder.flag("satfinite"));
            Box::new(move |value| {
                let rounded = match to_integral {
                    _ if from.is_integer() => format.round_signed(from.number(value), rounding),
                    Some(mode) => {
                        format.round_to_integral(format.round_f64(read(value), rounding), mode)
                    }
                    None => format.round_f64(read(value), rounding),
                };
                finish.apply(if format.is_infinite(rounded) {
                    format.copy_sign(largest, rounded)
                } else {
                    rounded
                })
            })
        }
        Kind::Minifloat(format)
            if decoder.flag("satfinite") && rounding == Rounding::NearestEven =>
        {
            let relu = decoder.flag("relu");
            Box::new(move |value| match read(value) {
                number if relu && number <= 0.0 => 0,
                number => format.encode(number),
            })
        }
        Kind::Tf32 if from == Type::F32 => {
            const DROPPED: u32 = 13;
            let format = Format::F32;
            let finish = Finish::decode(decoder, format);
            let largest = format.infinity() - (u64::from(decoder.flag("satfinite")) << DROPPED);
            Box::new(move |value| {
                let magnitude = (rounding.shift_right(format.abs(value).into(), DROPPED, false)
                    as u64)
                    << DROPPED;
                // `.rna` is done on the bits, which loses a NaN that has only the dropped ones.
                let kept = if rounding == Rounding::NearestAway {
                    value >> DROPPED << DROPPED
                } else {
                    value
                };
                finish.apply(if format.is_nan(kept) {
                    value
                } else {
                    format.copy_sign(magnitude.min(largest), value)
                })
            })
        }
        _ => return Err(decoder.unsupported()),
    })
}

/// Saturates two integers into the low bits, and fills the rest from a third operand.
fn pack(decoder: &mut Decoder, to: Type, from: Type) -> Decoded {
    if !decoder.flag("sat") || to.bits > 16 {
        return Err(decoder.unsupported());
    }
    let narrow = move |value| to.truncate(to.saturate(from.number(value)));
    let pair = move |high, low| narrow(high) << to.bits | narrow(low);
    if decoder.flag("b32") {
        decoder.compute(
            Type::B32,
            [from, from, Type::B32],
            move |[high, low, rest]| rest << (2 * to.bits) | pair(high, low),
        )
    } else {
        decoder.compute(Type::B32, [from; 2], move |[high, low]| pair(high, low))
    }
}
