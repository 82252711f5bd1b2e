; A vector of odd-sized lanes that is longer than the widest integer is accessed in parts.
; cpus: sm_90 gfx1100
; run: invert 1 [1104]

define ptx_kernel void @invert(ptr addrspace(1) %data) {
  %old = load <67 x i130>, ptr addrspace(1) %data, align 16
  %new = xor <67 x i130> %old, splat (i130 -3)
  store <67 x i130> %new, ptr addrspace(1) %data, align 16
  ret void
}
