; Only `noalias` memory that nothing may write is read as invariant.
; print: sm_90
declare void @leak(ptr)

; check: @exclusive
; check: !invariant.load
define ptx_kernel void @exclusive(ptr noalias %in, ptr %out) {
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  ret void
}

; check: @promised
; check: !invariant.load
define ptx_kernel void @promised(ptr noalias readonly %in, ptr %out) {
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  call void @leak(ptr %in)
  ret void
}

; check: @may_alias
; not: !invariant.load
define ptx_kernel void @may_alias(ptr readonly %in, ptr %out) {
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  ret void
}

define ptx_kernel void @written(ptr noalias %in, ptr %out) {
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  store i32 1, ptr %in
  ret void
}

define ptx_kernel void @leaked(ptr noalias %in, ptr %out) {
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  call void @leak(ptr %in)
  ret void
}
