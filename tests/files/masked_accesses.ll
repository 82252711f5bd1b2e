; Only the lanes that a mask picks are read or written, so the others may lie outside the buffer.
; cpus: sm_90 gfx1030 gfx1100 gfx90a gfx942
; run: tail 1 [i32: 1 2 3] [i32: 0 0 0] [16] i32:3
; expect: 1 [i32: 2 4 6]
; expect: 2 [i32: 1 2 3 9]
; run: scattered 1 [i32: 10 20 30 40] [i32: 0 0 0 0] i8:13
; expect: 1 [i32: 0 20 10 40]
; run: packed 1 [i32: 10 20] [i32: 0 0] [16] i8:10
; expect: 1 [i32: 11 21]
; expect: 2 [i32: 7 10 7 20]
; run: predicated 1 [i32: 12 0 20 0 30] [i32: 0 0 0 0] i32:3
; expect: 1 [i32: 4 5 15 124]
; run: in_a_loop 1 [i32: 1 2 3 4 5] i32:5
; expect: 0 [i32: 15 2 3 4 5]

define ptx_kernel void @tail(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %whole, i32 %n) {
  %mask = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 0, i32 %n)
  %x = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 4 %in, <4 x i1> %mask, <4 x i32> splat (i32 9))
  %twice = add <4 x i32> %x, %x
  call void @llvm.masked.store.v4i32.p1(<4 x i32> %twice, ptr addrspace(1) %out, i32 4, <4 x i1> %mask)
  store <4 x i32> %x, ptr addrspace(1) %whole
  ret void
}

define ptx_kernel void @scattered(ptr addrspace(1) %in, ptr addrspace(1) %out, i8 %bits) {
  %low = trunc i8 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %from = getelementptr i32, ptr addrspace(1) %in, <4 x i32> <i32 3, i32 99, i32 1, i32 0>
  %x = call <4 x i32> @llvm.masked.gather.v4i32.v4p1(<4 x ptr addrspace(1)> align 4 %from, <4 x i1> %mask, <4 x i32> poison)
  %to = getelementptr i32, ptr addrspace(1) %out, <4 x i32> <i32 3, i32 99, i32 1, i32 2>
  call void @llvm.masked.scatter.v4i32.v4p1(<4 x i32> %x, <4 x ptr addrspace(1)> align 4 %to, <4 x i1> %mask)
  ret void
}

define ptx_kernel void @packed(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %whole, i8 %bits) {
  %low = trunc i8 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %x = call <4 x i32> @llvm.masked.expandload.v4i32(ptr addrspace(1) align 4 %in, <4 x i1> %mask, <4 x i32> splat (i32 7))
  store <4 x i32> %x, ptr addrspace(1) %whole
  %y = add <4 x i32> %x, splat (i32 1)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %y, ptr addrspace(1) align 4 %out, <4 x i1> %mask)
  ret void
}

define ptx_kernel void @predicated(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %x = call <4 x i32> @llvm.experimental.vp.strided.load.v4i32.p1.i64(ptr addrspace(1) %in, i64 8, <4 x i1> splat (i1 true), i32 %n)
  %q = call <4 x i32> @llvm.vp.udiv.v4i32(<4 x i32> %x, <4 x i32> <i32 3, i32 4, i32 2, i32 0>, <4 x i1> splat (i1 true), i32 %n)
  call void @llvm.vp.store.v4i32.p1(<4 x i32> %q, ptr addrspace(1) %out, <4 x i1> splat (i1 true), i32 %n)
  %sum = call i32 @llvm.vp.reduce.add.v4i32(i32 100, <4 x i32> %q, <4 x i1> splat (i1 true), i32 %n)
  %last = getelementptr i32, ptr addrspace(1) %out, i32 3
  store i32 %sum, ptr addrspace(1) %last
  ret void
}

define ptx_kernel void @in_a_loop(ptr addrspace(1) %data, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sums = phi <2 x i32> [zeroinitializer, %entry], [%more, %loop]
  %mask = call <2 x i1> @llvm.get.active.lane.mask.v2i1.i32(i32 %i, i32 %n)
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %i
  %x = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) %at, i32 4, <2 x i1> %mask, <2 x i32> zeroinitializer)
  %more = add <2 x i32> %sums, %x
  %next = add i32 %i, 2
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %more)
  store i32 %sum, ptr addrspace(1) %data
  ret void
}
