//! Removes dead code, and takes stock of what is left, so that only the passes with work in a function run on it.

use bitflags::bitflags;
use warpwave_core::ir::{
    BinaryOp, BlockId, CastOp, Flags, FunctionId, InstId, Intrinsic, Op, TypeId,
};

use super::{Editor, Effects, InstTable, Role, follow};
use crate::prepare::{expand, signatures};

bitflags! {
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Features: u32 {
        /// Every function has this one.
        const CODE = 1;
        const BRANCHES = 1 << 1;
        const LOOPS = 1 << 2;
        const ALLOCAS = 1 << 3;
        /// An alloca of a variable size or outside the entry block, or a change of the stack pointer.
        const DYNAMIC_STACK = 1 << 4;
        const SPACE_CASTS = 1 << 5;
        const ACCESSES = 1 << 6;
        const GENERIC_ACCESSES = 1 << 7;
        const EXPANSIONS = 1 << 8;
        const LARGE_STORES = 1 << 9;
        /// A direct call of a function that the module defines.
        const CALLS = 1 << 10;
        /// A call that the dialect answers.
        const QUESTIONS = 1 << 11;
        /// A call with `byval` or extra arguments, or a use of a `va_list`.
        const ARGUMENTS_IN_MEMORY = 1 << 12;
        /// An integer division by a variable, or a division that may become a product.
        const DIVISIONS = 1 << 13;
        const LIFETIMES = 1 << 14;
        /// An instruction that only informs the optimiser.
        const HINTS = 1 << 15;
        const SCOPE_DECLARATIONS = 1 << 16;
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    pub features: Features,
    /// The number of instructions.
    pub size: usize,
    /// The defined function that each direct call names.
    pub callees: Vec<FunctionId>,
    pub uses: InstTable<u32>,
    pub homes: InstTable<BlockId>,
    /// These two are empty between sweeps.
    with_dead_code: Vec<BlockId>,
    revived: Vec<InstId>,
}

/// A smaller body's side tables cost too little for compacting to pay.
const LEAST_GARBAGE: usize = 128;

/// In the place of a use count: the instruction has given way to another, which its users do not name yet.
const REPLACED: u32 = u32::MAX - 1;
/// Likewise: nothing needed it when the backward walk came by. A loop's phi still may.
const PASSED: u32 = u32::MAX;

impl Editor<'_> {
    /// Applies the replacements, removes the instructions whose results nothing needs, dead cycles of phis included, and
    /// renews the survey. Returns whether the blocks are still tidy.
    pub(super) fn sweep(&mut self) -> bool {
        let mut survey = std::mem::take(&mut self.analyses.survey);
        let is_tidy = self.take_stock(&mut survey);
        self.analyses.survey = survey;
        self.scratch.replacements.clear();
        is_tidy
    }

    /// Renumbers the instructions of a settled body, if most of the numbers are those of dead ones. Every side table and
    /// every caller that inlines the function pays for each number.
    pub(crate) fn compact(&mut self) {
        let (size, numbers) = (self.analyses.survey.size, self.body.insts.len());
        if numbers < 2 * size + LEAST_GARBAGE {
            return;
        }
        let kept = self.body.compact();
        self.analyses.survey.uses.compact(&kept, 0);
        self.analyses.survey.homes.compact(&kept, BlockId::ENTRY);
        self.analyses.facts.compact(&kept);
        self.are_aliases_valid = false;
    }

    /// One backward walk. What a loop's phi needs is found alive after the walk has passed it.
    fn take_stock(&mut self, survey: &mut Survey) -> bool {
        let replacements = self.scratch.replacements.iter().enumerate();
        let marks = replacements.map(|(own, by)| if by.index() == own { 0 } else { REPLACED });
        survey.uses.refill(marks);
        survey.uses.cover(&self.body, 0);
        survey.homes.cover(&self.body, BlockId::ENTRY);
        survey.callees.clear();
        (survey.features, survey.size) = (Features::CODE, 0);
        let mut is_tidy = true;
        for block in self.body.blocks.keys().rev() {
            let mut place = self.body.blocks[block].insts.len();
            while let Some((inst, counted)) = self.count_block(block, &mut place, survey) {
                self.count_rest(inst, counted, survey);
            }
            let terminator = self.body.terminator(block);
            is_tidy &= !matches!(self.definition(terminator.into()), Some((Op::Branch, [condition])) if condition.as_constant().is_some());
        }
        survey.callees.reverse();
        for block in survey.with_dead_code.drain(..) {
            is_tidy &= !self.remove_dead_code(block, &survey.uses);
        }
        is_tidy
    }

    /// Takes stock of a block, from before `place` back to its start. It stops at an instruction with a marked operand,
    /// and returns that with the number of operands that are counted.
    #[inline(never)]
    fn count_block(
        &self,
        block: BlockId,
        place: &mut usize,
        survey: &mut Survey,
    ) -> Option<(InstId, usize)> {
        for (index, &inst) in self.body.blocks[block].insts[..*place]
            .iter()
            .enumerate()
            .rev()
        {
            survey.homes[inst] = block;
            let is_used = (1..REPLACED).contains(&survey.uses[inst]);
            if !is_used && !self.effects(inst).contains(Effects::MUST_RUN) {
                survey.uses[inst] = PASSED;
                if survey.with_dead_code.last() != Some(&block) {
                    survey.with_dead_code.push(block);
                }
                continue;
            }
            for (counted, &operand) in self.body.operands(inst).iter().enumerate() {
                match survey.uses.of_mut(operand) {
                    Some(REPLACED..) => {
                        *place = index;
                        return Some((inst, counted));
                    }
                    Some(uses) => *uses += 1,
                    None => {}
                }
            }
            self.note_features(inst, survey);
        }
        None
    }

    /// Brings an instruction's operands from `first` on up to date, and counts them and all that they revive.
    fn count_rest(&mut self, mut inst: InstId, mut first: usize, survey: &mut Survey) {
        loop {
            for operand in &mut self.body.operands_mut(inst)[first..] {
                *operand = follow(&mut self.scratch.replacements, *operand);
                match survey.uses.of_mut(*operand) {
                    Some(uses @ &mut PASSED) => {
                        *uses = 1;
                        survey.revived.extend(operand.as_inst());
                    }
                    Some(uses) => *uses += 1,
                    None => {}
                }
            }
            self.note_features(inst, survey);
            let Some(revived) = survey.revived.pop() else {
                return;
            };
            (inst, first) = (revived, 0);
        }
    }

    /// The operands must be up to date: a call may just have become direct.
    #[inline(always)]
    fn note_features(&self, inst: InstId, survey: &mut Survey) {
        survey.size += 1;
        if !adds_nothing(self.body[inst].op, survey.features) {
            survey.features |= self.features_of(survey.homes[inst], inst, &mut survey.callees);
        }
    }

    /// Returns whether the block has lost its last phi or all of its work, so that edges might go round it.
    fn remove_dead_code(&mut self, block: BlockId, uses: &InstTable<u32>) -> bool {
        let has_phis = |editor: &Editor| editor.body.phis(block).next().is_some();
        let had_phis = has_phis(self);
        let insts = &mut self.body.blocks[block].insts;
        let length = insts.len();
        insts.retain(|&inst| uses[inst] != PASSED);
        let is_emptied = insts.len() == 1 && length > 1;
        block != BlockId::ENTRY && (is_emptied || had_phis && !has_phis(self))
    }

    fn features_of(&self, block: BlockId, inst: InstId, callees: &mut Vec<FunctionId>) -> Features {
        let only_if = |holds: bool, features| if holds { features } else { Features::empty() };
        let access = |index| {
            let is_generic = self.type_of(self.operand(inst, index)) == TypeId::PTR;
            Features::ACCESSES | only_if(is_generic, Features::GENERIC_ACCESSES)
        };
        let expansion = Features::EXPANSIONS | Features::ACCESSES | Features::GENERIC_ACCESSES;
        let data = &self.body[inst];
        match data.op {
            Op::Load(_) => access(0),
            Op::Store(_) if expand::aggregate::is_large(self, self.accessed_type(inst)) => {
                Features::LARGE_STORES | expansion
            }
            Op::Store(_) => access(1),
            Op::Jump | Op::Branch => {
                let closes_loop = self
                    .body
                    .targets(inst)
                    .iter()
                    .any(|&target| target <= block);
                only_if(data.op == Op::Branch, Features::BRANCHES)
                    | only_if(closes_loop, Features::LOOPS)
            }
            Op::Cast(CastOp::AddrSpaceCast) => Features::SPACE_CASTS,
            Op::Alloca { .. } => {
                let is_fixed =
                    block == BlockId::ENTRY && self.unsigned(self.operand(inst, 0)).is_some();
                Features::ALLOCAS | only_if(!is_fixed, Features::DYNAMIC_STACK)
            }
            Op::Intrinsic(Intrinsic::StackSave | Intrinsic::StackRestore) => {
                Features::ALLOCAS | Features::DYNAMIC_STACK
            }
            Op::VaArg
            | Op::Intrinsic(Intrinsic::VaStart | Intrinsic::VaCopy | Intrinsic::VaEnd) => {
                Features::ARGUMENTS_IN_MEMORY
            }
            Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                Features::LIFETIMES | Features::HINTS
            }
            Op::Intrinsic(Intrinsic::ScopeDeclaration) => {
                Features::SCOPE_DECLARATIONS | Features::HINTS
            }
            Op::Intrinsic(Intrinsic::Assume | Intrinsic::Range) => Features::HINTS,
            Op::Call { .. } => match self
                .callee(inst)
                .map(|callee| (callee, self.context.role(callee)))
            {
                Some((_, Role::Intrinsic)) => only_if(self.wraps_pointer(inst), Features::ACCESSES),
                Some((_, Role::Question)) => Features::QUESTIONS,
                known => {
                    let defined = known.filter(|&(_, role)| role == Role::Defined);
                    callees.extend(defined.map(|(callee, _)| callee));
                    only_if(defined.is_some(), Features::CALLS)
                        | only_if(
                            known.is_none() && self.is_assembly(inst),
                            Features::ACCESSES,
                        )
                        | only_if(
                            signatures::passes_memory(self, inst),
                            Features::ARGUMENTS_IN_MEMORY,
                        )
                }
            },
            _ if expand::may_expand(self, inst) => expansion,
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                only_if(
                    self.operand(inst, 1).as_inst().is_some(),
                    Features::DIVISIONS,
                )
            }
            Op::Binary(BinaryOp::FDiv) => only_if(
                data.flags.contains(Flags::ALLOW_RECIPROCAL),
                Features::DIVISIONS,
            ),
            _ => Features::empty(),
        }
    }
}

/// Whether an operation can have no feature but those that are known, as most cannot.
#[inline]
fn adds_nothing(op: Op, known: Features) -> bool {
    use BinaryOp::*;
    match op {
        Op::Binary(op) => !matches!(op, UDiv | SDiv | URem | SRem | FDiv | FRem),
        Op::Cast(op) => matches!(
            op,
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::BitCast
        ),
        Op::Load(_) => known.contains(Features::GENERIC_ACCESSES),
        Op::Jump | Op::Branch => known.contains(Features::BRANCHES | Features::LOOPS),
        Op::GetElementPtr(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Phi | Op::Select => true,
        Op::ExtractElement | Op::InsertElement | Op::ExtractValue | Op::InsertValue => true,
        _ => false,
    }
}
