; A switch that only chooses values takes no branch.
; random: 16
; print: sm_80 gfx1100

; check: @fields
; not: br i1
; check: lshr i32 6455,
define i32 @fields(i32 %x) {
entry:
  %result = alloca i32
  switch i32 %x, label %other [i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d]
a:
  store i32 7, ptr %result
  br label %done
b:
  store i32 3, ptr %result
  br label %done
c:
  store i32 9, ptr %result
  br label %done
d:
  store i32 1, ptr %result
  br label %done
other:
  store i32 0, ptr %result
  br label %done
done:
  %r = load i32, ptr %result
  ret i32 %r
}

; Powers of two lie on a line, as bits.
; check: @scales
; not: br i1
; not: select
; check: ret float
define float @scales(i8 %byte) {
entry:
  %x = urem i8 %byte, 6
  switch i8 %x, label %never [i8 0, label %a  i8 1, label %b  i8 2, label %c  i8 3, label %d  i8 4, label %e  i8 5, label %done]
a:
  br label %done
b:
  br label %done
c:
  br label %done
d:
  br label %done
e:
  br label %done
never:
  unreachable
done:
  %r = phi float [0.5, %a], [1.0, %b], [2.0, %c], [4.0, %d], [8.0, %e], [16.0, %entry]
  ret float %r
}

; check: @sparse
; not: br i1
; check: ret i32
define i32 @sparse(i32 %x, i32 %p, i32 %q) {
entry:
  switch i32 %x, label %done [i32 -70, label %a  i32 5, label %b  i32 900, label %c  i32 901, label %c  i32 4000, label %a]
a:
  br label %done
b:
  br label %done
c:
  br label %done
done:
  %r = phi i32 [%p, %a], [%q, %b], [3, %c], [%x, %entry]
  ret i32 %r
}

; The default does not lie on the line.
; check: @tens
; not: br i1
; check: mul i32
; check: ret i32
define i32 @tens(i32 %x) {
entry:
  switch i32 %x, label %done [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d]
a:
  br label %done
b:
  br label %done
c:
  br label %done
d:
  br label %done
done:
  %r = phi i32 [10, %a], [20, %b], [30, %c], [40, %d], [%x, %entry]
  ret i32 %r
}

; check: @one_case_works
; check: br i1
; not: br i1
; check: ret i32
define i32 @one_case_works(i32 %x, ptr %p) {
entry:
  switch i32 %x, label %done [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d]
a:
  br label %done
b:
  store volatile i32 1, ptr %p
  br label %done
c:
  br label %done
d:
  br label %done
done:
  %r = phi i32 [4, %a], [9, %b], [3, %c], [8, %d], [0, %entry]
  ret i32 %r
}
