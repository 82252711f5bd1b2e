//! `warpwave explain`.

use std::path::PathBuf;

use super::target::{CodeOptions, Input, TargetOptions};
use super::{Result, files};

/// Say what legalization did with each IR instruction, and why
#[derive(clap::Args)]
#[command(after_help = "Example:
  warpwave explain kernel.ll -mcpu=sm_90 --function scale")]
pub(super) struct Options {
    /// LLVM IR, as text or bitcode
    file: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    /// Explain only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    code: CodeOptions,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let (compiler, input) = (
        options.target.apply(options.code.compiler()?),
        Input::read(&options.file)?,
    );
    files::print(warpwave::inspect::explain(
        &compiler,
        input.source(),
        options.function.as_deref(),
    )?)
}
