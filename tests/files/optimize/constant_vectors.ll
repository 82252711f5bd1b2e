; Vectors of constants fold, so that what is computed from them is seen for what it is.
; random: 4
; print: sm_90 gfx1100

; OpenCL's `(x << 7) | (x >> (32 - 7))`, with the amounts splatted at run time.
; check: @rotated
; not: insertelement
; check: llvm.fshl(<4 x i32>
define <4 x i32> @rotated(<4 x i32> %x) {
  %one = insertelement <4 x i32> poison, i32 7, i64 0
  %up = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %down = sub <4 x i32> splat (i32 32), %up
  %high = shl <4 x i32> %x, %up
  %low = lshr <4 x i32> %x, %down
  %both = or <4 x i32> %high, %low
  ret <4 x i32> %both
}

; check: @not_in_every_lane
; not: fshl
; check: ret
define <2 x i32> @not_in_every_lane(<2 x i32> %x) {
  %high = shl <2 x i32> %x, splat (i32 7)
  %low = lshr <2 x i32> %x, <i32 25, i32 24>
  %both = or <2 x i32> %high, %low
  ret <2 x i32> %both
}

; check: @lane_by_lane
; nextln: bb0
; nextln: ret <3 x float>
define <3 x float> @lane_by_lane() {
  %mixed = shufflevector <2 x i8> <i8 -3, i8 100>, <2 x i8> <i8 5, i8 6>, <3 x i32> <i32 3, i32 0, i32 1>
  %twice = add <3 x i8> %mixed, %mixed
  %is.negative = icmp slt <3 x i8> %twice, zeroinitializer
  %chosen = select <3 x i1> %is.negative, <3 x i8> %twice, <3 x i8> splat (i8 9)
  %numbers = sitofp <3 x i8> %chosen to <3 x float>
  ret <3 x float> %numbers
}

define <4 x i16> @other_lanes() {
  %halves = bitcast <2 x i32> <i32 65538, i32 196612> to <4 x i16>
  ret <4 x i16> %halves
}
