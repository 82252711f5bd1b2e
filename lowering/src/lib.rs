//! IR preparation, DAG construction and legalization for any warpwave target.

mod prepare;

pub use prepare::prepare_module;
