; Scalar operations that are packed two at a time, and halves that are written in place.
; random: 8

define <4 x float> @crossed(<4 x float> %a, <4 x float> %b, float %k) {
  %a0 = extractelement <4 x float> %a, i32 0
  %a1 = extractelement <4 x float> %a, i32 1
  %b2 = extractelement <4 x float> %b, i32 2
  %b3 = extractelement <4 x float> %b, i32 3
  %p = fmul float %a1, %b2
  %minus = fneg float %p
  %r = call float @llvm.fma.f32(float %minus, float %k, float %a0)
  %q = fmul float %a0, %b3
  %less = fneg float %q
  %s = call float @llvm.fma.f32(float %less, float %k, float %a1)
  %t = fsub float %r, %b2
  %u = fsub float %s, %b2
  %v0 = insertelement <4 x float> poison, float %u, i32 0
  %v1 = insertelement <4 x float> %v0, float %t, i32 1
  %v2 = insertelement <4 x float> %v1, float %p, i32 2
  %v3 = insertelement <4 x float> %v2, float %s, i32 3
  ret <4 x float> %v3
}

define float @sums(<2 x float> %a, i32 %count) {
entry:
  %a0 = extractelement <2 x float> %a, i32 0
  %a1 = extractelement <2 x float> %a, i32 1
  %last = and i32 %count, 127
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ 1.0, %entry ], [ %y2, %loop ]
  %y = phi float [ 3.0, %entry ], [ %x2, %loop ]
  %x2 = fadd float %x, %a0
  %y2 = fadd float %y, %a1
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, %last
  br i1 %again, label %loop, label %done
done:
  %r = fsub float %x2, %y2
  ret float %r
}

define <2 x half> @selects(<2 x half> %a, <2 x half> %b, i1 %all) {
  %less = fcmp olt <2 x half> %a, %b
  %each = select <2 x i1> %less, <2 x half> %a, <2 x half> %b
  %e0 = extractelement <2 x half> %each, i32 0
  %e1 = extractelement <2 x half> %each, i32 1
  %s0 = select i1 %all, half %e0, half 0xH3C00
  %s1 = select i1 %all, half %e1, half 0xH3C00
  %low = insertelement <2 x half> poison, half %s1, i32 0
  %both = insertelement <2 x half> %low, half %s0, i32 1
  ret <2 x half> %both
}

define <2 x half> @rounded(half %h, float %x, float %y) {
  %wide = fpext half %h to float
  %difference = fsub float %x, %wide
  %first = fptrunc float %difference to half
  %negated = fneg float %y
  %second = fptrunc float %negated to half
  %low = insertelement <2 x half> poison, half %first, i32 0
  %both = insertelement <2 x half> %low, half %second, i32 1
  ret <2 x half> %both
}

define <2 x i16> @loaded(ptr addrspace(1) %p) {
  %far = getelementptr i16, ptr addrspace(1) %p, i32 5
  %first = load i16, ptr addrspace(1) %p
  %second = load i16, ptr addrspace(1) %far
  %low = insertelement <2 x i16> poison, i16 %first, i32 0
  %both = insertelement <2 x i16> %low, i16 %second, i32 1
  ret <2 x i16> %both
}

define <2 x i16> @loaded_before_a_store(ptr addrspace(1) %p, i16 %x) {
  %far = getelementptr i16, ptr addrspace(1) %p, i32 5
  %second = load i16, ptr addrspace(1) %far
  store i16 %x, ptr addrspace(1) %far
  %low = insertelement <2 x i16> poison, i16 %x, i32 0
  %both = insertelement <2 x i16> %low, i16 %second, i32 1
  ret <2 x i16> %both
}

declare float @llvm.fma.f32(float, float, float)
