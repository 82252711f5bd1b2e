; The high half of a product of two 64-bit numbers, signed and unsigned.
; run: high 1 [i64: -3 0x4000000000000000] [16]
; expect: 1 [i64: -1 0x3fffffffffffffff]
; emit: sm_90
; check: mul.hi.s64

define ptx_kernel void @high(ptr %in, ptr %out) {
  %pair = load <2 x i64>, ptr %in
  %signed = sext <2 x i64> %pair to <2 x i128>
  %unsigned = zext <2 x i64> %pair to <2 x i128>
  %left = shufflevector <2 x i128> %signed, <2 x i128> %unsigned, <2 x i32> <i32 0, i32 2>
  %right = shufflevector <2 x i128> %signed, <2 x i128> %unsigned, <2 x i32> <i32 1, i32 3>
  %product = mul <2 x i128> %left, %right
  %shifted = lshr <2 x i128> %product, splat (i128 64)
  %high = trunc <2 x i128> %shifted to <2 x i64>
  store <2 x i64> %high, ptr %out
  ret void
}
