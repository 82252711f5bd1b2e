//! The pieces in which an object is copied.
//!
//! A copy must keep every byte, padding too, since a union's type shows only one member. Plain integers would do, but a
//! pointer that is put together from them has lost its address space, and a field costs a shift. So each field of a word
//! or more is a piece with its own type, and only the bytes between them go as integers.

use std::ops::Range;

use warpwave_core::ir::{Align, TypeId, Types};

/// A larger object is mostly an array, and goes as integers alone.
const MOST_BYTES: u64 = 2048;

#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub start: u32,
    pub end: u32,
    /// `None` for an integer of its size.
    pub ty: Option<TypeId>,
}

impl Piece {
    pub(crate) fn type_in(self, types: &mut Types) -> TypeId {
        self.ty
            .unwrap_or_else(|| types.int(8 * (self.end - self.start)))
    }
}

/// The fields of `ty` that are pieces, in an object that is aligned to `align`.
pub(crate) fn copied_fields(types: &Types, ty: TypeId, align: Align) -> Vec<Piece> {
    let mut fields = Vec::new();
    if types.size(ty) <= MOST_BYTES {
        types.for_each_leaf(ty, 0, &mut |leaf, at| {
            let (size, format) = (types.size(leaf), types.value_type(leaf));
            let is_word = matches!(format.bits(), 32 | 64) && u64::from(format.bits()) == 8 * size;
            if is_word && !format.is_vector() && size <= align.at_offset(at).bytes() {
                let (start, end) = (at as u32, (at + size) as u32);
                fields.push(Piece {
                    start,
                    end,
                    ty: Some(leaf),
                });
            }
        });
    }
    fields
}

/// Cuts `bytes` into those `fields` that lie in it whole, and aligned integers of at most `word` bytes.
pub(crate) fn copied_pieces(
    fields: &[Piece],
    bytes: Range<u32>,
    word: u32,
) -> impl Iterator<Item = Piece> {
    let piece_at = move |start: u32| {
        let next = fields.get(fields.partition_point(|field| field.start < start));
        let end = match next.filter(|field| field.end <= bytes.end) {
            Some(&field) if field.start == start => return Some(field),
            Some(field) => field.start,
            None => bytes.end,
        };
        let size = (Align::of((start | word).into()).bytes() as u32)
            .min(1 << (end - start).checked_ilog2()?);
        Some(Piece {
            start,
            end: start + size,
            ty: None,
        })
    };
    std::iter::successors(piece_at(bytes.start), move |last| piece_at(last.end))
}
