//! The integration tests, in one binary so that there is one link.

mod case;
mod differential;
mod generator;
mod interpreter;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// One test for each `.ll` file in `tests/files`.
fn file_tests() -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let entries = std::fs::read_dir(folder).expect("tests/files exists");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("tests/files is readable").path()).collect();
    paths.sort();
    let trial = |path: std::path::PathBuf| {
        let name = format!("files::{}", path.file_stem().unwrap_or_default().display());
        Trial::test(name, move || Ok(case::run(&std::fs::read_to_string(&path)?)?))
    };
    paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "ll")).map(trial).collect()
}

fn main() -> ExitCode {
    let trials = [file_tests(), differential::trials(), interpreter::trials()].into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
