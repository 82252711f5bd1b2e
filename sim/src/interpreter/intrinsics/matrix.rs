//! AMDGPU's matrix products, with the simulator's layouts.

use warpwave_core::ValueType;

use super::super::Operation;
use super::super::cell::Cell;
use super::super::execute::{Cells, reinterpret};
use super::super::schedule::Wave;
use super::{Call, Translated};
use crate::Fault;
use crate::amdgcn::matrix::{Controls, Opcode, Subtarget, multiply_add};

/// `name` starts with `mfma.` or `wmma.`.
pub(super) fn translate(call: &mut Call, name: &str) -> Translated {
    if name.starts_with("mfma.scale.") {
        return None;
    }
    let number = |index| call.immediate(index).unwrap_or(0) as u8;
    let (controls, places) = match () {
        () if name.starts_with("mfma") => (
            Controls {
                cbsz: number(3),
                abid: number(4),
                blgp: number(5),
                ..Controls::default()
            },
            [0, 1, 2],
        ),
        // Each integer factor follows its signedness.
        () if name.contains(".iu") => (
            Controls {
                signed: [number(0) != 0, number(2) != 0],
                clamp: number(5) != 0,
                ..Controls::default()
            },
            [1, 3, 4],
        ),
        () => (
            Controls {
                high_half: number(3) != 0,
                ..Controls::default()
            },
            [0, 1, 2],
        ),
    };
    let operands = places.map(|index| {
        call.operand(index)
            .filter(|operand| operand.ty.bits().is_multiple_of(32))
    });
    let operands = [
        operands[0]?,
        operands[1]?,
        operands[2].filter(|addend| Some(addend.ty) == call.ty())?,
    ];
    // Where families share an intrinsic's name, they differ in the width of its factors.
    let (subtarget, opcode) = Opcode::matrix_intrinsics(name).find_map(|opcode| {
        let subtarget = Subtarget::all().find(|&subtarget| opcode.exists_on(subtarget))?;
        let fits = 32 * opcode.row().sources()[0].dwords(subtarget) == operands[0].ty.bits();
        fits.then_some((subtarget, opcode))
    })?;
    call.builder.emit(
        Operation::Collective(Box::new(move |wave| run(wave, subtarget, opcode, controls))),
        &operands,
        call.results,
    );
    Some(())
}

fn dwords(ty: ValueType) -> ValueType {
    ValueType::I32.with_lanes(ty.bits() / 32)
}

fn run(
    wave: &mut Wave,
    subtarget: Subtarget,
    opcode: Opcode,
    controls: Controls,
) -> Result<(), Fault> {
    let mut is_exact = wave.active.count_ones() == wave.size();
    let [left, right, mut sum] = [0, 1, 2].map(|index| {
        let operand = wave.instruction.operands[index];
        let mut lanes = vec![vec![0; dwords(operand.ty).lanes() as usize]; wave.size() as usize];
        for lane in wave.active_lanes() {
            let cells = reinterpret(
                wave.lane(lane).cells(operand),
                operand.ty,
                dwords(operand.ty),
            );
            is_exact &= cells.iter().all(|cell| cell.unknown == 0);
            lanes[lane as usize] = cells.iter().map(|cell| cell.bits as u32).collect();
        }
        lanes
    });
    multiply_add(subtarget, opcode, controls, [&left, &right], &mut sum)?;
    let (result, unknown) = (
        wave.instruction.results[0],
        if is_exact { 0 } else { u32::MAX.into() },
    );
    for lane in wave.active_lanes() {
        let cells: Cells = sum[lane as usize]
            .iter()
            .map(|&dword| Cell {
                unknown,
                ..Cell::known(dword.into())
            })
            .collect();
        wave.lane(lane)
            .set(result, &reinterpret(&cells, dwords(result.ty), result.ty));
    }
    Ok(())
}
