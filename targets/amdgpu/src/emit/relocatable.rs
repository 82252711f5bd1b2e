//! A relocatable ELF file, for a linker.

use object::elf::{ET_REL, SHF_INFO_LINK, SHT_RELA};

use super::contents::Contents;
use super::elf::{self, Section, SymbolTable};
use super::layout::Layout;

pub(super) fn write(contents: &Contents, mut layout: Layout) -> Vec<u8> {
    layout.add_line_table();
    let mut sections = vec![Section::default()];
    sections.extend(layout.sections.iter_mut().map(Section::take));
    sections.push(Section::metadata_note(contents));
    let table = SymbolTable::new(
        &layout.symbols,
        |_| true,
        |(section, offset)| (section as u16 + 1, offset),
    );
    let referring = || {
        layout
            .sections
            .iter()
            .zip(1..)
            .filter(|(section, _)| !section.references.is_empty())
    };
    let link = (sections.len() + referring().count()) as u32;
    for (section, info) in referring() {
        let mut bytes = Vec::with_capacity(section.references.len() * elf::RELOCATION_BYTES);
        for reference in &section.references {
            elf::add_relocation(
                &mut bytes,
                reference.offset,
                reference.kind,
                table.indices[reference.symbol],
                reference.addend,
            );
        }
        sections.push(Section {
            link,
            info,
            ..Section::new(
                [".rela", section.name].concat(),
                SHT_RELA,
                SHF_INFO_LINK,
                8,
                bytes,
            )
        });
    }
    table.append_to(&mut sections);
    elf::write(contents, ET_REL, &[], sections)
}
