//! The registers that the hardware fills for a kernel, and that a caller passes on to a function.

use bitflags::bitflags;
use warpwave_core::dag::Geometry;

use crate::machine::Reg;

bitflags! {
    /// The first seven lie in a kernel's SGPRs in this order, each only if it is enabled.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Inputs: u16 {
        const DISPATCH_POINTER = 1;
        const QUEUE_POINTER = 1 << 1;
        const KERNARG_POINTER = 1 << 2;
        const DISPATCH_ID = 1 << 3;
        const WORKGROUP_X = 1 << 4;
        const WORKGROUP_Y = 1 << 5;
        const WORKGROUP_Z = 1 << 6;
        /// The three work-item ids share one VGPR, ten bits each, except in the kernels of some processors.
        const WORKITEM_X = 1 << 7;
        const WORKITEM_Y = 1 << 8;
        const WORKITEM_Z = 1 << 9;
        /// They follow the explicit arguments in a kernel's argument segment. A function gets a pointer to them.
        const HIDDEN_ARGUMENTS = 1 << 10;
        /// Unused user SGPRs follow the others, so that the workgroup ids end at the sixteenth.
        const PADDING = 1 << 11;
        /// The buffer resource of scratch memory, in the first four user SGPRs. The wave's offset into that memory
        /// follows the workgroup ids.
        const SCRATCH_RESOURCE = 1 << 12;
        /// The address of scratch memory, for flat accesses. It follows the other pairs.
        const FLAT_SCRATCH = 1 << 13;

        /// The user SGPRs: two registers each.
        const PAIRS = 0xf;
        const WORKGROUPS = 7 << 4;
        const WORKITEMS = 7 << 7;
    }
}

/// Where LLVM's calling convention puts each input of a function that is not a kernel.
const PASSED: [(Inputs, Reg); 8] = [
    (Inputs::DISPATCH_POINTER, Reg::sgpr(4, 2)),
    (Inputs::QUEUE_POINTER, Reg::sgpr(6, 2)),
    (Inputs::HIDDEN_ARGUMENTS, Reg::sgpr(8, 2)),
    (Inputs::DISPATCH_ID, Reg::sgpr(10, 2)),
    (Inputs::WORKGROUP_X, Reg::sgpr(12, 1)),
    (Inputs::WORKGROUP_Y, Reg::sgpr(13, 1)),
    (Inputs::WORKGROUP_Z, Reg::sgpr(14, 1)),
    (Inputs::WORKITEMS, Reg::vgpr(31, 1)),
];

/// How many SGPRs the dispatch can fill.
pub(super) const USER_SGPRS: u32 = 16;

impl Inputs {
    pub(crate) fn of_geometry(register: Geometry) -> Inputs {
        use Geometry::*;
        match register {
            ThreadIdX | ThreadIdY | ThreadIdZ => {
                Inputs::from_bits_retain(Inputs::WORKITEM_X.bits() << register.axis())
            }
            BlockIdX | BlockIdY | BlockIdZ => {
                Inputs::from_bits_retain(Inputs::WORKGROUP_X.bits() << register.axis())
            }
            _ => Inputs::HIDDEN_ARGUMENTS,
        }
    }

    /// The SGPRs before any preloaded arguments.
    pub(crate) fn pointer_sgprs(self) -> u32 {
        4 * self.count(Inputs::SCRATCH_RESOURCE)
            + 2 * self.count(Inputs::PAIRS | Inputs::FLAT_SCRATCH)
    }

    /// The first SGPR of one of the pairs.
    pub(crate) fn first_sgpr(self, pair: Inputs) -> u8 {
        let earlier =
            Inputs::PAIRS & Inputs::from_bits_retain(pair.bits() - 1) | Inputs::SCRATCH_RESOURCE;
        (self & earlier).pointer_sgprs() as u8
    }

    pub(super) fn user_sgprs(self, preloaded: u32) -> u32 {
        if self.contains(Inputs::PADDING) {
            USER_SGPRS - self.count(Inputs::WORKGROUPS)
        } else {
            self.pointer_sgprs() + preloaded
        }
    }

    fn count(self, among: Inputs) -> u32 {
        (self & among).bits().count_ones()
    }

    /// The user SGPRs, and those that the hardware fills after them.
    pub(super) fn sgprs(self, preloaded: u32) -> u32 {
        self.user_sgprs(preloaded) + self.count(Inputs::WORKGROUPS | Inputs::SCRATCH_RESOURCE)
    }

    /// The last axis whose work-item id is wanted: 0, 1 or 2. The fields of later axes hold zero.
    pub(crate) fn last_workitem_axis(self) -> u32 {
        if self.contains(Inputs::WORKITEM_Z) {
            2
        } else {
            self.contains(Inputs::WORKITEM_Y).into()
        }
    }

    /// Where a kernel that enables these inputs finds one of them.
    pub(super) fn kernel_register(self, input: Inputs, preloaded: u32) -> Reg {
        if input.intersects(Inputs::WORKITEMS) {
            return Reg::vgpr(0, 1);
        }
        let earlier = self & Inputs::from_bits_retain(input.bits() - 1);
        match input.intersects(Inputs::PAIRS) {
            true => Reg::sgpr(self.first_sgpr(input), 2),
            false => Reg::sgpr(
                (self.user_sgprs(preloaded) + earlier.count(Inputs::WORKGROUPS)) as u8,
                1,
            ),
        }
    }

    /// The registers in which a function gets these inputs.
    pub(crate) fn passed(self) -> impl Iterator<Item = (Inputs, Reg)> {
        PASSED
            .into_iter()
            .filter(move |&(input, _)| self.intersects(input))
    }
}
