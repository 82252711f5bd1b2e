; The interpreter and the compiler give libdevice the same answers.
; cpus: sm_52
; random: 1
; cpus: sm_90
; random: 1

@architecture = private constant [12 x i8] c"__CUDA_ARCH\00"
@flushing = private constant [11 x i8] c"__CUDA_FTZ\00"

declare i32 @__nvvm_reflect(ptr)

define i32 @answers() {
  %architecture = call i32 @__nvvm_reflect(ptr @architecture)
  %flushing = call i32 @__nvvm_reflect(ptr @flushing)
  %both = add i32 %architecture, %flushing
  ret i32 %both
}
