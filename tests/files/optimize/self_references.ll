; An object that holds its own address leaves memory, unless that address may be read back.
; random: 4
; print: sm_90 gfx1100

%Small = type { ptr, [2 x i32], ptr }

; check: @points_into_itself
; not: alloca
; check: ret i32
define i32 @points_into_itself(i32 %x, i32 %y) {
  %small = alloca %Small
  %other = alloca i32
  %buffer = getelementptr inbounds i8, ptr %small, i64 8
  %link = getelementptr inbounds i8, ptr %small, i64 16
  store ptr %buffer, ptr %small
  store ptr %other, ptr %link
  %data = load ptr, ptr %small
  store i32 %x, ptr %data
  store i32 %y, ptr %other
  %first = load i32, ptr %buffer
  %second = load i32, ptr %other
  %sum = add i32 %first, %second
  ret i32 %sum
}

; check: @is_read_at_a_variable_index
define i32 @is_read_at_a_variable_index(i32 %x, i1 %which) {
  %table = alloca { [2 x ptr], i32, i32 }
  %second = getelementptr inbounds i8, ptr %table, i64 8
  %a = getelementptr inbounds i8, ptr %table, i64 16
  %b = getelementptr inbounds i8, ptr %table, i64 20
  store ptr %a, ptr %table
  store ptr %b, ptr %second
  store i32 %x, ptr %a
  store i32 7, ptr %b
  %index = zext i1 %which to i64
  %at = getelementptr inbounds ptr, ptr %table, i64 %index
  %chosen = load ptr, ptr %at
  %found = load i32, ptr %chosen
  ret i32 %found
}

define internal i32 @follows_twice(ptr %p) noinline {
  %inner = load ptr, ptr %p
  %cell = load ptr, ptr %inner
  %x = load i32, ptr %cell
  ret i32 %x
}

define i32 @is_read_through_its_holder(i32 %x) {
  %outer = alloca ptr
  %inner = alloca ptr
  %cell = alloca i32
  store i32 %x, ptr %cell
  store ptr %cell, ptr %inner
  store ptr %inner, ptr %outer
  %found = call i32 @follows_twice(ptr %outer)
  ret i32 %found
}

define i32 @is_read_from_a_copy(i32 %x) {
  %small = alloca %Small
  %copy = alloca %Small
  %cell = alloca i32
  store i32 %x, ptr %cell
  %link = getelementptr inbounds i8, ptr %small, i64 16
  store ptr %link, ptr %small
  store ptr %cell, ptr %link
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %small, i64 8, i1 false)
  %found = call i32 @follows_twice(ptr %copy)
  ret i32 %found
}
