//! IR preparation: what it promises of the result, and that the result still means the same to the IR interpreter.

mod expansion;
mod generated;
mod identities;
mod modules;
mod retargeting;

use warpwave::diff::Dice;
use warpwave_amdgpu::Amdgpu;
use warpwave_core::Result;
use warpwave_core::ir::Module;
use warpwave_core::target::{Options, Target};
use warpwave_nvptx::Nvptx;
use warpwave_retarget::{Vendor, VendorDialect};
use warpwave_sim::{Argument, Launch, ir};

const PROCESSORS: [&str; 2] = ["sm_70", "gfx1100"];

fn read(text: &str) -> Module {
    warpwave_core::read::read(text.as_bytes())
        .unwrap_or_else(|error| panic!("{}\n{text}", error.in_source("test", text.as_bytes())))
}

fn prepare(text: &str, cpu: &str) -> Result<Module> {
    let (target, vendor): (Box<dyn Target>, _) = if cpu.starts_with("sm_") {
        (Box::new(Nvptx::new(None, cpu, "")?), Vendor::Nvidia)
    } else {
        (Box::new(Amdgpu::new(None, cpu, "")?), Vendor::Amd)
    };
    let (mut module, mut options) = (read(text), Options::default());
    options.verify = true;
    let dialect = VendorDialect::new(&module, Some(vendor), cpu);
    warpwave_lowering::prepare_module(&mut module, &*target, &dialect, &options)?;
    Ok(module)
}

/// The prepared text of the function `@k`.
fn prepared(text: &str, cpu: &str) -> String {
    let module = prepare(text, cpu).unwrap();
    module
        .display_function(&module.functions[module.function_named("k").unwrap()])
        .to_string()
}

/// Runs the kernel `@k` with one buffer before and after preparation, and returns the prepared text.
#[track_caller]
fn assert_preserved(text: &str, threads: u32, buffer: Vec<u8>) -> String {
    let launch = Launch::new("k", [1; 3], [threads, 1, 1], vec![Argument::Buffer(buffer)]);
    let options = warpwave_sim::Options::NVPTX;
    let expected =
        ir::run(&read(text), &launch, options).unwrap_or_else(|fault| panic!("{fault}\n{text}"));
    let results = PROCESSORS.map(|cpu| {
        let module = prepare(text, cpu).unwrap_or_else(|error| panic!("{cpu}: {error}\n{text}"));
        let found = ir::run(&module, &launch, options)
            .unwrap_or_else(|fault| panic!("{cpu}: {fault}\n{text}\n{module}"));
        let [expected, found] =
            [&expected, &found].map(|outputs| outputs.buffers[0].as_deref().unwrap());
        if let Some(at) = expected
            .iter()
            .zip(found)
            .position(|(expected, found)| expected != found)
        {
            let around = at & !15..((at | 15) + 1).min(found.len());
            panic!(
                "{cpu}: byte {at} differs: {:x?}, not {:x?}\n{text}\n{module}",
                &found[around.clone()],
                &expected[around]
            );
        }
        module
            .display_function(&module.functions[module.function_named("k").unwrap()])
            .to_string()
    });
    results.concat()
}

/// A kernel in which `%own` points to the thread's own `bytes` of the buffer `%p`, and `%t` is its number.
fn kernel(bytes: usize, body: &str) -> String {
    format!(
        "define ptx_kernel void @k(ptr %p) {{\nentry:\n%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n\
         %own = getelementptr [{bytes} x i8], ptr %p, i32 %t\n{body}\nret void\n}}\n"
    )
}

fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut dice = Dice::new(seed);
    (0..count).map(|_| dice.bits() as u8).collect()
}

/// Numbers of `size` bytes with long runs of equal bits, which meet the edge cases of integers and of floats.
fn edgy_numbers(seed: u64, size: usize, count: usize) -> Vec<u8> {
    let (mut dice, mut bytes) = (Dice::new(seed), vec![0; size * count]);
    for number in bytes.chunks_mut(size) {
        let mut bit = dice.one_in(2);
        let run = dice.pick(&[2, 3, size, 2 * size, 4 * size, 8 * size]);
        for place in 0..8 * size {
            bit ^= dice.one_in(run as u64);
            number[place / 8] |= u8::from(bit) << (place % 8);
        }
    }
    bytes
}
