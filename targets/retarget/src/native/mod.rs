//! What a module asks of AMD's runtime and address spaces, restated in what the AMD target selects.

mod buffer_pointers;
mod constructors;
mod group_sizes;
mod printf;
mod registers;

use warpwave_core::Result;
use warpwave_core::ir::{
    Attributes, CallingConvention, Constant, Function, FunctionId, InstId, Module, Op, Symbol,
    Type, TypeId, Value,
};

pub(crate) use self::buffer_pointers::{has_buffer_pointers, split_buffer_pointers};
pub(crate) use self::group_sizes::settle_group_sizes;

pub(crate) fn adapt_module(module: &mut Module) -> Result<()> {
    constructors::add_kernels(module)?;
    printf::write_to_buffer(module)?;
    registers::read_through_assembly(module);
    if has_buffer_pointers(module) {
        buffer_pointers::declare_intrinsics(module);
    }
    Ok(())
}

/// The calls of the functions without a body whose names pass a test, each with the function that makes it.
fn calls_of(module: &Module, is_wanted: impl Fn(&str) -> bool) -> Vec<(FunctionId, InstId)> {
    let is_callee = |function: &Function| function.body.is_none() && is_wanted(function.name());
    if !module.functions.values().any(is_callee) {
        return Vec::new();
    }
    let mut calls = Vec::new();
    for (id, body) in module
        .functions
        .iter()
        .filter_map(|(id, function)| Some((id, function.body.as_ref()?)))
    {
        for &inst in body.blocks.values().flat_map(|block| &block.insts) {
            if let (Op::Call { .. }, &[.., callee]) = (body[inst].op, body.operands(inst))
                && module
                    .function_of(callee)
                    .is_some_and(|callee| is_callee(&module.functions[callee]))
            {
                calls.push((id, inst));
            }
        }
    }
    calls
}

/// Adds a declaration, and returns its type and its address.
fn declare(
    module: &mut Module,
    name: String,
    result: TypeId,
    params: &[TypeId],
) -> (TypeId, Value) {
    let signature = module.types.intern(Type::Function {
        result,
        params: params.into(),
        variadic: false,
    });
    let id = module.functions.push(Function {
        symbol: Symbol {
            name,
            ..Symbol::default()
        },
        signature,
        convention: CallingConvention::Device,
        attributes: Attributes::default(),
        param_names: Vec::new(),
        body: None,
    });
    (
        signature,
        module
            .constants
            .intern(TypeId::PTR, Constant::Function(id))
            .into(),
    )
}
