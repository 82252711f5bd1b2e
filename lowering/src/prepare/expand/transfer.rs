//! `memcpy`, `memmove` and `memset` become loads and stores: in a row when they are few, else in loops.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::alias::Objects;
use warpwave_core::dag::Memory;
use warpwave_core::ir::BinaryOp::{Add, And, Mul, Sub};
use warpwave_core::ir::IntPredicate::{Ne, Ult};
use warpwave_core::ir::{
    Access, AccessFlags, Align, CastOp, InstId, Intrinsic, Op, TypeId, Value, address_space,
};

use crate::edit::Editor;

/// The widest piece that is moved at once.
const WIDEST: u64 = 16;
/// A transfer takes a loop if it has both more pieces and more bytes than these.
const MOST_PIECES: u64 = 16;
const MOST_BYTES: u64 = 64;
/// An iteration loads this many pieces before it stores them, so that it waits for memory only once.
const PIECES_IN_A_STEP: u64 = 4;

/// The operands of a memory intrinsic.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub kind: Intrinsic,
    pub destination: Value,
    /// A pointer, or the byte of a `memset`.
    pub source: Value,
    pub length: Value,
    pub write: Access,
    pub read: Access,
}

impl Transfer {
    pub(crate) fn of(editor: &Editor, inst: InstId) -> Option<Transfer> {
        use Intrinsic::{MemCpy, MemMove, MemSet};
        let Op::Intrinsic(kind @ (MemCpy | MemMove | MemSet)) = editor.body[inst].op else {
            return None;
        };
        let &[destination, source, length, volatile, aligns] = editor.body.operands(inst) else {
            return None;
        };
        let flags = if editor.unsigned(volatile) == Some(0) {
            AccessFlags::empty()
        } else {
            AccessFlags::VOLATILE
        };
        let aligns = editor.unsigned(aligns).unwrap_or(0);
        let access = |log2: u64| Access {
            flags,
            ..Access::plain(Align::of(1 << (log2 & 0xff).min(32)))
        };
        Some(Transfer {
            kind,
            destination,
            source,
            length,
            write: access(aligns),
            read: access(aligns >> 8),
        })
    }

    pub(crate) fn reads(&self) -> bool {
        self.kind != Intrinsic::MemSet
    }

    pub(crate) fn expand(mut self, editor: &mut Editor) {
        if self.kind == Intrinsic::MemMove && !may_overlap(editor, self.destination, self.source) {
            self.kind = Intrinsic::MemCpy;
        }
        let unit = self.unit(editor);
        if let Some(length) = editor
            .unsigned(self.length)
            .filter(|&length| length / unit <= MOST_PIECES || length <= MOST_BYTES)
        {
            return self.straight(editor, 0, length);
        }
        let index_type = editor.index_type(self.destination);
        if editor.unsigned(self.length).is_none() {
            self.length = editor.resize(CastOp::ZExt, self.length, index_type);
        }
        if self.kind != Intrinsic::MemMove {
            return self.in_loops(editor, index_type, true);
        }
        let mut pointers = [self.destination, self.source];
        if editor.type_of(pointers[0]) != editor.type_of(pointers[1]) {
            pointers =
                pointers.map(|pointer| editor.cast_to_space(pointer, address_space::GENERIC));
        }
        let moves_down = editor.icmp(Ult, pointers[0], pointers[1]);
        editor.choose(moves_down, |editor, forward| {
            self.in_loops(editor, index_type, forward);
            []
        });
    }

    /// The size of the pieces. Words may be gathered in vectors, which fall apart for free if they must.
    fn unit(&self, editor: &Editor) -> u64 {
        let limit = |pointer, access: Access| match editor.address_space(pointer) {
            Some(space) if access.align.bytes() < 4 && !allows_words(editor, space, access) => {
                access.align.bytes()
            }
            _ => WIDEST,
        };
        limit(self.destination, self.write).min(limit(self.source, self.read))
    }

    fn in_loops(&self, editor: &mut Editor, index_type: TypeId, forward: bool) {
        let known = editor.unsigned(self.length);
        // For an unknown length, a longer step would take more code for its remainder.
        let pieces = if known.is_some() { PIECES_IN_A_STEP } else { 1 };
        let step = pieces * self.unit(editor);
        let bulk = match known {
            Some(length) => editor.int(index_type, (length & !(step - 1)) as i64),
            None if step == 1 => self.length,
            None => editor.binary_with(And, self.length, -(step as i64)),
        };
        for is_bulk in [forward, !forward] {
            match known {
                _ if is_bulk => {
                    let start = editor.zero(index_type);
                    self.one_loop(editor, (start, bulk), step, forward);
                }
                Some(length) => self.straight(editor, length & !(step - 1), length),
                None => self.remainder(editor, step, forward),
            }
        }
    }

    /// The bytes after the last whole step: one part for each bit of their number.
    fn remainder(&self, editor: &mut Editor, step: u64, forward: bool) {
        let bits = step.ilog2();
        for size in (0..bits).map(|bit| 1 << if forward { bits - 1 - bit } else { bit }) {
            let bit = editor.binary_with(And, self.length, size as i64);
            let is_set = editor.icmp_with(Ne, bit, 0);
            editor.choose(is_set, |editor, is_set| {
                if is_set {
                    let offset = editor.binary_with(And, self.length, -2 * size as i64);
                    self.part(editor, offset, size);
                }
                []
            });
        }
    }

    /// Transfers `size` bytes at `offset`, which is a multiple of that.
    fn part(&self, editor: &mut Editor, offset: Value, size: u64) {
        let mut part = Transfer {
            destination: editor.advance(self.destination, offset),
            write: at_offset(self.write, size),
            read: at_offset(self.read, size),
            ..*self
        };
        if self.reads() {
            part.source = editor.advance(self.source, offset);
        }
        part.straight(editor, 0, size);
    }

    fn one_loop(
        &self,
        editor: &mut Editor,
        (start, end): (Value, Value),
        step: u64,
        forward: bool,
    ) {
        let (first, last, op) = if forward {
            (start, end, Add)
        } else {
            (end, start, Sub)
        };
        let emit_loop = |editor: &mut Editor| {
            editor.repeat([first], |editor, [position]| {
                let next = editor.binary_with(op, position, step as i64);
                self.part(editor, if forward { position } else { next }, step);
                ([next], editor.icmp(Ne, next, last))
            });
        };
        if end.as_constant().is_some() {
            return emit_loop(editor);
        }
        let has_work = editor.icmp(Ne, start, end);
        editor.choose(has_work, |editor, has_work| {
            if has_work {
                emit_loop(editor);
            }
            []
        });
    }

    fn straight(&self, editor: &mut Editor, mut offset: u64, end: u64) {
        let unit = self.unit(editor);
        let mut batch = SmallVec::<[_; MOST_PIECES as usize]>::new();
        let most_batched = editor.context.costs.copy_batch as usize;
        while offset < end {
            let size = unit.min(1 << (end - offset).ilog2());
            let ty = piece_type(editor, size);
            let piece = if self.reads() {
                let source = editor.advance_by(self.source, offset);
                editor.load(ty, source, at_offset(self.read, offset))
            } else {
                repeat_byte(editor, self.source, ty)
            };
            batch.push((piece, offset));
            offset += size;
            if offset == end || batch.len() >= most_batched && self.kind != Intrinsic::MemMove {
                for (piece, offset) in batch.drain(..) {
                    let destination = editor.advance_by(self.destination, offset);
                    editor.store(piece, destination, at_offset(self.write, offset));
                }
            }
        }
    }
}

pub(crate) fn at_offset(access: Access, offset: u64) -> Access {
    Access {
        align: access.align.at_offset(offset),
        ..access
    }
}

fn allows_words(editor: &Editor, space: u32, access: Access) -> bool {
    u8::try_from(space).is_ok_and(|space| {
        editor
            .context
            .target
            .allows_access(&Memory::new(ValueType::I32, access, space), false)
    })
}

fn may_overlap(editor: &Editor, destination: Value, source: Value) -> bool {
    let reach = |pointer| {
        Objects::in_space(
            editor
                .address_space(pointer)
                .unwrap_or(address_space::GENERIC),
        )
    };
    reach(destination).meets(reach(source))
}

fn piece_type(editor: &mut Editor, size: u64) -> TypeId {
    match size {
        1 => TypeId::I8,
        2 => TypeId::I16,
        4 => TypeId::I32,
        _ => editor.module.types.vector(TypeId::I32, size as u32 / 4),
    }
}

/// A value of an integer type or vector, with lanes of at most 64 bits, that has `byte` in each of its bytes.
pub(crate) fn repeat_byte(editor: &mut Editor, byte: Value, ty: TypeId) -> Value {
    const ONES: u64 = u64::MAX / 0xff;
    if let Some(byte) = editor.unsigned(byte) {
        return editor.int(ty, (byte * ONES) as i64);
    }
    let lane_type = editor.module.types.scalar(ty);
    let lane = editor.cast(CastOp::ZExt, byte, lane_type);
    let lane = if lane == byte {
        lane
    } else {
        editor.binary_with(Mul, lane, ONES as i64)
    };
    if lane_type == ty {
        return lane;
    }
    let lanes = editor.module.types.value_type(ty).lanes();
    (0..lanes).fold(editor.undef(ty), |vector, index| {
        editor.insert_element(vector, lane, index)
    })
}
