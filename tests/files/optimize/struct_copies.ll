; Structs that are passed by value and copied keep the types of their fields, and their padding.
; print: sm_90

%Array = type <{ ptr, i32, float, i16, [6 x i8] }>
%Gaps = type { i8, float, i16, i64 }

define internal float @element(ptr byval(%Array) align 8 %array, i32 %i) {
  %data = load ptr, ptr %array
  %at_scale = getelementptr i8, ptr %array, i64 12
  %scale = load float, ptr %at_scale
  %at = getelementptr float, ptr %data, i32 %i
  %x = load float, ptr %at
  %scaled = fmul float %x, %scale
  ret float %scaled
}

; check: @keeps_its_pointer
; not: inttoptr
; check: load float, ptr addrspace(1)
define ptx_kernel void @keeps_its_pointer(ptr byval(%Array) align 8 %array, i32 %i, ptr %out) {
  %copy = alloca %Array, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %array, i64 24, i1 false)
  %x = call float @element(ptr byval(%Array) align 8 %copy, i32 %i)
  store float %x, ptr %out
  ret void
}

; No store can change a parameter.
; check: @hoists_a_field
; check: load i32, ptr addrspace(101)
; check: phi
define ptx_kernel void @hoists_a_field(ptr byval(%Array) align 8 %array, ptr %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at_length = getelementptr i8, ptr %array, i64 8
  %length = load i32, ptr %at_length
  %old = atomicrmw add ptr %out, i32 %length seq_cst
  %next = add i32 %i, %old
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; check: @indexes_a_short_vector
; not: alloca
; check: ret void
define ptx_kernel void @indexes_a_short_vector(ptr %p, i32 %i) {
  %vector = alloca [3 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %vector, ptr align 4 %p, i64 12, i1 false)
  %at = getelementptr inbounds i32, ptr %vector, i32 %i
  store i32 7, ptr %at
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %vector, i64 12, i1 false)
  ret void
}

define void @writes_back(ptr byval(%Gaps) align 8 %gaps, ptr %out) noinline {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr align 8 %gaps, i64 24, i1 false)
  ret void
}

; The float is a signalling NaN.
; run: keeps_every_byte 1 [i32: 0x04030201 0x7f800001 0x0c0b0a09 0x100f0e0d 0x14131211 0x18171615] [24]
; expect: 1 [i32: 0x04030201 0x7f800001 0x0c0b0a09 0x100f0e0d 0x14131211 0x18171615]
define ptx_kernel void @keeps_every_byte(ptr %in, ptr %out) {
  %copy = alloca %Gaps, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %in, i64 24, i1 false)
  call void @writes_back(ptr byval(%Gaps) align 8 %copy, ptr %out)
  ret void
}

; run: indexes_a_short_vector 1 [i32: 1 2 3] i32:1
; expect: 0 [i32: 1 7 3]
