//! The IR passes that must happen before a DAG can be built.

pub(crate) mod address_spaces;
pub(crate) mod expand;
pub(crate) mod hints;
pub(crate) mod kernel_parameters;
pub(crate) mod layout;
pub(crate) mod questions;
pub(crate) mod signatures;
pub(crate) mod symbols;
