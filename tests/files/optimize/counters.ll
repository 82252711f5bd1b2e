; Counters without flags, or of another width than their bound. Each loop is unrolled, and its pointer steps.
; random: 16
; print: sm_90

; An unsigned counter below a bound cannot wrap.
; check: @below
; check: unroll: Never
; check: phi ptr
define i32 @below(ptr addrspace(1) %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %index = zext i32 %i to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add i32 %i, 1
  br label %test
done:
  ret i32 %sum
}

; Nor can one that meets it.
; check: @until
; check: unroll: Never
; check: phi ptr
define i32 @until(ptr addrspace(1) %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %more = icmp ne i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %index = zext i32 %i to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add i32 %i, 1
  br label %test
done:
  ret i32 %sum
}

; Rotation leaves a second phi for `i + 1`.
; check: @pairs
; check: unroll: Never
; check: phi ptr
define i32 @pairs(ptr addrspace(1) %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %odd = add i32 %i, 1
  %more = icmp ult i32 %odd, %n
  br i1 %more, label %body, label %done
body:
  %index = zext i32 %odd to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add i32 %i, 2
  br label %test
done:
  ret i32 %sum
}

; It fits a word only as an unsigned number.
; check: @wide_counter
; check: unroll: Never
; check: phi ptr
define i32 @wide_counter(ptr addrspace(1) %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %size = zext i32 %n to i64
  %more = icmp ult i64 %i, %size
  br i1 %more, label %body, label %done
body:
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %i
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add i64 %i, 1
  br label %test
done:
  ret i32 %sum
}

; The bound may be negative, or beyond every `int`.
; check: @wide_bound
; check: unroll: Never
; check: phi ptr
define i32 @wide_bound(ptr addrspace(1) %p, i64 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %wide = sext i32 %i to i64
  %more = icmp slt i64 %wide, %n
  br i1 %more, label %body, label %done
body:
  %index = sext i32 %i to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret i32 %sum
}

; `row + i - 1` may pass the sign bit, but not zero.
; check: @neighbours
; check: unroll: Never
; check: phi ptr
define i32 @neighbours(ptr addrspace(1) %p, i8 %first, i32 %n) {
entry:
  %row = zext i8 %first to i32
  br label %test
test:
  %i = phi i32 [ 1, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %total, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %own = add i32 %row, %i
  %before = add i32 %own, -1
  %index = zext i32 %before to i64
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %place
  %total = add i32 %sum, %x
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret i32 %sum
}
