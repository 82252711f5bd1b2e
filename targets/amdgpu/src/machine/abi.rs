//! The registers that LLVM's AMDGPU calling convention gives a role.

use super::ir::{Bank, Reg};
use super::registers::RegisterSet;

/// Where scratch memory is a buffer, every function has its resource here.
pub(super) const SCRATCH_RESOURCE: Reg = Reg::sgpr(0, 4);
pub(super) const RETURN_ADDRESS: Reg = Reg::sgpr(30, 2);
pub(super) const STACK_POINTER: u8 = 32;
pub(super) const FRAME_POINTER: u8 = 33;
/// Holds the caller's stack pointer in a function that realigns its frame.
pub(super) const BASE_POINTER: u8 = 34;
pub(super) const STACK_ALIGNMENT: u32 = 16;

/// Stand-ins for registers that are chosen once the whole function is known.
pub(super) const FRAME_BASE_PLACEHOLDER: u8 = 250;
pub(super) const ARGUMENT_BASE_PLACEHOLDER: u8 = 251;

/// Caller-saved SGPRs that carry no argument, kept from the allocator when a function needs them.
pub(super) const SPILL_EXEC_SAVE: u8 = 90;
pub(super) const SPILL_SCALAR_TEMPORARIES: [u8; 2] = [92, 93];
pub(super) const LONG_BRANCH_PAIR: u8 = 94;

/// The registers that hold the same value after a call as before it.
pub(super) fn callee_saved(bank: Bank) -> RegisterSet {
    match bank {
        // Above the argument registers, groups of eight alternate between caller and callee.
        Bank::Scalar => {
            RegisterSet::repeating(0x00ff_00ff_00ff_00ff) & RegisterSet::range(32, 96)
                | RegisterSet::range(96, 106)
        }
        Bank::Vector => RegisterSet::repeating(0xff00_ff00_ff00_ff00) & RegisterSet::range(40, 256),
        _ => RegisterSet::range(32, 256),
    }
}
