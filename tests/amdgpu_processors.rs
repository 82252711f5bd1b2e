//! What sets the AMD processors apart.

use libtest_mimic::Trial;
use warpwave::run::Argument;

use crate::amdgpu::{assert_in_order, first_buffer, kernel, try_compile};

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        every_processor_runs_a_call_and_a_barrier,
        a_generic_processor_needs_version_6,
        shared_floats_stay_scalar_where_they_can,
        rdna4_states_scopes_and_waits_for_each_counter,
        rdna4_waits_before_it_reads_an_exposed_sgpr,
        an_lds_read_waits_for_a_load_into_lds,
        a_wait_for_marks_leaves_later_groups_in_flight,
        scaled_conversions_choose_their_parts,
        each_family_has_its_own_8_bit_floats,
        a_buffer_stack_follows_llvms_convention,
        assembly_may_not_take_the_scratch_resource,
        the_older_caches_have_their_own_controls,
        cdna2_adds_floats_atomically_only_if_it_may_flush,
        cdna2_shifts_by_the_last_register,
        cdna2_has_two_products_of_bf16,
    ]
}

fn every_processor_runs_a_call_and_a_barrier() {
    let module = "@cells = internal addrspace(3) global [128 x i32] poison
        define internal i32 @group() noinline {
          %z = call i32 @llvm.amdgcn.workgroup.id.z()
          ret i32 %z
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr i32, ptr addrspace(3) @cells, i32 %lane
          %z = call i32 @group()
          %value = add i32 %lane, %z
          store i32 %value, ptr addrspace(3) %own
          fence syncscope(\"workgroup\") release
          call void @llvm.amdgcn.s.barrier()
          fence syncscope(\"workgroup\") acquire
          %mirror = xor i32 %lane, 127
          %other = getelementptr i32, ptr addrspace(3) @cells, i32 %mirror
          %seen = load i32, ptr addrspace(3) %other
          %place = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          store i32 %seen, ptr addrspace(1) %place
          ret void
        }
        declare void @llvm.amdgcn.s.barrier()";
    let expected: Vec<u8> = (0..128_u32).rev().flat_map(u32::to_le_bytes).collect();
    for processor in warpwave_amdgpu::PROCESSORS {
        let found = first_buffer(
            processor.name,
            module,
            128,
            vec![Argument::Buffer(vec![0; 512])],
        );
        assert_eq!(found, expected, "{}", processor.name);
    }
}

fn a_generic_processor_needs_version_6() {
    for (cpu, version) in [("gfx1102", 5), ("gfx11-generic", 6), ("gfx12-generic", 6)] {
        let text = try_compile(cpu, "").unwrap();
        assert_in_order(&text, &[cpu, &format!("code_object_version {version}")]);
    }
}

fn shared_floats_stay_scalar_where_they_can() {
    let body = "%square = fmul float %x, %x
        store float %square, ptr addrspace(1) %out";
    for (cpu, product) in [("gfx1103", "v_mul_f32"), ("gfx1151", "s_mul_f32")] {
        assert_in_order(
            &kernel(cpu, "ptr addrspace(1) %out, float %x", body),
            &[product],
        );
    }
}

fn rdna4_states_scopes_and_waits_for_each_counter() {
    let body = "%own = getelementptr i32, ptr addrspace(1) %p, i32 %lane
        %seen = load atomic i32, ptr addrspace(1) %own syncscope(\"agent\") acquire, align 4
        store atomic i32 %seen, ptr addrspace(1) %p release, align 4";
    assert_in_order(
        &kernel("gfx1201", "ptr addrspace(1) %p", body),
        &[
            "s_wait_kmcnt 0",
            "global_load_b32",
            "scope:SCOPE_DEV",
            "s_wait_loadcnt 0",
            "global_inv scope:SCOPE_DEV",
            "global_wb scope:SCOPE_SYS",
            "s_wait_storecnt 0",
            "global_store_b32",
            "scope:SCOPE_SYS",
        ],
    );
}

fn rdna4_waits_before_it_reads_an_exposed_sgpr() {
    let module = "define i32 @f(i32 inreg %a, i32 %b) {
          %product = mul i32 %a, %a
          %sum = add i32 %product, %b
          ret i32 %sum
        }";
    assert_in_order(
        &try_compile("gfx1201", module).unwrap(),
        &["s_mul_i32", "s_wait_alu 0xfffe", "v_add_nc_u32"],
    );
}

fn an_lds_read_waits_for_a_load_into_lds() {
    let module = "@tile = internal addrspace(3) global [64 x i32] poison
        declare void @llvm.amdgcn.global.load.lds(ptr addrspace(1), ptr addrspace(3), i32, i32, i32)
        define amdgpu_kernel void @k(ptr addrspace(1) %data) {
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
          call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %own, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
          %mirror = xor i32 %lane, 63
          %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
          %seen = load i32, ptr addrspace(3) %other
          store i32 %seen, ptr addrspace(1) %own
          ret void
        }";
    let data = Argument::Buffer((0..64_u32).flat_map(u32::to_le_bytes).collect());
    let expected: Vec<u8> = (0..64_u32).rev().flat_map(u32::to_le_bytes).collect();
    assert_eq!(first_buffer("gfx942", module, 64, vec![data]), expected);
}

fn a_wait_for_marks_leaves_later_groups_in_flight() {
    let load = "call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %p, ptr addrspace(3) %tile, i32 16, i32 0, i32 0)";
    let mark = "call void @llvm.amdgcn.asyncmark()";
    let module = format!(
        "declare void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1), ptr addrspace(3), i32, i32, i32)
        declare void @llvm.amdgcn.asyncmark()
        declare void @llvm.amdgcn.wait.asyncmark(i16)
        define i32 @f(ptr addrspace(1) %p, ptr addrspace(3) inreg %tile) {{
          {load}\n{mark}\n{load}\n{load}\n{mark}\n{load}
          call void @llvm.amdgcn.wait.asyncmark(i16 1)
          %seen = load i32, ptr addrspace(3) %tile
          ret i32 %seen
        }}"
    );
    assert_in_order(
        &try_compile("gfx950", &module).unwrap(),
        &[
            "global_load_lds_dwordx4",
            "s_waitcnt vmcnt(3)",
            "ds_read_b32",
        ],
    );
}

/// What one thread stores, if `body` makes an `i32` called `%result`.
fn result_of(cpu: &str, declarations: &str, body: &str) -> u32 {
    let module = format!(
        "{declarations}
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
          {body}
          store i32 %result, ptr addrspace(1) %out
          ret void
        }}"
    );
    u32::from_le_bytes(
        first_buffer(cpu, &module, 1, vec![Argument::Buffer(vec![0; 4])])
            .try_into()
            .unwrap(),
    )
}

fn scaled_conversions_choose_their_parts() {
    let declarations =
        "declare i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32, float, float, float, i32)
        declare <2 x half> @llvm.amdgcn.cvt.scalef32.pk.f16.fp4(i32, float, i32)";
    let narrow = "call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 287454020, float 6.0, float -100.0, float 4.0, i32 2)";
    assert_eq!(
        result_of("gfx950", declarations, &format!("%result = {narrow}")),
        0x11f3_3344
    );
    let body = format!(
        "%packed = {narrow}
        %wide = call <2 x half> @llvm.amdgcn.cvt.scalef32.pk.f16.fp4(i32 %packed, float 2.0, i32 2)
        %result = bitcast <2 x half> %wide to i32"
    );
    assert_eq!(result_of("gfx950", declarations, &body), 0xca00_4200);
}

fn each_family_has_its_own_8_bit_floats() {
    let body = "%wide = call float @llvm.amdgcn.cvt.f32.fp8(i32 16384, i32 1)
        %result = fptoui float %wide to i32";
    for (cpu, value) in [("gfx942", 1), ("gfx950", 2), ("gfx1201", 2)] {
        assert_eq!(
            result_of(
                cpu,
                "declare float @llvm.amdgcn.cvt.f32.fp8(i32, i32)",
                body
            ),
            value,
            "{cpu}"
        );
    }
}

fn a_buffer_stack_follows_llvms_convention() {
    let module = "declare void @g(ptr addrspace(5), i32 inreg)
        define void @f() {
          %object = alloca i64, addrspace(5)
          store i64 0, ptr addrspace(5) %object
          call void @g(ptr addrspace(5) %object, i32 inreg 7)
          ret void
        }";
    for (cpu, shift) in [("gfx90a", 6), ("gfx1030", 5)] {
        let text = try_compile(cpu, module).unwrap();
        for piece in [
            format!("s_add_i32 s32, s32, {:#x}", 16 << shift),
            format!(", s33, {shift}"),
            "off, s[0:3], s33 offset:4".into(),
            "s_mov_b32 s16, 7".into(),
        ] {
            assert_in_order(&text, &[&piece]);
        }
    }
}

fn assembly_may_not_take_the_scratch_resource() {
    let clobber = "call void asm sideeffect \"\", \"~{s1}\"()";
    assert_in_order(&kernel("gfx1030", "", clobber), &["ASMSTART"]);
    let function = format!("define void @f() {{ {clobber}\nret void }}");
    assert_in_order(&try_compile("gfx1030", &function).unwrap_err(), &["s[0:3]"]);
}

fn the_older_caches_have_their_own_controls() {
    let body = "%own = getelementptr i32, ptr addrspace(1) %p, i32 %lane
        %seen = load atomic i32, ptr addrspace(1) %own acquire, align 4
        store atomic i32 %seen, ptr addrspace(1) %p release, align 4";
    let code = |cpu| kernel(cpu, "ptr addrspace(1) %p", body);
    assert_in_order(
        &code("gfx90a"),
        &[
            " glc\n",
            "vmcnt(0)",
            "buffer_invl2",
            "buffer_wbinvl1_vol",
            "buffer_wbl2",
            "vmcnt(0)",
            "global_store",
        ],
    );
    assert_in_order(
        &code("gfx1030"),
        &[
            " glc dlc\n",
            "vmcnt(0)",
            "buffer_gl1_inv",
            "buffer_gl0_inv",
            "global_store",
        ],
    );
}

fn cdna2_adds_floats_atomically_only_if_it_may_flush() {
    let sum = "%old = atomicrmw fadd ptr addrspace(1) %p, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !{}";
    for (permission, atomic) in [
        ("", "global_atomic_cmpswap"),
        (
            ", !amdgpu.ignore.denormal.mode !{}",
            "global_atomic_add_f32",
        ),
    ] {
        assert_in_order(
            &kernel(
                "gfx90a",
                "ptr addrspace(1) %p",
                &format!("{sum}{permission}"),
            ),
            &[atomic],
        );
    }
}

/// The simulator faults if the amount is read from `v7`, the last of the allocation.
fn cdna2_shifts_by_the_last_register() {
    for (pair, result) in [("6:7", "6:7"), ("0:1", "0:1"), ("2:3", "4:5")] {
        let low = &pair[..1];
        let (outputs, ty, amount) = if pair == "6:7" {
            (
                "",
                "i64",
                "%word = bitcast i64 %made to <2 x i32>\n%amount = extractelement <2 x i32> %word, i32 1\n%value = freeze i64 %made",
            )
        } else {
            (
                ",={v7}",
                "{i64, i32}",
                "%amount = extractvalue {i64, i32} %made, 1\n%value = extractvalue {i64, i32} %made, 0",
            )
        };
        let body = format!("%made = call {ty} asm sideeffect \"v_mov_b32 v{low}, 3\\0Av_mov_b32 v7, 4\", \"={{v[{pair}]}}{outputs}\"()
            {amount}
            %by = zext i32 %amount to i64
            %shifted = shl i64 %value, %by
            %result = call i32 asm sideeffect \"v_mov_b32 $0, v{}\", \"=v,{{v[{result}]}}\"(i64 %shifted)", &result[..1]);
        assert_eq!(result_of("gfx90a", "", &body), 48, "{pair}");
    }
}

fn cdna2_has_two_products_of_bf16() {
    for (suffix, factor, lanes, mnemonic) in [
        ("", "<2 x i16>", 16, "32x32x4bf16 "),
        (".1k", "<4 x i16>", 32, "32x32x4bf16_1k "),
    ] {
        let (name, sum) = (
            format!("@llvm.amdgcn.mfma.f32.32x32x4bf16{suffix}"),
            format!("<{lanes} x float>"),
        );
        let module = format!("declare {sum} {name}({factor}, {factor}, {sum}, i32, i32, i32)
            define {sum} @f({factor} %a) {{
              %product = call {sum} {name}({factor} %a, {factor} %a, {sum} zeroinitializer, i32 0, i32 0, i32 0)
              ret {sum} %product
            }}");
        assert_in_order(&try_compile("gfx90a", &module).unwrap(), &[mnemonic]);
    }
}
