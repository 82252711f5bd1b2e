//! The functions that the driver gives to a module.

use super::thread::{Context, Thread, little_endian};
use super::types::Space;
use crate::memory::{MAX_ALLOCATION_BYTES, fill_with_junk};
use crate::{Fault, FaultKind};

const LONGEST_MESSAGE: u64 = 4096;

pub(super) fn call(name: &str, arguments: &[Vec<u8>], thread: &Thread, context: &mut Context) -> Result<u64, Fault> {
    let arguments: Vec<_> = arguments.iter().map(|bytes| little_endian(bytes)).collect();
    match (name, arguments.as_slice()) {
        ("malloc", &[size]) if size > MAX_ALLOCATION_BYTES => Ok(0),
        ("malloc", &[size]) => {
            let mut contents = vec![0; size as usize];
            fill_with_junk(&mut contents, size);
            Ok(context.spaces.global.allocate("memory from malloc", contents, 1))
        }
        ("free", [0]) => Ok(0),
        ("free", &[address]) => {
            let region = context.spaces.global.region_mut(address)?;
            if region.base != address || region.name != "memory from malloc" {
                return Err(Fault::undefined(format!("free of {} at {address:#x}", region.name)));
            }
            (region.name, region.bytes) = ("freed memory".to_owned(), Vec::new());
            Ok(0)
        }
        ("__assertfail", &[condition, file, line, ..]) => {
            let (condition, file) = (string(condition, thread, context)?, string(file, thread, context)?);
            Err(Fault::new(FaultKind::Trap, format!("assertion `{condition}` failed at {file}:{line}")))
        }
        _ => Err(Fault::unsupported(format!("call to `{name}`, which the module does not define"))),
    }
}

fn string(address: u64, thread: &Thread, context: &mut Context) -> Result<String, Fault> {
    let mut text = Vec::new();
    for offset in 0..LONGEST_MESSAGE {
        let mut byte = [0];
        context.spaces.load(thread, Space::Generic, address.wrapping_add(offset), &mut byte)?;
        if byte == [0] {
            break;
        }
        text.extend(byte);
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}
