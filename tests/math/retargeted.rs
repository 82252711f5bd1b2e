//! NVIDIA's intrinsics in a function that flushes subnormal numbers, on AMD's processors against its own.

use libtest_mimic::Trial;
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch, RunOptions, run};

const THREADS: u32 = 1024;

#[derive(Clone, Copy)]
struct Number {
    name: &'static str,
    bits: u32,
    fraction_bits: u32,
    /// The biased exponents that operands take: those that are subnormal, or whose products and quotients may be.
    exponents: &'static [u64],
}

#[rustfmt::skip]
const FLOAT: Number = Number { name: "float", bits: 32, fraction_bits: 23, exponents: &[0, 0, 0, 1, 2, 24, 60, 63, 126, 127, 134, 254, 255] };
#[rustfmt::skip]
const BFLOAT: Number = Number { name: "bfloat", bits: 16, fraction_bits: 7, ..FLOAT };
#[rustfmt::skip]
const DOUBLE: Number = Number { name: "double", bits: 64, fraction_bits: 52, exponents: &[0, 1, 872, 873, 874, 880, 896, 897, 1023, 2047] };
#[rustfmt::skip]
const HALF: Number = Number { name: "half", bits: 16, fraction_bits: 10, exponents: &[0, 0, 1, 7, 15, 31] };

impl Number {
    fn pick(self, dice: &mut Dice) -> u64 {
        let all = (1 << self.fraction_bits) - 1;
        let random = dice.bits() & all;
        let fraction = dice.pick(&[0, 1, all, random, random, random >> 4, random & !(all >> 3)]);
        let sign = u64::from(dice.one_in(2)) << (self.bits - 1);
        sign | dice.pick(self.exponents) << self.fraction_bits | fraction
    }
}

/// Results may differ by `slack` units in the last place.
#[track_caller]
fn compare(name: &str, operand: Number, arity: usize, result: &str, slack: u64) {
    let ty = operand.name;
    let load = |index| {
        format!(
            "%p{index} = getelementptr i64, ptr %own, i32 {index}\n%a{index} = load {ty}, ptr %p{index}\n"
        )
    };
    let loads: String = (0..arity).map(load).collect();
    let arguments: Vec<_> = (0..arity).map(|index| format!("{ty} %a{index}")).collect();
    let is_nan = match result {
        "i32" | "i64" => "or i1 false, false".to_owned(),
        _ => format!("fcmp uno {result} %r, %r"),
    };
    let ir = format!(
        r#"target triple = "nvptx64-nvidia-cuda"
           define ptx_kernel void @k(ptr %p) "denormal-fp-math"="preserve-sign" {{
             %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %own = getelementptr [4 x i64], ptr %p, i32 %t
             {loads}%r = call {result} @llvm.nvvm.{name}({})
             %out = getelementptr i64, ptr %own, i32 3
             %nan = {is_nan}
             br i1 %nan, label %done, label %store
           store:
             store {result} %r, ptr %out
             br label %done
           done:
             ret void
           }}"#,
        arguments.join(", ")
    );
    let mut dice = Dice::new(1);
    let words = (0..4 * THREADS).map(|index| match index % 4 {
        3 => 0x5555,
        _ => operand.pick(&mut dice),
    });
    let buffer = Argument::Buffer(words.flat_map(u64::to_le_bytes).collect());
    let launch = Launch::new("k", [1; 3], [THREADS, 1, 1], vec![buffer]);
    let [own, retargeted @ ..] = ["sm_90", "gfx1100", "gfx942"].map(|cpu| {
        let mut options = RunOptions::default();
        options.cpu = Some(cpu.to_owned());
        let outputs = run(ir.as_bytes(), &options, &launch).unwrap();
        let (words, _) = outputs.buffers[0].as_ref().unwrap().as_chunks();
        words
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect::<Vec<_>>()
    });
    for found in retargeted {
        for (found, expected) in found.chunks(4).zip(own.chunks(4)) {
            let distance = found[3].abs_diff(expected[3]);
            assert!(distance <= slack, "{name}: {found:x?}, not {expected:x?}");
        }
    }
}

fn exact_intrinsics_keep_subnormal_numbers() {
    for mode in ["rn", "rz", "rm", "rp"] {
        for (stem, arity) in [
            ("add", 2),
            ("mul", 2),
            ("div", 2),
            ("rcp", 1),
            ("sqrt", 1),
            ("fma", 3),
        ] {
            compare(&format!("{stem}.{mode}.f"), FLOAT, arity, "float", 0);
        }
        compare(&format!("mul.{mode}.d"), DOUBLE, 2, "double", 0);
        compare(&format!("d2f.{mode}"), DOUBLE, 1, "float", 0);
        compare(&format!("f2i.{mode}"), FLOAT, 1, "i32", 0);
        compare(&format!("f2ll.{mode}"), FLOAT, 1, "i64", 0);
    }
    for (name, arity) in [
        ("floor.f", 1),
        ("ceil.f", 1),
        ("trunc.f", 1),
        ("round.f", 1),
        ("saturate.f", 1),
        ("fmin.f", 2),
        ("fmax.nan.f", 2),
    ] {
        compare(name, FLOAT, arity, "float", 0);
    }
    compare("fma.rn.bf16", BFLOAT, 3, "bfloat", 0);
    compare("fma.rn.f16", HALF, 3, "half", 0);
}

fn approximations_keep_subnormal_numbers() {
    for stem in ["ex2", "lg2", "sqrt", "rsqrt"] {
        compare(&format!("{stem}.approx.f"), FLOAT, 1, "float", 2);
    }
    compare("div.full", FLOAT, 2, "float", 2);
}

pub(super) fn trials() -> Vec<Trial> {
    crate::trials![
        exact_intrinsics_keep_subnormal_numbers,
        approximations_keep_subnormal_numbers,
    ]
}
