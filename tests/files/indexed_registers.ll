; A vector in VGPRs at an index that the wave shares, and at one that it does not.

; run: mixes 3 [i32: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24] i32:11
; run: keeps_its_own_index 5 [i32: 1 2 3 4 5 6 7 8] [20]
; expect: 1 [i32: 1 2 3 4 5]
; run: stays_in_bounds 2 [i32: 1 2 3 4 5 6 7 8] i32:9
; run: stays_in_bounds 2 [i32: 1 2 3 4 5 6 7 8] i32:2

; emit: gfx1100
; check: mixes:
; check: $(=v_movrels)
; not: $(=v_mov_b32|v_cndmask)
; check: $(=v_movreld)
; emit: gfx942
; check: mixes:
; check: s_set_gpr_idx_on
define amdgpu_kernel void @mixes(ptr addrspace(1) %rows, i32 %rounds) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr <8 x i32>, ptr addrspace(1) %rows, i32 %id
  %first = load <8 x i32>, ptr addrspace(1) %row, align 4
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %values = phi <8 x i32> [ %first, %entry ], [ %changed, %loop ]
  %from = and i32 %k, 7
  %triple = mul i32 %k, 3
  %to = and i32 %triple, 7
  %old = extractelement <8 x i32> %values, i32 %from
  %new = mul i32 %old, 7
  %changed = insertelement <8 x i32> %values, i32 %new, i32 %to
  %next = add i32 %k, 1
  %more = icmp ne i32 %next, %rounds
  br i1 %more, label %loop, label %done
done:
  store <8 x i32> %changed, ptr addrspace(1) %row, align 4
  ret void
}

define amdgpu_kernel void @keeps_its_own_index(ptr addrspace(1) %table, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %values = load volatile <8 x i32>, ptr addrspace(1) %table, align 4
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %k, 1
  %square = mul i32 %k, %k
  %bound = mul i32 %id, %id
  %more = icmp ult i32 %square, %bound
  br i1 %more, label %loop, label %done
done:
  %chosen = extractelement <8 x i32> %values, i32 %k
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %chosen, ptr addrspace(1) %at
  ret void
}

; emit: gfx1100
; check: stays_in_bounds:
; check: s_min_u32
; check: $(=v_movreld)
define amdgpu_kernel void @stays_in_bounds(ptr addrspace(1) %buffer, i32 %index) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %buffer, i32 %id
  %own = load i32, ptr addrspace(1) %at
  %one = insertelement <6 x i32> zeroinitializer, i32 %own, i32 2
  %changed = insertelement <6 x i32> %one, i32 40, i32 %index
  %sum = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %changed)
  %is_inside = icmp ult i32 %index, 6
  %result = select i1 %is_inside, i32 %sum, i32 %own
  store i32 %result, ptr addrspace(1) %at
  ret void
}

; run: swaps_wide_lanes 2 [i64: -1 2 3 4 5 0x600000007 11 12 13 14 15 -16] i32:5 i32:1
; emit: gfx1100
; check: swaps_wide_lanes:
; check: $(=v_movreld)
define amdgpu_kernel void @swaps_wide_lanes(ptr addrspace(1) %rows, i32 %from, i32 %to) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [6 x i64], ptr addrspace(1) %rows, i32 %id
  %values = load <6 x i64>, ptr addrspace(1) %row, align 8
  %moved = extractelement <6 x i64> %values, i32 %from
  %changed = insertelement <6 x i64> %values, i64 %moved, i32 %to
  store <6 x i64> %changed, ptr addrspace(1) %row, align 8
  ret void
}

; An index that can name two lanes takes one select.
; run: chooses_in_a_row 2 [i32: 10 11 12 13 14 15 16 17] [8]
; expect: 1 [i32: 15 16]
; emit: sm_90
; check: chooses_in_a_row(
; check: selp
; not: selp
; check: ret;
define amdgpu_kernel void @chooses_in_a_row(ptr addrspace(1) %buffer, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %values = load <8 x i32>, ptr addrspace(1) %buffer
  %column = and i32 %id, 1
  %index = add i32 %column, 5
  %chosen = extractelement <8 x i32> %values, i32 %index
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %chosen, ptr addrspace(1) %at
  ret void
}
