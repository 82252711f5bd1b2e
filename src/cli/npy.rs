//! NumPy's `.npy` files. A kernel sees an array's elements row by row, whichever order the file has.

use std::path::Path;

use npyz::{NpyHeader, Order};

use super::{Error, Result, files};

const MAGIC: &[u8] = b"\x93NUMPY";

/// A file's header, kept as it came so that the output has the same type and shape.
pub(super) struct Header {
    bytes: Vec<u8>,
    /// The shape, if the file holds the elements column by column.
    column_major_shape: Option<Vec<u64>>,
}

impl Header {
    /// For a one-dimensional array of bytes.
    pub(super) fn of_bytes(count: usize) -> Self {
        // The data starts at byte 128, of which the magic string, the version and this length take 10.
        let description =
            format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({count},), }}");
        Self {
            bytes: [
                MAGIC,
                b"\x01\x00\x76\x00",
                format!("{description:117}\n").as_bytes(),
            ]
            .concat(),
            column_major_shape: None,
        }
    }
}

/// Splits the file into its header and its data.
pub(super) fn read(path: &Path) -> Result<(Header, Vec<u8>)> {
    let mut bytes = files::read(path)?;
    let (header, length) = parse_header(&bytes)
        .map_err(|problem| Error::in_file(path, format_args!("not a .npy file: {problem}")))?;
    let mut data = bytes.split_off(length);
    check_data(&header, data.len()).map_err(|problem| Error::in_file(path, problem))?;
    let column_major_shape = (header.order() == Order::Fortran).then(|| header.shape().to_vec());
    if let Some(shape) = &column_major_shape {
        data = reverse_axes(&data, shape.iter().rev());
    }
    Ok((
        Header {
            bytes,
            column_major_shape,
        },
        data,
    ))
}

pub(super) fn write(path: &Path, header: &Header, data: &[u8]) -> Result<()> {
    let columns = header
        .column_major_shape
        .as_ref()
        .map(|shape| reverse_axes(data, shape.iter()));
    files::write(
        path,
        &[&header.bytes, columns.as_deref().unwrap_or(data)].concat(),
    )
}

/// The header and its length. npyz reads neither the Latin-1 of versions 1 and 2 nor an 8-bit float, so it gets the
/// same header in version 3, with opaque bytes for such floats.
fn parse_header(file: &[u8]) -> std::result::Result<(NpyHeader, usize), String> {
    let (version, length, rest) = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => (1, u32::from_le_bytes([a, b, 0, 0]), rest),
        Some(&[version @ (2 | 3), _, a, b, c, d, ref rest @ ..]) => {
            (version, u32::from_le_bytes([a, b, c, d]), rest)
        }
        _ => return Err("it does not start as one of version 1, 2 or 3".to_owned()),
    };
    let (text, data) = rest
        .split_at_checked(length as usize)
        .ok_or("the header is cut short")?;
    let encoding = if version == 3 {
        encoding_rs::UTF_8
    } else {
        encoding_rs::WINDOWS_1252
    };
    let text = encoding.decode(text).0.replace("'<f1'", "'|V1'");
    let modern = [
        MAGIC,
        &[3, 0],
        &(text.len() as u32).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat();
    let header = NpyHeader::from_reader(&modern[..]).map_err(|error| error.to_string())?;
    Ok((header, file.len() - data.len()))
}

fn check_data(header: &NpyHeader, held: usize) -> std::result::Result<(), String> {
    let element = header
        .dtype()
        .num_bytes()
        .filter(|_| !header.uses_pickled_array());
    let element = element.ok_or("an array of Python objects cannot be a buffer")?;
    if header.dtype().descr().contains("'>") {
        return Err("the array is big-endian, and GPUs are little-endian".to_owned());
    }
    let promised = header
        .shape()
        .iter()
        .fold(element as u64, |bytes, &extent| {
            bytes.saturating_mul(extent)
        });
    if promised != held as u64 {
        return Err(format!(
            "the header promises {promised} bytes of data, and the file holds {held}"
        ));
    }
    Ok(())
}

/// Transposes an array that is stored row by row with these extents.
fn reverse_axes<'a>(data: &[u8], extents: impl Iterator<Item = &'a u64>) -> Vec<u8> {
    if data.is_empty() {
        return Vec::new();
    }
    let mut stride = data.len();
    // Where each element of the result lies in `data`. Each further axis varies more slowly.
    let mut offsets = vec![0];
    for &extent in extents.filter(|&&extent| extent > 1) {
        stride /= extent as usize;
        let layer = |index| offsets.iter().map(move |offset| offset + index * stride);
        offsets = (0..extent as usize).flat_map(layer).collect();
    }
    offsets
        .iter()
        .flat_map(|&offset| &data[offset..][..stride])
        .copied()
        .collect()
}
