; An argument outside its range is poison, so the code need not agree with the IR on it.
; random: 4
define i1 @is_small(i32 range(i32 0, 16) %x) {
  %r = icmp ult i32 %x, 16
  ret i1 %r
}
