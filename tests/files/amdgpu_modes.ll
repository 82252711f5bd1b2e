; What the hardware's modes and its whole-wave instructions must not disturb.
; cpus: gfx1030 gfx1100 gfx90a gfx942
; run: keeps_waiting_lanes 32 [128] i32:5
; run: calls_across_modes 1 [12] f32:1e-43
; run: ignores_signalling_nans 1 [24] i64:0x7ff400007d007d01
; run: widens_short_pointer 1 [8] i32:48
; run: subtracts_remotely 4 [i64: 5 -3]

target triple = "amdgcn-amd-amdhsa"

; Lane 9 waits at the join with its own value, while the others write to lane 9.
define amdgpu_kernel void @keeps_waiting_lanes(ptr addrspace(1) %out, i32 %seed) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = mul i32 %lane, %seed
  %few = icmp ult i32 %lane, 4
  br i1 %few, label %write, label %join
write:
  %changed = call i32 @llvm.amdgcn.writelane.i32(i32 %seed, i32 9, i32 %own)
  br label %join
join:
  %kept = phi i32 [ %own, %entry ], [ %changed, %write ]
  %cell = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %kept, ptr addrspace(1) %cell
  ret void
}

define internal float @flushing_third(float %x) noinline "denormal-fp-math-f32"="preserve-sign" {
  %third = fdiv float %x, 3.0
  ret float %third
}

; The subnormal product needs the kernel's mode to be back after the call.
define amdgpu_kernel void @calls_across_modes(ptr addrspace(1) %out, float %tiny) {
  %third = call float @flushing_third(float 6.0)
  %product = fmul float %tiny, %third
  store float %product, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @ignores_signalling_nans(ptr addrspace(1) %out, i64 %bits) {
  %double = bitcast i64 %bits to double
  %least = call double @llvm.minnum.f64(double %double, double 1.5)
  store double %least, ptr addrspace(1) %out
  %low = trunc i64 %bits to i32
  %pair = bitcast i32 %low to <2 x half>
  %most = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %pair, <2 x half> <half 1.0, half 3.0>)
  %second = getelementptr i64, ptr addrspace(1) %out, i32 1
  store <2 x half> %most, ptr addrspace(1) %second
  %signalling = or i32 %low, 2139095040
  %single = bitcast i32 %signalling to float
  %floor = call float @llvm.maxnum.f32(float %single, float 0.25)
  %clamped = call float @llvm.minnum.f32(float %floor, float 8.0)
  %third = getelementptr i64, ptr addrspace(1) %out, i32 2
  store float %clamped, ptr addrspace(1) %third
  ret void
}

define amdgpu_kernel void @widens_short_pointer(ptr addrspace(1) %out, i32 %low) "amdgpu-32bit-address-high-bits"="4660" {
  %short = inttoptr i32 %low to ptr addrspace(6)
  %long = addrspacecast ptr addrspace(6) %short to ptr addrspace(4)
  store ptr addrspace(4) %long, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @subtracts_remotely(ptr addrspace(1) %cells) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %lane to i64
  %first = atomicrmw sub ptr addrspace(1) %cells, i64 %wide monotonic
  %second = getelementptr i64, ptr addrspace(1) %cells, i32 1
  %other = atomicrmw sub ptr addrspace(1) %second, i32 7 monotonic
  ret void
}
