//! The flags that choose a target and say how to compile, shared by the subcommands.

use std::path::{Path, PathBuf};

use warpwave::{Compiler, Contraction, Library, Options, Source};

use super::{Result, files};

#[derive(clap::Args)]
pub(super) struct TargetOptions {
    /// The processor, such as sm_90 or gfx942 [default: the module's]
    #[arg(long, value_name = "CPU", overrides_with = "mcpu")]
    mcpu: Option<String>,
    /// The triple, such as nvptx64-nvidia-cuda or amdgcn-amd-amdhsa
    #[arg(long, value_name = "TRIPLE", overrides_with = "mtriple")]
    mtriple: Option<String>,
    /// The architecture, when there is no triple: nvptx64, nvptx or amdgcn
    #[arg(long, value_name = "ARCH")]
    march: Option<String>,
    /// Features, such as +ptx87 or +cumode
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    mattr: Vec<String>,
}

impl TargetOptions {
    pub(super) fn apply(&self, mut compiler: Compiler) -> Compiler {
        if let Some(cpu) = &self.mcpu {
            compiler = compiler.cpu(cpu);
        }
        if let Some(triple) = self.mtriple.as_ref().or(self.march.as_ref()) {
            compiler = compiler.triple(triple);
        }
        compiler.features(&self.mattr.join(","))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Contract {
    Off,
    On,
    Fast,
}

#[derive(clap::Args)]
pub(super) struct CodeOptions {
    /// The optimisation level
    #[arg(short = 'O', value_name = "0..3", default_value_t = 2, overrides_with = "level",
          value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// When a multiplication and an addition may be fused: never, where the IR's flags allow it, or always
    #[arg(long, value_enum, default_value = "on", value_name = "WHEN")]
    fp_contract: Contract,
    /// The same in llc's other spelling: 0 is off, and 1 and 2 are fast
    #[arg(long, value_name = "0..2", overrides_with_all = ["fp_contract", "nvptx_fma_level"],
          value_parser = clap::value_parser!(u8).range(0..=2))]
    nvptx_fma_level: Option<u8>,
    /// Check the prepared IR, the legal DAG and the register assignment
    #[arg(long, overrides_with = "verify_machineinstrs")]
    verify_machineinstrs: bool,
    /// Take the functions that FILE needs from this library, such as libdevice
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,
}

impl CodeOptions {
    fn contract(&self) -> Contract {
        match self.nvptx_fma_level {
            None => self.fp_contract,
            Some(0) => Contract::Off,
            Some(_) => Contract::Fast,
        }
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.opt_level = self.level;
        options.verify = self.verify_machineinstrs;
        options.contraction = match self.contract() {
            Contract::Off => Contraction::Never,
            Contract::On => Contraction::ByFlags,
            Contract::Fast => Contraction::Always,
        };
        options
    }

    /// The flags that give the same code, from any folder.
    pub(super) fn words(&self) -> Vec<String> {
        let contract = clap::ValueEnum::to_possible_value(&self.contract())
            .map(|value| format!("--fp-contract={}", value.get_name()));
        let libraries = self
            .link
            .iter()
            .flat_map(std::path::absolute)
            .map(|path| format!("--link={}", path.display()));
        [format!("-O{}", self.level)]
            .into_iter()
            .chain(contract)
            .chain(libraries)
            .collect()
    }

    /// A compiler with these options and libraries.
    pub(super) fn compiler(&self) -> Result<Compiler> {
        self.link
            .iter()
            .try_fold(Compiler::new().options(self.options()), |compiler, path| {
                let input = Input::read(path)?;
                Ok(compiler.link(
                    Library::new(&input.bytes).map_err(|error| input.source().locate(error))?,
                ))
            })
    }
}

/// The contents of an IR file.
pub(super) struct Input {
    name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub(super) fn read(path: &Path) -> Result<Input> {
        let name = if path == "-" {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        };
        Ok(Input {
            name,
            bytes: files::read(path)?,
        })
    }

    pub(super) fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes)
    }
}
