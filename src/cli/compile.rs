//! `warpwave FILE`: compiling, as `llc` does.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use warpwave::{FileType, PassLog};

use super::target::{CodeOptions, Input, TargetOptions};
use super::{Result, files};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    /// PTX or AMDGPU assembly
    Asm,
    /// A relocatable AMDGPU ELF file
    Obj,
    /// An AMDGPU code object, ready to load
    Hsaco,
    /// Compile, and write nothing
    Null,
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// LLVM IR, as text or bitcode
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the output goes [default: standard output for standard input, else FILE.s, FILE.o or FILE.hsaco]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    /// What to write
    #[arg(
        long,
        value_enum,
        default_value = "asm",
        value_name = "TYPE",
        overrides_with = "filetype"
    )]
    filetype: Kind,
    /// Changes nothing: the code can always be loaded at any address
    #[arg(long, value_name = "MODEL", value_parser = ["pic", "static"])]
    relocation_model: Option<String>,
    #[command(flatten)]
    code: CodeOptions,
    /// The most threads to compile with [default: one for each core]
    #[arg(short = 'j', value_name = "THREADS", value_parser = clap::value_parser!(u16).range(..=1024))]
    threads: Option<u16>,

    /// Print each function to standard error whenever this IR pass has changed it; `all` names every pass
    #[arg(long, value_name = "PASS")]
    print_after: Option<String>,

    /// Print the time of each pass to standard error
    #[arg(long)]
    time_passes: bool,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let (file_type, extension) = match options.filetype {
        Kind::Asm | Kind::Null => (FileType::Assembly, "s"),
        Kind::Obj => (FileType::Object, "o"),
        Kind::Hsaco => (FileType::CodeObject, "hsaco"),
    };
    let mut settings = options.code.options();
    settings.file_type = file_type;
    settings.threads = options.threads.unwrap_or(0).into();
    settings.print_after.clone_from(&options.print_after);
    settings.time_passes = options.time_passes;
    let compiler = options
        .target
        .apply(options.code.compiler()?)
        .options(settings);
    let input = Input::read(&options.file)?;
    let start = Instant::now();
    let prepared = compiler.load(input.source())?;
    let loading = start.elapsed();
    eprint!("{}", prepared.log().printed);
    let output = prepared
        .emit()
        .map_err(|error| input.source().locate(error))?;
    if options.time_passes {
        print_times(prepared.log(), loading, start.elapsed());
    }
    // The process is about to end, which frees it all at once.
    std::mem::forget((prepared, compiler, input));
    match &options.output {
        _ if options.filetype == Kind::Null => Ok(()),
        Some(path) => files::write(path, &output.bytes),
        None if options.file == *"-" => files::print(&output.bytes),
        None => {
            let path = options.file.with_extension(extension);
            files::check_output(&path, "name the output with -o")?;
            files::write(&path, &output.bytes)
        }
    }
}

/// `loading` is the part of `total` before the DAG. With several threads the passes add up to more than that.
fn print_times(log: &PassLog, loading: Duration, total: Duration) {
    let in_passes = log.times.iter().map(|&(_, time)| time).sum();
    let first = ("read and link", loading.saturating_sub(in_passes));
    let last = [("generate code", total - loading), ("total", total)];
    for (name, time) in [first].iter().chain(&log.times).chain(&last) {
        eprintln!("{:10.3} ms  {name}", 1e3 * time.as_secs_f64());
    }
}
