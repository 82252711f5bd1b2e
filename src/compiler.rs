//! The library's front door.

use std::sync::{Arc, Mutex, PoisonError};

use warpwave_core::ir::{Module, opaque};
use warpwave_core::read::{self, Library};
use warpwave_core::target::{FileType, Options, Output, Row, Target};
use warpwave_core::{Error, Result};
use warpwave_lowering::PassLog;

use crate::targets::{AnyTarget, AsTarget, Selection};

/// LLVM IR as text or bitcode, with the name that errors call it by.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

impl<'a> Source<'a> {
    /// `name` is usually the file's path.
    pub fn new(name: &'a str, bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Source<'a> {
        Source {
            name,
            bytes: bytes.as_ref(),
        }
    }

    /// What errors call it.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// The text or the bitcode.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Reads and verifies the module.
    pub fn read(self) -> Result<opaque::Module> {
        self.read_ir().map(opaque::seal)
    }

    pub(crate) fn read_ir(self) -> Result<Module> {
        read::read(self.bytes).map_err(|error| self.locate(error))
    }

    /// Gives an error about this source its file name, line and column.
    pub fn locate(self, error: Error) -> Error {
        error.in_source(self.name, &read::decode(self.bytes))
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Source<'a> {
    fn from(bytes: &'a T) -> Source<'a> {
        Source::new("<input>", bytes)
    }
}

/// Compiles modules for one target. Make it once, and share it between calls and threads.
///
/// ```
/// let compiler = warpwave::Compiler::new().cpu("sm_90");
/// let ptx = compiler.compile("define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }")?;
/// assert!(String::from_utf8_lossy(&ptx).contains("add.s32"));
/// # Ok::<(), warpwave::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Compiler {
    selection: Selection,
    options: Options,
    libraries: Vec<Arc<Library>>,
    custom: Option<Arc<AnyTarget>>,
    /// The target of the last module, since filling its tables costs as much as a small kernel.
    last_target: Arc<Mutex<Option<Chosen>>>,
}

type Chosen = (Selection, Arc<AnyTarget>);

impl Compiler {
    /// A compiler that takes the target from each module.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// The processor, as `-mcpu` names it. [`crate::processors`] lists them.
    #[must_use]
    pub fn cpu(mut self, name: &str) -> Compiler {
        self.selection.cpu = Some(name.to_owned());
        // Clones for different processors would evict each other's target.
        self.last_target = Arc::default();
        self
    }

    /// The triple, as `-mtriple` gives it.
    #[must_use]
    pub fn triple(mut self, triple: &str) -> Compiler {
        self.selection.triple = Some(triple.to_owned());
        self
    }

    /// The features, as `-mattr` lists them: `+ptx87`, `+cumode`.
    #[must_use]
    pub fn features(mut self, features: &str) -> Compiler {
        self.selection.features = features.to_owned();
        self
    }

    /// A target of your own, in place of the built-in ones.
    #[must_use]
    pub fn target(mut self, target: Box<dyn Target>) -> Compiler {
        self.custom = Some(Arc::new(target.into()));
        self
    }

    /// The optimisation level, the form of the output and the rest.
    #[must_use]
    pub fn options(mut self, options: Options) -> Compiler {
        self.options = options;
        self
    }

    /// A library, such as libdevice, from which each module takes the definitions that it needs.
    #[must_use]
    pub fn link(mut self, library: impl Into<Arc<Library>>) -> Compiler {
        self.libraries.push(library.into());
        self
    }

    /// Compiles text or bitcode to what [`Options::file_type`] asks for.
    pub fn compile<'a>(&self, source: impl Into<Source<'a>>) -> Result<Vec<u8>> {
        let source = source.into();
        self.load(source)?
            .emit()
            .map(|output| output.bytes)
            .map_err(|error| source.locate(error))
    }

    /// Compiles a module that was read or built before.
    pub fn compile_module(&self, module: opaque::Module) -> Result<Vec<u8>> {
        Ok(self.prepare(module)?.emit()?.bytes)
    }

    /// Reads, links and prepares: everything that comes before the DAG.
    pub fn load(&self, source: Source<'_>) -> Result<Prepared> {
        self.prepare(source.read()?)
            .map_err(|error| source.locate(error))
    }

    /// Links and prepares a module.
    pub fn prepare(&self, module: opaque::Module) -> Result<Prepared> {
        let mut module = opaque::unseal(module);
        let target = self.target_for(&module)?;
        self.link_into(&mut module)?;
        let dialect = target.dialect(&module);
        let log = warpwave_lowering::prepare_module(
            &mut module,
            target.as_target(),
            &dialect,
            &self.options,
        )?;
        Ok(Prepared {
            module: opaque::seal(module),
            log,
            target,
            options: self.options.clone(),
        })
    }

    /// Every row of the target's three action tables.
    pub fn actions(&self) -> Result<Vec<Row>> {
        Ok(self
            .target_for(&Module::default())?
            .as_target()
            .tables()
            .rows())
    }

    #[cfg(feature = "sim")]
    pub(crate) fn settings(&self) -> &Options {
        &self.options
    }

    pub(crate) fn reporting(mut self) -> Compiler {
        (self.options.report, self.options.file_type) = (true, FileType::Assembly);
        self
    }

    pub(crate) fn link_into(&self, module: &mut Module) -> Result<()> {
        read::link_all(module, self.libraries.iter().map(Arc::as_ref))
    }

    pub(crate) fn target_for(&self, module: &Module) -> Result<Arc<AnyTarget>> {
        if let Some(custom) = &self.custom {
            return Ok(Arc::clone(custom));
        }
        let selection = self.selection.completed(module)?;
        let mut last = self
            .last_target
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((_, target)) = last.as_ref().filter(|(known, _)| *known == selection) {
            return Ok(Arc::clone(target));
        }
        let target = Arc::new(selection.create()?);
        *last = Some((selection, Arc::clone(&target)));
        Ok(target)
    }
}

/// A module that is ready for its target's DAG.
pub struct Prepared {
    module: opaque::Module,
    log: PassLog,
    pub(crate) target: Arc<AnyTarget>,
    options: Options,
}

impl Prepared {
    /// The module after all IR passes.
    pub fn module(&self) -> &opaque::Module {
        &self.module
    }

    pub(crate) fn ir(&self) -> &Module {
        opaque::open(&self.module)
    }

    /// What [`Options::print_after`] and [`Options::time_passes`] asked for.
    pub fn log(&self) -> &PassLog {
        &self.log
    }

    /// The target that the module was prepared for.
    pub fn target(&self) -> &dyn Target {
        self.target.as_target()
    }

    /// The code, and with [`Options::report`] what each function became. [`Source::locate`] completes an error.
    pub fn emit(&self) -> Result<Output> {
        self.target().emit(&self.module, &self.options)
    }

    /// The functions that need code, or only the one called `name`.
    pub(crate) fn contexts(
        &self,
        name: Option<&str>,
    ) -> Result<Vec<warpwave_core::dag::FunctionContext<'_>>> {
        let all = || warpwave_lowering::function_contexts(self.ir(), self.target(), &self.options);
        let chosen: Vec<_> = all()
            .filter(|context| name.is_none_or(|name| name == context.function.name()))
            .collect();
        if let Some(name) = name.filter(|_| chosen.is_empty()) {
            let names: Vec<_> = all().map(|context| context.function.name()).collect();
            return Err(Error::invalid(format!(
                "no function '{name}' has code; these do: {}",
                names.join(", ")
            )));
        }
        Ok(chosen)
    }
}
