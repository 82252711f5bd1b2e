//! `warpwave FILE`: compiling, as `llc` does.

use std::path::PathBuf;

use warpwave::FileType;

use super::target::{CodeOptions, Input, TargetOptions};
use super::{Error, Result, files};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    /// PTX or AMDGPU assembly
    Asm,
    /// A relocatable AMDGPU ELF file
    Obj,
    /// An AMDGPU code object, ready to load
    Hsaco,
    /// Compile, and write nothing
    Null,
}

#[derive(clap::Args)]
pub struct Options {
    /// LLVM IR, as text or bitcode
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the output goes [default: standard output for standard input, else FILE.s, FILE.o or FILE.hsaco]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    /// What to write
    #[arg(
        long,
        value_enum,
        default_value = "asm",
        value_name = "TYPE",
        overrides_with = "filetype"
    )]
    filetype: Kind,
    #[command(flatten)]
    code: CodeOptions,
    /// The most threads to compile with [default: one for each core]
    #[arg(short = 'j', value_name = "THREADS", value_parser = clap::value_parser!(u16).range(..=1024))]
    threads: Option<u16>,
}

pub fn execute(options: &Options) -> Result<()> {
    let (file_type, extension) = match options.filetype {
        Kind::Asm | Kind::Null => (FileType::Assembly, "s"),
        Kind::Obj => (FileType::Object, "o"),
        Kind::Hsaco => (FileType::CodeObject, "hsaco"),
    };
    let mut settings = options.code.options();
    settings.file_type = file_type;
    settings.threads = options.threads.unwrap_or(0).into();
    let compiler = options
        .target
        .apply(options.code.compiler()?)
        .options(settings);
    let input = Input::read(&options.file)?;
    let prepared = compiler.load(input.source())?;
    let output = prepared
        .emit()
        .map_err(|error| input.source().locate(error))?;
    // The process is about to end, which frees it all at once.
    std::mem::forget((prepared, compiler, input));
    match &options.output {
        _ if options.filetype == Kind::Null => Ok(()),
        Some(path) => files::write(path, &output.bytes),
        None if options.file == *"-" => files::print(&output.bytes),
        None => {
            let path = options.file.with_extension(extension);
            files::check_output(&path, "name the output with -o")?;
            files::write(&path, &output.bytes)
        }
    }
}
