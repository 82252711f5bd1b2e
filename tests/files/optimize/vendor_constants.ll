; NVIDIA's intrinsics fold where their arguments are constants and their result is exact.
; cpus: sm_90
; random: 2
; print: sm_90

; check: @folds_a_chain
; not: call
; check: ret i32 1075576839
define i32 @folds_a_chain() {
  %sum = call double @llvm.nvvm.fma.rn.d(double 2.0, double -3.0, double -1.0)
  %size = call double @llvm.nvvm.fabs.f64(double %sum)
  %high = call i32 @llvm.nvvm.d2i.hi(double %size)
  %whole = call i32 @llvm.nvvm.d2i.rn(double %size)
  %both = add i32 %high, %whole
  ret i32 %both
}

; check: @rounds_as_it_says
; not: call
; check: ret float 0x3FEFFFFFE0000000
define float @rounds_as_it_says() {
  %sum = call float @llvm.nvvm.add.rm.f(float 1.0, float 0xBC00000000000000)
  ret float %sum
}

; check: @keeps_a_subnormal_product
; check: ret float 0x3800000000000000
define float @keeps_a_subnormal_product() "denormal-fp-math-f32"="preserve-sign" {
  %product = call float @llvm.nvvm.mul.rn.f(float 0x3810000000000000, float 0.5)
  ret float %product
}

; check: @leaves_an_approximation
; check: @llvm.nvvm.sqrt.approx.f(
define float @leaves_an_approximation() {
  %root = call float @llvm.nvvm.sqrt.approx.f(float 2.0)
  ret float %root
}

; check: @knows_the_warp
; check: ret i32 32
define i32 @knows_the_warp() {
  %lanes = call i32 @llvm.nvvm.read.ptx.sreg.warpsize()
  ret i32 %lanes
}
