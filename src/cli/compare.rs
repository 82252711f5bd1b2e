//! `warpwave compare`.

use std::path::PathBuf;

use serde_json::{Value, json};
use warpwave::inspect::{self, Comparison, FunctionSummary, TargetSummary};

use super::target::{CodeOptions, Input};
use super::{Error, Result, files, table};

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
  warpwave compare kernel.ll --cpus sm_90,gfx1100 --format html -o kernel.html")]
pub struct Options {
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
}

pub fn execute(options: &Options) -> Result<()> {
    let (base, input) = (options.code.compiler()?, Input::read(&options.file)?);
    let compilers: Vec<_> = options
        .cpus
        .iter()
        .map(|cpu| base.clone().cpu(cpu))
        .collect();
    let comparison = inspect::compare(&compilers, input.source())?;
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
    let text = match options.format {
        Format::Table => {
            let tables = comparison
                .function_names()
                .into_iter()
                .map(|name| table::render(&comparison.table(name)));
            tables.chain(refusals).collect::<Vec<_>>().join("\n")
        }
        Format::Json => format!("{:#}\n", to_json(&comparison)),
        Format::Html => comparison.to_html(),
    };
    files::write(&options.output, text.as_bytes())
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
        })
    };
    comparison.targets.iter().map(target).collect()
}
