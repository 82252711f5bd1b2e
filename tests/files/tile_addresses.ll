; Neighbouring tiles differ by an offset that the instruction holds, and a field of bits takes one instruction.
target datalayout = "e-p3:32:32-i64:64"
target triple = "nvptx64-nvidia-cuda"

@tiles = external addrspace(3) global [0 x i8], align 16

; emit: sm_80
; check: bfe.u32
; check: ldmatrix$(=.*)[$(base=%r\d+)]
; check: ldmatrix$(=.*)[$base+4096]
define ptx_kernel void @two_tiles(ptr addrspace(1) %out, i32 %packed) {
  %shifted = lshr i32 %packed, 4
  %row = and i32 %shifted, 15
  %start = mul i32 %row, 48
  %below = or disjoint i32 %start, 4096
  %first = getelementptr i8, ptr addrspace(3) @tiles, i32 %start
  %second = getelementptr i8, ptr addrspace(3) @tiles, i32 %below
  %x = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %first)
  %y = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %second)
  %sum = add i32 %x, %y
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
