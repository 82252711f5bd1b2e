; A long reduction loads 128 bits at a time, also where the loop steps before its test, as tinygrad's do.
; run: sum 1 [2048] [4]
; emit: sm_90
; check: .pragma "nounroll"
; check: ld.global.nc.v4
; emit: gfx1100
; check: global_load_b128
define ptx_kernel void @sum(ptr noalias align 16 %in, ptr noalias %out) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = shl nsw i32 %thread, 10
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %next = add i32 %i, 1
  %goes_on = icmp ult i32 %i, 1024
  br i1 %goes_on, label %body, label %done
body:
  %index = add nsw i32 %row, %i
  %at = getelementptr inbounds i16, ptr %in, i32 %index
  %half = load i16, ptr %at
  %word = zext i16 %half to i32
  %more = add i32 %sum, %word
  br label %test
done:
  store i32 %sum, ptr %out
  ret void
}
