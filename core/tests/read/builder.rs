use warpwave_core::ir::{BinaryOp, BlockId, IntPredicate, ModuleBuilder, TypeId};

use super::*;

#[test]
fn builds_a_loop_like_its_text() {
    let mut builder = ModuleBuilder::default();
    let mut function = builder
        .function("count", TypeId::I32, &[TypeId::I32])
        .unwrap();
    let (exit, body) = (function.create_block(), function.create_block());
    function.jump(body);
    function.begin_block(body);
    let (index, step) = (function.phi(TypeId::I32), function.int(TypeId::I32, -1));
    let next = function.binary(BinaryOp::Add, index, step);
    function.add_incoming(index, function.param(0), BlockId::ENTRY);
    function.add_incoming(index, next, body);
    let again = function.compare(IntPredicate::Sgt, next, step);
    function.branch(again, body, exit);
    function.begin_block(exit);
    let ones = function.named_intrinsic("llvm.ctpop.i32", TypeId::I32, &[next]);
    function.ret(Some(ones));
    function.finish().unwrap();
    let text = "define i32 @count(i32 %n) convergent {
        entry: br label %body
        body: %index = phi i32 [%n, %entry], [%next, %body]
          %next = add i32 %index, -1
          %again = icmp sgt i32 %next, -1
          br i1 %again, label %body, label %exit
        exit: %ones = call i32 @llvm.ctpop.i32(i32 %next)
          ret i32 %ones }";
    assert_eq!(
        builder.finish().unwrap().to_string(),
        module(text).to_string()
    );
}

#[test]
fn mistakes_come_out_at_the_end() {
    let mut builder = ModuleBuilder::default();
    let mut kernel = builder.kernel("k", &[TypeId::I32, TypeId::FLOAT]).unwrap();
    kernel.binary(BinaryOp::Add, kernel.param(0), kernel.param(1));
    kernel.ret(None);
    assert_eq!(kernel.finish().unwrap_err().function(), Some("k"));
}
