//! The functions that the driver gives to a module.

use super::context::Context;
use super::thread::Thread;
use super::types::Space;
use crate::memory::{MAX_ALLOCATION_BYTES, fill_with_junk, little_endian};
use crate::{Fault, FaultKind, printf};

const LONGEST_MESSAGE: u64 = 4096;

pub(super) fn call(
    name: &str,
    arguments: &[Vec<u8>],
    thread: &Thread,
    context: &mut Context,
) -> Result<u64, Fault> {
    let arguments: Vec<_> = arguments.iter().map(|bytes| little_endian(bytes)).collect();
    match (name, arguments.as_slice()) {
        ("malloc", &[size]) if size > MAX_ALLOCATION_BYTES => Ok(0),
        ("malloc", &[size]) => {
            let mut contents = vec![0; size as usize];
            fill_with_junk(&mut contents, size);
            Ok(context
                .global
                .in_turn()?
                .allocate("memory from malloc", contents, 1))
        }
        ("free", [0]) => Ok(0),
        ("free", &[address]) => {
            let region = context.global.in_turn()?.region_mut(address)?;
            if region.base != address || region.name != "memory from malloc" {
                return Err(Fault::undefined(format!(
                    "free of {} at {address:#x}",
                    region.name
                )));
            }
            (region.name, region.bytes) = ("freed memory".to_owned(), Vec::new());
            Ok(0)
        }
        ("vprintf", &[template, address]) => {
            let template = string(template, thread, context)?;
            let (text, conversions) = printf::format(
                &template,
                &mut PackedArguments {
                    address,
                    thread,
                    context,
                },
            )?;
            context.global.in_turn()?;
            printf::print(&text);
            Ok(conversions)
        }
        ("__assertfail", &[condition, file, line, ..]) => {
            let (condition, file) = (
                string(condition, thread, context)?,
                string(file, thread, context)?,
            );
            Err(Fault::new(
                FaultKind::Trap,
                format!("assertion `{condition}` failed at {file}:{line}"),
            ))
        }
        _ => Err(Fault::unsupported(format!(
            "call to `{name}`, which the module does not define"
        ))),
    }
}

/// Arguments that lie one after another, each naturally aligned.
struct PackedArguments<'a, 'b, 'm> {
    address: u64,
    thread: &'a Thread,
    context: &'a mut Context<'b, 'm>,
}

impl printf::Arguments for PackedArguments<'_, '_, '_> {
    fn next(&mut self, bytes: u64) -> Result<u64, Fault> {
        let (address, mut value) = (
            self.address.checked_next_multiple_of(bytes).unwrap_or(0),
            [0; 8],
        );
        self.context.load(
            self.thread,
            Space::Generic,
            address,
            &mut value[..bytes as usize],
        )?;
        self.address = address + bytes;
        Ok(u64::from_le_bytes(value))
    }

    fn string(&mut self) -> Result<String, Fault> {
        string(self.next(8)?, self.thread, self.context)
    }
}

fn string(address: u64, thread: &Thread, context: &mut Context) -> Result<String, Fault> {
    let mut text = Vec::new();
    for offset in 0..LONGEST_MESSAGE {
        let mut byte = [0];
        context.load(
            thread,
            Space::Generic,
            address.wrapping_add(offset),
            &mut byte,
        )?;
        if byte == [0] {
            break;
        }
        text.extend(byte);
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}
