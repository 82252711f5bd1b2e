//! The processor generations and the limits that shape their instructions.

use std::ops::RangeInclusive;

use strum::{EnumCount, EnumIter};

use crate::Format;

/// A family of processors that share encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumIter)]
pub enum Generation {
    /// RDNA3 (gfx1100), in wave32.
    Gfx11,
    /// CDNA3, in wave64.
    Gfx942,
}

struct Limits {
    processor: &'static str,
    wave_size: u32,
    sgprs: u32,
    constant_bus: usize,
    long_literals: bool,
    agprs: bool,
    half_registers: bool,
}

const GFX11: Limits = Limits {
    processor: "gfx1100",
    wave_size: 32,
    sgprs: 106,
    constant_bus: 2,
    long_literals: true,
    agprs: false,
    half_registers: true,
};

const GFX942: Limits = Limits {
    processor: "gfx942",
    wave_size: 64,
    sgprs: 102,
    constant_bus: 1,
    long_literals: false,
    agprs: true,
    half_registers: false,
};

impl Generation {
    const fn limits(self) -> &'static Limits {
        match self {
            Self::Gfx11 => &GFX11,
            Self::Gfx942 => &GFX942,
        }
    }

    /// The generation of a processor named as in `-mcpu`.
    pub fn from_processor(name: &str) -> Option<Self> {
        <Self as strum::IntoEnumIterator>::iter().find(|generation| generation.processor() == name)
    }

    /// The processor that stands for this generation.
    pub const fn processor(self) -> &'static str {
        self.limits().processor
    }

    pub const fn wave_size(self) -> u32 {
        self.limits().wave_size
    }

    /// How many SGPRs hold one bit for each lane.
    pub const fn lane_mask_dwords(self) -> u32 {
        self.wave_size() / 32
    }

    /// How many general SGPRs an instruction can name.
    pub const fn sgpr_count(self) -> u32 {
        self.limits().sgprs
    }

    /// Whether VOP3 and VOP3P instructions may carry a literal.
    pub const fn has_long_literals(self) -> bool {
        self.limits().long_literals
    }

    /// Whether accumulation registers exist. Where they do, every vector tuple starts at an even register.
    pub const fn has_agprs(self) -> bool {
        self.limits().agprs
    }

    /// Whether 16-bit operands name half a VGPR (`v1.l`, `v1.h`) and a 16-bit result keeps the other half.
    pub const fn has_half_registers(self) -> bool {
        self.limits().half_registers
    }

    pub(crate) const fn constant_bus_width(self) -> usize {
        self.limits().constant_bus
    }

    /// The immediate offsets that a memory format can hold.
    pub const fn offset_range(self, format: Format) -> RangeInclusive<i32> {
        match format {
            Format::Smem => -(1 << 20)..=(1 << 20) - 1,
            Format::Ds => 0..=0xffff,
            Format::Flat | Format::Mubuf | Format::Mtbuf => 0..=4095,
            Format::Global | Format::Scratch => -4096..=4095,
            _ => 0..=0,
        }
    }
}
