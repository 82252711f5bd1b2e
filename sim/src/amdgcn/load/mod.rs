//! What ROCm's loader takes from a code object.

mod descriptor;
mod image;
mod lines;
mod metadata;

pub(super) use descriptor::{DESCRIPTOR_BYTES, Descriptor};
pub(super) use image::Image;
use lines::{DebugSections, Lines};
pub(super) use metadata::Kernel;
#[cfg(test)]
pub(super) use metadata::KernelArgument;
use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSymbol, elf};
use warpwave_amdgpu_isa::Subtarget;

use crate::Fault;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const HSA_ABI: u8 = 64;
const METADATA_NOTE: u32 = 32;

const XNACK_MASK: u32 = 0x300;
const XNACK_ANY: u32 = 0x100;
const XNACK_ON: u32 = 0x300;

/// A parsed code object, ready for any number of launches.
#[derive(Clone, Debug)]
pub struct CodeObject {
    pub(super) subtarget: Subtarget,
    /// Whether the code claims to work where a page fault replays memory instructions.
    pub(super) allows_replay: bool,
    pub(super) image: Image,
    /// Each with its descriptor's offset in the image.
    pub(super) kernels: Vec<(Kernel, u64)>,
    /// Each function that has a symbol, with its offsets in the image.
    pub(super) functions: Vec<(String, Range<u64>)>,
    pub(super) printf_formats: Vec<String>,
    pub(super) debug_sections: DebugSections,
    pub(super) lines: OnceLock<Lines>,
}

fn malformed(cause: impl std::fmt::Display) -> Fault {
    Fault::bad_input(format!("malformed code object: {cause}"))
}

impl CodeObject {
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let file = Elf::parse(bytes).map_err(malformed)?;
        let header = file.elf_header();
        if header.e_machine(LittleEndian) != elf::EM_AMDGPU || header.e_ident.os_abi != HSA_ABI {
            return Err(Fault::bad_input(
                "the ELF file is not an AMD HSA code object",
            ));
        }
        let flags = header.e_flags(LittleEndian);
        let subtarget = Subtarget::all()
            .find(|known| known.machine == flags & 0xff)
            .ok_or_else(|| {
                Fault::unsupported(format!(
                    "the code object is for machine {:#x}, which is not simulated",
                    flags & 0xff
                ))
            })?;
        let is_linked = match header.e_type(LittleEndian) {
            elf::ET_DYN => true,
            elf::ET_REL => false,
            _ => return Err(malformed("it is neither a shared object nor relocatable")),
        };
        let image = if is_linked {
            Image::of_segments(&file)?
        } else {
            Image::of_sections(&file)?
        };
        let mut kernels = Vec::new();
        let (described, printf_formats) = metadata::read(
            metadata_note(&file)?.ok_or_else(|| malformed("it has no metadata note"))?,
        )?;
        for kernel in described {
            let mut symbols = if is_linked {
                file.dynamic_symbols()
            } else {
                file.symbols()
            };
            let symbol = symbols.find(|symbol| symbol.name() == Ok(&kernel.symbol));
            let offset = symbol.and_then(|symbol| image.offset_of(&symbol));
            let offset = offset
                .ok_or_else(|| malformed(format_args!("`{}` is not exported", kernel.symbol)))?;
            kernels.push((kernel, offset));
        }
        Ok(Self {
            subtarget,
            allows_replay: matches!(flags & XNACK_MASK, XNACK_ANY | XNACK_ON),
            functions: functions(&file, &image),
            debug_sections: DebugSections::of(&file, &image),
            lines: OnceLock::new(),
            printf_formats,
            image,
            kernels,
        })
    }

    /// The line table, which is read when it is first needed.
    pub(super) fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::read(&self.debug_sections))
    }

    /// The processor that the code is for, as `-mcpu` names it.
    pub fn processor(&self) -> &'static str {
        self.subtarget.name
    }
}

fn functions(file: &Elf, image: &Image) -> Vec<(String, Range<u64>)> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let function = |symbol| {
        let start = image.offset_of(&symbol)?;
        let end = start
            .saturating_add(symbol.size())
            .min(image.end_of_code(start)?);
        Some((symbol.name().ok()?.to_owned(), start..end))
    };
    symbols.filter_map(function).collect()
}

fn metadata_note<'a>(file: &Elf<'a>) -> Result<Option<&'a [u8]>, Fault> {
    let segments = file.elf_program_headers();
    let in_segments = segments
        .iter()
        .map(|segment| segment.notes(LittleEndian, file.data()));
    let sections = file
        .elf_section_table()
        .iter()
        .filter(|_| segments.is_empty());
    for notes in in_segments.chain(sections.map(|section| section.notes(LittleEndian, file.data())))
    {
        let Some(mut notes) = notes.map_err(malformed)? else {
            continue;
        };
        while let Some(note) = notes.next().map_err(malformed)? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}
