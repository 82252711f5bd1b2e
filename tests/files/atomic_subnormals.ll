; An atomic sum keeps subnormal addends, old values and results, through a global or a generic pointer.
; The addends 0x0d000000 and 0x0cffffff lie on either side of the limit for the flushing instruction.
; run: sums 8 [i32: 3 5 0x00800001 0x3f800000 0x807fffff 0x807fffff 0x7fc00000 0x80000000] [i32: 4 0 0x80800000 1 0x0d000000 0x0cffffff 0 0]
; run: sums 4 [i32: 3 5 0x00800001 0x3f800000] [i32: 4 0 0x80800000 1]
; expect: 0 [i32: 12 6 0x807ffffe 0x3f800000]

define float @add(ptr %cell, float %addend) noinline {
  %old = atomicrmw fadd ptr %cell, float %addend seq_cst
  ret float %old
}

define ptx_kernel void @sums(ptr addrspace(1) %cells, ptr addrspace(1) %addends) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cell = getelementptr float, ptr addrspace(1) %cells, i32 %thread
  %slot = getelementptr float, ptr addrspace(1) %addends, i32 %thread
  %addend = load float, ptr addrspace(1) %slot
  atomicrmw fadd ptr addrspace(1) %cell, float %addend monotonic
  atomicrmw fadd ptr addrspace(1) %cell, float 0x36A0000000000000 monotonic
  %generic = addrspacecast ptr addrspace(1) %cell to ptr
  %old = call float @add(ptr %generic, float %addend)
  store float %old, ptr addrspace(1) %slot
  ret void
}
