//! `warpwave diff`.

use std::path::{Path, PathBuf};

use warpwave::diff::{Comparison, Finding, Reproducer, Verdict};
use warpwave::run::Argument;

use super::launch::LaunchOptions;
use super::target::{CodeOptions, Input};
use super::{Error, Result, files, npy, progress, table};

/// Check that each processor's code computes what the IR says
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpwave diff library.ll --cpus sm_90,gfx942 --random 8
  warpwave diff saxpy.ll --cpus sm_90,gfx942 --kernel saxpy --grid 4 --block 64 i32:250 f32:2.5 x.npy y.npy")]
pub(super) struct Options {
    /// LLVM IR, as text or bitcode
    file: PathBuf,

    /// The processors, such as sm_90,gfx942
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', required = true)]
    cpus: Vec<String>,

    /// Run every function on this many generated launches, in place of a given one
    #[arg(long, value_name = "RUNS", value_parser = clap::value_parser!(u32).range(1..),
          conflicts_with_all = ["kernel", "grid", "block", "cluster", "shared", "step_limit", "arguments"], required_unless_present = "kernel")]
    random: Option<u32>,

    /// Choose other generated launches
    #[arg(long, value_name = "N", default_value_t = 0, requires = "random")]
    seed: u64,

    /// Run only this function; may be repeated
    #[arg(long, value_name = "NAME", requires = "random")]
    function: Vec<String>,

    /// Run the PTX on the first NVIDIA GPU as well as on the simulator
    #[arg(long)]
    device: bool,

    #[command(flatten)]
    launch: LaunchOptions,

    #[command(flatten)]
    code: CodeOptions,

    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,

    /// Where reproducers go [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let (input, compiler) = (Input::read(&options.file)?, options.code.compiler()?);
    let (source, text) = (
        input.source(),
        warpwave_core::read::decode(input.source().bytes()),
    );
    let module = source.read()?;
    let compilers: Vec<_> = options
        .cpus
        .iter()
        .map(|cpu| compiler.clone().cpu(cpu))
        .collect();

    let mut comparison = Comparison::new(&module);
    (comparison.source, comparison.checks_device) = (&text, options.device);
    let mut findings = progress::show("comparisons", |progress| {
        comparison.progress = progress;
        match options.random {
            Some(runs) => comparison
                .on_random_launches(&compilers, &options.function, runs, options.seed)
                .map_err(|error| source.locate(error).into()),
            None => comparison
                .on_launch(&compilers, &options.launch.load()?.0)
                .map_err(|error| match error {
                    warpwave::run::RunError::Compile(error) => source.locate(error).into(),
                    fault => Error::in_file(&options.file, fault),
                }),
        }
    })?;
    let folder = options.save.clone().unwrap_or_else(|| {
        std::env::temp_dir().join(format!("warpwave-diff-{}", std::process::id()))
    });
    for (number, finding) in findings.iter_mut().enumerate() {
        if let Some(reproducer) = &finding.reproducer {
            let folder = folder.join(format!("{number}-{}", finding.cpu));
            finding.reason += &match save(reproducer, &finding.cpu, options, &folder) {
                Ok(()) => format!("; reproducer in {}", folder.display()),
                Err(_) => format!("; no reproducer could be written to {}", folder.display()),
            };
        }
    }
    files::print(match options.format {
        Format::Table => table(&findings) + &summary(&findings),
        Format::Json => json(&findings),
    })?;
    match count(&findings, |verdict| verdict == Verdict::Differ) {
        0 => Ok(()),
        differing => Err(Error::failed(format_args!(
            "{differing} of {} comparisons found a difference, and {} were skipped",
            findings.len(),
            skipped(&findings)
        ))),
    }
}

fn count(findings: &[Finding], test: impl Fn(Verdict) -> bool) -> usize {
    findings
        .iter()
        .filter(|finding| test(finding.verdict))
        .count()
}

fn skipped(findings: &[Finding]) -> usize {
    count(findings, |verdict| matches!(verdict, Verdict::Skipped(_)))
}

fn summary(findings: &[Finding]) -> String {
    let [agreeing, differing] = [Verdict::Agree, Verdict::Differ]
        .map(|wanted| count(findings, |verdict| verdict == wanted));
    format!(
        "\n{agreeing} agree, {differing} differ, {} skipped\n",
        skipped(findings)
    )
}

/// Writes the module, the buffers, and a script that compares them again.
fn save(reproducer: &Reproducer, cpu: &str, options: &Options, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    files::write(&folder.join("module.ll"), reproducer.module.as_bytes())?;
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let launch = &reproducer.launch;
    let [grid, block] = [launch.grid, launch.block].map(|[x, y, z]| format!("{x},{y},{z}"));
    let mut words = vec![format!(
        "--kernel {} --grid {grid} --block {block} --shared {}",
        quoted(&launch.kernel),
        launch.shared_bytes
    )];
    words.extend(options.code.words().iter().map(|word| quoted(word)));
    words.extend(options.device.then(|| "--device".to_owned()));
    let hex = |bytes: &[u8]| {
        format!(
            "bytes:{}",
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        )
    };
    for (index, argument) in launch.arguments.iter().enumerate() {
        words.push(match argument {
            Argument::Buffer(bytes) => {
                let name = format!("in{index}.npy");
                npy::write(
                    &folder.join(&name),
                    &npy::Header::of_bytes(bytes.len()),
                    bytes,
                )?;
                name
            }
            Argument::Null => "null".to_owned(),
            Argument::Scalar(ty, bits) => hex(&bits.to_le_bytes()[..ty.bytes()]),
            Argument::Bytes(bytes) => hex(bytes),
        });
    }
    let script = format!(
        "cd \"$(dirname \"$0\")\"\n\"${{WARPWAVE:-warpwave}}\" diff module.ll --cpus {cpu} {}\n",
        words.join(" ")
    );
    files::write(&folder.join("replay.sh"), script.as_bytes())
}

fn table(findings: &[Finding]) -> String {
    let row = |Finding {
                   function,
                   cpu,
                   verdict,
                   reason,
                   ..
               }: &Finding| {
        vec![
            function.escape_debug().to_string(),
            cpu.clone(),
            verdict.to_string(),
            reason.clone(),
        ]
    };
    let header = ["function", "cpu", "verdict", "reason"]
        .map(String::from)
        .to_vec();
    table::render(
        &[header]
            .into_iter()
            .chain(findings.iter().map(row))
            .collect::<Vec<_>>(),
    )
}

fn json(findings: &[Finding]) -> String {
    let row = |Finding {
                   function,
                   cpu,
                   verdict,
                   reason,
                   ..
               }: &Finding| serde_json::json!({ "function": function, "cpu": cpu, "verdict": verdict.to_string(), "reason": reason });
    format!(
        "{:#}\n",
        findings.iter().map(row).collect::<serde_json::Value>()
    )
}
