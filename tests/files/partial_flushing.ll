; Denormal modes that flush only operands, only results, or to +0. The first input is a negative subnormal number.

; run: operands 1 [i32: 0x80400000 0 0]
; expect: 0 [i32: 0x80000000 0x80000000 0x00400000]
define ptx_kernel void @operands(ptr addrspace(1) %p) "denormal-fp-math-f32"="ieee,preserve-sign" {
  %x = load float, ptr addrspace(1) %p
  %scaled = fmul float %x, 0x47E0000000000000
  %canonical = call float @llvm.canonicalize.f32(float %x)
  %tiny = fmul float 0x3810000000000000, 0.5
  %one = insertvalue [3 x float] poison, float %scaled, 0
  %two = insertvalue [3 x float] %one, float %canonical, 1
  %all = insertvalue [3 x float] %two, float %tiny, 2
  store [3 x float] %all, ptr addrspace(1) %p
  ret void
}

; run: results 1 [i32: 0x80400000 0]
; expect: 0 [i32: 0xbf800000 0x80000000]
define ptx_kernel void @results(ptr addrspace(1) %p) denormal_fpenv(float: preservesign|ieee) {
  %x = load float, ptr addrspace(1) %p
  %scaled = fmul float %x, 0x47E0000000000000
  %canonical = call float @llvm.canonicalize.f32(float %x)
  %one = insertvalue [2 x float] poison, float %scaled, 0
  %all = insertvalue [2 x float] %one, float %canonical, 1
  store [2 x float] %all, ptr addrspace(1) %p
  ret void
}

; run: positive 1 [i64: 0x8008000000000000 0x4000000000000000]
; expect: 0 [i64: 0 0x4010000000000000]
define ptx_kernel void @positive(ptr addrspace(1) %p) "denormal-fp-math"="positive-zero" {
  %x = load <2 x double>, ptr addrspace(1) %p
  %doubled = fmul <2 x double> %x, splat (double 2.0)
  store <2 x double> %doubled, ptr addrspace(1) %p
  ret void
}
