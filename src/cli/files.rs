//! Reading inputs and writing outputs. The path `-` is standard input or output.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use super::{Error, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let contents = if path == "-" {
        let mut contents = Vec::new();
        io::stdin().read_to_end(&mut contents).map(|_| contents)
    } else {
        fs::read(path)
    };
    contents.map_err(|error| Error::failed(format_args!("cannot read {}: {error}", path.display())))
}

/// Replaces the file only once all of `contents` is written.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if path == "-" {
        return print(contents);
    }
    replace(path, contents)
        .map_err(|error| Error::failed(format_args!("cannot write {}: {error}", path.display())))
}

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(contents: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(contents.as_ref()).and_then(|()| out.flush());
    written.map_err(|error| Error::failed(format_args!("cannot write to standard output: {error}")))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let destination = match fs::metadata(path) {
        // A device or a pipe must stay what it is.
        Ok(metadata) if !metadata.is_file() => return fs::write(path, contents),
        // So must a symbolic link.
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => path.to_owned(),
    };
    let temporary = destination.with_file_name(format!(".warpwave-{}.tmp", std::process::id()));
    let result =
        fs::write(&temporary, contents).and_then(|()| fs::rename(&temporary, &destination));
    if result.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    result
}
