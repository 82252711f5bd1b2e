; Objects of every word size and an empty one, passed by value between scalars. The callee may change its copy.
; run: kernel 2 [i8: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16] [8]
; expect: 0 [i8: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]
; expect: 1 [i32: 41 42]

define i32 @sum(i32 %first, ptr byval([3 x i8]) align 1 %bytes, ptr byval({}) %nothing, ptr byval([3 x i16]) align 2 %halves,
                ptr byval([2 x i64]) align 16 %longs, i32 %last) noinline {
  %third = getelementptr i8, ptr %bytes, i32 2
  %a = load i8, ptr %third
  store volatile i8 0, ptr %third
  %sixth = getelementptr i8, ptr %halves, i32 5
  %b = load i8, ptr %sixth
  %thirteenth = getelementptr i8, ptr %longs, i32 12
  %c = load i8, ptr %thirteenth
  %ab = add i8 %a, %b
  %abc = add i8 %ab, %c
  %wide = zext i8 %abc to i32
  %scalars = add i32 %first, %last
  %sum = add i32 %wide, %scalars
  ret i32 %sum
}

define ptx_kernel void @kernel(ptr %in, ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %sum = call i32 @sum(i32 %thread, ptr byval([3 x i8]) align 1 %in, ptr byval({}) %in, ptr byval([3 x i16]) align 2 %in,
                       ptr byval([2 x i64]) align 16 %in, i32 19)
  %slot = getelementptr i32, ptr %out, i32 %thread
  store i32 %sum, ptr %slot
  ret void
}
