//! What a target tells the shared passes, and what it gives back.

mod abi;
mod costs;
mod output;
mod tables;

pub use abi::{Slot, Slots};
pub use costs::Costs;
pub use output::*;
pub use tables::{Action, Row, TableKind, Tables};

use std::ops::RangeInclusive;

use crate::dag::{Builder, Geometry, Memory, NodeId, Op, TargetOp};
use crate::ir::opaque::Module;
use crate::ir::{DataLayout, Flags, Function, FunctionId, RmwOp};
use crate::{Result, ValueType};

/// One processor with its features. The shared passes read its tables and call its hooks; none asks which it is.
pub trait Target: Send + Sync {
    /// The name that `-mcpu` takes.
    fn processor(&self) -> &str;

    /// The layout of a module that states none.
    fn data_layout(&self) -> DataLayout;

    /// How many threads run in step: a warp or a wavefront.
    fn wave_size(&self) -> u32 {
        32
    }

    /// The most shared memory that a block can have.
    fn shared_bytes(&self) -> u32 {
        u32::MAX
    }

    /// The register types, and what becomes of each operation.
    fn tables(&self) -> &Tables;

    /// What the IR passes must know of it.
    fn ir_rules(&self) -> &IrRules;

    /// What the optimiser weighs its choices by.
    fn costs(&self) -> Costs {
        Costs::default()
    }

    /// The constant offsets that an access in this address space can hold at no cost.
    fn offset_range(&self, _address_space: u32) -> RangeInclusive<i64> {
        i32::MIN.into()..=i32::MAX.into()
    }

    /// The intrinsic that tells whether a generic pointer is private, if an atomic fails through such a one.
    fn private_test(&self) -> Option<&'static str> {
        None
    }

    /// The width of an address that reaches a load, a store or a cast, if it is not that of the module's pointers.
    fn address_bits(&self, _address_space: u32) -> Option<u32> {
        None
    }

    /// Whether one instruction can move `memory.ty.store_bytes()` bytes with this alignment in this address space.
    /// Only that size and the element width count. One byte must be allowed.
    fn allows_access(&self, memory: &Memory, is_store: bool) -> bool;

    /// Whether the target selects this read-modify-write, or with `None` this compare-and-swap. Any other becomes a loop
    /// around a compare-and-swap.
    fn supports_atomic(&self, operation: Option<RmwOp>, memory: &Memory) -> bool {
        operation.is_none() && matches!(memory.ty.bits(), 32 | 64)
    }

    /// The largest value that `register` can have in `function`.
    fn geometry_bound(&self, _function: &Function, _register: Geometry) -> u32 {
        u32::MAX
    }

    /// Recognises one of the target's intrinsics by its full name. The caller fills in the declaration.
    fn resolve_intrinsic(&self, _name: &str) -> Option<TargetOp> {
        None
    }

    /// What the optimiser may assume of an intrinsic, beyond its effect.
    fn intrinsic_kind(&self, _op: TargetOp) -> IntrinsicKind {
        IntrinsicKind::Opaque
    }

    /// The name of a helper operation that custom lowering made, which is the name that the DAG interpreter knows it
    /// by: that of the LLVM intrinsic with the same meaning, where there is one.
    fn target_op_name(&self, _code: u32) -> &str {
        "target"
    }

    /// Custom lowering. It is called for each operation whose row says Custom, and for each intrinsic that the IR
    /// called, before their types are legalized. Asking `builder` for the same operation and type again never ends.
    ///
    /// A node with several results has the type `Other`, and is replaced by a `MergeValues`.
    fn lower(&self, _builder: &mut dyn Builder, _node: Request<'_>) -> Lowered {
        Lowered::Expand
    }

    /// What the emitted code calls a function of a prepared module.
    fn emitted_name(&self, module: &Module, function: FunctionId) -> String {
        module.function_name(function).to_owned()
    }

    /// Compiles a prepared module. `map_functions` gives each function's legal DAG.
    fn emit(&self, module: &Module, options: &Options) -> Result<Output>;
}

/// A node that is about to be made.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// What it is to do.
    pub op: Op,
    /// Of its result.
    pub ty: ValueType,
    /// They are legal already.
    pub operands: &'a [NodeId],
    /// The wrap and fast-math flags.
    pub flags: Flags,
}

/// The answer of custom lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowered {
    /// Go on as if the row said Legal.
    Keep,
    /// Go on as if the row said Promote.
    Promote,
    /// Go on as if the row said Expand. An intrinsic is kept.
    Expand,
    /// This node has its value.
    Replace(NodeId),
}

/// What IR preparation must know of a target.
///
/// Whatever the rules, preparation leaves no variadic function or call (the extra arguments go into a private buffer
/// whose generic address is one more parameter) and no `byval` outside kernels (the bytes go as an aggregate without padding,
/// marked `WAS_BY_VAL`, with the alignment that was stated in `align` and at least their type's in `stack_align`).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IrRules {
    /// After preparation, a kernel's `byval` or `byref` parameter points to its bytes in this read-only address space.
    pub param_address_space: u32,
    /// Whether a pointer into that space, if it is not the constant one, can be cast to a generic pointer.
    pub params_have_generic_addresses: bool,
    /// A dynamically indexed alloca of up to this many 32-bit words becomes a vector.
    pub max_alloca_vector_words: u32,
    /// The address spaces in which the atomic addition of `f32` flushes subnormal numbers, whatever the function's mode.
    pub flushing_atomic_spaces: &'static [u32],
    /// Whether every `atomicrmw` is taken as `monotonic`.
    pub relaxes_atomic_updates: bool,
    /// Whether a global address has the same bits in the generic space.
    pub global_addresses_are_generic: bool,
    /// The intrinsics that order a block's accesses, but write nothing themselves.
    pub barriers: &'static [&'static str],
    /// How the names of the intrinsics start whose result points into the object that their first argument does.
    pub pointer_wrappers: &'static [&'static str],
}

/// What an intrinsic of a target's amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntrinsicKind {
    /// Nothing more is known.
    Opaque,
    /// It gives every thread the one operand as one of those that run it has it.
    Broadcast,
    /// An ordinary load, if its last operand is zero.
    Load,
    /// An ordinary store, if its last operand is zero.
    Store,
}

/// How to compile. The default is `-O2` to assembly text on one thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// 0 to 3, as `-O` gives it.
    pub opt_level: u8,
    /// What to write.
    pub file_type: FileType,
    /// Where a product and a sum may be rounded once.
    pub contraction: Contraction,
    /// Check the IR after each pass, the legal DAG and the machine code.
    pub verify: bool,
    /// Flush subnormal `f32` numbers in every function, and answer `__CUDA_FTZ` with 1.
    pub flush_f32: bool,
    /// Whether `f32` division must be correctly rounded where no flag says otherwise.
    pub precise_division: bool,
    /// The same for square roots.
    pub precise_square_root: bool,
    /// The most threads to compile with; 0 for one on each core.
    pub threads: usize,
    /// Fill [`Output::functions`].
    pub report: bool,
    /// The IR pass after which each function is printed, each time that it changes one; `all` for every pass.
    pub print_after: Option<String>,
    /// Measure each IR pass.
    pub time_passes: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            opt_level: 2,
            file_type: FileType::Assembly,
            contraction: Contraction::ByFlags,
            verify: false,
            flush_f32: false,
            precise_division: true,
            precise_square_root: true,
            threads: 1,
            report: false,
            print_after: None,
            time_passes: false,
        }
    }
}

/// The forms of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// PTX, or AMDGPU assembly.
    Assembly,
    /// A relocatable ELF file.
    Object,
    /// An HSA code object, ready to load.
    CodeObject,
}

/// When a multiplication and an addition may become one operation that rounds once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contraction {
    /// Nowhere, whatever the flags allow.
    Never,
    /// Where both have the `contract` flag, and in `llvm.fmuladd`.
    ByFlags,
    /// Everywhere.
    Always,
}
