; random: 4
; print: sm_90 gfx1100

; The scale is loaded and the sum kept outside the loop.
; check: @hoists_and_keeps_a_cell
; check: load i32
; check: load i32
; check: phi
; not: load
; not: store
; check: br i1
; check: store i32
define void @hoists_and_keeps_a_cell(ptr noalias %sum, ptr %scale, i4 %small) {
entry:
  %count = zext i4 %small to i32
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %count
  br i1 %more, label %body, label %done
body:
  %factor = load i32, ptr %scale
  %old = load i32, ptr %sum
  %product = mul i32 %old, %factor
  %new = add i32 %product, %i
  store i32 %new, ptr %sum
  %next = add nsw i32 %i, 1
  br label %test, !llvm.loop !0
done:
  ret void
}

; check: @knows_that_a_counter_is_not_negative
; not: select
; check: ret
define void @knows_that_a_counter_is_not_negative(ptr %out, i4 %small) {
entry:
  %count = zext i4 %small to i64
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %is_negative = icmp slt i64 %k, 0
  %from_end = add i64 %k, %count
  %index = select i1 %is_negative, i64 %from_end, i64 %k
  %at = getelementptr i8, ptr %out, i64 %index
  store i8 1, ptr %at
  %next = add i64 %k, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; check: @unswitches
; check: br i1
; check: phi
; check: phi
define ptx_kernel void @unswitches(ptr %out, i4 %small, i1 %clears) {
entry:
  %count = zext i4 %small to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i8, ptr %out, i32 %i
  br i1 %clears, label %clear, label %copy
clear:
  store volatile i8 0, ptr %at
  br label %latch
copy:
  %byte = load volatile i8, ptr %out
  store volatile i8 %byte, ptr %at
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; check: @carries_a_store_round
; check: load
; check: phi
; not: load
; check: ret
define void @carries_a_store_round(ptr %series, i4 %small) {
entry:
  %count = zext i4 %small to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %from = getelementptr i32, ptr %series, i32 %i
  %to = getelementptr i32, ptr %series, i32 %next
  %last = load i32, ptr %from
  %term = mul i32 %last, %next
  store i32 %term, ptr %to
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; Python's `step //= 2` has no formula, so the loop is tried out.
; check: @unrolls_a_halving_loop
; not: br
; check: ret
define i64 @unrolls_a_halving_loop(i64 %x) {
entry:
  br label %loop
loop:
  %step = phi i64 [ 16, %entry ], [ %half, %loop ]
  %value = phi i64 [ %x, %entry ], [ %mixed, %loop ]
  %shifted = lshr i64 %value, %step
  %mixed = xor i64 %value, %shifted
  %quotient = sdiv i64 %step, 2
  %remainder = srem i64 %step, 2
  %signs = xor i64 %remainder, 2
  %differ = icmp slt i64 %signs, 0
  %is_inexact = icmp ne i64 %remainder, 0
  %rounds_down = and i1 %differ, %is_inexact
  %lower = add i64 %quotient, -1
  %half = select i1 %rounds_down, i64 %lower, i64 %quotient
  %more = icmp sgt i64 %half, 0
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}

; check: @unrolls_with_two_exits
; check: load
; check: load
; check: load
; not: load
define i32 @unrolls_with_two_exits(ptr %in, i32 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i32, ptr %in, i32 %i
  %x = load i32, ptr %at
  %is_found = icmp eq i32 %x, %wanted
  br i1 %is_found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  %place = phi i32 [ %i, %loop ], [ -1, %latch ]
  ret i32 %place
}

; check: @unrolls_a_window_wherever_it_starts
; not: br
; check: ret
define i32 @unrolls_a_window_wherever_it_starts(i16 %small) {
entry:
  %middle = sext i16 %small to i32
  %start = add nsw i32 %middle, -1
  %end = add nsw i32 %middle, 2
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %product = phi i32 [ 3, %entry ], [ %total, %loop ]
  %total = mul i32 %product, %i
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

; The end wraps for most starts, and the loop then runs once.
define i8 @has_a_window_that_may_wrap(i3 %small) {
entry:
  %low = zext i3 %small to i8
  %start = add i8 %low, 119
  %end = add i8 %start, 6
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %next = add nsw i8 %i, 1
  %more = icmp slt i8 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret i8 %next
}

; The guard tells the sign of %count in the loop only, so two copies of %wide would be spelled differently.
; check: @rotation_keeps_a_bound_invariant
; check: mul
; check: phi
; check: ret
define i64 @rotation_keeps_a_bound_invariant(i32 %x, i64 %y) {
entry:
  %count = srem i32 %x, 8
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %hash = phi i64 [ 1, %entry ], [ %mixed, %body ]
  %wide = sext i32 %count to i64
  %more = icmp slt i64 %i, %wide
  br i1 %more, label %body, label %done
body:
  %product = mul i64 %wide, %y
  %sum = add i64 %hash, %i
  %mixed = xor i64 %sum, %product
  %next = add nsw i64 %i, 1
  br label %test, !llvm.loop !0
done:
  ret i64 %hash
}

; check: @counts_once_in_two_widths
; not: phi i64 [0
; check: ret
define i64 @counts_once_in_two_widths(i4 %small) {
entry:
  %count = sext i4 %small to i64
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %product = phi i64 [ 1, %entry ], [ %total, %body ]
  %wide = sext i32 %i to i64
  %more = icmp slt i64 %wide, %count
  br i1 %more, label %body, label %done
body:
  %square = mul i64 %product, %product
  %total = add i64 %square, %wide
  %next = add nsw i32 %i, 1
  br label %test, !llvm.loop !0
done:
  ret i64 %product
}

; A range as Python counts it: narrowing %index must leave it a counter.
; check: @narrows_before_it_rotates
; not: phi i64
; check: ret
define i32 @narrows_before_it_rotates(i4 %small) {
entry:
  %count = zext i4 %small to i64
  br label %test
test:
  %left = phi i64 [ %count, %entry ], [ %fewer, %body ]
  %index = phi i64 [ 0, %entry ], [ %next, %body ]
  %hash = phi i32 [ 1, %entry ], [ %mixed, %body ]
  %more = icmp sgt i64 %left, 0
  br i1 %more, label %body, label %done
body:
  %next = add nsw i64 %index, 1
  %fewer = add nsw i64 %left, -1
  %wide = mul i64 %index, 123456789012345
  %high = lshr i64 %wide, 32
  %word = trunc i64 %high to i32
  %mixed = xor i32 %hash, %word
  br label %test, !llvm.loop !0
done:
  ret i32 %hash
}

; The two phis extend with different signs on the way in and round the loop.
define i64 @keeps_a_phi_that_only_looks_extended(i3 %small) {
entry:
  %count = zext i3 %small to i32
  br label %loop
loop:
  %i = phi i32 [ -1, %entry ], [ %next, %loop ]
  %before = phi i64 [ -1, %entry ], [ %wide, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %total, %loop ]
  %total = add i64 %sum, %before
  %next = add i32 %i, -1
  %wide = zext i32 %next to i64
  %steps = sub i32 0, %next
  %more = icmp ult i32 %steps, %count
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i64 %total
}

; The last step is poison, and nothing uses it.
; print: sm_90
; check: @unrolls_a_loop_that_tests_before_its_step
; check: load
; check: load
; check: ret
define i32 @unrolls_a_loop_that_tests_before_its_step(ptr %in, i4 %small) {
entry:
  %low = zext i4 %small to i32
  %start = sub i32 2147483647, %low
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %product = phi i32 [ 1, %entry ], [ %total, %loop ]
  %place = and i32 %i, 15
  %at = getelementptr i32, ptr %in, i32 %place
  %factor = load i32, ptr %at
  %total = mul i32 %product, %factor
  %next = add nsw i32 %i, 1
  %more = icmp ne i32 %i, 2147483647
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

!0 = !{!0, !{!"llvm.loop.unroll.disable"}}
