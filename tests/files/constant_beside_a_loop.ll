; %beside lies between a loop's preheader and its header, and must not take a constant from that preheader.
; random: 8

define amdgpu_kernel void @beside(ptr addrspace(1) %data, i32 %count) {
entry:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %thread
  %x = load i32, ptr addrspace(1) %own
  %bit = and i32 %count, 1
  %loops = icmp eq i32 %bit, 0
  br i1 %loops, label %preheader, label %beside
preheader:
  %bound = and i32 %count, 30
  store volatile i32 0, ptr addrspace(1) %own
  br label %loop
beside:
  %rest = urem i32 %x, 5
  store i32 %rest, ptr addrspace(1) %own
  ret void
loop:
  %i = phi i32 [ 0, %preheader ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %own
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %bound
  br i1 %more, label %loop, label %done
done:
  ret void
}
