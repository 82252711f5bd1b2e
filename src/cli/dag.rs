//! `warpwave dag`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use warpwave::inspect::{self, DagFormat, DagStage};

use super::target::{CodeOptions, Input, TargetOptions};
use super::{Result, files};

/// Show each function's DAG, as built or as legalized
#[derive(clap::Args)]
#[command(after_help = "Example:
  warpwave dag saxpy.ll -mcpu=gfx942 --format svg -o saxpy.svg")]
pub(super) struct Options {
    /// LLVM IR, as text or bitcode
    file: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    /// Show only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[arg(long, default_value = "legal",
          value_parser = PossibleValuesParser::new(DagStage::VARIANTS).try_map(|name| name.parse::<DagStage>()))]
    stage: DagStage,
    #[arg(long, default_value = "text",
          value_parser = PossibleValuesParser::new(DagFormat::VARIANTS).try_map(|name| name.parse::<DagFormat>()))]
    format: DagFormat,
    /// Where the output goes
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    code: CodeOptions,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let mut settings = options.code.options();
    settings.verify = true;
    let (compiler, input) = (
        options
            .target
            .apply(options.code.compiler()?)
            .options(settings),
        Input::read(&options.file)?,
    );
    let text = inspect::dag(
        &compiler,
        input.source(),
        options.function.as_deref(),
        options.stage,
        options.format,
    )?;
    files::write(&options.output, text.as_bytes())
}
