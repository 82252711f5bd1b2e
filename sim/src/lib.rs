//! Interpreters and simulators that run GPU kernels on the CPU.

mod fault;
pub mod float;
pub mod launch;
pub mod memory;
pub mod ptx;

pub use fault::{Fault, FaultKind};
pub use launch::{Argument, Launch, Outputs, ScalarType};
