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

; print: gfx1100
; check: @divides_by_an_invariant
; check: udiv i32 -1
; check: phi
; not: div
; not: rem
; check: ret
define i32 @divides_by_an_invariant(i32 %x, i32 %y, i3 %rounds) {
entry:
  %is_zero = icmp eq i32 %y, 0
  br label %loop
loop:
  %i = phi i3 [ 0, %entry ], [ %next, %latch ]
  %value = phi i32 [ %x, %entry ], [ %mixed, %latch ]
  br i1 %is_zero, label %latch, label %divide
divide:
  %quotient = udiv i32 %value, %y
  %remainder = urem i32 %value, %y
  %odd = or i32 %value, 1
  %signed_quotient = sdiv i32 %odd, %y
  %signed_remainder = srem i32 %odd, %y
  %a = mul i32 %quotient, 2654435761
  %b = xor i32 %a, %remainder
  %c = mul i32 %signed_quotient, 40503
  %d = add i32 %b, %c
  %e = sub i32 %d, %signed_remainder
  br label %latch
latch:
  %mixed = phi i32 [ 7, %loop ], [ %e, %divide ]
  %next = add i3 %i, 1
  %more = icmp ne i3 %i, %rounds
  br i1 %more, label %loop, label %done, !llvm.loop !100
done:
  ret i32 %mixed
}

!100 = distinct !{!100, !101}
!101 = !{!"llvm.loop.unroll.disable"}

; check: @masks_by_a_doubling_stride
; not: urem
; check: ret
define i32 @masks_by_a_doubling_stride(i32 %x, i8 %small) {
entry:
  %end = zext i8 %small to i32
  br label %loop
loop:
  %stride = phi i32 [ 1, %entry ], [ %double, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %double = mul i32 %stride, 2
  %place = urem i32 %x, %double
  %total = add i32 %sum, %place
  %more = icmp ult i32 %double, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

define i32 @divides_by_a_stride_of_two_bits(i32 %x, i8 %small) {
entry:
  %end = zext i8 %small to i32
  br label %loop
loop:
  %stride = phi i32 [ 3, %entry ], [ %double, %loop ]
  %double = shl i32 %stride, 1
  %place = urem i32 %x, %double
  %more = icmp ult i32 %double, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %place
}

; A butterfly's stride has one bit.
; run: butterflies 1 [4] i32:1000
; expect: 0 [i32: 2874]
; print: sm_90 gfx1100
; check: @butterflies
; not: div
; not: rem
; check: ret void
define ptx_kernel void @butterflies(ptr addrspace(1) %out, i32 %n) {
entry:
  %x = and i32 %n, 1023
  br label %stage
stage:
  %stride = phi i32 [ 1, %entry ], [ %next, %stage ]
  %sum = phi i32 [ 0, %entry ], [ %total, %stage ]
  %group = sdiv i32 %x, %stride
  %place = srem i32 %x, %stride
  %both = add i32 %group, %place
  %total = add i32 %sum, %both
  %next = shl i32 %stride, 1
  %goes_on = icmp slt i32 %next, %n
  br i1 %goes_on, label %stage, label %done
done:
  store i32 %total, ptr addrspace(1) %out
  ret void
}

; A small index has a small quotient, whatever the divisor's sign.
; check: @unravels
; not: div i64
; check: ret i64
define i64 @unravels(i16 %thread, i32 %width, i32 %height) {
  %index = zext i16 %thread to i64
  %w = sext i32 %width to i64
  %h = sext i32 %height to i64
  %row = sdiv i64 %index, %w
  %plane = sdiv i64 %row, %h
  ret i64 %plane
}
