//! Runs PTX on an NVIDIA GPU, through a driver that is loaded when first needed.

#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::sync::{Arc, LazyLock};

use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::Program;
use crate::memory::GlobalMemory;
use crate::{Argument, Fault, FaultKind, Launch, Outputs};

const ERROR_LOG_BYTES: usize = 8192;

/// Runs `launch` on the first GPU. The step limit does not apply.
pub fn run(text: &str, launch: &Launch) -> Result<Outputs, Fault> {
    launch.check_is_portable()?;
    // The driver reads as many arguments as the kernel declares, so they must be checked first.
    let program = Program::parse(text)?;
    program.kernel(launch)?;
    let terminated = |text: &str| {
        CString::new(text.trim_end_matches('\0'))
            .map_err(|_| Fault::bad_input("a NUL character in PTX"))
    };
    let (text, name) = (terminated(text)?, terminated(&launch.kernel)?);
    let context = context()?;
    context.synchronize().map_err(|error| {
        Fault::unsupported(format!(
            "an earlier kernel failed with {:?}, so the driver runs no more for this process",
            error.0
        ))
    })?;
    let (major, minor) = context
        .compute_capability()
        .map_err(failure("asking for the GPU's model"))?;
    if excludes(&program.processor, 10 * major + minor) {
        return Err(Fault::unsupported(format!(
            "PTX for {} on an sm_{major}{minor}",
            program.processor
        )));
    }
    let module = Module::load(&text)?;
    // SAFETY: the module is loaded.
    let function = unsafe { result::module::get_function(module.0, name) }
        .map_err(failure("finding the kernel"))?;

    let upload = |argument: &Argument| match argument {
        Argument::Buffer(contents) => Buffer::upload(contents).map(Some),
        _ => Ok(None),
    };
    let buffers: Vec<_> = launch
        .arguments
        .iter()
        .map(upload)
        .collect::<Result<_, _>>()
        .map_err(failure("copying to the GPU"))?;
    let mut values = GlobalMemory::new(launch).argument_values().to_vec();
    for (value, buffer) in values.iter_mut().zip(&buffers) {
        if let Some(buffer) = buffer {
            *value = buffer.address.to_le_bytes().to_vec();
        }
    }
    for &(alias, original) in &launch.aliases {
        values[alias] = values[original].clone();
    }
    let mut pointers: Vec<*mut c_void> = values
        .iter_mut()
        .map(|value| value.as_mut_ptr().cast())
        .collect();
    let shared_limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    let (grid, block, stream) = (
        launch.grid.into(),
        launch.block.into(),
        result::stream::null(),
    );
    // SAFETY: there is one pointer for each parameter, to as many bytes as it declares.
    unsafe {
        result::function::set_function_attribute(function, shared_limit, launch.shared_bytes as i32)
            .and_then(|()| {
                result::launch_kernel(
                    function,
                    grid,
                    block,
                    launch.shared_bytes,
                    stream,
                    &mut pointers,
                )
            })
    }
    .and_then(|()| context.synchronize())
    .map_err(failure("running the kernel"))?;

    let contents = buffers
        .iter()
        .map(|buffer| buffer.as_ref().map(Buffer::download).transpose());
    Ok(Outputs {
        buffers: contents
            .collect::<Result<_, _>>()
            .map_err(failure("copying from the GPU"))?,
    })
}

/// Whether PTX for a processor cannot run on the GPU of this number. A final `a` asks for that very model, and a final
/// `f` for its family.
fn excludes(processor: &str, gpu: i32) -> bool {
    let digits = processor.trim_matches(|letter: char| !letter.is_ascii_digit());
    digits
        .parse()
        .is_ok_and(|wanted: i32| match processor.chars().last() {
            Some('a') => gpu != wanted,
            Some('f') => gpu < wanted || gpu / 10 != wanted / 10,
            _ => gpu < wanted,
        })
}

/// Fails unless there is a GPU to run on.
pub fn open() -> Result<(), Fault> {
    context().map(drop)
}

/// The first GPU's context, bound to this thread. It is kept, since making one takes longer than most launches.
fn context() -> Result<Arc<CudaContext>, Fault> {
    static CONTEXT: LazyLock<Result<Arc<CudaContext>, Fault>> = LazyLock::new(|| {
        // SAFETY: this only loads the driver's library, whose initialisers are sound.
        if !unsafe { sys::is_culib_present() } {
            return Err(Fault::new(
                FaultKind::Device,
                "no NVIDIA driver is installed (libcuda was not found)",
            ));
        }
        CudaContext::new(0).map_err(failure("opening the GPU"))
    });
    let context = CONTEXT.clone()?;
    context
        .bind_to_thread()
        .map_err(failure("opening the GPU"))?;
    Ok(context)
}

fn failure(activity: &str) -> impl Fn(DriverError) -> Fault {
    move |error| {
        Fault::new(
            FaultKind::Device,
            format!("{activity} failed with {:?}", error.0),
        )
    }
}

struct Module(sys::CUmodule);

impl Module {
    fn load(text: &CString) -> Result<Self, Fault> {
        let mut log = vec![0u8; ERROR_LOG_BYTES];
        let mut options = [
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            std::ptr::without_provenance_mut(log.len()),
        ];
        let mut module = std::ptr::null_mut();
        // SAFETY: the text ends in NUL, both arrays have two elements, and the log is as long as they say.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &mut module,
                text.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        status.result().map(|()| Self(module)).map_err(|error| {
            let log = String::from_utf8_lossy(&log);
            let log = log.trim_end_matches(['\0', '\n']);
            Fault::new(
                FaultKind::Device,
                format!("loading the PTX failed with {:?}\n{log}", error.0),
            )
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is loaded, and nothing uses it afterwards.
        let _ = unsafe { result::module::unload(self.0) };
    }
}

struct Buffer {
    address: sys::CUdeviceptr,
    length: usize,
}

impl Buffer {
    fn upload(contents: &[u8]) -> Result<Self, DriverError> {
        // SAFETY: the allocation is as long as the copy, which initialises it.
        unsafe {
            let buffer = Self {
                address: result::malloc_sync(contents.len().max(1))?,
                length: contents.len(),
            };
            result::memcpy_htod_sync(buffer.address, contents)?;
            Ok(buffer)
        }
    }

    fn download(&self) -> Result<Vec<u8>, DriverError> {
        let mut contents = vec![0; self.length];
        // SAFETY: both sides hold `length` bytes.
        unsafe { result::memcpy_dtoh_sync(&mut contents, self.address) }.map(|()| contents)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the address came from `malloc_sync`, and is freed only here.
        let _ = unsafe { result::free_sync(self.address) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_runs_on_later_gpus_unless_its_suffix_forbids_that() {
        let gpus_for = |processor: &str| -> Vec<i32> {
            let text = format!(".version 8.8 .target {processor}, debug .address_size 64");
            let program = Program::parse(&text).unwrap();
            let gpus = [80, 90, 100, 103, 120].into_iter();
            gpus.filter(|&gpu| !excludes(&program.processor, gpu))
                .collect()
        };
        assert_eq!(gpus_for("sm_90"), [90, 100, 103, 120]);
        assert_eq!(gpus_for("sm_90a"), [90]);
        assert_eq!(gpus_for("sm_100f"), [100, 103]);
        assert_eq!(gpus_for("sm_103f"), [103]);
    }
}
