; A lane that is poison leaves the lanes packed beside it alone.
; run: divide 1 [i32: 0x0183c385 0x00608182] [4]

define ptx_kernel void @divide(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load <4 x i7>, ptr addrspace(1) %in
  %second = getelementptr i32, ptr addrspace(1) %in, i32 1
  %y = load <4 x i7>, ptr addrspace(1) %second
  %quotient = udiv exact <4 x i7> %x, %y
  store <4 x i7> %quotient, ptr addrspace(1) %out
  ret void
}
