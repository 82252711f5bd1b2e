; Where subnormal numbers compare equal to zero, a minimum or maximum must still not mix its operands' bits.
; run: extremes 2 [i32: 0x80000000 1 0x80000002 0x80000001] [16]

define ptx_kernel void @extremes(ptr addrspace(1) %in, ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = getelementptr [2 x float], ptr addrspace(1) %in, i32 %thread, i32 0
  %second = getelementptr [2 x float], ptr addrspace(1) %in, i32 %thread, i32 1
  %x = load float, ptr addrspace(1) %first
  %y = load float, ptr addrspace(1) %second
  %least = call float @llvm.minimum.f32(float %x, float %y)
  %most = call float @llvm.maximum.f32(float %x, float %y)
  %low = getelementptr [2 x float], ptr addrspace(1) %out, i32 %thread, i32 0
  %high = getelementptr [2 x float], ptr addrspace(1) %out, i32 %thread, i32 1
  store float %least, ptr addrspace(1) %low
  store float %most, ptr addrspace(1) %high
  ret void
}
