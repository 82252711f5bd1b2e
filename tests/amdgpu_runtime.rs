//! What only AMD's hardware and runtime give a meaning, run as code objects: the IR's interpreter knows none of it.

use libtest_mimic::Trial;
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave::{Compiler, FileType, Options};

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        buffer_pointers_reach_their_buffer_and_no_further,
        a_long_packed_vector_is_too_much_for_a_buffer_pointer,
        neighbours_in_a_buffer_move_together_and_stop_at_its_end,
        accesses_to_overlapping_buffers_keep_their_meaning,
        buffers_are_gathered_from,
        operations_round_by_the_mode_that_is_set,
        kernels_share_only_the_lds_that_they_reach,
        lds_lies_where_the_module_says,
        a_kernel_runs_in_the_modes_that_it_asks_for,
        constructors_run_in_the_order_of_their_priorities,
        distances_between_symbols_are_resolved,
        assembly_has_labels_and_expressions,
        printf_writes_records_and_lists_their_formats,
        a_fault_names_its_source_line,
        loads_go_straight_to_lds,
    ]
}

const CPUS: [&str; 2] = ["gfx1100", "gfx942"];
const BINARIES: [FileType; 2] = [FileType::Object, FileType::CodeObject];

fn compile(cpu: &str, file_type: FileType, text: &str) -> Vec<u8> {
    let mut options = Options::default();
    (options.file_type, options.verify) = (file_type, true);
    let text = format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}");
    let compiled = Compiler::new().cpu(cpu).options(options).compile(&text);
    compiled.unwrap_or_else(|error| panic!("{}", error.report()))
}

fn assembly(cpu: &str, text: &str) -> String {
    String::from_utf8(compile(cpu, FileType::Assembly, text)).unwrap()
}

fn launch(kernel: &str, threads: u32, words: &[u32]) -> Launch {
    let buffer = Argument::Buffer(words.iter().flat_map(|word| word.to_le_bytes()).collect());
    Launch::new(kernel, [1; 3], [threads, 1, 1], vec![buffer])
}

#[track_caller]
fn assert_runs_on(cpus: &[&str], text: &str, launch: &Launch, after: &[u32]) {
    for (cpu, file_type) in cpus
        .iter()
        .flat_map(|cpu| BINARIES.map(|file_type| (cpu, file_type)))
    {
        let outputs = run(
            &compile(cpu, file_type, text),
            &RunOptions::default(),
            launch,
        )
        .unwrap_or_else(|error| panic!("{cpu}: {error}"));
        let words = outputs.buffers[0].as_ref().unwrap().as_chunks().0.iter();
        assert_eq!(
            words.copied().map(u32::from_le_bytes).collect::<Vec<_>>(),
            after,
            "{cpu} {file_type:?}"
        );
    }
}

fn buffer_pointers_reach_their_buffer_and_no_further() {
    let text = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %base = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %data, i16 0, i64 40, i32 822243328)
  %first = getelementptr i32, ptr addrspace(7) %base, i32 %lane
  br label %loop
loop:
  %at = phi ptr addrspace(7) [%first, %entry], [%next, %loop]
  %count = phi i32 [0, %entry], [%more, %loop]
  %x = load i32, ptr addrspace(7) %at
  %y = add i32 %x, 10
  store i32 %y, ptr addrspace(7) %at
  %next = getelementptr inbounds i32, ptr addrspace(7) %at, i32 2
  %more = add i32 %count, 1
  %again = icmp ult i32 %more, %x
  br i1 %again, label %loop, label %done
done:
  %counter = getelementptr i32, ptr addrspace(7) %base, i32 4
  atomicrmw add ptr addrspace(7) %counter, i32 5 seq_cst
  %byte = getelementptr i8, ptr addrspace(7) %base, i32 21
  atomicrmw add ptr addrspace(7) %byte, i8 1 monotonic
  %odd = getelementptr i32, ptr addrspace(7) %base, i32 6
  store {<3 x i16>, float, i1} {<3 x i16> <i16 1, i16 2, i16 3>, float 1.0, i1 true}, ptr addrspace(7) %odd
  %beyond = getelementptr i32, ptr addrspace(7) %base, i32 10
  store i32 9, ptr addrspace(7) %beyond
  ret void
}"#;
    let after = [12, 11, 11, 1, 10, 0x200, 0x2_0001, 3, 0x3f80_0000, 1, 7];
    assert_runs_on(
        &CPUS,
        text,
        &launch("k", 2, &[2, 1, 1, 1, 0, 0, 0, 0, 0, 0, 7]),
        &after,
    );
}

fn a_long_packed_vector_is_too_much_for_a_buffer_pointer() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(7) %p) {
        store <255 x i65> zeroinitializer, ptr addrspace(7) %p
        ret void
    }";
    let compiler = warpwave::Compiler::new().cpu("gfx1100");
    let error = compiler
        .compile_module(crate::case::read(text).unwrap())
        .unwrap_err();
    assert_eq!(error.kind(), warpwave::ErrorKind::Limit, "{error}");
}

/// A raw buffer of so many bytes, in an address space.
fn buffer(space: u32, base: &str, bytes: u32) -> String {
    format!(
        "call ptr addrspace({space}) @llvm.amdgcn.make.buffer.rsrc.p{space}.p1(ptr addrspace(1) {base}, i16 0, i64 {bytes}, i32 822243328)"
    )
}

fn neighbours_in_a_buffer_move_together_and_stop_at_its_end() {
    let copies = (0..8).map(|word| {
        format!(
            "%from{word} = getelementptr i32, ptr addrspace(7) %source, i32 {word}
            %to{word} = getelementptr i32, ptr addrspace(7) %target, i32 {word}
            %x{word} = load i32, ptr addrspace(7) %from{word}
            store i32 %x{word}, ptr addrspace(7) %to{word}\n"
        )
    });
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{
        %source = {}\n%target = {}\n{}ret void }}",
        buffer(7, "%in", 20),
        buffer(7, "%out", 28),
        copies.collect::<String>()
    );
    let code = assembly("gfx1100", &text);
    let widths = ["buffer_load_b128", "buffer_store_b128"].map(|name| code.matches(name).count());
    assert_eq!(widths, [2, 2], "{code}");
    let mut launch = launch("k", 1, &[9; 8]);
    launch.arguments.push(Argument::Buffer(vec![1; 32]));
    let ones = 0x0101_0101;
    assert_runs_on(
        &CPUS,
        &text,
        &launch,
        &[ones, ones, ones, ones, ones, 0, 0, 9],
    );
}

/// Loads and stores through a fat pointer, two resources and a plain pointer, which all lead to one array.
fn accesses_to_overlapping_buffers_keep_their_meaning() {
    const STARTS: [usize; 4] = [0, 0, 2, 1];
    for seed in 0..150 {
        let mut dice = Dice::new(seed);
        let before: Vec<u32> = (0..12).map(|word| 100 * word).collect();
        let (mut after, mut loaded, mut body) =
            (before.clone(), vec![("7".to_owned(), 7)], String::new());
        let (mut way, mut next) = (0, [[0; 2]; 4]);
        for step in 0..24 {
            if dice.below(4) == 0 {
                way = dice.below(4) as usize;
            }
            let is_store = dice.below(2) == 0;
            let word = &mut next[way][usize::from(is_store)];
            *word = if dice.below(5) == 0 {
                dice.below(10) as usize
            } else {
                (*word + 1) % 10
            };
            let cell = &mut after[STARTS[way] + *word];
            body += &format!("%at{step} = add nuw i32 %lane, {}\n", 4 * *word);
            let pointer = format!("ptr addrspace({}) %p{step}", [7, 8, 8, 1][way]);
            let place = format!("ptr addrspace(8) %way{way}, i32 %at{step}, i32 0, i32 0");
            let is_pointer = way % 3 == 0;
            if is_pointer {
                let base = pointer.replace(&format!("%p{step}"), &format!("%way{way}"));
                body += &format!("%p{step} = getelementptr i8, {base}, i32 %at{step}\n");
            }
            let (name, value) = loaded[dice.below(loaded.len() as u64) as usize].clone();
            body += &match (is_store, is_pointer) {
                (true, true) => format!("store i32 {name}, {pointer}\n"),
                (true, false) => format!(
                    "call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 {name}, {place})\n"
                ),
                (false, true) => format!("%x{step} = load i32, {pointer}\n"),
                (false, false) => {
                    format!("%x{step} = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32({place})\n")
                }
            };
            if is_store {
                *cell = value;
            } else {
                body += &format!("%y{step} = add i32 %x{step}, {name}\n");
                loaded.push((format!("%y{step}"), *cell + value));
            }
        }
        let text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %data) {{
            %lane = call i32 @llvm.amdgcn.workitem.id.x()
            %third = getelementptr i32, ptr addrspace(1) %data, i32 2
            %way3 = getelementptr i32, ptr addrspace(1) %data, i32 1
            %way0 = {}\n%way1 = {}\n%way2 = {}\n{body}ret void }}",
            buffer(7, "%data", 48),
            buffer(8, "%data", 48),
            buffer(8, "%third", 40),
        );
        assert_runs_on(&CPUS, &text, &launch("k", 1, &before), &after);
    }
}

fn buffers_are_gathered_from() {
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
        %base = {}
        %indices = load <4 x i32>, ptr addrspace(1) %data
        %places = getelementptr i32, ptr addrspace(7) %base, <4 x i32> %indices
        %x = call <4 x i32> @llvm.masked.gather.v4i32.v4p7(<4 x ptr addrspace(7)> align 4 %places, <4 x i1> <i1 1, i1 1, i1 0, i1 1>, <4 x i32> splat (i32 8))
        store <4 x i32> %x, ptr addrspace(7) %base
        ret void }}",
        buffer(7, "%data", 24)
    );
    assert_runs_on(
        &CPUS,
        &text,
        &launch("k", 1, &[5, 4, 4, 6, 40, 50, 60]),
        &[50, 40, 8, 0, 40, 50, 60],
    );
}

fn operations_round_by_the_mode_that_is_set() {
    let sum = |mode: u32| {
        format!(
            r#"call void @llvm.set.rounding(i32 {mode})
  %sum{mode} = call float @llvm.experimental.constrained.fadd.f32(float 1.0, float 0x3E10000000000000, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  %mode{mode} = call i32 @llvm.get.rounding()
  %sum_at{mode} = getelementptr [2 x i32], ptr addrspace(1) %out, i32 {mode}, i32 0
  %mode_at{mode} = getelementptr [2 x i32], ptr addrspace(1) %out, i32 {mode}, i32 1
  store float %sum{mode}, ptr addrspace(1) %sum_at{mode}
  store i32 %mode{mode}, ptr addrspace(1) %mode_at{mode}
"#
        )
    };
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) strictfp {{ {} ret void }}",
        [0, 2, 3, 1].map(sum).concat()
    );
    let one = 1_f32.to_bits();
    assert_runs_on(
        &CPUS,
        &text,
        &launch("k", 1, &[9; 8]),
        &[one, 0, one, 1, one + 1, 2, one, 3],
    );
}

fn kernels_share_only_the_lds_that_they_reach() {
    let user = |name: &str, words: u32| {
        format!(
            "@{name}.lds = internal addrspace(3) global [{words} x i32] poison
define internal i32 @{name}(i32 %x) noinline {{
  %old = atomicrmw xchg ptr addrspace(3) @{name}.lds, i32 %x monotonic
  ret i32 %old
}}\n"
        )
    };
    let kernel = |name: &str| {
        format!(
            "define amdgpu_kernel void @{name}.kernel(ptr addrspace(1) %out) {{
  call i32 @common(i32 1)
  call i32 @{name}(i32 2)
  store volatile i32 3, ptr addrspace(3) @own
  %one = call i32 @common(i32 0)
  %two = call i32 @{name}(i32 0)
  %tens = mul i32 %one, 10
  %both = add i32 %tens, %two
  store i32 %both, ptr addrspace(1) %out
  ret void
}}\n"
        )
    };
    let functions = [
        user("sort", 10240),
        user("scan", 10240),
        user("common", 256),
        kernel("sort"),
        kernel("scan"),
    ];
    let text = "@own = internal addrspace(3) global i32 poison\n".to_owned() + &functions.concat();
    for name in ["sort.kernel", "scan.kernel"] {
        assert_runs_on(&CPUS, &text, &launch(name, 1, &[0]), &[12]);
    }
    assert_eq!(
        assembly("gfx942", &text)
            .matches(".amdhsa_group_segment_fixed_size 41988")
            .count(),
        2
    );
}

fn lds_lies_where_the_module_says() {
    let text = r#"@slot = internal addrspace(3) global i32 poison, !absolute_symbol !{i32 68, i32 69}
@dynamic = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-lds-size"="256" {
  store volatile i32 7, ptr addrspace(3) @slot
  store volatile i32 8, ptr addrspace(3) inttoptr (i32 252 to ptr addrspace(3))
  %seven = load volatile i32, ptr addrspace(3) inttoptr (i32 68 to ptr addrspace(3))
  %end = ptrtoint ptr addrspace(3) @dynamic to i32
  %sum = add i32 %seven, %end
  store i32 %sum, ptr addrspace(1) %out
  ret void
}"#;
    assert_runs_on(&CPUS, text, &launch("k", 1, &[0]), &[263]);
    let beside_another = format!("{text}\n@other = addrspace(3) global i32 poison");
    for (cpu, text) in [("sm_90", text), ("gfx942", &beside_another)] {
        let error = Compiler::new().cpu(cpu).compile(text).unwrap_err();
        assert!(error.to_string().contains("fixed address"), "{error}");
    }
}

fn a_kernel_runs_in_the_modes_that_it_asks_for() {
    let text = r#"define internal float @saturate(float %x) noinline {
  %raised = call float @llvm.maxnum.f32(float %x, float 0.0)
  %r = call float @llvm.minnum.f32(float %raised, float 1.0)
  ret float %r
}
define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-ieee"="false" "amdgpu-dx10-clamp"="false"
    "denormal-fp-math-f32"="preserve-sign" {
  %nan = load float, ptr addrspace(1) %p
  %doubled = call float asm "v_add_f32_e64 $0, $1, $1 mul:2", "=v,v"(float 1.0)
  %passed = call float asm "v_add_f32_e64 $0, $1, $1 clamp", "=v,v"(float %nan)
  %zero = call float @saturate(float %nan)
  %one = insertelement <3 x float> poison, float %doubled, i32 0
  %two = insertelement <3 x float> %one, float %passed, i32 1
  %all = insertelement <3 x float> %two, float %zero, i32 2
  store <3 x float> %all, ptr addrspace(1) %p, align 4
  ret void
}"#;
    let (nan, four) = (f32::NAN.to_bits(), 4f32.to_bits());
    let launch = launch("k", 1, &[nan; 3]);
    assert_runs_on(&["gfx1100", "gfx942"], text, &launch, &[four, nan, 0]);
}

fn constructors_run_in_the_order_of_their_priorities() {
    let list = "appending global [2 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 9, ptr @late, ptr null}, {i32, ptr, ptr} {i32 1, ptr @early, ptr null}]";
    let text = format!(
        r#"@llvm.global_ctors = {list}
@llvm.global_dtors = {list}
define internal void @late() {{ call void asm sideeffect "; late", ""() ret void }}
define internal void @early() {{ call void asm sideeffect "; early", ""() ret void }}"#
    );
    let text = assembly("gfx942", &text);
    let is_wanted = |word: &&str| {
        matches!(
            *word,
            "amdgcn.device.init:" | "amdgcn.device.fini:" | "early" | "late" | "init" | "fini"
        )
    };
    let words: Vec<_> = text
        .split([' ', '\n', '\'', '"'])
        .filter(is_wanted)
        .collect();
    assert_eq!(
        words,
        [
            "amdgcn.device.init:",
            "early",
            "late",
            "amdgcn.device.fini:",
            "late",
            "early",
            "init",
            "fini"
        ]
    );
}

fn distances_between_symbols_are_resolved() {
    let distance = |to: &str| {
        format!(
            "i32 trunc (i64 sub (i64 ptrtoint (ptr addrspace(1) @{to} to i64), i64 ptrtoint (ptr addrspace(1) @table to i64)) to i32)"
        )
    };
    let text = format!(
        "@near = private addrspace(1) constant i32 5
@far = private addrspace(1) global i32 6
@table = private addrspace(1) constant [2 x i32] [{}, {}]
define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %entry = getelementptr i32, ptr addrspace(1) @table, i32 %lane
  %distance = load i32, ptr addrspace(1) %entry
  %target = getelementptr i8, ptr addrspace(1) @table, i32 %distance
  %x = load volatile i32, ptr addrspace(1) %target
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %x, ptr addrspace(1) %at
  ret void
}}",
        distance("near"),
        distance("far")
    );
    assert_runs_on(&CPUS, &text, &launch("k", 2, &[0; 2]), &[5, 6]);
}

fn assembly_has_labels_and_expressions() {
    let text = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = call i32 asm sideeffect "s_mov_b32 $0, $1 * 2 + 1\0Aagain${:uid}: s_add_u32 $0, $0, $0\0As_cmp_lt_u32 $0, 1 << 5\0As_cbranch_scc1 again${:uid}", "=s,n,~{scc}"(i32 3)
  store i32 %x, ptr addrspace(1) %out
  ret void
}"#;
    assert_runs_on(&CPUS, text, &launch("k", 1, &[0]), &[56]);
}

fn printf_writes_records_and_lists_their_formats() {
    let text = r#"
@format = private addrspace(4) constant [15 x i8] c"%s: %d%% %.1f\0A\00"
@name = private addrspace(4) constant [5 x i8] c"load\00"
declare i32 @printf(ptr addrspace(4), ...)
define amdgpu_kernel void @k(i32 %x, float %y) {
  %wide = fpext float %y to double
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, ptr addrspace(4) @name, i32 %x, double %wide)
  ret void
}"#;
    let listing = assembly("gfx1100", text);
    assert!(
        listing.contains("hidden_printf_buffer") && listing.contains("1:3:8:4:4:%s"),
        "{listing}"
    );
    compile("gfx1100", FileType::CodeObject, text);
}

fn loads_go_straight_to_lds() {
    let text = r#"
@tile = internal addrspace(3) global [8 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %next = getelementptr i32, ptr addrspace(1) %own, i32 1
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %next, ptr addrspace(3) @tile, i32 2, i32 4, i32 0)
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 0, i64 16, i32 131072)
  %scaled = shl i32 %lane, 2
  %offset = add nuw i32 %scaled, 12
  %half = getelementptr i32, ptr addrspace(3) @tile, i32 4
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) %half, i32 4, i32 %offset, i32 0, i32 0, i32 0)
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %lane
  %first = getelementptr i32, ptr addrspace(3) %slot, i32 1
  %second = getelementptr i32, ptr addrspace(3) %slot, i32 4
  %x = load i32, ptr addrspace(3) %first
  %y = load i32, ptr addrspace(3) %second
  %sum = add i32 %x, %y
  store i32 %sum, ptr addrspace(1) %own
  ret void
}"#;
    let launch = launch("k", 2, &[1, 2, 0x1_0003, 0x2_0004]);
    assert_runs_on(
        &["gfx942"],
        text,
        &launch,
        &[0x2_0007, 4, 0x1_0003, 0x2_0004],
    );
    let listing = assembly("gfx942", text);
    let between = listing
        .split_once(" lds\n")
        .unwrap()
        .1
        .split_once("ds_read")
        .unwrap()
        .0;
    assert!(between.contains("vmcnt(0)"), "{listing}");
}

fn a_fault_names_its_source_line() {
    let text = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !2 {
  store volatile i32 1, ptr addrspace(1) %out, !dbg !DILocation(line: 7, column: 3, scope: !2)
  %beyond = getelementptr i32, ptr addrspace(1) %out, i32 1
  store volatile i32 2, ptr addrspace(1) %beyond, !dbg !3
  ret void
}
!1 = !DIFile(filename: "two words.py", directory: "/source")
!2 = distinct !DISubprogram(name: "k", file: !1, scope: !1)
!3 = !DILocation(line: 9, column: 5, scope: !2)"#;
    assert!(assembly("gfx942", text).contains(".loc 1 9 5"));
    for file_type in BINARIES {
        let fault = run(
            &compile("gfx942", file_type, text),
            &RunOptions::default(),
            &launch("k", 1, &[0]),
        )
        .unwrap_err();
        assert!(fault.to_string().contains("two words.py:9"), "{fault}");
    }
}
