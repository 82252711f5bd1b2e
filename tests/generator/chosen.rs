//! Kernels whose switches and chains of tests only choose values.
//!
//! The threads' subjects are neighbours around the cases, so that each case and each gap is taken. They lie near the ends
//! of their type too, where a test's offset wraps.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, themed_programs};

const THREADS: u32 = 32;
const PREDICATES: &[&str] = &["eq", "eq", "ne", "slt", "sge", "sgt", "ult", "ule", "ugt"];
#[rustfmt::skip]
const RESULTS: &[(&str, u32)] = &[
    ("i1", 1), ("i8", 8), ("i16", 16), ("i32", 32), ("i32", 32), ("i64", 64), ("half", 16), ("float", 32), ("double", 64),
];

pub(crate) fn chosen_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(write)
}

fn write(script: &mut Script, parts: &[u64]) -> Launch {
    script.kernel("ptr %output");
    script.line("  %wide = zext i32 %thread to i64");
    script.line("  %place = getelementptr i64, ptr %output, i32 %thread");
    script.parts(parts, part);
    let output = Argument::Buffer(vec![0; THREADS as usize * 8]);
    Launch::new("kernel", [1; 3], [THREADS, 1, 1], vec![output])
}

/// The number as a type of so many bits spells it.
fn narrowed(number: i64, bits: u32) -> i64 {
    number << (64 - bits) >> (64 - bits)
}

/// A value of any type from an `i64`.
fn from_word(script: &mut Script, word: &str, (ty, bits): (&str, u32)) -> String {
    let cut = if bits == 64 { "bitcast" } else { "trunc" };
    script.chain(&format!(
        "{cut} i64 {word} to i{bits}; bitcast i{bits} $ to {ty}"
    ))
}

fn part(script: &mut Script) {
    let bits = script.dice.pick(&[4, 8, 16, 32, 32, 64]);
    let (ty, anywhere) = (format!("i{bits}"), script.dice.bits() as i64);
    let greatest = i64::MAX >> (64 - bits);
    let first = script
        .dice
        .pick(&[0, 0, 1, -3, greatest - 6, !greatest, anywhere]);
    // Some threads are half the range away. The compiler cannot tell the subject's range.
    let word = script.chain(&format!(
        "load volatile i64, ptr %place; icmp eq i64 $, 1; zext i1 $ to i64; sub i64 %wide, $; add i64 $, {}",
        first.wrapping_sub(6)
    ));
    let word = script.chain(&format!(
        "icmp ugt i32 %thread, 28; select i1 $, i64 {greatest}, i64 0; add i64 $, {word}"
    ));
    let subject = from_word(script, &word, (&ty, bits));
    let case = |index: u64| narrowed(first.wrapping_add(index as i64), bits);
    let arms = 3 + script.dice.below(11) as usize;
    let result @ (result_type, result_bits) = script.dice.pick(RESULTS);
    let values = values(script, arms, result);
    let work = "load i64, ptr %place; xor i64 $, 85; store i64 $, ptr %place";
    let chosen = script.pick_among(result_type, &values, work, |script, labels| {
        if script.dice.one_in(3) {
            return chain_of_tests(script, &ty, &subject, case, labels);
        }
        let (default, labels) = labels.split_last().expect("there are arms");
        let (is_sparse, mut cases) = (script.dice.one_in(3), String::new());
        let shares_arms = script.dice.one_in(3);
        for index in 0..labels.len() as u64 {
            let arm = if shares_arms {
                script.dice.below(2)
            } else {
                index
            };
            let label = &labels[arm as usize];
            if !is_sparse || script.dice.one_in(2) {
                cases += &format!(" {ty} {}, label %{label}", case(index));
            }
        }
        script.line(format_args!(
            "  switch {ty} {subject}, label %{default} [{cases} ]"
        ));
    });
    let widen = if result_bits == 64 { "bitcast" } else { "zext" };
    let word = script.chain(&format!(
        "bitcast {result_type} {chosen} to i{result_bits}; {widen} i{result_bits} $ to i64"
    ));
    script.chain(&format!(
        "load i64, ptr %place; mul i64 $, 31; add i64 $, {word}; store i64 $, ptr %place"
    ));
}

/// On a line, in a few steps from a base, or anything, now and then with one that is no constant.
fn values(script: &mut Script, count: usize, result: (&str, u32)) -> Vec<String> {
    let any = script.dice.bits() as i64;
    let base = script.dice.pick(&[0, 0, 1, -4, i64::MAX - 3, any]);
    let step = script.dice.pick(&[1, 1, -1, 10, 1 << (result.1 / 2), any]);
    let spread = script.dice.pick(&[0, 2, 2, 5, 16, 200]);
    let mut value = |index: usize| {
        let steps = match spread {
            0 => index as u64,
            _ => script.dice.below(spread),
        };
        let word = match script.dice.one_in(40) {
            true => "%wide".into(),
            false => (base.wrapping_add(step.wrapping_mul(steps as i64))).to_string(),
        };
        from_word(script, &word, result)
    };
    (0..count).map(&mut value).collect()
}

fn chain_of_tests(
    script: &mut Script,
    ty: &str,
    subject: &str,
    case: impl Fn(u64) -> i64,
    labels: &[String],
) {
    let (last, labels) = labels.split_last().expect("there are arms");
    for label in labels {
        let predicate = script.dice.pick(PREDICATES);
        let (constant, small) = (case(script.dice.below(12)), script.dice.below(4));
        let test = match script.dice.one_in(3) {
            true => format!("sub {ty} {subject}, {constant}; icmp {predicate} {ty} $, {small}"),
            false => format!("icmp {predicate} {ty} {subject}, {constant}"),
        };
        let holds = script.chain(&test);
        script.leave_if(&holds, label);
    }
    script.line(format_args!("  br label %{last}"));
}
