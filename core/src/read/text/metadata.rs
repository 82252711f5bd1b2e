//! Metadata. A node is known by the position of its text.

use super::Parser;
use super::cursor::unescape;
use crate::ir::{InstId, SourceLocation};
use crate::read::assembler::Assembler;
use crate::read::metadata::{Attachment, Metadata, Operand};
use crate::{Error, Position, Result};

/// A numbered node.
pub(super) struct Node {
    position: Position,
    /// For a location, its row in the line table. For a file or a scope, the file's index.
    index: Option<u32>,
}

impl Node {
    pub(super) fn at(position: Position) -> Node {
        Node {
            position,
            index: None,
        }
    }
}

impl Metadata for Parser<'_> {
    fn assembler(&mut self) -> &mut Assembler {
        &mut self.out
    }

    fn operands(&mut self, node: u32) -> Result<Vec<Operand>> {
        self.visit(Position(node), |parser| {
            parser.input.expect(b'!')?;
            if parser.input.eat(b'{') {
                parser.list(b'}', Parser::metadata_operand)
            } else {
                Ok(Vec::new())
            }
        })
    }
}

impl<'a> Parser<'a> {
    /// Moves past a node or a reference to one.
    pub(super) fn skip_node(&mut self) -> Result<()> {
        self.input.expect(b'!')?;
        let is_reference = self.input.peek().is_ascii_digit();
        self.input.word();
        match self.input.peek() {
            _ if is_reference => Ok(()),
            b'(' | b'{' => self.input.skip(),
            _ => Err(self.input.expected("a metadata node")),
        }
    }

    /// Moves past a reference to a node, if one comes next, and gives its number.
    fn reference(&mut self) -> Result<Option<u32>> {
        if self.input.peek() != b'!' || !self.input.peek_at(1).is_ascii_digit() {
            return Ok(None);
        }
        self.input.advance(1);
        self.input.number().map(Some)
    }

    pub(super) fn node(&mut self) -> Result<u32> {
        let position = self.input.position();
        let Some(number) = self.reference()? else {
            return self.skip_node().map(|()| position.0);
        };
        let node = self.nodes.get(&number).map(|node| node.position.0);
        node.ok_or_else(|| Error::invalid(format!("!{number} is not defined")).at(position))
    }

    pub(super) fn metadata_operand(&mut self) -> Result<Operand> {
        if self.input.eat_word("null") {
            Ok(Operand::Other)
        } else if self.input.rest().starts_with(b"!\"") {
            self.input.advance(1);
            self.input.string().map(Operand::String)
        } else if self.input.peek() == b'!' {
            self.node().map(Operand::Node)
        } else {
            let ty = self.ty()?;
            match self.input.peek() {
                b'%' => self.input.name().map(|_| Operand::Other),
                _ => self.constant(ty).map(Operand::Constant),
            }
        }
    }

    /// The attachments of an instruction, which became the instructions from `first` on.
    pub(super) fn attachments(&mut self, first: InstId) -> Result<()> {
        while self.input.eat(b',') {
            self.input.expect(b'!')?;
            let kind = self.input.word();
            let insts = (first.as_u32()..self.out.next_inst().as_u32()).map(InstId::from_u32);
            if kind == b"dbg" {
                let location = self.indexed(Parser::location)?.unwrap_or(0);
                insts.for_each(|inst| self.out.open.body[inst].origin.debug_location = location);
            } else if let Some(attachment) = Attachment::named(kind) {
                let node = self.node()?;
                insts
                    .into_iter()
                    .try_for_each(|inst| self.attach(inst, attachment, node))?;
            } else {
                self.skip_node()?;
            }
        }
        Ok(())
    }

    /// The index that `parse` makes of the node that comes next. A numbered node is parsed only once.
    fn indexed(&mut self, parse: fn(&mut Self) -> Result<Option<u32>>) -> Result<Option<u32>> {
        let Some(number) = self.reference()? else {
            let is_null = self.input.eat_word("null");
            return if is_null {
                Ok(None)
            } else {
                self.nested("metadata", parse)
            };
        };
        let Some(&Node {
            position,
            index: None,
        }) = self.nodes.get(&number)
        else {
            return Ok(self.nodes.get(&number).and_then(|node| node.index));
        };
        let index = self.visit(position, |parser| parser.nested("metadata", parse))?;
        self.nodes.insert(number, Node { position, index });
        Ok(index)
    }

    /// Calls `field` with the name of each field of a specialized node. It tells whether it took the value.
    fn fields(&mut self, mut field: impl FnMut(&mut Self, &'a [u8]) -> Result<bool>) -> Result<()> {
        self.input.expect(b'!')?;
        self.input.word();
        if !self.input.eat(b'(') {
            return self.input.skip();
        }
        while !self.input.eat(b')') {
            let name = self.input.word();
            if !(self.input.eat(b':') && field(self, name)?) {
                while !matches!(self.input.peek(), b',' | b')') {
                    self.input.skip()?;
                }
            }
            self.input.eat(b',');
        }
        Ok(())
    }

    fn location(&mut self) -> Result<Option<u32>> {
        let (mut line, mut column, mut file, mut call_site) = (0, 0, None, 0);
        self.fields(|parser, name| {
            match name {
                b"line" => line = parser.input.number()?,
                b"column" => column = parser.input.number()?,
                b"inlinedAt" => call_site = parser.indexed(Parser::location)?.unwrap_or(0),
                b"scope" => file = parser.indexed(Parser::file_of_scope)?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let file = file.filter(|&file| (file as usize) < self.out.module.debug_info.files.len());
        Ok(Some(file.map_or(0, |file| {
            self.out.source_location(SourceLocation {
                file,
                line,
                column,
                call_site,
            })
        })))
    }

    fn file_of_scope(&mut self) -> Result<Option<u32>> {
        let (mut file, mut filename, mut directory) = (None, None, &b""[..]);
        self.fields(|parser, name| {
            match name {
                b"file" => file = parser.indexed(Parser::file_of_scope)?,
                b"filename" => filename = Some(parser.input.raw_string()?),
                b"directory" => directory = parser.input.raw_string()?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(filename
            .map(|name| self.out.source_file(&unescape(directory), &unescape(name)))
            .or(file))
    }
}
