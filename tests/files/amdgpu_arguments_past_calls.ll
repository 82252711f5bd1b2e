; Arguments that come in one wide load live past a call in registers, though no sixteen in a row survive it.
; cpus: gfx1100 gfx942
; run: fills 1 [4] [4] [4] [4] [4] [4] [4] [4] i32:5
; expect: 0 [i32: 5]
; expect: 7 [i32: 5]
; emit: gfx1100
; check: fills:
; not: v_writelane
; check: s_endpgm
target triple = "amdgcn-amd-amdhsa"

define internal void @report(ptr addrspace(1) %place) noinline {
  store volatile i32 0, ptr addrspace(1) %place
  ret void
}

define amdgpu_kernel void @fills(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c, ptr addrspace(1) %d, ptr addrspace(1) %e, ptr addrspace(1) %f, ptr addrspace(1) %g, ptr addrspace(1) %h, i32 %value) {
  call void @report(ptr addrspace(1) %a)
  store i32 %value, ptr addrspace(1) %a
  store i32 %value, ptr addrspace(1) %b
  store i32 %value, ptr addrspace(1) %c
  store i32 %value, ptr addrspace(1) %d
  store i32 %value, ptr addrspace(1) %e
  store i32 %value, ptr addrspace(1) %f
  store i32 %value, ptr addrspace(1) %g
  store i32 %value, ptr addrspace(1) %h
  ret void
}
