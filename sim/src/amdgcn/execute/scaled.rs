//! CDNA4's conversions with a scale.

use warpwave_amdgpu_isa::{MatrixElement, Operand, ScaledConversion, ValueType};

use crate::amdgcn::matrix::{factor, power_of_two};
use crate::amdgcn::minifloat::Minifloat;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{Wave, lanes_in};
use crate::float::{Format, Rounding};

fn rounded(value: f64, element: MatrixElement) -> u64 {
    let format = match (Minifloat::of(element, true), element) {
        (Some(format), _) => return format.nearest(value),
        (_, MatrixElement::F16) => Format::F16,
        (_, MatrixElement::Bf16) => Format::Bf16,
        _ => Format::F32,
    };
    format.round_f64(value, Rounding::NearestEven)
}

pub(super) fn execute(operation: &Operation, conversion: ScaledConversion, wave: &mut Wave) {
    let Operation { inst, row, .. } = operation;
    let ScaledConversion { count, from, to } = conversion;
    let [source_part, result_part] = conversion
        .selectors()
        .map(|bits| usize::from((inst.modifiers.op_sel & bits) >> (bits.trailing_zeros() % 8)));
    let (count, width) = (usize::from(count), to.bits() as usize);
    let inputs = row.sources().iter().filter(|spec| !spec.tied).count() - 1;
    for lane in lanes_in(wave.exec()) {
        let dwords_of = |operand: Operand, dwords: u32| -> Vec<u32> {
            (0..dwords as u8)
                .map(|dword| wave.read(operand.offset(dword), ValueType::B32, lane) as u32)
                .collect()
        };
        let sources: Vec<_> = (0..=inputs)
            .map(|index| {
                dwords_of(
                    inst.sources[index],
                    inst.source_dwords(index, wave.subtarget),
                )
            })
            .collect();
        let scale = power_of_two((sources[inputs][0] >> 23) as u8);
        let mut result = dwords_of(inst.defs[0], inst.def_dwords(0, wave.subtarget));
        for index in 0..count {
            // Two sources take turns.
            let value = factor(
                &sources[index % inputs],
                from,
                true,
                true,
                source_part * count + index / inputs,
            );
            let code = rounded(
                if from.bits() < to.bits() {
                    value * scale
                } else {
                    value / scale
                },
                to,
            );
            for bit in 0..width {
                let place = (result_part * count + index) * width + bit;
                result[place / 32] = result[place / 32] & !(1 << (place % 32))
                    | ((code >> bit & 1) as u32) << (place % 32);
            }
        }
        for (dword, &bits) in result.iter().enumerate() {
            wave.lanes_mut(inst.defs[0].offset(dword as u8))[lane] = bits;
        }
    }
}
