//! A simulator for PTX from any compiler.
//!
//! Reading turns each instruction into a closure over its decoded operands. Threads run one at a time, as Volta's
//! independent scheduling allows, and meet only at barriers and warp-wide instructions.

mod block;
#[cfg(feature = "device")]
pub mod device;
mod instructions;
pub(crate) mod matrix;
mod minifloat;
mod printf;
mod program;
mod read;
mod runtime;
pub mod snippet;
mod spaces;
mod special;
#[cfg(test)]
mod tests;
mod thread;
mod types;

pub use program::Program;
pub use types::Space;

use crate::{Fault, Launch, Limits, Outputs, Trace};
use program::Function;
use thread::{Context, Thread, Tracer};

const WARP_SIZE: usize = 32;

/// Those of the most generous processor, since PTX runs on later ones than its `.target` too.
const LIMITS: Limits = Limits {
    block: [1024, 1024, 64],
    grid: [i32::MAX as u32, 65535, 65535],
    shared_bytes: 227 << 10,
};

/// Reads `text` and runs one launch of it.
pub fn run(text: &str, launch: &Launch) -> Result<Outputs, Fault> {
    Program::parse(text)?.run(launch)
}

impl Program {
    /// An instruction that the simulator lacks is an error only when a thread reaches it.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        read::module(text)
    }

    pub fn run(&self, launch: &Launch) -> Result<Outputs, Fault> {
        self.run_with(launch, None)
    }

    /// Runs `launch`, and adds to `trace` what the first thread of its first block executes.
    pub fn run_with(&self, launch: &Launch, trace: Option<&mut Trace>) -> Result<Outputs, Fault> {
        let kernel = self.kernel(launch)?;
        if kernel.needs_clusters {
            return Err(Fault::unsupported("clusters of more than one block"));
        }
        let mut context = Context::new(self, launch);
        context.spaces.set_kernel_parameters(kernel);
        context.tracer = trace.map(|trace| Tracer::new(self, trace));
        let mut threads: Vec<_> = (0..launch.threads_per_block())
            .map(|linear| Thread::new(launch, linear))
            .collect();
        for index in launch.blocks() {
            context.start_block(index);
            for thread in &mut threads {
                thread.start(kernel, &context)?;
            }
            block::run(&mut threads, &mut context)?;
            context.tracer = None;
        }
        Ok(context.spaces.into_outputs())
    }

    /// Calls the `.func` that `launch.kernel` names, on one thread, and returns the bytes of its result.
    ///
    /// An argument shorter than its parameter is extended with zeros.
    pub fn call(&self, launch: &Launch) -> Result<(Vec<u8>, Outputs), Fault> {
        launch.check_shape()?;
        let function = self
            .definitions()
            .find(|function| !function.is_kernel && function.name == launch.kernel);
        let function = function
            .ok_or_else(|| Fault::bad_input(format!("there is no function `{}`", launch.kernel)))?;
        let mut context = Context::new(self, launch);
        let arguments = context.spaces.argument_values().to_vec();
        if arguments.len() != function.parameters.len()
            || arguments
                .iter()
                .zip(&function.signature)
                .any(|(bytes, parameter)| bytes.len() > parameter.bytes)
        {
            launch.check(&function.signature)?;
        }
        context.start_block([0; 3]);
        let mut thread = Thread::new(launch, 0);
        thread.start(function, &context)?;
        for (place, mut bytes) in function.parameters.iter().zip(arguments) {
            bytes.resize(place.size(), 0);
            thread.write_place(place, &bytes)?;
        }
        block::run(std::slice::from_mut(&mut thread), &mut context)?;
        let results: Result<Vec<_>, _> = function
            .results
            .iter()
            .map(|place| thread.read_place(place, &context))
            .collect();
        Ok((results?.concat(), context.spaces.into_outputs()))
    }

    /// Refuses a launch whose blocks need more than `shared_bytes` of shared memory.
    pub fn check_shared_memory(&self, launch: &Launch, shared_bytes: u32) -> Result<(), Fault> {
        let limits = Limits {
            shared_bytes,
            ..LIMITS
        };
        launch.check_limits(&limits, self.static_shared_bytes(self.kernel(launch)?))
    }

    /// The kernel that `launch` names, once the launch is known to fit it.
    fn kernel(&self, launch: &Launch) -> Result<&Function, Fault> {
        let kernels = || self.definitions().filter(|function| function.is_kernel);
        let kernel = kernels()
            .find(|kernel| kernel.name == launch.kernel)
            .ok_or_else(|| launch.missing_kernel(kernels().map(|kernel| kernel.name.as_str())))?;
        launch.check(&kernel.signature)?;
        launch.check_limits(&LIMITS, self.static_shared_bytes(kernel))?;
        if let Some([x, y, z]) = kernel.required_block.filter(|&block| block != launch.block) {
            return Err(Fault::bad_input(format!(
                "the kernel requires a block of {x},{y},{z} threads (.reqntid)"
            )));
        }
        if let Some(most) = kernel
            .max_threads
            .filter(|&most| launch.threads_per_block() > most)
        {
            return Err(Fault::bad_input(format!(
                "the kernel allows at most {most} threads in a block (.maxntid)"
            )));
        }
        Ok(kernel)
    }

    fn definitions(&self) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(|function| function.entry.is_some())
    }
}
