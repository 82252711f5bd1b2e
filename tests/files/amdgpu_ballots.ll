; A comparison's mask needs no trimming where it was made, and does wherever fewer lanes run.
; cpus: gfx1030 gfx1100 gfx1201
; run: votes 8 [8]
; expect: 0 [i32: 0x1f 0x0a]
; emit: gfx1100
; check: v_cmp_gt_u32_e32
; not: exec_lo
; check: global_store_b32

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @votes(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is.low = icmp ult i32 %lane, 5
  %all = call i32 @llvm.amdgcn.ballot.i32(i1 %is.low)
  store i32 %all, ptr addrspace(1) %out
  %is.odd = trunc i32 %lane to i1
  br i1 %is.odd, label %odd, label %done
odd:
  %some = call i32 @llvm.amdgcn.ballot.i32(i1 %is.low)
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %some, ptr addrspace(1) %second
  br label %done
done:
  ret void
}
