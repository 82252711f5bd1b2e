//! Keeps a cell of memory in a register across a loop: it is loaded before the loop, and stored on every way out.
//!
//! Nothing else in the loop may touch the cell. The loop must also be sure to store it, or the new store could race
//! with another thread's.

use warpwave_core::alias::Extent;
use warpwave_core::graph::Loop;
use warpwave_core::ir::{Access, AccessFlags, Align, InstId, Op, TypeId, Value};

use super::Motion;
use crate::edit::{Editor, VARIABLE_ACCESS, address_operand};

/// How many cells of one loop are tried.
const MOST_CELLS: usize = 32;

pub(super) struct Promotion {
    pub around: Loop,
    /// The loads and stores of each cell.
    cells: Vec<Vec<InstId>>,
}

impl Motion<'_> {
    pub(super) fn find_cells(&mut self, editor: &Editor) -> Option<Promotion> {
        let (aliases, around) = (self.aliases?, *self.around);
        if aliases.clobbered_in_loop(&around) == warpwave_core::alias::Objects::NONE {
            return None;
        }
        let accesses = self.accesses(editor)?.to_vec();
        let is_simple = |inst: InstId| matches!(editor.body[inst].op, Op::Load(access) | Op::Store(access) if access.is_simple());
        let is_candidate = |&&store: &&InstId| {
            let is_fixed =
                || editor.is_invariant(editor.strip_offsets(editor.operand(store, 1)).0, &around);
            editor.is_simple_store(store)
                && is_fixed()
                && self.is_certain(editor.home(store.into()))
        };
        let mut cells: Vec<Vec<InstId>> = Vec::new();
        for &store in accesses.iter().filter(is_candidate).take(MOST_CELLS) {
            let (ty, pointer) = (
                editor.accessed_type(store),
                editor.type_of(editor.operand(store, 1)),
            );
            let mut cell = aliases.extent(editor, store);
            let is_member = |&access: &InstId| {
                let is_here = |extent: Extent<Value>| {
                    (extent.base, extent.offset) == (cell.base, cell.offset)
                };
                let has_pointer = editor
                    .address_of(access)
                    .is_some_and(|address| editor.type_of(address) == pointer);
                is_simple(access)
                    && has_pointer
                    && editor.accessed_type(access) == ty
                    && is_here(aliases.extent(editor, access))
            };
            let (members, others): (Vec<_>, Vec<_>) = accesses.iter().copied().partition(is_member);
            for &member in &members {
                cell.footprint = cell
                    .footprint
                    .union(aliases.extent(editor, member).footprint);
            }
            let touches = |&other: &InstId| {
                aliases.may_write(editor, other, &cell) || aliases.may_read(editor, other, &cell)
            };
            let is_new = cells.iter().all(|known| !known.contains(&store));
            if is_new && !editor.module.types.is_aggregate(ty) && !others.iter().any(touches) {
                // The certain store comes first.
                cells.push(
                    [store]
                        .into_iter()
                        .chain(members.into_iter().filter(|&member| member != store))
                        .collect(),
                );
            }
        }
        (!cells.is_empty()).then_some(Promotion { around, cells })
    }
}

impl Promotion {
    pub(super) fn apply(self, editor: &mut Editor) {
        let around = &self.around;
        let exits: Vec<_> = around
            .blocks()
            .filter_map(|block| Some((block, editor.exit_of(block, around)?.1)))
            .collect();
        let exits: Vec<_> = exits
            .into_iter()
            .map(|(from, to)| editor.split_edge(from, to))
            .collect();
        for members in self.cells {
            let store = members[0];
            let (ty, pointer) = (editor.accessed_type(store), editor.operand(store, 1));
            let align = editor.body[store]
                .op
                .access()
                .map_or(Align::ONE, |access| access.align);
            let access = Access {
                flags: AccessFlags::empty(),
                ..Access::plain(align)
            };
            editor.origin = editor.body[store].origin;
            let footprint = members
                .iter()
                .fold(editor.body[store].footprint, |all, &member| {
                    editor
                        .body
                        .footprints
                        .common(all, editor.body[member].footprint)
                });
            let variable = editor.new_variable(ty);
            let address = editor.before_terminator(around.preheader, |editor| {
                let address = remake(editor, pointer, around);
                let first = editor.load(ty, address, access);
                editor.store(first, variable, VARIABLE_ACCESS);
                address
            });
            for &exit in &exits {
                editor.before_terminator(exit, |editor| {
                    let last = editor.load(ty, variable, VARIABLE_ACCESS);
                    let kept = editor.emit_inst(Op::Store(access), TypeId::VOID, &[last, address]);
                    editor.body[kept].footprint = footprint;
                });
            }
            for member in members {
                let index = address_operand(editor.body[member].op).expect("a member is an access");
                editor.body.operands_mut(member)[index] = variable;
                editor.body[member].footprint = Default::default();
            }
        }
    }
}

/// A pointer for the preheader. What the loop does to it is only casts and constant steps.
fn remake(editor: &mut Editor, pointer: Value, around: &Loop) -> Value {
    let Some(inst) = pointer
        .as_inst()
        .filter(|_| !editor.is_invariant(pointer, around))
    else {
        return pointer;
    };
    let base = remake(editor, editor.operand(inst, 0), around);
    let copy = editor.body.duplicate(inst);
    editor.body.operands_mut(copy)[0] = base;
    editor.append(copy);
    copy.into()
}
