//! The integration tests, in one binary so that there is one link.

mod amdgpu;
mod amdgpu_processors;
mod amdgpu_runtime;
mod case;
mod code_objects;
mod command_line;
mod custom_target;
mod device;
mod differential;
mod generator;
mod interpreter;
mod legalization;
mod math;
mod page;
mod running;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// Makes a test of each function that fails by panicking.
macro_rules! trials {
    ($($test:ident,)*) => {
        vec![$(Trial::test(concat!(module_path!(), "::", stringify!($test)), || {
            $test();
            Ok(())
        })),*]
    };
}
use trials;

/// One test for each `.ll` file in `tests/files` and in its folder for the optimiser.
fn file_tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for folder in ["files", "files/optimize"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests")
            .join(folder);
        for entry in std::fs::read_dir(path).expect("the folder exists") {
            let path = entry.expect("the folder is readable").path();
            let name = format!(
                "{}::{}",
                folder.replace('/', "::"),
                path.file_stem().unwrap_or_default().display()
            );
            if path.extension().is_some_and(|extension| extension == "ll") {
                trials.push(Trial::test(name, move || {
                    Ok(case::run(&std::fs::read_to_string(&path)?)?)
                }));
            }
        }
    }
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    trials
}

fn main() -> ExitCode {
    let groups = [
        file_tests,
        amdgpu::trials,
        amdgpu_runtime::trials,
        amdgpu_processors::trials,
        device::trials,
        differential::trials,
        code_objects::trials,
        command_line::trials,
        custom_target::trials,
        legalization::trials,
        math::trials,
        page::trials,
        running::trials,
        interpreter::trials,
    ];
    let trials = groups.into_iter().flat_map(|group| group()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
