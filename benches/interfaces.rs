//! The ways in which users reach the compiler: the library, the command, and the subcommands that inspect a kernel.
//!
//! `WARPWAVE_KERNEL` names a file for them to work on, as text or bitcode, and `WARPWAVE_CPU` its processor.

mod workloads;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use warpwave::{Compiler, Options};

/// Each input's name, processor and file.
fn inputs() -> Vec<(String, String, PathBuf)> {
    if let (Some(file), Ok(cpu)) = (env::var_os("WARPWAVE_KERNEL"), env::var("WARPWAVE_CPU")) {
        return vec![(cpu.clone(), cpu, file.into())];
    }
    let mut inputs = Vec::new();
    for cpu in ["sm_90", "gfx942"] {
        for (name, text) in workloads::workloads(cpu) {
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{cpu}-{name}.ll"));
            fs::write(&file, text).expect("the build folder can be written");
            inputs.push((format!("{cpu}/{name}"), cpu.to_owned(), file));
        }
    }
    inputs
}

fn compiler(cpu: &str, threads: usize) -> Compiler {
    let mut options = Options::default();
    options.threads = threads;
    Compiler::new().cpu(cpu).options(options)
}

fn interfaces(criterion: &mut Criterion) {
    for (name, cpu, file) in inputs() {
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        let source = fs::read(&file).expect("the input can be read");
        let compile = |compiler: &Compiler| compiler.compile(&source).expect("the input compiles");
        let (on_one_thread, on_all) = (compiler(&cpu, 1), compiler(&cpu, 0));
        group.bench_function("reused compiler", |bencher| {
            bencher.iter(|| compile(&on_one_thread))
        });
        group.bench_function("reused compiler, all cores", |bencher| {
            bencher.iter(|| compile(&on_all))
        });
        group.bench_function("new compiler", |bencher| {
            bencher.iter(|| compile(&compiler(&cpu, 1)))
        });
        let commands: [(&str, &[&str]); 5] = [
            ("command", &["-j1", "-o", "-", "-mcpu"]),
            ("explain", &["explain", "-mcpu"]),
            ("dag", &["dag", "-mcpu"]),
            ("compare", &["compare", "--cpus"]),
            (
                "diff",
                &[
                    "diff",
                    "--random",
                    "1",
                    "--save",
                    env!("CARGO_TARGET_TMPDIR"),
                    "--cpus",
                ],
            ),
        ];
        for (name, words) in commands {
            let mut command = Command::new(env!("CARGO_BIN_EXE_warpwave"));
            command
                .args(words)
                .arg(&cpu)
                .arg(&file)
                .stdout(Stdio::null());
            let mut run = || {
                assert!(
                    command.status().is_ok_and(|status| status.success()),
                    "{name} fails"
                )
            };
            group.bench_function(name, |bencher| bencher.iter(&mut run));
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(500)).sample_size(10).nresamples(2000);
    targets = interfaces
}
criterion_main!(benches);
