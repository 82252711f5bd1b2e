; Lanes that a variable names, and rearrangements of bytes that become one permutation.
; random: 8

define i8 @extract_byte(<16 x i8> %v, i32 %i) {
  %lane = and i32 %i, 15
  %r = extractelement <16 x i8> %v, i32 %lane
  ret i8 %r
}

define <6 x half> @move_half(<6 x half> %v, i32 %i, i32 %j) {
  %from = urem i32 %i, 6
  %to = urem i32 %j, 6
  %x = extractelement <6 x half> %v, i32 %from
  %r = insertelement <6 x half> %v, half %x, i32 %to
  ret <6 x half> %r
}

define <4 x i8> @insert_byte(<4 x i8> %v, i8 %x, i32 %i) {
  %lane = and i32 %i, 3
  %r = insertelement <4 x i8> %v, i8 %x, i32 %lane
  ret <4 x i8> %r
}

define i64 @extract_from_odd_count(<5 x i64> %v, i32 %i) {
  %lane = urem i32 %i, 5
  %r = extractelement <5 x i64> %v, i32 %lane
  ret i64 %r
}

define { <4 x i16>, <4 x i32>, <2 x i32> } @extend_lanes(<4 x i8> %v) {
  %signed = sext <4 x i8> %v to <4 x i16>
  %unsigned = zext <4 x i8> %v to <4 x i32>
  %halves = bitcast <4 x i8> %v to <2 x i16>
  %words = sext <2 x i16> %halves to <2 x i32>
  %a = insertvalue { <4 x i16>, <4 x i32>, <2 x i32> } poison, <4 x i16> %signed, 0
  %b = insertvalue { <4 x i16>, <4 x i32>, <2 x i32> } %a, <4 x i32> %unsigned, 1
  %c = insertvalue { <4 x i16>, <4 x i32>, <2 x i32> } %b, <2 x i32> %words, 2
  ret { <4 x i16>, <4 x i32>, <2 x i32> } %c
}

define i32 @mix_words(i32 %x, i32 %y) {
  %low = lshr i32 %x, 16
  %shifted = shl i32 %y, 8
  %high = and i32 %shifted, -65536
  %r = or i32 %low, %high
  ret i32 %r
}
