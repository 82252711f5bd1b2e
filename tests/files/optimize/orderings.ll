; Logic on comparisons of the same two values, and the tests of C++'s `<=>`.
; random: 16
; print: sm_90 gfx1100

; check: @less_or_equal
; nextln: bb0
; nextln: icmp ule i32 %v0, %v1
; nextln: ret
define i1 @less_or_equal(i32 %a, i32 %b) {
  %less = icmp ult i32 %a, %b
  %equal = icmp eq i32 %b, %a
  %either = or i1 %less, %equal
  ret i1 %either
}

; check: @two_readings
; check: icmp ult
; check: icmp sgt
define i1 @two_readings(i32 %a, i32 %b) {
  %unsigned = icmp ult i32 %a, %b
  %signed = icmp sgt i32 %b, %a
  %both = and i1 %unsigned, %signed
  ret i1 %both
}

; check: @not_equivalent
; nextln: bb0
; nextln: fcmp une float %v0, %v1
; nextln: ret
define i1 @not_equivalent(float %a, float %b) {
  %equal = fcmp oeq float %a, %b
  %rest = select i1 %equal, i8 0, i8 2
  %greater = fcmp ogt float %a, %b
  %not_less = select i1 %greater, i8 1, i8 %rest
  %less = fcmp olt float %a, %b
  %order = select i1 %less, i8 -1, i8 %not_less
  %wide = sext i8 %order to i32
  %differs = icmp ne i32 %wide, 0
  ret i1 %differs
}

; check: @pairs
; not: i8
; check: ret i1
define i1 @pairs(i32 %a, i32 %b, ptr %rest) {
entry:
  %less = icmp slt i32 %a, %b
  %sign = select i1 %less, i8 -1, i8 1
  %equal = icmp eq i32 %a, %b
  br i1 %equal, label %second, label %done
second:
  %c = load volatile i32, ptr %rest
  %is_below = icmp slt i32 %c, %a
  %other = select i1 %is_below, i8 -1, i8 1
  br label %done
done:
  %order = phi i8 [ %sign, %entry ], [ %other, %second ]
  %wide = sext i8 %order to i32
  %is_less = icmp slt i32 %wide, 0
  ret i1 %is_less
}
