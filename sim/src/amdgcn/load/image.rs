//! The memory image of a code object, and its relocations.

use std::ops::Range;

use object::read::elf::{ElfSymbol64, ElfSymbolTable64, ProgramHeader, SectionHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget, SymbolSection, elf,
};

use super::{Elf, malformed};
use crate::Fault;
use crate::memory::{GlobalMemory, MAX_ALLOCATION_BYTES};

const PAGE_BYTES: u64 = 4096;

const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
pub(super) const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
pub(super) const ABS32: u32 = 6;
const GOTPCREL: u32 = 7;
const GOTPCREL32_LO: u32 = 8;
const GOTPCREL32_HI: u32 = 9;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;
const RELATIVE64: u32 = 13;

/// Writes `bytes` bytes of `value + base - place >> shift` at `offset`, with `base` and `place` only where asked for.
#[derive(Clone, Copy, Debug)]
struct Patch {
    offset: u64,
    value: u64,
    adds_base: bool,
    subtracts_place: bool,
    shift: u32,
    bytes: usize,
}

/// All ranges are offsets from the image's start.
#[derive(Clone, Debug, Default)]
pub(in crate::amdgcn) struct Image {
    bytes: Vec<u8>,
    alignment: u64,
    executable: Vec<Range<u64>>,
    writable: Vec<Range<u64>>,
    patches: Vec<Patch>,
    /// Where the sections of a relocatable file lie, by their index.
    section_offsets: Vec<Option<u64>>,
}

impl Image {
    /// Maps a shared object by its program headers.
    pub(super) fn of_segments(file: &Elf) -> Result<Self, Fault> {
        let mut image = Self::default();
        for segment in file
            .elf_program_headers()
            .iter()
            .filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD)
        {
            let contents = segment
                .data(LittleEndian, file.data())
                .map_err(|()| malformed("a segment is cut short"))?;
            let flags = segment.p_flags(LittleEndian);
            let (start, size) = (segment.p_vaddr(LittleEndian), segment.p_memsz(LittleEndian));
            image.map(
                start,
                size,
                contents,
                flags & elf::PF_X != 0,
                flags & elf::PF_W != 0,
            )?;
            image.alignment = image.alignment.max(segment.p_align(LittleEndian));
        }
        for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
            image.add_relocation(file.dynamic_symbol_table(), offset, &relocation)?;
        }
        Ok(image)
    }

    /// Lays out a relocatable file as a linker would.
    pub(super) fn of_sections(file: &Elf) -> Result<Self, Fault> {
        let mut image = Self::default();
        for section in file.elf_section_table().iter() {
            let has = |flag: u32| section.sh_flags(LittleEndian) & u64::from(flag) != 0;
            let alignment = section
                .sh_addralign(LittleEndian)
                .clamp(1, MAX_ALLOCATION_BYTES);
            let start = (image.bytes.len() as u64).next_multiple_of(alignment);
            image
                .section_offsets
                .push(has(elf::SHF_ALLOC).then_some(start));
            if has(elf::SHF_ALLOC) {
                let contents = section.data(LittleEndian, file.data()).map_err(malformed)?;
                image.map(
                    start,
                    section.sh_size(LittleEndian),
                    contents,
                    has(elf::SHF_EXECINSTR),
                    has(elf::SHF_WRITE),
                )?;
                image.alignment = image.alignment.max(alignment);
            }
        }
        for section in file.sections() {
            let Some(start) = image.section_offsets[section.index().0] else {
                continue;
            };
            for (offset, relocation) in section.relocations() {
                image.add_relocation(
                    file.symbol_table(),
                    start.saturating_add(offset),
                    &relocation,
                )?;
            }
        }
        Ok(image)
    }

    pub(in crate::amdgcn) fn map(
        &mut self,
        start: u64,
        size: u64,
        contents: &[u8],
        executable: bool,
        writable: bool,
    ) -> Result<(), Fault> {
        let end = start.saturating_add(size);
        if end > MAX_ALLOCATION_BYTES || contents.len() as u64 > size {
            return Err(malformed("a segment or section is too large"));
        }
        if executable && contents.len() as u64 != size {
            return Err(malformed("some of the code is not in the file"));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[start as usize..][..contents.len()].copy_from_slice(contents);
        self.executable.extend(executable.then_some(start..end));
        self.writable.extend(writable.then_some(start..end));
        Ok(())
    }

    /// The address that a disassembler shows for `offset`. In a relocatable file each section counts from zero.
    pub(in crate::amdgcn) fn listed_address(&self, offset: u64) -> u64 {
        let starts = self.section_offsets.iter().flatten().copied();
        offset - starts.filter(|&start| start <= offset).max().unwrap_or(0)
    }

    pub(in crate::amdgcn) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The offset of a symbol that the image defines.
    pub(super) fn offset_of(&self, symbol: &ElfSymbol64<LittleEndian>) -> Option<u64> {
        let SymbolSection::Section(section) = symbol.section() else {
            return None;
        };
        let start = if self.section_offsets.is_empty() {
            0
        } else {
            (*self.section_offsets.get(section.0)?)?
        };
        start.checked_add(symbol.address())
    }

    fn add_relocation(
        &mut self,
        symbols: Option<ElfSymbolTable64<LittleEndian>>,
        offset: u64,
        relocation: &object::Relocation,
    ) -> Result<(), Fault> {
        let RelocationFlags::Elf { r_type: kind } = relocation.flags() else {
            return Ok(());
        };
        let (mut value, mut adds_base) = match (relocation.target(), symbols) {
            (RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(malformed)?;
                match self.offset_of(&symbol) {
                    Some(offset) => (offset, true),
                    None if symbol.section() == SymbolSection::Absolute || symbol.is_weak() => {
                        (symbol.address(), false)
                    }
                    None => {
                        let name = symbol.name().unwrap_or_default();
                        return Err(Fault::bad_input(format!(
                            "the code object needs the undefined symbol `{name}`"
                        )));
                    }
                }
            }
            _ => (0, kind == RELATIVE64),
        };
        if matches!(kind, GOTPCREL | GOTPCREL32_LO | GOTPCREL32_HI) {
            let entry = (self.bytes.len() as u64).next_multiple_of(8);
            self.map(entry, 8, &[], false, false)?;
            self.patches.push(Patch {
                offset: entry,
                value,
                adds_base,
                subtracts_place: false,
                shift: 0,
                bytes: 8,
            });
            (value, adds_base) = (entry, true);
        }
        let (subtracts_place, shift, bytes) = match kind {
            ABS32 | ABS32_LO => (false, 0, 4),
            ABS32_HI => (false, 32, 4),
            ABS64 | RELATIVE64 => (false, 0, 8),
            REL32 | REL32_LO | GOTPCREL | GOTPCREL32_LO => (true, 0, 4),
            REL32_HI | GOTPCREL32_HI => (true, 32, 4),
            REL64 => (true, 0, 8),
            _ => return Err(Fault::unsupported(format!("relocation type {kind}"))),
        };
        if offset.saturating_add(bytes as u64) > self.bytes.len() as u64 {
            return Err(malformed("a relocation lies outside the image"));
        }
        let value = value.wrapping_add_signed(relocation.addend());
        self.patches.push(Patch {
            offset,
            value,
            adds_base,
            subtracts_place,
            shift,
            bytes,
        });
        Ok(())
    }

    /// Puts a relocated copy into `memory` and returns its address.
    pub(in crate::amdgcn) fn load(&self, memory: &mut GlobalMemory) -> Result<u64, Fault> {
        let base = memory.allocate(
            "the code object",
            self.bytes.clone(),
            self.alignment.max(PAGE_BYTES),
        );
        for patch in &self.patches {
            let place = base + patch.offset;
            let target = patch
                .value
                .wrapping_add(if patch.adds_base { base } else { 0 });
            let value =
                target.wrapping_sub(if patch.subtracts_place { place } else { 0 }) >> patch.shift;
            memory.store(place, &value.to_le_bytes()[..patch.bytes])?;
        }
        Ok(base)
    }

    /// The end of the executable range that holds `offset`.
    pub(in crate::amdgcn) fn end_of_code(&self, offset: u64) -> Option<u64> {
        self.executable
            .iter()
            .find(|range| range.contains(&offset))
            .map(|range| range.end)
    }

    pub(in crate::amdgcn) fn is_read_only(&self, offset: u64) -> bool {
        offset < self.bytes.len() as u64
            && !self.writable.iter().any(|range| range.contains(&offset))
    }
}
