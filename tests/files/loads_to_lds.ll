; The address in LDS is summed into M0, and other work stands between that and the load.
; emit: gfx950
; check: sums_into_m0:
; check: s_add_i32 m0
; not: s_nop
; check: global_load_lds_dword
define amdgpu_kernel void @sums_into_m0(ptr addrspace(1) %in, ptr addrspace(3) %tile) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i8, ptr addrspace(3) %tile, i32 256
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  ret void
}
