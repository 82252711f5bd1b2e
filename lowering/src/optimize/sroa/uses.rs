//! Follows each alloca's address to the accesses that use it.

use warpwave_core::ir::{Align, CastOp, InstId, Intrinsic, Op, Type, TypeId, Value};
use warpwave_core::limits::MAX_INTEGER_BITS;

use crate::edit::Editor;
use crate::edit::InstTable;
use crate::prepare::expand::Transfer;

/// An aggregate with more scalars than this is not taken apart.
const MOST_LEAVES: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// Only loaded and stored whole, as its own type, through the alloca itself.
    Whole,
    /// Accessed at constant offsets.
    Pieces,
    /// Accessed at variable offsets too.
    Indexed,
    /// Its address is an arm of a select.
    Selected,
    /// Its address is stored in an alloca.
    Held,
    /// It must stay in memory.
    Escapes,
}

pub(super) struct Slot {
    pub alloca: InstId,
    pub element: TypeId,
    pub size: u64,
    pub usage: Usage,
    /// Whether anything but a simple store accesses it.
    pub is_read: bool,
    /// Divides every step of the address arithmetic.
    pub stride: Align,
}

impl Slot {
    /// Rust declares every struct as bytes.
    pub(super) fn is_bytes(&self, editor: &Editor) -> bool {
        matches!(
            editor.module.types[self.element],
            Type::Array {
                element: TypeId::I8,
                ..
            }
        )
    }
}

/// Where a pointer points.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slot: u32,
    /// [`VARIABLE`] if it is not a constant.
    pub offset: i32,
}

pub(super) const VARIABLE: i32 = i32::MIN;

/// Bytes that one instruction accesses: a scalar or a vector, or without a type those of a memory intrinsic.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub start: i32,
    pub size: u32,
    pub ty: Option<TypeId>,
}

/// A store of one slot's address, at a constant offset of another or of the same.
pub(super) struct Holding {
    pub store: InstId,
    pub held: u32,
    pub holder: u32,
    pub start: u64,
    pub end: u64,
}

pub(super) struct Uses {
    pub slots: Vec<Slot>,
    pub slices: Vec<(u32, Slice)>,
    pub holdings: Vec<Holding>,
    places: InstTable<Option<Place>>,
}

impl Uses {
    /// The body must be in canonical form.
    pub(super) fn new(editor: &Editor) -> Uses {
        let mut uses = Uses {
            slots: Vec::new(),
            slices: Vec::with_capacity(editor.analyses.survey.size / 2),
            holdings: Vec::new(),
            places: InstTable::new(&editor.body, None),
        };
        editor.insts().for_each(|inst| uses.visit(editor, inst));
        // A phi may come before its operand.
        for phi in editor
            .body
            .blocks
            .keys()
            .flat_map(|block| editor.body.phis(block))
        {
            editor
                .body
                .operands(phi)
                .iter()
                .for_each(|&operand| uses.escape(operand));
        }
        uses
    }

    pub(super) fn place(&self, pointer: Value) -> Option<Place> {
        self.places.of(pointer).flatten()
    }

    fn visit(&mut self, editor: &Editor, inst: InstId) {
        let operands = editor.body.operands(inst);
        match editor.body[inst].op {
            Op::Alloca { element, .. } => {
                let count = editor.unsigned(operands[0]);
                let size =
                    count.and_then(|count| count.checked_mul(editor.module.types.size(element)));
                if let Some(size) = size.filter(|&size| size < 1 << 30) {
                    let is_single = count == Some(1) && !editor.module.types.is_aggregate(element);
                    let usage = if is_single {
                        Usage::Whole
                    } else {
                        Usage::Pieces
                    };
                    self.places[inst] = Some(Place {
                        slot: self.slots.len() as u32,
                        offset: 0,
                    });
                    self.slots.push(Slot {
                        alloca: inst,
                        element,
                        size,
                        usage,
                        is_read: false,
                        stride: Align::of(0),
                    });
                }
            }
            Op::Load(access) if access.is_simple() => {
                self.note_read(operands[0]);
                self.access(editor, operands[0], editor.body[inst].ty)
            }
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {}
            Op::Store(access) if access.is_simple() => {
                if let Some(held) = self.place(operands[0]) {
                    self.hold(editor, inst, held);
                }
                self.access(editor, operands[1], editor.type_of(operands[0]));
            }
            Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast)
                if !editor.module.types.is_vector(editor.body[inst].ty) =>
            {
                let Some(base) = self.place(operands[0]) else {
                    return;
                };
                let mut scales = None;
                let step = editor.split_offset(inst, |_, scale| *scales.get_or_insert(0) |= scale);
                let stride = &mut self.slots[base.slot as usize].stride;
                *stride = stride.at_offset(step as u64 | scales.unwrap_or(0));
                let step = Some(step).filter(|_| scales.is_none() && base.offset != VARIABLE);
                let offset =
                    step.and_then(|step| i32::try_from(step).ok()?.checked_add(base.offset));
                self.places[inst] = Some(Place {
                    offset: offset.unwrap_or(VARIABLE),
                    ..base
                });
                self.raise(base, Usage::Pieces);
            }
            Op::Binary(_) => {}
            Op::Select => {
                for &arm in &operands[1..] {
                    self.place(arm)
                        .inspect(|&place| self.raise(place, Usage::Selected));
                }
            }
            _ => match Transfer::of(editor, inst)
                .map(|transfer| (transfer, editor.unsigned(transfer.length)))
            {
                Some((transfer, Some(length))) if transfer.write.is_simple() => {
                    for pointer in [transfer.destination, transfer.source] {
                        self.note_read(pointer);
                        self.place(pointer)
                            .inspect(|&place| self.add_slice(place, 0, length, None));
                    }
                }
                _ => operands.iter().for_each(|&operand| self.escape(operand)),
            },
        }
    }

    fn access(&mut self, editor: &Editor, pointer: Value, ty: TypeId) {
        let Some(place) = self.place(pointer) else {
            return;
        };
        let types = &editor.module.types;
        if types.leaf_count(ty) > MOST_LEAVES || place.offset == VARIABLE && types.is_aggregate(ty)
        {
            return self.raise(place, Usage::Escapes);
        }
        if ty != self.slots[place.slot as usize].element {
            self.raise(place, Usage::Pieces);
        }
        types.for_each_leaf(ty, 0, &mut |leaf, at| {
            self.add_slice(place, at, types.store_size(leaf), Some(leaf))
        });
    }

    fn add_slice(&mut self, place: Place, at: u64, size: u64, ty: Option<TypeId>) {
        let is_variable = place.offset == VARIABLE;
        let start = u64::try_from(if is_variable { 0 } else { place.offset })
            .unwrap_or(u64::MAX)
            .saturating_add(at);
        let is_too_wide = ty.is_some() && size > u64::from(MAX_INTEGER_BITS / 8);
        if is_too_wide || start.saturating_add(size) > self.slots[place.slot as usize].size {
            return self.raise(place, Usage::Escapes);
        }
        let usage = if is_variable {
            Usage::Indexed
        } else {
            ty.map_or(Usage::Pieces, |_| Usage::Whole)
        };
        self.raise(place, usage);
        let start = if is_variable { VARIABLE } else { start as i32 };
        self.slices.push((
            place.slot,
            Slice {
                start,
                size: size as u32,
                ty,
            },
        ));
    }

    fn hold(&mut self, editor: &Editor, store: InstId, held: Place) {
        let Some(holder) = self
            .place(editor.operand(store, 1))
            .filter(|place| place.offset >= 0)
        else {
            return self.raise(held, Usage::Escapes);
        };
        let start = holder.offset as u64;
        let end = start + editor.module.types.store_size(editor.accessed_type(store));
        self.holdings.push(Holding {
            store,
            held: held.slot,
            holder: holder.slot,
            start,
            end,
        });
        self.raise(held, Usage::Held);
    }

    fn note_read(&mut self, pointer: Value) {
        if let Some(place) = self.place(pointer) {
            self.slots[place.slot as usize].is_read = true;
        }
    }

    fn escape(&mut self, value: Value) {
        if let Some(place) = self.place(value) {
            self.raise(place, Usage::Escapes);
        }
    }

    fn raise(&mut self, place: Place, usage: Usage) {
        let slot = &mut self.slots[place.slot as usize];
        slot.usage = match (slot.usage.min(usage), slot.usage.max(usage)) {
            // The accesses through a select are not followed.
            (Usage::Selected, Usage::Held) => Usage::Escapes,
            (_, greater) => greater,
        };
    }
}
