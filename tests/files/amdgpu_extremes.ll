; Minima, maxima and medians.
; cpus: gfx1030 gfx1100 gfx1201 gfx90a gfx942
; random: 32
; emit: gfx1100 gfx942

; check: median_of_words:
; not: v_m$(=in|ax)
; check: v_med3_i32
; not: v_m$(=in|ax)
; check: s_setpc_b64
define i32 @median_of_words(i32 %a, i32 %b, i32 %c) {
  %high = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %low = call i32 @llvm.smin.i32(i32 %b, i32 %a)
  %limited = call i32 @llvm.smin.i32(i32 %c, i32 %high)
  %r = call i32 @llvm.smax.i32(i32 %low, i32 %limited)
  ret i32 %r
}

; check: median_of_bytes:
; check: v_med3_u16
define i8 @median_of_bytes(i8 %a, i8 %b, i8 %c) {
  %high = call i8 @llvm.umax.i8(i8 %a, i8 %b)
  %low = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  %limited = call i8 @llvm.umax.i8(i8 %low, i8 %c)
  %r = call i8 @llvm.umin.i8(i8 %limited, i8 %high)
  ret i8 %r
}

; check: greatest_of_halves:
; check: v_max3_i16
define i16 @greatest_of_halves(<2 x i16> %pair, <2 x i16> %other) {
  %a = extractelement <2 x i16> %pair, i32 0
  %b = extractelement <2 x i16> %pair, i32 1
  %c = extractelement <2 x i16> %other, i32 1
  %first = call i16 @llvm.smax.i16(i16 %a, i16 %b)
  %r = call i16 @llvm.smax.i16(i16 %first, i16 %c)
  ret i16 %r
}

; check: clamped_half:
; check: v_med3_i16
define i32 @clamped_half(i16 %x) {
  %raised = call i16 @llvm.smax.i16(i16 %x, i16 3)
  %clamped = call i16 @llvm.umin.i16(i16 %raised, i16 300)
  %r = zext i16 %clamped to i32
  ret i32 %r
}

; check: no_medians:
; not: v_med3
define i32 @no_medians(i32 %a, i32 %b, i32 %c) {
  %high = call i32 @llvm.umax.i32(i32 %a, i32 %b)
  %low = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  %limited = call i32 @llvm.smin.i32(i32 %c, i32 %high)
  %mixed = call i32 @llvm.smax.i32(i32 %low, i32 %limited)
  %raised = call i32 @llvm.smax.i32(i32 %mixed, i32 3)
  %r = call i32 @llvm.umin.i32(i32 %raised, i32 -5)
  ret i32 %r
}

; The hardware's maximum orders the zeros, so only a NaN needs a test.
; check: keeping_nans:
; not: v_cmp_eq
; check: s_setpc_b64
define float @keeping_nans(float %a, float %b) {
  %r = call float @llvm.maximum.f32(float %a, float %b)
  ret float %r
}
