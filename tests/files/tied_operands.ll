; Tied operands share a register only where no other reader needs the old value.
; cpus: sm_90
; random: 24

; The input is read again afterwards, and is also an operand of its own.
define i32 @read_again(i32 %x) {
  %a = xor i32 %x, 5
  %b = call i32 asm "add.u32 $0, $0, 1;", "=r,0"(i32 %a)
  %c = call i32 asm "add.u32 $0, $0, 3; mul.lo.u32 $0, $0, $2;", "=r,0,r"(i32 %b, i32 %b)
  %d = sub i32 %c, %a
  ret i32 %d
}

; One value is tied to two outputs, which then change places on every iteration.
define i32 @exchange(i32 %x, i8 %count) {
entry:
  %start = mul i32 %x, 3
  br label %loop
loop:
  %i = phi i8 [ %count, %entry ], [ %next, %loop ]
  %a = phi i32 [ %start, %entry ], [ %second, %loop ]
  %b = phi i32 [ %start, %entry ], [ %first, %loop ]
  %both = call {i32, i32} asm "add.u32 $0, $0, 7; xor.b32 $1, $1, $0;", "=r,=r,0,1"(i32 %a, i32 %b)
  %first = extractvalue {i32, i32} %both, 0
  %second = extractvalue {i32, i32} %both, 1
  %next = lshr i8 %i, 1
  %more = icmp ne i8 %next, 0
  br i1 %more, label %loop, label %done
done:
  %r = sub i32 %first, %second
  ret i32 %r
}

; The exit takes the old value, and the way back a constant or the new one.
define i32 @lagging(i32 %x, i8 %count) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %count, %entry ], [ %next, %reset ], [ %next, %again ]
  %a = phi i32 [ %x, %entry ], [ 9, %reset ], [ %b, %again ]
  %b = call i32 asm sideeffect "mad.lo.u32 $0, $0, 5, 1;", "=r,0"(i32 %a)
  %next = lshr i8 %i, 1
  %is_odd = trunc i8 %i to i1
  br i1 %is_odd, label %reset, label %again
reset:
  %big = icmp ugt i8 %next, 20
  br i1 %big, label %loop, label %done
again:
  %more = icmp ne i8 %next, 0
  br i1 %more, label %loop, label %done
done:
  %c = phi i32 [ %b, %reset ], [ %a, %again ]
  %d = call i32 asm "not.b32 $0, $0;", "=r,0"(i32 %c)
  ret i32 %d
}

; The way back overwrites the register that the exit still reads.
define i32 @restart(i32 %x, i8 %count) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %count, %entry ], [ %next, %loop ]
  %a = phi i32 [ 1, %entry ], [ %x, %loop ]
  %b = call i32 asm sideeffect "add.u32 $0, $0, 11;", "=r,0"(i32 %a)
  %next = lshr i8 %i, 2
  %more = icmp ne i8 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %b
}

; No text sees the register, so `r` does not cut the value to 32 bits.
define i64 @hidden(ptr %p, i64 %x) {
  %q = call ptr asm "", "=r,0"(ptr %p)
  %y = call i64 asm sideeffect "// opaque", "=r,0"(i64 %x)
  %z = load i64, ptr %q
  %r = add i64 %y, %z
  ret i64 %r
}
