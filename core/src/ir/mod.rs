//! LLVM IR in memory: one modern form, whichever dialect it was read from.

mod attributes;
mod body;
mod constant;
mod instruction;
mod intrinsic;
mod layout;
mod module;
mod types;

pub use attributes::*;
pub use body::*;
pub use constant::*;
pub use instruction::*;
pub use intrinsic::*;
pub use layout::*;
pub use module::*;
pub use types::*;
