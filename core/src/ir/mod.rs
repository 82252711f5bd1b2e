//! LLVM IR in memory: one modern form, whichever dialect it was read from.

mod attributes;
mod body;
#[warn(missing_docs)]
mod builder;
mod constant;
mod instruction;
mod intrinsic;
mod layout;
mod module;
#[warn(missing_docs)]
pub mod opaque;
mod print;
mod renumber;
mod types;
mod typing;
mod verify;

pub use attributes::*;
pub use body::*;
pub use builder::{FunctionBuilder, ModuleBuilder};
pub use constant::*;
pub use instruction::*;
pub use intrinsic::*;
pub use layout::*;
pub use module::*;
pub use renumber::{Renumbering, TableSizes};
pub use types::*;
pub(crate) use typing::{check_expression, member_type};
pub use verify::{Verifier, verify};
