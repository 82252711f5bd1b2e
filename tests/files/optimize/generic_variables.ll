; A variable of the generic space, as rustc declares its statics, is accessed as global memory.
; run: substitute 4 [i32: 3 2 1 0]
; expect: 0 [i32: 83 59 57 51]
; emit: sm_90
; check: ld.global.nc
; not: ld.b32
; not: st.b32
; check: ret

target triple = "nvptx64-nvidia-cuda"

@table = internal constant [4 x i32] [i32 1, i32 7, i32 9, i32 33]
@last = global [4 x i32] zeroinitializer

define ptx_kernel void @substitute(ptr %cells) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cell = getelementptr inbounds i32, ptr %cells, i32 %thread
  %index = load i32, ptr %cell
  %entry.of.table = getelementptr inbounds i32, ptr @table, i32 %index
  %first = load i32, ptr %entry.of.table
  br label %walk
walk:
  %position = phi ptr [ @table, %entry ], [ %next, %walk ]
  %sum = phi i32 [ %first, %entry ], [ %more, %walk ]
  %term = load i32, ptr %position
  %more = add i32 %sum, %term
  %next = getelementptr inbounds i32, ptr %position, i32 1
  %is.end = icmp eq ptr %next, getelementptr (i32, ptr @table, i32 4)
  br i1 %is.end, label %done, label %walk, !llvm.loop !0
done:
  %slot = getelementptr inbounds i32, ptr @last, i32 %thread
  store i32 %more, ptr %slot
  store i32 %more, ptr %cell
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
