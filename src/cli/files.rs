//! Reading inputs and writing outputs. The path `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use same_file::Handle;

use super::{Error, Result};

const STANDARD_OUTPUT: [&str; 3] = ["-", "/dev/stdout", "/dev/fd/1"];

/// What the command has read, so that no output replaces any of it.
static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    INPUTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(path.to_owned());
    let contents = if path == "-" {
        let mut contents = Vec::new();
        io::stdin().read_to_end(&mut contents).map(|_| contents)
    } else {
        fs::read(path)
    };
    contents.map_err(|error| Error::failed(format_args!("cannot read {}: {error}", path.display())))
}

/// What identifies a regular file under any of its names. Anything else is not opened, since a pipe would block.
fn identity(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Refuses an output that is one of the inputs so far. `remedy` says how to name another.
pub(super) fn check_output(path: &Path, remedy: &str) -> Result<()> {
    let Some(output) = identity(path).filter(|_| path != "-") else {
        return Ok(());
    };
    let is_output = |input: &PathBuf| {
        let input = if *input == *"-" {
            Handle::stdin().ok()
        } else {
            identity(input)
        };
        input.as_ref() == Some(&output)
    };
    if INPUTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .any(is_output)
    {
        return Err(Error::usage(format_args!(
            "the output would replace the input {}; {remedy}",
            path.display()
        )));
    }
    Ok(())
}

/// Writes into the file that is there, so that its links, its mode and the handles that others hold stay good.
pub(super) fn write(path: &Path, contents: &[u8]) -> Result<()> {
    check_output(path, "name another file")?;
    // Opened anew, standard output would lose what a shell's `>>` keeps.
    if STANDARD_OUTPUT.iter().any(|&name| path == name) {
        return print(contents);
    }
    let is_new = !path.exists();
    overwrite(path, contents).map_err(|error| {
        if is_new {
            let _ = fs::canonicalize(path).and_then(fs::remove_file);
        }
        Error::failed(format_args!("cannot write {}: {error}", path.display()))
    })
}

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub(super) fn print(contents: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(contents.as_ref()).and_then(|()| out.flush());
    written.map_err(|error| Error::failed(format_args!("cannot write to standard output: {error}")))
}

/// The part that makes the file longer goes first, so a full disk leaves the old contents as they were.
fn overwrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return file.write_all(contents);
    }
    let (front, growth) = contents.split_at(metadata.len().min(contents.len() as u64) as usize);
    file.seek(SeekFrom::End(0))?;
    if let Err(error) = file.write_all(growth) {
        return file.set_len(metadata.len()).and(Err(error));
    }
    file.rewind()?;
    file.write_all(front)?;
    file.set_len(contents.len() as u64)
}
