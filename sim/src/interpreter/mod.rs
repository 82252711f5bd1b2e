//! The engine under the IR and DAG interpreters.
//!
//! Each of them restates its input, instruction by instruction, as a [`Program`] of lane-wise operations on numbered
//! cells. The engine gives those operations their meaning and runs the grid. It shares nothing with the compiler.

mod cell;
mod execute;
mod float;
mod image;
mod integer;
pub(crate) mod intrinsics;
mod latitude;
mod memory;
mod order;
mod program;

mod reference;
mod schedule;

pub(crate) use float::{FloatKind, FloatOp};
pub use image::launched_function;
pub(crate) use image::{Image, IndexPath, Stride, passed_type};
pub(crate) use integer::{Exact, IntOp};
pub(crate) use memory::Memory;
pub(crate) use order::{Visit, visit_order};
pub(crate) use program::{Builder, Function, Geometry, Operand, Operation, Place, Program, Update};
pub use reference::{Difference, Reference};
pub(crate) use schedule::run_grid;

/// What the interpreters must know of the processor that a program is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The threads of a warp or wavefront: 32 or 64.
    pub wave_size: u32,
    /// The null pointer of shared and private memory: all ones on AMDGPU, zero on NVPTX.
    pub segment_null: u64,
    /// Whether constant memory is apart from global memory, as on NVPTX, so that no buffer lies in it.
    pub has_constant_bank: bool,
    /// What `__nvvm_reflect("__CUDA_ARCH")` gives.
    pub cuda_arch: u32,
    /// The text that the module was read from, for the place of a fault.
    pub source: &'a [u8],
}

impl Options<'_> {
    pub const NVPTX: Self = Self {
        wave_size: 32,
        segment_null: 0,
        has_constant_bank: true,
        cuda_arch: 0,
        source: &[],
    };

    pub const fn amdgpu(wave_size: u32) -> Self {
        Self {
            wave_size,
            segment_null: u32::MAX as u64,
            has_constant_bank: false,
            cuda_arch: 0,
            source: &[],
        }
    }
}

/// How a run treats what the language leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// One behaviour that the IR allows. Acting on poison is a fault.
    Ir,
    /// Every behaviour that the IR allows: values carry their latitude, and a run that could go two ways is a fault.
    Reference,
    /// Poison is junk, as it is in a register.
    Dag,
}
