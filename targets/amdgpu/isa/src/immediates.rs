//! Immediates that pack several fields.

use crate::{Family, Subtarget};

/// The operand of `s_waitcnt`: how many operations of each counter may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounts {
    pub vm: u8,
    pub export: u8,
    pub lgkm: u8,
}

impl WaitCounts {
    pub const ZERO: Self = Self {
        vm: 0,
        export: 0,
        lgkm: 0,
    };

    /// The largest counts, which wait for nothing.
    pub const fn none(subtarget: Subtarget) -> Self {
        Self::from_immediate(0xffff, subtarget)
    }

    pub const fn from_immediate(immediate: i32, subtarget: Subtarget) -> Self {
        let (vm, export, lgkm) = match subtarget.family() {
            Family::Gfx11 | Family::Gfx12 => {
                (immediate >> 10 & 63, immediate & 7, immediate >> 4 & 63)
            }
            Family::Gfx10 => (
                immediate & 15 | immediate >> 10 & 48,
                immediate >> 4 & 7,
                immediate >> 8 & 63,
            ),
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => (
                immediate & 15 | immediate >> 10 & 48,
                immediate >> 4 & 7,
                immediate >> 8 & 15,
            ),
        };
        Self {
            vm: vm as u8,
            export: export as u8,
            lgkm: lgkm as u8,
        }
    }

    /// A count above the processor's largest becomes the largest.
    pub fn immediate(self, subtarget: Subtarget) -> i32 {
        let most = Self::none(subtarget);
        let [vm, export, lgkm] = [
            self.vm.min(most.vm),
            self.export.min(most.export),
            self.lgkm.min(most.lgkm),
        ]
        .map(i32::from);
        match subtarget.family() {
            Family::Gfx11 | Family::Gfx12 => vm << 10 | lgkm << 4 | export,
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a | Family::Gfx10 => {
                vm & 15 | (vm & 48) << 10 | export << 4 | lgkm << 8
            }
        }
    }
}

/// The operand of `s_getreg_b32` and `s_setreg_b32`: a bit field of a hardware register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareRegister {
    pub id: u8,
    pub offset: u8,
    /// From 1 to 32.
    pub width: u8,
}

impl HardwareRegister {
    /// The register of rounding and denormal modes.
    pub const MODE: u8 = 1;
    /// On RDNA2, the halves of the address of the wave's scratch memory.
    pub const FLAT_SCRATCH: [u8; 2] = [20, 21];

    pub const fn from_immediate(immediate: i32) -> Self {
        Self {
            id: immediate as u8 & 63,
            offset: (immediate >> 6) as u8 & 31,
            width: ((immediate >> 11) as u8 & 31) + 1,
        }
    }

    pub const fn immediate(self) -> i32 {
        self.id as i32 | (self.offset as i32) << 6 | (self.width as i32 - 1) << 11
    }
}
