; Several operations that are one instruction, or one for each half.
; cpus: gfx1100 gfx942
; random: 32
; emit: gfx1100
; check: v_rsq_f32_e32
; not: v_rcp$()
; check: product:
; not: v_and$()
; not: v_bfe$()
; check: v_mul_i32_i24_e32
; check: choose:
; check: v_bfi_b32
; check: v_bfi_b32
; check: saturate:
; check: v_med3_i32
; check: magnitudes:
; check: v_pk_max_i16
; check: quotient:
; not: v_div_scale$()
; check: s_setpc_b64
target triple = "amdgcn-amd-amdhsa"

define float @normalise(float %x, i8 %n) {
  %square = uitofp i8 %n to float
  %root = call afn float @llvm.sqrt.f32(float %square)
  %r = fdiv afn float 1.0, %root
  ret float %r
}

define <2 x i32> @product(i32 %x, i32 %y) {
  %low_x = and i32 %x, 16777215
  %low_y = and i32 %y, 16777215
  %unsigned = mul i32 %low_x, %low_y
  %up_x = shl i32 %x, 8
  %up_y = shl i32 %y, 8
  %signed_x = ashr i32 %up_x, 8
  %signed_y = ashr i32 %up_y, 8
  %signed = mul i32 %signed_x, %signed_y
  %first = insertelement <2 x i32> poison, i32 %unsigned, i32 0
  %r = insertelement <2 x i32> %first, i32 %signed, i32 1
  ret <2 x i32> %r
}

define i64 @choose(i64 %mask, i64 %x, i64 %y) {
  %difference = xor i64 %x, %y
  %chosen = and i64 %mask, %difference
  %r = xor i64 %chosen, %y
  ret i64 %r
}

define i32 @saturate(i32 %x) {
  %positive = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %r = call i32 @llvm.umin.i32(i32 %positive, i32 65535)
  ret i32 %r
}

define <4 x i16> @magnitudes(<4 x i16> %x) {
  %r = call <4 x i16> @llvm.abs.v4i16(<4 x i16> %x, i1 false)
  ret <4 x i16> %r
}

define half @quotient(half %x, half %y) {
  %r = fdiv half %x, %y
  ret half %r
}
