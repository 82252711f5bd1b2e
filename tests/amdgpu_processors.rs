//! What sets the AMD processors apart.

use libtest_mimic::Trial;
use warpwave::run::Argument;

use crate::amdgpu::{assert_in_order, first_buffer, kernel, try_compile};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        every_processor_runs_a_call_and_a_barrier,
        a_generic_processor_needs_version_6,
        shared_floats_stay_scalar_where_they_can,
        rdna4_states_scopes_and_waits_for_each_counter,
        rdna4_waits_before_it_reads_an_exposed_sgpr,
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
