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

/// An old `llc` only warns of a processor that it lacks, so any message counts as a failure.
fn milliseconds(program: &OsStr, arguments: &[&str], file: &Path) -> io::Result<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..RUNS {
        let start = Instant::now();
        let done = Command::new(program)
            .args(arguments)
            .args(["-O2", "-o", "-"])
            .arg(file)
            .stdout(Stdio::null())
            .output()?;
        least = least.min(start.elapsed().as_secs_f64() * 1e3);
        if !done.status.success() || !done.stderr.is_empty() {
            return Err(io::Error::other(String::from_utf8_lossy(&done.stderr)));
        }
    }
    Ok(least)
}

fn main() -> io::Result<()> {
    let llc = env::var_os("LLC").unwrap_or("llc".into());
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("against_llc.ll");
    println!(
        "{:9}{:15}{:>10}{:>13}{:>8}{:>18}",
        "cpu", "workload", "llc ms", "warpwave ms", "ratio", "without start-up"
    );
    for (triple, cpu) in TARGETS {
        let (triple, processor) = (format!("-mtriple={triple}"), format!("-mcpu={cpu}"));
        let time_both = |text: &str| -> io::Result<Option<(f64, f64)>> {
            fs::write(&file, text)?;
            let ours = milliseconds(
                env!("CARGO_BIN_EXE_warpwave").as_ref(),
                &[&triple, &processor, "-j1"],
                &file,
            )?;
            let theirs = milliseconds(&llc, &[&triple, &processor], &file).ok();
            Ok(theirs.map(|theirs| (theirs, ours)))
        };
        let skip = |name| {
            println!(
                "{cpu:9}{name:15}skipped: {} is missing or too old; LLC names another",
                llc.display()
            )
        };
        let Some(start_up) = time_both("")? else {
            skip("all");
            continue;
        };
        println!(
            "{cpu:9}{:15}{:10.1}{:13.2}{:7.1}x",
            "empty",
            start_up.0,
            start_up.1,
            start_up.0 / start_up.1
        );
        for (name, text) in workloads::workloads(cpu) {
            let Some((theirs, ours)) = time_both(&text)? else {
                skip(name);
                continue;
            };
            let net = (theirs - start_up.0) / (ours - start_up.1);
            println!(
                "{cpu:9}{name:15}{theirs:10.1}{ours:13.2}{:7.1}x{net:17.1}x",
                theirs / ours
            );
        }
    }
    Ok(())
}
