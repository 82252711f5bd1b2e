; A function that runs in its caller's denormal mode may have to flush, so a neutral operand does not make an operation idle.
; print: gfx1100
; check: fmul float
define float @inherits(float %x) "denormal-fp-math"="dynamic" {
  %same = fmul float %x, 1.0
  ret float %same
}

; check: @keeps
; not: fmul
; check: ret float
define float @keeps(float %x) {
  %same = fmul float %x, 1.0
  ret float %same
}
