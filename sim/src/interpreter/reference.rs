//! What a launch may leave in its buffers, and whether another executor's outputs are among those results.

use std::fmt;

use super::Memory;
use super::memory::{Allocation, Byte};
use crate::Outputs;
use crate::float::Format;

/// The buffers after a run of the IR, with the latitude that the IR gives each element.
#[derive(Clone, Debug)]
pub struct Reference {
    buffers: Vec<Option<Allocation>>,
}

/// The first place where outputs leave what a [`Reference`] allows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    pub argument: usize,
    /// In bytes.
    pub offset: usize,
    pub expected: String,
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            argument,
            offset,
            expected,
            found,
        } = self;
        write!(
            out,
            "argument {argument} holds {found} at byte {offset}, where the IR leaves {expected}"
        )
    }
}

impl Reference {
    pub(crate) fn new(memory: Memory) -> Self {
        Self {
            buffers: memory.into_buffers(),
        }
    }

    /// `None` if the IR allows these outputs of the same launch.
    pub fn first_difference(&self, outputs: &Outputs) -> Option<Difference> {
        self.buffers
            .iter()
            .zip(&outputs.buffers)
            .enumerate()
            .find_map(|(argument, buffers)| {
                let (Some(expected), Some(found)) = buffers else {
                    return None;
                };
                let (offset, expected, found) =
                    (0..found.len()).find_map(|offset| mismatch(expected, found, offset))?;
                Some(Difference {
                    argument,
                    offset,
                    expected,
                    found,
                })
            })
    }
}

/// The offset of the element that holds a wrong byte, what it should be and what it is.
fn mismatch(expected: &Allocation, found: &[u8], offset: usize) -> Option<(usize, String, String)> {
    if let Some((format, radius)) = expected.near(offset) {
        let element = offset..offset + format.bits() as usize / 8;
        let wanted = float(
            format,
            expected.bytes[element.clone()]
                .iter()
                .map(|byte| byte.value),
        );
        let (got, radius) = (float(format, found[element].iter().copied()), radius.get());
        if !((wanted.is_nan() && got.is_nan()) || (got - wanted).abs() <= radius) {
            return Some((
                offset,
                format!("{wanted:e} ± {radius:.1e}"),
                format!("{got:e}"),
            ));
        }
    }
    let byte = expected.bytes[offset];
    if (byte.value ^ found[offset]) & !byte.unknown == 0 {
        return None;
    }
    // Buffers have no types, so the element is taken to be the aligned 32-bit word.
    let word = offset & !3..((offset | 3) + 1).min(found.len());
    let digits = |byte: &Byte| {
        if byte.unknown == 0xff {
            "??".to_owned()
        } else {
            format!("{:02x}", byte.value)
        }
    };
    let wanted: String = expected.bytes[word.clone()]
        .iter()
        .rev()
        .map(digits)
        .collect();
    let got: String = found[word.clone()]
        .iter()
        .rev()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    Some((word.start, format!("0x{wanted}"), format!("0x{got}")))
}

fn float(format: Format, bytes: impl DoubleEndedIterator<Item = u8>) -> f64 {
    format.to_f64(
        bytes
            .rev()
            .fold(0, |bits, byte| bits << 8 | u64::from(byte)),
    )
}
