//! The interpreter of SelectionDAGs, before or after legalization, for any target.
//!
//! Whatever a DAG leaves unspecified is junk here: the high bits of an any-extension, an undefined lane, the result of
//! a node whose flags do not hold. A load must be as aligned as it claims.

mod function;
mod node;

use cranelift_entity::EntityRef;
use warpwave_core::ValueType;
use warpwave_core::dag::Dag;
use warpwave_core::ir::address_space::GENERIC;
use warpwave_core::ir::{Attributes, FunctionId, Module, ParamFlags};
use warpwave_core::target::Target;

use crate::interpreter::{
    Builder, Function, Image, IntOp, Mode, Operation, Program, passed_type, run_grid,
};
use crate::{Fault, Launch, Monitor, Options, Outputs};

/// Runs a kernel of a prepared module, given the DAG of each function that it defines.
pub fn run(
    module: &Module,
    dags: &[(FunctionId, Dag)],
    target: &dyn Target,
    launch: &Launch,
    options: Options,
    monitor: &mut Monitor,
) -> Result<Outputs, Fault> {
    let (mut image, mut program) = (Image::new(module, launch)?, Program::default());
    let entry = entry(&mut image, &mut program, target);
    let dags: rustc_hash::FxHashMap<_, _> = dags.iter().map(|(id, dag)| (*id, dag)).collect();
    while let Some(id) = image.next_function()? {
        if let Some(dag) = dags.get(&id) {
            let function = function::translate(&mut image, &mut program, id, dag, target)?;
            program.define(id.index(), function);
        }
    }
    Ok(run_grid(&program, &entry, image, launch, options, Mode::Dag, monitor)?.into_outputs())
}

/// A function that calls the kernel with the launch's arguments, cut into slots.
fn entry(image: &mut Image, program: &mut Program, target: &dyn Target) -> Function {
    let (module, mut builder) = (
        image.module,
        Builder::new(program, 0, &Attributes::default()),
    );
    let kernel = &module.functions[image.kernel];
    let (signature, mut operands) = (module.signature(kernel.signature), Vec::new());
    for slot in target.tables().slots(&module.types, signature.params) {
        let index = slot.param as usize;
        let (declared, is_indirect) = passed_type(module, image.kernel, index);
        let (declared, flags) = (
            module.types.value_type(declared),
            kernel.attributes.param(index).flags,
        );
        let extension = [
            (ParamFlags::SIGN_EXTEND, IntOp::SignExtend),
            (ParamFlags::ZERO_EXTEND, IntOp::Resize),
        ];
        let extension = extension
            .into_iter()
            .find(|&(flag, _)| flags.contains(flag) && declared.bits() < 32 && declared.is_int());
        let value = if is_indirect {
            let address = builder.pointer(image.argument_addresses[index], GENERIC, ValueType::I64);
            let shift = builder.number(ValueType::I64, (8 * slot.offset).into());
            builder.integer(IntOp::LShr, &[address, shift], ValueType::I64)
        } else if let Some((_, extend)) = extension.filter(|_| !declared.is_vector()) {
            let narrow = image.load_argument(&mut builder, index, 0, declared);
            builder.resize(extend, narrow, slot.ty)
        } else {
            image.load_argument(&mut builder, index, slot.offset.into(), slot.memory_type)
        };
        operands.push(builder.with_low_bits(value, slot.ty));
    }
    operands.push(builder.pointer(
        image.function_address(image.kernel),
        GENERIC,
        ValueType::I64,
    ));
    let slots = target.tables().slots(&module.types, &[signature.result]);
    let results: Vec<_> = slots.iter().map(|slot| builder.variable(slot.ty)).collect();
    builder.emit(Operation::Call, &operands, &results);
    builder.emit(Operation::Return, &[], &[]);
    builder.finish()
}
