//! Reads LLVM IR, as text or bitcode and of any age, into one verified form.
//!
//! The readers only decode. What a module means is decided once, in the [`assembler`] that both of them drive.

pub(crate) mod assembler;
mod attributes;
mod bitcode;
mod builtins;
mod constants;
mod convergence;
pub(crate) mod emit;
mod formulas;
mod guards;
mod lanes;
mod link;
mod metadata;
mod newer;
mod subnormals;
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

/// Text as UTF-8, from that or from UTF-16 with a byte-order mark. Bitcode comes back as it is.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bitcode::is_bitcode(bytes) {
        return bytes.into();
    }
    match decode_text(bytes) {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// The same for a file that can only be text.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
