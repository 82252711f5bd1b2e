//! Loads into LDS, and transposing loads from it.

use warpwave_amdgpu_isa::{Access, Kind, Operand, Space, ValueType};

use super::memory::{Memories, Place, pair_offsets, place};
use crate::Fault;
use crate::amdgcn::matrix::field;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{Wave, lanes_in};

/// How many lanes transpose together.
const GROUP: usize = 16;

/// Faults if an LDS instruction reads where a load of the same wave may not have arrived.
pub(super) fn check_lds_loads(operation: &Operation, wave: &Wave) -> Result<(), Fault> {
    let inst = &operation.inst;
    let offsets = match operation.row.kind {
        Kind::LoadPair(stride) => {
            pair_offsets(inst, stride, operation.writes[0].registers().len() * 2)
        }
        _ => [inst.immediate; 2],
    };
    lanes_in(wave.exec()).try_for_each(|lane| {
        let base = wave.read(inst.sources[0], ValueType::B32, lane) as u32;
        offsets.iter().try_for_each(|&offset| {
            wave.waits
                .require_lds(base.wrapping_add_signed(offset).into())
        })
    })
}

impl Memories<'_, '_> {
    pub(super) fn load_to_lds(
        &mut self,
        operation: &Operation,
        space: Space,
        access: Access,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let size = access.bytes() as usize;
        let stride = size.max(4).next_power_of_two() as u64;
        let start = wave
            .scalar(Operand::M0, ValueType::B32)
            .wrapping_add_signed(operation.inst.immediate.into());
        for lane in lanes_in(wave.exec()) {
            wave.blamed_lane = lane;
            let mut bytes = [0; 16];
            self.load(
                operation,
                place(operation, space, lane, wave)?,
                lane,
                wave,
                &mut bytes[..size],
            )?;
            self.store(
                operation,
                Place::Lds(start + stride * lane as u64),
                lane,
                wave,
                &bytes[..size.max(4)],
            )?;
        }
        let lanes =
            u64::from(wave.exec().trailing_zeros())..u64::from(64 - wave.exec().leading_zeros());
        wave.waits
            .expect_lds(start + stride * lanes.start..start + stride * lanes.end);
        wave.blamed_lane = 0;
        Ok(())
    }

    /// A group's elements form rows of 16, and each lane gets a column.
    pub(super) fn load_transposed(
        &mut self,
        operation: &Operation,
        bits: usize,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        match wave.exec() {
            0 => return Ok(()),
            u64::MAX => {}
            _ => {
                return Err(Fault::undefined(
                    "a transposing load needs every lane to be active",
                ));
            }
        }
        let dwords = operation.writes[0].registers().len();
        let mut loaded = [[0; 3]; 64];
        for (lane, words) in loaded.iter_mut().enumerate() {
            let mut bytes = [0; 12];
            self.load(
                operation,
                place(operation, Space::Lds, lane, wave)?,
                lane,
                wave,
                &mut bytes[..4 * dwords],
            )?;
            *words = std::array::from_fn(|dword| u32::from_le_bytes(bytes.as_chunks().0[dword]));
        }
        let count = 32 * dwords / bits;
        for lane in 0..loaded.len() {
            let column = (0..count).fold(0_u128, |column, row| {
                let element = row * GROUP + lane % GROUP;
                let source = &loaded[lane - lane % GROUP + element / count];
                column | u128::from(field(source, bits, element % count)) << (row * bits)
            });
            for dword in 0..dwords {
                wave.lanes_mut(operation.inst.defs[0].offset(dword as u8))[lane] =
                    (column >> (32 * dword)) as u32;
            }
        }
        Ok(())
    }
}
