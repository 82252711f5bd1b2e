//! Runs a kernel from IR, PTX or a code object.

use warpwave_core::read;
pub use warpwave_sim::{
    Argument, Counts, Fault, FaultKind, InstructionProfile, Launch, Outputs, Profile, Progress,
    ScalarType, SourceLine, TensorElement, TensorMap, Trace,
};
use warpwave_sim::{Limits, Monitor, amdgcn, ptx};

use crate::inspect::Listing;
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
    /// Also look for data races, reads of shared memory that nothing wrote, and barriers that only some threads pass.
    pub sanitize: bool,
    /// Is told how many blocks have run.
    pub progress: Option<Progress>,
}

/// What [`record`] keeps of a launch besides its buffers.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Records {
    /// The instructions that the first block's first thread (PTX) or wave (AMD) executed.
    pub trace: bool,
    /// What each instruction did, over all threads.
    pub profile: bool,
}

/// A launch's buffers, and the records that were asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// As from [`run`].
    pub outputs: Outputs,
    /// See [`Records::trace`].
    pub trace: Option<Trace>,
    /// For IR without line tables, its lines are those of the IR.
    pub profile: Option<Profile>,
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
    /// What the sanitizer found, then the fault that ended the launch, if one did. Each has its place, as above.
    #[error("{}", .0.iter().map(|(place, fault)| format!("{place}: {fault}")).collect::<Vec<_>>().join("\n\n"))]
    Findings(Vec<(String, Fault)>),
    /// The IR could not be read or compiled.
    #[error(transparent)]
    Compile(#[from] warpwave_core::Error),
}

/// Runs `launch` and returns its buffers. The kind of `program` is told from its contents.
pub fn run(program: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, RunError> {
    record(program, options, launch, Records::default()).map(|recording| recording.outputs)
}

/// As [`run`], with the instructions that the first block's first thread (PTX) or wave (AMD) executed.
pub fn trace(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
) -> Result<(Outputs, Trace), RunError> {
    let records = Records {
        trace: true,
        ..Records::default()
    };
    let recording = record(program, options, launch, records)?;
    Ok((recording.outputs, recording.trace.unwrap_or_default()))
}

/// As [`run`], with a trace or a profile.
///
/// ```
/// use warpwave::run::{Argument, Launch, Records, RunOptions, record};
///
/// let ptx = ".version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 p) { .reg .b64 a; .reg .b32 t;
///     ld.param.u64 a, [p]; mov.u32 t, %tid.x; mad.wide.u32 a, t, 8, a; st.global.u32 [a], t; }";
/// let launch = Launch::new("k", [1; 3], [32, 1, 1], vec![Argument::Buffer(vec![0; 256])]);
/// let mut records = Records::default();
/// records.profile = true;
/// let profile = record(ptx.as_bytes(), &RunOptions::default(), &launch, records)?.profile.unwrap();
/// assert_eq!(profile.total().sectors_per_request(), Some(8.0));
/// # Ok::<(), warpwave::run::RunError>(())
/// ```
pub fn record(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
    records: Records,
) -> Result<Recording, RunError> {
    let refuse = |reason: &str| Err(options.locate(Fault::bad_input(reason)));
    if (records.trace || records.profile) && (options.device || options.stage != Stage::Machine) {
        return refuse("only emitted code on a simulator can be traced or profiled");
    }
    if options.sanitize && options.device {
        return refuse("the sanitizer needs a simulator");
    }
    let mut monitor = Monitor::default();
    monitor.trace = records.trace.then(Trace::default);
    monitor.profile = records.profile.then(Profile::default);
    monitor.findings = options.sanitize.then(Vec::new);
    monitor.progress = options.progress.clone();
    let outputs = match FileKind::of(program) {
        FileKind::Ir => run_ir(program, options, launch, &mut monitor)?,
        _ if options.stage != Stage::Machine => {
            return refuse(&format!(
                "stage `{}` needs LLVM IR, not emitted code",
                options.stage
            ));
        }
        _ => options.conclude(
            run_emitted(program, options, launch, &mut monitor),
            &mut monitor,
        )?,
    };
    Ok(Recording {
        outputs,
        trace: monitor.trace,
        profile: monitor.profile,
    })
}

fn run_ir(
    program: &[u8],
    options: &RunOptions,
    launch: &Launch,
    monitor: &mut Monitor,
) -> Result<Outputs, RunError> {
    let source = Source::new(options.name(), program);
    let (text, located) = (read::decode(program), |error| source.locate(error));
    let (compiler, module) = (options.compiler()?, source.read_ir()?);
    if options.stage == Stage::Ir {
        let target = compiler.target_for(&module).map_err(located)?;
        let module = reference_module(module, &compiler).map_err(located)?;
        check_launch(&module, target.as_target(), launch).map_err(|fault| options.locate(fault))?;
        let outcome = warpwave_sim::ir::run_with(
            &module,
            launch,
            interpreter_options(&module, &target, &text),
            monitor,
        );
        return options.conclude(outcome, monitor);
    }
    let compiler = if monitor.profile.is_some() {
        compiler.reporting()
    } else {
        compiler
    };
    let stages = Stages::new(module, &compiler, &text).map_err(located)?;
    stages
        .check_launch(launch)
        .map_err(|fault| options.locate(fault))?;
    if options.stage == Stage::Legal {
        return options.conclude(
            stages.run(Form::Legal, launch, monitor).map_err(located)?,
            monitor,
        );
    }
    let emitted = RunOptions {
        file_name: format!("{} (compiled)", options.name()),
        cpu: Some(stages.processor().to_owned()),
        device: options.device,
        ..RunOptions::default()
    };
    let outcome = run_emitted(
        stages.code().map_err(located)?,
        &emitted,
        &stages.launch_of_code(launch),
        monitor,
    );
    if let Some(profile) = &mut monitor.profile {
        let (origins, listing) = (
            stages.attribute(profile).map_err(located)?,
            Listing::new(source),
        );
        let has_line_tables = origins
            .iter()
            .flatten()
            .any(|origin| origin.source.is_some());
        for (instruction, origin) in profile.instructions.iter_mut().zip(origins) {
            instruction.source = origin.and_then(|origin| match has_line_tables {
                true => origin.source,
                false => listing.source_line(origin.position, options.name()),
            });
        }
    }
    emitted.conclude(outcome, monitor)
}

/// Runs PTX or a code object.
pub(crate) fn run_emitted(
    code: &[u8],
    options: &RunOptions,
    launch: &Launch,
    monitor: &mut Monitor,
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
            amdgcn::CodeObject::parse(code)?.run_with(launch, monitor)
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
            program.run_with(launch, monitor)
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

    fn place(&self, fault: &Fault) -> String {
        let name = self.name();
        fault.position().map_or_else(
            || name.to_owned(),
            |(line, column)| format!("{name}:{line}:{column}"),
        )
    }

    fn locate(&self, fault: Fault) -> RunError {
        RunError::Fault {
            place: self.place(&fault),
            fault,
        }
    }

    /// A launch with findings has failed, even if it ran to its end.
    fn conclude(
        &self,
        outcome: Result<Outputs, Fault>,
        monitor: &mut Monitor,
    ) -> Result<Outputs, RunError> {
        let Some(findings) = monitor
            .findings
            .take()
            .filter(|findings| !findings.is_empty())
        else {
            return outcome.map_err(|fault| self.locate(fault));
        };
        let faults = findings.into_iter().chain(outcome.err());
        Err(RunError::Findings(
            faults.map(|fault| (self.place(&fault), fault)).collect(),
        ))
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
