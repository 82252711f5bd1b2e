//! IR preparation and optimisation, DAG construction and legalization for any warpwave target.

mod build;
mod builder;
mod combine;
mod decision;
mod dialect;
pub mod divergence;
pub mod edit;
pub mod initializer;
mod legalize;
mod operation;
mod optimize;
mod passes;
mod pipeline;
mod prepare;
mod rebuild;
mod verify;

pub use decision::{Decision, Step};
pub use dialect::{Dialect, Neutral};
pub use legalize::split_vector_type;
pub use passes::{PassLog, pass_names, prepare_module};
pub use pipeline::{
    LoweredFunction, Lowering, Stage, function_contexts, map_functions, map_functions_in_steps,
};
pub use prepare::layout::settle_layout;
