//! One walk in block order that folds, applies identities and branch conditions, numbers values and forwards loads.
//!
//! An instruction's operands have been visited before it, so they are already in their simplest form, and a rule needs
//! to look only one or two levels down. A rule returns the value that replaces the instruction. Whatever it makes on the
//! way goes through the same steps at once, so there is no worklist. Paths that the walk has ruled out are ignored.

mod aggregates;
mod casts;
mod comparisons;
mod constant_vectors;
mod constants;
mod counters;
mod fields;
mod floats;
mod floors;
mod idioms;
mod integer_addresses;
mod integers;
mod knowledge;
mod masks;
mod memory;
mod neighbours;
mod numbering;
mod orders;
mod outcomes;
mod phis;
mod pointers;
mod powers;
mod restatements;
mod reversals;
mod selects;
mod tags;
mod vectors;

use std::ops::{Deref, DerefMut};

use warpwave_core::Result;
use warpwave_core::graph::Flow;
use warpwave_core::ir::{
    BinaryOp, BlockId, CastOp, Flags, InstId, IntPredicate, Intrinsic, Op, TypeId, Value,
};

use self::aggregates::Insertions;
use self::knowledge::Conditions;
use self::memory::Memory;
use self::numbering::Numbering;
use self::phis::NewPhis;
use crate::edit::{Aliases, BlockTable, Change, Editor, Effects, Features};

/// How deep rules may nest, and how many instructions they may make for one of the source.
const MOST_DEPTH: u32 = 12;
const MOST_MADE: u32 = 256;

struct Simplifier<'a, 'e> {
    editor: &'a mut Editor<'e>,
    flow: &'a Flow,
    /// `None` if the function has no access.
    aliases: Option<&'a Aliases>,
    reached: BlockTable<bool>,
    numbering: Numbering,
    /// The calls that [`Simplifier::number_query`] may reuse.
    queries: Vec<InstId>,
    conditions: Conditions,
    memory: Memory,
    insertions: Insertions,
    new_phis: NewPhis,
    depth: u32,
    made: u32,
    change: Change,
    /// Whether a new alias analysis might know more.
    outdates_aliases: bool,
}

/// The buffers that one run leaves to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    reached: BlockTable<bool>,
    conditions: Conditions,
    memory: Memory,
    insts: Vec<InstId>,
}

impl<'e> Deref for Simplifier<'_, 'e> {
    type Target = Editor<'e>;

    fn deref(&self) -> &Editor<'e> {
        self.editor
    }
}

impl DerefMut for Simplifier<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.editor
    }
}

pub(crate) fn run(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let aliases = editor.has(Features::ACCESSES).then(|| editor.aliases());
    let Scratch {
        mut reached,
        mut conditions,
        mut memory,
        mut insts,
    } = std::mem::take(&mut editor.scratch.simplify);
    reached.reset(&editor.body, false);
    conditions.reset(&editor.body);
    memory.reset(editor);
    let mut simplifier = Simplifier {
        flow: &flow,
        aliases: aliases.as_deref(),
        reached,
        numbering: Numbering::new(editor),
        queries: Vec::new(),
        conditions,
        memory,
        insertions: Insertions::default(),
        new_phis: NewPhis::default(),
        depth: 0,
        made: 0,
        change: Change::Nothing,
        outdates_aliases: false,
        editor,
    };
    simplifier.start_facts();
    simplifier.reached[BlockId::ENTRY] = true;

    for block in simplifier.body.blocks.keys() {
        if simplifier.reached[block] {
            simplifier.visit_block(block, &mut insts);
        }
    }
    simplifier.finish_phis();
    let Simplifier {
        reached,
        conditions,
        memory,
        change,
        outdates_aliases,
        ..
    } = simplifier;
    editor.keeps_aliases = change == Change::Instructions && !outdates_aliases;
    editor.scratch.simplify = Scratch {
        reached,
        conditions,
        memory,
        insts,
    };
    Ok(change)
}

impl Simplifier<'_, '_> {
    fn visit_block(&mut self, block: BlockId, insts: &mut Vec<InstId>) {
        self.move_to(block);
        self.queries.clear();
        self.enter_conditions();
        self.enter_memory();
        let proofs = self.prove_progress();
        insts.clear();
        insts.append(&mut self.body.blocks[block].insts);
        let phis = insts
            .iter()
            .take_while(|&&inst| self.body[inst].op.is_phi())
            .count();
        self.visit_phis(&insts[..phis], &proofs);
        let (&terminator, rest) = insts[phis..]
            .split_last()
            .expect("a block has a terminator");
        rest.iter().for_each(|&inst| self.visit_and_place(inst));
        self.take_extractions_for(block)
            .into_iter()
            .for_each(|inst| self.visit_and_place(inst));
        self.visit_and_place(terminator);
        self.leave_memory();
        if let Some(around) = self
            .flow
            .loops
            .around(block)
            .filter(|around| around.latch == block)
        {
            self.revisit_phis(around.header);
        }
    }

    #[inline]
    fn visit_and_place(&mut self, inst: InstId) {
        self.origin = self.body[inst].origin;
        self.made = 0;
        match self.visit(inst) {
            Some(value) => self.supersede(inst, value),
            None => self.append(inst),
        }
    }

    /// What replaces an instruction. For one that has no result, anything does.
    fn visit(&mut self, inst: InstId) -> Option<Value> {
        self.refine_operands(inst);
        match self.body[inst].op {
            Op::Jump | Op::Branch => self.visit_branch(inst),
            Op::Load(access) if access.is_simple() => return self.visit_load(inst),
            Op::Store(access) if access.is_simple() => {
                self.queries.clear();
                return self.visit_store(inst);
            }
            Op::Intrinsic(Intrinsic::Assume) => return self.visit_assumption(inst),
            // Zig fills each new variable with `undef`.
            Op::Intrinsic(Intrinsic::MemSet)
                if self.is_undefined(self.operand(inst, 1))
                    && self.unsigned(self.operand(inst, 3)) == Some(0) =>
            {
                return Some(self.operand(inst, 1));
            }
            // The commonest need no look at their effects.
            op if matches!(op, Op::Binary(_) | Op::Cast(_) | Op::GetElementPtr(_))
                || Effects::MAY_FAULT.contains(self.effects(inst)) =>
            {
                return self.visit_computation(inst);
            }
            _ => {
                if let Some(same) = self
                    .simplify_broadcast(inst)
                    .or_else(|| self.number_query(inst))
                {
                    return Some(same);
                }
                self.infer_facts(inst);
                self.visit_effect(inst);
            }
        }
        None
    }

    fn visit_computation(&mut self, inst: InstId) -> Option<Value> {
        if matches!(self.body[inst].op, Op::ICmp(_)) {
            (0..2).for_each(|index| self.refine_choice(inst, index));
        }
        self.put_constant_last(inst);
        // No rule needs the facts of an address, and many an address is replaced.
        let is_address = matches!(self.body[inst].op, Op::GetElementPtr(_));
        if !is_address && let Some(folded) = self.fold(inst).or_else(|| self.infer_facts(inst)) {
            return Some(folded);
        }
        if self.depth < MOST_DEPTH && self.made < MOST_MADE {
            self.depth += 1;
            let simpler = self.apply_rules(inst);
            self.depth -= 1;
            if simpler.is_some() {
                return simpler;
            }
        }
        if is_address {
            self.infer_facts(inst);
        }
        let equal = self.number(inst);
        if equal.is_none() && matches!(self.body[inst].op, Op::InsertValue) {
            self.note_insertion(inst);
        }
        equal
    }

    fn apply_rules(&mut self, inst: InstId) -> Option<Value> {
        use BinaryOp::{FAdd, FDiv, FMul, FRem, FSub};
        use Intrinsic::{Ceil, FAbs, Floor, Rint, Round, Trunc};
        let ty = self.body[inst].ty;
        match (self.body[inst].op, self.body.operands(inst)) {
            (Op::Binary(op @ (FAdd | FSub | FMul | FDiv | FRem)), &[x, y]) => {
                self.float_binary(inst, op, x, y)
            }
            (Op::Binary(op), &[x, y]) => self.integer_binary(inst, op, x, y),
            (Op::FNeg, &[x]) => self.as_negation(x),
            (Op::Cast(op), &[x]) => self.simplify_cast(inst, op, x, ty),
            (Op::ICmp(predicate), &[x, y]) => self.simplify_comparison(predicate, x, y),
            (Op::FCmp(_), &[x, y]) => self.narrow_float_comparison(inst, x, y),
            (Op::Select, &[condition, x, y]) => self.simplify_select(inst, condition, x, y),
            (Op::GetElementPtr(_), _) => self.simplify_address(inst),
            (Op::ExtractElement, &[vector, index]) => self
                .find_lane(inst, vector, index)
                .or_else(|| self.drop_unnamed_lanes(vector, index)),
            (Op::InsertElement, _) => self
                .rejoin_lanes(inst)
                .or_else(|| self.count_in_lanes(inst)),
            (Op::ShuffleVector, &[first, _]) => self.unshuffled(inst, first),
            (Op::ExtractValue, _) => self.find_member(inst),
            (Op::Call { .. }, _) => self.fold_call(inst),
            (Op::Freeze, &[x]) => self.simplify_freeze(x),
            (Op::Intrinsic(Intrinsic::Canonicalize), &[x]) => self.canonicalize_subnormal(x),
            (Op::Intrinsic(Intrinsic::IsFpClass), &[x, classes]) => {
                self.classify_constant(x, classes)
            }
            (Op::Intrinsic(Intrinsic::Pow), &[x, exponent]) => self.small_power(inst, x, exponent),
            (Op::Intrinsic(FAbs | Floor | Ceil | Trunc | Rint | Round), &[x]) => {
                self.before_extension(inst, x)
            }
            (Op::Intrinsic(intrinsic), _) => self.integer_intrinsic(inst, intrinsic),
            _ => None,
        }
    }

    fn put_constant_last(&mut self, inst: InstId) {
        let &[first, second] = self.body.operands(inst) else {
            return;
        };
        if first.as_constant().is_none() || second.as_constant().is_some() {
            return;
        }
        self.body[inst].op = match self.body[inst].op {
            Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
            Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
            op if numbering::commutes(op) => op,
            _ => return,
        };
        self.body.operands_mut(inst).reverse();
    }

    fn visit_branch(&mut self, branch: InstId) {
        if let Some(condition) = self
            .body
            .operands(branch)
            .first()
            .and_then(|&condition| self.as_inverse(condition))
        {
            self.body.operands_mut(branch)[0] = condition;
            self.body.targets_mut(branch).reverse();
            self.note_change(Change::Instructions);
        }
        if let &[condition] = self.body.operands(branch)
            && condition.as_constant().is_some()
        {
            let taken = self.body.targets(branch)[usize::from(self.unsigned(condition) != Some(1))];
            self.turn_into_jump(branch, taken);
            self.note_change(Change::Blocks);
        }
        for &next in self.editor.body.targets(branch) {
            self.reached[next] = true;
        }
    }

    /// Whether the edge from a block into the current one may still be taken.
    fn is_taken(&self, from: BlockId, to: BlockId) -> bool {
        from >= to || self.reached[from] && self.body.successors(from).contains(&to)
    }

    fn note_change(&mut self, change: Change) {
        self.change = self.change.max(change);
    }

    /// Replaces an instruction of the source, and keeps the use counts roughly right.
    fn supersede(&mut self, inst: InstId, value: Value) {
        let gained = self.use_count(inst.into());
        self.count_uses(&[value], gained as i32);
        for index in 0..self.body.operands(inst).len() {
            self.count_uses(&[self.operand(inst, index)], -1);
        }
        let is_step = matches!(self.body[inst].op, Op::GetElementPtr(_));
        self.outdates_aliases |= match self.body[inst].ty {
            ty if self.module.types.address_space(ty).is_some() => !is_step,
            ty => {
                ty == TypeId::VOID
                    || self.module.types.is_aggregate(ty)
                    || self.body[inst].op == Op::Cast(CastOp::PtrToInt)
            }
        };
        self.replace(inst, value);
        self.note_change(Change::Instructions);
    }

    fn count_uses(&mut self, values: &[Value], more: i32) {
        for inst in values.iter().filter_map(|value| value.as_inst()) {
            let count = self.use_count(inst.into()).saturating_add_signed(more);
            self.analyses.survey.uses.set_growing(inst, count, 0);
        }
    }

    /// Whether a rule that makes this value needless saves an instruction. It may be wrong.
    fn has_one_use(&self, value: Value) -> bool {
        self.use_count(value) <= 1
    }

    /// A new instruction in the current block, or whatever it simplifies to.
    fn make(&mut self, op: Op, ty: TypeId, operands: &[Value], flags: Flags) -> Value {
        let inst = self.create(op, ty, operands);
        self.body[inst].flags = flags;
        self.place(inst)
    }

    fn create(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let (origin, block) = (self.origin, self.block());
        let inst = self.body.create(op, ty, operands, origin);
        self.set_home(inst, block);
        self.made += 1;
        inst
    }

    fn place(&mut self, inst: InstId) -> Value {
        self.visit(inst).unwrap_or_else(|| {
            for index in 0..self.body.operands(inst).len() {
                self.count_uses(&[self.operand(inst, index)], 1);
            }
            self.append(inst);
            inst.into()
        })
    }

    /// Runs `make` at the end of a block that the walk has left. It must make no access.
    fn at_end_of<T>(&mut self, block: BlockId, make: impl FnOnce(&mut Self) -> T) -> T {
        let current = self.block();
        let terminator = self.body.blocks[block].insts.pop();
        self.move_to(block);
        let result = make(self);
        self.body.blocks[block].insts.extend(terminator);
        self.move_to(current);
        result
    }

    fn make_binary(&mut self, op: BinaryOp, x: Value, y: Value, flags: Flags) -> Value {
        self.make(Op::Binary(op), self.type_of(x), &[x, y], flags)
    }

    fn make_with(&mut self, op: BinaryOp, x: Value, constant: i64, flags: Flags) -> Value {
        let y = self.int_like(x, constant);
        self.make_binary(op, x, y, flags)
    }

    fn make_cast(&mut self, op: CastOp, x: Value, ty: TypeId) -> Value {
        if self.type_of(x) == ty {
            x
        } else {
            self.make(Op::Cast(op), ty, &[x], Flags::empty())
        }
    }

    /// Truncates an integer, or extends it with `extension`.
    fn make_resized(&mut self, extension: CastOp, x: Value, ty: TypeId) -> Value {
        let narrows = self.module.types.value_type(ty).element_bits() < self.bits(x);
        self.make_cast(if narrows { CastOp::Trunc } else { extension }, x, ty)
    }

    /// Of scalars.
    fn make_icmp(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        self.make(Op::ICmp(predicate), TypeId::I1, &[x, y], Flags::empty())
    }

    fn make_select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.make(
            Op::Select,
            self.type_of(x),
            &[condition, x, y],
            Flags::empty(),
        )
    }

    fn make_not(&mut self, x: Value) -> Value {
        self.make_with(BinaryOp::Xor, x, -1, Flags::empty())
    }

    fn flags_of(&self, value: Value) -> Flags {
        value
            .as_inst()
            .map_or(Flags::empty(), |inst| self.body[inst].flags)
    }

    #[inline]
    fn as_binary(&self, value: Value, wanted: BinaryOp) -> Option<(Value, Value)> {
        match self.definition(value)? {
            (Op::Binary(op), &[x, y]) if op == wanted => Some((x, y)),
            _ => None,
        }
    }

    /// `x op constant`, with the constant sign-extended.
    #[inline]
    fn as_binary_with(&self, value: Value, op: BinaryOp) -> Option<(Value, i64)> {
        let (x, constant) = self.as_binary(value, op)?;
        Some((x, self.signed(constant)?))
    }

    #[inline]
    fn as_cast(&self, value: Value) -> Option<(CastOp, Value)> {
        match self.definition(value)? {
            (Op::Cast(op), &[x]) => Some((op, x)),
            _ => None,
        }
    }

    /// The value whose bits this one flips.
    fn as_inverse(&self, value: Value) -> Option<Value> {
        self.as_binary(value, BinaryOp::Xor)
            .filter(|&(_, mask)| self.signed_splat(mask) == Some(-1))
            .map(|(x, _)| x)
    }
}
