//! The processor that code is for, and the questions that may be asked of it.

use std::fmt;
use std::ops::{Deref, RangeInclusive};

use crate::{Family, Feature, Format, PROCESSORS, Processor};

/// How many VGPRs, or AGPRs, an instruction can name.
pub const ADDRESSABLE_VECTORS: u32 = 256;

/// A row of [`PROCESSORS`]. Code asks it for a [`Feature`] or a limit, and never compares its [`Family`].
#[derive(Clone, Copy)]
pub struct Subtarget(&'static Processor);

impl Deref for Subtarget {
    type Target = Processor;

    fn deref(&self) -> &Processor {
        self.0
    }
}

impl fmt::Debug for Subtarget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl Subtarget {
    pub const GFX942: Self = Self(&PROCESSORS[0]);
    pub const GFX1100: Self = Self(&PROCESSORS[1]);
    pub const GFX1201: Self = Self(&PROCESSORS[2]);

    pub fn all() -> impl Iterator<Item = Self> {
        PROCESSORS.iter().map(Self)
    }

    /// The processor that `-mcpu` names.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|subtarget| subtarget.name == name)
    }

    /// Its place in [`PROCESSORS`].
    pub(crate) fn index(self) -> usize {
        Self::all()
            .take_while(|other| other.machine != self.machine)
            .count()
    }

    pub const fn family(self) -> Family {
        self.0.family
    }

    /// Whether it has all of these features.
    pub const fn has(self, feature: Feature) -> bool {
        self.0.features.contains(feature)
    }

    pub const fn wave_size(self) -> u32 {
        self.0.wave_size
    }

    /// The most scratch memory that a lane can have.
    pub const fn lane_scratch_bytes(self) -> u32 {
        self.0.wave_scratch_bytes / self.wave_size()
    }

    /// How many SGPRs hold one bit for each lane.
    pub const fn lane_mask_dwords(self) -> u32 {
        self.wave_size() / 32
    }

    /// How many general SGPRs an instruction can name.
    pub const fn sgpr_count(self) -> u32 {
        self.0.sgprs
    }

    pub const fn has_agprs(self) -> bool {
        self.has(Feature::AGPRS)
    }

    /// The immediate offsets that a memory format can hold.
    pub const fn offset_range(self, format: Format) -> RangeInclusive<i32> {
        let is_long = self.has(Feature::LONG_MEMORY);
        let is_short = self.has(Feature::SHORT_FLAT_OFFSETS);
        match format {
            Format::Smem | Format::Flat | Format::Global | Format::Scratch if is_long => {
                -(1 << 23)..=(1 << 23) - 1
            }
            Format::Mubuf | Format::Mtbuf if is_long => 0..=(1 << 23) - 1,
            Format::Smem => -(1 << 20)..=(1 << 20) - 1,
            Format::Ds => 0..=0xffff,
            Format::Flat if is_short => 0..=2047,
            Format::Global | Format::Scratch if is_short => -2048..=2047,
            Format::Flat | Format::Mubuf | Format::Mtbuf => 0..=4095,
            Format::Global | Format::Scratch => -4096..=4095,
            _ => 0..=0,
        }
    }

    /// The immediate offsets of an access to scratch memory. A buffer takes a wide one dword by dword.
    pub const fn private_offset_range(self) -> RangeInclusive<i32> {
        if self.has(Feature::BUFFER_SCRATCH) {
            0..=4095 - 12
        } else {
            self.offset_range(Format::Scratch)
        }
    }

    /// By how many bits the stack pointer lies to the left of a lane's address.
    pub const fn stack_shift(self) -> u32 {
        if self.has(Feature::BUFFER_SCRATCH) {
            self.wave_size().ilog2()
        } else {
            0
        }
    }

    /// The most VGPRs and AGPRs together with which this many waves fit one SIMD.
    pub fn vector_budget(self, waves: u32) -> u32 {
        let share = self.vector_file / waves.clamp(1, self.max_waves);
        let banks = 1 + u32::from(self.has_agprs());
        (share - share % self.vector_granule).min(banks * ADDRESSABLE_VECTORS)
    }

    /// How many waves fit one SIMD if each takes this many VGPRs and AGPRs together.
    pub fn occupancy(self, vector_registers: u32) -> u32 {
        let allocated = vector_registers
            .max(1)
            .next_multiple_of(self.vector_granule);
        (self.vector_file / allocated).min(self.max_waves)
    }

    /// Over how many SIMDs a workgroup's waves are spread.
    const fn simds_per_workgroup(self, cu_mode: bool) -> u32 {
        if cu_mode && self.has(Feature::WORKGROUP_PROCESSORS) {
            2
        } else {
            4
        }
    }

    /// The waves that one SIMD must hold for a workgroup of this size to start at all.
    pub const fn waves_for_workgroup(self, workgroup_size: u32, cu_mode: bool) -> u32 {
        workgroup_size
            .div_ceil(self.wave_size())
            .div_ceil(self.simds_per_workgroup(cu_mode))
    }

    /// The largest workgroup that can start if each wave takes this many VGPRs and AGPRs together.
    pub fn largest_workgroup(self, vector_registers: u32, cu_mode: bool) -> u32 {
        self.occupancy(vector_registers) * self.simds_per_workgroup(cu_mode) * self.wave_size()
    }
}
