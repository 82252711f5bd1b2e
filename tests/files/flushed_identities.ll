; Where subnormal numbers are flushed, an operation with a neutral operand still flushes the other one.
; run: neutral 2 [i32: 0x007fffff 0x80000001] [40]
; expect: 1 [i32: 0 0x80000000 0 0 0x80000000 0x80000000 0 0x80000000 0x80000000 0]

define ptx_kernel void @neutral(ptr addrspace(1) %in, ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr float, ptr addrspace(1) %in, i32 %thread
  %x = load float, ptr addrspace(1) %source
  %times_one = fmul float %x, 1.0
  %times_minus_one = fmul float %x, -1.0
  %plus_zero = fadd float %x, -0.0
  %less_zero = fsub float %x, 0.0
  %from_zero = fsub float -0.0, %x
  %first = insertvalue [5 x float] poison, float %times_one, 0
  %second = insertvalue [5 x float] %first, float %times_minus_one, 1
  %third = insertvalue [5 x float] %second, float %plus_zero, 2
  %fourth = insertvalue [5 x float] %third, float %less_zero, 3
  %all = insertvalue [5 x float] %fourth, float %from_zero, 4
  %row = getelementptr [5 x float], ptr addrspace(1) %out, i32 %thread
  store [5 x float] %all, ptr addrspace(1) %row
  ret void
}
