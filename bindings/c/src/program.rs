//! What an `nvvmProgram` holds and does.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use warpwave::{Compiler, Error, ErrorKind, Library, Source};
use warpwave_core::ir::opaque::{self, Module};
use warpwave_core::read::merge;

use crate::Status;
use crate::options::{self, Settings};

pub(crate) struct Input {
    name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub(crate) fn new(name: Option<String>, bytes: &[u8]) -> Self {
        // Some clients count the zero byte that ends a text. Bitcode has other zeros.
        let bytes = bytes
            .strip_suffix(&[0])
            .filter(|text| !text.contains(&0))
            .unwrap_or(bytes)
            .to_vec();
        Self {
            name: name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| "<unnamed>".to_owned()),
            bytes,
        }
    }

    fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes)
    }

    fn library(&self) -> Result<Arc<Library>, Error> {
        Library::shared(&self.bytes).map_err(|error| self.source().locate(error))
    }
}

#[derive(Default)]
pub struct Program {
    pub(crate) modules: Vec<Input>,
    pub(crate) libraries: Vec<Input>,
    result: Option<Vec<u8>>,
    log: CString,
}

impl Program {
    pub(crate) fn result(&self) -> Option<&[u8]> {
        self.result.as_deref()
    }

    pub(crate) fn log(&self) -> &[u8] {
        self.log.as_bytes_with_nul()
    }

    pub(crate) fn verify(&mut self, options: &[String]) -> Status {
        self.attempt(options, |_, _| Ok(()))
            .err()
            .unwrap_or(Status::Success)
    }

    pub(crate) fn compile(&mut self, options: &[String]) -> Status {
        let compiled = self.attempt(options, |Settings { compiler, is_text }, module| {
            let mut bytes = compiler.prepare(module)?.emit()?.bytes;
            bytes.extend(is_text.then_some(0));
            Ok(bytes)
        });
        let status = compiled.as_ref().err().copied().unwrap_or(Status::Success);
        self.result = compiled.ok();
        status
    }

    /// Runs `action` on the linked modules. An error or a panic goes to the log.
    fn attempt<T>(
        &mut self,
        options: &[String],
        action: impl FnOnce(Settings, Module) -> Result<T, Error>,
    ) -> Result<T, Status> {
        self.log = CString::default();
        if self.modules.is_empty() {
            return Err(Status::NoModule);
        }
        let work = || {
            let mut settings = options::parse(options)?;
            let mut libraries: Vec<_> = self
                .libraries
                .iter()
                .map(Input::library)
                .collect::<Result<_, _>>()?;
            let mut own = Vec::new();
            for input in &self.modules {
                // Only bitcode is worth opening to find that out, as its bodies stay unread.
                match input
                    .bytes
                    .starts_with(b"BC")
                    .then(|| input.library())
                    .transpose()?
                {
                    Some(library) if library.is_nvidias() && self.modules.len() > 1 => {
                        libraries.push(library)
                    }
                    _ => own.push(input),
                }
            }
            settings.compiler = libraries
                .into_iter()
                .fold(settings.compiler, Compiler::link);
            let (first, others) = own
                .split_first()
                .ok_or_else(|| Error::invalid("the program has only libraries"))?;
            let mut module = opaque::unseal(first.source().read()?);
            for other in others {
                merge(&mut module, &*other.library()?)
                    .map_err(|error| other.source().locate(error))?;
            }
            action(settings, opaque::seal(module)).map_err(|error| first.source().locate(error))
        };
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        outcome.map_err(|error| {
            self.log = CString::new(error.report().replace('\0', " ")).unwrap_or_default();
            match error.kind() {
                ErrorKind::Invalid => Status::InvalidIr,
                ErrorKind::Usage => Status::InvalidOption,
                _ => Status::Compilation,
            }
        })
    }
}
