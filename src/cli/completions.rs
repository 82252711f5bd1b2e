//! `warpwave completions`.

use clap::CommandFactory;

use super::{Arguments, Result, files};

/// Print a script that completes warpwave's flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  source <(warpwave completions bash)")]
pub(super) struct Options {
    shell: clap_complete::Shell,
}

pub(super) fn execute(options: &Options) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        options.shell,
        &mut Arguments::command(),
        "warpwave",
        &mut script,
    );
    files::print(script)
}
