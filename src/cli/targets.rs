//! `warpwave targets`.

use super::{Result, files, table};

/// List the processors that -mcpu takes
#[derive(clap::Args)]
pub(super) struct Options {}

pub(super) fn execute(_: &Options) -> Result<()> {
    let rows = warpwave::processors().map(|row| [row.name, row.target, row.description]);
    let rows = [["processor", "target", "description"]]
        .into_iter()
        .chain(rows);
    files::print(table::render(
        &rows
            .map(|row| row.map(str::to_owned).to_vec())
            .collect::<Vec<_>>(),
    ))
}
