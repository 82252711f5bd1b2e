; A loop of unknown length over shared memory is unrolled on both vendors, however small its kernel is.
; cpus: sm_90 gfx1100
; run: sum 1 [i32: 0] i32:21
; expect: 0 [i32: 63]
; print: sm_90 gfx1100
; check: load i32
; check: load i32
; check: load i32
target triple = "nvptx64-nvidia-cuda"

@tile = addrspace(3) global [64 x i32] undef

define ptx_kernel void @sum(ptr addrspace(1) %out, i32 %n) {
entry:
  call void @llvm.memset.p3.i32(ptr addrspace(3) align 4 @tile, i8 0, i32 256, i1 false)
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %at = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %i
  %x = load i32, ptr addrspace(3) %at
  %step = add i32 %x, 3
  %more = add i32 %sum, %step
  %next = add nuw nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  store i32 %more, ptr addrspace(1) %out
  ret void
}
