; Inline PTX that is one arithmetic instruction is numbered and hoisted.
; cpus: sm_90
; print: sm_90
target triple = "nvptx64-nvidia-cuda"

; check: @hoists_and_shares
; check: rcp.approx
; not: rcp.approx
; check: phi
; not: rcp.approx
; check: ret void
define void @hoists_and_shares(ptr %out, float %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %first = call float asm "{ rcp.approx.ftz.f32 $0,$1; }", "=f,f"(float %x) convergent
  store volatile float %first, ptr %out
  %second = call float asm "{ rcp.approx.ftz.f32 $0,$1; }", "=f,f"(float %x) convergent
  store volatile float %second, ptr %out
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; check: @leaves_the_rest
; check: phi
; check: mov.u32 $$0, %clock
; check: add.cc
; check: outer
; check: activemask
; check: mul.lo
define void @leaves_the_rest(ptr %out, i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %clock = call i32 asm "mov.u32 $0, %clock;", "=r"()
  store volatile i32 %clock, ptr %out
  %carries = call i32 asm "add.cc.u32 $0, $1, 1;", "=r,r"(i32 %x)
  store volatile i32 %carries, ptr %out
  %named = call i32 asm "mov.u32 $0, outer;", "=r"()
  store volatile i32 %named, ptr %out
  %two = call i32 asm "neg.s32 $0, $1; activemask.b32 $0;", "=r,r"(i32 %x)
  store volatile i32 %two, ptr %out
  %marked = call i32 asm sideeffect "mul.lo.u32 $0, $1, 3;", "=r,r"(i32 %x)
  store volatile i32 %marked, ptr %out
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
