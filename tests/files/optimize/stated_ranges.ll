; A range counts wherever it is stated: as an attribute of a call or a parameter, or as metadata of a block's number.
; cpus: sm_90
; run: k 1 [i32: 0 0 0] i32:7
; expect: 0 [i32: 0 0 7]
; print: sm_90
; not: urem
; check: ret void
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr addrspace(1) %out, i32 noundef range(i32 1, 100) %n) {
  %x = call noundef range(i32 0, 100) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y(), !range !0
  %first = urem i32 %x, 100
  %second = urem i32 %y, 100
  %third = urem i32 %n, 100
  %b = insertelement <3 x i32> poison, i32 %first, i32 0
  %c = insertelement <3 x i32> %b, i32 %second, i32 1
  %d = insertelement <3 x i32> %c, i32 %third, i32 2
  store <3 x i32> %d, ptr addrspace(1) %out, align 4
  ret void
}

!0 = !{i32 0, i32 50}
