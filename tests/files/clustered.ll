; A kernel that asks for clusters can be compared on generated launches.
; cpus: sm_90
; random: 1
define ptx_kernel void @clustered(ptr %out) "nvvm.cluster_dim"="2,3,1" {
  store i32 1, ptr %out
  ret void
}
