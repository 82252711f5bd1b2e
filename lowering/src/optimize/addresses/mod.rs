//! Rebuilds addresses so that accesses share their arithmetic, and loops do as little of it as they can.
//!
//! Accesses whose [`Affine`] forms differ only in the constant belong to one *stream*. A stream's pointer is computed
//! once, its rarely changing terms first, and each access adds its constant, which the instruction holds for free.
//!
//! - Strength reduction: where the address moves by a fixed stride, the pointer is a phi that steps with the loop.
//!   In straight code, a stream that differs from the one before by one term steps from that: `p[2 * n]` from `p[n]`.
//! - On a target with scalar bases, what differs between lanes is kept apart in a 32-bit offset, if it fits one.

mod emit;
mod shared_steps;

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::dag::sign_extend;
use warpwave_core::facts::Facts;
use warpwave_core::graph::Flow;
use warpwave_core::ir::address_space::{CONSTANT, GLOBAL};
use warpwave_core::ir::{BlockId, InstId, Op, Value};

use self::emit::Emitter;
pub(crate) use self::shared_steps::run as share_steps;
use super::affine::{Affine, Scope, Term, Terms, Widening};
use super::induction::Step;
use super::uniformity::Uniformity;
use crate::edit::{self, Change, Editor, address_operand};

/// Each stepping pointer holds registers throughout its loop.
const MOST_POINTERS: u32 = 24;

/// What the accesses of a stream have in common: their loop, base, terms and stride.
type StreamKey = (Option<BlockId>, Value, Terms, Terms);

struct Stream {
    /// The least and the greatest offset of its accesses.
    offsets: (i64, i64),
    /// The least and the greatest sum of its divergent terms, if that is kept apart.
    lanes: Option<(i64, i64)>,
    /// The stream that it can step from, and that step.
    follows: Option<(usize, Term)>,
    is_followed: bool,
    /// The block of its latest root, and whether one block has two.
    block: BlockId,
    is_spelled_twice: bool,
}

#[derive(Clone, Copy)]
struct Access {
    stream: usize,
    /// Its index in [`Plan::forms`].
    form: usize,
    /// It takes the place of the form's.
    offset: i64,
}

struct Plan<'a> {
    flow: &'a Flow,
    uniformity: Option<Uniformity>,
    streams: Vec<Stream>,
    forms: Vec<Affine>,
    /// The access to each pointer that a block steps from by constants, as the copies of an unrolled loop do.
    roots: FxHashMap<(BlockId, Value), Option<Access>>,
    numbers: FxHashMap<StreamKey, usize>,
    /// In how many streams each term is.
    popularity: FxHashMap<Term, u32>,
    /// How many streams step with each loop.
    pointers: FxHashMap<BlockId, u32>,
    /// The latest stream of each base that does not step with a loop, and its terms.
    latest: FxHashMap<Value, (usize, Terms)>,
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut plan = Plan {
        flow: &flow,
        uniformity: editor
            .context
            .costs
            .has_scalar_bases
            .then(|| Uniformity::new(editor, &flow)),
        streams: Vec::new(),
        forms: Vec::new(),
        roots: FxHashMap::default(),
        numbers: FxHashMap::default(),
        popularity: FxHashMap::default(),
        pointers: FxHashMap::default(),
        latest: FxHashMap::default(),
    };
    let mut accesses: Vec<(InstId, usize, Access)> = Vec::new();
    for inst in editor.insts() {
        for index in address_operands(editor, inst) {
            let access = plan.add(
                editor,
                editor.home(inst.into()),
                editor.operand(inst, index),
            );
            accesses.extend(access.map(|access| (inst, index, access)));
        }
    }
    // Neighbours merge only if they are spelled alike, so a stream is rebuilt whole.
    let mut is_rebuilt = vec![false; plan.streams.len()];
    for &(inst, index, access) in &accesses {
        is_rebuilt[access.stream] = is_rebuilt[access.stream]
            || plan.gains(editor, inst, editor.operand(inst, index), &access);
    }
    accesses.retain(|(.., access)| is_rebuilt[access.stream]);
    if accesses.is_empty() {
        return Ok(Change::Nothing);
    }

    let mut emitter = Emitter::new(&plan);
    let mut accesses = accesses.iter().peekable();
    editor.rewrite(|editor, inst| {
        while let Some((_, index, access)) = accesses.next_if(|(next, ..)| *next == inst) {
            editor.body.operands_mut(inst)[*index] = emitter.address(editor, access);
        }
        edit::Step::Keep
    });
    emitter.finish(editor);
    Ok(Change::Instructions)
}

/// The operands that may be addresses. Triton makes its accesses in inline assembly.
fn address_operands(editor: &Editor, inst: InstId) -> Range<usize> {
    match address_operand(editor.body[inst].op) {
        Some(index) => index..index + 1,
        None if editor.is_assembly(inst) => 0..editor.body.operands(inst).len(),
        None => 0..0,
    }
}

impl<'a> Plan<'a> {
    fn scope(&self, block: BlockId, splits_lanes: bool) -> Scope<'_> {
        Scope {
            flow: self.flow,
            around: self.flow.loops.around(block),
            uniformity: self.uniformity.as_ref().filter(|_| splits_lanes),
            expands_counters: false,
        }
    }

    fn add(&mut self, editor: &Editor, block: BlockId, pointer: Value) -> Option<Access> {
        // A constant step from a plain pointer has nothing to gain.
        let (root, step) = editor.strip_offsets(pointer);
        editor
            .definition(root)
            .filter(|(op, _)| matches!(op, Op::GetElementPtr(_)))?;
        if editor.type_of(root) != editor.type_of(pointer) {
            return None;
        }
        let known = self.roots.get(&(block, root)).copied();
        let at_root = known.unwrap_or_else(|| {
            let access = self.add_root(editor, block, root);
            self.roots.insert((block, root), access);
            access
        });
        let mut access = at_root?;
        access.offset = sign_extend(
            access.offset.wrapping_add(step) as u64,
            editor.index_bits(pointer),
        );
        let offsets = &mut self.streams[access.stream].offsets;
        *offsets = (offsets.0.min(access.offset), offsets.1.max(access.offset));
        Some(access)
    }

    fn add_root(&mut self, editor: &Editor, block: BlockId, pointer: Value) -> Option<Access> {
        let mut scope = self.scope(block, false);
        let mut address = Affine::of(editor, scope, pointer)?;
        let header = scope.around.map(|around| around.header);
        let has_room = header.is_some_and(|header| {
            self.pointers
                .get(&header)
                .is_none_or(|&count| count < MOST_POINTERS)
        });
        if has_room && is_worth_stepping(editor, scope, block, &address) {
            let stepping = Scope {
                expands_counters: true,
                ..scope
            };
            let stepped = Affine::of(editor, stepping, pointer)?;
            if varying_products(editor, scope, &stepped)
                <= varying_products(editor, scope, &address)
            {
                (scope, address) = (stepping, stepped);
            }
        }
        let mut lanes = None;
        if let Some(uniformity) = self
            .uniformity
            .as_ref()
            .filter(|_| matches!(editor.address_space(pointer), Some(GLOBAL | CONSTANT)))
        {
            scope.uniformity = Some(uniformity);
            let split = Affine::of(editor, scope, pointer)?;
            lanes = lane_range(editor, scope, &split);
            address = if lanes.is_some() { split } else { address };
        }

        let key = (
            header,
            address.base,
            address.terms.clone(),
            address.stride.clone(),
        );
        let stream = *self.numbers.entry(key).or_insert(self.streams.len());
        let is_new = stream == self.streams.len();
        if is_new {
            let follows = self.find_leader(&address);
            follows.inspect(|&(leader, _)| self.streams[leader].is_followed = true);
            self.streams.push(Stream {
                offsets: (i64::MAX, i64::MIN),
                lanes,
                follows,
                is_followed: false,
                block,
                is_spelled_twice: false,
            });
            address
                .pieces
                .iter()
                .for_each(|&piece| *self.popularity.entry(piece).or_default() += 1);
            if let Some(header) = header.filter(|_| !address.stride.is_empty()) {
                *self.pointers.entry(header).or_default() += 1;
            }
        }
        let known = &mut self.streams[stream];
        known.is_spelled_twice |= !is_new && known.block == block;
        known.block = block;
        // Its accesses may have different pieces, of which different things are known.
        known.lanes = known
            .lanes
            .zip(lanes)
            .map(|(known, own)| (known.0.min(own.0), known.1.max(own.1)));
        let access = Access {
            stream,
            form: self.forms.len(),
            offset: address.offset,
        };
        self.forms.push(address);
        Some(access)
    }

    /// Notes a new stream as the latest of its base. Returns the one before, if one term leads from there to this.
    fn find_leader(&mut self, address: &Affine) -> Option<(usize, Term)> {
        if !address.stride.is_empty() {
            return None;
        }
        let (leader, earlier) = self
            .latest
            .insert(address.base, (self.streams.len(), address.terms.clone()))?;
        let mut changed = address.terms.iter().filter(|term| !earlier.contains(term));
        let (Some(&term), None) = (changed.next(), changed.next()) else {
            return None;
        };
        let mut dropped = earlier.iter().filter(|term| !address.terms.contains(term));
        let before = match (dropped.next(), dropped.next()) {
            (None, _) => 0,
            (Some(old), None) if old.factors == term.factors => old.scale,
            _ => return None,
        };
        let step = Term {
            scale: term.scale.wrapping_sub(before),
            ..term
        };
        Some((leader, step))
    }

    /// Whether an address is better rebuilt than left as it was written.
    fn gains(&self, editor: &Editor, inst: InstId, pointer: Value, access: &Access) -> bool {
        let (stream, address) = (&self.streams[access.stream], &self.forms[access.form]);
        let scope = self.scope(editor.home(inst.into()), false);
        let depth = scope.around.map_or(0, |around| around.depth);
        let splits_lanes = stream.lanes.is_some();
        let is_in_chain = stream.follows.is_some() || stream.is_followed;
        if !address.stride.is_empty()
            || is_in_chain
            || stream.is_spelled_twice
            || splits_lanes && depth > 0
        {
            return true;
        }
        let has_neighbours = stream.offsets.0 != stream.offsets.1;
        if is_as_written(editor, pointer, address, access.offset, has_neighbours) {
            return false;
        }
        let piece_depths = address
            .pieces
            .iter()
            .map(|piece| scope.rank_of_term(editor, piece).depth);
        let depths = piece_depths.chain([scope.rank_of(editor, address.base).depth]);
        let has_invariant_sum = depths.filter(|&own| own < depth).count() > 1;
        let is_shared_product =
            |piece: &Term| piece.factors[1].is_some() && self.popularity.get(piece) > Some(&1);
        splits_lanes
            || has_neighbours
            || has_invariant_sum
            || address.pieces.len() <= 1
            || address.pieces.iter().any(is_shared_product)
    }
}

/// Whether an access takes one step from its base and then adds its constant, as the rebuilt one would.
fn is_as_written(
    editor: &Editor,
    pointer: Value,
    address: &Affine,
    constant: i64,
    has_neighbours: bool,
) -> bool {
    let (root, offset) = editor.strip_offsets(pointer);
    let is_one_step =
        matches!(editor.definition(root), Some((_, &[base, _])) if base == address.base);
    // Its neighbours may spell a piece that was left whole in another way.
    let is_one_piece = match &address.pieces[..] {
        [] => true,
        [piece] => !has_neighbours || address.terms.contains(piece),
        _ => false,
    };
    constant == offset && is_one_step && is_one_piece
}

/// A GPU scales an index and adds it in one instruction, so a pointer that steps must save more than that: a product, or
/// the indices of the copies that unrolling will make.
fn is_worth_stepping(editor: &Editor, scope: Scope, block: BlockId, address: &Affine) -> bool {
    let Some(around) = scope
        .around
        .filter(|around| editor.is_invariant(address.base, around))
    else {
        return false;
    };
    let is_unconditional = scope.flow.dominates(block, around.latch);
    address.terms.iter().any(|term| {
        let is_counter = |(value, _)| match editor.counter(value, around) {
            Some(counter) => {
                term.factors[1].is_some()
                    || is_unconditional && matches!(counter.step, Step::Constant(_))
            }
            None => false,
        };
        term.values().any(is_counter)
    })
}

/// How many multiplications each iteration makes for an address.
fn varying_products(editor: &Editor, scope: Scope, address: &Affine) -> usize {
    let depth = scope.around.map_or(0, |around| around.depth);
    let is_varying_product = |piece: &&Term| {
        piece.factors[1].is_some() && scope.rank_of_term(editor, piece).depth == depth
    };
    address.pieces.iter().filter(is_varying_product).count()
}

/// The least and the greatest value of some terms.
fn range_of<'t>(editor: &Editor, terms: impl Iterator<Item = &'t Term>) -> Option<(i64, i64)> {
    let mut sum = (0i64, 0i64);
    for term in terms {
        let mut range = (term.scale, term.scale);
        for (value, widening) in term.values() {
            let (least, most) = Facts::range(editor.facts(value)?, widening != Widening::Unsigned);
            let (least, most) = (i64::try_from(least).ok()?, i64::try_from(most).ok()?);
            let corners = [
                range.0.checked_mul(least)?,
                range.0.checked_mul(most)?,
                range.1.checked_mul(least)?,
                range.1.checked_mul(most)?,
            ];
            range = (*corners.iter().min()?, *corners.iter().max()?);
        }
        sum = (sum.0.checked_add(range.0)?, sum.1.checked_add(range.1)?);
    }
    Some(sum)
}

/// The range of an address's divergent part, if that fits an unsigned word and all lanes share the rest.
fn lane_range(editor: &Editor, scope: Scope, address: &Affine) -> Option<(i64, i64)> {
    let diverges = |term: &&Term| scope.rank_of_term(editor, term).diverges;
    let is_rest_shared = !scope.rank_of(editor, address.base).diverges
        && !address.stride.iter().any(|term| diverges(&term));
    let has_lanes = address.pieces.iter().any(|piece| diverges(&piece));
    range_of(editor, address.pieces.iter().filter(diverges)).filter(|&(least, most)| {
        is_rest_shared && has_lanes && least >= 0 && most <= u32::MAX.into()
    })
}
