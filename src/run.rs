//! Runs a kernel from IR, PTX or a code object.

use warpwave_core::dag::FunctionContext;
use warpwave_core::read;
use warpwave_core::target::{Target, Vendor};
use warpwave_lowering::Lowering;
use warpwave_sim::ptx;
pub use warpwave_sim::{Argument, Fault, FaultKind, Launch, Outputs, ScalarType};

use crate::targets::AsTarget;
use crate::{Compiler, FileType, Library, Options, Source};

/// Which form of an IR module runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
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

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// What errors call the program.
    pub file_name: String,
    /// The processor to compile IR for. `None` takes it from the module.
    pub cpu: Option<String>,
    pub stage: Stage,
    /// Run on an NVIDIA GPU instead of the simulator.
    pub device: bool,
    /// The contents of IR libraries to link.
    pub libraries: Vec<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The program could not be loaded, or it faulted.
    #[error("{place}: {fault}")]
    Fault { place: String, fault: Fault },
    /// The IR could not be read or compiled.
    #[error(transparent)]
    Compile(#[from] warpwave_core::Error),
}

/// Runs `launch` and returns its buffers. The kind of `program` is told from its contents.
pub fn run(program: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, RunError> {
    match FileKind::of(program) {
        FileKind::Ir => run_ir(program, options, launch),
        _ if options.stage != Stage::Machine => {
            Err(options.locate(Fault::bad_input(format!("stage `{}` needs LLVM IR, not emitted code", options.stage))))
        }
        _ => run_emitted(program, options, launch).map_err(|fault| options.locate(fault)),
    }
}

fn run_ir(program: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, RunError> {
    let source = Source::new(options.name(), program);
    let outputs = match options.stage {
        Stage::Ir | Stage::Legal => interpret(source, options, launch).map_err(|error| source.locate(error))?,
        Stage::Machine => {
            let code = emit(source, options).map_err(|error| source.locate(error))?;
            let emitted = RunOptions { file_name: format!("{} (compiled)", options.name()), ..RunOptions::default() };
            return run_emitted(&code, options, launch).map_err(|fault| emitted.locate(fault));
        }
    };
    outputs.map_err(|fault| options.locate(fault))
}

fn interpret(source: Source<'_>, options: &RunOptions, launch: &Launch) -> crate::Result<Result<Outputs, Fault>> {
    let (compiler, mut module, text) = (options.compiler()?, source.read()?, read::decode(source.bytes()));
    let target = compiler.target_for(&module)?;
    let mut processor = simulated_processor(target.as_target());
    processor.source = &text;
    if options.stage == Stage::Ir {
        if !module.has_data_layout {
            module.types.set_layout(target.as_target().data_layout());
        }
        compiler.link_into(&mut module)?;
        return Ok(warpwave_sim::ir::run(&module, launch, processor));
    }
    let (prepared, mut lowering) = (compiler.prepare(module)?, Lowering::default());
    let lower = |context: FunctionContext<'_>| {
        Ok((context.id, lowering.lower(&context, warpwave_lowering::Stage::Legal)?.dag.clone()))
    };
    let dags =
        prepared.contexts(None)?.into_iter().map::<crate::Result<_>, _>(lower).collect::<crate::Result<Vec<_>>>()?;
    Ok(warpwave_sim::dag::run(prepared.module(), &dags, prepared.target(), launch, processor))
}

/// What the interpreters must know of the processor.
pub(crate) fn simulated_processor(target: &dyn Target) -> warpwave_sim::Options<'static> {
    match target.processor().strip_prefix("gfx") {
        Some(number) => warpwave_sim::Options::amdgpu(if number.starts_with('9') { 64 } else { 32 }),
        None => warpwave_sim::Options::NVPTX,
    }
}

/// Compiles to the form that the target's simulator loads.
fn emit(source: Source<'_>, options: &RunOptions) -> crate::Result<Vec<u8>> {
    let (compiler, module, mut settings) = (options.compiler()?, source.read()?, verifying());
    if compiler.target_for(&module)?.as_target().ir_rules().vendor == Some(Vendor::Amd) {
        settings.file_type = FileType::CodeObject;
    }
    Ok(compiler.options(settings).prepare(module)?.emit()?.bytes)
}

/// Simulating costs far more than checking the compiler's work.
fn verifying() -> Options {
    let mut options = Options::default();
    options.verify = true;
    options
}

/// Runs PTX or a code object.
fn run_emitted(code: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, Fault> {
    match (FileKind::of(code), options.device) {
        (FileKind::CodeObject, true) => Err(Fault::unsupported("only PTX runs on a device")),
        (FileKind::CodeObject, false) => warpwave_sim::amdgcn::run(code, launch),
        (_, true) => ptx::device::run(&String::from_utf8_lossy(code), launch),
        (_, false) => ptx::run(&String::from_utf8_lossy(code), launch),
    }
}

impl RunOptions {
    fn name(&self) -> &str {
        if self.file_name.is_empty() { "<input>" } else { &self.file_name }
    }

    fn compiler(&self) -> crate::Result<Compiler> {
        let compiler = self.cpu.iter().fold(Compiler::new().options(verifying()), |compiler, cpu| compiler.cpu(cpu));
        self.libraries.iter().try_fold(compiler, |compiler, bytes| {
            Ok(compiler.link(Library::new(bytes).map_err(|error| Source::new("<library>", bytes).locate(error))?))
        })
    }

    fn locate(&self, fault: Fault) -> RunError {
        let name = self.name();
        let place =
            fault.position().map_or_else(|| name.to_owned(), |(line, column)| format!("{name}:{line}:{column}"));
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
        match contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents).trim_ascii_start() {
            [0x7f, b'E', b'L', b'F', ..] => Self::CodeObject,
            [b'.' | b'/', ..] => Self::Ptx,
            _ => Self::Ir,
        }
    }
}
