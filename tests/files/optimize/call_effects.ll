; Calls that stay calls, of functions that state nothing.

@squares = internal constant [4 x i32] [i32 0, i32 1, i32 4, i32 9]

define internal i32 @looks_up(i32 %x) noinline {
  %index = and i32 %x, 3
  %place = getelementptr i32, ptr @squares, i32 %index
  %square = load i32, ptr %place
  ret i32 %square
}

define internal i32 @reads(ptr addrspace(1) %from) noinline {
  %x = load i32, ptr addrspace(1) %from
  ret i32 %x
}

define internal i32 @counts(ptr addrspace(1) %counter) noinline {
  %old = call i32 @reads(ptr addrspace(1) %counter)
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %counter
  ret i32 %new
}

define weak i32 @may_be_replaced(i32 %x) noinline {
  ret i32 %x
}

define internal i32 @may_not_end(i32 %x) noinline {
entry:
  br label %again
again:
  %n = phi i32 [ %x, %entry ], [ %next, %again ]
  %square = mul i32 %n, %n
  %next = add i32 %square, 1
  %is_done = icmp eq i32 %next, 5
  br i1 %is_done, label %done, label %again
done:
  ret i32 %n
}

; print: sm_90 gfx1100
; check: @shares_a_result
; check: call i32 @looks_up
; not: call
; not: load
; check: ret void
; run: shares_a_result 1 [i32: 7 0] i32:3
; expect: 0 [i32: 7 25]
define ptx_kernel void @shares_a_result(ptr addrspace(1) %out, i32 %x) {
  store i32 7, ptr addrspace(1) %out
  %first = call i32 @looks_up(i32 %x)
  %unused = call i32 @looks_up(i32 %first)
  %second = call i32 @looks_up(i32 %x)
  %stored = load i32, ptr addrspace(1) %out
  %both = add i32 %first, %second
  %sum = add i32 %both, %stored
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %sum, ptr addrspace(1) %next
  ret void
}

; run: sees_each_store 1 [i32: 0]
; expect: 0 [i32: 27]
define ptx_kernel void @sees_each_store(ptr addrspace(1) %out) {
  store i32 2, ptr addrspace(1) %out
  %two = call i32 @reads(ptr addrspace(1) %out)
  store i32 5, ptr addrspace(1) %out
  %five = call i32 @reads(ptr addrspace(1) %out)
  %six = call i32 @counts(ptr addrspace(1) %out)
  %seven = call i32 @counts(ptr addrspace(1) %out)
  %again = call i32 @reads(ptr addrspace(1) %out)
  %a = add i32 %two, %five
  %b = add i32 %six, %seven
  %c = add i32 %a, %b
  %sum = add i32 %c, %again
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

; print: sm_90
; check: @keeps_its_calls
; check: call i32 @may_be_replaced
; check: call i32 @may_not_end
define void @keeps_its_calls(i32 %x) {
  %replaced = call i32 @may_be_replaced(i32 %x)
  %endless = call i32 @may_not_end(i32 %x)
  ret void
}
