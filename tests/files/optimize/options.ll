; What rustc leaves of options, iterators and bounds checks before LLVM has optimised them.
; random: 16
; print: sm_90

; check: @tests_a_chain_of_tags
; not: i64
define ptx_kernel void @tests_a_chain_of_tags(ptr %out, i1 %stops, i1 %is_last) {
  %flow = select i1 %stops, i64 0, i64 1
  %goes_on = trunc nuw i64 %flow to i1
  %inner = select i1 %goes_on, i64 1, i64 2
  %tag = select i1 %is_last, i64 %flow, i64 %inner
  %is_none = icmp eq i64 %tag, 2
  %byte = zext i1 %is_none to i8
  store i8 %byte, ptr %out
  ret void
}

; check: @walks_a_slice
; not: , null
define ptx_kernel void @walks_a_slice(ptr nonnull %slice, i4 %length) {
entry:
  %wide = zext i4 %length to i64
  %end = getelementptr inbounds i32, ptr %slice, i64 %wide
  br label %next
next:
  %at = phi ptr [ %slice, %entry ], [ %rest, %some ]
  %is_empty = icmp eq ptr %at, %end
  br i1 %is_empty, label %returned, label %step
step:
  %stepped = getelementptr inbounds i32, ptr %at, i64 1
  br label %returned
returned:
  %item = phi ptr [ null, %next ], [ %at, %step ]
  %rest = phi ptr [ %at, %next ], [ %stepped, %step ]
  %bits = ptrtoint ptr %item to i64
  %is_null = icmp eq i64 %bits, 0
  %tag = select i1 %is_null, i64 0, i64 1
  %is_some = trunc nuw i64 %tag to i1
  br i1 %is_some, label %some, label %none
some:
  store i32 7, ptr %item
  br label %next
none:
  ret void
}

; check: @may_step_to_null
; check: , null
define ptx_kernel void @may_step_to_null(ptr nonnull %p, i64 %step) {
  %anywhere = getelementptr i8, ptr %p, i64 %step
  %is_null = icmp eq ptr %anywhere, null
  %byte = zext i1 %is_null to i8
  store i8 %byte, ptr %p
  ret void
}

; check: @orders
; not: llvm.ucmp
; not: llvm.scmp
; not: llvm.umin
define ptx_kernel void @orders(ptr %out, i32 %a, i32 %b) {
  %unsigned = call i8 @llvm.ucmp.i8.i32(i32 %a, i32 %b)
  %signed = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %b)
  %least = call i32 @llvm.umin.i32(i32 %a, i32 %b)
  %greater = icmp sgt i8 %unsigned, 0
  %at_least = icmp ult i8 %signed, 2
  %beyond = icmp ult i32 %b, %least
  %v0 = insertelement <3 x i1> poison, i1 %greater, i32 0
  %v1 = insertelement <3 x i1> %v0, i1 %at_least, i32 1
  %v2 = insertelement <3 x i1> %v1, i1 %beyond, i32 2
  %words = zext <3 x i1> %v2 to <3 x i32>
  store <3 x i32> %words, ptr %out, align 4
  ret void
}

; check: @checks_a_length_once
; not: store i8 2
define ptx_kernel void @checks_a_length_once(ptr %out, i64 %length) {
entry:
  %has_four = icmp ugt i64 %length, 3
  br i1 %has_four, label %long, label %done
long:
  store volatile i8 1, ptr %out
  %has_two = icmp ugt i64 %length, 1
  br i1 %has_two, label %done, label %short
short:
  store i8 2, ptr %out
  br label %done
done:
  ret void
}

; check: @counts_to_an_inclusive_end
; not: select
define ptx_kernel void @counts_to_an_inclusive_end(ptr %out, i4 %end) {
entry:
  %last = zext i4 %end to i32
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %was_exhausted = phi i8 [ 0, %entry ], [ %is_exhausted, %body ]
  store volatile i32 %i, ptr %out
  %has_more = icmp ult i32 %i, %last
  %stepped = add i32 %i, 1
  %next = select i1 %has_more, i32 %stepped, i32 %i
  %is_exhausted = select i1 %has_more, i8 %was_exhausted, i8 1
  %ends = trunc i8 %is_exhausted to i1
  br i1 %ends, label %done, label %body
done:
  ret void
}

; check: @keeps_a_copied_pointer_whole
; not: lshr
define ptx_kernel void @keeps_a_copied_pointer_whole(ptr %out, i64 %length) {
  %first = alloca [8 x i8], align 8
  %moved = alloca [8 x i8], align 8
  store i64 %length, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %moved, ptr %first, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr %moved, i64 8, i1 false)
  ret void
}

; check: @frees_the_field_before_an_array
; not: 12345, ptr addrspace(5)
; check: store i32 12345, ptr addrspace(1)
define ptx_kernel void @frees_the_field_before_an_array(ptr %out, i32 %index) {
entry:
  %struct = alloca [1028 x i8], align 4
  %array = getelementptr inbounds i8, ptr %struct, i64 4
  store i32 12345, ptr %struct
  %is_inside = icmp ult i32 %index, 256
  br i1 %is_inside, label %inside, label %done
inside:
  %element = getelementptr inbounds nuw i32, ptr %array, i32 %index
  store i32 1, ptr %element
  br label %done
done:
  %field = load i32, ptr %struct
  store i32 %field, ptr %out
  ret void
}

; check: @may_index_down_to_the_field
define ptx_kernel void @may_index_down_to_the_field(ptr %out, i1 %back) {
  %struct = alloca [8 x i8], align 4
  %array = getelementptr inbounds i8, ptr %struct, i64 4
  store i32 5, ptr %struct
  %index = sext i1 %back to i32
  %element = getelementptr inbounds i32, ptr %array, i32 %index
  store i32 1, ptr %element
  %field = load i32, ptr %struct
  store i32 %field, ptr %out
  ret void
}

; check: @unpacks_a_result
; not: lshr
define ptx_kernel void @unpacks_a_result(ptr %out, i1 %fails, i16 %error, i32 %value) {
  %tag = zext i1 %fails to i32
  %wide_error = zext i16 %error to i32
  %placed_error = shl i32 %wide_error, 16
  %low = or i32 %tag, %placed_error
  %wide_low = zext i32 %low to i64
  %wide_value = zext i32 %value to i64
  %high = shl i64 %wide_value, 32
  %result = or i64 %wide_low, %high
  %shifted = lshr i64 %result, 16
  %field = trunc i64 %shifted to i16
  store i16 %field, ptr %out
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i8 @llvm.ucmp.i8.i32(i32, i32)
declare i8 @llvm.scmp.i8.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
