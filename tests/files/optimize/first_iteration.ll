; A loop that treats its first iteration apart loses that branch, unless its counter can come round again.
; run: peeled 1 [i32: 5 7 9 11] [4] i32:4
; expect: 1 [i32: 230]
; run: wraps 1 [4]
; expect: 0 [i32: 3]
; print: sm_90
; check: @peeled
; not: icmp eq
; check: @wraps
; check: icmp eq i8
; check: @conditions
; not: icmp
; check: ret
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @peeled(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %total = phi i32 [ 0, %entry ], [ %new, %latch ]
  %place = getelementptr i32, ptr addrspace(1) %in, i32 %i
  %x = load i32, ptr addrspace(1) %place
  %is_first = icmp eq i32 %i, 0
  br i1 %is_first, label %latch, label %later
later:
  %scaled = mul i32 %total, 3
  %sum = add i32 %scaled, %x
  %less = sub i32 %sum, %i
  store volatile i32 %less, ptr addrspace(1) %out
  br label %latch
latch:
  %new = phi i32 [ %x, %loop ], [ %less, %later ]
  %next = add nsw i32 %i, 1
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %exit
exit:
  %result = add i32 %new, 12
  store i32 %result, ptr addrspace(1) %out
  ret void
}

define ptx_kernel void @wraps(ptr addrspace(1) %out) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %byte = phi i8 [ 0, %entry ], [ %next_byte, %latch ]
  %seen = phi i32 [ 0, %entry ], [ %new, %latch ]
  %is_zero = icmp eq i8 %byte, 0
  br i1 %is_zero, label %zero, label %latch
zero:
  %more = add i32 %seen, 1
  store volatile i32 %more, ptr addrspace(1) %out
  br label %latch
latch:
  %new = phi i32 [ %seen, %loop ], [ %more, %zero ]
  %next_byte = add i8 %byte, 1
  %next = add nsw i32 %i, 1
  %goes_on = icmp slt i32 %next, 600
  br i1 %goes_on, label %loop, label %exit
exit:
  ret void
}

define i1 @conditions(i1 %x, i1 %y) {
  %result = icmp ugt i1 %x, %y
  ret i1 %result
}
