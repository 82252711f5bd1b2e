//! Reuses what a dominating instruction computed, loaded or stored.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use warpwave_core::ir::address_space::{GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{AccessFlags, BinaryOp, BlockId, InstId, Op, TypeId, Value};

use super::alias::{Aliases, Objects};
use super::editor::{Editor, Step};
use super::effects::Effects;
use super::flow::{Dominators, Shape};

/// A load looks back past this many writes.
const LONGEST_SEARCH: usize = 32;

#[derive(Clone, Copy)]
struct Extent {
    base: Value,
    offset: i64,
    size: i64,
    space: Option<u32>,
    objects: Objects,
}

impl Extent {
    fn of(editor: &Editor, aliases: &Aliases, pointer: Value, ty: TypeId) -> Extent {
        let (base, offset) = editor.strip_offsets(pointer);
        let size = editor.module.types.store_size(ty).min(1 << 32) as i64;
        let space = editor
            .address_space(pointer)
            .filter(|space| matches!(*space, GLOBAL | SHARED | PRIVATE));
        Extent {
            base,
            offset,
            size,
            space,
            objects: aliases.of(pointer),
        }
    }

    fn may_overlap(&self, other: &Extent) -> bool {
        if self.base == other.base {
            return self.offset < other.offset + other.size
                && other.offset < self.offset + self.size;
        }
        self.objects & other.objects != 0
            && self
                .space
                .zip(other.space)
                .is_none_or(|(first, second)| first == second)
    }
}

/// What memory held, where that was found, and how many writes had been seen by then.
struct Contents {
    value: Value,
    block: BlockId,
    writes: usize,
}

struct Available<'a> {
    dominators: &'a Dominators,
    aliases: &'a Aliases,
    values: FxHashMap<(Op, TypeId, [Value; 3]), (InstId, BlockId)>,
    memory: FxHashMap<(Value, i64, TypeId), Contents>,
    /// In block order, which covers every path but those round a loop. `None` may have changed anything.
    writes: Vec<Option<Extent>>,
}

/// Takes and leaves canonical form. May leave dead code.
pub(super) fn remove(
    editor: &mut Editor,
    shape: &Shape,
    dominators: &Dominators,
    aliases: &Aliases,
) {
    let mut writers_before = vec![0];
    for block in editor.body.blocks.values() {
        let writes = block
            .insts
            .iter()
            .any(|&inst| editor.effects(inst).contains(Effects::WRITES));
        writers_before.push(writers_before[writers_before.len() - 1] + u32::from(writes));
    }
    let paired = paired_remainders(editor);
    let mut loops = shape.loops.iter().peekable();
    let mut available = Available {
        dominators,
        aliases,
        values: FxHashMap::default(),
        memory: FxHashMap::default(),
        writes: Vec::new(),
    };
    editor.rewrite(|editor, inst| {
        if let Some(entered) = loops.next_if(|next| next.header == editor.block())
            && writers_before[entered.header.as_u32() as usize]
                < writers_before[entered.latch.as_u32() as usize + 1]
        {
            available.writes.push(None);
        }
        match paired.get(&inst) {
            Some(&division) => {
                Step::Replace(available.remainder_from_quotient(editor, inst, division))
            }
            None => available
                .visit(editor, inst)
                .map_or(Step::Keep, Step::Replace),
        }
    });
}

/// The remainders by a variable whose block also needs the quotient, each with the operation that gives that.
fn paired_remainders(editor: &Editor) -> FxHashMap<InstId, BinaryOp> {
    let (mut quotients, mut remainders) = (FxHashSet::default(), Vec::new());
    for (block, contents) in &editor.body.blocks {
        for &inst in &contents.insts {
            let (Op::Binary(op), &[left, right]) =
                (editor.body[inst].op, editor.body.operands(inst))
            else {
                continue;
            };
            match op {
                _ if right.as_constant().is_some() => {}
                BinaryOp::UDiv | BinaryOp::SDiv => _ = quotients.insert((op, block, left, right)),
                BinaryOp::URem => remainders.push((inst, (BinaryOp::UDiv, block, left, right))),
                BinaryOp::SRem => remainders.push((inst, (BinaryOp::SDiv, block, left, right))),
                _ => {}
            }
        }
    }
    remainders
        .into_iter()
        .filter(|(_, key)| quotients.contains(key))
        .map(|(inst, key)| (inst, key.0))
        .collect()
}

impl Available<'_> {
    fn visit(&mut self, editor: &mut Editor, inst: InstId) -> Option<Value> {
        let (effects, ty) = (editor.effects(inst), editor.body[inst].ty);
        match (editor.body[inst].op, editor.body.operands(inst)) {
            (Op::Load(access), &[pointer]) if access.is_simple() => {
                let extent = Extent::of(editor, self.aliases, pointer, ty);
                let known = self.recall(
                    editor,
                    &extent,
                    ty,
                    access.flags.contains(AccessFlags::INVARIANT),
                );
                if known.is_none() {
                    self.remember(editor, &extent, inst.into());
                }
                return known;
            }
            (Op::Store(access), &[value, pointer]) if access.is_simple() => {
                let extent = Extent::of(editor, self.aliases, pointer, editor.type_of(value));
                self.writes.push(Some(extent));
                self.remember(editor, &extent, value);
            }
            _ if effects.contains(Effects::WRITES) => self.writes.push(None),
            _ if Effects::MAY_FAULT.contains(effects) => return self.number(editor, inst),
            _ => {}
        }
        None
    }

    /// a % b = a - a / b * b
    fn remainder_from_quotient(
        &mut self,
        editor: &mut Editor,
        inst: InstId,
        division: BinaryOp,
    ) -> Value {
        let (left, right) = (editor.operand(inst, 0), editor.operand(inst, 1));
        let fresh = editor.emit_inst(Op::Binary(division), editor.body[inst].ty, &[left, right]);
        let quotient = self.number(editor, fresh).unwrap_or(fresh.into());
        let product = editor.binary(BinaryOp::Mul, quotient, right);
        editor.binary(BinaryOp::Sub, left, product)
    }

    fn remember(&mut self, editor: &Editor, extent: &Extent, value: Value) {
        let contents = Contents {
            value,
            block: editor.block(),
            writes: self.writes.len(),
        };
        self.memory.insert(
            (extent.base, extent.offset, editor.type_of(value)),
            contents,
        );
    }

    fn recall(
        &self,
        editor: &Editor,
        extent: &Extent,
        ty: TypeId,
        is_invariant: bool,
    ) -> Option<Value> {
        let contents = self.memory.get(&(extent.base, extent.offset, ty))?;
        let since = &self.writes[contents.writes..];
        let is_intact = is_invariant
            || since.len() <= LONGEST_SEARCH
                && since
                    .iter()
                    .all(|write| write.is_some_and(|write| !write.may_overlap(extent)));
        // A constant could end up as a branch's condition.
        let is_condition = ty == TypeId::I1 && contents.value.as_constant().is_some();
        (is_intact && !is_condition && self.dominators.dominates(contents.block, editor.block()))
            .then_some(contents.value)
    }

    fn number(&mut self, editor: &mut Editor, inst: InstId) -> Option<Value> {
        let (op, operands) = (editor.body[inst].op, editor.body.operands(inst));
        if operands.len() > 3
            || matches!(op, Op::ShuffleVector | Op::ExtractValue | Op::InsertValue)
        {
            return None;
        }
        let filler = operands
            .first()
            .copied()
            .unwrap_or(InstId::default().into());
        // Only a `getelementptr` varies in length, and its base is never also an index.
        let key = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(filler));
        match self.values.entry((op, editor.body[inst].ty, key)) {
            Entry::Occupied(known) if self.dominators.dominates(known.get().1, editor.block()) => {
                let (earlier, flags) = (known.get().0, editor.body[inst].flags);
                editor.body[earlier].flags &= flags;
                Some(earlier.into())
            }
            entry => {
                entry.insert_entry((inst, editor.block()));
                None
            }
        }
    }
}
