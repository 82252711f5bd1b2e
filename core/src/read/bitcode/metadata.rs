//! Metadata. A node is known by its number in the file.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Reader;
use super::codes::{entry, metadata};
use super::stream::{Bits, Fields, Record, bytes_of, malformed};
use crate::Result;
use crate::ir::Constant;
use crate::read::assembler::Assembler;
use crate::read::metadata::{ABSOLUTE_SYMBOL, Metadata, Operand, is_wanted_list};

#[derive(Default)]
pub(super) struct Table {
    pub nodes: Vec<Node>,
    /// The names of the kinds of attachment.
    pub kinds: FxHashMap<u64, Vec<u8>>,
    lists: Vec<(Vec<u8>, Vec<u64>)>,
    /// The value and the node of each `!absolute_symbol`.
    absolute_symbols: Vec<[u64; 2]>,
}

/// References between nodes count from 1, and 0 is none.
pub(super) enum Node {
    Other,
    /// A call that code was inlined at, and the next one outward.
    Call {
        line: u32,
        column: u32,
        scope: u64,
        outer: u64,
    },
    String(Vec<u8>),
    /// A string in the file's bytes.
    StoredString(Range<usize>),
    Value(u64),
    Tuple(Box<[u64]>),
    Scope {
        file: u64,
    },
    /// `index` is in the line table, once the file is there.
    File {
        name: u64,
        directory: u64,
        index: Option<u32>,
    },
}

impl Metadata for Reader<'_> {
    fn assembler(&mut self) -> &mut Assembler {
        &mut self.out
    }

    fn operands(&mut self, node: u32) -> Result<Vec<Operand>> {
        let Node::Tuple(operands) = entry(&self.metadata.nodes, node.into(), "metadata")? else {
            return Ok(Vec::new());
        };
        let operands = operands.clone();
        let operand = |reference: u64| {
            reference
                .checked_sub(1)
                .map_or(Ok(Operand::Other), |id| self.metadata_operand(id))
        };
        operands.into_iter().map(operand).collect()
    }
}

impl Reader<'_> {
    pub(super) fn add_metadata(&mut self, record: &Record) -> Result<()> {
        let table = &mut self.metadata;
        let node = match (record.code, &record.operands[..]) {
            (metadata::STRINGS, _) => return self.add_strings(record),
            (metadata::KIND | metadata::NAME | metadata::LIST, operands) => {
                match (record.code, operands, table.lists.last_mut()) {
                    (metadata::KIND, [kind, name @ ..], _) => {
                        drop(table.kinds.insert(*kind, bytes_of(name)))
                    }
                    (metadata::LIST, _, Some((_, nodes))) => *nodes = operands.to_vec(),
                    _ => table.lists.push((bytes_of(operands), Vec::new())),
                }
                return Ok(());
            }
            (metadata::GLOBAL_ATTACHMENT, &[symbol, ref pairs @ ..]) => {
                for &[kind, node] in pairs.as_chunks().0 {
                    if table
                        .kinds
                        .get(&kind)
                        .is_some_and(|kind| kind == ABSOLUTE_SYMBOL)
                    {
                        table.absolute_symbols.push([symbol, node]);
                    }
                }
                return Ok(());
            }
            (metadata::INDEX_OFFSET | metadata::INDEX, _) => return Ok(()),
            (metadata::LOCATION, &[_, line, column, scope, outer, ..]) => Node::Call {
                line: line as u32,
                column: column as u32,
                scope: scope.wrapping_add(1),
                outer,
            },
            (metadata::STRING, characters) => Node::String(bytes_of(characters)),
            (metadata::VALUE, &[_, value]) => Node::Value(value),
            (metadata::TUPLE | metadata::DISTINCT_TUPLE, operands) => Node::Tuple(operands.into()),
            (metadata::FILE, &[_, name, directory, ..]) => Node::File {
                name,
                directory,
                index: None,
            },
            (metadata::SUBPROGRAM, &[_, _, _, _, file, ..])
            | (metadata::LEXICAL_BLOCK | metadata::LEXICAL_BLOCK_FILE, &[_, _, file, ..]) => {
                Node::Scope { file }
            }
            _ => Node::Other,
        };
        table.nodes.push(node);
        Ok(())
    }

    /// The blob holds the lengths, and then the characters.
    fn add_strings(&mut self, record: &Record) -> Result<()> {
        let mut fields = Fields(&record.operands);
        let (count, mut rest) = (fields.required()?, record.blob.clone());
        let mut take = |length: u64| {
            let taken = rest.start..rest.start.saturating_add(length as usize);
            rest.start = taken.end;
            if taken.end <= rest.end {
                Ok(taken)
            } else {
                Err(malformed("a metadata string is out of bounds"))
            }
        };
        let mut lengths = Bits::over(take(fields.required()?)?);
        for _ in 0..count {
            self.metadata
                .nodes
                .push(Node::StoredString(take(lengths.variable(&self.file, 6)?)?));
        }
        Ok(())
    }

    pub(super) fn apply_module_metadata(&mut self) -> Result<()> {
        for [symbol, range] in std::mem::take(&mut self.metadata.absolute_symbols) {
            let symbol = self.constant_at(symbol)?;
            if let Constant::Global(global) = self.out.module.constants[symbol] {
                self.fix_address(global, range as u32)?;
            }
        }
        for (name, nodes) in std::mem::take(&mut self.metadata.lists)
            .iter()
            .filter(|(name, _)| is_wanted_list(name))
        {
            nodes
                .iter()
                .try_for_each(|&node| self.add_list_entry(name, node as u32))?;
        }
        Ok(())
    }

    fn referenced(&self, reference: u64) -> Option<&Node> {
        self.metadata.nodes.get(reference.checked_sub(1)? as usize)
    }

    fn metadata_string(&self, reference: u64) -> Option<&[u8]> {
        match self.referenced(reference)? {
            Node::String(bytes) => Some(bytes),
            Node::StoredString(range) => Some(&self.file[range.clone()]),
            _ => None,
        }
    }

    pub(super) fn metadata_operand(&mut self, id: u64) -> Result<Operand> {
        if let &Node::Value(value) = entry(&self.metadata.nodes, id, "metadata")? {
            return Ok(self
                .constant_at(value)
                .map_or(Operand::Other, Operand::Constant));
        }
        let string = self
            .metadata_string(id + 1)
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Ok(string.map_or(Operand::Node(id as u32), Operand::String))
    }

    /// Adds a row to the line table for the last of a chain of calls.
    pub(crate) fn outermost_call(&mut self, mut call: u64) -> Option<u32> {
        for _ in 0..crate::limits::MAX_NESTING {
            let &Node::Call {
                line,
                column,
                scope,
                outer,
            } = self.referenced(call)?
            else {
                return None;
            };
            if outer == 0 {
                let file = self.file_of_scope(scope)?;
                return Some(self.out.source_location(crate::ir::SourceLocation {
                    file,
                    line,
                    column,
                    call_site: 0,
                }));
            }
            call = outer;
        }
        None
    }

    /// The index in the line table of the file that a scope is in.
    pub(super) fn file_of_scope(&mut self, scope: u64) -> Option<u32> {
        let &Node::Scope { file } = self.referenced(scope)? else {
            return None;
        };
        let &Node::File {
            name,
            directory,
            index,
        } = self.referenced(file)?
        else {
            return None;
        };
        let index = index.or_else(|| {
            let [name, directory] = [name, directory]
                .map(|string| self.metadata_string(string).unwrap_or(b"").to_vec());
            Some(self.out.source_file(&directory, &name))
        });
        self.metadata.nodes[file as usize - 1] = Node::File {
            name,
            directory,
            index,
        };
        index
    }
}
