//! Registers and constants.

use super::{Parser, argument, integer, number};
use crate::syntax::{FLAT_SCRATCH_NAMES, INLINE_FLOAT_NAMES, SCALAR_NAMES, Slot};
use crate::{
    Extension, Feature, Format, InlineFloat, Modifiers, Opcode, Operand, OperandSpec, Sdwa,
    SdwaUnused, ValueType,
};

impl Operand {
    /// The first register and the width of a name such as `v3`, `s[4:7]` or `vcc`.
    pub fn parse_register(name: &str) -> Option<(Self, u32)> {
        if let Some(&(_, register, dwords)) = SCALAR_NAMES.iter().find(|(known, ..)| *known == name)
        {
            return Some((register, dwords));
        }
        let (bank, numbers) =
            name.split_at_checked(if name.starts_with("ttmp") { 4 } else { 1 })?;
        let (first, last): (u8, u8) = match numbers
            .strip_prefix('[')
            .and_then(|range| range.strip_suffix(']'))
        {
            Some(range) => {
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                (number(first)?, number(last)?)
            }
            None if numbers.starts_with('+') => return None,
            None => (numbers.parse().ok()?, numbers.parse().ok()?),
        };
        let register = match bank {
            "s" if last < 106 => Self::Sgpr(first),
            "ttmp" if last < 16 => Self::TTMP.offset(first),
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

/// `None` where assemblers disagree on what a number with a point means, or it would be taken for an integer.
fn float_bits(value: f64, ty: ValueType) -> Option<u64> {
    let bits = match ty {
        ValueType::B16 | ValueType::I16 | ValueType::Bf16 | ValueType::V2Bf16 => return None,
        ValueType::F16 | ValueType::V2F16 => half_bits(value)?,
        ValueType::F64 | ValueType::B64 | ValueType::I64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    };
    let is_small_integer = matches!(Operand::inline(bits, ty), Some(Operand::Int(_)));
    (value == 0.0 || !is_small_integer).then_some(bits)
}

fn constant(text: &str, spec: OperandSpec) -> Option<Operand> {
    let (text, is_literal) =
        argument(text, "lit").map_or((text, spec.is_only_literal()), |inner| (inner, true));
    match integer(text) {
        Some(value) => integer_constant(value, spec, is_literal),
        None if spec.is_only_literal() && !spec.ty.is_float() => None,
        None => float_constant(text, spec.ty, is_literal),
    }
}

fn float_constant(text: &str, ty: ValueType, is_literal: bool) -> Option<Operand> {
    // As a double, the name of 1 / (2 * pi) has too few digits to be that constant.
    let is_double = matches!(ty, ValueType::F64 | ValueType::B64 | ValueType::I64);
    let named = INLINE_FLOAT_NAMES.iter().position(|&name| name == text);
    if let Some(index) = named.filter(|_| !is_literal && !is_double) {
        return InlineFloat::from_repr(InlineFloat::Half as u8 + index as u8).map(Operand::Float);
    }
    let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
    let bits = float_bits(value, ty)?;
    let inline = Operand::inline(bits, ty).filter(|_| !is_literal);
    inline.or(match ty {
        ValueType::F64 => Some(Operand::Literal((bits >> 32) as u32)),
        _ => u32::try_from(bits).ok().map(Operand::Literal),
    })
}

fn integer_constant(value: i64, spec: OperandSpec, is_literal: bool) -> Option<Operand> {
    let inline = |bits: u64, ty| Operand::inline(bits, ty).filter(|_| !is_literal);
    let literal_bits = spec.ty.bits().min(32);
    let fits_literal = (-1 << (literal_bits - 1)..1 << literal_bits).contains(&value);
    let whole = Operand::Literal(value as u32);
    match spec.ty {
        ValueType::F64 | ValueType::B64 | ValueType::I64 if !fits_literal => {
            Operand::constant(value as u64, spec.ty)
        }
        _ if !fits_literal => None,
        // A double's literal is written as its high dword.
        ValueType::F64 => inline(value as u64, spec.ty)
            .or(inline((value as u64) << 32, spec.ty))
            .or(Some(whole)),
        // A short integer is spelled as the dword that holds it.
        ValueType::B16 | ValueType::I16 => inline(value as u64, ValueType::B32).or(Some(whole)),
        _ if spec.is_only_literal() => Some(whole),
        _ => inline(value as u64, spec.ty).or(Some(Operand::Literal(
            value as u32 & u32::MAX >> (32 - literal_bits),
        ))),
    }
}

impl<'a> Parser<'a> {
    pub(super) fn register(&mut self, token: &'a str, slot: Slot) -> Option<Operand> {
        let high = token.strip_suffix(".h");
        let name = high.or(token.strip_suffix(".l")).unwrap_or(token);
        let (register, dwords) = match FLAT_SCRATCH_NAMES.iter().find(|named| named.0 == name) {
            Some(&(_, register, dwords)) if self.subtarget.has(Feature::FLAT_SCRATCH_SGPRS) => {
                (register, dwords)
            }
            _ => Operand::parse_register(name)?,
        };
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
        let negated = token.strip_prefix('-').filter(|rest| {
            !rest.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '.' | '-'))
        });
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
            .or_else(|| constant(token, self.spelled_spec(index)))
    }

    /// A source with the type that LLVM's assembler reads its constants as, which is not always the hardware's.
    fn spelled_spec(&self, index: usize) -> OperandSpec {
        let spec = self.inst.opcode.row().sources[index];
        let ty = match (self.format, self.inst.opcode) {
            (Format::Sop1 | Format::Sopc, _) if spec.ty == ValueType::F16 => ValueType::B32,
            (_, Opcode::VCvtPkF32Fp8 | Opcode::VCvtPkF32Bf8)
                if self.subtarget.has(Feature::HALF_REGISTERS) =>
            {
                ValueType::F16
            }
            _ => spec.ty,
        };
        OperandSpec { ty, ..spec }
    }

    /// The SDWA controls, which the instruction gains if it had none.
    pub(super) fn sdwa(&mut self) -> &mut Sdwa {
        if !matches!(self.inst.extension, Extension::Sdwa(_)) {
            // These have no way to spell the result's part.
            let writes_all = self.format == Format::Vopc || self.inst.opcode.widens_float8();
            self.inst.extension = Extension::Sdwa(Sdwa {
                unused: if writes_all {
                    SdwaUnused::Zero
                } else {
                    SdwaUnused::Preserve
                },
                ..Sdwa::default()
            });
        }
        let Extension::Sdwa(sdwa) = &mut self.inst.extension else {
            unreachable!()
        };
        sdwa
    }
}
