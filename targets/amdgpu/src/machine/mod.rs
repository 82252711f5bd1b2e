//! Everything between instruction selection and encoded instructions.
//!
//! Selection writes a function with a [`Builder`], whose module states the rules; a [`Pipeline`] turns it into
//! [`Code`]. Both keep their memory from one function to the next.
#![allow(dead_code, unused_imports)]

mod abi;
mod builder;
mod code;
mod hardware;
mod ir;
mod registers;
#[cfg(test)]
mod tests;

pub(crate) use builder::{AssemblyInput, AssemblyOutput, Block, Builder, Condition, InlineAssembly, Settings};
pub(crate) use code::{Code, Relocation, RelocationKind, Resources, SymbolReference};
pub(crate) use hardware::Hardware;
pub(crate) use ir::{Controls, File, MAX_TUPLE_DWORDS, MemoryOrder, Operand, Reg};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// The function asks for more than the hardware has.
    Unsupported(String),
    /// A bug in the compiler.
    Internal(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unsupported(cause) => formatter.write_str(cause),
            Self::Internal(cause) => write!(formatter, "internal error: {cause}"),
        }
    }
}

/// The passes and their scratch space.
#[derive(Default)]
pub(crate) struct Pipeline {}

impl Pipeline {
    /// Compiles the builder's function. The builder must be reset before it is used again.
    pub fn run(&mut self, builder: &mut Builder) -> Result<Code, Error> {
        builder.finish()?;
        Err(Error::Unsupported("the machine passes are not written yet".into()))
    }
}
