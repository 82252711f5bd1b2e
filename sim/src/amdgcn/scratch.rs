//! How code finds scratch memory on the processors whose hardware does not find it.
//!
//! A kernel gets the address of all such memory and its wave's offset, and must add them. The numbers here make that sum
//! carry, and an access faults unless it starts from the sum.

use warpwave_amdgpu_isa::{Feature, Inst, Operand, Switches, ValueType};

use super::wave::Wave;
use crate::Fault;

pub(super) const BASE: u64 = 0x7d00_ffff_f000;
const SWIZZLES: u32 = 1 << 31;
const ADDS_LANE: u32 = 1 << 23;
pub(super) const RESOURCE: [u32; 4] = [
    BASE as u32,
    (BASE >> 32) as u32 | SWIZZLES,
    u32::MAX,
    ADDS_LANE,
];

pub(super) fn wave_offset(index: u32) -> u32 {
    (index + 1) << 24
}

fn resource(inst: &Inst, wave: &Wave) -> [u32; 4] {
    [0, 1, 2, 3].map(|dword| wave.scalar(inst.sources[1].offset(dword), ValueType::B32) as u32)
}

/// Whether a buffer instruction has the scratch resource, whatever its address.
pub(super) fn is_reached_by(inst: &Inst, wave: &Wave) -> bool {
    wave.subtarget.has(Feature::BUFFER_SCRATCH)
        && matches!(resource(inst, wave), [_, high, u32::MAX, ADDS_LANE] if high & SWIZZLES != 0)
}

/// Where in a lane's memory such an instruction starts.
pub(super) fn buffer_offset(
    inst: &Inst,
    bytes: u32,
    lane: usize,
    wave: &Wave,
) -> Result<u64, Fault> {
    if bytes > 4 || inst.has_switch(Switches::IDXEN) {
        return Err(Fault::undefined(
            "scratch memory interleaves the lanes' dwords, so a buffer access has no index and at most 4 bytes",
        ));
    }
    let [low, high, ..] = resource(inst, wave);
    let start = (u64::from(high & 0xffff) << 32 | u64::from(low))
        + wave.scalar(inst.sources[2], ValueType::B32);
    let lanes = wave.size as u64;
    let of_wave = start
        .checked_sub(wave.scratch_address)
        .filter(|bytes| bytes.is_multiple_of(4 * lanes));
    let of_wave = of_wave.ok_or_else(|| Fault::undefined("the scratch resource and the scalar offset do not lead to a dword of the wave's own memory"))?;
    let of_lane = wave.read(inst.sources[0], ValueType::B32, lane) as u32;
    Ok(of_wave / lanes + u64::from(of_lane.wrapping_add_signed(inst.immediate)))
}

/// Faults unless a flat or a `scratch_*` instruction can find the wave's memory.
pub(super) fn check_flat_base(wave: &Wave) -> Result<(), Fault> {
    let base = if wave.subtarget.has(Feature::FLAT_SCRATCH_SGPRS) {
        wave.scalar(Operand::FLAT_SCRATCH, ValueType::B64)
    } else {
        u64::from(wave.flat_scratch[1]) << 32 | u64::from(wave.flat_scratch[0])
    };
    if wave.subtarget.has(Feature::BUFFER_SCRATCH) && base != wave.scratch_address {
        return Err(Fault::undefined(
            "a flat access reaches scratch memory, and the kernel has not set FLAT_SCRATCH to that",
        ));
    }
    Ok(())
}
