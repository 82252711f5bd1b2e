; These results lie just below the smallest normal bfloat and round up to it, so a mode that flushes may give zero.
; run: tiny 1 [i16: 0xbf7f 0x0080 0x8080] [4]

define ptx_kernel void @tiny(ptr addrspace(1) %in, ptr addrspace(1) %out) "denormal-fp-math-f32"="preserve-sign" {
  %all = load <3 x bfloat>, ptr addrspace(1) %in, align 2
  %almost_one = extractelement <3 x bfloat> %all, i32 0
  %least = extractelement <3 x bfloat> %all, i32 1
  %negative = extractelement <3 x bfloat> %all, i32 2
  %product = fmul bfloat %almost_one, %least
  %sum = call bfloat @llvm.fma.bf16(bfloat %negative, bfloat %negative, bfloat %negative)
  %second = getelementptr bfloat, ptr addrspace(1) %out, i32 1
  store bfloat %product, ptr addrspace(1) %out
  store bfloat %sum, ptr addrspace(1) %second
  ret void
}
