//! What the fuzz targets share.

use std::sync::LazyLock;

use warpwave::{Compiler, ErrorKind, Options, Source};

/// One processor for each back end and wave size, with the compiler's own checks on.
pub static COMPILERS: LazyLock<[Compiler; 3]> = LazyLock::new(|| {
    let mut options = Options::default();
    options.verify = true;
    ["sm_90", "gfx1100", "gfx942"].map(|cpu| Compiler::new().cpu(cpu).options(options.clone()))
});

/// Any input must be compiled or refused: no panic, and no internal error.
pub fn compile_or_refuse(input: &[u8]) {
    let source = Source::new("fuzz", input);
    let Ok(module) = source.read().map_err(|error| error.report()) else { return };
    for compiler in COMPILERS.iter() {
        if let Err(error) = compiler.compile_module(module.clone()) {
            assert_ne!(error.kind(), ErrorKind::Internal, "{}", source.locate(error).report());
        }
    }
}
