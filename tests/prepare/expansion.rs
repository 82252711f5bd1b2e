//! The operations that become loops.

use crate::{assert_preserved, edgy_numbers, kernel, random_bytes};

const THREADS: usize = 256;

/// Replaces the first of two values of `ty` by the `result` that `body` computes from `%a` and `%b`.
fn check(ty: &str, size: usize, result: &str, body: &str) -> String {
    let body = format!(
        "%second = getelementptr i8, ptr %own, i32 32\n%a = load {ty}, ptr %own\n%b = load {ty}, ptr %second\n{body}\n\
         store {result} %r, ptr %own"
    );
    assert_preserved(
        &kernel(64, &body),
        THREADS as u32,
        edgy_numbers(size as u64, size, 64 / size * THREADS),
    )
}

#[test]
fn divides_wide_integers() {
    for (ty, size) in [("i128", 16), ("i256", 32), ("i72", 16)] {
        for op in ["udiv", "urem", "sdiv", "srem"] {
            let body = format!(
                "%low = add {ty} %b, 1\n%bad = icmp ult {ty} %low, 2\n%d = select i1 %bad, {ty} 3, {ty} %b
                %r = {op} {ty} %a, %d"
            );
            assert!(!check(ty, size, ty, &body).contains(op));
            let by_power = check(
                ty,
                size,
                ty,
                &format!("%r = {op} {ty} %a, 73786976294838206464"),
            );
            assert!(!by_power.contains("br "));
        }
    }
    check(
        "<2 x i128>",
        16,
        "<2 x i128>",
        "%r = srem <2 x i128> %a, <i128 1000003, i128 -7>",
    );
}

#[test]
fn converts_wide_integers() {
    for (float, suffix, size) in [
        ("half", "f16", 2),
        ("bfloat", "bf16", 2),
        ("float", "f32", 4),
        ("double", "f64", 8),
    ] {
        for (integer, integer_size) in [("i128", 16), ("i65", 16), ("i256", 32)] {
            for sign in ["s", "u"] {
                check(
                    integer,
                    integer_size,
                    float,
                    &format!("%r = {sign}itofp {integer} %a to {float}"),
                );
                check(
                    float,
                    size,
                    integer,
                    &format!(
                        "%r = call {integer} @llvm.fpto{sign}i.sat.{integer}.{suffix}({float} %a)"
                    ),
                );
            }
        }
    }
    check(
        "i64",
        8,
        "i128",
        "%x = sitofp i64 %a to double\n%y = fmul double %x, 1048576.5\n%r = fptosi double %y to i128",
    );
}

#[test]
fn computes_exact_remainders() {
    for (ty, size) in [("half", 2), ("float", 4), ("double", 8)] {
        let body = format!(
            "%x = frem {ty} %a, %b\n%nan = fcmp uno {ty} %x, %x\n%r = select i1 %nan, {ty} 7.0, {ty} %x"
        );
        assert!(!check(ty, size, ty, &body).contains("frem"));
    }
}

#[test]
fn raises_to_variable_powers() {
    let body = "%n = srem i32 %a, 12\n%r = call float @llvm.powi.f32.i32(float -2.0, i32 %n)";
    assert!(!check("i32", 4, "float", body).contains("powi"));
}

#[test]
fn copies_moves_and_fills_memory() {
    for length in ["0", "7", "48", "301", "%n"] {
        for align in [1, 2, 16] {
            let calls = [
                format!("memcpy.p0.p0.i32(ptr align {align} %far, ptr align {align} %own"),
                format!("memmove.p0.p0.i32(ptr align {align} %near, ptr align {align} %own"),
                format!("memmove.p0.p0.i32(ptr align {align} %own, ptr align {align} %near"),
                format!("memset.p0.i32(ptr align {align} %near, i8 %byte"),
            ];
            for call in calls {
                let body = format!(
                    "%near = getelementptr i8, ptr %own, i32 {align}\n%far = getelementptr i8, ptr %own, i32 320\n\
                     %byte = load i8, ptr %own\n%n = mul i32 %t, 7\ncall void @llvm.{call}, i32 {length}, i1 false)"
                );
                assert!(
                    !assert_preserved(&kernel(640, &body), 16, random_bytes(1, 640 * 16))
                        .contains("llvm.mem")
                );
            }
        }
    }
}

#[test]
fn copies_large_aggregates_in_memory() {
    let body = "%to = getelementptr i8, ptr %own, i32 8\n%x = load [300 x i16], ptr %own\nstore i64 5, ptr %own\n\
                store [300 x i16] %x, ptr %to";
    assert!(!assert_preserved(&kernel(640, body), 2, random_bytes(2, 1280)).contains("load [300"));
}

#[test]
fn emulates_atomics_on_shared_words() {
    let operations =
        "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
    for (ty, size) in [("i8", 1), ("i16", 2), ("i64", 8)] {
        let frame = |operation: &str| {
            format!(
                "%cell = getelementptr {ty}, ptr %p, i32 %t\n%input = getelementptr {ty}, ptr %cell, i32 32\n\
                 %x = load {ty}, ptr %input\n{operation}\nstore {ty} %old, ptr %input"
            )
        };
        let swap = format!(
            "%pair = cmpxchg ptr %cell, {ty} %x, {ty} 9 acq_rel monotonic\n%ok = extractvalue {{{ty}, i1}} %pair, 1\n\
             %was = extractvalue {{{ty}, i1}} %pair, 0\n%old = select i1 %ok, {ty} 77, {ty} %was"
        );
        let modifications = operations
            .split(' ')
            .map(|op| format!("%old = atomicrmw {op} ptr %cell, {ty} %x monotonic"));
        for operation in modifications.chain([swap]) {
            let buffer = random_bytes(3, 64)
                .into_iter()
                .flat_map(|byte| vec![byte & 0x83; size])
                .collect();
            let text = assert_preserved(&kernel(0, &frame(&operation)), 32, buffer);
            assert!(
                !text
                    .lines()
                    .any(|line| line.contains("atomicrmw") && line.contains(", i8 "))
            );
        }
    }
}

#[test]
fn atomics_on_private_memory_become_plain() {
    let body = "%a = alloca i32\nstore i32 %t, ptr %a\n%old = atomicrmw add ptr %a, i32 5 seq_cst
        %new = load i32, ptr %a\n\
                %r = mul i32 %old, %new\nstore i32 %r, ptr %own";
    assert!(!assert_preserved(&kernel(4, body), 4, vec![0; 16]).contains("atomicrmw"));
}

#[test]
fn an_atomic_update_has_the_limit_of_an_integer() {
    for (update, space) in [("fadd", 0), ("xchg", 7)] {
        let text = format!(
            "define void @k(ptr addrspace({space}) %p, <256 x double> %v) {{
            atomicrmw {update} ptr addrspace({space}) %p, <256 x double> %v monotonic
            ret void
            }}"
        );
        let error = warpwave_core::read::read(text.as_bytes())
            .err()
            .expect("it is over the limit");
        assert_eq!(error.kind(), warpwave_core::ErrorKind::Limit, "{error}");
    }
}

#[test]
fn a_function_that_expands_too_far_is_refused() {
    let text = "define <8192 x double> @k(<8192 x double> %x, <8192 x double> %y) {
        %rest = frem <8192 x double> %x, %y
        ret <8192 x double> %rest
        }";
    let error = crate::prepare(text, "sm_70")
        .err()
        .expect("it is over the limit");
    assert_eq!(error.kind(), warpwave_core::ErrorKind::Limit);
    assert!(error.message().contains("expands to more than"), "{error}");
}

#[test]
fn a_by_value_object_has_the_limit_of_a_value() {
    let error = crate::prepare(
        "define void @k(ptr byval([70000 x i8]) align 1 %p) { ret void }",
        "sm_70",
    )
    .err();
    assert_eq!(
        error.map(|error| error.kind()),
        Some(warpwave_core::ErrorKind::Limit)
    );
}
