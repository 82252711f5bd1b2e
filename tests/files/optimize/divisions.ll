; random: 8
; print: sm_90 gfx1100

; check: @remainder_from_quotient
; check: sdiv
; not: srem
define i32 @remainder_from_quotient(i32 %x, i32 %y) {
  %divisor = or i32 %y, 2
  %remainder = srem i32 %x, %divisor
  %quotient = sdiv i32 %x, %divisor
  %both = xor i32 %quotient, %remainder
  ret i32 %both
}

; check: @takes_the_short_way
; unordered: urem i32
; unordered: srem i64
define i64 @takes_the_short_way(i64 %x, i64 %y) {
  %remainder = srem i64 %x, %y
  ret i64 %remainder
}

; check: @has_a_short_dividend
; not: br
; not: udiv i64
; check: ret
define i64 @has_a_short_dividend(i32 %x, i64 %y) {
  %dividend = zext i32 %x to i64
  %quotient = udiv i64 %dividend, %y
  ret i64 %quotient
}
