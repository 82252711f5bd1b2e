//! What the passes do to a module as a whole. `tests/files/optimize` has what they do to a function.

use crate::{kernel, prepare, prepared};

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
        .filter(|symbol| symbol.dead && !symbol.name.starts_with("llvm."))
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
fn inlines_what_a_callee_calls_once_its_pointer_is_an_alloca() {
    let step = |index: u32| format!("%v{} = mul i32 %v{index}, %v{index}\n", index + 1);
    let steps: String = (0..3000).map(step).collect();
    let text = format!(
        "define void @large(ptr %p) {{ %v0 = load i32, ptr %p\n{steps}store i32 %v3000, ptr %p\nret void }}
        define void @wrapper(ptr %p) {{ call void @large(ptr %p)\nret void }}
        define i32 @k(i32 %x) {{
            %cell = alloca i32\nstore i32 %x, ptr %cell\ncall void @wrapper(ptr %cell)
            %y = load i32, ptr %cell\nret i32 %y }}"
    );
    assert!(!prepared(&text, "gfx1100").contains("alloca"));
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
