; The generic intrinsics that rearrange lanes, and those that are formulas.
; cpus: sm_90 gfx1030 gfx1100 gfx90a gfx942
; run: moves 1 [i32: 1 2 3 4 5 6 7 8] [112]
; expect: 1 [i32: 4 3 2 1  4 5 6 7  2 3 4 5  1 5 2 6 3 7 4 8  2 4 6 8  2 4 7 8]
; run: matrices 1 [i32: 1 2 3 4 5 6] [40]
; expect: 1 [i32: 1 3 5 2 4 6  35 44 44 56]
; run: formulas 1 [28] i32:-6 i32:2147483647
; expect: 0 [i32: -9 -2147483648 -8 15 0xbf000000 0xc0c00000 0x4effffff]
; run: quads 1 [i64: 0 0 1 0x3fff000000000000] [32]
; expect: 1 [i64: 1 0xbfff000000000000 5 0xc000000000000000]

define ptx_kernel void @moves(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %both = load <8 x i32>, ptr addrspace(1) %in
  %a = call <4 x i32> @llvm.vector.extract.v4i32.v8i32(<8 x i32> %both, i64 0)
  %b = call <4 x i32> @llvm.vector.extract.v4i32.v8i32(<8 x i32> %both, i64 4)
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %a)
  %late = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %a, <4 x i32> %b, i32 -1)
  %early = call <4 x i32> @llvm.vector.splice.left.v4i32(<4 x i32> %a, <4 x i32> %b, i32 1)
  %woven = call <8 x i32> @llvm.vector.interleave2.v8i32(<4 x i32> %a, <4 x i32> %b)
  %parts = call {<4 x i32>, <4 x i32>} @llvm.vector.deinterleave2.v8i32(<8 x i32> %both)
  %odd = extractvalue {<4 x i32>, <4 x i32>} %parts, 1
  %is_odd = trunc <4 x i32> %reversed to <4 x i1>
  %packed = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %a, <4 x i1> %is_odd, <4 x i32> %b)
  %at1 = getelementptr i32, ptr addrspace(1) %out, i32 4
  %at2 = getelementptr i32, ptr addrspace(1) %out, i32 8
  %at3 = getelementptr i32, ptr addrspace(1) %out, i32 12
  %at4 = getelementptr i32, ptr addrspace(1) %out, i32 20
  %at5 = getelementptr i32, ptr addrspace(1) %out, i32 24
  store <4 x i32> %reversed, ptr addrspace(1) %out
  store <4 x i32> %late, ptr addrspace(1) %at1
  store <4 x i32> %early, ptr addrspace(1) %at2
  store <8 x i32> %woven, ptr addrspace(1) %at3, align 16
  store <4 x i32> %odd, ptr addrspace(1) %at4
  store <4 x i32> %packed, ptr addrspace(1) %at5
  ret void
}

define ptx_kernel void @matrices(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %m = call <6 x i32> @llvm.matrix.column.major.load.v6i32.i64(ptr addrspace(1) %in, i64 2, i1 false, i32 2, i32 3)
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %m, i32 2, i32 3)
  call void @llvm.matrix.column.major.store.v6i32.i64(<6 x i32> %t, ptr addrspace(1) %out, i64 3, i1 false, i32 3, i32 2)
  %product = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %m, <6 x i32> %t, i32 2, i32 3, i32 2)
  %at = getelementptr i32, ptr addrspace(1) %out, i32 6
  store <4 x i32> %product, ptr addrspace(1) %at, align 4
  ret void
}

define ptx_kernel void @formulas(ptr addrspace(1) %out, i32 %x, i32 %large) {
  %product = call i32 @llvm.smul.fix.i32(i32 %x, i32 3, i32 1)
  %least = call i32 @llvm.smul.fix.sat.i32(i32 %x, i32 %large, i32 1)
  %quotient = call i32 @llvm.sdiv.fix.i32(i32 %x, i32 3, i32 2)
  %carryless = call i32 @llvm.clmul.i32(i32 5, i32 3)
  %float = sitofp i32 %x to float
  %uneven = fsub float %float, 0.5
  %parts = call {float, float} @llvm.modf.f32(float %uneven)
  %wide = sitofp i32 %large to double
  %down = call float @llvm.fptrunc.round.f32.f64(double %wide, metadata !"round.towardzero")
  %r0 = insertvalue {[4 x i32], {float, float}, float} poison, i32 %product, 0, 0
  %r1 = insertvalue {[4 x i32], {float, float}, float} %r0, i32 %least, 0, 1
  %r2 = insertvalue {[4 x i32], {float, float}, float} %r1, i32 %quotient, 0, 2
  %r3 = insertvalue {[4 x i32], {float, float}, float} %r2, i32 %carryless, 0, 3
  %r4 = insertvalue {[4 x i32], {float, float}, float} %r3, {float, float} %parts, 1
  %r5 = insertvalue {[4 x i32], {float, float}, float} %r4, float %down, 2
  store {[4 x i32], {float, float}, float} %r5, ptr addrspace(1) %out
  ret void
}

define ptx_kernel void @quads(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %field = getelementptr {i8, fp128}, ptr addrspace(1) %in, i32 0, i32 1
  %x = load fp128, ptr addrspace(1) %field
  %negated = fneg fp128 %x
  store fp128 %negated, ptr addrspace(1) %out
  %signed = call fp128 @llvm.copysign.f128(fp128 0xL00000000000000054000000000000000, fp128 %negated)
  %second = getelementptr fp128, ptr addrspace(1) %out, i32 1
  store fp128 %signed, ptr addrspace(1) %second
  ret void
}
