; Loops that formulas replace.
; random: 24
; print: sm_90 gfx1100

; check: @triangle
; not: label
; check: ret
define i32 @triangle(i8 %count, i32 %row) {
entry:
  %n = zext i8 %count to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %length = sub i32 %row, %i
  %total = add i32 %sum, %length
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

; check: @set_bits
; check: llvm.ctpop
define i32 @set_bits(i64 %word) {
entry:
  br label %test
test:
  %x = phi i64 [ %word, %entry ], [ %rest, %clear ]
  %count = phi i32 [ 0, %entry ], [ %more, %clear ]
  %is_empty = icmp eq i64 %x, 0
  br i1 %is_empty, label %done, label %clear
clear:
  %less = add i64 %x, -1
  %rest = and i64 %x, %less
  %more = add i32 %count, 1
  br label %test
done:
  ret i32 %count
}

; check: @logarithm
; check: llvm.ctlz
define i32 @logarithm(i32 %word) {
entry:
  br label %test
test:
  %x = phi i32 [ %word, %entry ], [ %half, %halve ]
  %count = phi i32 [ 0, %entry ], [ %more, %halve ]
  %is_large = icmp sgt i32 %x, 1
  br i1 %is_large, label %halve, label %done
halve:
  %half = ashr i32 %x, 1
  %more = add i32 %count, 1
  br label %test
done:
  ret i32 %count
}

; The step is poison exactly where it is never taken.
; check: @step_not_taken
; check: freeze
define i8 @step_not_taken(i3 %count) {
entry:
  %n = zext i3 %count to i8
  %step = sub nuw i8 %n, 1
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %x = phi i8 [ 9, %entry ], [ %moved, %loop ]
  %moved = add i8 %x, %step
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i8 %x
}

; check: @reversed_field
; check: llvm.bitreverse
; not: or$()
; check: ret
define i32 @reversed_field(i32 %word) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ %word, %entry ], [ %rest, %loop ]
  %r = phi i32 [ 0, %entry ], [ %longer, %loop ]
  %room = shl i32 %r, 1
  %bit = and i32 %x, 1
  %longer = or i32 %room, %bit
  %rest = lshr i32 %x, 1
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret i32 %longer
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
