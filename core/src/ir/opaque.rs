//! The module as users of the `warpwave` crate hold it. That crate does not export these functions, so the IR can change
//! without breaking a program.

use std::fmt;

use super::FunctionId;

/// A verified module. It prints as LLVM IR.
#[derive(Clone)]
pub struct Module(super::Module);

impl Module {
    /// The name of one of its functions.
    pub fn function_name(&self, function: FunctionId) -> &str {
        self.0.functions[function].name()
    }

    /// The function that it defines or declares under a name.
    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.0.function_named(name)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Module").finish_non_exhaustive()
    }
}

/// The module must be verified.
pub fn seal(module: super::Module) -> Module {
    Module(module)
}

/// What is inside.
pub fn open(module: &Module) -> &super::Module {
    &module.0
}

/// What is inside, to be changed.
pub fn unseal(module: Module) -> super::Module {
    module.0
}
