//! Runs a kernel from IR, PTX or a code object.

use warpwave_sim::ptx;
pub use warpwave_sim::{Argument, Fault, FaultKind, Launch, Outputs, ScalarType};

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
    let source = warpwave_core::read::decode(program);
    let module = warpwave_core::read::read(program).map_err(|error| error.in_source(&options.file_name, &source))?;
    let mut processor = match options.cpu.as_deref().and_then(|cpu| cpu.strip_prefix("gfx")) {
        Some(number) => warpwave_sim::Options::amdgpu(if number.starts_with('9') { 64 } else { 32 }),
        None => warpwave_sim::Options::NVPTX,
    };
    processor.source = &source;
    let outputs = match options.stage {
        Stage::Ir => warpwave_sim::ir::run(&module, launch, processor),
        stage => Err(Fault::unsupported(format!("running IR at stage `{stage}`"))),
    };
    outputs.map_err(|fault| options.locate(fault))
}

/// Runs PTX or a code object.
fn run_emitted(code: &[u8], options: &RunOptions, launch: &Launch) -> Result<Outputs, Fault> {
    match (FileKind::of(code), options.device) {
        (FileKind::CodeObject, true) => Err(Fault::unsupported("only PTX runs on a device")),
        (FileKind::CodeObject, false) => Err(Fault::unsupported("running a code object")),
        (_, true) => ptx::device::run(&String::from_utf8_lossy(code), launch),
        (_, false) => ptx::run(&String::from_utf8_lossy(code), launch),
    }
}

impl RunOptions {
    fn locate(&self, fault: Fault) -> RunError {
        let name = if self.file_name.is_empty() { "<input>" } else { &self.file_name };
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
