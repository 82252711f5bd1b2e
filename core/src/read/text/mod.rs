//! The reader of LLVM's assembly language.
//!
//! A first pass only finds where each top-level entity starts. After it nothing is a forward reference except inside a
//! body, and types, attribute groups and metadata are parsed when something asks for them.

mod attributes;
mod constants;
mod cursor;
mod float;
mod instructions;
mod locals;
mod metadata;
mod outline;
mod recent;
mod symbols;
mod types;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Name, unescape};
use self::recent::Recent;
use super::assembler::{Assembler, Callee, too_deep};
use crate::ir::{Attributes, BlockId, ConstantId, Module, TypeId, Value};
use crate::limits::MAX_NESTING;
use crate::{Error, Position, Result};

pub(super) fn read(text: &[u8]) -> Result<Module> {
    let mut parser = Parser {
        input: Cursor::new(text),
        out: Assembler::default(),
        depth: 0,
        named_types: FxHashMap::default(),
        type_state: types::TypeState::default(),
        recent_types: Recent::default(),
        recent_expressions: Recent::default(),
        groups: FxHashMap::default(),
        nodes: FxHashMap::default(),
        symbols: FxHashMap::default(),
        locals: locals::Locals::default(),
        operands: Vec::new(),
        targets: Vec::new(),
    };
    match parser.module() {
        Ok(()) => Ok(parser.out.module),
        Err(error) => Err(error.at(parser.input.position())),
    }
}

struct Parser<'a> {
    input: Cursor<'a>,
    out: Assembler,
    /// Of types and constants, which are parsed by recursion.
    depth: u32,
    named_types: FxHashMap<Key<'a>, Lazy<Result<TypeId>>>,
    type_state: types::TypeState,
    recent_types: Recent<'a, TypeId>,
    recent_expressions: Recent<'a, ConstantId>,
    groups: FxHashMap<u32, Lazy<Attributes>>,
    nodes: FxHashMap<u32, metadata::Node>,
    symbols: FxHashMap<Key<'a>, Lazy<Callee>>,
    locals: locals::Locals<'a>,
    operands: Vec<Value>,
    targets: Vec<BlockId>,
}

/// A definition that is parsed on first use.
#[derive(Clone)]
enum Lazy<T> {
    At(Position),
    InProgress,
    Done(T),
}

/// A top-level name, whichever way it is spelled.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl<'a> From<Name<'a>> for Key<'a> {
    fn from(name: Name<'a>) -> Key<'a> {
        match name {
            Name::Number(number) => Key::Number(number),
            Name::Text(raw) => Key::Text(unescape(raw)),
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(raw) => String::from_utf8_lossy(raw).fmt(f),
        }
    }
}

#[cold]
fn defined_twice(sigil: char, name: Name) -> Error {
    Error::invalid(format!("{sigil}{name} is defined twice"))
}

impl<'a> Parser<'a> {
    /// Parses something elsewhere in the text, and comes back.
    fn visit<T>(
        &mut self,
        position: Position,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let saved = self.input;
        self.input.seek(position);
        let result = parse(self).map_err(|error| error.at(self.input.position()));
        self.input = saved;
        result
    }

    fn nested<T>(&mut self, what: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(what));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// The items of a list, after its opening bracket.
    fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while self.input.next_item(close, items.is_empty())? {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
