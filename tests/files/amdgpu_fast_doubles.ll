; With fast-math, quotients and roots of `double` need no scaling, and a quotient by a root takes neither.
; random: 16
; emit: gfx1100 gfx942
; check: inverse_root:
; not: v_rcp_f64_e32
; check: v_rsq_f64_e32
; not: v_rcp_f64_e32
; check: quotient:
; not: v_div_scale_f64
; check: may_be_infinite:
; check: v_div_fixup_f64
define double @inverse_root(double %x, double %y) {
  %root = call afn double @llvm.sqrt.f64(double %y)
  %r = fdiv afn ninf double %x, %root
  ret double %r
}

define double @quotient(double %x, double %y, i1 %which) {
  %no_root = select i1 %which, double %y, double 3.0
  %r = fdiv afn ninf double %x, %no_root
  ret double %r
}

define double @may_be_infinite(double %x, double %y) {
  %root = call afn double @llvm.sqrt.f64(double %y)
  %r = fdiv afn double %x, %root
  ret double %r
}
