//! Interpreters and simulators that run GPU kernels on the CPU.

pub mod amdgcn;
pub mod dag;
mod fault;
pub mod float;
mod interpreter;
pub mod ir;
pub mod launch;
pub mod memory;
pub mod ptx;
mod trace;

pub use fault::{Fault, FaultKind};
pub use interpreter::{Difference, Options, Reference};
pub use launch::{Argument, Launch, Limits, Outputs, ScalarType};
pub use trace::Trace;
