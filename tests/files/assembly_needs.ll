; Inline assembly gets the PTX version that it needs, and a copy of a float that it stores a part of.
; emit: sm_90a
; check: .version 8.3
; check: byte_by_assembly
; check: add.rn.f16 	$(half=%rs\d+),
; check: mov.b16 	$(halfcopy=%rs\d+), $half;
; check: st.global.b8 [$(other=%rd\d+)], $halfcopy;
target triple = "nvptx64-nvidia-cuda"

define void @byte_by_assembly(ptr addrspace(1) %out, half %x) {
  %sum = fadd half %x, %x
  %bits = bitcast half %sum to i16
  call void asm sideeffect "st.global.b8 [$0], $1;", "l,h"(ptr addrspace(1) %out, i16 %bits)
  call void asm sideeffect "fence.proxy.tensormap::generic.acquire.gpu [$0], 128;", "l"(ptr addrspace(1) %out)
  ret void
}
