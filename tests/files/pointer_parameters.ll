; Plain functions with every kind of pointer, and with a callee that the module only declares.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; random: 2

target triple = "amdgcn-amd-amdhsa"

declare i24 @elsewhere(i24)

define i24 @shared(ptr addrspace(3) %pointer) {
  %value = load i24, ptr addrspace(3) %pointer
  %result = call i24 @elsewhere(i24 %value)
  ret i24 %result
}

define void @private(ptr addrspace(5) sret({ i64, i8 }) %result, ptr addrspace(5) byval({ i64, i8 }) %source) {
  %value = load { i64, i8 }, ptr addrspace(5) %source
  store { i64, i8 } %value, ptr addrspace(5) %result
  ret void
}

define <2 x i32> @resource(ptr addrspace(8) inreg %buffer, i8 %index) {
  %wide = zext i8 %index to i32
  %offset = shl i32 %wide, 5
  %value = call <2 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  ret <2 x i32> %value
}
