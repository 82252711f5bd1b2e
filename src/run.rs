//! Runs a kernel from IR, PTX or a code object.

use warpwave_core::read;
pub use warpwave_sim::{Argument, Fault, FaultKind, Launch, Outputs, ScalarType, Trace};
use warpwave_sim::{Limits, amdgcn, ptx};

use crate::stages::{Form, Stages, check_launch, interpreter_options, reference_module};
use crate::targets::AsTarget;
use crate::{Compiler, Library, Source};

/// Which form of an IR module runs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// The IR itself, on the reference interpreter.
    Ir,
    /// The legalized DAG.
    Legal,
    /// The emitted code, on the target's simulator.
    #[default]
    Machine,
}

/// How to run a program. The default is emitted code, on a simulator.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// What errors call the program.
    pub file_name: String,
    /// The processor to compile IR for, and whose limits a launch must keep. `None` takes it from the module.
    pub cpu: Option<String>,
    /// Which form of an IR module runs.
    pub stage: Stage,
    /// Run on an NVIDIA GPU instead of the simulator.
    pub device: bool,
    /// The contents of IR libraries to link.
    pub libraries: Vec<Vec<u8>>,
}

/// Why a launch gave no buffers.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The program could not be loaded, or it faulted.
    #[error("{place}: {fault}")]
    Fault {
        /// The file, and the line where that is known.
        place: String,
        /// What went wrong, and in which thread.
        fault: Fault,
    },
    /// The IR could not be read or compiled.
    #[error(transparent)]
    Compile(#[from] warpwave_core::Error),
}

/// Runs `launch` and returns its buffers. The kind of `program` is told from its contents.
pub fn run(program: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, RunError> {
    run_with(program, options, launch, None)
}

/// As [`run`], with the instructions that the first block's first thread (PTX) or wave (AMD) executed.
pub fn trace(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
) -> Result<(Outputs, Trace), RunError> {
    if options.device || options.stage != Stage::Machine {
        return Err(options.locate(Fault::bad_input(
            "only emitted code on a simulator can be traced",
        )));
    }
    let mut trace = Trace::default();
    let outputs = run_with(program, options, launch, Some(&mut trace))?;
    Ok((outputs, trace))
}

fn run_with(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
    trace: Option<&mut Trace>,
) -> Result<Outputs, RunError> {
    match FileKind::of(program) {
        FileKind::Ir => run_ir(program, options, launch, trace),
        _ if options.stage != Stage::Machine => Err(options.locate(Fault::bad_input(format!(
            "stage `{}` needs LLVM IR, not emitted code",
            options.stage
        )))),
        _ => run_emitted(program, options, launch, trace).map_err(|fault| options.locate(fault)),
    }
}

fn run_ir(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
    trace: Option<&mut Trace>,
) -> Result<Outputs, RunError> {
    let source = Source::new(options.name(), program);
    let (text, located) = (read::decode(program), |error| source.locate(error));
    let (compiler, module) = (options.compiler()?, source.read_ir()?);
    let outputs = if options.stage == Stage::Ir {
        let target = compiler.target_for(&module).map_err(located)?;
        let module = reference_module(module, &compiler).map_err(located)?;
        check_launch(&module, target.as_target(), launch).map_err(|fault| options.locate(fault))?;
        warpwave_sim::ir::run(
            &module,
            launch,
            interpreter_options(&module, &target, &text),
        )
    } else {
        let stages = Stages::new(module, &compiler, &text).map_err(located)?;
        stages
            .check_launch(launch)
            .map_err(|fault| options.locate(fault))?;
        if options.stage == Stage::Machine {
            let emitted = RunOptions {
                file_name: format!("{} (compiled)", options.name()),
                cpu: Some(stages.processor().to_owned()),
                device: options.device,
                ..RunOptions::default()
            };
            let (code, launch) = (
                stages.code().map_err(located)?,
                stages.launch_of_code(launch),
            );
            return run_emitted(code, &emitted, &launch, trace)
                .map_err(|fault| emitted.locate(fault));
        }
        stages.run(Form::Legal, launch).map_err(located)?
    };
    outputs.map_err(|fault| options.locate(fault))
}

/// Runs PTX or a code object.
pub(crate) fn run_emitted(
    code: &[u8],
    options: &RunOptions,
    launch: &Launch,
    trace: Option<&mut Trace>,
) -> Result<Outputs, Fault> {
    match (FileKind::of(code), options.device) {
        (FileKind::CodeObject, true) => Err(Fault::unsupported("only PTX runs on a device")),
        (FileKind::CodeObject, false) => {
            // A dispatch counts its threads, in 32 bits for each axis. The simulator checks the rest.
            let limits = Limits {
                block: launch.block,
                grid: launch.block.map(|extent| u32::MAX / extent.max(1)),
                shared_bytes: u32::MAX,
            };
            launch.check_limits(&limits, 0)?;
            amdgcn::CodeObject::parse(code)?.run_with(launch, trace)
        }
        (_, true) => ptx::device::run(&read::decode_text(code), launch),
        (_, false) => {
            let program = ptx::Program::parse(&read::decode_text(code))?;
            let mut processors = warpwave_nvptx::PROCESSORS.iter();
            if let Some(processor) =
                processors.find(|known| Some(known.name) == options.cpu.as_deref())
            {
                program.check_shared_memory(launch, processor.shared_bytes())?;
            }
            program.run_with(launch, trace)
        }
    }
}

impl RunOptions {
    fn name(&self) -> &str {
        if self.file_name.is_empty() {
            "<input>"
        } else {
            &self.file_name
        }
    }

    fn compiler(&self) -> crate::Result<Compiler> {
        let compiler = self
            .cpu
            .iter()
            .fold(Compiler::new(), |compiler, cpu| compiler.cpu(cpu));
        self.libraries.iter().try_fold(compiler, |compiler, bytes| {
            Ok(compiler.link(
                Library::new(bytes)
                    .map_err(|error| Source::new("<library>", bytes).locate(error))?,
            ))
        })
    }

    fn locate(&self, fault: Fault) -> RunError {
        let name = self.name();
        let place = fault.position().map_or_else(
            || name.to_owned(),
            |(line, column)| format!("{name}:{line}:{column}"),
        );
        RunError::Fault { place, fault }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FileKind {
    Ir,
    Ptx,
    CodeObject,
}

impl FileKind {
    /// PTX opens with a directive or a C comment, and IR never does.
    fn of(contents: &[u8]) -> Self {
        if contents.starts_with(b"\x7fELF") {
            return Self::CodeObject;
        }
        match read::decode(contents).trim_ascii_start() {
            [b'.' | b'/', ..] => Self::Ptx,
            _ => Self::Ir,
        }
    }
}
