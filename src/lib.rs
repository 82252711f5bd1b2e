//! A GPU compiler back end: LLVM IR to NVIDIA PTX and AMD code objects, without LLVM.
//!
//! [`Compiler`] is the way in. An [`Error`] of the kind [`ErrorKind::Unsupported`] means that the input is valid and
//! that LLVM may still compile it.
//!
//! ```
//! use warpwave::{Compiler, ErrorKind, Source};
//!
//! let error = Compiler::new().cpu("sm_90").compile(Source::new("f.ll", "define void @f() { ret i32 0 }")).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Invalid);
//! assert!(error.to_string().starts_with("f.ll:1:"));
//! ```

#![warn(missing_docs)]

#[cfg(feature = "sim")]
mod attribution;
mod compiler;
#[cfg(feature = "sim")]
pub mod diff;
pub mod inspect;
#[cfg(feature = "sim")]
pub mod run;
#[cfg(feature = "sim")]
mod stages;
mod targets;

pub use compiler::{Compiler, Prepared, Source};
pub use targets::{Processor, processors};
pub use warpwave_core::read::Library;
pub use warpwave_core::target::{Contraction, FileType, Options};
pub use warpwave_core::{Error, ErrorKind, Result};
pub use warpwave_lowering::{PassLog, pass_names};

/// Making a module in memory, with [`ir::ModuleBuilder`].
pub mod ir {
    pub use warpwave_core::ir::opaque::Module;
    pub use warpwave_core::ir::{
        Access, AccessFlags, Align, BinaryOp, BlockId, CastOp, DataLayout, Flags, FloatPredicate,
        Function, FunctionBuilder, FunctionId, InstId, IntPredicate, Intrinsic, ModuleBuilder, Op,
        Ordering, RmwOp, Scope, TypeId, Value, address_space,
    };
}

/// What a target of your own is written against. The guide is `docs/adding-a-target.md`.
pub mod target {
    pub use warpwave_core::ValueType;
    pub use warpwave_core::target::{
        Action, Contraction, Costs, FileType, FunctionReport, InstructionClass, InstructionReport,
        IrRules, Lowered, Options, Output, Request, Row, Slot, Slots, TableKind, Tables, Target,
    };
    pub use warpwave_lowering::{LoweredFunction, map_functions, split_vector_type};

    /// The SelectionDAG, as custom lowering builds it and a selector reads it.
    pub mod dag {
        pub use warpwave_core::dag::{
            Block, Builder, Condition, Dag, Effect, Extension, Frame, FunctionContext, Geometry,
            Memory, Node, NodeId, NodeLabel, Op, Opcode, TargetOp,
        };
    }
}
