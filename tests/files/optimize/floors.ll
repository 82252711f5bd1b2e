; Python's division by a power of two, as front ends write it with C's.
; random: 16
; print: sm_90 gfx1100

; check: @quotient
; not: sdiv
; check: ashr i32 %v0, 2
; nextln: ret
define i32 @quotient(i32 %x) {
  %q = sdiv i32 %x, 4
  %r = srem i32 %x, 4
  %is_inexact = icmp ne i32 %r, 0
  %is_negative = icmp slt i32 %r, 0
  %less = add nsw i32 %q, -1
  %by_sign = select i1 %is_negative, i32 %less, i32 %q
  %floor = select i1 %is_inexact, i32 %by_sign, i32 %q
  ret i32 %floor
}

; check: @remainder
; not: srem
; check: and i64 %v0, 7
; nextln: ret
define i64 @remainder(i64 %x) {
  %r = srem i64 %x, 8
  %is_inexact = icmp ne i64 %r, 0
  %is_negative = icmp slt i64 %r, 0
  %both = and i1 %is_inexact, %is_negative
  %more = add i64 %r, 8
  %rest = select i1 %both, i64 %more, i64 %r
  ret i64 %rest
}

; check: @remainder_from_the_quotient
; not: srem
; check: and i32 %v0, 1
; nextln: ret
define i32 @remainder_from_the_quotient(i32 %x) {
  %q = sdiv i32 %x, 2
  %r = srem i32 %x, 2
  %is_inexact = icmp ne i32 %r, 0
  %is_negative = icmp slt i32 %r, 0
  %both = select i1 %is_inexact, i1 %is_negative, i1 false
  %less = sub i32 %q, 1
  %floor = select i1 %both, i32 %less, i32 %q
  %whole = mul i32 %floor, 2
  %rest = sub i32 %x, %whole
  ret i32 %rest
}

; check: @rounds_away_from_zero
; check: sdiv
define i32 @rounds_away_from_zero(i32 %x) {
  %q = sdiv i32 %x, 4
  %r = srem i32 %x, 4
  %is_inexact = icmp ne i32 %r, 0
  %less = add i32 %q, -1
  %other = select i1 %is_inexact, i32 %less, i32 %q
  ret i32 %other
}

; check: @no_power_of_two
; check: srem
define i32 @no_power_of_two(i32 %x) {
  %r = srem i32 %x, 6
  %is_negative = icmp slt i32 %r, 0
  %more = add i32 %r, 6
  %rest = select i1 %is_negative, i32 %more, i32 %r
  ret i32 %rest
}

; An index that has passed `i >= 0 and i < n` is not counted from the end.
; check: @checked_index
; not: add
; check: ret
define i32 @checked_index(i32 %i, i32 %n) {
  %is_natural = icmp sge i32 %i, 0
  %is_below = icmp slt i32 %i, %n
  %is_inside = select i1 %is_natural, i1 %is_below, i1 %is_natural
  br i1 %is_inside, label %inside, label %outside
inside:
  %is_negative = icmp slt i32 %i, 0
  %from_end = add i32 %i, %n
  %index = select i1 %is_negative, i32 %from_end, i32 %i
  ret i32 %index
outside:
  ret i32 0
}
