; Accesses that AMDGPU selection joins or splits.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; run: lds_pairs 64 [256]
; run: far_offsets 64 [20000]

@tile = internal addrspace(3) global [2048 x i32] poison, align 16

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @lds_pairs(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr [3 x i32], ptr addrspace(3) @tile, i32 %lane
  %second = getelementptr i32, ptr addrspace(3) %first, i32 1
  %third = getelementptr i32, ptr addrspace(3) %first, i32 1283
  %fourth = getelementptr i32, ptr addrspace(3) %first, i32 1500
  %wide = zext i32 %lane to i64
  %both = mul i64 %wide, 21474836483
  store i64 %both, ptr addrspace(3) %first, align 4
  store i32 %lane, ptr addrspace(3) %third
  store i32 77, ptr addrspace(3) %fourth
  fence syncscope("workgroup") acq_rel
  %a = load i32, ptr addrspace(3) %second
  %b = load i32, ptr addrspace(3) %fourth
  %c = load i32, ptr addrspace(3) %third
  %ab = mul i32 %a, %b
  %abc = sub i32 %ab, %c
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %abc, ptr addrspace(1) %cell
  ret void
}

define amdgpu_kernel void @far_offsets(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %a = getelementptr i8, ptr addrspace(1) %row, i64 4096
  %b = getelementptr i8, ptr addrspace(1) %row, i64 12284
  %c = getelementptr i8, ptr addrspace(1) %row, i64 19000
  store i32 1, ptr addrspace(1) %a
  store i32 2, ptr addrspace(1) %b
  store i32 %lane, ptr addrspace(1) %c
  ret void
}
