//! The passes over the top level of a module.

use super::cursor::Cursor;
use super::metadata::Node;
use super::symbols::Remainder;
use super::{Lazy, Parser, defined_twice};
use crate::read::metadata::{Metadata, is_wanted_list};
use crate::{Error, Position, Result};

/// Where the entities are that get parsed whether or not anything refers to them.
#[derive(Default)]
struct Outline<'a> {
    types: Vec<Position>,
    /// The start and the end of each function, variable and alias.
    symbols: Vec<(Position, Position)>,
    lists: Vec<(&'a [u8], Position)>,
}

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self) -> Result<()> {
        let mut outline = Outline::default();
        while !self.input.rest().is_empty() {
            self.outline_entity(&mut outline)?;
        }
        for position in outline.types {
            // Only a use of a type that warpwave lacks is a reason to refuse the module.
            match self.visit(position, Parser::named_type) {
                Err(error) if error.kind() == crate::ErrorKind::Invalid => return Err(error),
                _ => {}
            }
        }
        self.symbols.reserve(outline.symbols.len());
        let mut remainders = Vec::with_capacity(outline.symbols.len());
        for (start, end) in outline.symbols {
            self.input.seek(start);
            remainders.push((self.symbol_header(end)?, self.input.position(), end));
        }
        for (list, position) in outline.lists {
            for node in self.nodes_in(position.0)? {
                self.add_list_entry(list, node)?;
            }
        }
        // An alias needs to know whether anything used it.
        let aliases = remainders.extract_if(.., |rest| matches!(rest.0, Remainder::Alias(..)));
        let aliases: Vec<_> = aliases.collect();
        for (remainder, start, end) in remainders.into_iter().chain(aliases) {
            self.input.seek(start);
            self.symbol_remainder(remainder, end)?;
            if self.input.position() != end {
                return Err(self.input.expected("a top-level entity"));
            }
        }
        Ok(())
    }

    fn outline_entity(&mut self, outline: &mut Outline<'a>) -> Result<()> {
        let (start, input) = (self.input.position(), &mut self.input);
        match (input.peek(), input.peek_word()) {
            (b'!', _) => return self.outline_metadata(outline),
            (b'@', _) | (_, b"define" | b"declare") => {
                skip_entity(input)?;
                outline.symbols.push((start, input.position()));
            }
            (b'%', _) => {
                let name = input.name()?;
                input.expect(b'=')?;
                input.expect_word("type")?;
                if self
                    .named_types
                    .insert(name.into(), Lazy::At(input.position()))
                    .is_some()
                {
                    return Err(defined_twice('%', name).at(start));
                }
                outline.types.push(start);
                skip_entity(input)?;
            }
            (b'$' | b'^', _) | (_, b"uselistorder" | b"uselistorder_bb" | b"deplibs") => {
                skip_entity(input)?
            }
            (_, b"attributes") => {
                input.word();
                input.expect(b'#')?;
                let number = input.number()?;
                input.expect(b'=')?;
                self.groups.insert(number, Lazy::At(input.position()));
                input.skip()?;
            }
            (_, b"source_filename") => {
                input.word();
                input.expect(b'=')?;
                self.out.module.source_filename = Some(input.string()?);
            }
            (_, b"module") => {
                input.word();
                input.expect_word("asm")?;
                self.out.module.assembly += &(input.string()? + "\n");
            }
            (_, b"target") => {
                input.word();
                let is_triple = input.eat_word("triple");
                if !is_triple {
                    input.expect_word("datalayout")?;
                }
                input.expect(b'=')?;
                let value = input.string()?;
                if is_triple {
                    self.out.module.triple = Some(value).filter(|triple| !triple.is_empty());
                } else {
                    self.out
                        .set_data_layout(&value)
                        .map_err(|error| error.at(start))?;
                }
            }
            _ => return Err(input.expected("a top-level entity of LLVM IR, such as 'define'")),
        }
        Ok(())
    }

    fn outline_metadata(&mut self, outline: &mut Outline<'a>) -> Result<()> {
        let (start, input) = (self.input.position(), &mut self.input);
        input.advance(1);
        if input.peek().is_ascii_digit() {
            let number = input.number()?;
            input.expect(b'=')?;
            input.eat_word("distinct");
            if self
                .nodes
                .insert(number, Node::at(input.position()))
                .is_some()
            {
                return Err(Error::invalid(format!("!{number} is defined twice")).at(start));
            }
        } else {
            let name = input.word();
            while input.eat(b'\\') {
                input.word();
            }
            input.expect(b'=')?;
            if is_wanted_list(name) {
                outline.lists.push((name, input.position()));
            }
        }
        self.skip_node()
    }

    fn symbol_remainder(&mut self, remainder: Remainder<'a>, end: Position) -> Result<()> {
        match remainder {
            Remainder::Nothing => Ok(()),
            Remainder::Variable {
                global,
                ty,
                has_initializer,
            } => self.variable_remainder(global, ty, has_initializer),
            Remainder::Alias(name, symbol) => self.alias_remainder(name, symbol, end),
            Remainder::Body(function, params) => {
                let result = self.body(function, &params, end);
                result
                    .map_err(|error| error.in_function(self.out.module.functions[function].name()))
            }
        }
    }
}

/// Moves to the start of the next entity.
fn skip_entity(input: &mut Cursor) -> Result<()> {
    loop {
        if matches!(input.peek(), b'@' | b'%' | b'!' | b'^') {
            input.advance(1);
        }
        if !matches!(input.peek(), b'@' | b'%' | b'!' | b'^') {
            input.skip()?;
        }
        if is_at_entity(*input) {
            return Ok(());
        }
    }
}

fn is_at_entity(mut input: Cursor) -> bool {
    match input.peek() {
        0 => true,
        b'@' | b'%' | b'!' | b'$' | b'^' => input.name().is_ok() && input.peek() == b'=',
        _ => match input.word() {
            b"target" => input.peek() != b'(',
            word => matches!(
                word,
                b"define"
                    | b"declare"
                    | b"attributes"
                    | b"source_filename"
                    | b"module"
                    | b"uselistorder"
                    | b"uselistorder_bb"
            ),
        },
    }
}
