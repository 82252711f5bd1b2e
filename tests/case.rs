//! A module whose comments say how to run it. `docs/testing.md` describes the directives.

use std::fmt::Write;

use filecheck::{CheckerBuilder, NO_VARIABLES};
use warpwave::diff::{Comparison, Finding, Obstacle, Verdict};
use warpwave::ir::Module;
use warpwave::run::{Argument, Launch};
use warpwave::{Compiler, Options, Source};
use warpwave_core::ir::opaque;

/// One processor for each set of tables.
pub(crate) const CPUS: [&str; 12] = [
    "sm_52", "sm_53", "sm_70", "sm_80", "sm_90", "sm_100", "gfx1100", "gfx1201", "gfx942",
    "gfx950", "gfx90a", "gfx1030",
];

pub(crate) fn compilers<'a>(cpus: impl IntoIterator<Item = &'a str>) -> Vec<Compiler> {
    cpus.into_iter()
        .map(|cpu| Compiler::new().cpu(cpu))
        .collect()
}

pub(crate) fn at_level(
    compilers: impl IntoIterator<Item = Compiler>,
    opt_level: u8,
) -> Vec<Compiler> {
    let mut options = Options::default();
    options.opt_level = opt_level;
    compilers
        .into_iter()
        .map(|compiler| compiler.options(options.clone()))
        .collect()
}

pub(crate) fn read(text: &str) -> Result<Module, String> {
    Source::new("case.ll", text)
        .read()
        .map_err(|error| error.report())
}

pub(crate) fn comparison<'a>(module: &'a Module, text: &'a str) -> Comparison<'a> {
    let mut comparison = Comparison::new(module);
    (comparison.source, comparison.checks_legal_dag) = (text.as_bytes(), true);
    comparison.checks_device = crate::device::has_gpu();
    comparison
}

/// Fails unless every finding is agreement. Tells whether the IR was well defined, where `may_be_undefined`.
pub(crate) fn require_agreement(
    findings: &[Finding],
    may_be_undefined: bool,
) -> Result<bool, String> {
    let is_excused =
        |finding: &Finding| may_be_undefined && finding.verdict == Verdict::Skipped(Obstacle::Ir);
    let agrees = |finding: &Finding| {
        matches!(
            finding.verdict,
            Verdict::Agree | Verdict::Skipped(Obstacle::Device)
        )
    };
    match findings
        .iter()
        .find(|finding| !agrees(finding) && !is_excused(finding))
    {
        Some(Finding {
            function,
            cpu,
            verdict,
            reason,
            ..
        }) => Err(format!("@{function} on {cpu}: {verdict}: {reason}")),
        None => Ok(!findings.iter().any(is_excused)),
    }
}

/// The `run` directive for a launch.
pub(crate) fn directive(launch: &Launch) -> String {
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let mut text = format!("; run: {} {}", launch.kernel, launch.block[0]);
    for (index, argument) in launch.arguments.iter().enumerate() {
        let alias = launch.aliases.iter().find(|&&(alias, _)| alias == index);
        match argument {
            _ if let Some((_, original)) = alias => write!(text, " ={original}"),
            Argument::Buffer(bytes) if bytes.iter().all(|&byte| byte == 0xee) => {
                write!(text, " [{}]", bytes.len())
            }
            Argument::Buffer(bytes) => write!(text, " [bytes: {}]", hex(bytes)),
            Argument::Bytes(bytes) => write!(text, " bytes:{}", hex(bytes)),
            other => unreachable!("the generator does not pass {other}"),
        }
        .expect("a string grows");
    }
    text
}

/// Reads `KERNEL THREADS ARG...`.
fn read_launch(kernel: &str, text: &str) -> Result<Launch, String> {
    let (threads, text) = text.split_once(' ').unwrap_or((text, ""));
    let threads = threads
        .parse()
        .map_err(|_| format!("`{threads}` is no number of threads"))?;
    let mut launch = Launch::new(kernel, [1; 3], [threads, 1, 1], Vec::new());
    for (index, word) in words(text).enumerate() {
        let original = word.strip_prefix('=').and_then(|index| index.parse().ok());
        launch
            .aliases
            .extend(original.map(|original| (index, original)));
        launch
            .arguments
            .push(original.map_or_else(|| argument(word), |_| Ok(Argument::Null))?);
    }
    Ok(launch)
}

/// A buffer is one word, without its closing bracket.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        let rest = Some(text.trim()).filter(|rest| !rest.is_empty())?;
        let end = if rest.starts_with('[') { ']' } else { ' ' };
        (word, text) = rest.split_once(end).unwrap_or((rest, ""));
        Some(word)
    })
}

/// Reads `[SIZE`, `[TYPE: VALUE...`, and the scalar arguments of `warpwave run`.
fn argument(word: &str) -> Result<Argument, String> {
    let Some(inside) = word.strip_prefix('[') else {
        return word.parse();
    };
    let Some((ty, values)) = inside.split_once(':') else {
        let size = inside
            .parse()
            .map_err(|_| format!("`{inside}` is no size"))?;
        return Ok(Argument::Buffer(vec![0xee; size]));
    };
    let element = |value| match format!("{ty}:{value}").parse()? {
        Argument::Scalar(ty, bits) => Ok(bits.to_le_bytes()[..ty.bytes()].to_vec()),
        Argument::Bytes(bytes) => Ok(bytes),
        _ => Err(format!("`{value}` is no element")),
    };
    let elements: Result<Vec<_>, String> = values.split_whitespace().map(element).collect();
    Ok(Argument::Buffer(elements?.concat()))
}

/// Holds what each `print` and `emit` directive shows to the `filecheck` directives after it. Tells whether there was one.
fn check_listings(text: &str, module: &Module) -> Result<bool, String> {
    let mut sections: Vec<(&str, &str, CheckerBuilder)> = Vec::new();
    for line in text.lines().filter(|line| line.starts_with(';')) {
        match (line[1..].trim_start().split_once(": "), sections.last_mut()) {
            (Some((kind @ ("print" | "emit"), cpu)), _) => {
                sections.push((kind, cpu, CheckerBuilder::new()))
            }
            (_, Some((.., checks))) => {
                _ = checks
                    .directive(line)
                    .map_err(|error| format!("{line}: {error}"))?
            }
            (Some(("check" | "not", _)), None) => {
                return Err(format!("{line}: no `print` or `emit` comes before it"));
            }
            _ => {}
        }
    }
    for (kind, cpus, checks) in &mut sections {
        let checker = checks.finish();
        if checker.is_empty() {
            return Err(format!("`{kind}: {cpus}` has no checks"));
        }
        for compiler in compilers(cpus.split(' ')) {
            let prepared = compiler
                .prepare(module.clone())
                .map_err(|error| error.report())?;
            let listing = match *kind {
                "print" => prepared.module().to_string(),
                _ => {
                    String::from_utf8_lossy(&prepared.emit().map_err(|error| error.report())?.bytes)
                        .into_owned()
                }
            };
            let (holds, explanation) = checker
                .explain(&listing, NO_VARIABLES)
                .map_err(|error| error.to_string())?;
            if !holds {
                return Err(format!(
                    "for {}:\n{explanation}",
                    prepared.target().processor()
                ));
            }
        }
    }
    Ok(!sections.is_empty())
}

/// Carries out every directive in a module's text.
pub(crate) fn run(text: &str) -> Result<(), String> {
    let module = read(text)?;
    let (comparison, mut chosen, mut launch, mut ran) = (
        comparison(&module, text),
        compilers(CPUS),
        None,
        check_listings(text, &module)?,
    );
    for (name, rest) in text
        .lines()
        .filter_map(|line| line.strip_prefix("; ")?.split_once(": "))
    {
        match (name, rest.split_once(' ')) {
            ("cpus", _) => chosen = compilers(rest.split(' ')),
            ("optimize", _) => {
                chosen = at_level(
                    chosen,
                    rest.parse().map_err(|_| format!("`{rest}` is no level"))?,
                )
            }
            ("random", _) => {
                let runs = rest
                    .parse()
                    .map_err(|_| format!("`{rest}` is no number of runs"))?;
                ran = require_agreement(
                    &comparison
                        .on_random_launches(&chosen, &[], runs, 1)
                        .map_err(|error| error.to_string())?,
                    false,
                )?;
            }
            ("run", Some((kernel, rest))) => {
                let launch = launch.insert(read_launch(kernel, rest)?);
                ran = require_agreement(
                    &comparison
                        .on_launch(&chosen, launch)
                        .map_err(|fault| fault.to_string())?,
                    false,
                )?;
            }
            ("expect", Some((index, buffer))) => {
                let launch = launch.as_ref().ok_or("`expect` comes before any `run`")?;
                let index: usize = index
                    .parse()
                    .map_err(|_| format!("`{index}` is no argument's number"))?;
                let options = warpwave_sim::Options::NVPTX;
                let mut outputs = warpwave_sim::ir::run(opaque::open(&module), launch, options)
                    .map_err(|fault| fault.to_string())?;
                let found = outputs.buffers.swap_remove(index).map(Argument::Buffer);
                if found != words(buffer).next().map(argument).transpose()? {
                    return Err(format!(
                        "argument {index} is not {buffer}, but {found:02x?}"
                    ));
                }
            }
            _ => {}
        }
    }
    if ran {
        Ok(())
    } else {
        Err("the file has no `run`, `random`, `print` or `emit` directive".to_owned())
    }
}
