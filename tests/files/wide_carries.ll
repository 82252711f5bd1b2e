; Carries pass from word to word, in sums, differences and products.
; run: carries 3 [i64: 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0x1 0x0 0x0 0x0 0x4164d8399f767c45 0x5bc8fbbcbde5c099 0xb0c11fdecb91ce37 0xd76d4330f1446bea 0xa6eb8c9ebd69fe29 0x87b0b125ec1d7da0 0xd7210dff076ce2ef 0xc6a5387777330bdb 0xffffffffffffffff 0x0 0x5 0x0 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff]
; expect: 0 [i64: 0x0 0x0 0xfffffffffffffffe 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0xffffffffffffffff 0xe85064d85ce07a6e 0xe379ace2aa033e39 0x9a794b9ae20c7e1c 0xd4184a96d1c842f8 0xca7a1d6002935d0d 0x40686f08145cb6aa 0x4c72b679bb0895d1 0xa1d886488ed56de0 0xfffffffffffffffe 0x0 0x0 0x1 0x1 0xffffffffffffffff 0xfffffffffffffffa 0xffffffffffffffff]
; emit: sm_90
; check: add.cc.s64
; nextln: addc.s64
; not: setp

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptx_kernel void @carries(ptr %numbers) {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = getelementptr [8 x i64], ptr %numbers, i32 %lane
  %middle = getelementptr i64, ptr %first, i32 2
  %second = getelementptr i64, ptr %first, i32 4
  %x = load i256, ptr %first, align 8
  %y = load i256, ptr %second, align 8
  %x.low = trunc i256 %x to i128
  %y.low = trunc i256 %y to i128
  %sum = add i128 %x.low, %y.low
  %difference = sub i128 %x.low, %y.low
  %product = mul i256 %x, %y
  store i128 %sum, ptr %first, align 8
  store i128 %difference, ptr %middle, align 8
  store i256 %product, ptr %second, align 8
  ret void
}
