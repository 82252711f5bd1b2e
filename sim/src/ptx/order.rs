//! Which of the lanes that have parted are furthest behind.
//!
//! Running those first brings the lanes of a warp together again as early as hardware does, however the blocks are laid
//! out in the text. Lanes that go back to a loop's header count as being at the loop's end, so they wait there for the
//! lanes that are still in the iteration.

use super::program::{Function, Operation, Program};
use crate::interpreter::{Visit, visit_order};

#[derive(Clone, Copy, Default)]
pub(super) struct Rank {
    own: u32,
    /// For the header of a loop.
    of_loop_end: u32,
}

impl Program {
    /// How far along a lane is that has gone from one instruction to another.
    #[inline]
    pub(super) fn progress(&self, from: usize, to: usize) -> u32 {
        let ranks = self.ranks.get_or_init(|| self.rank_instructions());
        let Rank { own, of_loop_end } = ranks[to];
        if (own..of_loop_end).contains(&ranks[from].own) {
            of_loop_end
        } else {
            own
        }
    }

    fn rank_instructions(&self) -> Vec<Rank> {
        let (mut ranks, mut next) = (vec![Rank::default(); self.code.len()], 0);
        for function in &self.functions {
            let Some(entry) = function.entry else {
                continue;
            };
            let starts = self.block_starts(entry, function);
            let instructions = |block: u32| starts[block as usize]..starts[block as usize + 1];
            let block_at =
                |position: usize| starts.partition_point(|&start| start <= position) as u32 - 1;
            let edges = (0..starts.len() as u32 - 1).flat_map(|block| {
                let successors = self.successors(instructions(block).end - 1);
                successors.map(move |successor| (block, block_at(successor)))
            });
            for visit in visit_order(edges) {
                match visit {
                    Visit::Block(block) => {
                        for rank in &mut ranks[instructions(block)] {
                            next += 1;
                            rank.own = next;
                        }
                    }
                    Visit::LoopEnd(header) => {
                        next += 1;
                        ranks[instructions(header).start].of_loop_end = next;
                    }
                }
            }
        }
        ranks
    }

    /// In order, with the function's end last.
    fn block_starts(&self, entry: usize, function: &Function) -> Vec<usize> {
        let mut starts = vec![entry];
        for position in entry..function.end {
            if let Operation::Branch { .. } | Operation::Return | Operation::Exit =
                self.code[position].operation
            {
                starts.extend(self.successors(position).chain([position + 1]));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    fn successors(&self, position: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.code[position];
        let (targets, goes_on) = match instruction.operation {
            Operation::Branch { first, count, .. } => {
                (&self.branch_targets[first..][..count], false)
            }
            Operation::Return | Operation::Exit => (&[][..], false),
            _ => (&[][..], true),
        };
        targets
            .iter()
            .copied()
            .chain((goes_on || instruction.guard.is_some()).then_some(position + 1))
    }
}
