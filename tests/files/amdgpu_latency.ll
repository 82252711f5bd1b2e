; random: 4

@table = addrspace(1) constant [4 x i32] [i32 3, i32 1, i32 4, i32 2]
@arrays = addrspace(1) global [3008 x i32] zeroinitializer

; emit: gfx1100 gfx942
; check: guarded_loads_overlap:
; check: $(=global_load)
; not: vmcnt
; check: $(=global_load)
; not: vmcnt
; check: $(=global_load)
; check: vmcnt
define i32 @guarded_loads_overlap(ptr addrspace(1) %in, i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 1, %entry ], [ %total, %join ]
  %is_inside = icmp ult i32 %i, %x
  br i1 %is_inside, label %inside, label %join
inside:
  %at = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %i
  %loaded = load i32, ptr addrspace(1) %at
  br label %join
join:
  %term = phi i32 [ 5, %loop ], [ %loaded, %inside ]
  %total = mul i32 %sum, %term
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %total
}

; emit: gfx1100 gfx942
; check: copy_loads_first:
; check: offset:80
; check: $(=global_store)
; not: $(=global_load)
; check: $(=s_setpc)
define void @copy_loads_first(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 4 %to, ptr addrspace(1) align 4 %from, i64 96, i1 false)
  ret void
}

; emit: gfx1100
; check: remainder_takes_no_loop:
; check: global_store_b64
; check: global_store_b32
; check: global_store_b16
; check: global_store_b8
define void @remainder_takes_no_loop(ptr addrspace(1) %to, i8 %byte, i5 %small) {
  %length = zext i5 %small to i32
  call void @llvm.memset.p1.i32(ptr addrspace(1) %to, i8 %byte, i32 %length, i1 false)
  ret void
}

define void @moves_a_remainder_either_way(ptr addrspace(1) %buffer, i3 %to, i3 %from, i5 %small) {
  %i = zext i3 %to to i32
  %j = zext i3 %from to i32
  %length = zext i5 %small to i32
  %destination = getelementptr i8, ptr addrspace(1) %buffer, i32 %i
  %source = getelementptr i8, ptr addrspace(1) %buffer, i32 %j
  call void @llvm.memmove.p1.p1.i32(ptr addrspace(1) %destination, ptr addrspace(1) %source, i32 %length, i1 false)
  ret void
}

; emit: gfx1201
; check: stores_form_a_clause:
; check: $(=global_store)
; nextln: $(=global_store)
; nextln: $(=global_store)
define void @stores_form_a_clause(ptr addrspace(1) %out, i32 %x) {
  %square = mul i32 %x, %x
  store i32 %square, ptr addrspace(1) %out
  %cube = mul i32 %square, %x
  %second = getelementptr i32, ptr addrspace(1) %out, i32 2
  store i32 %cube, ptr addrspace(1) %second
  %fourth = mul i32 %cube, %x
  %third = getelementptr i32, ptr addrspace(1) %out, i32 4
  store i32 %fourth, ptr addrspace(1) %third
  ret void
}

; emit: gfx1100
; check: address_is_made_before_the_loop:
; check: $(=s_getpc)
; check: $(=\.L)
; check: $(=global_load)
; not: $(=s_getpc)
; check: $(=s_setpc)
define i32 @address_is_made_before_the_loop(i32 %x, i4 %rounds) {
entry:
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %value = phi i32 [ %x, %entry ], [ %loaded, %loop ]
  %index = and i32 %value, 3
  %at = getelementptr i32, ptr addrspace(1) @table, i32 %index
  %loaded = load i32, ptr addrspace(1) %at
  %next = add i4 %i, 1
  %more = icmp ne i4 %i, %rounds
  br i1 %more, label %loop, label %done
done:
  ret i32 %loaded
}

; emit: gfx1100 gfx942
; check: steps_are_carries:
; not: $(=v_cndmask)
; check: $(=s_setpc)
define i32 @steps_are_carries(i32 %x, i32 %y) {
  %is_less = icmp slt i32 %x, %y
  %is_above = icmp ugt i32 %x, %y
  %is_odd = trunc i32 %y to i1
  %a1 = add i32 %x, 1
  %a = select i1 %is_less, i32 %a1, i32 %x
  %b1 = add i32 %a, 1
  %b = select i1 %is_above, i32 %a, i32 %b1
  %c1 = add i32 %b, -1
  %c = select i1 %is_odd, i32 %c1, i32 %b
  %is_small = icmp ult i32 %y, 100
  %d1 = add i32 %c, -1
  %d = select i1 %is_small, i32 %c, i32 %d1
  %is_negative = icmp slt i32 %x, -3
  %flag = zext i1 %is_negative to i32
  %e = sub i32 %d, %flag
  ret i32 %e
}

; emit: gfx1100
; check: first_of_a_row_merges:
; check: global_load_b128
define amdgpu_kernel void @first_of_a_row_merges(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %i0 = shl nsw i32 %id, 2
  %i1 = add nsw i32 %i0, 1
  %i2 = add nsw i32 %i0, 2
  %p0 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %i0
  %p1 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %i1
  %p2 = getelementptr inbounds <2 x i16>, ptr addrspace(1) %in, i32 %i2
  %x0 = load i32, ptr addrspace(1) %p0
  %x1 = load i32, ptr addrspace(1) %p1
  %x2 = load i64, ptr addrspace(1) %p2, align 4
  %sum = add i32 %x0, %x1
  %wide = zext i32 %sum to i64
  %all = xor i64 %wide, %x2
  %to = getelementptr inbounds i64, ptr addrspace(1) %out, i32 %id
  store i64 %all, ptr addrspace(1) %to
  ret void
}

; emit: gfx942
; check: waits_before_a_loop_of_stores:
; check: global_load_dword
; check: vmcnt(0)
; check: $(=\.L)
; not: vmcnt
; check: global_store_dword
define void @waits_before_a_loop_of_stores(ptr addrspace(1) %buffer, i4 %rounds) {
entry:
  %value = load i32, ptr addrspace(1) %buffer
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %index = zext i4 %i to i32
  %at = getelementptr i32, ptr addrspace(1) %buffer, i32 %index
  store i32 %value, ptr addrspace(1) %at
  %next = add i4 %i, 1
  %more = icmp ne i4 %i, %rounds
  br i1 %more, label %loop, label %done
done:
  ret void
}

; emit: gfx1100
; check: saves_neighbours_together:
; check: scratch_store_b128 off, v[40:43]
; check: scratch_load_b128 v[40:43]
define void @saves_neighbours_together() {
  call void asm sideeffect "", "~{v40},~{v41},~{v42},~{v43}"()
  ret void
}

; emit: gfx1100 gfx942
; check: narrow_fields_are_scalar:
; not: $(=global_load)
; not: s_add_u32
; check: s_endpgm
define amdgpu_kernel void @narrow_fields_are_scalar(ptr addrspace(1) %out, ptr addrspace(4) byref({ i32, i8, i8, i16 }) %options) {
  %flag_at = getelementptr i8, ptr addrspace(4) %options, i64 5
  %flag = load i8, ptr addrspace(4) %flag_at
  %bias_at = getelementptr i8, ptr addrspace(4) %options, i64 6
  %bias = load i16, ptr addrspace(4) %bias_at
  %wide_flag = zext i8 %flag to i32
  %wide_bias = sext i16 %bias to i32
  %result = xor i32 %wide_flag, %wide_bias
  store i32 %result, ptr addrspace(1) %out
  ret void
}

; emit: gfx942
; check: constants_are_made_before_the_loop:
; check: 0x3f847ae1
; check: $(=\.L)
; not: 0x3f847ae1
; check: $(=s_setpc)
define double @constants_are_made_before_the_loop(double %x, i4 %rounds) {
entry:
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %value = phi double [ %x, %entry ], [ %scaled, %loop ]
  %scaled = fmul double %value, 0x3F847AE147AE147B
  %next = add i4 %i, 1
  %more = icmp ne i4 %i, %rounds
  br i1 %more, label %loop, label %done
done:
  ret double %scaled
}

; emit: gfx1100
; check: barrier_publishes_nothing:
; check: s_barrier
; not: $(=global_load)
; check: s_endpgm
; check: barrier_publishes_a_later_store:
; check: $(=global_load)
define amdgpu_kernel void @barrier_publishes_nothing(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(1) %in
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @barrier_publishes_a_later_store(ptr addrspace(1) %out, ptr addrspace(1) %in, i1 %reads) {
entry:
  br i1 %reads, label %reader, label %writer
reader:
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(1) %in
  store i32 %value, ptr addrspace(1) %out
  ret void
writer:
  store i32 1, ptr addrspace(1) %out
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; emit: gfx1100
; check: masks_a_signed_shift:
; check: v_bfe_u32 $(=v\d+), v0, 8, 4
define i32 @masks_a_signed_shift(i32 %x) {
  %shifted = ashr i32 %x, 8
  %nibble = and i32 %shifted, 15
  %top = ashr i32 %x, 30
  %signs = and i32 %top, 15
  %result = mul i32 %nibble, %signs
  ret i32 %result
}

; No immediate reaches from one array to the other, which does not make them overlap.
; emit: gfx1100 gfx942
; check: far_offsets_are_apart:
; check: $(=global_load)
; not: $(=global_store)
; check: $(=global_load)
; check: $(=global_store)
define void @far_offsets_are_apart(i32 %x) {
  %i = and i32 %x, 7
  %near = getelementptr inbounds i32, ptr addrspace(1) @arrays, i32 %i
  %far = getelementptr inbounds i32, ptr addrspace(1) %near, i64 3000
  %first = load i32, ptr addrspace(1) %near
  %square = mul i32 %first, %first
  store i32 %square, ptr addrspace(1) %near
  %second = load i32, ptr addrspace(1) %far
  %product = mul i32 %second, %second
  store i32 %product, ptr addrspace(1) %far
  ret void
}

; Both addresses are `words + 4 * i` and a constant, however they are spelled.
; emit: gfx1100 gfx942
; check: two_spellings_are_apart:
; check: $(=global_load)
; not: $(=global_store)
; check: $(=global_load)
; check: $(=global_store)
define void @two_spellings_are_apart(ptr addrspace(1) %words, i2 %small) {
  %i = zext i2 %small to i64
  %near = getelementptr inbounds i32, ptr addrspace(1) %words, i64 %i
  %first = load i32, ptr addrspace(1) %near
  %square = mul i32 %first, %first
  store i32 %square, ptr addrspace(1) %near
  %later = getelementptr inbounds i8, ptr addrspace(1) %words, i64 40
  %bytes = shl nuw nsw i64 %i, 2
  %far = getelementptr inbounds i8, ptr addrspace(1) %later, i64 %bytes
  %second = load i32, ptr addrspace(1) %far
  %product = mul i32 %second, %second
  store i32 %product, ptr addrspace(1) %far
  ret void
}
