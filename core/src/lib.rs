//! What every part of warpwave shares: value types, LLVM IR, the SelectionDAG and the target interface.

pub mod alias;
pub mod dag;
pub mod error;
pub mod evaluate;
pub mod facts;
pub mod graph;
pub mod ir;
pub mod limits;
pub mod read;
pub mod target;
pub mod value_type;

pub use error::{Error, ErrorKind, Position, Result};
pub use value_type::{ScalarKind, ValueType};
