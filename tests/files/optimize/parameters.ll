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

; emit: gfx1100
; check: passed_as_an_integer:
; check: global_store_b32
define amdgpu_kernel void @passed_as_an_integer(ptr addrspace(1) %out) {
  %bits = ptrtoint ptr addrspace(1) %out to i64
  %generic = inttoptr i64 %bits to ptr
  store i32 1, ptr %generic
  ret void
}
