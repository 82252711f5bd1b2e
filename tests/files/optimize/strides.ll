; An index of several parts that all vary is multiplied by its stride once.
; run: gathers 1 [i32: 1 2 0 1] [i32: 10 11 12 13 14 15 16 17 18 19] i32:8 i32:3
; expect: 0 [i32: 44 2 0 1]
; print: sm_90
; check: phi
; check: mul
; not: mul
; check: ret void
define ptx_kernel void @gathers(ptr %rows, ptr %data, i32 %stride, i32 %n) {
entry:
  %wide_stride = sext i32 %stride to i64
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %at_row = getelementptr i32, ptr %rows, i32 %i
  %row = load i32, ptr %at_row
  %column = and i32 %i, 1
  %place = add nsw i32 %row, %column
  %index = add nsw i32 %place, %i
  %wide = sext i32 %index to i64
  %offset = mul nsw i64 %wide, %wide_stride
  %at = getelementptr i8, ptr %data, i64 %offset
  %x = load i32, ptr %at
  %total = add i32 %sum, %x
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  store i32 %total, ptr %rows
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
