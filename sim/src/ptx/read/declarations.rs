//! Declarations of registers, parameters and variables, and their initialisers.

use super::Reader;
use super::scopes::Binding;
use super::tokens::Token;
use crate::Fault;
use crate::launch::{MAX_SHARED_BYTES, Parameter, ParameterKind};
use crate::memory::MAX_ALLOCATION_BYTES;
use crate::ptx::instructions::{Value, ValueKind};
use crate::ptx::program::{Base, Place, Relocation, Source, Variable};
use crate::ptx::spaces::KERNEL_PARAMETERS;
use crate::ptx::types::{Kind, Space, Type};

const MAX_ALIGNMENT: u64 = 1 << 16;
/// The alignment of the widest access.
const VECTOR_ALIGNMENT: u64 = 16;

/// What comes before the names in a declaration.
struct Specifiers {
    /// `None` for registers.
    space: Option<Space>,
    value_type: Type,
    lanes: u8,
    alignment: Option<u64>,
    is_pointer: bool,
}

impl Specifiers {
    fn element_bytes(&self) -> u64 {
        self.value_type.bytes() as u64 * u64::from(self.lanes)
    }

    fn alignment(&self) -> u64 {
        self.alignment.unwrap_or(self.element_bytes())
    }
}

/// A name and its array extents. The outermost may be left open, which shows as 0.
struct Declarator<'a> {
    name: &'a str,
    extents: Vec<u64>,
    bytes: u64,
}

impl<'a> Reader<'a> {
    /// One statement, which may declare several names.
    pub(super) fn declarations(&mut self) -> Result<(), Fault> {
        if let Token::Dotted("texref" | "surfref" | "samplerref") = self.tokens.peek_second() {
            self.tokens.advance();
            self.tokens.advance();
            let handle = Value {
                source: Source::constant(0),
                kind: ValueKind::Integer,
            };
            self.scopes
                .declare(self.tokens.name()?, Binding::Value(handle));
            return self.tokens.skip_past(b';');
        }
        let specifiers = self.specifiers()?;
        self.comma_separated(|reader| match specifiers.space {
            None => reader.registers(&specifiers).map(drop),
            Some(space @ (Space::Local | Space::Param)) => {
                reader.frame_variable(&specifiers, space).map(drop)
            }
            Some(space) => reader.module_variable(&specifiers, space),
        })?;
        self.tokens.expect(b';')
    }

    /// A function's parameters or results, if a list of them is next.
    pub(super) fn parameter_list(&mut self) -> Result<Vec<(Place, Parameter)>, Fault> {
        if !self.tokens.take(b'(') {
            return Ok(Vec::new());
        }
        let mut kernel_bytes = 0;
        self.list_until(b')', |reader| {
            let start = reader.tokens.offset;
            let specifiers = reader.specifiers()?;
            let place = match specifiers.space {
                Some(Space::Param) if reader.function.is_kernel => {
                    reader.kernel_parameter(&specifiers, &mut kernel_bytes)?
                }
                Some(Space::Param) => reader.frame_variable(&specifiers, Space::Param)?,
                None if !reader.function.is_kernel => {
                    let name = reader.registers(&specifiers)?;
                    Place::Values(
                        reader
                            .named_values(name, start)?
                            .iter()
                            .map(|value| value.source)
                            .collect(),
                    )
                }
                _ => {
                    return Err(reader
                        .tokens
                        .error("a parameter must be in the .param space"));
                }
            };
            let text = reader
                .tokens
                .since(start)
                .split("//")
                .next()
                .unwrap_or_default();
            let text = text
                .split_whitespace()
                .filter(|&word| word != ".param")
                .collect::<Vec<_>>()
                .join(" ");
            let kind = match specifiers.value_type.kind {
                _ if place.size() != specifiers.value_type.bytes() => ParameterKind::Untyped,
                _ if specifiers.is_pointer => ParameterKind::Pointer,
                Kind::Float(format) => ParameterKind::Float(format),
                Kind::Signed | Kind::Unsigned if specifiers.value_type.bits < 64 => {
                    ParameterKind::Integer
                }
                Kind::Signed | Kind::Unsigned => ParameterKind::IntegerOrPointer,
                _ => ParameterKind::Untyped,
            };
            let parameter = Parameter::new(text, place.size(), kind);
            Ok((place, parameter))
        })
    }

    pub(super) fn skip_attribute(&mut self) -> Result<(), Fault> {
        if self.tokens.current == Token::Dotted("attribute") {
            self.tokens.skip_past(b')')?;
            while self.tokens.take(b')') {}
        }
        Ok(())
    }

    fn specifiers(&mut self) -> Result<Specifiers, Fault> {
        let space = match self.tokens.current {
            Token::Dotted("reg") => None,
            Token::Dotted(word) if let Ok(space) = word.parse() => Some(space),
            _ => return Err(self.tokens.expected("a state space")),
        };
        self.tokens.advance();
        self.skip_attribute()?;
        let (mut value_type, mut lanes, mut alignment, mut is_pointer) = (None, 1, None, false);
        while let Token::Dotted(word) = self.tokens.current {
            match word {
                "align" => {
                    self.tokens.advance();
                    match self.tokens.current {
                        // After `.ptr` the alignment is that of the memory pointed to.
                        Token::Integer(_) if is_pointer => {}
                        Token::Integer(bytes @ ..=MAX_ALIGNMENT) if bytes.is_power_of_two() => {
                            alignment = Some(bytes)
                        }
                        _ => {
                            return Err(self
                                .tokens
                                .expected(&format!("a power of two up to {MAX_ALIGNMENT}")));
                        }
                    }
                }
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                "v8" => lanes = 8,
                "ptr" => is_pointer = true,
                "global" | "shared" | "const" | "local" if is_pointer => {}
                "texref" | "surfref" | "samplerref" => value_type = Some(Type::B64),
                _ => {
                    value_type =
                        Some(Type::parse(word).ok_or_else(|| self.tokens.expected("a type"))?)
                }
            }
            self.tokens.advance();
        }
        let value_type = value_type.ok_or_else(|| self.tokens.expected("a type"))?;
        let (value_type, lanes) = value_type.split_wide(lanes);
        Ok(Specifiers {
            space,
            value_type,
            lanes: lanes as u8,
            alignment,
            is_pointer,
        })
    }

    fn registers(&mut self, specifiers: &Specifiers) -> Result<&'a str, Fault> {
        let name = self.tokens.name()?;
        let mut count = None;
        if self.tokens.take(b'<') {
            count = Some(self.tokens.integer()?);
            self.tokens.expect(b'>')?;
        }
        self.scopes.declare(
            name,
            Binding::Registers {
                value_type: specifiers.value_type,
                lanes: specifiers.lanes,
                count,
            },
        );
        Ok(name)
    }

    fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator<'a>, Fault> {
        let name = self.tokens.name()?;
        let mut extents = Vec::new();
        while self.tokens.take(b'[') {
            extents.push(if self.tokens.current == Token::Symbol(b']') {
                0
            } else {
                self.tokens.integer()?
            });
            self.tokens.expect(b']')?;
        }
        let bytes = extents
            .iter()
            .fold(specifiers.element_bytes(), |bytes, &extent| {
                bytes.saturating_mul(extent)
            });
        self.check_size(bytes, MAX_ALLOCATION_BYTES, "a variable")?;
        Ok(Declarator {
            name,
            extents,
            bytes,
        })
    }

    fn check_size(&self, bytes: u64, limit: u64, what: &str) -> Result<(), Fault> {
        if bytes <= limit {
            Ok(())
        } else {
            Err(self
                .tokens
                .error(format!("{what} may take at most {limit} bytes")))
        }
    }

    fn bind_variable(
        &mut self,
        declarator: &Declarator<'a>,
        space: Space,
        base: Base,
        addend: u64,
    ) -> Place {
        let source = Source {
            base,
            addend,
            value_type: Type::B64,
        };
        let kind = ValueKind::Variable {
            space,
            start: addend,
            bytes: declarator.bytes,
        };
        self.scopes
            .declare(declarator.name, Binding::Value(Value { source, kind }));
        Place::Memory {
            address: source,
            size: declarator.bytes as usize,
        }
    }

    fn kernel_parameter(
        &mut self,
        specifiers: &Specifiers,
        used_bytes: &mut u64,
    ) -> Result<Place, Fault> {
        let declarator = self.declarator(specifiers)?;
        let offset = used_bytes.next_multiple_of(specifiers.alignment());
        *used_bytes = offset + declarator.bytes;
        self.check_size(*used_bytes, MAX_ALLOCATION_BYTES, "a kernel's parameters")?;
        Ok(self.bind_variable(
            &declarator,
            Space::Param,
            Base::Zero,
            KERNEL_PARAMETERS + offset,
        ))
    }

    fn frame_variable(&mut self, specifiers: &Specifiers, space: Space) -> Result<Place, Fault> {
        let declarator = self.declarator(specifiers)?;
        let generous = specifiers.alignment().max(VECTOR_ALIGNMENT);
        // A variable that states its alignment gets no more than that, so that an access that assumes more faults.
        let offset = self.function.frame_bytes.next_multiple_of(generous)
            + specifiers.alignment.unwrap_or(0) % generous;
        self.function.frame_bytes = offset + declarator.bytes;
        self.function.frame_alignment = self.function.frame_alignment.max(generous);
        Ok(self.bind_variable(&declarator, space, Base::Frame, offset))
    }

    fn module_variable(&mut self, specifiers: &Specifiers, space: Space) -> Result<(), Fault> {
        let declarator = self.declarator(specifiers)?;
        // A definition completes an earlier `.extern` declaration, whose uses must reach it.
        let index = match self
            .scopes
            .resolve(declarator.name)
            .map(|resolved| resolved.binding)
        {
            Some(Binding::Value(Value {
                source:
                    Source {
                        base: Base::Variable(index),
                        ..
                    },
                ..
            })) if self.scopes.depth() == 0 => index,
            _ => self.program.variables.len() as u32,
        };
        self.bind_variable(&declarator, space, Base::Variable(index), 0);
        let mut variable = Variable {
            name: declarator.name.to_owned(),
            space,
            size: Some(declarator.bytes as usize).filter(|&bytes| bytes > 0),
            alignment: specifiers.alignment(),
            contents: Vec::new(),
            relocations: Vec::new(),
        };
        if space == Space::Shared {
            self.check_size(
                declarator.bytes,
                MAX_SHARED_BYTES.into(),
                "a shared variable",
            )?;
        } else if self.tokens.take(b'=') {
            self.initialiser(specifiers, &declarator, &mut variable)?;
        }
        self.variable_bytes += variable.size.unwrap_or(0) as u64;
        self.check_size(
            self.variable_bytes,
            2 * MAX_ALLOCATION_BYTES,
            "a module's variables",
        )?;
        match self.program.variables.get_mut(index as usize) {
            Some(declared) if variable.contents.is_empty() && declared.size >= variable.size => {}
            Some(declared) => *declared = variable,
            None => self.program.variables.push(variable),
        }
        Ok(())
    }

    /// Values in nested braces. What a list leaves out is zero.
    fn initialiser(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        variable: &mut Variable,
    ) -> Result<(), Fault> {
        let limit = variable.size.unwrap_or(MAX_ALLOCATION_BYTES as usize) as u64;
        // The bytes that a list at each depth stands for, innermost first.
        let mut spans = vec![specifiers.element_bytes()];
        for extent in declarator.extents.iter().skip(1).rev() {
            spans.push(
                spans[spans.len() - 1]
                    .saturating_mul(*extent)
                    .clamp(1, limit),
            );
        }
        let (mut depth, mut position) = (0, 0);
        loop {
            while self.tokens.take(b'{') {
                depth += 1;
            }
            if self.tokens.current != Token::Symbol(b'}') {
                let end = position + specifiers.value_type.bytes() as u64;
                if end > limit {
                    return Err(self
                        .tokens
                        .error(format!("too many initial values for `{}`", declarator.name)));
                }
                variable.contents.resize(position as usize, 0);
                self.initial_value(specifiers.value_type, variable)?;
                position = end;
            }
            while depth > 0 && self.tokens.take(b'}') {
                depth -= 1;
                let span = spans
                    .len()
                    .checked_sub(depth)
                    .and_then(|level| spans.get(level));
                position = position.next_multiple_of(span.copied().unwrap_or(1));
            }
            if depth == 0 {
                variable.size.get_or_insert(position as usize);
                return Ok(());
            }
            self.tokens.expect(b',')?;
        }
    }

    /// A number or an address, perhaps as `generic(name)`, perhaps cut to one byte as in `0xff00(name)`.
    fn initial_value(&mut self, value_type: Type, variable: &mut Variable) -> Result<(), Fault> {
        let mut mask = None;
        if let (Token::Integer(bits @ 1..), Token::Symbol(b'(')) =
            (self.tokens.current, self.tokens.peek_second())
        {
            mask = Some(bits);
            self.tokens.skip_past(b'(')?;
        }
        let is_generic = self.tokens.current == Token::Name("generic")
            && self.tokens.peek_second() == Token::Symbol(b'(');
        if is_generic {
            self.tokens.skip_past(b'(')?;
        }
        let mut value = self.value()?;
        if is_generic {
            self.tokens.expect(b')')?;
            let window = if let ValueKind::Variable { space, .. } = value.kind {
                space.window()
            } else {
                0
            };
            value.source.addend = value
                .source
                .addend
                .wrapping_add(window)
                .wrapping_add(self.offset_terms()?);
        }
        if mask.is_some() {
            self.tokens.expect(b')')?;
        }
        let Source { base, addend, .. } = value
            .read_as(value_type)
            .map_err(|fault| self.tokens.error(fault.message()))?;
        let (offset, bytes, shift) = (
            variable.contents.len(),
            value_type.bytes(),
            mask.map_or(0, u64::trailing_zeros),
        );
        match base {
            Base::Zero => {}
            Base::Variable(index) => variable.relocations.push(Relocation {
                offset,
                bytes,
                variable: index,
                addend,
                shift,
            }),
            _ => return Err(self.tokens.error("an initial value must be a constant")),
        }
        variable
            .contents
            .extend(&(addend >> shift).to_le_bytes()[..bytes]);
        Ok(())
    }
}
