//! How a command fails, and the exit status that goes with it.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub(super) type Result<T> = std::result::Result<T, Error>;

pub(super) enum Error {
    /// A fault in the input, or a difference found. Holds the whole text to print. Status 1.
    Failed(String),
    /// Wrong usage (status 2), or a request for help (status 0).
    Usage(clap::Error),
}

impl Error {
    pub(super) fn failed(message: impl Display) -> Self {
        Self::Failed(format!("error: {message}"))
    }

    pub(super) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::failed(format_args!("{}: {message}", path.display()))
    }

    pub(super) fn usage(message: impl Display) -> Self {
        Self::Usage(clap::Error::raw(
            clap::error::ErrorKind::InvalidValue,
            format!("{message}\n"),
        ))
    }

    /// Prints the error. Nothing is left to do if that fails too.
    pub(super) fn report(self) -> ExitCode {
        match self {
            Self::Failed(text) => {
                let _ = writeln!(std::io::stderr(), "{}", text.trim_end());
                ExitCode::FAILURE
            }
            Self::Usage(error) => {
                let _ = error.print();
                ExitCode::from(error.exit_code() as u8)
            }
        }
    }
}

impl From<clap::Error> for Error {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error)
    }
}

impl From<warpwave::Error> for Error {
    fn from(error: warpwave::Error) -> Self {
        match error.kind() {
            warpwave::ErrorKind::Usage => Self::usage(error.message()),
            _ => Self::Failed(error.report()),
        }
    }
}
