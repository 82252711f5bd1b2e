//! Attributes. Any word that is not part of the grammar around them counts as one.

use super::constants::is_constant_word;
use super::types::is_type_word;
use super::{Lazy, Parser};
use crate::ir::{Attributes, ParamAttributes, ParamFlags, TypeId};
use crate::limits::MAX_STRING_ATTRIBUTES;
use crate::read::assembler::alignment;
use crate::read::attributes::{
    function_flag, memory_flags, param_flag, small_range, string_param_flag,
};
use crate::{Error, Result};

impl Parser<'_> {
    /// `pointee` is what the parameter points to, if it is a typed pointer.
    pub(super) fn param_attributes(&mut self, pointee: Option<TypeId>) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            if self.input.peek() == b'"' {
                attributes.flags |= string_param_flag(self.input.raw_string()?)?;
                if self.input.eat(b'=') {
                    self.input.raw_string()?;
                }
                continue;
            }
            if !self.input.peek().is_ascii_lowercase() {
                return Ok(attributes);
            }
            let word = self.input.peek_word();
            if word != b"noundef"
                && (is_type_word(word) || word == b"addrspace" || is_constant_word(word))
            {
                return Ok(attributes);
            }
            let flag = param_flag(word)?;
            attributes.flags |= flag;
            self.input.advance(word.len());
            match word {
                b"align" if self.input.peek() != b'(' => {
                    attributes.align = Some(alignment(self.input.number()?)?)
                }
                b"align" => attributes.align = Some(alignment(self.input.parenthesized_number()?)?),
                b"alignstack" => {
                    attributes.stack_align = Some(alignment(self.input.parenthesized_number()?)?)
                }
                b"dereferenceable" => {
                    attributes.dereferenceable = self
                        .input
                        .parenthesized_number::<u64>()?
                        .try_into()
                        .unwrap_or(u32::MAX);
                }
                b"range" => {
                    attributes.range = self.range_ahead();
                    self.input.skip()?;
                }
                _ if flag.intersects(ParamFlags::WITH_POINTEE) && self.input.eat(b'(') => {
                    attributes.pointee = Some(self.ty()?);
                    self.input.expect(b')')?;
                }
                _ if flag.intersects(ParamFlags::WITH_POINTEE) => {
                    attributes.pointee =
                        Some(pointee.ok_or_else(|| self.input.expected("'(' and a type"))?);
                }
                _ if self.input.peek() == b'(' => self.input.skip()?,
                _ => {}
            }
        }
    }

    /// `(i32 0, 64)`
    fn range_ahead(&self) -> Option<[u32; 2]> {
        let mut input = self.input;
        input.eat(b'(').then(|| input.word())?;
        let first = input.eat_integer()?;
        let end = input.eat(b',').then(|| input.eat_integer())??;
        small_range([first, end])
    }

    /// One attribute of a function or a call, or a reference to a group of them.
    pub(super) fn function_attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        if attributes.strings.len() > MAX_STRING_ATTRIBUTES {
            return Err(Error::limit(format!(
                "more than {MAX_STRING_ATTRIBUTES} string attributes"
            )));
        }
        if self.input.eat(b'#') {
            let number = self.input.number()?;
            return self.add_group(number, attributes);
        }
        if self.input.peek() == b'"' {
            let (key, value) = self.string_attribute()?;
            attributes.set_string(&key, &value);
            return Ok(());
        }
        match self.input.word() {
            b"" => return Err(self.input.expected("an attribute")),
            b"memory" => {
                let (mut reads, mut writes) = (false, false);
                self.input.expect(b'(')?;
                self.list(b')', |parser| {
                    let mut access = parser.input.word();
                    if parser.input.eat(b':') {
                        access = parser.input.word();
                    }
                    reads |= !matches!(access, b"none" | b"write");
                    writes |= !matches!(access, b"none" | b"read");
                    Ok(())
                })?;
                attributes.flags |= memory_flags(reads, writes);
            }
            b"denormal_fpenv" => self.denormal_environment(attributes)?,
            word => {
                attributes.flags |= function_flag(word);
                if self.input.eat(b'=') || self.input.peek() == b'(' {
                    self.input.skip()?;
                }
            }
        }
        Ok(())
    }

    fn string_attribute(&mut self) -> Result<(Box<str>, Box<str>)> {
        let key = self.input.string()?;
        let value = if self.input.eat(b'=') {
            self.input.string()?
        } else {
            String::new()
        };
        Ok((key.into(), value.into()))
    }

    /// LLVM 23's `denormal_fpenv(ieee, float: preservesign|preservesign)`.
    fn denormal_environment(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.input.expect(b'(')?;
        let modes = self.list(b')', |parser| {
            let input = &mut parser.input;
            let is_float = input.is_at_label() && input.word() == b"float" && input.eat(b':');
            let name = |word: &[u8]| match word {
                b"preservesign" => "preserve-sign",
                b"positivezero" => "positive-zero",
                b"dynamic" => "dynamic",
                _ => "ieee",
            };
            let mut mode = name(input.word()).to_owned();
            if input.eat(b'|') {
                mode = format!("{mode},{}", name(input.word()));
            }
            Ok((
                if is_float {
                    "denormal-fp-math-f32"
                } else {
                    "denormal-fp-math"
                },
                mode,
            ))
        })?;
        modes
            .into_iter()
            .for_each(|(key, mode)| attributes.set_string(key, &mode));
        Ok(())
    }

    /// As in LLVM, a group that is not defined is empty.
    fn add_group(&mut self, number: u32, attributes: &mut Attributes) -> Result<()> {
        if let Some(&Lazy::At(position)) = self.groups.get(&number) {
            let group = self.visit(position, Parser::group)?;
            self.groups.insert(number, Lazy::Done(group));
        }
        if let Some(Lazy::Done(group)) = self.groups.get(&number) {
            attributes.merge(group);
        }
        Ok(())
    }

    fn group(&mut self) -> Result<Attributes> {
        let (mut group, mut strings) = (Attributes::default(), Vec::new());
        self.input.expect(b'{')?;
        while !self.input.eat(b'}') {
            match self.input.peek() {
                b'"' => strings.push(self.string_attribute()?),
                b'#' => return Err(Error::invalid("an attribute group cannot contain another")),
                _ => self.function_attribute(&mut group)?,
            }
        }
        group.merge(&Attributes {
            strings: strings.into(),
            ..Attributes::default()
        });
        Ok(group)
    }
}
