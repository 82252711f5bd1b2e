//! Times the `warpwave` command and `llc -O2` on the same files, and prints them side by side.
//!
//! `LLC` names an `llc` that is not on the path. Each time is the least of several runs, on one thread.

mod workloads;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, io};

const TARGETS: [(&str, &str); 3] = [
    ("nvptx64-nvidia-cuda", "sm_90"),
    ("amdgcn-amd-amdhsa", "gfx1100"),
    ("amdgcn-amd-amdhsa", "gfx942"),
];
const RUNS: usize = 5;

fn milliseconds(program: &OsStr, arguments: &[&str], file: &Path) -> io::Result<f64> {
    let run = |_| {
        let start = Instant::now();
        let status = Command::new(program)
            .args(arguments)
            .args(["-O2", "-o", "-"])
            .arg(file)
            .stdout(Stdio::null())
            .status()?;
        let failure = || {
            io::Error::other(format!(
                "{} failed on {}",
                program.display(),
                file.display()
            ))
        };
        status
            .success()
            .then(|| start.elapsed().as_secs_f64() * 1e3)
            .ok_or_else(failure)
    };
    (0..RUNS)
        .map(run)
        .try_fold(f64::INFINITY, |least, time: io::Result<f64>| {
            Ok(least.min(time?))
        })
}

fn main() -> io::Result<()> {
    let llc = env::var_os("LLC").unwrap_or("llc".into());
    if Command::new(&llc).arg("--version").output().is_err() {
        println!("no llc to compare with: install LLVM, or name its llc in LLC");
        return Ok(());
    }
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("against_llc.ll");
    println!(
        "{:9}{:15}{:>10}{:>13}{:>8}{:>18}",
        "cpu", "workload", "llc ms", "warpwave ms", "ratio", "without start-up"
    );
    for (triple, cpu) in TARGETS {
        let (triple, processor) = (format!("-mtriple={triple}"), format!("-mcpu={cpu}"));
        let time_both = |text: &str| -> io::Result<(f64, f64)> {
            fs::write(&file, text)?;
            let ours = milliseconds(
                env!("CARGO_BIN_EXE_warpwave").as_ref(),
                &[&triple, &processor, "-j1"],
                &file,
            )?;
            Ok((milliseconds(&llc, &[&triple, &processor], &file)?, ours))
        };
        let start_up = time_both("")?;
        println!(
            "{cpu:9}{:15}{:10.1}{:13.2}{:7.1}x",
            "empty",
            start_up.0,
            start_up.1,
            start_up.0 / start_up.1
        );
        for (name, text) in workloads::workloads(cpu) {
            let (theirs, ours) = time_both(&text)?;
            let net = (theirs - start_up.0) / (ours - start_up.1);
            println!(
                "{cpu:9}{name:15}{theirs:10.1}{ours:13.2}{:7.1}x{net:17.1}x",
                theirs / ours
            );
        }
    }
    Ok(())
}
