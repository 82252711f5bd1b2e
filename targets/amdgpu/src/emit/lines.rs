//! The DWARF line table, and the one compilation unit through which tools find it.

use std::fmt::Write;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter,
    Relocation, RelocationTarget, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};
use warpwave_core::ir::SourceLocation;
use warpwave_core::{Error, Result};

use super::contents::{Contents, Function};

const ENCODING: Encoding = Encoding {
    format: Format::Dwarf32,
    version: 4,
    address_size: 8,
};

/// The same unit for an assembler, which makes the table itself. It follows the last function.
pub(super) const UNIT_TEXT: &str = "
\t.text
.Lcode_end:
\t.section .debug_abbrev,\"\",@progbits
.Labbreviations:
\t.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0
\t.section .debug_info,\"\",@progbits
\t.long 24
\t.short 4
\t.long .Labbreviations
\t.byte 8, 1
\t.long .Lline_table
\t.quad .Lcode_start
\t.long .Lcode_end-.Lcode_start
\t.section .debug_line,\"\",@progbits
.Lline_table:
";

/// The words at which the source's place changes. Code without a place continues the one before it.
/// Inlined code has two rows at its word: the outermost call, then its own line, which is the one that debuggers take.
fn rows<'a>(
    contents: &'a Contents,
    function: &'a Function,
) -> impl Iterator<Item = (u32, SourceLocation)> {
    let mut last = None;
    let changes = function.code.origins().filter_map(move |(word, inst)| {
        let origin = function.ir.body.as_ref()?.insts.get(inst)?.origin;
        let location = contents.module.debug_info.location(origin.debug_location)?;
        match last.replace(location) {
            // The prologue counts as the first line.
            None => Some((0, location)),
            Some(last) => (last != location).then_some((word, location)),
        }
    });
    let mut changes = changes.peekable();
    // A place whose code came to nothing has no row.
    let kept = std::iter::from_fn(move || {
        let mut change = changes.next()?;
        while let Some(later) = changes.next_if(|later| later.0 == change.0) {
            change = later;
        }
        Some(change)
    });
    kept.flat_map(|(word, location)| {
        let call = contents.module.debug_info.location(location.call_site);
        call.into_iter()
            .chain([location])
            .map(move |location| (word, location))
    })
}

fn has_rows(contents: &Contents) -> bool {
    contents
        .functions
        .iter()
        .any(|function| rows(contents, function).next().is_some())
}

/// DWARF's strings end at a zero byte, and none is empty.
fn file_names<'a>(contents: &Contents<'a>) -> impl Iterator<Item = String> + use<'a> {
    let files = contents.module.debug_info.files.iter();
    files.map(|path| {
        if path.is_empty() {
            "?".to_owned()
        } else {
            path.replace('\0', "?")
        }
    })
}

/// Starts the code of assembly text with `.file` directives, and returns whether it has a line table.
pub(super) fn print_files(contents: &Contents, out: &mut String) -> bool {
    if !has_rows(contents) {
        return false;
    }
    for (path, number) in file_names(contents).zip(1..) {
        let escaped = path.bytes().map(|byte| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        _ = writeln!(out, "\t.file {number} \"{}\"", escaped.collect::<String>());
    }
    out.push_str("\t.text\n.Lcode_start:\n");
    true
}

/// A function's `.loc` directives, each with its word.
pub(super) fn directives<'a>(
    contents: &'a Contents,
    function: &'a Function,
) -> impl Iterator<Item = (u32, String)> {
    rows(contents, function).map(
        |(
            word,
            SourceLocation {
                file, line, column, ..
            },
        )| { (word, format!(".loc {} {line} {column}", file + 1)) },
    )
}

/// A `.debug_` section, with zeros where it refers to another.
#[derive(Clone)]
pub(super) struct DebugSection {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for DebugSection {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// `size` bytes at `offset` get the start of a section plus `addend`.
pub(super) struct Pointer {
    pub offset: usize,
    pub size: usize,
    pub section: &'static str,
    pub addend: i64,
}

impl DebugSection {
    pub(super) fn pointers(&self) -> impl Iterator<Item = Pointer> {
        self.relocations.iter().map(|relocation| Pointer {
            offset: relocation.offset,
            size: relocation.size.into(),
            section: match relocation.target {
                RelocationTarget::Section(id) => id.name(),
                RelocationTarget::Symbol(_) => ".text",
            },
            addend: relocation.addend,
        })
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        self.bytes.slice().to_vec()
    }
}

/// The sections by name; none if no instruction has a place. `starts` has each function's offset in `.text`.
pub(super) fn sections(
    contents: &Contents,
    starts: &[u64],
) -> Result<Vec<(&'static str, DebugSection)>> {
    if !has_rows(contents) {
        return Ok(Vec::new());
    }
    let names: Vec<_> = file_names(contents)
        .map(|name| LineString::String(name.into_bytes()))
        .collect();
    let steps = LineEncoding {
        minimum_instruction_length: 4,
        ..LineEncoding::default()
    };
    let mut table = LineProgram::new(
        ENCODING,
        steps,
        LineString::String(b".".to_vec()),
        None,
        names[0].clone(),
        None,
    );
    let directory = table.default_directory();
    let files: Vec<_> = names
        .into_iter()
        .map(|name| table.add_file(name, directory, None))
        .collect();
    let in_text = |offset: u64| Address::Symbol {
        symbol: 0,
        addend: offset as i64,
    };
    let mut end = 0;
    for (function, &start) in contents.functions.iter().zip(starts) {
        let size = 4 * function.code.words.len() as u64;
        for (index, (word, location)) in rows(contents, function).enumerate() {
            if index == 0 {
                table.begin_sequence(Some(in_text(start)));
            }
            let row = table.row();
            row.address_offset = 4 * u64::from(word);
            (row.file, row.line, row.column) = (
                files[location.file as usize],
                location.line.into(),
                location.column.into(),
            );
            table.generate_row();
        }
        if table.in_sequence() {
            table.end_sequence(size);
        }
        end = start + size;
    }

    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program = table;
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(0)));
    root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(end));
    let mut sections = Sections::new(DebugSection {
        bytes: EndianVec::new(LittleEndian),
        relocations: Vec::new(),
    });
    dwarf
        .write(&mut sections)
        .map_err(|error| Error::internal(format!("the line table: {error}")))?;
    let written = [
        SectionId::DebugAbbrev,
        SectionId::DebugInfo,
        SectionId::DebugLine,
    ]
    .into_iter();
    Ok(written
        .filter_map(|id| Some((id.name(), sections.get(id)?.clone())))
        .collect())
}
