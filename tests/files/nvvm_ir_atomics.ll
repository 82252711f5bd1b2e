; NVVM IR's updates are relaxed and span the device, whatever they say.
; emit: sm_80
; check: atom.relaxed.gpu.add
define i32 @update(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 acq_rel
  ret i32 %old
}

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
