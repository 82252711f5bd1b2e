; LLVM's form of x * y + x is one instruction too.
; random: 8
; emit: sm_90
; not: add.s32
; check: mad.lo.s32
; emit: gfx1100
; not: v_add$()
; check: v_mad_u64_u32

define i32 @steps(i32 %x, i32 %y) {
  %next = add i32 %y, 1
  %product = mul i32 %next, %x
  ret i32 %product
}
