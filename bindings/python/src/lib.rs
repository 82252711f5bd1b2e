//! `warpwave._native`. The Python files beside it give it defaults, types and documentation.

mod compile;
mod errors;
mod run;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::compile::{Compiler, processors};
    #[pymodule_export]
    use crate::run::{Launch, run};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
