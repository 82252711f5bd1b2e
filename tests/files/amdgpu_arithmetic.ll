; Operations that AMDGPU expands or fuses, on the vector unit and, with `inreg` operands, on the scalar one.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; random: 16

define i64 @divide(i64 %x, i64 %y, i32 %shift) {
  %amount = and i32 %shift, 63
  %wide = zext i32 %amount to i64
  %shorter = lshr i64 %y, %wide
  %divisor = or i64 %shorter, 1
  %r = udiv i64 %x, %divisor
  ret i64 %r
}

define i32 @divide_scalars(i32 inreg %x, i32 inreg %y) {
  %divisor = or i32 %y, 1
  %r = urem i32 %x, %divisor
  ret i32 %r
}

define i64 @order_scalars(i64 inreg %x, i64 inreg %y) {
  %signed = icmp sle i64 %x, %y
  %unsigned = icmp ugt i64 %x, %y
  %both = xor i1 %signed, %unsigned
  %r = select i1 %both, i64 %x, i64 %y
  ret i64 %r
}

define i64 @rotate(i64 %x, i64 %y) {
  %left = call i64 @llvm.fshl.i64(i64 %x, i64 %y, i64 13)
  %r = call i64 @llvm.fshr.i64(i64 %left, i64 %x, i64 32)
  ret i64 %r
}

define <4 x i8> @gather_bytes(i8 %a, i16 %b, i32 %c) {
  %b.high = lshr i16 %b, 8
  %b.byte = trunc i16 %b.high to i8
  %c.high = ashr i32 %c, 16
  %c.byte = trunc i32 %c.high to i8
  %v0 = insertelement <4 x i8> zeroinitializer, i8 %c.byte, i32 0
  %v1 = insertelement <4 x i8> %v0, i8 %a, i32 1
  %v3 = insertelement <4 x i8> %v1, i8 %b.byte, i32 3
  %word = bitcast <4 x i8> %v3 to i32
  %sum = add i32 %word, %c
  %r = bitcast i32 %sum to <4 x i8>
  ret <4 x i8> %r
}

define float @root_of_quotient(float %x, float %y) {
  %quotient = fdiv float %x, %y
  %r = call float @llvm.sqrt.f32(float %quotient)
  ret float %r
}

define double @root_of_wide_quotient(double %x, double %y) {
  %negated = fneg double %y
  %quotient = fdiv double %x, %negated
  %r = call double @llvm.sqrt.f64(double %quotient)
  ret double %r
}
