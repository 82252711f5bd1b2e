; NVVM IR, with typed pointers and annotations. typed.bc is what LLVM 14's `llvm-as` makes of it.
source_filename = "typed.cu"
target datalayout = "e-i64:64"
target triple = "nvptx64-nvidia-cuda"

%node = type { %node*, void (%node)*, i32 }

@scale = addrspace(4) constant float 2.0
@count = internal addrspace(1) global i32 0

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.ldu.global.i.i32.p1i32(i32 addrspace(1)*, i32)
declare i32 @missing(i32)

define internal i32 @bump(i32 %step) {
  %old = atomicrmw add i32 addrspace(1)* @count, i32 %step monotonic
  %more = call i32 @missing(i32 %old)
  ret i32 %more
}

define i32 @value_of(%node* %node) {
  %bytes = bitcast %node* %node to i8*
  %field = getelementptr i8, i8* %bytes, i64 16
  %typed = bitcast i8* %field to i32*
  %value = load i32, i32* %typed
  %bumped = call i32 @bump(i32 %value)
  ret i32 %bumped
}

define void @kernel(%node* byval(%node) %first, i32 addrspace(1)* %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %value = call i32 @value_of(%node* %first)
  %uniform = call i32 @llvm.nvvm.ldu.global.i.i32.p1i32(i32 addrspace(1)* %out, i32 4)
  call void @llvm.nvvm.barrier0()
  store i32 %value, i32 addrspace(1)* %out
  ret void
}

!nvvm.annotations = !{!0, !1}
!0 = !{void (%node*, i32 addrspace(1)*)* @kernel, !"kernel", i32 1, !"maxntidy", i32 4}
!1 = !{void (%node*, i32 addrspace(1)*)* @kernel, !"maxntidx", i32 32}
