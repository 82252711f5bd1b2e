; Brightens an image: each thread adds a saturating step to 32 pixels and scales 3 half-precision weights.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @brighten(ptr noalias %pixels, ptr noalias %weights, i8 %step) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = getelementptr inbounds <32 x i8>, ptr %pixels, i32 %thread
  %old = load <32 x i8>, ptr %row, align 32
  %one = insertelement <32 x i8> poison, i8 %step, i32 0
  %steps = shufflevector <32 x i8> %one, <32 x i8> poison, <32 x i32> zeroinitializer
  %new = call <32 x i8> @llvm.uadd.sat.v32i8(<32 x i8> %old, <32 x i8> %steps)
  store <32 x i8> %new, ptr %row, align 32
  %slot = getelementptr inbounds <3 x half>, ptr %weights, i32 %thread
  %weight = load <3 x half>, ptr %slot, align 8
  %scaled = fmul <3 x half> %weight, splat (half 1.5)
  store <3 x half> %scaled, ptr %slot, align 8
  ret void
}
