; A dividend of at most 20 bits is divided in floating point. The launches try multiples of the divisor, and one less.
; cpus: gfx1030 gfx1100 gfx1201 gfx942
; run: quotients 8 [i32: 0xfffff 0xfffff 0xffffe 0xfffff 0xfffff 1048572 1048571 0] [i32: 1 0xfffff 0xfffff 3 0xffffffff 7 7 1] [32]
; expect: 2 [i32: 0xfffff 1 0 349525 0 149796 149795 0]
; random: 64
; emit: gfx1100

; check: quotients:
; not: v_mul_hi
; check: s_endpgm
define amdgpu_kernel void @quotients(ptr addrspace(1) %xs, ptr addrspace(1) %ys, ptr addrspace(1) %out) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %x.place = getelementptr i32, ptr addrspace(1) %xs, i32 %i
  %y.place = getelementptr i32, ptr addrspace(1) %ys, i32 %i
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %word = load i32, ptr addrspace(1) %x.place
  %x = and i32 %word, 1048575
  %y = load i32, ptr addrspace(1) %y.place
  %q = udiv i32 %x, %y
  store i32 %q, ptr addrspace(1) %place
  ret void
}

; check: signed_remainder:
; not: v_mul_hi
; not: v_mul_lo
; check: s_setpc_b64
define i16 @signed_remainder(i16 %x, i16 %y) {
  %r = srem i16 %x, %y
  ret i16 %r
}

; check: too_wide:
; check: v_mul_hi_u32
define i32 @too_wide(i32 %word, i32 %y) {
  %x = lshr i32 %word, 11
  %q = udiv i32 %x, %y
  ret i32 %q
}

; A narrow dividend leaves room for a multiplier that needs no shift.
; run: sevenths 1 [i16: -32768 32767 -7 -6]
; expect: 0 [i16: -4681 4681 -1 0]
; emit: gfx1100
; check: sevenths:
; check: 0x24924925
define amdgpu_kernel void @sevenths(ptr addrspace(1) %numbers) {
  %x = load <4 x i16>, ptr addrspace(1) %numbers
  %q = sdiv <4 x i16> %x, splat (i16 7)
  store <4 x i16> %q, ptr addrspace(1) %numbers
  ret void
}
