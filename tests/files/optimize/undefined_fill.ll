; Filling memory with `undef` makes no loop.
; print: sm_90
; not: phi
; check: ret void
define void @f(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 undef, i64 1000, i1 false)
  ret void
}
