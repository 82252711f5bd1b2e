; A choice among extended bfloats needs no rounding, and the high lane of a pair is extended by a mask.
; cpus: sm_70 gfx1100 gfx942
; random: 64
; emit: gfx1100

; check: rectified:
; not: 0x7fff
; check: 0xffff0000
; not: 0x7fff
; check: s_setpc_b64
define <2 x bfloat> @rectified(<2 x bfloat> %x) {
  %wide = fpext <2 x bfloat> %x to <2 x float>
  %positive = call <2 x float> @llvm.maxnum.v2f32(<2 x float> %wide, <2 x float> splat (float 0.5))
  %whole = call <2 x float> @llvm.ceil.v2f32(<2 x float> %positive)
  %r = fptrunc <2 x float> %whole to <2 x bfloat>
  ret <2 x bfloat> %r
}

; check: finer_limit:
; check: 0x7fff
define bfloat @finer_limit(bfloat %x) {
  %wide = fpext bfloat %x to float
  %limited = call float @llvm.minnum.f32(float %wide, float 0x3FF01FFFE0000000)
  %r = fptrunc float %limited to bfloat
  ret bfloat %r
}

define bfloat @greater(bfloat %x, bfloat %y) {
  %r = call bfloat @llvm.maximum.bf16(bfloat %x, bfloat %y)
  ret bfloat %r
}
