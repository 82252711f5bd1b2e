//! The source lines of a code object, from its DWARF. What cannot be read gives no lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use gimli::{AttributeValue, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use super::image::{ABS32, ABS64};
use super::{Elf, Image};
use crate::SourceLine;

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Slice<'a>>;

/// The `.debug_` sections by name, relocated so that their addresses are offsets in the image.
#[derive(Clone, Debug, Default)]
pub(in crate::amdgcn) struct DebugSections(BTreeMap<String, Vec<u8>>);

impl DebugSections {
    pub(super) fn of(file: &Elf, image: &Image) -> Self {
        let mut sections = BTreeMap::new();
        for section in file.sections() {
            let (Some(name), Ok(data)) = (
                section
                    .name()
                    .ok()
                    .filter(|name| name.starts_with(".debug_")),
                section.data(),
            ) else {
                continue;
            };
            let mut data = data.to_vec();
            section.relocations().for_each(|(offset, relocation)| {
                _ = relocate(&mut data, offset, &relocation, file, image)
            });
            sections.insert(name.to_owned(), data);
        }
        Self(sections)
    }
}

fn relocate(
    data: &mut [u8],
    offset: u64,
    relocation: &object::Relocation,
    file: &Elf,
    image: &Image,
) -> Option<()> {
    let (size, symbol) = match (relocation.flags(), relocation.target()) {
        (RelocationFlags::Elf { r_type: ABS32 }, RelocationTarget::Symbol(symbol)) => (4, symbol),
        (RelocationFlags::Elf { r_type: ABS64 }, RelocationTarget::Symbol(symbol)) => (8, symbol),
        _ => return None,
    };
    let symbol = file.symbol_by_index(symbol).ok()?;
    let value = image
        .offset_of(&symbol)
        .unwrap_or(symbol.address())
        .wrapping_add_signed(relocation.addend());
    data.get_mut(offset as usize..)?
        .get_mut(..size)?
        .copy_from_slice(&value.to_le_bytes()[..size]);
    Some(())
}

#[derive(Clone, Debug, Default)]
pub(in crate::amdgcn) struct Lines {
    /// Whether a unit names its producer. Those of warpwave do not, and describe no calls: where their table has two rows
    /// at one address, the first is the call that the second was inlined at.
    has_producer: bool,
    /// From each offset on: the lines that the table gives it, in order.
    rows: BTreeMap<u64, Vec<SourceLine>>,
    /// The code of each inlined call, outer ones first, and the line of the call.
    inlined: Vec<(Range<u64>, SourceLine)>,
}

impl Lines {
    pub(super) fn read(sections: &DebugSections) -> Self {
        let section = |id: gimli::SectionId| {
            Ok::<_, ()>(Slice::new(
                sections.0.get(id.name()).map_or(&[], Vec::as_slice),
                LittleEndian,
            ))
        };
        let mut lines = Self::default();
        if let Ok(dwarf) = Dwarf::load(section) {
            let _ = lines.read_rows(&dwarf);
            let _ = lines.read_inlined_calls(&dwarf);
        }
        lines
    }

    /// The line of the instruction at `offset`, then each call that it was inlined at.
    pub(in crate::amdgcn) fn at(&self, offset: u64) -> Vec<SourceLine> {
        let own = self
            .rows
            .range(..=offset)
            .next_back()
            .map_or(&[][..], |(_, lines)| lines);
        if !self.has_producer && self.inlined.is_empty() {
            return own.iter().rev().cloned().collect();
        }
        let calls = self
            .inlined
            .iter()
            .rev()
            .filter(|(code, _)| code.contains(&offset));
        own.last()
            .into_iter()
            .chain(calls.map(|(_, line)| line))
            .cloned()
            .collect()
    }

    /// The programs of `.debug_line` follow one another, so they are found without `.debug_info`.
    fn read_rows(&mut self, dwarf: &Dwarf) -> gimli::Result<()> {
        let mut offset = 0;
        loop {
            let program =
                dwarf
                    .debug_line
                    .program(gimli::DebugLineOffset(offset), 8, None, None)?;
            offset += program.header().unit_length()
                + usize::from(program.header().format().initial_length_size());
            let mut rows = program.rows();
            while let Some((header, row)) = rows.next_row()? {
                let lines = self.rows.entry(row.address()).or_default();
                let line = row.line().filter(|_| !row.end_sequence());
                lines.extend(
                    line.and_then(|line| source_line(dwarf, header, row.file_index(), line.get())),
                );
                lines.dedup();
            }
        }
    }

    fn read_inlined_calls(&mut self, dwarf: &Dwarf) -> gimli::Result<()> {
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let Some(program) = &unit.line_program else {
                continue;
            };
            let mut entries = unit.entries();
            while let Some((_, entry)) = entries.next_dfs()? {
                self.has_producer |= entry.attr_value(gimli::DW_AT_producer)?.is_some();
                let line = entry
                    .attr_value(gimli::DW_AT_call_line)?
                    .and_then(|line| line.udata_value());
                let (Some(AttributeValue::FileIndex(file)), Some(line)) =
                    (entry.attr_value(gimli::DW_AT_call_file)?, line)
                else {
                    continue;
                };
                let call = source_line(dwarf, program.header(), file, line);
                let mut ranges = dwarf.die_ranges(&unit, entry)?;
                while let Some(range) = ranges.next()? {
                    self.inlined
                        .extend(call.clone().map(|call| (range.begin..range.end, call)));
                }
            }
        }
        Ok(())
    }
}

fn source_line(
    dwarf: &Dwarf,
    header: &gimli::LineProgramHeader<Slice>,
    file: u64,
    line: u64,
) -> Option<SourceLine> {
    let text = |value| match value {
        AttributeValue::String::<Slice>(text) => Some(text.to_string_lossy().into_owned()),
        AttributeValue::DebugLineStrRef(offset) => Some(
            dwarf
                .line_string(offset)
                .ok()?
                .to_string_lossy()
                .into_owned(),
        ),
        AttributeValue::DebugStrRef(offset) => {
            Some(dwarf.string(offset).ok()?.to_string_lossy().into_owned())
        }
        _ => None,
    };
    let file = header.file(file)?;
    let folder = file
        .directory(header)
        .and_then(text)
        .filter(|folder| folder != ".");
    let path: PathBuf = folder.into_iter().chain(text(file.path_name())).collect();
    Some(SourceLine {
        file: path.display().to_string(),
        line: u32::try_from(line).ok().filter(|&line| line != 0)?,
    })
}
