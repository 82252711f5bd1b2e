//! What each optimisation achieves, and what it must leave alone.

use crate::{Random, assert_preserved, kernel, prepare, prepared};

fn count(text: &str, word: &str) -> usize {
    text.matches(word).count()
}

#[test]
fn marks_unneeded_symbols_dead() {
    let text = "@table = internal constant [1 x ptr] [ptr @listed]\n@spare = internal global i32 0
        declare void @never()
        define internal void @listed() { ret void }
        define internal void @inlined() { ret void }
        define ptr @k() { call void @inlined()\nret ptr @table }";
    let module = prepare(text, "sm_90").unwrap();
    let symbols = module
        .globals
        .values()
        .map(|global| &global.symbol)
        .chain(module.functions.values().map(|f| &f.symbol));
    let mut dead: Vec<_> = symbols
        .filter(|symbol| symbol.dead)
        .map(|symbol| &symbol.name)
        .collect();
    dead.sort();
    assert_eq!(dead, ["inlined", "never", "spare"]);
}

#[test]
fn inlines_neither_weak_nor_endlessly() {
    let mut text = "define weak void @weak() { ret void }\ndeclare void @f40()
        define void @k() { call void @weak()\ncall void @f0()\nret void }\n"
        .to_owned();
    for level in 0..40 {
        let call = format!("call void @f{}()", level + 1);
        text += &format!(
            "define internal void @f{level}() alwaysinline {{ {call}\n{call}\nret void }}\n"
        );
    }
    assert!(prepared(&text, "sm_90").contains("@weak"));
}

#[test]
fn answers_reflection() {
    let text =
        "@name = private constant [12 x i8] c\"__CUDA_ARCH\\00\"\ndeclare i32 @__nvvm_reflect(ptr)\ndeclare i32 @old()
        define i32 @k() {
          %arch = call i32 @__nvvm_reflect(ptr @name)\n%new = icmp uge i32 %arch, 800\nbr i1 %new, label %yes, label %no
          yes: ret i32 %arch
          no: %x = call i32 @old()\nret i32 %x
        }";
    assert!(prepared(text, "sm_90").contains("ret i32 900"));
    assert!(prepared(text, "sm_70").contains("@old"));
}

#[test]
fn unrolling_frees_an_array() {
    let body = "%array = alloca [8 x i32]\nbr label %fill
        fill: %i = phi i32 [0, %entry], [%next, %fill]\n%at = getelementptr i32, ptr %array, i32 %i\n%x = mul i32 %i, %t
        store i32 %x, ptr %at\n%next = add i32 %i, 1\n%more = icmp ne i32 %next, 8
        br i1 %more, label %fill, label %done
        done: %last = getelementptr i32, ptr %array, i32 7\n%r = load i32, ptr %last
        store i32 %r, ptr %own";
    let text = assert_preserved(&kernel(4, body), 4, vec![0; 16]);
    assert!(!text.contains("alloca") && !text.contains("br "), "{text}");
}

#[test]
fn small_indexed_arrays_become_vectors_where_the_target_asks() {
    let body = "%array = alloca [4 x i32]\nstore [4 x i32] [i32 5, i32 6, i32 7, i32 8], ptr %array
        %at = getelementptr i32, ptr %array, i32 %t\nstore i32 1, ptr %at\n%other = xor i32 %t, 2
        %from = getelementptr i32, ptr %array, i32 %other\n%r = load i32, ptr %from\nstore i32 %r, ptr %own";
    assert_preserved(&kernel(4, body), 4, vec![0; 16]);
    assert!(!prepared(&kernel(4, body), "gfx1100").contains("alloca"));
    assert!(prepared(&kernel(4, body), "sm_90").contains("addrspace(5)"));
}

#[test]
fn infers_address_spaces_through_loops_but_not_through_mixtures() {
    let body = "%tile = addrspacecast ptr addrspace(3) @tile to ptr\nbr label %walk
        walk: %at = phi ptr [%own, %entry], [%next, %walk]\n%x = load i8, ptr %at
        %next = getelementptr i8, ptr %at, i32 1
        %more = icmp ne i8 %x, 0\nbr i1 %more, label %walk, label %done
        done: %first = icmp eq i32 %t, 0\n%either = select i1 %first, ptr %tile, ptr %at\nstore i8 3, ptr %either";
    let text = assert_preserved(
        &(kernel(4, body) + "@tile = internal addrspace(3) global i8 undef"),
        2,
        vec![1, 1, 0, 1, 1, 0, 1, 1],
    );
    assert_eq!(
        (
            count(&text, "load i8, ptr addrspace(1)"),
            count(&text, "store i8 3, ptr %")
        ),
        (2, 2),
        "{text}"
    );
}

#[test]
fn only_unwritten_noalias_memory_is_invariant() {
    let invariant_loads = |attributes: &str, extra: &str| {
        let text = format!(
            "declare void @leak(ptr)\ndefine ptx_kernel void @k(ptr {attributes} %in, ptr %out) {{
             %x = load i32, ptr %in\nstore i32 %x, ptr %out\n{extra}\nret void }}"
        );
        count(&prepared(&text, "sm_90"), "!invariant.load")
    };
    assert_eq!(invariant_loads("noalias", ""), 1);
    assert_eq!(invariant_loads("readonly", ""), 0);
    assert_eq!(invariant_loads("noalias", "store i32 1, ptr %in"), 0);
    assert_eq!(invariant_loads("noalias", "call void @leak(ptr %in)"), 0);
    assert_eq!(
        invariant_loads("noalias readonly", "call void @leak(ptr %in)"),
        1
    );
}

#[test]
fn raises_provable_alignments() {
    let text = "define ptx_kernel void @k(ptr align 16 %p, i64 %i) {
        %even = shl i64 %i, 1\n%at = getelementptr i32, ptr %p, i64 %even\nstore i32 0, ptr %at, align 4\nret void }";
    assert!(prepared(text, "sm_90").contains("align 8"));
}

#[test]
fn kernels_read_their_parameters_in_place() {
    let text = |extra: &str| {
        let head = "declare void @leak(ptr)\ndefine ptx_kernel void @k(ptr byval([64 x i32]) %s, i32 %i, ptr %out)";
        let body = "%at = getelementptr i32, ptr %s, i32 %i\n%x = load i32, ptr %at\nstore i32 %x, ptr %out";
        prepared(&format!("{head} {{ {body}\n{extra}\nret void }}"), "sm_90")
    };
    assert!(text("").contains("load i32, ptr addrspace(101)") && !text("").contains("alloca"));
    assert!(text("call void @leak(ptr %s)").contains("alloca"));
}

#[test]
fn passes_extra_arguments_in_a_buffer() {
    let callee = "define i64 @sum(i32 %first, ...) noinline {
        %list = alloca ptr\ncall void @llvm.va_start.p0(ptr %list)\n%a = va_arg ptr %list, i32
        %b = va_arg ptr %list, i64
        call void @llvm.va_end.p0(ptr %list)\n%c = add i32 %a, %first\n%d = zext i32 %c to i64
        %e = add i64 %d, %b\nret i64 %e }";
    let text = kernel(
        8,
        "%r = call i64 (i32, ...) @sum(i32 1, i32 20, i64 300)\nstore i64 %r, ptr %own",
    ) + callee;
    let launch = warpwave_sim::Launch::new(
        "k",
        [1; 3],
        [1; 3],
        vec![warpwave_sim::Argument::Buffer(vec![0; 8])],
    );
    let module = prepare(&text, "sm_90").unwrap();
    let outputs = warpwave_sim::ir::run(&module, &launch, warpwave_sim::Options::NVPTX).unwrap();
    assert_eq!(
        outputs.buffers[0].as_deref(),
        Some(&321u64.to_le_bytes()[..])
    );
    assert!(!module.to_string().contains("..."));
}

#[test]
fn converts_small_ifs_but_does_not_speculate_a_division() {
    let text = |op: &str| {
        let body = format!(
            "%x = load i32, ptr %own\n%some = icmp ne i32 %t, 0\nbr i1 %some, label %then, label %join
             then: %y = {op} i32 %x, %t\nbr label %join
             join: %r = phi i32 [%x, %entry], [%y, %then]\nstore i32 %r, ptr %own"
        );
        assert_preserved(&kernel(4, &body), 4, Random(0).bytes(16))
    };
    assert!(!text("add").contains("br "));
    assert!(text("udiv").contains("br "));
}

#[test]
fn a_remainder_comes_from_its_quotient() {
    let body =
        "%x = load i32, ptr %own\n%d = sub i32 -2, %t\n%r = srem i32 %x, %d\n%q = sdiv i32 %x, %d
        %both = xor i32 %q, %r\nstore i32 %both, ptr %own";
    let text = assert_preserved(&kernel(4, body), 8, Random(0).bytes(32));
    assert_eq!((count(&text, "sdiv"), count(&text, "srem")), (2, 0));
}

#[test]
fn addresses_step_with_their_loop_unless_the_index_may_wrap() {
    let text = |flag: &str, start: i32| {
        let body = format!(
            "%stride = trunc i32 %t to i8\n%middle = getelementptr i8, ptr %own, i32 512\nbr label %loop
             loop: %i = phi i8 [{start}, %entry], [%next, %loop]\n%row = mul {flag} i8 %i, %stride
             %index = sub {flag} i8 %row, 3
             %at = getelementptr i16, ptr %middle, i8 %index\n%beside = getelementptr i8, ptr %at, i32 6
             %x = load i16, ptr %at\nstore i16 %x, ptr %beside\n%next = add {flag} i8 %i, 2
             %more = icmp ne i8 %next, 20\nbr i1 %more, label %loop, label %done, !llvm.loop !{{!{{!\"llvm.loop.unroll.disable\"}}}}\ndone:"
        );
        assert_preserved(&kernel(1024, &body), 4, Random(0).bytes(4096))
    };
    assert_eq!(count(&text("nsw", -10), "phi ptr"), 2);
    assert_eq!(count(&text("", 100), "phi ptr"), 0);
}

#[test]
fn a_critical_section_stays_in_its_spin_loop() {
    let body = "%done = alloca i1\nbr label %spin
        spin: store i1 false, ptr %done\n%old = atomicrmw xchg ptr %p, i32 1 acquire\n%mine = icmp eq i32 %old, 0
        br i1 %mine, label %critical, label %test
        critical: store atomic i32 0, ptr %p release, align 4\nstore i1 true, ptr %done\nbr label %test
        test: %leave = load i1, ptr %done\nbr i1 %leave, label %out, label %spin
        out:";
    let text = prepared(&kernel(0, body), "gfx1100");
    assert!(
        text.find("store atomic").unwrap() < text.rfind("br i1").unwrap(),
        "{text}"
    );
}
