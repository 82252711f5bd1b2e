//! NVIDIA's intrinsics and inline assembly on AMD's processors against its own, in both denormal modes.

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

const WORD: Number = Number {
    name: "i32",
    exponents: &[0, 1, 127, 255],
    ..FLOAT
};
const LONG: Number = Number {
    name: "i64",
    exponents: &[0, 1, 1023, 2047],
    ..DOUBLE
};

impl Number {
    fn pick(self, dice: &mut Dice) -> u64 {
        let all = (1 << self.fraction_bits) - 1;
        let random = dice.bits() & all;
        let fraction = dice.pick(&[0, 1, all, random, random, random >> 4, random & !(all >> 3)]);
        let sign = u64::from(dice.one_in(2)) << (self.bits - 1);
        sign | dice.pick(self.exponents) << self.fraction_bits | fraction
    }
}

#[track_caller]
fn compare(intrinsic: &str, operand: Number, arity: usize, result: &str, slack: u64) {
    compare_calls(
        &format!("@llvm.nvvm.{intrinsic}"),
        operand,
        arity,
        result,
        slack,
    );
}

/// Results may differ by `slack` units in the last place.
#[track_caller]
fn compare_calls(callee: &str, operand: Number, arity: usize, result: &str, slack: u64) {
    let ty = operand.name;
    let load = |index| {
        format!(
            "%p{index} = getelementptr i64, ptr %own, i32 {index}\n%a{index} = load {ty}, ptr %p{index}\n"
        )
    };
    let loads: String = (0..arity).map(load).collect();
    let arguments: Vec<_> = (0..arity).map(|index| format!("{ty} %a{index}")).collect();
    let is_nan = match result {
        "i16" | "i32" | "i64" => "or i1 false, false".to_owned(),
        _ => format!("fcmp uno {result} %r, %r"),
    };
    let ir = |mode| {
        format!(
            r#"target triple = "nvptx64-nvidia-cuda"
           define ptx_kernel void @k(ptr %p) "denormal-fp-math"="{mode}" {{
             %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %own = getelementptr [4 x i64], ptr %p, i32 %t
             {loads}%r = call {result} {callee}({})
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
        )
    };
    let mut dice = Dice::new(1);
    let words = (0..4 * THREADS).map(|index| match index % 4 {
        3 => 0x5555,
        _ => operand.pick(&mut dice),
    });
    let buffer = Argument::Buffer(words.flat_map(u64::to_le_bytes).collect());
    let launch = Launch::new("k", [1; 3], [THREADS, 1, 1], vec![buffer]);
    let results = |cpu: &str, mode| {
        let mut options = RunOptions::default();
        options.cpu = Some(cpu.to_owned());
        let outputs = run(ir(mode).as_bytes(), &options, &launch).unwrap();
        let (words, _) = outputs.buffers[0].as_ref().unwrap().as_chunks();
        words
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect::<Vec<_>>()
    };
    let own = results("sm_90", "ieee");
    for (cpu, mode) in [
        ("gfx1100", "ieee"),
        ("gfx1100", "preserve-sign"),
        ("gfx942", "preserve-sign"),
    ] {
        for (found, expected) in results(cpu, mode).chunks(4).zip(own.chunks(4)) {
            let distance = found[3].abs_diff(expected[3]);
            assert!(
                distance <= slack,
                "{callee}, {cpu}, {mode}: {found:x?}, not {expected:x?}"
            );
        }
    }
}

fn exact_intrinsics_flush_as_their_names_say() {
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
            compare(&format!("{stem}.{mode}.ftz.f"), FLOAT, arity, "float", 0);
        }
        compare(&format!("mul.{mode}.d"), DOUBLE, 2, "double", 0);
        compare(&format!("d2f.{mode}"), DOUBLE, 1, "float", 0);
        compare(&format!("d2f.{mode}.ftz"), DOUBLE, 1, "float", 0);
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
    compare("div.full.ftz", FLOAT, 2, "float", 2);
}

/// Each template with its constraints, the type of its operands and of its result, and the slack.
#[rustfmt::skip]
const TEMPLATES: [(&str, &str, Number, &str, u64); 20] = [
    ("sub.rm.f32 $0, $1, $2;", "=f,f,f", FLOAT, "float", 0),
    ("sub.rz.f64 $0,$1,$2;", "=d,d,d", DOUBLE, "double", 0),
    ("mad.rn.sat.f32 $0, $1, 0f3F000000, $2;", "=f,f,f", FLOAT, "float", 0),
    ("max.NaN.f32 $0, $1, $2; neg.f32 $0, $0;", "=&f,f,f", FLOAT, "float", 0),
    ("rcp.approx.f32 $0, $1;", "=f,f", FLOAT, "float", 2),
    ("tanh.approx.f32 $0, $1;", "=f,f", FLOAT, "float", 1 << 12),
    ("{ .reg .pred p; setp.ltu.f32 p, $1, $2; selp.b32 $0, -3, 0x7fU, p; }", "=r,f,f", FLOAT, "i32", 0),
    ("{cvt.rn.f16.f32 $0, $1;}", "=h,f", FLOAT, "half", 0),
    ("{cvt.f32.f16 $0, $1;}", "=f,h", HALF, "float", 0),
    ("cvt.rn.bf16.f32 $0, $1;", "=h,f", FLOAT, "bfloat", 0),
    ("cvt.rn.bf16.f64 $0, $1;", "=h,d", DOUBLE, "bfloat", 0),
    ("cvt.f32.bf16 $0, $1;", "=f,h", BFLOAT, "float", 0),
    ("{.reg.b32 x, y; .reg.f16 low; mov.b32 x, {$1, $2}; mov.b32 y, {$2, $1}; sub.f16x2 x, x, y; mov.b32 {low, $0}, x;}", "=h,h,h", HALF, "half", 0),
    ("{.reg.b32 x; .reg.b16 low; mov.b32 x, {$1, $2}; fma.rn.bf16x2 x, x, x, x; mov.b32 {low, $0}, x;}", "=h,h,h", BFLOAT, "bfloat", 0),
    ("bfind.shiftamt.u32 $0, $1;", "=r,r", WORD, "i32", 0),
    ("{ .reg .pred p; setp.le.s32 p, $1, $2; selp.u32 $0, $1, $2, p; xor.b32 $0, $0, $2; }", "=&r,r,r", WORD, "i32", 0),
    ("mad.hi.s64 $0, $0, $2, $1;", "=l,0,l", LONG, "i64", 0),
    ("{ .reg .u32 l, h; mad.lo.cc.u32 l, $1, $2, $3; madc.hi.cc.u32 h, $1, $2, $3; addc.u32 l, l, 0; mov.b64 $0, {l,h}; }", "=l,r,r,r", WORD, "i64", 0),
    ("{ .reg .u64 low; sub.cc.u64 low, $1, $2; subc.cc.u64 low, $2, $3; subc.u64 $0, low, $1; }", "=l,l,l,l", LONG, "i64", 0),
    ("{ .reg .u32 l, h; mov.b64 {l, h}, $1; mul.lo.u32 l, l, h; or.b32 $0, l, 1; }", "=r,d", DOUBLE, "i32", 0),
];

fn arithmetic_in_assembly_carries_over() {
    for (template, constraints, operand, result, slack) in TEMPLATES {
        let callee = format!("asm {template:?}, {constraints:?}");
        compare_calls(
            &callee,
            operand,
            constraints.matches(',').count(),
            result,
            slack,
        );
    }
}

pub(super) fn trials() -> Vec<Trial> {
    crate::trials![
        exact_intrinsics_flush_as_their_names_say,
        approximations_keep_subnormal_numbers,
        arithmetic_in_assembly_carries_over,
    ]
}
