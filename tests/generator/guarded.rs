//! Kernels that make promises under a guard, and compute the same values elsewhere without them.
//!
//! A flag, a range or an assumption is true only where its guard holds. A pass that moves it out, or lets the promising
//! instruction stand for the plain one, then folds a later use wrongly.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, fill, themed_programs};

const THREADS: u32 = 16;
const INPUTS: usize = 3;
/// Each thread's words of output, which are added to in turn.
const OUTPUTS: u64 = 8;

/// A guard, and a computation whose promises, in `<` and `>`, hold if the guard does. `X` and `Y` are two inputs, and
/// `P` points to a copy of `X`.
#[rustfmt::skip]
const PROMISES: &[(&str, &str)] = &[
    (BOTH_SMALL, "add <nuw nsw> i32 X, Y"),
    (BOTH_SMALL, "sub <nsw> i32 X, Y"),
    (BOTH_SMALL, "mul <nuw nsw> i32 X, Y"),
    (BOTH_SMALL, "icmp <samesign> ult i32 X, Y; zext i1 $ to i32"),
    (SMALL, "add <nuw nsw> i32 X, 5"),
    (SMALL, "add <nsw> i32 X, -5"),
    (SMALL, "shl <nuw nsw> i32 X, 3"),
    (SMALL, "or <disjoint> i32 X, 16"),
    (SMALL, "trunc <nuw nsw> i32 X to i8; sext i8 $ to i32"),
    (SMALL, "zext <nneg> i32 X to i64; mul i64 $, 3; lshr i64 $, 20; trunc i64 $ to i32"),
    (SMALL, "uitofp <nneg> i32 X to float; bitcast float $ to i32"),
    (SMALL, "call i32 @llvm.abs.i32(i32 X, i1 <true>false)"),
    (SMALL, "load i32, ptr P<, !range !{i32 0, i32 16}>"),
    (SMALL, "load i32, ptr P<, !range !{i32 0, i32 16}, !noundef !{}>"),
    (SMALL, "call <range(i32 0, 16)> i32 @same(i32 X)"),
    (SMALL, "call i32 @same(i32 <noundef range(i32 0, 16)> X)"),
    (SMALL, "call <range(i32 0, 16)> i32 @llvm.umin.i32(i32 X, i32 Y)"),
    (SMALL, "call <range(i32 0, 16)> i32 @kept(i32 X)"),
    (SMALL, "call i32 @<small_>same(i32 X)"),
    (SMALL, "icmp ult i32 X, 16; call void @llvm.assume(i1 <$>true); add i32 X, 1"),
    ("icmp uge i32 X, Y", "sub <nuw> i32 X, Y"),
    ("icmp ult i32 X, Y", "add <nuw> i32 X, 1"),
    ("icmp slt i32 X, Y", "add <nsw> i32 X, 1"),
    ("icmp sgt i32 X, Y", "add <nsw> i32 X, -1"),
    ("icmp ne i32 X, 0", "call i32 @llvm.ctlz.i32(i32 X, i1 <true>false)"),
    ("icmp ne i32 X, 0", "or i32 X, <0>1; udiv i32 Y, $"),
    ("icmp sgt i32 X, 0", "call i32 @llvm.smax.i32(i32 X, i32 <-9>1); srem i32 Y, $"),
    ("and i32 X, 3; icmp eq i32 $, 0", "ashr <exact> i32 X, 2; shl i32 $, 2"),
    ("srem i32 X, 3; icmp eq i32 $, 0", "sdiv <exact> i32 X, 3"),
    ("bitcast i32 X to float; fcmp ord float $, 0.0", "bitcast i32 X to float; fcmp <nnan> ueq float $, $; zext i1 $ to i32"),
    ("bitcast i32 X to float; fcmp ord float $, 0.0", "bitcast i32 X to float; fmul <nnan> float $, 2.0; fcmp uno float $, $; zext i1 $ to i32"),
];
const SMALL: &str = "icmp ult i32 X, 16";
const BOTH_SMALL: &str = "or i32 X, Y; icmp ult i32 $, 16";

/// Uses of a result `R` that a promise would simplify.
#[rustfmt::skip]
const USES: &[&str] = &[
    "add i32 R, 0",
    "icmp ult i32 R, 128; zext i1 $ to i32",
    "icmp sgt i32 R, X; zext i1 $ to i32",
    "icmp uge i32 R, X; zext i1 $ to i32",
    "sdiv i32 R, 4",
    "lshr i32 R, 3",
    "sext i32 R to i64; mul i64 $, 5; lshr i64 $, 8; trunc i64 $ to i32",
    "zext i32 R to i64; add i64 $, 7; lshr i64 $, 8; trunc i64 $ to i32",
    "call i32 @llvm.smax.i32(i32 R, i32 0)",
];

const HELPERS: &str = "define internal i32 @same(i32 %x) { ret i32 %x }
define internal range(i32 0, 16) i32 @small_same(i32 range(i32 0, 16) %x) { ret i32 %x }
define internal i32 @kept(i32 %x) noinline nounwind willreturn memory(none) { ret i32 %x }";

pub(crate) fn guarded_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(write)
}

fn write(script: &mut Script, parts: &[u64]) -> Launch {
    let mut word = || match script.dice.below(4) {
        0 => script.dice.pick(&[
            -1,
            -4,
            16,
            200,
            i32::MAX,
            i32::MAX - 2,
            i32::MIN,
            i32::MIN + 1,
        ]),
        1 => script.dice.bits() as i32,
        _ => script.dice.below(16) as i32,
    };
    let input: Vec<u8> = (0..THREADS as usize * INPUTS)
        .flat_map(|_| word().to_le_bytes())
        .collect();
    script.line(HELPERS);
    let noalias = script.dice.pick(&["", "noalias"]);
    script.kernel(&format!("ptr %input, ptr %copy, ptr {noalias} %output"));
    for index in 0..INPUTS {
        for array in ["input", "copy"] {
            script.line(format_args!(
                "  %{array}{index} = getelementptr inbounds [{INPUTS} x i32], ptr %{array}, i32 %thread, i32 {index}"
            ));
        }
        script.line(format_args!("  %x{index} = load i32, ptr %input{index}"));
    }
    script.parts(parts, part);
    let output = vec![0; THREADS as usize * OUTPUTS as usize * 4];
    let arguments = [input.clone(), input, output].map(Argument::Buffer);
    Launch::new("kernel", [1; 3], [THREADS, 1, 1], arguments.into())
}

/// One promise in several places, each time made or not.
fn part(script: &mut Script) {
    let (guard, computation) = script.dice.pick(PROMISES);
    let [x, y] = [(); 2].map(|()| script.dice.below(INPUTS as u64));
    let [x, y, copy] = [format!("%x{x}"), format!("%x{y}"), format!("%copy{x}")];
    let fill = |steps| fill(steps, &[('X', &x), ('Y', &y), ('P', &copy)]);
    let (guard, computation) = (fill(guard), fill(computation));
    let uses = [(); 2].map(|()| fill(script.dice.pick(USES)));
    let compute = |script: &mut Script, promises: bool| {
        let result = script.chain(&wording(&computation, promises));
        let steps = script.choose(&uses).replace('R', &result);
        script.chain(&steps)
    };
    // These would be undefined without their guard, and not just poison.
    let may_go_first = !["noundef", "assume", "udiv", "srem"]
        .iter()
        .any(|word| computation.contains(word));
    let place = |script: &mut Script| {
        // The compiler cannot see through this one.
        let hidden = format!(
            "{guard}; zext i1 $ to i32; call i32 @llvm.bitreverse.i32(i32 $); icmp ugt i32 $, 9"
        );
        let guard = script.choose(&[guard.clone(), hidden]);
        let holds = script.chain(&guard);
        let result = match script.dice.below(6) {
            0 | 1 => compute(script, false),
            2 => script.fork(&holds, "i32", compute),
            3 if may_go_first => {
                let promised = compute(script, true);
                script.name(format_args!("select i1 {holds}, i32 {promised}, i32 7"))
            }
            4 => {
                let trips = script.name(format_args!("select i1 {holds}, i32 3, i32 0"));
                script.repeat(&trips, |script, _| {
                    let result = compute(script, true);
                    record(script, &result);
                })
            }
            _ => script.fork(&holds, "i32", |script, holds| {
                if holds {
                    compute(script, true)
                } else {
                    "7".into()
                }
            }),
        };
        record(script, &result);
    };
    for _ in 0..2 + script.dice.below(2) {
        if script.dice.one_in(4) {
            let trips = script.name("and i32 %thread, 3");
            script.repeat(&trips, |script, _| place(script));
        } else {
            place(script);
        }
    }
}

/// Keeps or drops what is in `<` and `>`. A word or number right after it is what takes its place.
fn wording(computation: &str, promises: bool) -> String {
    let Some((before, rest)) = computation.split_once('<') else {
        return computation.into();
    };
    let (promise, after) = rest.split_once('>').expect("a promise is closed");
    match promises {
        true if promise.ends_with('_') => format!("{before}{promise}{after}"),
        true => format!(
            "{before}{promise}{}",
            after.trim_start_matches(char::is_alphanumeric)
        ),
        false => format!("{before}{after}"),
    }
}

fn record(script: &mut Script, word: &str) {
    let index = script.dice.below(OUTPUTS);
    let place = script.name(format_args!(
        "getelementptr inbounds [{OUTPUTS} x i32], ptr %output, i32 %thread, i32 {index}"
    ));
    script.chain(&format!(
        "load i32, ptr {place}; mul i32 $, 31; add i32 $, {word}; store i32 $, ptr {place}"
    ));
}
