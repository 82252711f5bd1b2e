//! One module reads alike in every format and encoding.

use warpwave_core::ir::Constant;

use super::*;

fn lines(module: &Module) -> Vec<(&str, u32, u32)> {
    let insts = module
        .functions
        .values()
        .flat_map(|function| &function.body)
        .flat_map(|body| body.insts.values());
    let locations = insts.filter_map(|inst| module.debug_info.location(inst.origin.debug_location));
    locations
        .map(|at| {
            (
                &*module.debug_info.files[at.file as usize],
                at.line,
                at.column,
            )
        })
        .collect()
}

/// The definitions, since LLVM adds attributes to the declarations of intrinsics.
fn definitions(module: &Module) -> Vec<String> {
    let text = module.to_string();
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with("declare"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn text_keeps_what_changes_code() {
    let pieces = [
        r#"c"a\22b\00", align 2"#,
        "undef, !absolute_symbol !{i32 64, i32 65}",
        r#"weak_odr protected addrspace(1) global [3 x i16] [i16 1, i16 -2, i16 3], section "tables""#,
        "i128 u0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFE",
        "@llvm.used = appending global [1 x ptr]",
        "byval({i8, <{i16, double}>}) align 8",
        "fdiv arcp float %v4, 3.0, !fpmath",
        "@llvm.memset(ptr addrspace(5) align 16 %v2",
        "float @helper(ptr addrspace(5) byval",
        "0x7FF4000000000000",
        "acq_rel acquire, align 4, !noalias.addrspace",
        "label %bb1, !llvm.loop !0",
        r#""reqd_work_group_size"="64,1,1""#,
    ];
    assert_prints(&module(MODERN_TEXT), &pieces);
}

#[test]
fn a_weak_alias_that_the_module_uses_cannot_be_replaced() {
    let pieces = ["@used_name = alias", "@unused_name = weak alias"];
    assert_prints(&module(MODERN_TEXT), &pieces);
}

#[test]
fn bitcode_reads_like_its_text() {
    for (text, bitcode) in [(MODERN_TEXT, MODERN_BITCODE), (TYPED_TEXT, TYPED_BITCODE)] {
        assert_eq!(definitions(&module(text)), definitions(&module(bitcode)));
    }
}

#[test]
fn line_tables_and_parameter_names_survive() {
    for module in [MODERN_TEXT, MODERN_BITCODE].map(module) {
        assert_eq!(
            lines(&module),
            [("/source/modern.c", 2, 3), ("/include/header.h", 40, 0)]
        );
        assert_eq!(
            module.functions[module.function_named("kernel").unwrap()].param_names,
            ["out", "count"]
        );
    }
}

#[test]
fn printed_text_reads_back() {
    for input in [MODERN_TEXT, TYPED_TEXT] {
        // The first round numbers the values in order.
        let settled = module(module(input).to_string()).to_string();
        assert_eq!(module(&settled).to_string(), settled);
    }
}

#[test]
fn wrapped_bitcode_reads_like_plain() {
    let header = [0x0b17_c0de, 0, 20, MODERN_BITCODE.len() as u32, 0].map(u32::to_le_bytes);
    assert_eq!(
        module([header.as_flattened(), MODERN_BITCODE].concat()).to_string(),
        module(MODERN_BITCODE).to_string()
    );
}

#[test]
fn encodings_and_blanks_do_not_matter() {
    let text = str::from_utf8(TYPED_TEXT).unwrap();
    let marked = format!("\u{feff}{text}");
    let variants: [Vec<u8>; 8] = [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', "\t").into(),
        text.split_once('\n')
            .unwrap()
            .1
            .replace('\n', " /* } */ ")
            .into(),
        [b"; caf\xe9\n", TYPED_TEXT, b"\0"].concat(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ];
    for variant in variants {
        assert_eq!(module(variant).to_string(), module(text).to_string());
    }
}

/// The bytes of a table, if it is kept as bytes.
fn table(ty: &str, elements: &str) -> Option<Vec<u8>> {
    let module = module(format!("@t = global {ty} [{elements}]"));
    let initializer = module.globals.values().next()?.initializer?;
    match &module.constants[initializer] {
        Constant::Bytes(bytes) => Some(bytes.to_vec()),
        _ => None,
    }
}

#[test]
fn a_table_has_the_same_bytes_however_its_numbers_are_spelled() {
    let words = [1, u64::MAX, 1 << 63].map(u64::to_le_bytes).concat();
    for elements in [
        "i64 1, i64 -1, i64 -9223372036854775808",
        "i64 1, i64 18446744073709551615, i64 9223372036854775808",
        "i64 01, i64 s0x1 , i64 u0x8000000000000000",
    ] {
        assert_eq!(table("[3 x i64]", elements).as_ref(), Some(&words));
    }
    assert_eq!(table("[2 x i8]", "i8 -2, i8 257"), Some(vec![254, 1]));
    let halves = Some(vec![0, 0x3c, 0, 0, 0, 0xfc]);
    assert_eq!(
        table("[3 x half]", "half 1.0, half 0xH0000, half -inf"),
        halves
    );
    assert_eq!(
        table(
            "[3 x half]",
            "half +1.0, half zeroinitializer, half 0xHFC00"
        ),
        halves
    );
    assert_eq!(table("[2 x i8]", "i8 1, i8 undef"), None);
    for wrong in [
        "i8 1",
        "i8 1, i8 2, i8 3",
        "i8 1, i16 2",
        "i8 1, i8 2.0",
        "i8 1 i8 2",
        "i8 1, i8 -",
    ] {
        assert!(read(format!("@t = global [2 x i8] [{wrong}]").as_bytes()).is_err());
    }
}

/// Zig has a writer of its own. It states alignments of zero, and defines the shared abbreviations late.
#[test]
fn the_bitcode_of_zig_is_read() {
    let pieces = ["[3 x i32] [i32 7, i32 11, i32 13]", "urem i32 %v0, 3"];
    assert_prints(&module(include_bytes!("data/zig.bc")), &pieces);
}
