; Arithmetic and comparisons of extended bfloats are done as bfloats, with the same results among subnormal numbers.
; run: products 4 [i16: 0x0001 0x007f 0x1fff 0x0081] [i16: 0x3f00 0x3bff 0x1cff 0x3f7f] [8]
; random: 16
; emit: sm_90
; check: products
; not: cvt
; check: mul.rn.bf16
; check: compared
; not: cvt
; check: setp.le.bf16
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @products(ptr addrspace(1) %xs, ptr addrspace(1) %ys, ptr addrspace(1) %out) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %x.place = getelementptr bfloat, ptr addrspace(1) %xs, i32 %i
  %y.place = getelementptr bfloat, ptr addrspace(1) %ys, i32 %i
  %place = getelementptr bfloat, ptr addrspace(1) %out, i32 %i
  %x = load bfloat, ptr addrspace(1) %x.place
  %y = load bfloat, ptr addrspace(1) %y.place
  %wide.x = fpext bfloat %x to float
  %wide.y = fpext bfloat %y to float
  %product = fmul float %wide.x, %wide.y
  %result = fptrunc float %product to bfloat
  store bfloat %result, ptr addrspace(1) %place
  ret void
}

define i1 @compared(bfloat %x) {
  %wide = fpext bfloat %x to float
  %result = fcmp ole float %wide, 0.0
  ret i1 %result
}

; check: whole_and_squared
; not: f64
; not: ex2
; check: ret
define float @whole_and_squared(float %x) {
  %wide = fpext float %x to double
  %magnitude = call double @llvm.fabs.f64(double %wide)
  %whole = call double @llvm.floor.f64(double %magnitude)
  %narrow = fptrunc double %whole to float
  %square = call float @llvm.pow.f32(float %narrow, float 2.0)
  %r = call float @llvm.pow.f32(float %square, float -1.0)
  ret float %r
}
