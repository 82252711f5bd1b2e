; A polynomial's coefficients are in its instructions.
; run: cubic 2 [f32: 2 -1]
; expect: 0 [f32: 181 -17]
; emit: gfx942
; not: s_mov_b32
; check: v_fmamk_f32
; not: s_mov_b32
; check: v_fmaak_f32
; not: s_mov_b32
; check: v_fmamk_f32
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @cubic(ptr addrspace(1) %xs) {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr float, ptr addrspace(1) %xs, i32 %thread
  %x = load float, ptr addrspace(1) %place
  %linear = call float @llvm.fma.f32(float 11.0, float %x, float 13.0)
  %square = call float @llvm.fma.f32(float %linear, float %x, float 17.0)
  %cube = call float @llvm.fma.f32(float %square, float %x, float 1.0)
  %result = call float @llvm.fma.f32(float %x, float 3.0, float %cube)
  store float %result, ptr addrspace(1) %place
  ret void
}
