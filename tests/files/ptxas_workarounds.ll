; The plain PTX for these gives wrong results on a GPU.
; random: 8
; emit: sm_90
; check: byte_of_sum
; check: add.rn.f32 	$(sum=%r\d+),
; check: mov.b32 	$(copy=%r\d+), $sum;
; check: st.global.b8 	[$(address=%rd\d+)], $copy;
; check: stored_signs
; check: xor.b32
; check: and.b64
; check: signs_in_arithmetic
; not: xor
; check: neg.f32
; check: stored_clamp
; check: slct.b32.s32
; check: clamp_in_arithmetic
; not: slct
; check: selp.f32
; check: nan_becomes_one
; not: min.
; check: slct.b32.s32
; check: slct.b64.s32
; check: slct.b16.s32
; check: nan_becomes_one_by_selects
; check: slct.b32.s32
; check: short_clamp
; check: max.s32
; check: saturated_after_sum
; not: .sat
; check: pairs_of_shorts
; not: 0x5410
; check: 0x1054U
; check: half_after_a_test
; not: {_,
; check: shr.u64
; check: pair_of_selects
; check: selp.b16
; check: prmt.b32
; check: halves_apart
; not: , _}
; check: cvt.u16.u32
; check: least_short
; not: neg.s16
; not: abs.s16
; check: ret;
; check: packed_magnitude
; check: and.b16
; check: prmt.b32
target triple = "nvptx64-nvidia-cuda"

define void @byte_of_sum(ptr addrspace(1) %out, float %x) {
  %sum = fadd float %x, 1.0
  %bits = bitcast float %sum to i32
  %byte = trunc i32 %bits to i8
  store i8 %byte, ptr addrspace(1) %out
  ret void
}

define void @stored_signs(ptr addrspace(1) %out, ptr addrspace(1) %wide, float %x, double %y) {
  %negated = fneg float %x
  store float %negated, ptr addrspace(1) %out
  %magnitude = call double @llvm.fabs.f64(double %y)
  store double %magnitude, ptr addrspace(1) %wide
  ret void
}

define float @signs_in_arithmetic(float %x, float %y) {
  %negated = fneg float %x
  %result = call float @llvm.fma.f32(float %negated, float %y, float %y)
  ret float %result
}

define float @stored_clamp(float %x) {
  %is_above = fcmp ogt float %x, 6.0
  %result = select i1 %is_above, float 6.0, float %x
  ret float %result
}

define float @clamp_in_arithmetic(float %x, float %y) {
  %is_above = fcmp ogt float %x, 6.0
  %clamped = select i1 %is_above, float 6.0, float %x
  %result = fmul float %clamped, %y
  ret float %result
}

define { float, double, half } @nan_becomes_one(float %x, double %y, half %z) {
  %x1 = call float @llvm.minnum.f32(float %x, float 1.0)
  %x2 = call float @llvm.maxnum.f32(float %x1, float 0.0)
  %y1 = call double @llvm.minnum.f64(double %y, double 1.0)
  %y2 = call double @llvm.maxnum.f64(double %y1, double 0.0)
  %z1 = call half @llvm.minnum.f16(half %z, half 1.0)
  %z2 = call half @llvm.maxnum.f16(half %z1, half 0.0)
  %first = insertvalue { float, double, half } poison, float %x2, 0
  %second = insertvalue { float, double, half } %first, double %y2, 1
  %third = insertvalue { float, double, half } %second, half %z2, 2
  ret { float, double, half } %third
}

define float @nan_becomes_one_by_selects(float %x) {
  %is_below = fcmp olt float %x, 1.0
  %capped = select i1 %is_below, float %x, float 1.0
  %is_positive = fcmp ogt float %capped, 0.0
  %clamped = select i1 %is_positive, float %capped, float 0.0
  %result = fmul float %clamped, 3.0
  ret float %result
}

define <4 x i8> @short_clamp(<4 x i8> %x) {
  %capped = call <4 x i8> @llvm.smin.v4i8(<4 x i8> %x, <4 x i8> <i8 5, i8 5, i8 -4, i8 127>)
  %result = call <4 x i8> @llvm.smax.v4i8(<4 x i8> %capped, <4 x i8> <i8 0, i8 2, i8 0, i8 0>)
  ret <4 x i8> %result
}

define i32 @saturated_after_sum(i32 %x) {
  %sum = add i32 %x, 2000000000
  %result = call i32 @llvm.sadd.sat.i32(i32 %sum, i32 1900000000)
  ret i32 %result
}

define i64 @pairs_of_shorts(ptr addrspace(1) %in) {
  %word = load i64, ptr addrspace(1) %in, align 2
  %result = mul i64 %word, 12345
  ret i64 %result
}

define i32 @half_after_a_test(i64 %x) {
  %is_five = icmp eq i64 %x, 5
  %shifted = lshr i64 %x, 32
  %high = trunc i64 %shifted to i32
  %flag = zext i1 %is_five to i32
  %result = add i32 %high, %flag
  ret i32 %result
}

define <2 x half> @pair_of_selects(<2 x half> %x, <2 x half> %y) {
  %is_less = fcmp olt <2 x half> %x, %y
  %result = select <2 x i1> %is_less, <2 x half> %x, <2 x half> splat (half 2.0)
  ret <2 x half> %result
}

define <2 x i16> @halves_apart(<2 x i16> %x) {
  %result = mul <2 x i16> %x, <i16 3, i16 5>
  ret <2 x i16> %result
}

define i32 @least_short(i16 %x, i16 %y) {
  %negated = sub i16 0, %x
  %magnitude = call i16 @llvm.abs.i16(i16 %y, i1 false)
  %first = sext i16 %negated to i32
  %second = sext i16 %magnitude to i32
  %result = add i32 %first, %second
  ret i32 %result
}

define <2 x half> @packed_magnitude(float %x, half %y) {
  %narrow = fptrunc float %x to half
  %magnitude = call half @llvm.fabs.f16(half %narrow)
  %first = insertelement <2 x half> poison, half %magnitude, i32 0
  %both = insertelement <2 x half> %first, half %y, i32 1
  ret <2 x half> %both
}
