//! What every part of warpwave shares: value types, LLVM IR, the SelectionDAG and the target interface.

pub mod alias;
#[warn(missing_docs)]
pub mod dag;
#[warn(missing_docs)]
pub mod error;
pub mod evaluate;
pub mod facts;
pub mod graph;
pub mod ir;
pub mod limits;
pub mod read;
#[warn(missing_docs)]
pub mod target;
#[warn(missing_docs)]
pub mod value_type;

pub use error::{Error, ErrorKind, Position, Result};
pub use value_type::{ScalarKind, ValueType};
