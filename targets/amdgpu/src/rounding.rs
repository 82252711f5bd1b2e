//! Constrained operations that round by the current mode, and take more than one instruction.
//!
//! Their expansions count on rounding to nearest. So they are refused wherever the mode could be another.

use warpwave_core::ir::{Attributes, Constant, Function, Module};
use warpwave_core::target::{FileType, Options};
use warpwave_core::{Error, Result};

pub(crate) fn check(module: &Module, options: &Options) -> Result<()> {
    let follows_mode = |function: &&Function| {
        function
            .attributes
            .string(Attributes::DYNAMIC_ROUNDING)
            .is_some()
    };
    let Some(function) = module.functions.values().find(follows_mode) else {
        return Ok(());
    };
    let live = || {
        module
            .functions
            .values()
            .filter(|function| !function.symbol.dead)
    };
    let sets_mode = |text: &str| text.contains("setreg") || text.contains("round_mode");
    let assembly_sets_mode = |id| matches!(&module.constants[id], Constant::InlineAsm(assembly) if sets_mode(&assembly.template));
    let meets_other_files = |function: &Function| {
        !function.is_kernel()
            && !function.symbol.is_reserved()
            && !function.symbol.linkage.is_local()
    };
    let cause = if live().any(|function| {
        function.name().starts_with("llvm.amdgcn.s.setreg")
            || function.name().starts_with("llvm.set.")
    }) || module.constants.ids().any(assembly_sets_mode)
        || sets_mode(&module.assembly)
    {
        "the module may change the mode"
    } else if options.file_type != FileType::CodeObject && live().any(meets_other_files) {
        "code in another file may change the mode"
    } else {
        return Ok(());
    };
    Err(Error::unsupported(format!(
        "a constrained operation with round.dynamic, where {cause}"
    ))
    .at(function.symbol.position)
    .in_function(function.name()))
}
