; A load joins its neighbour above a store only if its own metadata allows that.
; run: scopes 1 [i32: 1 2] =0 [4]
; expect: 2 [i32: 8]
; run: types 1 [i32: 1 2] =0 [4]
; expect: 2 [i32: 1]

define ptx_kernel void @scopes(ptr %pair, ptr %same, ptr %out) {
  store i8 0, ptr %out
  %first = load i32, ptr %pair, align 8, !noalias !{!1}
  %written = getelementptr i8, ptr %same, i64 4
  store i32 7, ptr %written, !alias.scope !{!1}
  %read = getelementptr i8, ptr %pair, i64 4
  %second = load i32, ptr %read
  %sum = add i32 %first, %second
  store i32 %sum, ptr %out
  ret void
}

define ptx_kernel void @types(ptr %pair, ptr %same, ptr %out) {
  store i8 0, ptr %out
  %first = load i32, ptr %pair, align 8, !tbaa !{!3, !3, i64 0}
  %written = getelementptr i8, ptr %same, i64 4
  store float 0.0, ptr %written, !tbaa !{!4, !4, i64 0}
  %read = getelementptr i8, ptr %pair, i64 4
  %second = load float, ptr %read, !tbaa !{!4, !4, i64 0}
  %bits = bitcast float %second to i32
  %sum = add i32 %first, %bits
  store i32 %sum, ptr %out
  ret void
}

; The store of one field is clear of the next field in another parameter's array, even if the two are one.
; run: fields 1 [f32: 1 2] =0
; expect: 0 [f32: -1 -2]
; emit: sm_90
; check: .entry fields
; check: ld.global.v2
; check: st.global.v2
define ptx_kernel void @fields(ptr %to, ptr %from) {
  %x = load float, ptr %from, align 8, !tbaa !{!5, !4, i64 0}
  %minus_x = fneg float %x
  store float %minus_x, ptr %to, align 8, !tbaa !{!5, !4, i64 0}
  %from_y = getelementptr i8, ptr %from, i64 4
  %to_y = getelementptr i8, ptr %to, i64 4
  %y = load float, ptr %from_y, !tbaa !{!5, !4, i64 4}
  %minus_y = fneg float %y
  store float %minus_y, ptr %to_y, !tbaa !{!5, !4, i64 4}
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!"omnipotent char", !{!"Simple C++ TBAA"}, i64 0}
!3 = !{!"int", !2, i64 0}
!4 = !{!"float", !2, i64 0}
!5 = !{!"pair", !4, i64 0, !4, i64 4}
