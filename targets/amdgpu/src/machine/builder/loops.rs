//! Makes the scalar constants that a loop needs once, before it.

use smallvec::SmallVec;
use warpwave_core::ir::BlockId;

use super::Builder;
use crate::machine::ir::{File, Operand, Reg};

/// For one loop. Should SGPRs run short, the spiller makes constants again where they are read.
const MOST_HOISTED_DWORDS: u32 = 16;

pub(super) struct OpenLoop {
    latch: BlockId,
    /// The copy in its preheader, which gets its operands when the loop is complete.
    copy: usize,
    constants: SmallVec<[(Reg, u64); 8]>,
}

impl Builder {
    /// Comes at the end of a loop's preheader, whose header is the next block.
    pub(crate) fn enter_loop(&mut self, latch: BlockId) {
        let copy = self.program.instructions.len();
        self.program.push_copy(std::iter::empty());
        self.open_loops.push(OpenLoop {
            latch,
            copy,
            constants: SmallVec::new(),
        });
    }

    /// Closes the innermost open loop if this block, which has just ended, is its latch.
    pub(crate) fn leave_loop(&mut self, block: BlockId) {
        let Some(OpenLoop {
            copy, constants, ..
        }) = self.open_loops.pop_if(|open| open.latch == block)
        else {
            return;
        };
        let dwords = |&(reg, bits): &(Reg, u64)| {
            (0..reg.dwords()).map(move |dword| {
                (
                    reg.dword(dword),
                    Operand::constant32((bits >> (32 * dword)) as u32),
                )
            })
        };
        self.program.push_copy(constants.iter().flat_map(dwords));
        self.program.instructions.swap_remove(copy);
    }

    /// One or two SGPRs that hold these bits throughout the innermost open loop, if there is one and it has room.
    pub(crate) fn hoisted_constant(&mut self, bits: u64, dwords: u32) -> Option<Reg> {
        // What lives across a call needs a register that is saved.
        let pays = self.settings.optimize && !self.frame.has_calls && dwords <= 2;
        let constants = &mut self.open_loops.last_mut().filter(|_| pays)?.constants;
        let known = constants
            .iter()
            .find(|(reg, known)| (reg.dwords(), *known) == (dwords, bits));
        if known.is_some()
            || constants.iter().map(|(reg, _)| reg.dwords()).sum::<u32>() + dwords
                > MOST_HOISTED_DWORDS
        {
            return known.map(|&(reg, _)| reg);
        }
        let reg = self.program.new_reg(File::Scalar, dwords);
        constants.push((reg, bits));
        Some(reg)
    }
}
