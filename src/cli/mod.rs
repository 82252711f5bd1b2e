//! The command line. Each subcommand has a file with its options and an `execute` function.

mod actions;
mod compare;
mod compile;
mod completions;
mod dag;
mod diff;
mod error;
mod explain;
mod files;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod launch;
mod npy;
mod progress;
mod run;
mod sources;
mod table;
mod target;
mod targets;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use error::{Error, Result};

/// Compiles LLVM IR to NVIDIA PTX and AMD code objects, and runs kernels without a GPU.
#[derive(Parser)]
#[command(name = "warpwave", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  warpwave kernel.ll -mcpu=sm_90 -o kernel.ptx
  warpwave kernel.bc -mcpu=gfx942 -filetype=hsaco
  warpwave kernel.ll -mcpu=sm_80 --link libdevice.10.bc -o -

Long options take one dash or two, as in llc.")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compile: compile::Options,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Options),
    Targets(targets::Options),
    Actions(actions::Options),
    Explain(explain::Options),
    Dag(dag::Options),
    Compare(compare::Options),
    Diff(diff::Options),
    Completions(completions::Options),
}

pub(crate) fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::use_huge_pages();
    match parse_arguments().and_then(execute) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

fn execute(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => compile::execute(&arguments.compile),
        Some(Command::Run(options)) => run::execute(&options),
        Some(Command::Targets(options)) => targets::execute(&options),
        Some(Command::Actions(options)) => actions::execute(&options),
        Some(Command::Explain(options)) => explain::execute(&options),
        Some(Command::Diff(options)) => diff::execute(&options),
        Some(Command::Completions(options)) => completions::execute(&options),
        Some(Command::Dag(options)) => dag::execute(&options),
        Some(Command::Compare(options)) => compare::execute(&options),
    }
}

fn parse_arguments() -> Result<Arguments> {
    let command = Arguments::command();
    let words: Vec<_> = std::env::args_os()
        .map(|word| with_two_dashes(word, &command))
        .collect();
    Ok(Arguments::from_arg_matches(
        &command.try_get_matches_from(words)?,
    )?)
}

/// llc spells long options with one dash (`-mcpu=sm_90`); clap needs two.
fn with_two_dashes(word: OsString, command: &clap::Command) -> OsString {
    let Some(name) = word
        .to_str()
        .and_then(|text| text.strip_prefix('-')?.split('=').next())
    else {
        return word;
    };
    let mut options = command
        .get_subcommands()
        .chain([command])
        .flat_map(clap::Command::get_arguments);
    let is_named = |option: &clap::Arg| {
        option.get_long() == Some(name)
            || option
                .get_all_aliases()
                .is_some_and(|all| all.contains(&name))
    };
    if !matches!(name, "help" | "version") && !options.any(is_named) {
        return word;
    }
    let mut long = OsString::from("-");
    long.push(word);
    long
}
