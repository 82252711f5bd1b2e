//! The sanitizer, the profile and the running of blocks ahead, on both vendors' simulators.

mod blocks;
mod profile;
mod sanitizer;

use libtest_mimic::Trial;
use warpwave::run::{Argument, Launch, RunOptions, Stage};

const CPUS: [&str; 3] = ["sm_90", "gfx1100", "gfx942"];

/// A kernel `@k` around `body`, which has the buffer `%p`, the array `@tile`, the thread `%t`, the block `%b`, the
/// thread's number in a grid of blocks of 128 `%i`, and the addresses `%own` (`p[i]`) and `%cell` (`tile[t]`).
fn kernel(body: &str) -> String {
    let body = body
        .replace("BARRIER", "call void @llvm.nvvm.barrier0()")
        .replace("GLOBAL", "ptr addrspace(1)")
        .replace("SHARED", "ptr addrspace(3)");
    format!(
        r#"target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [8192 x i32] undef, align 16
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @llvm.nvvm.barrier0()
define ptx_kernel void @k(ptr addrspace(1) %p) {{
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %b, 128
  %i = add i32 %first, %t
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %cell = getelementptr i32, ptr addrspace(3) @tile, i32 %t
{body}
  ret void
}}"#
    )
}

/// Blocks of 128 threads on a buffer of zeros.
fn launch(blocks: u32) -> Launch {
    Launch::new(
        "k",
        [blocks, 1, 1],
        [128, 1, 1],
        vec![Argument::Buffer(vec![0; 1 << 16])],
    )
}

fn options(cpu: &str, stage: Stage) -> RunOptions {
    let mut options = RunOptions::default();
    (options.cpu, options.stage) = (Some(cpu.to_owned()), stage);
    options
}

pub(crate) fn trials() -> Vec<Trial> {
    [blocks::trials, profile::trials, sanitizer::trials]
        .into_iter()
        .flat_map(|group| group())
        .collect()
}
