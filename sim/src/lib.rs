//! Interpreters and simulators that run GPU kernels on the CPU.

pub mod amdgcn;
pub mod dag;
mod fault;
pub mod float;
mod grid;
mod interpreter;
pub mod ir;
pub mod launch;
pub mod memory;
mod monitor;
mod printf;
mod profile;
pub mod ptx;
mod sanitizer;
mod tensor_map;
mod trace;

pub use fault::{Fault, FaultKind, SourceLine};
pub use interpreter::{Difference, Options, Reference};
pub use launch::{Argument, Launch, Limits, Outputs, ScalarType};
pub use monitor::{Monitor, Progress};
pub use profile::{Counts, InstructionProfile, Profile};
pub use tensor_map::{TensorElement, TensorMap};
pub use trace::Trace;
