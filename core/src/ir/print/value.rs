//! Prints types, constants and operands.

use std::fmt::{self, Display, Formatter, from_fn};

use super::in_address_space;
use crate::ir::*;

/// A type that is printed in an error may double in length with each level, so it is cut off here.
const MAX_PRINTED_MEMBERS: u32 = 1 << 16;

pub(super) fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    })
}

pub(super) fn separated(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    from_fn(move |f| {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators
            .zip(items.clone())
            .try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
    })
}

impl Types {
    pub fn display(&self, ty: TypeId) -> impl Display {
        from_fn(move |f| self.print(f, ty, &mut { MAX_PRINTED_MEMBERS }))
    }

    fn print(&self, f: &mut Formatter<'_>, ty: TypeId, budget: &mut u32) -> fmt::Result {
        let (open, members, close) = match &self[ty] {
            Type::Void => return f.write_str("void"),
            Type::Int(bits) => return write!(f, "i{bits}"),
            Type::Half => return f.write_str("half"),
            Type::BFloat => return f.write_str("bfloat"),
            Type::Float => return f.write_str("float"),
            Type::Double => return f.write_str("double"),
            Type::Quad => return f.write_str("fp128"),
            Type::Label => return f.write_str("label"),
            Type::Metadata => return f.write_str("metadata"),
            Type::Token => return f.write_str("token"),
            // Only a named struct can be opaque, and these have no names.
            Type::Opaque => return f.write_str("{}"),
            &Type::Pointer(space) => return write!(f, "ptr{}", in_address_space(space)),
            Type::Vector { element, lanes } => {
                (format!("<{lanes} x "), std::slice::from_ref(element), ">")
            }
            Type::Array { element, length } => {
                (format!("[{length} x "), std::slice::from_ref(element), "]")
            }
            Type::Struct {
                fields,
                packed: false,
            } => ("{".to_owned(), &**fields, "}"),
            Type::Struct {
                fields,
                packed: true,
            } => ("<{".to_owned(), &**fields, "}>"),
            Type::Function {
                result,
                params,
                variadic,
            } => {
                self.print(f, *result, budget)?;
                let close = if params.is_empty() { "...)" } else { ", ...)" };
                (
                    " (".to_owned(),
                    &**params,
                    if *variadic { close } else { ")" },
                )
            }
        };
        f.write_str(&open)?;
        for (index, &member) in members.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            if *budget == 0 {
                f.write_str("...")?;
                break;
            }
            *budget -= 1;
            self.print(f, member, budget)?;
        }
        f.write_str(close)
    }
}

impl Module {
    /// An operand, without its type.
    pub fn display_value(&self, value: Value) -> impl Display {
        from_fn(move |f| match value.kind() {
            ValueKind::Inst(inst) => write!(f, "%v{}", inst.as_u32()),
            ValueKind::Constant(constant) => self.print_constant(f, constant),
        })
    }

    pub(super) fn display_constant(&self, constant: ConstantId) -> impl Display {
        self.display_value(constant.into())
    }

    pub(super) fn typed_constant(&self, constant: ConstantId) -> impl Display {
        let ty = self.constants.type_of(constant);
        from_fn(move |f| {
            write!(
                f,
                "{} {}",
                self.types.display(ty),
                self.display_constant(constant)
            )
        })
    }

    fn print_constant(&self, f: &mut Formatter<'_>, constant: ConstantId) -> fmt::Result {
        let ty = self.constants.type_of(constant);
        let list =
            |members| separated(<[_]>::iter(members).map(|&member| self.typed_constant(member)));
        match &self.constants[constant] {
            Constant::Undef => f.write_str("undef"),
            Constant::Poison => f.write_str("poison"),
            Constant::Zero => f.write_str("zeroinitializer"),
            &Constant::Bits(bits) => self.print_bits(f, ty, bits),
            Constant::Wide(words) => {
                f.write_str(if self.types[ty] == Type::Quad {
                    "f0x"
                } else {
                    "u0x"
                })?;
                words
                    .iter()
                    .rev()
                    .try_for_each(|word| write!(f, "{word:016X}"))
            }
            &Constant::Splat(lane) => write!(f, "splat ({})", self.typed_constant(lane)),
            Constant::Aggregate(members) => match self.types[ty] {
                Type::Vector { .. } => write!(f, "<{}>", list(members)),
                Type::Array { .. } => write!(f, "[{}]", list(members)),
                Type::Struct { packed: true, .. } => write!(f, "<{{{}}}>", list(members)),
                _ => write!(f, "{{{}}}", list(members)),
            },
            Constant::Bytes(bytes) => match self.types.member(ty, 0) {
                Some((element, _)) if element != TypeId::I8 => {
                    let members = bytes
                        .chunks(self.types.size(element) as usize)
                        .map(|bytes| {
                            let bits = bytes
                                .iter()
                                .rev()
                                .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                            from_fn(move |f| {
                                write!(f, "{} ", self.types.display(element))?;
                                self.print_bits(f, element, bits)
                            })
                        });
                    write!(f, "[{}]", separated(members))
                }
                _ => write!(f, "c{}", quoted(bytes)),
            },
            &Constant::Global(global) => self.globals[global].symbol.name().fmt(f),
            &Constant::Function(function) => self.functions[function].symbol.name().fmt(f),
            Constant::Expression(op, operands) => match *op {
                Op::Cast(op) => {
                    write!(f, "{op} ({} to {})", list(operands), self.types.display(ty))
                }
                Op::GetElementPtr(stepped) => {
                    write!(
                        f,
                        "getelementptr ({}, {})",
                        self.types.display(stepped),
                        list(operands)
                    )
                }
                Op::ICmp(predicate) => write!(f, "icmp {predicate} ({})", list(operands)),
                Op::FCmp(predicate) => write!(f, "fcmp {predicate} ({})", list(operands)),
                _ => write!(f, "{} ({})", op.name(), list(operands)),
            },
            Constant::InlineAsm(assembly) => {
                let (template, constraints) = (
                    assembly.template.as_bytes(),
                    assembly.constraints.as_bytes(),
                );
                let effects = if assembly.has_side_effects {
                    "sideeffect "
                } else {
                    ""
                };
                write!(
                    f,
                    "asm {effects}{}, {}",
                    quoted(template),
                    quoted(constraints)
                )
            }
            Constant::Metadata(text) => write!(f, "!{{!{}}}", quoted(text.as_bytes())),
        }
    }

    fn print_bits(&self, f: &mut Formatter<'_>, ty: TypeId, bits: u64) -> fmt::Result {
        match self.types[ty] {
            Type::Int(1) => (bits != 0).fmt(f),
            Type::Int(width @ ..=64) => ((bits << (64 - width)) as i64 >> (64 - width)).fmt(f),
            Type::Half => write!(f, "0xH{bits:04X}"),
            Type::BFloat => write!(f, "0xR{bits:04X}"),
            // A conversion would make a signalling NaN quiet.
            Type::Float if f32::from_bits(bits as u32).is_nan() => {
                write!(
                    f,
                    "0x{:016X}",
                    bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29
                )
            }
            Type::Float => print_double(f, f32::from_bits(bits as u32).into()),
            Type::Double => print_double(f, f64::from_bits(bits)),
            Type::Quad => write!(f, "f0x{bits:032X}"),
            Type::Pointer(_) if bits == 0 => f.write_str("null"),
            Type::Pointer(_) => write!(f, "inttoptr (i64 {bits} to {})", self.types.display(ty)),
            _ => bits.fmt(f),
        }
    }
}

/// In decimal where that is short and exact.
fn print_double(f: &mut Formatter<'_>, number: f64) -> fmt::Result {
    let is_short = number.abs() < 1e7 && (number * 256.0).fract() == 0.0;
    if is_short {
        write!(f, "{number:?}")
    } else {
        write!(f, "0x{:016X}", number.to_bits())
    }
}
