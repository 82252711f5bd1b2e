; Clamps of floating-point numbers.
; cpus: gfx1030 gfx1100 gfx1201 gfx90a gfx942
; random: 64
; emit: gfx1100 gfx942

; check: product:
; check: v_mul_f32$(=.*) clamp
; not: v_m$(=in|ax|ed)
; check: s_setpc_b64
define <2 x float> @product(<2 x float> %a, float %b) {
  %low = extractelement <2 x float> %a, i32 0
  %high = extractelement <2 x float> %a, i32 1
  %x = fmul float %low, %b
  %y = call float @llvm.fma.f32(float %high, float 3.0, float %b)
  %raised.x = call float @llvm.maxnum.f32(float %x, float 0.0)
  %raised.y = call float @llvm.maximumnum.f32(float %y, float 0.0)
  %r.x = call float @llvm.minnum.f32(float %raised.x, float 1.0)
  %r.y = call float @llvm.minimumnum.f32(float %raised.y, float 1.0)
  %first = insertelement <2 x float> poison, float %r.x, i32 0
  %r = insertelement <2 x float> %first, float %r.y, i32 1
  ret <2 x float> %r
}

; check: pair:
; check: v_pk_add_f16$(=.*) clamp
define <2 x half> @pair(<2 x half> %a, <2 x half> %b) {
  %x = fadd <2 x half> %a, %b
  %raised = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %x, <2 x half> zeroinitializer)
  %r = call <2 x half> @llvm.minnum.v2f16(<2 x half> %raised, <2 x half> splat (half 1.0))
  ret <2 x half> %r
}

; check: high_half:
; check: v_max_f16$(=.*) clamp
define half @high_half(<2 x half> %a) {
  %x = extractelement <2 x half> %a, i32 1
  %raised = call half @llvm.maxnum.f16(half %x, half 0.0)
  %r = call half @llvm.minnum.f16(half %raised, half 1.0)
  ret half %r
}

; check: minimum_first_without_nans:
; check: v_max_f64$(=.*) clamp
define double @minimum_first_without_nans(double %x) {
  %lowered = call nnan double @llvm.minnum.f64(double %x, double 1.0)
  %r = call double @llvm.maxnum.f64(double %lowered, double 0.0)
  ret double %r
}

; A NaN must give 1.
; check: minimum_first:
; not: clamp
; not: v_med3
; check: s_setpc_b64
define float @minimum_first(float %x) {
  %lowered = call float @llvm.minnum.f32(float %x, float 1.0)
  %r = call nnan float @llvm.maxnum.f32(float %lowered, float 0.0)
  ret float %r
}

; check: modifier_keeps_nans:
; check: v_med3_f32
define float @modifier_keeps_nans(float %x) "amdgpu-dx10-clamp"="false" {
  %raised = call float @llvm.maxnum.f32(float %x, float 0.0)
  %r = call float @llvm.minnum.f32(float %raised, float 1.0)
  ret float %r
}

; check: relu6:
; check: v_med3_f16
define half @relu6(half %x) {
  %raised = call half @llvm.maxnum.f16(half %x, half 0.0)
  %r = call half @llvm.minnum.f16(half %raised, half 6.0)
  ret half %r
}

; check: greatest_of_three:
; check: v_max3_f16
define half @greatest_of_three(<2 x half> %a, half %b) {
  %low = extractelement <2 x half> %a, i32 0
  %high = extractelement <2 x half> %a, i32 1
  %first = call half @llvm.maxnum.f16(half %low, half %high)
  %r = call half @llvm.maxnum.f16(half %first, half %b)
  ret half %r
}
