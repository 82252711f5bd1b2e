; The block where a loop's lanes meet stays, though each edge decides its branch. A shifted sum shares its shift.
; random: 4
; print: sm_90
; check: @meets
; check: phi i1
; check: @shifts
; check: shl i32 $(counter=%v\d+), 7
; check: br label
; check: phi i32
; check: shl i32 $(varying=%v\d+), 7
; check: add i32
target triple = "nvptx64-nvidia-cuda"

define void @meets(ptr addrspace(1) %out, i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %x = xor i32 %i, %seed
  %low = and i32 %x, 7
  switch i32 %low, label %plain [ i32 1, label %skips
                                  i32 2, label %leaves ]
plain:
  store volatile i32 %x, ptr addrspace(1) %out
  br label %meeting
skips:
  store volatile i16 1, ptr addrspace(1) %out
  br label %meeting
leaves:
  store volatile i8 2, ptr addrspace(1) %out
  br label %meeting
meeting:
  %stays = phi i1 [ true, %plain ], [ true, %skips ], [ false, %leaves ]
  br i1 %stays, label %latch, label %exit
latch:
  store volatile i8 3, ptr addrspace(1) %out
  %next = add i32 %i, 1
  br label %loop
exit:
  ret void
}

define void @shifts(ptr addrspace(1) %out, i32 %a, i32 %b, i8 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %first = add i32 %i, %a
  %second = add i32 %i, %b
  %x = shl i32 %first, 7
  %y = shl i32 %second, 7
  store volatile i32 %x, ptr addrspace(1) %out
  store volatile i32 %y, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %short = trunc i32 %next to i8
  %goes_on = icmp ult i8 %short, %count
  br i1 %goes_on, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
