; NVIDIA's 32-bit constant pointers cannot reach AMD's kernel arguments, where an object that is passed by value lies.
; random: 4

target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-i64:64"
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @pick(ptr %out, ptr byval([4 x i32]) align 4 %table) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = and i32 %thread, 3
  %entry = getelementptr i32, ptr %table, i32 %index
  %value = load i32, ptr %entry
  %own = getelementptr i32, ptr %out, i32 %thread
  store i32 %value, ptr %own
  ret void
}
