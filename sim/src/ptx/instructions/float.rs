//! Floating-point arithmetic. An approximate instruction gives the nearest value, which is within every error bound.

use super::{Decoded, Decoder};
use crate::float::{Format, Rounding};
use crate::ptx::types::Type;

/// What happens to a result after rounding.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub format: Format,
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
}

impl Finish {
    pub(super) fn decode(decoder: &mut Decoder, format: Format) -> Self {
        Self {
            format,
            flush: decoder.flag("ftz"),
            saturate: decoder.flag("sat"),
            relu: decoder.flag("relu"),
        }
    }

    #[inline]
    pub(super) fn apply(self, value: u64) -> u64 {
        let format = self.format;
        match format.flush_if(self.flush, value) {
            value if format.is_nan(value) => {
                if self.saturate {
                    0
                } else {
                    canonical_nan(format)
                }
            }
            value if format.is_negative(value) && (self.saturate || self.relu) => 0,
            value if self.saturate => value.min(format.one()),
            value => value,
        }
    }
}

pub(super) fn canonical_nan(format: Format) -> u64 {
    if format == Format::F64 {
        format.nan()
    } else {
        format.sign_bit() - 1
    }
}

/// An instruction that flushes its inputs as it does its result.
fn operation<const N: usize>(
    decoder: &mut Decoder,
    (ty, format): (Type, Format),
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Decoded {
    let finish = Finish::decode(decoder, format);
    let lane = move |values: [u64; N]| {
        finish.apply(function(
            values.map(|value| format.flush_if(finish.flush, value)),
        ))
    };
    decoder.compute_rarely(ty, [ty; N], move |values| ty.map_lanes(values, &lane))
}

/// Single precision with no modifier is the host's own arithmetic.
fn plain_single<const N: usize>(
    decoder: &mut Decoder,
    function: impl Fn([u64; N]) -> f32 + Send + Sync + 'static,
) -> Decoded {
    decoder.compute(Type::F32, [Type::F32; N], move |values| {
        match function(values) {
            result if result.is_nan() => canonical_nan(Format::F32),
            result => result.to_bits() as u64,
        }
    })
}

pub(super) fn arithmetic(decoder: &mut Decoder) -> Decoded {
    let typed @ (ty, format) = decoder.float_type()?;
    let rounding = decoder.rounding("").unwrap_or_default();
    let approximate = matches!(decoder.opcode, "div" | "rcp" | "sqrt") && decoder.flag("approx");
    let is_plain = ty == Type::F32
        && rounding == Rounding::NearestEven
        && decoder.mnemonic() == decoder.opcode;
    let single = |bits: u64| f32::from_bits(bits as u32);
    match decoder.opcode {
        "add" if is_plain => plain_single(decoder, move |[a, b]| single(a) + single(b)),
        "sub" if is_plain => plain_single(decoder, move |[a, b]| single(a) - single(b)),
        "mul" if is_plain => plain_single(decoder, move |[a, b]| single(a) * single(b)),
        "mad" | "fma" if is_plain => plain_single(decoder, move |[a, b, c]| {
            single(a).mul_add(single(b), single(c))
        }),
        "add" => operation(decoder, typed, move |[a, b]| format.add(a, b, rounding)),
        "sub" => operation(decoder, typed, move |[a, b]| format.sub(a, b, rounding)),
        "mul" => operation(decoder, typed, move |[a, b]| format.mul(a, b, rounding)),
        "mad" | "fma" => operation(decoder, typed, move |[a, b, c]| {
            format.fma(a, b, c, rounding)
        }),
        // It multiplies by a reciprocal, which is zero for a divisor above 2^126.
        "div" if approximate => operation(decoder, typed, move |[a, b]| {
            match format.to_f64(b).abs() > 2f64.powi(126) {
                true => format.mul(a, format.copy_sign(0, b), rounding),
                false => format.div(a, b, rounding),
            }
        }),
        "div" => {
            decoder.flag("full");
            operation(decoder, typed, move |[a, b]| format.div(a, b, rounding))
        }
        "rcp" if approximate && format == Format::F64 => operation(decoder, typed, move |[a]| {
            upper_word(format.div(format.one(), upper_word(a), rounding))
        }),
        "rcp" => {
            // The GPU flushes an `f64` only in the approximation.
            if format == Format::F64 {
                decoder.flag("ftz");
            }
            operation(decoder, typed, move |[a]| {
                format.div(format.one(), a, rounding)
            })
        }
        "sqrt" => operation(decoder, typed, move |[a]| format.sqrt(a, rounding)),
        "copysign" => decoder.lanewise(ty, move |[sign, magnitude]| {
            format.copy_sign(magnitude, sign)
        }),
        // They are additions on the GPU, so they do not keep a NaN's bits.
        "abs" => operation(decoder, typed, move |[a]| format.abs(a)),
        "neg" => operation(decoder, typed, move |[a]| format.neg(a)),
        _ => extremum(decoder, typed),
    }
}

/// The coarse `f64` approximations read and write only the upper 32 bits.
fn upper_word(value: u64) -> u64 {
    value >> 32 << 32
}

fn extremum(decoder: &mut Decoder, typed @ (_, format): (Type, Format)) -> Decoded {
    let pick = match (decoder.opcode, decoder.flag("NaN")) {
        ("min", false) => Format::min_number,
        ("min", true) => Format::minimum,
        (_, false) => Format::max_number,
        (_, true) => Format::maximum,
    };
    let (xor_signs, absolute) = (decoder.flag("xorsign"), decoder.flag("abs"));
    let pair = move |a: u64, b: u64| {
        let picked = if absolute {
            pick(format, format.abs(a), format.abs(b))
        } else {
            pick(format, a, b)
        };
        if xor_signs {
            format.copy_sign(picked, a ^ b)
        } else {
            picked
        }
    };
    match decoder.operands_left() {
        4 => operation(decoder, typed, move |[a, b, c]| pair(pair(a, b), c)),
        _ => operation(decoder, typed, move |[a, b]| pair(a, b)),
    }
}

pub(super) fn approximation(decoder: &mut Decoder) -> Decoded {
    let typed @ (_, format) = decoder.float_type()?;
    decoder.flag("approx");
    let function: fn(f64) -> f64 = match decoder.opcode {
        "sin" => f64::sin,
        "cos" => f64::cos,
        "lg2" => f64::log2,
        "ex2" => f64::exp2,
        "tanh" => f64::tanh,
        _ => |value| value.sqrt().recip(),
    };
    let evaluate =
        move |value| format.round_f64(function(format.to_f64(value)), Rounding::NearestEven);
    if format == Format::F64 && decoder.flag("ftz") {
        return operation(decoder, typed, move |[a]| {
            upper_word(evaluate(upper_word(format.flush(a))))
        });
    }
    operation(decoder, typed, move |[a]| evaluate(a))
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Class {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

pub(super) fn test(decoder: &mut Decoder) -> Decoded {
    let ((ty, format), class) = (decoder.float_type()?, decoder.required()?);
    decoder.compute(Type::PREDICATE, [ty], move |[a]| {
        let is_finite = format.abs(a) < format.infinity();
        u64::from(match class {
            Class::Finite => is_finite,
            Class::Infinite => format.is_infinite(a),
            Class::Number => !format.is_nan(a),
            Class::NotANumber => format.is_nan(a),
            // PTX counts the zeros as normal.
            Class::Normal => is_finite && !format.is_subnormal(a),
            Class::Subnormal => format.is_subnormal(a),
        })
    })
}
