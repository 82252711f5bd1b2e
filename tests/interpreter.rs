//! The reference interpreter's faults, scheduling and latitude, and the verdicts of `warpwave diff`.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use warpwave::run::{Argument, FaultKind, Launch, Outputs};
use warpwave_core::ir::{Module, opaque};
use warpwave_sim::{Options, ir};

use crate::case;

pub(crate) fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 5] = [
        ("interpreter::faults", faults),
        ("interpreter::latitude", latitude),
        ("interpreter::reconvergence", reconvergence),
        ("diff::verdicts", verdicts),
        ("diff::wrong_usage", wrong_usage),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    tests.map(trial).into()
}

/// A kernel with `%thread`, whose `%out` holds one word for each thread.
fn kernel(body: &str, threads: u32) -> (Module, Launch) {
    let text = format!(
        "define ptx_kernel void @k(ptr %out) {{\n%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n{body}\nret void }}"
    );
    let buffer = Argument::Buffer(vec![0; 4 * threads as usize]);
    (
        opaque::unseal(case::read(&text).unwrap()),
        Launch::new("k", [1; 3], [threads, 1, 1], vec![buffer]),
    )
}

fn words(values: &[u32]) -> Outputs {
    Outputs {
        buffers: vec![Some(
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        )],
    }
}

fn faults() {
    let branch_on = |value: &str| {
        format!("%v = {value}  %c = icmp eq i32 %v, 0  br i1 %c, label %a, label %a\na:")
    };
    let through_memory = format!(
        "%p = alloca i32  store i32 poison, ptr %p  {}",
        branch_on("load i32, ptr %p")
    );
    let cases = [
        (
            branch_on("add nsw i32 2147483647, 1"),
            Some(FaultKind::UndefinedBehaviour),
        ),
        (branch_on("add nuw i32 2147483647, 1"), None),
        (branch_on("select i1 true, i32 0, i32 poison"), None),
        (through_memory, Some(FaultKind::UndefinedBehaviour)),
        (
            "%v = sdiv i113 1, 0".into(),
            Some(FaultKind::UndefinedBehaviour),
        ),
        (
            "%p = alloca i32  store i64 0, ptr %p, align 4".into(),
            Some(FaultKind::OutOfBounds),
        ),
        (
            "%p = getelementptr i8, ptr %out, i32 2  store i32 0, ptr %p".into(),
            Some(FaultKind::Misaligned),
        ),
        ("call void @llvm.stackrestore.p0(ptr %out)".into(), Some(FaultKind::UndefinedBehaviour)),
        ("%m = call ptr @llvm.stacksave.p0()  %p = alloca i32, i32 %thread  call void @llvm.stackrestore.p0(ptr %m)".into(), None),
        (branch_on(r#"call i32 asm sideeffect "addc.u32 $0, 0, 0;", "=r"()"#), Some(FaultKind::UndefinedBehaviour)),
        ("store i32 %thread, ptr %out".into(), Some(FaultKind::Race)),
        ("store i32 7, ptr %out".into(), None),
        (
            "%v = atomicrmw add ptr %out, i32 %thread monotonic".into(),
            None,
        ),
        (
            "br label %a\na: br label %a\nb:".into(),
            Some(FaultKind::StepLimit),
        ),
    ];
    for (body, expected) in cases {
        let (module, mut launch) = kernel(&body, 2);
        launch.step_limit = 1000;
        assert_eq!(
            ir::reference(&module, &launch, Options::NVPTX)
                .err()
                .map(|fault| fault.kind()),
            expected,
            "{body}"
        );
    }
}

fn latitude() {
    // (1 + 2^-12)^2 - 1 is 0x3a000000 when the product is rounded, and 0x3a000400 when it is not.
    let square = |flags: &str| {
        format!(
            "%p = fmul {flags} float 0x3FF0010000000000, 0x3FF0010000000000  %v = fadd {flags} float %p, -1.0"
        )
    };
    let cases = [
        (square(""), "float", 0x3a00_0000, 0x3a00_0400),
        (square("contract"), "float", 0x3a00_0400, 0x3a00_2000),
        (
            "%v = fdiv float 0.0, 0.0".into(),
            "float",
            0xffff_ffff,
            0x7f80_0000,
        ),
        (
            "%v = fsub nsz float 1.0, 1.0".into(),
            "float",
            0x8000_0000,
            1,
        ),
        (
            "%v = fdiv afn float 1.0, 3.0".into(),
            "float",
            0x3eaa_aaa9,
            0x3eaa_aa00,
        ),
        // cos 1 is 0x3f0a5140, and log2 of the number after 1 is 0x3438aa3a.
        (
            "%v = call float @llvm.cos.f32(float 1.0)".into(),
            "float",
            0x3f0a_5144,
            0x3f0a_5145,
        ),
        (
            "%v = call float @llvm.log2.f32(float 0x3FF0000020000000)".into(),
            "float",
            0x3438_aa37,
            0x3438_aa36,
        ),
        (
            "%f = freeze i8 poison  %v = zext i8 %f to i32".into(),
            "i32",
            0xa5,
            0x100,
        ),
    ];
    for (body, ty, allowed, forbidden) in cases {
        let (module, launch) = kernel(&format!("{body}  store {ty} %v, ptr %out"), 1);
        let reference = ir::reference(&module, &launch, Options::NVPTX).unwrap();
        assert_eq!(
            reference.first_difference(&words(&[allowed])),
            None,
            "{body}"
        );
        assert!(
            reference.first_difference(&words(&[forbidden])).is_some(),
            "{body}"
        );
    }
}

/// Thread `n` goes round `n + 1` times. It sees those that are still in the loop, and after the loop all three.
fn reconvergence() {
    let body = "br label %loop
        loop: %round = phi i32 [ 0, %0 ], [ %next, %loop ]
          %inside = call i32 @llvm.nvvm.activemask()
          %next = add i32 %round, 1
          %again = icmp ult i32 %round, %thread
          br i1 %again, label %loop, label %exit
        exit: %after = call i32 @llvm.nvvm.activemask()
          %high = shl i32 %after, 4
          %both = or i32 %high, %inside
          %slot = getelementptr i32, ptr %out, i32 %thread
          store i32 %both, ptr %slot";
    let (module, launch) = kernel(body, 3);
    assert_eq!(
        ir::run(&module, &launch, Options::NVPTX),
        Ok(words(&[0x77, 0x76, 0x74]))
    );
}

fn diff(name: &str, text: &str, arguments: &str) -> std::process::Output {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(folder.join(name), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpwave"));
    command
        .current_dir(folder)
        .args(["diff", name])
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

/// The interpreter does not check `!invariant.load`, so a true optimisation shows as a difference.
fn verdicts() {
    let text = "
        define i8 @right(i8 %x) { %y = mul i8 %x, 3  ret i8 %y }
        define void @undefined() { unreachable }
        define i32 @lies(ptr %p) {
          %before = load i32, ptr %p, !invariant.load !{}
          %changed = xor i32 %before, 1
          store volatile i32 %changed, ptr %p
          %after = load i32, ptr %p, !invariant.load !{}
          ret i32 %after
        }";
    let output = diff(
        "verdicts.ll",
        text,
        "--cpus sm_90 --random 2 --format json --save verdicts",
    );
    let rows: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    let verdicts: Vec<_> = rows
        .iter()
        .map(|row| row["verdict"].as_str().unwrap())
        .collect();
    assert_eq!(
        (verdicts, output.status.code()),
        (vec!["agree", "skipped", "differ"], Some(1))
    );

    let script = Path::new(env!("CARGO_TARGET_TMPDIR")).join("verdicts/2-sm_90/replay.sh");
    let replay = Command::new("sh")
        .arg(script)
        .env("WARPWAVE", env!("CARGO_BIN_EXE_warpwave"))
        .env("TMPDIR", ".")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&replay.stdout).contains("introduced by"),
        "{replay:?}"
    );
}

fn wrong_usage() {
    for arguments in [
        "--cpus sm_90",
        "--cpus sm_9 --random 1",
        "--cpus sm_90 --random 1 --kernel f",
        "--cpus sm_90 --random 1 --function g",
    ] {
        assert_eq!(
            diff("usage.ll", "define void @f() { ret void }", arguments)
                .status
                .code(),
            Some(2),
            "{arguments}"
        );
    }
}
