//! `warpwave actions`.

use warpwave::Compiler;
use warpwave::target::{Action, Row};

use super::target::TargetOptions;
use super::{Result, files, table};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Tsv,
    Json,
}

/// Show what a processor does with each operation on each type
#[derive(clap::Args)]
#[command(after_help = "Examples:
  warpwave actions -mcpu=sm_90
  warpwave actions --cpus sm_50,sm_90,gfx942")]
pub(super) struct Options {
    #[command(flatten)]
    target: TargetOptions,
    /// Show the rows in which these processors differ
    #[arg(long, value_delimiter = ',', value_name = "A,B", conflicts_with_all = ["mcpu", "mtriple", "march", "mattr"],
          required_unless_present_any = ["mcpu", "mtriple", "march"])]
    cpus: Vec<String>,
    /// Show every row, also those that say Expand, which is the default
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let (titles, compilers) = match options.cpus.is_empty() {
        true => (
            vec!["action".to_owned()],
            vec![options.target.apply(Compiler::new())],
        ),
        false => (
            options.cpus.clone(),
            options
                .cpus
                .iter()
                .map(|cpu| Compiler::new().cpu(cpu))
                .collect(),
        ),
    };
    let tables: Vec<Vec<Row>> = compilers
        .iter()
        .map(Compiler::actions)
        .collect::<warpwave::Result<_>>()?;
    let header: Vec<_> = ["table", "op", "type", "memory_type"]
        .map(str::to_owned)
        .into_iter()
        .chain(titles)
        .collect();
    let mut lines = vec![header];
    for (index, row) in tables[0].iter().enumerate() {
        let actions = || tables.iter().map(|rows| rows[index].action);
        let usual = if tables.len() == 1 {
            Action::Expand
        } else {
            row.action
        };
        if options.all || actions().any(|action| action != usual) {
            let memory_type = row.memory_type.map_or("-".to_owned(), |ty| ty.to_string());
            let key = [
                row.table.to_string(),
                row.op.clone(),
                row.ty.to_string(),
                memory_type,
            ];
            lines.push(
                key.into_iter()
                    .chain(actions().map(|action| action.to_string()))
                    .collect(),
            );
        }
    }
    files::print(match options.format {
        Format::Table => table::render(&lines),
        Format::Tsv => lines.iter().map(|line| line.join("\t") + "\n").collect(),
        Format::Json => {
            let object = |line: &Vec<String>| {
                lines[0]
                    .iter()
                    .cloned()
                    .zip(line.clone())
                    .collect::<serde_json::Value>()
            };
            format!(
                "{:#}\n",
                lines[1..].iter().map(object).collect::<serde_json::Value>()
            )
        }
    })
}
