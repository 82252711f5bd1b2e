//! The parts of an ELF file that a relocatable file and a shared object have in common.

use object::elf::{self, FileHeader64, Ident, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::{I64, LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};

use warpwave_amdgpu_isa::Feature;
use warpwave_core::ir::{Align, Visibility};

use super::contents::{Binding, Contents, Storage};
use super::layout::{self, Entry};
use super::metadata;

pub(super) const FILE_HEADER_BYTES: usize = size_of::<FileHeader64<LE>>();
pub(super) const SYMBOL_BYTES: usize = size_of::<Sym64<LE>>();
pub(super) const RELOCATION_BYTES: usize = size_of::<Rela64<LE>>();

const HSA_ABI: u8 = 64;
const METADATA_NOTE: u32 = 32;

/// A section's header and bytes.
#[derive(Default)]
pub(super) struct Section {
    pub name: String,
    pub kind: u32,
    pub flags: u32,
    pub align: Align,
    pub bytes: Vec<u8>,
    /// In memory, if that is more than `bytes` holds.
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub entry_bytes: usize,
    pub offset: u64,
    pub address: u64,
}

impl Section {
    pub(super) fn new(
        name: impl Into<String>,
        kind: u32,
        flags: u32,
        align: u64,
        bytes: Vec<u8>,
    ) -> Section {
        let entry_bytes = match kind {
            elf::SHT_SYMTAB | elf::SHT_DYNSYM => SYMBOL_BYTES,
            elf::SHT_RELA => RELOCATION_BYTES,
            elf::SHT_DYNAMIC => 16,
            elf::SHT_HASH => 4,
            _ => 0,
        };
        Section {
            name: name.into(),
            kind,
            flags,
            align: Align::of(align),
            bytes,
            entry_bytes,
            ..Section::default()
        }
    }

    /// Takes the bytes of a section of code or data.
    pub(super) fn take(section: &mut layout::Section) -> Section {
        let (kind, flags) = match section.storage {
            Storage::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Storage::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Storage::Writable => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Storage::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Storage::Unloaded => (elf::SHT_PROGBITS, 0),
        };
        let bytes = std::mem::take(&mut section.bytes);
        Section {
            size: section.size,
            ..Section::new(section.name, kind, flags, section.align.bytes(), bytes)
        }
    }

    pub(super) fn metadata_note(contents: &Contents) -> Section {
        let mut packed = rmp::encode::ByteBuf::with_capacity(2048);
        metadata::of(contents).pack(&mut packed);
        let packed = packed.as_slice();
        let header = [7, packed.len() as u32, METADATA_NOTE].map(u32::to_le_bytes);
        let mut bytes = [header.as_flattened(), b"AMDGPU\0\0", packed].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Section::new(".note", elf::SHT_NOTE, elf::SHF_ALLOC, 4, bytes)
    }

    pub(super) fn size(&self) -> u64 {
        self.size.max(self.bytes.len() as u64)
    }
}

/// A symbol table and its strings.
pub(super) struct SymbolTable {
    pub symbols: Vec<u8>,
    pub strings: Vec<u8>,
    /// The index of the first symbol that is not local.
    pub first_global: u32,
    /// For each of the layout's symbols, its index here or zero.
    pub indices: Vec<u32>,
}

impl SymbolTable {
    /// `locate` gives the section number and the value for a place in the layout.
    pub(super) fn new(
        entries: &[Entry],
        keep: impl Fn(&Entry) -> bool,
        locate: impl Fn((usize, u64)) -> (u16, u64),
    ) -> SymbolTable {
        let mut table = SymbolTable {
            symbols: vec![0; SYMBOL_BYTES],
            strings: vec![0],
            first_global: 0,
            indices: vec![0; entries.len()],
        };
        for takes_locals in [true, false] {
            table.first_global = table.count();
            for (number, entry) in entries.iter().enumerate() {
                if keep(entry) && (entry.scope.binding == Binding::Local) == takes_locals {
                    table.indices[number] = table.count();
                    table.add(entry, entry.place.map(&locate).unwrap_or_default());
                }
            }
        }
        table
    }

    pub(super) fn count(&self) -> u32 {
        (self.symbols.len() / SYMBOL_BYTES) as u32
    }

    fn add(&mut self, entry: &Entry, (section, value): (u16, u64)) {
        let binding = match entry.scope.binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match (entry.place, entry.is_function) {
            (None, _) => elf::STT_NOTYPE,
            (_, true) => elf::STT_FUNC,
            (_, false) => elf::STT_OBJECT,
        };
        self.symbols.extend_from_slice(bytes_of(&Sym64 {
            st_name: U32::new(LE, add_string(&mut self.strings, &entry.name)),
            st_info: binding << 4 | kind,
            st_other: match entry.scope.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            },
            st_shndx: U16::new(LE, section),
            st_value: U64::new(LE, value),
            st_size: U64::new(LE, entry.size),
        }));
    }

    /// Adds `.symtab` and `.strtab`.
    pub(super) fn append_to(self, sections: &mut Vec<Section>) {
        let (link, info) = (sections.len() as u32 + 1, self.first_global);
        sections.push(Section {
            link,
            info,
            ..Section::new(".symtab", elf::SHT_SYMTAB, 0, 8, self.symbols)
        });
        sections.push(Section::new(".strtab", elf::SHT_STRTAB, 0, 1, self.strings));
    }
}

fn add_string(strings: &mut Vec<u8>, parts: &[&str]) -> u32 {
    let start = strings.len() as u32;
    parts
        .iter()
        .for_each(|part| strings.extend_from_slice(part.as_bytes()));
    strings.push(0);
    start
}

pub(super) fn add_relocation(
    bytes: &mut Vec<u8>,
    offset: u64,
    kind: u32,
    symbol: u32,
    addend: i64,
) {
    let r_info = U64::new(LE, u64::from(symbol) << 32 | u64::from(kind));
    bytes.extend_from_slice(bytes_of(&Rela64 {
        r_offset: U64::new(LE, offset),
        r_info,
        r_addend: I64::new(LE, addend),
    }));
}

fn processor_flags(contents: &Contents) -> u32 {
    let subtarget = contents.subtarget();
    // Zero says that the processor does not have the feature.
    let setting = |feature: Feature, setting: Option<bool>| {
        u32::from(subtarget.has(feature)) * setting.map_or(1, |is_on| 2 + u32::from(is_on))
    };
    subtarget.machine
        | setting(Feature::XNACK, contents.xnack) << 8
        | setting(Feature::SRAM_ECC, contents.sram_ecc) << 10
 // The version of a generic processor.
 | u32::from(subtarget.has(Feature::GENERIC)) << 24
}

/// Writes the file. `sections` starts with the null section. One whose offset is zero goes after those before it.
pub(super) fn write(
    contents: &Contents,
    file_type: u16,
    segments: &[ProgramHeader64<LE>],
    mut sections: Vec<Section>,
) -> Vec<u8> {
    sections.push(Section::new(".shstrtab", elf::SHT_STRTAB, 0, 1, Vec::new()));
    let mut names = Vec::new();
    let name_offsets: Vec<_> = sections
        .iter()
        .map(|section| add_string(&mut names, &[&section.name]))
        .collect();
    let last = sections.len() - 1;
    sections[last].bytes = names;

    let mut file = Vec::with_capacity(
        sections
            .iter()
            .map(|section| section.bytes.len() + 512)
            .sum(),
    );
    file.resize(FILE_HEADER_BYTES, 0);
    file.extend_from_slice(bytes_of_slice(segments));
    for section in &mut sections[1..] {
        if section.offset == 0 {
            section.offset = section.align.round_up(file.len() as u64);
        }
        if !section.bytes.is_empty() {
            file.resize(section.offset as usize, 0);
            file.extend_from_slice(&section.bytes);
        }
    }
    file.resize(file.len().next_multiple_of(8), 0);
    let header = FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: HSA_ABI,
            abi_version: contents.version as u8 - 2,
            padding: [0; 7],
        },
        e_type: U16::new(LE, file_type),
        e_machine: U16::new(LE, elf::EM_AMDGPU),
        e_version: U32::new(LE, elf::EV_CURRENT.into()),
        e_entry: U64::new(LE, 0),
        e_phoff: U64::new(
            LE,
            if segments.is_empty() {
                0
            } else {
                FILE_HEADER_BYTES as u64
            },
        ),
        e_shoff: U64::new(LE, file.len() as u64),
        e_flags: U32::new(LE, processor_flags(contents)),
        e_ehsize: U16::new(LE, FILE_HEADER_BYTES as u16),
        e_phentsize: U16::new(LE, size_of::<ProgramHeader64<LE>>() as u16),
        e_phnum: U16::new(LE, segments.len() as u16),
        e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
        e_shnum: U16::new(LE, sections.len() as u16),
        e_shstrndx: U16::new(LE, last as u16),
    };
    file[..FILE_HEADER_BYTES].copy_from_slice(bytes_of(&header));
    for (section, name) in sections.iter().zip(name_offsets) {
        file.extend_from_slice(bytes_of(&SectionHeader64 {
            sh_name: U32::new(LE, name),
            sh_type: U32::new(LE, section.kind),
            sh_flags: U64::new(LE, section.flags.into()),
            sh_addr: U64::new(LE, section.address),
            sh_offset: U64::new(LE, section.offset),
            sh_size: U64::new(LE, section.size()),
            sh_link: U32::new(LE, section.link),
            sh_info: U32::new(LE, section.info),
            sh_addralign: U64::new(
                LE,
                if section.kind == elf::SHT_NULL {
                    0
                } else {
                    section.align.bytes()
                },
            ),
            sh_entsize: U64::new(LE, section.entry_bytes as u64),
        }));
    }
    file
}
