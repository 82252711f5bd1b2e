; Folding, identities, ranges, branch conditions and value numbering.
; random: 4
; print: sm_90 gfx1100

; check: @folds_floats
; check: ret float 7.5
define float @folds_floats() {
  %product = fmul float 2.5, 3.0
  %same = fadd float %product, -0.0
  ret float %same
}

; check: @knows_its_branch
; not: sdiv
; not: select
; check: lshr
define i32 @knows_its_branch(i32 %x, ptr %out) {
  %is_positive = icmp sgt i32 %x, 0
  br i1 %is_positive, label %then, label %else
then:
  %is_negative = icmp slt i32 %x, 0
  %size = select i1 %is_negative, i32 0, i32 %x
  %quarter = sdiv i32 %size, 4
  store i32 %quarter, ptr %out
  ret i32 1
else:
  ret i32 0
}

; check: @numbers_values
; check: ret i32 0
define i32 @numbers_values(i32 %x, i32 %y) {
  %first = mul i32 %x, %y
  %second = mul i32 %y, %x
  %difference = sub i32 %first, %second
  ret i32 %difference
}

; check: @narrows
; check: udiv i32
define i64 @narrows(i32 %x, i16 %y) {
  %dividend = zext i32 %x to i64
  %odd = or i16 %y, 1
  %divisor = zext i16 %odd to i64
  %quotient = sdiv i64 %dividend, %divisor
  ret i64 %quotient
}

; check: @trusts_a_range
; not: urem
; check: ret
define i32 @trusts_a_range(i8 %byte) {
  %x = zext i8 %byte to i32
  %is_small = icmp ult i32 %x, 256
  call void @llvm.assume(i1 %is_small)
  %rest = urem i32 %x, 1000
  ret i32 %rest
}

; emit: gfx942
; check: moves_bytes_as_a_word:
; not: v_or$()
; not: v_perm$()
; check: global_store_dword
define void @moves_bytes_as_a_word(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %bytes = load <8 x i8>, ptr addrspace(1) %in
  %upper = shufflevector <8 x i8> %bytes, <8 x i8> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  store <4 x i8> %upper, ptr addrspace(1) %out
  ret void
}

; print: sm_90 gfx1100
; check: @counts_ones_by_hand
; check: ctpop
; not: mul
; check: ret
define i32 @counts_ones_by_hand(i32 %x) {
  %half = lshr i32 %x, 1
  %odd = and i32 %half, 1431655765
  %pairs = sub i32 %x, %odd
  %low = and i32 %pairs, 858993459
  %quarter = lshr i32 %pairs, 2
  %high = and i32 %quarter, 858993459
  %nibbles = add i32 %high, %low
  %upper = lshr i32 %nibbles, 4
  %both = add i32 %nibbles, %upper
  %bytes = and i32 %both, 252645135
  %product = mul i32 %bytes, 16843009
  %count = lshr i32 %product, 24
  ret i32 %count
}

; print: sm_90 gfx1100
; check: @joins_a_split_index
; not: div
; not: rem
; check: ret
define i32 @joins_a_split_index(i32 %x, i32 %y) {
  %row = sdiv i32 %x, 4
  %column = srem i32 %x, 4
  %start = mul i32 %row, 4
  %index = add i32 %start, %column
  %group = udiv i32 %y, 7
  %place = urem i32 %y, 7
  %first = mul i32 %group, 7
  %other = add i32 %place, %first
  %result = xor i32 %index, %other
  ret i32 %result
}

; check: @joins_the_bytes_of_a_word
; nextln: bb0
; nextln: and i32 %v0, 65535
; nextln: ret
define i32 @joins_the_bytes_of_a_word(i32 %x) {
  %first = trunc i32 %x to i8
  %shifted = lshr i32 %x, 8
  %second = trunc i32 %shifted to i8
  %low = zext i8 %first to i32
  %wide = zext i8 %second to i32
  %high = shl i32 %wide, 8
  %result = add i32 %low, %high
  ret i32 %result
}

define i32 @adds_fields_that_overlap(i32 %x) {
  %low = and i32 %x, 255
  %middle = and i32 %x, 4080
  %result = add i32 %low, %middle
  ret i32 %result
}

; check: @joins_conditions_that_c_widened
; not: zext
; check: ret
define i1 @joins_conditions_that_c_widened(i1 %first, i1 %second, i1 %third) {
  %one = zext i1 %first to i32
  %two = zext i1 %second to i32
  %three = zext i1 %third to i32
  %both = and i32 %one, %two
  %either = xor i32 %both, %three
  %result = icmp ne i32 %either, 0
  ret i1 %result
}
