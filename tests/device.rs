//! The PTX simulator against a GPU, one instruction at a time. These tests exist only where `WARPWAVE_DEVICE` is set.

use std::fmt::Write;

use libtest_mimic::{Failed, Trial};
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave_core::ValueType;
use warpwave_sim::float::Format;

const BLOCK: usize = 256;
const THREADS: usize = 32 * BLOCK;
const MOST_OPERANDS: usize = 5;

/// An instruction with choices of modifiers, then the types of its result and its sources. `T` is the last type in the
/// name, `D` the one before, and `W` twice as wide as `T`. Combinations that the driver refuses are left out.
const INSTRUCTIONS: &[&str] = &[
    "(add|sub|min|max|div|rem).(u16|s16|u32|s32|u64|s64|u16x2|s16x2) T T T",
    "(add.sat|sub.sat|min.relu|max.relu).(s32|s16x2) T T T",
    "(mul|mul24).(lo|hi).(u16|s16|u32|s32|u64|s64) T T T",
    "(mad|mad24).(lo|hi|hi.sat).(u16|s16|u32|s32|u64|s64) T T T T",
    "mul.wide.(u16|s16|u32|s32) W T T",
    "mad.wide.(u16|s16|u32|s32) W T T W",
    "sad.(u16|s16|u32|s32|u64|s64) T T T T",
    "(abs|neg).(s16|s32|s64) T T",
    "(dp4a|dp2a.lo|dp2a.hi).(u32|s32).(u32|s32) b32 b32 b32 b32",
    "(not|cnot|brev).(b16|b32|b64) T T",
    "(shl|shr).(b16|b32|b64|u16|s16|u32|s32|u64|s64) T T u32",
    "shf.(l|r).(wrap|clamp).b32 T T T u32",
    "(popc|clz|bfind|bfind.shiftamt).(b32|b64|u32|s32|u64|s64) u32 T",
    "bfe.(u32|s32|u64|s64) T T u8 u8",
    "bfi.(b32|b64) T T T u8 u8",
    "(bmsk|szext).(wrap|clamp).(b32|u32|s32) T T u32",
    "prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) b32 b32 b32 b32",
    // With `.sat`, a shift or an unsigned result overflows on the GPU. The simulator follows the manual.
    "(vadd|vsub|vabsdiff|vmin|vmax)(.u32|.s32).(u32|s32).(u32|s32) b32 b32 b32",
    "(vadd|vsub|vabsdiff|vmin|vmax).s32.(u32|s32).(u32|s32).sat b32 b32 b32",
    "(vadd|vsub|vavrg|vabsdiff|vmin|vmax)(2|4).(u32.u32.u32|s32.s32.s32)(|.sat|.add) b32 b32 b32 b32",
    "(vshl|vshr).(u32|s32).(u32|s32).u32.(clamp|wrap) b32 b32 b32",
    "(add|sub|mul)(.rn|.rz|.rm|.rp)(|.ftz)(|.sat).(f32|f64) T T T",
    "(add|sub|mul).rn(|.ftz)(|.sat).(f16|f16x2|bf16|bf16x2) T T T",
    "fma(.rn|.rz|.rm|.rp)(|.ftz)(|.sat).(f32|f64) T T T T",
    "fma.rn(|.ftz)(|.sat|.relu).(f16|f16x2|bf16|bf16x2) T T T T",
    "div(.rn|.rz|.rm|.rp)(|.ftz).(f32|f64) T T T",
    "(rcp|sqrt)(.rn|.rz|.rm|.rp)(|.ftz).(f32|f64) T T",
    "(abs|neg)(|.ftz).(f16|f16x2|bf16|bf16x2|f32|f64) T T",
    "(min|max)(|.ftz)(|.NaN)(|.xorsign.abs).(f16|f16x2|bf16|bf16x2|f32|f64) T T T",
    "copysign.(f32|f64) T T T",
    "testp.(finite|infinite|number|notanumber|normal|subnormal).(f32|f64) pred T",
    "setp.(eq|ne|lt|geu|neu|num|nan)(|.ftz).(f16|bf16|f32|f64) pred T T",
    "set.(lt|neu)(|.ftz).(u16|u32|f16|bf16|f32|f16x2|bf16x2).(s32|f16|bf16|f32|f64|f16x2|bf16x2) D T T",
    "slct(|.ftz).b32.(s32|f32) D D D T",
    "cvt(|.sat).(u8|s8|u16|s16|u32|s32|u64|s64).(u8|s8|u16|s16|u32|s32|u64|s64) D T",
    "cvt.(rni|rzi|rmi|rpi)(|.ftz).(u8|s8|u16|s16|u32|s32|u64|s64).(f16|bf16|f32|f64) D T",
    "cvt.(rn|rz|rm|rp)(|.sat).(f16|bf16|f32|f64).(u8|s8|u16|s16|u32|s32|u64|s64) D T",
    "cvt(|.rn|.rz|.rm|.rp|.rni|.rzi|.rmi|.rpi)(|.ftz)(|.sat).(f16|bf16|f32|f64).(f16|bf16|f32|f64) D T",
    "cvt.(rn|rz|rna)(|.relu)(|.satfinite).(f16|bf16|tf32).f32 D T",
    "cvt.(rn|rz)(|.relu)(|.satfinite).(f16x2|bf16x2) T f32 f32",
    "cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32 b16 T T",
    "cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f16x2 b16 T",
    "cvt.rn(|.relu).f16x2.(e4m3x2|e5m2x2) f16x2 b16",
    "cvt.pack.sat.(u16|s16).s32 b32 T T",
    "cvt.pack.sat.(u8|s8|u4|s4|u2|s2).s32.b32 b32 s32 s32 b32",
    "shfl.sync.(up|down|bfly|idx).b32 T T u32 b32 -1",
    "redux.sync.(add|min|max|and|or|xor).(u32|s32|b32) T T -1",
    "match.(any|all).sync.(b32|b64) b32 T -1",
    "movmatrix.sync.aligned.m8n8.trans.b16 b32 b32",
];

pub(crate) fn has_gpu() -> bool {
    std::env::var_os("WARPWAVE_DEVICE").is_some()
}

pub(crate) fn trials() -> Vec<Trial> {
    let rows = INSTRUCTIONS.iter().enumerate().filter(|_| has_gpu());
    rows.map(|(index, row)| Trial::test(format!("device::{index:02}"), move || compare_row(row)))
        .collect()
}

/// Every way to make the choices in `pattern`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('(') else {
        return vec![pattern.to_owned()];
    };
    let (choices, after) = rest.split_once(')').expect("the choice ends");
    let chosen = |choice| expand(&format!("{before}{choice}{after}"));
    choices.split('|').flat_map(chosen).collect()
}

#[derive(Clone, Copy)]
struct Type {
    element: ValueType,
    lanes: u32,
}

impl Type {
    fn named(name: &str) -> Option<Self> {
        let (element, lanes) = name.strip_suffix("x2").map_or((name, 1), |half| (half, 2));
        let element = match element {
            "pred" => ValueType::int(1),
            "f16" => ValueType::F16,
            "bf16" => ValueType::BF16,
            "f32" | "tf32" => ValueType::F32,
            "f64" => ValueType::F64,
            _ => {
                let bits = element.strip_prefix(['u', 's', 'b'])?.parse().ok()?;
                ValueType::int(bits)
            }
        };
        Some(Self { element, lanes })
    }

    fn bits(self) -> u32 {
        self.element.bits() * self.lanes
    }

    fn random(self, dice: &mut Dice) -> u64 {
        let bytes = (0..self.lanes).flat_map(|_| dice.value(self.element));
        let bytes: Vec<_> = bytes.collect();
        bytes
            .iter()
            .rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// Any NaN is as good as another.
    fn is_same(self, left: u64, right: u64) -> bool {
        let width = self.element.bits();
        (0..self.lanes).all(|lane| {
            let [left, right] =
                [left, right].map(|word| word >> (lane * width) & u64::MAX >> (64 - width));
            left == right
                || Format::of(self.element)
                    .is_some_and(|format| format.is_nan(left) && format.is_nan(right))
        })
    }
}

/// The type of each operand, or `None` for a constant.
fn operand_types(name: &str, operands: &[&str]) -> Vec<Option<Type>> {
    let named: Vec<_> = name.rsplit('.').filter_map(Type::named).collect();
    let resolve = |&operand: &&str| match operand {
        "T" => Some(named[0]),
        "D" => Some(named[1]),
        "W" => Type::named(&format!("b{}", 2 * named[0].bits())),
        _ => Type::named(operand),
    };
    operands.iter().map(resolve).collect()
}

/// Each thread has a word for each operand, and stores the result in the first.
fn kernel(name: &str, operands: &[&str], types: &[Option<Type>]) -> String {
    let (mut loads, mut registers) = (String::new(), Vec::new());
    let register_bits = |ty: Type| if ty.bits() == 8 { 32 } else { ty.bits() };
    for (index, (operand, ty)) in operands.iter().zip(types).enumerate() {
        registers.push(ty.map_or_else(|| operand.to_string(), |_| format!("%x{index}")));
        match ty.map(register_bits) {
            None => Ok(()),
            Some(1) => writeln!(loads, ".reg .pred %x{index};"),
            Some(bits) => writeln!(
                loads,
                ".reg .b{bits} %x{index}; ld.global.b{bits} %x{index}, [%slot + {}];",
                8 * index
            ),
        }
        .expect("a string grows");
    }
    let store = match types[0].map_or(1, register_bits) {
        1 => "selp.b32 %i, 1, 0, %x0; st.global.b32 [%slot], %i;".to_owned(),
        bits => format!("st.global.b{bits} [%slot], %x0;"),
    };
    // A conversion to a pair names its sources' type last.
    let suffix = if name.starts_with("cvt") && operands[1] == "f32" {
        ".f32"
    } else {
        ""
    };
    format!(
        ".version 8.7\n.target sm_90\n.address_size 64
        .visible .entry test(.param .u64 words) {{
            .reg .b32 %i, %j; .reg .b64 %slot;
            mov.u32 %i, %tid.x; mov.u32 %j, %ctaid.x; mad.lo.u32 %i, %j, {BLOCK}, %i;
            ld.param.u64 %slot, [words]; mad.wide.u32 %slot, %i, {}, %slot;
            {loads}{name}{suffix} {};
            {store}
        }}",
        8 * MOST_OPERANDS,
        registers.join(", "),
    )
}

/// What is wrong with one instruction. The outer `None` says that the driver refuses it.
fn compare(name: &str, operands: &[&str]) -> Option<Result<(), String>> {
    let (types, mut dice) = (operand_types(name, operands), Dice::new(1));
    let mut inputs = vec![[0; MOST_OPERANDS]; THREADS];
    for words in &mut inputs {
        for (word, ty) in words.iter_mut().zip(&types).skip(1) {
            *word = ty.map_or(0, |ty| ty.random(&mut dice));
        }
    }
    let bytes = inputs
        .as_flattened()
        .iter()
        .flat_map(|word| word.to_le_bytes());
    let (grid, block) = ([(THREADS / BLOCK) as u32, 1, 1], [BLOCK as u32, 1, 1]);
    let launch = Launch::new("test", grid, block, vec![Argument::Buffer(bytes.collect())]);
    let text = kernel(name, operands, &types);
    let results = |device| {
        let mut options = RunOptions::default();
        options.device = device;
        let outputs =
            run(text.as_bytes(), &options, &launch).map_err(|error| format!("{name}: {error}"))?;
        let words = outputs.buffers[0]
            .iter()
            .flat_map(|bytes| bytes.as_chunks().0);
        Ok::<Vec<_>, String>(
            words
                .step_by(MOST_OPERANDS)
                .copied()
                .map(u64::from_le_bytes)
                .collect(),
        )
    };
    let real = match results(true) {
        Err(error) if error.contains("CUDA_ERROR_INVALID_PTX") => return None,
        real => real,
    };
    let result_type = types[0].expect("the result is a register");
    Some(real.and_then(|real| {
        let simulated = results(false)?;
        let wrong: Vec<_> = (0..THREADS)
            .filter(|&thread| !result_type.is_same(real[thread], simulated[thread]))
            .collect();
        let describe = |&thread: &usize| {
            let sources = &inputs[thread][1..types.len()];
            format!(
                "{sources:x?} is {:x}, not {:x}",
                real[thread], simulated[thread]
            )
        };
        let examples: Vec<_> = wrong.iter().take(8).map(describe).collect();
        match wrong.len() {
            0 => Ok(()),
            count => Err(format!("{name}: {count} differ: {}", examples.join("; "))),
        }
    }))
}

fn compare_row(row: &str) -> Result<(), Failed> {
    let words: Vec<_> = row.split(' ').collect();
    let outcomes: Vec<_> = expand(words[0])
        .iter()
        .filter_map(|name| compare(name, &words[1..]))
        .collect();
    println!("{} instructions of {row}", outcomes.len());
    if outcomes.is_empty() {
        return Err("the driver takes none of them".into());
    }
    let faults: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults.join("\n").into())
    }
}
