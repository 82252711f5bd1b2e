; C computes with `char` in `int`, which needs no extensions where only a byte is kept.
; random: 8
; print: sm_90 gfx1100

; check: @multiplies_and_adds
; not: ext
; check: ret i8
define i8 @multiplies_and_adds(i8 %a, i8 %b, i8 %c) {
  %x = sext i8 %a to i32
  %y = sext i8 %b to i32
  %z = zext i8 %c to i32
  %product = mul nsw i32 %x, %y
  %sum = add nsw i32 %product, %z
  %byte = trunc i32 %sum to i8
  ret i8 %byte
}

; check: @needs_the_whole_product
; check: mul nsw i32
; not: mul
; check: ret i8
define i8 @needs_the_whole_product(i8 %a, i8 %b, ptr %out) {
  %x = sext i8 %a to i32
  %y = sext i8 %b to i32
  %product = mul nsw i32 %x, %y
  store i32 %product, ptr %out
  %byte = trunc i32 %product to i8
  ret i8 %byte
}
