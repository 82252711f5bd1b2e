; random: 4

; print: sm_90 gfx1100
; check: @unrolling_frees_an_array
; not: alloca
; not: br
; check: ret
define i32 @unrolling_frees_an_array(i32 %x) {
entry:
  %array = alloca [8 x i32]
  br label %fill
fill:
  %i = phi i32 [ 0, %entry ], [ %next, %fill ]
  %at = getelementptr i32, ptr %array, i32 %i
  %product = mul i32 %i, %x
  store i32 %product, ptr %at
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 8
  br i1 %more, label %fill, label %done
done:
  %last = getelementptr i32, ptr %array, i32 7
  %result = load i32, ptr %last
  ret i32 %result
}

; print: gfx1100
; check: @indexes_a_small_array
; not: alloca
; check: extractelement
; print: sm_90
; check: @indexes_a_small_array
; check: alloca
define i32 @indexes_a_small_array(i32 %x, i32 %y) {
  %array = alloca [4 x i32]
  store [4 x i32] [i32 5, i32 6, i32 7, i32 8], ptr %array
  %written = and i32 %x, 3
  %to = getelementptr i32, ptr %array, i32 %written
  store i32 1, ptr %to
  %read = and i32 %y, 3
  %from = getelementptr i32, ptr %array, i32 %read
  %result = load i32, ptr %from
  ret i32 %result
}

; emit: sm_90
; check: shares_a_stack_slot
; check: [400];
define i32 @shares_a_stack_slot(i6 %small) {
  %first = alloca [100 x i32]
  %second = alloca [100 x i32]
  %i = zext i6 %small to i32
  call void @llvm.lifetime.start.p0(ptr %first)
  %in_first = getelementptr i32, ptr %first, i32 %i
  store volatile i32 1, ptr %in_first
  %x = load volatile i32, ptr %in_first
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  %in_second = getelementptr i32, ptr %second, i32 %i
  store volatile i32 %x, ptr %in_second
  %y = load volatile i32, ptr %in_second
  call void @llvm.lifetime.end.p0(ptr %second)
  ret i32 %y
}

; print: gfx1100
; check: @indexes_one_field
; not: alloca
; check: extractelement <4 x i16>
define i64 @indexes_one_field(i64 %x, i32 %y) {
  %record = alloca { [20 x i32], [4 x i16], i64 }
  store { [20 x i32], [4 x i16], i64 } zeroinitializer, ptr %record
  %all = getelementptr i8, ptr %record, i32 80
  store i64 %x, ptr %all
  %i = and i32 %y, 3
  %one = getelementptr { [20 x i32], [4 x i16], i64 }, ptr %record, i32 0, i32 1, i32 %i
  %old = load i16, ptr %one
  %new = mul i16 %old, 3
  store i16 %new, ptr %one
  %result = load i64, ptr %all
  ret i64 %result
}

; print: gfx1100
; check: @accesses_two_lanes
; not: alloca
; check: ret
define i64 @accesses_two_lanes(<6 x i32> %values, i32 %x, i32 %y) {
  %array = alloca [8 x i32]
  store <6 x i32> %values, ptr %array, align 4
  %i = urem i32 %x, 5
  %j = urem i32 %y, 5
  %at_i = getelementptr i32, ptr %array, i32 %i
  %at_j = getelementptr i32, ptr %array, i32 %j
  store <2 x i32> <i32 7, i32 9>, ptr %at_i, align 4
  %low = load i32, ptr %at_j
  %wide = zext i32 %low to i64
  %both = load i64, ptr %at_j, align 4
  %result = add i64 %both, %wide
  ret i64 %result
}

; emit: gfx1100
; check: chooses_within_a_column:
; check: $(=v_cndmask)
; check: $(=v_cndmask)
; not: $(=v_cndmask)
; check: $(=s_setpc)
define i32 @chooses_within_a_column(<12 x i32> %matrix, i32 %x) {
  %row = urem i32 %x, 3
  %start = shl i32 %row, 2
  %index = or i32 %start, 1
  %result = extractelement <12 x i32> %matrix, i32 %index
  ret i32 %result
}

define <12 x i32> @replaces_within_a_column(<12 x i32> %matrix, i32 %x) {
  %row = urem i32 %x, 3
  %next = add i32 %row, 1
  %end = shl i32 %next, 2
  %index = add i32 %end, -3
  %old = extractelement <12 x i32> %matrix, i32 %index
  %new = xor i32 %old, %x
  %result = insertelement <12 x i32> %matrix, i32 %new, i32 %index
  ret <12 x i32> %result
}

; emit: gfx1100
; check: counts_in_bins:
; not: $(=v_cndmask)
; check: $(=v_add_co_ci)
; not: $(=v_cndmask)
; check: $(=s_setpc)
define <4 x i32> @counts_in_bins(<4 x i32> %bins, i32 %x) {
  %bin = and i32 %x, 3
  %old = extractelement <4 x i32> %bins, i32 %bin
  %new = add i32 %old, 1
  %result = insertelement <4 x i32> %bins, i32 %new, i32 %bin
  ret <4 x i32> %result
}

@primes = private addrspace(1) constant [8 x i64] [i64 2, i64 3, i64 5, i64 7, i64 11, i64 13, i64 17, i64 19]

; print: sm_90 gfx1100
; check: @reads_a_table_in_place
; not: alloca
; check: @primes
; check: ret
define i64 @reads_a_table_in_place(i32 %x) {
  %table = alloca [8 x i64]
  call void @llvm.memcpy.p0.p1.i64(ptr align 8 %table, ptr addrspace(1) align 8 @primes, i64 64, i1 false)
  %i = and i32 %x, 7
  %at = getelementptr inbounds i64, ptr %table, i32 %i
  %result = load i64, ptr %at
  ret i64 %result
}

define i64 @changes_its_copy_of_a_table(i32 %x, i32 %y) {
  %table = alloca [8 x i64]
  call void @llvm.memcpy.p0.p1.i64(ptr align 8 %table, ptr addrspace(1) align 8 @primes, i64 64, i1 false)
  %i = and i32 %x, 7
  %j = and i32 %y, 7
  %at_i = getelementptr inbounds i64, ptr %table, i32 %i
  %at_j = getelementptr inbounds i64, ptr %table, i32 %j
  store i64 0, ptr %at_j
  %result = load i64, ptr %at_i
  ret i64 %result
}

define i8 @indexes_bytes_beside_unwritten_ones(i8 %x, i32 %y) {
  %array = alloca [12 x i8], align 4
  %fifth = getelementptr i8, ptr %array, i32 4
  store i8 %x, ptr %fifth
  %sixth = getelementptr i8, ptr %array, i32 5
  store i8 poison, ptr %sixth
  %i = urem i32 %y, 11
  %at = getelementptr i8, ptr %array, i32 %i
  store i8 77, ptr %at
  %j = and i32 %y, 1
  %is_fixed = icmp eq i32 %j, 0
  %k = select i1 %is_fixed, i32 4, i32 %i
  %from = getelementptr i8, ptr %array, i32 %k
  %result = load i8, ptr %from
  ret i8 %result
}

; Nothing reads %holder, so its store goes, and the array whose address it held is free too.
; print: sm_90 gfx1100
; check: @an_unread_array_frees_another
; not: alloca
; not: store
; check: ret
define i32 @an_unread_array_frees_another(i32 %x) {
  %array = alloca [2 x i32]
  %holder = alloca [2 x ptr]
  store ptr %array, ptr %holder
  store i32 %x, ptr %array
  %result = load i32, ptr %array
  ret i32 %result
}

; print: sm_90 gfx1100
; check: @reads_and_writes_through_selects
; not: alloca
; check: ret
define i32 @reads_and_writes_through_selects(i32 %x, i32 %y, i1 %first, i1 %second) {
  %pair = alloca [2 x i32]
  %other = alloca [2 x i32]
  %copy = alloca [2 x i32]
  store [2 x i32] [i32 3, i32 5], ptr %pair
  store i32 %x, ptr %other
  %other_end = getelementptr i32, ptr %other, i32 1
  store i32 %y, ptr %other_end
  %chosen = select i1 %first, ptr %pair, ptr %other
  %chosen_end = getelementptr i32, ptr %chosen, i32 1
  %nested = select i1 %second, ptr %chosen_end, ptr %other
  store i32 7, ptr %nested
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %copy, ptr align 4 %chosen, i32 8, i1 false)
  %whole = load [2 x i32], ptr %copy
  %start = extractvalue [2 x i32] %whole, 0
  %end = load i32, ptr %chosen_end
  %result = mul i32 %start, %end
  ret i32 %result
}

; print: sm_90 gfx1100
; check: @takes_the_smaller_by_reference
; not: alloca
; not: br
; check: ret
define float @takes_the_smaller_by_reference(float %x, float %y) {
  %first = alloca float
  %second = alloca float
  store float %x, ptr %first
  store float %y, ptr %second
  %is_less = fcmp olt float %y, %x
  %smaller = select i1 %is_less, ptr %second, ptr %first
  %result = load float, ptr %smaller
  ret float %result
}

; The null pointer must not be read.
; print: sm_90 gfx1100
; check: @selects_an_alloca_or_memory
; not: alloca
; check: ret
define i32 @selects_an_alloca_or_memory(ptr %in, i32 %x, i1 %is_missing) {
  %fallback = alloca i32
  store i32 %x, ptr %fallback
  %given = select i1 %is_missing, ptr null, ptr %in
  %is_null = icmp eq ptr %given, null
  %at = select i1 %is_null, ptr %fallback, ptr %given
  %result = load i32, ptr %at
  ret i32 %result
}

@squares = constant [4 x i8] c"\00\01\04\09"

; check: @reads_a_table_that_is_copied_twice
; not: alloca
; check: ret i8
define i8 @reads_a_table_that_is_copied_twice(i2 %first, i2 %second) {
  %table = alloca [4 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %table, ptr @squares, i64 4, i1 false)
  %i = zext i2 %first to i64
  %one.at = getelementptr inbounds i8, ptr %table, i64 %i
  %one = load i8, ptr %one.at
  call void @llvm.memcpy.p0.p0.i64(ptr %table, ptr @squares, i64 4, i1 false)
  %j = zext i2 %second to i64
  %other.at = getelementptr inbounds i8, ptr %table, i64 %j
  %other = load i8, ptr %other.at
  %sum = add i8 %one, %other
  ret i8 %sum
}

; Fortran's temporary for `a(i:i+3)` has a constant size. Where the sum may wrap, the length is not known.
; print: sm_90
; check: @sizes_a_section
; not: alloca
; check: ret i32 4
; check: @sizes_a_wrapping_section
; check: sub
define i32 @sizes_a_section(i32 %i) {
  %j = add nsw i32 %i, 4
  %first = sext i32 %i to i64
  %end = sext i32 %j to i64
  %length = sub i64 %end, %first
  %section = alloca i32, i64 %length
  %third = getelementptr i32, ptr %section, i64 2
  store i32 4, ptr %third
  store i32 %i, ptr %section
  %x = load i32, ptr %third
  ret i32 %x
}

define i64 @sizes_a_wrapping_section(i32 %i) {
  %j = add i32 %i, 4
  %first = sext i32 %i to i64
  %end = sext i32 %j to i64
  %length = sub i64 %end, %first
  ret i64 %length
}
