; Bounds checks go where the loop's own test implies them, and stay where a sum may wrap.
; run: stencil 1 [i32: 1 2 3 4] i32:4
; expect: 0 [i32: 1 4 8 4]
; run: backwards 1 [i32: 1 2 3 4] i32:3
; expect: 0 [i32: 0 1 2 4]
; run: wraps 1 [i32: 1 2] i32:0
; expect: 0 [i32: -1 2]
; run: poison_bound 1 [i32: 5 2] i32:2
; expect: 0 [i32: -1 2]
; run: unwrapped 1 [i32: 1 2] i32:1
; expect: 0 [i32: 2 2]
; print: sm_80
; check: @stencil
; not: store i32 -1
; check: @wraps
; check: store i32 -1
; check: @unwrapped
; not: select

define ptx_kernel void @stencil(ptr %a, i32 %n) {
entry:
  %last = add i32 %n, -1
  %is_empty = icmp eq i32 %n, 0
  br i1 %is_empty, label %done, label %head
head:
  %i = phi i32 [1, %entry], [%next, %body]
  %goes_on = icmp ult i32 %i, %last
  br i1 %goes_on, label %check, label %done
check:
  %next = add nuw i32 %i, 1
  %is_inside = icmp ult i32 %next, %n
  br i1 %is_inside, label %body, label %panic
body:
  %here = getelementptr i32, ptr %a, i32 %i
  %before = getelementptr i32, ptr %here, i32 -1
  %after = getelementptr i32, ptr %here, i32 1
  %x = load i32, ptr %before
  %y = load i32, ptr %after
  %sum = add i32 %x, %y
  store i32 %sum, ptr %here
  br label %head
panic:
  store i32 -1, ptr %a
  br label %done
done:
  ret void
}

define ptx_kernel void @backwards(ptr %a, i32 %n) {
entry:
  br label %head
head:
  %end = phi i32 [%n, %entry], [%i, %body]
  %goes_on = icmp ne i32 %end, 0
  br i1 %goes_on, label %check, label %done
check:
  %i = add i32 %end, -1
  %is_inside = icmp ult i32 %i, %n
  br i1 %is_inside, label %body, label %panic
body:
  %here = getelementptr i32, ptr %a, i32 %i
  store i32 %i, ptr %here
  br label %head
panic:
  store i32 -1, ptr %a
  br label %done
done:
  ret void
}

define ptx_kernel void @wraps(ptr %a, i32 %n) {
entry:
  %i = load i32, ptr %a
  %last = add i32 %n, -1
  %is_early = icmp ult i32 %i, %last
  br i1 %is_early, label %check, label %done
check:
  %is_inside = icmp ult i32 %i, %n
  br i1 %is_inside, label %done, label %panic
panic:
  store i32 -1, ptr %a
  br label %done
done:
  ret void
}

; The bound is poison, which does no harm where the loop is left before its test.
define ptx_kernel void @poison_bound(ptr %a, i32 %n) {
entry:
  %last = add nuw i32 %n, -2
  %is_short = icmp slt i32 %n, 2
  br i1 %is_short, label %done, label %head
head:
  %i = phi i32 [5, %entry], [%next, %latch]
  %is_inside = icmp ult i32 %i, %n
  br i1 %is_inside, label %body, label %panic
body:
  %wanted = load volatile i32, ptr %a
  %is_found = icmp eq i32 %i, %wanted
  br i1 %is_found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  %goes_on = icmp ult i32 %next, %last
  br i1 %goes_on, label %head, label %done
panic:
  store i32 -1, ptr %a
  br label %done
done:
  ret void
}

; `if let Some(x) = a.get(i)`
define ptx_kernel void @unwrapped(ptr %a, i32 %i) {
entry:
  %is_inside = icmp ult i32 %i, 2
  %element = getelementptr i32, ptr %a, i32 %i
  %option = select i1 %is_inside, ptr %element, ptr null
  br i1 %is_inside, label %some, label %done
some:
  %x = load i32, ptr %option
  store i32 %x, ptr %a
  br label %done
done:
  ret void
}
