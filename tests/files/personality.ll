; A function keeps its personality when an optimiser has removed its last landing pad.
; run: stores 1 [4]
; expect: 0 [i32: 7]

define ptx_kernel void @stores(ptr %out) personality ptr @rust_eh_personality {
  %seven = call i32 @seven()
  store i32 %seven, ptr %out
  ret void
}

define internal i32 @seven() personality ptr null {
  ret i32 7
}

declare i32 @rust_eh_personality(...)
