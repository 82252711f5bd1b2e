//! The records of the module block: its target, functions, variables and aliases.

use super::codes::{self, block, entry, module, name};
use super::constants::Slot;
use super::stream::{Extent, Record, bytes_of, malformed, text_of};
use super::{Contents, Reader};
use crate::ir::*;
use crate::read::assembler::{Callee, calling_convention, is_used_list};
use crate::{Error, Result};

/// What the records of symbols need and leave behind.
#[derive(Default)]
struct State {
    version: u64,
    sections: Vec<String>,
    /// By value number, in files from before the string table.
    names: Vec<Vec<u8>>,
    /// `None` stands for `llvm.used`.
    initializers: Vec<(Option<GlobalId>, u64)>,
    aliases: Vec<(Symbol, u64)>,
    definitions: Vec<FunctionId>,
}

/// A record whose later fields are absent from older files.
struct Columns<'a>(&'a [u64]);

impl Columns<'_> {
    fn get(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }
}

impl Reader<'_> {
    pub(super) fn read_symbols(&mut self, contents: &Contents) -> Result<()> {
        let mut state = State::default();
        for extent in contents.blocks(block::NAMES) {
            state.names = self.value_names(extent, 0, contents.records.len())?;
        }
        for record in &contents.records {
            let text = || text_of(&record.operands);
            match record.code {
                module::VERSION => state.version = Columns(&record.operands).get(0),
                module::TRIPLE => {
                    self.out.module.triple = Some(text()).filter(|triple| !triple.is_empty())
                }
                module::DATA_LAYOUT => self.out.set_data_layout(&text())?,
                module::ASSEMBLY => self.out.module.assembly = text(),
                module::SOURCE_FILENAME => self.out.module.source_filename = Some(text()),
                module::SECTION_NAME => state.sections.push(text()),
                module::VARIABLE | module::FUNCTION | module::ALIAS => {
                    self.add_symbol(record, contents, &mut state)?
                }
                module::OLD_ALIAS | module::IFUNC => {
                    return Err(Error::unsupported("ifunc symbols and untyped aliases"));
                }
                _ => {}
            }
        }
        contents
            .blocks(block::CONSTANTS)
            .try_for_each(|extent| self.add_constants(extent))?;
        for (global, value) in state.initializers {
            let value = self.constant_at(value)?;
            match global {
                Some(global) => self.out.module.globals[global].initializer = Some(value),
                None => self.out.mark_used(value),
            }
        }
        for (symbol, aliasee) in state.aliases {
            let aliasee = self.constant_at(aliasee)?;
            self.out.module.aliases.push(Alias { symbol, aliasee });
        }
        let mut bodies = contents.blocks(block::FUNCTION);
        for function in state.definitions {
            self.unread_bodies[function] = Some(
                bodies
                    .next()
                    .ok_or_else(|| malformed("a function lacks its body"))?,
            );
        }
        Ok(())
    }

    /// The names of `count` values from `first` on.
    pub(super) fn value_names(
        &mut self,
        extent: Extent,
        first: usize,
        count: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let mut names = vec![Vec::new(); count];
        self.each_record(extent, |_, record| {
            if let (name::VALUE, [id, characters @ ..]) | (name::FUNCTION, [id, _, characters @ ..]) =
                (record.code, &record.operands[..])
                && let Some(name) = names.get_mut((*id as usize).wrapping_sub(first))
            {
                *name = bytes_of(characters);
            }
            Ok(())
        })?;
        Ok(names)
    }

    fn add_symbol(
        &mut self,
        record: &Record,
        contents: &Contents,
        state: &mut State,
    ) -> Result<()> {
        let (name, columns) = match (state.version, &record.operands[..]) {
            (1, columns) => (
                state
                    .names
                    .get(self.values.slots.len())
                    .map(Vec::as_slice)
                    .or(Some(&[])),
                columns,
            ),
            (2, &[start, length, ref columns @ ..]) => {
                let table = &self.file[contents.string_table.clone()];
                (
                    table.get(start as usize..start.saturating_add(length) as usize),
                    columns,
                )
            }
            (version, _) => {
                return Err(Error::unsupported(format!(
                    "version {version} of the bitcode format"
                )));
            }
        };
        let name = self
            .out
            .symbol_name(name.ok_or_else(|| malformed("a name is not in the string table"))?);
        let columns = Columns(columns);
        let slot = match record.code {
            module::VARIABLE => self.variable(name, &columns, state)?,
            module::FUNCTION => self.function(name, &columns, state)?,
            _ => {
                state.aliases.push((
                    symbol(name, columns.get(3), columns.get(4), columns.get(8)),
                    columns.get(2),
                ));
                self.alias_slots.push(self.values.slots.len());
                Slot::Alias(columns.get(2))
            }
        };
        self.values.slots.push(slot);
        Ok(())
    }

    fn variable(&mut self, name: String, columns: &Columns, state: &mut State) -> Result<Slot> {
        let [
            ty,
            kind,
            initializer,
            linkage,
            align,
            section,
            visibility,
            thread_local,
        ] = std::array::from_fn(|index| columns.get(index));
        let mut initialize = |global| {
            state
                .initializers
                .extend(initializer.checked_sub(1).map(|value| (global, value)))
        };
        if is_used_list(&name) {
            initialize(None);
            return Ok(Slot::Dropped);
        }
        if thread_local != 0 {
            return Err(Error::unsupported("thread_local symbols"));
        }
        let explicit = (kind & 2 != 0).then_some((ty, (kind >> 2) as u32));
        let (ty, address_space) = explicit
            .or(self.pointee(ty))
            .ok_or_else(|| malformed("a variable has no type"))?;
        let (symbol, ty) = (
            symbol(name, linkage, visibility, columns.get(13)),
            self.ty(ty)?,
        );
        let symbol = placed(symbol, align, section, &state.sections)?;
        let (global, address) = self.out.add_global(Global {
            is_constant: kind & 1 != 0,
            externally_initialized: columns.get(9) != 0,
            ..Global::new(symbol, ty, address_space)
        });
        initialize(Some(global));
        Ok(Slot::Ready(Callee::Value(address.into())))
    }

    fn function(&mut self, name: String, columns: &Columns, state: &mut State) -> Result<Slot> {
        let [
            ty,
            convention,
            is_declaration,
            linkage,
            attributes,
            align,
            section,
            visibility,
        ] = std::array::from_fn(|index| columns.get(index));
        for (index, what) in [(8, "gc"), (10, "prologue"), (13, "prefix")] {
            if columns.get(index) != 0 {
                return Err(
                    Error::unsupported(format!("functions with '{what}'")).in_function(&name)
                );
            }
        }
        let ty = self.pointee(ty).map_or(ty, |(pointee, _)| pointee);
        let signature = self.signature(ty)?;
        let function = Function {
            symbol: placed(
                symbol(name, linkage, visibility, columns.get(15)),
                align,
                section,
                &state.sections,
            )?,
            signature,
            convention: calling_convention(convention as u32),
            attributes: self.attributes(
                attributes,
                ty,
                self.out.module.signature(signature).params.len(),
            )?,
            param_names: Vec::new(),
            body: None,
        };
        if function.symbol.is_reserved() {
            return match is_declaration {
                0 => Err(Error::invalid("an intrinsic cannot have a body")),
                _ => Ok(Slot::Ready(self.out.add_intrinsic(function))),
            };
        }
        let (function, address) = self.out.add_function(function, columns.get(16) as u32);
        state
            .definitions
            .extend((is_declaration == 0).then_some(function));
        Ok(Slot::Ready(Callee::Value(address.into())))
    }
}

fn symbol(name: String, linkage_code: u64, visibility: u64, dso_local: u64) -> Symbol {
    let linkage = match linkage_code {
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 | 13 | 14 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        1 | 10 | 16 | 17 => Linkage::Weak,
        4 | 11 | 18 | 19 => Linkage::LinkOnce,
        _ => Linkage::External,
    };
    let visibility = match visibility {
        1 => Visibility::Hidden,
        2 => Visibility::Protected,
        _ => Visibility::Default,
    };
    let one_definition = matches!(linkage_code, 10 | 11 | 17 | 19);
    let dso_local = dso_local != 0 || linkage.is_local() || visibility != Visibility::Default;
    Symbol {
        name,
        linkage,
        one_definition,
        visibility,
        dso_local,
        ..Symbol::default()
    }
}

fn placed(symbol: Symbol, align: u64, section: u64, sections: &[String]) -> Result<Symbol> {
    let section = section
        .checked_sub(1)
        .map(|section| entry(sections, section, "section").cloned())
        .transpose()?;
    Ok(Symbol {
        align: codes::align(align)?,
        section,
        ..symbol
    })
}
