//! Kernels whose threads hand each other words: through memory between barriers, and through shuffles and votes.
//!
//! Every barrier is in control flow that the block shares. Between them the threads diverge, so values that look
//! uniform, loads that look unchanged and calls that look repeated are all put to the test.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, fill, themed_programs};

const THREADS: usize = 64;
const DEEPEST: u32 = 2;

/// `INLINING` becomes `noinline` or nothing, and `SWAP` the vendor's.
const HELPERS: &[&str] = &[
    "void @wait() convergent INLINING {
  call void @llvm.nvvm.barrier0()
  ret void",
    "void @publish(ptr %own, i32 %x) convergent INLINING {
  call void @llvm.nvvm.barrier0()
  store i32 %x, ptr %own
  call void @llvm.nvvm.barrier0()
  ret void",
    "i32 @swap(i32 %x) convergent INLINING {
  %y = SWAP
  ret i32 %y",
];

/// What all threads do together. `A` is an array, `O` the thread's own element of it, `E` any element, `W` the thread's
/// word, `U` one that is the same in all, `C` a condition, and `S` a barrier.
#[rustfmt::skip]
const TOGETHER: &[&str] = &[
    "S; store i32 W, ptr O; S; load i32, ptr E",
    "S; store i32 W, ptr O; S; load i32, ptr A",
    "load i32, ptr E; S; store i32 $, ptr O; S; load i32, ptr E",
    "S; atomicrmw add ptr E, i32 W monotonic; S; load i32, ptr A",
    "call void @publish(ptr O, i32 W); load i32, ptr E",
    "call i32 @swap(i32 W)",
];

struct Vendor {
    /// Of `%x` with a neighbour's.
    swap: &'static str,
    exchanges: &'static [&'static str],
    /// What the threads that take a branch may do among themselves.
    among_some: &'static [&'static str],
}

#[rustfmt::skip]
const NVIDIA: Vendor = Vendor {
    swap: "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)",
    exchanges: &[
        "call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 W, i32 U, i32 31)",
        "call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 W, i32 2, i32 31)",
        "call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 C)",
        "call i1 @llvm.nvvm.vote.any.sync(i32 -1, i1 C); zext i1 $ to i32",
        "zext i1 C to i32; call i32 @llvm.nvvm.barrier0.popc(i32 $)",
    ],
    among_some: ALONE,
};

#[rustfmt::skip]
const AMD: Vendor = Vendor {
    swap: "call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 177, i32 15, i32 15, i1 false)",
    exchanges: &[
        "call i32 @llvm.amdgcn.readfirstlane.i32(i32 W)",
        "and i32 U, 31; call i32 @llvm.amdgcn.readlane.i32(i32 W, i32 $)",
        "and i32 W, 124; call i32 @llvm.amdgcn.ds.bpermute(i32 $, i32 W)",
        "call i64 @llvm.amdgcn.ballot.i64(i1 C); call i64 @llvm.ctpop.i64(i64 $); trunc i64 $ to i32",
        "call i32 @llvm.amdgcn.update.dpp.i32(i32 U, i32 W, i32 273, i32 15, i32 15, i1 false); add i32 $, W",
    ],
    among_some: &[
        "call i32 @llvm.amdgcn.readfirstlane.i32(i32 W)",
        "call i32 @llvm.amdgcn.readfirstlane.i32(i32 %thread)",
        "call i64 @llvm.amdgcn.ballot.i64(i1 true); call i64 @llvm.ctpop.i64(i64 $); trunc i64 $ to i32",
        "call i64 @llvm.amdgcn.ballot.i64(i1 C); trunc i64 $ to i32",
    ],
};

/// What any of them may do.
const ALONE: &[&str] = &[
    "load i32, ptr E",
    "load i32, ptr A",
    "add i32 U, 1",
    "mul i32 U, U",
];

pub(crate) fn warp_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(|script, parts| write(script, parts, &NVIDIA))
}

pub(crate) fn wave_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(|script, parts| {
        script.is_for_amd = true;
        write(script, parts, &AMD)
    })
}

fn write(script: &mut Script, parts: &[u64], vendor: &Vendor) -> Launch {
    script.line(format_args!(
        "@shared = internal addrspace(3) global [{THREADS} x i32] undef"
    ));
    for helper in HELPERS {
        let helper = helper
            .replace("INLINING", script.dice.pick(&["", "noinline"]))
            .replace("SWAP", vendor.swap);
        script.line(format_args!("define internal {helper}\n}}"));
    }
    let noalias = script.dice.pick(&["", "noalias"]);
    script.kernel(&format!("ptr %global, ptr {noalias} %hashes, i32 %uniform"));
    script.line("  %word = alloca i32\n  %shared = addrspacecast ptr addrspace(3) @shared to ptr");
    script.line("  %hash = getelementptr i32, ptr %hashes, i32 %thread");
    script.line("  %first = load i32, ptr %hash\n  store i32 %first, ptr %word");
    script.chain(
        "getelementptr i32, ptr %shared, i32 %thread; store i32 %first, ptr $; call void @wait()",
    );
    let mut buffer =
        || Argument::Buffer((0..4 * THREADS).map(|_| script.dice.bits() as u8).collect());
    let mut arguments = vec![buffer(), buffer()];
    arguments.push(Argument::Bytes(
        (script.dice.bits() as u32).to_le_bytes().into(),
    ));
    script.parts(parts, |script| {
        block(script, vendor, "%uniform", true, 0);
        script.chain("load i32, ptr %word; store i32 $, ptr %hash");
    });
    Launch::new("kernel", [1; 3], [THREADS as u32, 1, 1], arguments)
}

/// Returns a word that is the same in the threads that run it.
fn block(
    script: &mut Script,
    vendor: &Vendor,
    uniform: &str,
    is_together: bool,
    depth: u32,
) -> String {
    let mut uniform = uniform.to_owned();
    for _ in 0..=script.dice.below(3) {
        let word = script.name("load i32, ptr %word");
        let diverges = script.dice.one_in(2);
        let (source, shift) = (
            if diverges { &word } else { &uniform },
            script.dice.below(4),
        );
        let small = script.chain(&format!("lshr i32 {source}, {shift}; and i32 $, 3"));
        let condition = script.name(format_args!("icmp ugt i32 {small}, 1"));
        let stays_together = is_together && !diverges;
        let result = match script.dice.below(6) {
            0 if depth < DEEPEST => script.fork(&condition, "i32", |script, _| {
                block(script, vendor, &uniform, stays_together, depth + 1)
            }),
            1 if depth < DEEPEST => script.repeat(&small, |script, counter| {
                block(script, vendor, counter, stays_together, depth + 1);
            }),
            2 => {
                // Memory changes only between two barriers, so every thread reads the same.
                let array = script.dice.pick(&["%global", "%shared"]);
                uniform = script.name(format_args!("load i32, ptr {array}"));
                uniform.clone()
            }
            _ => {
                let kinds: &[_] = if is_together {
                    &[TOGETHER, vendor.exchanges, vendor.among_some]
                } else {
                    &[ALONE, vendor.among_some]
                };
                let kind = script.dice.pick(kinds);
                let steps = script.dice.pick(kind);
                let chosen = script.name(format_args!("and i32 {uniform}, 1"));
                let chosen = script.chain(&format!(
                    "icmp eq i32 {chosen}, 0; select i1 $, ptr %global, ptr %shared"
                ));
                let array = script.dice.pick(&["%global", "%shared", &chosen]);
                let [own, any] = ["%thread", &small].map(|index| {
                    script.name(format_args!("getelementptr i32, ptr {array}, i32 {index}"))
                });
                let barrier = script
                    .dice
                    .pick(&["call void @llvm.nvvm.barrier0()", "call void @wait()"]);
                let holes = [
                    ('A', array),
                    ('O', &own),
                    ('E', &any),
                    ('W', &word),
                    ('U', &uniform),
                    ('C', &condition),
                    ('S', barrier),
                ];
                script.chain(&fill(steps, &holes))
            }
        };
        script.chain(&format!(
            "load i32, ptr %word; mul i32 $, 31; add i32 $, {result}; store i32 $, ptr %word"
        ));
    }
    uniform
}
