; What vectorised image filters are made of.
; random: 16
; emit: gfx1100

; check: overlapping_loads:
; check: global_load_b128
; not: global_load
; check: s_setpc_b64
define <2 x float> @overlapping_loads(ptr addrspace(1) %row) {
  %middle = getelementptr float, ptr addrspace(1) %row, i32 1
  %right = getelementptr float, ptr addrspace(1) %row, i32 2
  %a = load <2 x float>, ptr addrspace(1) %row, align 16
  %b = load <2 x float>, ptr addrspace(1) %middle, align 4
  %c = load <2 x float>, ptr addrspace(1) %right, align 8
  %sum = fsub <2 x float> %a, %b
  %r = fsub <2 x float> %sum, %c
  ret <2 x float> %r
}

; check: overlapping_by_a_byte:
define i32 @overlapping_by_a_byte(ptr addrspace(1) %row) {
  %second = getelementptr i8, ptr addrspace(1) %row, i32 1
  %third = getelementptr i8, ptr addrspace(1) %row, i32 4
  %a = load i32, ptr addrspace(1) %row, align 8
  %b = load i32, ptr addrspace(1) %second, align 1
  %c = load i32, ptr addrspace(1) %third, align 4
  %sum = sub i32 %a, %b
  %r = xor i32 %sum, %c
  ret i32 %r
}

; check: widened_bytes:
; not: v_bfe
; check: v_perm_b32
; not: v_bfe
; check: s_setpc_b64
define <4 x i16> @widened_bytes(ptr addrspace(1) %row) {
  %bytes = load <4 x i8>, ptr addrspace(1) %row
  %r = zext <4 x i8> %bytes to <4 x i16>
  ret <4 x i16> %r
}

; check: distances:
; not: v_cndmask
; check: v_pk_max_u16
; not: v_cndmask
; check: s_setpc_b64
define <4 x i16> @distances(<4 x i16> %a, <4 x i16> %b) {
  %is_less = icmp ult <4 x i16> %a, %b
  %up = sub <4 x i16> %b, %a
  %down = sub <4 x i16> %a, %b
  %r = select <4 x i1> %is_less, <4 x i16> %up, <4 x i16> %down
  ret <4 x i16> %r
}

; check: limited:
; not: v_cndmask
; check: s_setpc_b64
define <2 x float> @limited(<2 x float> %x) {
  %is_less = fcmp olt <2 x float> %x, splat (float 255.0)
  %r = select <2 x i1> %is_less, <2 x float> %x, <2 x float> splat (float 255.0)
  ret <2 x float> %r
}

; check: brightest:
; check: v_pk_max_u16
define i16 @brightest(<12 x i16> %pixels) {
  %r = call i16 @llvm.vector.reduce.umax.v12i16(<12 x i16> %pixels)
  ret i16 %r
}

; check: scaled:
; check: v_mul_hi_i32
define <2 x i32> @scaled(<2 x i32> %x, <2 x i32> %factor) {
  %a = sext <2 x i32> %x to <2 x i64>
  %b = sext <2 x i32> %factor to <2 x i64>
  %product = mul <2 x i64> %a, %b
  %high = lshr <2 x i64> %product, splat (i64 32)
  %r = trunc <2 x i64> %high to <2 x i32>
  ret <2 x i32> %r
}

; check: from_the_stack:
; not: v_add
; check: offset:16
define <8 x i32> @from_the_stack(ptr addrspace(5) %array) {
  %r = load <8 x i32>, ptr addrspace(5) %array, align 4
  ret <8 x i32> %r
}

; emit: sm_90
; check: chosen_twice
; check: setp.lt.f16x2
; not: setp.gt.f16x2
; check: ret
define <4 x half> @chosen_twice(<4 x half> %a, <4 x half> %b, <4 x half> %c) {
  %is_less = fcmp olt <4 x half> %a, %b
  %low = select <4 x i1> %is_less, <4 x half> %a, <4 x half> %b
  %is_more = fcmp ogt <4 x half> %low, %c
  %r = select <4 x i1> %is_more, <4 x half> %low, <4 x half> %c
  ret <4 x half> %r
}
