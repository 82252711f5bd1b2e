//! Compiling, and reporting on the code.

use std::borrow::Cow;

use pyo3::prelude::*;
use warpwave::{Contraction, FileType, Library, Options, Source};

use crate::errors::{UsageError, detached};

/// A function's name, its instructions with their classes, its registers, its spills and its occupancy.
type Report = (
    String,
    Vec<(String, String)>,
    Vec<(&'static str, u32)>,
    Option<u32>,
    Option<u32>,
);

/// The `Settings` tuple of `_compile.py`.
#[derive(FromPyObject)]
struct Settings {
    cpu: Option<String>,
    features: String,
    opt_level: i64,
    file_type: String,
    fp_contract: String,
    threads: usize,
    report: bool,
}

impl Settings {
    fn options(&self) -> PyResult<Options> {
        let mut options = Options::default();
        options.opt_level = match self.opt_level {
            level @ 0..=3 => level as u8,
            level => {
                return Err(UsageError::new_err(format!(
                    "opt_level is 0 to 3, not {level}"
                )));
            }
        };
        options.file_type = match self.file_type.as_str() {
            "asm" => FileType::Assembly,
            "obj" => FileType::Object,
            "hsaco" => FileType::CodeObject,
            other => {
                return Err(UsageError::new_err(format!(
                    "file_type is 'asm', 'obj' or 'hsaco', not '{other}'"
                )));
            }
        };
        options.contraction = match self.fp_contract.as_str() {
            "off" => Contraction::Never,
            "on" => Contraction::ByFlags,
            "fast" => Contraction::Always,
            other => {
                return Err(UsageError::new_err(format!(
                    "fp_contract is 'off', 'on' or 'fast', not '{other}'"
                )));
            }
        };
        (options.threads, options.report) = (self.threads, self.report);
        Ok(options)
    }
}

#[pyclass(frozen)]
pub struct Compiler(warpwave::Compiler);

#[pymethods]
impl Compiler {
    #[new]
    fn new(
        python: Python,
        settings: Settings,
        libraries: Vec<(String, Vec<u8>)>,
    ) -> PyResult<Self> {
        let mut compiler = warpwave::Compiler::new()
            .features(&settings.features)
            .options(settings.options()?);
        if let Some(cpu) = &settings.cpu {
            compiler = compiler.cpu(cpu);
        }
        detached(python, || {
            for (name, bytes) in &libraries {
                compiler = compiler.link(
                    Library::shared(bytes)
                        .map_err(|error| Source::new(name, bytes).locate(error))?,
                );
            }
            Ok(Self(compiler))
        })
    }

    fn compile(&self, python: Python, name: &str, bytes: &[u8]) -> PyResult<Cow<'static, [u8]>> {
        detached(python, || {
            Ok(self.0.compile(Source::new(name, bytes))?.into())
        })
    }

    fn report(&self, python: Python, name: &str, bytes: &[u8]) -> PyResult<Vec<Report>> {
        detached(python, || {
            let source = Source::new(name, bytes);
            let prepared = self.0.load(source)?;
            let functions = prepared
                .emit()
                .map_err(|error| source.locate(error))?
                .functions;
            let reports = functions.into_iter().map(|report| {
                let name = prepared.module().function_name(report.function).to_owned();
                let instructions = report
                    .instructions
                    .into_iter()
                    .map(|it| (it.text, it.class.to_string()))
                    .collect();
                (
                    name,
                    instructions,
                    report.registers,
                    report.spills,
                    report.occupancy,
                )
            });
            Ok(reports.collect())
        })
    }
}

#[pyfunction]
pub(crate) fn processors() -> Vec<&'static str> {
    warpwave::processors()
        .map(|processor| processor.name)
        .collect()
}
