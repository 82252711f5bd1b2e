//! Each refusal has the right kind, cause and place.

use warpwave_core::{Error, ErrorKind};

use super::*;

fn refusal(text: &str) -> Error {
    read(text.as_bytes())
        .err()
        .unwrap_or_else(|| panic!("accepted: {text:.200}"))
        .in_source("in.ll", text.as_bytes())
}

/// The fault of each text is on its last line.
#[track_caller]
fn assert_refused(kind: ErrorKind, cases: &[(&str, &str)], wrap: fn(&str) -> String) {
    for (text, cause) in cases {
        let error = refusal(&wrap(text));
        assert!(
            error.kind() == kind && error.message().contains(cause),
            "{text:.200}: {error}"
        );
        assert_eq!(
            error.line_and_column().map(|(line, _)| line),
            Some(text.lines().count()),
            "{text:.200}: {error}"
        );
    }
}

fn in_function(body: &str) -> String {
    format!("define void @f(i1 %c, i32 %i, float %f, ptr %p) {{ e: {body} ret void }}")
}

#[test]
fn invalid_bodies() {
    let cases = [
        ("add i32 %missing, 1", "%missing is not defined"),
        ("br label %missing b:", "%missing is not defined"),
        ("add i32 %f, 1", "this one is float"),
        ("%x = add i32 1, 1\n%x = add i32 1, 1", "defined twice"),
        ("%x = add i32 %x, 1", "does not dominate"),
        ("%x = bitcast ptr %x to ptr", "depends on itself"),
        (
            "br i1 %c, label %a, label %b a: %x = add i32 1, 1 br label %b b:\nadd i32 %x, 1",
            "does not dominate",
        ),
        (
            "br i1 %c, label %a, label %b a: br label %b b:\nphi i32 [1, %a]",
            "lacks a value",
        ),
        (
            "br i1 %c, label %b, label %b b:\nphi i32 [1, %e], [2, %e]",
            "two values",
        ),
        (
            "br label %b b:\nphi i32 [1, %e], [2, %b]",
            "not a predecessor",
        ),
        (
            "br label %b b: add i32 1, 1\nphi i32 [1, %e]",
            "must come first",
        ),
        ("br label %e b:", "entry block"),
        (
            "switch i32 %i, label %b [i32 1, label %b i32 1, label %b] b:",
            "two cases",
        ),
        ("ret i32 0 b:", "must return void"),
        ("fadd i32 %i, %i", "fadd needs"),
        ("bitcast i32 %i to i64", "one size"),
        ("zext i32 %i to i8", "cannot convert"),
        (
            "shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>",
            "mask",
        ),
        ("extractvalue {i32} undef, 1", "no member"),
        ("getelementptr {i32}, ptr %p, i32 0, i32 %i", "struct field"),
        ("load atomic i32, ptr %p release, align 4", "ordering"),
        ("load i32, ptr %p, align 3", "power of two"),
        ("call i32 @llvm.ctpop.i32()", "ctpop does not take"),
        ("call i32 @llvm.ctlz.i32(i32 %i, i1 %c)", "needs a constant"),
        ("call void (i32) @f()", "function type"),
        ("call void @g()", "@g is not declared"),
        (
            "fadd float %f, 0x3FB999999999999A",
            "not a constant of type float",
        ),
    ];
    assert_refused(ErrorKind::Invalid, &cases, in_function);
}

#[test]
fn invalid_modules() {
    let cases = [
        ("__global__ void f() {}", "top-level entity"),
        ("%t = type { [2 x %t] }", "contains itself"),
        ("declare void @f()\n@f = global i8 0", "defined twice"),
        ("@a = alias i8, ptr @a", "stands for itself"),
        ("@g = global [2 x i8] [i8 1]", "not the members"),
        ("@g = global i8 0 stray", "top-level entity"),
        (
            "declare void @llvm.x(i64)\ndefine void @f() { call void @llvm.x(i32 1) ret void }",
            "intrinsic's declaration",
        ),
        (
            "declare void @llvm.x()\n@g = global ptr @llvm.x",
            "has no address",
        ),
        ("define void @f() {", "has no '}'"),
        (
            "define void @f() {\n add i32 1, 1 }",
            "expected an instruction",
        ),
    ];
    assert_refused(ErrorKind::Invalid, &cases, str::to_owned);
}

#[test]
fn unsupported_features_are_named() {
    let cases = [
        ("load x86_fp80, ptr %p", "x86_fp80"),
        ("fadd fp128 undef, undef", "fp128"),
        ("fpext float 1.0 to fp128", "fp128"),
        ("load <vscale x 2 x i8>, ptr %p", "scalable"),
        ("indirectbr ptr %p, []", "indirectbr"),
        ("store ptr blockaddress(@f, %e), ptr %p", "blockaddress"),
        ("fence syncscope(\"galaxy\") acquire", "galaxy"),
        ("musttail call void (...) %p(...)", "variadic"),
        ("call void %p(i32 \"amdgpu-hidden-argument\" 0)", "hidden"),
    ];
    assert_refused(ErrorKind::Unsupported, &cases, in_function);
    let layouts = [("e-f64:32:64", "f64:32"), ("e-a:64", "a:64")];
    let in_layout = |items: &str| format!("target datalayout = \"{items}\"");
    assert_refused(ErrorKind::Unsupported, &layouts, in_layout);
}

#[test]
fn a_loops_token_holds_only_inside_it() {
    let text = include_str!("data/late_token.ll");
    assert_eq!(refusal(text).line_and_column(), Some((13, 3)));
    for input in [text.as_bytes(), include_bytes!("data/late_token.bc")] {
        let error = read(input).err().expect("a refusal");
        assert!(error.message().contains("after the loop"), "{error}");
    }
    let late_use = r#"true) [ "convergencectrl"(token %inner) ]"#;
    module(text.replace(late_use, &late_use.replace("inner", "outer")));
}

#[test]
fn limits_are_named() {
    let deep_type = format!("load {}i8{}, ptr %p", "{".repeat(9000), "}".repeat(9000));
    let many_attributes = format!(
        "call void @f() #0 {}",
        (0..1100).map(|n| format!("\"{n}\" ")).collect::<String>()
    );
    let deep_constant = format!(
        "freeze i64 {}1{}",
        "add (i64 ".repeat(9000),
        ", i64 1)".repeat(9000)
    );
    let cases = [
        ("load i8193, ptr %p", "8192 bits"),
        ("load <2000000000 x i8>, ptr %p", "16384"),
        ("load [100000 x [100000 x i32]], ptr %p", "65536"),
        (&many_attributes, "1024 string attributes"),
        (&deep_type, "256 deep"),
        (&deep_constant, "256 deep"),
    ];
    assert_refused(ErrorKind::Limit, &cases, in_function);
}

#[test]
fn chains_of_definitions_count_as_nesting() {
    let chain = |link: fn(usize) -> String| (0..9000).map(link).collect::<String>();
    let texts = [
        chain(|index| format!("%{index} = type {{ %{} }}\n", index + 1))
            + "%9000 = type i8 @g = external global %0",
        chain(|index| format!("%{} = type {{ %{index} }}\n", index + 1))
            + "%0 = type i8 @g = external global %9000",
        chain(|index| format!("%{index} = type %{}\n", index + 1))
            + "%9000 = type i8 @g = external global %0",
        chain(|index| format!("@{index} = alias i8, ptr @{}\n", index + 1)) + "@9000 = global i8 0",
    ];
    for text in texts {
        assert_eq!(refusal(&text).kind(), ErrorKind::Limit);
    }
}
