; As `opt` leaves them: the variables state no alignment, and their accesses state the one that LLVM prefers.
; run: k 1 [24]
; expect: 0 [i32: 1 2 3 4 5 6]
; emit: sm_90
; check: .align 16 .b8 table
; check: .align 8 .b8 pair

@before_table = addrspace(1) global i32 0
@table = addrspace(1) global [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5]
@pair = addrspace(1) global { i32, i32 } { i32 5, i32 6 }

define ptx_kernel void @k(ptr addrspace(1) %out) {
  store volatile i32 0, ptr addrspace(1) @before_table
  %four = load <4 x i32>, ptr addrspace(1) @table, align 16
  store <4 x i32> %four, ptr addrspace(1) %out
  %two = load i64, ptr addrspace(1) @pair, align 8
  %rest = getelementptr i8, ptr addrspace(1) %out, i64 16
  store i64 %two, ptr addrspace(1) %rest
  ret void
}
