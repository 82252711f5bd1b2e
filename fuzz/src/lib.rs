//! What the fuzz targets share.

mod words;

use std::sync::LazyLock;

use warpwave::run::{Argument, Launch};
use warpwave::{Compiler, ErrorKind, FileType, Options, Source};
pub use words::mutate_text;

/// One processor for each back end and wave size, with the compiler's own checks on.
pub static COMPILERS: LazyLock<[Compiler; 3]> = LazyLock::new(|| {
    [
        ("sm_90", FileType::Assembly),
        ("gfx1100", FileType::Assembly),
        ("gfx942", FileType::CodeObject),
    ]
    .map(|(cpu, file_type)| {
        let mut options = Options::default();
        (options.verify, options.file_type, options.threads) = (true, file_type, 1);
        Compiler::new().cpu(cpu).options(options)
    })
});

/// Any input must be compiled or refused: no panic, and no internal error.
pub fn compile_or_refuse(input: &[u8]) {
    let source = Source::new("fuzz", input);
    let Ok(module) = source.read().map_err(|error| error.report()) else {
        return;
    };
    for compiler in COMPILERS.iter() {
        if let Err(error) = compiler.compile_module(module.clone()) {
            assert_ne!(
                error.kind(),
                ErrorKind::Internal,
                "{}",
                source.locate(error).report()
            );
        }
    }
}

/// A short run of a kernel `k` that takes two buffers, so that what loads is executed too.
pub fn short_launch() -> Launch {
    let buffer = Argument::Buffer((0..=u8::MAX).cycle().take(4096).collect());
    let mut launch = Launch::new("k", [1; 3], [32, 1, 1], vec![buffer; 2]);
    launch.step_limit = 10_000;
    launch
}
