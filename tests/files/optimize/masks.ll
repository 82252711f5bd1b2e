; Conditions that are held as lanes of all ones or zeros become conditions again.
; random: 8
; print: sm_90 gfx1100

; What clang makes of OpenCL's `a > b || !(a == 0) ? a : b`.
; check: @chosen
; not: sext
; not: bitcast
; check: select <2 x i1>
; nextln: ret
define <2 x float> @chosen(<2 x float> %a, <2 x float> %b) {
  %is.greater = fcmp ogt <2 x float> %a, %b
  %greater = sext <2 x i1> %is.greater to <2 x i32>
  %is.zero = fcmp oeq <2 x float> %a, zeroinitializer
  %zero = sext <2 x i1> %is.zero to <2 x i32>
  %is.other = icmp eq <2 x i32> %zero, zeroinitializer
  %other = sext <2 x i1> %is.other to <2 x i32>
  %either = or <2 x i32> %greater, %other
  %is.set = icmp slt <2 x i32> %either, zeroinitializer
  %mask = sext <2 x i1> %is.set to <2 x i32>
  %inverse = xor <2 x i32> %mask, splat (i32 -1)
  %b.bits = bitcast <2 x float> %b to <2 x i32>
  %a.bits = bitcast <2 x float> %a to <2 x i32>
  %if.false = and <2 x i32> %b.bits, %inverse
  %if.true = and <2 x i32> %a.bits, %mask
  %bits = or <2 x i32> %if.false, %if.true
  %result = bitcast <2 x i32> %bits to <2 x float>
  ret <2 x float> %result
}

define <4 x i8> @two_conditions(<4 x i8> %x, <4 x i8> %y, <4 x i1> %c, <4 x i1> %d) {
  %mask = sext <4 x i1> %c to <4 x i8>
  %second = sext <4 x i1> %d to <4 x i8>
  %inverse = xor <4 x i8> %second, splat (i8 -1)
  %if.true = and <4 x i8> %mask, %x
  %if.false = and <4 x i8> %y, %inverse
  %both = or <4 x i8> %if.true, %if.false
  ret <4 x i8> %both
}

define { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } @other_bounds(<2 x i1> %c) {
  %mask = sext <2 x i1> %c to <2 x i8>
  %unsigned = icmp ugt <2 x i8> %mask, splat (i8 200)
  %signed = icmp sgt <2 x i8> %mask, splat (i8 -1)
  %always = icmp slt <2 x i8> %mask, splat (i8 1)
  %mixed = icmp eq <2 x i8> %mask, <i8 0, i8 -1>
  %one = insertvalue { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } poison, <2 x i1> %unsigned, 0
  %two = insertvalue { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } %one, <2 x i1> %signed, 1
  %three = insertvalue { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } %two, <2 x i1> %always, 2
  %all = insertvalue { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } %three, <2 x i1> %mixed, 3
  ret { <2 x i1>, <2 x i1>, <2 x i1>, <2 x i1> } %all
}

define <4 x half> @wider_lanes(<2 x i1> %c, <4 x half> %x) {
  %bits = bitcast <4 x half> %x to <2 x i32>
  %chosen = select <2 x i1> %c, <2 x i32> %bits, <2 x i32> splat (i32 15360)
  %result = bitcast <2 x i32> %chosen to <4 x half>
  ret <4 x half> %result
}

; What rustc makes of a select by a `core::simd` mask.
; check: @chosen_by_signs
; not: sext
; check: @llvm.smin
define <4 x i16> @chosen_by_signs(<4 x i16> %a, <4 x i16> %b) {
  %is.less = icmp slt <4 x i16> %a, %b
  %mask = sext <4 x i1> %is.less to <4 x i16>
  %resized = shufflevector <4 x i16> %mask, <4 x i16> zeroinitializer, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %signs = lshr <4 x i16> %resized, splat (i16 15)
  %takes.a = trunc <4 x i16> %signs to <4 x i1>
  %least = select <4 x i1> %takes.a, <4 x i16> %a, <4 x i16> %b
  ret <4 x i16> %least
}
