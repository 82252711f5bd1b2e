; random: 8
; print: sm_90 gfx1100

; check: @greatest_divisor
; not: call
; check: ret
define i16 @greatest_divisor(i16 %x, i16 %y) {
entry:
  %is_done = icmp eq i16 %y, 0
  br i1 %is_done, label %done, label %more
more:
  %rest = urem i16 %x, %y
  %found = call i16 @greatest_divisor(i16 %y, i16 %rest)
  br label %done
done:
  %result = phi i16 [ %x, %entry ], [ %found, %more ]
  ret i16 %result
}

; One call multiplies on its way back and one does not, and two joins lie before the return.
; check: @power
; not: call
; check: ret
define i32 @power(i32 %x, i8 %exponent) {
entry:
  %is_done = icmp eq i8 %exponent, 0
  br i1 %is_done, label %done, label %more
more:
  %square = mul i32 %x, %x
  %half = lshr i8 %exponent, 1
  %is_odd = trunc i8 %exponent to i1
  br i1 %is_odd, label %odd, label %even
odd:
  %rest = call i32 @power(i32 %square, i8 %half)
  %product = mul i32 %x, %rest
  br label %join
even:
  %whole = call i32 @power(i32 %square, i8 %half)
  br label %join
join:
  %either = phi i32 [ %product, %odd ], [ %whole, %even ]
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %either, %join ]
  ret i32 %result
}

; Only one of two operations can be collected. The sum in the other order may wrap.
; check: @mixes
; check: call
; not: call
; check: ret
define i8 @mixes(i8 %x, i3 %count) {
entry:
  %fewer = add i3 %count, -1
  switch i3 %count, label %add [ i3 0, label %done  i3 2, label %flip ]
add:
  %addend = call i8 @mixes(i8 %x, i3 %fewer)
  %sum = add nsw i8 %addend, 100
  ret i8 %sum
flip:
  %bits = call i8 @mixes(i8 %x, i3 %fewer)
  %flipped = xor i8 %bits, %x
  ret i8 %flipped
done:
  ret i8 -120
}

; check: @fills_by_turns
; not: call
; check: @hands_on_an_alloca
define void @fills_by_turns(ptr noalias %one, ptr noalias %other, i3 %count) {
entry:
  %old = load i8, ptr %other
  %new = add i8 %old, 3
  store i8 %new, ptr %one
  %is_done = icmp eq i3 %count, 0
  br i1 %is_done, label %done, label %more
more:
  %fewer = add i3 %count, -1
  call void @fills_by_turns(ptr %other, ptr %one, i3 %fewer)
  ret void
done:
  ret void
}

; check: call
define i32 @hands_on_an_alloca(ptr %outer, i1 %goes_on) {
entry:
  %own = alloca i32
  %flag = zext i1 %goes_on to i32
  store i32 %flag, ptr %own
  br i1 %goes_on, label %more, label %done
more:
  %inner = call i32 @hands_on_an_alloca(ptr %own, i1 false)
  ret i32 %inner
done:
  %result = load i32, ptr %outer
  ret i32 %result
}

; check: @returns_its_own_value
; check: call
define i32 @returns_its_own_value(ptr %out, i32 %x, i1 %goes_on) {
entry:
  store i32 %x, ptr %out
  br i1 %goes_on, label %more, label %done
more:
  %square = mul i32 %x, %x
  %ignored = call i32 @returns_its_own_value(ptr %out, i32 %square, i1 false)
  br label %done
done:
  ret i32 %x
}
