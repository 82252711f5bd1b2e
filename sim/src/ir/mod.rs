//! The reference interpreter: it runs LLVM IR as it was read, with none of the compiler's lowering or folding.

mod function;
mod intrinsic;

use cranelift_entity::EntityRef;
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{GENERIC, PRIVATE};
use warpwave_core::ir::{Align, Attributes, Module, ParamFlags};

pub use crate::interpreter::launched_function;
use crate::interpreter::{
    Builder, Function, Image, Memory, Mode, Operation, Program, passed_type, run_grid,
};
use crate::{Fault, Launch, Monitor, Options, Outputs, Reference};

/// Runs a kernel. Where the IR allows several results, this gives one: flagged operations are exact, and
/// `llvm.fmuladd` is fused.
pub fn run(module: &Module, launch: &Launch, options: Options) -> Result<Outputs, Fault> {
    run_with(module, launch, options, &mut Monitor::default())
}

/// As [`run`], with the sanitizer and the progress report of `monitor`.
pub fn run_with(
    module: &Module,
    launch: &Launch,
    options: Options,
    monitor: &mut Monitor,
) -> Result<Outputs, Fault> {
    interpret(module, launch, options, Mode::Ir, monitor).map(Memory::into_outputs)
}

/// Finds every result that the IR allows. A launch whose threads race, or whose course depends on something that the
/// IR leaves open, is a fault.
pub fn reference(module: &Module, launch: &Launch, options: Options) -> Result<Reference, Fault> {
    interpret(
        module,
        launch,
        options,
        Mode::Reference,
        &mut Monitor::default(),
    )
    .map(Reference::new)
}

fn interpret(
    module: &Module,
    launch: &Launch,
    options: Options,
    mode: Mode,
    monitor: &mut Monitor,
) -> Result<Memory, Fault> {
    let (mut image, mut program) = (Image::new(module, launch)?, Program::default());
    let entry = entry(&mut image, &mut program)?;
    while let Some(id) = image.next_function()? {
        let function = function::translate(&mut image, &mut program, id)?;
        program.define(id.index(), function);
    }
    run_grid(&program, &entry, image, launch, options, mode, monitor)
}

/// A function that calls the kernel with the launch's arguments.
fn entry(image: &mut Image, program: &mut Program) -> Result<Function, Fault> {
    let (module, mut builder) = (
        image.module,
        Builder::new(program, 0, &Attributes::default()),
    );
    let (kernel, types) = (&module.functions[image.kernel], &module.types);
    let (signature, mut operands) = (module.signature(kernel.signature), Vec::new());
    for (index, &declared) in signature.params.iter().enumerate() {
        let (ty, is_indirect) = passed_type(module, image.kernel, index);
        if !is_indirect {
            for (leaf, offset) in function::leaves(types, ty)? {
                operands.push(image.load_argument(&mut builder, index, offset, leaf));
            }
            continue;
        }
        let (attributes, address) = (
            kernel.attributes.param(index),
            image.argument_addresses[index],
        );
        let may_be_written = matches!(types.address_space(declared), Some(GENERIC | PRIVATE));
        if attributes.flags.contains(ParamFlags::BY_VAL) && may_be_written {
            let source = builder.pointer(address, GENERIC, ValueType::I64);
            let align = attributes.align.unwrap_or(Align::ONE);
            operands.push(function::copy_to_stack(
                &mut builder,
                types,
                (source, GENERIC),
                ty,
                align,
                declared,
            ));
        } else {
            operands.push(builder.pointer(address, GENERIC, types.value_type(declared)));
        }
    }
    operands.push(builder.pointer(
        image.function_address(image.kernel),
        GENERIC,
        ValueType::I64,
    ));
    let results: Vec<_> = function::leaves(types, signature.result)?
        .into_iter()
        .map(|(ty, _)| builder.variable(ty))
        .collect();
    builder.emit(Operation::Call, &operands, &results);
    builder.emit(Operation::Return, &[], &[]);
    Ok(builder.finish())
}
