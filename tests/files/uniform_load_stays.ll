; `ldu` reads memory, so it stays under the test that guards it.
; cpus: sm_90
; run: maybe 1 [i32: 9] null
; expect: 0 [i32: 3]

define ptx_kernel void @maybe(ptr addrspace(1) %out, ptr addrspace(1) %optional) {
entry:
  %is_given = icmp ne ptr addrspace(1) %optional, null
  br i1 %is_given, label %read, label %join
read:
  %given = call i32 @llvm.nvvm.ldu.global.i.i32.p1(ptr addrspace(1) %optional, i32 4)
  br label %join
join:
  %value = phi i32 [ 3, %entry ], [ %given, %read ]
  store i32 %value, ptr addrspace(1) %out
  ret void
}
