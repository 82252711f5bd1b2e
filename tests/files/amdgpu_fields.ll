; Bytes and halves are read from their words, through SDWA where there is that.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; random: 32
; emit: gfx942

; check: difference:
; not: v_bfe
; check: v_sub_u32_sdwa v0, v0, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:WORD_1
define i32 @difference(i32 %x, i32 %y) {
  %shifted = lshr i32 %x, 16
  %byte = and i32 %shifted, 255
  %half = ashr i32 %y, 16
  %r = sub i32 %byte, %half
  ret i32 %r
}

; check: across_halves:
; not: sdwa
; check: s_setpc_b64
define i32 @across_halves(i32 %x, i32 %y) {
  %shifted = lshr i32 %x, 8
  %half = and i32 %shifted, 65535
  %r = sub i32 %y, %half
  ret i32 %r
}

; check: signed_bytes:
; not: v_bfe
; check: v_cmp_lt_i16_sdwa
; not: v_bfe
; check: s_endpgm
define amdgpu_kernel void @signed_bytes(ptr addrspace(1) %words, ptr addrspace(1) %out) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %words, i32 %i
  %bytes = load <4 x i8>, ptr addrspace(1) %place
  %a = extractelement <4 x i8> %bytes, i32 1
  %b = extractelement <4 x i8> %bytes, i32 2
  %is_less = icmp slt i8 %a, %b
  %float = sitofp i8 %b to float
  %r = select i1 %is_less, float %float, float 7.0
  %result = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store float %r, ptr addrspace(1) %result
  ret void
}

; check: pixels:
; not: v_bfe
; check: v_cvt_f32_ubyte1_e32
define <4 x float> @pixels(ptr addrspace(1) %row) {
  %bytes = load <4 x i8>, ptr addrspace(1) %row
  %r = uitofp <4 x i8> %bytes to <4 x float>
  ret <4 x float> %r
}
