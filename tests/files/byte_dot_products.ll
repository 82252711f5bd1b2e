; random: 8

; emit: gfx1100 gfx942
; check: signed:
; check: $(=v_dot4_i32)
; check: unsigned:
; check: v_dot4_u32_u8
define i32 @signed(i32 %x, i32 %y, i32 %sum0) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %wide_a = sext <4 x i8> %a to <4 x i32>
  %wide_b = sext <4 x i8> %b to <4 x i32>
  %products = mul <4 x i32> %wide_a, %wide_b
  %term0 = extractelement <4 x i32> %products, i32 0
  %sum1 = add i32 %sum0, %term0
  %term1 = extractelement <4 x i32> %products, i32 1
  %sum2 = add i32 %sum1, %term1
  %term2 = extractelement <4 x i32> %products, i32 2
  %sum3 = add i32 %sum2, %term2
  %term3 = extractelement <4 x i32> %products, i32 3
  %sum4 = add i32 %sum3, %term3
  ret i32 %sum4
}

define i32 @unsigned(i32 %x, i32 %y, i32 %sum0) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %wide_a = zext <4 x i8> %a to <4 x i32>
  %wide_b = zext <4 x i8> %b to <4 x i32>
  %products = mul <4 x i32> %wide_a, %wide_b
  %term0 = extractelement <4 x i32> %products, i32 0
  %sum1 = add i32 %sum0, %term0
  %term1 = extractelement <4 x i32> %products, i32 1
  %sum2 = add i32 %sum1, %term1
  %term2 = extractelement <4 x i32> %products, i32 2
  %sum3 = add i32 %sum2, %term2
  %term3 = extractelement <4 x i32> %products, i32 3
  %sum4 = add i32 %sum3, %term3
  ret i32 %sum4
}

define i32 @mixed(i32 %x, i32 %y, i32 %sum0) {
  %a = bitcast i32 %x to <4 x i8>
  %b = bitcast i32 %y to <4 x i8>
  %wide_a = sext <4 x i8> %a to <4 x i32>
  %wide_b = zext <4 x i8> %b to <4 x i32>
  %products = mul <4 x i32> %wide_a, %wide_b
  %term0 = extractelement <4 x i32> %products, i32 0
  %sum1 = add i32 %sum0, %term0
  %term1 = extractelement <4 x i32> %products, i32 1
  %sum2 = add i32 %sum1, %term1
  %term2 = extractelement <4 x i32> %products, i32 2
  %sum3 = add i32 %sum2, %term2
  %term3 = extractelement <4 x i32> %products, i32 3
  %sum4 = add i32 %sum3, %term3
  ret i32 %sum4
}
