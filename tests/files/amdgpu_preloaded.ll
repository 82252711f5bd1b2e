; Preloaded pointers that must move to make room for their resources do so whole.
; emit: gfx942
; not: m0
; not: s_mov_b32 s$(=\d+), s
; check: s_endpgm
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @product(ptr addrspace(1) inreg %xs, ptr addrspace(1) inreg %ys, ptr addrspace(1) inreg %out) {
  %x.buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %xs, i16 0, i64 4, i32 159744)
  %y.buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %ys, i16 0, i64 4, i32 159744)
  %out.buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 4, i32 159744)
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %x = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %x.buffer, i32 %thread, i32 0, i32 0)
  %y = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %y.buffer, i32 %thread, i32 0, i32 0)
  %result = fmul float %x, %y
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %result, ptr addrspace(8) %out.buffer, i32 %thread, i32 0, i32 0)
  ret void
}
