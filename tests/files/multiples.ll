; A test for a multiple needs no remainder.
; run: multiples 12 [i32: 0 12 7 -12 -7 -2147483648 2147483640 -4 84 5 -84 2147483646] [i64: 0 12 7 -12 -7 -2147483648 2147483640 -4 84 5 -84 2147483646]
; expect: 0 [i32: 55 18 13 0 12 8 18 27 55 8 36 45]
; emit: sm_90
; not: mul.hi

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @multiples(ptr %words, ptr %longs) {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %word = getelementptr i32, ptr %words, i32 %lane
  %long = getelementptr i64, ptr %longs, i32 %lane
  %x = load i32, ptr %word
  %wide = load i64, ptr %long
  %r0 = urem i32 %x, 7
  %c0 = icmp eq i32 %r0, 0
  %v0 = insertelement <6 x i1> poison, i1 %c0, i32 0
  %r1 = urem i32 %x, 12
  %c1 = icmp eq i32 %r1, 0
  %v1 = insertelement <6 x i1> %v0, i1 %c1, i32 1
  %r2 = srem i32 %x, 7
  %c2 = icmp eq i32 %r2, 0
  %v2 = insertelement <6 x i1> %v1, i1 %c2, i32 2
  %r3 = srem i32 %x, 12
  %c3 = icmp ne i32 %r3, 0
  %v3 = insertelement <6 x i1> %v2, i1 %c3, i32 3
  %r4 = urem i64 %wide, 12
  %c4 = icmp eq i64 %r4, 0
  %v4 = insertelement <6 x i1> %v3, i1 %c4, i32 4
  %r5 = srem i64 %wide, 14
  %c5 = icmp eq i64 %r5, 0
  %v5 = insertelement <6 x i1> %v4, i1 %c5, i32 5
  %bits = bitcast <6 x i1> %v5 to i6
  %all = zext i6 %bits to i32
  store i32 %all, ptr %word
  ret void
}
