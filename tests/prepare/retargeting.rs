//! Modules for one vendor on the other's processors.

use warpwave_core::ErrorKind;

use crate::{assert_preserved, edgy_numbers, kernel, prepare, prepared};

const NVIDIA: &str = "target triple = \"nvptx64-nvidia-cuda\"\n";
const AMD: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// Compares the translation of an NVVM intrinsic with the interpreter's own.
fn check(name: &str, (ty, size): (&str, usize), arity: usize, result: &str) {
    let load = |index| {
        format!(
            "%p{index} = getelementptr {ty}, ptr %own, i32 {index}\n%a{index} = load {ty}, ptr %p{index}\n"
        )
    };
    let arguments: Vec<_> = (0..arity).map(|index| format!("{ty} %a{index}")).collect();
    let mut body = (0..arity).map(load).collect::<String>()
        + &format!(
            "%r = call {result} @llvm.nvvm.{name}({})\n",
            arguments.join(", ")
        );
    body += &match result {
        "float" | "double" => format!(
            "%nan = fcmp uno {result} %r, %r\n%s = select i1 %nan, {result} 7.0, {result} %r
            store {result} %s, ptr %own"
        ),
        _ => format!("store {result} %r, ptr %own"),
    };
    let declaration = format!(
        "declare {result} @llvm.nvvm.{name}({})",
        vec![ty; arity].join(", ")
    );
    assert_preserved(
        &format!("{NVIDIA}{}{declaration}", kernel(32, &body)),
        512,
        edgy_numbers(arity as u64, size, 512 * 32 / size),
    );
}

const FLOAT: (&str, usize) = ("float", 4);
const DOUBLE: (&str, usize) = ("double", 8);
const MODES: [&str; 4] = ["rn", "rz", "rm", "rp"];

#[test]
fn arithmetic_rounds_in_every_direction() {
    for mode in MODES {
        for (operation, arity) in [
            ("add", 2),
            ("mul", 2),
            ("div", 2),
            ("rcp", 1),
            ("sqrt", 1),
            ("fma", 3),
        ] {
            check(&format!("{operation}.{mode}.f"), FLOAT, arity, "float");
            if operation != "fma" {
                check(&format!("{operation}.{mode}.d"), DOUBLE, arity, "double");
            }
        }
    }
}

#[test]
fn conversions_round_in_every_direction() {
    for mode in MODES {
        check(&format!("d2f.{mode}"), DOUBLE, 1, "float");
        check(&format!("d2f.{mode}.ftz"), DOUBLE, 1, "float");
        check(&format!("f2i.{mode}.ftz"), FLOAT, 1, "i32");
        for (integer_name, integer) in [
            ("i", ("i32", 4)),
            ("ui", ("i32", 4)),
            ("ll", ("i64", 8)),
            ("ull", ("i64", 8)),
        ] {
            for (float_name, float) in [("f", FLOAT), ("d", DOUBLE)] {
                check(
                    &format!("{integer_name}2{float_name}.{mode}"),
                    integer,
                    1,
                    float.0,
                );
                check(
                    &format!("{float_name}2{integer_name}.{mode}"),
                    float,
                    1,
                    integer.0,
                );
            }
        }
    }
}

#[test]
fn other_arithmetic_carries_over() {
    for name in [
        "floor.ftz.f",
        "ceil.f",
        "round.f",
        "saturate.f",
        "saturate.ftz.f",
    ] {
        check(name, FLOAT, 1, "float");
    }
    check("fmin.d", DOUBLE, 2, "double");
    check("d2i.hi", DOUBLE, 1, "i32");
    check("lohi.i2d", ("i32", 4), 2, "double");
    check("mulhi.ll", ("i64", 8), 2, "i64");
    for (name, arity) in [
        ("mulhi.ui", 2),
        ("mul24.i", 2),
        ("mul24.ui", 2),
        ("sad.i", 3),
        ("sad.ui", 3),
        ("prmt", 3),
    ] {
        check(name, ("i32", 4), arity, "i32");
    }
}

fn read_hidden_argument(ty: &str, offset: u32) -> String {
    format!(
        "{AMD}declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
         define amdgpu_kernel void @k(ptr addrspace(1) %out) \"amdgpu-flat-work-group-size\"=\"1,128\" {{
           %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
           %field = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}
           %value = load {ty}, ptr addrspace(4) %field
           store {ty} %value, ptr addrspace(1) %out
           ret void
         }}"
    )
}

#[test]
fn hidden_arguments_become_launch_registers() {
    let text = prepared(&read_hidden_argument("<2 x i16>", 12), "sm_90");
    assert!(
        text.contains("ntid.x") && text.contains("ntid.y") && !text.contains("load"),
        "{text}"
    );
    assert!(text.contains("\"nvvm.maxntid\"=\"128\""), "{text}");
    let error = prepare(&read_hidden_argument("i64", 80), "sm_90")
        .err()
        .unwrap();
    assert!(error.message().contains("llvm.amdgcn.implicitarg.ptr"));
}

#[test]
fn a_barrier_takes_the_place_of_its_fences() {
    let body = "fence syncscope(\"workgroup\") release\ncall void @llvm.amdgcn.s.barrier()
        fence syncscope(\"agent\") acquire";
    let text = prepared(
        &format!("{AMD}define amdgpu_kernel void @k() {{ {body}\nret void }}"),
        "sm_90",
    );
    assert!(
        !text.contains("release") && text.contains("acquire") && !text.contains("amdgcn"),
        "{text}"
    );
}

#[test]
fn refuses_what_is_tied_to_a_vendor() {
    let tied = [
        (
            "%x = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %t, i32 0, i32 31)",
            "shfl.sync.idx.i32`, which depends on the size",
        ),
        (
            "%sum = call ptr @llvm.nvvm.sad.i(ptr %own, ptr %own, ptr %own)\n%x = ptrtoint ptr %sum to i32",
            "another vendor's intrinsic",
        ),
        (
            "%x = call i32 asm \"mov.u32 $0, %laneid;\", \"=r\"()",
            "inline assembly",
        ),
    ];
    for (line, reason) in tied {
        let text = format!(
            "{NVIDIA}{}",
            kernel(4, &format!("{line}\nstore i32 %x, ptr %own"))
        );
        let error = prepare(&text, "gfx942").err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.message().contains(reason), "{error}");
    }
}

#[test]
fn assembly_may_have_several_results() {
    let text = prepared(
        &format!(
            "{NVIDIA}{}",
            kernel(
                8,
                r#"%both = call {i32, i32} asm "add.cc.u32 $0, $2, $2; addc.u32 $1, 4, 0;", "=r,=r,r"(i32 -1)
                         store {i32, i32} %both, ptr %own"#
            )
        ),
        "gfx942",
    );
    assert!(text.contains("i32 -2") && text.contains("i32 5"), "{text}");
}

#[test]
fn refuses_assembly_that_is_not_understood_in_full() {
    for template in [
        "add.sat.s32 $0, $1, $1;",
        "addc.u32 $0, $1, $1;",
        "add.cc.u32 $0, $1, $1; subc.u32 $0, $1, $1;",
        "add.u32 $0, $1, 010;",
        "add.u64 $0, $1, $1;",
        "add.u32 $0, $0, $1;",
        "add.u32 $0, $1;",
        "mul.wide.u16 $0, $1, $1;",
        "fma.rn.relu.f16x2 $0, $1, $1, $1;",
        "cvt.rni.s32.f32 $0, $1;",
        "{ .reg .u32 x; mov.u32 x, 1; { .reg .u32 x; mov.u32 x, 2; } mov.u32 $0, x; }",
        "{ .reg .pred p; setp.eq.u32 p, $1, 0; mov.u32 $0, 0; @p mov.u32 $0, 1; }",
        "mov.u32 $0, $1; // and; mov.u32 $0, 0;",
    ] {
        let body =
            format!("%x = call i32 asm {template:?}, \"=r,r\"(i32 %t)\nstore i32 %x, ptr %own");
        let error = prepare(&format!("{NVIDIA}{}", kernel(4, &body)), "gfx942")
            .err()
            .expect(template);
        assert!(error.message().contains("inline assembly"), "{error}");
    }
}

#[test]
fn refuses_pointers_that_cannot_stand_for_an_address() {
    for (triple, space, bits, cpu) in [
        (NVIDIA, 4, 32, "gfx942"),
        (NVIDIA, 0, 32, "gfx1100"),
        (NVIDIA, 1, 32, "sm_90"),
        (NVIDIA, 3, 16, "sm_90"),
        (AMD, 4, 256, "gfx942"),
        (AMD, 5, 24, "sm_90"),
    ] {
        let text = format!(
            "target datalayout = \"e-p{space}:{bits}:32\"\n{triple}
            define i32 @f(ptr addrspace({space}) %p) {{ %x = load i32, ptr addrspace({space}) %p\nret i32 %x }}"
        );
        let error = prepare(&text, cpu).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(
            error
                .message()
                .contains(&format!("{bits}-bit pointers in address space {space}")),
            "{error}"
        );
    }
}
