; What rustc leaves of `Option`, `Ord` and bounds checks before LLVM has optimised them.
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

declare i8 @llvm.ucmp.i8.i32(i32, i32)
declare i8 @llvm.scmp.i8.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
