//! Kernels with loops that have closed forms, counters close to a wrap, bits in reverse order, and near misses of each.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, fill, themed_programs};

const THREADS: u32 = 16;
const INPUTS: u64 = 3;
const TYPES: &[&str] = &["i8", "i16", "i32", "i64"];

/// What a loop adds to a sum of type `T`, from its counters `I` and `J` and an invariant `X`. The last are not linear.
#[rustfmt::skip]
const TERMS: &[&str] = &[
    "add T I, 0", "add T X, 0", "sub T X, I", "mul T I, X", "mul T X, J; add T $, I", "shl T J, 3; sub T $, 7",
    "mul T I, J", "shl T X, 1; lshr T I, 1", "xor T I, X",
];

/// What a loop does to the word `W`. Each ends at 0 or -1, which fail every test below.
#[rustfmt::skip]
const LOSSES: &[&str] = &[
    "lshr T W, 1", "lshr T W, 2", "ashr T W, 1", "add T W, -1; and T W, $", "add T W, -1; and T $, W",
];
const UNSIGNED_TESTS: &[&str] = &[
    "ne T W, 0",
    "ugt T W, 1",
    "uge T W, 8",
    "ugt T W, 5",
    "ugt T W, 0",
];
const SIGNED_TESTS: &[&str] = &["sgt T W, 0", "sgt T W, 3", "sge T W, 2", "sgt T W, 4"];

pub(crate) fn solved_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(write)
}

fn write(script: &mut Script, parts: &[u64]) -> Launch {
    let mut word = || match script.dice.below(3) {
        0 => script
            .dice
            .pick(&[0, 1, 2, -1, 127, -128, i64::MIN, i64::MAX]),
        _ => script.dice.bits() as i64 >> script.dice.below(64),
    };
    let input = (0..u64::from(THREADS) * INPUTS).flat_map(|_| word().to_le_bytes());
    let input: Vec<u8> = input.collect();
    script.kernel("ptr %input, ptr noalias %output");
    script.line("  %out = getelementptr i64, ptr %output, i32 %thread");
    script.parts(parts, |script| {
        script.dice.pick(&[
            counted,
            indexing,
            indexing,
            losing_bits,
            reversed,
            swapped_bytes,
        ])(script)
    });
    let arguments = [input, vec![0; THREADS as usize * 8]].map(Argument::Buffer);
    Launch::new("kernel", [1; 3], [THREADS, 1, 1], arguments.into())
}

fn input(script: &mut Script, ty: &str) -> String {
    let thread = script.dice.pick(&["%thread", "%thread", "3"]);
    let index = script.dice.below(INPUTS);
    script.chain(&format!(
        "getelementptr [{INPUTS} x i64], ptr %input, i32 {thread}, i32 {index}; load {ty}, ptr $"
    ))
}

fn record(script: &mut Script, ty: &str, value: &str) {
    let cast = if ty == "i64" { "bitcast" } else { "zext" };
    let wide = script.name(format_args!("{cast} {ty} {value} to i64"));
    script.chain(&format!(
        "load i64, ptr %out; mul i64 $, 31; add i64 $, {wide}; store i64 $, ptr %out"
    ));
}

/// A counter that runs to a bound. A byte may also run away from it, or step over it, and wrap.
fn counted(script: &mut Script) {
    let (ty, size) = (
        script.dice.pick(TYPES),
        script.dice.pick(&[1, 1, 2, 3, 4, 7]),
    );
    let step: i64 = size * script.dice.pick(&[1, -1]);
    let may_wrap = ty == "i8" && script.dice.one_in(2);
    let [mut start, mut bound] = [(); 2].map(|()| input(script, ty));
    let predicate = match step {
        _ if may_wrap => script
            .dice
            .pick(&["ult", "slt", "ugt", "sgt", "ule", "sge"]),
        1.. => script.dice.pick(&["ult", "slt", "ule", "sle"]),
        _ => script.dice.pick(&["ugt", "sgt", "uge", "sge"]),
    };
    // An odd step comes to every byte.
    let meets_bound = may_wrap && size % 2 == 1 && predicate.ends_with('t');
    let predicate = if meets_bound && script.dice.one_in(3) {
        "ne"
    } else {
        predicate
    };
    let amid = |script: &mut Script, end: &str| {
        script.chain(&format!("and {ty} {end}, 63; add {ty} $, 24"))
    };
    if !meets_bound {
        bound = amid(script, &bound);
    }
    if !may_wrap {
        start = amid(script, &start);
    }
    let flags = if may_wrap {
        ""
    } else {
        script.dice.pick(&["", "nsw"])
    };
    let offset = script.dice.pick(&[0, step, step, 2, -3]);
    with_passengers(script, ty, &start, |script, i| {
        let next = script.name(format_args!("add {flags} {ty} {i}, {step}"));
        let test = format!("add {flags} {ty} {i}, {offset}; icmp {predicate} {ty} $, {bound}");
        (next, script.chain(&test))
    });
}

/// An unsigned counter that passes the sign bit or ends just below a wrap, and the bytes that it indexes.
fn indexing(script: &mut Script) {
    let (ty, width) = script.dice.pick(&[("i16", 16), ("i32", 32), ("i32", 32)]);
    let base = script
        .dice
        .pick(&[4, (1i64 << (width - 1)) - 40, (1 << width) - 72]);
    let (step, offset) = (
        script.dice.pick(&[1, 1, 2, 4]),
        script.dice.pick(&[0, 0, 1, -1]),
    );
    let [start, bound] = [script.dice.pick(&[0, 4, 15]), 63].map(|mask| {
        let word = input(script, ty);
        script.chain(&format!("and {ty} {word}, {mask}; add {ty} $, {base}"))
    });
    let wide_bound = script.name(format_args!("zext {ty} {bound} to i64"));
    let origin = script.name(format_args!(
        "getelementptr i8, ptr %input, i64 {}",
        8 - base
    ));
    let lane = script.chain(&format!("load {ty}, ptr %input; and {ty} $, 3"));
    let read = |script: &mut Script, i: &str| {
        for _ in 0..2 {
            let near = script.dice.pick(&[0, 1, -1, -4]);
            let byte = script.chain(&format!(
                "add {ty} {i}, {lane}; add {ty} $, {near}; zext {ty} $ to i64; getelementptr i8, ptr {origin}, i64 $; load i8, ptr $"
            ));
            record(script, "i8", &byte);
        }
    };
    let last = if script.dice.one_in(3) {
        let start = script.name(format_args!("zext {ty} {start} to i64"));
        let test = format!("add i64 I, {offset}; icmp ult i64 $, {wide_bound}");
        let last = script.count(
            ("i64", &start),
            &test,
            &format!("add i64 I, {step}"),
            |script, i| {
                let i = script.name(format_args!("trunc i64 {i} to {ty}"));
                read(script, &i);
            },
        );
        script.name(format_args!("trunc i64 {last} to {ty}"))
    } else {
        let test = script.choose(&[
            format!("add {ty} I, {offset}; icmp ult {ty} $, {bound}"),
            format!("add {ty} I, {offset}; icmp ule {ty} $, {bound}"),
            format!("zext {ty} I to i64; icmp slt i64 $, {wide_bound}"),
            format!("zext {ty} I to i64; add i64 $, {offset}; icmp ult i64 $, {wide_bound}"),
        ]);
        script.count((ty, &start), &test, &format!("add {ty} I, {step}"), read)
    };
    record(script, ty, &last);
}

fn losing_bits(script: &mut Script) {
    let (ty, loss) = (script.dice.pick(TYPES), script.dice.pick(LOSSES));
    let is_signed = loss.starts_with("ashr") || script.dice.one_in(3);
    let test = script.dice.pick(if is_signed {
        SIGNED_TESTS
    } else {
        UNSIGNED_TESTS
    });
    let start = input(script, ty);
    with_passengers(script, ty, &start, |script, word| {
        let next = script.chain(&fill(loss, &[('T', ty), ('W', word)]));
        let tested = script.choose(&[word.into(), next.clone()]);
        let goes_on = script.name(format_args!(
            "icmp {}",
            fill(test, &[('T', ty), ('W', &tested)])
        ));
        (next, goes_on)
    });
}

/// A loop whose first phi `steer` takes to its next value and the test. Two counters, a sum and a pointer ride along.
fn with_passengers(
    script: &mut Script,
    steered: &str,
    start: &str,
    steer: impl FnOnce(&mut Script, &str) -> (String, String),
) {
    let ty = script.dice.pick(TYPES);
    let [x, first, second] = [(); 3].map(|()| input(script, ty));
    let (term, op) = (script.dice.pick(TERMS), script.dice.pick(&["add", "sub"]));
    let starts = [
        (steered, start),
        (ty, &first),
        (ty, "5"),
        (ty, &second),
        ("ptr", "%input"),
    ];
    let (phis, next) = script.repeat_while(starts, |script, [own, i, j, sum, pointer]| {
        let term = script.chain(&fill(term, &[('T', ty), ('I', i), ('J', j), ('X', &x)]));
        let (next, goes_on) = steer(script, own);
        let rest = [
            format!("add {ty} {i}, -3"),
            format!("{op} {ty} {j}, {x}"),
            format!("{op} {ty} {sum}, {term}"),
            format!("getelementptr i16, ptr {pointer}, {ty} {x}"),
        ];
        let [i, j, sum, pointer] = rest.map(|step| script.name(step));
        ([next, i, j, sum, pointer], goes_on)
    });
    for (index, &(ty, _)) in starts.iter().enumerate() {
        let value = script.choose(&[phis[index].clone(), next[index].clone()]);
        match ty {
            _ if script.dice.one_in(3) => {}
            "ptr" => {
                let base = script.name("ptrtoint ptr %input to i64");
                let travel =
                    script.chain(&format!("ptrtoint ptr {value} to i64; sub i64 $, {base}"));
                record(script, "i64", &travel);
            }
            _ => record(script, ty, &value),
        }
    }
}

fn reversed(script: &mut Script) {
    let ty = script.dice.pick(TYPES);
    let width: u64 = ty[1..].parse().expect("an integer type");
    let count = 3 + script.dice.below(width - 2);
    let [from, to] = [(); 2].map(|()| script.dice.below(width - count + 1));
    let moves = (0..count).map(|bit| (from + bit, to + count - 1 - bit));
    gather(script, ty, 1, moves);
}

fn swapped_bytes(script: &mut Script) {
    gather(
        script,
        "i64",
        255,
        (0..8).map(|byte| (8 * byte, 56 - 8 * byte)),
    );
}

/// Moves fields from place to place. Now and then one is left out, or taken from another word.
fn gather(script: &mut Script, ty: &str, mask: u64, moves: impl Iterator<Item = (u64, u64)>) {
    let [x, y] = [(); 2].map(|()| input(script, ty));
    let x = script.choose(
        &["add T X, 0", "lshr T X, 2", "and T X, 93", "shl T X, 1"]
            .map(|steps| fill(steps, &[('T', ty), ('X', &x)])),
    );
    let x = script.name(x);
    let all = moves.fold("0".to_string(), |all, (from, to)| {
        let word = match script.dice.below(60) {
            0 => &y,
            1 => return all,
            _ => &x,
        };
        script.chain(&format!(
            "lshr {ty} {word}, {from}; and {ty} $, {mask}; shl {ty} $, {to}; or {ty} {all}, $"
        ))
    });
    record(script, ty, &all);
}
