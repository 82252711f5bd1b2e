; HIP's `blockDim.x`, as AMD's device libraries compute it.
; cpus: gfx1100 gfx942
; run: uniform 3 [2]
; expect: 0 [i16: 3]
; run: partial 3 [2]
; expect: 0 [i16: 3]
; print: gfx1100

; check: @uniform
; not: select
define amdgpu_kernel void @uniform(ptr addrspace(1) %out) "uniform-work-group-size"="true" {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %count = load i32, ptr addrspace(4) %hidden
  %is_whole = icmp ult i32 %id, %count
  %offset = select i1 %is_whole, i64 12, i64 18
  %field = getelementptr i8, ptr addrspace(4) %hidden, i64 %offset
  %size = load i16, ptr addrspace(4) %field
  store i16 %size, ptr addrspace(1) %out
  ret void
}

; check: @partial
; check: select
define amdgpu_kernel void @partial(ptr addrspace(1) %out) "uniform-work-group-size"="false" {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %count = load i32, ptr addrspace(4) %hidden
  %is_whole = icmp ult i32 %id, %count
  %offset = select i1 %is_whole, i64 12, i64 18
  %field = getelementptr i8, ptr addrspace(4) %hidden, i64 %offset
  %size = load i16, ptr addrspace(4) %field
  store i16 %size, ptr addrspace(1) %out
  ret void
}

; check: @required
; check: store volatile i16 64,
; check: store volatile i16 0,
define amdgpu_kernel void @required(ptr addrspace(1) %out) "uniform-work-group-size"="true" !reqd_work_group_size !0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %size.y = getelementptr i8, ptr addrspace(4) %hidden, i64 14
  %size = load i16, ptr addrspace(4) %size.y
  store volatile i16 %size, ptr addrspace(1) %out
  %remainder.y = getelementptr i8, ptr addrspace(4) %hidden, i64 20
  %remainder = load i16, ptr addrspace(4) %remainder.y
  store volatile i16 %remainder, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 2, i32 64, i32 1}
