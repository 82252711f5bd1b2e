//! `warpwave compare`.

use std::path::PathBuf;

use serde_json::{Value, json};
use warpwave::inspect::{self, Comparison, FunctionSummary, LaunchSummary, TargetSummary, Usage};

use super::launch::LaunchOptions;
use super::target::{CodeOptions, Input};
use super::{Error, Result, files, progress, table};

/// How many lines of a launch the table shows.
const TABLE_LINES: usize = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Html,
}

/// Show what a module becomes on several processors, side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpwave compare kernel.ll --cpus sm_75,sm_100,gfx942
  warpwave compare kernel.ll --cpus sm_90,gfx1100 --format html -o kernel.html
  warpwave compare saxpy.ll --cpus sm_90,gfx942 --kernel saxpy --grid 4 --block 64 i32:250 f32:2.5 x.npy y.npy")]
pub(super) struct Options {
    /// LLVM IR, as text or bitcode
    file: PathBuf,
    /// The processors
    #[arg(long, value_delimiter = ',', value_name = "A,B", required = true)]
    cpus: Vec<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Where the output goes
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten, next_help_heading = "A launch to profile on each processor")]
    launch: LaunchOptions,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let (base, input) = (options.code.compiler()?, Input::read(&options.file)?);
    let compilers: Vec<_> = options
        .cpus
        .iter()
        .map(|cpu| base.clone().cpu(cpu))
        .collect();
    let launch = options
        .launch
        .is_given()
        .then(|| options.launch.load())
        .transpose()?;
    let mut comparison = inspect::compare(&compilers, input.source())?;
    let refusal = |target: &TargetSummary| {
        Some(format!(
            "{}: {}\n",
            target.processor,
            target.functions.as_ref().err()?
        ))
    };
    let refusals: Vec<_> = comparison.targets.iter().filter_map(refusal).collect();
    if refusals.len() == compilers.len() {
        return Err(Error::Failed(refusals.concat()));
    }
    if let Some((launch, _)) = &launch {
        progress::show("blocks", |progress| {
            comparison.profile(&compilers, input.source(), launch, progress)
        });
    }
    let fault = |target: &TargetSummary| {
        Some(format!(
            "error: {}: {}\n",
            target.processor,
            target.launch.as_ref()?.as_ref().err()?
        ))
    };
    let faults: Vec<_> = comparison.targets.iter().filter_map(fault).collect();
    if refusals.len() + faults.len() == compilers.len() {
        return Err(Error::Failed([refusals, faults].concat().concat()));
    }
    let text = match options.format {
        Format::Table => {
            let tables = comparison
                .function_names()
                .into_iter()
                .map(|name| table::render(&comparison.table(name)));
            let launch_tables = launch.iter().flat_map(|_| {
                [
                    table::render(&comparison.launch_table()),
                    table::render_under(2, &comparison.line_table(TABLE_LINES)),
                ]
            });
            tables
                .chain(launch_tables)
                .chain(refusals)
                .collect::<Vec<_>>()
                .join("\n")
        }
        Format::Json => format!("{:#}\n", to_json(&comparison)),
        Format::Html => comparison.to_html(),
    };
    files::write(&options.output, text.as_bytes())?;
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::Failed(faults.concat()))
    }
}

/// `names` says what the usage is of.
fn usage_json(mut names: Value, usage: &Usage) -> Value {
    let counts = usage.counts;
    for (key, value) in [
        ("executed", json!(counts.executed)),
        ("active_share", json!(counts.active_share())),
        ("global_requests", json!(counts.global_requests)),
        ("sectors", json!(counts.sectors)),
        ("shared_requests", json!(counts.shared_requests)),
        ("bank_conflicts", json!(counts.bank_conflicts)),
        ("cycles", json!(usage.cycles)),
    ] {
        names[key] = value;
    }
    names
}

fn launch_json(launch: &LaunchSummary) -> Value {
    let lines = launch
        .lines
        .iter()
        .map(|(line, usage)| usage_json(json!({ "line": line }), usage));
    let source_lines = launch
        .source_lines
        .iter()
        .map(|(line, usage)| usage_json(json!({ "file": line.file, "line": line.line }), usage));
    json!({
        "error": null,
        "total": usage_json(json!({}), &launch.total),
        "lines": lines.collect::<Value>(),
        "source_lines": source_lines.collect::<Value>(),
    })
}

fn to_json(comparison: &Comparison) -> Value {
    let function = |function: &FunctionSummary| {
        json!({
            "name": function.name,
            "built_nodes": function.built_nodes,
            "legal_nodes": function.legal_nodes,
            "actions": function.actions,
            "instructions": function.instructions,
            "accesses_by_bits": function.accesses,
            "registers": function.registers.iter().copied().collect::<Value>(),
            "spills": function.spills,
            "occupancy": function.occupancy,
        })
    };
    let target = |target: &TargetSummary| {
        json!({
            "cpu": target.processor,
            "compile_seconds": target.compile_time.as_secs_f64(),
            "error": target.functions.as_ref().err().map(ToString::to_string),
            "functions": target.functions.iter().flatten().map(function).collect::<Value>(),
            "launch": target.launch.as_ref().map(|launch| launch.as_ref().map_or_else(|error| json!({ "error": error.to_string() }), launch_json)),
        })
    };
    comparison.targets.iter().map(target).collect()
}
