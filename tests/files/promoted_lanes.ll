; Sums and products of narrow lanes stay in the promoted type, whose high bits whatever comes next must not see.
; random: 4

define <7 x i8> @then_shifted(<7 x i8> %x, <7 x i8> %y) {
  %product = mul <7 x i8> %x, %y
  %difference = sub <7 x i8> %product, %y
  %shifted = lshr <7 x i8> %difference, splat (i8 3)
  ret <7 x i8> %shifted
}

define <5 x i32> @then_compared_and_extended(<5 x i24> %x, <5 x i24> %y) {
  %sum = add <5 x i24> %x, %y
  %flipped = xor <5 x i24> %sum, splat (i24 -1)
  %less = icmp ult <5 x i24> %flipped, %sum
  %chosen = select <5 x i1> %less, <5 x i24> %sum, <5 x i24> %flipped
  %wide = zext <5 x i24> %chosen to <5 x i32>
  ret <5 x i32> %wide
}

define i64 @then_read_as_a_word(<8 x i8> %x, i32 %index) {
  %square = mul <8 x i8> %x, %x
  %frozen = freeze <8 x i8> %square
  %place = and i32 %index, 7
  %lane = extractelement <8 x i8> %frozen, i32 %place
  %changed = insertelement <8 x i8> %square, i8 %lane, i32 0
  %word = bitcast <8 x i8> %changed to i64
  ret i64 %word
}
