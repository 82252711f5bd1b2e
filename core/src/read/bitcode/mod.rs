//! The reader of LLVM bitcode.
//!
//! Opening a file reads its symbols. Bodies are read one at a time, and types and constants when something needs them.

mod attributes;
mod body;
mod codes;
mod constants;
mod instructions;
mod metadata;
mod stream;
mod symbols;
mod types;

use std::borrow::Cow;
use std::ops::Range;

use cranelift_entity::SecondaryMap;

use self::codes::block;
use self::stream::{Abbreviation, Entry, Extent, Record, Stream, bytes_of, malformed};
use super::assembler::{Assembler, too_deep};
use crate::ir::{FunctionId, Module};
use crate::limits::MAX_NESTING;
use crate::{Error, Result};

const MAGIC: [u8; 4] = *b"BC\xc0\xde";
const WRAPPER_MAGIC: [u8; 4] = 0x0b17_c0de_u32.to_le_bytes();

pub(super) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

pub(super) fn read(bytes: &[u8]) -> Result<Module> {
    let mut reader = Reader::open(bytes.into())?;
    for function in reader.out.module.functions.keys() {
        reader.read_body(function)?;
    }
    for (alias, &slot) in reader
        .out
        .module
        .aliases
        .iter_mut()
        .zip(&reader.alias_slots)
    {
        if let constants::Slot::Ready(_) = reader.values.slots[slot] {
            alias.symbol.make_final();
        }
    }
    Ok(reader.out.module)
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    file: Cow<'a, [u8]>,
    out: Assembler,
    /// The abbreviations for each kind of block.
    shared: [Vec<Abbreviation>; 32],
    /// Of types and constants, which are resolved by recursion.
    depth: u32,
    types: Vec<types::Slot>,
    attributes: attributes::Tables,
    values: constants::Values,
    /// Where each alias is among the values. Only a use resolves it.
    alias_slots: Vec<usize>,
    metadata: metadata::Table,
    scope_names: Vec<Vec<u8>>,
    bundle_tags: Vec<Vec<u8>>,
    /// The block that defines the shared abbreviations. They hold only after it, and Zig writes constants before.
    sharing: Option<Extent>,
    unread_bodies: SecondaryMap<FunctionId, Option<Extent>>,
}

/// The parts of the module block, in the order of the file.
#[derive(Default)]
struct Contents {
    blocks: Vec<Extent>,
    records: Vec<Record>,
    string_table: Range<usize>,
}

impl Contents {
    fn blocks(&self, id: u64) -> impl Iterator<Item = Extent> {
        self.blocks
            .iter()
            .copied()
            .filter(move |extent| extent.id == id)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn open(file: Cow<'a, [u8]>) -> Result<Reader<'a>> {
        let mut reader = Reader {
            file: unwrapped(file)?,
            ..Reader::default()
        };
        let contents = reader.contents()?;
        let mut each = |id, take: fn(&mut Reader<'a>, &Record) -> Result<()>| {
            contents
                .blocks(id)
                .try_for_each(|extent| reader.each_record(extent, take))
        };
        each(block::TYPES, Reader::add_type)?;
        each(block::ATTRIBUTE_GROUPS, Reader::add_attribute_group)?;
        each(block::ATTRIBUTE_LISTS, Reader::add_attribute_list)?;
        each(block::METADATA_KINDS, Reader::add_metadata)?;
        each(block::METADATA, Reader::add_metadata)?;
        reader.scope_names = reader.strings(&contents, block::SCOPE_NAMES)?;
        reader.bundle_tags = reader.strings(&contents, block::BUNDLE_TAGS)?;
        reader.read_symbols(&contents)?;
        reader.apply_module_metadata()?;
        Ok(reader)
    }

    pub(super) fn module(&self) -> &Module {
        &self.out.module
    }

    pub(super) fn has_unread_body(&self, function: FunctionId) -> bool {
        self.unread_bodies[function].is_some()
    }

    fn contents(&mut self) -> Result<Contents> {
        let (mut contents, mut record) = (Contents::default(), Record::default());
        let (mut top_level, mut module) = (Stream::top_level(&self.file), None);
        while top_level.has_more() && contents.string_table.is_empty() {
            match top_level.next(&self.file, &mut record)? {
                Some(Entry::Block(extent))
                    if extent.id == block::MODULE && module.replace(extent).is_some() =>
                {
                    return Err(Error::unsupported("a bitcode file with several modules"));
                }
                Some(Entry::Block(extent)) if extent.id == block::STRING_TABLE => {
                    self.each_record(extent, |_, record| {
                        contents.string_table = record.blob.clone();
                        Ok(())
                    })?;
                }
                Some(Entry::Block(_)) => {}
                _ => break,
            }
        }
        let mut stream = self.enter(module.ok_or_else(|| malformed("it holds no module"))?);
        while let Some(entry) = stream.next(&self.file, &mut record)? {
            match entry {
                Entry::Block(extent) if extent.id == block::INFO => {
                    self.read_shared_abbreviations(extent)?
                }
                Entry::Block(extent) => contents.blocks.push(extent),
                Entry::Record => contents.records.push(record.clone()),
                Entry::Abbreviation(_) => {}
            }
        }
        Ok(contents)
    }

    fn read_shared_abbreviations(&mut self, extent: Extent) -> Result<()> {
        const SET_BLOCK: u64 = 1;
        /// Entering a block copies these, so their number is bounded.
        const MOST: usize = 256;
        self.sharing.get_or_insert(extent);
        let (mut stream, mut record, mut block) =
            (Stream::new(extent, &[]), Record::default(), None);
        while let Some(entry) = stream.next(&self.file, &mut record)? {
            match (
                entry,
                block.and_then(|block| self.shared.get_mut(block as usize)),
            ) {
                (Entry::Record, _) if record.code == SET_BLOCK => {
                    block = record.operands.first().copied()
                }
                (Entry::Abbreviation(abbreviation), Some(shared)) if shared.len() < MOST => {
                    shared.push(abbreviation)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn enter(&self, extent: Extent) -> Stream {
        Stream::new(
            extent,
            self.shared
                .get(extent.id as usize)
                .filter(|_| self.sharing.is_some_and(|sharing| sharing.precedes(extent)))
                .map_or(&[], Vec::as_slice),
        )
    }

    fn each_record(
        &mut self,
        extent: Extent,
        mut take: impl FnMut(&mut Self, &Record) -> Result<()>,
    ) -> Result<()> {
        let (mut stream, mut record) = (self.enter(extent), Record::default());
        while let Some(entry) = stream.next(&self.file, &mut record)? {
            if let Entry::Record = entry {
                take(self, &record)?;
            }
        }
        Ok(())
    }

    /// The records of a block that only lists strings.
    fn strings(&mut self, contents: &Contents, id: u64) -> Result<Vec<Vec<u8>>> {
        let mut strings = Vec::new();
        for extent in contents.blocks(id) {
            self.each_record(extent, |_, record| {
                strings.push(bytes_of(&record.operands));
                Ok(())
            })?;
        }
        Ok(strings)
    }

    /// This also ends the resolution of a type or a constant that contains itself.
    fn nested<T>(&mut self, what: &str, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_NESTING {
            return Err(too_deep(what));
        }
        self.depth += 1;
        let result = resolve(self);
        self.depth -= 1;
        result
    }
}

/// Takes the bitcode out of the wrapper that Apple's tools put around it.
fn unwrapped(file: Cow<[u8]>) -> Result<Cow<[u8]>> {
    let &[WRAPPER_MAGIC, _version, start, length, ..] = file.as_chunks().0 else {
        return Ok(file);
    };
    let [start, length] = [start, length].map(|field| u32::from_le_bytes(field) as usize);
    let inner = file
        .get(start..start.saturating_add(length))
        .filter(|inner| inner.starts_with(&MAGIC));
    Ok(inner
        .ok_or_else(|| malformed("its wrapper is empty"))?
        .to_vec()
        .into())
}
