; What block-wide sorts and scans are made of.
; random: 4

; print: sm_90 gfx1100
; check: @larger_short
; not: select
; check: llvm.smax(i32
define i16 @larger_short(i16 %x, i16 %y) {
  %a = sext i16 %x to i32
  %b = sext i16 %y to i32
  %is.less = icmp slt i32 %a, %b
  %larger = select i1 %is.less, i16 %y, i16 %x
  ret i16 %larger
}

; check: @clamped_byte
; not: select
; check: llvm.smin(i32
define i8 @clamped_byte(i32 %x) {
  %is.over = icmp sgt i32 %x, 255
  %low = trunc i32 %x to i8
  %byte = select i1 %is.over, i8 -1, i8 %low
  ret i8 %byte
}

; The order is the wide values', whichever way the narrow ones would compare.
define i8 @mixed_extensions(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = sext i8 %y to i32
  %is.less = icmp slt i32 %a, %b
  %smaller = select i1 %is.less, i8 %x, i8 %y
  ret i8 %smaller
}

; check: @four_from_a_start
; not: phi
; check: ret
define i32 @four_from_a_start(i16 %x) {
entry:
  %start = zext i16 %x to i32
  %end = add i32 %start, 4
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %hash = phi i32 [ 1, %entry ], [ %mixed, %loop ]
  %scaled = mul i32 %hash, 31
  %mixed = xor i32 %scaled, %i
  %next = add nuw i32 %i, 1
  %goes.on = icmp ult i32 %next, %end
  br i1 %goes.on, label %loop, label %done
done:
  ret i32 %mixed
}

; Its end may wrap, and then it runs once.
define i8 @four_unless_it_wraps(i8 %start) {
entry:
  %end = add i8 %start, 4
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %hash = phi i8 [ 1, %entry ], [ %mixed, %loop ]
  %scaled = mul i8 %hash, 31
  %mixed = xor i8 %scaled, %i
  %next = add nuw i8 %i, 1
  %goes.on = icmp ult i8 %next, %end
  br i1 %goes.on, label %loop, label %done
done:
  ret i8 %mixed
}

; emit: gfx1100
; check: digit:
; check: v_bfe_u32 v0, v0, v1, 4
define i32 @digit(i32 %key, i32 %place) {
  %shifted = lshr i32 %key, %place
  %digit = and i32 %shifted, 15
  ret i32 %digit
}
