; print: sm_90
declare void @leak(ptr)

; check: @reads_in_place
; not: alloca
; check: load i32, ptr addrspace(101)
define ptx_kernel void @reads_in_place(ptr byval([64 x i32]) %table, i32 %i, ptr %out) {
  %at = getelementptr i32, ptr %table, i32 %i
  %x = load i32, ptr %at
  store i32 %x, ptr %out
  ret void
}

; check: @copies_what_escapes
; check: alloca
define ptx_kernel void @copies_what_escapes(ptr byval([64 x i32]) %table) {
  call void @leak(ptr %table)
  ret void
}

; check: @reads_through_a_choice
; not: alloca
; check: ret void
define ptx_kernel void @reads_through_a_choice(ptr byval({ ptr, [64 x i32] }) %params, ptr %out) {
  %given = load ptr, ptr %params
  %has_none = icmp eq ptr %given, null
  %own = getelementptr i8, ptr %params, i64 8
  %at = select i1 %has_none, ptr %own, ptr %given
  %x = load i32, ptr %at
  store i32 %x, ptr %out
  ret void
}

; check: @copies_what_a_choice_writes
; check: alloca
define ptx_kernel void @copies_what_a_choice_writes(ptr byval([64 x i32]) %table, i32 %n, ptr %out) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %table, %entry ], [ %next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %x = load i32, ptr %at
  %next = getelementptr i32, ptr %at, i32 %x
  %j = add i32 %i, 1
  %again = icmp ult i32 %j, %n
  br i1 %again, label %loop, label %exit
exit:
  store i32 0, ptr %next
  %first = load i32, ptr %table
  store i32 %first, ptr %out
  ret void
}

; emit: sm_60
; check: .entry reads_through_a_choice
; check: st.local

; emit: gfx1100
; check: passed_as_an_integer:
; check: global_store_b32
define amdgpu_kernel void @passed_as_an_integer(ptr addrspace(1) %out) {
  %bits = ptrtoint ptr addrspace(1) %out to i64
  %generic = inttoptr i64 %bits to ptr
  store i32 1, ptr %generic
  ret void
}
