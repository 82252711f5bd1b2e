//! The elementary functions against the host's `f64` ones, with OpenCL's bounds.
//!
//! The simulators give the nearest value for an approximate instruction. So the PTX also runs with each such result
//! pushed to either end of its documented error. `WARPWAVE_SAMPLES` sets how many arguments are tried.

use libtest_mimic::{Failed, Trial};
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave::{Compiler, Contraction, FileType, Options};
use warpwave_sim::float::{Format, Rounding};

const BLOCK: usize = 256;

#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    /// For `float`, and for the 16-bit types.
    bounds: [f64; 2],
    reference: fn(f64, f64) -> f64,
}

#[rustfmt::skip]
const FUNCTIONS: [Function; 11] = [
    Function { name: "sin", bounds: [4.0, 2.0], reference: |x, _| x.sin() },
    Function { name: "cos", bounds: [4.0, 2.0], reference: |x, _| x.cos() },
    Function { name: "tan", bounds: [5.0, 2.0], reference: |x, _| x.tan() },
    Function { name: "tanh", bounds: [5.0, 2.0], reference: |x, _| x.tanh() },
    Function { name: "exp", bounds: [3.0, 2.0], reference: |x, _| x.exp() },
    Function { name: "exp2", bounds: [3.0, 2.0], reference: |x, _| x.exp2() },
    Function { name: "exp10", bounds: [3.0, 2.0], reference: |x, _| 10f64.powf(x) },
    Function { name: "log", bounds: [3.0, 2.0], reference: |x, _| x.ln() },
    Function { name: "log2", bounds: [3.0, 2.0], reference: |x, _| x.log2() },
    Function { name: "log10", bounds: [3.0, 2.0], reference: |x, _| x.log10() },
    Function { name: "pow", bounds: [16.0, 4.0], reference: f64::powf },
];

/// Each is tried with both signs, and for `pow` with each other.
#[rustfmt::skip]
const SPECIAL: [f64; 14] = [
    0.0, 1e-45, 1e-38, 0.5, 0.999_999_94, 1.0, 1.000_000_1, 2.0, 3.0, 128.0, 16_777_216.0, 3.4e38, f64::INFINITY, f64::NAN,
];

/// Floats that lie very close to multiples of π/2, and the ends of the exponentials' ranges.
#[rustfmt::skip]
const HARD: [f64; 13] = [
    252.898_208_618_164_06, 505.796_417_236_328_1, 21_999_384_576.0, 43_998_769_152.0, 7.729_178_919_452_902e28,
    1.545_835_783_890_580_4e29, 88.722_83, 88.722_84, -87.336_55, -103.97, 38.531_837, 38.531_84, -45.15,
];

#[derive(Clone, Copy, Debug)]
struct Setting {
    cpu: &'static str,
    /// The type that the arguments are rounded to, and the one that the function is called on.
    formats: [Format; 2],
    flushes: bool,
    contraction: Contraction,
    /// -1, 0 or 1: which end of its error each approximate PTX instruction takes.
    bias: i32,
}

fn settings() -> Vec<Setting> {
    let mut all = Vec::new();
    for (cpu, bias) in [
        ("sm_90", 0),
        ("sm_90", -1),
        ("sm_90", 1),
        ("gfx1100", 0),
        ("gfx942", 0),
    ] {
        let plain = Setting {
            cpu,
            formats: [Format::F32; 2],
            flushes: false,
            contraction: Contraction::ByFlags,
            bias,
        };
        all.extend([
            plain,
            Setting {
                flushes: true,
                contraction: Contraction::Always,
                ..plain
            },
        ]);
        let narrow = [
            [Format::F16; 2],
            [Format::Bf16; 2],
            [Format::F16, Format::F32],
        ];
        all.extend(narrow.map(|formats| Setting { formats, ..plain }));
    }
    all
}

/// Pairs of arguments. Only `pow` reads the second, which mostly keeps its result in range.
fn arguments(function: &Function, format: Format) -> Vec<[f32; 2]> {
    let count =
        std::env::var("WARPWAVE_SAMPLES").map_or(1024, |count| count.parse().expect("a number"));
    let special = || SPECIAL.into_iter().flat_map(|x| [x, -x]);
    let mut pairs: Vec<_> = special().chain(HARD).map(|x| [x, 0.75]).collect();
    if function.name == "pow" {
        pairs.extend(special().flat_map(|x| special().map(move |y| [x, y])));
    }
    let mut dice = Dice::new(1);
    let mut between = |limit: f64| limit * (dice.bits() as i64 as f64 / i64::MAX as f64);
    let round = |value| format.to_f64(format.round_f64(value, Rounding::NearestEven));
    let range = f64::from(format.bias()) + f64::from(format.fraction_bits());
    for index in 0..count {
        let x = round(match index % 4 {
            0 => between(range).exp2().copysign(between(1.0)),
            1 => 1.0 + between(0.5) * between(1.0).powi(4),
            2 => between(4.0),
            _ => between(range),
        });
        let y = between(range) / x.abs().log2();
        pairs.push([x, if x < 0.0 { y.round() } else { y }]);
    }
    pairs.resize(pairs.len().next_multiple_of(BLOCK), [1.0; 2]);
    pairs
        .into_iter()
        .map(|pair| pair.map(|value| round(value) as f32))
        .collect()
}

/// A kernel that replaces the first float of each pair by the function's result.
fn module(function: &Function, setting: Setting) -> String {
    let [source, ty] = setting.formats.map(|format| match format {
        Format::F16 => "half",
        Format::Bf16 => "bfloat",
        _ => "float",
    });
    let cast = |from: &str, value: &str, to: &str| match (from, to) {
        _ if from == to => format!("bitcast {from} {value} to {to}"),
        ("float", _) => format!("fptrunc {from} {value} to {to}"),
        _ => format!("fpext {from} {value} to {to}"),
    };
    let second = if function.name == "pow" {
        format!(", {ty} %y")
    } else {
        String::new()
    };
    format!(
        r#"define ptx_kernel void @k(ptr addrspace(1) %pairs) "denormal-fp-math-f32"="{mode}" {{
             %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
             %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %first = getelementptr [{BLOCK} x [2 x float]], ptr addrspace(1) %pairs, i32 %block, i32 %thread
             %second = getelementptr float, ptr addrspace(1) %first, i32 1
             %given = load float, ptr addrspace(1) %first
             %other = load float, ptr addrspace(1) %second
             %rounded = {}
             %x = {}
             %y = {}
             %result = call {ty} @llvm.{}({ty} %x{second})
             %wide = {}
             store float %wide, ptr addrspace(1) %first
             ret void
           }}"#,
        cast("float", "%given", source),
        cast(source, "%rounded", ty),
        cast("float", "%other", ty),
        function.name,
        cast(ty, "%result", "float"),
        mode = if setting.flushes {
            "preserve-sign"
        } else {
            "ieee"
        },
    )
}

/// Adds the largest error to each approximate instruction's result, unless that is NaN or next to a power of two,
/// where the unit changes.
fn biased(ptx: &str, bias: i32) -> String {
    let mut text = String::new();
    for line in ptx.lines() {
        text += line;
        text.push('\n');
        let [mnemonic, result, ..] = line
            .split([' ', '\t', ','])
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let error = match mnemonic.split_once(".approx") {
            None => continue,
            Some(("ex2", ".f32" | ".ftz.f32")) => format!("add.s32 %off, {result}, {};", 2 * bias),
            Some(("rcp", _)) => format!("add.s32 %off, {result}, {bias};"),
            Some(("lg2", _)) => format!(
                "abs.f32 %off, {result}; max.f32 %off, %off, 1.0; fma.rn.f32 %off, %off, {:e}, {result};",
                f64::from(bias) * 2f64.powi(-22)
            ),
            Some(("tanh", _)) => format!(
                "mul.rn.f32 %off, {result}, {:e};",
                1.0 + f64::from(bias) * 2f64.powi(-11)
            ),
            Some(_) => panic!("{mnemonic} is too coarse"),
        };
        text += &format!(
            "{{ .reg .b32 %off; .reg .pred %inexact; add.s32 %off, {result}, 1;
                and.b32 %off, %off, 0x7fffff; setp.gt.u32 %inexact, %off, 2;
                setp.num.and.f32 %inexact, {result}, {result}, %inexact; {error} @%inexact mov.b32 {result}, %off; }}\n"
        );
    }
    text
}

fn results(function: &Function, setting: Setting, pairs: &[[f32; 2]]) -> Result<Vec<f32>, Failed> {
    let mut options = Options::default();
    (options.verify, options.contraction) = (true, setting.contraction);
    if setting.cpu.starts_with("gfx") {
        options.file_type = FileType::CodeObject;
    }
    let mut code = Compiler::new()
        .cpu(setting.cpu)
        .options(options)
        .compile(&module(function, setting))?;
    if setting.bias != 0 {
        code = biased(std::str::from_utf8(&code)?, setting.bias).into_bytes();
    }
    let buffer = pairs
        .as_flattened()
        .iter()
        .flat_map(|value| value.to_le_bytes());
    let blocks = (pairs.len() / BLOCK) as u32;
    let launch = Launch::new(
        "k",
        [blocks, 1, 1],
        [BLOCK as u32, 1, 1],
        vec![Argument::Buffer(buffer.collect())],
    );
    let mut options = RunOptions::default();
    options.device = crate::device::has_gpu() && setting.cpu == "sm_90" && setting.bias == 0;
    let buffer = run(&code, &options, &launch)?
        .buffers
        .remove(0)
        .ok_or("no buffer")?;
    Ok(buffer
        .as_chunks()
        .0
        .iter()
        .step_by(2)
        .map(|&bytes| f32::from_le_bytes(bytes))
        .collect())
}

/// The error in units in the last place of `exact`. A zero, an infinity or a NaN must be given exactly.
fn error_in_ulps(found: f64, exact: f64, format: Format) -> f64 {
    let limit = 2f64.powi(format.bias() + 1);
    if exact.is_nan() || exact == 0.0 || exact.is_infinite() || found.is_nan() {
        let is_same = found.to_bits() == exact.to_bits() || found.is_nan() && exact.is_nan();
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    let [found, exact] = [found, exact].map(|value| value.clamp(-limit, limit));
    let exponent = (exact.abs().log2().floor() as i32).clamp(1 - format.bias(), format.bias());
    (found - exact).abs() / 2f64.powi(exponent - format.fraction_bits() as i32)
}

fn holds(function: &Function) -> Result<(), Failed> {
    for setting in settings() {
        let [source, format] = setting.formats;
        let pairs = arguments(function, source);
        let bound = function.bounds[usize::from(format != Format::F32)];
        let flush = |value: f64| {
            if setting.flushes && value.abs() < f32::MIN_POSITIVE.into() {
                0f64.copysign(value)
            } else {
                value
            }
        };
        for (pair, found) in pairs.iter().zip(results(function, setting, &pairs)?) {
            let [x, y] = pair.map(f64::from);
            let exact = (function.reference)(x, y);
            let flushed = (function.reference)(flush(x), flush(y));
            let errors = [exact, flush(exact), flushed, flush(flushed)]
                .map(|allowed| error_in_ulps(found.into(), allowed, format));
            if errors.iter().all(|&error| error > bound) {
                return Err(format!(
                    "{pair:?} gives {found:e}, {:.2} units from {exact:e}, with {setting:?}",
                    errors[0]
                )
                .into());
            }
        }
    }
    Ok(())
}

pub(super) fn trials() -> Vec<Trial> {
    let trial = |function: Function| {
        Trial::test(format!("accuracy::{}", function.name), move || {
            holds(&function)
        })
    };
    FUNCTIONS.map(trial).into()
}
