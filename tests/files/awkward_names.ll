; A kernel runs under its IR name, and no name that the compiler makes up hides a symbol.
; run: my.kernel 1 [i32: 0]
; expect: 0 [i32: 127]

@my_$_kernel = addrspace(1) global i32 1
@sum_param_0 = addrspace(1) global i32 2
@param0 = addrspace(1) global i32 4
@func_retval0 = addrspace(1) global i32 8
@__local_depot = addrspace(1) global i32 16
@"sum_param_0$0" = addrspace(1) global i32 32
@inlined_at = addrspace(1) global i32 64

define i32 @retval0(ptr addrspace(1) %from, i32 %total) noinline {
  %own = load i32, ptr addrspace(1) %from
  %more = add i32 %own, %total
  ret i32 %more
}

define i32 @sum(i32 %start) noinline {
  %slot = alloca i32
  store volatile i32 %start, ptr %slot
  %a = call i32 @retval0(ptr addrspace(1) @my_$_kernel, i32 %start)
  %b = call i32 @retval0(ptr addrspace(1) @sum_param_0, i32 %a)
  %c = call i32 @retval0(ptr addrspace(1) @param0, i32 %b)
  %d = call i32 @retval0(ptr addrspace(1) @func_retval0, i32 %c)
  %e = call i32 @retval0(ptr addrspace(1) @__local_depot, i32 %d)
  %f = call i32 @retval0(ptr addrspace(1) @"sum_param_0$0", i32 %e)
  %g = call i32 @retval0(ptr addrspace(1) @inlined_at, i32 %f)
  ret i32 %g
}

define ptx_kernel void @my.kernel(ptr addrspace(1) %out) {
  %total = call i32 @sum(i32 0)
  store i32 %total, ptr addrspace(1) %out
  ret void
}
