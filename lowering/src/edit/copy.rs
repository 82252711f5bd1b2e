//! Copies instructions and blocks, for inlining, threading, rotation, unrolling and unswitching.

use std::ops::RangeInclusive;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use warpwave_core::ir::{BlockId, InstId, Op, Value};

use super::{Editor, InstTable};

/// Copies a run of blocks, which is entered only at its first one, for one edge into it.
///
/// An edge that leaves the run, or that goes back to its first block, leads from the copy to the same place as from the
/// original, whose phis get entries for it. So copying a loop for its preheader peels an iteration off. Values that
/// leave the run other than through those phis must have gone through [`Editor::demote`].
#[derive(Default)]
pub(crate) struct Copier {
    /// For each instruction of the run, its latest copy and the number of that copy.
    values: InstTable<Option<(Value, u32)>>,
    generation: u32,
    first: BlockId,
    first_copy: BlockId,
}

impl Copier {
    /// What stands for a value in the latest copy.
    #[inline]
    pub(crate) fn value(&self, original: Value) -> Value {
        match self.values.of(original) {
            Some(Some((copy, generation))) if generation == self.generation => copy,
            _ => original,
        }
    }

    /// The latest copy of one of the run's blocks.
    pub(crate) fn block(&self, original: BlockId) -> BlockId {
        BlockId::new(self.first_copy.index() + original.index() - self.first.index())
    }

    fn note(&mut self, original: InstId, copy: Value) {
        self.values
            .set_growing(original, Some((copy, self.generation)), None);
    }

    /// Copies `run` as it is entered from `from`, and returns the first copy. The caller redirects that edge.
    pub(crate) fn peel(
        &mut self,
        editor: &mut Editor,
        run: RangeInclusive<BlockId>,
        from: BlockId,
    ) -> BlockId {
        self.copy(editor, run, from, false)
    }

    /// The same for a loop, but the copy's back edge stays in the copy.
    pub(crate) fn copy_loop(
        &mut self,
        editor: &mut Editor,
        run: RangeInclusive<BlockId>,
        preheader: BlockId,
    ) -> BlockId {
        self.copy(editor, run, preheader, true)
    }

    fn copy(
        &mut self,
        editor: &mut Editor,
        run: RangeInclusive<BlockId>,
        from: BlockId,
        stays_a_loop: bool,
    ) -> BlockId {
        let first = *run.start();
        let blocks = (first.index()..=run.end().index()).map(BlockId::new);
        self.generation += 1;
        if self.generation == 1 {
            self.values.reset(&editor.body, None);
        }
        self.first = first;
        self.first_copy = editor.body.blocks.next_key();
        editor.move_to(from);
        blocks.clone().for_each(|_| _ = editor.new_block());
        let is_inner = |block: BlockId| run.contains(&block) && (block != first || stays_a_loop);

        let mut phis = SmallVec::<[InstId; 16]>::new();
        for block in blocks.clone() {
            let copied_block = self.block(block);
            let length = editor.body.blocks[block].insts.len();
            editor.move_to(copied_block);
            editor.body.blocks[copied_block].insts.reserve(length);
            editor.analyses.allow_phis_for(length);
            if is_inner(block) {
                editor.body.blocks[copied_block].unroll = editor.body.blocks[block].unroll;
            }
            for index in 0..length {
                let inst = editor.body.blocks[block].insts[index];
                let op = editor.body[inst].op;
                if op.is_phi() && !is_inner(block) {
                    self.note(inst, editor.incoming(inst, from));
                    continue;
                }
                if let Some(constant) = self.fold(editor, inst) {
                    self.note(inst, constant);
                    continue;
                }
                let copy = editor.body.duplicate(inst);
                editor.append(copy);
                self.note(inst, copy.into());
                if op.is_phi() {
                    // Its operands may come later.
                    phis.push(copy);
                } else {
                    self.update_operands(editor, copy);
                }
                if op.is_phi() || op.is_terminator() {
                    for target in editor.body.targets_mut(copy) {
                        if is_inner(*target) || op.is_phi() && *target == first {
                            *target = self.block(*target);
                        }
                    }
                }
            }
        }
        phis.into_iter()
            .for_each(|phi| self.update_operands(editor, phi));

        for block in blocks {
            for index in 0..editor.body.successors(block).len() {
                let target = editor.body.successors(block)[index];
                if !is_inner(target) {
                    self.extend_phis(
                        editor,
                        block,
                        target,
                        (target == first && !run.contains(&from)).then_some(from),
                    );
                }
            }
        }
        self.first_copy
    }

    /// The constant that a copy would compute, as those of a counter's arithmetic do.
    fn fold(&self, editor: &mut Editor, inst: InstId) -> Option<Value> {
        if !matches!(
            editor.body[inst].op,
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_)
        ) {
            return None;
        }
        editor.unsigned(self.value(editor.operand(inst, 0)))?;
        let bits = editor
            .code()
            .evaluate(inst, |operand| editor.unsigned(self.value(operand)))?;
        Some(editor.int_like(inst.into(), bits as i64))
    }

    fn update_operands(&self, editor: &mut Editor, copy: InstId) {
        for operand in editor.body.operands_mut(copy) {
            *operand = self.value(*operand);
        }
    }

    /// Gives the phis of `target` entries for the copy of `source`, in the place of those for an edge that goes.
    fn extend_phis(
        &self,
        editor: &mut Editor,
        source: BlockId,
        target: BlockId,
        gone: Option<BlockId>,
    ) {
        if let Some(gone) = gone {
            editor.rename_phi_sources(target, |from| {
                if from == gone {
                    self.block(source)
                } else {
                    from
                }
            });
        }
        for phi in editor.phis_of(target) {
            let value = self.value(editor.incoming(phi, source));
            editor.set_incoming(phi, self.block(source), value);
        }
    }
}
