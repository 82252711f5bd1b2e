; Three pointers with one stride share an offset, and one of them is read after its step and after the loop.
; cpus: sm_90
; run: sum 1 [i32: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16] [8] i32:3 i64:2
; expect: 1 [i32: 42 9]
; print: sm_90
; check: @sum
; check: phi i64
; not: phi ptr
; check: @stages
; check: getelementptr i8, ptr addrspace(3) $(first=%v\d+), i64 4096
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @sum(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %count, i64 %stride) {
entry:
  %second = getelementptr i32, ptr addrspace(1) %in, i64 1
  %third = getelementptr i32, ptr addrspace(1) %in, i64 %stride
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %total.next, %loop ]
  %p = phi ptr addrspace(1) [ %in, %entry ], [ %p.next, %loop ]
  %q = phi ptr addrspace(1) [ %second, %entry ], [ %q.next, %loop ]
  %r = phi ptr addrspace(1) [ %third, %entry ], [ %r.next, %loop ]
  %p.next = getelementptr i32, ptr addrspace(1) %p, i64 %stride
  %q.next = getelementptr i32, ptr addrspace(1) %q, i64 %stride
  %r.next = getelementptr i32, ptr addrspace(1) %r, i64 %stride
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  %c = load i32, ptr addrspace(1) %r.next
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %total.next = add i32 %total, %abc
  %i.next = add i32 %i, 1
  %goes_on = icmp slt i32 %i.next, %count
  br i1 %goes_on, label %loop, label %exit, !llvm.loop !0
exit:
  store i32 %total.next, ptr addrspace(1) %out
  %last = load i32, ptr addrspace(1) %r.next
  %slot = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i32 %last, ptr addrspace(1) %slot
  ret void
}

; The addresses of inline assembly differ by a constant, as those of loads and stores do.
define void @stages(ptr addrspace(3) %tile, i64 %place) {
  %later = add i64 %place, 4096
  %first = getelementptr i8, ptr addrspace(3) %tile, i64 %place
  %second = getelementptr i8, ptr addrspace(3) %tile, i64 %later
  call void asm sideeffect "st.shared.b32 [$0], 1;", "r"(ptr addrspace(3) %first)
  call void asm sideeffect "st.shared.b32 [$0], 1;", "r"(ptr addrspace(3) %second)
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
