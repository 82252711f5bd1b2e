; Intrinsics as LLVM 24 declares them: with a rounding mode or options as operands, and a state space as a type.
; cpus: sm_90
; run: rounded 1 [f32: 1 1 1 1 1] f32:1e-9
; expect: 0 [f32: 1 1.00000012 0.99999994 1.00000012 1]
; run: bits 1 [i32: 0 0 0 0] i32:-2 i32:61680
; expect: 0 [i32: -1 61679 61664 255]

define ptx_kernel void @rounded(ptr addrspace(1) %out, float %tiny) {
  %less = fneg float %tiny
  %nearest = call float @llvm.nvvm.fadd.f32(float 1.0, float %tiny, /* rnd=rn */ i32 1)
  %up = call float @llvm.nvvm.fadd.ftz.f32(float 1.0, float %tiny, i32 2)
  %down = call float @llvm.nvvm.fma.f32(float 1.0, float %less, float 1.0, i32 3)
  %product = call float @llvm.nvvm.fmul.f32(float %up, float 1.0, i32 0)
  %half = call half @llvm.nvvm.f2f16.rz(float %up, i1 false)
  %widened = fpext half %half to float
  %a = insertelement <5 x float> poison, float %nearest, i32 0
  %b = insertelement <5 x float> %a, float %up, i32 1
  %c = insertelement <5 x float> %b, float %down, i32 2
  %d = insertelement <5 x float> %c, float %product, i32 3
  %e = insertelement <5 x float> %d, float %widened, i32 4
  store <5 x float> %e, ptr addrspace(1) %out, align 4
  ret void
}

define ptx_kernel void @bits(ptr addrspace(1) %out, i32 %x, i32 %mask) {
  %signed = call i32 @llvm.smulh.i32(i32 %x, i32 %mask)
  %unsigned = call i32 @llvm.umulh.i32(i32 %x, i32 %mask)
  %spread = call i32 @llvm.pdep.i32(i32 %x, i32 %mask)
  %packed = call i32 @llvm.pext.i32(i32 %x, i32 %mask)
  %a = insertelement <4 x i32> poison, i32 %signed, i32 0
  %b = insertelement <4 x i32> %a, i32 %unsigned, i32 1
  %c = insertelement <4 x i32> %b, i32 %spread, i32 2
  %d = insertelement <4 x i32> %c, i32 %packed, i32 3
  %generic = addrspacecast nonnull ptr addrspace(1) %out to ptr
  store <4 x i32> %d, ptr %generic
  ret void
}

declare float @llvm.nvvm.fadd.f32(float, float, i32 immarg range(i32 0, 4))
declare half @llvm.nvvm.f2f16.rz(float, i1 immarg)
