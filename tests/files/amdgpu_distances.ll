; Sums of absolute differences.
; cpus: gfx1030 gfx1100 gfx1201 gfx90a gfx942
; random: 32
; emit: gfx1100

; check: of_bytes:
; check: v_sad_u32
; not: v_add$()
; check: s_setpc_b64
define i32 @of_bytes(i8 %x, i8 %y, i32 %sum) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %difference = sub nsw i32 %a, %b
  %distance = call i32 @llvm.abs.i32(i32 %difference, i1 true)
  %r = add i32 %sum, %distance
  ret i32 %r
}

; check: of_words:
; check: v_sad_u32
define i32 @of_words(i32 %a, i32 %b) {
  %is_less = icmp ult i32 %a, %b
  %up = sub i32 %b, %a
  %down = sub i32 %a, %b
  %r = select i1 %is_less, i32 %up, i32 %down
  ret i32 %r
}

; check: of_signed_words:
; not: v_sad
define i32 @of_signed_words(i32 %a, i32 %b) {
  %is_more = icmp sgt i32 %a, %b
  %up = sub i32 %b, %a
  %down = sub i32 %a, %b
  %distance = select i1 %is_more, i32 %down, i32 %up
  %plain = sub i32 %a, 7
  %magnitude = call i32 @llvm.abs.i32(i32 %plain, i1 false)
  %r = add i32 %distance, %magnitude
  ret i32 %r
}
