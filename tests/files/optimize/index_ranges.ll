; An index's range tells its element from another.
; random: 8
; print: sm_90

; check: @sums_into_the_first
; check: phi
; not: store
; check: br i1
define void @sums_into_the_first(ptr %a, i3 %small) {
entry:
  %n = zext i3 %small to i32
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  %addend = load i32, ptr %at
  %total = load i32, ptr %a
  %sum = add i32 %total, %addend
  store i32 %sum, ptr %a
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !{!{!"llvm.loop.unroll.disable"}}
done:
  ret void
}

; check: @sums_the_first_too
; check: phi
; check: store
; check: br i1
define void @sums_the_first_too(ptr %a, i3 %small) {
entry:
  %n = zext i3 %small to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  %addend = load i32, ptr %at
  %total = load i32, ptr %a
  %sum = add i32 %total, %addend
  store i32 %sum, ptr %a
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !{!{!"llvm.loop.unroll.disable"}}
done:
  ret void
}
