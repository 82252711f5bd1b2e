//! The symbolic spellings of scalar immediates.

use super::{argument, number};
use crate::{HardwareRegister, Inst, Opcode, Subtarget, WaitCounts};

const HARDWARE_REGISTERS: [(&str, u8); 14] = [
    ("HW_REG_MODE", 1),
    ("HW_REG_STATUS", 2),
    ("HW_REG_TRAPSTS", 3),
    ("HW_REG_HW_ID", 4),
    ("HW_REG_GPR_ALLOC", 5),
    ("HW_REG_LDS_ALLOC", 6),
    ("HW_REG_IB_STS", 7),
    ("HW_REG_SH_MEM_BASES", 15),
    ("HW_REG_XCC_ID", 20),
    ("HW_REG_FLAT_SCR_LO", 20),
    ("HW_REG_FLAT_SCR_HI", 21),
    ("HW_REG_HW_ID1", 23),
    ("HW_REG_HW_ID2", 24),
    ("HW_REG_SHADER_CYCLES", 29),
];

const MESSAGES: [(&str, i32); 4] = [
    ("MSG_INTERRUPT", 1),
    ("MSG_DEALLOC_VGPRS", 3),
    ("MSG_RTN_GET_DOORBELL", 128),
    ("MSG_RTN_GET_REALTIME", 131),
];

/// The fields of `s_waitcnt_depctr`: name, shift and largest value.
const DEPENDENCY_COUNTERS: [(&str, u32, i32); 7] = [
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 7),
    ("depctr_hold_cnt", 7, 1),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_sdst", 9, 7),
    ("depctr_va_vdst", 12, 15),
];

const DELAY_CAUSES: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const DELAY_DISTANCES: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

/// Whether the immediate is written as several `name(value)` terms.
pub(super) fn takes_several_tokens(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::SWaitcnt | Opcode::SWaitcntDepctr | Opcode::SDelayAlu
    )
}

fn named<T: Copy + TryFrom<i64>>(text: &str, names: &[(&str, T)]) -> Option<T> {
    names
        .iter()
        .find(|(name, _)| *name == text.trim())
        .map(|&(_, value)| value)
        .or_else(|| number(text))
}

fn position(text: &str, names: &[&str]) -> Option<i32> {
    names
        .iter()
        .position(|name| *name == text.trim())
        .map(|index| index as i32)
}

pub(super) fn parse(inst: &Inst, tokens: &[&str], subtarget: Subtarget) -> Option<i32> {
    if let [token] = tokens
        && let Some(value) = number::<i32>(token)
    {
        let wraps = inst.has_signed_immediate() && (0x8000..=0xffff).contains(&value);
        return Some(if wraps { value - 0x1_0000 } else { value });
    }
    let mut terms = tokens
        .iter()
        .flat_map(|token| token.split(['&', '|']))
        .filter(|term| !term.is_empty());
    match inst.opcode {
        Opcode::SWaitcnt => {
            let most = WaitCounts::none(subtarget);
            let counts = terms.try_fold(most, |counts, term| {
                let count = |name, most| {
                    argument(term, name)
                        .and_then(number::<u8>)
                        .filter(|&count| count <= most)
                };
                (count("vmcnt", most.vm).map(|vm| WaitCounts { vm, ..counts }))
                    .or(count("expcnt", most.export).map(|export| WaitCounts { export, ..counts }))
                    .or(count("lgkmcnt", most.lgkm).map(|lgkm| WaitCounts { lgkm, ..counts }))
            });
            Some(counts?.immediate(subtarget))
        }
        Opcode::SWaitcntDepctr => terms.try_fold(0xff9f, |bits, term| {
            DEPENDENCY_COUNTERS.iter().find_map(|&(name, shift, most)| {
                let count = number::<i32>(argument(term, name)?)
                    .filter(|count| (0..=most).contains(count))?;
                Some(bits & !(most << shift) | count << shift)
            })
        }),
        Opcode::SDelayAlu => terms.try_fold(0, |bits, term| {
            let fields = [
                ("instid0", &DELAY_CAUSES[..], 0),
                ("instskip", &DELAY_DISTANCES, 4),
                ("instid1", &DELAY_CAUSES, 7),
            ];
            fields.iter().find_map(|&(name, values, shift)| {
                Some(bits | position(argument(term, name)?, values)? << shift)
            })
        }),
        Opcode::SGetregB32 | Opcode::SSetregB32 | Opcode::SSetregImm32B32 => {
            let mut fields = argument(tokens[0], "hwreg")?.split(',');
            let id = named(fields.next()?, &HARDWARE_REGISTERS)?;
            let (offset, width) = (
                fields.next().map_or(Some(0), number)?,
                fields.next().map_or(Some(32), number)?,
            );
            (id < 64 && offset < 32 && (1..=32).contains(&width))
                .then(|| HardwareRegister { id, offset, width }.immediate())
        }
        Opcode::SSetGprIdxOn => argument(tokens[0], "gpr_idx")?
            .split(',')
            .try_fold(0, |bits, name| {
                Some(bits | 1 << position(name, &INDEXED_OPERANDS)?)
            }),
        _ => named(argument(tokens[0], "sendmsg")?, &MESSAGES),
    }
}
