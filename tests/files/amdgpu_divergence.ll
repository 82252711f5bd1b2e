; Values that are uniform where they are computed, but not where they are read.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; run: leaves_loop 64 [512] i32:3
; run: meets_again 64 [256] i32:11
; run: two_latches 64 [256] i32:2

declare i32 @llvm.amdgcn.workitem.id.x()

; A counter, a flag and an address of the loop's last round, which differs between threads.
define amdgpu_kernel void @leaves_loop(ptr addrspace(1) %out, i32 %step) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, %step
  %odd = trunc i32 %i to i1
  %zero = and i32 %i, 0
  %base = getelementptr i32, ptr addrspace(1) %out, i32 %zero
  %again = icmp ult i32 %next, %lane
  br i1 %again, label %loop, label %done
done:
  %sum = add i32 %next, 100
  %chosen = select i1 %odd, i32 %sum, i32 %i
  %cell = getelementptr i32, ptr addrspace(1) %base, i32 %lane
  store i32 %chosen, ptr addrspace(1) %cell
  ret void
}

; Both arms of a divergent branch pass uniform values.
define amdgpu_kernel void @meets_again(ptr addrspace(1) %out, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %low = icmp ult i32 %lane, 20
  br i1 %low, label %then, label %join
then:
  store volatile i32 0, ptr addrspace(1) %cell
  %tripled = mul i32 %n, 3
  br label %join
join:
  %value = phi i32 [ %n, %entry ], [ %tripled, %then ]
  %squared = mul i32 %value, %value
  store i32 %squared, ptr addrspace(1) %cell
  ret void
}

; Threads go round by different edges, with different uniform steps.
define amdgpu_kernel void @two_latches(ptr addrspace(1) %out, i32 %step) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %slow, %body ], [ %fast, %skip ]
  %finished = icmp ugt i32 %i, 40
  br i1 %finished, label %done, label %body
body:
  %slow = add i32 %i, %step
  %behind = icmp ult i32 %i, %lane
  br i1 %behind, label %loop, label %skip
skip:
  store volatile i32 %i, ptr addrspace(1) %cell
  %fast = add i32 %i, 7
  br label %loop
done:
  store i32 %i, ptr addrspace(1) %cell
  ret void
}
