; A linked libdevice leaves its version behind, which does not make the module NVVM IR.
; emit: sm_80
; check: atom.acq_rel.sys.add
define i32 @update(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 acq_rel
  ret i32 %old
}

!nvvmir.version = !{!0}
!llvm.ident = !{!1}
!0 = !{i32 2, i32 0}
!1 = !{!"clang version 3.8.0 (tags/RELEASE_380/final)"}
