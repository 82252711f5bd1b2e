; Vectors, both results of `sincos`, and the `afn` forms that no processor has an instruction for.
; random: 12

define <2 x float> @both(float %angle) {
  %pair = call {float, float} @llvm.sincos.f32(float %angle)
  %sine = extractvalue {float, float} %pair, 0
  %cosine = extractvalue {float, float} %pair, 1
  %first = insertelement <2 x float> poison, float %sine, i32 0
  %second = insertelement <2 x float> %first, float %cosine, i32 1
  ret <2 x float> %second
}

define <3 x half> @halves(<3 x half> %x) {
  %y = call <3 x half> @llvm.exp2.v3f16(<3 x half> %x)
  ret <3 x half> %y
}

define <2 x float> @powers(<2 x float> %x, <2 x float> %y) {
  %z = call <2 x float> @llvm.pow.v2f32(<2 x float> %x, <2 x float> %y)
  ret <2 x float> %z
}

define float @rough_power(float %x, i8 %n) {
  %y = sitofp i8 %n to float
  %z = call afn float @llvm.pow.f32(float %x, float %y)
  ret float %z
}

define float @rough_tangent(i8 %n) {
  %x = sitofp i8 %n to float
  %y = call afn float @llvm.tan.f32(float %x)
  ret float %y
}

define float @rough_hyperbolic_tangent(float %x) {
  %y = call afn float @llvm.tanh.f32(float %x)
  ret float %y
}
