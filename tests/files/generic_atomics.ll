; An atomic through a generic pointer works in private memory too, where the instructions do not.
; run: count 4 [i64: 5 0 0 0 0]
; expect: 0 [i64: 19 7 14 7 14]

define void @add_seven(ptr %p) noinline {
  atomicrmw add ptr %p, i64 4 monotonic
  atomicrmw add ptr %p, i32 3 monotonic
  ret void
}

define amdgpu_kernel void @count(ptr addrspace(1) %out) {
  %slot = alloca i64, addrspace(5)
  store i64 7, ptr addrspace(5) %slot
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %thread to i1
  %own = addrspacecast ptr addrspace(5) %slot to ptr
  %common = addrspacecast ptr addrspace(1) %out to ptr
  %chosen = select i1 %odd, ptr %own, ptr %common
  call void @add_seven(ptr %chosen)
  %kept = load i64, ptr addrspace(5) %slot
  %index = add i32 %thread, 1
  %place = getelementptr i64, ptr addrspace(1) %out, i32 %index
  store i64 %kept, ptr addrspace(1) %place
  ret void
}
