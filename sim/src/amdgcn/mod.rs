//! A strict simulator of AMD's GPUs. It loads an HSA code object from any compiler and decodes its bytes.
//!
//! Beyond computing results, it faults where hardware would silently misbehave: on a register whose load has not
//! been waited for, on a violated hazard, and on registers, LDS or scratch that the kernel descriptor does not declare.

mod code;
mod dispatch;
mod execute;
pub mod lanes;
mod load;
pub mod matrix;
mod minifloat;
mod rules;
mod schedule;
mod scratch;
mod services;
mod step;
#[cfg(test)]
mod tests;
mod wave;

pub use load::CodeObject;

use crate::{Fault, Launch, Outputs};

/// Runs a kernel of a code object, which is a shared object or a relocatable ELF file.
pub fn run(elf: &[u8], launch: &Launch) -> Result<Outputs, Fault> {
    CodeObject::parse(elf)?.run(launch)
}
