; Logic, sums and shifts of bytes are done a word at a time, with no carry from one byte into the next.
; cpus: sm_90 gfx1100 gfx942
; run: mixed 1 [i8: 0 1 127 -128 -1 100 -100 15] [i8: 1 -1 1 -1 -1 100 100 -16] [8] [8] [8]
; expect: 2 [i8: 1 0 -128 127 -2 -56 0 -1]
; expect: 3 [i8: -1 2 126 -127 0 0 56 31]
; expect: 4 [i8: 8 -8 15 -16 -9 38 41 -128]
; emit: gfx1100
; not: v_perm$()
; not: v_bfe$()

define ptx_kernel void @mixed(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(1) %sums, ptr addrspace(1) %differences, ptr addrspace(1) %bits) {
  %x = load <8 x i8>, ptr addrspace(1) %p
  %y = load <8 x i8>, ptr addrspace(1) %q
  %sum = add <8 x i8> %x, %y
  store <8 x i8> %sum, ptr addrspace(1) %sums
  %difference = sub <8 x i8> %x, %y
  store <8 x i8> %difference, ptr addrspace(1) %differences
  %high = lshr <8 x i8> %x, splat (i8 4)
  %low = shl <8 x i8> %y, splat (i8 3)
  %both = xor <8 x i8> %high, %low
  store <8 x i8> %both, ptr addrspace(1) %bits
  ret void
}

; run: chosen 1 [i8: 1 2 3 4 5 6 7 8] [i8: -1 -2 -3 -4 -5 -6 -7 -8] i32:0
; expect: 0 [i8: -1 -2 -3 -4 -5 -6 -7 -8]
define ptx_kernel void @chosen(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %which) {
  %x = load <8 x i8>, ptr addrspace(1) %p
  %y = load <8 x i8>, ptr addrspace(1) %q
  %is.first = icmp ne i32 %which, 0
  %chosen = select i1 %is.first, <8 x i8> %x, <8 x i8> %y
  store <8 x i8> %chosen, ptr addrspace(1) %p
  ret void
}
