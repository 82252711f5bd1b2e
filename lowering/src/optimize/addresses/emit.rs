//! Writes the instructions of a planned address.
//!
//! None has a wrap flag: a part of an address may lie outside its object, and a pointer also steps in the iterations that
//! make no access.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use warpwave_core::graph::Loop;
use warpwave_core::ir::BinaryOp::{Add, Mul};
use warpwave_core::ir::{BlockId, CastOp, InstId, Op, TypeId, Value};

use super::{Access, Plan, range_of};
use crate::edit::Editor;
use crate::optimize::affine::{Scope, Term, Terms, Widening};

pub(super) struct Emitter<'a> {
    plan: &'a Plan<'a>,
    /// For each stream and the constant that is part of its pointer, that pointer and its block.
    pointers: FxHashMap<(usize, i64), (Value, BlockId)>,
    /// The same, without the part that differs between lanes where that is kept apart.
    bases: FxHashMap<(usize, i64), (Value, BlockId)>,
    /// The stepping pointers, by their loop, base, start and stride.
    phis: FxHashMap<(BlockId, Value, Terms, Terms), InstId>,
    /// Each of those with its loop and its stride. They are completed last, when all blocks are whole again.
    unfinished: Vec<(InstId, Loop, Value, Value)>,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(plan: &'a Plan<'a>) -> Emitter<'a> {
        Emitter {
            plan,
            pointers: FxHashMap::default(),
            bases: FxHashMap::default(),
            phis: FxHashMap::default(),
            unfinished: Vec::new(),
        }
    }

    pub(super) fn address(&mut self, editor: &mut Editor, access: &Access) -> Value {
        let (block, anchor) = (editor.block(), self.anchor(editor, access));
        let known = self
            .pointers
            .get(&(access.stream, anchor))
            .filter(|&&(_, home)| self.plan.flow.dominates(home, block));
        let pointer = known.map(|&(pointer, _)| pointer).unwrap_or_else(|| {
            let pointer = self.pointer(editor, access, anchor);
            self.pointers
                .insert((access.stream, anchor), (pointer, block));
            pointer
        });
        offset_by(editor, pointer, access.offset.wrapping_sub(anchor))
    }

    /// The part of an access's constant that its instruction cannot hold, where that can be computed outside the loop.
    fn anchor(&self, editor: &Editor, access: &Access) -> i64 {
        let (stream, offset) = (&self.plan.streams[access.stream], access.offset);
        let held = editor.target().offset_range(
            editor
                .address_space(self.plan.forms[access.form].base)
                .unwrap_or_default(),
        );
        let least = stream.offsets.0;
        if self.plan.flow.loops.around(editor.block()).is_none()
            || held.contains(&least) && held.contains(&offset)
        {
            return 0;
        }
        match stream.lanes {
            Some(lanes) => {
                let anchor = offset - offset.rem_euclid(held.end() + 1);
                let fits = anchor.checked_add(lanes.0).is_some_and(|least| least >= 0)
                    && anchor.saturating_add(lanes.1) <= u32::MAX.into();
                if fits { anchor } else { 0 }
            }
            None if !self.plan.forms[access.form].stride.is_empty() && !held.contains(&least) => {
                least
            }
            None => 0,
        }
    }

    fn pointer(&mut self, editor: &mut Editor, access: &Access, anchor: i64) -> Value {
        let (stream, address) = (
            &self.plan.streams[access.stream],
            &self.plan.forms[access.form],
        );
        let scope = self.plan.scope(editor.block(), stream.lanes.is_some());
        let mut pieces = address.pieces.clone();
        // What many streams have comes first, so that they share their first sums.
        pieces.sort_by_cached_key(|piece| {
            (
                scope.rank_of_term(editor, piece),
                Reverse(self.plan.popularity.get(piece)),
            )
        });
        if anchor != 0 {
            let first_lane =
                pieces.partition_point(|piece| !scope.rank_of_term(editor, piece).diverges);
            let is_steady = |piece: &Term| {
                scope.rank_of_term(editor, piece).depth
                    < scope.around.map_or(0, |around| around.depth)
            };
            let place = if stream.lanes.is_some() {
                first_lane
            } else {
                0
            };
            pieces.insert(
                place + pieces[place..].partition_point(is_steady),
                Term::constant(anchor),
            );
        }
        let is_lane = |piece: &Term| {
            stream.lanes.is_some()
                && (piece.factors[0].is_none() || scope.rank_of_term(editor, piece).diverges)
        };
        let (mut shared, lanes) = pieces.split_at(pieces.partition_point(|piece| !is_lane(piece)));

        let mut pointer = address.base;
        if let Some(around) = scope.around.filter(|_| !address.stride.is_empty()) {
            let steady = shared
                .partition_point(|piece| scope.rank_of_term(editor, piece).depth < around.depth);
            pointer = self.stepping_pointer(
                editor,
                scope,
                around,
                pointer,
                &shared[..steady],
                &address.stride,
            );
            shared = &shared[steady..];
        }
        pointer = self
            .step_from_leader(editor, access.stream, anchor)
            .unwrap_or_else(|| add_pieces(editor, scope, pointer, shared));
        self.bases
            .insert((access.stream, anchor), (pointer, editor.block()));
        if lanes.is_empty() {
            return pointer;
        }
        let offset = sum(editor, lanes, TypeId::I32, 1);
        let index_type = editor.index_type(pointer);
        let offset = editor.cast(CastOp::ZExt, offset, index_type);
        editor.step(pointer, offset, 1)
    }

    fn step_from_leader(&self, editor: &mut Editor, stream: usize, anchor: i64) -> Option<Value> {
        let streams = &self.plan.streams;
        let (leader, step) = streams[stream].follows?;
        let (base, home) = *self.bases.get(&(leader, anchor))?;
        let (flow, block) = (self.plan.flow, editor.block());
        let is_at_hand =
            flow.dominates(home, block) && flow.loops.around(home) == flow.loops.around(block);
        let splits_lanes = streams[stream].lanes.is_some();
        let is_alike = streams[leader].lanes.is_some() == splits_lanes
            && !self
                .plan
                .scope(block, splits_lanes)
                .rank_of_term(editor, &step)
                .diverges;
        (is_at_hand && is_alike).then(|| {
            let index_type = editor.index_type(base);
            let bytes = sum(editor, &[step], index_type, 1);
            editor.step(base, bytes, 1)
        })
    }

    fn stepping_pointer(
        &mut self,
        editor: &mut Editor,
        scope: Scope,
        around: &Loop,
        base: Value,
        start: &[Term],
        stride: &Terms,
    ) -> Value {
        let key = (
            around.header,
            base,
            Terms::from_slice(start),
            stride.clone(),
        );
        let phi = *self.phis.entry(key).or_insert_with(|| {
            let index_type = editor.index_type(base);
            let (first, stride) = editor.before_terminator(around.preheader, |editor| {
                (
                    add_pieces(editor, scope, base, start),
                    sum(editor, stride, index_type, 1),
                )
            });
            let phi = editor
                .body
                .create(Op::Phi, editor.type_of(base), &[], editor.origin);
            editor.set_home(phi, around.header);
            self.unfinished.push((phi, *around, first, stride));
            phi
        });
        phi.into()
    }

    pub(super) fn finish(self, editor: &mut Editor) {
        let mut phis = Vec::new();
        for (phi, around, first, stride) in self.unfinished {
            editor.origin = editor.body[phi].origin;
            let next =
                editor.before_terminator(around.latch, |editor| editor.step(phi.into(), stride, 1));
            editor.set_phi_entries(phi, &[(around.preheader, first), (around.latch, next)]);
            phis.push((around.header, phi));
        }
        editor.insert_at_starts(&mut phis);
    }
}

fn offset_by(editor: &mut Editor, pointer: Value, bytes: i64) -> Value {
    if bytes == 0 {
        return pointer;
    }
    let index_type = editor.index_type(pointer);
    let bytes = editor.int(index_type, bytes);
    editor.step(pointer, bytes, 1)
}

/// Adds pieces that are in the order of their ranks. Those that change no more often than the base are summed first.
fn add_pieces(editor: &mut Editor, scope: Scope, mut pointer: Value, pieces: &[Term]) -> Value {
    let (base_depth, index_type) = (
        scope.rank_of(editor, pointer).depth,
        editor.index_type(pointer),
    );
    let level = |editor: &Editor, piece: &Term| {
        scope
            .rank_of_term(editor, piece)
            .depth
            .max(base_depth.saturating_sub(1))
    };
    let mut rest = pieces;
    while let Some(first) = rest.first() {
        let count = rest
            .iter()
            .take_while(|piece| level(editor, piece) == level(editor, first))
            .count();
        let (group, others) = rest.split_at(count);
        rest = others;
        let unit = 1
            << group
                .iter()
                .map(|piece| piece.scale.trailing_zeros())
                .min()
                .unwrap_or(0)
                .min(16);
        let fits_word = |(least, most): (i64, i64)| {
            i32::try_from(least / unit).is_ok() && i32::try_from(most / unit).is_ok()
        };
        let has_product = group.iter().any(|piece| piece.factors[1].is_some());
        if let Some((least, _)) = range_of(editor, group.iter())
            .filter(|&range| (count > 1 || has_product) && fits_word(range))
        {
            let index = sum(editor, group, TypeId::I32, unit);
            let index = editor.resize(
                if least >= 0 {
                    CastOp::ZExt
                } else {
                    CastOp::SExt
                },
                index,
                index_type,
            );
            pointer = editor.step(pointer, index, unit as u64);
        } else if level(editor, first) < base_depth {
            let bytes = sum(editor, group, index_type, 1);
            pointer = editor.step(pointer, bytes, 1);
        } else {
            for piece in group {
                let unit = if (1..1 << 32).contains(&piece.scale) {
                    piece.scale
                } else {
                    1
                };
                let index = sum(editor, &[*piece], index_type, unit);
                pointer = editor.step(pointer, index, unit as u64);
            }
        }
    }
    pointer
}

/// The sum of some terms in a type, each divided by `unit`.
pub(super) fn sum(editor: &mut Editor, terms: &[Term], ty: TypeId, unit: i64) -> Value {
    let mut total = None;
    for term in terms {
        let mut product = None;
        for (value, widening) in term.values() {
            let factor = editor.resize(
                if widening == Widening::Unsigned {
                    CastOp::ZExt
                } else {
                    CastOp::SExt
                },
                value,
                ty,
            );
            product = Some(product.map_or(factor, |product| editor.binary(Mul, product, factor)));
        }
        let scaled = match (product, term.scale / unit) {
            (Some(product), 1) => product,
            (Some(product), scale) => editor.binary_with(Mul, product, scale),
            (None, scale) => editor.int(ty, scale),
        };
        total = Some(total.map_or(scaled, |total| editor.binary(Add, total, scaled)));
    }
    total.unwrap_or_else(|| editor.int(ty, 0))
}
