; What AMD's device libraries and HIP's headers ask of the compilation.
; cpus: gfx1100 gfx942
; random: 2
; print: gfx1100

; check: @keeps_subnormals
; check: ret i1 false
define i1 @keeps_subnormals() {
  %least = call float @llvm.canonicalize.f32(float 0x36A0000000000000)
  %flushes = call i1 @llvm.is.fpclass.f32(float %least, i32 64)
  ret i1 %flushes
}

; check: @flushes_subnormals
; check: ret i1 true
define i1 @flushes_subnormals() "denormal-fp-math-f32"="preserve-sign" {
  %least = call float @llvm.canonicalize.f32(float 0x36A0000000000000)
  %flushes = call i1 @llvm.is.fpclass.f32(float %least, i32 64)
  ret i1 %flushes
}

; check: @follows_its_caller
; check: @llvm.canonicalize
define float @follows_its_caller() "denormal-fp-math-f32"="dynamic" {
  %least = call float @llvm.canonicalize.f32(float 0x36A0000000000000)
  ret float %least
}

; check: @lanes
; check: ret i32 32
define i32 @lanes() {
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %lanes
}

; check: @__ocml_native_sin_f32
; check: call afn float @llvm.sin
define float @__ocml_native_sin_f32(float %x) {
  %sine = call float @llvm.sin.f32(float %x)
  ret float %sine
}

; emit: gfx1100
; check: neighbouring_sizes:
; not: global_load$()
; check: s_endpgm
define amdgpu_kernel void @neighbouring_sizes(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %size.y = getelementptr i8, ptr addrspace(4) %hidden, i64 14
  %size.z = getelementptr i8, ptr addrspace(4) %hidden, i64 16
  %y = load i16, ptr addrspace(4) %size.y, align 2
  %z = load i16, ptr addrspace(4) %size.z, align 4
  %rows = mul i16 %y, %z
  store i16 %rows, ptr addrspace(1) %out
  ret void
}
