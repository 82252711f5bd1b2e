//! A function block: everything in it but the instructions themselves.

use super::Reader;
use super::codes::{block, entry, inst};
use super::constants::Slot;
use super::stream::{Entry, Extent, Fields, Record, malformed};
use crate::Result;
use crate::ir::{FunctionId, InstId, SourceLocation, TypeId, Value};
use crate::read::assembler::Callee;
use crate::read::metadata::{Attachment, Metadata};

/// A low guess at the size of an instruction's record, for sizing tables.
const BYTES_PER_INSTRUCTION: usize = 8;

struct Progress {
    function: FunctionId,
    first_param: usize,
    /// A record became the instructions from its start to the next one's.
    starts: Vec<u32>,
    location: u32,
}

impl Reader<'_> {
    /// Reads a function's body, unless it has none or it is read already.
    pub(crate) fn read_body(&mut self, function: FunctionId) -> Result<()> {
        let Some(extent) = self.unread_bodies[function] else {
            return Ok(());
        };
        let lengths = (
            self.values.slots.len(),
            self.values.operands.len(),
            self.metadata.nodes.len(),
        );
        let result = self.function_block(function, extent);
        self.values.slots.truncate(lengths.0);
        self.values.operands.truncate(lengths.1);
        self.values.forwards = Default::default();
        if self.metadata.nodes.len() != lengths.2 {
            // The next function numbers its own nodes alike.
            self.metadata.nodes.truncate(lengths.2);
            self.out.known_attachments = Default::default();
        }
        result.map_err(|error| error.in_function(self.out.module.functions[function].name()))?;
        self.unread_bodies[function] = None;
        Ok(())
    }

    fn function_block(&mut self, function: FunctionId, extent: Extent) -> Result<()> {
        self.out
            .begin_body(function, extent.bytes() / BYTES_PER_INSTRUCTION);
        let starts = vec![self.out.next_inst().as_u32()];
        let mut progress = Progress {
            function,
            first_param: self.values.slots.len(),
            starts,
            location: 0,
        };
        self.out
            .open
            .body
            .insts
            .keys()
            .try_for_each(|param| self.define(param.into()))?;
        let (mut stream, mut record) = (self.enter(extent), Record::default());
        while let Some(entry) = stream.next(&self.file, &mut record)? {
            match entry {
                Entry::Record => self.function_record(&record, &mut progress)?,
                Entry::Block(extent) => self.inner_block(extent, &progress)?,
                Entry::Abbreviation(_) => {}
            }
        }
        let block_count = self.out.open.body.blocks.len() as u32;
        if self
            .out
            .open
            .body
            .all_targets_mut()
            .iter()
            .any(|target| target.as_u32() >= block_count)
        {
            return Err(malformed("there is no such block"));
        }
        self.out.finish_body(function)
    }

    fn inner_block(&mut self, extent: Extent, progress: &Progress) -> Result<()> {
        match extent.id {
            block::CONSTANTS => self.add_constants(extent),
            block::METADATA => self.each_record(extent, Reader::add_metadata),
            block::ATTACHMENTS => self.each_record(extent, |reader, record| {
                reader.attachments(record, progress)
            }),
            block::NAMES if self.out.module.functions[progress.function].is_kernel() => {
                let names =
                    self.value_names(extent, progress.first_param, progress.starts[0] as usize)?;
                let names = names
                    .iter()
                    .map(|name| String::from_utf8_lossy(name).into_owned());
                self.out.module.functions[progress.function].param_names = names.collect();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn function_record(&mut self, record: &Record, progress: &mut Progress) -> Result<()> {
        let mut fields = Fields(&record.operands);
        match record.code {
            inst::BLOCK_COUNT
            | inst::BLOCK_ADDRESS_USERS
            | inst::FIRST_DEBUG_RECORD..=inst::LAST_DEBUG_RECORD => {}
            inst::BUNDLE => self.bundle(&mut fields)?,
            inst::LOCATION | inst::SAME_LOCATION => {
                if let &[line, column, scope, call, ..] = fields.0 {
                    let (line, column, call_site) = (
                        line as u32,
                        column as u32,
                        self.outermost_call(call).unwrap_or(0),
                    );
                    let location = self.file_of_scope(scope).map(|file| SourceLocation {
                        file,
                        line,
                        column,
                        call_site,
                    });
                    progress.location =
                        location.map_or(0, |location| self.out.source_location(location));
                }
                let &[.., start, end] = &progress.starts[..] else {
                    return Ok(());
                };
                for inst in (start..end).map(InstId::from_u32) {
                    self.out.open.body[inst].origin.debug_location = progress.location;
                }
            }
            code => {
                let value = self.instruction(code, &mut fields)?;
                progress.starts.push(self.out.next_inst().as_u32());
                if self.out.type_of(value) != TypeId::VOID {
                    self.define(value)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, value: Value) -> Result<()> {
        let id = self.values.slots.len() as u32;
        self.values.slots.push(Slot::Ready(Callee::Value(value)));
        self.values
            .forwards
            .remove(&id)
            .map_or(Ok(()), |forward| self.out.define_forward(forward, value))
    }

    /// Pairs of a kind and a node, after the number of an instruction unless they are the function's.
    fn attachments(&mut self, record: &Record, progress: &Progress) -> Result<()> {
        let (owner, pairs) = record.operands.as_rchunks();
        for &[kind, node] in pairs {
            let Some(kind) = self.metadata.kinds.get(&kind) else {
                continue;
            };
            match (owner, Attachment::named(kind)) {
                ([], _) => {
                    self.attach_to_function(progress.function, &kind.clone(), node as u32)?
                }
                (&[number], Some(attachment)) => {
                    let end = *entry(&progress.starts[1..], number, "instruction")?;
                    let mut insts = (progress.starts[number as usize]..end).map(InstId::from_u32);
                    insts.try_for_each(|inst| self.attach(inst, attachment, node as u32))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
