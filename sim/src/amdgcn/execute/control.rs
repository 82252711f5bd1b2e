//! Branches, waits, messages and hardware registers.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{HardwareRegister, Operand, ValueType, Wait};

use super::{low_bits, unimplemented};
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{State, Wave};
use crate::memory::junk;
use crate::{Fault, FaultKind};

const ABORT_TRAP: i32 = 2;
const REALTIME_MESSAGE: i32 = 131;

pub(super) fn execute(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let inst = &operation.inst;
    let source = |ty| wave.scalar(inst.sources[0], ty);
    let field = HardwareRegister::from_immediate(inst.immediate);
    let branch = |wave: &mut Wave, is_taken: bool| {
        if is_taken {
            wave.pc = wave.pc.wrapping_add_signed(i64::from(inst.immediate) * 4);
        }
    };
    match inst.opcode {
        SBranch => branch(wave, true),
        SCbranchScc0 => branch(wave, !wave.scc),
        SCbranchScc1 => branch(wave, wave.scc),
        SCbranchVccz => branch(wave, wave.lane_mask(Operand::VCC) == 0),
        SCbranchVccnz => branch(wave, wave.lane_mask(Operand::VCC) != 0),
        SCbranchExecz => branch(wave, wave.exec() == 0),
        SCbranchExecnz => branch(wave, wave.exec() != 0),
        SCallB64 => {
            wave.set_scalar(inst.defs[0], 2, wave.pc);
            branch(wave, true);
        }
        SSetpcB64 | SSwappcB64 => {
            let target = source(ValueType::B64);
            wave.set_scalar(inst.defs[0], 2, wave.pc);
            wave.pc = target;
        }
        SEndpgm => wave.state = State::Ended,
        SBarrier => wave.state = State::AtBarrier,
        SBarrierSignal if inst.sources[0] == Operand::Int(-1) => wave.has_arrived = true,
        SBarrierWait if inst.immediate == 0xffff => {
            if !std::mem::take(&mut wave.has_arrived) {
                return Err(Fault::undefined(
                    "a wave waits at a barrier that it has not signalled",
                ));
            }
            wave.state = State::AtBarrier;
        }
        STrap if inst.immediate & 0xff == ABORT_TRAP => {
            return Err(Fault::new(FaultKind::Trap, "the kernel aborted"));
        }
        SSethalt if inst.immediate & 1 != 0 => {
            return Err(Fault::new(FaultKind::Trap, "the kernel halted"));
        }
        SCodeEnd => return Err(Fault::undefined("execution ran past the end of the code")),
        SWaitcnt | SWaitLoadcnt | SWaitDscnt | SWaitKmcnt | SWaitLoadcntDscnt
        | SWaitStorecntDscnt => wave.waits.wait(Wait::of(inst, wave.subtarget)),
        SSetGprIdxOn => {
            let kept = wave.scalar(Operand::M0, ValueType::B32) & !0xf0ff;
            wave.set_scalar(
                Operand::M0,
                1,
                kept | source(ValueType::B32) & 0xff | (inst.immediate as u64 & 15) << 12,
            );
            wave.indexes_registers = true;
        }
        SSetGprIdxOff => wave.indexes_registers = false,
        SRoundMode => set_mode(wave, 0, 4, inst.immediate as u64),
        SDenormMode => set_mode(wave, 4, 4, inst.immediate as u64),
        SSetregB32 | SSetregImm32B32 if field.id == HardwareRegister::MODE => {
            set_mode(wave, field.offset, field.width, source(ValueType::B32));
        }
        SSetregB32
            if let Some(half) = HardwareRegister::FLAT_SCRATCH
                .iter()
                .position(|&id| id == field.id) =>
        {
            wave.flat_scratch[half] = source(ValueType::B32) as u32
        }
        SGetregB32 => {
            let register = if field.id == HardwareRegister::MODE {
                wave.mode.0
            } else {
                junk(wave.clock) as u32
            };
            wave.set_scalar(
                inst.defs[0],
                1,
                low_bits((register >> field.offset).into(), field.width.into()),
            );
        }
        SSendmsgRtnB32 | SSendmsgRtnB64 => {
            let answer = if inst.immediate == REALTIME_MESSAGE {
                wave.clock
            } else {
                0
            };
            wave.set_scalar(inst.defs[0], inst.def_dwords(0, wave.subtarget), answer);
        }
        SNop
        | SSleep
        | SSetprio
        | SClause
        | SDelayAlu
        | SWaitcntDepctr
        | SWaitcntVscnt
        | SWaitStorecnt
        | SWaitExpcnt
        | SWaitSamplecnt
        | SWaitBvhcnt
        | SWaitEvent
        | SSendmsg
        | STrap
        | SSethalt
        | SSetInstPrefetchDistance
        | SIcacheInv
        | SIncperflevel
        | SDecperflevel
        | STtracedata
        | STtracedataImm
        | SWakeup => {}
        _ => return Err(unimplemented()),
    }
    Ok(())
}

fn set_mode(wave: &mut Wave, offset: u8, width: u8, value: u64) {
    let mask = (low_bits(u64::MAX, width.into()) << offset) as u32;
    wave.mode.0 = wave.mode.0 & !mask | (value << offset) as u32 & mask;
}
