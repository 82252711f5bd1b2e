//! What a real GPU cannot be held to.

use warpwave_core::ir::{Constant, Module};
use warpwave_sim::memory::GlobalMemory;
use warpwave_sim::{Argument, Launch, Outputs};

/// Why the GPU may leave other buffers than the simulator has, although both are right.
pub(super) fn obstacle(
    module: &Module,
    launch: &Launch,
    simulated: &Outputs,
) -> Option<&'static str> {
    let inputs = launch
        .arguments
        .iter()
        .filter_map(|argument| match argument {
            Argument::Buffer(bytes) | Argument::Bytes(bytes) => Some(bytes),
            _ => None,
        });
    let memory = GlobalMemory::new(launch);
    let mut buffers = inputs.chain(simulated.buffers.iter().flatten());
    if buffers.any(|bytes| memory.is_pointed_to_by(bytes)) {
        return Some("its buffers lie elsewhere, and this launch has their addresses in memory");
    }
    let approximates = |id| matches!(&module.constants[id], Constant::InlineAsm(assembly) if assembly.template.contains(".approx"));
    (module.constants.ids().any(approximates))
        .then_some("the error of an approximation in inline assembly is not followed")
}
