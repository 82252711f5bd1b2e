//! Reads LLVM IR, as text or bitcode and of any age, into one verified form.
//!
//! The readers only decode. What a module means is decided once, in the [`assembler`] that both of them drive.

pub(crate) mod assembler;
mod attributes;
mod bitcode;
mod builtins;
mod constants;
pub(crate) mod emit;
mod link;
mod metadata;
mod text;
mod upgrade;

use std::borrow::Cow;

pub use self::link::{Library, link, link_all, merge};
use crate::ir::Module;
use crate::{Error, Result};

/// Reads and verifies a module. The positions in it, and in an error, refer to [`decode`] of the same bytes.
pub fn read(bytes: &[u8]) -> Result<Module> {
    let bytes = decode(bytes);
    if bytes.len() > crate::limits::MAX_INPUT_BYTES {
        return Err(Error::limit(format!(
            "the input is longer than {} bytes",
            crate::limits::MAX_INPUT_BYTES
        )));
    }
    let module = if bitcode::is_bitcode(&bytes) {
        bitcode::read(&bytes)?
    } else {
        text::read(&bytes)?
    };
    crate::ir::verify(&module)?;
    Ok(module)
}

/// Converts UTF-16 to UTF-8 and drops a byte-order mark. Anything else comes back as it is.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let (units, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.into(),
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => (bytes, u16::from_le_bytes),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => (bytes, u16::from_be_bytes),
        _ => return bytes.into(),
    };
    let characters = char::decode_utf16(units.as_chunks().0.iter().copied().map(unit));
    let text: String = characters
        .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect();
    text.into_bytes().into()
}
