; print: gfx1100

; check: @reuses_a_convergent_call_only_within_its_block
; check: readfirstlane
; not: readfirstlane
; check: br i1
; check: readfirstlane
define i32 @reuses_a_convergent_call_only_within_its_block(i32 %x, i1 %is_chosen) {
entry:
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %again = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %sum = add i32 %first, %again
  br i1 %is_chosen, label %then, label %join
then:
  %among_chosen = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  br label %join
join:
  %result = phi i32 [ %sum, %entry ], [ %among_chosen, %then ]
  ret i32 %result
}
