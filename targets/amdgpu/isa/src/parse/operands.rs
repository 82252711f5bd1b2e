//! Registers and constants.

use super::{Parser, argument, integer, number};
use crate::syntax::{INLINE_FLOAT_NAMES, SCALAR_NAMES, Slot};
use crate::{Extension, InlineFloat, Modifiers, Operand, OperandSpec, Sdwa, ValueType};

impl Operand {
    /// The first register and the width of a name such as `v3`, `s[4:7]` or `vcc`.
    pub fn parse_register(name: &str) -> Option<(Self, u32)> {
        if let Some(&(_, register, dwords)) = SCALAR_NAMES.iter().find(|(known, ..)| *known == name)
        {
            return Some((register, dwords));
        }
        let (bank, numbers) = name.split_at_checked(1)?;
        let (first, last): (u8, u8) = match numbers
            .strip_prefix('[')
            .and_then(|range| range.strip_suffix(']'))
        {
            Some(range) => {
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                (number(first)?, number(last)?)
            }
            None => (numbers.parse().ok()?, numbers.parse().ok()?),
        };
        let register = match bank {
            "s" if last < 106 => Self::Sgpr(first),
            "v" => Self::Vgpr(first),
            "a" => Self::Agpr(first),
            _ => return None,
        };
        Some((register, u32::from(last.checked_sub(first)?) + 1))
    }
}

/// The nearest half-precision number, if that is finite.
fn half_bits(value: f64) -> Option<u64> {
    let sign = u64::from(value.is_sign_negative()) << 15;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    let significand = (value.abs() * 2_f64.powi(10 - exponent)).round_ties_even() as u64;
    let magnitude = (((exponent + 14) as u64) << 10) + significand;
    (magnitude < 0x7c00).then_some(sign | magnitude)
}

fn float_bits(value: f64, ty: ValueType) -> Option<u64> {
    match ty {
        ValueType::F16 | ValueType::V2F16 => half_bits(value),
        ValueType::Bf16 | ValueType::V2Bf16 => Some(u64::from((value as f32).to_bits() >> 16)),
        ValueType::F64 | ValueType::B64 | ValueType::I64 => Some(value.to_bits()),
        _ => Some((value as f32).to_bits().into()),
    }
}

fn constant(text: &str, spec: OperandSpec) -> Option<Operand> {
    let (text, is_literal) =
        argument(text, "lit").map_or((text, spec.is_only_literal()), |inner| (inner, true));
    if !is_literal && let Some(index) = INLINE_FLOAT_NAMES.iter().position(|&name| name == text) {
        return InlineFloat::from_repr(InlineFloat::Half as u8 + index as u8).map(Operand::Float);
    }
    let inline = |bits: u64| Operand::inline(bits, spec.ty).filter(|_| !is_literal);
    let Some(value) = integer(text) else {
        let bits = float_bits(
            text.parse().ok().filter(|value: &f64| value.is_finite())?,
            spec.ty,
        )?;
        return inline(bits).or(match spec.ty {
            ValueType::F64 => Some(Operand::Literal((bits >> 32) as u32)),
            _ => u32::try_from(bits).ok().map(Operand::Literal),
        });
    };
    let literal_bits = spec.ty.bits().min(32);
    let fits_literal = (-1 << (literal_bits - 1)..1 << literal_bits).contains(&value);
    match spec.ty {
        // A double's literal is written as its high dword.
        ValueType::F64 if fits_literal => inline(value as u64)
            .or(inline((value as u64) << 32))
            .or(Some(Operand::Literal(value as u32))),
        _ if fits_literal => inline(value as u64).or(Some(Operand::Literal(
            value as u32 & u32::MAX >> (32 - literal_bits),
        ))),
        ValueType::F64 | ValueType::B64 | ValueType::I64 => {
            Operand::constant(value as u64, spec.ty)
        }
        _ => None,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn register(&mut self, token: &'a str, slot: Slot) -> Option<Operand> {
        let high = token.strip_suffix(".h");
        let (register, dwords) =
            Operand::parse_register(high.or(token.strip_suffix(".l")).unwrap_or(token))?;
        if high.is_some() {
            self.inst.modifiers.op_sel |= if let Slot::Source(index) = slot {
                1 << index
            } else {
                Modifiers::RESULT_HIGH
            };
        }
        if register != Operand::NULL {
            self.widths.push((slot, dwords, token));
        }
        Some(register)
    }

    pub(super) fn source(&mut self, mut token: &'a str, index: usize) -> Option<Operand> {
        if let Some(inner) = argument(token, "sext") {
            *self.sdwa().sign_extend.get_mut(index)? = true;
            token = inner;
        }
        let negated = token
            .strip_prefix('-')
            .filter(|rest| !rest.starts_with(|first: char| first.is_ascii_digit()));
        if let Some(inner) = argument(token, "neg").or(negated) {
            self.inst.modifiers.neg |= 1 << index;
            token = inner;
        }
        if let Some(inner) = argument(token, "abs").or(token
            .strip_prefix('|')
            .and_then(|rest| rest.strip_suffix('|')))
        {
            self.inst.modifiers.abs |= 1 << index;
            token = inner;
        }
        if token == "off" {
            return Some(Operand::None);
        }
        (token.parse().ok().map(Operand::Special))
            .or_else(|| self.register(token, Slot::Source(index)))
            .or_else(|| constant(token, self.inst.opcode.row().sources[index]))
    }

    /// The SDWA controls, which the instruction gains if it had none.
    pub(super) fn sdwa(&mut self) -> &mut Sdwa {
        if !matches!(self.inst.extension, Extension::Sdwa(_)) {
            self.inst.extension = Extension::Sdwa(Sdwa::default());
        }
        let Extension::Sdwa(sdwa) = &mut self.inst.extension else {
            unreachable!()
        };
        sdwa
    }
}
