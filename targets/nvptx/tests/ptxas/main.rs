//! Whatever intrinsic the target accepts, for whatever processor and PTX version, ptxas must accept too.
//!
//! Each of LLVM's NVVM intrinsics is compiled for the earliest version that the target allows, and for the latest.
//! `WARPWAVE_SWEEP=full` takes every processor, leaves out no member of the large families, and has ptxas make code.

mod llvm;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Failed, Trial};
use warpwave_core::target::{Options, Target};
use warpwave_core::{ErrorKind, Result};
use warpwave_nvptx::{Nvptx, PROCESSORS, Processor};

use self::llvm::{Declaration, OPEN_TYPES};

/// The latest version that the table's rows ask for.
const LATEST_PTX: u32 = 90;

/// One processor for each set of instructions.
const QUICK_PROCESSORS: [&str; 14] = [
    "sm_52", "sm_60", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a",
    "sm_103f", "sm_110a", "sm_120a", "sm_121f",
];

/// The quick sweep takes one in [`STRIDE`] of these, and other ones for each processor.
const LARGE_FAMILIES: [&str; 6] = ["mma.", "suld.", "sust.", "tex.", "tld4.", "wmma."];
const STRIDE: usize = 7;

/// The first open type of the overloaded intrinsics whose names start so, by suffix. The second is a pointer.
#[rustfmt::skip]
const OVERLOADS: [(&str, &[&str]); 13] = [
    ("atomic.add.gen.f", &["f32", "f64", "f16", "bf16"]),
    ("atomic.cas", &["i16", "i32", "i64"]),
    ("atomic.", &["i32", "i64"]),
    ("ex2.", &["f32", "f16", "v2f16", "bf16", "v2bf16"]),
    ("fabs", &["f32", "f64", "f16", "v2f16", "bf16", "v2bf16"]),
    ("flo.", &["i32", "i64"]),
    ("fsh", &["i32"]),
    ("ldu.global.f", &["f32", "v2f16"]),
    ("ldu.global.i", &["i8", "i64"]),
    ("prefetch.tensormap", &["p0", "p4", "p101"]),
    ("tensormap.", &["p1", "p3"]),
    ("wmma.", &["p0", "p1", "p3"]),
    ("", &["p0", "p3"]),
];

fn type_with_suffix(suffix: &str) -> String {
    match suffix {
        "f16" => "half".into(),
        "bf16" => "bfloat".into(),
        "f32" => "float".into(),
        "f64" => "double".into(),
        _ if let Some(element) = suffix.strip_prefix("v2") => {
            format!("<2 x {}>", type_with_suffix(element))
        }
        _ if let Some(space) = suffix.strip_prefix('p') => format!("ptr addrspace({space})"),
        _ => suffix.into(),
    }
}

/// A valid value for an argument that must be a constant. With `has_options`, it turns on what it can.
fn constant(name: &str, has_options: bool) -> u32 {
    let starts_with = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
    if starts_with(&["applypriority", "discard", "fence", "setmaxnreg"]) {
        return 128;
    }
    // A group of blocks has at least one.
    if starts_with(&["tcgen05.mma"]) {
        return 1;
    }
    (has_options && !starts_with(&["mma", "st.bulk"])).into()
}

/// A function that calls one intrinsic.
struct Sample {
    name: String,
    ir: String,
}

fn samples(declaration: &Declaration, all: &mut Vec<Sample>) {
    let Declaration {
        name,
        result,
        params,
    } = declaration;
    let types = || params.iter().map(|(ty, _)| ty).chain([result]);
    let [has_first, has_second] = OPEN_TYPES.map(|open| types().any(|ty| ty.contains(open)));
    let overloads = OVERLOADS
        .iter()
        .find(|(stem, _)| has_first && name.starts_with(stem));
    let has_constants = params.iter().any(|&(_, is_constant)| is_constant);
    for suffix in overloads.map_or(&[""][..], |(_, suffixes)| suffixes) {
        for has_options in [false, true]
            .into_iter()
            .take(1 + usize::from(has_constants))
        {
            let (mut own, mut arguments) = (Vec::new(), Vec::new());
            for (index, (ty, is_constant)) in params.iter().enumerate() {
                if *is_constant {
                    arguments.push(format!("{ty} {}", constant(name, has_options)));
                } else {
                    own.push(format!("{ty} %a{index}"));
                    arguments.extend(own.last().cloned());
                }
            }
            let parts = [name.as_str(), *suffix, if has_second { "p0" } else { "" }];
            let name = parts.join(".").trim_end_matches('.').to_owned();
            let (assignment, value) = if result == "void" {
                ("", "")
            } else {
                ("%r =", "%r")
            };
            let ir = format!(
                "define {result} @f{}({}) {{ {assignment} call {result} @llvm.nvvm.{name}({}) ret {result} {value} }}\n",
                all.len(),
                own.join(", "),
                arguments.join(", ")
            );
            let ir = ir
                .replace(OPEN_TYPES[0], &type_with_suffix(suffix))
                .replace(OPEN_TYPES[1], "ptr");
            all.push(Sample { name, ir });
        }
    }
}

fn compile(target: &Nvptx, ir: &str) -> Result<Vec<u8>> {
    let mut module = warpwave_core::read::read(ir.as_bytes())?;
    warpwave_lowering::prepare_module(
        &mut module,
        target,
        &warpwave_lowering::Neutral,
        &Options::default(),
    )?;
    Ok(target
        .emit(
            &warpwave_core::ir::opaque::seal(module),
            &Options::default(),
        )?
        .bytes)
}

fn ptxas() -> Command {
    Command::new(std::env::var("PTXAS").unwrap_or("ptxas".into()))
}

fn sweep(processor: &Processor, samples: &[&Sample], is_full: bool) -> Result<(), Failed> {
    let target = |version| Nvptx::new(None, processor.name, &format!("+ptx{version}")).unwrap();
    let mut targets = BTreeMap::new();
    let mut accepted: BTreeMap<u32, Vec<&Sample>> = BTreeMap::new();
    for &sample in samples {
        let mut version = processor.first_ptx;
        loop {
            let target = targets.entry(version).or_insert_with(|| target(version));
            let Err(error) = compile(target, &sample.ir) else {
                accepted.entry(version).or_default().push(sample);
                break;
            };
            if error.kind() == ErrorKind::Internal {
                return Err(format!("{}: {error}", sample.name).into());
            }
            let Some((_, needed)) = error.message().split_once("needs +ptx") else {
                break;
            };
            version = needed[..2].parse()?;
        }
    }
    if accepted.is_empty() {
        return Err("nothing was accepted".into());
    }
    // Some instructions end with a version, and so does the name sm_101.
    let latest = target(LATEST_PTX);
    let earlier = accepted
        .range(..LATEST_PTX)
        .flat_map(|(_, samples)| samples.iter().copied());
    let lasting: Vec<_> = earlier
        .filter(|sample| compile(&latest, &sample.ir).is_ok())
        .collect();
    if !processor.name.starts_with("sm_101") {
        accepted.entry(LATEST_PTX).or_default().extend(lasting);
    }

    let mut complaints = String::new();
    for (version, samples) in accepted {
        let ir: String = samples.iter().map(|sample| &*sample.ir).collect();
        let ptx = String::from_utf8(compile(&target(version), &ir)?)?;
        complaints += &assemble(processor, version, &ptx, is_full)?;
    }
    if complaints.is_empty() {
        Ok(())
    } else {
        Err(complaints.into())
    }
}

/// ptxas's errors, each with its line of PTX.
fn assemble(
    processor: &Processor,
    version: u32,
    ptx: &str,
    makes_code: bool,
) -> Result<String, Failed> {
    let path =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-ptx{version}.ptx", processor.name));
    std::fs::write(&path, ptx)?;
    // ptxas checks each instruction against the `.target`, even one that it no longer makes code for.
    let architecture = match &processor.name[3..] {
        _ if processor.capability < 75 => "75".to_owned(),
        name => name.replace("101", "110"),
    };
    let kind = if makes_code { "sm" } else { "compute" };
    let output = ptxas()
        .args([&format!("-arch={kind}_{architecture}"), "-c", "-O0", "-w"])
        .arg(&path)
        .arg("-o")
        .arg(path.with_extension("o"))
        .output()?;
    if output.status.success() {
        return Ok(String::new());
    }
    let lines: Vec<_> = ptx.lines().collect();
    let explain = |complaint: &str| {
        let (number, cause) = complaint.split_once(", line ")?.1.split_once(';')?;
        Some(format!(
            "{}:{cause}",
            lines.get(number.parse::<usize>().ok()? - 1)?
        ))
    };
    let log = String::from_utf8_lossy(&output.stderr);
    let explained = log
        .lines()
        .filter(|line| !line.contains("; info"))
        .map(|line| {
            format!(
                "+ptx{version} {}\n",
                explain(line).as_deref().unwrap_or(line)
            )
        });
    Ok(format!(
        "ptxas: {}\n{}",
        output.status,
        explained.collect::<String>()
    ))
}

fn main() {
    let is_full = std::env::var("WARPWAVE_SWEEP").is_ok_and(|sweep| sweep == "full");
    let library = llvm::library().filter(|_| ptxas().arg("--version").output().is_ok());
    let is_ignored = library.is_none();
    let all = Arc::new(LazyLock::new(move || {
        let mut all = Vec::new();
        for declaration in
            llvm::nvvm_intrinsics(&library.expect("ptxas and LLVM 22's library are installed"))
        {
            samples(&declaration, &mut all);
        }
        all
    }));
    let processors = PROCESSORS
        .iter()
        .filter(|processor| is_full || QUICK_PROCESSORS.contains(&processor.name));
    let trial = |(turn, processor): (usize, &'static Processor)| {
        let all = Arc::clone(&all);
        let run = move || {
            let is_taken = |&(index, sample): &(usize, &Sample)| {
                let is_one_of_many = LARGE_FAMILIES
                    .iter()
                    .any(|stem| sample.name.starts_with(stem));
                is_full || !is_one_of_many || index % STRIDE == turn % STRIDE
            };
            let taken: Vec<_> = all
                .iter()
                .enumerate()
                .filter(is_taken)
                .map(|(_, sample)| sample)
                .collect();
            sweep(processor, &taken, is_full)
        };
        Trial::test(
            format!("accepted_intrinsics_assemble::{}", processor.name),
            run,
        )
        .with_ignored_flag(is_ignored)
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        processors.enumerate().map(trial).collect(),
    )
    .exit()
}
