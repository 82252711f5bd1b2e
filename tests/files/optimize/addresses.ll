; random: 4
; print: sm_90
@tile = internal addrspace(3) global i8 undef

; check: @raises_an_alignment
; check: align 8
define ptx_kernel void @raises_an_alignment(ptr align 16 %p, i4 %i) {
  %wide = zext i4 %i to i64
  %even = shl i64 %wide, 1
  %at = getelementptr i32, ptr %p, i64 %even
  store i32 0, ptr %at, align 4
  ret void
}

; check: @infers_spaces_but_not_of_a_mixture
; check: load i8, ptr addrspace(1)
; check: store i8 3, ptr %
define ptx_kernel void @infers_spaces_but_not_of_a_mixture(ptr %p, i1 %is_shared) {
entry:
  %tile = addrspacecast ptr addrspace(3) @tile to ptr
  br label %walk
walk:
  %at = phi ptr [ %p, %entry ], [ %next, %walk ]
  %x = load i8, ptr %at
  %next = getelementptr i8, ptr %at, i32 1
  %more = icmp ugt i8 %x, 100
  br i1 %more, label %walk, label %done
done:
  %either = select i1 %is_shared, ptr %tile, ptr %at
  store i8 3, ptr %either
  ret void
}

; check: @steps_with_its_loop
; check: phi ptr
define void @steps_with_its_loop(ptr %p, i2 %small) {
entry:
  %stride = zext i2 %small to i8
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %index = mul nsw i8 %i, %stride
  %at = getelementptr i16, ptr %p, i8 %index
  store i16 1, ptr %at
  %next = add nsw i8 %i, 2
  %more = icmp ne i8 %next, 20
  br i1 %more, label %loop, label %done, !llvm.loop !{!{!"llvm.loop.unroll.disable"}}
done:
  ret void
}

; check: @has_an_index_that_may_wrap
; not: phi ptr
define void @has_an_index_that_may_wrap(ptr %p, i8 %stride) {
entry:
  %middle = getelementptr i8, ptr %p, i32 128
  br label %loop
loop:
  %i = phi i8 [ 100, %entry ], [ %next, %loop ]
  %index = mul i8 %i, %stride
  %at = getelementptr i8, ptr %middle, i8 %index
  store i8 1, ptr %at
  %next = add i8 %i, 2
  %more = icmp ne i8 %next, 20
  br i1 %more, label %loop, label %done, !llvm.loop !{!{!"llvm.loop.unroll.disable"}}
done:
  ret void
}

; check: @shares_a_guarded_address
; check: mul
; not: mul
define void @shares_a_guarded_address(ptr %p, i8 %row, i8 %width, i1 %first, i1 %second) {
  br i1 %first, label %one, label %between
one:
  %index = mul i8 %row, %width
  %at = getelementptr i8, ptr %p, i8 %index
  store volatile i8 1, ptr %at
  br label %between
between:
  br i1 %second, label %two, label %done
two:
  %same_index = mul i8 %row, %width
  %same_at = getelementptr i8, ptr %p, i8 %same_index
  store volatile i8 2, ptr %same_at
  br label %done
done:
  ret void
}

; check: @steps_from_row_to_row
; check: store i8 2, ptr $(third=%v\d+)
; nextln: getelementptr i8, ptr $third,
define void @steps_from_row_to_row(ptr %p, i4 %small) {
  %width = zext i4 %small to i32
  %twice = mul nsw i32 %width, 2
  %thrice = mul nsw i32 %width, 3
  %second = getelementptr [3 x i8], ptr %p, i32 %width
  %third = getelementptr [3 x i8], ptr %p, i32 %twice
  %fourth = getelementptr [3 x i8], ptr %p, i32 %thrice
  store i8 0, ptr %p
  store i8 1, ptr %second
  store i8 2, ptr %third
  store i8 3, ptr %fourth
  ret void
}
