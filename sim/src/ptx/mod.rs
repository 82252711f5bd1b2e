//! A simulator for PTX from any compiler.
//!
//! Reading turns each instruction into a closure over its decoded operands. The lanes of a warp that are at one
//! instruction execute it together. Lanes that have parted take turns, as Volta's independent scheduling allows.

mod block;
mod context;
#[cfg(feature = "device")]
pub mod device;
mod instructions;
pub(crate) mod matrix;
mod minifloat;
mod order;
mod program;
mod read;
mod runtime;
pub mod snippet;
mod spaces;
mod special;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_hopper;
mod thread;
mod types;
mod warp;

pub use program::Program;
pub use types::Space;

use crate::grid::{self, Global, Job, Tiling};
use crate::launch::{Parameter, ParameterKind};
use crate::memory::GlobalMemory;
use crate::tensor_map::TENSOR_MAP_BYTES;
use crate::{Argument, Fault, InstructionProfile, Launch, Limits, Monitor, Outputs, Profile};
use context::Context;
use program::Function;
use spaces::Layout;
use thread::Thread;

const WARP_SIZE: usize = 32;
const WARPGROUP_SIZE: usize = 4 * WARP_SIZE;
const MAX_CLUSTER_BLOCKS: u64 = 16;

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
        self.run_with(launch, &mut Monitor::default())
    }

    /// Runs `launch` under `monitor`.
    pub fn run_with(&self, launch: &Launch, monitor: &mut Monitor) -> Result<Outputs, Fault> {
        let kernel = self.kernel(launch)?;
        let tiling = tiling(kernel, launch)?;
        let mut memory = GlobalMemory::new(launch);
        let mut layout = Layout::new(self, &mut memory, launch.shared_bytes);
        let mut values = memory.argument_values().to_vec();
        for (index, map) in &launch.tensor_maps {
            values[*index] = map.encode(crate::memory::little_endian(&values[*index]))?;
        }
        layout.set_kernel_parameters(kernel, &values);
        monitor.start(launch, tiling, 1);
        let outcome = grid::run(launch, tiling, &mut memory, monitor, |job| {
            job.monitor
                .sanitize(|sanitizer| sanitizer.start_cluster(job.cluster));
            let mut context = Context::new(self, launch, tiling, &layout, job);
            let ranks = 0..tiling.blocks_per_cluster() as u32;
            let mut blocks: Vec<_> = ranks
                .map(|rank| Thread::all(0..launch.threads_per_block(), rank, &context))
                .collect();
            blocks
                .iter_mut()
                .flatten()
                .try_for_each(|thread| thread.start(kernel, &context))?;
            block::run(&mut blocks, &mut context)?;
            Ok(context.steps)
        });
        monitor.collect_findings(launch, |fault, place| self.locate(fault, place as usize));
        monitor.profile = monitor
            .counter
            .take()
            .map(|counter| self.profile(&counter.finish()));
        outcome.map(|()| memory.into_outputs())
    }

    fn profile(&self, counts: &rustc_hash::FxHashMap<u32, crate::Counts>) -> Profile {
        let (mut profile, mut seen) = (Profile::default(), rustc_hash::FxHashSet::default());
        for function in &self.functions {
            // An alias has the entry of another function.
            let Some(entry) = function
                .entry
                .filter(|&entry| counts.contains_key(&(entry as u32)) && seen.insert(entry))
            else {
                continue;
            };
            let written =
                (entry..function.end).filter(|&position| !self.is_closing_brace(position));
            profile
                .instructions
                .extend(written.map(|position| InstructionProfile {
                    function: function.name.clone(),
                    place: self.line(position).to_string(),
                    text: self.statement(position),
                    source: self.source_lines(position).into_iter().next(),
                    counts: counts.get(&(position as u32)).copied().unwrap_or_default(),
                }));
        }
        profile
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
        let mut memory = GlobalMemory::new(launch);
        let layout = Layout::new(self, &mut memory, launch.shared_bytes);
        let arguments = memory.argument_values().to_vec();
        if arguments.len() != function.parameters.len()
            || arguments
                .iter()
                .zip(&function.signature)
                .any(|(bytes, parameter)| bytes.len() > parameter.bytes)
        {
            launch.check(&function.signature)?;
        }
        let job = Job {
            cluster: 0,
            global: &mut Global::Real(&mut memory),
            monitor: &mut Monitor::default(),
            step_limit: launch.step_limit,
        };
        let mut context = Context::new(self, launch, launch.tiling(), &layout, job);
        let mut blocks = [Thread::all(0..1, 0, &context)];
        let thread = &mut blocks[0][0];
        thread.start(function, &context)?;
        for (place, mut bytes) in function.parameters.iter().zip(arguments) {
            bytes.resize(place.size(), 0);
            thread.write_place(place, &bytes)?;
        }
        block::run(&mut blocks, &mut context)?;
        let results: Result<Vec<_>, _> = function
            .results
            .iter()
            .map(|place| blocks[0][0].read_place(place, &context))
            .collect();
        Ok((results?.concat(), memory.into_outputs()))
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
        launch.check(&signature(kernel, launch)?)?;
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

/// The kernel's parameters, with a pointer for each that the launch makes a tensor map of.
fn signature(kernel: &Function, launch: &Launch) -> Result<Vec<Parameter>, Fault> {
    let mut signature = kernel.signature.clone();
    for (index, _) in &launch.tensor_maps {
        let is_alias = launch.aliases.iter().any(|(alias, _)| alias == index);
        let is_buffer =
            is_alias || matches!(launch.arguments.get(*index), Some(Argument::Buffer(_)));
        let parameter = signature
            .get_mut(*index)
            .filter(|parameter| is_buffer && parameter.bytes == TENSOR_MAP_BYTES);
        let parameter = parameter.ok_or_else(|| Fault::bad_input(format!("a tensor map needs argument {index} to be a buffer, and its parameter to have {TENSOR_MAP_BYTES} bytes")))?;
        (parameter.bytes, parameter.kind) = (size_of::<u64>(), ParameterKind::Pointer);
    }
    Ok(signature)
}

fn tiling(kernel: &Function, launch: &Launch) -> Result<Tiling, Fault> {
    let cluster @ [x, y, z] = kernel.required_cluster.unwrap_or(launch.cluster);
    if ![cluster, [1; 3]].contains(&launch.cluster) {
        return Err(Fault::bad_input(format!(
            "the kernel requires clusters of {x},{y},{z} blocks (.reqnctapercluster)"
        )));
    }
    let tiling = Tiling {
        grid: launch.grid,
        cluster,
    };
    let divides = (0..3).all(|axis| launch.grid[axis].is_multiple_of(cluster[axis]));
    if !divides || tiling.blocks_per_cluster() > MAX_CLUSTER_BLOCKS {
        return Err(Fault::bad_input(format!(
            "a cluster of {x},{y},{z} blocks must divide the grid, and have at most {MAX_CLUSTER_BLOCKS}"
        )));
    }
    Ok(tiling)
}
