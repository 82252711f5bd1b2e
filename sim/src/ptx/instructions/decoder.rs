//! Hands an instruction's modifiers and operands to its decoding function, and checks that it used them all.

use std::collections::VecDeque;
use std::str::FromStr;

use smallvec::SmallVec;

use super::Decoded;
use crate::float::{Format, Rounding};
use crate::ptx::program::{Base, Destination, Operation, Source};
use crate::ptx::types::{Kind, Space, Type};
use crate::{Fault, FaultKind};

/// A scalar operand, before the instruction gives it a type.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    /// For a register, its type is the declared one.
    pub source: Source,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Register,
    Special,
    Integer,
    Float(Format),
    /// `start` is the addend of the variable's first byte.
    Variable {
        space: Space,
        start: u64,
        bytes: u64,
    },
    Function(usize),
    Sink,
}

pub(crate) enum Operand {
    /// A scalar, a vector, or a pair `a|b`.
    Values(SmallVec<[Value; 1]>),
    Address(Value),
    /// The address of a tensor map, and coordinates.
    Tensor(Value, Vec<Value>),
    /// A call's arguments or results.
    Arguments(Vec<SmallVec<[Value; 1]>>),
    /// Consecutive branch targets.
    Targets {
        first: usize,
        count: usize,
    },
}

impl Value {
    pub(crate) fn read_as(self, value_type: Type) -> Result<Source, Fault> {
        let literal = self.source.addend;
        let format = value_type.format().or(match value_type.bits {
            32 => Some(Format::F32),
            64 => Some(Format::F64),
            _ => None,
        });
        let addend = match (self.kind, value_type.kind, format) {
            (ValueKind::Sink, ..) => return Err(Fault::bad_input("`_` has no value to read")),
            (ValueKind::Register, ..) => self.check_width(value_type).map(|()| literal)?,
            (ValueKind::Integer, Kind::Predicate, _) => (literal != 0).into(),
            (ValueKind::Integer, Kind::Float(format @ (Format::F32 | Format::F64)), _)
                if value_type.lanes == 1 =>
            {
                format.round_signed((literal as i64).into(), Rounding::NearestEven)
            }
            (ValueKind::Float(from), _, Some(to)) if from != to => {
                from.convert(literal, to, Rounding::NearestEven)
            }
            _ => literal,
        };
        Ok(Source {
            base: self.source.base,
            addend,
            value_type,
        })
    }

    pub(crate) fn write_as(self, value_type: Type) -> Result<Destination, Fault> {
        match self.source.base {
            _ if self.kind == ValueKind::Sink => Ok(Destination::SINK),
            Base::Register(register) if self.source.addend == 0 => {
                self.check_width(value_type).map(|()| Destination {
                    register,
                    value_type,
                })
            }
            _ => Err(Fault::bad_input("a result needs a register")),
        }
    }

    fn check_width(self, value_type: Type) -> Result<(), Fault> {
        let (declared, used) = (self.source.value_type.bits, value_type.bits);
        if declared >= used && (declared == 1) == (used == 1) {
            return Ok(());
        }
        Err(Fault::bad_input(format!(
            "a {declared}-bit register stands where the instruction needs {used} bit(s)"
        )))
    }
}

pub(crate) struct Decoder<'a> {
    pub opcode: &'a str,
    modifiers: SmallVec<[&'a str; 8]>,
    operands: VecDeque<Operand>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(opcode: &'a str) -> Self {
        Self {
            opcode,
            modifiers: SmallVec::new(),
            operands: VecDeque::new(),
        }
    }

    pub(crate) fn add_modifier(&mut self, modifier: &'a str) {
        self.modifiers.push(modifier);
    }

    pub(crate) fn add_operand(&mut self, operand: Operand) {
        self.operands.push_back(operand);
    }

    /// A modifier that nothing took might change the meaning, so it makes the instruction unsupported.
    pub(crate) fn finish(self, decoded: Decoded) -> Decoded {
        let operation = decoded?;
        match self.modifiers.first() {
            Some(modifier) => Err(Fault::unsupported(format!(
                "`{}` with `.{modifier}`",
                self.opcode
            ))),
            None if !self.operands.is_empty() => Err(Fault::bad_input(format!(
                "too many operands for `{}`",
                self.opcode
            ))),
            None => Ok(operation),
        }
    }

    pub(crate) fn unsupported(&self) -> Fault {
        Fault::unsupported(format!("this form of `{}`", self.opcode))
    }

    /// The opcode and the modifiers not yet taken.
    pub(crate) fn mnemonic(&self) -> String {
        self.modifiers
            .iter()
            .fold(self.opcode.to_owned(), |text, modifier| {
                text + "." + modifier
            })
    }

    /// Takes the first modifier that `parse` accepts.
    pub(crate) fn take_with<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, parsed) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(index, word)| Some((index, parse(word)?)))?;
        self.modifiers.remove(index);
        Some(parsed)
    }

    pub(crate) fn take_one_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take_with(|word| words.contains(&word).then_some(word))
    }

    pub(crate) fn flag(&mut self, word: &str) -> bool {
        self.take_one_of(&[word]).is_some()
    }

    pub(crate) fn choice<T: FromStr>(&mut self) -> Option<T> {
        self.take_with(|word| word.parse().ok())
    }

    pub(crate) fn required<T: FromStr>(&mut self) -> Result<T, Fault> {
        self.choice().ok_or_else(|| self.unsupported())
    }

    /// Drops the modifiers that pass `test`.
    pub(crate) fn ignore(&mut self, test: impl Fn(&str) -> bool) {
        self.modifiers.retain(|word| !test(word));
    }

    /// `.rn`, `.rz`, `.rm` or `.rp`, each followed by `suffix`.
    pub(crate) fn rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.take_with(|word| match word.strip_suffix(suffix)? {
            "rn" => Some(Rounding::NearestEven),
            "rna" => Some(Rounding::NearestAway),
            "rz" => Some(Rounding::TowardZero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    pub(crate) fn peek_type(&self) -> Result<Type, Fault> {
        self.modifiers
            .iter()
            .find_map(|word| Type::parse(word))
            .ok_or_else(|| self.unsupported())
    }

    /// The next type, which fits in 64 bits.
    pub(crate) fn value_type(&mut self) -> Result<Type, Fault> {
        self.take_with(Type::parse)
            .filter(|parsed| parsed.bits <= 64)
            .ok_or_else(|| self.unsupported())
    }

    pub(crate) fn float_type(&mut self) -> Result<(Type, Format), Fault> {
        let value_type = self.value_type()?;
        Ok((
            value_type,
            value_type.format().ok_or_else(|| self.unsupported())?,
        ))
    }

    /// The type and number of the elements of a scalar, a vector or a `b128`.
    pub(crate) fn vector_type(&mut self) -> Result<(Type, usize), Fault> {
        let count = self
            .take_with(|word| ["v2", "v4", "v8"].iter().position(|&known| known == word))
            .map_or(1, |log| 2 << log);
        Ok(self
            .take_with(Type::parse)
            .ok_or_else(|| self.unsupported())?
            .split_wide(count))
    }

    pub(crate) fn space(&mut self) -> Space {
        self.choice().unwrap_or(Space::Generic)
    }

    /// A constant operand.
    pub(crate) fn immediate(&mut self) -> Result<i64, Fault> {
        match self.value()? {
            Value {
                kind: ValueKind::Integer,
                source,
            } => Ok(source.addend as i64),
            _ => Err(Fault::bad_input("expected an integer constant")),
        }
    }

    pub(crate) fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub(crate) fn peek_operand(&self) -> Option<&Operand> {
        self.operands.front()
    }

    pub(crate) fn ignore_operands(&mut self) {
        self.operands.clear();
    }

    pub(crate) fn ignore_last_operand(&mut self) {
        self.operands.pop_back();
    }

    pub(crate) fn operand(&mut self) -> Result<Operand, Fault> {
        self.operands
            .pop_front()
            .ok_or_else(|| Fault::bad_input(format!("too few operands for `{}`", self.opcode)))
    }

    pub(crate) fn values(&mut self) -> Result<SmallVec<[Value; 1]>, Fault> {
        let Operand::Values(values) = self.operand()? else {
            return Err(Fault::bad_input("expected a value"));
        };
        Ok(values)
    }

    fn exactly(&mut self, count: usize) -> Result<SmallVec<[Value; 1]>, Fault> {
        match self.values()? {
            values if values.len() == count => Ok(values),
            values => Err(Fault::bad_input(format!(
                "an operand has {} elements instead of {count}",
                values.len()
            ))),
        }
    }

    pub(crate) fn value(&mut self) -> Result<Value, Fault> {
        Ok(self.exactly(1)?[0])
    }

    pub(crate) fn source(&mut self, value_type: Type) -> Result<Source, Fault> {
        self.value()?.read_as(value_type)
    }

    pub(crate) fn optional_source(&mut self, value_type: Type) -> Result<Option<Source>, Fault> {
        if self.operands.is_empty() {
            Ok(None)
        } else {
            self.source(value_type).map(Some)
        }
    }

    pub(crate) fn sources(&mut self, value_type: Type, count: usize) -> Result<Vec<Source>, Fault> {
        self.exactly(count)?
            .iter()
            .map(|value| value.read_as(value_type))
            .collect()
    }

    pub(crate) fn destination(&mut self, value_type: Type) -> Result<Destination, Fault> {
        self.value()?.write_as(value_type)
    }

    pub(crate) fn destinations(
        &mut self,
        value_type: Type,
        count: usize,
    ) -> Result<Vec<Destination>, Fault> {
        self.exactly(count)?
            .iter()
            .map(|value| value.write_as(value_type))
            .collect()
    }

    /// `d` or `d|p`.
    pub(crate) fn destination_and_predicate(
        &mut self,
        value_type: Type,
    ) -> Result<[Destination; 2], Fault> {
        match *self.values()? {
            [value] => Ok([value.write_as(value_type)?, Destination::SINK]),
            [value, predicate] => Ok([
                value.write_as(value_type)?,
                predicate.write_as(Type::PREDICATE)?,
            ]),
            _ => Err(Fault::bad_input("expected one or two results")),
        }
    }

    /// The generic address of a tensor map, and so many coordinates.
    pub(crate) fn tensor(&mut self, rank: usize) -> Result<(Source, Vec<Source>), Fault> {
        match self.operand()? {
            Operand::Tensor(map, coordinates) if coordinates.len() == rank => {
                self.operands.push_front(Operand::Address(map));
                let coordinates: Result<_, _> = coordinates
                    .iter()
                    .map(|it| it.read_as(Type::new(Kind::Signed, 32)))
                    .collect();
                Ok((self.address(Space::Generic, 1)?, coordinates?))
            }
            _ => Err(Fault::bad_input(format!(
                "expected a tensor map and {rank} coordinate(s)"
            ))),
        }
    }

    /// The address, in `space`, of an access of `size` bytes.
    pub(crate) fn address(&mut self, space: Space, size: usize) -> Result<Source, Fault> {
        let Operand::Address(value) = self.operand()? else {
            return Err(Fault::bad_input("expected an address"));
        };
        let mut address = Source {
            value_type: Type::B64.with_bits(value.source.value_type.bits),
            ..value.source
        };
        let ValueKind::Variable {
            space: declared,
            start,
            bytes,
        } = value.kind
        else {
            return Ok(address);
        };
        // Variables on the stack lie side by side, so only this check can tell them apart.
        let offset = address.addend.wrapping_sub(start);
        if matches!(declared, Space::Param | Space::Local)
            && (offset >= bytes || offset + size as u64 > bytes.next_multiple_of(size as u64))
        {
            let message = format!(
                "access of {size} bytes at offset {} of a variable of {bytes}",
                offset as i64
            );
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        match (space, declared) {
            (Space::Generic, _) => address.addend = address.addend.wrapping_add(declared.window()),
            (Space::Local, Space::Param) => {}
            _ if space == declared => {}
            _ => {
                return Err(Fault::bad_input(format!(
                    "a .{space} access to a .{declared} variable"
                )));
            }
        }
        Ok(address)
    }

    /// An instruction with a result and `N` sources, all extended to 64 bits by their types.
    pub(crate) fn compute<const N: usize>(
        &mut self,
        result: Type,
        sources: [Type; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Decoded {
        let (destination, sources) = self.result_and_sources(result, &sources)?;
        Ok(Operation::compute(
            destination,
            std::array::from_fn(|index| sources[index]),
            function,
        ))
    }

    /// As [`Self::compute`] with one type for all operands, applied to each lane if the type is packed.
    pub(crate) fn lanewise<const N: usize>(
        &mut self,
        value_type: Type,
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Decoded {
        if value_type.lanes == 1 {
            return self.compute(value_type, [value_type; N], function);
        }
        self.compute_rarely(value_type, [value_type; N], move |values| {
            value_type.map_lanes(values, &function)
        })
    }

    /// As [`Self::compute`], but without a loop over the lanes of its own, which would take long to compile.
    pub(crate) fn compute_rarely<const N: usize>(
        &mut self,
        result: Type,
        sources: [Type; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Decoded {
        let function: Box<dyn Fn([u64; N]) -> u64 + Send + Sync> = Box::new(function);
        self.compute(result, sources, function)
    }

    pub(crate) fn result_and_sources(
        &mut self,
        result: Type,
        sources: &[Type],
    ) -> Result<(Destination, SmallVec<[Source; 4]>), Fault> {
        let destination = self.destination(result)?;
        Ok((
            destination,
            sources
                .iter()
                .map(|&value_type| self.source(value_type))
                .collect::<Result<_, _>>()?,
        ))
    }
}
