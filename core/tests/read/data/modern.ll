; Every instruction and kind of constant, as LLVM 22 spells them. modern.bc is `llvm-as modern.ll`.
source_filename = "modern.c"
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-i64:64-A5"
target triple = "amdgcn-amd-amdhsa"
module asm "; first line"

%pair = type { i8, %inner }
%inner = type <{ i16, double }>

@text = private addrspace(4) constant [4 x i8] c"a\22b\00", align 2
@table = weak_odr protected addrspace(1) global [3 x i16] [i16 1, i16 -2, i16 3], section "tables"
@tile = internal addrspace(3) global [8 x float] undef, !absolute_symbol !{i32 64, i32 65}
@dynamic = external addrspace(3) global [0 x i8]
@mixed = addrspace(1) externally_initialized global %pair { i8 7, %inner <{ i16 0, double -1.5 }> }
@wide = addrspace(1) global [2 x i128] [i128 -2, i128 18446744073709551616]
@second = addrspace(1) global ptr addrspacecast (ptr addrspace(1) getelementptr (i16, ptr addrspace(1) @table, i64 1) to ptr)
@distance = addrspace(1) global i64 sub (i64 ptrtoint (ptr @helper to i64), i64 ptrtoint (ptr @kernel to i64))
@other_name = alias float (ptr addrspace(5), i8), ptr @helper
@used_name = weak alias float (ptr addrspace(5), i8), ptr @helper
@unused_name = weak alias float (ptr addrspace(5), i8), ptr @helper
@user = global ptr @used_name
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr)], section "llvm.metadata"

define internal float @helper(ptr addrspace(5) byval(%pair) align 8 %pair, i8 signext %small) noinline memory(read) {
  %field = getelementptr inbounds nuw %pair, ptr addrspace(5) %pair, i32 0, i32 1, i32 1
  %number = load double, ptr addrspace(5) %field, align 1, !invariant.load !{}
  %narrow = fptrunc nnan double %number to float
  %quotient = fdiv arcp float %narrow, 3.0, !fpmath !{float 2.5}
  ret float %quotient
}

declare i32 @print(ptr, ...)

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias dereferenceable(64) %out, i32 range(i32 0, 9) %count) #0 !dbg !4 !reqd_work_group_size !{i32 64, i32 1, i32 1} {
entry:
  %slot = alloca %pair, i32 2, align 16, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %slot)
  call void @llvm.memset.p5.i32(ptr addrspace(5) align 16 %slot, i8 0, i32 11, i1 false)
  %thread = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !5
  %likely = call i32 @llvm.expect.i32(i32 %thread, i32 0), !dbg !5
  br label %loop
done:
  %float = call fast float @other_name(ptr addrspace(5) byval(%pair) align 8 %slot, i8 signext -1), !dbg !7
  %negated = fneg nsz float %float
  %is_less = fcmp ult float %negated, 0x7FF4000000000000
  %chosen = select i1 %is_less, <2 x half> splat (half 0xH3C00), <2 x half> <half 1.5, half poison>
  %shuffled = shufflevector <2 x half> %chosen, <2 x half> zeroinitializer, <3 x i32> <i32 3, i32 poison, i32 0>
  %lane = extractelement <3 x half> %shuffled, i32 %next
  %filled = insertelement <3 x half> %shuffled, half %lane, i64 1
  store volatile <3 x half> %filled, ptr addrspace(1) %out, align 2, !nontemporal !{i32 1}
  %old = atomicrmw usub_sat ptr addrspace(1) %out, i32 %next syncscope("agent") acq_rel, align 8, !amdgpu.no.remote.memory !{}
  %outcome = cmpxchg weak ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %old, i32 1 release acquire, !noalias.addrspace !{i32 5, i32 6}
  %seen = extractvalue { i32, i1 } %outcome, 0
  %changed = insertvalue { i32, i1 } %outcome, i1 true, 1
  fence syncscope("workgroup-one-as") seq_cst
  %atomic = load atomic i64, ptr addrspace(1) %out syncscope("singlethread") monotonic, align 8
  store atomic i64 %atomic, ptr addrspace(1) %out unordered, align 8
  %frozen = freeze i32 %seen
  %extended = zext nneg i32 %frozen to i70
  %printed = call i32 (ptr, ...) @print(ptr null, i70 %extended, bfloat 0xR3F80)
  %moved = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %printed)
  %register = call i64 @llvm.read_register.i64(metadata !{!"exec"})
  switch i32 %moved, label %exit [ i32 -1, label %never i32 5, label %exit ]
loop:
  %index = phi i32 [ %likely, %entry ], [ %next, %loop ]
  %pointer = phi ptr addrspace(3) [ getelementptr (i8, ptr addrspace(3) @tile, i32 4), %entry ], [ %pointer, %loop ]
  %halved = lshr exact i32 %index, 1
  %odd = or disjoint i32 %halved, 1
  %next = add nuw nsw i32 %odd, %index
  %again = icmp samesign slt i32 %next, %count
  br i1 %again, label %loop, label %done, !llvm.loop !8
never:
  unreachable
exit:
  ret void
}

declare i64 @llvm.read_register.i64(metadata)

attributes #0 = { convergent nounwind "amdgpu-flat-work-group-size"="1,64" "amdgpu-no-queue-ptr" }

!llvm.module.flags = !{!0, !1}
!llvm.dbg.cu = !{!2}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!2 = distinct !DICompileUnit(language: DW_LANG_C, file: !3, emissionKind: LineTablesOnly)
!3 = !DIFile(filename: "modern.c", directory: "/source")
!4 = distinct !DISubprogram(name: "kernel", file: !3, line: 1, type: !DISubroutineType(types: !{}), unit: !2, spFlags: DISPFlagDefinition)
!5 = !DILocation(line: 2, column: 3, scope: !4)
!6 = !DILexicalBlockFile(scope: !4, file: !DIFile(filename: "/include/header.h", directory: "/source"), discriminator: 0)
!7 = !DILocation(line: 40, scope: !6)
!8 = distinct !{!8, !{!"llvm.loop.unroll.disable"}}
