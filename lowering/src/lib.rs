//! IR preparation, DAG construction and legalization for any warpwave target.

mod build;
mod builder;
mod combine;
mod decision;
pub mod divergence;
pub mod initializer;
mod legalize;
mod pipeline;
mod prepare;
mod rebuild;
mod verify;

pub use combine::distinct_object;
pub use decision::{Decision, Step};
pub use legalize::split_vector_type;
pub use pipeline::{LoweredFunction, Lowering, Stage, function_contexts, map_functions};
pub use prepare::{prepare_module, settle_layout};
