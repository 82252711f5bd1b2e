//! `warpwave run`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use warpwave::inspect::Usage;
use warpwave::run::{Counts, Fault, Profile, Records, RunError, RunOptions, Stage};

use super::launch::LaunchOptions;
use super::sources::Sources;
use super::{Error, Result, files, progress, table};

/// Run a kernel on the CPU, or on an NVIDIA GPU
#[derive(clap::Args)]
#[command(after_help = "Example:
  warpwave run saxpy.ll -mcpu=sm_90 --kernel saxpy --grid 4 --block 64 --out result i32:250 f32:2.5 x.npy y.npy")]
pub(super) struct Options {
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

    /// Also look for data races, reads of shared memory that nothing wrote, and barriers that only some threads pass
    #[arg(long, conflicts_with = "device")]
    sanitize: bool,
    /// Print for each line the instructions executed, the active lanes, the sectors for each request and the bank conflicts
    #[arg(long, conflicts_with = "device")]
    profile: bool,
    /// The most threads to run blocks on [default: one for each core]
    #[arg(short = 'j', value_name = "THREADS", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Take the functions that FILE needs from this library
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,

    /// Where argument i's buffer goes afterwards, as arg<i>.npy
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    if (options.device || options.trace.is_some() || options.profile)
        && options.stage != Stage::Machine
    {
        return Err(Error::usage(
            "--device, --trace and --profile run emitted code, so they do not go with --stage ir or --stage legal",
        ));
    }
    let (mut launch, headers) = options.launch.load()?;
    launch.host_threads = options.threads.unwrap_or(0).into();
    let program = files::read(&options.file)?;

    let mut run_options = RunOptions::default();
    run_options.file_name = options.file.display().to_string();
    run_options.cpu = options.mcpu.clone();
    run_options.stage = options.stage;
    run_options.device = options.device;
    run_options.sanitize = options.sanitize;
    run_options.libraries = options
        .link
        .iter()
        .map(|path| files::read(path))
        .collect::<Result<_>>()?;

    headers.check_folder(&options.out)?;

    let mut records = Records::default();
    (records.trace, records.profile) = (options.trace.is_some(), options.profile);
    let recording = progress::show("blocks", |progress| {
        run_options.progress = progress;
        warpwave::run::record(&program, &run_options, &launch, records)
    })?;
    if let Some((path, trace)) = options.trace.as_ref().zip(recording.trace) {
        files::write(path, trace.to_string().as_bytes())?;
    }
    headers.save(&recording.outputs, &options.out)?;
    recording
        .profile
        .map_or(Ok(()), |profile| files::print(profile_table(&profile)))
}

/// One row for each line that ran, or for each instruction if no line is known.
fn profile_table(profile: &Profile) -> String {
    // The last measure is the compiler's estimate, which only `compare` has.
    let measures = Usage::MEASURES.len() - 1;
    let row = |name: String, counts: Counts, text: String| -> Vec<_> {
        [name]
            .into_iter()
            .chain(Usage::from(counts).cells().into_iter().take(measures))
            .chain([text])
            .collect()
    };
    let (lines, mut sources) = (profile.by_line(), Sources::default());
    let has_lines = lines.keys().any(Option::is_some);
    let header = [if has_lines { "line" } else { "place" }]
        .into_iter()
        .chain(Usage::MEASURES.into_iter().take(measures));
    let mut rows = vec![header.map(String::from).collect()];
    if has_lines {
        rows.extend(lines.into_iter().map(|(line, counts)| match line {
            Some(line) => {
                let name = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
                row(
                    format!("{}:{}", name.escape_debug(), line.line),
                    counts,
                    sources.text(line).unwrap_or_default(),
                )
            }
            None => row("no line".to_owned(), counts, String::new()),
        }));
    } else {
        let executed = profile
            .instructions
            .iter()
            .filter(|it| it.counts.executed > 0);
        rows.extend(executed.map(|it| row(it.place.clone(), it.counts, it.text.clone())));
    }
    rows.push(row("total".to_owned(), profile.total(), String::new()));
    table::render(&rows)
}

/// A fault, then the text of the source lines that it names.
fn report(place: &str, fault: &Fault, sources: &mut Sources) -> String {
    let mut lines: Vec<_> = [fault]
        .into_iter()
        .chain(fault.earlier_access())
        .flat_map(Fault::source_lines)
        .collect();
    lines.sort();
    lines.dedup();
    let quotes: String = lines
        .into_iter()
        .filter_map(|line| Some(format!("{:>6} | {}\n", line.line, sources.text(line)?)))
        .collect();
    format!("error: {place}: {fault}\n{quotes}")
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        let mut sources = Sources::default();
        match error {
            RunError::Compile(error) => error.into(),
            RunError::Fault { place, fault } => Self::Failed(report(&place, &fault, &mut sources)),
            RunError::Findings(faults) => {
                let reports: Vec<_> = faults
                    .iter()
                    .map(|(place, fault)| report(place, fault, &mut sources))
                    .collect();
                Self::Failed(reports.join("\n"))
            }
            error => Self::failed(error),
        }
    }
}
