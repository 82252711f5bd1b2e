; An address that is computed as an integer keeps its pointer's memory, unless another address went into it.
; run: strided 2 [i32: 1 2 3 4] i64:8
; expect: 0 [i32: 7 2 7 4]
; print: sm_90
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global i32 undef

; check: @strided
; not: inttoptr
; check: store i32 7, ptr addrspace(1)
define ptx_kernel void @strided(ptr %data, i64 %stride) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = sext i32 %thread to i64
  %offset = mul i64 %index, %stride
  %start = ptrtoint ptr %data to i64
  %address = add i64 %start, %offset
  %place = inttoptr i64 %address to ptr
  store i32 7, ptr %place
  ret void
}

; check: @rebased
; check: inttoptr
; check: load i32, ptr addrspace(3) @tile
define ptx_kernel void @rebased(ptr %data) {
  store i32 1, ptr addrspace(3) @tile
  %generic = addrspacecast ptr addrspace(3) @tile to ptr
  %start = ptrtoint ptr %data to i64
  %end = ptrtoint ptr %generic to i64
  %bytes = sub i64 %end, %start
  %words = ashr i64 %bytes, 2
  %offset = shl i64 %words, 2
  %address = add i64 %start, %offset
  %place = inttoptr i64 %address to ptr
  store i32 9, ptr %place
  %stored = load i32, ptr addrspace(3) @tile
  store i32 %stored, ptr %data
  ret void
}
