; What Triton writes for the elements of a tile.
; run: prefetches 1 [i16: 1 2 3 4 5 6] [i8: 1 2 3 4 5 6 7 8 9 10 11 12] [8] i32:3
; expect: 2 [i32: 3 15]
; print: gfx942

; check: @prefetches
; not: phi i16
; not: phi i8
; check: phi <2 x i16>
; not: phi i16
; not: phi i8
; check: ret void
define ptx_kernel void @prefetches(ptr addrspace(1) %halves, ptr addrspace(1) %bytes, ptr addrspace(1) %out, i32 %count) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %h0 = phi i16 [ 0, %entry ], [ %next.h0, %loop ]
  %h1 = phi i16 [ 0, %entry ], [ %next.h1, %loop ]
  %b0 = phi i8 [ 0, %entry ], [ %next.b0, %loop ]
  %b1 = phi i8 [ poison, %entry ], [ %next.b1, %loop ]
  %b2 = phi i8 [ 0, %entry ], [ %next.b2, %loop ]
  %b3 = phi i8 [ 7, %entry ], [ %next.b3, %loop ]
  %half.place = getelementptr <2 x i16>, ptr addrspace(1) %halves, i32 %index
  %pair = load <2 x i16>, ptr addrspace(1) %half.place
  %next.h0 = extractelement <2 x i16> %pair, i32 0
  %next.h1 = extractelement <2 x i16> %pair, i32 1
  %byte.place = getelementptr <4 x i8>, ptr addrspace(1) %bytes, i32 %index
  %four = load <4 x i8>, ptr addrspace(1) %byte.place
  %next.b0 = extractelement <4 x i8> %four, i32 0
  %next.b1 = extractelement <4 x i8> %four, i32 1
  %next.b2 = extractelement <4 x i8> %four, i32 2
  %next.b3 = extractelement <4 x i8> %four, i32 3
  %square = mul i16 %h1, %h1
  %odd = sub i16 %square, %h0
  %low = and i16 %odd, 2
  %first = add i16 %low, 3
  %first.wide = zext i16 %first to i32
  store i32 %first.wide, ptr addrspace(1) %out
  %is.first = icmp eq i32 %index, 0
  %b1.defined = select i1 %is.first, i8 0, i8 %b1
  %left = sub i8 %b1.defined, %b0
  %right = mul i8 %b2, 2
  %both = add i8 %left, %right
  %over = and i8 %b3, 7
  %second = add i8 %both, %over
  %second.wide = zext i8 %second to i32
  %second.place = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %second.wide, ptr addrspace(1) %second.place
  %next = add i32 %index, 1
  %goes.on = icmp ult i32 %next, %count
  br i1 %goes.on, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; check: @passes_a_scalar_through_one_lane
; not: <1 x
; check: ret float
define float @passes_a_scalar_through_one_lane(i32 %bits) {
  %loaded = bitcast i32 %bits to <1 x i32>
  %lane = extractelement <1 x i32> %loaded, i32 0
  %stored = insertelement <1 x i32> undef, i32 %lane, i32 0
  %result = bitcast <1 x i32> %stored to float
  ret float %result
}

; check: @takes_a_row_from_its_neighbour
; check: mul i32
; not: mul i32
; check: ret i32
define i32 @takes_a_row_from_its_neighbour(i32 %row, i32 %stride) {
  %first = mul i32 %row, %stride
  %lower = add i32 %row, 16
  %second = mul i32 %lower, %stride
  %both = xor i32 %first, %second
  ret i32 %both
}

; check: @asks_for_the_first_thread_once
; check: icmp eq i32 %v0, 0
; not: icmp
; check: ret i1
define i1 @asks_for_the_first_thread_once(i32 %thread) {
  %lane = urem i32 %thread, 32
  %warp = udiv i32 %thread, 32
  %is.first.lane = icmp eq i32 %lane, 0
  %is.first.warp = icmp eq i32 %warp, 0
  %is.first = and i1 %is.first.lane, %is.first.warp
  ret i1 %is.first
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
