//! The syntax of operands.

use smallvec::{SmallVec, smallvec};

use super::Reader;
use super::scopes::Binding;
use super::tokens::Token;
use crate::Fault;
use crate::ptx::WARP_SIZE;
use crate::ptx::instructions::{Operand, Value, ValueKind};
use crate::ptx::program::{Base, Source};
use crate::ptx::special::Special;
use crate::ptx::types::Type;

type Values = SmallVec<[Value; 1]>;

impl Reader<'_> {
    pub(super) fn operand(&mut self, opcode: &str) -> Result<Operand, Fault> {
        if opcode == "bra" {
            return Ok(Operand::Targets {
                first: self.label_use()?,
                count: 1,
            });
        }
        if self.tokens.take(b'[') {
            let address = self.value()?;
            if self.tokens.take(b',') {
                self.tokens.expect(b'{')?;
                let coordinates = self.list_until(b'}', Self::value)?;
                self.tokens.expect(b']')?;
                return Ok(Operand::Tensor(address, coordinates));
            }
            self.tokens.expect(b']')?;
            return Ok(Operand::Address(address));
        }
        if self.tokens.take(b'{') {
            return Ok(Operand::Values(self.list_until(b'}', Self::value)?.into()));
        }
        if opcode == "call" && self.tokens.take(b'(') {
            return Ok(Operand::Arguments(self.list_until(b')', Self::values)?));
        }
        if let ("brx" | "call", Token::Name(name)) = (opcode, self.tokens.current) {
            let table = match self.scopes.resolve(name).map(|resolved| resolved.binding) {
                Some(Binding::BranchTargets { first, count }) => {
                    Some(Operand::Targets { first, count })
                }
                Some(Binding::CallSignature) => Some(Operand::Values(Values::new())),
                _ => None,
            };
            if let Some(table) = table {
                self.tokens.advance();
                return Ok(table);
            }
        }
        let mut values = self.values()?;
        if self.tokens.take(b'|') {
            values.push(self.value()?);
        }
        Ok(Operand::Values(values))
    }

    pub(super) fn value(&mut self) -> Result<Value, Fault> {
        match self.values()?.as_slice() {
            &[value] => Ok(value),
            _ => Err(self.tokens.error("a vector register cannot stand here")),
        }
    }

    /// One value, or all the lanes of a vector register.
    fn values(&mut self) -> Result<Values, Fault> {
        let negated = self.tokens.take(b'!');
        let mut values = match self.tokens.current {
            Token::Name(name) if name != "WARP_SZ" => {
                let offset = self.tokens.offset;
                self.tokens.advance();
                self.named_values(name, offset)?
            }
            _ => smallvec![self.literal()?],
        };
        if let [value] = values.as_mut_slice() {
            // Adding one to a single bit inverts it.
            value.source.addend = value
                .source
                .addend
                .wrapping_add(self.offset_terms()?)
                .wrapping_add(negated.into());
        }
        Ok(values)
    }

    /// Whatever is added to or taken from a value.
    pub(super) fn offset_terms(&mut self) -> Result<u64, Fault> {
        let mut sum = 0u64;
        while self.tokens.take(b'+') || self.tokens.current == Token::Symbol(b'-') {
            match self.literal()? {
                Value {
                    kind: ValueKind::Integer,
                    source,
                } => sum = sum.wrapping_add(source.addend),
                _ => return Err(self.tokens.error("an offset must be an integer")),
            }
        }
        Ok(sum)
    }

    /// A signed number, or a product of integers.
    fn literal(&mut self) -> Result<Value, Fault> {
        let (negative, inverted) = (self.tokens.take(b'-'), self.tokens.take(b'~'));
        let mut integer = match self.tokens.current {
            Token::Float(format, bits) => {
                self.tokens.advance();
                let source = Source::constant(if negative { format.neg(bits) } else { bits });
                return Ok(Value {
                    source,
                    kind: ValueKind::Float(format),
                });
            }
            Token::Integer(integer) => integer,
            Token::Name("WARP_SZ") => WARP_SIZE as u64,
            _ => return Err(self.tokens.expected("an operand")),
        };
        self.tokens.advance();
        integer = if inverted { !integer } else { integer };
        while self.tokens.take(b'*') {
            integer = integer.wrapping_mul(self.tokens.integer()?);
        }
        let source = Source::constant(if negative {
            integer.wrapping_neg()
        } else {
            integer
        });
        Ok(Value {
            source,
            kind: ValueKind::Integer,
        })
    }

    /// What a name that has been read stands for, with the component that follows it, if any.
    pub(super) fn named_values(&mut self, name: &str, offset: usize) -> Result<Values, Fault> {
        let mut component = None;
        if let Token::Dotted(word) = self.tokens.current {
            let position = ["x", "y", "z", "w", "r", "g", "b", "a"]
                .iter()
                .position(|&known| known == word);
            component = Some(
                position
                    .ok_or_else(|| Fault::unsupported(format!("the operand selector `.{word}`")))?
                    as u8
                    % 4,
            );
            self.tokens.advance();
        }
        let one = |base, kind| {
            Ok(smallvec![Value {
                source: Source {
                    base,
                    addend: 0,
                    value_type: Type::B64
                },
                kind
            }])
        };
        match (
            self.scopes
                .resolve(name)
                .map(|resolved| (resolved.binding, resolved.identity)),
            component,
        ) {
            (Some((Binding::Value(value), _)), None) => {
                match (value.kind, value.source.base) {
                    (ValueKind::Function(index), _) => self.function.named_functions.push(index),
                    (_, Base::Variable(index)) => self.function.named_variables.push(index),
                    _ => {}
                }
                Ok(smallvec![value])
            }
            (
                Some((
                    Binding::Registers {
                        value_type, lanes, ..
                    },
                    identity,
                )),
                _,
            ) if component < Some(lanes) => {
                let first = *self.register_numbers.entry(identity).or_insert_with(|| {
                    self.function.registers += usize::from(lanes);
                    self.function.registers as u32 - u32::from(lanes)
                });
                let lane = |lane| Source {
                    base: Base::Register(first + u32::from(lane)),
                    addend: 0,
                    value_type,
                };
                let selected = component.map_or(0..lanes, |lane| lane..lane + 1);
                self.program
                    .named_registers
                    .extend(selected.clone().map(|index| first + u32::from(index)));
                Ok(selected
                    .map(|index| Value {
                        source: lane(index),
                        kind: ValueKind::Register,
                    })
                    .collect())
            }
            (None, None) if name == "_" => one(Base::Zero, ValueKind::Sink),
            (None, Some(3)) if Special::parse(name, Some(0)).is_some() => {
                one(Base::Zero, ValueKind::Integer)
            }
            (None, _) if let Some(special) = Special::parse(name, component) => {
                one(Base::Special(special), ValueKind::Special)
            }
            _ => Err(self.tokens.locate(
                Fault::bad_input(format!("`{name}` is not a declared register or variable")),
                offset,
            )),
        }
    }
}
