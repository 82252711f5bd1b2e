; Loads are forwarded and stores dropped only past what cannot overlap them.
; random: 4
; print: sm_90 gfx1100

; check: @forwards_across_a_join
; not: load
define i32 @forwards_across_a_join(ptr noalias %cell, ptr %other, i1 %condition) {
  br i1 %condition, label %then, label %else
then:
  store i32 1, ptr %cell
  store i32 2, ptr %other
  br label %join
else:
  store i32 3, ptr %cell
  br label %join
join:
  %value = load i32, ptr %cell
  ret i32 %value
}

; check: @reloads_what_may_alias
; check: load
define i32 @reloads_what_may_alias(ptr %cell, ptr %other) {
  store i32 1, ptr %cell
  store i32 2, ptr %other
  %value = load i32, ptr %cell
  ret i32 %value
}

; check: @trusts_alias_scopes
; check: ret i32 1
define i32 @trusts_alias_scopes(ptr %cell, ptr %other) {
  store i32 1, ptr %cell, !alias.scope !2
  store i32 2, ptr %other, !noalias !2
  %value = load i32, ptr %cell, !alias.scope !2
  ret i32 %value
}

; check: @knows_how_far_an_index_reaches
; check: load
; not: load
define i32 @knows_how_far_an_index_reaches(ptr %record, i32 %key) {
  %last_bin = getelementptr i32, ptr %record, i32 3
  %total = getelementptr i32, ptr %record, i32 4
  store i32 1, ptr %last_bin
  store i32 2, ptr %total
  %index = and i32 %key, 3
  %bin = getelementptr i32, ptr %record, i32 %index
  store i32 4, ptr %bin
  %changed = load i32, ptr %last_bin
  %unchanged = load i32, ptr %total
  %sum = add i32 %changed, %unchanged
  ret i32 %sum
}

; check: @drops_a_dead_store
; not: store i32 1
; check: store i32 2
define void @drops_a_dead_store(ptr %cell) {
  store i32 1, ptr %cell
  store i32 2, ptr %cell
  ret void
}

; check: @tells_parameters_apart_by_their_types
; not: load
; check: @lets_an_array_have_two_types
; check: load
define ptx_kernel void @tells_parameters_apart_by_their_types(ptr %counts, ptr %weights) {
  store i32 1, ptr %counts, !tbaa !{!4, !4, i64 0}
  store float 2.0, ptr %weights, !tbaa !{!5, !5, i64 0}
  %count = load i32, ptr %counts, !tbaa !{!4, !4, i64 0}
  store volatile i32 %count, ptr %counts
  ret void
}

define ptx_kernel void @lets_an_array_have_two_types(ptr %counts, i2 %index) {
  %weight = getelementptr float, ptr %counts, i2 %index
  store i32 1, ptr %counts, !tbaa !{!4, !4, i64 0}
  store float 2.0, ptr %weight, !tbaa !{!5, !5, i64 0}
  %count = load i32, ptr %counts, !tbaa !{!4, !4, i64 0}
  store volatile i32 %count, ptr %counts
  ret void
}

; Each sum stays in a register, and its store leaves the counts fit for scalar loads.
; print: gfx1100
; check: @sums_into_an_array_of_another_type
; check: phi float
; check: load i32
; sameln: noclobber
; not: store
; check: br i1
; check: store float
; check: @reads_the_type_that_it_stores
; not: noclobber
; check: ret
define ptx_kernel void @sums_into_an_array_of_another_type(ptr %counts, ptr %sum, i3 %small) {
entry:
  %last = zext i3 %small to i32
  store float 0.0, ptr %sum, !tbaa !{!5, !5, i64 0}
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %counts, i32 %i
  %count = load i32, ptr %at, !tbaa !{!4, !4, i64 0}
  %term = uitofp i32 %count to float
  %old = load float, ptr %sum, !tbaa !{!5, !5, i64 0}
  %new = fadd float %old, %term
  store float %new, ptr %sum, !tbaa !{!5, !5, i64 0}
  %next = add nsw i32 %i, 1
  %more = icmp ult i32 %i, %last
  br i1 %more, label %loop, label %done, !llvm.loop !6
done:
  ret void
}

define ptx_kernel void @reads_the_type_that_it_stores(ptr %counts, ptr %others) {
  store i32 1, ptr %others, !tbaa !{!4, !4, i64 0}
  %count = load i32, ptr %counts, !tbaa !{!4, !4, i64 0}
  store volatile i32 %count, ptr %others
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
!3 = !{!"omnipotent char", !{!"Simple C++ TBAA"}, i64 0}
!4 = !{!"int", !3, i64 0}
!5 = !{!"float", !3, i64 0}
!6 = !{!6, !{!"llvm.loop.unroll.disable"}}
