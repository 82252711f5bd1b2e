//! A shorter way through the commonest vector instructions, when they have no modifiers.
//!
//! [`super::vector`] defines what they mean, and a test holds the two to the same results.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{Extension, Flags, Inst, Kind, Modifiers, Operand, ValueType};

use super::vector::Lanes;
use crate::amdgcn::step::{Operation, Step};
use crate::amdgcn::wave::{Wave, lanes_in};
use crate::float::Format;

/// Room for three sources and a result.
pub(super) type Columns = [Lanes; 4];

/// Fills the result for so many lanes. A carry lands in the bit above a 32-bit result.
#[derive(Clone, Copy, Debug)]
pub(in crate::amdgcn) struct Plain(fn(&mut Columns, usize));

#[inline(always)]
fn each_lane(
    [first, second, third, result]: &mut Columns,
    lanes: usize,
    function: impl Fn(u64, u64, u64) -> u64,
) {
    for lane in 0..lanes.min(result.len()) {
        result[lane] = function(first[lane], second[lane], third[lane]);
    }
}

macro_rules! plain {
    ($function:expr) => {
        Plain(|columns, lanes| each_lane(columns, lanes, $function))
    };
}

#[inline(always)]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
fn bits(value: f32) -> u64 {
    if value.is_nan() {
        Format::F32.nan()
    } else {
        value.to_bits() as u64
    }
}

#[inline(always)]
fn signed(bits: u64) -> i64 {
    bits as i32 as i64
}

impl Plain {
    pub(in crate::amdgcn) fn of(inst: &Inst) -> Option<Self> {
        if inst.extension != Extension::None || inst.modifiers != Modifiers::default() {
            return None;
        }
        Some(match inst.opcode {
            VMovB32 | VMovB64 | VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32 => {
                plain!(|a, _, _| a)
            }
            VCndmaskB32 => plain!(|a, b, c| if c != 0 { b } else { a }),
            VAddNcU32 | VAddCoU32 => plain!(|a, b, _| a + b),
            VAddCoCiU32 | VAdd3U32 => plain!(|a, b, c| a + b + c),
            VSubNcU32 | VSubCoU32 => plain!(|a, b, _| a.wrapping_sub(b)),
            VMulLoU32 => plain!(|a, b, _| a * b),
            VAndB32 => plain!(|a, b, _| a & b),
            VOrB32 => plain!(|a, b, _| a | b),
            VXorB32 => plain!(|a, b, _| a ^ b),
            VLshlrevB32 => plain!(|a, b, _| b << (a % 32)),
            VLshlrevB64 => plain!(|a, b, _| b << (a % 64)),
            VLshrrevB32 => plain!(|a, b, _| b >> (a % 32)),
            VAshrrevI32 => plain!(|a, b, _| (signed(b) >> (a % 32)) as u64),
            VLshlAddU32 => plain!(|a, b, c| (a << (b % 32)) + c),
            VLshlOrB32 => plain!(|a, b, c| a << (b % 32) | c),
            VLshlAddU64 => {
                plain!(|a, b, c| (a << if b & 7 <= 4 { b & 7 } else { 0 }).wrapping_add(c))
            }
            VMadU64U32 if inst.defs[1] == Operand::NULL => {
                plain!(|a, b, c| (a * b).wrapping_add(c))
            }
            VCmpEqU32 => plain!(|a, b, _| (a == b) as u64),
            VCmpNeU32 => plain!(|a, b, _| (a != b) as u64),
            VCmpLtU32 => plain!(|a, b, _| (a < b) as u64),
            VCmpGtU32 => plain!(|a, b, _| (a > b) as u64),
            VCmpLtI32 => plain!(|a, b, _| (signed(a) < signed(b)) as u64),
            VCmpGtI32 => plain!(|a, b, _| (signed(a) > signed(b)) as u64),
            VAddF32 => plain!(|a, b, _| bits(single(a) + single(b))),
            VSubF32 => plain!(|a, b, _| bits(single(a) - single(b))),
            VMulF32 => plain!(|a, b, _| bits(single(a) * single(b))),
            VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32 => {
                plain!(|a, b, c| bits(single(a).mul_add(single(b), single(c))))
            }
            _ => return None,
        })
    }
}

/// Tells whether the step could be executed this way.
pub(super) fn execute(step: &Step, wave: &mut Wave, [own, partner]: &mut [Columns; 2]) -> bool {
    let has_host_floats = wave.mode.has_plain_singles();
    let is_plain = |operation: &Operation| {
        operation.plain.is_some() && (has_host_floats || !operation.row.defs()[0].ty.is_float())
    };
    if !is_plain(&step.operation) || !step.partner.as_ref().is_none_or(is_plain) {
        return false;
    }
    compute(&step.operation, wave, own);
    if let Some(second) = &step.partner {
        compute(second, wave, partner);
        write(second, &partner[3], wave);
    }
    write(&step.operation, &own[3], wave);
    true
}

fn compute(operation: &Operation, wave: &Wave, columns: &mut Columns) {
    for (index, source) in operation.row.sources().iter().enumerate() {
        wave.read_all(
            operation.inst.sources[index],
            source.ty,
            &mut columns[index],
        );
    }
    if let Some(Plain(function)) = operation.plain {
        function(columns, wave.size);
    }
}

fn write(operation: &Operation, values: &Lanes, wave: &mut Wave) {
    let Operation { inst, row, .. } = operation;
    let (exec, size) = (wave.exec(), wave.size);
    let mask_of =
        |bit: u32| lanes_in(exec).fold(0, |mask, lane| mask | (values[lane] >> bit & 1) << lane);
    if let Kind::Compare(_) = row.kind {
        debug_assert!(!row.has(Flags::WRITES_EXEC) && row.defs()[0].ty == ValueType::LaneMask);
        return wave.set_lane_mask(inst.defs[0], mask_of(0));
    }
    if ![Operand::None, Operand::NULL].contains(&inst.defs[1]) {
        wave.set_lane_mask(inst.defs[1], mask_of(32));
    }
    let registers = wave.registers_mut(inst.defs[0], operation.writes[0].registers().len());
    for (register, shift) in registers.chunks_exact_mut(size).zip([0, 32]) {
        if exec.count_ones() as usize == size {
            register
                .iter_mut()
                .zip(values)
                .for_each(|(lane, value)| *lane = (value >> shift) as u32);
        } else {
            lanes_in(exec).for_each(|lane| register[lane] = (values[lane] >> shift) as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use warpwave_amdgpu_isa::{Decoded, Opcode, Subtarget};

    use super::*;
    use crate::amdgcn::tests::fresh_wave;
    use crate::amdgcn::wave::MAX_LANES;

    /// The opcode on registers of its own, if the short way takes it.
    fn plain_step(opcode: Opcode, subtarget: Subtarget) -> Option<Step> {
        let (row, is_mask) = (opcode.row(), |ty| ty == ValueType::LaneMask);
        let defs = row.defs().iter().map(|def| {
            if is_mask(def.ty) {
                Operand::VCC
            } else {
                Operand::Vgpr(0)
            }
        });
        let sources = row.sources().iter().zip(1..).map(|(source, index)| {
            if is_mask(source.ty) {
                Operand::Sgpr(4)
            } else {
                Operand::Vgpr(2 * index)
            }
        });
        let mut inst = Inst::new(
            opcode,
            &sources.collect::<Vec<_>>(),
            &defs.collect::<Vec<_>>(),
        );
        if opcode == VMadU64U32 {
            inst.defs[1] = Operand::NULL;
        }
        Plain::of(&inst).map(|_| {
            Step::new(
                Decoded {
                    inst,
                    partner: None,
                    dwords: 2,
                },
                subtarget,
            )
        })
    }

    #[test]
    fn the_short_way_agrees_with_the_definition() {
        let mut checked = 0;
        for subtarget in [Subtarget::GFX1100, Subtarget::GFX942] {
            for step in Opcode::ALL
                .iter()
                .copied()
                .filter(|it| it.exists_on(subtarget))
                .filter_map(|opcode| plain_step(opcode, subtarget))
            {
                let [quick, defined] = [true, false].map(|is_quick| {
                    let mut wave = fresh_wave(subtarget);
                    // Equal operands, extremes, NaNs and denormals, beside the junk.
                    for (register, values) in [
                        (2, [7, 0, 0x8000_0000, 0x7fc0_0001, 1]),
                        (4, [7, u32::MAX, 0x8000_0000, 2, 0x3f00_0000]),
                    ] {
                        wave.lanes_mut(Operand::Vgpr(register))[..5].copy_from_slice(&values);
                    }
                    wave.set_lane_mask(Operand::EXEC, 0x7fff_ffff_ffef_ffff);
                    match is_quick {
                        true => assert!(execute(&step, &mut wave, &mut [[[0; MAX_LANES]; 4]; 2])),
                        false => super::super::vector::execute(&step, &mut wave).unwrap(),
                    }
                    (wave.registers_mut(Operand::Vgpr(0), 2).to_vec(), wave.sgprs)
                });
                assert_eq!(quick, defined, "{}", step.text());
                checked += 1;
            }
        }
        assert!(checked > 60);
    }
}
