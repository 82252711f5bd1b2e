//! Scalar arithmetic.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{Flags, Kind, Operand, ValueType};

use super::integers::{first_set_bit, leading_sign_bits, leading_zeros};
use super::{extend, low_bits, unimplemented};
use crate::Fault;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::Wave;

pub(super) fn execute(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let Operation { inst, row, .. } = operation;
    let source = |index: usize| {
        let ty = row
            .sources()
            .get(index)
            .map_or(ValueType::B32, |spec| spec.ty);
        extend(
            wave.scalar(inst.sources[index], ty),
            ty.bits(),
            ty.is_signed(),
        )
    };
    let result_type = row.defs().first().map_or(ValueType::B32, |spec| spec.ty);
    let result_dwords = result_type.bits() / 32;
    let left = source(0);
    let right = match (row.has(Flags::IMMEDIATE), row.has(Flags::WRITES_EXEC)) {
        (true, _) => inst.immediate.into(),
        (_, true) => wave.scalar(Operand::EXEC, result_type).into(),
        _ => source(1),
    };
    if let Kind::Compare(condition) = row.kind {
        wave.scc = condition.holds(Some(left.cmp(&right)));
        return Ok(());
    }
    let source_bits = row.sources().first().map_or(32, |spec| spec.ty.bits());
    let exact = match inst.opcode {
        SGetpcB64 => wave.pc.into(),
        opcode => compute(
            opcode,
            left,
            right,
            source_bits,
            result_type.bits(),
            wave.scc,
        )
        .ok_or_else(unimplemented)?,
    };
    let result = low_bits(exact as u64, result_type.bits());
    if row.has(Flags::WRITES_SCC) {
        wave.scc = match inst.opcode {
            SAddU32 | SSubU32 | SAddI32 | SSubI32 | SAddcU32 | SSubbU32 | SAddkI32
            | SLshl1AddU32 | SLshl2AddU32 | SLshl3AddU32 | SLshl4AddU32 => {
                exact != extend(result, 32, result_type.is_signed())
            }
            SMinI32 | SMinU32 => left < right,
            SMaxI32 | SMaxU32 => left > right,
            _ => result != 0,
        };
    }
    let saves_exec = row.has(Flags::WRITES_EXEC)
        && !matches!(
            inst.opcode,
            SAndNot0WrexecB32 | SAndNot0WrexecB64 | SAndNot1WrexecB32 | SAndNot1WrexecB64
        );
    wave.set_scalar(
        inst.defs[0],
        result_dwords,
        if saves_exec { right as u64 } else { result },
    );
    if row.has(Flags::WRITES_EXEC) {
        wave.set_scalar(Operand::EXEC, result_dwords, result);
    }
    Ok(())
}

/// The result before it is cut to the destination's width. For the instructions that write EXEC, `right` is EXEC.
fn compute(
    opcode: Opcode,
    left: i128,
    right: i128,
    source_bits: u32,
    result_bits: u32,
    scc: bool,
) -> Option<i128> {
    let bit_index = |value: i128| value as u32 % source_bits.max(result_bits);
    let nibbles = (0..source_bits / 4).filter(|nibble| left >> (nibble * 4) & 15 != 0);
    Some(match opcode {
        SMovB32 | SMovB64 => left,
        SMovkI32 => right,
        SCselectB32 | SCselectB64 | SCmovB32 | SCmovB64 => {
            if scc {
                left
            } else {
                right
            }
        }
        SCmovkI32 => {
            if scc {
                right
            } else {
                left
            }
        }
        SAddU32 | SAddI32 | SAddkI32 | SAddNcU64 => left + right,
        SSubU32 | SSubI32 | SSubNcU64 => left - right,
        SAddcU32 => left + right + i128::from(scc),
        SSubbU32 => left - right - i128::from(scc),
        SLshl1AddU32 => (left << 1) + right,
        SLshl2AddU32 => (left << 2) + right,
        SLshl3AddU32 => (left << 3) + right,
        SLshl4AddU32 => (left << 4) + right,
        SMulI32 | SMulkI32 | SMulU64 => left.wrapping_mul(right),
        SMulHiU32 | SMulHiI32 => (left * right) >> 32,
        SMinI32 | SMinU32 => left.min(right),
        SMaxI32 | SMaxU32 => left.max(right),
        SAbsI32 => left.abs(),
        SAbsdiffI32 => extend((left - right) as u64, 32, true).abs(),
        SNotB32 | SNotB64 => !left,
        SAndB32 | SAndB64 | SAndSaveexecB32 | SAndSaveexecB64 => left & right,
        SOrB32 | SOrB64 | SOrSaveexecB32 | SOrSaveexecB64 => left | right,
        SXorB32 | SXorB64 | SXorSaveexecB32 | SXorSaveexecB64 => left ^ right,
        SNandB32 | SNandB64 | SNandSaveexecB32 | SNandSaveexecB64 => !(left & right),
        SNorB32 | SNorB64 | SNorSaveexecB32 | SNorSaveexecB64 => !(left | right),
        SXnorB32 | SXnorB64 | SXnorSaveexecB32 | SXnorSaveexecB64 => !(left ^ right),
        SAndNot1B32 | SAndNot1B64 | SAndNot1SaveexecB32 | SAndNot1SaveexecB64
        | SAndNot1WrexecB32 | SAndNot1WrexecB64 => left & !right,
        SAndNot0SaveexecB32 | SAndNot0SaveexecB64 | SAndNot0WrexecB32 | SAndNot0WrexecB64 => {
            !left & right
        }
        SOrNot1B32 | SOrNot1B64 | SOrNot1SaveexecB32 | SOrNot1SaveexecB64 => left | !right,
        SOrNot0SaveexecB32 | SOrNot0SaveexecB64 => !left | right,
        SLshlB32 | SLshlB64 => left << bit_index(right),
        SLshrB32 | SLshrB64 | SAshrI32 | SAshrI64 => left >> bit_index(right),
        SBfmB32 | SBfmB64 => ((1 << bit_index(left)) - 1) << bit_index(right),
        SBfeU32 | SBfeU64 | SBfeI32 | SBfeI64 => match (right as u32 >> 16 & 0x7f).min(64) {
            0 => 0,
            width => extend(
                (left >> bit_index(right)) as u64,
                width,
                matches!(opcode, SBfeI32 | SBfeI64),
            ),
        },
        SSextI32I8 => (left as i8).into(),
        SSextI32I16 => (left as i16).into(),
        SPackLlB32B16 => left & 0xffff | right << 16,
        SPackLhB32B16 => left & 0xffff | right & !0xffff,
        SPackHlB32B16 => left >> 16 | right << 16,
        SPackHhB32B16 => left >> 16 | right & !0xffff,
        SBrevB32 | SBrevB64 => ((left as u64).reverse_bits() >> (64 - source_bits)).into(),
        SBcnt1I32B32 | SBcnt1I32B64 => left.count_ones().into(),
        SBcnt0I32B32 | SBcnt0I32B64 => (source_bits - left.count_ones()).into(),
        SCtzI32B32 | SCtzI32B64 => first_set_bit(left),
        SClzI32U32 | SClzI32U64 => leading_zeros(left, source_bits),
        SClsI32 | SClsI32I64 => leading_sign_bits(left, source_bits),
        SBitset0B32 | SBitset0B64 => right & !(1 << bit_index(left)),
        SBitset1B32 | SBitset1B64 => right | 1 << bit_index(left),
        SBitcmp0B32 | SBitcmp0B64 => !left >> bit_index(right) & 1,
        SBitcmp1B32 | SBitcmp1B64 => left >> bit_index(right) & 1,
        SBitreplicateB64B32 => (0..32)
            .map(|bit| ((left >> bit & 1) * 3) << (bit * 2))
            .sum(),
        SQuadmaskB32 | SQuadmaskB64 => nibbles.map(|nibble| 1 << nibble).sum(),
        SWqmB32 | SWqmB64 => nibbles.map(|nibble| 15 << (nibble * 4)).sum(),
        _ => return None,
    })
}
