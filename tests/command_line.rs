//! The `warpwave` command, as a user calls it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

const SAMPLE: &str = include_str!("../examples/brighten.ll");

/// A fresh folder with `contents` in `in.ll`.
fn folder(name: &str, contents: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("command_line")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("in.ll"), contents).unwrap();
    folder
}

/// Standard output if the exit status is 0, else standard error.
fn call(folder: &Path, words: &str, status: i32) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_warpwave"))
        .args(words.split(' '))
        .current_dir(folder)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{words}: {errors}");
    if status == 0 {
        String::from_utf8_lossy(&output.stdout).into_owned()
    } else {
        errors.into_owned()
    }
}

fn flags_are_spelled_as_in_llc() {
    let folder = folder("flags", SAMPLE);
    call(&folder, "in.ll -mcpu=sm_90", 0);
    let written = fs::read_to_string(folder.join("in.s")).unwrap();
    assert!(written.contains(".target sm_90"));
    for words in [
        "--mcpu sm_90 -O2",
        "-mcpu sm_90 -march=nvptx64 -j 3",
        "--mcpu=sm_90 -verify-machineinstrs -filetype asm",
        "-mcpu=sm_90 --relocation-model=pic",
    ] {
        assert_eq!(call(&folder, &format!("in.ll {words} -o -"), 0), written);
    }
    call(&folder, "in.ll -mcpu=gfx942 -filetype=hsaco", 0);
    assert!(
        fs::read(folder.join("in.hsaco"))
            .unwrap()
            .starts_with(b"\x7fELF")
    );
}

fn the_later_flag_says_whether_to_fuse() {
    let module = "define float @f(float %x, float %y) {
        %product = fmul float %x, %y
        %sum = fadd float %product, %x
        ret float %sum
    }";
    let folder = folder("fusing", module);
    for (words, fuses) in [
        ("-nvptx-fma-level=1", true),
        ("-fp-contract=fast -nvptx-fma-level=0", false),
        ("-nvptx-fma-level=2 -fp-contract=off", false),
    ] {
        let ptx = call(&folder, &format!("in.ll -mcpu=sm_90 {words} -o -"), 0);
        assert_eq!(ptx.contains("fma.rn"), fuses, "{words}");
    }
}

fn the_module_names_the_target_when_flags_do_not() {
    let folder = folder(
        "module",
        "define void @f() #0 { ret void }\nattributes #0 = { \"target-cpu\"=\"gfx1100\" }",
    );
    assert!(call(&folder, "in.ll -o -", 0).contains("gfx1100"));
    assert!(call(&folder, "in.ll -mcpu=sm_80 -o -", 0).contains(".target sm_80"));
}

fn bad_input_leaves_the_output_alone() {
    let folder = folder("invalid", "define i32 @f() {\n  ret i32 %missing\n}");
    fs::write(folder.join("in.s"), "earlier").unwrap();
    assert!(call(&folder, "in.ll -mcpu=sm_90", 1).starts_with("in.ll:2:11: error: "));
    assert_eq!(fs::read_to_string(folder.join("in.s")).unwrap(), "earlier");
}

fn an_intrinsic_keeps_its_declaration() {
    let folder = folder(
        "byval-intrinsic",
        "declare void @llvm.x(ptr byval(i32))\ndefine void @f(ptr %p) {\n  %q = getelementptr i8, ptr %p, i64 0\n  call void @llvm.x(ptr %q)\n  ret void\n}",
    );
    let error = call(&folder, "in.ll -mcpu=sm_90 -verify-machineinstrs", 1);
    assert!(error.contains("error: unsupported: "), "{error}");
}

fn unsupported_input_says_so() {
    let folder = folder(
        "unsupported",
        "define double @f(double %x) {\n  %y = call double @llvm.pow.f64(double %x, double %x)\n  ret double %y\n}",
    );
    let error = call(&folder, "in.ll -mcpu=sm_90", 1);
    assert!(
        error.starts_with("in.ll:2:3: error: unsupported: ") && error.contains("llvm.pow"),
        "{error}"
    );
}

fn a_mistyped_processor_gets_a_suggestion() {
    assert!(
        call(&folder("mistyped", SAMPLE), "in.ll -mcpu=sm90", 2).contains("did you mean 'sm_90'?")
    );
}

fn threads_do_not_change_the_output() {
    let kernel = &SAMPLE[SAMPLE.find("define").unwrap()..];
    let folder = folder(
        "threads",
        &(0..400)
            .map(|index| kernel.replace("@brighten", &format!("@k{index}")))
            .collect::<String>(),
    );
    assert_eq!(
        call(&folder, "in.ll -mcpu=sm_90 -j 1 -o -", 0),
        call(&folder, "in.ll -mcpu=sm_90 -j 4 -o -", 0)
    );
}

fn targets_are_listed_and_compared() {
    let folder = folder("compare", SAMPLE);
    assert!(call(&folder, "targets", 0).contains("gfx1100"));
    let differences = call(&folder, "actions --cpus sm_50,sm_90 --format tsv", 0);
    assert!(
        differences.contains("operation\tFADD\tv2f16\t-\tExpand\tLegal\n")
            && !differences.contains("\tADD\ti32\t")
    );
    let json: serde_json::Value = call(
        &folder,
        "compare in.ll --cpus sm_90,gfx942 --format json",
        0,
    )
    .parse()
    .unwrap();
    assert_eq!(json[0]["functions"][0]["accesses_by_bits"]["128"], 4);
    assert_eq!(json[1]["functions"][0]["spills"], 0);
    assert!(call(&folder, "completions bash", 0).contains("--mcpu"));
}

/// A loop of three iterations in the first thread, and of more in every other.
const COUNTDOWN: &str = "define ptx_kernel void @k() {
  %slot = alloca i32
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %warp = lshr i32 %thread, 6
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %extra = add i32 %warp, %block
  %count = add i32 %extra, 3
  br label %loop
loop:
  %left = phi i32 [ %count, %0 ], [ %next, %loop ]
  store volatile i32 %left, ptr %slot
  %next = sub i32 %left, 1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %end, label %loop, !llvm.loop !0
end:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!\"llvm.loop.unroll.disable\"}";

fn a_trace_follows_the_first_thread() {
    let folder = folder("trace", COUNTDOWN);
    let trace = |program: &str| -> Vec<(String, String)> {
        let words = format!("run {program} --kernel k --grid 2 --block 128 --trace -");
        let split = |line: &str| {
            line.split_once(' ')
                .map(|(place, text)| (place.into(), text.into()))
        };
        call(&folder, &words, 0).lines().flat_map(split).collect()
    };
    let count = |trace: &[(String, String)], start| {
        trace
            .iter()
            .filter(|(_, text)| text.starts_with(start))
            .count()
    };

    let ptx = call(&folder, "in.ll -mcpu=sm_90 -o -", 0);
    let lines: Vec<_> = ptx.lines().collect();
    let executed = trace("in.ll -mcpu=sm_90");
    assert_eq!(count(&executed, "st."), 3);
    for (place, text) in &executed {
        let line = lines[place.parse::<usize>().unwrap() - 1];
        assert_eq!(
            line.split_whitespace().collect::<Vec<_>>().join(" "),
            format!("{text};")
        );
    }

    call(&folder, "in.ll -mcpu=gfx942 -filetype=obj", 0);
    let executed = trace("in.o");
    assert_eq!(count(&executed, "scratch_store"), 3);
    assert_eq!(executed[0].0, "0");
    assert_eq!(executed.last().unwrap().1, "s_endpgm");
    call(&folder, "run in.ll --kernel k --stage ir --trace -", 2);
}

fn an_output_is_written_in_place_and_is_never_an_input() {
    let folder = folder("in_place", SAMPLE);
    let code = call(&folder, "in.ll -mcpu=sm_90 -o -", 0);
    fs::write(folder.join("out.s"), code.repeat(2)).unwrap();
    let held = fs::File::open(folder.join("out.s")).unwrap();
    call(&folder, "in.ll -mcpu=sm_90 -o out.s", 0);
    assert_eq!(std::io::read_to_string(held).unwrap(), code);

    fs::hard_link(folder.join("in.ll"), folder.join("in.s")).unwrap();
    for words in [
        "in.ll -mcpu=sm_90",
        "in.ll -mcpu=sm_90 -o ./in.ll",
        "dag in.ll -mcpu=sm_90 -o in.s",
        "- --link in.ll -o in.ll",
    ] {
        assert!(call(&folder, words, 2).contains("would replace the input"));
    }
    assert_eq!(fs::read_to_string(folder.join("in.ll")).unwrap(), SAMPLE);
}

/// Each thread writes its number into one byte.
const MARKER: &str = "@tile = addrspace(3) global [40000 x i8] poison
define ptx_kernel void @k(ptr %bytes, bfloat %unused) {
  store volatile i8 0, ptr addrspace(3) @tile
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %place = getelementptr i8, ptr %bytes, i32 %thread
  %number = trunc i32 %thread to i8
  store i8 %number, ptr %place
  ret void
}";

fn an_array_arrives_row_by_row_and_leaves_as_it_came() {
    let folder = folder("arrays", MARKER);
    let description =
        b"{'descr': [('h\xf6he', '<f1')], 'fortran_order': True, 'shape': (2, 1, 3), }\n";
    let file = |data: [u8; 6]| {
        [
            b"\x93NUMPY\x01\x00",
            &[description.len() as u8, 0][..],
            description,
            &data,
        ]
        .concat()
    };
    let given = file([10, 20, 11, 21, 12, 22]);
    fs::write(folder.join("arg0.npy"), &given).unwrap();
    let words = "run in.ll -mcpu=sm_90 --kernel k --block 4 arg0.npy bf16:0";
    call(&folder, &format!("{words} --out result"), 0);
    assert_eq!(
        fs::read(folder.join("result/arg0.npy")).unwrap(),
        file([0, 3, 1, 21, 2, 22])
    );
    assert!(call(&folder, words, 2).contains("--out"));
    assert_eq!(fs::read(folder.join("arg0.npy")).unwrap(), given);
}

fn a_launch_must_fit_the_kernel_and_the_processor() {
    let folder = folder("launches", MARKER);
    for (words, cause) in [
        (
            "run in.ll -mcpu=gfx942 null f16:1",
            "does not fit `bf16 %unused`",
        ),
        (
            "run in.ll -mcpu=sm_90 --stage ir --block 1,1,65 null bf16:1",
            "at most 64",
        ),
        (
            "diff in.ll --cpus sm_90 --grid 1,1,65536 null bf16:1",
            "at most 65535",
        ),
        (
            "run in.ll -mcpu=sm_75 --shared 30000 null bf16:1",
            "70000 bytes of shared memory",
        ),
        (
            "run in.ll -mcpu=gfx1100 --stage legal --shared 70000 null bf16:1",
            "at most 65536",
        ),
        (
            "run in.ll -mcpu=gfx1100 --grid 4294967295 --block 2 null bf16:1",
            "at most 2147483647",
        ),
    ] {
        let error = call(&folder, &format!("{words} --kernel k"), 1);
        assert!(error.contains(cause), "{words}: {error}");
    }
}

fn a_launch_is_sanitized_profiled_and_compared() {
    let matmul = include_str!("../examples/matmul.ll");
    let folder = folder("launch", matmul);
    let header = format!(
        "{:117}\n",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (256,), }"
    );
    let values: Vec<_> = (0..256u16)
        .flat_map(|value| f32::from(value).to_le_bytes())
        .collect();
    fs::write(
        folder.join("m.npy"),
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &values].concat(),
    )
    .unwrap();
    fs::write(
        folder.join("racy.ll"),
        matmul.replacen("  call void @llvm.nvvm.barrier0()", "", 1),
    )
    .unwrap();
    let launch = "--kernel matmul --block 16,16 i32:16 m.npy m.npy m.npy";
    let profile = call(
        &folder,
        &format!("run in.ll -mcpu=sm_90 --sanitize --profile --out result {launch}"),
        0,
    );
    assert!(
        profile
            .lines()
            .any(|row| row.contains("%a_value = load") && row.contains(" 4.0 ")),
        "{profile}"
    );
    let report = call(
        &folder,
        &format!("run racy.ll -mcpu=gfx942 --sanitize --out never {launch}"),
        1,
    );
    assert!(
        report.contains("data race") && !folder.join("never").exists(),
        "{report}"
    );
    let json = call(
        &folder,
        &format!("compare in.ll --cpus sm_90,gfx942 --format json {launch}"),
        0,
    );
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        [0, 1].map(|cpu| json[cpu]["launch"]["total"]["sectors"].as_u64()),
        [Some(96); 2]
    );
    let summary = call(
        &folder,
        &format!("diff racy.ll --cpus sm_90,gfx942 {launch}"),
        0,
    );
    assert!(
        summary.ends_with("0 agree, 0 differ, 2 skipped\n"),
        "{summary}"
    );
}

fn diff_blames_the_compiler_for_no_limit_of_its_own() {
    let module = r#"target triple = "amdgcn-amd-amdhsa"
@table = external addrspace(1) global [0 x i32]
define ptr addrspace(1) @start_of_table() {
  ret ptr addrspace(1) @table
}
define i32 @descend(i32 %depth) {
  %frame = alloca [64 x i32], addrspace(5)
  %index = and i32 %depth, 63
  %cell = getelementptr i32, ptr addrspace(5) %frame, i32 %index
  store volatile i32 %depth, ptr addrspace(5) %cell
  %is_bottom = icmp eq i32 %depth, 0
  br i1 %is_bottom, label %done, label %deeper
deeper:
  %less = sub i32 %depth, 1
  call i32 @descend(i32 %less)
  br label %done
done:
  %kept = load volatile i32, ptr addrspace(5) %cell
  ret i32 %kept
}
define amdgpu_kernel void @deep() {
  call i32 @descend(i32 100)
  ret void
}
"#;
    let folder = folder("limits_of_diff", module);
    let diff = |function| {
        let words = format!("diff in.ll --cpus gfx1100 --random 1 --function {function}");
        call(&folder, &words, 0)
    };
    let table = diff("start_of_table");
    assert!(table.ends_with("1 agree, 0 differ, 0 skipped\n"), "{table}");
    let table = diff("deep");
    assert!(
        table.contains("the simulator: out of bounds: stack overflow"),
        "{table}"
    );
}

fn an_amd_kernel_prints_through_its_buffer() {
    let module = r#"target triple = "amdgcn-amd-amdhsa"
@format = addrspace(4) constant [15 x i8] c"%d: %s %5.2f!\0A\00"
@word = addrspace(4) constant [6 x i8] c"hello\00"
declare i32 @printf(ptr addrspace(4), ...)
declare i32 @llvm.amdgcn.workitem.id.x()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
define ptr addrspace(1) @__printf_alloc(i32 %size) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %slot
  %used = atomicrmw add ptr addrspace(1) %buffer, i32 %size monotonic
  %start = add i32 %used, 8
  %record = getelementptr i8, ptr addrspace(1) %buffer, i32 %start
  ret ptr addrspace(1) %record
}
define amdgpu_kernel void @k() {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %t, ptr addrspace(4) @word, double 1.5)
  ret void
}"#;
    let printed = call(
        &folder("printf", module),
        "run in.ll -mcpu=gfx942 --sanitize --kernel k --block 2",
        0,
    );
    assert_eq!(printed, "0: hello  1.50!\n1: hello  1.50!\n");
}

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        flags_are_spelled_as_in_llc,
        the_later_flag_says_whether_to_fuse,
        a_launch_is_sanitized_profiled_and_compared,
        diff_blames_the_compiler_for_no_limit_of_its_own,
        an_amd_kernel_prints_through_its_buffer,
        the_module_names_the_target_when_flags_do_not,
        bad_input_leaves_the_output_alone,
        unsupported_input_says_so,
        an_intrinsic_keeps_its_declaration,
        a_mistyped_processor_gets_a_suggestion,
        threads_do_not_change_the_output,
        targets_are_listed_and_compared,
        a_trace_follows_the_first_thread,
        an_output_is_written_in_place_and_is_never_an_input,
        an_array_arrives_row_by_row_and_leaves_as_it_came,
        a_launch_must_fit_the_kernel_and_the_processor,
    ]
}
