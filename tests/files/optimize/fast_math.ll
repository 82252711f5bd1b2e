; What the fast-math flags allow, and nothing without them.
; random: 4
; print: sm_90 gfx1100

; check: @shares_a_reciprocal
; check: fdiv
; not: fdiv
define float @shares_a_reciprocal(float %x, float %y, float %divisor) {
  %first = fdiv arcp float %x, %divisor
  %second = fdiv arcp float %y, %divisor
  %product = fmul float %first, %second
  ret float %product
}

; check: @divides_exactly
; check: fdiv
; check: fdiv
define float @divides_exactly(float %x, float %y, float %divisor) {
  %first = fdiv float %x, %divisor
  %second = fdiv float %y, %divisor
  %product = fmul float %first, %second
  ret float %product
}

; check: @multiplies_halves
; not: fpext
; check: fmul half
define half @multiplies_halves(half %x, half %y) {
  %wide_x = fpext half %x to float
  %wide_y = fpext half %y to float
  %product = fmul float %wide_x, %wide_y
  %rounded = fptrunc float %product to half
  ret half %rounded
}

; The side that is not taken may be a NaN, so the maximum does not get the flag.
; check: @takes_the_larger
; check: call nsz float @llvm.maximumnum
define float @takes_the_larger(float %x, float %y) {
  %is_larger = fcmp uge float %x, %y
  %larger = select nnan nsz i1 %is_larger, float %x, float %y
  ret float %larger
}

; emit: sm_90
; check: fuses_for_each_user
; not: mul.
; check: fma.rn.f32
; check: fma.rn.f32
define void @fuses_for_each_user(float %x, float %y, float %z, ptr %out) {
  %product = fmul contract float %x, %y
  %sum = fadd contract float %product, %z
  %difference = fsub contract float %product, %z
  store volatile float %sum, ptr %out
  store volatile float %difference, ptr %out
  ret void
}
