; A flat instruction holds an offset only if its base points into memory too, since the base alone picks the aperture.
; cpus: gfx1030 gfx1100 gfx1201 gfx942
; run: launch 1 [16] i64:-1
; expect: 0 [i32: 7 7 7 7]

target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [4 x i32] poison, align 16

; emit: gfx1100
; check: fields:
; not: v_add_co
; check: flat_load_b64 $(=.*) offset:68
; not: v_add_co
; check: flat_store_b32 $(=.*) offset:172
define void @fields(ptr %p) {
  %a = getelementptr inbounds i8, ptr %p, i64 68
  %b = getelementptr inbounds i8, ptr %p, i64 72
  %y = load i32, ptr %b
  %x = load i32, ptr %a
  %z = add i32 %x, %y
  %c = getelementptr inbounds i8, ptr %p, i64 172
  store i32 %z, ptr %c
  ret void
}

; check: after_its_base:
; not: v_add_co
; check: flat_store_b32 $(=.*) offset:64
define void @after_its_base(ptr %p) {
  %x = load i32, ptr %p
  %q = getelementptr i8, ptr %p, i64 64
  store i32 %x, ptr %q
  ret void
}

; Each of these has a partial sum below the first byte of LDS.
define void @step_down(ptr %p, i64 %down) noinline {
  %q = getelementptr inbounds [1 x i32], ptr %p, i64 1, i64 %down
  store i32 7, ptr %q
  ret void
}

define void @two_steps(ptr %p, i64 %down) noinline {
  %q = getelementptr i32, ptr %p, i64 %down
  %r = getelementptr i32, ptr %q, i64 2
  store i32 7, ptr %r
  ret void
}

define void @as_a_number(ptr %p, i64 %down) noinline {
  %start = ptrtoint ptr %p to i64
  %below = add i64 %start, %down
  %inside = add nuw i64 %below, 9
  %q = inttoptr i64 %inside to ptr
  store <2 x i32> splat (i32 7), ptr %q, align 4
  ret void
}

define amdgpu_kernel void @launch(ptr addrspace(1) %out, i64 %down) {
  %p = addrspacecast ptr addrspace(3) @tile to ptr
  call void @step_down(ptr %p, i64 %down)
  call void @two_steps(ptr %p, i64 %down)
  call void @as_a_number(ptr %p, i64 %down)
  %all = load <4 x i32>, ptr addrspace(3) @tile
  store <4 x i32> %all, ptr addrspace(1) %out
  ret void
}

; So does a scratch instruction, whose base must not be negative.
; emit: gfx1100
; check: field_in_scratch:
; not: v_add
; check: scratch_load_b32 $(=.*) offset:12
define i32 @field_in_scratch(ptr addrspace(5) %p) {
  %field = getelementptr inbounds i8, ptr addrspace(5) %p, i32 12
  %x = load i32, ptr addrspace(5) %field
  ret i32 %x
}
