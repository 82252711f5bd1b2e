//! Old, new and loose spellings.

use warpwave_core::ir::Constant;

use super::*;

#[test]
fn nvvm_ir_becomes_modern() {
    let module = module(TYPED_TEXT);
    let pieces = [
        r#"define ptx_kernel void @kernel(ptr byval({ptr, ptr, i32}) %v0, ptr addrspace(1) %v1) "nvvm.maxntid"="32,4""#,
        "@llvm.nvvm.ldu.global.i.i32.p1(",
        "@llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    ];
    assert_prints(&module, &pieces);
    assert!(!module.to_string().contains("bitcast"));
}

#[test]
fn byval_without_a_type_takes_the_pointee() {
    assert_prints(
        &module("declare void @f({i8, i32}* byval align 4)"),
        &["ptr byval({i8, i32}) align 4"],
    );
}

#[test]
fn literals_have_exact_bits() {
    let cases = [
        ("float -inf", 0xff80_0000),
        ("float f0x3FB8AA3B", 0x3fb8_aa3b),
        ("float +nan(0x3F)", 0x7fc0_003f),
        ("float -snan(0x1)", 0xff80_0001),
        ("half +qnan", 0x7e00),
        ("float 1.000000e-01", 0x3dcc_cccd),
        ("float -0.0", 0x8000_0000),
        ("float 0x36A0000000000000", 1),
        ("float +0x1.8p+1", 0x4040_0000),
        ("half 0x3FF8000000000000", 0x3e00),
        ("half 6.550400e+04", 0x7bff),
        ("bfloat -2.5", 0xc020),
        ("double 0x1", 1),
        ("i8 -1", 0xff),
        ("i64 -9223372036854775808", 1 << 63),
        ("i16 u0x8001", 0x8001),
        ("i128 -0", 0),
    ];
    for (literal, bits) in cases {
        let module = module(format!("@g = global {literal}"));
        let initializer = module
            .globals
            .values()
            .next()
            .and_then(|global| global.initializer)
            .unwrap();
        assert_eq!(
            module.constants[initializer],
            Constant::Bits(bits),
            "{literal}"
        );
    }
}

#[test]
fn undeclared_and_old_intrinsics_are_upgraded() {
    let cases = [
        (
            "float @llvm.sqrt.float(float %f)",
            "float @llvm.sqrt(float %v1)",
        ),
        (
            "i64 @llvm.nvvm.rotate.right.b64(i64 5, i32 %i)",
            "@llvm.fshr(i64 5, i64 5, i64 %v3)",
        ),
        ("i32 @llvm.nvvm.clz.ll(i64 5)", "trunc i64 %v3 to i32"),
        (
            "i16 @llvm.convert.to.fp16.f32(float %f)",
            "fptrunc float %v1 to half",
        ),
        (
            "float @llvm.nvvm.ldg.global.f.f32.p0f32(ptr %p, i32 16)",
            "ptr addrspace(1) %v3, align 16, !invariant.load",
        ),
        (
            "i32 @llvm.nvvm.atomic.load.inc.32.p0i32(ptr %p, i32 %i)",
            "atomicrmw uinc_wrap",
        ),
        (
            "i32 @llvm.amdgcn.atomic.dec.i32.p0(ptr %p, i32 %i, i32 0, i32 0, i1 true)",
            "atomicrmw volatile udec_wrap",
        ),
        (
            "ptr addrspace(3) @llvm.nvvm.ptr.gen.to.shared.p3i8.p0i8(ptr %p)",
            "addrspacecast ptr %v2",
        ),
        (
            "void @llvm.nvvm.bar.sync(i32 2)",
            "@llvm.nvvm.barrier.cta.sync.aligned.all(i32 2)",
        ),
        (
            "{i32, i1} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 2, i32 %i, i32 1, i32 31)",
            "shfl.sync.down.i32p(i32 -1, i32 %v0,",
        ),
        (
            "{i32, i1} @llvm.nvvm.vote.sync(i32 -1, i32 %i, i1 true)",
            "i1 @llvm.nvvm.vote.uni.sync(i32 -1, i1 true)",
        ),
        (
            "void @llvm.memcpy.p0i8.p0i8.i32(ptr %p, ptr %p, i32 %i, i32 8, i1 false)",
            "(ptr align 8 %v2, ptr align 8 %v2,",
        ),
        (
            r#"float @llvm.experimental.constrained.fadd.f32(float %f, float %f, metadata !"round.dynamic", metadata !"fpexcept.strict")"#,
            "fadd float %v1, %v1",
        ),
    ];
    for (call, expected) in cases {
        assert_prints(
            &module(format!(
                "define void @f(i32 %i, float %f, ptr %p) {{ call {call} ret void }}"
            )),
            &[expected],
        );
    }
}

#[test]
fn unknown_attributes_and_metadata_are_ignored() {
    let text =
        "define future(1) i32 @f(i32 novel %x) fresh(a: b) denormal_fpenv(float: preservesign) {
          #dbg_value(i32 %x, !9, !DIExpression(), !9)
          %7 = call novel i32 @f(i32 novel(3) %x) fresh, !novel !9
          call void @llvm.assume(i1 true) [ \"anything\"(i32 %x) ]
          ret i32 %7
        }
        !9 = !DIFuture(field: \"}\", other: {1, 2})";
    assert_prints(
        &module(text),
        &[
            "%v1 = call i32 @f(i32 %v0)\n  call void @llvm.assume(i1 true)\n",
            r#""denormal-fp-math-f32"="preserve-sign""#,
        ],
    );
}

#[test]
fn unreachable_code_need_not_be_in_order() {
    let text = "define void @f() { ret void \n dead: %a = add i32 %b, 1 \n %b = add i32 %b, %a \n br label %dead }";
    assert_prints(&module(text), &["%v1 = add i32 %v2, 1"]);
}
