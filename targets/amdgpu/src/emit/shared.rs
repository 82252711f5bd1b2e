//! A code object that ROCm can load: a shared object, linked here.
//!
//! Every reference to a symbol that the file defines is bound to that definition. Only the addresses of variables
//! that it does not define are left to the loader.

use object::elf::*;
use object::{LittleEndian as LE, U32, U64};
use warpwave_core::ir::{Align, Visibility};
use warpwave_core::{Error, Result};

use super::contents::{Binding, Contents, Storage};
use super::elf::{self, FILE_HEADER_BYTES, RELOCATION_BYTES, SYMBOL_BYTES, Section, SymbolTable};
use super::layout::{Entry, Layout, Reference, TEXT, relocation};
use crate::machine::RelocationKind;

const PAGE: Align = Align::of(4096);
/// The headers themselves, three loadable segments, the dynamic section and the note.
const SEGMENTS: usize = 6;
const DYNAMIC_ENTRIES: usize = 9;

// The numbers of the first sections.
const NOTE: usize = 1;
const DYNSYM: usize = 2;
const HASH: usize = 3;
const DYNSTR: usize = 4;
const RELA: usize = 5;

fn is_exported(entry: &Entry) -> bool {
    entry.scope.binding != Binding::Local && entry.scope.visibility != Visibility::Hidden
}

fn is_through_table(reference: &Reference) -> bool {
    [
        RelocationKind::TableRelativeLow as u32,
        RelocationKind::TableRelativeHigh as u32,
    ]
    .contains(&reference.kind)
}

/// An undefined weak symbol is at address zero.
fn needs_loader(entry: &Entry) -> bool {
    entry.place.is_some() || entry.scope.binding != Binding::Weak
}

fn check_reference(reference: &Reference, entry: &Entry) -> Result<()> {
    let is_address = reference.kind == relocation::ABSOLUTE_64 || is_through_table(reference);
    let can_be_imported =
        is_address && (!needs_loader(entry) || !entry.is_function && is_exported(entry));
    let error = match entry.place {
        None if !can_be_imported => Error::invalid(format!(
            "a code object needs a definition of `{}`",
            entry.name[0]
        )),
        _ if reference.kind == relocation::ABSOLUTE_32 => Error::unsupported(format!(
            "a 32-bit address of `{}` in a code object",
            entry.name[0]
        )),
        _ => return Ok(()),
    };
    Err(error.at(entry.position))
}

struct Linker<'a> {
    layout: Layout<'a>,
    sections: Vec<Section>,
    /// The number in the file of each of the layout's sections.
    numbers: Vec<usize>,
    /// The symbols in the global offset table, and for each symbol its slot there.
    table_symbols: Vec<usize>,
    table_slots: Vec<Option<usize>>,
    first_code: usize,
    dynamic: usize,
}

pub(super) fn write(contents: &Contents, layout: Layout) -> Result<Vec<u8>> {
    let mut linker = Linker::new(contents, layout)?;
    let segments = linker.assign_addresses();
    let exported = linker.symbol_table(is_exported);
    linker.relocate(&exported);
    linker.describe(exported);
    let all = linker.symbol_table(|_| true);
    linker.add_line_table();
    all.append_to(&mut linker.sections);
    Ok(elf::write(contents, ET_DYN, &segments, linker.sections))
}

impl<'a> Linker<'a> {
    /// Makes every loaded section at its final size.
    fn new(contents: &Contents, mut layout: Layout<'a>) -> Result<Linker<'a>> {
        let (mut table_symbols, mut table_slots) = (Vec::new(), vec![None; layout.symbols.len()]);
        let mut relocations = 0;
        for reference in layout
            .sections
            .iter()
            .flat_map(|section| &section.references)
        {
            let entry = &layout.symbols[reference.symbol];
            check_reference(reference, entry)?;
            let takes_slot = is_through_table(reference) && table_slots[reference.symbol].is_none();
            if takes_slot {
                table_slots[reference.symbol] = Some(table_symbols.len());
                table_symbols.push(reference.symbol);
            }
            relocations += usize::from(
                (takes_slot || reference.kind == relocation::ABSOLUTE_64) && needs_loader(entry),
            );
        }
        let exported = SymbolTable::new(&layout.symbols, is_exported, |_| (0, 0));
        let loaded = |name, kind, align, link: usize, bytes| Section {
            link: link as u32,
            ..Section::new(name, kind, SHF_ALLOC, align, bytes)
        };
        let mut sections = vec![
            Section::default(),
            Section::metadata_note(contents),
            Section {
                info: 1,
                ..loaded(
                    ".dynsym",
                    SHT_DYNSYM,
                    8,
                    DYNSTR,
                    vec![0; exported.symbols.len()],
                )
            },
            loaded(
                ".hash",
                SHT_HASH,
                4,
                DYNSYM,
                hash_table(&layout.symbols, &exported),
            ),
            loaded(".dynstr", SHT_STRTAB, 1, 0, exported.strings),
            loaded(
                ".rela.dyn",
                SHT_RELA,
                8,
                DYNSYM,
                vec![0; relocations * RELOCATION_BYTES],
            ),
        ];
        let mut numbers = vec![0; layout.sections.len()];
        let mut add = |storage: Storage, sections: &mut Vec<Section>| {
            for (section, number) in layout
                .sections
                .iter_mut()
                .zip(&mut numbers)
                .filter(|(section, _)| section.storage == storage)
            {
                *number = sections.len();
                sections.push(Section::take(section));
            }
            sections.len()
        };
        let first_code = add(Storage::ReadOnly, &mut sections);
        let dynamic = add(Storage::Code, &mut sections);
        let writable = |section| Section {
            flags: SHF_ALLOC | SHF_WRITE,
            ..section
        };
        sections.push(writable(loaded(
            ".dynamic",
            SHT_DYNAMIC,
            8,
            DYNSTR,
            vec![0; DYNAMIC_ENTRIES * 16],
        )));
        sections.push(writable(loaded(
            ".got",
            SHT_PROGBITS,
            8,
            0,
            vec![0; table_symbols.len() * 8],
        )));
        add(Storage::Writable, &mut sections);
        add(Storage::Zeroed, &mut sections);
        Ok(Linker {
            layout,
            sections,
            numbers,
            table_symbols,
            table_slots,
            first_code,
            dynamic,
        })
    }

    /// The segments follow one another in the file, and lie a page apart in memory.
    fn assign_addresses(&mut self) -> [ProgramHeader64<LE>; SEGMENTS] {
        let page = self
            .sections
            .iter()
            .map(|section| section.align)
            .fold(PAGE, Align::max)
            .bytes();
        let header_bytes = (SEGMENTS * size_of::<ProgramHeader64<LE>>()) as u64;
        let mut end = FILE_HEADER_BYTES as u64 + header_bytes;
        for (number, section) in self.sections.iter_mut().enumerate().skip(1) {
            let segment = u64::from(number >= self.first_code) + u64::from(number >= self.dynamic);
            section.offset = section.align.round_up(end);
            section.address = section.offset + segment * page;
            end = section.offset + section.size();
        }
        let span = |kind, flags, align, sections: &[Section]| {
            let (first, last) = (&sections[0], &sections[sections.len() - 1]);
            let stored = sections
                .iter()
                .rfind(|section| section.kind != SHT_NOBITS)
                .unwrap_or(first);
            let sizes =
                [stored, last].map(|section| section.offset + section.size() - first.offset);
            segment(kind, flags, align, [first.offset, first.address], sizes)
        };
        let (sections, dynamic) = (&self.sections, self.dynamic);
        [
            segment(
                PT_PHDR,
                PF_R,
                8,
                [FILE_HEADER_BYTES as u64; 2],
                [header_bytes; 2],
            ),
            span(PT_LOAD, PF_R, page, &sections[..self.first_code]),
            span(
                PT_LOAD,
                PF_R | PF_X,
                page,
                &sections[self.first_code..dynamic],
            ),
            span(PT_LOAD, PF_R | PF_W, page, &sections[dynamic..]),
            span(PT_DYNAMIC, PF_R | PF_W, 8, &sections[dynamic..=dynamic]),
            span(PT_NOTE, PF_R, 4, &sections[NOTE..=NOTE]),
        ]
    }

    fn locate(&self, (section, offset): (usize, u64)) -> (u16, u64) {
        let number = self.numbers[section];
        (
            number as u16,
            self.sections[number].address.wrapping_add(offset),
        )
    }

    fn symbol_table(&self, keep: fn(&Entry) -> bool) -> SymbolTable {
        SymbolTable::new(&self.layout.symbols, keep, |place| self.locate(place))
    }

    /// Fills in distances, and lists the addresses that the loader must write.
    fn relocate(&mut self, exported: &SymbolTable) {
        let addresses: Vec<_> = self
            .layout
            .symbols
            .iter()
            .map(|entry| entry.place.map(|place| self.locate(place).1))
            .collect();
        let mut relocations = Vec::new();
        let mut leave_to_loader = |place: u64, symbol: usize, addend: i64| match addresses[symbol] {
            Some(address) => elf::add_relocation(
                &mut relocations,
                place,
                relocation::LOAD_BASE_64,
                0,
                addend.wrapping_add_unsigned(address),
            ),
            None if needs_loader(&self.layout.symbols[symbol]) => {
                elf::add_relocation(
                    &mut relocations,
                    place,
                    relocation::ABSOLUTE_64,
                    exported.indices[symbol],
                    addend,
                );
            }
            None => {}
        };
        let table = self.sections[self.dynamic + 1].address;
        for (&symbol, place) in self.table_symbols.iter().zip((table..).step_by(8)) {
            leave_to_loader(place, symbol, 0);
        }
        for (references, &number) in self
            .layout
            .sections
            .iter()
            .map(|section| &section.references)
            .zip(&self.numbers)
        {
            let section = &mut self.sections[number];
            for reference in references {
                let place = section.address + reference.offset;
                if reference.kind == relocation::ABSOLUTE_64 {
                    leave_to_loader(place, reference.symbol, reference.addend);
                    continue;
                }
                let slot =
                    self.table_slots[reference.symbol].filter(|_| is_through_table(reference));
                let target = slot
                    .map(|slot| table + 8 * slot as u64)
                    .or(addresses[reference.symbol])
                    .unwrap_or(0);
                let distance = target
                    .wrapping_add_signed(reference.addend)
                    .wrapping_sub(place)
                    .to_le_bytes();
                let is_high = [
                    RelocationKind::RelativeHigh as u32,
                    RelocationKind::TableRelativeHigh as u32,
                ]
                .contains(&reference.kind);
                let part = match reference.kind {
                    relocation::RELATIVE_64 => &distance[..],
                    _ if is_high => &distance[4..],
                    _ => &distance[..4],
                };
                section.bytes[reference.offset as usize..][..part.len()].copy_from_slice(part);
            }
        }
        self.sections[RELA].bytes = relocations;
    }

    fn add_line_table(&mut self) {
        let code = self.locate((TEXT, 0)).1;
        for (name, section) in &self.layout.debug {
            let mut bytes = section.bytes();
            for pointer in section.pointers() {
                let start = if pointer.section == ".text" { code } else { 0 };
                let value = start.wrapping_add_signed(pointer.addend).to_le_bytes();
                bytes[pointer.offset..][..pointer.size].copy_from_slice(&value[..pointer.size]);
            }
            self.sections
                .push(Section::new(*name, SHT_PROGBITS, 0, 1, bytes));
        }
    }

    /// Fills in the dynamic symbols and the dynamic section.
    fn describe(&mut self, exported: SymbolTable) {
        self.sections[DYNSYM].bytes = exported.symbols;
        let sections = &self.sections;
        let entries: [(u32, u64); DYNAMIC_ENTRIES] = [
            (DT_RELA, sections[RELA].address),
            (DT_RELASZ, sections[RELA].size()),
            (DT_RELAENT, RELOCATION_BYTES as u64),
            (DT_SYMTAB, sections[DYNSYM].address),
            (DT_SYMENT, SYMBOL_BYTES as u64),
            (DT_STRTAB, sections[DYNSTR].address),
            (DT_STRSZ, sections[DYNSTR].size()),
            (DT_HASH, sections[HASH].address),
            (DT_NULL, 0),
        ];
        // Readers refuse the address of an empty table, which lies in no segment.
        let entries = &entries[if sections[RELA].bytes.is_empty() {
            3
        } else {
            0
        }..];
        let mut bytes: Vec<_> = entries
            .iter()
            .flat_map(|&(tag, value)| [tag.into(), value])
            .flat_map(u64::to_le_bytes)
            .collect();
        bytes.resize(DYNAMIC_ENTRIES * 16, 0);
        self.sections[self.dynamic].bytes = bytes;
    }
}

fn segment(
    kind: u32,
    flags: u32,
    align: u64,
    [offset, address]: [u64; 2],
    [stored, size]: [u64; 2],
) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, flags),
        p_offset: U64::new(LE, offset),
        p_vaddr: U64::new(LE, address),
        p_paddr: U64::new(LE, address),
        p_filesz: U64::new(LE, stored),
        p_memsz: U64::new(LE, size),
        p_align: U64::new(LE, align),
    }
}

/// The System V hash table, with a bucket for each symbol.
fn hash_table(entries: &[Entry], exported: &SymbolTable) -> Vec<u8> {
    let count = exported.count();
    let (mut buckets, mut chains) = (vec![0; count as usize], vec![0; count as usize]);
    for (entry, &index) in entries
        .iter()
        .zip(&exported.indices)
        .filter(|(_, index)| **index != 0)
    {
        let bucket = &mut buckets[(hash(entry.name.concat().as_bytes()) % count) as usize];
        chains[index as usize] = std::mem::replace(bucket, index);
    }
    [count, count]
        .into_iter()
        .chain(buckets)
        .chain(chains)
        .flat_map(u32::to_le_bytes)
        .collect()
}
