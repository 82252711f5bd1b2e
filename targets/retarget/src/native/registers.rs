//! `llvm.read_register`, as the move that it stands for.

use warpwave_core::ir::{CallAttributesId, Constant, InlineAsm, Module, Op, Type, TypeId};

const REGISTERS: [(&str, TypeId); 7] = [
    ("m0", TypeId::I32),
    ("exec", TypeId::I64),
    ("exec_lo", TypeId::I32),
    ("exec_hi", TypeId::I32),
    ("flat_scratch", TypeId::I64),
    ("flat_scratch_lo", TypeId::I32),
    ("flat_scratch_hi", TypeId::I32),
];

pub(super) fn read_through_assembly(module: &mut Module) {
    for (id, inst) in super::calls_of(module, |name| name.starts_with("llvm.read_register")) {
        let Some(body) = &mut module.functions[id].body else {
            continue;
        };
        let (result, name) = (body[inst].ty, body.operands(inst)[0].as_constant());
        let Some(Constant::Metadata(name)) = name.map(|name| &module.constants[name]) else {
            continue;
        };
        if REGISTERS.contains(&(name, result)) {
            let template = format!("s_mov_b{} $0, {name}", 8 * module.types.size(result));
            let statement = InlineAsm::new(template, "=s".to_owned(), true);
            let statement = module
                .constants
                .intern(TypeId::PTR, Constant::InlineAsm(statement.into()));
            let signature = module.types.intern(Type::Function {
                result,
                params: [].into(),
                variadic: false,
            });
            body[inst].op = Op::Call {
                signature,
                attributes: CallAttributesId::NONE,
            };
            body.set_operands(inst, &[statement.into()]);
        }
    }
}
