//! `warpwave run`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use warpwave::run::{RunError, RunOptions, Stage};

use super::launch::LaunchOptions;
use super::{Error, Result, files};

/// Run a kernel on the CPU, or on an NVIDIA GPU
#[derive(clap::Args)]
#[command(after_help = "Example:
  warpwave run saxpy.ll -mcpu=sm_90 --kernel saxpy --grid 4 --block 64 --out result i32:250 f32:2.5 x.npy y.npy")]
pub struct Options {
    /// LLVM IR, PTX or an HSA code object
    file: PathBuf,

    /// The processor, such as sm_90 or gfx942
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,

    #[command(flatten)]
    launch: LaunchOptions,

    /// What runs when FILE is IR: the IR itself, the legalized DAG or the emitted code
    #[arg(long, default_value = "machine",
          value_parser = PossibleValuesParser::new(Stage::VARIANTS).try_map(|name| name.parse::<Stage>()))]
    stage: Stage,

    /// Run on an NVIDIA GPU instead of the simulator
    #[arg(long)]
    device: bool,

    /// List in FILE the instructions that the first thread (PTX) or wave (AMD) executes
    #[arg(long, value_name = "FILE", conflicts_with = "device")]
    trace: Option<PathBuf>,

    /// Take the functions that FILE needs from this library
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,

    /// Where argument i's buffer goes afterwards, as arg<i>.npy
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

pub fn execute(options: &Options) -> Result<()> {
    if (options.device || options.trace.is_some()) && options.stage != Stage::Machine {
        return Err(Error::usage(
            "--device and --trace run emitted code, so they do not go with --stage ir or --stage legal",
        ));
    }
    let (launch, headers) = options.launch.load()?;
    let program = files::read(&options.file)?;

    let mut run_options = RunOptions::default();
    run_options.file_name = options.file.display().to_string();
    run_options.cpu = options.mcpu.clone();
    run_options.stage = options.stage;
    run_options.device = options.device;
    run_options.libraries = options
        .link
        .iter()
        .map(|path| files::read(path))
        .collect::<Result<_>>()?;

    headers.check_folder(&options.out)?;

    let outputs = match &options.trace {
        Some(path) => {
            let (outputs, trace) = warpwave::run::trace(&program, &run_options, &launch)?;
            files::write(path, trace.to_string().as_bytes())?;
            outputs
        }
        None => warpwave::run::run(&program, &run_options, &launch)?,
    };
    headers.save(&outputs, &options.out)
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Compile(error) => error.into(),
            error => Self::failed(error),
        }
    }
}
