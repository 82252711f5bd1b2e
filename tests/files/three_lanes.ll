; A three-lane load may be widened, but its padding reaches neither a reduction nor memory.
; run: three 1 [i32: 7 9 8] [i32: 1 2 3 4]
; expect: 1 [i32: 0 2 1 4]

define ptx_kernel void @three(ptr %in, ptr %out) {
  %vector = load <3 x i32>, ptr %in, align 16
  %least = call i32 @llvm.vector.reduce.umin.v3i32(<3 x i32> %vector)
  %lane = insertelement <1 x i32> poison, i32 %least, i32 0
  %splat = shufflevector <1 x i32> %lane, <1 x i32> poison, <3 x i32> zeroinitializer
  %excess = sub <3 x i32> %vector, %splat
  store <3 x i32> %excess, ptr %out, align 16
  ret void
}
