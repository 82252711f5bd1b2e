//! The bitstream container: blocks of records, which abbreviations may compress.

use std::ops::Range;
use std::sync::Arc;

use crate::{Error, Result};

#[cold]
pub(super) fn malformed(what: &str) -> Error {
    Error::invalid(format!("malformed bitcode: {what}"))
}

/// Far above what LLVM writes. Without a bound, a few bits could stand for a huge record.
const MAX_ABBREVIATION_FIELDS: u64 = 256;
/// Of each number of a record without an abbreviation.
const UNABBREVIATED_WIDTH: u32 = 6;
/// A word, less the bits of its first byte that may have been read.
const PEEKED_BITS: u32 = 57;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// The next field is the element.
    Array,
    Blob,
}

pub(super) type Abbreviation = Arc<[Field]>;

/// Where a block's contents are. It can be read at any time.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub id: u64,
    width: u32,
    start: usize,
    end: usize,
}

impl Extent {
    pub(super) fn precedes(self, other: Extent) -> bool {
        self.start < other.start
    }

    pub(super) fn bytes(self) -> usize {
        (self.end - self.start) / 8
    }
}

#[derive(Clone, Default)]
pub(super) struct Record {
    pub code: u64,
    pub operands: Vec<u64>,
    /// A range of the file's bytes.
    pub blob: Range<usize>,
}

pub(super) enum Entry {
    Block(Extent),
    Record,
    Abbreviation(Abbreviation),
}

/// A position in the bits of a file, which is passed to each method.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    at: usize,
    end: usize,
}

impl Bits {
    pub(super) fn over(bytes: Range<usize>) -> Bits {
        Bits {
            at: 8 * bytes.start,
            end: 8 * bytes.end,
        }
    }

    /// At least the next [`PEEKED_BITS`], with zeros past the file's end.
    #[inline]
    fn peek(self, file: &[u8]) -> u64 {
        let rest = file.get(self.at / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => rest
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.at % 8)
    }

    /// The `value` that was just read, unless that went past the end.
    #[inline]
    fn within(self, value: u64) -> Result<u64> {
        if self.at > self.end {
            return Err(malformed("it ends too early"));
        }
        Ok(value)
    }

    /// At most 32 bits.
    #[inline]
    fn fixed(&mut self, file: &[u8], width: u32) -> Result<u64> {
        let value = self.peek(file) & ((1 << width) - 1);
        self.at += width as usize;
        self.within(value)
    }

    #[inline]
    pub(super) fn variable(&mut self, file: &[u8], width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let (mut word, mut left) = (self.peek(file), PEEKED_BITS);
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            value |= (word & (more - 1)) << shift;
            self.at += width as usize;
            if word & more == 0 {
                return self.within(value);
            }
            shift += width - 1;
            (word, left) = match left - width {
                left if left >= width => (word >> width, left),
                _ => (self.peek(file), PEEKED_BITS),
            };
        }
        Err(malformed("a number is too long"))
    }

    /// Takes `length` bytes that start and end on a word boundary.
    fn words(&mut self, length: u64) -> Result<Range<usize>> {
        let start = self.at.next_multiple_of(32);
        if length > self.end.saturating_sub(start) as u64 / 8 {
            return Err(malformed("it ends too early"));
        }
        self.at = (start + 8 * length as usize).next_multiple_of(32);
        Ok(start / 8..start / 8 + length as usize)
    }

    #[inline]
    fn scalar(&mut self, file: &[u8], field: Field) -> Result<u64> {
        const CHARACTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match field {
            Field::Literal(value) => Ok(value),
            Field::Fixed(width) => self.fixed(file, width),
            Field::Variable(width) => self.variable(file, width),
            Field::Char6 => Ok(CHARACTERS[self.fixed(file, 6)? as usize].into()),
            Field::Array | Field::Blob => Err(malformed("an abbreviation nests arrays")),
        }
    }

    #[inline]
    fn array(&mut self, file: &[u8], element: Field, operands: &mut Vec<u64>) -> Result<()> {
        let length = self.variable(file, 6)?;
        // Nearly all operands are in arrays of these two kinds, which are told apart once and not for each.
        match element {
            Field::Literal(_) => Err(malformed("an array's elements take no space")),
            Field::Variable(UNABBREVIATED_WIDTH) => self.repeat(length, operands, |bits| {
                bits.variable(file, UNABBREVIATED_WIDTH)
            }),
            Field::Fixed(width) => self.repeat(length, operands, |bits| bits.fixed(file, width)),
            _ => self.repeat(length, operands, |bits| bits.scalar(file, element)),
        }
    }

    #[inline]
    fn repeat(
        &mut self,
        count: u64,
        operands: &mut Vec<u64>,
        read: impl Fn(&mut Bits) -> Result<u64>,
    ) -> Result<()> {
        // A copy stays in registers.
        let mut bits = *self;
        let result =
            (0..count).try_for_each(|_| read(&mut bits).map(|operand| operands.push(operand)));
        *self = bits;
        result
    }

    fn abbreviation(&mut self, file: &[u8]) -> Result<Abbreviation> {
        let count = self.variable(file, 5)?;
        if count > MAX_ABBREVIATION_FIELDS {
            return Err(malformed("an abbreviation is too long"));
        }
        let field = |_| {
            if self.fixed(file, 1)? == 1 {
                return self.variable(file, 8).map(Field::Literal);
            }
            let encoding = self.fixed(file, 3)?;
            let width = if encoding <= 2 {
                self.variable(file, 5)?
            } else {
                0
            };
            match (encoding, width) {
                (1 | 2, 0) => Ok(Field::Literal(0)),
                (1, ..=32) => Ok(Field::Fixed(width as u32)),
                (2, 2..=32) => Ok(Field::Variable(width as u32)),
                (3, _) => Ok(Field::Array),
                (4, _) => Ok(Field::Char6),
                (5, _) => Ok(Field::Blob),
                _ => Err(malformed("an abbreviation has an unknown encoding")),
            }
        };
        (0..count).map(field).collect()
    }
}

/// Reads the entries of one block.
pub(super) struct Stream {
    bits: Bits,
    width: u32,
    abbreviations: Vec<Abbreviation>,
}

impl Stream {
    /// The top level of a file, after its magic number.
    pub(super) fn top_level(file: &[u8]) -> Stream {
        Stream {
            bits: Bits::over(4..file.len()),
            width: 2,
            abbreviations: Vec::new(),
        }
    }

    /// `shared` are the abbreviations that the file defines for every block of this kind.
    pub(super) fn new(extent: Extent, shared: &[Abbreviation]) -> Stream {
        Stream {
            bits: Bits {
                at: extent.start,
                end: extent.end,
            },
            width: extent.width,
            abbreviations: shared.to_vec(),
        }
    }

    /// Whether a top-level block may follow.
    pub(super) fn has_more(&self) -> bool {
        self.bits.at + 64 < self.bits.end
    }

    /// The next entry, which may fill `record`. A nested block is passed over.
    #[inline]
    pub(super) fn next(&mut self, file: &[u8], record: &mut Record) -> Result<Option<Entry>> {
        let bits = &mut self.bits;
        record.operands.clear();
        match bits.fixed(file, self.width)? {
            0 => return Ok(None),
            1 => {
                let (id, width) = (bits.variable(file, 8)?, bits.variable(file, 4)?);
                if !(2..=32).contains(&width) {
                    return Err(malformed("a block has an impossible code width"));
                }
                bits.words(0)?;
                let length = bits.fixed(file, 32)?;
                let Range { start, end } = bits.words(4 * length)?;
                return Ok(Some(Entry::Block(Extent {
                    id,
                    width: width as u32,
                    start: 8 * start,
                    end: 8 * end,
                })));
            }
            2 => {
                let abbreviation = bits.abbreviation(file)?;
                self.abbreviations.push(abbreviation.clone());
                return Ok(Some(Entry::Abbreviation(abbreviation)));
            }
            3 => {
                record.code = bits.variable(file, UNABBREVIATED_WIDTH)?;
                bits.array(
                    file,
                    Field::Variable(UNABBREVIATED_WIDTH),
                    &mut record.operands,
                )?;
            }
            id => {
                let Some([code, fields @ ..]) = self
                    .abbreviations
                    .get(id as usize - 4)
                    .map(|fields| &**fields)
                else {
                    return Err(malformed("an abbreviation is not defined"));
                };
                record.code = bits.scalar(file, *code)?;
                let mut fields = fields.iter().copied();
                while let Some(field) = fields.next() {
                    match field {
                        Field::Array => {
                            bits.array(file, fields.next().unwrap_or(field), &mut record.operands)?
                        }
                        Field::Blob => {
                            record.blob = bits
                                .variable(file, 6)
                                .and_then(|length| bits.words(length))?
                        }
                        _ => record.operands.push(bits.scalar(file, field)?),
                    }
                }
            }
        }
        Ok(Some(Entry::Record))
    }
}

/// The operands of a record, taken from the front.
pub(super) struct Fields<'a>(pub &'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub(super) fn required(&mut self) -> Result<u64> {
        self.optional()
            .ok_or_else(|| malformed("a record is too short"))
    }

    #[inline]
    pub(super) fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub(super) fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        self.0
            .split_off(..count.try_into().unwrap_or(usize::MAX))
            .ok_or_else(|| malformed("a record is too short"))
    }

    /// Passes over the two bounds of a range of integers.
    pub(super) fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 {
            self.required()
                .map(|counts| (counts >> 32) + (counts & 0xffff_ffff))?
        } else {
            2
        };
        self.take(words).map(drop)
    }
}

pub(super) fn bytes_of(characters: &[u64]) -> Vec<u8> {
    characters
        .iter()
        .map(|&character| character as u8)
        .collect()
}

pub(super) fn text_of(characters: &[u64]) -> String {
    String::from_utf8(bytes_of(characters))
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// A signed number, whose sign is its lowest bit.
pub(super) fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 1 => (encoded >> 1).wrapping_neg(),
        _ => encoded >> 1,
    }
}
