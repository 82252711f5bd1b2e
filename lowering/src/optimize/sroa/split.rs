//! Cuts an alloca at the edges of all its accesses, into cells that are only ever loaded and stored whole.

use warpwave_core::ir::{BinaryOp, CastOp, Intrinsic, Op, Type, TypeId, Value};

use super::uses::{Slice, Slot, Usage, Uses};
use crate::edit::Groups;
use crate::edit::pieces::{Piece, copied_fields, copied_pieces};
use crate::edit::{Editor, Step, VARIABLE_ACCESS};
use crate::prepare::expand::{Transfer, at_offset, repeat_byte};

/// An alloca with more cells than this is better off in memory.
const MOST_CELLS: usize = 512;
#[derive(Clone, Copy)]
struct Cell {
    start: u32,
    end: u32,
    ty: TypeId,
    alloca: Value,
}

/// Splits the slots that are used in pieces, and returns whether there were any.
pub(super) fn split(editor: &mut Editor, uses: &Uses) -> bool {
    if uses.slots.iter().all(|slot| slot.usage != Usage::Pieces) {
        return false;
    }
    let slices = Groups::new(uses.slots.len(), &uses.slices);
    let mut cells: Vec<Option<Vec<Cell>>> = Vec::with_capacity(uses.slots.len());
    for (index, slot) in uses.slots.iter().enumerate() {
        editor.origin = editor.body[slot.alloca].origin;
        cells.push(
            (slot.usage == Usage::Pieces)
                .then(|| cut(editor, slot, slices.get(index as u32)))
                .flatten(),
        );
    }
    if cells.iter().all(Option::is_none) {
        return false;
    }
    let locate = |pointer| {
        let place = uses.place(pointer)?;
        Some(Location {
            cells: cells[place.slot as usize].as_deref()?,
            offset: place.offset as u32,
        })
    };
    editor.rewrite(
        |editor, inst| match (editor.body[inst].op, editor.body.operands(inst)) {
            (Op::Load(_), &[pointer]) if let Some(location) = locate(pointer) => {
                Step::Replace(location.read(editor, editor.body[inst].ty))
            }
            (Op::Store(_), &[value, pointer]) if let Some(location) = locate(pointer) => {
                location.write(editor, value);
                Step::Remove
            }
            (Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[pointer])
                if locate(pointer).is_some() =>
            {
                Step::Remove
            }
            _ if let Some(transfer) = Transfer::of(editor, inst) => split_transfer(
                editor,
                transfer,
                locate(transfer.destination),
                locate(transfer.source),
            ),
            _ => Step::Keep,
        },
    );
    true
}

/// The fields to copy bytes in, and the size of the integers between them.
fn layout_for_copies(editor: &Editor, slot: &Slot) -> (Vec<Piece>, u32) {
    let types = &editor.module.types;
    let Op::Alloca { align, .. } = editor.body[slot.alloca].op else {
        unreachable!("a slot is an alloca")
    };
    // Of bytes, only the alloca says how wide the fields may be.
    let widest = if slot.is_bytes(editor) {
        align
    } else {
        types.align(slot.element)
    };
    (
        copied_fields(types, slot.element, align.max(widest)),
        widest.bytes().clamp(4, 8) as u32,
    )
}

fn cut(editor: &mut Editor, slot: &Slot, slices: &[Slice]) -> Option<Vec<Cell>> {
    let mut slices: Vec<_> = slices
        .iter()
        .map(|slice| {
            (
                slice.start as u32,
                slice.start as u32 + slice.size,
                slice.ty,
            )
        })
        .collect();
    // Not by the types' numbers, which may differ from run to run.
    slices.sort_by_key(|&(start, end, ty)| (start, end, ty.is_some()));
    slices.dedup();
    let mut edges: Vec<u32> = slices
        .iter()
        .flat_map(|&(start, end, _)| [start, end])
        .collect();
    let tidy = |edges: &mut Vec<u32>| {
        edges.sort_unstable();
        edges.dedup();
        (edges.len() <= MOST_CELLS).then_some(())
    };
    tidy(&mut edges)?;
    // A vector that is cut anywhere is cut between all its lanes.
    let first_edges = edges.len();
    for &(start, end, ty) in &slices {
        let next_edge = edges[..first_edges].partition_point(|&edge| edge <= start);
        if let Some(lane) = ty
            .and_then(|ty| lane_bytes(editor, ty))
            .filter(|_| edges[next_edge] < end)
        {
            edges.extend((start..end).step_by(lane as usize).take(MOST_CELLS + 1));
        }
    }
    tidy(&mut edges)?;

    let (mut pieces, mut layout) = (Vec::new(), None);
    let (mut next, mut typed_end, mut copied_end) = (0, 0, 0);
    for (&start, &end) in edges.iter().zip(edges.iter().skip(1)) {
        let (mut exact, mut is_shared) = (None, typed_end > start);
        for &(_, slice_end, ty) in slices[next..].iter().take_while(|slice| slice.0 <= start) {
            let reach = if ty.is_some() {
                &mut typed_end
            } else {
                &mut copied_end
            };
            *reach = slice_end.max(*reach);
            is_shared |= slice_end != end || exact.is_some();
            exact = exact.or(ty.filter(|_| slice_end == end));
            next += 1;
        }
        if typed_end >= end {
            // A type such as `i1` would lose the other bits of its bytes.
            let is_private = !is_shared && copied_end < end;
            let ty = exact.filter(|&ty| is_private || fills_bytes(editor, ty));
            pieces.push(Piece { start, end, ty });
        } else if copied_end >= end {
            let (fields, word) = layout.get_or_insert_with(|| layout_for_copies(editor, slot));
            let room = (MOST_CELLS + 1).saturating_sub(pieces.len());
            pieces.extend(copied_pieces(fields, start..end, *word).take(room));
        }
    }
    let is_too_wide = |piece: &Piece| piece.ty.is_none() && piece.end - piece.start > 64;
    if pieces.len() > MOST_CELLS || pieces.iter().any(is_too_wide) {
        return None;
    }
    let cell = |piece: Piece| {
        let ty = piece.type_in(&mut editor.module.types);
        Cell {
            start: piece.start,
            end: piece.end,
            ty,
            alloca: editor.new_variable(ty),
        }
    };
    Some(pieces.into_iter().map(cell).collect())
}

fn fills_bytes(editor: &Editor, ty: TypeId) -> bool {
    editor.module.types.value_type(ty).bits().is_multiple_of(8)
}

/// The size of a lane, if this is a vector whose lanes are whole bytes.
fn lane_bytes(editor: &Editor, ty: TypeId) -> Option<u32> {
    let value_type = editor.module.types.value_type(ty);
    (value_type.is_vector() && value_type.element_bits().is_multiple_of(8))
        .then_some(value_type.element_bits() / 8)
}

/// An offset in a slot that is being split.
#[derive(Clone, Copy)]
struct Location<'a> {
    cells: &'a [Cell],
    offset: u32,
}

impl<'a> Location<'a> {
    fn plus(self, bytes: u64) -> Location<'a> {
        Location {
            offset: self.offset + bytes as u32,
            ..self
        }
    }

    /// The cells that overlap the next `size` bytes.
    fn cells(self, size: u64) -> &'a [Cell] {
        let rest = &self.cells[self.cells.partition_point(|cell| cell.end <= self.offset)..];
        &rest[..rest.partition_point(|cell| cell.start < self.offset + size as u32)]
    }

    fn read(self, editor: &mut Editor, ty: TypeId) -> Value {
        let types = &editor.module.types;
        if types.is_aggregate(ty) {
            return editor.members(ty).into_iter().fold(
                editor.undef(ty),
                |whole, (index, member, offset)| {
                    let member = self.plus(offset).read(editor, member);
                    editor.insert_value(whole, member, &[index])
                },
            );
        }
        let size = types.store_size(ty);
        let cells = self.cells(size);
        if let [cell] = cells {
            let contents = editor.load(cell.ty, cell.alloca, VARIABLE_ACCESS);
            return extract_bytes(editor, contents, self.offset - cell.start, ty);
        }
        if let (Some(lane), &Type::Vector { element, lanes }) = (lane_bytes(editor, ty), &types[ty])
        {
            return (0..lanes).fold(editor.undef(ty), |vector, index| {
                let element = self.plus((index * lane).into()).read(editor, element);
                editor.insert_element(vector, element, index)
            });
        }
        let number_type = editor.module.types.int(8 * size as u32);
        let number = cells.iter().fold(editor.zero(number_type), |number, cell| {
            let (start, end) = (
                cell.start.max(self.offset),
                cell.end.min(self.offset + size as u32),
            );
            let part_type = editor.module.types.int(8 * (end - start));
            let part = Location {
                offset: start,
                ..self
            }
            .read(editor, part_type);
            let part = editor.cast(CastOp::ZExt, part, number_type);
            let part = editor.binary_with(BinaryOp::Shl, part, (8 * (start - self.offset)).into());
            editor.binary(BinaryOp::Or, number, part)
        });
        extract_bytes(editor, number, 0, ty)
    }

    fn write(self, editor: &mut Editor, value: Value) {
        let ty = editor.type_of(value);
        if editor.module.types.is_aggregate(ty) {
            for (index, member, offset) in editor.members(ty) {
                let member = editor.extract_value(value, &[index], member);
                self.plus(offset).write(editor, member);
            }
            return;
        }
        for cell in self.cells(editor.module.types.store_size(ty)) {
            let contents = extract_bytes(editor, value, cell.start - self.offset, cell.ty);
            editor.store(contents, cell.alloca, VARIABLE_ACCESS);
        }
    }
}

/// What a load of `ty` would read at `offset` after a store of `value`.
fn extract_bytes(editor: &mut Editor, value: Value, offset: u32, ty: TypeId) -> Value {
    let (from, to) = (editor.value_type(value), editor.module.types.value_type(ty));
    if from.bits() == to.bits() {
        return editor.reinterpret(value, ty);
    }
    if let Some(lane) = lane_bytes(editor, editor.type_of(value))
        .filter(|lane| offset % lane + to.store_bytes() <= *lane)
    {
        let element = editor.extract_element(value, offset / lane);
        return extract_bytes(editor, element, offset % lane, ty);
    }
    let (from, to) = (
        editor.module.types.int(from.bits()),
        editor.module.types.int(to.bits()),
    );
    let number = editor.reinterpret(value, from);
    let number = if offset == 0 {
        number
    } else {
        editor.binary_with(BinaryOp::LShr, number, (8 * offset).into())
    };
    let number = editor.resize(CastOp::ZExt, number, to);
    editor.reinterpret(number, ty)
}

/// Moves the bytes cell by cell, reading all before it writes any.
fn split_transfer(
    editor: &mut Editor,
    transfer: Transfer,
    to: Option<Location>,
    from: Option<Location>,
) -> Step {
    let (Some(guide), Some(length)) = (to.or(from), editor.unsigned(transfer.length)) else {
        return Step::Keep;
    };
    let mut pieces = Vec::new();
    for cell in guide.cells(length).iter().filter(|_| length > 0) {
        let offset = u64::from(cell.start - guide.offset);
        let piece = match from {
            Some(from) => from.plus(offset).read(editor, cell.ty),
            None if transfer.reads() => {
                let source = editor.advance_by(transfer.source, offset);
                editor.load(cell.ty, source, at_offset(transfer.read, offset))
            }
            None if editor.unsigned(transfer.source) == Some(0) => editor.zero(cell.ty),
            None => {
                let size = cell.end - cell.start;
                let types = &mut editor.module.types;
                let ty = if size <= 8 {
                    types.int(8 * size)
                } else {
                    types.vector(TypeId::I8, size)
                };
                let filler = repeat_byte(editor, transfer.source, ty);
                editor.reinterpret(filler, cell.ty)
            }
        };
        pieces.push((offset, piece));
    }
    for (offset, piece) in pieces {
        if let Some(to) = to {
            to.plus(offset).write(editor, piece);
        } else {
            let destination = editor.advance_by(transfer.destination, offset);
            editor.store(piece, destination, at_offset(transfer.write, offset));
        }
    }
    Step::Remove
}
