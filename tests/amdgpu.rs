//! What AMDGPU selection chooses, read from the assembly text. `tests/files/amdgpu_*.ll` check what the code computes.

use libtest_mimic::Trial;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave::{Compiler, FileType, Options, Source};

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        a_loop_counter_stays_scalar_under_a_divergent_branch,
        a_uniform_join_inside_a_divergent_branch_stays_scalar,
        addresses_use_a_scalar_base_and_the_immediate,
        only_the_inputs_that_are_read_are_enabled,
        a_store_waits_for_a_scalar_load_that_it_could_overtake,
        scopes_choose_write_backs_and_invalidations,
        lds_accesses_from_one_base_are_paired,
        one_atomic_for_a_wave_gives_each_thread_its_own_ticket,
        a_flushing_function_keeps_subnormals_while_it_divides,
        what_the_processor_lacks_is_refused_by_name,
        operands_that_do_not_suit_an_intrinsic_are_refused,
        an_intrinsic_with_too_wide_a_result_is_refused,
        a_by_value_object_lies_on_the_stack,
        a_clobbered_register_must_exist,
        a_template_can_name_its_clobbers,
        a_named_register_must_hold_its_operand,
        an_atomic_that_pcie_lacks_needs_a_promise_or_a_loop,
        hazards_of_inline_assembly_are_cured_after_it,
        a_workgroup_fits_the_registers_of_its_kernel_and_callees,
        a_callee_in_another_file_gets_every_register,
        a_function_leaves_its_callers_denormal_mode_as_it_was,
        forms_that_the_hardware_mishandles_are_avoided,
        printf_formats_reach_the_metadata,
        only_a_possible_signalling_nan_is_quieted,
        a_changed_row_changes_the_code,
        scalar_operations_are_packed,
        high_halves_are_written_in_place,
        a_fence_for_lds_leaves_global_memory_alone,
        a_full_wave_sums_before_its_atomic,
        preloaded_arguments_arrive_in_registers,
    ]
}

const DECLARATIONS: &str =
    "declare i32 @llvm.amdgcn.workitem.id.x()\ndeclare i32 @llvm.amdgcn.workgroup.id.z()\n";

pub(crate) fn try_compile(cpu: &str, module: &str) -> Result<String, String> {
    let text = format!("{DECLARATIONS}{module}");
    let bytes = Compiler::new()
        .cpu(cpu)
        .compile(Source::new("case.ll", &text))
        .map_err(|error| error.report())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn kernel(cpu: &str, parameters: &str, body: &str) -> String {
    let start = "entry:\n%lane = call i32 @llvm.amdgcn.workitem.id.x()";
    let module =
        format!("define amdgpu_kernel void @k({parameters}) {{\n{start}\n{body}\nret void\n}}");
    try_compile(cpu, &module).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub(crate) fn assert_in_order(text: &str, wanted: &[&str]) {
    let mut rest = text;
    for piece in wanted {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("`{piece}` is missing or out of order in\n{text}"))
            .1;
    }
}

fn a_loop_counter_stays_scalar_under_a_divergent_branch() {
    let body = "%active = icmp ult i32 %lane, 7
        br i1 %active, label %loop, label %done
        loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        store volatile i32 %lane, ptr addrspace(1) %out
        %next = add i32 %i, 3
        %again = icmp ult i32 %next, %n
        br i1 %again, label %loop, label %done
        done:";
    assert_in_order(
        &kernel("gfx942", "ptr addrspace(1) %out, i32 %n", body),
        &["saveexec", "s_add_i32", "s_cbranch_scc"],
    );
}

fn a_uniform_join_inside_a_divergent_branch_stays_scalar() {
    let body = "%active = icmp ult i32 %lane, 7
        br i1 %active, label %inside, label %done
        inside:
        %large = icmp ugt i32 %n, 9
        br i1 %large, label %then, label %join
        then:
        store volatile i32 %lane, ptr addrspace(1) %out
        br label %join
        join:
        %factor = phi i32 [5, %inside], [%n, %then]
        %product = mul i32 %factor, %n
        store i32 %product, ptr addrspace(1) %out
        br label %done
        done:";
    assert_in_order(
        &kernel("gfx1100", "ptr addrspace(1) %out, i32 %n", body),
        &["saveexec", "s_mul_i32"],
    );
}

fn addresses_use_a_scalar_base_and_the_immediate() {
    let body = "%row = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %lane
        %cell = getelementptr inbounds i8, ptr addrspace(1) %row, i64 400
        store i32 %lane, ptr addrspace(1) %cell";
    assert_in_order(
        &kernel("gfx942", "ptr addrspace(1) %out", body),
        &["global_store_dword", ", s[", "] offset:400"],
    );
}

fn only_the_inputs_that_are_read_are_enabled() {
    let body = "%z = call i32 @llvm.amdgcn.workgroup.id.z()\nstore i32 %z, ptr addrspace(1) %out";
    let text = kernel("gfx942", "ptr addrspace(1) %out", body);
    assert_in_order(
        &text,
        &[
            "dispatch_ptr 0",
            "workgroup_id_y 0",
            "workgroup_id_z 1",
            "workitem_id 0",
        ],
    );
}

fn a_store_waits_for_a_scalar_load_that_it_could_overtake() {
    let body = "%old = load i32, ptr addrspace(1) %cell
        store volatile i32 5, ptr addrspace(1) %cell
        store volatile i32 %old, ptr addrspace(3) null";
    let text = kernel("gfx942", "ptr addrspace(1) %cell", body);
    assert_in_order(
        &text,
        &["s_load_dword s", "lgkmcnt(0)", "global_store_dword"],
    );
}

fn scopes_choose_write_backs_and_invalidations() {
    let body = "store i32 %lane, ptr addrspace(1) %flag
        %old = atomicrmw xchg ptr addrspace(1) %flag, i32 %lane syncscope(\"agent\") acq_rel";
    let code = |cpu| kernel(cpu, "ptr addrspace(1) %flag", body);
    assert_in_order(
        &code("gfx942"),
        &[
            "buffer_wbl2 sc1",
            "vmcnt(0)",
            "global_atomic_swap",
            "vmcnt(0)",
            "buffer_inv sc1",
        ],
    );
    assert_in_order(
        &code("gfx1100"),
        &[
            "s_waitcnt_vscnt",
            "global_atomic_swap",
            "buffer_gl1_inv",
            "buffer_gl0_inv",
        ],
    );
}

fn lds_accesses_from_one_base_are_paired() {
    let body = "%near = getelementptr i32, ptr addrspace(3) %tile, i32 %lane
        %far = getelementptr i32, ptr addrspace(3) %near, i32 512
        %a = load i32, ptr addrspace(3) %near
        %b = load i32, ptr addrspace(3) %far
        store i32 %b, ptr addrspace(3) %near
        store i32 %a, ptr addrspace(3) %far";
    assert_in_order(
        &kernel("gfx942", "ptr addrspace(3) %tile", body),
        &["ds_read2st64_b32", "ds_write2st64_b32"],
    );
}

fn one_atomic_for_a_wave_gives_each_thread_its_own_ticket() {
    let text = format!(
        "{DECLARATIONS}define amdgpu_kernel void @k(ptr addrspace(1) %count, ptr addrspace(1) %tickets) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %is_odd = trunc i32 %lane to i1
        br i1 %is_odd, label %draw, label %done
        draw:
        %ticket = atomicrmw sub ptr addrspace(1) %count, i32 3 syncscope(\"agent\") monotonic
        %index = lshr i32 %lane, 1
        %cell = getelementptr i8, ptr addrspace(1) %tickets, i32 %index
        %byte = trunc i32 %ticket to i8
        store i8 %byte, ptr addrspace(1) %cell
        br label %done
        done:
        ret void
        }}"
    );
    let mut options = Options::default();
    options.file_type = FileType::CodeObject;
    let buffers = vec![
        Argument::Buffer(vec![150, 0, 0, 0]),
        Argument::Buffer(vec![0; 50]),
    ];
    let launch = Launch::new("k", [1; 3], [100, 1, 1], buffers);
    for cpu in ["gfx1100", "gfx942"] {
        assert_in_order(
            &try_compile(cpu, &text[DECLARATIONS.len()..]).unwrap(),
            &["s_bcnt1", "global_atomic_"],
        );
        let code = Compiler::new()
            .cpu(cpu)
            .options(options.clone())
            .compile(text.as_str())
            .unwrap();
        let mut buffers = run(&code, &RunOptions::default(), &launch).unwrap().buffers;
        buffers[1]
            .iter_mut()
            .for_each(|tickets| tickets.sort_unstable());
        assert_eq!(
            buffers,
            [
                Some(vec![0; 4]),
                Some((1..=50).map(|turn| 3 * turn).collect())
            ],
            "{cpu}"
        );
    }
}

fn a_flushing_function_keeps_subnormals_while_it_divides() {
    let module = "define float @f(float %x, float %y) \"denormal-fp-math-f32\"=\"preserve-sign\" {
        %quotient = fdiv float %x, %y
        ret float %quotient
        }";
    let text = try_compile("gfx1100", module).expect("it compiles");
    assert_in_order(
        &text,
        &[
            "s_denorm_mode 15",
            "v_fma_f32",
            "s_denorm_mode 12",
            "v_div_fmas_f32",
        ],
    );
}

fn what_the_processor_lacks_is_refused_by_name() {
    let module = "declare float @llvm.amdgcn.cvt.f32.fp8(i32, i32)
        define float @f(i32 %bytes) {
        %wide = call float @llvm.amdgcn.cvt.f32.fp8(i32 %bytes, i32 0)
        ret float %wide
        }";
    assert!(try_compile("gfx942", module).is_ok());
    assert_in_order(
        &try_compile("gfx1100", module).unwrap_err(),
        &["case.ll:5", "`llvm.amdgcn.cvt.f32.fp8`", "gfx1100"],
    );
}

fn operands_that_do_not_suit_an_intrinsic_are_refused() {
    let calls = [
        // `row_bcast:15` is CDNA's alone.
        "i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %i, i32 322, i32 15, i32 15, i1 0)",
        "i32 @llvm.amdgcn.mov.dpp.i32(i32 %i, i32 -1, i32 15, i32 15, i1 0)",
        "float @llvm.amdgcn.div.fmas.f32(float %x, float %x, float %x, float %x)",
        "double @llvm.amdgcn.div.fmas.f32(float %x, float %x, float %x, i1 0)",
        "i64 @llvm.amdgcn.s.getpc(i32 1)",
        "<2 x ptr> @llvm.amdgcn.addrspacecast.nonnull.v2p0.v2p3(<2 x ptr addrspace(3)> %shared)",
        "i64 @llvm.amdgcn.raw.buffer.atomic.add.i64(i32 %i, <4 x i32> %buffer, i32 0, i32 0, i32 0)",
        "void @llvm.amdgcn.raw.buffer.store.format.f32([1 x float] [float 1.0], <4 x i32> %buffer, i32 0, i32 0, i32 0)",
    ];
    let parameters = "i32 %i, float %x, <4 x i32> %buffer, <2 x ptr addrspace(3)> %shared";
    for call in calls {
        let ty = call.split(" @").next().unwrap();
        let (name, result) = if ty == "void" {
            ("", "")
        } else {
            ("%r =", "%r")
        };
        let module =
            format!("define {ty} @f({parameters}) {{\n{name} call {call}\nret {ty} {result}\n}}");
        assert_in_order(
            &try_compile("gfx1100", &module).unwrap_err(),
            &["case.ll:4", "with these operands on gfx1100"],
        );
    }
}

fn an_intrinsic_with_too_wide_a_result_is_refused() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        %hidden = call <4 x i32> @llvm.amdgcn.implicitarg.ptr()
        store <4 x i32> %hidden, ptr addrspace(1) %out
        ret void
    }";
    assert_in_order(
        &try_compile("gfx1100", module).unwrap_err(),
        &["case.ll:4", "`llvm.amdgcn.implicitarg.ptr`"],
    );
}

/// The offsets are those that `llc` gives these parameters.
fn a_by_value_object_lies_on_the_stack() {
    let module = "declare void @other(ptr addrspace(5) byval([3 x i8]), ptr addrspace(5) byval(i32) align 16, i32)
        define void @f(ptr addrspace(5) %bytes, ptr addrspace(5) %word) {
        call void @other(ptr addrspace(5) byval([3 x i8]) %bytes, ptr addrspace(5) byval(i32) align 16 %word, i32 77)
        ret void
        }";
    let text = try_compile("gfx942", module).expect("it compiles");
    for (start, end) in [
        ("scratch_store_byte", "s32 offset:2"),
        ("scratch_store_dword", "s32 offset:16"),
        ("v_mov_b32_e32 v0,", "0x4d"),
    ] {
        assert!(
            text.lines()
                .any(|line| line.contains(start) && line.ends_with(end)),
            "{start} {end}\n{text}"
        );
    }
}

fn a_clobbered_register_must_exist() {
    let module = "define void @f() {\ncall void asm sideeffect \"\", \"~{s102}\"()\nret void\n}";
    assert!(try_compile("gfx1100", module).is_ok());
    assert_in_order(
        &try_compile("gfx942", module).unwrap_err(),
        &["case.ll:4", "s102"],
    );
}

fn a_template_can_name_its_clobbers() {
    let module = "define void @f() {
        call void asm \"s_mov_b32 $2, $0 ; $1\", \"i,~{memory},~{scc},~{s20}\"(i32 7)
        ret void
    }";
    assert_in_order(
        &try_compile("gfx942", module).unwrap(),
        &["s_mov_b32 s20, 7"],
    );
}

fn a_named_register_must_hold_its_operand() {
    let passing = |register: &str, ty: &str| {
        let call = format!("call void asm sideeffect \"\", \"{{{register}}}\"({ty} %x)");
        try_compile(
            "gfx942",
            &format!("define void @f({ty} inreg %x) {{\n{call}\nret void\n}}"),
        )
    };
    for (register, fits, too_wide) in [
        ("m0", "i32", "i64"),
        ("vcc", "i64", "i128"),
        ("s100", "i64", "i128"),
    ] {
        passing(register, fits).unwrap();
        assert_in_order(
            &passing(register, too_wide).unwrap_err(),
            &["the constraint", register],
        );
    }
}

fn an_atomic_that_pcie_lacks_needs_a_promise_or_a_loop() {
    let loops = |cpu, operation, promise| {
        let module = format!(
            "define i64 @f(ptr addrspace(1) %p, i64 %v) {{
            %old = atomicrmw {operation} ptr addrspace(1) %p, i64 %v syncscope(\"workgroup\") monotonic{promise}
            ret i64 %old\n}}\n!0 = !{{}}"
        );
        try_compile(cpu, &module).unwrap().contains("cmpswap")
    };
    assert!(loops("gfx1100", "umax", ""));
    assert!(!loops("gfx1100", "umax", ", !amdgpu.no.remote.memory !0"));
    assert!(!loops("gfx1100", "sub", ""));
    assert!(!loops("gfx942", "umax", ""));
}

fn hazards_of_inline_assembly_are_cured_after_it() {
    let after = |cpu, template: &str, reader: &str| {
        let body = format!(
            "%x = call i32 asm \"{template}\", \"=v,v\"(i32 %lane)\n%y = {reader}\nstore i32 %y, ptr addrspace(1) %p"
        );
        let text = kernel(cpu, "ptr addrspace(1) inreg %p", &body);
        text.split_once("ASMEND").unwrap().1.to_owned()
    };
    let permute = "call i32 @llvm.amdgcn.mov.dpp.i32(i32 %x, i32 1, i32 15, i32 15, i1 true)";
    assert_in_order(
        &after("gfx942", "v_not_b32 $0, $1", permute),
        &["s_nop", "_dpp"],
    );
    assert_in_order(
        &after("gfx942", "v_unknown $0, $1", "mul i32 %x, %x"),
        &["s_nop 4", "v_mul"],
    );
    assert_in_order(
        &after("gfx1100", "v_exp_f32 $0, $1", "mul i32 %x, %x"),
        &["s_waitcnt_depctr", "v_mul"],
    );
}

/// The number after a key of the metadata.
fn reported(text: &str, key: &str) -> u32 {
    let value = text.split_once(&format!("{key}: ")).unwrap().1;
    value.lines().next().unwrap().parse().unwrap()
}

fn a_workgroup_fits_the_registers_of_its_kernel_and_callees() {
    let module = "define void @crowded(ptr addrspace(1) %p) noinline {
        %all = load volatile <128 x i32>, ptr addrspace(1) %p
        store volatile <128 x i32> %all, ptr addrspace(1) %p
        ret void\n}
        define amdgpu_kernel void @k(ptr addrspace(1) %p) \"target-features\"=\"+cumode\" {
        call void @crowded(ptr addrspace(1) %p)
        ret void\n}";
    assert!(reported(&try_compile("gfx1100", module).unwrap(), ".vgpr_count") <= 96);
    let naming = |attribute| {
        let body = "call void asm sideeffect \"\", \"~{v200}\"()\nret void";
        try_compile(
            "gfx942",
            &format!("define amdgpu_kernel void @k() {attribute} {{\n{body}\n}}"),
        )
    };
    assert_eq!(
        reported(&naming("").unwrap(), ".max_flat_workgroup_size"),
        512
    );
    let refusal = naming("\"amdgpu-flat-work-group-size\"=\"1,1024\"").unwrap_err();
    assert!(refusal.contains("512 threads, and not 1024"), "{refusal}");
}

fn a_callee_in_another_file_gets_every_register() {
    for (cpu, threads, registers) in [
        ("gfx1100", 1024, 192),
        ("gfx942", 1024, 128),
        ("gfx942", 256, 512),
    ] {
        let module = format!(
            "declare void @elsewhere()
            define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,{threads}\" {{
            call void @elsewhere()\nret void\n}}"
        );
        let text = try_compile(cpu, &module).unwrap();
        assert_eq!(reported(&text, ".vgpr_count"), registers);
        assert_eq!(reported(&text, ".sgpr_count"), 108);
    }
}

fn a_function_leaves_its_callers_denormal_mode_as_it_was() {
    let module = "define float @f(float %x) \"denormal-fp-math-f32\"=\"dynamic\" {
        %q = fdiv float 3.0, %x\nret float %q\n}";
    let text = try_compile("gfx1100", module).unwrap();
    assert_in_order(
        &text,
        &["s_getreg", "s_denorm_mode 15", "v_fma", "s_setreg_b32"],
    );
}

fn forms_that_the_hardware_mishandles_are_avoided() {
    let body = "%pair = load <2 x i32>, ptr addrspace(4) %in, align 4
        %low = extractelement <2 x i32> %pair, i32 0
        %wide = call float @llvm.amdgcn.cvt.f32.bf8(i32 %low, i32 0)
        %high = extractelement <2 x i32> %pair, i32 1
        %at = getelementptr float, ptr addrspace(3) null, i32 %high
        store float %wide, ptr addrspace(3) %at";
    let text = kernel("gfx942", "ptr addrspace(4) %in", body);
    assert!(text.contains("v_cvt_f32_bf8_sdwa"), "{text}");
    for operands in text
        .lines()
        .filter_map(|line| line.strip_prefix("\ts_load_dwordx2 "))
    {
        let operands: Vec<_> = operands.split(", ").collect();
        assert_ne!(operands[0], operands[1]);
    }
    let mut body = String::from(
        "%base = getelementptr i8, ptr addrspace(1) %p, i32 %lane\n%sum0 = add i8 0, 0\n",
    );
    for index in 0..40 {
        body += &format!(
            "%at{index} = getelementptr i64, ptr addrspace(1) %base, i32 {index}
            %byte{index} = load i8, ptr addrspace(1) %at{index}\n"
        );
    }
    for index in 0..40 {
        body += &format!("%sum{} = xor i8 %sum{index}, %byte{index}\n", index + 1);
    }
    let text = kernel(
        "gfx1100",
        "ptr addrspace(1) %p",
        &(body + "store i8 %sum40, ptr addrspace(1) %p"),
    );
    let clauses = text
        .lines()
        .filter_map(|line| line.strip_prefix("\ts_clause "));
    assert_eq!(
        clauses.map(|length| length.parse::<u32>().unwrap()).max(),
        Some(31),
        "{text}"
    );
}

fn printf_formats_reach_the_metadata() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
        %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
        store ptr addrspace(4) %hidden, ptr addrspace(1) %p\nret void\n}";
    assert!(!try_compile("gfx942", module).unwrap().contains("printf"));
    let listed = format!("{module}\n!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"7:0:ready\"}}");
    let text = try_compile("gfx942", &listed).unwrap();
    assert_in_order(
        &text,
        &[
            ".offset: 80",
            "hidden_printf_buffer",
            "amdhsa.printf",
            "7:0:ready",
        ],
    );
}

fn only_a_possible_signalling_nan_is_quieted() {
    let module = "define double @f(double %x, i32 %n) {
        entry:\nbr label %loop
        loop:
        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
        %most = phi double [ 0.0, %entry ], [ %more, %loop ]
        %term = uitofp i32 %i to double
        %more = call double @llvm.maxnum.f64(double %most, double %term)
        %next = add i32 %i, 1
        %again = icmp ult i32 %next, %n
        br i1 %again, label %loop, label %done, !llvm.loop !0
        done:
        %least = call double @llvm.minnum.f64(double %more, double %x)
        ret double %least\n}
        !0 = distinct !{!0, !{!\"llvm.loop.unroll.disable\"}}";
    let text = try_compile("gfx942", module).unwrap();
    assert_eq!(text.matches("v_max_f64").count(), 2, "{text}");
}

fn a_changed_row_changes_the_code() {
    use warpwave::target::{Action, ValueType};
    use warpwave_core::dag::Opcode;
    let source = "define i32 @f(i32 %x) { %r = call i32 @llvm.ctpop.i32(i32 %x)  ret i32 %r }";
    for (action, has_instruction) in [(Action::Legal, true), (Action::Expand, false)] {
        let mut target = warpwave_amdgpu::Amdgpu::new(None, "gfx1100", "").unwrap();
        target
            .tables_mut()
            .set(action, &[Opcode::Ctpop], &[ValueType::I32]);
        let text = Compiler::new()
            .target(Box::new(target))
            .compile(source)
            .unwrap();
        assert_eq!(
            String::from_utf8(text).unwrap().contains("v_bcnt"),
            has_instruction
        );
    }
}

fn packed_pairs(cpu: &str) -> String {
    try_compile(cpu, include_str!("files/packed_pairs.ll")).unwrap()
}

fn scalar_operations_are_packed() {
    assert_in_order(
        &packed_pairs("gfx942"),
        &[
            "crossed:",
            "v_pk_mul_f32",
            "v_pk_fma_f32",
            "sums:",
            "v_pk_add_f32",
            "selects:",
        ],
    );
    let source = include_str!("files/packed_pairs.ll");
    let ptx = Compiler::new().cpu("sm_100").compile(source).unwrap();
    assert_in_order(
        &String::from_utf8(ptx).unwrap(),
        &["crossed", "sub.rn.f32x2"],
    );
}

fn high_halves_are_written_in_place() {
    assert_in_order(
        &packed_pairs("gfx1100"),
        &[
            "rounded:",
            "v_fma_mixhi_f16",
            "loaded:",
            "global_load_d16_hi_b16",
            "loaded_before_a_store:",
        ],
    );
    assert!(
        !packed_pairs("gfx942").contains("d16_hi"),
        "ECC clears the other half"
    );
}

fn a_fence_for_lds_leaves_global_memory_alone() {
    let with_tag = |space: &str| {
        let body = format!(
            "store i32 %lane, ptr addrspace(1) %out
            fence syncscope(\"workgroup\") seq_cst, !mmra !{{!\"amdgpu-synchronize-as\", !\"{space}\"}}"
        );
        kernel("gfx1100", "ptr addrspace(1) %out", &body)
    };
    assert_in_order(&with_tag("global"), &["s_waitcnt_vscnt", "buffer_gl0_inv"]);
    let local = with_tag("local");
    assert!(
        !local.contains("vscnt") && !local.contains("_inv"),
        "{local}"
    );
}

/// Runs `@k` on one workgroup, and returns its first buffer.
pub(crate) fn first_buffer(
    cpu: &str,
    module: &str,
    threads: u32,
    arguments: Vec<Argument>,
) -> Vec<u8> {
    let mut options = Options::default();
    options.file_type = FileType::CodeObject;
    let text = format!("{DECLARATIONS}{module}");
    let code = Compiler::new()
        .cpu(cpu)
        .options(options)
        .compile(text.as_str())
        .unwrap();
    let launch = Launch::new("k", [1; 3], [threads, 1, 1], arguments);
    run(&code, &RunOptions::default(), &launch)
        .unwrap()
        .buffers
        .swap_remove(0)
        .unwrap()
}

fn a_full_wave_sums_before_its_atomic() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %total) {
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %old = atomicrmw add ptr addrspace(1) %total, i32 %lane syncscope(\"agent\") monotonic
        ret void
        }";
    for cpu in ["gfx1100", "gfx942"] {
        assert_in_order(
            &try_compile(cpu, module).unwrap(),
            &["_dpp", "global_atomic_add"],
        );
        // The last wave is not full.
        let total = first_buffer(cpu, module, 100, vec![Argument::Buffer(vec![0; 4])]);
        assert_eq!(total, (0..100u32).sum::<u32>().to_le_bytes(), "{cpu}");
    }
}

fn preloaded_arguments_arrive_in_registers() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in, ptr addrspace(1) %late) {
        %first = load i32, ptr addrspace(1) %in
        %second = load i32, ptr addrspace(1) %late
        %sum = add i32 %first, %second
        store i32 %sum, ptr addrspace(1) %out
        ret void
        }";
    assert_in_order(
        &try_compile("gfx942", module).unwrap(),
        &["s_nop", ".amdhsa_user_sgpr_kernarg_preload_length 4"],
    );
    let buffers = [0, 5, 7].map(|low| Argument::Buffer(vec![low, 0, 0, 0]));
    assert_eq!(
        first_buffer("gfx942", module, 1, buffers.into()),
        [12, 0, 0, 0]
    );
}
