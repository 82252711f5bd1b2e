//! Puts code and data into sections, and lists the symbols and the places that refer to them.

use rustc_hash::FxHashMap;
use warpwave_core::ir::{Align, Visibility};
use warpwave_core::{Error, Position, Result};

use super::contents::{Binding, Contents, Function, Scope, Storage, Variable, name_of, symbol_of};
use super::descriptor::{DESCRIPTOR_BYTES, ENTRY_OFFSET};
use super::lines::{self, DebugSection};
use super::{CodePadding, S_NOP};
use crate::abi::Symbol;

/// The most bytes that one section can put into a file.
const MAX_SECTION_BYTES: u64 = 1 << 30;
/// Code reaches a variable through a 64-bit distance, but no processor has more memory than this.
const MAX_ZEROED_BYTES: u64 = 1 << 44;
/// Section numbers from 0xff00 up have special meanings.
const MAX_SECTIONS: usize = 30_000;

pub(super) const TEXT: usize = 0;

/// The `R_AMDGPU_*` relocation types. Those of code are [`crate::machine::RelocationKind`].
pub(super) mod relocation {
    pub(crate) const ABSOLUTE_64: u32 = 3;
    pub(crate) const RELATIVE_32: u32 = 4;
    pub(crate) const RELATIVE_64: u32 = 5;
    pub(crate) const ABSOLUTE_32: u32 = 6;
    /// The address at which the file is loaded, plus the addend.
    pub(crate) const LOAD_BASE_64: u32 = 13;
}

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub offset: u64,
    pub kind: u32,
    /// An index into [`Layout::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

pub(super) struct Section<'a> {
    pub name: &'a str,
    pub storage: Storage,
    pub align: Align,
    /// Empty if the section is zeroed.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub references: Vec<Reference>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// In two parts, the second being `.kd` for a kernel's descriptor.
    pub name: [&'a str; 2],
    pub scope: Scope,
    pub is_function: bool,
    /// The section's index and the offset in it, if the file defines the symbol.
    pub place: Option<(usize, u64)>,
    pub size: u64,
    pub position: Position,
}

pub(super) struct Layout<'a> {
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Entry<'a>>,
    /// The line table, which is not among the sections unless [`Layout::add_line_table`] puts it there.
    pub debug: Vec<(&'static str, DebugSection)>,
    section_numbers: FxHashMap<&'a str, usize>,
    symbol_numbers: FxHashMap<Symbol, usize>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(contents: &Contents<'a>) -> Result<Layout<'a>> {
        if !contents.module.assembly.trim().is_empty() {
            return Err(Error::unsupported(
                "module-level assembly in a binary file; write assembly text instead",
            ));
        }
        let mut layout = Layout {
            sections: Vec::new(),
            symbols: Vec::new(),
            debug: Vec::new(),
            section_numbers: FxHashMap::default(),
            symbol_numbers: FxHashMap::default(),
        };
        layout.section(".text", Storage::Code);
        let words: usize = contents
            .functions
            .iter()
            .map(|function| function.code.words.len())
            .sum();
        layout.sections[TEXT].bytes.reserve(4 * words + 2048);
        let mut starts = Vec::with_capacity(contents.functions.len());
        for function in &contents.functions {
            starts.push(function.align.round_up(layout.sections[TEXT].size));
            let locate = |error: Error| {
                error
                    .at(function.ir.symbol.position)
                    .in_function(function.ir.name())
            };
            layout.add_function(contents, function).map_err(locate)?;
        }
        layout.debug = lines::sections(contents, &starts)?;
        if !contents.functions.is_empty() {
            let CodePadding {
                word,
                align_log2,
                words,
            } = CodePadding::of(contents.subtarget());
            let text = &mut layout.sections[TEXT];
            text.pad(Align::of(1 << align_log2), word);
            text.append(std::iter::repeat_n(word, words).flat_map(u32::to_le_bytes));
        }
        for variable in &contents.variables {
            layout
                .add_variable(contents, variable)
                .map_err(|error| error.at(variable.symbol.position))?;
        }
        for variable in &contents.variables {
            layout.add_addresses(contents, variable);
        }
        for alias in &contents.aliases {
            let number = layout.symbol(contents, alias.target);
            let target = layout.symbols[number];
            let place = target
                .place
                .map(|(section, offset)| (section, offset.wrapping_add_signed(alias.offset)));
            let (name, scope) = ([name_of(alias.symbol), ""], Scope::of(alias.symbol));
            layout.symbols.push(Entry {
                name,
                scope,
                place,
                position: alias.symbol.position,
                ..target
            });
        }
        Ok(layout)
    }

    fn section(&mut self, name: &'a str, storage: Storage) -> usize {
        *self.section_numbers.entry(name).or_insert_with(|| {
            self.sections.push(Section {
                name,
                storage,
                align: Align::of(4),
                bytes: Vec::new(),
                size: 0,
                references: Vec::new(),
            });
            self.sections.len() - 1
        })
    }

    /// The number of a symbol, which is undefined until it gets a place.
    fn symbol(&mut self, contents: &Contents<'a>, symbol: Symbol) -> usize {
        *self.symbol_numbers.entry(symbol).or_insert_with(|| {
            let declaration = symbol.declaration(contents.module);
            self.symbols.push(Entry {
                name: [name_of(declaration), ""],
                scope: Scope::of(declaration),
                is_function: matches!(symbol, Symbol::Function(_)),
                place: None,
                size: 0,
                position: declaration.position,
            });
            self.symbols.len() - 1
        })
    }

    fn add_function(&mut self, contents: &Contents<'a>, function: &Function<'a>) -> Result<()> {
        let code = function.code;
        if let Some(cause) = &code.unencodable {
            return Err(Error::unsupported(format!(
                "inline assembly in a binary file: {cause}"
            )));
        }
        let start = self.sections[TEXT].pad(function.align, S_NOP);
        self.sections[TEXT].append(code.words.iter().flat_map(|word| word.to_le_bytes()));
        self.sections[TEXT].check_size(0)?;
        let number = self.symbol(contents, Symbol::Function(function.id));
        let (place, size) = (Some((TEXT, start)), 4 * code.words.len() as u64);
        self.symbols[number] = Entry {
            place,
            size,
            scope: Scope::of_function(function.ir),
            ..self.symbols[number]
        };
        for relocation in &code.relocations {
            let symbol = self.symbol(contents, Symbol::from_number(relocation.symbol));
            let offset = start + u64::from(relocation.offset);
            self.sections[TEXT].references.push(Reference {
                offset,
                kind: relocation.kind as u32,
                symbol,
                addend: relocation.addend,
            });
        }
        let Some(descriptor) = &function.descriptor else {
            return Ok(());
        };
        let index = self.section(".rodata", Storage::ReadOnly);
        let section = &mut self.sections[index];
        let start = section.pad(Align::of(DESCRIPTOR_BYTES as u64), 0);
        section.append(descriptor.bytes(function.plan));
        let (offset, addend) = (start + ENTRY_OFFSET, ENTRY_OFFSET as i64);
        section.references.push(Reference {
            offset,
            kind: relocation::RELATIVE_64,
            symbol: number,
            addend,
        });
        let kernel = self.symbols[number];
        let (name, place) = ([kernel.name[0], ".kd"], Some((index, start)));
        self.symbols.push(Entry {
            name,
            place,
            size: DESCRIPTOR_BYTES as u64,
            is_function: false,
            ..kernel
        });
        Ok(())
    }

    fn add_variable(&mut self, contents: &Contents<'a>, variable: &Variable<'a>) -> Result<()> {
        let index = self.section(variable.section, variable.storage);
        if index >= MAX_SECTIONS {
            return Err(Error::limit(format!("more than {MAX_SECTIONS} sections")));
        }
        let section = &mut self.sections[index];
        let start = section.pad(variable.align, 0);
        section.check_size(variable.size)?;
        section.bytes.extend_from_slice(&variable.image.bytes);
        section.size = start + variable.size.max(1);
        if section.storage != Storage::Zeroed {
            section.bytes.resize(section.size as usize, 0);
        }
        let number = self.symbol(contents, Symbol::Global(variable.id));
        self.symbols[number] = Entry {
            place: Some((index, start)),
            size: variable.size,
            ..self.symbols[number]
        };
        Ok(())
    }

    /// Every variable must have its place.
    fn add_addresses(&mut self, contents: &Contents<'a>, variable: &Variable<'a>) {
        let place_of = |layout: &Self, id| {
            layout.symbols[layout.symbol_numbers[&Symbol::Global(id)]]
                .place
                .expect("the variable is defined")
        };
        let (index, start) = place_of(self, variable.id);
        for address in &variable.image.relocations {
            let Some(base) = address.value.base else {
                continue;
            };
            let (offset, symbol) = (
                start + address.position as u64,
                self.symbol(contents, symbol_of(base)),
            );
            let mut addend = address.value.offset;
            let kinds = match (
                address.value.origin.map(|id| place_of(self, id)),
                self.symbols[symbol].place,
            ) {
                (None, _) => [relocation::ABSOLUTE_32, relocation::ABSOLUTE_64],
                (Some((section, from)), Some((same, to))) if section == same => {
                    let distance = to
                        .wrapping_sub(from)
                        .wrapping_add_signed(addend)
                        .to_le_bytes();
                    self.sections[index].bytes[offset as usize..][..address.bytes]
                        .copy_from_slice(&distance[..address.bytes]);
                    continue;
                }
                (Some((_, from)), _) => {
                    addend = addend.wrapping_add_unsigned(offset.wrapping_sub(from));
                    [relocation::RELATIVE_32, relocation::RELATIVE_64]
                }
            };
            let kind = kinds[usize::from(address.bytes == 8)];
            self.sections[index].references.push(Reference {
                offset,
                kind,
                symbol,
                addend,
            });
        }
    }

    /// Makes the line table's sections ordinary ones, which a linker completes.
    pub(super) fn add_line_table(&mut self) {
        let debug = std::mem::take(&mut self.debug);
        let mut starts = FxHashMap::default();
        for name in debug
            .iter()
            .map(|&(name, _)| name)
            .chain(debug.first().map(|_| ".text"))
        {
            starts.insert(name, self.symbols.len());
            let place = Some((self.section(name, Storage::Unloaded), 0));
            let scope = Scope {
                binding: Binding::Local,
                visibility: Visibility::Default,
            };
            self.symbols.push(Entry {
                name: [name, ".start"],
                scope,
                is_function: false,
                place,
                size: 0,
                position: Position::NONE,
            });
        }
        for (name, contents) in debug {
            let section = &mut self.sections[self.section_numbers[name]];
            section.align = Align::ONE;
            section.append(contents.bytes().into_iter());
            section
                .references
                .extend(contents.pointers().map(|pointer| Reference {
                    offset: pointer.offset as u64,
                    kind: if pointer.size == 8 {
                        relocation::ABSOLUTE_64
                    } else {
                        relocation::ABSOLUTE_32
                    },
                    symbol: starts[pointer.section],
                    addend: pointer.addend,
                }));
        }
    }
}

impl Section<'_> {
    /// Fills the section up to a multiple of `align`, and returns its size.
    fn pad(&mut self, align: Align, word: u32) -> u64 {
        self.align = self.align.max(align);
        let end = align.round_up(self.size);
        if self.storage != Storage::Zeroed {
            self.bytes.extend(
                word.to_le_bytes()
                    .into_iter()
                    .cycle()
                    .take((end - self.size) as usize),
            );
        }
        self.size = end;
        end
    }

    fn append(&mut self, bytes: impl Iterator<Item = u8>) {
        self.bytes.extend(bytes);
        self.size = self.bytes.len() as u64;
    }

    fn check_size(&self, more: u64) -> Result<()> {
        let limit = if self.storage == Storage::Zeroed {
            MAX_ZEROED_BYTES
        } else {
            MAX_SECTION_BYTES
        };
        if self.size.saturating_add(more) > limit {
            return Err(Error::limit(format!(
                "more than {limit} bytes in the section {}",
                self.name
            )));
        }
        Ok(())
    }
}
