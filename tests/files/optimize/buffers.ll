; Plain accesses through a buffer resource are optimised as others are. Volatile and atomic ones stay.
; print: gfx942
target triple = "amdgcn-amd-amdhsa"

; check: @loads_once_until_a_store
; check: buffer.load
; not: buffer.load
; check: buffer.store
; check: buffer.load
; not: buffer.load
; check: ret i32
define i32 @loads_once_until_a_store(ptr addrspace(8) inreg %buffer, i32 %offset, i32 %other) {
  %first = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %again = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %square = mul i32 %first, %again
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %square, ptr addrspace(8) %buffer, i32 %other, i32 0, i32 0)
  %later = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %unused = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %other, i32 0, i32 0)
  ret i32 %later
}

; check: @keeps_the_others
; check: ptr.buffer.load
; check: ptr.buffer.load
; check: atomic.buffer.load
define void @keeps_the_others(ptr addrspace(8) inreg %buffer) {
  %volatile = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 0, i32 -2147483648)
  %coherent = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 0, i32 17)
  %atomic = call i32 @llvm.amdgcn.raw.ptr.atomic.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  ret void
}

; check: @shares_a_resource_between_arms
; not: phi ptr
; check: ret i32
define i32 @shares_a_resource_between_arms(ptr addrspace(1) inreg %base, i1 %is.left) {
entry:
  br i1 %is.left, label %left, label %right
left:
  %one = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 64, i32 159744)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %one, i32 4, i32 0, i32 0)
  br label %join
right:
  %other = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 64, i32 159744)
  br label %join
join:
  %buffer = phi ptr addrspace(8) [ %one, %left ], [ %other, %right ]
  %result = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  ret i32 %result
}

; check: @knows_the_number_of_a_wave
; check: readfirstlane
; nextln: and i32 $(=%v\d+), -64
; nextln: ret i32
define i32 @knows_the_number_of_a_wave() {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %own = lshr i32 %thread, 6
  %wave = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
  %start = shl i32 %wave, 6
  %within = and i32 %start, 1023
  ret i32 %within
}
