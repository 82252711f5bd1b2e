; The carry flag passes from one piece of inline PTX to the next.
; cpus: sm_90
; run: subtract 1 [i32: 0 0 7 1]
; expect: 0 [i32: -1 -1 6 1]

define ptx_kernel void @subtract(ptr addrspace(1) %words) {
  %all = load <4 x i32>, ptr addrspace(1) %words
  %w0 = extractelement <4 x i32> %all, i32 0
  %w1 = extractelement <4 x i32> %all, i32 1
  %w2 = extractelement <4 x i32> %all, i32 2
  %step = extractelement <4 x i32> %all, i32 3
  %d0 = call i32 asm sideeffect "sub.cc.u32 $0, $1, $2;", "=r,r,r"(i32 %w0, i32 %step)
  %d1 = call i32 asm sideeffect "subc.cc.u32 $0, $1, 0;", "=r,r"(i32 %w1)
  %d2 = call i32 asm sideeffect "subc.u32 $0, $1, 0;", "=r,r"(i32 %w2)
  %v0 = insertelement <4 x i32> %all, i32 %d0, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %d1, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %d2, i32 2
  store <4 x i32> %v2, ptr addrspace(1) %words
  ret void
}

; Assembly that leaves the flag alone does not keep a wide sum from using it.
; emit: sm_90
; check: beside_other_assembly(
; check: addc.s64
define i128 @beside_other_assembly(i128 %x, i128 %y) {
  call void asm sideeffect "membar.gl;", ""()
  %sum = add i128 %x, %y
  ret i128 %sum
}
