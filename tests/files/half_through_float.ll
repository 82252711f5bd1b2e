; A `half` result needs neither the subnormal numbers of `float` nor its last bit.
; random: 8
; emit: gfx1100
; check: v_exp_f32_e32
; not: v_ldexp_f32
; check: v_rcp_f32_e32
; not: v_fma
; check: s_setpc_b64
; emit: sm_90
; check: ex2.approx.ftz.f32
define half @natural(half %x) {
  %r = call half @llvm.exp.f16(half %x)
  ret half %r
}

define half @reciprocal(half %x) {
  %r = fdiv half 1.0, %x
  ret half %r
}
