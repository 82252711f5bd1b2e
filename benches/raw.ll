; A filter with eight taps, unoptimised: variables and an array on the stack, a callee, a nest of loops, a division.

define internal i32 @wrap(i32 %index, i32 %count) {
entry:
  %below = icmp slt i32 %index, 0
  br i1 %below, label %add, label %done
add:
  %raised = add nsw i32 %index, %count
  br label %done
done:
  %wrapped = phi i32 [ %raised, %add ], [ %index, %entry ]
  ret i32 %wrapped
}

define ptx_kernel void @filter(ptr noalias %in, ptr noalias %weights, ptr noalias %out, i32 %count, i32 %rows) {
entry:
  %taps = alloca [8 x float], addrspace(0)
  %sum = alloca float, addrspace(0)
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void @llvm.memcpy(ptr addrspace(0) align 4 %taps, ptr align 4 %weights, i64 32, i1 false)
  %column = srem i32 %thread, %count
  br label %row.test
row.test:
  %row = phi i32 [ 0, %entry ], [ %row.next, %row.end ]
  %more.rows = icmp slt i32 %row, %rows
  br i1 %more.rows, label %row.start, label %exit
row.start:
  store float 0.0, ptr addrspace(0) %sum
  %first = mul nsw i32 %row, %count
  br label %tap.test
tap.test:
  %tap = phi i32 [ 0, %row.start ], [ %tap.next, %tap.body ]
  %more.taps = icmp slt i32 %tap, 8
  br i1 %more.taps, label %tap.body, label %row.end
tap.body:
  %behind = sub nsw i32 %column, %tap
  %wrapped = call i32 @wrap(i32 %behind, i32 %count)
  %index = add nsw i32 %first, %wrapped
  %from = getelementptr inbounds float, ptr %in, i32 %index
  %sample = load float, ptr %from
  %slot = getelementptr inbounds [8 x float], ptr addrspace(0) %taps, i32 0, i32 %tap
  %weight = load float, ptr addrspace(0) %slot
  %product = fmul contract float %sample, %weight
  %old = load float, ptr addrspace(0) %sum
  %new = fadd contract float %old, %product
  store float %new, ptr addrspace(0) %sum
  %tap.next = add nsw i32 %tap, 1
  br label %tap.test
row.end:
  %total = load float, ptr addrspace(0) %sum
  %place = add nsw i32 %first, %column
  %to = getelementptr inbounds float, ptr %out, i32 %place
  store float %total, ptr %to
  %row.next = add nsw i32 %row, 1
  br label %row.test
exit:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
