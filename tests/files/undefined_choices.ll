; A choice between a float and `undef` is that float, unless its bits come from arithmetic that may be poison.
; emit: sm_90
; check: gathers(
; not: selp
; check: may_wrap(
; check: selp
target triple = "nvptx64-nvidia-cuda"

define float @gathers(float %x, i1 %is.chosen) {
  %chosen = select i1 %is.chosen, float %x, float undef
  ret float %chosen
}

define float @may_wrap(i32 %x, i1 %is.chosen) {
  %sum = add nuw i32 %x, 1065353216
  %number = bitcast i32 %sum to float
  %chosen = select i1 %is.chosen, float %number, float undef
  ret float %chosen
}
