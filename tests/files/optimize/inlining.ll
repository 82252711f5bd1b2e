@question = private constant [12 x i8] c"__CUDA_ARCH\00"
declare i32 @__nvvm_reflect(ptr)
declare i32 @for_old_processors()

; print: sm_70
; check: @asks_the_processor
; check: @for_old_processors
; print: sm_90
; check: @asks_the_processor
; check: ret i32 900
define i32 @asks_the_processor() {
  %arch = call i32 @__nvvm_reflect(ptr @question)
  %is_new = icmp uge i32 %arch, 800
  br i1 %is_new, label %new, label %old
new:
  ret i32 %arch
old:
  %x = call i32 @for_old_processors()
  ret i32 %x
}

define internal float @keeps_subnormals(float %x) "denormal-fp-math-f32"="ieee,ieee" {
  %square = fmul float %x, %x
  ret float %square
}

; A callee's arithmetic must not take on its caller's mode.
; check: @flushes_subnormals
; check: call float @keeps_subnormals
define float @flushes_subnormals(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %square = call float @keeps_subnormals(float %x)
  ret float %square
}

define internal i32 @triples(i32 %x) {
  %product = mul i32 %x, 3
  ret i32 %product
}

; Promotion alone makes this call direct.
; check: @calls_through_a_variable
; check: mul i32
define ptx_kernel void @calls_through_a_variable(ptr addrspace(1) %out, i32 %x) {
  %variable = alloca ptr
  store ptr @triples, ptr %variable
  %callee = load ptr, ptr %variable
  %result = call i32 %callee(i32 %x)
  store i32 %result, ptr addrspace(1) %out
  ret void
}

declare void @print(i32)

define void @reports(i32 %x) {
  call void @print(i32 %x)
  ret void
}

define void @stops() {
  call void @llvm.trap()
  unreachable
}

; A failed check gains nothing from a copy of its report, but a caller without calls needs no stack.
; print: sm_90
; check: @fails_a_check
; check: call void @print
; check: call void @reports
; nextln: @llvm.trap
define void @fails_a_check(i32 %x) {
  call void @reports(i32 0)
  %is_bad = icmp eq i32 %x, 7
  br i1 %is_bad, label %fail, label %pass
fail:
  call void @reports(i32 %x)
  call void @stops()
  unreachable
pass:
  ret void
}
