//! NumPy's `.npy` files.

use std::path::Path;

use super::{Error, Result, files};

/// A file's header, kept as it came so that the output has the same type and shape.
pub struct Header(Vec<u8>);

impl Header {
    /// For a one-dimensional array of bytes.
    pub fn of_bytes(count: usize) -> Self {
        // The data starts at byte 128, of which the magic string, the version and this length take 10.
        let description =
            format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({count},), }}");
        Self(
            [
                b"\x93NUMPY\x01\x00\x76\x00",
                format!("{description:117}\n").as_bytes(),
            ]
            .concat(),
        )
    }
}

/// Splits the file into its header and its data.
pub fn read(path: &Path) -> Result<(Header, Vec<u8>)> {
    let mut contents = files::read(path)?;
    let length = data_length(&contents).map_err(|problem| Error::in_file(path, problem))?;
    let data = contents.split_off(contents.len() - length);
    Ok((Header(contents), data))
}

pub fn write(path: &Path, header: &Header, data: &[u8]) -> Result<()> {
    files::write(path, &[&header.0, data].concat())
}

fn data_length(mut contents: &[u8]) -> std::result::Result<usize, String> {
    let header = npyz::NpyHeader::from_reader(&mut contents)
        .map_err(|error| format!("not a .npy file: {error}"))?;
    let element = header
        .dtype()
        .num_bytes()
        .filter(|_| !header.uses_pickled_array());
    let element = element.ok_or("an array of Python objects cannot be a buffer")?;
    if header.dtype().descr().contains("'>") {
        return Err("the array is big-endian, and GPUs are little-endian".to_owned());
    }
    let (promised, held) = (u128::from(header.len()) * element as u128, contents.len());
    if promised != held as u128 {
        return Err(format!(
            "the header promises {promised} bytes of data, and the file holds {held}"
        ));
    }
    Ok(held)
}
