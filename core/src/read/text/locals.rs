//! A function's body, and the names of its values and blocks.

use rustc_hash::FxHashMap;

use super::cursor::{Name, unescape};
use super::{Parser, defined_twice};
use crate::ir::{BlockId, FunctionId, InstId, TypeId, Value};
use crate::{Error, Position, Result};

/// A low guess at the length of an instruction's text, for sizing tables.
const BYTES_PER_INSTRUCTION: usize = 40;

#[derive(Clone, Copy, Default)]
enum Slot {
    #[default]
    Free,
    Value(Value),
    /// Used, but not defined yet.
    Forward(Value),
    /// An index into [`Locals::labels`].
    Label(u32),
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    numbered: Vec<Slot>,
    named: FxHashMap<&'a [u8], Slot>,
    /// Numbers may have gaps. Those from `dense_limit` on would make `numbered` too long.
    sparse: FxHashMap<u32, Slot>,
    dense_limit: usize,
    next_number: u32,
    /// In the order of first mention: where that was, and the block if it has begun.
    labels: Vec<(Position, Option<BlockId>)>,
}

impl<'a> Locals<'a> {
    fn reset(&mut self, text_length: usize) {
        self.numbered.clear();
        self.named.clear();
        self.named.shrink_to(text_length.max(1024));
        self.sparse = FxHashMap::default();
        self.labels.clear();
        (self.dense_limit, self.next_number) = (text_length, 0);
    }

    #[inline]
    fn slot(&mut self, name: Name<'a>) -> &mut Slot {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 64, Slot::Free);
                }
                &mut self.numbered[number as usize]
            }
            Name::Number(number) => self.sparse.entry(number).or_default(),
            Name::Text(text) => {
                // Many names mean that all values have one, so grow once and not step by step.
                if self.named.len() == 56 {
                    self.named
                        .reserve(self.dense_limit / (2 * BYTES_PER_INSTRUCTION));
                }
                self.named.entry(text).or_default()
            }
        }
    }

    /// The name of a new value or block. One without a name takes the next number.
    #[inline]
    fn new_name(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name
            .filter(|&name| name != Name::Text(b""))
            .unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        name
    }

    fn label(&mut self, name: Name<'a>, position: Position) -> Result<u32> {
        let next = self.labels.len() as u32;
        match self.slot(name) {
            Slot::Label(index) => return Ok(*index),
            slot @ Slot::Free => *slot = Slot::Label(next),
            _ => {
                return Err(Error::invalid(format!("%{name} is a value, not a block")).at(position));
            }
        }
        self.labels.push((position, None));
        Ok(next)
    }
}

impl<'a> Parser<'a> {
    pub(super) fn body(
        &mut self,
        function: FunctionId,
        params: &[Option<Name<'a>>],
        end: Position,
    ) -> Result<()> {
        self.function_attachments(function)?;
        let text_length = end.0.saturating_sub(self.input.position().0) as usize;
        self.input.expect(b'{')?;
        self.locals.reset(text_length);
        self.out
            .begin_body(function, text_length / BYTES_PER_INSTRUCTION);
        for (index, &name) in (0..).zip(params) {
            self.define(name, InstId::from_u32(index).into())?;
        }
        if self.out.module.functions[function].is_kernel() {
            let text = |name: &Option<Name>| match name {
                Some(Name::Text(raw)) => String::from_utf8_lossy(&unescape(raw)).into_owned(),
                _ => String::new(),
            };
            self.out.module.functions[function].param_names = params.iter().map(text).collect();
        }
        loop {
            self.block()?;
            while self.input.eat_word("uselistorder") {
                while self.input.peek() != b'{' {
                    self.input.skip()?;
                }
                self.input.skip()?;
            }
            if self.input.eat(b'}') {
                break;
            }
        }
        self.resolve_labels()?;
        if let Some(position) = self.out.undefined_use() {
            return Err(self.undefined("value", position));
        }
        self.out.finish_body(function)
    }

    fn block(&mut self) -> Result<()> {
        let position = self.input.position();
        let mut name = None;
        if self.input.is_at_label() {
            name = Some(self.input.bare_name()?);
            self.input.advance(1);
        }
        let name = self.locals.new_name(name);
        let label = self.locals.label(name, position)?;
        let block = self.out.open.body.blocks.next_key();
        if self.locals.labels[label as usize]
            .1
            .replace(block)
            .is_some()
        {
            return Err(defined_twice('%', name).at(position));
        }
        while self.out.open.body.blocks.next_key() == block {
            let position = self.input.position();
            self.out.open.origin.position = position;
            self.statement().map_err(|error| error.at(position))?;
        }
        Ok(())
    }

    #[inline]
    fn statement(&mut self) -> Result<()> {
        let mut name = None;
        if self.input.peek() == b'%' {
            name = Some(self.input.name()?);
            self.input.expect(b'=')?;
        } else if self.input.eat(b'#') {
            // A debug record.
            self.input.word();
            return self.input.skip();
        }
        let first = self.out.next_inst();
        let value = self.instruction()?;
        if self.input.peek() == b',' {
            self.attachments(first)?;
        }
        match (self.out.type_of(value), name) {
            (TypeId::VOID, None) => Ok(()),
            (TypeId::VOID, Some(name)) => Err(Error::invalid(format!(
                "%{name} names an instruction without a value"
            ))),
            _ => self.define(name, value),
        }
    }

    #[inline]
    fn define(&mut self, name: Option<Name<'a>>, value: Value) -> Result<()> {
        let name = self.locals.new_name(name);
        match std::mem::replace(self.locals.slot(name), Slot::Value(value)) {
            Slot::Free => Ok(()),
            Slot::Forward(forward) => self.out.define_forward(forward, value),
            _ => Err(defined_twice('%', name)),
        }
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.input.peek() != b'%' {
            return self.constant(ty).map(Value::from);
        }
        let position = self.input.position();
        let name = self.input.name()?;
        let slot = self.locals.slot(name);
        match *slot {
            Slot::Value(value) | Slot::Forward(value) => match self.out.type_of(value) {
                found if found == ty => Ok(value),
                found => Err(self.out.wrong_type(ty, found).at(position)),
            },
            Slot::Free => {
                let forward = self.out.forward(ty, position);
                *slot = Slot::Forward(forward);
                Ok(forward)
            }
            Slot::Label(_) => {
                Err(Error::invalid(format!("%{name} is a block, not a value")).at(position))
            }
        }
    }

    /// Until the body ends, blocks are numbered by their first mention.
    pub(super) fn block_name(&mut self) -> Result<BlockId> {
        let position = self.input.position();
        if self.input.peek() != b'%' {
            return Err(self.input.expected("the name of a block"));
        }
        let name = self.input.name()?;
        self.locals.label(name, position).map(BlockId::from_u32)
    }

    fn resolve_labels(&mut self) -> Result<()> {
        for target in self.out.open.body.all_targets_mut() {
            match self.locals.labels[target.as_u32() as usize] {
                (_, Some(block)) => *target = block,
                (position, None) => return Err(self.undefined("block", position)),
            }
        }
        Ok(())
    }

    #[cold]
    fn undefined(&mut self, what: &str, position: Position) -> Error {
        match self.visit(position, |parser| parser.input.name()) {
            Ok(name) => Error::invalid(format!("the {what} %{name} is not defined")).at(position),
            Err(error) => error,
        }
    }
}
