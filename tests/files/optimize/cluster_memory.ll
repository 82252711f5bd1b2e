; A pointer into the cluster's shared memory may point into the block's own.
target triple = "nvptx64-nvidia-cuda"

@flag = internal addrspace(3) global i32 undef

; emit: sm_90
; check: ld.shared
; check: st.shared::cluster
; check: ld.shared
define ptx_kernel void @reloads(ptr addrspace(1) %out, ptr addrspace(7) %remote) {
  %before = load i32, ptr addrspace(3) @flag
  store i32 1, ptr addrspace(7) %remote
  %after = load i32, ptr addrspace(3) @flag
  %change = sub i32 %after, %before
  store i32 %change, ptr addrspace(1) %out
  ret void
}
