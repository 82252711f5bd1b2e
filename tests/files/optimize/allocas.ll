; random: 4

; print: sm_90 gfx1100
; check: @unrolling_frees_an_array
; not: alloca
; not: br
; check: ret
define i32 @unrolling_frees_an_array(i32 %x) {
entry:
  %array = alloca [8 x i32]
  br label %fill
fill:
  %i = phi i32 [ 0, %entry ], [ %next, %fill ]
  %at = getelementptr i32, ptr %array, i32 %i
  %product = mul i32 %i, %x
  store i32 %product, ptr %at
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 8
  br i1 %more, label %fill, label %done
done:
  %last = getelementptr i32, ptr %array, i32 7
  %result = load i32, ptr %last
  ret i32 %result
}

; print: gfx1100
; check: @indexes_a_small_array
; not: alloca
; check: extractelement
; print: sm_90
; check: @indexes_a_small_array
; check: alloca
define i32 @indexes_a_small_array(i32 %x, i32 %y) {
  %array = alloca [4 x i32]
  store [4 x i32] [i32 5, i32 6, i32 7, i32 8], ptr %array
  %written = and i32 %x, 3
  %to = getelementptr i32, ptr %array, i32 %written
  store i32 1, ptr %to
  %read = and i32 %y, 3
  %from = getelementptr i32, ptr %array, i32 %read
  %result = load i32, ptr %from
  ret i32 %result
}

; emit: sm_90
; check: shares_a_stack_slot
; check: [400];
define i32 @shares_a_stack_slot(i6 %small) {
  %first = alloca [100 x i32]
  %second = alloca [100 x i32]
  %i = zext i6 %small to i32
  call void @llvm.lifetime.start.p0(ptr %first)
  %in_first = getelementptr i32, ptr %first, i32 %i
  store volatile i32 1, ptr %in_first
  %x = load volatile i32, ptr %in_first
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  %in_second = getelementptr i32, ptr %second, i32 %i
  store volatile i32 %x, ptr %in_second
  %y = load volatile i32, ptr %in_second
  call void @llvm.lifetime.end.p0(ptr %second)
  ret i32 %y
}
