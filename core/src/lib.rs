//! What every part of warpwave shares: value types, LLVM IR, the SelectionDAG and the target interface.

pub mod dag;
pub mod error;
pub mod ir;
pub mod limits;
pub mod read;
pub mod target;
pub mod value_type;

pub use error::{Error, ErrorKind, Position, Result};
pub use value_type::{ScalarKind, ValueType};
