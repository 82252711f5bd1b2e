//! Turns errors and panics into the exceptions of `warpwave._errors`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use warpwave::run::{Fault, FaultKind, RunError};
use warpwave::{Error, ErrorKind};

pyo3::import_exception!(warpwave._errors, InternalError);
pyo3::import_exception!(warpwave._errors, InvalidInputError);
pyo3::import_exception!(warpwave._errors, KernelFault);
pyo3::import_exception!(warpwave._errors, LimitError);
pyo3::import_exception!(warpwave._errors, UnsupportedError);
pyo3::import_exception!(warpwave._errors, UsageError);

/// Runs `work` without the GIL.
pub(crate) fn detached<T: Send>(
    python: Python,
    work: impl FnOnce() -> Result<T, RunError> + Send,
) -> PyResult<T> {
    let outcome = python.detach(|| catch_unwind(AssertUnwindSafe(work)));
    outcome
        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic).into()))
        .map_err(exception)
}

fn exception(error: RunError) -> PyErr {
    let message = error.to_string();
    match error {
        RunError::Compile(error) => match error.kind() {
            ErrorKind::Invalid => InvalidInputError::new_err(error.report()),
            ErrorKind::Unsupported => UnsupportedError::new_err(error.report()),
            ErrorKind::Limit => LimitError::new_err(error.report()),
            ErrorKind::Usage => UsageError::new_err(error.message().to_owned()),
            _ => InternalError::new_err(error.report()),
        },
        RunError::Fault { fault, .. } => match fault.kind() {
            FaultKind::BadInput => InvalidInputError::new_err(message),
            FaultKind::Unsupported => UnsupportedError::new_err(message),
            _ => kernel_fault(message, &fault),
        },
        RunError::Findings(faults) if !faults.is_empty() => kernel_fault(message, &faults[0].1),
        _ => InternalError::new_err(message),
    }
}

fn kernel_fault(message: String, fault: &Fault) -> PyErr {
    let [block, thread] =
        [fault.block(), fault.thread()].map(|index| index.map(<(u32, u32, u32)>::from));
    KernelFault::new_err((
        message,
        fault.kind().to_string(),
        block,
        thread,
        fault.instruction().map(str::to_owned),
    ))
}
