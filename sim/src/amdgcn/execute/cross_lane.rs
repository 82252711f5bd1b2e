//! Instructions that move values between lanes, matrix products among them.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{Extension, Kind, Switches, ValueType};

use super::unimplemented;
use crate::Fault;
use crate::amdgcn::lanes::{permlane16_source, permute_lane, swizzle_source};
use crate::amdgcn::matrix::{Controls, multiply_add};
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{MAX_LANES, Wave, lanes_in};

pub(super) fn execute(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let inst = &operation.inst;
    let source =
        |index: usize, lane: usize| wave.read(inst.sources[index], ValueType::B32, lane) as u32;
    let (exec, size) = (wave.exec(), wave.size);
    match inst.opcode {
        _ if matches!(operation.row.kind, Kind::Matrix(_)) => return matrix(operation, wave),
        VReadfirstlaneB32 => wave.set_scalar(
            inst.defs[0],
            1,
            source(0, lanes_in(exec).next().unwrap_or(0)).into(),
        ),
        VReadlaneB32 => wave.set_scalar(
            inst.defs[0],
            1,
            source(0, source(1, 0) as usize % size).into(),
        ),
        VWritelaneB32 => {
            let (value, lane) = (source(0, 0), source(1, 0) as usize % size);
            wave.lanes_mut(inst.defs[0])[lane] = value;
        }
        VPermlane16SwapB32 | VPermlane32SwapB32 => {
            // The odd rows of the result change places with the even rows of the source.
            let row = if inst.opcode == VPermlane16SwapB32 {
                16
            } else {
                32
            };
            for even in (0..size).filter(|lane| lane & row == 0) {
                let (odd, [first, second]) = (even + row, [inst.defs[0], inst.sources[0]]);
                let (upper, lower) = (wave.lanes(first)[odd], wave.lanes(second)[even]);
                if exec >> odd & exec >> even & 1 != 0 {
                    wave.lanes_mut(first)[odd] = lower;
                    wave.lanes_mut(second)[even] = upper;
                }
            }
        }
        // A wave of 32 lanes has no other half to exchange with.
        VPermlane64B32 => {}
        _ => exchange(operation, wave)?,
    }
    Ok(())
}

/// The instructions in which each active lane receives a dword from another.
fn exchange(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let inst = &operation.inst;
    let source =
        |index: usize, lane: usize| wave.read(inst.sources[index], ValueType::B32, lane) as u32;
    let exec = wave.exec();
    let if_active =
        |index: usize, lane: usize| (exec >> lane & 1 != 0).then(|| source(index, lane));
    let addressed = |lane: usize| {
        permute_lane(
            source(0, lane).wrapping_add_signed(inst.immediate),
            wave.size,
        )
    };
    let mut received = [0; MAX_LANES];
    for lane in lanes_in(exec) {
        match inst.opcode {
            DsSwizzleB32 => {
                received[lane] =
                    if_active(0, swizzle_source(inst.immediate as u16, lane)).unwrap_or(0)
            }
            DsBpermuteB32 => received[lane] = if_active(1, addressed(lane)).unwrap_or(0),
            DsPermuteB32 => received[addressed(lane)] = source(1, lane),
            VPermlane16B32 | VPermlanex16B32 => {
                let selects = u64::from(source(1, 0)) | u64::from(source(2, 0)) << 32;
                let from = permlane16_source(selects, inst.opcode == VPermlanex16B32, lane);
                received[lane] =
                    if_active(0, from).unwrap_or_else(|| match inst.modifiers.op_sel {
                        0 => source(3, lane),
                        2 => 0,
                        _ => source(0, from),
                    });
            }
            _ => return Err(unimplemented()),
        }
    }
    let result = wave.lanes_mut(inst.defs[0]);
    lanes_in(exec).for_each(|lane| result[lane] = received[lane]);
    Ok(())
}

fn matrix(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let Operation { inst, row, .. } = operation;
    if wave.exec() == 0 {
        return Ok(());
    }
    let fragments = |index: usize| -> Vec<Vec<u32>> {
        let (operand, ty) = (inst.sources[index], row.sources()[index].ty);
        let constant = match wave.scalar(operand, ty) {
            bits if ty.is_packed() => [(bits as u32 & 0xffff) * 0x1_0001; 2],
            bits if ty.bits() == 64 => [bits as u32, (bits >> 32) as u32],
            bits => [bits as u32; 2],
        };
        let dword = |lane: usize, dword: u8| {
            if operand.is_vector_register() {
                wave.lanes(operand.offset(dword))[lane]
            } else {
                constant[usize::from(dword % 2)]
            }
        };
        let dwords = inst.source_dwords(index, wave.subtarget) as u8;
        (0..wave.size)
            .map(|lane| (0..dwords).map(|index| dword(lane, index)).collect())
            .collect()
    };
    let modifiers = inst.modifiers;
    let scales = (row.sources().len() == 5).then(|| {
        [0, 1].map(|factor| {
            let byte = modifiers.op_sel >> factor & 1 | (modifiers.op_sel_hi >> factor & 1) << 1;
            let source = inst.sources[3 + factor];
            std::array::from_fn(|lane| {
                (wave.read(source, ValueType::B32, lane) >> (8 * byte)) as u8
            })
        })
    });
    let mut controls = Controls {
        scales: scales.as_ref(),
        signed: [modifiers.neg & 1 != 0, modifiers.neg & 2 != 0],
        high_half: modifiers.op_sel & 4 != 0,
        clamp: inst.has_switch(Switches::CLAMP),
        ..Controls::default()
    };
    if let Extension::Broadcast { cbsz, abid, blgp } = inst.extension {
        controls = Controls {
            cbsz,
            abid,
            blgp,
            ..controls
        };
    }
    if row.sources()[2].ty.is_float() && modifiers.neg | modifiers.neg_hi != 0 {
        return Err(unimplemented());
    }
    let mut accumulator = fragments(2);
    multiply_add(
        wave.subtarget,
        inst.opcode,
        controls,
        [&fragments(0), &fragments(1)],
        &mut accumulator,
    )?;
    let has_free_halves =
        row.sources()[2].ty.is_packed() && inst.def_dwords(0, wave.subtarget) == 8;
    let kept = match (has_free_halves, controls.high_half) {
        (false, _) => 0,
        (true, false) => 0xffff_0000,
        (true, true) => 0xffff,
    };
    for (lane, dwords) in accumulator.iter().enumerate() {
        for (index, &dword) in dwords.iter().enumerate() {
            let place = &mut wave.lanes_mut(inst.defs[0].offset(index as u8))[lane];
            *place = *place & kept | dword & !kept;
        }
    }
    Ok(())
}
