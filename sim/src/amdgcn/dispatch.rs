//! Launches a kernel: builds its arguments, and starts its waves as the descriptor asks.

use warpwave_amdgpu_isa::{Feature, Operand, Subtarget};

use super::code::Code;
use super::load::{CodeObject, DESCRIPTOR_BYTES, Descriptor, Kernel};
use super::services::Services;
use super::wave::Wave;
use super::{schedule, scratch};
use crate::launch::{Parameter, ParameterKind};
use crate::memory::{GlobalMemory, LOCAL_WINDOW, Region, SHARED_WINDOW, fill_with_junk};
use crate::{Fault, Launch, Monitor, Outputs, grid};

const MAX_ARGUMENT_BYTES: u32 = 1 << 20;
/// What each lane gets beyond its fixed frame if the kernel recurses or calls through pointers.
const DYNAMIC_STACK_BYTES: u32 = 16384;
/// The runtime allocates arguments in lines of this size, and compilers rely on it to widen loads.
const ARGUMENT_LINE_BYTES: usize = 64;
/// Where the apertures' high dwords lie in the queue.
const QUEUE_APERTURES_OFFSET: usize = 64;
/// Firmware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

impl CodeObject {
    pub fn run(&self, launch: &Launch) -> Result<Outputs, Fault> {
        self.run_with(launch, &mut Monitor::default())
    }

    /// Runs `launch` under `monitor`.
    pub fn run_with(&self, launch: &Launch, monitor: &mut Monitor) -> Result<Outputs, Fault> {
        let (kernel, descriptor_offset) = (self
            .kernels
            .iter()
            .find(|(kernel, _)| kernel.name == launch.kernel))
        .ok_or_else(|| {
            launch.missing_kernel(self.kernels.iter().map(|(kernel, _)| kernel.name.as_str()))
        })?;
        check_launch(kernel, launch)?;
        let mut memory = GlobalMemory::new(launch);
        let dispatch = Dispatch::new(self, kernel, *descriptor_offset, launch, &mut memory)?;
        let code = Code::new(&dispatch);
        monitor.start(launch, launch.tiling(), self.subtarget.wave_size());
        let outcome = grid::run(launch, launch.tiling(), &mut memory, monitor, |job| {
            schedule::run_block(&dispatch, &code, job)
        });
        monitor.collect_findings(launch, |fault, place| code.locate(fault, place.into()));
        monitor.profile = monitor
            .counter
            .take()
            .map(|counter| code.profile(&counter.finish()));
        let printed = dispatch
            .services
            .print_buffered(&memory, &self.printf_formats);
        outcome.and(printed).map(|()| memory.into_outputs())
    }
}

fn check_launch(kernel: &Kernel, launch: &Launch) -> Result<(), Fault> {
    let explicit = kernel
        .arguments
        .iter()
        .filter(|argument| !argument.kind.starts_with("hidden_"));
    let parameters: Vec<_> = explicit
        .map(|argument| match argument.kind.as_str() {
            "global_buffer" => {
                Parameter::new("pointer", argument.bytes as usize, ParameterKind::Pointer)
            }
            _ => Parameter::new(
                format!("{} bytes", argument.bytes),
                argument.bytes as usize,
                ParameterKind::Untyped,
            ),
        })
        .collect();
    launch.check(&parameters)?;
    launch.check_is_portable()?;
    if launch.threads_per_block() > kernel.max_threads {
        return Err(Fault::bad_input(format!(
            "the kernel allows at most {} threads in a block",
            kernel.max_threads
        )));
    }
    if let Some([x, y, z]) = kernel.required_block.filter(|&block| block != launch.block) {
        return Err(Fault::bad_input(format!(
            "the kernel requires blocks of {x},{y},{z} threads"
        )));
    }
    if kernel.argument_bytes > MAX_ARGUMENT_BYTES {
        return Err(Fault::unsupported(format!(
            "more than {MAX_ARGUMENT_BYTES} bytes of arguments"
        )));
    }
    Ok(())
}

fn dimensions(launch: &Launch) -> u32 {
    (1..3)
        .rfind(|&axis| launch.grid[axis] > 1 || launch.block[axis] > 1)
        .map_or(1, |axis| axis as u32 + 1)
}

/// Zero for the services that are not simulated, such as the heap.
fn hidden_argument(kind: &str, launch: &Launch, queue: u64, services: &Services) -> u64 {
    let along = |prefix, extents: [u32; 3]| {
        let axis = ["x", "y", "z"]
            .iter()
            .position(|&axis| kind.strip_prefix(prefix) == Some(axis))?;
        Some(u64::from(extents[axis]))
    };
    match kind {
        "grid_dims" => dimensions(launch).into(),
        "dynamic_lds_size" => launch.shared_bytes.into(),
        "shared_base" => SHARED_WINDOW >> 32,
        "private_base" => LOCAL_WINDOW >> 32,
        "queue_ptr" => queue,
        "hostcall_buffer" => services.host_calls.unwrap_or(0),
        "printf_buffer" => services.printf_buffer.unwrap_or(0),
        _ => along("block_count_", launch.grid)
            .or(along("group_size_", launch.block))
            .unwrap_or(0),
    }
}

fn argument_segment(
    kernel: &Kernel,
    launch: &Launch,
    memory: &GlobalMemory,
    queue: u64,
    services: &Services,
) -> Vec<u8> {
    let mut segment = vec![
        0;
        (kernel.argument_bytes as usize).next_multiple_of(ARGUMENT_LINE_BYTES)
            + ARGUMENT_LINE_BYTES
    ];
    fill_with_junk(&mut segment, 0);
    let mut explicit = memory.argument_values().iter();
    for argument in &kernel.arguments {
        let hidden = argument
            .kind
            .strip_prefix("hidden_")
            .map(|kind| hidden_argument(kind, launch, queue, services).to_le_bytes());
        let value = hidden
            .as_ref()
            .map(|bytes| &bytes[..])
            .or_else(|| explicit.next().map(Vec::as_slice));
        let place = &mut segment[argument.offset as usize..][..argument.bytes as usize];
        place
            .iter_mut()
            .zip(value.unwrap_or_default())
            .for_each(|(to, from)| *to = *from);
    }
    segment
}

fn allocate_read_only(
    memory: &mut GlobalMemory,
    name: &str,
    contents: Vec<u8>,
) -> Result<u64, Fault> {
    let address = memory.allocate(name, contents, 1);
    memory.region_mut(address)?.read_only = true;
    Ok(address)
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// What the blocks of a launch have in common.
pub(super) struct Dispatch<'a> {
    pub(super) object: &'a CodeObject,
    pub(super) launch: &'a Launch,
    pub(super) descriptor: Descriptor,
    pub(super) at_launch: GlobalMemory,
    pub(super) image_base: u64,
    pub(super) services: Services,
    /// As each block finds it.
    pub(super) lds: Region,
    entry: u64,
    user_sgprs: Vec<u32>,
    scratch_bytes: u32,
}

impl<'a> Dispatch<'a> {
    fn new(
        object: &'a CodeObject,
        kernel: &Kernel,
        descriptor_offset: u64,
        launch: &'a Launch,
        memory: &mut GlobalMemory,
    ) -> Result<Self, Fault> {
        let image_base = object.image.load(memory)?;
        let descriptor_address = image_base.wrapping_add(descriptor_offset);
        let mut bytes = [0; DESCRIPTOR_BYTES];
        memory.load(descriptor_address, &mut bytes)?;
        let descriptor = Descriptor::parse(&bytes, object.subtarget)?;
        let (first_preloaded, preloaded) = descriptor.preload;
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset);
        if !descriptor_address.is_multiple_of(DESCRIPTOR_BYTES as u64) || !entry.is_multiple_of(256)
        {
            return Err(Fault::bad_input(
                "the kernel's descriptor or first instruction is misaligned",
            ));
        }
        let most_threads = descriptor.most_waves * object.subtarget.wave_size();
        if launch.threads_per_block() > most_threads {
            return Err(Fault::bad_input(format!(
                "the workgroup cannot be placed: there are registers for only {most_threads} threads"
            )));
        }
        let lds_bytes = descriptor.lds_bytes.saturating_add(launch.shared_bytes);
        let most_lds = object.subtarget.lds_bytes;
        if lds_bytes > most_lds {
            return Err(Fault::bad_input(format!(
                "the launch needs {lds_bytes} bytes of LDS, and there are {most_lds}"
            )));
        }
        let most_scratch = object.subtarget.lane_scratch_bytes();
        if descriptor.scratch_bytes > most_scratch {
            return Err(Fault::bad_input(format!(
                "each thread needs {} bytes of scratch memory, and can have {most_scratch}",
                descriptor.scratch_bytes
            )));
        }
        let stack_bytes = if descriptor.has_dynamic_stack {
            DYNAMIC_STACK_BYTES
        } else {
            0
        };
        let scratch_bytes = if descriptor.has_scratch {
            descriptor.scratch_bytes + stack_bytes
        } else {
            0
        };

        let mut queue = vec![0; QUEUE_APERTURES_OFFSET];
        queue.extend(
            [SHARED_WINDOW, LOCAL_WINDOW]
                .into_iter()
                .flat_map(|window| halves(window)[1].to_le_bytes()),
        );
        let queue = allocate_read_only(memory, "the queue", queue)?;
        let services = Services::new(kernel, memory)?;
        let segment = argument_segment(kernel, launch, memory, queue, &services);
        let preloaded_words = segment
            .as_chunks()
            .0
            .iter()
            .skip(first_preloaded as usize)
            .take(preloaded as usize);
        let preloaded_words: Vec<_> = preloaded_words
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        let arguments = allocate_read_only(memory, "the kernel's arguments", segment)?;
        let [width, height, depth] = launch.block;
        let threads = [0, 1, 2].map(|axis| launch.grid[axis].wrapping_mul(launch.block[axis]));
        let packet: [&[u32]; 6] = [
            &[2 | dimensions(launch) << 16, width | height << 16, depth],
            &threads,
            &[scratch_bytes, lds_bytes],
            &halves(descriptor_address),
            &halves(arguments),
            &[0; 4],
        ];
        let packet = packet
            .concat()
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .collect();
        let packet = allocate_read_only(memory, "the dispatch packet", packet)?;

        // The dispatch's number reads as zero.
        let optional: [&[u32]; 7] = [
            &scratch::RESOURCE,
            &halves(packet),
            &halves(queue),
            &halves(arguments),
            &[0; 2],
            &halves(scratch::BASE),
            &[scratch_bytes],
        ];
        let enabled = optional
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| descriptor.user_values >> bit & 1 != 0);
        let user_sgprs: Vec<_> = enabled
            .flat_map(|(_, words)| words)
            .copied()
            .chain(preloaded_words)
            .collect();
        if user_sgprs.len() > descriptor.user_sgprs as usize {
            return Err(Fault::bad_input(
                "the kernel descriptor enables more user SGPRs than it counts",
            ));
        }
        Ok(Self {
            object,
            launch,
            descriptor,
            at_launch: memory.clone(),
            image_base,
            services,
            lds: Region::junk("LDS", 0, lds_bytes as usize),
            entry: entry.wrapping_add(if preloaded > 0 {
                PRELOAD_PROLOGUE_BYTES
            } else {
                0
            }),
            user_sgprs,
            scratch_bytes,
        })
    }

    fn subtarget(&self) -> Subtarget {
        self.object.subtarget
    }

    pub(super) fn start_wave(&self, block: [u32; 3], index: u32, wave_count: u32) -> Wave {
        let descriptor = &self.descriptor;
        let mut wave = Wave::new(self.object, descriptor, self.entry, self.scratch_bytes);
        wave.sgprs[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
        let information = u32::from(index == 0) << 31 | index << 6 | wave_count;
        let system = block.into_iter().chain([information]).enumerate();
        let enabled = system.filter(|(bit, _)| descriptor.system_values >> bit & 1 != 0);
        if self.subtarget().has(Feature::TRAP_REGISTER_IDS) {
            let mut ids = [0; 4];
            enabled.for_each(|(axis, value)| ids[axis] = value);
            for (number, value) in [(9, ids[0]), (7, ids[1] | ids[2] << 16), (8, index << 25)] {
                wave.set_scalar(Operand::TTMP.offset(number), 1, value.into());
            }
        } else {
            let registers = wave.sgprs[descriptor.user_sgprs as usize..].iter_mut();
            let offset = scratch::wave_offset(index);
            wave.scratch_address = scratch::BASE + u64::from(offset);
            let gets_offset =
                descriptor.has_scratch && self.subtarget().has(Feature::BUFFER_SCRATCH);
            let values = enabled
                .map(|(_, value)| value)
                .chain(gets_offset.then_some(offset));
            registers
                .zip(values)
                .for_each(|(sgpr, value)| *sgpr = value);
        }
        let first_thread = index * self.subtarget().wave_size();
        let active =
            (self.launch.threads_per_block() - first_thread).min(self.subtarget().wave_size());
        let is_separate = self.subtarget().has(Feature::SEPARATE_WORKITEM_IDS);
        for lane in 0..active {
            let thread = self.launch.thread_index(first_thread + lane);
            let ids = (0..).zip(&thread[..descriptor.thread_dimensions as usize]);
            if is_separate {
                ids.for_each(|(axis, &id)| wave.lanes_mut(Operand::Vgpr(axis))[lane as usize] = id);
            } else {
                wave.lanes_mut(Operand::Vgpr(0))[lane as usize] =
                    ids.map(|(axis, id)| id << (10 * axis)).sum();
            }
        }
        wave.first_thread = first_thread;
        wave.set_scalar(Operand::EXEC, 2, u64::MAX >> (64 - active));
        wave
    }
}
