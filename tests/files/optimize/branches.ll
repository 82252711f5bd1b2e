; print: sm_90 gfx1100

; check: @converts_a_small_if
; not: br
; check: select
define i32 @converts_a_small_if(i32 %x, i32 %y) {
entry:
  %is_set = icmp ne i32 %y, 0
  br i1 %is_set, label %then, label %join
then:
  %product = mul i32 %x, %y
  br label %join
join:
  %result = phi i32 [ %x, %entry ], [ %product, %then ]
  ret i32 %result
}

; check: @does_not_speculate_a_division
; check: br i1
; check: udiv
define i32 @does_not_speculate_a_division(i32 %x, i32 %y) {
entry:
  %is_set = icmp ne i32 %y, 0
  br i1 %is_set, label %then, label %join
then:
  %quotient = udiv i32 %x, %y
  br label %join
join:
  %result = phi i32 [ %x, %entry ], [ %quotient, %then ]
  ret i32 %result
}

; Were the critical section threaded out of its loop, the lanes that wait would keep the owner from it.
; check: @keeps_a_critical_section_in_its_loop
; check: store atomic
; check: br i1
define void @keeps_a_critical_section_in_its_loop(ptr %lock) {
  %is_done = alloca i1
  br label %spin
spin:
  store i1 false, ptr %is_done
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  %is_owner = icmp eq i32 %old, 0
  br i1 %is_owner, label %critical, label %test
critical:
  store atomic i32 0, ptr %lock release, align 4
  store i1 true, ptr %is_done
  br label %test
test:
  %leaves = load i1, ptr %is_done
  br i1 %leaves, label %out, label %spin
out:
  ret void
}

; Triton guards the last step of a pipelined loop both ways.
; check: @drops_a_select_that_repeats_a_branch
; not: select
; check: ret i32
define i32 @drops_a_select_that_repeats_a_branch(i32 %x, i32 %y) {
entry:
  %is_set = icmp ne i32 %y, 0
  br i1 %is_set, label %then, label %join
then:
  %quotient = udiv i32 %x, %y
  br label %join
join:
  %merged = phi i32 [ %x, %entry ], [ %quotient, %then ]
  %result = select i1 %is_set, i32 %merged, i32 %x
  ret i32 %result
}

; check: @keeps_a_select_of_the_other_side
; check: select
define i32 @keeps_a_select_of_the_other_side(i32 %x, i32 %y) {
entry:
  %is_set = icmp ne i32 %y, 0
  br i1 %is_set, label %then, label %join
then:
  %quotient = udiv i32 %x, %y
  br label %join
join:
  %merged = phi i32 [ %x, %entry ], [ %quotient, %then ]
  %result = select i1 %is_set, i32 %x, i32 %merged
  ret i32 %result
}

; print: sm_90 gfx1100
; check: @both_sides_load
; check: load
; not: load
; check: ret
define i32 @both_sides_load(ptr addrspace(1) %in, i1 %side) {
entry:
  br i1 %side, label %left, label %right
left:
  %at_left = getelementptr i32, ptr addrspace(1) %in, i32 1
  %x = load i32, ptr addrspace(1) %at_left
  %triple = mul i32 %x, 3
  br label %join
right:
  %at_right = getelementptr i32, ptr addrspace(1) %in, i32 1
  %y = load i32, ptr addrspace(1) %at_right
  %next = add i32 %y, 1
  br label %join
join:
  %result = phi i32 [ %triple, %left ], [ %next, %right ]
  ret i32 %result
}

define i32 @one_side_stores_first(ptr addrspace(1) %in, i1 %side, i1 %which) {
entry:
  br i1 %side, label %left, label %right
left:
  %x = load i32, ptr addrspace(1) %in
  br label %join
right:
  %index = zext i1 %which to i32
  %to = getelementptr i32, ptr addrspace(1) %in, i32 %index
  store i32 5, ptr addrspace(1) %to
  %y = load i32, ptr addrspace(1) %in
  br label %join
join:
  %result = phi i32 [ %x, %left ], [ %y, %right ]
  ret i32 %result
}

; print: sm_90 gfx1100
; check: @stores_on_both_sides
; not: br
; check: ret
define void @stores_on_both_sides(ptr %out, i2 %small, i32 %x) {
entry:
  %is_positive = icmp sgt i32 %x, 0
  br i1 %is_positive, label %keep, label %clear
keep:
  %i = zext i2 %small to i64
  %at = getelementptr i32, ptr %out, i64 %i
  store i32 %x, ptr %at
  store i32 1, ptr %out
  br label %done
clear:
  %j = zext i2 %small to i64
  %same = getelementptr i32, ptr %out, i64 %j
  store i32 0, ptr %same
  store i32 2, ptr %out
  br label %done
done:
  ret void
}

; The places may be one, so the order counts.
define void @stores_in_two_orders(ptr %out, i1 %second, i1 %forwards) {
entry:
  %i = zext i1 %second to i64
  %at = getelementptr i32, ptr %out, i64 %i
  br i1 %forwards, label %one, label %other
one:
  store i32 1, ptr %at
  store i32 2, ptr %out
  br label %done
other:
  store i32 3, ptr %out
  store i32 4, ptr %at
  br label %done
done:
  ret void
}
