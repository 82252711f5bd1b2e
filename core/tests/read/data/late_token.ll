; An operation after a loop that names the loop's token. late_token.bc is `llvm-as late_token.ll`.
define void @f(i1 %again) convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %header
latch:
  call void @f(i1 false) [ "convergencectrl"(token %inner) ]
  br i1 %again, label %header, label %exit
header:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  br label %latch
exit:
  call void @f(i1 true) [ "convergencectrl"(token %inner) ]
  ret void
}
