; AMD's intrinsics at the edges of their domain, which the translation for NVIDIA must keep.
; random: 40

define float @median(float %a, float %b, float %c) {
  %r = call float @llvm.amdgcn.fmed3.f32(float %a, float %b, float %c)
  ret float %r
}

define half @cosine(half %turns) {
  %r = call half @llvm.amdgcn.cos.f16(half %turns)
  ret half %r
}
