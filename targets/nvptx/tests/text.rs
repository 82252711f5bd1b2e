//! What the PTX for small modules must and must not contain. The root package's tests execute the code.

use warpwave_core::target::{InstructionClass, Options, Output, Target};
use warpwave_core::{ErrorKind, Result};
use warpwave_nvptx::Nvptx;

fn compile_with(cpu: &str, features: &str, options: &Options, ir: &str) -> Result<Output> {
    let target = Nvptx::new(None, cpu, features)?;
    let mut module = warpwave_core::read::read(ir.as_bytes())?;
    warpwave_lowering::prepare_module(&mut module, &target, &warpwave_lowering::Neutral, options)?;
    target.emit(&warpwave_core::ir::opaque::seal(module), options)
}

/// The PTX on one line, with single spaces.
fn ptx(cpu: &str, ir: &str) -> String {
    ptx_with(cpu, "", ir)
}

fn ptx_with(cpu: &str, features: &str, ir: &str) -> String {
    let mut options = Options::default();
    options.verify = true;
    let text = String::from_utf8(compile_with(cpu, features, &options, ir).unwrap().bytes).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    pieces.iter().fold(text, |rest, piece| {
        rest.split_once(piece)
            .unwrap_or_else(|| panic!("no {piece} in {text}"))
            .1
    });
}

#[track_caller]
fn assert_refused(cpu: &str, features: &str, ir: &str, kind: ErrorKind, cause: &str) {
    let error = compile_with(cpu, features, &Options::default(), ir).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(cause), "{error}");
}

#[test]
fn processors_and_versions_are_checked() {
    assert_refused("sm_91", "", "", ErrorKind::Usage, "sm_91");
    assert_refused("sm_90", "+ptx70", "", ErrorKind::Usage, "+ptx78");
    assert_refused("sm_90", "+avx", "", ErrorKind::Usage, "+avx");
    assert_in_order(
        &ptx("sm_120a", ""),
        &[".version 8.7 .target sm_120a .address_size 64"],
    );
}

/// A function that only calls an intrinsic. `%g`, `%s`, `%c` and `%t` point to global, shared, cluster and tensor memory.
fn calling(intrinsic: &str) -> String {
    let ir = format!(
        "define void @f(ptr %p, %g, %s, %c, %t, i32 %n, i64 %w) {{ call void @llvm.nvvm.{intrinsic} ret void }}"
    );
    [("%g", 1), ("%s", 3), ("%c", 7), ("%t", 6)]
        .iter()
        .fold(ir, |ir, (name, space)| {
            ir.replace(name, &format!("ptr addrspace({space}) {name}"))
        })
}

#[test]
fn the_forms_of_llvm_24_give_the_same_code() {
    #[rustfmt::skip]
    let pairs = [
        ("mbarrier.init.shared(%s, i32 %n)", "mbarrier.init.p3(%s, i32 %n, i32 0)"),
        ("mbarrier.init(ptr %p, i32 %n)", "mbarrier.init.p0(ptr %p, i32 %n, i32 0)"),
        ("tcgen05.commit.shared.cg1(%s)", "tcgen05.commit.cg1.p3(%s)"),
        ("tcgen05.commit.mc.shared.cg2(%s, i16 3)", "tcgen05.commit.mc.cg2.p3.i16(%s, i16 3)"),
        ("tcgen05.alloc.shared.cg1(%s, i32 %n)", "tcgen05.alloc.cg1.p3(%s, i32 %n, i1 false)"),
        (
            "mbarrier.arrive.scope.cta.space.cluster(%c, i32 %n)",
            "mbarrier.arrive.scope.cta.space.cluster(%c, i32 %n, i32 0, i1 false)",
        ),
        (
            "cp.async.bulk.global.to.shared.cta(%s, %s, %g, i32 %n, i64 %w, i1 true)",
            "cp.async.bulk.global.to.shared.cta(%s, %s, %g, i32 %n, i32 0, i32 0, i64 %w, i1 true, i1 false, i32 0)",
        ),
        (
            "cp.async.bulk.tensor.g2s.tile.1d(%c, %s, ptr %p, i32 %n, i16 3, i64 %w, i1 true, i1 false, i32 2)",
            "cp.async.bulk.tensor.g2s.tile.1d.i16(%c, %s, ptr %p, i32 %n, i16 3, i64 %w, i1 true, i1 false, i32 2, i32 0)",
        ),
        (
            "cp.async.bulk.tensor.reduce.max.tile.1d(%s, ptr %p, i32 %n, i64 %w, i1 true)",
            "cp.async.bulk.tensor.reduce.tile.1d(%s, ptr %p, i32 %n, i64 %w, i32 2, i1 true)",
        ),
        (
            "tcgen05.mma.shared(%t, i64 %w, i64 %w, i32 %n, i1 true, i32 1, i32 2, i32 3)",
            "tcgen05.mma.shared(%t, i64 %w, i64 %w, i32 %n, i1 true, i32 1, i32 2, i32 3, i32 0)",
        ),
    ];
    for (older, newer) in pairs {
        assert_eq!(
            ptx("sm_100a", &calling(newer)),
            ptx("sm_100a", &calling(older))
        );
    }
}

#[test]
fn the_options_of_llvm_24_are_refused_unless_zero() {
    let layout = calling("mbarrier.init.p3(%s, i32 %n, i32 1)");
    assert_refused("sm_100a", "", &layout, ErrorKind::Unsupported, "argument 3");
    let collector = calling(
        "tcgen05.mma.shared(%t, i64 %w, i64 %w, i32 %n, i1 true, i32 1, i32 2, i32 3, i32 1)",
    );
    assert_refused(
        "sm_100a",
        "",
        &collector,
        ErrorKind::Invalid,
        "wrong operands",
    );
}

#[test]
fn an_intrinsic_raises_the_version_unless_one_is_named() {
    let ir = "define void @f() { call void @llvm.nvvm.fence.proxy.async() ret void }
              declare void @llvm.nvvm.fence.proxy.async()";
    assert_in_order(&ptx("sm_90", ir), &[".version 8.0", "fence.proxy.async;"]);
    assert_refused("sm_90", "+ptx78", ir, ErrorKind::Unsupported, "+ptx80");
    assert_refused("sm_80", "", ir, ErrorKind::Unsupported, "sm_90");
}

#[test]
fn unknown_and_misdeclared_intrinsics_are_refused() {
    let calling = |name: &str| {
        format!("declare i32 @{name}() define i32 @f() {{ %r = call i32 @{name}() ret i32 %r }}")
    };
    assert_refused(
        "sm_90",
        "",
        &calling("llvm.nvvm.nothing"),
        ErrorKind::Unsupported,
        "llvm.nvvm.nothing",
    );
    assert_refused(
        "sm_90",
        "",
        &calling("llvm.nvvm.vote.ballot.sync"),
        ErrorKind::Invalid,
        "wrong operands",
    );
    let gather = "define i8 @f(<2 x ptr> %p) { %r = call i8 @llvm.nvvm.ldu.global.i.i8(<2 x ptr> %p, i32 1) ret i8 %r }";
    assert_refused("sm_90", "", gather, ErrorKind::Invalid, "llvm.nvvm.ldu");
}

#[test]
fn kernels_declare_their_parameters_and_bounds() {
    let ir = r#"define ptx_kernel void @k(i1 %a, half %b, ptr addrspace(1) align 16 %c, ptr byval({i64, i8}) %d)
                "nvvm.maxntid"="64,2" "nvvm.maxnreg"="40" { ret void }"#;
    let expected = [
        ".visible .entry k( .param .u8 k_param_0, .param .align 2 .b8 k_param_1[2],",
        ".param .u64 .ptr .global .align 16 k_param_2, .param .align 8 .b8 k_param_3[16] )",
        ".maxntid 64, 2 .maxnreg 40 {",
    ];
    assert_in_order(&ptx("sm_80", ir), &expected);
}

#[test]
fn packed_results_are_stored_in_aligned_pieces() {
    let ir = "define <{i8, i16}> @f(i16 %x) { %r = insertvalue <{i8, i16}> poison, i16 %x, 1 ret <{i8, i16}> %r }";
    assert_in_order(
        &ptx("sm_80", ir),
        &[
            "st.param.b8 [func_retval0+1]",
            "shr.u16",
            "st.param.b8 [func_retval0+2]",
        ],
    );
}

#[test]
fn symbols_come_before_their_uses() {
    let ir = "@table = addrspace(1) global [2 x ptr] [ptr @later, ptr getelementptr (i8, ptr @a.b, i64 4)]
              @a.b = internal global [2 x i32] [i32 7, i32 0]
              define void @later() { ret void }";
    let expected = [
        ".visible .func later();",
        ".b8 a_$_b[8] = {7};",
        ".u64 table[2] = {later, generic(a_$_b)+4};",
    ];
    assert_in_order(&ptx("sm_80", ir), &expected);
}

#[test]
fn ordering_uses_the_memory_model_where_there_is_one() {
    let ir = r#"define i32 @f(ptr addrspace(1) %p) {
                  store atomic i32 1, ptr addrspace(1) %p syncscope("device") release, align 4
                  %r = load atomic i32, ptr addrspace(1) %p syncscope("block") seq_cst, align 4
                  ret i32 %r
                }"#;
    assert_in_order(
        &ptx("sm_70", ir),
        &[
            "st.release.gpu.global.b32",
            "fence.sc.cta;",
            "ld.acquire.cta.global.b32",
        ],
    );
    assert_in_order(
        &ptx("sm_60", ir),
        &[
            "membar.gl;",
            "st.volatile",
            "membar.cta;",
            "ld.volatile",
            "membar.cta;",
        ],
    );
}

#[test]
fn read_modify_writes_are_fenced_unless_relaxed_by_request() {
    let ir = "define i32 @f(ptr %p) { %r = atomicrmw add ptr %p, i32 1 seq_cst ret i32 %r }";
    assert_in_order(
        &ptx("sm_80", ir),
        &["fence.sc.sys;", "atom.acquire.sys.add.u32"],
    );
    let relaxed = String::from_utf8(
        compile_with("sm_80", "+relaxed-rmw", &Options::default(), ir)
            .unwrap()
            .bytes,
    )
    .unwrap();
    assert!(
        relaxed.contains("atom.relaxed.sys") && !relaxed.contains("fence"),
        "{relaxed}"
    );
}

#[test]
fn invariant_loads_are_as_wide_as_the_processor_allows() {
    let ir = "define <8 x i32> @f(ptr addrspace(1) %p) {
                %v = load <8 x i32>, ptr addrspace(1) %p, align 32, !invariant.load !0
                ret <8 x i32> %v
              }
              !0 = !{}";
    assert_in_order(
        &ptx("sm_90", ir),
        &[
            "ld.global.nc.v4.b32",
            "[%rd1+16]",
            "ld.global.nc.v4.b32",
            "[%rd1]",
        ],
    );
    assert_in_order(&ptx("sm_103", ir), &["ld.global.nc.v8.b32"]);
}

#[test]
fn precision_follows_flags_and_the_denormal_mode() {
    let ir = r#"define float @f(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
                  %a = fdiv float %x, %y
                  %b = fdiv afn float %a, %y
                  %c = fmul float %b, %x
                  %d = call float @llvm.nvvm.sqrt.f(float %c)
                  ret float %d
                }
                declare float @llvm.nvvm.sqrt.f(float)"#;
    assert_in_order(
        &ptx("sm_80", ir),
        &[
            "div.rn.ftz.f32",
            "div.approx.ftz.f32",
            "mul.rn.ftz.f32",
            "sqrt.rn.ftz.f32",
        ],
    );
}

#[test]
fn a_clamp_saturates_only_if_a_nan_gives_zero() {
    let clamp = |inner: &str, first: f32, outer: &str, second: f32| {
        let ir = format!(
            "define float @f(float %x) {{
               %a = call float @llvm.{inner}.f32(float %x, float {first:?})
               %b = call float @llvm.{outer}.f32(float %a, float {second:?})
               ret float %b
             }}"
        );
        ptx("sm_80", &ir).contains("cvt.sat.f32.f32")
    };
    assert!(clamp("maxnum", 0.0, "minnum", 1.0));
    assert!(!clamp("minnum", 1.0, "maxnum", 0.0));
}

#[test]
fn a_byte_swap_is_one_permutation() {
    let text = ptx(
        "sm_80",
        "define i32 @f(i32 %x) { %r = call i32 @llvm.bswap.i32(i32 %x) ret i32 %r }",
    );
    assert_in_order(
        &text,
        &["[f_param_0]; prmt.b32 %r2, %r1,", "0x0123U; st.param"],
    );
}

#[test]
fn inline_assembly_ties_and_converts_operands() {
    let ir = r#"define i32 @f(i32 %x, i1 %p) {
                  %r = call i32 asm "@$2 add.u32 $0, $0, ${3:n}; // $$", "=r,0,b,n"(i32 %x, i1 %p, i32 5)
                  ret i32 %r
                }"#;
    assert_in_order(
        &ptx("sm_80", ir),
        &["mov.b32 %r", "@%p1 add.u32 %r", ", -5; // $ "],
    );
    assert_refused(
        "sm_80",
        "",
        &ir.replace("$2", "$7"),
        ErrorKind::Invalid,
        "$7",
    );
}

#[test]
fn inline_assembly_goes_only_if_all_it_gives_is_unused() {
    let stays = |call: &str| {
        ptx(
            "sm_80",
            &format!("define void @f(ptr %p) {{ {call} ret void }}"),
        )
        .contains("// mine")
    };
    assert!(!stays(r#"%r = call i32 asm "// mine", "=r,l"(ptr %p)"#));
    assert!(stays(r#"call void asm "// mine", "l"(ptr %p)"#));
    assert!(stays(
        r#"%r = call i32 asm "// mine", "=r,=*m"(ptr elementtype(i32) %p)"#
    ));
}

#[test]
fn each_constraint_has_one_scalar_or_vector() {
    let refused = |call: &str, kind| {
        let ir = format!("define void @f(i32 %x, {{i32, i32}} %pair) {{ {call} ret void }}");
        assert_refused("sm_80", "", &ir, kind, "inline assembly");
    };
    refused(
        r#"call void asm "// $1", "r,r"({i32, i32} %pair, i32 %x)"#,
        ErrorKind::Unsupported,
    );
    refused(
        r#"%r = call [2 x i32] asm sideeffect "// $0", "=l"()"#,
        ErrorKind::Unsupported,
    );
    refused(
        r#"call void asm "// $0", "r"(i32 %x, i32 %x)"#,
        ErrorKind::Invalid,
    );
    refused(
        r#"%r = call i32 asm sideeffect "", ""()"#,
        ErrorKind::Invalid,
    );
}

#[test]
fn a_report_classifies_each_instruction() {
    let mut options = Options::default();
    options.report = true;
    let output = compile_with(
        "sm_80",
        "",
        &options,
        "define float @f(float %x) { %r = fadd float %x, %x ret float %r }",
    );
    let classes: Vec<_> = output.unwrap().functions[0]
        .instructions
        .iter()
        .map(|line| line.class)
        .collect();
    use InstructionClass::*;
    assert_eq!(classes, [Memory, Float, Memory, Control]);
}

#[test]
fn relaxing_covers_the_updates_that_become_loops() {
    let ir = "define void @f(ptr %p, float %x) {
                atomicrmw fmin ptr %p, float %x seq_cst
                atomicrmw or ptr %p, i8 1 acq_rel
                atomicrmw fadd ptr %p, float %x seq_cst
                ret void
              }";
    let text = ptx_with("sm_80", "+relaxed-rmw", ir);
    assert!(!text.contains("fence") && !text.contains(".acq"), "{text}");
}

#[test]
fn an_atomic_sum_is_guarded_only_where_it_could_flush_wrongly() {
    let sum = |features, attributes: &str, space: u32, addend: &str| {
        let ir = format!(
            "define void @f(ptr addrspace({space}) %p, float %x) {attributes} {{
               atomicrmw fadd ptr addrspace({space}) %p, float {addend} monotonic
               ret void
             }}"
        );
        let text = ptx_with("sm_90", features, &ir);
        [".add.f32", ".cas.", ".add.noftz.f32"].map(|piece| text.contains(piece))
    };
    let flushing = r#""denormal-fp-math-f32"="preserve-sign""#;
    assert_eq!(sum("", "", 1, "%x"), [true, true, false]);
    assert_eq!(sum("", "", 0, "0.0"), [false, true, false]);
    assert_eq!(sum("", "", 1, "1.0"), [true, false, false]);
    assert_eq!(sum("", "", 3, "%x"), [true, false, false]);
    assert_eq!(sum("", flushing, 1, "%x"), [true, false, false]);
    assert_eq!(sum("+ptx94", "", 1, "%x"), [false, false, true]);
    let own = "define void @f(ptr %p, float %x) {
                 call float @llvm.nvvm.atomic.load.add.f32.p0(ptr %p, float %x)
                 ret void
               }";
    assert!(!ptx("sm_90", own).contains(".cas."));
}

#[test]
fn relaxed_volatile_accesses_are_memory_mapped() {
    let ir = "define void @f(ptr addrspace(1) %device, ptr %other) {
                %v = load atomic volatile i16, ptr addrspace(1) %device unordered, align 2
                store atomic volatile i16 %v, ptr %other monotonic, align 2
                ret void
              }";
    assert_in_order(
        &ptx("sm_80", ir),
        &[
            ".version 8.2",
            "ld.mmio.relaxed.sys.global",
            "st.volatile.b16",
        ],
    );
    assert_in_order(&ptx_with("sm_80", "+ptx81", ir), &["ld.volatile.global"]);
}

#[test]
fn a_grid_of_clusters_is_declared_or_refused() {
    let ir = r#"define ptx_kernel void @k() "nvvm.reqntid"="64" "nvvm.cluster_dim"="4" "nvvm.blocksareclusters" { ret void }"#;
    let text = ptx("sm_90", ir);
    assert_in_order(
        &text,
        &[".version 9.0", ".blocksareclusters", ".reqnctapercluster 4"],
    );
    assert!(!text.contains(".explicitcluster"));
    assert_refused("sm_80", "", ir, ErrorKind::Unsupported, "sm_90");
    assert_refused("sm_90", "+ptx88", ir, ErrorKind::Unsupported, "+ptx90");
    assert_refused(
        "sm_90",
        "",
        &ir.replace("reqntid", "maxntid"),
        ErrorKind::Invalid,
        "reqntid",
    );
}

#[test]
fn the_version_rises_to_what_the_module_needs() {
    let swap = "define void @f(ptr %p, i128 %x) { cmpxchg ptr %p, i128 0, i128 %x monotonic monotonic ret void }";
    assert_in_order(&ptx("sm_90", swap), &[".version 8.4", ".cas.b128"]);
    let large = "define ptx_kernel void @k(ptr byval([2000 x i32]) %p) { ret void }";
    assert_in_order(&ptx("sm_80", large), &[".version 8.1"]);
    assert_refused(
        "sm_80",
        "+ptx80",
        large,
        ErrorKind::Unsupported,
        "8000 bytes",
    );
    assert_in_order(&ptx_with("sm_80", "+ptx101", ""), &[".version 10.1"]);
}

#[test]
fn an_indirect_call_has_the_stated_alignments() {
    let ir = "define void @f(ptr %callee) {
                %r = call [2 x i16] %callee(i32 0, <4 x i32> zeroinitializer), !callalign !0
                ret void
              }
              !0 = !{i32 32, i32 131080}";
    let prototype =
        ".callprototype (.param .align 32 .b8 _[4]) _ (.param .b32 _, .param .align 8 .b8 _[16])";
    assert_in_order(&ptx("sm_80", ir), &[prototype]);
}

#[test]
fn narrow_integers_travel_zero_extended_in_nvvm_ir() {
    let ir = "declare void @g(i8, i24, i8 signext)
              define i16 @f() { call void @g(i8 -1, i24 -1, i8 -1) ret i16 -2 }
              !nvvmir.version = !{!0}
              !0 = !{i32 2, i32 0}";
    let expected = [
        "[param0], 255;",
        "[param1], 16777215;",
        "[param2], -1;",
        "[func_retval0], 65534;",
    ];
    assert_in_order(&ptx("sm_80", ir), &expected);
}

#[test]
fn shared_arrays_are_not_padded_where_room_is_short() {
    let with_words = |words: u32| {
        let ir = format!(
            "@odd = internal addrspace(3) global [5 x i32] poison, align 4
             @rest = internal addrspace(3) global [{words} x i32] poison, align 4
             define void @f() {{ store i32 0, ptr addrspace(3) @odd store i32 0, ptr addrspace(3) @rest ret void }}"
        );
        ptx("sm_80", &ir)
    };
    assert_in_order(&with_words(100), &[".align 16 .b8 rest"]);
    assert_in_order(&with_words(12283), &[".align 4 .b8 rest"]);
}

#[test]
fn an_accumulator_keeps_its_register_through_a_loop() {
    let ir = r#"define float @f(i32 %n) {
                entry:
                  %any = icmp ne i32 %n, 0
                  br i1 %any, label %loop, label %done
                loop:
                  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
                  %a = phi float [ 0.0, %entry ], [ %c, %loop ]
                  %b = fmul float %a, 0.5
                  %c = call float asm sideeffect "start $0;", "=f,0"(float %b)
                  %next = add i32 %i, 1
                  %more = icmp ult i32 %next, %n
                  br i1 %more, label %loop, label %done
                done:
                  %d = phi float [ 0.0, %entry ], [ %c, %loop ]
                  %e = call float asm sideeffect "wait $0;", "=f,0"(float %d)
                  ret float %e
                }"#;
    let text = ptx("sm_90a", ir);
    assert_in_order(
        &text,
        &[
            "mov.b32 %r1, 0;",
            "bra",
            "mul.rn.f32 %r1, %r1,",
            "start %r1;",
            "wait %r1;",
        ],
    );
    assert!(!text.contains("mov.b32 %r1, %r"), "{text}");
}

#[test]
fn inline_assembly_raises_the_version_to_its_functions() {
    let ir = r#"define void @f() "target-features"="+ptx85,+sm_80" { call void asm "new;", ""() ret void }"#;
    assert_in_order(&ptx("sm_80", ir), &[".version 8.5"]);
}

#[test]
fn an_intrinsic_of_another_family_is_refused() {
    let calling =
        |name: &str| format!("define void @f() {{ call void @llvm.nvvm.{name}() ret void }}");
    assert_refused(
        "sm_100a",
        "",
        &calling("wgmma.fence.sync.aligned"),
        ErrorKind::Unsupported,
        "sm_90a",
    );
    assert_refused(
        "sm_121f",
        "",
        &calling("tcgen05.wait.st"),
        ErrorKind::Unsupported,
        "sm_100a",
    );
    let vote = "define i1 @f(i1 %p) { %r = call i1 @llvm.nvvm.vote.any(i1 %p) ret i1 %r }";
    assert_refused("sm_70", "", vote, ErrorKind::Unsupported, "+ptx64");
    assert_in_order(&ptx_with("sm_70", "+ptx63", vote), &["vote.any.pred"]);
}
