; A loop's parameters that are still needed when their next values arrive.
; random: 8

define i32 @rotate_and_read_afterwards(i32 %x, i32 %y, i32 %n) {
entry:
  %count = and i32 %n, 7
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %y, %entry ], [ %a, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %going = phi i1 [ true, %entry ], [ %more, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %count
  br i1 %going, label %loop, label %exit
exit:
  %difference = sub i32 %a, %b
  %r = xor i32 %difference, %i
  ret i32 %r
}
